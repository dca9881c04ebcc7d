//! A stored dataset's rows as a model's inputs, in memory that does not grow with them.

use std::sync::Arc;

use smol_str::SmolStr;

use super::{Batch, BatchConverter, InputReader, InputSchema, OwnCells};
use crate::{
    problem::{Result, Warning},
    table::{
        ColumnType, Input, ReadAs, ReadOptions, Table,
        grid::Grid,
        names::{Header, absent},
    },
};

impl InputReader {
    /// As [`Self::stream`], for a table that was read as `own`. Its columns are found by their
    /// exact names, since its units and clocks are known by those.
    pub fn stream_stored(
        &self,
        table: &Table,
        own: &ReadAs,
        mut take: impl FnMut(Batch) -> Result<()>,
    ) -> Result<Vec<Warning>> {
        let input = |(name, kind): &(SmolStr, _)| Input { name: name.to_string(), kind: *kind };
        let mut inputs: Vec<Input> = self.schema.inputs.iter().map(input).collect();
        self.schema.casts.iter().for_each(|&(position, kind)| inputs[position].kind = kind);
        let names = || table.columns.iter().map(|column| &*column.name);
        let by_name: foldhash::HashMap<&str, usize> = names().zip(0..).collect();
        let find = |input: &Input| {
            let spare = names().filter(|name| !self.names().iter().any(|wanted| wanted == name));
            by_name.get(&*input.name).copied().ok_or_else(|| absent(&input.name, spare))
        };
        let positions = inputs.iter().map(find).collect::<Result<Vec<usize>>>()?;

        // Cells that have yet to become numbers or dates are read as a file's would be.
        let is_unread =
            |&input: &usize| match (inputs[input].kind, table.columns[positions[input]].kind) {
                (ColumnType::Number, stored) => {
                    matches!(stored, ColumnType::Category | ColumnType::Text)
                }
                (ColumnType::Datetime, stored) => stored != ColumnType::Datetime,
                _ => false,
            };
        let unread: Vec<usize> = (0..inputs.len()).filter(is_unread).collect();
        let schema = InputSchema::new(
            &Vec::from_iter(unread.iter().map(|&at| inputs[at].clone())),
            &self.schema.trained,
        );
        let mut converter = BatchConverter::new(&schema, &ReadOptions::default())?;

        let (own, mut first_row) = (Arc::new(own.clone()), 0);
        for part in table.parts(Grid::rows_for(table.columns.len())) {
            let columns = positions.iter().map(|&column| part.columns[column].clone()).collect();
            let mut read = Table { rows: part.rows, columns }.conformed(
                &own,
                &inputs,
                &self.schema.trained,
            )?;
            if !unread.is_empty() {
                let mut grid = Grid::new(unread.len());
                for row in 0..part.rows {
                    grid.push_row(unread.iter().map(|&input| read.columns[input].cell(row)))?;
                }
                let in_order = Vec::from_iter(0..unread.len());
                let parsed = converter.convert(&grid, &in_order, &Header::default(), None)?;
                for (&input, column) in unread.iter().zip(parsed.columns) {
                    read.columns[input] = column;
                }
            }
            for (column, input) in read.columns.iter_mut().zip(&inputs) {
                *column = column.cast(input.kind)?;
            }
            let (rows, sample_rate) = (part.rows as u64, own.sample_rate);
            let (positions, own) = (positions.clone(), OwnCells::Stored(part, own.clone()));
            take(Batch { table: read, first_row, sample_rate, positions, own })?;
            first_row += rows;
        }
        Ok(converter.warnings)
    }
}
