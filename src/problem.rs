//! Errors and warnings as users see them: RFC 9457 problem objects over one table of codes.

use std::{collections::HashSet, error::Error, fmt, io};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// A result whose failure can be shown to the user as it is.
pub type Result<T, E = Problem> = std::result::Result<T, E>;

macro_rules! codes {
    ($($code:ident = $status:literal $title:literal,)*) => {
        /// What went wrong, for programs to match on.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
        #[serde(rename_all = "snake_case")]
        pub enum Code {
            $(#[doc = $title] $code,)*
        }

        impl Code {
            fn status_and_title(self) -> (u16, &'static str) {
                match self {
                    $(Self::$code => ($status, $title),)*
                }
            }
        }
    };
}

codes! {
    MalformedRequest = 400 "The request could not be read",
    Unauthorized = 401 "A valid key is needed",
    Forbidden = 403 "Not allowed",
    NotFound = 404 "Not found",
    MethodNotAllowed = 405 "Method not allowed",
    NotAcceptable = 406 "The answer has no such form",
    Timeout = 408 "The request arrived too slowly",
    Conflict = 409 "In conflict with what is stored",
    Cancelled = 409 "Cancelled",
    TooLarge = 413 "Too large",
    UnsupportedFormat = 415 "Unsupported format",
    InvalidField = 422 "Invalid field or parameter",
    UnreadableFile = 422 "The file could not be read as a table",
    UnknownColumn = 422 "No such column",
    InvalidValue = 422 "A cell could not be used",
    UnsuitableData = 422 "The data does not suit the request",
    Diverged = 422 "The fit diverged",
    MemoryLimit = 422 "The job needs more memory than is allowed",
    ImportFailed = 422 "The table could not be fetched",
    Overloaded = 429 "Too much work is waiting",
    Internal = 500 "Internal error",
    Damaged = 500 "Stored data is damaged",
    Unavailable = 503 "Temporarily unavailable",
    StorageFull = 507 "The storage is full",
}

/// An error, as RFC 9457 describes it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Problem {
    /// The HTTP status that goes with `code`.
    pub status: u16,
    pub title: Box<str>,
    /// What was given, and what is allowed.
    pub detail: String,
    pub code: Code,
    /// The request field or query parameter at fault, such as `params.lambda`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
    /// The data row at fault, counted from 1 without the header.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub row: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub column: Option<String>,
}

impl Problem {
    pub fn new(code: Code, detail: impl Into<String>) -> Self {
        let (status, title) = code.status_and_title();
        let detail = detail.into();
        Self { status, title: title.into(), detail, code, field: None, row: None, column: None }
    }

    /// The one sentence for a bad field: "`params.k` is 0, but must be at least 1."
    pub fn invalid(field: &str, given: impl fmt::Display, allowed: impl fmt::Display) -> Self {
        Self::new(Code::InvalidField, format!("`{field}` is {given}, but must be {allowed}."))
            .in_field(field)
    }

    /// Refuses a column name, and offers the nearest of `names`.
    pub fn unknown_column<'a>(name: &str, names: impl IntoIterator<Item = &'a str>) -> Self {
        let detail = format!("There is no column `{name}`.{}", did_you_mean(name, names));
        Self::new(Code::UnknownColumn, detail).in_column(name)
    }

    /// A failure that no request should be able to cause.
    pub fn internal(cause: impl fmt::Display) -> Self {
        Self::new(Code::Internal, cause.to_string())
    }

    /// The problem that a library wrapped in `error`, if there is one.
    pub fn behind(error: &(dyn Error + 'static)) -> Option<Self> {
        causes(error).find_map(|cause| cause.downcast_ref().cloned())
    }

    #[must_use]
    pub fn in_field(self, field: impl Into<String>) -> Self {
        Self { field: Some(field.into()), ..self }
    }

    /// `row` is counted from 1 without the header.
    #[must_use]
    pub fn in_row(self, row: u64) -> Self {
        Self { row: Some(row), ..self }
    }

    #[must_use]
    pub fn in_column(self, column: impl Into<String>) -> Self {
        Self { column: Some(column.into()), ..self }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.detail)
    }
}

impl Error for Problem {}

/// Lets a problem pass through a `Read` or `Write` and come out unchanged.
impl From<Problem> for io::Error {
    fn from(problem: Problem) -> Self {
        Self::other(problem)
    }
}

