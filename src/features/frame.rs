//! A model's input columns, ready to be encoded any number of times.

use std::{borrow::Cow, sync::OnceLock};

use super::{Moments, tokens::Tokens};
use crate::{
    compute::Context,
    problem::{Problem, Result},
    table::{Chunked, Column, ColumnType, Input, Table, Values},
};

/// Text is cut into words here, once, since that does not depend on which rows are trained on.
pub struct Frame<'a> {
    table: Cow<'a, Table>,
    tokens: Vec<(usize, Tokens)>,
    /// By input, a column of numbers as a category. Each is made when it is first read as one.
    as_levels: OnceLock<Vec<OnceLock<Column>>>,
    /// By input, the moments over all rows where the upload measured them.
    pub known: Vec<Option<Moments>>,
    /// For as many rows as it has entries: a text input, and a word that is to have no say in it.
    pub muted: Vec<(usize, String)>,
}

impl<'a> Frame<'a> {
    /// `table` holds the inputs in order, each stored as `Column::cast` leaves it.
    pub fn new(table: Cow<'a, Table>, inputs: &[Input], context: &Context) -> Result<Self> {
        let mut tokens = Vec::new();
        for (position, input) in inputs.iter().enumerate() {
            match (input.kind, table.columns.get(position).map(|column| &column.values)) {
                (ColumnType::Number | ColumnType::Datetime, Some(Values::Numbers(_)))
                | (ColumnType::Category, Some(Values::Codes { .. })) => {}
                (ColumnType::Text, Some(Values::Strings(cells))) => {
                    tokens.push((position, Tokens::of(cells, context)?));
                }
                _ => return Err(Problem::internal(format!("`{}` was not cast.", input.name))),
            }
        }
        Ok(Self { table, tokens, as_levels: OnceLock::new(), known: Vec::new(), muted: Vec::new() })
    }

    /// Picks the inputs from any table by name, and casts them to their types.
    pub fn select(table: &Table, inputs: &[Input], context: &Context) -> Result<Self> {
        let by_name: foldhash::HashMap<&str, _> =
            table.columns.iter().map(|column| (&*column.name, column)).collect();
        let cast = |input: &Input| match by_name.get(&*input.name) {
            Some(column) => column.cast(input.kind),
            None => {
                Err(Problem::unknown_column(&input.name, table.columns.iter().map(|c| &*c.name)))
            }
        };
        let columns = inputs.iter().map(cast).collect::<Result<_>>()?;
        Self::new(Cow::Owned(Table { rows: table.rows, columns }), inputs, context)
    }

    pub fn table(&self) -> &Table {
        &self.table
    }

    pub fn rows(&self) -> usize {
        self.table.rows
    }

    #[inline]
    pub fn numbers(&self, input: usize) -> &Chunked<f64> {
        match &self.table.columns[input].values {
            Values::Numbers(cells) => cells,
            _ => unreachable!("features read an input by its type"),
        }
    }

    pub(super) fn codes(&self, input: usize) -> (&Chunked<u32>, &[String]) {
        let mut column = &self.table.columns[input];
        if let Values::Numbers(_) = column.values {
            let all =
                self.as_levels.get_or_init(|| vec![OnceLock::new(); self.table.columns.len()]);
            let cast = || column.cast(ColumnType::Category).expect("any number can be a level");
            column = all[input].get_or_init(cast);
        }
        match &column.values {
            Values::Codes { codes, levels } => (codes, levels),
            _ => unreachable!("features read an input by its type"),
        }
    }

    pub(super) fn tokens(&self, input: usize) -> &Tokens {
        let found = self.tokens.binary_search_by_key(&input, |(position, _)| *position);
        &self.tokens[found.expect("features read an input by its type")].1
    }
}
