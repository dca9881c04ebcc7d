//! What people write on a job or a version, to find it again.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::request::Request;
use crate::problem::{Problem, Result};

const LONGEST_NOTES: usize = 10_000;
const MOST_TAGS: usize = 50;
const LONGEST_TAG: usize = 128;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Notes {
    /// Free text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub notes: Option<String>,
    /// Words that lists can be filtered by.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
}

impl Notes {
    /// Tags lose the spaces around them and their repeats.
    pub fn new(notes: Option<&str>, given_tags: &[String]) -> Result<Self> {
        let length = notes.map_or(0, |notes| notes.chars().count());
        if length > LONGEST_NOTES {
            let given = format_args!("{length} characters long");
            return Err(Problem::invalid("notes", given, format_args!("at most {LONGEST_NOTES}")));
        }
        if notes.is_some_and(|notes| notes.contains('\0')) {
            return Err(Problem::invalid("notes", "text with a NUL character", "text without"));
        }
        if given_tags.len() > MOST_TAGS {
            let given = format_args!("a list of {}", given_tags.len());
            return Err(Problem::invalid("tags", given, format_args!("at most {MOST_TAGS}")));
        }
        let mut tags: Vec<String> = Vec::new();
        for (position, tag) in given_tags.iter().map(|tag| tag.trim()).enumerate() {
            check_tag(&format!("tags[{position}]"), tag)?;
            if !tags.iter().any(|known| known == tag) {
                tags.push(tag.to_owned());
            }
        }
        Ok(Self { notes: notes.filter(|notes| !notes.is_empty()).map(str::to_owned), tags })
    }

    pub fn of(request: &Request) -> Result<Self> {
        Self::new(request.notes.as_deref(), request.tags.as_deref().unwrap_or_default())
    }
}

/// Commas part the tags in a filter and on the command line.
pub fn check_tag(field: &str, tag: &str) -> Result<()> {
    let is_odd = |character: char| character == ',' || character.is_control();
    if (1..=LONGEST_TAG).contains(&tag.chars().count()) && !tag.contains(is_odd) {
        return Ok(());
    }
    let given = format!("{:?}", tag.chars().take(LONGEST_TAG + 1).collect::<String>());
    let allowed = format_args!("1 to {LONGEST_TAG} printable characters without a comma");
    Err(Problem::invalid(field, given, allowed))
}
