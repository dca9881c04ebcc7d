//! Flags that override the server's guesses about a file; each is the query parameter of its name.

use clap::Args;
use serde::Serialize;

#[derive(Args, Serialize)]
#[command(next_help_heading = "Reading the file (each is guessed unless given)")]
pub struct Reading {
    /// csv, json, parquet, arrow, xlsx, xls, ods, mat, octave or wav
    #[arg(long)]
    format: Option<String>,
    /// comma, semicolon, tab, pipe, spaces or none
    #[arg(long)]
    delimiter: Option<String>,
    /// How a quote is written inside a quoted cell: double, backslash or none
    #[arg(long)]
    quoting: Option<String>,
    /// The decimal mark: point or comma
    #[arg(long, value_name = "MARK")]
    decimal: Option<String>,
    /// Whether the first row holds the names
    #[arg(long, value_name = "BOOL")]
    header: Option<bool>,
    /// How many rows the header has
    #[arg(long, value_name = "N")]
    header_rows: Option<u64>,
    /// Rows to pass over at the top
    #[arg(long, value_name = "N")]
    skip_rows: Option<u64>,
    /// Whether the row below the header holds units
    #[arg(long, value_name = "BOOL")]
    units_row: Option<bool>,
    /// Whether rows of totals are left out
    #[arg(long, value_name = "BOOL")]
    totals_row: Option<bool>,
    /// The text's encoding, such as windows-1252
    #[arg(long)]
    encoding: Option<String>,
    /// The order of day, month and year, such as dmy
    #[arg(long, value_name = "ORDER")]
    date_order: Option<String>,
    /// Values that stand for a gap, such as -200
    #[arg(long, value_name = "VALUES", allow_hyphen_values = true)]
    missing: Option<String>,
    /// Types for columns, such as zip:category,notes:text
    #[arg(long = "types", id = "read_types", value_name = "TYPES")]
    types: Option<String>,
    /// The sheet of a workbook
    #[arg(long)]
    sheet: Option<String>,
    /// The variables of a MATLAB file, such as X,y
    #[arg(long, value_name = "NAMES")]
    variables: Option<String>,
}

/// The server's advice with its query parameters as flags: `skip_rows=2` becomes `--skip-rows=2`.
pub fn in_flags(message: &str) -> String {
    let command = Reading::augment_args(clap::Command::new("reading"));
    let flags = command.get_arguments().filter_map(clap::Arg::get_long);
    flags.fold(message.replace("`?all=true`", "`--all`"), |message, flag| {
        message.replace(&format!("`{}=", flag.replace('-', "_")), &format!("`--{flag}="))
    })
}
