//! Ids, the names that users choose, and references to a model's versions.

use std::{fmt, time::Duration};

use jiff::Timestamp;

use crate::problem::{Code, Problem, Result};

pub(super) const DATASET_PREFIX: &str = "ds_";
pub(super) const JOB_PREFIX: &str = "job_";
pub(super) const KEY_PREFIX: &str = "key_";

/// The alias that a bare model name stands for.
pub const DEFAULT_ALIAS: &str = "default";

const LONGEST_NAME: usize = 128;
const RESERVED: [&str; 2] = ["import", "latest"];

/// The time in 14 hex digits, so that ids sort by age, and then 40 random bits.
pub(super) fn new_id(prefix: &str) -> String {
    let random = rand::random::<u64>() >> 24;
    format!("{prefix}{:014x}{random:010x}", Timestamp::now().as_microsecond())
}

/// How long ago `id` was made, if it is one of [`new_id`]'s.
pub(super) fn age_of(id: &str, prefix: &str) -> Option<Duration> {
    let digits = id.strip_prefix(prefix).filter(|digits| digits.len() == 24)?;
    let made = i64::from_str_radix(digits.get(..14)?, 16).ok()?;
    let age = Timestamp::now().as_microsecond() - made;
    Some(Duration::from_micros(age.max(0).cast_unsigned()))
}

fn is_name_character(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '-' | '.') || is_mark(character)
}

/// Accents and viramas are parts of letters that are not alphabetic themselves.
fn is_mark(character: char) -> bool {
    use unicode_segmentation::UnicodeSegmentation;
    !character.is_ascii() && format!("a{character}").graphemes(true).count() == 1
}

/// Whether `text` could be a name or an id. Anything else is not worth a query.
pub(super) fn is_plausible(text: &str) -> bool {
    (1..=LONGEST_NAME).contains(&text.chars().count()) && text.chars().all(is_name_character)
}

/// Refuses a name for a dataset or a model, as the value of `field`.
pub fn check_name(field: &str, name: &str) -> Result<()> {
    let allowed = if !is_plausible(name) {
        format!("1 to {LONGEST_NAME} letters, digits, `_`, `-` and `.`")
    } else if [DATASET_PREFIX, JOB_PREFIX, KEY_PREFIX].iter().any(|prefix| name.starts_with(prefix))
    {
        "a name that does not start with `ds_`, `job_` or `key_`, as ids do".to_owned()
    } else if RESERVED.contains(&name) {
        "something other than the reserved words `import` and `latest`".to_owned()
    } else if name.chars().all(|character| character == '.') {
        "more than dots, which URLs drop".to_owned()
    } else {
        return Ok(());
    };
    Err(Problem::invalid(field, format_args!("`{}`", shortened(name)), allowed))
}

pub(super) fn check_alias(alias: &str) -> Result<()> {
    check_name("alias", alias)?;
    if alias.starts_with(char::is_alphabetic) {
        return Ok(());
    }
    Err(Problem::invalid("alias", format_args!("`{alias}`"), "a name that starts with a letter"))
}

/// The valid name nearest to `text`, such as a file's name or `DATASET-TARGET`.
pub fn make_name(text: &str) -> String {
    let words =
        text.split(|character| !is_name_character(character)).filter(|word| !word.is_empty());
    let name: String = words.collect::<Vec<_>>().join("_").chars().take(LONGEST_NAME - 1).collect();
    if check_name("name", &name).is_ok() { name } else { format!("_{name}") }
}

/// Users' text, cut to a length that suits a message.
pub(super) fn shortened(text: &str) -> String {
    text.chars().take(LONGEST_NAME + 1).collect()
}

pub(super) fn not_found(kind: &str, reference: &str, hint: &str) -> Problem {
    Problem::new(Code::NotFound, format!("There is no {kind} `{}`.{hint}", shortened(reference)))
}

/// `name`, `name@3`, `name@latest` or `name@alias`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ModelRef<'a> {
    pub name: &'a str,
    pub selector: Selector<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Selector<'a> {
    Version(u64),
    Latest,
    Alias(&'a str),
}

impl<'a> ModelRef<'a> {
    pub fn parse(text: &'a str) -> Self {
        let (name, selector) = match text.split_once('@') {
            None => (text, Selector::Alias(DEFAULT_ALIAS)),
            Some((name, "latest")) => (name, Selector::Latest),
            Some((name, rest)) => {
                (name, rest.parse().map_or(Selector::Alias(rest), Selector::Version))
            }
        };
        Self { name, selector }
    }
}

impl fmt::Display for Selector<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Version(version) => version.fmt(formatter),
            Self::Latest => formatter.write_str("latest"),
            Self::Alias(alias) => formatter.write_str(alias),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn takes_names_in_any_script() {
        for name in ["houses", "房价", "मूल्य", "cafe\u{301}", "v1.2-final_b", "7"] {
            assert_eq!(check_name("name", name), Ok(()), "{name}");
        }
        for name in ["", "a b", "a/b", "a@1", "a\0", "..", "ds_1", "job_x", "import", "latest"] {
            assert_eq!(check_name("name", name).unwrap_err().code, Code::InvalidField, "{name}");
        }
    }

    #[test]
    fn makes_any_text_a_valid_name() {
        assert_eq!(make_name("houses-Price ($)"), "houses-Price");
        assert_eq!(make_name("job_ads-salary"), "_job_ads-salary");
        for text in ["", "..", "latest", "%%", &"长".repeat(300)] {
            assert_eq!(check_name("name", &make_name(text)), Ok(()), "{text}");
        }
    }

    #[test]
    fn reads_each_form_of_reference() {
        let selector = |text| ModelRef::parse(text).selector;
        assert_eq!(selector("price"), Selector::Alias("default"));
        assert_eq!(selector("price@3"), Selector::Version(3));
        assert_eq!(selector("price@latest"), Selector::Latest);
        assert_eq!(selector("price@stable"), Selector::Alias("stable"));
    }

    #[test]
    fn knows_the_age_of_its_own_ids_only() {
        assert!(age_of(&new_id("ds_"), "ds_").unwrap() < Duration::from_secs(60));
        assert_eq!(age_of("ds_photos", "ds_"), None);
    }
}
