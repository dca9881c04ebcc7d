//! Typed columns, and the table that they form.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;
use utoipa::ToSchema;

use super::{Cell, Chunked, Strings};
use crate::problem::{Problem, Result};

/// The code of a gap in [`Values::Codes`].
pub const MISSING_CODE: u32 = u32::MAX;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ColumnType {
    #[default]
    Number,
    Category,
    Text,
    Datetime,
}

/// Why a column is left out of models unless it is named.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Unused {
    Identifier,
    Constant,
    Empty,
}

/// A column that a model needs, and the type that it is read with.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Input {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: ColumnType,
}

/// How a column's cells are held.
#[derive(Clone, Debug)]
pub enum Values {
    /// Numbers, or times as seconds since 1970 on the column's clock. A gap is NaN; nothing is infinite.
    Numbers(Chunked<f64>),
    /// Positions in `levels`, no two of which have the same `level_key`.
    Codes { codes: Chunked<u32>, levels: Arc<[String]> },
    /// Free text, or a category with too many levels to list.
    Strings(Strings),
}

impl Values {
    pub(super) fn len(&self) -> usize {
        match self {
            Self::Numbers(numbers) => numbers.len(),
            Self::Codes { codes, .. } => codes.len(),
            Self::Strings(strings) => strings.len(),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Column {
    /// Every request copies it, and most names are short enough to need no shared count.
    pub name: SmolStr,
    pub kind: ColumnType,
    pub values: Values,
}

impl Column {
    pub fn cell(&self, row: usize) -> Cell<'_> {
        match &self.values {
            Values::Numbers(numbers) => match numbers.get(row) {
                value if value.is_nan() => Cell::Gap,
                seconds if self.kind == ColumnType::Datetime => Cell::Time(seconds),
                value => Cell::Number(value),
            },
            Values::Codes { codes, levels } => {
                levels.get(codes.get(row) as usize).map_or(Cell::Gap, |level| Cell::Text(level))
            }
            Values::Strings(strings) => Cell::trimmed(strings.get(row)),
        }
    }

    /// A copy of these rows, which may repeat. It lists only the levels that they have.
    #[must_use]
    pub fn pick(&self, rows: &[u32]) -> Self {
        let rows = rows.iter().map(|&row| row as usize);
        let values = match &self.values {
            Values::Numbers(numbers) => {
                Values::Numbers(rows.map(|row| numbers.get(row)).collect::<Vec<_>>().into())
            }
            Values::Codes { codes, levels } => {
                let mut kept = indexmap::IndexSet::new();
                let code = |row| match levels.get(codes.get(row) as usize) {
                    Some(level) => kept.insert_full(level).0 as u32,
                    None => MISSING_CODE,
                };
                let codes = rows.map(code).collect::<Vec<_>>().into();
                Values::Codes { codes, levels: kept.into_iter().cloned().collect() }
            }
            Values::Strings(strings) => Values::Strings(rows.map(|row| strings.get(row)).collect()),
        };
        Self { name: self.name.clone(), kind: self.kind, values }
    }
}

/// Columns of one length. Cloning copies no cells.
#[derive(Clone, Debug, Default)]
pub struct Table {
    pub rows: usize,
    pub columns: Vec<Column>,
}

impl Table {
    /// As [`Column::pick`].
    #[must_use]
    pub fn pick(&self, rows: &[u32]) -> Self {
        Self { rows: rows.len(), columns: self.columns.iter().map(|it| it.pick(rows)).collect() }
    }

    /// The column of this name, or a problem that offers the nearest.
    pub fn column(&self, name: &str) -> Result<&Column> {
        let names = || self.columns.iter().map(|column| &*column.name);
        let found = self.columns.iter().find(|column| &*column.name == name);
        found.ok_or_else(|| Problem::unknown_column(name, names()))
    }
}
