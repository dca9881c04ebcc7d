//! What a model expects of the rows that it is sent.

use std::sync::Arc;

use smol_str::SmolStr;

use crate::table::{
    Column, ColumnType, Input, ReadAs, Table, Values,
    cells::Gaps,
    names::{Declared, WantedColumns},
    typing::{FileFacts, Overrides},
};

#[derive(Clone, Debug)]
pub struct InputSchema {
    /// The inputs, each with the type that its cells are read as.
    pub inputs: Vec<(SmolStr, ColumnType)>,
    /// The inputs that the model takes as another type than that.
    pub casts: Vec<(usize, ColumnType)>,
    pub wanted: WantedColumns,
    /// How the training file was read. It settles what these rows leave open.
    pub trained: ReadAs,
    pub gaps: Arc<[Arc<Gaps>]>,
}

impl InputSchema {
    pub fn new(inputs: &[Input], trained: &ReadAs) -> Self {
        // A job that made classes of `01:30:00` saw 5400, so rows are first read as the dataset's were.
        let read_kind = |input: &Input| {
            let column = trained.column(&input.name);
            let is_parsed = column.has_notation() || trained.units.contains_key(&input.name);
            let is_reread =
                column.kind == Some(ColumnType::Number) && input.kind == ColumnType::Datetime;
            column.kind.filter(|_| is_parsed && !is_reread).unwrap_or(input.kind)
        };
        let casts = inputs.iter().enumerate().filter(|(_, input)| read_kind(input) != input.kind);
        let file =
            FileFacts { stated: &Overrides::default(), earlier: Some(trained), delimiter: None };
        Self {
            inputs: inputs
                .iter()
                .map(|input| (input.name.as_str().into(), read_kind(input)))
                .collect(),
            casts: casts.map(|(position, input)| (position, input.kind)).collect(),
            wanted: WantedColumns::new(inputs.iter().map(|input| input.name.clone()).collect()),
            trained: trained.clone(),
            gaps: file.gaps(inputs.iter().map(|input| (input.name.as_str(), Declared::default()))),
        }
    }

    pub fn names(&self) -> &[String] {
        &self.wanted.names
    }

    pub fn table(&self, rows: usize, values: impl Iterator<Item = Values>) -> Table {
        self.cast(self.as_read(rows, values))
    }

    /// With the types that the cells are read as.
    pub fn as_read(&self, rows: usize, values: impl Iterator<Item = Values>) -> Table {
        let column = |((name, kind), values): (&(SmolStr, _), _)| Column {
            name: name.clone(),
            kind: *kind,
            values,
        };
        Table { rows, columns: self.inputs.iter().zip(values).map(column).collect() }
    }

    /// From those types to the model's.
    pub fn cast(&self, mut table: Table) -> Table {
        for &(input, kind) in &self.casts {
            let column = &mut table.columns[input];
            *column = column.cast(kind).expect("numbers and times need no parsing");
        }
        table
    }
}
