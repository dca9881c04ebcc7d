//! Dates and times as people write them.

use jiff::{SignedDuration, Timestamp, civil};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{number::format_number, zone::Zone};

pub const DAY: f64 = 86_400.0;
/// In English, and where they differ in German, French, Spanish, Portuguese, Italian and Dutch.
const MONTHS: [&[&str]; 12] = [
    &["january", "janvier", "enero", "janeiro", "gennaio", "januari"],
    &["february", "février", "febrero", "fevereiro", "febbraio", "februari"],
    &["march", "märz", "mrz", "mars", "marzo", "março", "maart", "mrt"],
    &["april", "avril", "abril", "aprile"],
    &["may", "mayo", "maio", "maggio", "mei"],
    &["june", "juin", "junio", "junho", "giugno"],
    &["july", "juillet", "julio", "julho", "luglio"],
    &["augustus", "août", "agosto"],
    &["september", "septembre", "septiembre", "setembro", "settembre"],
    &["october", "oktober", "octobre", "octubre", "outubro", "ottobre"],
    &["november", "novembre", "noviembre", "novembro"],
    &["december", "dezember", "décembre", "diciembre", "dezembro", "dicembre"],
];
const WEEKDAYS: [&[&str]; 1] =
    [&["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]];

/// The order of day, month and year in a date such as 01/02/03.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum DateOrder {
    #[default]
    #[serde(alias = "day_first", alias = "DMY")]
    Dmy,
    #[serde(alias = "month_first", alias = "MDY")]
    Mdy,
    #[serde(alias = "year_first", alias = "YMD")]
    Ymd,
}

/// A cell that is a date in at least one order.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct WrittenDate {
    /// Seconds since 1970 on the clock that it is written in, under each `DateOrder`.
    pub by_order: [Option<f64>; 3],
    pub zone: Option<Zone>,
    /// Written with dots, which by custom puts the day first.
    pub is_dotted: bool,
    /// The month and the number of `Mar-24`, which is read as March 2024 but may be 24 March.
    pub short_month: Option<[i32; 2]>,
    pub has_short_year: bool,
}

impl WrittenDate {
    pub(super) fn exactly(seconds: f64) -> Self {
        let by_order = [Some(seconds); 3];
        Self { by_order, zone: None, is_dotted: false, short_month: None, has_short_year: false }
    }

    /// The time in this order. If it `is_past`, two digits are not a year that is still to come.
    pub fn seconds(&self, order: DateOrder, is_past: bool) -> Option<f64> {
        const CENTURY: f64 = 36_525.0 * DAY;
        let seconds = self.by_order[order as usize]?;
        // The next year is spared, for births that are expected.
        let is_ahead = || seconds > Timestamp::now().as_second() as f64 + 366.0 * DAY;
        Some(if is_past && self.has_short_year && is_ahead() { seconds - CENTURY } else { seconds })
    }
}

#[derive(Clone, Copy)]
enum DatePart {
    Digits { value: i32, length: usize },
    Month(i32),
}

impl DatePart {
    /// Two digits are a year from 1969 to 2068, as in POSIX.
    fn year(self) -> Option<i32> {
        match self {
            Self::Digits { value, length: 4 } if value >= 1000 => Some(value),
            Self::Digits { value, length: 2 } => Some(value + if value < 69 { 2000 } else { 1900 }),
            _ => None,
        }
    }

    fn day_or_month(self) -> Option<i32> {
        match self {
            Self::Digits { value, length: 1 | 2 } | Self::Month(value) => Some(value),
            Self::Digits { .. } => None,
        }
    }
}

/// What is left of a cell.
struct DateCursor<'a>(&'a str);

