//! The types in which a typed answer repeats the columns that it was sent.
//!
//! A typed file states its schema first, and any row may show that a column is text. So all rows
//! are surveyed before one is written.

use super::FieldType;
use crate::table::{
    Batch, Cell, ColumnOptions, ColumnType, Delimiter, ReadAs,
    cells::{LONG_WHOLE_NUMBER, Zone, exact_integer, is_missing_word},
    inputs::OwnCells,
};

#[derive(Default)]
pub struct OwnColumns {
    columns: Vec<OwnColumn>,
}

#[derive(Clone, Default)]
struct OwnColumn {
    content: Content,
    clock: Clock,
    /// The model's input of numbers or dates that it is: its position and type.
    input: Option<(usize, ColumnType)>,
}

/// The narrowest type that holds a column's cells so far without loss.
#[derive(Clone, Copy, Default, PartialEq)]
enum Content {
    #[default]
    Gaps,
    Flags,
    Integers,
    /// Some have too many digits for a float.
    LongIntegers,
    Floats,
    Times,
    Text,
}

#[derive(Clone, Copy, Default)]
enum Clock {
    #[default]
    Unknown,
    /// Times are held as the clock of this zone shows them.
    Local(Zone),
    /// Times are held in UTC, and belong to this zone.
    Utc(Zone),
}

impl Content {
    /// Only delimited text spells its numbers and gaps, and only between commas is a point sure to
    /// be a decimal mark.
    fn of(cell: Cell<'_>, delimiter: Option<Delimiter>) -> Self {
        let text = match cell {
            Cell::Gap => return Self::Gaps,
            Cell::Number(value) if value.is_nan() => return Self::Gaps,
            Cell::Number(value) => {
                return exact_integer(value).map_or(Self::Floats, |_| Self::Integers);
            }
            Cell::Time(_) => return Self::Times,
            Cell::Text(text) => text,
        };
        let digits = text.strip_prefix('-').unwrap_or(text).as_bytes();
        let is_plain = matches!(digits, [b'1'..=b'9', ..] | [b'0'] | [b'0', b'.', ..]);
        let is_fraction = || text.contains('.') && text.parse().is_ok_and(f64::is_finite);
        match text.parse::<i64>().ok().filter(|_| is_plain) {
            Some(whole) if (whole as f64).abs() >= LONG_WHOLE_NUMBER => Self::LongIntegers,
            Some(_) if delimiter.is_some() => Self::Integers,
            _ if is_plain && delimiter == Some(Delimiter::Comma) && is_fraction() => Self::Floats,
            _ if ["true", "false"].iter().any(|flag| text.eq_ignore_ascii_case(flag)) => {
                Self::Flags
            }
            _ if delimiter.is_some() && is_missing_word(text) => Self::Gaps,
            _ => Self::Text,
        }
    }

    fn with(self, other: Self) -> Self {
        match (self, other) {
            (Self::Gaps, one) | (one, Self::Gaps) => one,
            (Self::Integers, wider @ (Self::LongIntegers | Self::Floats))
            | (wider @ (Self::LongIntegers | Self::Floats), Self::Integers) => wider,
            _ if self == other => self,
            _ => Self::Text,
        }
    }
}

impl Clock {
    fn of(options: &ColumnOptions) -> Self {
        match options.shown_zone().filter(|_| options.has_zone()) {
            None | Some(Zone::Abbreviation(_)) => Self::Unknown,
            Some(zone) => Self::Local(zone),
        }
    }

    /// Not every reader takes an offset for a zone, so such times are given in UTC.
    fn field_type(self) -> FieldType {
        FieldType::Time(match self {
            Self::Unknown => None,
            Self::Local(Zone::Named(name)) | Self::Utc(Zone::Named(name)) => Some(name),
            _ => Some("UTC"),
        })
    }

    fn written(self, cell: Cell<'_>) -> Cell<'_> {
        match (self, cell) {
            (Self::Local(zone), Cell::Time(time)) => {
                Cell::Time(time - f64::from(zone.offset(time).unwrap_or(0)))
            }
            _ => cell,
        }
    }
}

impl OwnColumn {
    /// The input whose values stand for its cells, since only the model knows how to read those.
    fn read_by_model(&self) -> Option<(usize, ColumnType)> {
        self.input.filter(|_| matches!(self.content, Content::Text | Content::Gaps))
    }

    fn field_type(&self) -> FieldType {
        match (self.read_by_model(), self.content) {
            (Some((_, ColumnType::Datetime)), _) => FieldType::Time(None),
            (Some(_), _) | (_, Content::Floats) => FieldType::Float,
            // An input has one type in every answer, whether or not these rows have fractions.
            (_, Content::Integers) if matches!(self.input, Some((_, ColumnType::Number))) => {
                FieldType::Float
            }
            (_, Content::Integers | Content::LongIntegers) => FieldType::Integer,
            (_, Content::Flags) => FieldType::Boolean,
            (_, Content::Times) => self.clock.field_type(),
            (_, Content::Text | Content::Gaps) => FieldType::Text,
        }
    }
}

impl OwnColumns {
    /// Takes in a batch's cells. `trained` is how the model's own table was read.
    pub fn survey(&mut self, batch: &Batch, trained: &ReadAs) {
        let delimiter = match batch.own {
            OwnCells::File { delimiter, .. } => delimiter,
            OwnCells::Stored(..) => None,
        };
        if self.columns.is_empty() {
            let column = |(position, name)| {
                let clock = match &batch.own {
                    OwnCells::File { header, .. } => {
                        header.declared(position).zone.map_or(Clock::Unknown, Clock::Utc)
                    }
                    OwnCells::Stored(_, read_as) => Clock::of(read_as.column(name)),
                };
                OwnColumn { clock, ..OwnColumn::default() }
            };
            self.columns = batch.names().enumerate().map(column).collect();
            for (input, (read, &own)) in
                batch.table.columns.iter().zip(&batch.positions).enumerate()
            {
                // A local time does not tell its instant, so text with a zone stays as it is.
                let is_plain_time = || !trained.column(&read.name).has_zone();
                let is_measured = read.kind == ColumnType::Number
                    || read.kind == ColumnType::Datetime && is_plain_time();
                if let Some(column) = self.columns.get_mut(own).filter(|_| is_measured) {
                    column.input = Some((input, read.kind));
                    column.content = delimiter.map_or(Content::Gaps, |_| Content::Text);
                }
            }
        }
        for row in 0..batch.table.rows {
            for (column, cell) in self.columns.iter_mut().zip(batch.cells(row)) {
                if column.content != Content::Text {
                    column.content = column.content.with(Content::of(cell, delimiter));
                }
            }
        }
    }

    pub fn field_types(&self) -> impl Iterator<Item = FieldType> {
        self.columns.iter().map(OwnColumn::field_type)
    }

    /// A row's cells, to be written with [`Self::field_types`].
    pub fn cells<'a>(&'a self, batch: &'a Batch, row: usize) -> impl Iterator<Item = Cell<'a>> {
        self.columns.iter().zip(batch.cells(row)).map(move |(column, cell)| {
            match column.read_by_model() {
                Some((input, _)) => batch.table.columns[input].cell(row),
                None => column.clock.written(cell),
            }
        })
    }
}
