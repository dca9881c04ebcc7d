//! Numbers to SVG. A plot is first a [`Figure`], which [`svg::render`] then draws.
//!
//! Figures are made on demand from what is stored beside a model, never from its dataset.

mod anomaly;
mod boundary;
mod classes;
mod clusters;
mod components;
mod descent;
mod effects;
mod figure;
mod fit;
mod forecast;
mod inputs;
mod landscape;
mod monitoring;
mod number;
mod progress;
mod recommend;
mod regression;
mod search;
mod spacing;
pub mod svg;
mod terms;
#[cfg(test)]
mod tests;
mod trained;

pub use descent::Descent;
pub use effects::Effect;
pub use figure::Figure;
pub use monitoring::MonitoringPlot;
use serde::Serialize;
use trained::TrainedRef;
use utoipa::ToSchema;

use crate::{
    compute::Point,
    model::Model,
    problem::{Code, Problem, Result, did_you_mean},
    train::{Evidence, Report},
};

/// What plots are drawn from: a model, or a job that has not made one.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    history: &'a [Point],
    descent: Option<Descent<'a>>,
    trained: Option<TrainedRef<'a>>,
    /// A model without members. It stands here and not in `trained`, which the usual plots read.
    of_task: Option<TrainedRef<'a>>,
    /// The column that `effect` shows; by default the most important.
    column: Option<&'a str>,
    /// The first values of the series that a forecast's plots show; of several, the largest.
    series: &'a [String],
}

/// A plot that applies. The work of making it waits until it is asked for, so listing is cheap.
type Pending<'a> = Box<dyn FnOnce() -> Result<Figure> + 'a>;

/// `None` where the plot does not apply.
type Maker = for<'a> fn(Subject<'a>) -> Option<Pending<'a>>;

fn ready<'a>(figure: Figure) -> Option<Pending<'a>> {
    Some(Box::new(|| Ok(figure)))
}

/// Each plot's name, title and maker, in the order of a report.
const CATALOGUE: &[(&str, &str, Maker)] = &[
    ("fit", "Fit", fit::fit),
    ("decision_boundary", "Decision boundary", boundary::decision_boundary),
    ("forecast", "Forecast", forecast::forecast),
    ("backtests", "Backtests", forecast::backtests),
    ("trend", "Trend", forecast::trend),
    ("seasons", "Seasons", forecast::seasons),
    ("short_seasons", "Short seasons", forecast::short_seasons),
    ("error_by_step", "Error by step", forecast::error_by_step),
    ("scores", "Scores", anomaly::scores),
    ("hits_by_rank", "Hits by place in the list", recommend::hits_by_rank),
    ("clusters", "Clusters", clusters::clusters),
    ("components", "Components", components::components),
    ("explained_variance", "Explained variance", components::explained_variance),
    ("predicted_vs_actual", "Predicted and actual", regression::predicted_vs_actual),
    ("confusion", "Confusion matrix", classes::confusion),
    ("importance", "Importance", terms::importance),
    ("effect", "Effect", effects::effect),
    ("residuals", "Residuals", regression::residuals),
    ("roc", "ROC curve", |it| classes::roc(it).or_else(|| anomaly::roc(it))),
    ("precision_recall", "Precision and recall", |it| {
        classes::precision_recall(it).or_else(|| anomaly::precision_recall(it))
    }),
    ("calibration", "Calibration", classes::calibration),
    ("coefficients", "Coefficients", terms::coefficients),
    ("cost", "Cost", progress::cost),
    ("cost_contour", "Contours of the cost", landscape::contour),
    ("cost_surface", "Surface of the cost", landscape::surface),
    ("cost_curve", "Cost along one θ", landscape::curve),
    ("search", "Search", search::search),
    ("learning_curve", "Learning curve", progress::learning_curve),
];

/// A plot that can be fetched as `NAME.svg` or `NAME.json`.
#[derive(Clone, Copy, Debug, Serialize, ToSchema)]
#[schema(as = Plot)]
pub struct PlotEntry {
    pub name: &'static str,
    pub title: &'static str,
}

impl<'a> Subject<'a> {
    pub fn model(
        model: &'a Model,
        report: &'a Report,
        evidence: &'a Evidence,
        history: &'a [Point],
    ) -> Self {
        let settings = &report.settings;
        let descent = evidence.design.as_ref().map(|design| Descent { design, settings });
        let trained = Some(TrainedRef { model, report, evidence });
        match model.goal.task_model() {
            Some(_) => Self { of_task: trained, ..Self::job(history, None) },
            None => Self { trained, ..Self::job(history, descent) },
        }
    }

    pub fn job(history: &'a [Point], descent: Option<Descent<'a>>) -> Self {
        Self { history, descent, trained: None, of_task: None, column: None, series: &[] }
    }

    #[must_use]
    pub fn of_column(self, column: Option<&'a str>) -> Self {
        Self { column, ..self }
    }

    #[must_use]
    pub fn of_series(self, series: &'a [String]) -> Self {
        Self { series, ..self }
    }

    /// The plots that apply.
    pub fn list(self) -> Vec<PlotEntry> {
        let applying = CATALOGUE.iter().filter(|(_, _, maker)| maker(self).is_some());
        applying.map(|&(name, title, _)| PlotEntry { name, title }).collect()
    }

    pub fn figure(self, name: &str) -> Result<Figure> {
        let known = CATALOGUE.iter().find(|(known, ..)| *known == name);
        if let Some((title, make)) = known.and_then(|(_, title, maker)| Some((title, maker(self)?)))
        {
            return Ok(Figure { title: (*title).to_owned(), ..make()? });
        }
        let names: Vec<&str> = self.list().iter().map(|entry| entry.name).collect();
        let others = match names[..] {
            [] => "There are none here.".to_owned(),
            _ => format!("Those here are `{}`.", names.join("`, `")),
        };
        let detail = match known {
            Some(_) => format!("The plot `{name}` does not apply. {others}"),
            None => format!("There is no plot `{name}`. {others}{}", did_you_mean(name, names)),
        };
        Err(Problem::new(Code::NotFound, detail))
    }
}
