//! Format 2, which this release writes. It defines only what differs from format 1.

use serde::{Deserialize, Serialize};

use super::v1::{self, stored};
pub use super::{anomaly::*, v1::*};
use crate::{learn::Packed, table};

stored! {
    pub struct Model {
        pub format_version: u32,
        pub inputs: Vec<Input>,
        pub read_as: ReadAs,
        pub goal: Goal,
        pub members: Vec<Member>,
        pub distributions: Vec<Distribution>,
        pub ranges: Ranges,
    }

    #[derive(Default)]
    pub struct Ranges {
        pub inputs: Vec<Option<InputRange>>,
        pub target: Option<[f64; 2]>,
    }

    pub struct InputRange {
        pub seen: [f64; 2],
        pub margins: [f64; 2],
    }

    pub enum Goal {
        Regression {
            target: String,
            loss: Loss,
            exposure: Option<usize>,
            constant: f64,
            never_negative: bool,
            conformal: Option<Conformal>,
        },
        Classification { target: String, classes: Classes },
        Clustering,
        Decomposition,
        Anomaly(Box<AnomalyModel>),
    }

    pub enum Loss { Squared, Absolute, Quantile(f64), Poisson, Gamma, Tweedie(f64) }

    pub struct Member {
        pub weight: f64,
        pub features: Features,
        pub response: Response,
        pub learner: Learner,
    }

    pub struct Features {
        pub numbers: Vec<Number>,
        pub bounds: Vec<[f64; 2]>,
        pub products: Vec<Product>,
        pub gaps: Vec<usize>,
        pub target_encodings: Vec<TargetEncoding>,
        pub categories: Vec<Category>,
        pub texts: Vec<Text>,
        pub terms: Vec<Term>,
        pub typical: Vec<f64>,
    }

    pub struct TargetEncoding {
        pub category: Category,
        pub effects: Packed<f32>,
    }

    pub enum Response {
        Same,
        Log { shift: f64, ceiling: Option<f64>, factor: f64 },
        LogLink { ceiling: Option<f64> },
        Swapped,
    }
}

/// These two have the form that the API gives them.
pub type Input = table::Input;
pub type ReadAs = table::ReadAs;

impl From<v1::Model> for Model {
    fn from(old: v1::Model) -> Self {
        Self {
            format_version: 2,
            inputs: old.inputs.into_iter().map(upgrade_input).collect(),
            read_as: upgrade_read_as(old.read_as),
            goal: upgrade_goal(old.goal),
            members: old.members.into_iter().map(upgrade_member).collect(),
            distributions: old.distributions,
            ranges: Ranges::default(),
        }
    }
}

fn upgrade_member(old: v1::Member) -> Member {
    let v1::Member { weight, features, response, learner } = old;
    Member {
        weight,
        features: upgrade_features(features),
        response: upgrade_response(response),
        learner,
    }
}

fn upgrade_features(old: v1::Features) -> Features {
    let v1::Features { numbers, products, gaps, categories, texts, terms, typical } = old;
    let (bounds, target_encodings) = Default::default();
    Features {
        numbers,
        bounds,
        products,
        gaps,
        target_encodings,
        categories,
        texts,
        terms,
        typical,
    }
}

fn upgrade_goal(old: v1::Goal) -> Goal {
    match old {
        v1::Goal::Regression { target, mean: constant, never_negative, conformal } => {
            let (loss, exposure) = (Loss::Squared, None);
            Goal::Regression { target, loss, exposure, constant, never_negative, conformal }
        }
        v1::Goal::Classification { target, classes } => Goal::Classification { target, classes },
        v1::Goal::Clustering => Goal::Clustering,
        v1::Goal::Decomposition => Goal::Decomposition,
    }
}

fn upgrade_response(old: v1::Response) -> Response {
    match old {
        v1::Response::Same => Response::Same,
        // Such a model predicted the median, and goes on doing so.
        v1::Response::Log { shift, ceiling } => Response::Log { shift, ceiling, factor: 1.0 },
        v1::Response::Swapped => Response::Swapped,
    }
}

/// Makes a variant of an old enum into the new enum's variant of the same name.
macro_rules! same_variant {
    ($value:expr, $name:ident: $($variant:ident),*) => {
        match $value { $(v1::$name::$variant => table::$name::$variant,)* }
    };
}

fn upgrade_input(old: v1::Input) -> Input {
    let kind = same_variant!(old.kind, ColumnType: Number, Category, Text, Datetime);
    Input { name: old.name, kind }
}

fn upgrade_read_as(old: v1::ReadAs) -> ReadAs {
    ReadAs {
        format: same_variant!(
            old.format, Format: Csv, Json, Parquet, Arrow, Xlsx, Xls, Ods, Mat, Octave, Wav
        ),
        gzip: old.gzip,
        zip: old.zip,
        encoding: old.encoding,
        delimiter: old
            .delimiter
            .map(|old| same_variant!(old, Delimiter: Comma, Semicolon, Tab, Pipe, Spaces, None)),
        quote: old.quote.map(|old| same_variant!(old, Quote: Double, Backslash, None)),
        header: old.header,
        skip_rows: old.skip_rows,
        units_row: old.units_row.then_some(true),
        totals_row: old.totals_row.then_some(true),
        decimal: old.decimal.map(|old| same_variant!(old, Decimal: Point, Comma)),
        date_order: old.date_order.map(|old| same_variant!(old, DateOrder: Dmy, Mdy, Ymd)),
        missing: old.missing,
        gap_words: old.gap_words,
        units: old.units,
        types: old.types,
        sheet: old.sheet,
        variables: old.variables,
        sample_rate: old.sample_rate,
        ..ReadAs::default()
    }
}