impl<'a> DateCursor<'a> {
    fn take_while(&mut self, test: impl Fn(&u8) -> bool) -> &'a str {
        let (taken, rest) = self.0.split_at(self.0.bytes().take_while(test).count());
        self.0 = rest;
        taken
    }

    fn eat(&mut self, prefix: &str) -> bool {
        let start = self.0.as_bytes().get(..prefix.len());
        let found = start.is_some_and(|start| start.eq_ignore_ascii_case(prefix.as_bytes()));
        if found {
            self.0 = &self.0[prefix.len()..];
        }
        found
    }

    fn eat_any(&mut self, prefixes: &[&'static str]) -> Option<&'static str> {
        prefixes.iter().copied().find(|prefix| self.eat(prefix))
    }

    fn skip_spaces(&mut self) {
        self.take_while(|byte| matches!(byte, b' ' | b','));
    }

    /// Takes a word that is three or more letters of a name, and gives its group's number from 1.
    fn name(&mut self, groups: &[&[&str]]) -> Option<i32> {
        let mut ahead = DateCursor(self.0);
        let word = ahead.take_while(|byte| byte.is_ascii_alphabetic() || !byte.is_ascii());
        if word.len() < 3 {
            return None;
        }
        // Comparing the first letter alone is far quicker, and most words are no names.
        let initial = word.as_bytes()[0].to_ascii_lowercase();
        let starts = |name: &&str| name.as_bytes()[0] == initial && DateCursor(name).eat(word);
        let found = groups.iter().position(|names| names.iter().any(starts))?;
        self.0 = ahead.0;
        Some(found as i32 + 1)
    }

    /// What stands between two parts. Digits may touch a month's name, as in `15JAN2024`.
    fn separator(&mut self, before: DatePart) -> Option<&'static str> {
        const SEPARATORS: [&str; 10] = ["-", "/", ". ", ".", ", ", " of ", " de ", " ", "年", "月"];
        let touches = match before {
            DatePart::Digits { .. } => self.0.starts_with(|c: char| c.is_ascii_alphabetic()),
            DatePart::Month(_) => self.0.starts_with(|c: char| c.is_ascii_digit()),
        };
        self.eat_any(&SEPARATORS).or(touches.then_some(""))
    }

    fn part(&mut self) -> Option<DatePart> {
        let digits = self.take_while(u8::is_ascii_digit);
        if digits.is_empty() {
            return self.name(&MONTHS).map(DatePart::Month);
        }
        if self.0.starts_with(char::is_alphabetic) {
            self.eat_any(&["st", "nd", "rd", "th"]);
        }
        Some(DatePart::Digits { value: digits.parse().ok()?, length: digits.len() })
    }

    fn below(&mut self, limit: u8) -> Option<f64> {
        let digits = self.take_while(u8::is_ascii_digit);
        digits.parse::<u8>().ok().filter(|&value| value < limit).map(f64::from)
    }

    /// All the rest, as seconds after midnight and their zone.
    fn time(&mut self) -> Option<(f64, Option<Zone>)> {
        self.skip_spaces();
        if self.0.is_empty() {
            return Some((0.0, None));
        }
        self.eat_any(&["T", "at ", ":"]);
        let mut hour = self.below(25)?;
        let mut seconds = 0.0;
        let has_minutes = self.eat_any(&[":", "."]).is_some();
        if has_minutes {
            seconds = 60.0 * self.below(60)?;
            if self.eat_any(&[":", "."]).is_some() {
                seconds += self.below(61)?;
                if self.eat_any(&[".", ","]).is_some() {
                    let digits = self.take_while(u8::is_ascii_digit);
                    seconds += digits.parse::<f64>().ok()? / 10f64.powi(digits.len() as i32);
                }
            }
        }
        self.skip_spaces();
        // `America/Lima` is no morning.
        let half = (!self.0.contains('/') || self.0.contains(' '))
            .then(|| self.eat_any(&["am", "a.m.", "pm", "p.m."]));
        match half.flatten() {
            Some(half) if hour <= 12.0 => {
                hour = hour % 12.0 + if half.starts_with('p') { 12.0 } else { 0.0 };
            }
            None if has_minutes => {}
            _ => return None,
        }
        self.skip_spaces();
        let zone = if self.0.is_empty() { None } else { Some(Zone::after_time(self.0)?) };
        Some((3600.0 * hour + seconds, zone))
    }
}

pub fn parse_date(text: &str) -> Option<WrittenDate> {
    parse_date_then_time(text).or_else(|| parse_date_then_time(&rearranged(text)?))
}

/// Rewrites ISO 8601's `20240315T183000Z`, and C's `Fri Mar 15 18:30:00 2024`, whose year is last.
fn rearranged(text: &str) -> Option<String> {
    let is_digits = |part: &[u8]| part.iter().all(u8::is_ascii_digit);
    if let Some((start, b"T", clock)) =
        text.as_bytes().get(..15).map(|start| (&start[..8], &start[8..9], &start[9..]))
        && is_digits(start)
        && is_digits(clock)
    {
        let [year, month, day_and_hour, minute, rest] =
            [0..4, 4..6, 6..11, 11..13, 13..text.len()].map(|part| &text[part]);
        return Some(format!("{year}-{month}-{day_and_hour}:{minute}:{rest}"));
    }
    let (rest, year) = text.split_at_checked(text.len().checked_sub(4)?)?;
    let rest = rest.strip_suffix(' ').filter(|_| is_digits(year.as_bytes()))?;
    let (day, time) = rest.split_at(rest[..rest.find(':')?].rfind(' ')?);
    Some(format!("{} {year}{time}", day.replace("  ", " ")))
}

