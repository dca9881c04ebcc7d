//! Everything that is known about a file, and about one of its columns.

use std::sync::Arc;

use foldhash::HashMap;
use indexmap::IndexSet;

use super::{evidence::CellEvidence, overrides::Overrides};
use crate::table::{
    cells::{Gaps, format_number},
    names::Declared,
    options::{ColumnOptions, Delimiter, ReadAs},
};

#[derive(Clone, Copy)]
pub struct FileFacts<'a> {
    pub stated: &'a Overrides,
    /// How the training file was read, or the dataset that this file extends.
    pub earlier: Option<&'a ReadAs>,
    /// Of delimited text. Other formats tell strings from numbers.
    pub delimiter: Option<Delimiter>,
}

#[derive(Clone, Copy)]
pub struct ColumnFacts<'a> {
    pub file: FileFacts<'a>,
    pub name: &'a str,
    pub evidence: &'a CellEvidence,
    pub declared: Declared,
    pub stated: &'a ColumnOptions,
    /// How the earlier file's column was read, if it had values.
    pub earlier: Option<&'a ColumnOptions>,
    /// Whether the rows are to be predicted, and not stored.
    pub is_prediction: bool,
}

impl<'a> FileFacts<'a> {
    pub fn column(
        self,
        name: &'a str,
        declared: Declared,
        evidence: &'a CellEvidence,
    ) -> ColumnFacts<'a> {
        let (stated, earlier) =
            (self.stated.column(name), self.earlier.map(|file| file.column(name)));
        ColumnFacts { file: self, name, evidence, declared, stated, earlier, is_prediction: false }
    }

    /// Whether the rows belong to a model or a dataset of format 1, whose rules they keep.
    pub fn is_format_1(self) -> bool {
        self.earlier.is_some_and(ReadAs::is_format_1)
    }

    /// The values that are gaps in columns without a list of their own.
    pub fn missing(self) -> Vec<String> {
        joined(self.earlier.map_or(&[], |earlier| &earlier.missing), &self.stated.missing)
    }

    /// The values that are gaps in a column: those of the earlier file, and then those stated for the
    /// column or else for the whole file.
    pub fn missing_in(self, name: &str, declared: Declared) -> Vec<String> {
        let stated = self.stated.column(name).missing.as_ref().unwrap_or(&self.stated.missing);
        let values = joined(self.earlier.map_or(&[], |earlier| earlier.missing_in(name)), stated);
        if !declared.is_float32 {
            return values;
        }
        // As `f32`, 99999999 is 100000000. In other columns that is an ordinary value.
        let whole = values.iter().filter_map(|value| value.parse::<i64>().ok());
        let changed = whole.filter(|&whole| whole as f32 as i64 != whole);
        joined(
            &values,
            &Vec::from_iter(changed.map(|whole| format_number(f64::from(whole as f32)))),
        )
    }

    /// The gaps of each column. Those with the same values share them.
    pub fn gaps<'n>(self, columns: impl Iterator<Item = (&'n str, Declared)>) -> Arc<[Arc<Gaps>]> {
        let words: Arc<[String]> =
            self.earlier.map_or(&[][..], |earlier| &earlier.gap_words).into();
        let make = |values: &Vec<String>| match self.earlier {
            Some(earlier) => {
                Arc::new(earlier.gaps(values).with_words(words.clone(), earlier.is_format_1()))
            }
            None => Arc::new(Gaps::new(values).with_float32()),
        };
        let (common, mut made) = (make(&self.missing()), HashMap::default());
        let gaps = |(name, declared): (&str, Declared)| {
            let earlier = self.earlier.and_then(|earlier| earlier.column(name).missing.as_ref());
            if earlier.or(self.stated.column(name).missing.as_ref()).is_none()
                && !declared.is_float32
            {
                return common.clone();
            }
            made.entry(self.missing_in(name, declared)).or_insert_with_key(make).clone()
        };
        columns.map(gaps).collect()
    }

    /// An earlier file's decimal mark says nothing about a file of another kind.
    pub(super) fn is_like_earlier(self) -> bool {
        self.earlier.is_some_and(|earlier| earlier.delimiter == self.delimiter)
    }
}

fn joined(first: &[String], second: &[String]) -> Vec<String> {
    first.iter().chain(second).collect::<IndexSet<_>>().into_iter().cloned().collect()
}
