//! A frame read through fitted features, block by block.

use std::ops::Range;

use pulp::Simd;

use super::{
    Category, Features, Frame, Labels, Layout, Number, Response, Source,
    category::{MOST_DENSE_LEVELS, UNSEEN},
    knots::ramp,
    text::TokenPositions,
};
use crate::{
    compute::Rows,
    learn::{Block, Blocks, Shape, Term, kernels::dispatch},
};

/// A sparse entry costs about as much as this many dense ones.
const LEVELS_WORTH_PACKING: usize = 6;

/// Every row of a frame as a solver sees it. `learn::Subset` picks among them.
pub struct Encoded<'a> {
    features: &'a Features,
    frame: &'a Frame<'a>,
    labels: Option<(&'a Labels, Response)>,
    /// Whether its rows are those that the features were fitted on, and are to be fitted on again.
    is_for_fitting: bool,
    /// For each target encoding, category and text, where the frame's levels and tokens go.
    encoded_slots: Vec<Vec<Vec<u32>>>,
    slots: Vec<Vec<u32>>,
    tokens: Vec<Vec<TokenPositions>>,
}

fn is_scaled(term: &Term) -> bool {
    (term.centre, term.scale) != (0.0, 1.0)
}

impl<'a> Encoded<'a> {
    pub fn new(features: &'a Features, frame: &'a Frame<'a>) -> Self {
        let slots = features.categories.iter().map(|category| category.bind(frame)).collect();
        let tokens = features.texts.iter().map(|text| text.bind(frame)).collect();
        let encoded_slots = features.target_encodings.iter().map(|one| one.bind(frame)).collect();
        Self { features, frame, labels: None, is_for_fitting: false, encoded_slots, slots, tokens }
    }

    /// Gives the rows their out-of-fold target encodings. The features must be fresh from their
    /// fit on this frame.
    #[must_use]
    pub fn for_fitting(self) -> Self {
        Self { is_for_fitting: true, ..self }
    }

    #[must_use]
    pub fn labelled(self, labels: &'a Labels, response: Response) -> Self {
        Self { labels: Some((labels, response)), ..self }
    }

    /// What is subtracted from a feature, and what it is then multiplied by.
    #[inline(always)]
    fn scaling(&self, feature: usize, scaled: bool) -> (f64, f64) {
        let term = &self.features.terms[feature];
        if scaled { (term.centre, term.scale.recip()) } else { (0.0, 1.0) }
    }

    /// Writes the numbers with gaps filled, and scaled in the same pass if asked.
    fn write_numbers(&self, rows: &Rows<'_>, block: &mut Block, scaled: bool) {
        #[inline(always)]
        fn kernel(_: impl Simd, from: &Encoded, rows: &Rows<'_>, block: &mut Block, scaled: bool) {
            for (feature, number) in from.features.numbers.iter().enumerate() {
                let (centre, inverse) = from.scaling(feature, scaled);
                let fill = number.fill.unwrap_or(f64::NAN);
                let convert = |x: f64| (if x.is_nan() { fill } else { x } - centre) * inverse;
                let (source, out) = (&number.source, block.column_mut(feature));
                match from.features.bounds.get(feature) {
                    Some(&[low, high]) => {
                        source.read(from.frame, rows, out, |x| convert(x.clamp(low, high)));
                    }
                    None => source.read(from.frame, rows, out, convert),
                }
            }
        }
        dispatch!(kernel(self, rows, block, scaled));
    }

    /// Multiplies unscaled columns. `low`, if given, gets what rounding took from each product.
    fn write_products(&self, high: &mut Block, mut low: Option<&mut Block>) {
        let stride = high.stride();
        for (feature, product) in (self.features.numbers.len()..).zip(&self.features.products) {
            let (earlier, out) = high.cells_mut().split_at_mut(feature * stride);
            let [left, right] =
                [product.left, product.right].map(|at| &earlier[at * stride..][..stride]);
            out.iter_mut().zip(left).zip(right).for_each(|((slot, x), y)| *slot = x * y);
            if let Some(low) = low.as_deref_mut() {
                let (earlier, errors) = low.cells_mut().split_at_mut(feature * stride);
                for row in 0..stride {
                    let carried = earlier[product.left * stride + row] * right[row];
                    errors[row] = left[row].mul_add(right[row], -out[row]) + carried;
                }
            }
        }
    }

