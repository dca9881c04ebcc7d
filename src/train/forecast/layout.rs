//! A dataset as series: its columns' parts, its calendar, and the rules for its rows.

use super::{
    joining::Joining,
    roles::{Roles, quoted},
    step::{Step, Timing},
};
use crate::{
    learn::forecast::{Calendar, MOST_STEPS, Series, Setup, calendar::DAY, detect_season, mean},
    model::forecast::{
        Fill, Groups, Names, RowRules, Tabulator, codes, counted_as, numbers, period_of,
    },
    problem::{Code, Problem, Result, Warning},
    table::{Cell, Column, ColumnType, Input, Profile, Table},
    train::{columns::DatasetColumns, examples::DescribedTable, request::Request},
};

/// A known category's rarer levels share a code.
const MOST_LEVELS: usize = 250;
/// Fewer negative values than this share are taken for returns, which say nothing of other series.
const RARELY_NEGATIVE: f64 = 0.02;

pub struct Layout<'a> {
    request: &'a Request,
    dataset: DescribedTable<'a>,
    target: &'a str,
    /// The series columns, the time and the known columns.
    pub inputs: Vec<Input>,
    /// Those, and then the target.
    table: Table,
    groups: Groups,
    calendar: Calendar,
    pub rules: RowRules,
    warnings: Vec<Warning>,
}

/// The series that a job learns from, in the order of their keys.
pub struct Panel {
    pub keys: Vec<Vec<String>>,
    pub series: Vec<Series>,
    pub setup: Setup,
    pub warnings: Vec<Warning>,
}

impl<'a> Layout<'a> {
    pub fn new(request: &'a Request, dataset: DescribedTable<'a>) -> Result<Self> {
        let available = DatasetColumns::new(request, dataset.description)?;
        let roles = Roles::new(request, &available)?;
        let read = |name: &str, kind| dataset.table.column(name)?.cast(kind);
        let time = read(&roles.time.name, roles.time.kind)?;
        let series = roles.series(dataset.table, &time)?;
        let as_input = |name: &String| Input { name: name.clone(), kind: ColumnType::Category };
        let mut inputs = Vec::from_iter(series.iter().map(|column| as_input(&column.name)));
        inputs.extend([&roles.time].into_iter().chain(&roles.known).cloned());
        let column = |input: &Input| {
            if *input == roles.time { Ok(time.clone()) } else { read(&input.name, input.kind) }
        };
        let mut columns = inputs.iter().map(column).collect::<Result<Vec<_>>>()?;
        let target = read(&roles.target.name, ColumnType::Number)?;

        let groups = Groups::new(&columns[..series.len()], &time);
        let stated = request.step.as_deref().map(Step::parse).transpose()?;
        let has_dates = roles.time.kind == ColumnType::Datetime;
        if groups.keys.is_empty() {
            let detail = format!("No row has a `{}`.", roles.time.name);
            return Err(Problem::new(Code::UnsuitableData, detail).in_field("time"));
        }
        let timing = Timing::find(
            &groups,
            (&roles.time.name, has_dates),
            stated,
            request.fill != Some(Fill::Zero),
        )?;
        let Joining { aggregate, fill, has_unique_times } =
            Joining::decide(request, &groups, (numbers(&target), roles.target), &timing)?;
        let known =
            columns[series.len() + 1..].iter().map(|column| read_known(column, &groups, &target));
        let (levels, blanks) = known.collect::<Result<_>>()?;
        let periods = |rows: &[(f64, u32)]| {
            let [first, last] =
                [0, rows.len() - 1].map(|at| period_of(&timing.calendar, rows[at].0));
            (last - first + 1) as f64
        };
        let span = groups.series().map(periods).fold(1.0, f64::max);
        let rules = RowRules {
            rows_per_period: groups.all().len() as f64 / span / groups.keys.len() as f64,
            numbered: series.iter().map(|column| column.kind == ColumnType::Number).collect(),
            levels,
            blanks,
            aggregate,
            fill,
            has_unique_times,
            edges: timing.edges,
        };
        let is_total = request.series.is_none() && series.is_empty() && !has_unique_times;
        let warnings = unused_columns(
            request,
            &available,
            &inputs,
            if is_total { &roles.candidates } else { &[] },
        );
        columns.push(target);
        let (table, calendar) = (Table { rows: dataset.table.rows, columns }, timing.calendar);
        Ok(Self {
            request,
            dataset,
            target: &roles.target.name,
            inputs,
            table,
            groups,
            calendar,
            rules,
            warnings,
        })
    }

