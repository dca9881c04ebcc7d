//! Numbers the periods of a time column, so that the next period is always the next number.

use jiff::{SignedDuration, civil};

pub const MINUTE: i64 = 60;
pub const HOUR: i64 = 60 * MINUTE;
pub const DAY: i64 = 24 * HOUR;
pub const WEEK: i64 = 7 * DAY;
pub const DAYS_IN_A_YEAR: f64 = 365.25;
/// 5 January 1970.
pub const FIRST_MONDAY: i64 = 4 * DAY;

const EPOCH: civil::DateTime = civil::datetime(1970, 1, 1, 0, 0, 0, 0);

/// Times are seconds since 1970 on the column's clock, or the numbers of a column that counts.
#[derive(Clone, Debug, PartialEq)]
pub enum Calendar {
    /// Period p is the number `first + p × step`.
    Counted { first: f64, step: f64 },
    /// Slot s is labelled `anchor + s × seconds`, and starts `slack` seconds before its label.
    /// Unless `open` is empty, only those of each week's slots are periods.
    Fixed { seconds: i64, anchor: i64, slack: i64, open: Vec<u32> },
    /// Period p starts `first + p × months` months after January 1970. Its label is on `day` of
    /// its first month, or at that month's end, and `clock` seconds after midnight.
    Months { months: i64, first: i64, day: i64, clock: i64 },
}

/// The date and time of day. Times beyond the calendar's range stop at its ends.
pub fn civil_time(time: f64) -> civil::DateTime {
    EPOCH.saturating_add(SignedDuration::from_secs(time.floor().clamp(-1e15, 1e15) as i64))
}

/// The months since January 1970.
pub fn month_of(time: f64) -> i64 {
    let date = civil_time(time);
    12 * (i64::from(date.year()) - 1970) + i64::from(date.month()) - 1
}

fn midnight(month: i64, day: i64) -> i64 {
    let year = (1970 + month.div_euclid(12)).clamp(-9000, 9000);
    let first = civil::date(year as i16, month.rem_euclid(12) as i8 + 1, 1);
    let start = first.at(0, 0, 0, 0).duration_since(EPOCH).as_secs();
    start + (day.min(first.days_in_month().into()) - 1) * DAY
}

impl Calendar {
    /// The period that holds `time`, or as an error the next one if no period does.
    pub fn period(&self, time: f64) -> Result<i64, i64> {
        match *self {
            Self::Counted { first, step } => {
                Ok(((time - first) / step + 1e-6).floor().clamp(-1e15, 1e15) as i64)
            }
            Self::Fixed { seconds, anchor, slack, ref open } => {
                let time = time.floor().clamp(-1e15, 1e15) as i64;
                let slot = (time - anchor + slack).div_euclid(seconds);
                if open.is_empty() {
                    return Ok(slot);
                }
                let slots = WEEK / seconds;
                let period = |at: usize| slot.div_euclid(slots) * open.len() as i64 + at as i64;
                open.binary_search(&(slot.rem_euclid(slots) as u32)).map(period).map_err(period)
            }
            Self::Months { months, first, .. } => Ok((month_of(time) - first).div_euclid(months)),
        }
    }

    /// The time that stands for a period.
    pub fn label(&self, period: i64) -> f64 {
        match *self {
            Self::Counted { first, step } => first + period as f64 * step,
            Self::Fixed { seconds, anchor, ref open, .. } => {
                let slot = match open.len() as i64 {
                    0 => period,
                    count => {
                        let in_week = open[period.rem_euclid(count) as usize];
                        period.div_euclid(count) * (WEEK / seconds) + i64::from(in_week)
                    }
                };
                anchor as f64 + slot as f64 * seconds as f64
            }
            Self::Months { months, first, day, clock } => {
                (midnight(first + period * months, day) + clock) as f64
            }
        }
    }

