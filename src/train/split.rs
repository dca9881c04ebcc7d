//! Which rows are held out from which fit.

use super::{
    Method, Request, Validated, Validation, columns::Catalogue, grouping::Grouping, sheet::Sheet,
};
use crate::{
    compute::Rows,
    features::sort_levels,
    model::{AlgorithmName, Task},
    problem::{Code, Problem, Result, require},
    table::{Chunked, Column, ColumnType, Table, Values},
};

/// By default, tables up to this size are cross-validated, and larger ones hold rows out.
const MOST_ROWS_FOR_FOLDS: usize = 20_000;
/// `auto` fits a dozen models on each fold, so it holds rows out sooner.
const MOST_ROWS_FOR_AUTO_FOLDS: usize = 10_000;
const MOST_HELD_ROWS: usize = 100_000;
const LEAST_ROWS_TO_VALIDATE: usize = 10;
const LEAST_ROWS_FOR_TIME_ORDER: u64 = 20;
const MOST_FOLDS: usize = 100;

/// The request's `validation`, with every default settled.
#[derive(Clone, Debug)]
pub(super) struct Scheme {
    /// Never `Auto`.
    pub method: Method,
    /// False when the request says `none`, and validation only serves `auto`'s choice.
    pub is_reported: bool,
    folds: usize,
    fraction: f64,
    pub group_by: Option<String>,
    pub order_by: Option<String>,
}

impl Scheme {
    pub fn new(request: &Request, catalogue: &Catalogue<'_>, task: Task) -> Result<Self> {
        let given = request.validation.clone().unwrap_or_default();
        let rows = catalogue.description.rows as usize;
        let is_reported = given.method != Some(Method::None);
        let must_choose = request.algorithm() == AlgorithmName::Auto;
        let method =
            match given.method.filter(|_| is_reported || !must_choose).unwrap_or(Method::Auto) {
                Method::Auto if given.dataset.is_some() => Method::Dataset,
                Method::Auto if given.folds.is_some() => Method::Kfold,
                Method::Auto if given.fraction.is_some() => Method::Holdout,
                Method::Auto if !task.has_target() => Method::None,
                Method::Auto if rows < LEAST_ROWS_TO_VALIDATE && request.search.is_none() => {
                    Method::None
                }
                Method::Auto if must_choose && rows > MOST_ROWS_FOR_AUTO_FOLDS => Method::Holdout,
                Method::Auto if rows <= MOST_ROWS_FOR_FOLDS => Method::Kfold,
                Method::Auto => Method::Holdout,
                method => method,
            };
        check_fields(&given, method, task, rows)?;
        let Validation { fraction, folds, mut group_by, mut order_by, .. } = given;
        for (field, column) in
            [("validation.group_by", &group_by), ("validation.order_by", &order_by)]
        {
            column.iter().try_for_each(|name| catalogue.find(name, field).map(drop))?;
        }
        let is_automatic = given.method.is_none_or(|method| method == Method::Auto);
        if is_automatic && task.has_target() && group_by.is_none() && order_by.is_none() {
            let columns = catalogue.description.columns.iter();
            let mut dated = columns
                .filter(|c| c.kind == ColumnType::Datetime && c.in_order && c.unused.is_none());
            let dated =
                dated.find(|c| c.distinct.is_none_or(|times| times >= LEAST_ROWS_FOR_TIME_ORDER));
            order_by = dated.map(|column| column.name.to_string());
        }
        if order_by.is_none() && group_by.is_none() {
            group_by = catalogue.repeated_id().map(|column| column.name.to_string());
        }
        let fraction = fraction.unwrap_or((MOST_HELD_ROWS as f64 / rows as f64).min(0.2));
        Ok(Self { method, is_reported, folds: folds.unwrap_or(5), fraction, group_by, order_by })
    }

    /// The fits that validating one candidate takes.
    pub fn fits(&self) -> usize {
        match self.method {
            Method::None | Method::Auto => 0,
            Method::Holdout | Method::Dataset => 1,
            Method::Kfold => self.folds,
        }
    }

    /// About how many of so many rows are scored.
    pub fn held_rows(&self, rows: usize) -> usize {
        match self.method {
            Method::None | Method::Auto => 0,
            Method::Holdout => (rows as f64 * self.fraction) as usize,
            Method::Kfold | Method::Dataset => rows,
        }
    }

    pub fn describe(&self, folds: usize, selection_score: bool) -> Validated {
        let splits = self.method != Method::Dataset;
        let [group_by, order_by] =
            [&self.group_by, &self.order_by].map(|name| name.clone().filter(|_| splits));
        Validated { method: self.method, folds, group_by, order_by, selection_score }
    }
}

