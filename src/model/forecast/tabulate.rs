//! From rows to series.

use foldhash::HashMap;
use rayon::prelude::*;

use super::{
    groups::{Groups, codes, numbers},
    names::{Names, counted_as},
    rules::{Aggregate, Edges, Fill, RowRules, may_be_clock_change, period_of},
};
use crate::{
    learn::forecast::{MOST_PERIODS, MOST_STEPS, Series, mean},
    problem::{Code, Problem, Result, Warning},
    table::{Chunked, Column, Table, level_key},
};

/// A sum that has less than this share of its rows would pass for a slump, and so is a gap.
const LEAST_SHARE: f64 = 0.8;

/// What was done to the rows, in periods unless it says otherwise.
#[derive(Clone, Copy, Default)]
struct Tally {
    joined: usize,
    copied_rows: usize,
    repeated_hours: usize,
    skipped_hours: usize,
    short_sums: usize,
    partial_sums: usize,
    zeros: usize,
    gaps: usize,
    shortened_series: usize,
}

/// Reads a table of a model's inputs, which may be followed by its target.
pub struct Tabulator<'a> {
    names: Names<'a>,
    rules: &'a RowRules,
    groups: &'a Groups,
    target: Option<&'a Chunked<f64>>,
    known: Vec<Chunked<f64>>,
    rows_without_time: usize,
    /// The whole periods that have values, and the partial ones before and after them.
    pub periods: std::ops::Range<i64>,
    partial: [Option<i64>; 2],
}

impl RowRules {
    /// The known columns of a table of a model's inputs, as numbers.
    pub(super) fn known_cells(&self, table: &Table) -> Result<Vec<Chunked<f64>>> {
        let columns = table.columns[self.numbered.len() + 1..].iter().zip(&self.levels);
        let read =
            |((column, levels), &blank): ((_, &Vec<String>), _)| known_cells(column, levels, blank);
        columns.zip(&self.blanks).map(read).collect()
    }
}

/// A level is its position in `levels`. One that is not among them has a code of its own, unless
/// the column is a choice of two.
fn known_cells(column: &Column, levels: &[String], blank: Option<f64>) -> Result<Chunked<f64>> {
    if levels.is_empty() {
        let cells = check_sizes(column)?;
        let filled =
            |blank| Vec::from_iter(cells.iter().map(|it| if it.is_nan() { blank } else { it }));
        return Ok(blank.map_or_else(|| cells.clone(), |blank| filled(blank).into()));
    }
    let positions: HashMap<_, _> =
        levels.iter().map(|level| level_key(level)).zip(0_u32..).collect();
    let (codes, own) = codes(column);
    let code = |level: &String| match positions.get(&level_key(level)) {
        Some(&position) => Ok(f64::from(position)),
        None if levels.len() != 2 => Ok(levels.len() as f64),
        None => {
            let detail = format!(
                "`{}` is `{level}`, but training knew only its two other values.",
                column.name
            );
            Err(Problem::new(Code::InvalidValue, detail).in_column(&*column.name))
        }
    };
    let by_code = own.iter().map(code).collect::<Result<Vec<f64>>>()?;
    Ok(Vec::from_iter(
        codes.iter().map(|code| by_code.get(code as usize).copied().or(blank).unwrap_or(f64::NAN)),
    )
    .into())
}

fn check_sizes(column: &Column) -> Result<&Chunked<f64>> {
    let cells = numbers(column);
    let Some(row) = cells.iter().position(|cell| cell.abs() > Series::LARGEST) else {
        return Ok(cells);
    };
    let detail =
        format!("`{}` has a value beyond 1e100, which is too large to forecast with.", column.name);
    Err(Problem::new(Code::InvalidValue, detail).in_column(&*column.name).in_row(row as u64 + 1))
}

