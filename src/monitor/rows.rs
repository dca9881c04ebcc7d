//! Kept rows with their outcomes, as a file to make a dataset from.

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;
use xxhash_rust::xxh3::{Xxh3Default, xxh3_128};

use super::{Kept, each_kept};
use crate::{
    model::{Entry, Model, PredictOptions, Task},
    problem::Result,
    table::{Cell, ColumnOptions, ColumnType, FieldType, Input, TypedFormat, TypedWriter},
};

/// Writes Arrow with the id, one version's inputs and the target.
pub struct RowWriter {
    writer: TypedWriter,
    columns: Vec<Input>,
    /// Whether the id has a column of its own, before the inputs.
    has_id: bool,
    has_target: bool,
    needs_outcome: bool,
    /// By id and outcome.
    rivals: HashMap<u128, Rivals>,
    /// A row that was scored twice is written once.
    written: HashSet<u128>,
}

/// Several versions may have kept a row, each with its own inputs. These are how many of the wanted
/// inputs they lack.
#[derive(Clone, Copy)]
struct Rivals {
    /// The most of any that has the outcome as its own.
    own_lack: usize,
    /// The fewest of any that could take its place.
    other_lack: usize,
}

impl Default for Rivals {
    fn default() -> Self {
        Self { own_lack: 0, other_lack: usize::MAX }
    }
}

fn case_of(kept: &Kept) -> u128 {
    xxh3_128([&*kept.id, &*kept.outcome].join("\0").as_bytes())
}

fn is_measure(kind: ColumnType) -> bool {
    matches!(kind, ColumnType::Number | ColumnType::Datetime)
}

impl Kept {
    /// A cell for each of the `inputs` that it was kept with.
    pub fn cells<'a>(&'a self, inputs: &'a [Input]) -> impl Iterator<Item = Cell<'a>> {
        let (mut numbers, mut texts) = (self.numbers.iter(), self.texts.iter());
        inputs.iter().map(move |input| {
            if !is_measure(input.kind) {
                return texts.next().map_or(Cell::Gap, |text| Cell::trimmed(text));
            }
            let cell = if input.kind == ColumnType::Datetime { Cell::Time } else { Cell::Number };
            numbers.next().copied().filter(|value| !value.is_nan()).map_or(Cell::Gap, cell)
        })
    }
}

/// The target, if a row cannot be learnt from without it. Known anomalies are optional.
pub fn needed_target(model: &Model) -> Option<&str> {
    model.target().filter(|_| model.task() != Task::Anomaly)
}

/// The model's target as a column to read.
pub fn target_input(model: &Model) -> Option<Input> {
    let is_number =
        matches!(model.empty_answer(&PredictOptions::default())[0].entry, Entry::Number);
    let kind = if is_number { ColumnType::Number } else { ColumnType::Category };
    model.target().map(|name| Input { name: name.to_owned(), kind })
}

/// The options under which the columns of a [`RowWriter`]'s file get the types, clocks and notations
/// that they had in training, so that the next version reads the same requests.
pub fn column_options(model: &Model) -> IndexMap<String, ColumnOptions> {
    let options = |column: &Input| {
        let trained =
            Some(model.read_as.column(&column.name)).filter(|it| it.kind == Some(column.kind));
        let trained = trained.cloned().unwrap_or_default();
        (column.name.clone(), ColumnOptions { kind: Some(column.kind), index: None, ..trained })
    };
    // Classes that were numbers must be found to be numbers again.
    let are_words = model.classes().iter().any(|class| class.is_string());
    let target =
        target_input(model).filter(|target| are_words || target.kind == ColumnType::Number);
    model.inputs.iter().chain(&target).map(options).collect()
}