fn check_fields(given: &Validation, method: Method, task: Task, rows: usize) -> Result<()> {
    let refuse =
        |field: &str, detail: &str| Err(Problem::new(Code::InvalidField, detail).in_field(field));
    if !task.has_target() && method != Method::None {
        return refuse(
            "validation",
            "Validation needs a target, which clustering and decomposition lack.",
        );
    }
    if method == Method::Dataset && given.dataset.is_none() {
        return refuse(
            "validation.dataset",
            "`validation.dataset` is required by the method `dataset`.",
        );
    }
    if given.group_by.is_some() && given.order_by.is_some() {
        return refuse("validation.order_by", "Give either `group_by` or `order_by`, not both.");
    }
    let splits = matches!(method, Method::Kfold | Method::Holdout)
        || given.method.is_none_or(|m| m == Method::Auto) && method == Method::None;
    let fields = [
        ("dataset", given.dataset.is_some(), method == Method::Dataset, "`dataset`"),
        ("folds", given.folds.is_some(), method == Method::Kfold, "`kfold`"),
        ("fraction", given.fraction.is_some(), method == Method::Holdout, "`holdout`"),
        ("group_by", given.group_by.is_some(), splits, "`kfold` or `holdout`"),
        ("order_by", given.order_by.is_some(), splits, "`kfold` or `holdout`"),
    ];
    if let Some((name, .., needs)) = fields.iter().find(|(_, given, applies, _)| *given && !applies)
    {
        return refuse(
            &format!("validation.{name}"),
            &format!("`validation.{name}` goes only with the method {needs}."),
        );
    }
    require("validation.fraction", given.fraction, "above 0 and below 1", |share| {
        share > 0.0 && share < 1.0
    })?;
    let most = MOST_FOLDS.min(rows);
    require("validation.folds", given.folds, &format!("from 2 to {most}"), |folds| {
        (2..=most).contains(&folds)
    })
}

/// Both lists are ascending and neither is empty.
#[derive(Clone, Debug)]
pub(super) struct Fold {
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
pub(super) struct Splitter {
    pub grouping: Grouping,
    times: Option<Chunked<f64>>,
    seed: u64,
}

impl Splitter {
    pub fn new(scheme: &Scheme, table: &Table, sheet: &Sheet, seed: u64) -> Result<Self> {
        let times =
            scheme.order_by.as_ref().map(|name| table.column(name).and_then(times)).transpose()?;
        let grouping = match &scheme.group_by {
            Some(name) => Grouping::by_column(table.column(name)?)?,
            None => Grouping::by_duplicates(sheet),
        };
        Ok(Self { grouping, times, seed })
    }

    /// Empty when the rows cannot be divided.
    pub fn folds(&self, scheme: &Scheme, sheet: &Sheet) -> Vec<Fold> {
        let (rows, count) = (sheet.rows(), scheme.folds);
        match (scheme.method, &self.times) {
            (Method::Holdout, _) => {
                self.hold_out(sheet, &rows, scheme.fraction).into_iter().collect()
            }
            // The later half is predicted in stretches, each from all that came before it.
            (Method::Kfold, Some(times)) => forward(
                times,
                &rows,
                &(0..count).map(|fold| 0.5 + 0.5 * fold as f64 / count as f64).collect::<Vec<_>>(),
            ),
            (Method::Kfold, None) => {
                let parts = self.divide(sheet, &rows, &vec![1.0 / count as f64; count]);
                (0..count as u16)
                    .filter_map(|part| Fold::new(&rows, |at| Some(parts[at] == part)))
                    .collect()
            }
            _ => Vec::new(),
        }
    }

    /// Holds out about `fraction` of `rows`: the latest, if they are ordered.
    pub fn hold_out(&self, sheet: &Sheet, rows: &Rows<'_>, fraction: f64) -> Option<Fold> {
        if let Some(times) = &self.times {
            return forward(times, rows, &[1.0 - fraction]).pop();
        }
        let parts = self.divide(sheet, rows, &[1.0 - fraction, fraction]);
        Fold::new(rows, |at| Some(parts[at] == 1))
    }

    /// The count of rows joins the seed, so that a part's own division is unrelated to the first.
    pub fn divide(&self, sheet: &Sheet, rows: &Rows<'_>, shares: &[f64]) -> Vec<u16> {
        self.grouping.divide(sheet, rows, shares, self.seed ^ ((rows.len() as u64) << 32))
    }
}

/// A column as numbers that sort like it.
fn times(column: &Column) -> Result<Chunked<f64>> {
    if let Values::Numbers(cells) = &column.values {
        return Ok(cells.clone());
    }
    let (codes, levels) = super::sheet::codes(column)?;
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
    let sample = (0..rows.len()).step_by(rows.len().div_ceil(MOST_HELD_ROWS));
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
