//! How a file is to be read, and how it was.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    /// Delimited text, whatever the delimiter.
    #[default]
    #[serde(alias = "tsv", alias = "delimited", alias = "txt")]
    Csv,
    /// JSON rows or JSON Lines.
    #[serde(alias = "jsonl", alias = "ndjson")]
    Json,
    Parquet,
    #[serde(alias = "feather", alias = "ipc")]
    Arrow,
    Xlsx,
    Xls,
    Ods,
    /// A binary MATLAB file.
    #[serde(alias = "matlab")]
    Mat,
    /// The text that Octave's `save` writes.
    Octave,
    Wav,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub enum Delimiter {
    #[serde(rename = ",", alias = "comma")]
    Comma,
    #[serde(rename = ";", alias = "semicolon")]
    Semicolon,
    #[serde(rename = "\t", alias = "tab", alias = "\\t")]
    Tab,
    #[serde(rename = "|", alias = "pipe")]
    Pipe,
    /// Any run of spaces and tabs.
    #[serde(rename = " ", alias = "space", alias = "spaces", alias = "whitespace")]
    Spaces,
    /// Each line is one cell.
    #[serde(rename = "none")]
    None,
}

/// How a quote is written inside a quoted cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Quote {
    /// `""`, as in RFC 4180.
    Double,
    /// `\"`.
    Backslash,
    /// Quotes are ordinary text.
    None,
}

/// The decimal mark.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub enum Decimal {
    #[default]
    #[serde(rename = ".", alias = "point", alias = "dot")]
    Point,
    #[serde(rename = ",", alias = "comma")]
    Comma,
}

/// The order of day, month and year in a date such as 01/02/03.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum DateOrder {
    #[default]
    #[serde(alias = "day_first", alias = "DMY")]
    Dmy,
    #[serde(alias = "month_first", alias = "MDY")]
    Mdy,
    #[serde(alias = "year_first", alias = "YMD")]
    Ymd,
}

/// Overrides for the guesses that `read_as` shows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ReadOptions {
    #[param(inline)]
    pub format: Option<Format>,
    /// Also by name: `comma`, `semicolon`, `tab`, `pipe`, `spaces`.
    #[param(inline)]
    pub delimiter: Option<Delimiter>,
    // A parameter named `quote` breaks generated Python clients, where it hides urllib's function.
    #[serde(rename = "quoting")]
    #[param(inline)]
    pub quote: Option<Quote>,
    #[param(inline)]
    pub decimal: Option<Decimal>,
    /// Whether the table's first row names its columns.
    pub header: Option<bool>,
    /// How many rows the header has. They are joined into names, or skipped where they only describe.
    pub header_rows: Option<usize>,
    /// How many rows, empty ones included, stand above the table.
    pub skip_rows: Option<usize>,
    /// Whether the row below the header holds units, and is left out.
    pub units_row: Option<bool>,
    /// Whether rows of totals are left out: those that add up, or else the last row. `false` also
    /// keeps notes below the table.
    pub totals_row: Option<bool>,
    /// A WHATWG label, such as `windows-1252`, `gbk` or `utf-16le`.
    pub encoding: Option<String>,
    #[param(inline)]
    pub date_order: Option<DateOrder>,
    /// Further values that stand for a gap, separated by commas: `-200,unknown`.
    pub missing: Option<String>,
    /// Types for columns, in place of the guesses: `zip:category,notes:text`.
    pub types: Option<String>,
    /// A workbook's sheet, by name, or by its number from 1 among those that are not hidden.
    pub sheet: Option<String>,
    /// A MATLAB file's variables: `X,y`, or `X:Xval,y:yval` to rename.
    pub variables: Option<String>,
}

impl ReadOptions {
    pub(super) fn missing_values(&self) -> Vec<String> {
        let values = self.missing.iter().flat_map(|list| list.split(',')).map(str::trim);
        values.filter(|value| !value.is_empty()).map(str::to_owned).collect()
    }
}

/// How a file was read. What does not apply to the file is left out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct ReadAs {
    pub format: Format,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub gzip: bool,
    /// Whether the table was in a zip archive.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub zip: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub encoding: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delimiter: Option<Delimiter>,
    #[serde(rename = "quoting", alias = "quote", skip_serializing_if = "Option::is_none")]
    pub quote: Option<Quote>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub header: Option<bool>,
    /// Given where the header has several rows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub header_rows: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skip_rows: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub units_row: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub totals_row: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decimal: Option<Decimal>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub date_order: Option<DateOrder>,
    /// The values that stand for a gap, beyond the usual words.
    pub missing: Vec<String>,
    /// What stood in number and date columns, and became gaps. In later rows it does so too.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub gap_words: Vec<String>,
    /// The currency, percent sign or unit that was written beside a column's numbers.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub units: BTreeMap<String, String>,
    /// The parameter as it was given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub types: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sheet: Option<String>,
    /// A workbook's sheets that are not hidden, in the order in which `sheet` counts them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sheets: Vec<String>,
    /// These are read only when `sheet` names one.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub hidden_sheets: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub variables: Option<String>,
    /// Of a WAV file, in hertz.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sample_rate: Option<u32>,
}
