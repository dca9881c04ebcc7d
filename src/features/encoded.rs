//! A frame read through fitted features, block by block.

use std::ops::Range;

use pulp::Simd;

use super::{Category, Features, Frame, Labels, Layout, Response, Source, category::UNSEEN};
use crate::{
    compute::Rows,
    learn::{Block, Blocks, Shape, Term, kernels::dispatch},
};

/// Every row of a frame as a solver sees it. `learn::Subset` picks among them.
pub struct Encoded<'a> {
    features: &'a Features,
    frame: &'a Frame<'a>,
    labels: Option<(&'a Labels, Response)>,
    /// For each category and each text, where the frame's levels and tokens go.
    slots: Vec<Vec<u32>>,
    tokens: Vec<Vec<Vec<u32>>>,
}

/// The map from the data's units to a term's.
#[inline(always)]
fn scaler(term: &Term) -> impl Fn(f64) -> f64 + use<> {
    let (centre, inverse) = (term.centre, term.scale.recip());
    move |value| (value - centre) * inverse
}

impl<'a> Encoded<'a> {
    pub fn new(features: &'a Features, frame: &'a Frame<'a>) -> Self {
        let slots = features.categories.iter().map(|category| category.bind(frame)).collect();
        let tokens = features.texts.iter().map(|text| text.bind(frame)).collect();
        Self { features, frame, labels: None, slots, tokens }
    }

    #[must_use]
    pub fn labelled(self, labels: &'a Labels, response: Response) -> Self {
        Self { labels: Some((labels, response)), ..self }
    }

    /// Writes the numbers with gaps filled, and scaled in the same pass if asked.
    fn write_numbers(&self, rows: &Rows<'_>, block: &mut Block, scaled: bool) {
        #[inline(always)]
        fn kernel(_: impl Simd, from: &Encoded, rows: &Rows<'_>, block: &mut Block, scaled: bool) {
            let Features { numbers, terms, .. } = from.features;
            for (feature, (number, term)) in numbers.iter().zip(terms).enumerate() {
                let (centre, inverse) =
                    if scaled { (term.centre, term.scale.recip()) } else { (0.0, 1.0) };
                let fill = number.fill.unwrap_or(f64::NAN);
                let convert = |x: f64| (if x.is_nan() { fill } else { x } - centre) * inverse;
                number.source.read(from.frame, rows, block.column_mut(feature), convert);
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

    /// Writes the indicators, codes and text, unscaled, and then the labels.
    fn write_rest(&self, rows: &Rows<'_>, block: &mut Block) {
        let Features { numbers, products, gaps, categories, texts, .. } = self.features;
        let mut feature = numbers.len() + products.len();
        for &number in gaps {
            let is_gap = |value: f64| f64::from(value.is_nan());
            numbers[number].source.read(self.frame, rows, block.column_mut(feature), is_gap);
            feature += 1;
        }
        let mut sparse_slots = Vec::new();
        let mut slots = vec![0; if categories.is_empty() { 0 } else { rows.len() }];
        for (category, bound) in categories.iter().zip(&self.slots) {
            category.read(self.frame, bound, rows, &mut slots);
            match category.layout {
                Layout::Sparse => sparse_slots.push((category.slots() as u32, slots.clone())),
                _ => write_dense_slots(category, &slots, feature, block),
            }
            feature += category.dense();
        }
        if !(texts.is_empty() && sparse_slots.is_empty()) {
            self.write_by_row(rows, &sparse_slots, feature, block);
        }
        if let Some((labels, response)) = self.labels {
            labels.write(response, rows, block);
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
                    entries.iter().for_each(|&(token, x)| block.sparse.push(sparse + token, x));
                    sparse += text.sparse() as u32;
                    continue;
                }
                projected.resize(text.dimensions, 0.0);
                text.project(&entries, &mut projected);
                for &value in &projected {
                    block.column_mut(dense)[position] = f64::from(value);
                    dense += 1;
                }
            }
            block.sparse.end_row();
        }
    }
}

fn write_dense_slots(category: &Category, slots: &[u32], first: usize, block: &mut Block) {
    if category.layout == Layout::Codes {
        let code = |slot| if slot == UNSEEN { f64::NAN } else { f64::from(slot) };
        return block
            .column_mut(first)
            .iter_mut()
            .zip(slots)
            .for_each(|(x, &slot)| *x = code(slot));
    }
    let (stride, shown) = (block.stride(), category.indicators());
    let cells = &mut block.cells_mut()[first * stride..][..shown.len() * stride];
    cells.fill(0.0);
    for (row, &slot) in slots.iter().enumerate() {
        if shown.contains(&(slot as usize)) {
            cells[(slot as usize - shown.start) * stride + row] = 1.0;
        } else if slot == UNSEEN {
            let shares = category.shares.iter().skip(shown.start).enumerate();
            shares.for_each(|(column, &share)| cells[column * stride + row] = share);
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
        let Features { numbers, products, terms, .. } = self.features;
        block.reset(rows.len(), terms.len());
        // Products need their factors unscaled.
        let scaled = if products.is_empty() { numbers.len() } else { 0 };
        self.write_numbers(rows, block, products.is_empty());
        self.write_products(block, None);
        self.write_rest(rows, block);
        for (feature, term) in terms.iter().enumerate().skip(scaled) {
            if (term.centre, term.scale) != (0.0, 1.0) {
                let scale = scaler(term);
                block.column_mut(feature).iter_mut().for_each(|x| *x = scale(*x));
            }
        }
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
        self.write_rest(rows, high);
    }
}