impl From<io::Error> for Problem {
    fn from(error: io::Error) -> Self {
        use io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
        error.downcast::<Self>().unwrap_or_else(|error| match error.kind() {
            StorageFull | QuotaExceeded | FileTooLarge => Self::new(
                Code::StorageFull,
                "The server's disk is full. Nothing was stored; try again when there is room.",
            ),
            _ => Self::internal(error),
        })
    }
}

/// `error`, and then what caused it, down to the root.
pub fn causes<'a>(
    error: &'a (dyn Error + 'static),
) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(Some(error), |&cause| cause.source())
}

/// Refuses `field` with [`Problem::invalid`] unless its value, if it has one, passes `test`.
pub fn require<T: fmt::Display + Copy>(
    field: &str,
    value: Option<T>,
    allowed: &str,
    test: impl FnOnce(T) -> bool,
) -> Result<()> {
    match value {
        Some(value) if !test(value) => Err(Problem::invalid(field, value, allowed)),
        _ => Ok(()),
    }
}

/// A sentence, with a space before it, that offers the name that `given` is likeliest to be a slip
/// for. Empty when it resembles none.
pub fn did_you_mean<'a>(given: &str, names: impl IntoIterator<Item = &'a str>) -> String {
    // The comparison is quadratic in length, so only the start of a name takes part.
    let start = |name: &str| name.chars().take(64).collect::<String>().to_lowercase();
    let given = start(given);
    names
        .into_iter()
        .filter_map(|name| Some((remoteness(&given, &start(name))?, name)))
        .min_by_key(|&(remoteness, _)| remoteness)
        .map_or_else(String::new, |(_, name)| format!(" Did you mean `{name}`?"))
}

/// How far one name is from another, unless it is too far to be meant: misspellings come first, and
/// then names that begin with the other or have all its words.
fn remoteness(given: &str, name: &str) -> Option<(bool, usize)> {
    fn words(name: &str) -> Vec<&str> {
        name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect()
    }
    let mut both = [words(given), words(name)].map(|words| (words.concat(), words));
    both.sort_by_key(|(letters, _)| letters.chars().count());
    let [(short, few), (long, many)] = &both;
    let (edits, length) = (strsim::osa_distance(short, long), short.chars().count());
    // Any two names of one or two letters are an edit or two apart.
    let allowed = if length > 2 { (length / 4).max(1) } else { 0 };
    let is_swapped = length == 2 && short.chars().rev().eq(long.chars());
    if length > 0 && edits <= allowed || is_swapped {
        return Some((false, edits));
    }
    let is_part = long.starts_with(short) || few.iter().all(|word| many.contains(word));
    (length > 2 && is_part).then_some((true, edits))
}

/// A decision that fitd took on the user's behalf.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Warning {
    pub code: String,
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub column: Option<String>,
}

impl Warning {
    pub fn new(code: &str, message: impl Into<String>) -> Self {
        Self { code: code.to_owned(), message: message.into(), column: None }
    }

    #[must_use]
    pub fn in_column(self, column: impl Into<String>) -> Self {
        Self { column: Some(column.into()), ..self }
    }

    /// Adds those of a batch's warnings whose code and column are not yet `known`.
    pub fn add_new(known: &mut Vec<Self>, mut found: Vec<Self>) {
        if !found.is_empty() {
            let old: HashSet<_> = known.iter().map(|old| (&old.code, &old.column)).collect();
            found.retain(|new| !old.contains(&(&new.code, &new.column)));
            known.append(&mut found);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn offers_the_nearest_name() {
        assert_eq!(did_you_mean("Prise", ["size", "price", "rooms"]), " Did you mean `price`?");
        assert_eq!(did_you_mean("price", []), "");
        let names = ["forest", "decomposition", "logistic", "id", "x", "Floor Area", "mileage"];
        for (given, meant) in [
            ("forrest", "forest"),
            ("random_forest", "forest"),
            ("logistic_regression", "logistic"),
            ("decomp", "decomposition"),
            ("di", "id"),
            ("X", "x"),
            ("floor_area", "Floor Area"),
            ("area", "Floor Area"),
        ] {
            assert_eq!(did_you_mean(given, names), format!(" Did you mean `{meant}`?"));
        }
        for given in ["forecast", "recommend", "z", "is", "age", "", "?", "lightgbm"] {
            assert_eq!(did_you_mean(given, names), "", "{given}");
        }
    }

    #[test]
    fn survives_a_trip_through_io() {
        let problem = Problem::invalid("k", 0, "at least 1").in_row(3);
        assert_eq!(Problem::from(io::Error::from(problem.clone())), problem);
        assert_eq!(Problem::from(io::Error::from(io::ErrorKind::StorageFull)).status, 507);
    }
}
