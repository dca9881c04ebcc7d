//! A column's cells, in the chunks in which they were read. Chunks share memory with their source,
//! be that a vector or a mapped file, so clones are cheap.

use std::{
    ops::{Deref, Range},
    sync::Arc,
};

use arrow_array::{Array, StringArray};
use arrow_buffer::{ArrowNativeType, ScalarBuffer};

use crate::compute::Rows;

/// Chunks with the first row of each.
#[derive(Clone, Debug)]
struct PlacedChunks<C> {
    parts: ChunkList<C>,
    rows: usize,
}

#[derive(Clone, Debug)]
enum ChunkList<C> {
    /// As in most requests, where an allocation for each column would cost more than its cells.
    One([(usize, C); 1]),
    Many(Arc<[(usize, C)]>),
}

impl<C> PlacedChunks<C> {
    fn new(chunks: impl IntoIterator<Item = C>, length: impl Fn(&C) -> usize) -> Self {
        let mut rows = 0;
        let place = |chunk| {
            let start = rows;
            rows += length(&chunk);
            (start, chunk)
        };
        let parts = ChunkList::Many(chunks.into_iter().map(place).collect());
        Self { parts, rows }
    }

    #[inline]
    fn parts(&self) -> &[(usize, C)] {
        match &self.parts {
            ChunkList::One(part) => part,
            ChunkList::Many(parts) => parts,
        }
    }

    /// The chunk that holds `row`, and its first row.
    #[inline]
    fn holding(&self, row: usize) -> (usize, &C) {
        let (start, chunk) = match &self.parts {
            ChunkList::One([part]) => part,
            ChunkList::Many(parts) => &parts[self.position_of(row)],
        };
        (*start, chunk)
    }

    fn position_of(&self, row: usize) -> usize {
        let parts = self.parts();
        // Chunks are mostly of one length. A search of them all would miss the cache at each step.
        let guess = row * parts.len() / self.rows;
        let holds = |&at: &usize| {
            parts.get(at).is_some_and(|part| part.0 <= row)
                && parts.get(at + 1).is_none_or(|next| next.0 > row)
        };
        let near = [guess, guess.wrapping_sub(1), guess + 1].into_iter().find(holds);
        near.unwrap_or_else(|| parts.partition_point(|part| part.0 <= row) - 1)
    }

    /// The chunks that hold `run`, each with those rows' positions in it.
    #[inline(always)]
    fn covering(
        &self,
        mut run: Range<usize>,
        length: impl Fn(&C) -> usize,
    ) -> impl Iterator<Item = (&C, Range<usize>)> {
        std::iter::from_fn(move || {
            let (start, chunk) = (!run.is_empty()).then(|| self.holding(run.start))?;
            let rows = run.start - start..length(chunk).min(run.end - start);
            assert!(!rows.is_empty(), "the rows lie beyond the column");
            run.start += rows.len();
            Some((chunk, rows))
        })
    }
}

/// `0..rows` in runs of at most `length`.
pub fn runs(rows: usize, length: usize) -> impl Iterator<Item = Range<usize>> {
    (0..rows).step_by(length).map(move |start| start..rows.min(start + length))
}

#[derive(Clone, Debug)]
enum Chunk<T: ArrowNativeType> {
    Shared(ScalarBuffer<T>),
    /// As in a request for one row, where sharing a buffer would cost more than predicting.
    Single([T; 1]),
}

impl<T: ArrowNativeType> Deref for Chunk<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        match self {
            Self::Shared(cells) => cells,
            Self::Single(cell) => cell,
        }
    }
}

/// Numbers or codes.
#[derive(Clone, Debug)]
pub struct Chunked<T: ArrowNativeType>(PlacedChunks<Chunk<T>>);

impl<T: ArrowNativeType> Chunked<T> {
    pub fn new(chunks: impl IntoIterator<Item = ScalarBuffer<T>>) -> Self {
        Self(PlacedChunks::new(chunks.into_iter().map(Chunk::Shared), |chunk| chunk.len()))
    }

    #[inline(always)]
    pub(super) fn single(cell: T) -> Self {
        Self::of_chunk(Chunk::Single([cell]))
    }

    #[inline(always)]
    fn of_chunk(chunk: Chunk<T>) -> Self {
        Self(PlacedChunks { rows: chunk.len(), parts: ChunkList::One([(0, chunk)]) })
    }

    pub fn len(&self) -> usize {
        self.0.rows
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline]
    pub fn get(&self, row: usize) -> T {
        let (start, chunk) = self.0.holding(row);
        chunk[row - start]
    }