impl<'a> Tabulator<'a> {
    pub fn new(
        table: &'a Table,
        groups: &'a Groups,
        rules: &'a RowRules,
        names: Names<'a>,
    ) -> Result<Self> {
        let after_time = &table.columns[rules.numbered.len() + 1..];
        let target = after_time.get(rules.levels.len()).map(check_sizes).transpose()?;
        let (mut periods, mut partial) = (0..0, [None; 2]);
        if let Some(span) = target.and_then(|target| groups.span_of(target)) {
            let [first, last] = span.map(|time| period_of(names.calendar, time));
            let counts = (groups.all().len(), groups.keys.len());
            let [opens, closes] = rules.are_partial(names.calendar, span, counts);
            periods = first + i64::from(opens)..last + 1 - i64::from(closes);
            partial = [opens.then_some(first), closes.then_some(last)];
        }
        let (known, rows_without_time) =
            (rules.known_cells(table)?, table.rows - groups.all().len());
        Ok(Self { names, rules, groups, target, known, rows_without_time, periods, partial })
    }

    /// The most periods that each series can have, with those of its known columns.
    pub fn lengths(&self) -> impl Iterator<Item = usize> {
        self.groups.series().map(|rows| {
            let [first, last] =
                [0, rows.len() - 1].map(|at| period_of(self.names.calendar, rows[at].0));
            let end = if self.rules.fill == Some(Fill::Zero) {
                self.periods.end.max(last + 1)
            } else {
                last + 1
            };
            ((end - first) as usize).min(MOST_PERIODS + MOST_STEPS)
        })
    }

    /// Each group's series, which may have no values, and what the user should know of them.
    pub fn series(&self) -> Result<(Vec<Series>, Vec<Warning>)> {
        let found: Vec<_> = (0..self.groups.keys.len())
            .into_par_iter()
            .map(|number| self.one_series(number))
            .collect();
        let (mut all, mut total) = (Vec::with_capacity(found.len()), Tally::default());
        for one in found {
            let (series, own) = one?;
            all.push(series);
            total = Tally {
                joined: total.joined + own.joined,
                copied_rows: total.copied_rows + own.copied_rows,
                repeated_hours: total.repeated_hours + own.repeated_hours,
                skipped_hours: total.skipped_hours + own.skipped_hours,
                short_sums: total.short_sums + own.short_sums,
                partial_sums: total.partial_sums + own.partial_sums,
                zeros: total.zeros + own.zeros,
                gaps: total.gaps + own.gaps,
                shortened_series: total.shortened_series + own.shortened_series,
            };
        }
        if self.rules.fill == Some(Fill::Zero) {
            (0..self.known.len()).for_each(|column| share_cells(&mut all, column));
        }
        Ok((all, self.warnings(total)))
    }

    fn one_series(&self, number: usize) -> Result<(Series, Tally)> {
        let (calendar, mut tally) = (self.names.calendar, Tally::default());
        let rows = self.groups.of(number);
        let periods = Vec::from_iter(rows.iter().map(|&(time, _)| period_of(calendar, time)));
        let mut rest = rows;
        let by_period = periods
            .chunk_by(i64::eq)
            .filter_map(|run| Some((run[0], rest.split_off(..run.len())?)));
        let by_period = Vec::from_iter(by_period);
        let (mut found, mut cells) = (Vec::new(), Vec::new());
        for &(period, rows) in by_period.iter().filter(|(period, _)| self.periods.contains(period))
        {
            let value = self.join(number, rows, &mut cells, &mut tally)?;
            let share = if value.is_nan() { 1.0 } else { self.share_of_steps(period, rows) };
            tally.short_sums += usize::from((LEAST_SHARE..1.0).contains(&share));
            tally.partial_sums += usize::from(share < LEAST_SHARE);
            found.push((period, if share < LEAST_SHARE { f64::NAN } else { value }));
        }
        let fills_zeros = self.rules.fill == Some(Fill::Zero);
        let mut observed =
            found.iter().filter(|(_, value)| !value.is_nan()).map(|&(period, _)| period);
        let mut series = Series { start: periods[0], ..Series::default() };
        if let Some(last) = observed.clone().next_back() {
            let end = if fills_zeros { self.periods.end } else { last + 1 };
            let (oldest, first) =
                (end - MOST_PERIODS as i64, observed.clone().next().unwrap_or(last));
            tally.shortened_series += usize::from(first < oldest);
            series.start = if fills_zeros {
                first.max(oldest)
            } else {
                observed.find(|&it| it >= oldest).unwrap_or(last)
            };
            let mut present =
                found.iter().skip_while(|(period, _)| *period < series.start).peekable();
            for period in series.start..end {
                let is_skipped =
                    || calendar.is_within_a_day() && may_be_clock_change(calendar.label(period));
                let (value, count) = match present.next_if(|(own, _)| *own == period) {
                    Some(&(_, value)) => (value, value.is_nan().then_some(&mut tally.gaps)),
                    None if fills_zeros => (0.0, Some(&mut tally.zeros)),
                    None if is_skipped() => (f64::NAN, Some(&mut tally.skipped_hours)),
                    None => (f64::NAN, Some(&mut tally.gaps)),
                };
                count.into_iter().for_each(|count| *count += 1);
                series.values.push(value);
            }
            series.values.truncate(series.before(end).len());
            let leading = series.values.iter().take_while(|value| value.is_nan()).count();
            series.start += series.values.drain(..leading).len() as i64;
            series.values.shrink_to_fit();
        }
        series.origin = series.end();
        let reach =
            series.values.len() + if series.values.is_empty() { MOST_PERIODS } else { MOST_STEPS };
        let length =
            (periods[periods.len() - 1] + 1 - series.start).clamp(0, reach as i64) as usize;
        for (column, levels) in self.known.iter().zip(&self.rules.levels) {
            let mut own = vec![f64::NAN; length];
            for &(period, rows) in &by_period {
                let cells = rows
                    .iter()
                    .map(|&(_, row)| column.get(row as usize))
                    .filter(|cell| !cell.is_nan());
                let (slot, last) =
                    (own.get_mut((period - series.start) as usize), cells.clone().next_back());
                if let (Some(slot), Some(last)) = (slot, last) {
                    *slot = if matches!(levels.len(), 0 | 2) { mean(cells) } else { last };
                }
            }
            series.known.push(own);
        }
        Ok((series, tally))
    }

