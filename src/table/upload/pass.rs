//! One pass over a file, which stores its columns by a plan and gathers the evidence for a better one.
//!
//! The first plan is drawn from the first rows, and nearly always holds. Where later rows overturn
//! it, the file is read again from its copy.

use std::{
    io::{Read, Write},
    sync::Arc,
};

use super::{
    pipeline::Pipeline,
    report::{ColumnDecisions, UploadReport},
    spec::UploadSpec,
};
use crate::{
    problem::{Problem, Result},
    table::{
        Cell, ColumnType, Delimiter, Description, Table,
        cells::{Gaps, Meaning},
        formats::{self, Piece, ReadContext, ReadSummary, Seekable},
        grid::{Grid, locate},
        limits::unreadable,
        name_hints::times_named_by,
        names::Header,
        oddities::Oddities,
        stored::Writer,
        totals,
        typing::{CellEvidence, ColumnPart, NumberReading, Reading, convert, decide},
    },
};

#[derive(Clone, Default)]
pub struct ReadPlan {
    readings: Arc<[Reading]>,
    gaps: Arc<[Arc<Gaps>]>,
    /// Categories that are stored as written: their levels outgrew memory, or are ids that differ
    /// only in spelling.
    unlisted: Vec<usize>,
    /// The rows to leave out, in rising order.
    totals: Arc<[usize]>,
    passes_before: usize,
}

impl ReadPlan {
    const MOST_PASSES: usize = 8;

    /// The plan to read the file again by, if the `table` that it gave has rows of totals. Their
    /// labels and sums must count for nothing, so the types are decided afresh.
    pub fn without_totals(
        spec: &UploadSpec<'_>,
        table: &Table,
        description: &Description,
    ) -> Option<Self> {
        let totals = totals::in_upload(table, description, spec.options.totals_row);
        (!totals.is_empty()).then(|| Self { totals: totals.into(), ..Self::default() })
    }
}

impl UploadSpec<'_> {
    /// Reads `source` by `plan`, and stores its columns in `out`.
    pub fn pass<W: Write>(
        &self,
        source: &mut dyn Read,
        whole: Option<Seekable<'_>>,
        out: W,
        plan: ReadPlan,
    ) -> Result<Pass<'_, W>> {
        if plan.passes_before > ReadPlan::MOST_PASSES {
            return Err(unreadable(
                "The columns' types could not be settled. State them with `types`.",
            ));
        }
        let mut pass = Pass {
            spec: self,
            plan,
            writer: Some(Writer::new(out)?),
            header: Arc::default(),
            delimiter: None,
            rows: 0,
            evidence: Vec::new(),
            oddities: Oddities::default(),
            summary: ReadSummary::default(),
            decided: ColumnDecisions::default(),
        };
        let context = ReadContext {
            options: self.options,
            limits: self.limits,
            expected: self.expected(),
            whole,
        };
        let (mut pipeline, totals) = (Pipeline::new(), pass.plan.totals.clone());
        let mut start = |piece| pass.start(piece, &mut pipeline);
        pass.summary = formats::read_without(&totals, source, context, &mut start)?;
        while let Some(converted) = pipeline.pop() {
            pass.commit(converted)?;
        }
        if pass.rows == 0 {
            let lack = match pass.summary.read_as.header {
                Some(true) => {
                    "The file has a header, but no rows. If its only row is data, add `header=false`."
                }
                _ => "The file has no rows.",
            };
            // A refusal has no warnings, and one of them may be the cause.
            let notes =
                pass.summary.warnings.iter().take(3).map(|warning| warning.message.as_str());
            return Err(unreadable(Vec::from_iter([lack].into_iter().chain(notes)).join(" ")));
        }
        pass.decided = pass.decide_columns(&pass.evidence, true)?;
        Ok(pass)
    }
}

pub struct Pass<'a, W> {
    spec: &'a UploadSpec<'a>,
    plan: ReadPlan,
    /// Given up as soon as another pass is sure to follow.
    writer: Option<Writer<W>>,
    header: Arc<Header>,
    delimiter: Option<Delimiter>,
    rows: u64,
    evidence: Vec<CellEvidence>,
    oddities: Oddities,
    summary: ReadSummary,
    decided: ColumnDecisions,
}

