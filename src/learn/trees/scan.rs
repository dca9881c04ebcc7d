//! Finds the best threshold of each feature in a group, one feature to a SIMD lane.
//!
//! With gradient sums L and R and penalised hessian sums a and b on the two sides, a split lowers
//! the loss by L²/a + R²/b, less a constant. That is (a + b)(L − aμ)²/ab, with μ = (L + R)/(a + b),
//! plus another constant, and in this form `f32` loses nothing to cancellation. A forest's classes
//! each have their own L, and the sum over them is the fall in Gini impurity.

use bytemuck::{Zeroable, cast, cast_slice, cast_slice_mut, pod_read_unaligned};
use pulp::Simd;

use super::histogram::{GROUP, GradientPair, GroupBins, Histogram};
use crate::learn::kernels::{Lanes, dispatch};

/// Bins that are rated before any of their merits is divided out. In one loop, the chain from a
/// bin's sums to its merit would be too long for the processor to overlap with the next.
const STRETCH: usize = 32;

/// The node that is to be split, in the units of its cells.
#[derive(Clone, Copy)]
pub struct Parent<'a> {
    pub hessian: i32,
    /// μ for each class; boosting and regression have one.
    pub means: &'a [f32],
    /// The hessian that each side must reach.
    pub least: f32,
    pub lambda: f32,
    /// Whether any of the features may have a gap, which is then tried on both sides.
    pub gaps: bool,
    /// Only boosting has them, and only with monotone features.
    pub bounds: Option<&'a Bounds>,
}

/// What keeps a tree monotone, in terms of a node's mean gradient. A leaf's value falls as that rises.
#[derive(Clone, Copy)]
pub struct Bounds {
    /// For each lane, 1 if the left side's may not be below the right's, −1 for the reverse, or 0.
    pub signs: [f32; GROUP],
    /// The least and the greatest that either side may have.
    pub range: [f32; 2],
}

/// The least hessian of a side. Cells hold no count, so a side's rows are judged by its share of
/// the hessian. That is exact where all rows have the same.
pub fn least_hessian(min_rows: usize, rows: usize, hessian: i32) -> f32 {
    if min_rows == 1 { 1.0 } else { (min_rows as f32 - 0.5) / rows as f32 * hessian as f32 }
}

/// One feature's best threshold.
#[derive(Clone, Copy)]
pub struct Threshold {
    pub lane: usize,
    /// (L − aμ)²/ab
    pub merit: f32,
    /// The last bin on the left.
    pub last: u8,
    pub gap_right: bool,
}

#[derive(Default)]
pub struct Thresholds {
    /// Negative where no split is allowed.
    merits: [f32; GROUP],
    /// The last bin on the left, and 256 more if the gap goes right.
    places: [f32; GROUP],
}

impl Thresholds {
    /// The best among `lanes`; of equals, the first.
    #[inline]
    pub fn best(&self, lanes: impl Iterator<Item = usize>) -> Option<Threshold> {
        let better = |(lane, merit), next: usize| {
            std::hint::select_unpredictable(
                self.merits[next] > merit,
                (next, self.merits[next]),
                (lane, merit),
            )
        };
        let (lane, merit) = lanes.fold((0, -1.0), better);
        let place = self.places[lane] as u32;
        (merit >= 0.0).then_some(Threshold {
            lane,
            merit,
            last: place as u8,
            gap_right: place > 255,
        })
    }
}

/// Where the sums on the left of each threshold come from.
#[derive(Clone, Copy)]
pub enum SumSource<'a> {
    /// One histogram for each class, and the bins in use. Every bin is a threshold.
    Histograms(&'a [Histogram], usize),
    /// Rows in runs of one class, which end at `ends`. Each threshold costs a pass over them.
    Rows {
        bins: &'a [GroupBins],
        cells: &'a [GradientPair],
        ends: &'a [usize],
        thresholds: &'a [GroupBins],
    },
}

/// Scans the first `width` features of a group.
pub fn scan(source: SumSource<'_>, width: usize, parent: Parent<'_>) -> Thresholds {
    #[inline(always)]
    fn kernel<S: Simd>(
        simd: S,
        source: SumSource<'_>,
        width: usize,
        parent: Parent<'_>,
    ) -> Thresholds {
        let (mut choices, zero) = (Thresholds::default(), S::u32s::zeroed());
        for lane in (0..width).step_by(Lanes::<f32, S>::COUNT) {
            // Each case is written apart so that the usual cases have no branches, and their sums stay in
            // registers.
            let [merits, places] = match (parent.means, parent.gaps) {
                (&[mean], _) if parent.bounds.is_some() => {
                    let parent = Parent { means: &[mean], ..parent };
                    scan_lanes(simd, source, lane, parent, &mut [zero; 2], &mut [zero; 2])
                }
                (&[mean], false) => {
                    let parent = Parent { means: &[mean], gaps: false, bounds: None, ..parent };
                    scan_lanes(simd, source, lane, parent, &mut [zero; 2], &mut [zero; 2])
                }
                (&[mean], true) => {
                    let parent = Parent { means: &[mean], gaps: true, bounds: None, ..parent };
                    scan_lanes(simd, source, lane, parent, &mut [zero; 2], &mut [zero; 2])
                }
                _ => {
                    let mut sums = vec![zero; 2 * (parent.means.len() + 1)];
                    let (left, gap) = sums.split_at_mut(parent.means.len() + 1);
                    scan_lanes(simd, source, lane, Parent { bounds: None, ..parent }, left, gap)
                }
            };
            merits.store(&mut choices.merits[lane..]);
            places.store(&mut choices.places[lane..]);
        }
        choices
    }
    dispatch!(kernel(source, width, parent))
}

