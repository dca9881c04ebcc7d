//! Newer rows, added to a copy of the history that a model keeps.

use rayon::prelude::*;

use super::{Fill, FittedSeries, Forecasting, Groups, Tabulator, counted_as};
use crate::{
    compute::Context,
    learn::forecast::{MOST_PERIODS, MOST_STEPS, Series},
    problem::{Code, Problem, Result, Warning},
    table::{Batch, ColumnType, Input, InputReader, Table},
};

/// The most rows that one request may bring, and the most periods that they may add.
const MOST_ROWS: usize = 5_000_000;
const MOST_ADDED_PERIODS: usize = 20_000_000;

/// A series with the new rows in it.
pub struct Merged<'a> {
    pub key: Vec<String>,
    pub series: Series,
    pub stored: Option<&'a FittedSeries>,
}

impl<'a> Forecasting<'a> {
    /// The model's inputs, and then its target.
    pub fn inputs_with_target(self) -> Vec<Input> {
        let target = Input { name: self.own.target.clone(), kind: ColumnType::Number };
        self.names.inputs.iter().cloned().chain([target]).collect()
    }

    /// As [`Self::updated`], for the rows that `stream` hands on with a given reader.
    pub fn with_rows(
        self,
        may_revise: bool,
        context: &Context,
        stream: impl Fn(&InputReader, &mut dyn FnMut(Batch) -> Result<()>) -> Result<Vec<Warning>>,
    ) -> Result<(Vec<FittedSeries>, Vec<Warning>)> {
        let mut warnings = Vec::new();
        let mut read = |inputs: &[_]| {
            let reader = InputReader::new(inputs, self.names.read_as).for_evaluation();
            Self::gather(|take| {
                stream(&reader, &mut |batch| take(&batch.table)).map(|found| warnings = found)
            })
        };
        // Rows that only bring the known columns need no column for the target.
        let table = read(&self.inputs_with_target()).or_else(|problem| {
            let lacks_target = problem.code == Code::UnknownColumn
                && problem.column.as_ref() == Some(&self.own.target);
            if lacks_target && !self.names.known_columns().is_empty() {
                read(self.names.inputs)
            } else {
                Err(problem)
            }
        })?;
        let (series, more) = self.updated(&table, may_revise, context)?;
        Ok((series, [warnings, more].concat()))
    }

    /// The whole table whose parts `read` hands on.
    pub fn gather(
        read: impl FnOnce(&mut dyn FnMut(&Table) -> Result<()>) -> Result<()>,
    ) -> Result<Table> {
        let (mut parts, mut rows) = (Vec::new(), 0);
        read(&mut |part| {
            rows += part.rows;
            parts.push(part.clone());
            let detail = || {
                format!(
                    "A forecast takes at most {MOST_ROWS} rows at once. Send fewer series, or only the new rows."
                )
            };
            if rows > MOST_ROWS { Err(Problem::new(Code::TooLarge, detail())) } else { Ok(()) }
        })?;
        Ok(Table::concatenate(parts))
    }

    /// The series that `table` has rows of. If it `may_revise`, its values take the place of stored
    /// ones. That shows them, since only the stored value leaves the forecast as it was.
    pub fn merged(
        self,
        table: &Table,
        may_revise: bool,
    ) -> Result<(Vec<Merged<'a>>, Vec<Warning>)> {
        let (rules, count) = (&self.own.rules, self.own.rules.numbered.len());
        let groups = Groups::new(&table.columns[..count], &table.columns[count]);
        if groups.keys.is_empty() {
            let detail = format!("No row has a `{}`.", self.names.time_column());
            return Err(Problem::new(Code::UnsuitableData, detail));
        }
        let tabulator = Tabulator::new(table, &groups, rules, self.names)?;
        let (mut added, most) =
            (tabulator.lengths().sum::<usize>(), MOST_ADDED_PERIODS / (1 + rules.levels.len()));
        let too_long = || {
            let detail = format!(
                "The rows span more than {MOST_ADDED_PERIODS} periods in all. Check their times, or send fewer series."
            );
            Err(Problem::new(Code::TooLarge, detail))
        };
        if added > most {
            return too_long();
        }
        let ((found, mut warnings), mut merged) = (tabulator.series()?, Vec::new());
        let (mut first_skipped, mut has_old_periods) = (None, false);
        for (key, mut series) in groups.keys.iter().cloned().zip(found) {
            let stored = self.own.find(&key);
            let refuse = |fault: &str| {
                let detail = format!("The rows{} {fault}", self.names.of_series(&key));
                Err(Problem::new(Code::UnsuitableData, detail).in_column(self.names.time_column()))
            };
            match stored.map(|one| &one.series) {
                None if series.values.is_empty() => {
                    return refuse(&format!(
                        "have no `{}` in a whole period, and the model lacks that series.",
                        self.own.target
                    ));
                }
                None => {}
                Some(old)
                    if (series.start - old.origin).max(old.start - series.end())
                        > MOST_STEPS as i64 =>
                {
                    return refuse(&format!(
                        "lie more than {MOST_STEPS} periods from the model's history."
                    ));
                }
                Some(old) => {
                    let has_zeros = rules.fill == Some(Fill::Zero) && !series.values.is_empty();
                    let zeros_from = if has_zeros { tabulator.periods.start } else { series.start };
                    if !series.values.is_empty() && zeros_from > old.origin {
                        first_skipped = Some(old.origin.min(first_skipped.unwrap_or(i64::MAX)));
                    }
                    added +=
                        (series.start - old.end()).max(old.start - series.end()).max(0) as usize;
                    if added > most {
                        return too_long();
                    }
                    if !may_revise {
                        let past = (old.end() - series.start).max(0) as usize;
                        has_old_periods |= past > 0;
                        let lists = series.known.iter_mut().chain([&mut series.values]);
                        lists
                            .flat_map(|list| list.iter_mut().take(past))
                            .for_each(|it| *it = f64::NAN);
                    }
                    series = overlay(old, &series, zeros_from);
                }
            }
            merged.push(Merged { key: stored.map_or(key, |one| one.key.clone()), series, stored });
        }
        if let Some(period) = first_skipped {
            let message = format!(
                "Some periods between the model's history and these rows have no value. Send every \
                 row from the start of the period of {} on, because nothing that is sent is stored.",
                self.names.period(period),
            );
            warnings.push(Warning::new("gaps", message));
        }
        if has_old_periods {
            let message = "Rows within the model's history were left out, because only a key of scope `train` may correct it.";
            warnings.push(Warning::new("history_kept", message));
        }
        Ok((merged, warnings))
    }

