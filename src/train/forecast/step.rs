//! The length of a period: as a request states it, or as the rows' times show it.

use std::fmt;

use foldhash::{HashMap, HashSet};

use crate::{
    learn::forecast::{
        Calendar,
        calendar::{DAY, DAYS_IN_A_YEAR, FIRST_MONDAY, HOUR, MINUTE, WEEK, civil_time, month_of},
        quantile,
    },
    model::forecast::{Edges, Groups, period_of},
    problem::{Code, Problem, Result},
};

const MONTH: f64 = DAYS_IN_A_YEAR * DAY as f64 / 12.0;
/// Steps are told from about this many times.
const SAMPLED: usize = 200_000;
const FIXED_UNITS: [(&str, i64); 5] =
    [("week", WEEK), ("day", DAY), ("hour", HOUR), ("minute", MINUTE), ("second", 1)];
const MONTH_UNITS: [(&str, i64); 3] = [("year", 12), ("quarter", 3), ("month", 1)];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    /// Of a column that counts.
    Count(f64),
    Seconds(i64),
    BusinessDay,
    Months(i64),
}

impl Step {
    pub fn parse(text: &str) -> Result<Self> {
        let lower = text.trim().to_lowercase().replace(['_', '-'], " ");
        let (count, unit) = lower.split_at(lower.find(char::is_alphabetic).unwrap_or(lower.len()));
        let (count, unit) = (count.trim(), unit.strip_suffix('s').unwrap_or(unit));
        let whole = if count.is_empty() {
            Some(1)
        } else {
            count.parse().ok().filter(|it| (1..=100_000).contains(it))
        };
        let of =
            |units: &[(&str, i64)]| Some(whole? * units.iter().find(|(name, _)| *name == unit)?.1);
        let step = match unit {
            _ if text.trim_start().starts_with('-') => None,
            "" => count.parse().ok().filter(|size| (1e-9..=1e15).contains(size)).map(Self::Count),
            "business day" if whole == Some(1) => Some(Self::BusinessDay),
            _ => of(&FIXED_UNITS).map(Self::Seconds).or(of(&MONTH_UNITS).map(Self::Months)),
        };
        let step = step.filter(|step| step.plain_calendar(0.0).is_valid());
        let allowed = "`minute`, `hour`, `day`, `business_day`, `week`, `month`, `quarter` or `year`, or a multiple such as `15 minutes`";
        step.ok_or_else(|| Problem::invalid("step", format!("`{text}`"), allowed))
    }

    pub fn of(calendar: &Calendar) -> Self {
        match *calendar {
            Calendar::Counted { step, .. } => Self::Count(step),
            Calendar::Months { months, .. } => Self::Months(months),
            Calendar::Fixed { seconds: DAY, anchor, ref open, .. } if *open == weekdays(anchor) => {
                Self::BusinessDay
            }
            Calendar::Fixed { seconds, .. } => Self::Seconds(seconds),
        }
    }

    fn length(self) -> f64 {
        match self {
            Self::Count(size) => size,
            Self::Seconds(seconds) => seconds as f64,
            Self::BusinessDay => DAY as f64,
            Self::Months(months) => months as f64 * MONTH,
        }
    }

    /// Periods as the calendar has them: weeks start on Monday, and quarters in January.
    fn plain_calendar(self, first: f64) -> Calendar {
        let fixed =
            |seconds, open| Calendar::Fixed { seconds, anchor: FIRST_MONDAY, slack: 0, open };
        match self {
            Self::Count(step) => Calendar::Counted { first, step },
            Self::Seconds(seconds) => fixed(seconds, Vec::new()),
            Self::BusinessDay => fixed(DAY, weekdays(FIRST_MONDAY)),
            Self::Months(months) => Calendar::Months { months, first: 0, day: 1, clock: 0 },
        }
    }
}