/// The merits and places for one register of features. `left` and `gap` hold a hessian, then a
/// gradient per class.
#[inline(always)]
fn scan_lanes<S: Simd>(
    simd: S,
    source: SumSource<'_>,
    lane: usize,
    parent: Parent<'_>,
    left: &mut [S::u32s],
    gap: &mut [S::u32s],
) -> [Lanes<f32, S>; 2] {
    let none = Lanes::splat(simd, -1.0);
    let signs = match parent.bounds {
        Some(bounds) => in_scan_order(simd, &bounds.signs[lane..]),
        None => none,
    };
    let mut best = BestSplits { simd, signs, merit: none, place: none };
    match source {
        SumSource::Histograms(histograms, slots) => {
            let (histograms, slots) = (&histograms[..left.len() - 1], slots.min(256));
            add_bin(simd, histograms, 0, lane, gap);
            let (mut last, mut ratios) = (none, [[[none; 2]; 2]; STRETCH]);
            for first in (0..slots).step_by(STRETCH) {
                let ratios = &mut ratios[..STRETCH.min(slots - first)];
                for (bin, ratios) in (first..).zip(&mut *ratios) {
                    add_bin(simd, histograms, bin & 255, lane, left);
                    best.rate(parent, (left, gap), ratios);
                }
                for ratios in ratios {
                    last = last + 1.0;
                    best.offer(parent, last, ratios);
                }
            }
            // This undoes the order in which `add_bin` left the lanes.
            let pairs = simd.interleave_shfl_f32s([best.merit.vector, best.place.vector]);
            let pairs: &[[u32; 2]] = cast_slice(&pairs);
            let (merits, places) =
                (widen::<S, _>(pairs, |it| it[0]), widen::<S, _>(pairs, |it| it[1]));
            [Lanes::new(simd, cast(merits)), Lanes::new(simd, cast(places))]
        }
        SumSource::Rows { bins, cells, ends, thresholds } => {
            if parent.gaps {
                sum_rows(simd, (bins, cells, ends), lane, S::u32s::zeroed(), gap);
            }
            let mut ratios = [[none; 2]; 2];
            for threshold in thresholds {
                let last = widen::<S, _>(&threshold[lane..], u32::from);
                sum_rows(simd, (bins, cells, ends), lane, last, left);
                best.rate(parent, (left, gap), &mut ratios);
                best.offer(parent, to_float(simd, last), &ratios);
            }
            [best.merit, best.place]
        }
    }
}

/// The lanes come in an order that suits the instruction set.
#[inline(always)]
fn add_bin<S: Simd>(simd: S, from: &[Histogram], bin: usize, lane: usize, sums: &mut [S::u32s]) {
    for (class, histogram) in from.iter().enumerate() {
        let cells = &histogram.0[bin].0[lane..][..S::U32_LANES];
        let halves: [S::u32s; 2] = pod_read_unaligned(cast_slice(cells));
        let [hessians, gradients] = simd.deinterleave_shfl_f32s(halves);
        sums[0] = simd.add_u32s(sums[0], hessians);
        sums[class + 1] = simd.add_u32s(sums[class + 1], gradients);
    }
}

/// A value for each lane, in the order in which [`add_bin`] leaves them.
#[inline(always)]
fn in_scan_order<S: Simd>(simd: S, values: &[f32]) -> Lanes<f32, S> {
    let mut halves = [S::u32s::zeroed(); 2];
    for (pair, value) in cast_slice_mut::<S::u32s, [u32; 2]>(&mut halves).iter_mut().zip(values) {
        pair[0] = value.to_bits();
    }
    Lanes::new(simd, cast(simd.deinterleave_shfl_f32s(halves)[0]))
}

/// Writes the sums of the rows whose bin is at most `last`.
#[inline(always)]
fn sum_rows<S: Simd>(
    simd: S,
    (bins, cells, ends): (&[GroupBins], &[GradientPair], &[usize]),
    lane: usize,
    last: S::u32s,
    sums: &mut [S::u32s],
) {
    let (zero, halves) = (S::u32s::zeroed(), cast_slice::<GradientPair, [u32; 2]>(cells));
    let beyond: S::i32s = cast(simd.add_u32s(last, simd.splat_u32s(1)));
    let (mut hessians, mut start) = (zero, 0);
    for (class, &end) in ends[..sums.len() - 1].iter().enumerate() {
        let mut gradients = zero;
        for (bins, halves) in bins[start..end].iter().zip(&halves[start..end]) {
            let bins = cast(widen::<S, _>(&bins[lane..], u32::from));
            let is_left = simd.greater_than_i32s(beyond, bins);
            let hessian = simd.select_u32s(is_left, simd.splat_u32s(halves[0]), zero);
            let gradient = simd.select_u32s(is_left, simd.splat_u32s(halves[1]), zero);
            (gradients, hessians) =
                (simd.add_u32s(gradients, gradient), simd.add_u32s(hessians, hessian));
        }
        (sums[class + 1], start) = (gradients, end);
    }
    sums[0] = hessians;
}

