//! Converts a file's batches, and carries from each to the next what its cells have shown.

use std::sync::Arc;

use serde_json::json;

use super::{ready::View, schema::InputSchema};
use crate::{
    problem::{Code, Problem, Result, Warning},
    table::{
        ColumnType, Delimiter, ReadOptions, Table, Values,
        cells::Gaps,
        grid::{Grid, Slot, locate},
        names::{Declared, Header, absent, fold},
        typing::{
            CellEvidence, ColumnFacts, ColumnPart, FileFacts, Locale, Overrides, Reading,
            column_option, convert,
        },
    },
};

pub struct BatchConverter<'a> {
    schema: &'a InputSchema,
    overrides: Overrides,
    /// The names in `columns` that the training file lacks, and that this file must then have.
    foreign_names: Vec<String>,
    gaps: Arc<[Arc<Gaps>]>,
    evidence: Vec<CellEvidence>,
    readings: Vec<Reading>,
    pub rows: u64,
    pub warnings: Vec<Warning>,
}

impl<'a> BatchConverter<'a> {
    pub fn new(schema: &'a InputSchema, options: &ReadOptions) -> Result<Self> {
        let (mut overrides, mut foreign_names) = (Overrides::new(options)?, Vec::new());
        let named = overrides.named().filter(|&(_, option)| option == "columns");
        for given in Vec::from_iter(named.map(|(name, _)| name.to_owned())) {
            if schema.names().contains(&given) || schema.trained.column(&given).kind.is_some() {
                continue;
            }
            match schema
                .names()
                .iter()
                .filter(|_| schema.wanted.has(&given))
                .find(|name| fold(name) == fold(&given))
            {
                Some(name) => overrides.rename(&given, name),
                None => foreign_names.push(given),
            }
        }
        let file =
            FileFacts { stated: &overrides, earlier: Some(&schema.trained), delimiter: None };
        let gaps = match options.missing.is_some() || options.columns.is_some() {
            true => {
                file.gaps(schema.names().iter().map(|name| (name.as_str(), Declared::default())))
            }
            false => schema.gaps.clone(),
        };
        Ok(Self {
            schema,
            overrides,
            foreign_names,
            gaps,
            evidence: vec![CellEvidence::default(); schema.inputs.len()],
            readings: Vec::new(),
            rows: 0,
            warnings: Vec::new(),
        })
    }

    /// Reads the inputs, which are the columns of `grid` and `header` at `positions`.
    pub fn read(
        &mut self,
        grid: &Grid,
        positions: &[usize],
        header: &Header,
        delimiter: Option<Delimiter>,
    ) -> Result<Table> {
        self.refuse_foreign_names(header)?;
        // Delimited text has neither ready numbers nor absent cells.
        if delimiter.is_none() {
            let cells = View { positions: Some(positions), ..View::of(grid) };
            if let Some(table) = self.schema.ready_table(cells, &self.gaps) {
                self.rows += grid.rows as u64;
                return Ok(table);
            }
            self.refuse_absent(grid, positions)?;
        }
        self.convert(grid, positions, header, delimiter)
    }

