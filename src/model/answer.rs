//! A model's answer as named columns. Every format and protocol writes whatever columns there are.

use ndarray::Array2;
use serde_json::Value;

use super::{Classes, Reason, class_name, words::Words};
use crate::{
    problem::Warning,
    table::{Cell, FieldType, Input},
};

/// The answer to some rows.
#[derive(Clone, Debug)]
pub struct Predictions<'m> {
    /// The predictions themselves come first.
    pub columns: Vec<AnswerColumn<'m>>,
    pub warnings: Vec<Warning>,
}

impl Predictions<'_> {
    /// The numbers of the column of this name, if there is one.
    pub fn values(&self, name: &str) -> Option<&Array2<f64>> {
        self.columns.iter().find(|column| column.name == name).map(|column| &column.values)
    }
}

/// One part of an answer, with an entry for each row.
#[derive(Clone, Debug)]
pub struct AnswerColumn<'m> {
    /// The name of its list in JSON.
    pub name: &'static str,
    /// Its heading in a table, or what its several headings start with.
    pub heading: &'static str,
    /// Its name in the Open Inference Protocol, if it is offered there.
    pub tensor: Option<&'static str>,
    /// Whether protocols that answer with predictions alone leave it out unless they are asked.
    pub is_optional: bool,
    pub entry: Entry<'m>,
    /// Rows × the numbers of an entry, row by row. All are finite.
    pub values: Array2<f64>,
    /// Beside the contributions of a model that reads text: each row's words. Only JSON has them.
    pub words: Vec<Words>,
    /// For [`Entry::Reasons`]: each row's.
    pub reasons: Vec<Vec<Reason>>,
}

