//! Flags that override the server's guesses about a file; each is the query parameter of its name.

use clap::Args;
use serde::Serialize;

#[derive(Args, Serialize)]
#[command(next_help_heading = "Reading the file (each is guessed unless given)")]
pub struct ReadingFlags {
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
    /// The clock of times that name none, such as Europe/Berlin
    #[arg(long, value_name = "ZONE", allow_hyphen_values = true)]
    timezone: Option<String>,
    /// Values that stand for a gap, such as -200
    #[arg(long, value_name = "VALUES", allow_hyphen_values = true)]
    missing: Option<String>,
    /// Types for columns, such as zip:category,notes:text
    #[arg(long = "types", id = "read_types", value_name = "TYPES")]
    types: Option<String>,
    /// Options for single columns, such as '{"pdays": {"missing": ["-1"]}}'
    #[arg(long, value_name = "JSON")]
    columns: Option<String>,
    /// The sheet of a workbook
    #[arg(long)]
    sheet: Option<String>,
    /// The variables of a MATLAB file, such as X,y
    #[arg(long, value_name = "NAMES")]
    variables: Option<String>,
}

/// The server's advice with its query parameters as flags: `skip_rows=2` becomes `--skip-rows=2`.
pub fn in_flags(message: &str) -> String {
    let command = ReadingFlags::augment_args(clap::Command::new("reading"));
    let flags = command.get_arguments().filter_map(clap::Arg::get_long);
    let message = flags.fold(message.replace("`?all=true`", "`--all`"), |message, flag| {
        message.replace(&format!("`{}=", flag.replace('-', "_")), &format!("`--{flag}="))
    });
    message.split('`').map(quoted_for_shell).collect::<Vec<_>>().join("`")
}

/// A flag with its value in quotes, if a shell would take that apart. Other text stays as it is.
fn quoted_for_shell(text: &str) -> String {
    let is_safe = |c: char| c.is_alphanumeric() || "-_.,:/+".contains(c);
    match text.split_once('=') {
        Some((flag, value)) if flag.starts_with("--") && !value.chars().all(is_safe) => {
            format!("{flag}='{}'", value.replace('\'', r"'\''"))
        }
        _ => text.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::in_flags;

    #[test]
    fn advice_can_be_pasted_into_a_shell() {
        let advice =
            in_flags(r#"Add `date_order=dmy` or `columns={"Ann's":{"type":"text"}}` to `a=b c`."#);
        assert_eq!(
            advice,
            r#"Add `--date-order=dmy` or `--columns='{"Ann'\''s":{"type":"text"}}'` to `a=b c`."#
        );
    }
}
