//! The Gaussian kernel among the training rows, computed as it is needed or kept in a cache.

use std::sync::OnceLock;

use pulp::Simd;
use rayon::prelude::*;

use super::panels::{PANEL, Panels, Similarities};
use crate::{
    compute::Context,
    learn::{Shape, gathered::Gathered, kernels::dispatch},
    problem::Result,
};

/// Points that meet a panel in one call.
const GROUP: usize = 32;
const MOST_CACHE_BYTES: u64 = 256 << 20;
/// With fewer features, computing a value is as quick as reading it from memory.
const LEAST_CACHED_FEATURES: usize = 48;

/// The most that the cache will hold. It is used only where the whole matrix would fit, so
/// nothing is ever evicted and all machines and folds can share it.
pub fn cache_bytes(shape: Shape) -> u64 {
    let bytes = 4 * shape.rows as u64 * shape.rows.next_multiple_of(PANEL) as u64;
    if shape.dense >= LEAST_CACHED_FEATURES && bytes <= MOST_CACHE_BYTES { bytes } else { 0 }
}

pub struct Gram<'a> {
    /// Centred and divided by σ√2.
    data: &'a Gathered,
    cache: Option<Cache>,
}

struct Cache {
    all: Panels<f32>,
    /// Each row's values with all rows.
    lines: Vec<OnceLock<Vec<Similarities<f32>>>>,
}

/// Some rows, ready to be compared with others.
pub struct Selection {
    pub rows: Vec<u32>,
    /// Empty where the cache serves instead.
    panels: Panels<f32>,
}

impl<'a> Gram<'a> {
    pub fn new(data: &'a Gathered) -> Self {
        let cache = (cache_bytes(data.shape) > 0).then(|| Cache {
            all: Panels::new(data.stride, data.cells.chunks_exact(data.stride)),
            lines: vec![OnceLock::new(); data.shape.rows],
        });
        Self { data, cache }
    }

    pub fn rows(&self) -> usize {
        self.data.shape.rows
    }

    pub fn select(&self, rows: Vec<u32>) -> Selection {
        let points = if self.cache.is_some() { Vec::new() } else { self.points(&rows) };
        Selection { panels: Panels::new(self.data.stride, points.into_iter()), rows }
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
            let mut sums = vec![[0.0; PANEL]; self.rows().div_ceil(PANEL)];
            for (line, amount) in lines.iter().zip(amounts) {
                dispatch!(add_line(amount, line, &mut sums));
            }
            for row in selection.rows.iter().map(|&row| row as usize) {
                residuals[row] -= sums.as_flattened()[row];
            }
            return Ok(());
        }
        let points = self.points(&changed);
        let sum_panel = |panel: usize| {
            let (mut sums, mut values) = ([0.0; PANEL], [Similarities([0.0; PANEL]); GROUP]);
            for (points, amounts) in points.chunks(GROUP).zip(amounts.chunks(GROUP)) {
                context.check()?;
                selection.panels.compare(panel, points, &mut values);
                dispatch!(add_group(amounts, &values, &mut sums));
            }
            Ok(sums)
        };
        // A share of some tens of microseconds is worth another thread's while.
        let least_panels = 20_000 / (changes.len() * (self.data.stride + 20) + 1) + 1;
        let panels = (0..selection.rows.len().div_ceil(PANEL)).into_par_iter();
        let sums: Vec<_> =
            panels.with_min_len(least_panels).map(sum_panel).collect::<Result<_>>()?;
        for (&row, sum) in selection.rows.iter().zip(sums.as_flattened()) {
            residuals[row as usize] -= sum;
        }
        Ok(())
    }

    /// The kernel among `rows`, each row padded to whole panels.
    pub fn square(&self, rows: &[u32], out: &mut Vec<f32>, context: &Context) -> Result<()> {
        let length = rows.len().next_multiple_of(PANEL);
        out.resize(rows.len() * length, 0.0);
        if let Some(lines) = self.cached(rows, context)? {
            for (out, line) in out.chunks_exact_mut(length).zip(lines) {
                for (slot, &row) in out.iter_mut().zip(rows) {
                    *slot = line[row as usize / PANEL].0[row as usize % PANEL];
                }
            }
            return Ok(());
        }
        let points = self.points(rows);
        let panels = Panels::new(self.data.stride, points.iter().copied());
        let parts = out.par_chunks_mut(GROUP * length).zip(points.par_chunks(GROUP));
        parts.with_min_len(4).try_for_each(|(out, points)| {
            let mut values = [Similarities([0.0; PANEL]); GROUP];
            for panel in 0..length / PANEL {
                panels.compare(panel, points, &mut values);
                for (out, values) in out.chunks_exact_mut(length).zip(&values) {
                    out[panel * PANEL..][..PANEL].copy_from_slice(&values.0);
                }
            }
            context.check()
        })
    }

    fn points(&self, rows: &[u32]) -> Vec<&'a [f32]> {
        rows.iter().map(|&row| self.data.row(row as usize)).collect()
    }

    /// These rows' lines, if there is a cache.
    fn cached(&self, rows: &[u32], context: &Context) -> Result<Option<Vec<&[Similarities<f32>]>>> {
        let Some(Cache { all, lines }) = &self.cache else { return Ok(None) };
        let line = |&row: &u32| lines[row as usize].get().map(Vec::as_slice);
        let missing: Vec<u32> = rows.iter().copied().filter(|row| line(row).is_none()).collect();
        missing.par_chunks(GROUP).try_for_each(|group| {
            let (points, panels) = (self.points(group), self.rows().div_ceil(PANEL));
            let mut made: Vec<_> = group.iter().map(|_| Vec::with_capacity(panels)).collect();
            let mut values = [Similarities([0.0; PANEL]); GROUP];
            for panel in 0..panels {
                all.compare(panel, &points, &mut values);
                made.iter_mut().zip(&values).for_each(|(line, &values)| line.push(values));
            }
            for (&row, line) in group.iter().zip(made) {
                // Another solve may have made the same line meanwhile.
                lines[row as usize].get_or_init(|| line);
            }
            context.check()
        })?;
        Ok(rows.iter().map(line).collect())
    }
}

#[inline(always)]
fn add(amount: f64, values: &Similarities<f32>, sums: &mut [f64; PANEL]) {
    for (sum, &value) in sums.iter_mut().zip(&values.0) {
        *sum += amount * f64::from(value);
    }
}

/// One row's values with every panel.
#[inline(always)]
fn add_line(_: impl Simd, amount: f64, line: &[Similarities<f32>], sums: &mut [[f64; PANEL]]) {
    for (values, sums) in line.iter().zip(sums) {
        add(amount, values, sums);
    }
}

/// Several rows' values with one panel.
#[inline(always)]
fn add_group(_: impl Simd, amounts: &[f64], group: &[Similarities<f32>], out: &mut [f64; PANEL]) {
    let mut sums = *out;
    for (&amount, values) in amounts.iter().zip(group) {
        add(amount, values, &mut sums);
    }
    *out = sums;
}
