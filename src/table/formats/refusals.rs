//! The refusals that several readers share.

use std::fmt::Display;

use crate::{problem::Problem, table::limits::unreadable};

pub fn damaged(cause: impl Display) -> Problem {
    let cause: String = cause.to_string().chars().take(200).collect();
    unreadable(format!(
        "The file is damaged, or not of its seeming format: {}.",
        cause.trim_end_matches('.')
    ))
}

/// Refuses a file that is `what`.
pub fn unsupported(what: &str) -> Problem {
    let detail = format!(
        "The file is {what}. fitd reads delimited text, JSON, Parquet, Arrow, Excel, ODS, MATLAB, \
         Octave and WAV files, plain, gzipped or as the one table of a zip archive."
    );
    unreadable(detail)
}