    /// Writes the labels, the marks of gaps, ramps, effects and text unscaled, and the categories scaled if asked.
    /// Categories that the block has no columns for are packed.
    fn write_rest(&self, rows: &Rows<'_>, block: &mut Block, scaled: bool) {
        let Features { numbers, products, gaps, categories, texts, terms, .. } = self.features;
        if let Some((labels, response)) = self.labels {
            labels.write(response, rows, block);
        }
        let mut feature = numbers.len() + products.len();
        for &number in gaps {
            let is_gap = |value: f64| f64::from(value.is_nan());
            numbers[number].source.read(self.frame, rows, block.column_mut(feature), is_gap);
            feature += 1;
        }
        let mut values = vec![0.0; if self.features.knots.is_empty() { 0 } else { rows.len() }];
        for knots in &self.features.knots {
            let Number { source, fill } = &numbers[knots.number];
            let fill = fill.unwrap_or_default();
            source.read(self.frame, rows, &mut values, |x| if x.is_nan() { fill } else { x });
            for line in knots.lines() {
                let cells = block.column_mut(feature).iter_mut().zip(&values);
                cells.for_each(|(cell, &value)| *cell = ramp(value, line));
                feature += 1;
            }
        }
        let has_levels = !(categories.is_empty() && self.encoded_slots.is_empty());
        let mut slots = vec![0; if has_levels { rows.len() } else { 0 }];
        for (encoding, bound) in self.features.target_encodings.iter().zip(&self.encoded_slots) {
            encoding.read(self.frame, bound, rows, &mut slots);
            for own in 0..encoding.width() {
                let training_rows = self.is_for_fitting.then_some(rows);
                encoding.write(own, &slots, training_rows, block.column_mut(feature));
                feature += 1;
            }
        }
        if block.width() < terms.len() {
            return self.write_packed(rows, block);
        }
        let scaling = |feature: usize| self.scaling(feature, scaled);
        let mut sparse_slots = Vec::new();
        for (category, bound) in categories.iter().zip(&self.slots) {
            category.read(self.frame, bound, rows, &mut slots);
            match category.layout {
                Layout::Sparse => sparse_slots.push((category.slots() as u32, slots.clone())),
                _ => write_dense_slots(category, &slots, feature, &scaling, block),
            }
            feature += category.dense();
        }
        if !(texts.is_empty() && sparse_slots.is_empty()) {
            self.write_by_row(rows, &sparse_slots, feature, block);
        }
    }

    fn write_packed(&self, rows: &Rows<'_>, block: &mut Block) {
        let (categories, count) = (&self.features.categories, rows.len());
        let mut slots = vec![0; categories.len() * count];
        for (at, (category, bound)) in categories.iter().zip(&self.slots).enumerate() {
            category.read(self.frame, bound, rows, &mut slots[at * count..][..count]);
        }
        let shown: Vec<Range<usize>> = categories.iter().map(Category::indicators).collect();
        let levels = &self.features.terms[block.width()..];
        let ones: Vec<f64> = levels.iter().map(|term| term.scale.recip()).collect();
        for row in 0..count {
            let mut first = 0;
            for (at, shown) in shown.iter().enumerate().filter(|(_, shown)| !shown.is_empty()) {
                let (slot, start) = (slots[at * count + row], shown.start as u32);
                if slot == UNSEEN {
                    let shares = (first..).zip(&categories[at].shares[shown.clone()]);
                    shares.for_each(|(index, &share)| {
                        block.sparse.push(index, share * ones[index as usize])
                    });
                } else {
                    // The reference level gets an entry of 0: rows of one length run the quickest.
                    let index = first + slot.saturating_sub(start);
                    block.sparse.push(index, f64::from(slot >= start) * ones[index as usize]);
                }
                first += shown.len() as u32;
            }
            block.sparse.end_row();
        }
    }

    /// Writes the first `width` dense features as columns, scaled, and the rest as sparse entries.
    fn write(&self, rows: &Rows<'_>, width: usize, block: &mut Block) {
        let Features { numbers, products, gaps, categories, terms, .. } = self.features;
        block.reset(rows.len(), width);
        // Products need their factors unscaled.
        let scaled = if products.is_empty() { numbers.len() } else { 0 };
        self.write_numbers(rows, block, products.is_empty());
        self.write_products(block, None);
        self.write_rest(rows, block, true);
        let first_level =
            numbers.len() + products.len() + gaps.len() + self.features.ramps_and_effects();
        let first_topic = first_level + categories.iter().map(Category::dense).sum::<usize>();
        for feature in (scaled..first_level).chain(first_topic..width) {
            if is_scaled(&terms[feature]) {
                let (centre, inverse) = self.scaling(feature, true);
                block.column_mut(feature).iter_mut().for_each(|x| *x = (*x - centre) * inverse);
            }
        }
    }

