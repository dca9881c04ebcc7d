//! The profile of a category or text column.

use std::{cmp::Reverse, ops::Range};

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64;

use super::{
    description::{LevelCount, Profile},
    profiler::Profiler,
};
use crate::table::{
    Chunked, Column, ColumnType, Strings, cells::excerpt, distinct::Distinct, is_named_like_id,
};

const SHOWN_LEVELS: usize = 10;

pub struct CodeProfiler<'a> {
    column: &'a Column,
    codes: &'a Chunked<u32>,
    levels: &'a [String],
    /// For each level, and then for gaps.
    counts: Vec<u64>,
}

impl<'a> CodeProfiler<'a> {
    pub fn new(column: &'a Column, codes: &'a Chunked<u32>, levels: &'a [String]) -> Self {
        Self { column, codes, levels, counts: vec![0; levels.len() + 1] }
    }
}

impl Profiler for CodeProfiler<'_> {
    fn survey(&mut self, rows: Range<usize>) {
        for &code in self.codes.pieces(rows).flatten() {
            self.counts[(code as usize).min(self.levels.len())] += 1;
        }
    }

    fn count(&mut self, _: Range<usize>) {}

    fn fill_in(&self, profile: &mut Profile) -> bool {
        let (counts, missing) = (&self.counts[..self.levels.len()], self.counts[self.levels.len()]);
        let used = counts.iter().filter(|&&count| count > 0).count();
        let singles = counts.iter().filter(|&&count| count == 1).count();
        (profile.missing, profile.distinct) = (missing, Some(used as u64));
        profile.levels = commonest(self.levels.iter().map(String::as_str).zip(counts.to_vec()));
        identifies(self.column, missing, used as u64, singles as f64 / used.max(1) as f64)
    }
}

/// A category's commonest levels are picked from rows spread over it, and then counted in all.
pub struct StringProfiler<'a> {
    column: &'a Column,
    strings: &'a Strings,
    missing: u64,
    distinct: Distinct,
    /// By hash, how often the sample had each level, and a row that has it.
    sample: HashMap<u64, (u64, usize)>,
    candidates: HashMap<&'a str, u64>,
}

impl<'a> StringProfiler<'a> {
    const SAMPLE_ROWS: usize = 20_000;

    pub fn new(column: &'a Column, strings: &'a Strings) -> Self {
        let (distinct, sample, candidates) = Default::default();
        Self { column, strings, missing: 0, distinct, sample, candidates }
    }

    fn identifies(&self) -> bool {
        let (distinct, singles) = (self.distinct.estimate(), self.distinct.share_of_singles());
        identifies(self.column, self.missing, distinct, singles)
    }
}

impl Profiler for StringProfiler<'_> {
    fn survey(&mut self, rows: Range<usize>) {
        let step = self.strings.len() / Self::SAMPLE_ROWS + 1;
        for (text, row) in self.strings.run(rows.clone()).zip(rows) {
            if text.is_empty() {
                self.missing += 1;
                continue;
            }
            let hash = xxh3_64(text.as_bytes());
            self.distinct.add_hash(hash, 1);
            if self.column.kind == ColumnType::Category && row % step == 0 {
                self.sample.entry(hash).or_insert((0, row)).0 += 1;
            }
        }
    }

    fn count(&mut self, rows: Range<usize>) {
        if rows.start == 0 && !self.identifies() {
            let mut sample: Vec<_> = self.sample.values().copied().collect();
            sample.sort_unstable_by_key(|&(count, row)| (Reverse(count), row));
            let likeliest = sample.into_iter().take(SHOWN_LEVELS);
            self.candidates = likeliest.map(|(_, row)| (self.strings.get(row), 0)).collect();
        }
        if !self.candidates.is_empty() {
            for text in self.strings.run(rows) {
                if let Some(count) = self.candidates.get_mut(text) {
                    *count += 1;
                }
            }
        }
    }

    fn fill_in(&self, profile: &mut Profile) -> bool {
        (profile.missing, profile.distinct) = (self.missing, self.distinct.exact());
        profile.levels = commonest(self.candidates.clone());
        self.identifies()
    }
}

/// A few repeated rows do not stop a column from being an id.
fn identifies(column: &Column, missing: u64, distinct: u64, share_of_singles: f64) -> bool {
    let filled = column.values.len() as u64 - missing;
    let is_unique = share_of_singles >= 0.95 && distinct * 10 >= filled * 8;
    let is_telling = column.kind == ColumnType::Category && filled >= 20 && filled > missing;
    is_unique && (is_telling || is_named_like_id(&column.name))
}

fn commonest<'a>(counts: impl IntoIterator<Item = (&'a str, u64)>) -> Vec<LevelCount> {
    let mut counts: Vec<_> = counts.into_iter().filter(|&(_, count)| count > 0).collect();
    counts.sort_unstable_by_key(|&(level, count)| (Reverse(count), level));
    let shown = counts.into_iter().take(SHOWN_LEVELS);
    shown.map(|(level, count)| LevelCount { value: excerpt(level), count }).collect()
}