    /// [`Self::merged`], fitted again where the history has changed.
    pub fn updated(
        self,
        table: &Table,
        may_revise: bool,
        context: &Context,
    ) -> Result<(Vec<FittedSeries>, Vec<Warning>)> {
        let (merged, mut warnings) = self.merged(table, may_revise)?;
        warnings.extend(self.new_series(&merged));
        let fit = |Merged { key, series, stored }: Merged<'_>| {
            context.check()?;
            let fit = match stored {
                Some(old) if has_same_past(&old.series, &series) => old.fit.clone(),
                _ => self.own.combination.fit(&series, stored.map(|old| &old.fit)),
            };
            Ok(FittedSeries { key, series, fit })
        };
        let series: Vec<_> = merged.into_par_iter().map(fit).collect::<Result<_>>()?;
        warnings.extend(self.low_ends(&series));
        Ok((series, warnings))
    }

    /// Names a series that training lacked, since it may be another spelling of one that it had.
    fn new_series(self, merged: &[Merged<'_>]) -> Option<Warning> {
        let mut new = merged.iter().filter(|one| one.stored.is_none());
        let Merged { key, series, .. } = new.next()?;
        let message = format!(
            "Training lacked {}, such as that{}, whose forecast rests on the {} sent. If the model \
             should know it, check the spelling.",
            counted_as(1 + new.count(), "series"),
            self.names.of_series(key),
            counted_as(series.values.len(), "period"),
        );
        Some(Warning::new("new_series", message))
    }
}

fn has_same_past(old: &Series, new: &Series) -> bool {
    let bits = |series: &Series| {
        let lists = series.known.iter().chain([&series.values]);
        Vec::from_iter(
            lists.flat_map(|list| list.iter().take(series.values.len())).map(|it| it.to_bits()),
        )
    };
    (old.start, old.origin) == (new.start, new.origin) && bits(old) == bits(new)
}

/// From `zeros_from` until the new values begin, a period that neither has counts as 0.
fn overlay(old: &Series, new: &Series, zeros_from: i64) -> Series {
    let either = |new: f64, old: f64| if new.is_nan() { old } else { new };
    let (first, end) = match new.values.is_empty() {
        true => (old.start, old.end()),
        false => (old.start.min(new.start), old.end().max(new.end())),
    };
    let value = |period: i64| {
        let unseen =
            if (zeros_from.max(old.end())..new.start).contains(&period) { 0.0 } else { f64::NAN };
        either(new.value(period), either(old.value(period), unseen))
    };
    let start = (first.max(end - MOST_PERIODS as i64)..end)
        .find(|&period| !value(period).is_nan())
        .unwrap_or(first);
    let of_column = |column: usize| {
        let reach = [old, new].map(|it| it.start + it.known[column].len() as i64);
        let periods = start..reach[0].max(reach[1]).min(end + MOST_STEPS as i64);
        periods
            .map(|period| either(new.known_cell(column, period), old.known_cell(column, period)))
            .collect()
    };
    Series {
        start,
        values: (start..end).map(value).collect(),
        origin: old.origin.max(end),
        known: (0..old.known.len()).map(of_column).collect(),
        has_ended: false,
    }
}
