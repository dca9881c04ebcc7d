//! The Gaussian kernel among the training rows, computed as it is needed or kept in a cache.
//! Without the cache, the benchmark's `svm-wide` takes four times as long.

use pulp::Simd;
use rayon::prelude::*;

use super::panels::{GROUP, PANEL, Panels};
use crate::{
    compute::Context,
    learn::{Shape, aligned::zeros, gathered::Gathered, kernels::dispatch},
    problem::Result,
};

const MOST_CACHE_BYTES: u64 = 256 << 20;
/// With fewer features, computing a value is as quick as reading it from memory.
const LEAST_CACHED_FEATURES: usize = 48;
/// Up to this many rows, the matrix is always cached, and all rows are one working set.
pub const MOST_ROWS_AT_ONCE: usize = 1280;

/// The size of the cache. It holds the whole matrix or nothing, since symmetry halves the work of
/// making it all, and every machine and fold can then share it.
pub fn cache_bytes(shape: Shape) -> u64 {
    let bytes = 4 * shape.rows as u64 * shape.rows.next_multiple_of(PANEL) as u64;
    let pays = shape.dense >= LEAST_CACHED_FEATURES || shape.rows <= MOST_ROWS_AT_ONCE;
    if pays && bytes <= MOST_CACHE_BYTES { bytes } else { 0 }
}

pub struct Gram<'a> {
    /// Centred and divided by σ√2.
    data: &'a Gathered,
    /// Each row's values with all rows, padded to whole panels.
    cache: Option<Vec<f32>>,
}

/// Some rows, ready to be compared with others.
pub struct RowSelection {
    pub rows: Vec<u32>,
    /// Empty where the cache serves instead.
    panels: Panels<f32>,
}

impl<'a> Gram<'a> {
    pub fn new(data: &'a Gathered, context: &Context) -> Result<Self> {
        let mut gram = Self { data, cache: None };
        if cache_bytes(data.shape) > 0 {
            let mut cache = Vec::new();
            gram.write_square(&(0..gram.rows() as u32).collect::<Vec<_>>(), &mut cache, context)?;
            gram.cache = Some(cache);
        }
        Ok(gram)
    }

    pub fn rows(&self) -> usize {
        self.data.shape.rows
    }

    pub fn select(&self, rows: Vec<u32>) -> RowSelection {
        RowSelection { panels: self.panels(if self.cache.is_some() { &[] } else { &rows }), rows }
    }

    /// Subtracts Σ change × kernel from the residuals of the selected rows.
    pub fn shift(
        &self,
        selection: &RowSelection,
        changes: &[(u32, f64)],
        residuals: &mut [f64],
        context: &Context,
    ) -> Result<()> {
        let (changed, amounts): (Vec<u32>, Vec<f64>) = changes.iter().copied().unzip();
        if let Some(lines) = self.cached(&changed) {
            let mut sums = vec![0.0; self.rows()];
            for (line, amount) in lines.iter().zip(amounts) {
                dispatch!(add_line(amount, line, &mut sums));
            }
            selection.rows.iter().for_each(|&row| residuals[row as usize] -= sums[row as usize]);
            return Ok(());
        }
        let points = selection.panels.points(self.cells(&changed));
        // A share of some tens of microseconds is worth another thread's while.
        let least_panels = 20_000 / (changes.len() * (self.data.stride + 20) + 1) + 1;
        let panels = (0..selection.panels.count()).into_par_iter().with_min_len(least_panels);
        let sums = panels.map_init(
            || zeros(GROUP * PANEL),
            |room, panel| {
                let mut sums = [0.0; PANEL];
                for (points, amounts) in points.groups().zip(amounts.chunks(GROUP)) {
                    context.check()?;
                    let values = selection.panels.compare(panel, points, room);
                    dispatch!(add_group(amounts, values, &mut sums));
                }
                Ok(sums)
            },
        );
        let sums: Vec<_> = sums.collect::<Result<_>>()?;
        for (&row, sum) in selection.rows.iter().zip(sums.as_flattened()) {
            residuals[row as usize] -= sum;
        }
        Ok(())
    }

