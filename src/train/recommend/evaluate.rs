//! Scores of a recommender, and whether it holds on interactions that came after its training.

use super::log::LaterRows;
use crate::{
    compute::Context,
    learn::{
        recommend::{Case, Measured, measure, sample_users},
        student_quantile,
    },
    model::RecommendModel,
    problem::{Code, Problem, Result, Warning},
    prose::{percent, short},
    table::{Cell, Input},
    train::{Assessment, ReadParts, Scores, Verdict, VerdictCode},
};

/// A difference counts when chance would give one as large less often than this.
const CHANCE: f64 = 0.01;
/// A model is worse if its recall falls below this share of the validated one, or if its RMSE
/// rises above this multiple.
const NOTABLE_FALL: f64 = 0.75;
const NOTABLE_RISE: f64 = 1.1;

pub fn scores(measured: &Measured) -> Scores {
    let mean = |values: &[f64]| Some(Measured::mean(values)).filter(|mean| mean.is_finite());
    let sizes = Vec::from_iter(measured.errors.iter().map(|error| error.abs()));
    let (ndcg, rmse) =
        (mean(&measured.ndcg), Some(measured.rmse()).filter(|rmse| rmse.is_finite()));
    Scores {
        rows: measured.rows,
        loss: rmse.or(ndcg.map(|ndcg| 1.0 - ndcg)),
        rmse,
        mae: mean(&sizes),
        ndcg,
        precision: mean(&measured.precision),
        recall: mean(&measured.recall),
        hit_rate: mean(&measured.hits),
        coverage: ndcg.map(|_| measured.coverage()),
        ..Scores::default()
    }
}

/// The mean of some values, and how far chance may have moved it.
#[derive(Clone, Copy)]
pub struct Estimate {
    mean: f64,
    margin: f64,
}

impl Estimate {
    /// `copies` of the values come from each user or rating, through repeated holdouts.
    fn of(values: impl Iterator<Item = f64>, copies: usize) -> Self {
        let values = Vec::from_iter(values);
        let (mean, count) = (Measured::mean(&values), (values.len() / copies) as f64);
        if count < 2.0 {
            return Self { mean, margin: f64::INFINITY };
        }
        let squares = Vec::from_iter(values.iter().map(|value| (value - mean).powi(2)));
        let error = (Measured::mean(&squares) / (count - 1.0)).sqrt();
        Self { mean, margin: student_quantile(count - 1.0, 1.0 - 2.0 * CHANCE) * error }
    }

    /// How much better a model's lists are than the baseline's.
    pub fn of_lists([own, baseline]: &[Measured; 2], copies: usize) -> Self {
        Self::of(own.ndcg.iter().zip(&baseline.ndcg).map(|(own, other)| own - other), copies)
    }

    /// How much smaller its squared errors are.
    pub fn of_ratings([own, baseline]: &[Measured; 2], copies: usize) -> Self {
        Self::of(
            own.errors.iter().zip(&baseline.errors).map(|(own, other)| other * other - own * own),
            copies,
        )
    }

    /// `None` if chance could explain either answer.
    pub fn is_positive(self) -> Option<bool> {
        if self.mean > self.margin {
            Some(true)
        } else {
            (self.mean + self.margin <= 0.0).then_some(false)
        }
    }
}

