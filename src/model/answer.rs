//! A model's answer as named columns. Every format and protocol writes whatever columns there are.

use ndarray::Array2;

use super::{Classes, class_name, words::Words};
use crate::{
    problem::Warning,
    table::{Cell, Input},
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
    /// A contribution for each input, and the base. With classes, the explained one comes last.
    Contributions(&'m [Input], Option<&'m Classes>),
}

impl<'m> AnswerColumn<'m> {
    pub fn new(
        name: &'static str,
        heading: &'static str,
        entry: Entry<'m>,
        values: Array2<f64>,
    ) -> Self {
        Self { name, heading, tensor: None, is_optional: false, entry, values, words: Vec::new() }
    }

    /// The column that every answer starts with.
    pub fn predictions(entry: Entry<'m>, values: Array2<f64>) -> Self {
        Self { tensor: Some("predict"), ..Self::new("predictions", "prediction", entry, values) }
    }

    pub fn probabilities(entry: Entry<'m>, values: Array2<f64>) -> Self {
        let column = Self::new("probabilities", "probability", entry, values);
        Self { tensor: Some("predict_proba"), is_optional: true, ..column }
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
            Entry::Contributions(inputs, _) => {
                inputs.iter().map(|input| named(&input.name)).chain(["base".to_owned()]).collect()
            }
        }
    }

    /// Gives a row's cells, one for each of [`Self::headings`].
    pub fn cells(&self, row: usize, mut put: impl FnMut(Cell<'_>)) {
        let width = self.values.ncols();
        let numbers = &self.numbers()[row * width..][..width];
        let shown = match self.entry {
            Entry::Class(classes) => {
                let class = &classes.values[numbers[0] as usize];
                return put(class.as_f64().map_or(Cell::Text(&class_name(class)), Cell::Number));
            }
            Entry::Contributions(inputs, _) => inputs.len() + 1,
            _ => width,
        };
        numbers[..shown].iter().for_each(|&number| put(Cell::Number(number)));
    }
}
