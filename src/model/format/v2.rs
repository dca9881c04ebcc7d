//! Format 2, which this release writes. It defines only what differs from format 1.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::v1::{self, stored};
pub use super::{anomaly::*, forecast::*, recommend::*, v1::*};
use crate::learn::Packed;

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
        Forecast(Box<Forecaster>),
        Anomaly(Box<AnomalyModel>),
        Recommend(Box<RecommendModel>),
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
        pub knots: Vec<Knots>,
        pub target_encodings: Vec<TargetEncoding>,
        pub categories: Vec<Category>,
        pub texts: Vec<Text>,
        pub terms: Vec<Term>,
        pub typical: Vec<f64>,
    }

    pub struct TargetEncoding {
        pub category: Category,
        pub pairing: Option<Pairing>,
        pub effects: Packed<f32>,
    }

    pub struct Number {
        pub source: Source,
        pub fill: Option<f64>,
    }

    pub enum Source {
        Input(usize),
        Formula(Vec<Step>),
        Time(usize, Part),
        Words(WordRarity),
    }

    pub struct Pairing {
        pub category: Category,
        pub keys: Packed<u32>,
    }

    pub struct Knots {
        pub number: usize,
        pub at: Vec<f64>,
    }

    pub struct Text {
        pub inputs: Vec<usize>,
        pub tokens: Vec<String>,
        pub ngrams: usize,
        pub idf: Packed<f32>,
        pub dimensions: usize,
        pub projection: Packed<f32>,
    }

    pub struct Classes {
        pub values: Vec<Value>,
        pub shares: Vec<f64>,
        pub positive: Option<usize>,
        pub threshold: f64,
        pub sharpness: Option<f64>,
    }

    pub enum Response {
        Same,
        Log { shift: f64, ceiling: Option<f64>, factor: f64 },
        LogLink { ceiling: Option<f64> },
        Swapped,
    }
}

// The inputs, and how the training file was read.

stored! {
    pub struct Input {
        pub name: String,
        #[serde(rename = "type")]
        pub kind: ColumnType,
    }

    pub enum DurationForm {
        #[serde(rename = "h:mm")] HoursAndMinutes,
        #[serde(rename = "m:ss")] MinutesAndSeconds,
    }

    pub enum BelowLimit { Half, Limit }

    pub enum Unmarked { Credit, Debit }
}

/// Declares structs whose fields are left out of the file while they have their default values.
macro_rules! options {
    ($(pub struct $name:ident { $($(#[$attribute:meta])* pub $field:ident: $kind:ty,)* })*) => {$(
        #[derive(Default, Serialize, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct $name {$(
            $(#[$attribute])*
            #[serde(skip_serializing_if = "is_default")]
            pub $field: $kind,
        )*}
    )*};
}

fn is_default<T: Default + Serialize>(value: &T) -> bool {
    json!(value) == json!(T::default())
}

options! {
    pub struct ReadAs {
        pub format: Format,
        pub gzip: bool,
        pub zip: bool,
        pub encoding: Option<String>,
        pub delimiter: Option<Delimiter>,
        #[serde(rename = "quoting")]
        pub quote: Option<Quote>,
        pub header: Option<bool>,
        pub header_rows: Option<usize>,
        pub skip_rows: Option<usize>,
        pub units_row: Option<bool>,
        pub totals_row: Option<bool>,
        pub decimal: Option<Decimal>,
        pub date_order: Option<DateOrder>,
        pub timezone: Option<String>,
        pub missing: Vec<String>,
        pub gap_words: Vec<String>,
        pub units: BTreeMap<String, String>,
        pub types: Option<String>,
        pub sheet: Option<String>,
        pub variables: Option<String>,
        pub sample_rate: Option<u32>,
        /// A model that was trained in format 1 has none, and keeps that format's rules of reading.
        pub columns: Option<IndexMap<String, ColumnOptions>>,
    }

    pub struct ColumnOptions {
        #[serde(rename = "type")]
        pub kind: Option<ColumnType>,
        pub decimal: Option<Decimal>,
        pub date_order: Option<DateOrder>,
        pub past: Option<bool>,
        pub missing: Option<Vec<String>>,
        pub timezone: Option<String>,
        pub time_of_day: bool,
        pub offsets: Vec<String>,
        pub duration: Option<DurationForm>,
        pub magnitudes: Option<bool>,
        pub flags: Option<bool>,
        pub limits: Option<BelowLimit>,
        pub unmarked: Option<Unmarked>,
        pub index: Option<bool>,
    }
}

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
    let (bounds, knots, target_encodings) = Default::default();
    let texts = Vec::from_iter(texts.into_iter().map(upgrade_text));
    Features {
        numbers: numbers.into_iter().map(upgrade_number).collect(),
        bounds,
        products,
        gaps,
        knots,
        target_encodings,
        categories,
        texts,
        terms,
        typical,
    }
}

fn upgrade_number(v1::Number { source, fill }: v1::Number) -> Number {
    let source = match source {
        v1::Source::Input(input) => Source::Input(input),
        v1::Source::Formula(steps) => Source::Formula(steps),
        v1::Source::Time(input, part) => Source::Time(input, part),
    };
    Number { source, fill }
}

fn upgrade_text(old: v1::Text) -> Text {
    let v1::Text { inputs, tokens, idf, dimensions, projection } = old;
    Text { inputs, tokens, ngrams: 0, idf, dimensions, projection }
}

fn upgrade_goal(old: v1::Goal) -> Goal {
    match old {
        v1::Goal::Regression { target, mean: constant, never_negative, conformal } => {
            let (loss, exposure) = (Loss::Squared, None);
            Goal::Regression { target, loss, exposure, constant, never_negative, conformal }
        }
        v1::Goal::Classification { target, classes } => {
            let v1::Classes { values, shares, positive, threshold } = classes;
            let classes = Classes { values, shares, positive, threshold, sharpness: None };
            Goal::Classification { target, classes }
        }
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

fn upgrade_input(v1::Input { name, kind }: v1::Input) -> Input {
    Input { name, kind }
}

fn upgrade_read_as(old: v1::ReadAs) -> ReadAs {
    ReadAs {
        format: old.format,
        gzip: old.gzip,
        zip: old.zip,
        encoding: old.encoding,
        delimiter: old.delimiter,
        quote: old.quote,
        header: old.header,
        skip_rows: old.skip_rows,
        units_row: old.units_row.then_some(true),
        totals_row: old.totals_row.then_some(true),
        decimal: old.decimal,
        date_order: old.date_order,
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
