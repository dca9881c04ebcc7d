//! A model that forecasts series. It keeps their history, so that newer rows can be added to it
//! without training again. No answer shows that history.

mod groups;
mod listing;
mod names;
mod rows;
mod rules;
mod table;
mod tabulate;
mod update;

use std::{ops::Range, sync::OnceLock};

use foldhash::HashMap;
pub use groups::{Groups, codes, number_combinations, numbers};
pub use listing::{ForecastPoint, Listing};
pub use names::{Names, counted_as};
pub use rules::{Aggregate, Edges, Fill, RowRules, period_of};
pub use tabulate::{Tabulator, is_repeated_hour};

use super::{AnswerColumn, Model, PredictOptions, TaskModel};
use crate::{
    compute::Context,
    features::Frame,
    learn::forecast::{Combination, Series, SeriesFit},
    problem::{Code, Problem, Result, Warning},
    table::{ColumnType, Input},
};

#[derive(Clone, Debug)]
pub struct Forecaster {
    pub target: String,
    pub rules: RowRules,
    pub combination: Combination,
    /// In the order of their keys.
    pub series: Vec<FittedSeries>,
    pub(super) positions: OnceLock<HashMap<Vec<String>, usize>>,
}

#[derive(Clone, Debug)]
pub struct FittedSeries {
    /// Its values in the series columns, where a gap is empty.
    pub key: Vec<String>,
    pub series: Series,
    pub fit: SeriesFit,
}

/// A model that forecasts, with the names of its columns.
#[derive(Clone, Copy)]
pub struct Forecasting<'a> {
    pub own: &'a Forecaster,
    pub names: Names<'a>,
}

impl Model {
    /// Refuses a model for any other task.
    pub fn forecasting(&self) -> Result<Forecasting<'_>> {
        let super::Goal::Forecast(own) = &self.goal else {
            let detail = format!(
                "This model is for {}. Forecasts need one that was trained with the `task` `forecast`.",
                self.task()
            );
            return Err(Problem::new(Code::UnsuitableData, detail));
        };
        Ok(own.with_names(self))
    }
}

impl Forecasting<'_> {
    /// Names the series whose last value was passed over.
    pub fn low_ends(self, all: &[FittedSeries]) -> Option<Warning> {
        let mut low = all.iter().filter(|one| one.fit.has_low_end && !one.series.has_ended);
        let FittedSeries { key, series, .. } = low.next()?;
        let message = format!(
            "In {}, the last value is so low that its period may be unfinished, such as {}{}. The \
             forecast passes over it, and follows the drop if the next period is low too.",
            counted_as(1 + low.count(), "series"),
            self.names.period(series.end() - 1),
            self.names.of_series(key),
        );
        Some(Warning::new("unfinished_period", message))
    }
}

impl Forecaster {
    pub fn new(
        target: String,
        rules: RowRules,
        combination: Combination,
        series: Vec<FittedSeries>,
    ) -> Self {
        Self { target, rules, combination, series, positions: OnceLock::new() }
    }

    fn with_names<'a>(&'a self, model: &'a Model) -> Forecasting<'a> {
        let names = Names {
            inputs: &model.inputs,
            numbered: &self.rules.numbered,
            target: &self.target,
            calendar: &self.combination.setup.calendar,
            read_as: &model.read_as,
        };
        Forecasting { own: self, names }
    }

    /// The position of the series with this key, however it is spelt.
    pub fn position(&self, key: &[String]) -> Option<usize> {
        let positions = self.positions.get_or_init(|| {
            self.series.iter().map(|it| groups::identity(&it.key)).zip(0..).collect()
        });
        positions.get(&groups::identity(key)).copied()
    }

    pub fn find(&self, key: &[String]) -> Option<&FittedSeries> {
        self.position(key).map(|at| &self.series[at])
    }
}

impl TaskModel for Forecaster {
    fn target(&self) -> Option<&str> {
        Some(&self.target)
    }

    fn gives_intervals(&self) -> bool {
        true
    }

    fn answer(
        &self,
        inputs: &[Input],
        frame: &Frame<'_>,
        rows: Range<usize>,
        options: &PredictOptions,
        context: &Context,
    ) -> Result<Vec<AnswerColumn<'_>>> {
        self.answer_rows(inputs, frame.table(), rows, options.intervals, context)
    }

    fn warnings(&self, inputs: &[Input], frame: &Frame<'_>, _: bool) -> Vec<Warning> {
        self.row_warnings(inputs, frame.table())
    }

    fn check(&self, inputs: &[Input]) -> Result<(), String> {
        let Self { rules, combination, series, .. } = self;
        let time = if combination.setup.calendar.has_dates() {
            ColumnType::Datetime
        } else {
            ColumnType::Number
        };
        let of_known = |levels: &Vec<String>| {
            if levels.is_empty() { ColumnType::Number } else { ColumnType::Category }
        };
        let kinds = rules.numbered.iter().map(|_| ColumnType::Category).chain([time]);
        let suits = |one: &FittedSeries| {
            one.key.len() == rules.numbered.len() && combination.suits(&one.series, &one.fit)
        };
        if !inputs.iter().map(|input| input.kind).eq(kinds.chain(rules.levels.iter().map(of_known)))
        {
            Err("its inputs are not its series, time and known columns")
        } else if !combination.is_valid()
            || rules.levels.len() != combination.setup.known_levels.len()
            || rules.levels.len() != rules.blanks.len()
        {
            Err("its methods or its calendar are not valid")
        } else if matches!(&rules.edges, Edges::Steps(steps) if !steps.is_valid()) {
            Err("the step of its rows is not valid")
        } else if series.is_empty() || !series.iter().all(suits) {
            Err("its series are not valid")
        } else {
            Ok(())
        }
        .map_err(str::to_owned)
    }

    fn heap_bytes(&self) -> usize {
        let of_series = |FittedSeries { key, series, fit }: &FittedSeries| {
            let lists = [&series.values, &fit.weights, &fit.path].into_iter().chain(&series.known);
            // A key is also in the table of positions.
            size_of::<FittedSeries>()
                + 2 * key.iter().map(|level| level.len() + 64).sum::<usize>()
                + lists.map(|list| size_of_val(&list[..]) + 32).sum::<usize>()
        };
        self.combination.pooled.heap_bytes() + self.series.iter().map(of_series).sum::<usize>()
    }

    /// A row is mostly looked up. One beyond the horizon, or with known columns, goes over its
    /// series' history.
    fn work_per_row(&self) -> usize {
        if self.rules.levels.is_empty() { 20_000 } else { 400_000 }
    }
}