    /// Writes the sparse part, and projected text from dense column `first` on.
    fn write_by_row(
        &self,
        rows: &Rows<'_>,
        slots: &[(u32, Vec<u32>)],
        first: usize,
        block: &mut Block,
    ) {
        let (mut entries, mut projected) = (Vec::new(), Vec::new());
        for (position, row) in rows.iter().enumerate() {
            let (mut dense, mut sparse) = (first, 0);
            for (width, slots) in slots {
                if slots[position] != UNSEEN {
                    block.sparse.push(sparse + slots[position], 1.0);
                }
                sparse += width;
            }
            for (text, bound) in self.features.texts.iter().zip(&self.tokens) {
                text.read(self.frame, bound, row, &mut entries);
                if text.dimensions == 0 {
                    text.mute(self.frame, row, &mut entries);
                    entries.iter().for_each(|&(token, x)| block.sparse.push(sparse + token, x));
                    sparse += text.sparse() as u32;
                    continue;
                }
                projected.resize(text.dimensions, 0.0);
                let inverse = text.project(&entries, &mut projected);
                if text.mute(self.frame, row, &mut entries) {
                    text.project(&entries, &mut projected);
                }
                for &value in &projected {
                    block.column_mut(dense)[position] = f64::from(value * inverse);
                    dense += 1;
                }
            }
            block.sparse.end_row();
        }
    }
}

/// Writes a category's columns, from `first` on. `scaling` is as [`Encoded::scaling`].
fn write_dense_slots(
    category: &Category,
    slots: &[u32],
    first: usize,
    scaling: &impl Fn(usize) -> (f64, f64),
    block: &mut Block,
) {
    let scale = |x: f64, (centre, inverse): (f64, f64)| (x - centre) * inverse;
    if category.layout == Layout::Codes {
        let (cells, scaling) = (block.column_mut(first).iter_mut().zip(slots), scaling(first));
        let code = |slot| if slot == UNSEEN { f64::NAN } else { f64::from(slot) };
        return cells.for_each(|(x, &slot)| *x = scale(code(slot), scaling));
    }
    let (stride, shown) = (block.stride(), category.indicators());
    // The levels, the bucket and the slot of gaps.
    let mut ones = [0.0; MOST_DENSE_LEVELS + 2];
    for (feature, one) in (first..first + shown.len()).zip(&mut ones) {
        let scaling = scaling(feature);
        *one = scale(1.0, scaling);
        block.column_mut(feature).fill(scale(0.0, scaling));
    }
    let cells = &mut block.cells_mut()[first * stride..][..shown.len() * stride];
    for (row, &slot) in slots.iter().enumerate() {
        if shown.contains(&(slot as usize)) {
            let column = slot as usize - shown.start;
            cells[column * stride + row] = ones[column];
        } else if slot == UNSEEN {
            for (column, &share) in category.shares.iter().skip(shown.start).enumerate() {
                cells[column * stride + row] = scale(share, scaling(first + column));
            }
        }
    }
}

impl Blocks for Encoded<'_> {
    fn shape(&self) -> Shape {
        Shape { rows: self.frame.rows(), ..self.features.shape() }
    }

    fn terms(&self) -> &[Term] {
        &self.features.terms
    }

    fn fill(&self, rows: &Rows<'_>, block: &mut Block) {
        self.write(rows, self.features.terms.len(), block);
    }

    /// The indicators of all categories, if they are many and are the last features.
    fn packed_levels(&self) -> usize {
        let Features { categories, texts, terms, .. } = self.features;
        let levels: usize = categories.iter().map(|category| category.indicators().len()).sum();
        let has_indicators =
            |c: &Category| matches!(c.layout, Layout::Indicators | Layout::Contrasts);
        let suits = levels >= LEVELS_WORTH_PACKING * (categories.len() + 2)
            && texts.is_empty()
            && categories.iter().all(has_indicators)
            && terms[terms.len() - levels..].iter().all(|term| term.centre == 0.0);
        if suits { levels } else { 0 }
    }

    fn fill_packed(&self, rows: &Rows<'_>, block: &mut Block) {
        self.write(rows, self.features.terms.len() - self.packed_levels(), block);
    }

    fn sources(&self, run: Range<usize>) -> Vec<&[f64]> {
        let mut sources = Vec::with_capacity(self.features.numbers.len());
        for number in &self.features.numbers {
            if let Source::Input(input) = number.source {
                sources.extend(self.frame.numbers(input).pieces(run.clone()));
            }
        }
        sources
    }

    fn fill_unscaled(&self, rows: &Rows<'_>, high: &mut Block, low: &mut Block) {
        high.reset(rows.len(), self.features.terms.len());
        low.reset(rows.len(), self.features.terms.len());
        low.cells_mut().fill(0.0);
        self.write_numbers(rows, high, false);
        self.write_products(high, Some(low));
        self.write_rest(rows, high, false);
    }
}
