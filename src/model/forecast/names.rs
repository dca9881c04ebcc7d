//! Series and periods as users write them.

use serde_json::{Map, Value};

use crate::{
    learn::forecast::Calendar,
    prose::short,
    table::{Input, ReadAs},
};

#[derive(Clone, Copy)]
pub struct Names<'a> {
    /// The series columns, the time, and then the known columns.
    pub inputs: &'a [Input],
    /// For each series column, whether it held numbers.
    pub numbered: &'a [bool],
    pub target: &'a str,
    pub calendar: &'a Calendar,
    pub read_as: &'a ReadAs,
}

/// Such as `1 row`, `12,000 rows` or `3 series`.
pub fn counted_as(count: usize, noun: &str) -> String {
    let ending = if count == 1 || noun.ends_with('s') { "" } else { "s" };
    format!("{} {noun}{ending}", short(count as f64, 1))
}

fn json_number(number: f64) -> Value {
    if number.fract() == 0.0 && number.abs() < 9e15 {
        (number as i64).into()
    } else {
        number.into()
    }
}

impl<'a> Names<'a> {
    pub fn series_columns(self) -> &'a [Input] {
        &self.inputs[..self.numbered.len()]
    }

    pub fn time_column(self) -> &'a str {
        &self.inputs[self.numbered.len()].name
    }

    pub fn known_columns(self) -> &'a [Input] {
        &self.inputs[self.numbered.len() + 1..]
    }

    /// A date, a date and time, or the number of a column that counts.
    pub fn time(self, period: i64) -> Value {
        let label = self.calendar.label(period);
        match self.calendar {
            Calendar::Counted { .. } => json_number(label),
            dated => {
                self.read_as.format_time(self.time_column(), label, dated.is_within_a_day()).into()
            }
        }
    }

    /// False for an hour that daylight saving skips, where the column's zone is known.
    pub fn occurs(self, period: i64) -> bool {
        let zone = self.read_as.column(self.time_column()).timezone;
        !self.calendar.is_within_a_day()
            || zone.is_none_or(|zone| {
                let [start, end] = self.calendar.span(period);
                !(zone.skips(start) && zone.skips(end - 1.0))
            })
    }

    /// A period's time in a sentence.
    pub fn period(self, period: i64) -> String {
        match self.time(period) {
            Value::String(text) => text,
            number => format!("`{}` {number}", self.time_column()),
        }
    }

    /// By column, its values as they stood in the data.
    pub fn series(self, key: &[String]) -> Map<String, Value> {
        let value = |(level, &is_numbered): (&String, &bool)| match level.parse::<f64>() {
            _ if level.is_empty() => Value::Null,
            Ok(number) if is_numbered && number.abs() < 9e15 => json_number(number),
            _ => level.as_str().into(),
        };
        let names = self.series_columns().iter().map(|input| input.name.clone());
        names.zip(key.iter().zip(self.numbered).map(value)).collect()
    }

    /// Such as ` of North / Bread`; empty where there is only one series.
    pub fn of_series(self, key: &[String]) -> String {
        if key.is_empty() { String::new() } else { format!(" of `{}`", key.join(" / ")) }
    }
}
