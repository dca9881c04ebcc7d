//! Fitted features, as a model stores them.

use std::hash::Hash;

use indexmap::IndexSet;

use super::{Category, Expression, Frame, Knots, Layout, Number, Source, TargetEncoding, Text};
use crate::{
    compute::Rows,
    learn::{Shape, Term},
    problem::Warning,
    table::{ColumnType, Input},
};

/// The most formulas that `derive` may add, and products that `degree` may.
pub const MOST_FORMULAS: usize = 1000;
pub const MOST_PRODUCTS: usize = 5000;

/// Dense features come in the order of these fields, and so do the sparse ones after them.
#[derive(Clone, Debug, Default)]
pub struct Features {
    pub numbers: Vec<Number>,
    /// None, or for each number the values at which it is held once it goes beyond them.
    pub bounds: Vec<[f64; 2]>,
    pub products: Vec<Product>,
    /// The numbers that have an indicator of their gaps.
    pub gaps: Vec<usize>,
    pub knots: Vec<Knots>,
    pub target_encodings: Vec<TargetEncoding>,
    pub categories: Vec<Category>,
    pub texts: Vec<Text>,
    /// Each dense feature's name and scaling.
    pub terms: Vec<Term>,
    /// Each dense feature's mean after scaling: the row that explanations start from.
    pub typical: Vec<f64>,
}

/// An earlier number or product, times a number; both with gaps filled, before scaling.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Product {
    pub left: usize,
    pub right: usize,
}

/// Features grouped by the set of inputs that they are made from.
pub struct Groups {
    /// Each feature's group, dense features first.
    pub of_feature: Vec<usize>,
    /// Each group's inputs.
    pub inputs: IndexSet<Vec<usize>>,
}

impl Groups {
    /// Each group's features, ascending.
    pub fn features(&self) -> Vec<Vec<usize>> {
        let mut features = vec![Vec::new(); self.inputs.len()];
        self.of_feature.iter().zip(0..).for_each(|(&group, feature)| features[group].push(feature));
        features
    }
}

impl Features {
    /// The width of this model's blocks, with no rows.
    pub fn shape(&self) -> Shape {
        let levels = self.categories.iter().map(Category::sparse);
        let sparse = levels.chain(self.texts.iter().map(Text::sparse)).sum();
        Shape { rows: 0, dense: self.terms.len(), sparse }
    }

    /// The number of features that the knots and the target encodings give.
    pub(super) fn ramps_and_effects(&self) -> usize {
        let effects = self.target_encodings.iter().map(TargetEncoding::width);
        self.knots.iter().map(Knots::ramps).chain(effects).sum()
    }

    /// The forms in which it reads a category column.
    pub fn levels_of(&self, input: usize) -> impl Iterator<Item = &Category> {
        let encoded = self.target_encodings.iter().map(|encoding| &encoding.category);
        self.categories.iter().chain(encoded).filter(move |category| category.input == input)
    }

    /// By the term of a level, that of the level which it is measured from.
    pub fn reference_levels(&self, inputs: &[Input]) -> foldhash::HashMap<String, String> {
        let contrasts = self.categories.iter().filter(|it| it.layout == Layout::Contrasts);
        let others = contrasts.flat_map(|it| (1..it.slots()).map(move |slot| (it, slot)));
        others.map(|(it, slot)| (it.term_name(slot, inputs), it.term_name(0, inputs))).collect()
    }

    /// The name of sparse feature `index`, such as `city=Oslo` or `message:free`.
    pub fn sparse_name(&self, mut index: usize, inputs: &[Input]) -> String {
        for category in &self.categories {
            if index < category.sparse() {
                return category.term_name(index, inputs);
            }
            index -= category.sparse();
        }
        for text in &self.texts {
            if index < text.sparse() {
                return format!("{}:{}", text.name(inputs), text.tokens[index]);
            }
            index -= text.sparse();
        }
        unreachable!("the index is below the sparse width")
    }

    pub fn groups(&self) -> Groups {
        let mut sets: Vec<Vec<usize>> = self.numbers.iter().map(|n| n.source.inputs()).collect();
        for product in &self.products {
            sets.push([&sets[product.left][..], &sets[product.right]].concat());
        }
        let mut groups = Groups { of_feature: Vec::new(), inputs: IndexSet::new() };
        let mut add = |set: &[usize], features: usize| {
            let mut set = set.to_vec();
            set.sort_unstable();
            set.dedup();
            let group = groups.inputs.insert_full(set).0;
            groups.of_feature.extend(std::iter::repeat_n(group, features));
        };
        sets.iter().for_each(|set| add(set, 1));
        self.gaps.iter().for_each(|&number| add(&sets[number], 1));
        self.knots.iter().for_each(|knots| add(&sets[knots.number], knots.ramps()));
        self.target_encodings.iter().for_each(|one| add(&one.inputs(), one.width()));
        self.categories.iter().for_each(|category| add(&[category.input], category.dense()));
        self.texts.iter().for_each(|text| add(&text.inputs, text.dimensions));
        self.categories.iter().for_each(|category| add(&[category.input], category.sparse()));
        self.texts.iter().for_each(|text| add(&text.inputs, text.sparse()));
        groups
    }