    /// The kernel among `rows`, each line padded to whole panels. If they are all the rows, they
    /// must be in order.
    pub fn square<'b>(
        &'b self,
        rows: &[u32],
        room: &'b mut Vec<f32>,
        context: &Context,
    ) -> Result<Vec<&'b [f32]>> {
        let length = rows.len().next_multiple_of(PANEL);
        match self.cached(rows) {
            Some(lines) if rows.len() == self.rows() => return Ok(lines),
            Some(lines) => {
                room.resize(rows.len() * length, 0.0);
                for (out, line) in room.chunks_exact_mut(length).zip(lines) {
                    out.iter_mut().zip(rows).for_each(|(out, &row)| *out = line[row as usize]);
                }
            }
            None => self.write_square(rows, room, context)?,
        }
        Ok(room.chunks_exact(length).collect())
    }

    fn cells(&self, rows: &[u32]) -> impl ExactSizeIterator<Item = &[f32]> {
        rows.iter().map(|&row| self.data.row(row as usize))
    }

    fn panels(&self, rows: &[u32]) -> Panels<f32> {
        Panels::new(self.data.stride, self.cells(rows))
    }

    fn write_square(&self, rows: &[u32], out: &mut Vec<f32>, context: &Context) -> Result<()> {
        let (panels, length) = (self.panels(rows), rows.len().next_multiple_of(PANEL));
        if out.len() != rows.len() * length {
            *out = vec![0.0; rows.len() * length];
        }
        // The panels of many rows come from memory, so each then serves several groups.
        let part = GROUP * (rows.len() / 1000).clamp(1, 4);
        let parts = out.par_chunks_mut(part * length).zip(rows.par_chunks(part)).enumerate();
        parts.with_max_len(1).try_for_each(|(index, (out, own))| {
            let (points, mut room) = (panels.points(self.cells(own)), zeros(GROUP * PANEL));
            for panel in 0..(index * part + own.len()).div_ceil(PANEL) {
                for (points, out) in points.groups().zip(out.chunks_mut(GROUP * length)) {
                    let found = panels.compare(panel, points, &mut room);
                    for (line, values) in out.chunks_exact_mut(length).zip(found) {
                        line[panel * PANEL..][..PANEL].copy_from_slice(values);
                    }
                }
            }
            context.check()
        })?;
        mirror(out, rows.len(), length);
        Ok(())
    }

    /// These rows' lines, if there is a cache.
    fn cached(&self, rows: &[u32]) -> Option<Vec<&[f32]>> {
        let (cache, length) = (self.cache.as_ref()?, self.rows().next_multiple_of(PANEL));
        Some(rows.iter().map(|&row| &cache[row as usize * length..][..length]).collect())
    }
}

/// Copies the lower triangle over the upper one, a cache line's worth of rows at a time.
fn mirror(square: &mut [f32], size: usize, stride: usize) {
    for first in (0..size).step_by(16) {
        let end = size.min(first + 16);
        for column in 0..end {
            for row in first.max(column)..end {
                square[column * stride + row] = square[row * stride + column];
            }
        }
    }
}

#[inline(always)]
fn add_line(_: impl Simd, amount: f64, line: &[f32], sums: &mut [f64]) {
    for (sum, &value) in sums.iter_mut().zip(line) {
        *sum += amount * f64::from(value);
    }
}

/// Several rows' values with one panel, half at a time so that the sums stay in registers.
#[inline(always)]
fn add_group(simd: impl Simd, amounts: &[f64], group: &[[f32; PANEL]], out: &mut [f64; PANEL]) {
    for (half, out) in out.as_chunks_mut::<{ PANEL / 2 }>().0.iter_mut().enumerate() {
        let mut sums = *out;
        for (&amount, values) in amounts.iter().zip(group) {
            add_line(simd, amount, &values[half * PANEL / 2..][..PANEL / 2], &mut sums);
        }
        *out = sums;
    }
}
