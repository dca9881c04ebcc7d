//! What the user states about columns, parsed from the query's options.

use indexmap::IndexMap;
use serde::{Deserialize, de::IntoDeserializer};
use serde_json::{Value, json};

use crate::{
    fields,
    problem::{Code, Problem, Result},
    table::{
        ColumnType,
        cells::{DateOrder, Decimal, Zone, excerpt},
        options::{ColumnOptions, MOST_MISSING_VALUES, ReadOptions, gap_values},
    },
};

#[derive(Debug, Default)]
pub struct Overrides {
    pub decimal: Option<Decimal>,
    pub date_order: Option<DateOrder>,
    pub timezone: Option<Zone>,
    pub missing: Vec<String>,
    /// Two neighbours in `missing` that could also be one number with a decimal comma.
    pub doubtful_missing: Option<[String; 2]>,
    /// What `columns` and `types` state, with the option that named the column.
    columns: IndexMap<String, (ColumnOptions, &'static str)>,
}

impl Overrides {
    pub fn new(options: &ReadOptions) -> Result<Self> {
        let mut columns = IndexMap::new();
        if let Some(text) = options.columns.as_deref().filter(|text| !text.trim().is_empty()) {
            let given: IndexMap<String, ColumnOptions> = parse_json(text, "columns")?;
            for (name, column) in given {
                if let Some(zone @ Zone::Abbreviation(_)) = column.timezone {
                    return Err(unknown_zone(
                        &zone.to_string(),
                        &format!("columns.{name}.timezone"),
                    ));
                }
                check_length(
                    column.missing.as_deref().unwrap_or_default(),
                    &format!("columns.{name}.missing"),
                )?;
                columns.insert(name, (column, "columns"));
            }
        }
        // `types` comes last, so that it corrects the `columns` of a `read_as` that is sent back.
        let types = options.types.iter().filter(|list| !list.is_empty());
        for entry in types.flat_map(|list| list.split(',')) {
            let (name, kind) = parse_type(entry)?;
            let column =
                columns.entry(name.to_owned()).or_insert((ColumnOptions::default(), "types"));
            column.0.kind = Some(kind);
        }
        let zone = |name: &str| Zone::from_name(name).ok_or_else(|| unknown_zone(name, "timezone"));
        let (missing, doubtful_missing) = parse_missing(options.missing.as_deref().unwrap_or(""))?;
        check_length(&missing, "missing")?;
        Ok(Self {
            decimal: options.decimal,
            date_order: options.date_order,
            timezone: options.timezone.as_deref().map(zone).transpose()?,
            missing,
            doubtful_missing,
            columns,
        })
    }

    pub fn column(&self, name: &str) -> &ColumnOptions {
        self.columns.get(name).map_or(ColumnOptions::none(), |(column, _)| column)
    }

    /// The columns that are named, each with the option that names it.
    pub fn named(&self) -> impl Iterator<Item = (&str, &'static str)> {
        self.columns.iter().map(|(name, (_, option))| (name.as_str(), *option))
    }

    pub fn rename(&mut self, given: &str, name: &str) {
        if let Some(column) = self.columns.swap_remove(given) {
            self.columns.insert(name.to_owned(), column);
        }
    }
}

fn parse_json<T: for<'de> Deserialize<'de>>(text: &str, option: &str) -> Result<T> {
    let value: Value = serde_json::from_str(text).map_err(|error| {
        let detail = format!("`{option}` is not valid JSON: {error}.");
        Problem::new(Code::InvalidField, detail).in_field(option)
    })?;
    fields::parse(value, option)
}

fn check_length(missing: &[String], field: &str) -> Result<()> {
    if missing.len() > MOST_MISSING_VALUES {
        return Err(Problem::invalid(
            field,
            "too long",
            format!("at most {MOST_MISSING_VALUES} values"),
        ));
    }
    Ok(())
}

fn unknown_zone(name: &str, field: &str) -> Problem {
    let allowed = "a name such as `Europe/Berlin`, or an offset such as `-05:00`";
    Problem::invalid(field, format!("`{}`", excerpt(name)), allowed)
}

fn parse_type(entry: &str) -> Result<(&str, ColumnType)> {
    let (name, kind) = entry.rsplit_once(':').unwrap_or_default();
    let kind = ColumnType::deserialize(kind.trim().into_deserializer());
    let refusal = |_: serde::de::value::Error| {
        let allowed = "a list such as `zip:category,notes:text`, of `number`, `category`, `text` \
                       or `datetime`";
        Problem::invalid("types", format!("`{}`", excerpt(entry)), allowed)
    };
    Ok((name.trim(), kind.map_err(refusal)?))
}

/// The values of a JSON list or of a list with commas, and a pair of the latter that is in doubt.
fn parse_missing(text: &str) -> Result<(Vec<String>, Option<[String; 2]>)> {
    if let Ok(list @ Value::Array(_)) = serde_json::from_str(text) {
        let refusal = |_| Problem::invalid("missing", "not valid", "a list of strings and numbers");
        return Ok((gap_values(list).map_err(refusal)?.unwrap_or_default(), None));
    }
    let pieces: Vec<&str> = text.split(',').collect();
    let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let is_one_number = |pair: &&[&str]| {
        is_digits(pair[0].trim_start_matches([' ', '-'])) && is_digits(pair[1].trim_end())
    };
    let doubtful = pieces.windows(2).find(is_one_number);
    let values = pieces.iter().map(|piece| piece.trim()).filter(|value| !value.is_empty());
    Ok((
        values.map(str::to_owned).collect(),
        doubtful.map(|pair| [pair[0], pair[1]].map(|value| value.trim().to_owned())),
    ))
}

/// The option that states `value` for one column, as advice gives it.
pub fn column_option(name: &str, key: &str, value: impl Into<Value>) -> String {
    format!("`columns={}`", json!({name: {key: value.into()}}))
}

/// The option that states a column's type. `types` cannot hold a name with a comma.
pub fn type_option(name: &str, kind: &str) -> String {
    if name.contains(',') {
        column_option(name, "type", kind)
    } else {
        format!("`types={name}:{kind}`")
    }
}
