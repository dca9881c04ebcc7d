//! Durations and times of day, both as seconds.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::unit::{SECONDS, convert_unit};

/// What the two parts of a cell such as `12:30` are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub enum DurationForm {
    #[serde(rename = "h:mm")]
    HoursAndMinutes,
    #[serde(rename = "m:ss")]
    MinutesAndSeconds,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Duration {
    /// Seconds, and how this cell suggests that one of two parts beside it is meant.
    Exact(f64, Option<DurationForm>),
    /// `12:30`, as a count of its smaller part.
    TwoParts(f64),
}

impl Duration {
    pub fn seconds(self, form: DurationForm) -> f64 {
        match (self, form) {
            (Self::TwoParts(minutes), DurationForm::HoursAndMinutes) => 60.0 * minutes,
            (Self::TwoParts(seconds) | Self::Exact(seconds, _), _) => seconds,
        }
    }

    fn negated(self) -> Self {
        match self {
            Self::Exact(seconds, form) => Self::Exact(0.0 - seconds, form),
            Self::TwoParts(count) => Self::TwoParts(0.0 - count),
        }
    }
}

/// Reads `1:40:19`, `6:30 PM`, `2 days 03:00:00`, `1h 40m` and ISO 8601's `PT1H40M`.
pub fn parse_duration(text: &str) -> Option<Duration> {
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    let is_negative = unsigned.len() < text.len();
    let duration = if let Some(designated) = unsigned.strip_prefix('P') {
        Duration::Exact(iso_8601(designated)?, None)
    } else if !unsigned.starts_with(|c: char| c.is_ascii_digit()) {
        return None;
    } else if !unsigned.bytes().any(|byte| byte == b':') {
        twelve_hour_clock(unsigned).or_else(|| sum_of_units(unsigned))?
    } else if let Some((days, clock)) = days_and_clock(unsigned) {
        // In Python's `-1 day, 23:00:00` the sign belongs to the days alone.
        let days = if is_negative { -days } else { days };
        return Some(Duration::Exact(86_400.0 * days + clock, None));
    } else {
        colons(unsigned).or_else(|| twelve_hour_clock(unsigned))?
    };
    Some(if is_negative { duration.negated() } else { duration })
}

fn whole(digits: &str) -> Option<f64> {
    let is_whole = digits.len() <= 12 && digits.bytes().all(|byte| byte.is_ascii_digit());
    is_whole.then(|| digits.parse().ok())?
}

/// Two digits below 60.
fn sixtieths(digits: &str) -> Option<f64> {
    whole(digits).filter(|&value| digits.len() == 2 && value < 60.0)
}

/// `h:mm`, `m:ss`, `m:ss.f` or `h:mm:ss.f`.
fn colons(text: &str) -> Option<Duration> {
    use DurationForm::{HoursAndMinutes, MinutesAndSeconds};
    let (first, rest) = text.split_once(':')?;
    let first = whole(first)?;
    let (rest, fraction) = match rest.split_once(['.', ',']) {
        Some((rest, digits)) => (rest, Some(whole(digits)? / 10f64.powi(digits.len() as i32))),
        None => (rest, None),
    };
    Some(match (rest.split_once(':'), fraction) {
        (Some((minutes, seconds)), _) => {
            let whole = 3600.0 * first + 60.0 * sixtieths(minutes)? + sixtieths(seconds)?;
            // Stopwatches drop the hours below one hour. Clocks, which pass ten, drop the seconds.
            let form = if first < 10.0 { MinutesAndSeconds } else { HoursAndMinutes };
            Duration::Exact(whole + fraction.unwrap_or(0.0), Some(form))
        }
        (None, Some(fraction)) => {
            Duration::Exact(60.0 * first + sixtieths(rest)? + fraction, Some(MinutesAndSeconds))
        }
        (None, None) => Duration::TwoParts(60.0 * first + sixtieths(rest)?),
    })
}

fn twelve_hour_clock(text: &str) -> Option<Duration> {
    const HALF_DAY: f64 = 43_200.0;
    let (clock, half) = text.split_at(text.find(char::is_alphabetic)?);
    let is_any = |words: [&str; 2]| words.iter().any(|word| word.eq_ignore_ascii_case(half));
    let is_afternoon = is_any(["pm", "p.m."]);
    if !is_afternoon && !is_any(["am", "a.m."]) {
        return None;
    }
    let (clock, form) = (clock.trim_end(), DurationForm::HoursAndMinutes);
    let seconds =
        whole(clock).map(|hours| 3600.0 * hours).or_else(|| Some(colons(clock)?.seconds(form)))?;
    let since_midnight = seconds % HALF_DAY + if is_afternoon { HALF_DAY } else { 0.0 };
    (seconds < HALF_DAY + 3600.0).then_some(Duration::Exact(since_midnight, Some(form)))
}