    /// Where regular rows are added up and a missing one is not 0: the share that a period has of them.
    fn share_of_steps(&self, period: i64, rows: &[(f64, u32)]) -> f64 {
        let RowRules { aggregate, fill, edges, .. } = self.rules;
        let (Edges::Steps(steps), Some(Aggregate::Sum), None | Some(Fill::Gap), Some(target)) =
            (edges, aggregate, fill, self.target)
        else {
            return 1.0;
        };
        let [first, end] = self.names.calendar.span(period).map(|time| {
            let step = period_of(steps, time);
            step + i64::from(steps.label(step) < time)
        });
        let has_value = |same_time: &&[(f64, u32)]| {
            same_time.iter().any(|&(_, row)| !target.get(row as usize).is_nan())
        };
        rows.chunk_by(|a, b| a.0 == b.0).filter(has_value).count() as f64
            / (end - first).max(1) as f64
    }

    /// The value of one period's rows; NaN if they have none.
    fn join(
        &self,
        number: usize,
        rows: &[(f64, u32)],
        values: &mut Vec<f64>,
        tally: &mut Tally,
    ) -> Result<f64> {
        let Some(target) = self.target else { return Ok(f64::NAN) };
        values.clear();
        for same_time in rows.chunk_by(|a, b| a.0 == b.0) {
            let first = values.len();
            values.extend(
                same_time
                    .iter()
                    .map(|&(_, row)| target.get(row as usize))
                    .filter(|it| !it.is_nan()),
            );
            match values[first..] {
                [] | [_] => {}
                _ if !self.rules.has_unique_times => {}
                [a, b] if a != b && is_repeated_hour(same_time[0].0) => {
                    tally.repeated_hours += 1;
                    if self.names.calendar.is_within_a_day() {
                        values.truncate(first);
                        values.push((a + b) / 2.0);
                    }
                }
                [one, ref others @ ..] if others.iter().all(|&other| other == one) => {
                    tally.copied_rows += others.len();
                    values.truncate(first + 1);
                }
                _ => return Err(self.several_rows(number, same_time)),
            }
        }
        tally.joined += usize::from(values.len() > 1);
        Ok(match (&values[..], self.rules.aggregate) {
            ([], _) => f64::NAN,
            (&[only], _) | (&[.., only], Some(Aggregate::Last)) => only,
            (_, Some(Aggregate::Sum)) => {
                values.iter().sum::<f64>().clamp(-Series::LARGEST, Series::LARGEST)
            }
            (_, Some(Aggregate::Mean)) => mean(values.iter().copied()),
            (_, None) => return Err(self.several_rows(number, rows)),
        })
    }

