//! Whether a table's rows come in groups, so that new rows will bring new ids.

use foldhash::HashMap;

use super::{
    Entity,
    keys::{cell_keys, unlike_by_chance},
};
use crate::{
    compute::Rows,
    problem::Result,
    table::{Profile, Table},
    train::columns::DatasetColumns,
};

/// An id stands for customers or patients, and not for shops or regions, when it has at least this
/// many values with at most this many rows each.
const LEAST_ENTITIES: u64 = 20;
const MOST_ROWS_PER_ENTITY: u64 = 100;
const MOST_JUDGED_ROWS: usize = 200_000;
const MOST_JUDGED_IDS: usize = 8;

/// `None` also where two ids cross, as users and films do: new rows then pair known ones.
pub fn entity(
    available: &DatasetColumns<'_>,
    table: &Table,
    target: &Profile,
) -> Result<Option<Entity>> {
    let judged = Rows::Run(0..table.rows.min(MOST_JUDGED_ROWS));
    let keys = |column: &Profile| table.column(&column.name).map(|it| cell_keys(it, &judged));
    let columns = available.description.columns.iter();
    let ids: Vec<&Profile> = columns
        .filter(|column| available.is_repeated_id(column))
        .filter(|column| column.distinct.is_none_or(|ids| ids >= LEAST_ENTITIES))
        .take(MOST_JUDGED_IDS)
        .collect();
    let has_few_rows = |column: &&&Profile| {
        column.distinct.is_none_or(|ids| table.rows as u64 <= ids * MOST_ROWS_PER_ENTITY)
    };
    let Some(column) = ids.iter().find(has_few_rows) else { return Ok(None) };
    let own = keys(column)?;
    let fixes_the_target = fixes(&own, &keys(target)?);
    for other in ids.iter().filter(|_| !fixes_the_target) {
        let other = keys(other)?;
        if !fixes(&own, &other) && !fixes(&other, &own) {
            return Ok(None);
        }
    }
    Ok(Some(Entity { column: column.name.clone(), fixes_the_target }))
}

/// Whether rows with the same id nearly always have the same value.
fn fixes(ids: &[u64], values: &[u64]) -> bool {
    let (mut first, mut repeats, mut changes) = (HashMap::default(), 0, 0);
    for (id, value) in ids.iter().zip(values) {
        if let Some(earlier) = first.insert(id, value) {
            (repeats, changes) = (repeats + 1, changes + usize::from(earlier != value));
        }
    }
    changes * values.len() * 20 <= repeats * unlike_by_chance(values)
}