    /// Whether features from an untrusted file can encode a table of these inputs without a panic.
    pub fn is_valid(&self, inputs: &[Input]) -> bool {
        let numbers = self.numbers.len();
        let is_ordered = |(at, p): (usize, &Product)| p.left < numbers + at && p.right < numbers;
        let has_fill = |at| self.numbers.get(at).is_some_and(|own: &Number| own.fill.is_some());
        let parts_are_valid = self.numbers.iter().all(|number| number.source.is_valid(inputs))
            && self.has_valid_bounds()
            && self.products.iter().enumerate().all(is_ordered)
            && self.gaps.iter().all(|&number| number < numbers)
            && self.knots.iter().all(|knots| has_fill(knots.number) && knots.has_valid_spans())
            && self.target_encodings.iter().all(|encoding| encoding.is_valid(inputs))
            && self.categories.iter().all(|category| category.is_valid(inputs))
            && self.texts.iter().all(|text| text.is_valid(inputs));
        let encoded = || {
            let levels = self.categories.iter().map(Category::dense);
            self.ramps_and_effects()
                + levels.chain(self.texts.iter().map(|text| text.dimensions)).sum::<usize>()
        };
        parts_are_valid
            && self.has_no_repeats()
            && self.terms.len() == numbers + self.products.len() + self.gaps.len() + encoded()
            && self.typical.len() == self.terms.len()
            && self.terms.iter().all(|term| term.scale.is_normal())
    }

    fn has_valid_bounds(&self) -> bool {
        let suits =
            |([low, high], number): (&[f64; 2], &Number)| low <= high && number.fill.is_some();
        (self.bounds.is_empty() || self.bounds.len() == self.numbers.len())
            && self.bounds.iter().zip(&self.numbers).all(suits)
    }

    /// Repeats would let a few bytes of a file ask for much work on each row.
    fn has_no_repeats(&self) -> bool {
        let mut plain = Vec::new();
        for number in &self.numbers {
            match number.source {
                Source::Input(input) => plain.push((input, None)),
                Source::Time(input, part) => plain.push((input, Some(part))),
                Source::Words(ref rarity) => plain.push((rarity.input, None)),
                Source::Formula(_) => {}
            }
        }
        are_distinct(plain)
            && are_distinct(&self.gaps)
            && are_distinct(self.target_encodings.iter().map(TargetEncoding::inputs))
            && are_distinct(self.knots.iter().map(|knots| knots.number))
            && are_distinct(self.categories.iter().map(|category| (category.input, category.part)))
            && are_distinct(self.texts.iter().flat_map(|text| &text.inputs))
    }

    /// What the user should know of how these rows are read: unseen levels, undefined formulas.
    pub fn warnings(&self, frame: &Frame<'_>, inputs: &[Input]) -> Vec<Warning> {
        const MOST_CELLS_SHOWN: usize = 5;
        // A target encoding knows the levels that the codes beside it put in a bucket.
        let encoded = || {
            let singles = self.target_encodings.iter().filter(|own| own.pairing.is_none());
            let categories = singles.map(|own| &own.category);
            categories.filter(|own| inputs[own.input].kind != ColumnType::Number)
        };
        let is_encoded = |own: &Category| own.bucket && encoded().any(|c| c.input == own.input);
        let fullest = self.categories.iter().filter(|own| !is_encoded(own)).chain(encoded());
        let unseen = fullest.filter_map(|category| category.unseen_levels(frame, inputs));
        // A large file is predicted in batches, so a row's number would mean nothing here.
        let undefined = self.formulas().filter_map(|(name, formula)| {
            let row = undefined_rows(formula, frame).next()?;
            let read: IndexSet<usize> = formula.inputs().collect();
            let cell = |&input: &usize| {
                let cell = frame.table().columns[input].cell(row).to_text();
                format!("`{}` is {cell}", inputs[input].name)
            };
            let cells: Vec<String> = read.iter().take(MOST_CELLS_SHOWN).map(cell).collect();
            Some(undefined_formula(name, &format!("rows such as one where {}", cells.join(", "))))
        });
        unseen.chain(undefined).collect()
    }

    /// Formulas that have no value in some training rows. A report travels with its model, so
    /// these warnings show no cells.
    pub fn undefined_formulas(&self, frame: &Frame<'_>) -> impl Iterator<Item = Warning> {
        self.formulas().filter_map(move |(name, formula)| {
            let mut rows = undefined_rows(formula, frame);
            let (first, count) = (rows.next()? + 1, rows.count() + 1);
            Some(undefined_formula(name, &format!("{count} row(s), first in row {first}")))
        })
    }

    fn formulas(&self) -> impl Iterator<Item = (&str, &Expression)> {
        self.numbers.iter().zip(&self.terms).filter_map(|(number, term)| match &number.source {
            Source::Formula(formula) => Some((&*term.name, formula)),
            _ => None,
        })
    }
}

/// The rows in which a formula has no value although its cells are all there.
fn undefined_rows(formula: &Expression, frame: &Frame<'_>) -> impl Iterator<Item = usize> {
    const STRETCH: usize = 4096;
    let is_whole = |row| formula.inputs().all(|at| !frame.numbers(at).get(row).is_nan());
    (0..frame.rows()).step_by(STRETCH).flat_map(move |start| {
        let rows = start..frame.rows().min(start + STRETCH);
        let mut values = vec![0.0; rows.len()];
        let run = Rows::Run(rows.clone());
        formula.evaluate(|at, cells| frame.numbers(at).map_into(&run, cells, |x| x), &mut values);
        rows.filter(move |&row| values[row - start].is_nan() && is_whole(row))
    })
}

fn undefined_formula(name: &str, rows: &str) -> Warning {
    let message = format!("`{name}` is undefined or infinite in {rows}. It counts as a gap there.");
    Warning::new("undefined_formula", message).in_column(name)
}

pub fn are_distinct<T: Hash + Eq>(items: impl IntoIterator<Item = T>) -> bool {
    let mut seen = foldhash::HashSet::default();
    items.into_iter().all(|item| seen.insert(item))
}