impl RowWriter {
    pub fn new(model: &Model, id: &str) -> Result<Self> {
        let has_id = model.inputs.iter().all(|input| input.name != id);
        let id = has_id.then(|| Input { name: id.to_owned(), kind: ColumnType::Text });
        let target = target_input(model);
        let has_target = target.is_some();
        let columns =
            Vec::from_iter(id.into_iter().chain(model.inputs.iter().cloned()).chain(target));
        let kinds = columns.iter().map(|column| match column.kind {
            ColumnType::Number => FieldType::Float,
            ColumnType::Datetime => FieldType::Time(None),
            _ => FieldType::Text,
        });
        let names = columns.iter().map(|column| column.name.clone()).collect();
        let writer = TypedWriter::new(TypedFormat::ArrowStream, names, kinds.collect())?;
        let (needs_outcome, (rivals, written)) =
            (needed_target(model).is_some(), Default::default());
        Ok(Self { writer, columns, has_id, has_target, needs_outcome, rivals, written })
    }

    /// The position among `inputs` of each input that is to be written, and how many have none.
    fn sources(&self, inputs: &[Input]) -> (Vec<Option<usize>>, usize) {
        let positions: HashMap<&str, usize> =
            inputs.iter().map(|input| &*input.name).zip(0..).collect();
        let own = &self.columns
            [usize::from(self.has_id)..self.columns.len() - usize::from(self.has_target)];
        let sources =
            Vec::from_iter(own.iter().map(|column| positions.get(&*column.name).copied()));
        let lack = sources.iter().filter(|source| source.is_none()).count();
        (sources, lack)
    }

    /// Every segment must be surveyed before any is added.
    pub fn survey(&mut self, inputs: &[Input], records: &[u8]) -> Result<()> {
        let (_, lack) = self.sources(inputs);
        each_kept(records, |kept| {
            if self.needs_outcome && kept.outcome.is_empty() {
                return;
            }
            if kept.is_shared || kept.outcome.is_empty() {
                let rivals = self.rivals.entry(case_of(kept)).or_default();
                rivals.other_lack = rivals.other_lack.min(lack);
            }
            if !kept.is_shared && lack > 0 {
                let rivals = self.rivals.entry(case_of(kept)).or_default();
                rivals.own_lack = rivals.own_lack.max(lack);
            }
        })
    }

    fn is_wanted(&self, kept: &Kept, lack: usize) -> bool {
        let Rivals { own_lack, other_lack } =
            self.rivals.get(&case_of(kept)).copied().unwrap_or_default();
        match kept.is_shared {
            true => lack == other_lack && lack < own_lack,
            false => lack <= other_lack && !(self.needs_outcome && kept.outcome.is_empty()),
        }
    }

    /// Adds the rows of a segment that was kept with `inputs`. A column that it lacks has gaps.
    /// Gives the next bytes of the file.
    pub fn add(&mut self, inputs: &[Input], records: &[u8]) -> Result<Vec<u8>> {
        let ((sources, lack), has_id, has_target) =
            (self.sources(inputs), self.has_id, self.has_target);
        let cells_of = |kept: &Kept, put: &mut dyn FnMut(Cell<'_>)| {
            let cells = Vec::from_iter(kept.cells(inputs));
            let id = has_id.then_some(Cell::Text(&kept.id));
            let outcome = has_target.then(|| Cell::trimmed(&kept.outcome));
            let inputs = sources.iter().map(|source| source.map_or(Cell::Gap, |at| cells[at]));
            id.into_iter().chain(inputs).chain(outcome).for_each(put);
        };
        let (mut rows, mut bytes) = (Vec::new(), Vec::new());
        each_kept(records, |kept| {
            if !self.is_wanted(kept, lack) {
                return;
            }
            let mut row = Xxh3Default::new();
            cells_of(kept, &mut |cell| {
                row.update(cell.to_text().as_bytes());
                row.update(&[0]);
            });
            if self.written.insert(row.digest128()) {
                rows.push(kept.clone());
            }
        })?;
        if !rows.is_empty() {
            let row_cells = |row: usize, put: &mut dyn FnMut(Cell<'_>)| cells_of(&rows[row], put);
            self.writer.add(rows.len(), row_cells, &mut bytes)?;
        }
        Ok(bytes)
    }

    pub fn rows(&self) -> usize {
        self.written.len()
    }

    /// The last bytes of the file.
    pub fn finish(self) -> Result<Vec<u8>> {
        self.writer.finish()
    }
}
