//! A listing of forecasts as the rows of a table.

use super::{ForecastPoint, Listing, Names};
use crate::{
    compute::Context,
    model::numbered_apart,
    problem::Result,
    table::{Cell, FieldType, TypedFormat, TypedWriter},
};

impl ForecastPoint {
    pub fn cells(&self, key: &[String], time: Cell<'_>, put: &mut dyn FnMut(Cell<'_>)) {
        key.iter()
            .for_each(|level| put(if level.is_empty() { Cell::Gap } else { Cell::Text(level) }));
        put(time);
        [self.prediction]
            .into_iter()
            .chain(self.interval.into_iter().flatten())
            .for_each(|number| put(Cell::Number(number)));
    }
}

impl Listing<'_> {
    /// The series columns and the time under their own names, and then the answer.
    pub fn headings(&self, names: Names<'_>) -> Vec<String> {
        let own = names.inputs[..=names.numbered.len()].iter().map(|input| input.name.clone());
        let answers = ["prediction", "interval_low", "interval_high"].map(str::to_owned);
        numbered_apart(
            own.collect(),
            answers.into_iter().take(if self.level.is_some() { 3 } else { 1 }),
        )
    }

    /// Hands on a file, part by part. Times are as the column's clock shows them.
    pub fn write_typed(
        &self,
        (names, format): (Names<'_>, TypedFormat),
        context: &Context,
        mut take: impl FnMut(Vec<u8>) -> Result<()>,
    ) -> Result<()> {
        let (headings, has_dates) = (self.headings(names), names.calendar.has_dates());
        let of_series = (0..names.numbered.len()).map(|at| {
            let is_whole = names.numbered[at]
                && self
                    .series
                    .iter()
                    .all(|one| one.key[at].is_empty() || one.key[at].parse::<i64>().is_ok());
            if is_whole { FieldType::Integer } else { FieldType::Text }
        });
        let mut kinds = Vec::from_iter(of_series.chain([if has_dates {
            FieldType::Time(None)
        } else {
            FieldType::Integer
        }]));
        kinds.resize(headings.len(), FieldType::Float);
        let mut writer = TypedWriter::new(format, headings, kinds)?;
        self.for_each_batch(context, |batch| {
            let rows = Vec::from_iter(
                batch.iter().flat_map(|(one, points)| points.iter().map(|point| (&one.key, point))),
            );
            let of_row = |row: usize, put: &mut dyn FnMut(Cell<'_>)| {
                let (key, point) = rows[row];
                let label = names.calendar.label(point.period);
                point.cells(
                    key,
                    if has_dates { Cell::Time(label) } else { Cell::Number(label) },
                    put,
                );
            };
            let mut bytes = Vec::new();
            writer.add(rows.len(), of_row, &mut bytes)?;
            take(bytes)
        })?;
        take(writer.finish()?)
    }
}
