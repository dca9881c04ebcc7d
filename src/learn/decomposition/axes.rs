//! The principal axes of dense features: the leading eigenvectors of their covariance.

use ndarray::{Array1, Array2, ArrayView1, Axis, s};
use rand::RngExt;

use super::{
    USUAL_COMPONENTS,
    covariance::{covariance, times_covariance},
    product,
};
use crate::{
    compute::Context,
    learn::{
        Blocks, Shape,
        kernels::{matmul, symmetric_eigen, thin_qr},
        survey::TableSummary,
    },
    problem::{Code, Problem, Result, require},
};

/// Up to this many features, the whole covariance is always decomposed.
const NARROW: usize = 500;
/// The largest eigenproblem, which is one step that cannot be cancelled.
const LARGEST_PROBLEM: usize = 2048;
/// Directions searched beyond those wanted.
const SPARE_DIRECTIONS: usize = 8;
const MOST_PASSES: usize = 12;
/// An axis with less than this share of the first one's variance is rounding error.
const REDUNDANT: f64 = 1e-12;

pub struct Axes {
    pub survey: TableSummary,
    /// What each feature was multiplied by first.
    pub factors: Array1<f64>,
    /// Along each axis, largest first.
    pub variances: Vec<f64>,
    /// Axes × features.
    pub vectors: Array2<f64>,
    /// How many of the axes are more than rounding error.
    pub rank: usize,
    /// Whether they are exact, or the search for them settled.
    pub converged: bool,
}

/// `count` axes, or as many as there are up to the usual number. With `standardise` they are those
/// of the correlations.
pub fn principal_axes(
    data: &dyn Blocks,
    count: Option<usize>,
    standardise: bool,
    context: &Context,
) -> Result<Axes> {
    let width = data.shape().dense;
    let (most, limit) = match width {
        ..=LARGEST_PROBLEM => (width, format!("at most the number of features, {width}")),
        _ => (NARROW, format!("at most {NARROW} when there are over {LARGEST_PROBLEM} features")),
    };
    require("params.components", count, &limit, |count| count <= most || width == 0)?;
    let wanted = count.unwrap_or(USUAL_COMPONENTS.min(width));
    let (survey, covariance) = if is_searched(width, wanted) {
        (TableSummary::of(data, context)?, None)
    } else {
        covariance(data, context).map(|(survey, covariance)| (survey, Some(covariance)))?
    };
    if survey.total_variance() == 0.0 {
        let detail = "All rows are the same, so they have no components.";
        return Err(Problem::new(Code::UnsuitableData, detail));
    }
    let factor =
        |variance: f64| if standardise && variance > 0.0 { variance.sqrt().recip() } else { 1.0 };
    let factors: Array1<f64> =
        survey.columns.iter().map(|column| factor(column.variance)).collect();
    let (values, vectors, converged) = match covariance {
        Some(covariance) => {
            let scaled = covariance * &factors * factors.view().insert_axis(Axis(1));
            let eigen = symmetric_eigen(scaled.view())?;
            (eigen.values, eigen.vectors.reversed_axes(), true)
        }
        None => search(data, &survey, factors.view(), wanted, context)?,
    };
    let rank = values.iter().take(wanted).filter(|&&value| value > REDUNDANT * values[0]).count();
    let kept = count.unwrap_or(rank);
    let variances = (0..kept).map(|axis| values[axis].max(0.0)).collect();
    let vectors = vectors.slice(s![..kept, ..]).as_standard_layout().into_owned();
    Ok(Axes { survey, factors, variances, vectors, rank, converged })
}

/// Whether a few axes of many features are searched for, without forming the covariance.
fn is_searched(width: usize, wanted: usize) -> bool {
    width > LARGEST_PROBLEM
        || (width > NARROW && MOST_PASSES * (wanted + SPARE_DIRECTIONS) <= width)
}

pub fn memory(shape: Shape, count: Option<usize>) -> u64 {
    let (width, threads) = (shape.dense as u64, rayon::current_num_threads() as u64);
    let wanted = count.unwrap_or(USUAL_COMPONENTS).min(shape.dense);
    let directions = (wanted + SPARE_DIRECTIONS) as u64;
    let stripes = (shape.blocks() / shape.blocks_per_stripe()) as u64;
    let matrices = match is_searched(shape.dense, wanted) {
        true => (5 * MOST_PASSES as u64 + 8 * threads) * directions * width,
        false => (8 + 8 * threads.min(stripes)) * width * width,
    };
    8 * (matrices + threads * shape.block_rows() as u64 * (3 * width + 2 * directions))
}

/// Block Lanczos: each pass multiplies the newest directions by the covariance and adds the result
/// to a basis, within which the axes are found exactly. Returns the variances, the axes as rows,
/// and whether they settled.
fn search(
    data: &dyn Blocks,
    survey: &TableSummary,
    factors: ArrayView1<'_, f64>,
    wanted: usize,
    context: &Context,
) -> Result<(Array1<f64>, Array2<f64>, bool)> {
    let (width, size) = (data.shape().dense, wanted + SPARE_DIRECTIONS);
    let passes = MOST_PASSES.min(LARGEST_PROBLEM / size);
    let mut rng = context.rng(0);
    let mut newest = Array2::from_shape_simple_fn((size, width), || rng.random::<f64>() - 0.5);
    let mut basis = Array2::zeros((0, width));
    let mut reduced = Array2::zeros((passes * size, passes * size));
    let mut captured = 0.0;
    loop {
        // Twice, since directions that the basis nearly holds come out of the first round skewed.
        for _ in 0..2 {
            let overlaps = product(newest.view(), basis.t());
            matmul(newest.view_mut(), true, overlaps.view(), basis.view(), -1.0);
            newest = thin_qr(newest.t()).0.reversed_axes().as_standard_layout().into_owned();
        }
        basis.append(Axis(0), newest.view()).expect("the widths agree");
        newest = times_covariance(data, survey, (newest * factors).view(), context)? * factors;
        let end = basis.nrows();
        reduced.slice_mut(s![end - size..end, ..end]).assign(&product(newest.view(), basis.t()));
        let eigen = symmetric_eigen(reduced.slice(s![..end, ..end]))?;
        let before = std::mem::replace(&mut captured, eigen.values.slice(s![..wanted]).sum());
        let settled = captured - before <= 1e-8 * eigen.values[wanted - 1].max(1e-5 * captured);
        context.advance(end as f64 / (passes * size) as f64);
        if settled || end == passes * size || context.is_out_of_time() {
            let axes = product(eigen.vectors.slice(s![.., ..wanted]).t(), basis.view());
            return Ok((eigen.values, axes, captured - before <= 1e-3 * captured));
        }
        // Keeps the squares within the factorisation in range.
        newest /= captured;
    }
}
