//! From the raw columns to a learner's features: the steps of `features::Encoded`, in its order, so
//! that they round alike.

use bytes::Bytes;
use indexmap::IndexMap;
use ndarray::Array2;

use super::{
    graph::{Graph, ML_DOMAIN, Tensor},
    proto::{Attribute, Element},
};
use crate::{
    features::{
        Category, Expression, Features, Knots, Layout, Number, Product, Source, Step,
        TargetEncoding,
    },
    model::Model,
    problem::{Problem, Result},
    table::{Cell, ColumnType, MISSING_WORDS, level_key},
};

/// A block, as the graph holds it.
pub struct GraphBlock<'g> {
    /// The scaled features, unless there are none.
    pub dense: Option<Tensor<'g>>,
    /// For each sparse category, a column of `int64` slots and their count. An unseen level has the
    /// slot after the last.
    pub sparse: Vec<(Tensor<'g>, usize)>,
}

/// The inputs, which all members of a model share.
pub struct GraphInputs<'g> {
    graph: &'g Graph<'g>,
    /// In number columns, the values that were declared to be gaps are NaN.
    cells: Vec<Tensor<'g>>,
    model: &'g Model,
}

impl<'g> GraphInputs<'g> {
    pub fn new(graph: &'g Graph<'g>, model: &'g Model) -> Result<Self> {
        let mut cells = Vec::new();
        for (position, input) in model.inputs.iter().enumerate() {
            let mut column = graph.input(position);
            let gaps = model.read_as.gaps(model.read_as.missing_in(&input.name));
            for &gap in gaps.numbers().iter().filter(|_| input.kind == ColumnType::Number) {
                let is_gap = column.with("Equal", graph.row(&[gap]));
                column = column.replace(is_gap, graph.row(&[f64::NAN]));
            }
            cells.push(column);
            graph.check_room(0)?;
        }
        Ok(Self { graph, cells, model })
    }

