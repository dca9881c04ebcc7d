//! A sparse matrix, row by row: users' histories, or the links from each item to others.

use std::ops::Range;

use crate::learn::Packed;

#[derive(Clone, Debug, PartialEq)]
pub struct SparseRows {
    /// Row `r` has the entries from `starts[r]` up to `starts[r + 1]`.
    pub starts: Packed<u32>,
    pub indices: Packed<u32>,
    pub values: Packed<f32>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Row<'a> {
    pub indices: &'a [u32],
    pub values: &'a [f32],
}

impl<'a> Row<'a> {
    pub fn len(self) -> usize {
        self.indices.len()
    }

    pub fn is_empty(self) -> bool {
        self.indices.is_empty()
    }

    pub fn entries(self) -> impl Iterator<Item = (u32, f32)> + Clone + 'a {
        self.indices.iter().copied().zip(self.values.iter().copied())
    }
}

impl Default for SparseRows {
    fn default() -> Self {
        Self { starts: vec![0].into(), indices: Packed::default(), values: Packed::default() }
    }
}

impl<R: IntoIterator<Item = (u32, f32)>> FromIterator<R> for SparseRows {
    fn from_iter<I: IntoIterator<Item = R>>(rows: I) -> Self {
        let mut matrix = Self::default();
        rows.into_iter().for_each(|row| matrix.push(row));
        matrix
    }
}

impl SparseRows {
    pub fn rows(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn entries(&self) -> usize {
        self.indices.len()
    }

    #[inline]
    pub(super) fn span(&self, row: usize) -> Range<usize> {
        self.starts[row] as usize..self.starts[row + 1] as usize
    }

    #[inline]
    pub fn row(&self, row: usize) -> Row<'_> {
        let span = self.span(row);
        Row { indices: &self.indices[span.clone()], values: &self.values[span] }
    }

    pub fn iter(&self) -> impl Iterator<Item = Row<'_>> {
        (0..self.rows()).map(|row| self.row(row))
    }

    pub fn push(&mut self, row: impl IntoIterator<Item = (u32, f32)>) {
        for (index, value) in row {
            self.indices.push(index);
            self.values.push(value);
        }
        self.starts.push(u32::try_from(self.indices.len()).expect("a table has no more rows"));
    }

    /// The rows of `parts`, one part after another.
    pub(super) fn stacked(parts: Vec<Self>) -> Self {
        let (mut all, entries) = (Self::default(), parts.iter().map(Self::entries).sum());
        all.indices.reserve_exact(entries);
        all.values.reserve_exact(entries);
        for part in parts {
            let offset = all.entries() as u32;
            all.starts.extend(part.starts[1..].iter().map(|start| offset + start));
            all.indices.extend_from_slice(&part.indices);
            all.values.extend_from_slice(&part.values);
        }
        all
    }

    /// Each of its rows has ascending indices.
    pub(super) fn transposed(&self, columns: usize) -> Self {
        self.transposed_with(columns, |_, value| value)
    }

    /// As [`Self::transposed`], with what `convert` makes of each entry's place in its row, and of
    /// its value.
    pub(super) fn transposed_with(
        &self,
        columns: usize,
        convert: impl Fn(usize, f32) -> f32,
    ) -> Self {
        let starts = starts_of_groups(self.indices.iter().copied(), columns);
        let (mut indices, mut values) = (vec![0; self.entries()], vec![0.0; self.entries()]);
        let mut next = starts.clone();
        for (row, entries) in self.iter().enumerate() {
            for (place, (column, value)) in entries.entries().enumerate() {
                let at = &mut next[column as usize];
                (indices[*at as usize], values[*at as usize]) = (row as u32, convert(place, value));
                *at += 1;
            }
        }
        Self { starts: starts.into(), indices: indices.into(), values: values.into() }
    }

    /// Whether a matrix from an untrusted file can be read without a panic.
    pub fn is_valid(&self, rows: usize, columns: usize) -> bool {
        self.starts.len() == rows + 1
            && self.starts.is_sorted()
            && self.starts[rows] as usize == self.entries()
            && self.values.len() == self.entries()
            && self.indices.iter().all(|&index| (index as usize) < columns)
            && self.values.iter().all(|value| value.is_finite())
    }

    pub fn bytes(&self) -> usize {
        self.starts.bytes() + self.indices.bytes() + self.values.bytes()
    }
}

/// Where each group starts once `members` are sorted by group, and where the last one ends.
pub(super) fn starts_of_groups(members: impl Iterator<Item = u32>, groups: usize) -> Vec<u32> {
    let mut starts = vec![0; groups + 1];
    members.for_each(|group| starts[group as usize + 1] += 1);
    (0..groups).for_each(|group| starts[group + 1] += starts[group]);
    starts
}

/// Keeps the `most` entries of the largest size, in ascending order of index.
pub(super) fn keep_strongest(entries: &mut Vec<(u32, f32)>, most: usize) {
    if entries.len() > most {
        entries.select_nth_unstable_by(most, |a, b| {
            b.1.abs().total_cmp(&a.1.abs()).then(a.0.cmp(&b.0))
        });
        entries.truncate(most);
    }
    entries.sort_unstable_by_key(|&(index, _)| index);
}