    fn names(&self) -> Names<'_> {
        let (inputs, numbered, read_as) =
            (&self.inputs, &self.rules.numbered, &self.dataset.description.read_as);
        Names { inputs, numbered, target: self.target, calendar: &self.calendar, read_as }
    }

    fn tabulator(&self) -> Result<Tabulator<'_>> {
        Tabulator::new(&self.table, &self.groups, &self.rules, self.names())
    }

    /// The most periods of each series, and a setup that needs at least the memory of the real one.
    pub fn sizes(&self) -> Result<(Vec<usize>, Setup)> {
        let lengths = Vec::from_iter(self.tabulator()?.lengths());
        let horizon = self.request.horizon.unwrap_or(usual_horizon(&self.calendar, 12));
        Ok((lengths, self.setup(self.calendar.seasons(), horizon, true)))
    }

    fn setup(&self, seasons: Vec<f64>, horizon: usize, never_negative: bool) -> Setup {
        // A choice of two is as good as a number, and has a mean.
        let known_levels = self
            .rules
            .levels
            .iter()
            .map(|levels| if levels.len() == 2 { 0 } else { levels.len() })
            .collect();
        Setup { calendar: self.calendar.clone(), seasons, horizon, known_levels, never_negative }
    }

    pub fn panel(&self) -> Result<Panel> {
        let (mut found, mut warnings) = self.tabulator()?.series()?;
        if self.request.fill != Some(Fill::Zero) {
            warnings.extend(self.drop_coming_zeros(&mut found));
        }
        let with_values = self
            .groups
            .keys
            .iter()
            .cloned()
            .zip(found)
            .filter(|(_, series)| !series.values.is_empty());
        let (keys, mut series): (Vec<_>, Vec<_>) = with_values.unzip();
        let longest = series.iter().map(|one| one.values.len()).max().unwrap_or(0);
        if longest < 4 {
            let detail = format!(
                "A forecast needs at least 4 periods, but the longest series has {longest} with the `step` `{}`.",
                Step::of(&self.calendar)
            );
            return Err(Problem::new(Code::UnsuitableData, detail));
        }
        if keys.len() < self.groups.keys.len() {
            let count = counted_as(self.groups.keys.len() - keys.len(), "series");
            warnings.push(Warning::new(
                "empty_series",
                format!(
                    "{count} had no `{}` in a whole period, and cannot be forecast.",
                    self.target
                ),
            ));
        }
        warnings.extend(self.align(&keys, &mut series));
        warnings.extend(closed_times(&self.calendar));
        warnings.extend(self.known_warnings(&series));
        warnings.extend(self.warnings.iter().cloned());

        let seasons = self.request.seasons.clone().unwrap_or_else(|| {
            let mut seasons = self.calendar.seasons();
            if !self.calendar.has_dates() {
                let sampled = series.iter().step_by(series.len().div_ceil(40));
                seasons.extend(
                    detect_season(sampled.map(|one| &one.values[..])).map(|length| length as f64),
                );
            }
            // The shortest season serves the baseline as soon as it has been seen once.
            let shortest = seasons.first().copied();
            seasons.retain(|&length| {
                longest as f64 > if Some(length) == shortest { length } else { 1.5 * length }
            });
            seasons
        });
        let planned =
            series.iter().filter(|one| !one.has_ended && !one.known.is_empty()).map(|one| {
                (one.origin..)
                    .take(MOST_STEPS)
                    .take_while(|&period| {
                        !one.known_at(period).any(f64::is_nan) || !self.names().occurs(period)
                    })
                    .count()
            });
        let season = seasons.first().map_or(12, |&length| length.round() as usize);
        let usual = usual_horizon(&self.calendar, season).min(longest / 2);
        let horizon =
            self.request.horizon.or(planned.min().filter(|&steps| steps > 0)).unwrap_or(usual);
        let values = series.iter().flat_map(|one| &one.values);
        let never_negative = mean(values.map(|&value| f64::from(value < 0.0))) < RARELY_NEGATIVE;
        Ok(Panel { keys, series, setup: self.setup(seasons, horizon, never_negative), warnings })
    }

    /// A sheet often has the coming periods ready, as zeros. Several series that are all 0 from one
    /// period on, and had never all been 0 before, are taken to end there.
    fn drop_coming_zeros(&self, series: &mut [Series]) -> Option<Warning> {
        const LEAST_PERIODS: i64 = 12;
        const MOST_PERIODS: i64 = 400;
        let is_active = |value: &f64| value.abs() > 0.0;
        let stop =
            |one: &Series| Some(one.start + one.values.iter().rposition(is_active)? as i64 + 1);
        let end = series.iter().filter_map(stop).max()?;
        let first = series.iter().map(|one| one.start).min()?.max(end - MOST_PERIODS);
        let is_idle = |period| {
            let values = || series.iter().map(|one| one.value(period));
            values().any(|value| value == 0.0) && !values().any(|value| is_active(&value))
        };
        let stopped = series.iter().filter(|one| stop(one) == Some(end) && one.end() > end).count();
        if stopped < 2 || end - first < LEAST_PERIODS || (first..end).any(is_idle) {
            return None;
        }
        for one in series {
            one.values.truncate(one.before(end).len());
            one.origin = one.end();
        }
        let message = format!(
            "Every series is 0 from {} on, so those periods are taken to be still to come. With \
             `fill` set to `zero` they count as history.",
            self.names().period(end)
        );
        Some(Warning::new("coming_zeros", message))
    }

    fn known_warnings(&self, series: &[Series]) -> Vec<Warning> {
        let mut warnings = Vec::new();
        for (column, Input { name, kind }) in self.names().known_columns().iter().enumerate() {
            let mut tell =
                |code, message| warnings.push(Warning::new(code, message).in_column(name));
            if self.rules.blanks[column].is_some() {
                let meaning = if *kind == ColumnType::Number { "0" } else { "a level of its own" };
                tell(
                    "empty_known",
                    format!("`{name}` is mostly empty, which counts as {meaning}."),
                );
            }
            let count = series.iter().filter(|one| one.reveals_zeros(column, one.origin)).count();
            if count > 0 {
                let message = format!(
                    "`{name}` is not used for {}, where it is missing when `{}` is 0 and would give \
                     that away. Give it for those periods too, or choose a longer `step`.",
                    counted_as(count, "series"),
                    self.target,
                );
                tell("unused_known", message);
            }
        }
        warnings
    }

    /// Gives the series one origin, but for those that have ended.
    fn align(&self, keys: &[Vec<String>], series: &mut [Series]) -> Vec<Warning> {
        let end = series.iter().map(Series::end).max().unwrap_or(0);
        let patience = match self.calendar {
            Calendar::Fixed { seconds: seconds @ ..=DAY, .. } => {
                (14 * DAY / seconds).min(MOST_STEPS as i64)
            }
            _ => 3,
        };
        let has_ended = |one: &Series| {
            let runs = || one.values.chunk_by(|a, b| a.is_nan() && b.is_nan()).map(<[f64]>::len);
            let silence = end - one.end();
            silence > patience && silence > (2 * runs().max().unwrap_or(0)).min(MOST_STEPS) as i64
        };
        let ended = Vec::from_iter((0..series.len()).filter(|&at| has_ended(&series[at])));
        // Series that start together and stop apart count time from their own launch.
        let start_together = series.iter().all(|one| one.start == series[0].start);
        let has_no_common_end = ended.len() >= 10
            && 3 * ended.len() > series.len() * if start_together { 1 } else { 2 };
        if has_no_common_end || !self.calendar.has_dates() && start_together {
            let message = "The series end at different times, so each is forecast and backtested from its own last period.";
            return Vec::from_iter(
                series
                    .iter()
                    .any(|one| one.end() < end)
                    .then(|| Warning::new("no_common_end", message)),
            );
        }
        series.iter_mut().for_each(|one| one.origin = end);
        for &at in &ended {
            (series[at].origin, series[at].has_ended) = (series[at].end(), true);
        }
        let (names, first) = (self.names(), series.iter().map(|one| one.start).min().unwrap_or(0));
        let describe = |code: &str,
                        test: &dyn Fn(&Series) -> bool,
                        happened: &str,
                        period: fn(&Series) -> i64,
                        outcome: &str| {
            let (at, count) =
                (series.iter().position(test)?, series.iter().filter(|one| test(one)).count());
            let example = format!(
                "that{}, at {}",
                names.of_series(&keys[at]),
                names.period(period(&series[at]))
            );
            Some(Warning::new(
                code,
                format!("{} {happened}, such as {example}. {outcome}", counted_as(count, "series")),
            ))
        };
        let last = |one: &Series| one.end() - 1;
        [
            describe(
                "series_ended",
                &|one| one.has_ended,
                "ended long before the others",
                last,
                "Such a series is forecast only when it is asked for by name.",
            ),
            describe(
                "series_behind",
                &|one| one.end() < one.origin,
                "stopped shortly before the others",
                last,
                "Such a series is forecast for the same periods as they are.",
            ),
            describe(
                "series_started_late",
                &|one| one.start > first + patience,
                "started late",
                |one| one.start,
                "The time before a start does not count as 0.",
            ),
        ]
        .into_iter()
        .flatten()
        .collect()
    }
}

