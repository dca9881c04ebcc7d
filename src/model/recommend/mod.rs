//! A recommender with the ids and the histories that it answers by.

mod ids;
mod lists;

use std::ops::Range;

pub use ids::IdList;
pub use lists::{ListRequest, Recommendation};
use ndarray::Array2;
use rayon::prelude::*;

use super::{AnswerColumn, Entry, PredictOptions, TaskModel};
use crate::{
    compute::Context,
    features::Frame,
    learn::recommend::{Plan, Recommender, Row, SparseRows},
    problem::{Code, Problem, Result, Warning},
    table::{Cell, ColumnType, Input},
};

/// Fewer rows than this are scored on the calling thread.
const LEAST_SHARED_ROWS: usize = 1000;
/// A warning quotes this many characters of an id.
const MOST_QUOTED: usize = 60;

/// Its inputs are the user and then the item, both as text.
#[derive(Debug)]
pub struct RecommendModel {
    pub users: IdList,
    pub items: IdList,
    /// Each user's items, the oldest first, with their ratings or strengths.
    pub histories: SparseRows,
    pub recommender: Recommender,
    /// The column of ratings.
    pub target: Option<String>,
    /// What it was fitted with, for as long as its job runs. It is not stored.
    pub plan: Option<Plan>,
}

impl RecommendModel {
    /// Empty for a user whom training lacked.
    pub fn history(&self, user: Option<u32>) -> Row<'_> {
        user.map_or_else(Row::default, |user| self.histories.row(user as usize))
    }
}

impl TaskModel for RecommendModel {
    fn target(&self) -> Option<&str> {
        self.target.as_deref()
    }

    fn answer(
        &self,
        _: &[Input],
        frame: &Frame<'_>,
        rows: Range<usize>,
        _: &PredictOptions,
        context: &Context,
    ) -> Result<Vec<AnswerColumn<'_>>> {
        let (first, columns) = (rows.start, &frame.table().columns);
        let pair = |row| {
            (self.users.find(columns[0].cell(row)), self.items.find(columns[1].cell(row)), row)
        };
        let mut pairs = Vec::from_iter(rows.map(pair));
        // A user's taste is worked out once for all their rows.
        pairs.sort_unstable();
        let users = Vec::from_iter(pairs.chunk_by(|a, b| a.0 == b.0));
        let score_user = |pairs: &&[(Option<u32>, Option<u32>, usize)]| {
            context.check()?;
            let taste = self.recommender.taste(self.history(pairs[0].0));
            let items = pairs.iter().map(|&(_, item, _)| item.map(|item| item as usize));
            let score = |item: Option<usize>| item.map_or(0.0, |item| f64::from(taste.score(item)));
            Ok(Vec::from_iter(items.map(|item| taste.rating(item).unwrap_or_else(|| score(item)))))
        };
        let scores: Result<Vec<_>> = match pairs.len() < LEAST_SHARED_ROWS {
            true => users.iter().map(score_user).collect(),
            false => users.par_iter().map(score_user).collect(),
        };
        let mut values = Array2::zeros((pairs.len(), 1));
        for (&(.., row), score) in pairs.iter().zip(scores?.into_iter().flatten()) {
            if !score.is_finite() {
                let problem =
                    Problem::new(Code::InvalidValue, "The model's numbers overflow for this row.");
                return Err(problem.in_row(row as u64 + 1));
            }
            values[(row - first, 0)] = score;
        }
        Ok(vec![AnswerColumn::predictions(Entry::Number, values)])
    }

    fn warnings(&self, inputs: &[Input], frame: &Frame<'_>, _: bool) -> Vec<Warning> {
        let outcomes = match self.target {
            Some(_) => ["get each item's usual rating", "get each user's usual rating"],
            None => ["get each item's popularity", "score 0"],
        };
        let sides = [("user", &self.users), ("item", &self.items)].into_iter().zip(outcomes);
        let warn = |(at, ((role, ids), outcome)): (usize, ((&str, &IdList), &str))| {
            let mut cells = (0..frame.rows()).map(|row| frame.table().columns[at].cell(row));
            let unknown = cells.find(|&cell| ids.find(cell).is_none())?;
            Some(
                unknown_id(role, unknown, &format!("Such {role}s {outcome}."))
                    .in_column(&inputs[at].name),
            )
        };
        sides.enumerate().filter_map(warn).collect()
    }

    fn check(&self, inputs: &[Input]) -> Result<(), String> {
        let (users, items) = (self.users.count(), self.items.count());
        let demands = [
            (
                inputs.iter().map(|it| it.kind).eq([ColumnType::Text; 2]),
                "its inputs are not a user and an item",
            ),
            (
                users > 0 && self.histories.is_valid(users, items),
                "its histories do not fit its ids",
            ),
            (
                self.recommender.items() == items && self.recommender.is_valid(),
                "its recommender is not valid",
            ),
            (
                self.recommender.ratings.is_some() == self.target.is_some(),
                "its ratings do not fit its target",
            ),
        ];
        demands
            .into_iter()
            .try_for_each(|(holds, fault)| holds.then_some(()).ok_or_else(|| fault.to_owned()))
    }

    fn heap_bytes(&self) -> usize {
        self.users.bytes() + self.items.bytes() + self.histories.bytes() + self.recommender.bytes()
    }

    fn work_per_row(&self) -> usize {
        // Those with long histories are asked about more often than the mean user.
        self.recommender.work_for_taste(2 * self.histories.entries() / self.users.count())
    }
}

/// The warning `unknown_user` or `unknown_item`.
fn unknown_id(role: &str, id: Cell<'_>, outcome: &str) -> Warning {
    let fault = match id {
        Cell::Gap => format!("A row has no {role}."),
        _ => format!(
            "Training had no {role} `{}`.",
            String::from_iter(id.to_text().chars().take(MOST_QUOTED))
        ),
    };
    Warning::new(&format!("unknown_{role}"), format!("{fault} {outcome}"))
}