/// A merit's numerator and denominator, with the gap on the left and then on the right.
type Ratios<S> = [[Lanes<f32, S>; 2]; 2];

/// The best split so far in each lane. A merit is the fall in the loss, up to a constant factor.
struct BestSplits<S: Simd> {
    simd: S,
    /// [`Bounds::signs`], if there are bounds.
    signs: Lanes<f32, S>,
    merit: Lanes<f32, S>,
    place: Lanes<f32, S>,
}

impl<S: Simd> BestSplits<S> {
    /// Rates a threshold whose `left` sums include the gap's.
    #[inline(always)]
    fn rate(&self, parent: Parent<'_>, sums: (&[S::u32s], &[S::u32s]), out: &mut Ratios<S>) {
        out[0] = self.ratio::<false>(parent, sums);
        if parent.gaps {
            out[1] = self.ratio::<true>(parent, sums);
        }
    }

    #[inline(always)]
    fn ratio<const GAP_RIGHT: bool>(
        &self,
        parent: Parent<'_>,
        (left, gap): (&[S::u32s], &[S::u32s]),
    ) -> [Lanes<f32, S>; 2] {
        let simd = self.simd;
        let hessian = if GAP_RIGHT { simd.sub_u32s(left[0], gap[0]) } else { left[0] };
        let rest = simd.sub_u32s(simd.splat_u32s(parent.hessian as u32), hessian);
        let (hessian, rest) = (to_float(simd, hessian), to_float(simd, rest));
        let (a, b) = (hessian + f64::from(parent.lambda), rest + f64::from(parent.lambda));
        let (least, barred) = (a.constant(parent.least.into()), a.constant(f64::NEG_INFINITY));
        let mut squares = a.constant(0.0);
        for (at, &mean) in (1..).zip(parent.means) {
            let gradient = if GAP_RIGHT { simd.sub_u32s(left[at], gap[at]) } else { left[at] };
            let excess = to_float(simd, gradient) - a * f64::from(mean);
            if let Some(bounds) = parent.bounds {
                // A side whose mean is d from μ gains d(2 × its excess − its hessian × d).
                let (zero, [low, high]) = (squares, bounds.range);
                let (low, high) =
                    (a.constant((low - mean).into()), a.constant((high - mean).into()));
                let on_left = (excess / a).max(low).min(high);
                let on_right = (-excess / b).max(low).min(high);
                let unsplit = zero.max(low).min(high);
                let gain = on_left * (excess * 2.0 - a * on_left)
                    - on_right * (excess * 2.0 + b * on_right)
                    + (a + b) * unsplit * unsplit;
                let gain = (excess * self.signs).if_less(zero, barred, gain);
                return [hessian.min(rest).if_less(least, barred, gain), a + b];
            }
            squares = if at == 1 { excess * excess } else { squares + excess * excess };
        }
        [hessian.min(rest).if_less(least, barred, squares), a * b]
    }

    #[inline(always)]
    fn offer(&mut self, parent: Parent<'_>, last: Lanes<f32, S>, ratios: &Ratios<S>) {
        self.keep_better(ratios[0][0] / ratios[0][1], last);
        if parent.gaps {
            self.keep_better(ratios[1][0] / ratios[1][1], last + 256.0);
        }
    }

    #[inline(always)]
    fn keep_better(&mut self, merit: Lanes<f32, S>, place: Lanes<f32, S>) {
        self.place = self.merit.if_less(merit, place, self.place);
        self.merit = self.merit.max(merit);
    }
}

/// A register from the first of `values`. pulp has no conversions; the compiler makes them of
/// this loop and the next.
#[inline(always)]
fn widen<S: Simd, T: Copy>(values: &[T], convert: impl Fn(T) -> u32) -> S::u32s {
    let mut register = [S::u32s::zeroed()];
    let lanes: &mut [u32] = cast_slice_mut(&mut register);
    for (lane, &value) in lanes.iter_mut().zip(&values[..S::U32_LANES]) {
        *lane = convert(value);
    }
    register[0]
}

#[inline(always)]
fn to_float<S: Simd>(simd: S, whole: S::u32s) -> Lanes<f32, S> {
    let mut register = [whole];
    for lane in cast_slice_mut::<S::u32s, u32>(&mut register) {
        *lane = (*lane as i32 as f32).to_bits();
    }
    Lanes::new(simd, cast(register[0]))
}