    /// As [`Self::read`], for a grid without absent cells.
    pub fn convert(
        &mut self,
        grid: &Grid,
        positions: &[usize],
        header: &Header,
        delimiter: Option<Delimiter>,
    ) -> Result<Table> {
        self.refuse_foreign_names(header)?;
        let file =
            FileFacts { stated: &self.overrides, earlier: Some(&self.schema.trained), delimiter };
        let declared: Vec<Declared> =
            positions.iter().map(|&column| header.declared(column)).collect();
        let kinds: Vec<ColumnType> = self.schema.inputs.iter().map(|&(_, kind)| kind).collect();
        let decide = |evidence: &[CellEvidence]| -> (Locale, Vec<Reading>) {
            let columns = self.facts(file, &declared, evidence);
            let locale = Locale::new(file, &columns, &kinds);
            (
                locale,
                columns
                    .iter()
                    .zip(&kinds)
                    .map(|(column, &kind)| column.reading(kind, &locale))
                    .collect(),
            )
        };
        let read = |readings: &[Reading]| -> (Vec<ColumnPart>, Vec<CellEvidence>) {
            let columns = (0..readings.len())
                .map(|input| (positions[input], readings[input], &*self.gaps[input]));
            let add = |((part, later), earlier): ((ColumnPart, CellEvidence), &CellEvidence)| {
                if self.rows == 0 {
                    return (part, later);
                }
                let mut evidence = earlier.clone();
                evidence.merge(later, self.rows);
                (part, evidence)
            };
            convert(grid, grid.rows, columns).into_iter().zip(&self.evidence).map(add).unzip()
        };
        let tried =
            if self.readings.is_empty() { &decide(&self.evidence).1 } else { &self.readings };
        let (mut parts, mut evidence) = read(tried);
        let (locale, readings) = decide(&evidence);
        if readings != *tried {
            self.refuse_change(&readings)?;
            (parts, evidence) = read(&readings);
        }
        let mut warnings = Vec::new();
        for (input, column) in self.facts(file, &declared, &evidence).iter().enumerate() {
            warnings.extend(column.check(readings[input], &locale)?);
            column.evidence.check_all_read(column.name, kinds[input])?;
        }
        self.warnings = warnings;
        (self.evidence, self.readings) = (evidence, readings);
        self.rows += grid.rows as u64;
        Ok(self.schema.table(grid.rows, parts.into_iter().map(Values::from)))
    }

    fn facts<'f>(
        &'f self,
        file: FileFacts<'f>,
        declared: &[Declared],
        evidence: &'f [CellEvidence],
    ) -> Vec<ColumnFacts<'f>> {
        let facts = |(input, name): (usize, &'f String)| ColumnFacts {
            is_prediction: true,
            ..file.column(name, declared[input], &evidence[input])
        };
        self.schema.names().iter().enumerate().map(facts).collect()
    }

    /// A misspelt name in `columns` would otherwise do nothing.
    fn refuse_foreign_names(&self, header: &Header) -> Result<()> {
        let Some(name) = self.foreign_names.iter().find(|name| !header.names.contains(name)) else {
            return Ok(());
        };
        let names = self.schema.names().iter().map(String::as_str);
        Err(Problem::unknown_column(name, names).in_field("columns"))
    }

    /// A row is refused among others as it would be alone.
    fn refuse_absent(&self, grid: &Grid, positions: &[usize]) -> Result<()> {
        for row in 0..grid.rows {
            if let Some(input) =
                positions.iter().position(|&column| matches!(grid.slot(row, column), Slot::Absent))
            {
                return Err(locate(
                    absent(&self.schema.inputs[input].0, []).in_row(row as u64 + 1),
                    self.rows,
                ));
            }
        }
        Ok(())
    }

    /// Refuses to go on if these rows show that earlier ones, already answered, were misread.
    fn refuse_change(&self, readings: &[Reading]) -> Result<()> {
        for (input, (before, evidence)) in self.readings.iter().zip(&self.evidence).enumerate() {
            let (key, value) = match (before, readings[input]) {
                (Reading::Numbers(old), Reading::Numbers(new))
                    if old.mark != new.mark && evidence.marks.ambiguous > 0 =>
                {
                    ("decimal", json!(new.mark))
                }
                (Reading::Numbers(old), Reading::Numbers(new))
                    if old.negates() != new.negates() && evidence.numbers > 0 =>
                {
                    ("unmarked", json!(new.unmarked))
                }
                (Reading::Times(old), Reading::Times(new))
                    if old.order != new.order && evidence.orders.ambiguous > 0 =>
                {
                    ("date_order", json!(new.order))
                }
                _ => continue,
            };
            let name = &*self.schema.inputs[input].0;
            let detail = format!(
                "After row {}, `{name}` turns out to be written in another way than its earlier rows \
                 were read. State {}.",
                self.rows,
                column_option(name, key, value)
            );
            let field = if key == "unmarked" { "columns" } else { key };
            return Err(Problem::new(Code::InvalidValue, detail).in_field(field).in_column(name));
        }
        Ok(())
    }
}
