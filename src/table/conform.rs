//! A stored dataset, put on the clocks and in the units of a model's training file.
//!
//! A file that is sent to a model is read by that model's rules. A dataset was read by its own, so
//! its numbers may mean something else.

use super::{
    cells::{Zone, convert_unit},
    chunked::Chunked,
    column::{Column, ColumnType, Input, Table, Values},
    options::{ColumnOptions, ReadAs},
    typing::{column_option, type_option},
};
use crate::problem::{Code, Problem, Result};

impl Table {
    /// The table, which was read as `own`, with its `inputs` as `trained` has them.
    pub fn conformed(&self, own: &ReadAs, inputs: &[Input], trained: &ReadAs) -> Result<Self> {
        let kinds: foldhash::HashMap<&str, ColumnType> =
            inputs.iter().map(|input| (input.name.as_str(), input.kind)).collect();
        let conform = |column: &Column| match kinds.get(&*column.name) {
            Some(&kind) => conformed(column, kind, own, trained).map_err(|why| {
                let detail =
                    format!("`{}` was not read as it was for training: {why}.", column.name);
                Problem::new(Code::InvalidValue, detail).in_column(&*column.name)
            }),
            None => Ok(column.clone()),
        };
        Ok(Self {
            rows: self.rows,
            columns: self.columns.iter().map(conform).collect::<Result<_>>()?,
        })
    }
}

impl ReadAs {
    /// Refuses to compare the times of these columns if they are on different clocks, as a flight's
    /// departure and arrival may be.
    pub fn check_one_clock<'a>(&self, names: impl Iterator<Item = &'a str>) -> Result<()> {
        let mut columns =
            names.map(|name| (name, self.column(name))).filter(|(_, options)| options.has_zone());
        let Some((first, clock)) = columns.next() else { return Ok(()) };
        let differs = |(name, other): &(&str, &ColumnOptions)| {
            // One place has two offsets at most.
            let is_one_place = other.offsets.len() <= 2
                && other.offsets.len() == clock.offsets.len()
                && other.offsets.iter().all(|offset| clock.offsets.contains(offset));
            *name != first && (other.timezone != clock.timezone || !is_one_place)
        };
        let Some((second, _)) = columns.find(differs) else { return Ok(()) };
        let both = serde_json::json!({first: {"timezone": "UTC"}, second: {"timezone": "UTC"}});
        let detail = format!(
            "`{first}` and `{second}` are on different clocks, so a formula cannot compare them. Upload \
             the dataset with `columns={both}`, or with another zone for both."
        );
        Err(Problem::new(Code::InvalidField, detail).in_column(second))
    }
}

/// Fails with the difference, and its cure.
fn conformed(
    column: &Column,
    kind: ColumnType,
    own: &ReadAs,
    trained: &ReadAs,
) -> Result<Column, String> {
    let (name, Values::Numbers(numbers)) = (&*column.name, &column.values) else {
        return Ok(column.clone());
    };
    let converted = |convert: &dyn Fn(f64) -> Option<f64>| {
        let value =
            |value: f64| if value.is_nan() { value } else { convert(value).unwrap_or(f64::NAN) };
        let values: Chunked<f64> = Vec::from_iter(numbers.iter().map(value)).into();
        Ok(Column { values: Values::Numbers(values), ..column.clone() })
    };
    let (options, was) = (own.column(name), trained.column(name));
    if kind != column.kind && options.has_notation() && was.kind != Some(column.kind) {
        let kind = serde_json::json!(kind);
        let option = type_option(name, kind.as_str().unwrap_or_default());
        return Err(format!("it has another type. Upload the dataset with {option}"));
    }
    if column.kind == ColumnType::Datetime {
        return match clocks(name, own, trained)? {
            Some([from, to]) if from != to => converted(&|time| from.convert(time, to)),
            _ => Ok(column.clone()),
        };
    }
    match (own.units.get(name), trained.units.get(name)) {
        (Some(from), Some(to)) if from != to => match convert_unit(1.0, from, to) {
            Some(_) => converted(&|value| convert_unit(value, from, to)),
            None => Err(format!("it is in `{from}`, and was in `{to}`. Upload it in that unit")),
        },
        (_, None) if options.duration.is_some() => {
            Err("it has durations, and had plain numbers. Upload it with those".to_owned())
        }
        _ => Ok(column.clone()),
    }
}

/// The zones to convert a column's times from and to, unless they can stay as they are written.
fn clocks(name: &str, own: &ReadAs, trained: &ReadAs) -> Result<Option<[Zone; 2]>, String> {
    let (options, was) = (own.column(name), trained.column(name));
    let from = match options.offsets[..] {
        [offset @ Zone::Offset(_)] => Some(offset),
        _ => options.timezone,
    };
    let to = if was.kind == Some(ColumnType::Datetime) { was.timezone } else { Some(Zone::Utc) };
    let is_local = !was.offsets.is_empty() || to.is_some_and(|to| to != Zone::Utc);
    // Format 1 did not note whether it had converted times to UTC.
    let is_unplaced = own.is_format_1() && is_local;
    match (from, to) {
        (Some(from), Some(to)) => Ok(Some([from, to])),
        (None, Some(to)) if is_unplaced || !options.offsets.is_empty() => Err(format!(
            "its times are on another clock. Upload the dataset with {}",
            column_option(name, "timezone", to.to_string())
        )),
        (from, None) if is_unplaced || is_local && from == Some(Zone::Utc) => {
            Err("its times are in UTC, and were local. Upload the dataset with their zone as `timezone`".to_owned())
        }
        _ => Ok(None),
    }
}