/// `2 days 03:00:00`, `1 day, 3:00:00` or `2.03:00:00`.
fn days_and_clock(text: &str) -> Option<(f64, f64)> {
    let (days, rest) = text.split_at(text.find(|c: char| !c.is_ascii_digit())?);
    let clock = [" days", " day", "d ", "."].iter().find_map(|word| rest.strip_prefix(word))?;
    let clock = clock.trim_start_matches([',', ' ', '+']);
    let is_dotted_clock = rest.starts_with('.') && clock.matches(':').count() < 2;
    let seconds =
        colons(clock).filter(|_| !is_dotted_clock)?.seconds(DurationForm::HoursAndMinutes);
    Some((whole(days)?, seconds))
}

/// Splits `1.5h` from the front of `text`.
fn amount_and_unit(text: &str) -> Option<(f64, &str, &str)> {
    let (amount, rest) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.')?);
    let rest = rest.trim_start();
    let (unit, rest) = rest.split_at(rest.find(|c: char| !c.is_alphabetic()).unwrap_or(rest.len()));
    Some((amount.parse().ok()?, unit, rest.trim_start_matches([' ', ','])))
}

/// The seconds in a unit of time that may be a single letter.
pub fn seconds_in(unit: &str) -> Option<f64> {
    match unit {
        "d" => Some(86_400.0),
        "m" => Some(60.0),
        _ => convert_unit(1.0, unit, SECONDS),
    }
}

/// Two or more amounts in falling units, such as `1h 40m`.
fn sum_of_units(mut text: &str) -> Option<Duration> {
    let (mut seconds, mut parts, mut last_size) = (0.0, 0, f64::INFINITY);
    while !text.is_empty() {
        let (amount, unit, rest) = amount_and_unit(text)?;
        last_size = seconds_in(unit).filter(|&size| size < last_size)?;
        (seconds, parts, text) = (seconds + amount * last_size, parts + 1, rest);
    }
    (parts > 1).then_some(Duration::Exact(seconds, None))
}

/// What follows the `P`. Years and months have no fixed length, so they must be zero. pandas gives
/// the days a sign of their own.
fn iso_8601(text: &str) -> Option<f64> {
    let sum = |mut text: &str, sizes: &[(char, f64)]| {
        let mut seconds = 0.0;
        for &(letter, size) in sizes {
            if let Some((amount, rest)) = text.split_once(letter) {
                let is_plain = amount.bytes().all(|byte| b"-.0123456789".contains(&byte));
                let amount: f64 = amount.parse().ok().filter(|_| is_plain)?;
                (seconds, text) = (seconds + if amount == 0.0 { 0.0 } else { amount * size }, rest);
            }
        }
        (text.is_empty() && seconds.is_finite()).then_some(seconds)
    };
    let (days, time) = text.split_once('T').unwrap_or((text, ""));
    let unknown = f64::NAN;
    let days = sum(days, &[('Y', unknown), ('M', unknown), ('W', 604_800.0), ('D', 86_400.0)])?;
    let time = sum(time, &[('H', 3600.0), ('M', 60.0), ('S', 1.0)])?;
    (text.len() > 1).then_some(days + time)
}

/// A time of day or a duration as `18:30:00`, to the millisecond, which is all that a spreadsheet keeps.
pub fn format_clock(seconds: f64) -> String {
    format_ticks((seconds * 1e3).round() as i64, 1000)
}

/// The same for a count of ticks, without rounding. `per_second` is a power of ten.
pub fn format_ticks(ticks: i64, per_second: u64) -> String {
    let (whole, fraction) = (ticks.unsigned_abs() / per_second, ticks.unsigned_abs() % per_second);
    let sign = if ticks < 0 { "-" } else { "" };
    let clock = format!("{sign}{:02}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
    match (per_second + fraction).to_string()[1..].trim_end_matches('0') {
        "" => clock,
        digits => format!("{clock}.{digits}"),
    }
}
