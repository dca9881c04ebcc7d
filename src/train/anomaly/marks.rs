//! Reading a column that marks known cases, and is often mostly empty.

use serde_json::Value;

use crate::{
    model::{CaseMarks, class_name},
    problem::{Code, Problem, Result},
    prose,
    table::{Column, is_missing_word, level_key},
    train::{examples::codes, request::Request},
};

const ORDINARY_WORDS: &[&str] = &[
    "0",
    "false",
    "f",
    "no",
    "n",
    "none",
    "ok",
    "okay",
    "normal",
    "ordinary",
    "good",
    "valid",
    "clean",
    "genuine",
    "legit",
    "legitimate",
    "benign",
    "pass",
    "passed",
    "inlier",
    "false alarm",
    "false positive",
];
const ANOMALOUS_WORDS: &[&str] = &[
    "1",
    "true",
    "t",
    "yes",
    "y",
    "x",
    "anomaly",
    "anomalous",
    "outlier",
    "fraud",
    "fraudulent",
    "fault",
    "bad",
    "fail",
    "failed",
];
const UNDECIDED_WORDS: &[&str] = &[
    "pending",
    "tbd",
    "unchecked",
    "not checked",
    "unreviewed",
    "not reviewed",
    "in review",
    "under review",
    "unlabeled",
    "unlabelled",
];
const MOST_NAMED: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    Case,
    Ordinary,
    Unmarked,
}

fn is_among(words: &[&str], level: &str) -> bool {
    words.contains(&&*level_key(level))
}

/// Such as "ok" or "no fraud", but not "no power".
fn says_ordinary(level: &str) -> bool {
    let key = level_key(level);
    let is_denial = |(no, what): (&str, &str)| {
        ["no", "not", "non"].contains(&no) && ANOMALOUS_WORDS.contains(&what)
    };
    ORDINARY_WORDS.contains(&&*key) || key.split_once([' ', '-', '_']).is_some_and(is_denial)
}

/// "None" is an answer here, and no gap.
fn is_blank(level: &str) -> bool {
    is_missing_word(level) && !says_ordinary(level) || is_among(UNDECIDED_WORDS, level)
}

fn quoted(levels: &[String]) -> String {
    prose::list(&Vec::from_iter(levels.iter().take(MOST_NAMED).map(|level| format!("\"{level}\""))))
}

/// Which of the column's values are cases: those that `positive` names, or else all but the
/// ordinary ones. Those are the value of most rows, and words such as "no" or "ok".
pub fn decide(request: &Request, column: &Column) -> Result<CaseMarks> {
    let ((codes, levels), target) = (codes(column)?, column.name.to_string());
    let mut counts = vec![0; levels.len() + 1];
    codes.iter().for_each(|code| counts[levels.len().min(code as usize)] += 1);
    let counted =
        || levels.iter().zip(&counts).filter(|(level, count)| **count > 0 && !is_blank(level));
    let present = Vec::from_iter(counted().map(|(level, _)| level.clone()));
    let refuse = |code, detail: String| {
        Err(Problem::new(code, detail).in_field("positive").in_column(&*target))
    };
    let (anomalous, ordinary): (Vec<String>, Vec<String>) = if let Some(positive) =
        &request.positive
    {
        let stated = positive.as_array().map_or(std::slice::from_ref(positive), Vec::as_slice);
        let is_named =
            |level: &String, name: &Value| level_key(level) == level_key(&class_name(name));
        let absent = stated.iter().find(|name| !present.iter().any(|level| is_named(level, name)));
        if let Some(name) = absent.filter(|_| !request.inherits("positive")) {
            let detail = format!(
                "`positive` names {name}, but no row has that in `{target}`. It has {}.",
                quoted(&present)
            );
            return refuse(Code::InvalidField, detail);
        }
        present.into_iter().partition(|level| stated.iter().any(|name| is_named(level, name)))
    } else {
        let of_most =
            counted().find(|(_, count)| 2 * **count > codes.len()).map(|(level, _)| level);
        // Where most rows say "yes", the column tells which are in order, and "no" marks the cases.
        let is_inverted = of_most.is_some_and(|level| is_among(ANOMALOUS_WORDS, level));
        let is_ordinary =
            |level: &String| of_most == Some(level) || !is_inverted && says_ordinary(level);
        let (cases, others): (Vec<_>, Vec<_>) =
            present.iter().cloned().partition(|level| !is_ordinary(level));
        if others.is_empty()
            && cases.len() > 1
            && !cases.iter().all(|it| is_among(ANOMALOUS_WORDS, it))
        {
            let detail = format!(
                "`{target}` has the values {}, and does not show which mark anomalies. Name them in \
                 `positive`, as one value or a list.",
                quoted(&cases)
            );
            return refuse(Code::UnsuitableData, detail);
        }
        (cases, others)
    };
    Ok(CaseMarks { target, anomalous, ordinary })
}

/// Each row's mark, and a value that is neither known nor blank, if there is one. A yes or a no may
/// be spelt otherwise than in training.
pub fn read(marks: &CaseMarks, column: &Column) -> Result<(Vec<Mark>, Option<String>)> {
    let (codes, levels) = codes(column)?;
    let [anomalous, ordinary] = [&marks.anomalous, &marks.ordinary];
    let lists =
        |known: &[String], level: &str| known.iter().any(|it| level_key(it) == level_key(level));
    let is_inverted = anomalous.iter().any(|it| says_ordinary(it))
        || ordinary.iter().any(|it| is_among(ANOMALOUS_WORDS, it));
    let of_level = |level: &String| match level {
        _ if lists(anomalous, level) => Some(Mark::Case),
        _ if lists(ordinary, level) => Some(Mark::Ordinary),
        _ if is_blank(level) => Some(Mark::Unmarked),
        _ if is_inverted => None,
        _ if is_among(ANOMALOUS_WORDS, level) => Some(Mark::Case),
        _ => says_ordinary(level).then_some(Mark::Ordinary),
    };
    let (by_code, mut unknown) = (Vec::from_iter(levels.iter().map(of_level)), None);
    let of_row = |code: u32| match by_code.get(code as usize) {
        Some(None) => {
            unknown.get_or_insert_with(|| levels[code as usize].clone());
            Mark::Unmarked
        }
        found => found.copied().flatten().unwrap_or(Mark::Unmarked),
    };
    Ok((codes.iter().map(of_row).collect(), unknown))
}

/// Whether rows without a mark count as ordinary. They may hide cases, so they do only where too
/// few rows are marked as ordinary to compare the cases with.
pub fn counts_unmarked(cases: usize, ordinary: usize) -> bool {
    ordinary < cases
}
