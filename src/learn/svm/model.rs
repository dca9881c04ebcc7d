//! Trained machines, and the way from their margins to probabilities.

use ndarray::{Array1, ArrayView2, ArrayViewMut2, ArrayViewMut3, s};

use super::Expansion;
use crate::{
    compute::Context,
    learn::{
        Block, Blocks, FeatureCoefficient, Inference, Loss, Packed, Predictor, Shape,
        kernels::add_combinations,
    },
    problem::{Code, Problem, Result},
};

/// Among more than two classes, the margin of one without rows: at the least slope, it still has
/// probability 0.
pub(super) const ABSENT: f64 = -1e9;
/// Far beyond any margin that changes a probability, and far short of overflow.
const MOST_MARGIN: f64 = 1e100;

/// Two classes have one machine, which is positive on class 1's side; more have one each.
///
/// With two classes, class 1 has the probability `sigmoid(slope × margin)`. With more, the
/// probabilities are `softmax(slope × margins)`.
#[derive(Clone, Debug)]
pub struct SvmModel {
    pub classes: usize,
    pub boundary: Boundary,
    /// Added to each machine's margin.
    pub intercepts: Vec<f64>,
    /// Above 0, so the margins decide the most probable class.
    pub slope: f64,
}

#[derive(Clone, Debug)]
pub enum Boundary {
    /// Machines × features: the weights of a block's features, the dense ones first.
    Linear(Packed<f64>),
    Gaussian(Expansion),
}

impl SvmModel {
    /// Writes rows × machines.
    pub(super) fn margins(&self, block: &Block, mut out: ArrayViewMut2<'_, f64>) {
        out.assign(&ndarray::aview1(&self.intercepts));
        match &self.boundary {
            Boundary::Linear(weights) => {
                add_linear(self.by_machine(weights), block, out.view_mut())
            }
            Boundary::Gaussian(expansion) => expansion.add_margins(block, out.view_mut()),
        }
        out.mapv_inplace(|margin| {
            if margin.is_nan() { 0.0 } else { margin.clamp(-MOST_MARGIN, MOST_MARGIN) }
        });
    }

    fn by_machine<'a>(&self, weights: &'a [f64]) -> ArrayView2<'a, f64> {
        let machines = self.intercepts.len();
        ArrayView2::from_shape((machines, weights.len() / machines), weights).expect("checked")
    }
}

fn add_linear(weights: ArrayView2<'_, f64>, block: &Block, mut out: ArrayViewMut2<'_, f64>) {
    let mut dense = vec![0.0; weights.nrows() * block.stride()];
    add_combinations(
        block.cells(),
        block.stride(),
        weights.slice(s![.., ..block.width()]),
        &mut dense,
    );
    for ((row, machine), margin) in out.indexed_iter_mut() {
        let (indices, values) = block.sparse.row(row);
        let term = |(&index, value)| value * weights[[machine, block.width() + index as usize]];
        let sparse: f64 = indices.iter().zip(values).map(term).sum();
        *margin += dense[machine * block.stride() + row] + sparse;
    }
}

impl Predictor for SvmModel {
    /// The probabilities are calibrated by it.
    fn loss(&self) -> Option<Loss> {
        Some(Loss::log(self.classes))
    }

    fn heap_bytes(&self) -> usize {
        match &self.boundary {
            Boundary::Linear(weights) => weights.bytes(),
            // The support vectors are also held in double precision.
            Boundary::Gaussian(expansion) => {
                3 * expansion.support.bytes() + expansion.coefficients.bytes()
            }
        }
    }

    fn predict(&self, block: &Block, mut out: ArrayViewMut2<'_, f64>) {
        self.margins(block, out.slice_mut(s![.., self.classes - self.intercepts.len()..]));
        out *= self.slope;
        self.link().predict(out);
    }

    fn check(&self, shape: Shape) -> Result<()> {
        let machines = Loss::log(self.classes).scores();
        let is_sound = (machines > 0 && self.intercepts.len() == machines)
            && self.intercepts.iter().all(|intercept| intercept.is_finite())
            && self.slope > 0.0
            && match &self.boundary {
                Boundary::Linear(weights) => {
                    machines.checked_mul(shape.width()) == Some(weights.len())
                        && weights.iter().all(|weight| weight.is_finite())
                }
                Boundary::Gaussian(expansion) => expansion.suits(shape, machines),
            };
        let detail = "The machines do not fit the model's inputs and classes, or are out of range.";
        if is_sound { Ok(()) } else { Err(Problem::new(Code::InvalidField, detail)) }
    }

    /// The linear kernel's b and w, machine by machine.
    fn infer(&mut self, rows: &dyn Blocks, _: &Context) -> Result<Option<Inference>> {
        let Boundary::Linear(weights) = &self.boundary else { return Ok(None) };
        let mut coefficients = Vec::new();
        for (machine, weights) in self.by_machine(weights).outer_iter().enumerate() {
            let theta: Array1<f64> =
                [self.intercepts[machine]].iter().chain(weights).copied().collect();
            let class = (self.classes > 2).then_some(machine);
            coefficients.extend(FeatureCoefficient::all(theta.view(), class, rows.terms()));
        }
        Ok(Some(Inference { coefficients, ..Inference::default() }))
    }

    /// For the linear kernel. The scores are class 1's log-odds, or with more classes the
    /// softmax's scores.
    fn explain(
        &self,
        block: &Block,
        groups: &[usize],
        mut out: ArrayViewMut3<'_, f64>,
        _: &Context,
    ) -> bool {
        let Boundary::Linear(weights) = &self.boundary else { return false };
        let base = out.dim().2 - 1;
        for (machine, weights) in self.by_machine(weights).outer_iter().enumerate() {
            for (row, mut out) in out.slice_mut(s![.., machine, ..]).outer_iter_mut().enumerate() {
                let (indices, values) = block.sparse.row(row);
                let dense = (0..block.width()).map(|feature| (feature, block.column(feature)[row]));
                let sparse =
                    indices.iter().zip(values).map(|(&i, &x)| (block.width() + i as usize, x));
                for (feature, value) in dense.chain(sparse) {
                    let part = (weights[feature] * value).clamp(-MOST_MARGIN, MOST_MARGIN);
                    out[groups[feature]] += self.slope * part;
                }
                out[base] += self.slope * self.intercepts[machine];
            }
        }
        true
    }
}