    pub fn iter(&self) -> impl Iterator<Item = T> {
        self.chunks().flatten().copied()
    }

    #[inline(always)]
    pub fn chunks(&self) -> impl Iterator<Item = &[T]> {
        self.0.parts().iter().map(|(_, chunk)| &**chunk)
    }

    /// The cells of a run of rows, cut where chunks end.
    #[inline(always)]
    pub fn pieces(&self, run: Range<usize>) -> impl Iterator<Item = &[T]> {
        self.0.covering(run, |chunk| chunk.len()).map(|(chunk, rows)| &chunk[rows])
    }

    /// Chunks that share the memory of a run of rows.
    pub(super) fn shared(&self, run: Range<usize>) -> impl Iterator<Item = ScalarBuffer<T>> {
        let chunks = self.0.covering(run, |chunk| chunk.len());
        chunks.map(|(chunk, rows)| match chunk {
            Chunk::Shared(cells) => cells.slice(rows.start, rows.len()),
            Chunk::Single(cell) => cell.to_vec().into(),
        })
    }

    /// Sets `out[i]` to `convert` of the i-th of `rows`.
    #[inline(always)]
    pub fn map_into<U>(&self, rows: &Rows<'_>, out: &mut [U], mut convert: impl FnMut(T) -> U) {
        match rows {
            Rows::Run(run) if run.len() == 1 => out[0] = convert(self.get(run.start)),
            Rows::Run(run) => {
                let mut done = 0;
                for cells in self.pieces(run.clone()) {
                    for (slot, &cell) in out[done..].iter_mut().zip(cells) {
                        *slot = convert(cell);
                    }
                    done += cells.len();
                }
            }
            Rows::Picked(picked) => {
                let mut done = 0;
                while let Some(&first) = picked.get(done) {
                    let (start, chunk) = self.0.holding(first as usize);
                    let chunk: &[T] = chunk;
                    let cell = |row: u32| chunk.get((row as usize).wrapping_sub(start)).copied();
                    out[done] = convert(chunk[first as usize - start]);
                    done += 1;
                    // Four at a time, so that `convert` can work on a register.
                    let fours = out[done..].as_chunks_mut().0.iter_mut();
                    for (slots, &[a, b, c, d]) in fours.zip(picked[done..].as_chunks().0) {
                        let (Some(a), Some(b), Some(c), Some(d)) =
                            (cell(a), cell(b), cell(c), cell(d))
                        else {
                            break;
                        };
                        *slots = [convert(a), convert(b), convert(c), convert(d)];
                        done += 4;
                    }
                    for (slot, &row) in out[done..].iter_mut().zip(&picked[done..]) {
                        let Some(cell) = cell(row) else { break };
                        *slot = convert(cell);
                        done += 1;
                    }
                }
            }
        }
    }
}

impl<T: ArrowNativeType> From<ScalarBuffer<T>> for Chunked<T> {
    #[inline]
    fn from(cells: ScalarBuffer<T>) -> Self {
        Self::of_chunk(Chunk::Shared(cells))
    }
}

impl<T: ArrowNativeType> From<Vec<T>> for Chunked<T> {
    fn from(cells: Vec<T>) -> Self {
        ScalarBuffer::from(cells).into()
    }
}

/// Text cells. An empty one is a gap.
#[derive(Clone, Debug)]
pub struct Strings(PlacedChunks<Box<StringArray>>);

impl Strings {
    pub fn new(chunks: impl IntoIterator<Item = StringArray>) -> Self {
        Self(PlacedChunks::new(chunks.into_iter().map(Box::new), |chunk| chunk.len()))
    }

    pub fn len(&self) -> usize {
        self.0.rows
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn get(&self, row: usize) -> &str {
        let (start, chunk) = self.0.holding(row);
        chunk.value(row - start)
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.run(0..self.len())
    }

    /// Chunks that share the memory of a run of rows.
    pub(super) fn shared(&self, run: Range<usize>) -> impl Iterator<Item = StringArray> {
        let chunks = self.0.covering(run, |chunk| chunk.len());
        chunks.map(|(chunk, rows)| chunk.slice(rows.start, rows.len()))
    }

    pub fn run(&self, rows: Range<usize>) -> impl Iterator<Item = &str> {
        self.0
            .covering(rows, |chunk| chunk.len())
            .flat_map(|(chunk, rows)| rows.map(|row| chunk.value(row)))
    }
}

impl<S: AsRef<str>> FromIterator<S> for Strings {
    fn from_iter<I: IntoIterator<Item = S>>(cells: I) -> Self {
        Self::new([StringArray::from_iter_values(cells)])
    }
}