/// A day of shorter periods, four weeks of days, a quarter of weeks, or a year of months.
fn usual_horizon(calendar: &Calendar, season: usize) -> usize {
    let first_season = calendar.seasons().first().map_or(1, |&length| length.round() as usize);
    match *calendar {
        Calendar::Counted { .. } => season,
        Calendar::Fixed { seconds: ..DAY, .. } => first_season.clamp(12, 300),
        Calendar::Fixed { seconds: DAY, .. } => 4 * first_season,
        Calendar::Fixed { .. } => 13,
        Calendar::Months { .. } => first_season.max(4),
    }
}

/// Whether a known column is filled in only when something happens, as a promotion's often is. A
/// column that began late, or is missing where the target is 0, is not.
fn is_blank_by_default(column: &Column, groups: &Groups, target: &Column) -> bool {
    let latest = groups.series().flat_map(|rows| &rows[rows.len() * 3 / 4..]);
    let rows = latest.map(|&(_, row)| row as usize);
    let has_value = |&row: &usize| numbers(target).get(row).abs() > 0.0;
    mean(rows.filter(has_value).map(|row| f64::from(column.cell(row) == Cell::Gap))) > 0.5
}

/// A known column's levels, the commonest first and none for a number, and what an empty cell stands for.
fn read_known(
    column: &Column,
    groups: &Groups,
    target: &Column,
) -> Result<(Vec<String>, Option<f64>)> {
    if (0..numbers(target).len()).all(|row| column.cell(row) == Cell::Gap) {
        let detail = format!("`{}` is empty, so nothing can be learnt from it.", column.name);
        return Err(Problem::new(Code::UnsuitableData, detail).in_field("known_ahead"));
    }
    let has_blanks = is_blank_by_default(column, groups, target);
    if column.kind == ColumnType::Number {
        // A column that writes its zeros means something else by an empty cell.
        let is_zero = has_blanks && !numbers(column).iter().any(|cell| cell <= 0.0);
        return Ok((Vec::new(), is_zero.then_some(0.0)));
    }
    let (codes, levels) = codes(column);
    let mut counted = Vec::from_iter(levels.iter().map(|level| (0_usize, level)));
    for code in codes.iter() {
        counted.get_mut(code as usize).into_iter().for_each(|(count, _)| *count += 1);
    }
    counted.sort_by(|a, b| b.0.cmp(&a.0).then(a.1.cmp(b.1)));
    let blank = has_blanks.then(String::new);
    let levels = counted.into_iter().take(MOST_LEVELS).map(|(_, level)| level.clone());
    Ok((blank.into_iter().chain(levels).collect(), has_blanks.then_some(0.0)))
}

