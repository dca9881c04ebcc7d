//! Which column is the table's time: the one that says when each row happened, so that new rows
//! will come after these. A date of birth is not.

use foldhash::HashSet;

use super::keys::cell_keys;
use crate::{
    compute::Rows,
    features::SECONDS_PER_DAY,
    problem::Result,
    table::{
        ColumnType, Profile, is_named_like_event, is_named_like_lifelong_date,
        is_named_like_time_step,
    },
    train::examples::{DescribedTable, numbers},
};

/// With fewer times or rows, too little would be left to learn from before the first cut.
const LEAST_TIMES: u64 = 4;
const LEAST_ROWS: u64 = 20;
/// A date that more rows lack, such as that of a cancellation, is not when they happened.
const MOST_GAPS: f64 = 0.2;
/// Irregular dates over a longer span are more often those of lives than of a record.
const LONGEST_RECORD: f64 = 20.0 * 365.25 * SECONDS_PER_DAY;
const MOST_JUDGED_ROWS: usize = 200_000;

pub fn time_column(dataset: DescribedTable<'_>, target: &Profile) -> Result<Option<String>> {
    let rows = dataset.description.rows;
    let mut columns: Vec<&Profile> = dataset.description.columns.iter().collect();
    columns.retain(|column| {
        rows >= LEAST_ROWS
            && matches!(column.kind, ColumnType::Datetime | ColumnType::Number)
            && column.name != target.name
            && column.unused.is_none()
            && column.distinct.is_none_or(|times| times >= LEAST_TIMES)
            && column.missing as f64 <= MOST_GAPS * rows as f64
    });
    // A date goes before a counter. Of several, a record's own has no gaps, and spans the least.
    let rank = |column: &Profile| {
        let doublings = if column.kind == ColumnType::Datetime { span(column).log2() } else { 0.0 };
        let is_event = is_named_like_event(&column.name);
        (column.kind != ColumnType::Datetime, column.missing, !is_event, doublings as i64)
    };
    columns.retain(|it| it.kind == ColumnType::Datetime || is_named_like_time_step(&it.name));
    columns.sort_by_cached_key(|column| rank(column));
    for column in columns {
        let is_time = match column.kind {
            ColumnType::Datetime => dates_a_record(dataset, column)?,
            _ => counts_periods(dataset, column, target)?,
        };
        if is_time {
            return Ok(Some(column.name.clone()));
        }
    }
    Ok(None)
}

fn span(column: &Profile) -> f64 {
    column.max.zip(column.min).map_or(0.0, |(max, min)| max - min)
}

fn dates_a_record(dataset: DescribedTable<'_>, column: &Profile) -> Result<bool> {
    if is_named_like_lifelong_date(&column.name) {
        return Ok(false);
    }
    if span(column) <= LONGEST_RECORD || is_named_like_event(&column.name) {
        return Ok(true);
    }
    // A long series has a steady step, and as many rows at one time as at the next.
    let share = (MOST_JUDGED_ROWS as f64 / dataset.table.rows as f64).min(1.0);
    let since = column.max.unwrap_or(0.0) - share * span(column);
    let times = numbers(dataset.table.column(&column.name)?)?;
    let mut times: Vec<f64> = times.iter().filter(|&time| time >= since).collect();
    times.sort_unstable_by(f64::total_cmp);
    let moments: Vec<&[f64]> = times.chunk_by(|a, b| a == b).collect();
    let steps = || moments.windows(2).map(|pair| (pair[1][0] - pair[0][0], pair));
    let shortest = steps().map(|(step, _)| step).fold(f64::INFINITY, f64::min);
    // Months differ by a tenth.
    let steady =
        steps().filter(|(step, pair)| *step < 1.15 * shortest && pair[0].len() == pair[1].len());
    Ok(steady.count() as f64 > 0.6 * moments.len() as f64)
}

/// Whether numbers such as `week` or `year` have one row each, or one for each store or country.
/// The month of a sale or the year of a car do not.
fn counts_periods(dataset: DescribedTable<'_>, column: &Profile, target: &Profile) -> Result<bool> {
    let rows = dataset.description.rows;
    // Plurals, such as `days` and `years`, are lengths of time.
    if !column.whole || column.name.ends_with(['s', 'S']) {
        return Ok(false);
    }
    let periods = column.distinct.unwrap_or(span(column) as u64 + 1);
    let judged = Rows::Run(0..dataset.table.rows.min(MOST_JUDGED_ROWS));
    let keys =
        |column: &Profile| dataset.table.column(&column.name).map(|it| cell_keys(it, &judged));
    let own = keys(column)?;
    let is_unique_with = |others: &[u64]| {
        let mut seen = HashSet::default();
        own.iter().zip(others).all(|pair| seen.insert(pair))
    };
    if is_unique_with(&own) {
        return Ok(true);
    }
    for other in &dataset.description.columns {
        let fills_a_panel = other
            .distinct
            .is_some_and(|series| (rows..=2 * rows).contains(&series.saturating_mul(periods)));
        let is_series = other.kind == ColumnType::Category || other.whole;
        if fills_a_panel && is_series && other.name != target.name && is_unique_with(&keys(other)?)
        {
            return Ok(true);
        }
    }
    Ok(false)
}
