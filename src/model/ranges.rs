//! How far training's numbers reached, and what follows for rows that lie far beyond them.

use ndarray::Array2;

use super::Model;
use crate::{
    compute::Rows,
    features::{Frame, SECONDS_PER_DAY, Source},
    problem::Warning,
    table::{Cell, Chunked, ColumnType, Input, format_datetime},
};

/// However short training's dates were, the coming quarter is ordinary.
const LEAST_DAYS_AHEAD: f64 = 92.0;
const MOST_WARNINGS: usize = 50;

/// Models of format 1 have none.
#[derive(Clone, Debug, Default)]
pub struct Ranges {
    /// None, or one per input. Only the numbers and dates that features are made from have one.
    pub inputs: Vec<Option<InputRange>>,
    /// A regression's least and greatest target, rounded outwards.
    pub target: Option<[f64; 2]>,
}

#[derive(Clone, Copy, Debug)]
pub struct InputRange {
    /// The least and the greatest value, rounded outwards.
    pub(super) seen: [f64; 2],
    /// How far below and above those an ordinary new row may lie.
    pub(super) margins: [f64; 2],
}

/// To a hundredth or a tenth of the span, so that a model does not carry the two cells. `None`
/// where the span is not finite.
pub fn round_outwards([low, high]: [f64; 2]) -> Option<[f64; 2]> {
    let power = ((high - low) / 10.0).log10().floor().clamp(-300.0, 300.0) as i32;
    // A power of ten is exact where its inverse is not.
    let step = 10_f64.powi(power.abs());
    let round = |x: f64, way: fn(f64) -> f64| match power {
        _ if low == high => x,
        ..0 => way(x * step) / step,
        _ => way(x / step) * step,
    };
    // Adding 0 turns −0 into 0.
    let ends = [round(low, f64::floor) + 0.0, round(high, f64::ceil) + 0.0];
    is_span(&ends).then_some(ends)
}

fn is_span(&[low, high]: &[f64; 2]) -> bool {
    (0.0..f64::INFINITY).contains(&(high - low))
}

impl InputRange {
    /// `central` are the first and the last decile. Each margin is half the way between those, plus
    /// the length of its own tail, since the next record of a long tail may be far off.
    pub fn new(kind: ColumnType, extremes: [f64; 2], central: [f64; 2]) -> Option<Self> {
        let seen @ [low, high] = round_outwards(extremes)?;
        let tails = [central[0] - low, high - central[1]].map(|tail| tail.max(0.0));
        // A count or a year may always go on by one.
        let least = f64::from(extremes.iter().all(|end| end.fract() == 0.0));
        let mut margins = tails.map(|tail| (tail + (central[1] - central[0]) / 2.0).max(least));
        if kind == ColumnType::Datetime {
            margins[1] = margins[1].max(high - low).max(LEAST_DAYS_AHEAD * SECONDS_PER_DAY);
        }
        Some(Self { seen, margins }).filter(Self::is_valid)
    }

    fn is_valid(&self) -> bool {
        is_span(&self.seen)
            && self.margins.iter().all(|margin| *margin >= 0.0)
            && is_span(&self.widened(2.0))
    }

    /// With so many margins on each side.
    fn widened(&self, margins: f64) -> [f64; 2] {
        [self.seen[0] - margins * self.margins[0], self.seen[1] + margins * self.margins[1]]
    }

    /// The first of `cells` that lies beyond a whole margin.
    #[inline]
    fn first_far(&self, cells: &Chunked<f64>) -> Option<f64> {
        let [low, high] = self.widened(1.0);
        let is_far = |value: f64| (value < low) | (value > high);
        // Without an early exit, the look at a chunk is vectorised.
        let has_one = |chunk: &&[f64]| chunk.iter().fold(false, |any, &x| any | is_far(x));
        cells.chunks().find(has_one)?.iter().copied().find(|&value| is_far(value))
    }

    /// How much doubt a value casts, rising from 0 at half a margin out to 1 at a whole one; and
    /// how many spans of training it lies outside.
    fn doubt_and_distance(&self, value: f64) -> [f64; 2] {
        let ([low, high], side) = (self.seen, usize::from(value > self.seen[1]));
        let (excess, margin) = ((low - value).max(value - high), self.margins[side]);
        if excess.is_nan() || excess <= margin / 2.0 {
            return [0.0; 2];
        }
        // A column that never varied has no span to measure by.
        let spans = if high > low { excess / (high - low) } else { 1.0 };
        [(2.0 * excess / margin - 1.0).min(1.0), spans]
    }
}