    /// The first time in a period, and the first after it.
    pub fn span(&self, period: i64) -> [f64; 2] {
        match *self {
            Self::Counted { step, .. } => [0.0, step].map(|more| self.label(period) + more),
            Self::Fixed { seconds, slack, .. } => {
                [0, seconds].map(|more| self.label(period) + (more - slack) as f64)
            }
            Self::Months { months, first, .. } => {
                [period, period + 1].map(|period| midnight(first + period * months, 1) as f64)
            }
        }
    }

    pub fn has_dates(&self) -> bool {
        !matches!(self, Self::Counted { .. })
    }

    pub fn is_within_a_day(&self) -> bool {
        matches!(self, Self::Fixed { seconds: ..DAY, .. })
    }

    /// The lengths, in periods, of the hour, day, week and year that may repeat, shortest first.
    pub fn seasons(&self) -> Vec<f64> {
        let lengths = match *self {
            Self::Counted { .. } => Vec::new(),
            Self::Months { months, .. } => vec![12.0 / months as f64],
            Self::Fixed { seconds, ref open, .. } => {
                let slots = WEEK as f64 / seconds as f64;
                let week = if open.is_empty() { slots } else { open.len() as f64 };
                let year = week * DAYS_IN_A_YEAR / 7.0;
                match seconds {
                    DAY => vec![week, year],
                    _ if seconds > DAY => vec![year],
                    _ if !open.is_empty() => vec![self.periods_in_a_day().unwrap_or(0.0), week],
                    ..=MINUTE => vec![week / 168.0, week / 7.0, week],
                    _ => vec![week / 7.0, week],
                }
            }
        };
        let mut lengths = Vec::from_iter(lengths.into_iter().filter(|&length| length >= 2.0));
        lengths.dedup();
        lengths
    }

    /// What a season of so many periods is called after "every": `week`, say, or `10 periods`.
    pub fn season_name(&self, length: f64) -> String {
        let periods = length.round() as i64;
        // One of three in a row may span closed days.
        let spans = (0..3).map(|at| self.label((at + 1) * periods) - self.label(at * periods));
        let days = spans.fold(f64::INFINITY, f64::min) / DAY as f64;
        let units = [("hour", 1.0 / 24.0), ("day", 1.0), ("week", 7.0), ("year", DAYS_IN_A_YEAR)];
        match units.iter().find(|(_, own)| self.has_dates() && (days / own - 1.0).abs() < 0.02) {
            Some((name, _)) => (*name).to_owned(),
            None => format!("{} periods", crate::prose::short(length, 3)),
        }
    }

    /// With opening hours, the periods of each open day, if all those days have equally many.
    fn periods_in_a_day(&self) -> Option<f64> {
        let Self::Fixed { seconds, anchor, open, .. } = self else { return None };
        let mut counts = [0; 7];
        for &slot in open {
            counts[(anchor + i64::from(slot) * seconds).div_euclid(DAY).rem_euclid(7) as usize] +=
                1;
        }
        let most = counts.into_iter().max()?;
        counts.iter().all(|&count| count == 0 || count == most).then_some(f64::from(most))
    }

    /// Whether one from an untrusted file can be computed with.
    pub fn is_valid(&self) -> bool {
        const CENTURY: i64 = 36_525 * DAY;
        match *self {
            Self::Counted { first, step } => first.abs() <= 1e15 && (1e-9..=1e15).contains(&step),
            Self::Fixed { seconds, anchor, slack, ref open } => {
                (1..=CENTURY).contains(&seconds)
                    && (-CENTURY..=CENTURY).contains(&anchor)
                    && (0..seconds).contains(&slack)
                    && open.is_sorted_by(|a, b| a < b)
                    && open.last().is_none_or(|&last| i64::from(last) < WEEK / seconds)
            }
            Self::Months { months, first, day, clock } => {
                (1..=1200).contains(&months)
                    && (0..months).contains(&first)
                    && (1..=31).contains(&day)
                    && (0..DAY).contains(&clock)
            }
        }
    }
}