    pub fn encode(&self, features: &Features) -> Result<GraphBlock<'g>> {
        // A field that is added there must be given its ONNX form here.
        let Features {
            numbers,
            bounds,
            products,
            gaps,
            knots,
            target_encodings,
            categories,
            texts: _,
            terms,
            typical: _,
        } = features;
        let (graph, mut parts, mut sparse) = (self.graph, Vec::new(), Vec::new());
        if !numbers.is_empty() {
            let columns = numbers.iter().map(|number| self.number(&number.source));
            let raw = graph.join(&columns.collect::<Result<Vec<_>>>()?);
            parts.push(with_products(bound(fill(raw, numbers), bounds), numbers.len(), products));
            if !gaps.is_empty() {
                parts.push(raw.columns(gaps.iter().copied()).apply("IsNaN").cast(Element::Double));
            }
            if !knots.is_empty() {
                parts.push(ramps(fill(raw, numbers), knots));
            }
        }
        for encoding in target_encodings {
            // The row after the last is an unseen level's.
            let (slots, width) = (encoding.slots(), encoding.width());
            let effect = |(slot, at): (usize, usize)| {
                encoding.effects.get(slot * width + at).map_or(0.0, |&x| f64::from(x))
            };
            let by_slot = graph.matrix(Array2::from_shape_fn((slots + 1, width), effect).view());
            parts.push(by_slot.with("Gather", self.encoded_slots(encoding).into_list()));
            graph.check_room(0)?;
        }
        for category in categories {
            if category.layout == Layout::Sparse {
                sparse.push((self.slots(category), category.slots()));
            } else if category.dense() > 0 {
                parts.push(dense_slots(category, self.slots(category)));
            }
            graph.check_room(0)?;
        }
        let dense = (!parts.is_empty()).then(|| {
            if terms.iter().all(|term| (term.centre, term.scale) == (0.0, 1.0)) {
                return graph.join(&parts);
            }
            let (centres, inverses): (Vec<f64>, Vec<f64>) =
                terms.iter().map(|term| (term.centre, term.scale.recip())).unzip();
            (graph.join(&parts) - &centres[..]) * &inverses[..]
        });
        Ok(GraphBlock { dense, sparse })
    }

    /// A graph cannot refuse a row, so an exposure that is not above 0 becomes NaN.
    pub fn exposure(&self, input: usize) -> Tensor<'g> {
        let (cells, graph) = (self.cells[input], self.graph);
        cells.replace(cells.with("LessOrEqual", graph.row(&[0.0])), graph.row(&[f64::NAN]))
    }

    fn number(&self, source: &Source) -> Result<Tensor<'g>> {
        self.graph.check_room(0)?;
        match source {
            Source::Input(input) => Ok(self.cells[*input]),
            Source::Formula(formula) => Ok(self.formula(formula)),
            Source::Time(..) | Source::Words(_) => {
                Err(Problem::internal("A date or a text has no ONNX form."))
            }
        }
    }

    fn formula(&self, formula: &Expression) -> Tensor<'g> {
        let mut stack = Vec::new();
        for &step in &formula.0 {
            let operands = stack.split_off(stack.len() - step.operands());
            let node = |operator| self.graph.node(("", operator), &operands, Vec::new());
            stack.push(match step {
                Step::Input(input) => self.cells[input],
                // Around a true constant, ONNX Runtime rewrites the arithmetic and its rounding.
                Step::Constant(value) => self.graph.filled(value),
                Step::Add => node("Add"),
                Step::Subtract => node("Sub"),
                Step::Multiply => node("Mul"),
                Step::Divide => node("Div"),
                Step::Power => node("Pow"),
                Step::Negate => node("Neg"),
                Step::Sqrt => node("Sqrt"),
                Step::Log => node("Log"),
                Step::Exp => node("Exp"),
                Step::Abs => node("Abs"),
            });
        }
        stack[0].replace(stack[0].apply("IsInf"), self.graph.row(&[f64::NAN]))
    }

    /// As [`Self::slots`], of a category or of a pair.
    fn encoded_slots(&self, encoding: &TargetEncoding) -> Tensor<'g> {
        let first = self.slots(&encoding.category);
        let Some(pair) = &encoding.pairing else { return first };
        let keys =
            first.with("Mul", self.graph.positions([pair.stride()])) + self.slots(&pair.category);
        position_among(keys, pair.keys.to_vec(), pair.keys.len() as u32)
    }

    /// A column of `int64`, in which an unseen level has the slot after the last.
    fn slots(&self, category: &Category) -> Tensor<'g> {
        let unseen = category.slots() as u32;
        let unlisted = category.unlisted_slot().unwrap_or(unseen);
        if self.model.inputs[category.input].kind == ColumnType::Number {
            let (cells, slot) =
                (self.cells[category.input], |own: u32| self.graph.positions([own as usize]));
            let whole = cells.cast(Element::Int64);
            let slots =
                position_among(whole, category.whole_numbers().unwrap_or_default(), unlisted);
            let is_other = whole.cast(Element::Double).with("Equal", cells).apply("Not");
            let slots = slots.replace(is_other, slot(unlisted));
            return slots.replace(cells.apply("IsNaN"), slot(category.gap.unwrap_or(unseen)));
        }
        let declared = self.model.read_as.missing_in(&self.model.inputs[category.input].name);
        let gaps = self.model.read_as.gaps(declared);
        let slot_of = |text: &str| match gaps.applied_to(Cell::trimmed(text)) {
            Cell::Text(level) => category.slot_of(level).unwrap_or(unseen),
            _ => category.gap.unwrap_or(unseen),
        };
        let known = category.levels.iter().chain(declared).map(String::as_str);
        let words = MISSING_WORDS.into_iter().chain(["NaN", "NaT"]);
        let mut slots = IndexMap::from([(String::new(), slot_of(""))]);
        for spelling in known.chain(words).chain([""]).flat_map(spellings) {
            let slot = slot_of(&spelling);
            if slot != unlisted {
                slots.insert(spelling, slot);
            }
        }
        let (keys, values) = slots.into_iter().map(|(key, slot)| (Bytes::from(key), slot)).unzip();
        let attributes = vec![
            Attribute::strings("keys_strings", keys),
            Attribute::ints("values_int64s", values),
            Attribute::int("default_int64", unlisted.into()),
        ];
        self.graph.node((ML_DOMAIN, "LabelEncoder"), &[self.cells[category.input]], attributes)
    }
}

