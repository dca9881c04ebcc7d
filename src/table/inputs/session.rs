//! Converts a file's batches, and carries from each to the next what its cells have shown.

use super::{InputReader, View};
use crate::{
    problem::{Code, Problem, Result, Warning},
    table::{
        ColumnType, Delimiter, ReadOptions, Table, Values,
        cells::Gaps,
        grid::{Grid, Slot, locate},
        names::absent,
        typing::{Customs, Evidence, Part, Reading, convert},
    },
};

pub struct Session<'a> {
    reader: &'a InputReader,
    options: &'a ReadOptions,
    gaps: Gaps,
    evidence: Vec<Evidence>,
    readings: Vec<Reading>,
    pub rows: u64,
    pub warnings: Vec<Warning>,
}

impl<'a> Session<'a> {
    pub fn new(reader: &'a InputReader, options: &'a ReadOptions) -> Self {
        let missing = [&reader.trained.missing[..], &options.missing_values()].concat();
        let gaps = Gaps::new(&missing, &reader.trained.gap_words);
        let evidence = vec![Evidence::default(); reader.inputs.len()];
        Self {
            reader,
            options,
            gaps,
            evidence,
            readings: Vec::new(),
            rows: 0,
            warnings: Vec::new(),
        }
    }

    fn customs(
        &self,
        evidence: &[Evidence],
        delimiter: Option<Delimiter>,
    ) -> (Customs, Vec<Reading>) {
        let columns = || self.reader.inputs.iter().map(|&(_, kind)| kind).zip(evidence);
        let customs = Customs::new(self.options, delimiter, columns(), Some(&self.reader.trained));
        (customs, columns().map(|(kind, evidence)| customs.reading(kind, evidence)).collect())
    }

    /// Reads the inputs, which are the columns of `grid` at `positions`.
    pub fn read(
        &mut self,
        grid: &Grid,
        positions: &[usize],
        delimiter: Option<Delimiter>,
    ) -> Result<Table> {
        // Delimited text has neither ready numbers nor absent cells.
        if delimiter.is_none() {
            let cells = View { positions: Some(positions), ..View::of(grid) };
            if let Some(table) = self.reader.ready_table(cells, &self.gaps) {
                self.rows += grid.rows as u64;
                return Ok(table);
            }
            self.refuse_absent(grid, positions)?;
        }
        self.convert(grid, positions, delimiter)
    }

    /// As [`Self::read`], for a grid without absent cells.
    pub fn convert(
        &mut self,
        grid: &Grid,
        positions: &[usize],
        delimiter: Option<Delimiter>,
    ) -> Result<Table> {
        if self.readings.is_empty() {
            self.readings = self.customs(&self.evidence, delimiter).1;
        }
        let read = |readings: &[Reading]| -> (Vec<Part>, Vec<Evidence>) {
            let converted = convert(
                grid,
                grid.rows,
                positions.iter().copied().zip(readings.iter().copied()),
                &self.gaps,
            );
            let add = |((part, later), earlier): ((Part, Evidence), &Evidence)| {
                let mut evidence = earlier.clone();
                evidence.merge(later, self.rows);
                (part, evidence)
            };
            converted.into_iter().zip(&self.evidence).map(add).unzip()
        };
        let (mut parts, mut evidence) = read(&self.readings);
        let (customs, readings) = self.customs(&evidence, delimiter);
        if readings != self.readings {
            self.refuse_change(&readings)?;
            (parts, evidence) = read(&readings);
        }
        self.warnings.clear();
        for ((name, kind), evidence) in self.reader.inputs.iter().zip(&evidence) {
            self.warnings.extend(customs.check(name, *kind, evidence)?);
            evidence.check_all_read(name, *kind)?;
            if *kind == ColumnType::Number {
                evidence.check_units(name, &self.reader.trained)?;
            }
        }
        (self.evidence, self.readings) = (evidence, readings);
        self.rows += grid.rows as u64;
        Ok(self.reader.table(grid.rows, parts.into_iter().map(Values::from)))
    }

    /// A row is refused among others as it would be alone.
    fn refuse_absent(&self, grid: &Grid, positions: &[usize]) -> Result<()> {
        for row in 0..grid.rows {
            if let Some(input) =
                positions.iter().position(|&column| matches!(grid.slot(row, column), Slot::Absent))
            {
                return Err(locate(
                    absent(&self.reader.inputs[input].0, []).in_row(row as u64 + 1),
                    self.rows,
                ));
            }
        }
        Ok(())
    }

    /// Refuses to go on if these rows show that earlier ones, already answered, were misread.
    fn refuse_change(&self, readings: &[Reading]) -> Result<()> {
        for (input, evidence) in self.evidence.iter().enumerate() {
            let (option, doubtful) = match readings[input] {
                Reading::Numbers(_) => ("decimal", evidence.marks.ambiguous),
                _ => ("date_order", evidence.orders.ambiguous),
            };
            if readings[input] != self.readings[input] && doubtful > 0 {
                let name = &self.reader.inputs[input].0;
                let detail = format!(
                    "After row {}, `{name}` turns out to be written in another way than its earlier rows \
                     were read. State `{option}`.",
                    self.rows
                );
                return Err(Problem::new(Code::InvalidValue, detail)
                    .in_field(option)
                    .in_column(&**name));
            }
        }
        Ok(())
    }
}
