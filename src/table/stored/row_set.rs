//! Some of a file's rows.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// Runs of rows, which ascend and do not touch. It is stored as the lengths of a gap and of a run,
/// in turn.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Vec<usize>", into = "Vec<usize>")]
pub struct RowSet(Vec<Range<usize>>);

impl RowSet {
    pub fn all(rows: usize) -> Self {
        Self::from_iter(std::iter::once(0..rows))
    }

    pub fn len(&self) -> usize {
        self.0.iter().map(Range::len).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn runs(&self) -> impl ExactSizeIterator<Item = Range<usize>> {
        self.0.iter().cloned()
    }

    pub fn iter(&self) -> impl Iterator<Item = usize> {
        self.runs().flatten()
    }

    /// The rows in order, at most `length` at a time.
    pub(super) fn batches(&self, length: usize) -> impl Iterator<Item = Vec<usize>> {
        let mut rows = self.iter();
        std::iter::repeat_with(move || rows.by_ref().take(length).collect::<Vec<_>>())
            .take_while(|batch| !batch.is_empty())
    }

    /// The rows that are in any of `sets`.
    pub fn union<'a>(sets: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut runs: Vec<_> = sets.into_iter().flat_map(Self::runs).collect();
        runs.sort_unstable_by_key(|run| run.start);
        runs.into_iter().collect()
    }

    /// Where these rows stand in a file that has only the rows of `superset`.
    #[must_use]
    pub fn within(&self, superset: &Self) -> Self {
        let (mut outer, mut rows_before) = (superset.runs().peekable(), 0);
        let renumber = |run: Range<usize>| {
            while let Some(passed) = outer.next_if(|outer| outer.end < run.end) {
                rows_before += passed.len();
            }
            let around = outer.peek().expect("the superset has every run");
            let start = rows_before + run.start - around.start;
            start..start + run.len()
        };
        self.runs().map(renumber).collect()
    }
}

/// The runs come in the order of their starts, and may overlap.
impl FromIterator<Range<usize>> for RowSet {
    fn from_iter<I: IntoIterator<Item = Range<usize>>>(runs: I) -> Self {
        let mut joined: Vec<Range<usize>> = Vec::new();
        for run in runs.into_iter().filter(|run| !run.is_empty()) {
            match joined.last_mut() {
                Some(last) if run.start <= last.end => last.end = last.end.max(run.end),
                _ => joined.push(run),
            }
        }
        Self(joined)
    }
}

impl From<Vec<usize>> for RowSet {
    fn from(lengths: Vec<usize>) -> Self {
        let mut end = 0;
        let run = |&[gap, length]: &[usize; 2]| {
            end += gap + length;
            end - length..end
        };
        lengths.as_chunks().0.iter().map(run).collect()
    }
}

impl From<RowSet> for Vec<usize> {
    fn from(rows: RowSet) -> Self {
        let mut end = 0;
        let lengths = |run: Range<usize>| {
            let gap = run.start - std::mem::replace(&mut end, run.end);
            [gap, run.len()]
        };
        rows.runs().flat_map(lengths).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn is_renumbered_within_a_union_and_stored_as_lengths() {
        let (one, other) = (RowSet(vec![2..4, 9..10]), RowSet(vec![3..6, 8..9]));
        let both = RowSet::union([&one, &other]);
        assert_eq!(both.iter().collect::<Vec<_>>(), [2, 3, 4, 5, 8, 9]);
        assert_eq!(one.within(&both).iter().collect::<Vec<_>>(), [0, 1, 5]);
        assert_eq!(serde_json::to_string(&one).unwrap(), "[2,2,5,1]");
        assert_eq!(serde_json::from_str::<RowSet>("[2,2,5,1]").unwrap(), one);
    }
}
