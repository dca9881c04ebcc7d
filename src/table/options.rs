//! How a file is to be read, and how it was.

use std::{collections::BTreeMap, sync::LazyLock};

use indexmap::IndexMap;
use serde::{Deserialize, Deserializer, Serialize, de::Error};
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};

use super::{
    cells::{DateOrder, Decimal, DurationForm, Gaps, Zone, format_clock_time, format_time_in},
    column::ColumnType,
};

/// In one list of values that stand for a gap.
pub const MOST_MISSING_VALUES: usize = 200;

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

/// The number that stands in for `<x`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum BelowLimit {
    Half,
    Limit,
}

/// What an amount without `CR` or `DR` is. A debit is negative.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Unmarked {
    Credit,
    Debit,
}

/// How one column is to be read, or how it was. What is left out is guessed, or does not apply.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ColumnOptions {
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    pub kind: Option<ColumnType>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decimal: Option<Decimal>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub date_order: Option<DateOrder>,
    /// Whether a two-digit year that would be over a year ahead is one of the century before. By
    /// default, whether the column is named like a date of birth.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub past: Option<bool>,
    /// The values that stand for a gap, in place of the whole file's.
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "gap_values")]
    pub missing: Option<Vec<String>>,
    /// The clock that the column's times are on.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>, example = "Europe/Berlin")]
    pub timezone: Option<Zone>,
    /// Whether the column has times of day, and not only dates. It is shown, and not obeyed.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub time_of_day: bool,
    /// The offsets that followed times which were taken as written. It is shown, and not obeyed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(value_type = Vec<String>)]
    pub offsets: Vec<Zone>,
    /// Set if the column holds durations or times of day, which are read as seconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duration: Option<DurationForm>,
    /// Whether `K`, `M` and `B` after a number are thousands, millions and billions.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub magnitudes: Option<bool>,
    /// Whether a flag or a footnote after a number, as in `70.1 b`, is left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub flags: Option<bool>,
    /// Set if the column holds limits, such as `<0.5` and `>100`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limits: Option<BelowLimit>,
    /// Set if amounts are marked `CR` or `DR`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unmarked: Option<Unmarked>,
    /// Whether the column is the saved index of a data frame, which models leave out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub index: Option<bool>,
}

impl ColumnOptions {
    pub(super) fn has_zone(&self) -> bool {
        self.timezone.is_some() || !self.offsets.is_empty()
    }

    /// Those of a column about which nothing is said.
    pub(super) fn none() -> &'static Self {
        static NONE: LazyLock<ColumnOptions> = LazyLock::new(ColumnOptions::default);
        &NONE
    }

    /// Whether the column's cells are written otherwise than as plain numbers or labels.
    pub fn has_notation(&self) -> bool {
        self.kind == Some(ColumnType::Datetime)
            || self.duration.is_some()
            || self.magnitudes == Some(true)
            || self.flags == Some(true)
            || self.limits.is_some()
            || self.unmarked.is_some()
    }

    /// The zone to write the column's times in. Times that had no zone are written as UTC.
    pub(super) fn shown_zone(&self) -> Option<Zone> {
        match self.offsets[..] {
            [] => self.timezone.or(Some(Zone::Utc)),
            [offset] => Some(offset),
            _ => None,
        }
    }
}

/// Reads a list of strings and numbers as strings.
pub(super) fn gap_values<'de, D: Deserializer<'de>>(
    list: D,
) -> Result<Option<Vec<String>>, D::Error> {
    let Some(list) = Option::<Vec<Value>>::deserialize(list)? else { return Ok(None) };
    let text = |value| match value {
        Value::String(text) => Ok(text.trim().to_owned()),
        Value::Number(number) => Ok(number.to_string()),
        _ => Err(D::Error::custom("it must be a list of strings and numbers")),
    };
    list.into_iter().map(text).collect::<Result<_, _>>().map(Some)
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
    /// The clock of times that name none, such as `Europe/Berlin`. Times in UTC or with an offset
    /// are converted to it.
    pub timezone: Option<String>,
    /// Further values that stand for a gap, separated by commas or as a JSON list: `-200,unknown`.
    pub missing: Option<String>,
    /// Types for columns, in place of the guesses: `zip:category,notes:text`.
    pub types: Option<String>,
    /// Options for single columns, as a JSON object in the form of `read_as.columns`:
    /// `{"pdays": {"missing": ["-1"]}, "price": {"decimal": "comma"}}`.
    pub columns: Option<String>,
    /// A workbook's sheet, by name, or by its number from 1 among those that are not hidden.
    pub sheet: Option<String>,
    /// A MATLAB file's variables: `X,y`, or `X:Xval,y:yval` to rename.
    pub variables: Option<String>,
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
    /// Left out if columns differ in it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decimal: Option<Decimal>,
    /// Left out if columns differ in it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub date_order: Option<DateOrder>,
    /// The parameter, if it was given.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub timezone: Option<Zone>,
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
    /// How each column was read. Past 100 columns, those with nothing to show but a guessed type
    /// are left out. Datasets and models of release 0.1.0 lack the field, and keep its rules.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub columns: Option<IndexMap<String, ColumnOptions>>,
}

impl ReadAs {
    /// Whether this belongs to a dataset or a model of format 1. Their later rows are read by the
    /// same rules as their first: times in UTC, no notations, and no Arrow types in Parquet.
    pub(super) fn is_format_1(&self) -> bool {
        self.columns.is_none()
    }

    pub fn column(&self, name: &str) -> &ColumnOptions {
        self.columns.as_ref().and_then(|columns| columns.get(name)).unwrap_or(ColumnOptions::none())
    }

    /// A time of this column as text. Midnight is a plain date, unless `shows_midnight`.
    pub fn format_time(&self, name: &str, seconds: f64, shows_midnight: bool) -> String {
        let zone = self.column(name).shown_zone();
        if shows_midnight {
            format_clock_time(seconds, zone)
        } else {
            format_time_in(seconds, zone)
        }
    }

    /// The values that were declared to be gaps in a column.
    pub fn missing_in(&self, name: &str) -> &[String] {
        self.column(name).missing.as_deref().unwrap_or(&self.missing)
    }

    /// The gaps that declared `values` make under this file's rules.
    pub fn gaps(&self, values: &[String]) -> Gaps {
        if self.is_format_1() { Gaps::new(values) } else { Gaps::new(values).with_float32() }
    }
}