impl fmt::Display for Step {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (size, units) = match *self {
            Self::Count(size) => return write!(formatter, "{size}"),
            Self::BusinessDay => return write!(formatter, "business_day"),
            Self::Seconds(seconds) => (seconds, &FIXED_UNITS[..]),
            Self::Months(months) => (months, &MONTH_UNITS[..]),
        };
        match units.iter().find(|(_, unit)| size % unit == 0).expect("the last unit is 1") {
            (name, unit) if *unit == size => write!(formatter, "{name}"),
            (name, unit) => write!(formatter, "{} {name}s", size / unit),
        }
    }
}

/// The slots of Monday to Friday, among days that start at `anchor`.
fn weekdays(anchor: i64) -> Vec<u32> {
    let is_weekday =
        |&slot: &u32| ((anchor - FIRST_MONDAY).div_euclid(DAY) + i64::from(slot)).rem_euclid(7) < 5;
    (0..7).filter(is_weekday).collect()
}

pub struct Timing {
    pub calendar: Calendar,
    /// The rows' own step; `None` if they come at any time, as orders do.
    pub of_rows: Option<Calendar>,
    pub edges: Edges,
}

fn unsuitable(field: &str, detail: String) -> Problem {
    Problem::new(Code::UnsuitableData, detail).in_field(field)
}

impl Timing {
    /// `may_close` lets weekdays and hours that never have rows be no periods.
    pub fn find(
        groups: &Groups,
        (column, has_dates): (&str, bool),
        stated: Option<Step>,
        may_close: bool,
    ) -> Result<Self> {
        let sampled = groups
            .series()
            .step_by((groups.all().len() / SAMPLED).clamp(1, groups.keys.len().div_ceil(50)));
        let pairs = sampled.flat_map(|rows| rows.windows(2).map(|two| [two[0].0, two[1].0]));
        let (same, pairs): (Vec<_>, Vec<_>) = pairs.take(10 * SAMPLED).partition(|[a, b]| a == b);
        if pairs.is_empty() {
            return Err(unsuitable(
                "time",
                format!("No series has rows at two different values of `{column}`."),
            ));
        }
        let (gaps, times): (Vec<f64>, Vec<f64>) = pairs.iter().map(|[a, b]| (b - a, *b)).unzip();
        let distinct: HashSet<u64> = groups.all().iter().map(|(time, _)| time.to_bits()).collect();
        let mut distinct = Vec::from_iter(distinct.into_iter().map(f64::from_bits));
        distinct.sort_unstable_by(f64::total_cmp);
        check_stray_times(groups, &distinct, column)?;
        let (first, span) = (distinct[0], distinct[distinct.len() - 1] - distinct[0]);
        let mut of_rows = match has_dates {
            true => dated_step(&gaps, &times, 10 * same.len() > gaps.len()),
            false => Some(counted_step(&gaps, [first, first + span], column)?),
        };
        of_rows
            .iter_mut()
            .filter(|_| may_close)
            .for_each(|calendar| close_unused_slots(calendar, &distinct));
        let own_step = of_rows.as_ref().map(Step::of);
        let usual =
            [(28 * DAY, DAY), (2 * DAY, HOUR)].into_iter().find(|&(least, _)| span >= least as f64);
        let step = stated
            .or(own_step)
            .unwrap_or(Step::Seconds(usual.map_or(MINUTE, |(_, seconds)| seconds)));
        if matches!(step, Step::Count(_)) == has_dates {
            let allowed = if has_dates {
                "a unit of time, such as `month`"
            } else {
                "a number, since `time` only counts"
            };
            return Err(Problem::invalid("step", format!("`{step}`"), allowed));
        }
        let is_own = own_step.is_some_and(|own| {
            own == step || own == Step::BusinessDay && step == Step::Seconds(DAY)
        });
        let (calendar, edges) = match &of_rows {
            Some(own) if is_own => (own.clone(), Edges::Whole),
            Some(own) if step.length() < Step::of(own).length() => {
                let detail = format!(
                    "`step` is `{step}`, which is shorter than the rows' own step, `{}`.",
                    Step::of(own)
                );
                return Err(unsuitable("step", detail));
            }
            _ => {
                let mut calendar = step.plain_calendar(first);
                if may_close {
                    close_unused_slots(&mut calendar, &distinct);
                }
                let dense = of_rows.clone().filter(|own| share_with_rows(own, &distinct) >= 0.9);
                let edges = dense.map_or_else(|| margins(&calendar, groups), Edges::Steps);
                (calendar, edges)
            }
        };
        Ok(Self { calendar, of_rows, edges })
    }
}