/// What a row's numbers in a column stand for.
#[derive(Clone, Copy, Debug)]
pub enum Entry<'m> {
    Number,
    Integer,
    /// A position among these classes.
    Class(&'m Classes),
    /// Several numbers, whose headings count from 1.
    Vector,
    /// A low and a high end.
    Interval,
    /// A number for each of these classes.
    ByClass(&'m Classes),
    /// A number for each of the integers from 0.
    ByInteger,
    /// Pairs of a position among these classes, or else an integer, and its probability. The
    /// likeliest comes first.
    Likeliest(Option<&'m Classes>),
    /// A contribution for each input, and the base. With classes, the explained one comes last.
    Contributions(&'m [Input], Option<&'m Classes>),
    /// A contribution for each input and the base, beside the column's `reasons`.
    Reasons(&'m [Input]),
}

impl<'m> AnswerColumn<'m> {
    pub fn new(
        name: &'static str,
        heading: &'static str,
        entry: Entry<'m>,
        values: Array2<f64>,
    ) -> Self {
        let (words, reasons) = Default::default();
        Self { name, heading, tensor: None, is_optional: false, entry, values, words, reasons }
    }

    /// The column that every answer starts with.
    pub fn predictions(entry: Entry<'m>, values: Array2<f64>) -> Self {
        Self { tensor: Some("predict"), ..Self::new("predictions", "prediction", entry, values) }
    }

    pub fn probabilities(entry: Entry<'m>, values: Array2<f64>) -> Self {
        let column = Self::new("probabilities", "probability", entry, values);
        Self { tensor: Some("predict_proba"), is_optional: true, ..column }
    }

    /// Rows × (low, high).
    pub fn intervals(ends: Array2<f64>) -> Self {
        Self::new("intervals", "interval", Entry::Interval, ends)
    }

    /// These probabilities with only each row's `top` largest. Of equal ones, the earlier stays.
    pub fn likeliest(self, top: usize) -> Self {
        let (rows, width) = self.values.dim();
        let top = top.min(width);
        let (mut pairs, mut order) = (Vec::with_capacity(2 * top * rows), Vec::from_iter(0..width));
        for row in self.numbers().chunks_exact(width) {
            let by_rank = |&a: &usize, &b: &usize| row[b].total_cmp(&row[a]).then(a.cmp(&b));
            order.select_nth_unstable_by(top - 1, by_rank);
            order[..top].sort_unstable_by(by_rank);
            pairs.extend(order[..top].iter().flat_map(|&at| [at as f64, row[at]]));
        }
        let classes = if let Entry::ByClass(classes) = self.entry { Some(classes) } else { None };
        let values =
            Array2::from_shape_vec((rows, 2 * top), pairs).expect("each row has its pairs");
        Self { entry: Entry::Likeliest(classes), values, ..self }
    }

    /// All of its numbers, row by row.
    pub fn numbers(&self) -> &[f64] {
        self.values.as_slice().expect("the layout is standard")
    }

    /// The headings that it has in a table.
    pub fn headings(&self) -> Vec<String> {
        let named = |suffix: &dyn std::fmt::Display| format!("{}_{suffix}", self.heading);
        let width = self.values.ncols();
        match self.entry {
            Entry::Number | Entry::Integer | Entry::Class(_) => vec![self.heading.to_owned()],
            Entry::Vector => (1..=width).map(|number| named(&number)).collect(),
            Entry::Interval => vec![named(&"low"), named(&"high")],
            Entry::ByClass(classes) => {
                classes.values.iter().map(|class| named(&class_name(class))).collect()
            }
            Entry::ByInteger => (0..width).map(|number| named(&number)).collect(),
            Entry::Likeliest(_) => (1..=width / 2)
                .flat_map(|rank| [format!("top_{rank}"), format!("top_{rank}_{}", self.heading)])
                .collect(),
            Entry::Contributions(inputs, _) => {
                inputs.iter().map(|input| named(&input.name)).chain(["base".to_owned()]).collect()
            }
            Entry::Reasons(inputs) => {
                let last = ["base", "reasons"].map(str::to_owned);
                inputs.iter().map(|input| named(&input.name)).chain(last).collect()
            }
        }
    }

    /// The type of each of [`Self::headings`].
    pub fn field_types(&self) -> Vec<FieldType> {
        let of_classes = |classes: &Classes| {
            let are_all = |test: fn(&Value) -> bool| classes.values.iter().all(test);
            match () {
                () if are_all(Value::is_boolean) => FieldType::Boolean,
                () if are_all(Value::is_i64) => FieldType::Integer,
                () if are_all(Value::is_number) => FieldType::Float,
                () => FieldType::Text,
            }
        };
        match self.entry {
            Entry::Integer => vec![FieldType::Integer],
            Entry::Class(classes) => vec![of_classes(classes)],
            Entry::Likeliest(classes) => {
                [classes.map_or(FieldType::Integer, of_classes), FieldType::Float]
                    .repeat(self.values.ncols() / 2)
            }
            Entry::Reasons(inputs) => {
                [vec![FieldType::Float; inputs.len() + 1], vec![FieldType::Text]].concat()
            }
            _ => vec![FieldType::Float; self.headings().len()],
        }
    }

    /// Gives a row's cells, one for each of [`Self::headings`].
    pub fn cells(&self, row: usize, mut put: impl FnMut(Cell<'_>)) {
        let width = self.values.ncols();
        let numbers = &self.numbers()[row * width..][..width];
        let mut put_position = |classes: Option<&Classes>, position: f64, then: &[f64]| {
            match classes.map(|classes| &classes.values[position as usize]) {
                Some(class) => {
                    put(class.as_f64().map_or(Cell::Text(&class_name(class)), Cell::Number))
                }
                None => put(Cell::Number(position)),
            }
            then.iter().for_each(|&number| put(Cell::Number(number)));
        };
        let shown = match self.entry {
            Entry::Class(classes) => return put_position(Some(classes), numbers[0], &[]),
            Entry::Likeliest(classes) => {
                return numbers
                    .chunks(2)
                    .for_each(|pair| put_position(classes, pair[0], &pair[1..]));
            }
            Entry::Contributions(inputs, _) => inputs.len() + 1,
            _ => width,
        };
        numbers[..shown].iter().for_each(|&number| put(Cell::Number(number)));
        if let Some(reasons) = self.reasons.get(row) {
            let sentences = Vec::from_iter(reasons.iter().map(|reason| &*reason.message));
            put(Cell::trimmed(&sentences.join(" ")));
        }
    }
}
