//! Features that are measurements: number columns, formulas, the parts of times and the rarity of words.

use super::{Expression, Frame, Labels, Moments, Part, WordRarity};
use crate::{
    compute::{Context, Rows, fold},
    problem::Result,
    table::{ColumnType, Input},
};

/// Rows measured at a time.
const STRETCH: usize = 2048;

/// Inputs are named by their position in the model's inputs.
#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    Input(usize),
    Formula(Expression),
    Time(usize, Part),
    Words(WordRarity),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Number {
    pub source: Source,
    /// The training mean, which stands in for a gap. Trees have none, and get the gap itself.
    pub fill: Option<f64>,
}

impl Source {
    /// The inputs that it reads, perhaps with repeats.
    pub fn inputs(&self) -> Vec<usize> {
        match self {
            Self::Input(input) | Self::Time(input, _) => vec![*input],
            Self::Formula(formula) => formula.inputs().collect(),
            Self::Words(rarity) => vec![rarity.input],
        }
    }

    pub(super) fn is_valid(&self, inputs: &[Input]) -> bool {
        if let Self::Words(rarity) = self {
            return rarity.is_valid(inputs);
        }
        let is_measure = |&input: &usize| {
            let kind = inputs.get(input).map(|input| input.kind);
            matches!(kind, Some(ColumnType::Number | ColumnType::Datetime))
        };
        let is_well_formed = !matches!(self, Self::Formula(formula) if !formula.is_well_formed());
        is_well_formed && self.inputs().iter().all(is_measure)
    }

    /// Writes `convert` of each row's value, which is NaN for a gap.
    #[inline(always)]
    pub(super) fn read(
        &self,
        frame: &Frame<'_>,
        rows: &Rows<'_>,
        out: &mut [f64],
        convert: impl Fn(f64) -> f64,
    ) {
        if let Self::Input(input) = self {
            return frame.numbers(*input).map_into(rows, out, convert);
        }
        self.compute(frame, rows, out);
        out.iter_mut().for_each(|value| *value = convert(*value));
    }

    /// The values of at most `most` evenly spaced rows, ascending and without gaps.
    pub(super) fn sorted_sample(
        &self,
        frame: &Frame<'_>,
        rows: &Rows<'_>,
        most: usize,
    ) -> Vec<f64> {
        let picked = (0..rows.len()).step_by(rows.len().div_ceil(most).max(1));
        let picked: Vec<u32> = picked.map(|at| rows.get(at) as u32).collect();
        let mut values = vec![0.0; picked.len()];
        self.compute(frame, &Rows::Picked(&picked), &mut values);
        values.retain(|value| !value.is_nan());
        values.sort_unstable_by(f64::total_cmp);
        values
    }

    fn compute(&self, frame: &Frame<'_>, rows: &Rows<'_>, out: &mut [f64]) {
        let copy = |input, cells: &mut [f64]| frame.numbers(input).map_into(rows, cells, |x| x);
        match self {
            Self::Input(input) => copy(*input, out),
            Self::Formula(formula) => formula.evaluate(copy, out),
            Self::Time(input, part) => frame.numbers(*input).map_into(rows, out, |t| part.of(t)),
            Self::Words(rarity) => {
                out.iter_mut().zip(rows.iter()).for_each(|(out, row)| *out = rarity.of(frame, row));
            }
        }
    }

    pub fn moments(
        &self,
        frame: &Frame<'_>,
        rows: &Rows<'_>,
        labels: &Labels,
        context: &Context,
    ) -> Result<Moments> {
        if let Self::Input(input) = self
            && let Some(Some(known)) = frame.known.get(*input)
            && rows.len() == frame.rows()
            && !labels.is_weighted()
        {
            return Ok(*known);
        }
        let measure = |total: &mut Moments, index: usize| {
            let rows = rows.slice(index * STRETCH..rows.len().min((index + 1) * STRETCH));
            let (mut values, mut weights) = ([0.0; STRETCH], [0.0; STRETCH]);
            self.compute(frame, &rows, &mut values[..rows.len()]);
            labels.weights_into(&rows, &mut weights);
            total.merge(Moments::of(&values[..rows.len()], &weights));
        };
        fold(context, rows.len().div_ceil(STRETCH), 16, Moments::default, measure, Moments::merge)
    }
}

/// Each value's place among `bins` that hold equal shares of the `sorted` sample, counted from 1.
/// A gap's is 0, and the greatest is `bins + 1`.
pub(super) fn bin(values: &[f64], sorted: &[f64], bins: usize) -> Vec<u8> {
    let edges: Vec<f64> =
        (0..bins).filter_map(|bin| sorted.get(bin * sorted.len() / bins).copied()).collect();
    let bin = |&value: &f64| {
        edges.partition_point(|&edge| edge < value) as u8 + u8::from(!value.is_nan())
    };
    values.iter().map(bin).collect()
}