/// One mistyped year would otherwise become the end of every series.
fn check_stray_times(groups: &Groups, distinct: &[f64], column: &str) -> Result<()> {
    let (count, few) = (distinct.len(), (distinct.len() / 100).clamp(1, 10));
    if count < 8 {
        return Ok(());
    }
    let core = distinct[count - 1 - few] - distinct[few];
    let is_far = |at: usize| distinct[at] - distinct[at - 1] > 3.0 * core;
    let stray = (1..=few)
        .find_map(|at| (is_far(at).then_some(at - 1)).or(is_far(count - at).then_some(count - at)));
    let Some(&(_, row)) =
        stray.and_then(|at| groups.all().iter().find(|(time, _)| *time == distinct[at]))
    else {
        return Ok(());
    };
    let detail = format!(
        "`{column}` in row {} lies far from all the other times. Correct it, or remove the row.",
        row + 1
    );
    Err(unsuitable("time", detail).in_column(column).in_row(u64::from(row) + 1))
}

fn share<T: Copy>(values: &[T], test: impl Fn(T) -> bool) -> f64 {
    values.iter().filter(|&&value| test(value)).count() as f64 / values.len() as f64
}

/// The least of the commonest.
fn mode(values: impl IntoIterator<Item = i64>) -> i64 {
    let mut counts: HashMap<i64, usize> = HashMap::default();
    values.into_iter().for_each(|value| *counts.entry(value).or_default() += 1);
    counts.into_iter().max_by_key(|&(value, count)| (count, -value)).map_or(0, |(value, _)| value)
}

/// The usual gap in whole units, if the others are its multiples or near it. Otherwise 1.
fn usual_multiple(gaps: &[f64], unit: f64) -> i64 {
    let whole = Vec::from_iter(gaps.iter().map(|gap| (gap / unit).round() as i64));
    let usual = mode(whole.iter().copied()).max(1);
    let fits = share(&whole, |gap| gap % usual == 0) >= 0.8
        && share(&whole, |gap| 2 * gap > usual) >= 0.98;
    if fits { usual } else { 1 }
}

fn counted_step(gaps: &[f64], [first, last]: [f64; 2], column: &str) -> Result<Calendar> {
    let is_year_and_number = (190_000.0..220_000.0).contains(&first) && last < 220_000.0
        || (19_000.0..22_000.0).contains(&first);
    let calendar = Calendar::Counted { first, step: usual_multiple(gaps, 1.0) as f64 };
    let fault = if first.fract() != 0.0
        || gaps.iter().any(|gap| gap.fract() != 0.0)
        || !calendar.is_valid()
        || last > 1e15
    {
        "has numbers that do not count periods"
    } else if is_year_and_number
        && share(gaps, |gap| gap > 5.0) > 0.01
        && share(gaps, |gap| gap == 1.0) > 0.5
    {
        "seems to join a year and a week, month or quarter in one number"
    } else {
        return Ok(calendar);
    };
    let detail = format!(
        "`{column}` {fault}. Write it as dates, or as periods such as 2024-W07, 2024-03 or 2024-Q1."
    );
    Err(unsuitable("time", detail).in_column(column))
}