/// Each `int64`'s position among `keys`, or else `other`.
fn position_among(cells: Tensor<'_>, keys: Vec<u32>, other: u32) -> Tensor<'_> {
    let attributes = vec![
        Attribute::ints("values_int64s", (0..keys.len() as u32).collect()),
        Attribute::ints("keys_int64s", keys),
        Attribute::int("default_int64", other.into()),
    ];
    cells.graph.node((ML_DOMAIN, "LabelEncoder"), &[cells], attributes)
}

fn ramps<'g>(filled: Tensor<'g>, knots: &[Knots]) -> Tensor<'g> {
    let numbers = knots.iter().flat_map(|own| std::iter::repeat_n(own.number, own.ramps()));
    let (starts, slopes): (Vec<f64>, Vec<f64>) = knots.iter().flat_map(Knots::lines).unzip();
    ((filled.columns(numbers) - &starts[..]) * &slopes[..]).at_least(0.0).at_most(1.0)
}

/// ONNX matches strings exactly, so it is told the usual ways of writing a level.
fn spellings(level: &str) -> impl Iterator<Item = String> + use<> {
    let lower = level_key(level).into_owned();
    let capitalised = |word: &str| {
        let mut letters = word.chars();
        letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect::<String>()
    };
    let mut forms = vec![level.to_owned(), level.to_uppercase(), capitalised(&lower)];
    forms.push(lower.split(' ').map(capitalised).collect::<Vec<_>>().join(" "));
    // pandas holds whole numbers as floats once their column has a gap.
    forms.extend(lower.parse::<i64>().ok().map(|_| format!("{lower}.0")));
    forms.push(lower);
    // Some files have a space after each comma.
    forms.into_iter().flat_map(|form| [format!(" {form}"), form])
}

fn fill<'g>(raw: Tensor<'g>, numbers: &[Number]) -> Tensor<'g> {
    if numbers.iter().all(|number| number.fill.is_none()) {
        return raw;
    }
    let fills: Vec<f64> = numbers.iter().map(|number| number.fill.unwrap_or(f64::NAN)).collect();
    raw.replace(raw.apply("IsNaN"), raw.graph.row(&fills))
}

fn bound<'g>(filled: Tensor<'g>, bounds: &[[f64; 2]]) -> Tensor<'g> {
    if bounds.is_empty() {
        return filled;
    }
    let ends =
        |side: usize| filled.graph.row(&bounds.iter().map(|it| it[side]).collect::<Vec<_>>());
    filled.with("Max", ends(0)).with("Min", ends(1))
}

/// Appends the products to `width` numbers. All whose factors are at hand are made at once.
fn with_products<'g>(mut all: Tensor<'g>, mut width: usize, mut rest: &[Product]) -> Tensor<'g> {
    while !rest.is_empty() {
        let ready;
        (ready, rest) = rest.split_at(rest.iter().take_while(|it| it.left < width).count());
        let left = all.columns(ready.iter().map(|product| product.left));
        let right = all.columns(ready.iter().map(|product| product.right));
        (all, width) = (all.graph.join(&[all, left * right]), width + ready.len());
    }
    all
}

fn dense_slots<'g>(category: &Category, slots: Tensor<'g>) -> Tensor<'g> {
    let graph = slots.graph;
    let is_unseen = slots.with("Equal", graph.positions([category.slots()]));
    if category.layout == Layout::Codes {
        return slots.cast(Element::Double).replace(is_unseen, graph.row(&[f64::NAN]));
    }
    let indicators = slots.with("Equal", graph.positions(category.indicators()));
    let neutral = graph.row(&category.shares[category.indicators()]);
    indicators.cast(Element::Double).replace(is_unseen, neutral)
}