impl Ranges {
    pub(super) fn is_valid(&self, inputs: &[Input]) -> bool {
        let suits = |(range, input): (&Option<InputRange>, &Input)| {
            let is_measure = matches!(input.kind, ColumnType::Number | ColumnType::Datetime);
            range.is_none_or(|range| is_measure && range.is_valid())
        };
        (self.inputs.is_empty() || self.inputs.len() == inputs.len())
            && self.inputs.iter().zip(inputs).all(suits)
            && self.target.as_ref().is_none_or(is_span)
    }

    fn of_inputs(&self) -> impl Iterator<Item = (usize, &InputRange)> {
        self.inputs.iter().enumerate().filter_map(|(input, range)| Some((input, range.as_ref()?)))
    }

    /// Where a curve that is not to be trusted outside training stops following this number.
    pub fn bounds_of(&self, source: &Source) -> [f64; 2] {
        let (input, unit) = match *source {
            Source::Input(input) => (Some(input), 1.0),
            Source::Time(input, _) => (Some(input), SECONDS_PER_DAY),
            Source::Formula(_) | Source::Words(_) => (None, 1.0),
        };
        let range = input.and_then(|input| self.inputs[input]);
        range.map_or([f64::MIN, f64::MAX], |range| range.widened(2.0).map(|end| end / unit))
    }

    /// Held-out errors say nothing of rows far outside training. There the target may have gone on
    /// by its whole span for each span of an input, or the model may have run away from it.
    pub(super) fn widen(
        &self,
        (frame, rows): (&Frame<'_>, &Rows<'_>),
        predictions: &Array2<f64>,
        intervals: &mut Array2<f64>,
    ) {
        let Some([low, high]) = self.target else { return };
        let (mut values, mut doubts) = (vec![0.0; rows.len()], vec![[0.0_f64; 2]; rows.len()]);
        for (input, range) in self.of_inputs() {
            frame.numbers(input).map_into(rows, &mut values, |value| value);
            for ([most_doubt, spans], &value) in doubts.iter_mut().zip(&values) {
                let [doubt, distance] = range.doubt_and_distance(value);
                (*most_doubt, *spans) = (most_doubt.max(doubt), *spans + doubt * distance);
            }
        }
        let each_row = intervals.rows_mut().into_iter().zip(predictions).zip(doubts);
        for ((mut ends, prediction), [doubt, spans]) in each_row.filter(|row| row.1[0] > 0.0) {
            let overshoot = (prediction - prediction.clamp(low, high)).abs();
            let reach = (spans * (high - low)).max(doubt * overshoot);
            (ends[0], ends[1]) = ((ends[0] - reach).max(f64::MIN), (ends[1] + reach).min(f64::MAX));
        }
    }
}

impl Model {
    /// Names each column's first value that is far outside training.
    pub(super) fn out_of_range(&self, frame: &Frame<'_>, shows_ranges: bool) -> Vec<Warning> {
        let warning = |input: usize, range: &InputRange, value: f64| {
            let (name, kind) = (&self.inputs[input].name, self.inputs[input].kind);
            let show = |value: f64| match kind {
                ColumnType::Datetime => format_datetime(value),
                _ => Cell::Number(value).to_text().into_owned(),
            };
            let show_end = |end: f64| match kind {
                ColumnType::Datetime => show((end / SECONDS_PER_DAY).round() * SECONDS_PER_DAY),
                _ => show(end),
            };
            let way = if value > range.seen[1] { "above" } else { "below" };
            let [from, to] = range.seen.map(show_end);
            let seen =
                if shows_ranges { format!(" (about {from} to {to})") } else { String::new() };
            let message = format!(
                "`{name}` is {}, far {way} its values in training{seen}. Do not rely on the answer \
                 for such a row.",
                show(value)
            );
            Warning::new("out_of_range", message).in_column(name)
        };
        let far = self.ranges.of_inputs().filter_map(|(input, range)| {
            range.first_far(frame.numbers(input)).map(|value| warning(input, range, value))
        });
        far.take(MOST_WARNINGS).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounds_outwards_at_any_magnitude() {
        assert_eq!(round_outwards([41.3, 198.2]), Some([40.0, 200.0]));
        assert_eq!(round_outwards([-0.0123, 0.4567]), Some([-0.02, 0.46]));
        assert_eq!(round_outwards([7.5, 7.5]), Some([7.5, 7.5]));
        assert_eq!(round_outwards([f64::MIN, f64::MAX]), None);
    }
}