pub fn evaluate(
    (model, inputs): (&RecommendModel, &[Input]),
    validated: Option<&Scores>,
    context: &Context,
    read: &mut ReadParts<'_>,
) -> Result<Assessment> {
    let mut later = LaterRows::new(&model.users, &model.items);
    read(&mut |table| {
        let (users, items) = (table.column(&inputs[0].name)?, table.column(&inputs[1].name)?);
        let ratings = model.target.as_ref().map(|name| table.column(name)).transpose()?;
        for row in 0..table.rows {
            if let Cell::Number(value) = ratings.map_or(Cell::Number(1.0), |it| it.cell(row)) {
                later.add(users.cell(row), items.cell(row), value);
            }
        }
        context.check()
    })?;
    if let Some(target) = model.target.as_ref().filter(|_| later.rows == 0) {
        return Err(Problem::new(Code::UnsuitableData, format!("No row has a `{target}`."))
            .in_column(target));
    }
    let (users, held) = later.new_to(&model.histories);
    if users.is_empty() {
        let detail = "No row gives a known user an item that is new to them, so there is nothing to \
                      judge the model by. Send what users chose after its training.";
        return Err(Problem::new(Code::UnsuitableData, detail));
    }
    let case = |at: usize| Case { history: model.history(Some(users[at])), held: held.row(at) };
    let cases =
        Vec::from_iter(sample_users((0..users.len()).collect(), context).into_iter().map(case));
    let measured = [
        measure(&model.recommender, &cases, context)?,
        model.recommender.measure_baseline(&cases, context)?,
    ];
    let [metrics, baseline] = measured.each_ref().map(scores);
    let verdict = verdict(&measured, [&metrics, &baseline], validated);
    let share = |rows: usize| percent(rows as f64 / later.rows as f64);
    let notes = [
        ("unknown_user", 0, later.of_new_users, "users whom training lacked, and are left out"),
        (
            "unknown_item",
            1,
            later.of_new_items,
            "items that training lacked, which no list can have",
        ),
    ];
    let warn = |(code, input, rows, fault): (&str, usize, usize, &str)| {
        Warning::new(code, format!("{} of the rows are of {fault}.", share(rows)))
            .in_column(&inputs[input].name)
    };
    let warnings = notes.into_iter().filter(|note| note.2 > 0).map(warn).collect();
    Ok(Assessment { verdict, metrics, baseline, drift: Vec::new(), warnings })
}

/// Lists are held to their validated recall. Unlike NDCG, it does not grow with the number of items
/// that each user is judged on.
fn verdict(
    measured: &[Measured; 2],
    [own, baseline]: [&Scores; 2],
    validated: Option<&Scores>,
) -> Verdict {
    let has_ratings = own.rmse.is_some();
    let figure = |scores: &Scores| if has_ratings { scores.rmse } else { scores.recall };
    let then = validated.and_then(figure).filter(|figure| figure.is_finite());
    let (gain, shortfall, subject, rival) = if has_ratings {
        let excess = |then: f64| {
            measured[0].errors.iter().map(move |it| it * it - (NOTABLE_RISE * then).powi(2))
        };
        let subject = format!("On these {} ratings its RMSE is", own.rows);
        (
            Estimate::of_ratings(measured, 1),
            then.map(|it| Estimate::of(excess(it), 1)),
            subject,
            "the mean rating",
        )
    } else {
        let lack =
            |then: f64| measured[0].recall.iter().map(move |recall| NOTABLE_FALL * then - recall);
        let subject =
            format!("For these {} users the recall of its top ten is", measured[0].recall.len());
        (
            Estimate::of_lists(measured, 1),
            then.map(|it| Estimate::of(lack(it), 1)),
            subject,
            "the most popular items",
        )
    };
    let (code, opening) = match (shortfall.map(Estimate::is_positive), gain.is_positive()) {
        (Some(Some(true)), _) => {
            (VerdictCode::Worse, "The model does worse than it was validated to")
        }
        (_, Some(false)) => {
            (VerdictCode::NoBetterThanBaseline, "The model does no better than the baseline")
        }
        (_, None) => {
            (VerdictCode::Inconclusive, "These rows cannot tell whether the model is of use")
        }
        (None, Some(true)) => (VerdictCode::NotValidated, "The model beats the baseline"),
        (Some(_), Some(true)) if shortfall.is_some_and(|it| it.mean > 0.0) => {
            (VerdictCode::Inconclusive, "These rows cannot tell whether the model holds")
        }
        (Some(_), Some(true)) => (VerdictCode::Holds, "The model holds"),
    };
    let [now, other] = [own, baseline].map(|scores| short(figure(scores).unwrap_or(0.0), 3));
    let before =
        then.map_or_else(String::new, |then| format!("{} in validation and ", short(then, 3)));
    let advice = if code == VerdictCode::Worse {
        " Train again on newer rows, and name their `time`."
    } else {
        ""
    };
    Verdict {
        code,
        message: format!(
            "{opening}. {subject} {now}, against {before}{other} for {rival}.{advice}"
        ),
    }
}
