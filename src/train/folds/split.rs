//! Which rows are held out from which fit.

use super::grouping::{Grouping, Repeats};
use crate::{
    compute::Rows,
    features::sort_levels,
    problem::Result,
    table::{Chunked, Column, Table, Values},
    train::{
        examples::{Examples, codes},
        plan::ValidationScheme,
        request::Method,
    },
};

/// Quantiles of time come from at most this many rows.
const MOST_SORTED_TIMES: usize = 100_000;

/// Both lists are ascending and neither is empty.
#[derive(Clone, Debug)]
pub struct Fold {
    pub train: Vec<u32>,
    pub held: Vec<u32>,
}

impl Fold {
    /// `side` says whether the row at a position is held out, or is `None` to leave it out.
    fn new(rows: &Rows<'_>, side: impl Fn(usize) -> Option<bool>) -> Option<Self> {
        let pick = |held| {
            let mut picked: Vec<u32> = (0..rows.len())
                .filter(|&at| side(at) == Some(held))
                .map(|at| rows.get(at) as u32)
                .collect();
            picked.shrink_to_fit();
            Some(picked).filter(|rows| !rows.is_empty())
        };
        Some(Self { train: pick(false)?, held: pick(true)? })
    }
}

/// Makes every division of a job's rows by the same rule: by time, or at random by groups.
pub struct Splitter {
    pub grouping: Grouping,
    times: Option<Chunked<f64>>,
    seed: u64,
}

impl Splitter {
    pub fn new(
        scheme: &ValidationScheme,
        table: &Table,
        repeats: impl FnOnce() -> Repeats,
        seed: u64,
    ) -> Result<Self> {
        let times =
            scheme.order_by.as_ref().map(|name| table.column(name).and_then(times)).transpose()?;
        let grouping = match &scheme.group_by {
            Some(name) => {
                let known = scheme.learns_ids.then(|| Grouping::by_duplicates(repeats()));
                Grouping::by_column(table.column(name)?, known.as_ref())?
            }
            None => Grouping::by_duplicates(repeats()),
        };
        Ok(Self { grouping, times, seed })
    }

    /// A key that rows share if their errors go together: by their time, their id or their features.
    pub fn group_of(&self, row: usize) -> u64 {
        self.times.as_ref().map_or_else(|| self.grouping.key(row), |times| times.get(row).to_bits())
    }

    /// Empty when the rows cannot be divided.
    pub fn folds(&self, scheme: &ValidationScheme, examples: &Examples) -> Vec<Fold> {
        let (rows, count) = (examples.rows(), scheme.folds);
        match (scheme.method, &self.times) {
            (Method::Holdout, _) => {
                self.hold_out(examples, &rows, scheme.fraction).into_iter().collect()
            }
            // The later half is predicted in stretches, each from all that came before it.
            (Method::Kfold, Some(times)) => forward(
                times,
                &rows,
                &(0..count).map(|fold| 0.5 + 0.5 * fold as f64 / count as f64).collect::<Vec<_>>(),
            ),
            (Method::Kfold, None) => {
                let parts = self.divide(examples, &rows, &vec![1.0 / count as f64; count]);
                (0..count as u16)
                    .filter_map(|part| Fold::new(&rows, |at| Some(parts[at] == part)))
                    .collect()
            }
            _ => Vec::new(),
        }
    }

    /// Holds out about `fraction` of `rows`: the latest, if they are ordered.
    pub fn hold_out(&self, examples: &Examples, rows: &Rows<'_>, fraction: f64) -> Option<Fold> {
        if let Some(times) = &self.times {
            return forward(times, rows, &[1.0 - fraction]).pop();
        }
        let parts = self.divide(examples, rows, &[1.0 - fraction, fraction]);
        Fold::new(rows, |at| Some(parts[at] == 1))
    }

    /// The count of rows joins the seed, so that a part's own division is unrelated to the first.
    pub fn divide(&self, examples: &Examples, rows: &Rows<'_>, shares: &[f64]) -> Vec<u16> {
        self.grouping.divide(examples, rows, shares, self.seed ^ ((rows.len() as u64) << 32))
    }
}

/// A column as numbers that sort like it.
fn times(column: &Column) -> Result<Chunked<f64>> {
    if let Values::Numbers(cells) = &column.values {
        return Ok(cells.clone());
    }
    let (codes, levels) = codes(column)?;
    let mut sorted: Vec<(usize, &String)> = levels.iter().enumerate().collect();
    sort_levels(&mut sorted, |(_, level)| level);
    let mut ranks = vec![0.0; levels.len()];
    sorted.iter().enumerate().for_each(|(rank, (code, _))| ranks[*code] = rank as f64);
    Ok(codes
        .iter()
        .map(|code| ranks.get(code as usize).copied().unwrap_or(f64::NAN))
        .collect::<Vec<_>>()
        .into())
}

/// One fold from each quantile of time to the next. Equal times are never parted, and a row
/// without a time is only ever trained on.
fn forward(times: &Chunked<f64>, rows: &Rows<'_>, quantiles: &[f64]) -> Vec<Fold> {
    let time = |at: usize| times.get(rows.get(at));
    let sample = (0..rows.len()).step_by(rows.len().div_ceil(MOST_SORTED_TIMES));
    let mut sorted: Vec<f64> = sample.map(time).filter(|time| !time.is_nan()).collect();
    sorted.sort_unstable_by(f64::total_cmp);
    let cut =
        |quantile: &f64| sorted.get((quantile * sorted.len() as f64).round() as usize).copied();
    let cuts: Vec<f64> = quantiles.iter().filter_map(cut).chain([f64::INFINITY]).collect();
    let fold = |cuts: &[f64]| {
        Fold::new(rows, |at| if time(at) >= cuts[1] { None } else { Some(time(at) >= cuts[0]) })
    };
    cuts.windows(2).filter_map(fold).collect()
}
