//! The rows of a validation dataset that training has too.

use crate::{
    problem::Result,
    table::{Input, Table},
    train::inspect::{matched_rows, row_keys, share_with_a_twin},
};

/// Each table's keys of its rows in these columns.
pub fn keys_in_both(tables: [&Table; 2], columns: &[Input]) -> Result<[Vec<u64>; 2]> {
    let keys = |table: &Table| {
        let cast = columns.iter().map(|input| table.column(&input.name)?.cast(input.kind));
        Ok(row_keys(&cast.collect::<Result<Vec<_>>>()?, table.rows, |key| key))
    };
    let [first, second]: [Result<Vec<u64>>; 2] = tables.map(keys);
    Ok([first?, second?])
}

/// The rows of `validation` that are training rows. Where the columns have few combinations, new
/// rows equal old ones by chance, and as many matches as chance gives are left alone.
pub fn overlap(
    [validation, training]: [&Table; 2],
    columns: &[Input],
    repeats_are_copies: bool,
) -> Result<Vec<u32>> {
    let [keys, trained] = keys_in_both([validation, training], columns)?;
    let matched = matched_rows(&keys, &trained, true);
    let rows: Vec<u32> = (0..).zip(matched).filter(|row| row.1).map(|row| row.0).collect();
    let chance = if repeats_are_copies { 0.0 } else { share_with_a_twin(&trained) };
    let variance = chance * (1.0 - chance) * (1.0 / keys.len() as f64 + 2.0 / trained.len() as f64);
    let is_beyond_chance = rows.len() as f64 / keys.len() as f64 > chance + 3.0 * variance.sqrt();
    Ok(if is_beyond_chance { rows } else { Vec::new() })
}
