//! The Gaussian kernel among the training rows, computed as it is needed or kept in a cache.

use std::sync::OnceLock;

use pulp::Simd;
use rayon::prelude::*;

use super::panels::{GROUP, PANEL, Panels, Points, zeros};
use crate::{
    compute::Context,
    learn::{Shape, gathered::Gathered, kernels::dispatch},
    problem::Result,
};

const MOST_CACHE_BYTES: u64 = 256 << 20;
/// With fewer features, computing a value is as quick as reading it from memory.
const LEAST_CACHED_FEATURES: usize = 48;
/// Up to this many rows, the whole matrix is made at once, and all rows are one working set.
pub const MOST_ROWS_AT_ONCE: usize = 1280;

/// The most that the cache will hold. It is used only where the whole matrix would fit, so
/// nothing is ever evicted and all machines and folds can share it.
pub fn cache_bytes(shape: Shape) -> u64 {
    let bytes = 4 * shape.rows as u64 * shape.rows.next_multiple_of(PANEL) as u64;
    let pays = shape.dense >= LEAST_CACHED_FEATURES || shape.rows <= MOST_ROWS_AT_ONCE;
    if pays && bytes <= MOST_CACHE_BYTES { bytes } else { 0 }
}

pub struct Gram<'a> {
    /// Centred and divided by σ√2.
    data: &'a Gathered,
    cache: Option<Cache>,
}

struct Cache {
    all: Panels<f32>,
    /// Each row's values with all rows, padded to whole panels.
    lines: Vec<OnceLock<Vec<f32>>>,
}

/// Some rows, ready to be compared with others.
pub struct Selection {
    pub rows: Vec<u32>,
    /// Empty where the cache serves instead.
    panels: Panels<f32>,
}

impl<'a> Gram<'a> {
    pub fn new(data: &'a Gathered, context: &Context) -> Result<Self> {
        let cache = (cache_bytes(data.shape) > 0).then(|| Cache {
            all: Panels::new(data.stride, data.cells.chunks_exact(data.stride)),
            lines: vec![OnceLock::new(); data.shape.rows],
        });
        let gram = Self { data, cache };
        if gram.rows() <= MOST_ROWS_AT_ONCE {
            // Left to the folds, which run side by side, each line would be made several times.
            gram.cached(&(0..gram.rows() as u32).collect::<Vec<_>>(), context)?;
        }
        Ok(gram)
    }

    pub fn rows(&self) -> usize {
        self.data.shape.rows
    }

    pub fn select(&self, rows: Vec<u32>) -> Selection {
        Selection { panels: self.panels(if self.cache.is_some() { &[] } else { &rows }), rows }
    }

    /// Subtracts Σ change × kernel from the residuals of the selected rows.
    pub fn shift(
        &self,
        selection: &Selection,
        changes: &[(u32, f64)],
        residuals: &mut [f64],
        context: &Context,
    ) -> Result<()> {
        let (changed, amounts): (Vec<u32>, Vec<f64>) = changes.iter().copied().unzip();
        if let Some(lines) = self.cached(&changed, context)? {
            let mut sums = vec![0.0; self.rows()];
            for (line, amount) in lines.iter().zip(amounts) {
                dispatch!(add_line(amount, line, &mut sums));
            }
            selection.rows.iter().for_each(|&row| residuals[row as usize] -= sums[row as usize]);
            return Ok(());
        }
        let points = self.points(&changed);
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
        match self.cached(rows, context)? {
            Some(lines) if rows.len() == self.rows() => return Ok(lines),
            Some(lines) => {
                room.resize(rows.len() * length, 0.0);
                for (out, line) in room.chunks_exact_mut(length).zip(lines) {
                    out.iter_mut().zip(rows).for_each(|(out, &row)| *out = line[row as usize]);
                }
            }
            None => {
                room.resize(rows.len() * length, 0.0);
                let panels = self.panels(rows);
                let parts = room.par_chunks_mut(GROUP * length).zip(rows.par_chunks(GROUP));
                parts.with_min_len(3).try_for_each(|(out, rows)| {
                    self.write_lines(
                        &panels,
                        rows,
                        &mut out.chunks_mut(length).collect::<Vec<_>>(),
                    );
                    context.check()
                })?;
            }
        }
        Ok(room.chunks_exact(length).collect())
    }

    fn points(&self, rows: &[u32]) -> Points<f32> {
        Points::new(self.data.stride, rows.iter().map(|&row| self.data.row(row as usize)))
    }

    fn panels(&self, rows: &[u32]) -> Panels<f32> {
        Panels::new(self.data.stride, rows.iter().map(|&row| self.data.row(row as usize)))
    }

    fn write_lines(&self, panels: &Panels<f32>, rows: &[u32], out: &mut [impl AsMut<[f32]>]) {
        let mut room = zeros(GROUP * PANEL);
        for (points, out) in self.points(rows).groups().zip(out.chunks_mut(GROUP)) {
            for panel in 0..panels.count() {
                for (line, values) in out.iter_mut().zip(panels.compare(panel, points, &mut room)) {
                    line.as_mut()[panel * PANEL..][..PANEL].copy_from_slice(values);
                }
            }
        }
    }

    /// These rows' lines, if there is a cache.
    fn cached(&self, rows: &[u32], context: &Context) -> Result<Option<Vec<&[f32]>>> {
        let Some(Cache { all, lines }) = &self.cache else { return Ok(None) };
        let line = |&row: &u32| lines[row as usize].get().map(Vec::as_slice);
        let missing: Vec<u32> = rows.iter().copied().filter(|row| line(row).is_none()).collect();
        missing.par_chunks(GROUP).try_for_each(|group| {
            // Another solve may have made some of the lines meanwhile.
            let group: Vec<u32> = group.iter().copied().filter(|row| line(row).is_none()).collect();
            let mut made = vec![vec![0.0; all.count() * PANEL]; group.len()];
            self.write_lines(all, &group, &mut made);
            for (&row, line) in group.iter().zip(made) {
                lines[row as usize].get_or_init(|| line);
            }
            context.check()
        })?;
        Ok(rows.iter().map(line).collect())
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
