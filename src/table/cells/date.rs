//! Dates and times as people write them. A time without an offset is taken as UTC.

use jiff::{Timestamp, civil};

const DAY: f64 = 86_400.0;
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

/// A cell that is a date in at least one order.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Date {
    /// Seconds since 1970 under each `DateOrder`.
    pub by_order: [Option<f64>; 3],
    /// Written with dots, which by custom puts the day first.
    pub is_dotted: bool,
}

impl Date {
    pub(super) fn exactly(seconds: f64) -> Self {
        Self { by_order: [Some(seconds); 3], is_dotted: false }
    }
}

#[derive(Clone, Copy)]
enum Part {
    Digits { value: i32, length: usize },
    Month(i32),
}

impl Part {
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
struct Rest<'a>(&'a str);

impl<'a> Rest<'a> {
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
        let mut ahead = Rest(self.0);
        let word = ahead.take_while(|byte| byte.is_ascii_alphabetic() || !byte.is_ascii());
        if word.len() < 3 {
            return None;
        }
        let found =
            groups.iter().position(|names| names.iter().any(|name| Rest(name).eat(word)))?;
        self.0 = ahead.0;
        Some(found as i32 + 1)
    }

    /// What stands between two parts. Digits may touch a month's name, as in `15JAN2024`.
    fn separator(&mut self, before: Part) -> Option<&'static str> {
        const SEPARATORS: [&str; 10] = ["-", "/", ". ", ".", ", ", " of ", " de ", " ", "年", "月"];
        let touches = match before {
            Part::Digits { .. } => self.0.starts_with(|c: char| c.is_ascii_alphabetic()),
            Part::Month(_) => self.0.starts_with(|c: char| c.is_ascii_digit()),
        };
        self.eat_any(&SEPARATORS).or(touches.then_some(""))
    }

    fn part(&mut self) -> Option<Part> {
        let digits = self.take_while(u8::is_ascii_digit);
        if digits.is_empty() {
            return self.name(&MONTHS).map(Part::Month);
        }
        if self.0.starts_with(char::is_alphabetic) {
            self.eat_any(&["st", "nd", "rd", "th"]);
        }
        Some(Part::Digits { value: digits.parse().ok()?, length: digits.len() })
    }

    fn below(&mut self, limit: u8) -> Option<f64> {
        let digits = self.take_while(u8::is_ascii_digit);
        digits.parse::<u8>().ok().filter(|&value| value < limit).map(f64::from)
    }

    /// All the rest, as seconds after midnight UTC.
    fn time(&mut self) -> Option<f64> {
        self.skip_spaces();
        if self.0.is_empty() {
            return Some(0.0);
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
        match self.eat_any(&["am", "a.m.", "pm", "p.m."]) {
            Some(half) if hour <= 12.0 => {
                hour = hour % 12.0 + if half.starts_with('p') { 12.0 } else { 0.0 };
            }
            None if has_minutes => {}
            _ => return None,
        }
        let offset = self.offset()?;
        self.0.is_empty().then_some(3600.0 * hour + seconds - offset)
    }

    fn offset(&mut self) -> Option<f64> {
        self.skip_spaces();
        self.eat_any(&["Z", "UTC", "GMT"]);
        let Some(sign) = self.eat_any(&["+", "-"]) else { return Some(0.0) };
        let digits = self.take_while(u8::is_ascii_digit);
        let (hours, minutes) = match digits.len() {
            4 => (Rest(&digits[..2]).below(24)?, Rest(&digits[2..]).below(60)?),
            _ => (Rest(digits).below(24)?, if self.eat(":") { self.below(60)? } else { 0.0 }),
        };
        Some((3600.0 * hours + 60.0 * minutes) * if sign == "-" { -1.0 } else { 1.0 })
    }
}

pub fn parse_date(text: &str) -> Option<Date> {
    use Part::{Digits, Month};
    let mut rest = Rest(text);
    if rest.name(&WEEKDAYS).is_some() {
        rest.skip_spaces();
    }
    let first = rest.part()?;
    let separator = rest.separator(first)?;
    let second = rest.part()?;
    let second_separator = rest.separator(second);
    if rest.0.is_empty() {
        return month_alone(first, separator, second).map(Date::exactly);
    }
    let second_separator = second_separator?;
    let third = rest.part()?;
    rest.eat("日");
    let time = rest.time()?;
    let at = |year: Part, month: Part, day: Part| {
        Some(midnight(year.year()?, month.day_or_month()?, day.day_or_month()?)? + time)
    };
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
            return (by_order != [None; 3] && !is_version).then_some(Date { by_order, is_dotted });
        }
    };
    seconds.map(Date::exactly)
}

/// `2024-03`, `03/2024` or `March 2024`, as the first of the month.
fn month_alone(first: Part, separator: &str, second: Part) -> Option<f64> {
    use Part::{Digits, Month};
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

/// A number in a date column: a year, `20240131`, or seconds or milliseconds since 1970. Their
/// ranges do not overlap for times from 1974 on.
pub fn time_from_number(value: f64) -> Option<f64> {
    let whole = (value.fract() == 0.0).then_some(value as i32);
    match value {
        1000.0..3000.0 => midnight(whole?, 1, 1),
        1e7..3e7 => midnight(whole? / 10_000, whole? / 100 % 100, whole? % 100),
        1e8..1e10 => Some(value),
        1e11..1e13 => Some(value / 1000.0),
        _ => None,
    }
}

/// RFC 3339 in UTC, to the microsecond; the date alone at midnight.
pub fn format_datetime(seconds: f64) -> String {
    let whole = seconds.floor();
    let microseconds = (((seconds - whole) * 1e6).round() as i32).min(999_999);
    match Timestamp::new(whole as i64, 1000 * microseconds) {
        Ok(time) if seconds % DAY == 0.0 => time.strftime("%Y-%m-%d").to_string(),
        Ok(time) => time.to_string(),
        Err(_) => super::format_number(seconds),
    }
}

/// A time of day, or a duration, as `18:30:00`.
pub fn format_clock(seconds: f64) -> String {
    let (sign, whole) = (if seconds < 0.0 { "-" } else { "" }, seconds.abs().round() as u64);
    format!("{sign}{:02}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60)
}