struct Converted {
    rows: usize,
    columns: Vec<(ColumnPart, CellEvidence)>,
    oddities: Oddities,
}

impl Converted {
    fn new(mut grid: Grid, readings: &[Reading], gaps: &[Arc<Gaps>]) -> Self {
        grid.widen(readings.len());
        let columns = convert(&grid, grid.rows, planned(readings.iter().copied(), gaps));
        Self { rows: grid.rows, columns, oddities: grid.oddities }
    }
}

/// Each column's position, reading and gaps.
fn planned(
    readings: impl Iterator<Item = Reading>,
    gaps: &[Arc<Gaps>],
) -> impl Iterator<Item = (usize, Reading, &Gaps)> {
    readings.zip(gaps).enumerate().map(|(column, (reading, gaps))| (column, reading, &**gaps))
}

impl<W: Write> Pass<'_, W> {
    /// The first plan is drawn from about this many cells.
    const SAMPLE_CELLS: usize = 40_000;

    fn start(&mut self, piece: Piece, pipeline: &mut Pipeline<Result<Converted>>) -> Result<()> {
        (self.header, self.delimiter) = (piece.header.clone(), piece.delimiter());
        let width = self.header.names.len();
        if width > self.plan.gaps.len() {
            let columns = self.spec.stated_columns(&self.header, false)?;
            self.plan.gaps = columns.gaps(self.spec.facts(self.delimiter));
        }
        if self.plan.readings.is_empty() {
            let grid = piece.into_grid().map_err(|problem| locate(problem, self.rows))?;
            self.plan.readings = self.first_readings(&grid)?;
            return self.commit(Ok(Converted::new(grid, &self.plan.readings, &self.plan.gaps)));
        }
        if width > self.plan.readings.len() {
            let known = self.plan.readings.iter().copied();
            self.plan.readings =
                known.chain(std::iter::repeat(Reading::Strings)).take(width).collect();
            self.writer = None;
        }
        let (readings, gaps) = (self.plan.readings.clone(), self.plan.gaps.clone());
        let done =
            pipeline.push(width, move || Ok(Converted::new(piece.into_grid()?, &readings, &gaps)));
        done.map_or(Ok(()), |converted| self.commit(converted))
    }

    /// Columns that start with a number are tried as numbers, which is far quicker than as text.
    /// That path does not look for dates or codes among the numbers, so columns that may hold those
    /// are tried as text.
    fn first_readings(&self, grid: &Grid) -> Result<Arc<[Reading]>> {
        let width = self.header.names.len();
        let rows = grid.rows.min((Self::SAMPLE_CELLS / width.max(1)).max(20));
        let starts_with_number = |column| {
            let first = if rows > 0 { grid.cell(0, column) } else { Cell::Gap };
            let is_string = self.delimiter.is_none() && matches!(first, Cell::Text(_));
            matches!(first.meaning(), Meaning::Number(_))
                && !is_string
                && times_named_by(&self.header.names[column], f64::MAX).is_empty()
        };
        let mut as_numbers: Vec<bool> = (0..width).map(starts_with_number).collect();
        loop {
            let tried = as_numbers.iter().map(|&is_number| match is_number {
                true => Reading::Numbers(NumberReading::default()),
                false => Reading::Strings,
            });
            let sample = convert(grid, rows, planned(tried, &self.plan.gaps));
            let evidence: Vec<CellEvidence> = sample.into_iter().map(|column| column.1).collect();
            let decisions = self.decide_columns(&evidence, false)?.decisions;
            let held = as_numbers.iter().zip(&decisions);
            let held: Vec<bool> = held
                .map(|(&tried, decision)| tried && decision.kind == ColumnType::Number)
                .collect();
            if held == as_numbers {
                return Ok(decisions.iter().map(|decision| decision.reading).collect());
            }
            as_numbers = held;
        }
    }

    fn commit(&mut self, converted: Result<Converted>) -> Result<()> {
        let Converted { rows, columns, oddities } =
            converted.map_err(|problem| locate(problem, self.rows))?;
        self.spec.limits.check_shape(self.rows + rows as u64, columns.len())?;
        self.oddities.merge(&oddities, self.rows);
        self.evidence.resize_with(columns.len(), CellEvidence::default);
        let keep = |((part, later), evidence): ((ColumnPart, CellEvidence), &mut CellEvidence)| {
            evidence.merge(later, self.rows);
            part
        };
        let parts: Vec<ColumnPart> =
            columns.into_iter().zip(&mut self.evidence).map(keep).collect();
        if parts.is_empty() && rows > 0 {
            return Err(unreadable("The file has no columns."));
        }
        self.rows += rows as u64;
        if let Some(writer) = &mut self.writer {
            writer.append(rows, parts)?;
            let mut unlisted = writer.crowded_columns();
            unlisted.extend(writer.columns_with_merged_ids(&self.header.names));
            if !unlisted.is_empty() {
                self.plan.unlisted.extend(unlisted);
                self.writer = None;
            }
        }
        Ok(())
    }

    fn decide_columns(&self, evidence: &[CellEvidence], is_final: bool) -> Result<ColumnDecisions> {
        // A JSON file may bring named columns until its end.
        let has_all_columns = is_final || self.delimiter.is_some();
        let mut columns = self.spec.stated_columns(&self.header, has_all_columns)?;
        for ((kind, name), evidence) in
            columns.kinds.iter_mut().zip(&columns.header.names).zip(evidence)
        {
            if evidence.codes > 0 && self.spec.base.is_some_and(|base| base.has_numeric_ids(name)) {
                *kind = Some(ColumnType::Text);
            }
        }
        let file = self.spec.facts(self.delimiter);
        let (mut decisions, locale) = decide(file, &columns.facts(file, evidence), &columns.kinds);
        for (column, (decision, &used)) in
            decisions.iter_mut().zip(self.plan.readings.iter()).enumerate()
        {
            let evidence = &evidence[column];
            decision.reading = match (used, decision.reading) {
                (_, Reading::Codes) if self.plan.unlisted.contains(&column) => Reading::Strings,
                // Either way holds a category, and a mark that no cell depends on changes nothing.
                (Reading::Strings | Reading::Codes, _) if decision.kind == ColumnType::Category => {
                    used
                }
                (Reading::Numbers(NumberReading { mark, .. }), Reading::Numbers(format))
                    if used == Reading::Numbers(NumberReading { mark, ..format })
                        && evidence.marks.ambiguous == 0 =>
                {
                    used
                }
                (_, reading) => reading,
            };
        }
        Ok(ColumnDecisions { columns, decisions, locale, delimiter: self.delimiter })
    }

    /// Reads the file again for as long as the evidence overturns the plan, and ends the last pass.
    pub fn settle(
        mut self,
        read_again: impl Fn(ReadPlan) -> Result<Self>,
    ) -> Result<(W, UploadReport)> {
        while !self.is_settled() {
            self = read_again(self.into_plan())?;
        }
        self.finish()
    }

    /// Whether the columns were stored as the evidence says that they should be.
    fn is_settled(&self) -> bool {
        let called_for = self.decided.decisions.iter().map(|decision| decision.reading);
        self.writer.is_some() && called_for.eq(self.plan.readings.iter().copied())
    }

    fn into_plan(self) -> ReadPlan {
        let readings = self.decided.decisions.iter().map(|decision| decision.reading).collect();
        let gaps = self.decided.columns.gaps(self.spec.facts(self.delimiter));
        ReadPlan { readings, gaps, passes_before: self.plan.passes_before + 1, ..self.plan }
    }

    /// Ends a settled pass. Columns with neither a name nor a value are dropped.
    fn finish(mut self) -> Result<(W, UploadReport)> {
        let (header, decisions) = (&self.decided.columns.header, &self.decided.decisions);
        let is_kept = |column: usize| !header.unnamed[column] || self.evidence[column].filled() > 0;
        let names = (0..decisions.len())
            .map(|column| is_kept(column).then(|| header.names[column].clone()));
        let writer =
            self.writer.ok_or_else(|| Problem::internal("an unsettled pass was finished"))?;
        self.summary.warnings.extend(writer.merge_warnings(|column| &header.names[column]));
        let out = writer.finish(names.zip(decisions.iter().copied()))?;
        Ok((
            out,
            UploadReport::new(
                self.spec,
                self.summary,
                self.oddities,
                &self.decided,
                &self.evidence,
            )?,
        ))
    }
}