fn closed_times(calendar: &Calendar) -> Option<Warning> {
    let Calendar::Fixed { seconds, open, .. } = calendar else { return None };
    let message = format!(
        "Only {} of the {} periods in a week ever have rows, so the others are skipped. With `fill` set \
         to `zero` they count as 0 instead.",
        open.len(),
        7 * DAY / seconds,
    );
    (!open.is_empty() && Step::of(calendar) != Step::BusinessDay)
        .then(|| Warning::new("closed_times", message))
}

/// `splitting` are the columns that a total could have been split by.
fn unused_columns(
    request: &Request,
    available: &DatasetColumns<'_>,
    inputs: &[Input],
    splitting: &[&Profile],
) -> Vec<Warning> {
    const MOST_NAMED: usize = 8;
    let mut warnings = Vec::new();
    let labels = Vec::from_iter(
        splitting
            .iter()
            .rev()
            .filter(|it| it.kind != ColumnType::Number)
            .map(|it| &it.name)
            .take(MOST_NAMED),
    );
    if !labels.is_empty() {
        let message = format!(
            "All rows make one series. To split it, name any of {} in `series`.",
            quoted(labels.iter().copied())
        );
        warnings.push(Warning::new("one_series", message));
    }
    let is_used =
        |name: &String| inputs.iter().any(|input| input.name == *name) || labels.contains(&name);
    let others = Vec::from_iter(
        available.offered().map(|(_, column)| &column.name).filter(|name| !is_used(name)),
    );
    if !others.is_empty() && request.known_ahead.is_none() {
        let message = format!(
            "The forecast does without {}{}. Name a column in `known_ahead` if its future values are known, as a planned promotion's are.",
            quoted(others.iter().copied().take(MOST_NAMED)),
            if others.len() > MOST_NAMED { ", among others" } else { "" },
        );
        warnings.push(Warning::new("unused_column", message));
    }
    warnings
}
