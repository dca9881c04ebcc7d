//! How a job is to be validated: the request's `validation`, checked and with its defaults.

use crate::{
    model::{AlgorithmName, Task},
    problem::{Code, Problem, Result, require},
    train::{
        columns::DatasetColumns,
        inspect::RowFacts,
        report::{Ids, Validated},
        request::{Effort, Method, Request, Validation},
    },
};

/// By default, tables up to this size are cross-validated, and larger ones hold rows out.
const MOST_ROWS_FOR_FOLDS: usize = 20_000;
const MOST_HELD_ROWS: usize = 100_000;
const LEAST_ROWS_TO_VALIDATE: usize = 10;
const MOST_FOLDS: usize = 100;
const USUAL_FOLDS: usize = 5;
/// On so few rows, a fit on four fifths of them is a poor guide to the length and the weight of the
/// final one. The effort `best` can afford twice the folds there.
const ROWS_FOR_MORE_FOLDS: std::ops::RangeInclusive<usize> = 50..=5000;

/// The request's `validation`, with every default settled.
#[derive(Clone, Debug)]
pub struct ValidationScheme {
    /// Never `Auto`.
    pub method: Method,
    /// False when the request says `none`, and validation only serves `auto`'s choice.
    pub is_reported: bool,
    pub folds: usize,
    pub fraction: f64,
    pub group_by: Option<String>,
    /// Whether `group_by` is a feature too. Some of its ids are then held out whole, and the rows
    /// of the others singly, so that the choice serves both new ids and known ones.
    pub learns_ids: bool,
    pub order_by: Option<String>,
}

impl ValidationScheme {
    pub fn new(
        request: &Request,
        available: &DatasetColumns<'_>,
        task: Task,
        facts: &RowFacts,
    ) -> Result<Self> {
        let given = request.validation.clone().unwrap_or_default();
        let target = request.target.as_ref().and_then(|name| available.find(name, "target").ok());
        let rows = (available.description.rows - target.map_or(0, |it| it.missing)) as usize;
        let is_reported = given.method != Some(Method::None);
        let must_choose = request.algorithm() == AlgorithmName::Auto;
        let method =
            match given.method.filter(|_| is_reported || !must_choose).unwrap_or(Method::Auto) {
                Method::Auto if given.dataset.is_some() => Method::Dataset,
                Method::Auto if given.folds.is_some() => Method::Kfold,
                Method::Auto if given.fraction.is_some() => Method::Holdout,
                Method::Auto if !task.has_target() => Method::None,
                Method::Auto => default_method(request, rows),
                method => method,
            };
        check_fields(&given, method, task, rows)?;
        let Validation { fraction, folds, mut group_by, mut order_by, .. } = given;
        for (field, column) in
            [("validation.group_by", &group_by), ("validation.order_by", &order_by)]
        {
            column.iter().try_for_each(|name| available.find(name, field).map(drop))?;
        }
        let is_automatic = given.method.is_none_or(|method| method == Method::Auto);
        let mut learns_ids = false;
        if group_by.is_none() && order_by.is_none() {
            let splits = method != Method::Dataset;
            order_by = facts.time.clone().filter(|_| is_automatic);
            if let Some(entity) = facts.entity.as_ref().filter(|_| order_by.is_none()) {
                learns_ids = !entity.fixes_the_target;
                group_by = Some(entity.column.clone()).filter(|_| splits || !learns_ids);
            }
        }
        let fraction = fraction.unwrap_or((MOST_HELD_ROWS as f64 / rows as f64).min(0.2));
        let has_more_folds = request.effort == Some(Effort::Best)
            && ROWS_FOR_MORE_FOLDS.contains(&rows)
            && group_by.is_none()
            && order_by.is_none();
        Ok(Self {
            method,
            is_reported,
            folds: folds.unwrap_or(if has_more_folds { 2 * USUAL_FOLDS } else { USUAL_FOLDS }),
            fraction,
            group_by,
            learns_ids,
            order_by,
        })
    }

    /// Divides the training rows after all, because the validation dataset has no others.
    pub fn do_without_dataset(&mut self, request: &Request, rows: usize) {
        self.method = default_method(request, rows);
    }

    /// The column that only groups the rows.
    pub fn unused_group(&self) -> Option<&str> {
        self.group_by.as_deref().filter(|_| !self.learns_ids)
    }

    /// The fits that validating one candidate takes.
    pub fn fits(&self) -> usize {
        match self.method {
            Method::None | Method::Auto => 0,
            Method::Holdout | Method::Dataset => 1,
            Method::Kfold | Method::Backtest => self.folds,
        }
    }

    /// About how many of so many rows are scored.
    pub fn held_rows(&self, rows: usize) -> usize {
        match self.method {
            Method::None | Method::Auto => 0,
            Method::Holdout => (rows as f64 * self.fraction) as usize,
            Method::Kfold | Method::Dataset | Method::Backtest => rows,
        }
    }

    /// `has_ids` says whether a column of repeated ids is among the features.
    pub fn describe(&self, folds: usize, selection_score: bool, has_ids: bool) -> Validated {
        let splits = self.method != Method::Dataset;
        let [group_by, order_by] =
            [&self.group_by, &self.order_by].map(|name| name.clone().filter(|_| splits));
        let ids = group_by.as_ref().map(|_| Ids::New).or((has_ids && splits).then_some(Ids::Known));
        Validated { method: self.method, folds, ids, group_by, order_by, selection_score }
    }
}

fn default_method(request: &Request, rows: usize) -> Method {
    // `auto` fits many models on each fold, so it holds rows out sooner.
    let most_for_folds = match request.effort.unwrap_or_default() {
        _ if request.algorithm() != AlgorithmName::Auto => MOST_ROWS_FOR_FOLDS,
        Effort::Quick => MOST_ROWS_FOR_FOLDS / 10,
        Effort::Normal => MOST_ROWS_FOR_FOLDS / 2,
        Effort::Best => MOST_ROWS_FOR_FOLDS * 2,
    };
    if rows < LEAST_ROWS_TO_VALIDATE && request.search.is_none() {
        Method::None
    } else if rows <= most_for_folds {
        Method::Kfold
    } else {
        Method::Holdout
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
    if method == Method::Backtest {
        return refuse(
            "validation.method",
            "Only a forecast has backtests. Use `order_by` to validate forward in time.",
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
