//! Reads rows to predict, with a model's types in place of fresh guesses.

use std::{io::Read, sync::Arc};

use arrow_buffer::ScalarBuffer;

use super::{
    Cell, Chunked, Column, ColumnType, Delimiter, Format, Input, Limits, ReadAs, ReadOptions,
    Table, Values,
    cast::refuse_unread,
    cells::Gaps,
    formats::{self, Expected, Keys, Settings},
    grid::{Grid, Oddities, Slot, locate},
    limits::MAX_ROW_BYTES,
    names::{Header, Wanted, absent},
    typing::{Customs, Evidence, Part, Reading, convert},
};
use crate::problem::{Code, Problem, Result, Warning};

/// Prepared once for a model. Its tables have the model's inputs as their columns, in order: numbers
/// and dates as `Numbers`, categories as `Codes`, text as `Strings`.
#[derive(Clone, Debug)]
pub struct InputReader {
    inputs: Vec<(Arc<str>, ColumnType)>,
    wanted: Wanted,
    keys: Keys,
    /// How the training file was read. It settles what these rows leave open.
    trained: ReadAs,
    gaps: Gaps,
}

/// A run of a file's rows.
#[derive(Debug)]
pub struct Batch {
    pub table: Table,
    /// How many rows came before.
    pub first_row: u64,
    /// Of a WAV file, in hertz.
    pub sample_rate: Option<u32>,
    header: Arc<Header>,
    /// The file's columns that [`Batch::cells`] gives.
    shown: Arc<[usize]>,
    grid: Grid,
}

impl Batch {
    /// The names of the file's own columns. They are the same in every batch of a file.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.shown.iter().map(|&column| self.header.names[column].as_str())
    }

    /// A row's cells as the file has them.
    pub fn cells(&self, row: usize) -> impl Iterator<Item = Cell<'_>> {
        self.shown.iter().map(move |&column| self.grid.cell(row, column))
    }
}

impl InputReader {
    pub fn new(inputs: &[Input], trained: &ReadAs) -> Self {
        Self {
            inputs: inputs.iter().map(|input| (input.name.as_str().into(), input.kind)).collect(),
            wanted: Wanted::new(inputs.iter().map(|input| input.name.clone()).collect()),
            keys: Keys::new(inputs.iter().map(|input| input.name.as_str())),
            trained: trained.clone(),
            gaps: Gaps::new(&trained.missing, &trained.gap_words),
        }
    }

    /// The names of the inputs, in order.
    pub fn names(&self) -> &[String] {
        &self.wanted.names
    }

    /// Whether a column of this name could be one of the inputs.
    pub(super) fn needs(&self, name: &str) -> bool {
        self.wanted.has(name)
    }

    /// Reads a whole file of any format.
    pub fn read(
        &self,
        mut body: &[u8],
        options: &ReadOptions,
        limits: &Limits,
    ) -> Result<(Table, Vec<Warning>)> {
        let is_plain = options.format.is_none_or(|format| format == Format::Json)
            && options.encoding.is_none();
        if is_plain
            && body.len() as u64 <= limits.bytes.min(MAX_ROW_BYTES as u64)
            && matches!(body.trim_ascii_start().first(), Some(b'{' | b'['))
            && let Some(grid) =
                str::from_utf8(body).ok().and_then(|text| formats::read_known(text, &self.keys))
            && let Ok(read) = self.read_grid(&grid, options)
        {
            return Ok(read);
        }
        let mut tables = Vec::new();
        let warnings = self.stream(&mut body, options, limits, |batch| {
            tables.push(batch.table);
            Ok(())
        })?;
        Ok((Table::concatenate(tables), warnings))
    }

    /// Reads cells that a protocol has already taken apart. In `grid`, neighbouring rows and
    /// neighbouring columns are `steps` apart.
    pub(super) fn read_cells(
        &self,
        names: &[String],
        (grid, rows): (&Grid, usize),
        [row_step, column_step]: [usize; 2],
    ) -> Result<(Table, Vec<Warning>)> {
        let is_in_order = std::ptr::eq(names, self.names()) || names == self.names();
        let found =
            (!is_in_order).then(|| self.wanted.find_in(&Header::new(names)?)).transpose()?;
        let start = |input: usize| found.as_ref().map_or(input, |found| found[input]) * column_step;
        if let Some(table) = self.ready_table((grid, rows), row_step, &start) {
            return Ok((table, Vec::new()));
        }
        let mut picked = Grid::new(self.inputs.len());
        picked.slots.reserve(rows * picked.width);
        for row in 0..rows {
            let cell = |input| grid.resolve(grid.slots[start(input) + row * row_step]);
            picked.push_row((0..picked.width).map(cell)).map_err(|problem| locate(problem, 0))?;
        }
        self.convert_grid(&picked, &ReadOptions::default())
    }

    /// Reads a grid whose columns are the inputs.
    fn read_grid(&self, grid: &Grid, options: &ReadOptions) -> Result<(Table, Vec<Warning>)> {
        if options.missing.is_none()
            && let Some(table) = self.ready_table((grid, grid.rows), grid.width, &|input| input)
        {
            return Ok((table, Vec::new()));
        }
        self.convert_grid(grid, options)
    }