fn parse_date_then_time(text: &str) -> Option<WrittenDate> {
    use DatePart::{Digits, Month};
    let mut rest = DateCursor(text);
    if rest.name(&WEEKDAYS).is_some() {
        rest.skip_spaces();
    }
    let first = rest.part()?;
    let separator = rest.separator(first)?;
    let second = rest.part()?;
    let second_separator = rest.separator(second);
    if let ("", Month(month), "-" | " ", Digits { value, length: 2 }) =
        (rest.0, first, separator, second)
    {
        let start = WrittenDate::exactly(midnight(second.year()?, month, 1)?);
        return Some(WrittenDate {
            short_month: Some([month, value]),
            has_short_year: true,
            ..start
        });
    }
    if rest.0.is_empty() {
        return month_alone(first, separator, second).map(WrittenDate::exactly);
    }
    let second_separator = second_separator?;
    let third = rest.part()?;
    rest.eat("日");
    let (time, zone) = rest.time()?;
    let at = |year: DatePart, month: DatePart, day: DatePart| {
        Some(midnight(year.year()?, month.day_or_month()?, day.day_or_month()?)? + time)
    };
    let has_short_year =
        ![first, third].iter().any(|part| matches!(part, Digits { length: 4, .. }));
    let seconds = match (first, second, third) {
        (_, _, Month(_)) | (Month(_), Month(_), _) => None,
        (Month(_), ..) => at(third, first, second),
        (Digits { length: 4, .. }, Month(_), _) => at(first, second, third),
        (_, Month(_), _) => at(third, second, first),
        _ if separator == "年" => at(first, second, third),
        _ if separator != second_separator || matches!(separator, " " | ", ") => None,
        (Digits { length: 4, .. }, ..) => at(first, second, third),
        _ => {
            let is_dotted = separator.starts_with('.');
            let by_order =
                [at(third, second, first), at(third, first, second), at(first, second, third)];
            // 1.2.10 is a version.
            let is_version = is_dotted
                && matches!((second, third), (Digits { length: 1, .. }, Digits { length: 2, .. }));
            return (by_order != [None; 3] && !is_version).then_some(WrittenDate {
                by_order,
                zone,
                is_dotted,
                short_month: None,
                has_short_year,
            });
        }
    };
    Some(WrittenDate { zone, has_short_year, ..WrittenDate::exactly(seconds?) })
}

/// `2024-03`, `03/2024` or `March 2024`, as the first of the month.
fn month_alone(first: DatePart, separator: &str, second: DatePart) -> Option<f64> {
    use DatePart::{Digits, Month};
    let (year, month) = match (first, separator, second) {
        (Month(month), _, Digits { value, length: 4 }) => (value, month),
        (Digits { value, length: 4 }, "-" | "/", Digits { length: 2, .. })
        | (Digits { value, length: 4 }, "年", _)
        | (Digits { value, length: 4 }, _, Month(_)) => (value, second.day_or_month()?),
        (_, "-" | "/", Digits { value, length: 4 }) => (value, first.day_or_month()?),
        _ => return None,
    };
    midnight(year, month, 1).filter(|_| (1700..2200).contains(&year))
}

pub fn midnight(year: i32, month: i32, day: i32) -> Option<f64> {
    let date =
        civil::Date::new(year.try_into().ok()?, month.try_into().ok()?, day.try_into().ok()?);
    Some(date.ok()?.duration_since(civil::Date::constant(1970, 1, 1)).as_secs() as f64)
}

/// RFC 3339 with a `Z`, to the microsecond; the date alone at midnight.
pub fn format_datetime(seconds: f64) -> String {
    format_time_in(seconds, Some(Zone::Utc))
}

/// The same for a time on the clock of `zone`, with its offset if that is known.
pub fn format_time_in(seconds: f64, zone: Option<Zone>) -> String {
    format_time(seconds, zone, seconds % DAY == 0.0)
}

/// The same with the time of day even at midnight.
pub fn format_clock_time(seconds: f64, zone: Option<Zone>) -> String {
    format_time(seconds, zone, false)
}

fn format_time(seconds: f64, zone: Option<Zone>, is_date: bool) -> String {
    let whole = seconds.floor();
    let microseconds = (((seconds - whole) * 1e6).round() as i32).min(999_999);
    let since_1970 = SignedDuration::new(whole.clamp(-1e15, 1e15) as i64, 1000 * microseconds);
    let Ok(time) = civil::datetime(1970, 1, 1, 0, 0, 0, 0).checked_add(since_1970) else {
        return format_number(seconds);
    };
    // Until about 1900, zones had offsets with seconds, which RFC 3339 cannot write.
    let offset = zone.and_then(|zone| zone.offset(seconds)).filter(|offset| offset % 60 == 0);
    match offset {
        _ if is_date => time.date().to_string(),
        _ if zone == Some(Zone::Utc) => format!("{time}Z"),
        Some(offset) => format!("{time}{}", Zone::Offset(offset)),
        None => time.to_string(),
    }
}
