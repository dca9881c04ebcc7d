//! Predictions for rows that each name a series and a time.

use std::ops::Range;

use foldhash::HashMap;
use ndarray::Array2;
use rayon::prelude::*;

use super::{
    Forecaster,
    groups::{codes, key_of_row, numbers},
    listing::{beyond_horizon, finite},
};
use crate::{
    compute::Context,
    learn::forecast::{Asked, MOST_STEPS},
    model::{AnswerColumn, Entry},
    problem::{Code, Problem, Result, Warning},
    table::{Cell, Input, Table},
};

impl Forecaster {
    /// Gives each row's series, by its position, and its period.
    fn locator<'a>(
        &'a self,
        inputs: &'a [Input],
        table: &'a Table,
    ) -> impl FnMut(usize) -> Result<(usize, i64)> {
        let (columns, calendar) =
            (&table.columns[..self.rules.numbered.len()], &self.combination.setup.calendar);
        let (times, time_column) =
            (numbers(&table.columns[columns.len()]), &inputs[columns.len()].name);
        let (mut found, mut row_codes) = (HashMap::<Vec<u32>, usize>::default(), Vec::new());
        move |row| {
            let refuse = |column: &str, detail: String| {
                Problem::new(Code::InvalidValue, detail).in_column(column).in_row(row as u64 + 1)
            };
            row_codes.clear();
            row_codes.extend(columns.iter().map(|column| codes(column).0.get(row)));
            let position = match found.get(&row_codes) {
                Some(&position) => position,
                None => {
                    let key = key_of_row(columns, row);
                    let position = self.position(&key).ok_or_else(|| {
                        let detail = format!(
                            "The model has no series `{}`. To forecast a new one, send its history to `POST …/forecast`.",
                            key.join(" / ")
                        );
                        refuse(&inputs[0].name, detail)
                    })?;
                    *found.entry(row_codes.clone()).or_insert(position)
                }
            };
            let (time, series) = (times.get(row), &self.series[position].series);
            let fault = match calendar.period(time) {
                _ if time.is_nan() => "is empty, but a forecast needs its time".to_owned(),
                Err(_) => "is on a weekday or at an hour that training had no rows for".to_owned(),
                Ok(period) if period < series.end() => {
                    "is not after the history that the model was trained on, and only later periods are forecast".to_owned()
                }
                Ok(period) if period - series.origin >= MOST_STEPS as i64 => format!("is more than {MOST_STEPS} periods ahead"),
                Ok(period) => return Ok((position, period)),
            };
            Err(refuse(time_column, format!("`{time_column}` {fault}.")))
        }
    }

    pub(super) fn answer_rows(
        &self,
        inputs: &[Input],
        table: &Table,
        rows: Range<usize>,
        level: Option<f64>,
        context: &Context,
    ) -> Result<Vec<AnswerColumn<'_>>> {
        let known = self.rules.known_cells(table)?;
        let mut locate = self.locator(inputs, table);
        let mut located =
            rows.clone().map(|row| Ok((locate(row)?, row))).collect::<Result<Vec<_>>>()?;
        located.sort_unstable();
        let of_series = |run: &[((usize, i64), usize)]| {
            context.check()?;
            let one = &self.series[run[0].0.0];
            let ask = |&((_, period), row): &(_, usize)| {
                (period, known.iter().map(|cells| cells.get(row)).collect())
            };
            let asked: Vec<Asked> = run.iter().map(ask).collect();
            Ok(self.combination.forecast(&one.series, &one.fit, &asked))
        };
        let runs = Vec::from_iter(located.chunk_by(|a, b| a.0.0 == b.0.0));
        let forecasts: Vec<Vec<f64>> = match context.is_brief() {
            true => runs.into_iter().map(of_series).collect::<Result<_>>()?,
            false => runs.into_par_iter().map(of_series).collect::<Result<_>>()?,
        };
        let (mut predictions, mut ends) =
            (Array2::zeros((rows.len(), 1)), Array2::zeros((rows.len(), 2)));
        for (&((position, period), row), &forecast) in
            located.iter().zip(forecasts.iter().flatten())
        {
            let at = row - rows.start;
            predictions[(at, 0)] = finite(forecast)?;
            if let Some(level) = level {
                [ends[(at, 0)], ends[(at, 1)]] =
                    self.interval(&self.series[position], (period, forecast), level)?;
            }
        }
        let intervals = level.map(|_| AnswerColumn::intervals(ends));
        Ok([AnswerColumn::predictions(Entry::Number, predictions)]
            .into_iter()
            .chain(intervals)
            .collect())
    }

    pub(super) fn row_warnings(&self, inputs: &[Input], table: &Table) -> Vec<Warning> {
        let (mut locate, horizon) = (self.locator(inputs, table), self.combination.setup.horizon);
        let (mut has_ended, mut is_beyond) = (false, false);
        for (position, period) in (0..table.rows).filter_map(|row| locate(row).ok()) {
            let series = &self.series[position].series;
            has_ended |= series.has_ended;
            is_beyond |= period - series.origin >= horizon as i64;
        }
        let message = "A series had ended long before the others. It is forecast from its last value, as if it went on.";
        let mut warnings = Vec::from_iter(has_ended.then(|| Warning::new("series_ended", message)));
        warnings.extend(is_beyond.then(|| beyond_horizon(horizon)));
        let known = &table.columns[self.rules.numbered.len() + 1..];
        for (column, blank) in known.iter().zip(&self.rules.blanks) {
            if blank.is_none() && (0..table.rows).any(|row| column.cell(row) == Cell::Gap) {
                let message = format!(
                    "`{}` is empty in a row, and so taken to be as it usually is.",
                    column.name
                );
                warnings.push(Warning::new("missing_value", message).in_column(&*column.name));
            }
        }
        warnings
    }
}
