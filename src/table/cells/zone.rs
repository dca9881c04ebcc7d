//! Time zones, and moving a time from one clock to another.
//!
//! A time on a clock is held as the seconds since that clock showed midnight on 1 January 1970, with
//! 86,400 to every day. Its hour and weekday then follow by division.

use std::{fmt, sync::LazyLock};

use jiff::{
    Timestamp,
    tz::{self, Offset, TimeZone},
};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

use super::text::excerpt;

/// The names of the bundled IANA database, sorted without regard to case.
static NAMES: LazyLock<Vec<String>> = LazyLock::new(|| {
    let mut names: Vec<String> = tz::db().available().map(|name| name.to_string()).collect();
    names.sort_by_key(|name| name.to_ascii_lowercase());
    names
});

/// The abbreviations that have one meaning in practice, by their offset in minutes. `CST`, `IST`
/// and `BST` each have several.
#[rustfmt::skip]
const ABBREVIATIONS: [(i32, &[&str]); 18] = [
    (-600, &["HST"]), (-540, &["AKST"]), (-480, &["PST", "AKDT"]), (-420, &["MST", "PDT"]),
    (-360, &["MDT"]), (-300, &["EST", "CDT"]), (-240, &["EDT"]), (0, &["WET"]),
    (60, &["CET", "MEZ", "WEST"]), (120, &["CEST", "MESZ", "EET", "SAST"]), (180, &["EEST", "MSK"]),
    (480, &["HKT", "SGT", "AWST"]), (540, &["JST", "KST"]), (570, &["ACST"]), (600, &["AEST"]),
    (660, &["AEDT"]), (720, &["NZST"]), (780, &["NZDT"]),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Zone {
    /// `Z` or `UTC`, which tell the instant but not where on earth it was. `+00:00` is an offset.
    Utc,
    /// Seconds east of Greenwich.
    Offset(i32),
    /// A name of the IANA database, such as `Europe/Berlin`.
    Named(&'static str),
    /// An abbreviation whose offset is unknown, such as `CST`, padded with spaces.
    Abbreviation([u8; 4]),
}

impl Zone {
    /// A zone as an option or a file's schema gives it: a name of the database, or an offset.
    pub fn from_name(text: &str) -> Option<Self> {
        let lower = text.to_ascii_lowercase();
        if matches!(&*lower, "z" | "utc" | "gmt" | "etc/utc" | "etc/gmt") {
            return Some(Self::Utc);
        }
        let compare =
            |name: &String| name.bytes().map(|b| b.to_ascii_lowercase()).cmp(lower.bytes());
        let named = || NAMES.binary_search_by(compare).ok().map(|found| Self::Named(&NAMES[found]));
        // In a query string, a plus sign turns into a space.
        parse_offset(&text.replacen(' ', "+", 1)).map(Self::Offset).or_else(named)
    }

    /// All that follows a time of day: `Z`, `-0500`, `EST`, `Europe/Berlin`, or an offset and then a
    /// name, as in `+01:00[Europe/Berlin]` and `GMT+0100 (Central European Time)`.
    pub(super) fn after_time(text: &str) -> Option<Self> {
        let prefixes = ["Z", "z", "UTC", "utc", "GMT", "gmt"];
        let rest = prefixes.iter().find_map(|prefix| text.strip_prefix(prefix)).unwrap_or(text);
        if rest.is_empty() {
            return Some(Self::Utc);
        }
        let rest = rest.trim_start();
        let (offset, name) = rest.split_at(rest.find([' ', '[', '(']).unwrap_or(rest.len()));
        let name = name.trim_start();
        let bracketed = name.strip_prefix('[').and_then(|name| name.strip_suffix(']'));
        let is_remark = name.is_empty() || name.starts_with('(') && name.ends_with(')');
        match (parse_offset(offset), bracketed) {
            (_, Some(name)) if offset.is_empty() && rest.len() < text.len() => {
                Self::from_name(name).map(|_| Self::Utc)
            }
            (Some(_), Some(name)) => Self::from_name(name),
            (Some(0), None) if name == "UTC" => Some(Self::Utc),
            (Some(seconds), None) => {
                let is_known = is_remark || Self::from_abbreviation(name).is_some();
                is_known.then_some(Self::Offset(seconds))
            }
            (None, _) if text.contains('/') => Self::from_name(text),
            (None, _) => Self::from_abbreviation(text.trim_matches(['(', ')'])),
        }
    }

    fn from_abbreviation(text: &str) -> Option<Self> {
        if let Some((minutes, _)) = ABBREVIATIONS.iter().find(|(_, names)| names.contains(&text)) {
            return Some(Self::Offset(60 * minutes));
        }
        let is_abbreviation = matches!(text.len(), 2..=4)
            && text.bytes().all(|byte| byte.is_ascii_uppercase())
            && (text.ends_with('T') || text == "WIB");
        is_abbreviation.then(|| {
            let mut letters = [b' '; 4];
            letters[..text.len()].copy_from_slice(text.as_bytes());
            Self::Abbreviation(letters)
        })
    }

    fn rules(self) -> Option<TimeZone> {
        match self {
            Self::Utc => Some(TimeZone::UTC),
            Self::Offset(seconds) => Offset::from_seconds(seconds).ok().map(TimeZone::fixed),
            Self::Named(name) => tz::db().get(name).ok(),
            Self::Abbreviation(_) => None,
        }
    }

    /// The offset in seconds when this zone's clock shows `time`. Of an hour that the clock shows
    /// twice, it is that of the first.
    pub fn offset(self, time: f64) -> Option<i32> {
        let ambiguous =
            self.rules()?.to_ambiguous_timestamp(Offset::UTC.to_datetime(clamped(time)));
        Some(match ambiguous.offset() {
            tz::AmbiguousOffset::Unambiguous { offset: before }
            | tz::AmbiguousOffset::Gap { before, .. }
            | tz::AmbiguousOffset::Fold { before, .. } => before.seconds(),
        })
    }

    /// Whether this zone's clock is put forward across `time`, and so never shows it.
    pub fn skips(self, time: f64) -> bool {
        let time = Offset::UTC.to_datetime(clamped(time));
        let offset = self.rules().map(|rules| rules.to_ambiguous_timestamp(time).offset());
        matches!(offset, Some(tz::AmbiguousOffset::Gap { .. }))
    }

    /// The two offsets at which this zone's clock shows `time`, if it is put back across it.
    fn fold(self, time: f64) -> Option<[Self; 2]> {
        match self.rules()?.to_ambiguous_timestamp(Offset::UTC.to_datetime(clamped(time))).offset()
        {
            tz::AmbiguousOffset::Fold { before, after } => {
                Some([before, after].map(|offset| Self::Offset(offset.seconds())))
            }
            _ => None,
        }
    }

    /// Whether `time` could be two moments in a column that is on this `clock`, or whose times were
    /// taken as written beside these `offsets`.
    pub fn is_in_doubt(clock: Option<Self>, offsets: &[Self], time: f64) -> bool {
        // Clocks are put back at night.
        let is_night = !(5.0..22.0).contains(&(time / 3600.0).rem_euclid(24.0));
        let some_fold = |fits: &dyn Fn([Self; 2]) -> bool| {
            let zones = tz::db().available().filter_map(|name| Self::from_name(name.as_str()));
            is_night && zones.filter_map(|zone| zone.fold(time)).any(fits)
        };
        match (clock, offsets) {
            (Some(zone), _) => zone.fold(time).is_some(),
            (None, [] | [_]) => false,
            (None, [Self::Abbreviation(_), Self::Abbreviation(_)]) => some_fold(&|_| true),
            (None, [Self::Offset(a), Self::Offset(b)]) if a.abs_diff(*b) <= 3600 => {
                some_fold(&|both| both.iter().all(|offset| offsets.contains(offset)))
            }
            // The times are from several places.
            (None, _) => true,
        }
    }

    /// What the clock of `other` shows when this one shows `time`. An abbreviation is known only to
    /// a zone that uses it.
    pub fn convert(self, time: f64, other: Self) -> Option<f64> {
        if self == other {
            return Some(time);
        }
        let rules = other.rules()?;
        if let Self::Abbreviation(letters) = self {
            let instant = time - f64::from(other.offset(time)?);
            let is_used = |instant| {
                rules.to_offset_info(clamped(instant)).abbreviation().as_bytes()
                    == letters.trim_ascii_end()
            };
            // The second time that the clock shows an hour, it has the other abbreviation.
            return (is_used(instant) || is_used(instant + 3600.0)).then_some(time);
        }
        let instant = time - f64::from(self.offset(time)?);
        Some(instant + f64::from(rules.to_offset(clamped(instant)).seconds()))
    }
}

/// The nearest second that jiff can hold, which ends a day before the year 10000.
fn clamped(seconds: f64) -> Timestamp {
    let (first, last) = (Timestamp::MIN.as_second(), Timestamp::MAX.as_second());
    Timestamp::from_second((seconds.floor() as i64).clamp(first, last)).unwrap_or_default()
}

/// `+01:00`, `-0500` or `+1`, in seconds.
fn parse_offset(text: &str) -> Option<i32> {
    let digits = text.strip_prefix(['+', '-'])?;
    let (hours, minutes) = match digits.split_once(':') {
        Some(parts) => parts,
        None if digits.len() == 4 => digits.split_at_checked(2)?,
        None => (digits, "0"),
    };
    let below = |digits: &str, limit: u8| {
        let is_digits = digits.bytes().all(|byte| byte.is_ascii_digit());
        digits.parse::<u8>().ok().filter(|&value| is_digits && value < limit).map(i32::from)
    };
    let seconds = 3600 * below(hours, 24)? + 60 * below(minutes, 60)?;
    Some(if text.starts_with('-') { -seconds } else { seconds })
}

impl fmt::Display for Zone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Utc => f.write_str("UTC"),
            Self::Offset(seconds) => {
                let (sign, minutes) = (if seconds < 0 { '-' } else { '+' }, seconds.abs() / 60);
                write!(f, "{sign}{:02}:{:02}", minutes / 60, minutes % 60)
            }
            Self::Named(name) => f.write_str(name),
            Self::Abbreviation(letters) => letters.trim_ascii_end().escape_ascii().fmt(f),
        }
    }
}

impl Serialize for Zone {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Zone {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        Self::from_name(&text).or_else(|| Self::from_abbreviation(&text)).ok_or_else(|| {
            D::Error::custom(format!(
                "`{}` is no time zone. Write a name such as `Europe/Berlin`, or an offset such as `-05:00`",
                excerpt(&text)
            ))
        })
    }
}
