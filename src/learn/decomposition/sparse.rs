//! A randomised SVD of sparse rows, by which text reaches the algorithms that need dense input.

use ndarray::{Array2, ArrayView2, Axis};
use pulp::Simd;
use rand::RngExt;
use rayon::prelude::*;

use super::product;
use crate::{
    compute::{Context, Rows, fold},
    learn::{
        Block, Blocks,
        kernels::{Lanes, dispatch, matmul, symmetric_eigen},
    },
    problem::Result,
};

/// More rows, or rows with more entries in all, are sampled.
const MOST_ROWS: usize = 50_000;
const MOST_ENTRIES: usize = 4_000_000;
/// At least this many directions are followed beyond those wanted.
const SPARE_DIRECTIONS: usize = 10;
const POWER_STEPS: usize = 6;
/// Rows of a dense matrix that one thread takes at a time.
const BATCH: usize = 512;

/// The leading right singular vectors of the sparse part of `data`, as sparse features ×
/// components: a row's components are the sum of its values times their rows of this matrix.
///
/// There are fewer columns than `components`, perhaps none, if the rows span fewer dimensions.
/// Each has its largest entry positive. Rows are not centred, and weights are ignored.
pub fn truncated_svd(
    data: &dyn Blocks,
    components: usize,
    context: &Context,
) -> Result<Array2<f32>> {
    let width = data.shape().sparse;
    let rows = Compressed::sample(data, context)?;
    if rows.indices.is_empty() || components == 0 {
        return Ok(Array2::zeros((width, 0)));
    }
    let columns = rows.transposed(width);
    let directions = (components + SPARE_DIRECTIONS).next_multiple_of(Block::LANES);
    let mut rng = context.rng(0);
    let mut left =
        Array2::from_shape_simple_fn((rows.len(), directions), || rng.random::<f64>() - 0.5);
    for _ in 0..POWER_STEPS {
        left = rows.times(columns.times(left.view(), context)?.view(), context)?;
        left = dense_times(left.view(), orthonormaliser(left.view(), context)?.0.view(), context)?;
    }
    let right = columns.times(left.view(), context)?;
    let (turn, rank) = orthonormaliser(right.view(), context)?;
    let turn = turn.slice_axis(Axis(1), (..components.min(rank)).into());
    let vectors = dense_times(right.view(), turn, context)?;
    let mut largest = vec![0.0_f64; vectors.ncols()];
    for ((_, component), &value) in vectors.indexed_iter() {
        if value.abs() > largest[component].abs() {
            largest[component] = value;
        }
    }
    Ok(Array2::from_shape_fn(vectors.dim(), |at| (vectors[at] * largest[at.1].signum()) as f32))
}

/// The T for which `tall` × T has orthonormal columns, from the strongest direction to the weakest,
/// and their number. Columns past that are 0.
fn orthonormaliser(tall: ArrayView2<'_, f64>, context: &Context) -> Result<(Array2<f64>, usize)> {
    let batches: Vec<_> = tall.axis_chunks_iter(Axis(0), BATCH).collect();
    let start = || Array2::zeros((tall.ncols(), tall.ncols()));
    let step = |gram: &mut Array2<f64>, batch: usize| {
        matmul(gram.view_mut(), true, batches[batch].t(), batches[batch], 1.0);
    };
    let eigen =
        symmetric_eigen(fold(context, batches.len(), 1, start, step, |a, b| *a += &b)?.view())?;
    let least = 1e-13 * eigen.values[0];
    let scales = eigen.values.mapv(|value| if value > least { value.sqrt().recip() } else { 0.0 });
    Ok((eigen.vectors * &scales, scales.iter().filter(|&&scale| scale > 0.0).count()))
}

fn dense_times(
    tall: ArrayView2<'_, f64>,
    small: ArrayView2<'_, f64>,
    context: &Context,
) -> Result<Array2<f64>> {
    by_batches(tall.nrows(), small.ncols(), context, |first, out| {
        let rows = tall.slice_axis(Axis(0), (first..first + out.len() / small.ncols()).into());
        out.copy_from_slice(product(rows, small).as_slice().expect("the layout is standard"));
    })
}

