//! Sums up each column of a dataset.

mod description;
mod labels;
mod numbers;
mod profiler;
mod summaries;

use rayon::prelude::*;

pub use self::description::{Bin, Description, LevelCount, Profile};
use self::{
    labels::{CodeProfiler, StringProfiler},
    numbers::NumberProfiler,
    profiler::Profiler,
};
use super::{Column, Table, Unused, Values, chunked::runs, stored::Stored};

fn profiler_of(column: &Column) -> Box<dyn Profiler + '_> {
    match &column.values {
        Values::Numbers(values) => Box::new(NumberProfiler::new(column, values)),
        Values::Codes { codes, levels } => Box::new(CodeProfiler::new(column, codes, levels)),
        Values::Strings(strings) => Box::new(StringProfiler::new(column, strings)),
    }
}

/// Reads `table` a window of rows at a time, so that only that much of its `file` is in memory.
pub fn describe(file: &Stored, table: &Table) -> Vec<Profile> {
    let mut profilers: Vec<_> = table.columns.iter().map(profiler_of).collect();
    for sweep in [<dyn Profiler>::survey, <dyn Profiler>::count] {
        for rows in runs(table.rows, file.window(table.rows)) {
            profilers.par_iter_mut().for_each(|profiler| sweep(&mut **profiler, rows.clone()));
            file.release();
        }
    }
    table
        .columns
        .iter()
        .zip(profilers)
        .map(|(column, profiler)| profile_of(column, &*profiler))
        .collect()
}

fn profile_of(column: &Column, profiler: &dyn Profiler) -> Profile {
    let mut profile =
        Profile { name: column.name.to_string(), kind: column.kind, ..Profile::default() };
    let is_identifier = profiler.fill_in(&mut profile);
    // One value and gaps still tell rows apart.
    profile.unused = if profile.missing == column.values.len() as u64 {
        Some(Unused::Empty)
    } else if profile.distinct == Some(1) && profile.missing == 0 {
        Some(Unused::Constant)
    } else {
        is_identifier.then_some(Unused::Identifier)
    };
    profile
}