/// `gaps` are between a series' successive times, and `times` are where they end.
fn dated_step(gaps: &[f64], times: &[f64], has_ties: bool) -> Option<Calendar> {
    let are_multiples = |unit: f64, leeway: f64| {
        share(gaps, |gap| {
            gap > unit - leeway && (gap - (gap / unit).round() * unit).abs() <= leeway
        }) >= 0.95
    };
    let phase =
        |length: i64| mode(times.iter().map(|&time| (time.floor() as i64).rem_euclid(length)));
    let is_four_weekly = gaps.len() > 1 && share(gaps, |gap| gap % (4 * WEEK) as f64 == 0.0) > 0.9;
    if are_multiples(MONTH, 5.0 * DAY as f64) && !is_four_weekly {
        let months = usual_multiple(gaps, MONTH).min(1200);
        let days_left = |time: f64| civil_time(time).days_in_month() - civil_time(time).day();
        let day = mode(times.iter().map(|&time| civil_time(time).day().into()));
        let is_month_end = share(times, |time| days_left(time) == 0) > 0.5;
        let first = mode(times.iter().map(|&time| month_of(time).rem_euclid(months)));
        return Some(Calendar::Months {
            months,
            first,
            day: if is_month_end { 31 } else { day },
            clock: phase(DAY),
        });
    }
    let seconds = if are_multiples(DAY as f64, 2.0 * HOUR as f64) {
        usual_multiple(gaps, DAY as f64).min(36_500) * DAY
    } else {
        const ROUND: [i64; 17] = [
            1,
            2,
            5,
            10,
            15,
            30,
            60,
            120,
            300,
            600,
            900,
            1800,
            HOUR,
            2 * HOUR,
            3 * HOUR,
            6 * HOUR,
            12 * HOUR,
        ];
        let middle = quantile(&mut gaps.to_vec(), 0.5);
        let round = ROUND.into_iter().find(|&step| (middle / step as f64 - 1.0).abs() < 0.1);
        let seconds = round.unwrap_or(middle.round() as i64);
        // Orders that are stamped to the minute are not readings of every minute.
        let is_regular =
            (1..DAY).contains(&seconds) && are_multiples(seconds as f64, 0.2 * seconds as f64);
        Some(seconds).filter(|_| is_regular && !(has_ties && seconds <= MINUTE))?
    };
    let anchor = phase(seconds);
    let is_punctual =
        share(times, |time| (time.floor() as i64).rem_euclid(seconds) == anchor) == 1.0;
    let slack = if is_punctual { anchor % seconds.min(DAY) } else { seconds / 2 };
    // Readings that waver about the hour are labelled with the hour.
    let anchor = if is_punctual || seconds >= DAY || anchor.min(seconds - anchor) > seconds / 5 {
        anchor
    } else {
        0
    };
    Some(Calendar::Fixed { seconds, anchor, slack, open: Vec::new() })
}

/// The share of the periods from the first time to the last that have one.
fn share_with_rows(calendar: &Calendar, distinct: &[f64]) -> f64 {
    let mut periods = Vec::from_iter(distinct.iter().map(|&time| period_of(calendar, time)));
    periods.dedup();
    periods.len() as f64 / (periods[periods.len() - 1] - periods[0] + 1) as f64
}

/// Weekdays or hours that never have a row, while the others nearly always do, are no periods.
fn close_unused_slots(calendar: &mut Calendar, distinct: &[f64]) {
    let Calendar::Fixed { seconds, anchor, slack, ref open } = *calendar else { return };
    let weeks = (distinct[distinct.len() - 1] - distinct[0]) / WEEK as f64;
    if !open.is_empty() || DAY % seconds != 0 || weeks < 2.5 {
        return;
    }
    let slots =
        distinct.iter().map(|&time| period_of(calendar, time).rem_euclid(WEEK / seconds) as u32);
    let mut open = Vec::from_iter(slots.collect::<HashSet<_>>());
    open.sort_unstable();
    let is_closing = (open.len() as i64) < WEEK / seconds;
    let closed = Calendar::Fixed { seconds, anchor, slack, open };
    if is_closing && share_with_rows(&closed, distinct) >= 0.8 {
        *calendar = closed;
    }
}

/// How near to its start and to its end a period has any but a few rows.
fn margins(calendar: &Calendar, groups: &Groups) -> Edges {
    let rows = groups.all();
    let distances = rows.iter().step_by(rows.len().div_ceil(SAMPLED)).map(|&(time, _)| {
        let [start, end] = calendar.span(period_of(calendar, time));
        (time - start, end - time)
    });
    let (opening, closing): (Vec<f64>, Vec<f64>) = distances.unzip();
    Edges::Margins([opening, closing].map(|mut all| quantile(&mut all, 0.02)))
}