/// Makes a matrix in parallel. `write` gets the first row of a batch, and the batch.
fn by_batches(
    rows: usize,
    width: usize,
    context: &Context,
    write: impl Fn(usize, &mut [f64]) + Sync,
) -> Result<Array2<f64>> {
    let mut cells = vec![0.0; rows * width];
    cells.par_chunks_mut(BATCH * width.max(1)).enumerate().try_for_each(|(batch, out)| {
        write(batch * BATCH, out);
        context.check()
    })?;
    Ok(Array2::from_shape_vec((rows, width), cells).expect("every row was made"))
}

/// A sparse matrix by rows.
struct Compressed {
    /// Where each row starts, and where the last one ends.
    starts: Vec<usize>,
    indices: Vec<u32>,
    values: Vec<f32>,
}

impl Compressed {
    fn sample(data: &dyn Blocks, context: &Context) -> Result<Self> {
        let rows = data.shape().rows;
        let chosen = rand::seq::index::sample(&mut context.rng(1), rows, rows.min(MOST_ROWS));
        let mut chosen: Vec<u32> = chosen.iter().map(|row| row as u32).collect();
        let mut matrix = Self { starts: vec![0], indices: Vec::new(), values: Vec::new() };
        let mut block = Block::default();
        for batch in chosen.chunks_mut(BATCH) {
            context.check()?;
            batch.sort_unstable();
            data.fill(&Rows::Picked(batch), &mut block);
            for (indices, values) in (0..batch.len()).map(|row| block.sparse.row(row)) {
                matrix.indices.extend(indices);
                matrix.values.extend(values.iter().map(|&value| value as f32));
                matrix.starts.push(matrix.indices.len());
            }
            if matrix.indices.len() >= MOST_ENTRIES {
                break;
            }
        }
        Ok(matrix)
    }

    fn len(&self) -> usize {
        self.starts.len() - 1
    }

    fn row(&self, row: usize) -> impl Iterator<Item = (usize, f32)> {
        let entries = self.starts[row]..self.starts[row + 1];
        let indices = self.indices[entries.clone()].iter().map(|&index| index as usize);
        indices.zip(self.values[entries].iter().copied())
    }

    fn transposed(&self, width: usize) -> Self {
        let mut starts = vec![0; width + 1];
        self.indices.iter().for_each(|&index| starts[index as usize + 1] += 1);
        (0..width).for_each(|column| starts[column + 1] += starts[column]);
        let mut next = starts.clone();
        let (mut indices, mut values) = (self.indices.clone(), self.values.clone());
        for row in 0..self.len() {
            for (column, value) in self.row(row) {
                (indices[next[column]], values[next[column]]) = (row as u32, value);
                next[column] += 1;
            }
        }
        Self { starts, indices, values }
    }

    /// The width of `dense` is a multiple of [`Block::LANES`].
    fn times(&self, dense: ArrayView2<'_, f64>, context: &Context) -> Result<Array2<f64>> {
        #[inline(always)]
        fn kernel<S: Simd>(
            simd: S,
            matrix: &Compressed,
            first: usize,
            dense: &[f64],
            width: usize,
            out: &mut [f64],
        ) {
            for (row, out) in out.chunks_exact_mut(width).enumerate() {
                for (index, value) in matrix.row(first + row) {
                    let value = Lanes::<f64, S>::splat(simd, value.into());
                    let cells = dense[index * width..].chunks_exact(S::F64_LANES);
                    for (out, cells) in out.chunks_exact_mut(S::F64_LANES).zip(cells) {
                        Lanes::load(simd, cells).mul_add(value, Lanes::load(simd, out)).store(out);
                    }
                }
            }
        }
        let (width, cells) = (dense.ncols(), dense.as_slice().expect("the layout is standard"));
        by_batches(self.len(), width, context, |first, out| {
            dispatch!(kernel(self, first, cells, width, out))
        })
    }
}