    fn several_rows(&self, number: usize, rows: &[(f64, u32)]) -> Problem {
        let [first, second] = [0, 1].map(|at| u64::from(rows[at].1) + 1);
        let period = self.names.period(period_of(self.names.calendar, rows[0].0));
        let detail = format!(
            "Rows {first} and {second} are both for {period}{}. Remove one, or train with \
             `aggregate` set to `sum`, `mean` or `last`. If they belong to different series, name \
             the columns that tell those apart in `series`.",
            self.names.of_series(&self.groups.keys[number]),
        );
        Problem::new(Code::UnsuitableData, detail).in_field("aggregate").in_row(second)
    }

    fn warnings(&self, tally: Tally) -> Vec<Warning> {
        let (time, target) = (self.names.time_column(), self.names.target);
        let joined = match self.rules.aggregate {
            Some(Aggregate::Sum) => "they were added up",
            Some(Aggregate::Mean) => "their mean was taken",
            _ => "the last was taken",
        };
        let mut warnings = Vec::new();
        let mut tell = |code: &str, count: usize, noun: &str, rest: &str| {
            let message = || format!("{} had {rest}", counted_as(count, noun));
            warnings.extend((count > 0).then(|| Warning::new(code, message())));
        };
        let rest = format!("no `{time}`. Such rows are left out.");
        tell("no_time", self.rows_without_time, "row", &rest);
        let rest = format!("several rows, and {joined}. `aggregate` changes that.");
        tell("aggregated", tally.joined, "period", &rest);
        let rest = format!("the same time and `{target}` as another. Such rows count once.");
        tell("repeated_rows", tally.copied_rows, "row", &rest);
        let rest = "two rows, as when clocks go back. An hour's forecast follows their mean.";
        tell("daylight_saving", tally.repeated_hours, "time", rest);
        let rest = "no row, as when clocks go forward. That is a gap.";
        tell("daylight_saving", tally.skipped_hours, "period", rest);
        let rest = "a few rows missing. The others were added up as they are.";
        tell("missing_rows", tally.short_sums, "period", rest);
        let rest = "over a fifth of the rows missing. Such a sum is taken as a gap.";
        tell("missing_rows", tally.partial_sums, "period", rest);
        let rest = "no rows, which counts as 0. With `fill` set to `gap` it counts as unknown.";
        tell("filled_with_zeros", tally.zeros, "period", rest);
        let rest = format!(
            "no `{target}`, which counts as unknown. If missing rows mean 0, set `fill` to `zero`."
        );
        tell("gaps", tally.gaps, "period", &rest);
        let rest = format!("over {MOST_PERIODS} periods, of which the latest were kept.");
        tell("long_series", tally.shortened_series, "series", &rest);
        let [first, last] =
            self.partial.map(|period| period.map(|period| self.names.period(period)));
        let first = first.filter(|first| Some(first) != last.as_ref()).map(|period| {
            let message = format!(
                "The rows begin part of the way through the period of {period}, so it was left out."
            );
            Warning::new("partial_period", message)
        });
        let last = last.map(|period| {
            let message = format!("The rows end before the period of {period} does, so it was left out and is forecast.");
            Warning::new("unfinished_period", message)
        });
        warnings.into_iter().chain(first).chain(last).collect()
    }
}

/// A period of 0 has no row to give its known cells. A column on which all series always agree, as
/// they do on a holiday, is then taken from the others.
fn share_cells(all: &mut [Series], column: usize) {
    let mut shared = HashMap::default();
    let cells = all.iter().flat_map(|one| (one.start..).zip(&one.known[column]));
    for (period, &cell) in cells.filter(|(_, cell)| !cell.is_nan()) {
        if *shared.entry(period).or_insert(cell) != cell {
            return;
        }
    }
    for Series { start, values, known, .. } in all {
        let own = &mut known[column];
        own.resize(own.len().max(values.len()), f64::NAN);
        for (period, cell) in (*start..).zip(own) {
            *cell = shared.get(&period).copied().unwrap_or(f64::NAN);
        }
    }
}

/// Dates without a time of day are at midnight, which is never taken for the repeated hour.
pub fn is_repeated_hour(time: f64) -> bool {
    time % 86_400.0 != 0.0 && may_be_clock_change(time)
}