    fn convert_grid(&self, grid: &Grid, options: &ReadOptions) -> Result<(Table, Vec<Warning>)> {
        let mut session = Session::new(self, options);
        let table = session.convert(grid, &Vec::from_iter(0..self.inputs.len()), None)?;
        Ok((table, session.warnings))
    }

    /// The table, if no number or date has to be made from text. All numbers share one allocation.
    /// An input's cells are every `step`th of the grid's, from its `start`.
    fn ready_table(
        &self,
        (grid, rows): (&Grid, usize),
        step: usize,
        start: &dyn Fn(usize) -> usize,
    ) -> Option<Table> {
        let slots = |input| {
            grid.slots
                .get(start(input)..)
                .unwrap_or_default()
                .chunks(step.max(1))
                .map(|row| &row[0])
        };
        let mut numbers = vec![0.0; rows * self.inputs.len()];
        let columns = self.inputs.iter().zip(numbers.chunks_mut(rows.max(1))).enumerate();
        for (input, (&(_, kind), column)) in columns {
            if matches!(kind, ColumnType::Category | ColumnType::Text) {
                continue;
            }
            for (number, slot) in column.iter_mut().zip(slots(input)) {
                *number = match *slot {
                    Slot::Number(value) if kind == ColumnType::Number && value.is_finite() => value,
                    Slot::Gap | Slot::Absent => f64::NAN,
                    _ => return None,
                };
            }
        }
        self.gaps.blank_out(&mut numbers);
        let numbers = ScalarBuffer::from(numbers);
        let labels = |column, reading| {
            let mut part = Part::new(reading, rows);
            for &slot in slots(column).take(rows) {
                part.push(self.gaps.applied_to(grid.resolve(slot)));
            }
            Values::from(part)
        };
        Some(self.table(
            rows,
            self.inputs.iter().enumerate().map(|(column, (_, kind))| match kind {
                ColumnType::Category => labels(column, Reading::Codes),
                ColumnType::Text => labels(column, Reading::Strings),
                _ => Values::Numbers(Chunked::new([numbers.slice(column * rows, rows)])),
            }),
        ))
    }

    fn table(&self, rows: usize, values: impl Iterator<Item = Values>) -> Table {
        let column = |((name, kind), values): (&(Arc<str>, _), _)| Column {
            name: name.clone(),
            kind: *kind,
            values,
        };
        Table { rows, columns: self.inputs.iter().zip(values).map(column).collect() }
    }

    /// Reads a file of any format in bounded memory, and hands on its rows batch by batch: at least
    /// one, which may be empty.
    pub fn stream(
        &self,
        mut source: impl Read,
        options: &ReadOptions,
        limits: &Limits,
        mut take: impl FnMut(Batch) -> Result<()>,
    ) -> Result<Vec<Warning>> {
        let is_lone_text = matches!(self.inputs[..], [(_, ColumnType::Text)]);
        let expected = Expected {
            wanted: &self.wanted,
            read_as: &self.trained,
            is_prediction: true,
            is_lone_text,
        };
        let mut session = Session::new(self, options);
        let mut oddities = Oddities::default();
        let mut shown: Option<Arc<[usize]>> = None;
        let findings = formats::read(
            &mut source,
            Settings { options, limits, expected: Some(expected), copy: None },
            &mut |piece| {
                let (header, delimiter, first_row) =
                    (piece.header.clone(), piece.delimiter(), session.rows);
                let sample_rate = piece.sample_rate;
                let grid = piece.into_grid().map_err(|problem| locate(problem, first_row))?;
                if grid.rows == 0 && shown.is_some() {
                    oddities.merge(&grid.oddities, first_row);
                    return Ok(());
                }
                limits.check_shape(first_row + grid.rows as u64, header.names.len())?;
                oddities.merge(&grid.oddities, first_row);
                // An empty array has no keys to match.
                let is_void = grid.rows == 0 && header.names.is_empty();
                let positions = if is_void {
                    vec![0; self.inputs.len()]
                } else {
                    self.wanted.find_in(&header)?
                };
                let table = session.convert(&grid, &positions, delimiter)?;
                let shown = shown.get_or_insert_with(|| (0..header.names.len()).collect()).clone();
                take(Batch { table, first_row, sample_rate, header, shown, grid })
            },
        )?;
        Ok(findings
            .warnings
            .into_iter()
            .chain(oddities.warnings())
            .chain(session.warnings)
            .collect())
    }
}

/// What is carried from one batch of a file to the next.
struct Session<'a> {
    reader: &'a InputReader,
    options: &'a ReadOptions,
    gaps: Gaps,
    evidence: Vec<Evidence>,
    readings: Vec<Reading>,
    rows: u64,
    warnings: Vec<Warning>,
}

impl<'a> Session<'a> {
    fn new(reader: &'a InputReader, options: &'a ReadOptions) -> Self {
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

    /// Converts the inputs, which are the columns of `grid` at `positions`.
    fn convert(
        &mut self,
        grid: &Grid,
        positions: &[usize],
        delimiter: Option<Delimiter>,
    ) -> Result<Table> {
        self.refuse_absent(grid, positions)?;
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
            refuse_unread(name, *kind, evidence)?;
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
