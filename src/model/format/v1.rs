//! Format 1, as release 0.1.0 wrote it. `docs/model-format.md` says what each field means.
//!
//! Users have files in this form, so nothing here may change. These types name no working type but
//! [`Packed`], which is base64 of little-endian bytes.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::learn::Packed;

/// Gives each item the JSON form that all stored types have.
macro_rules! stored {
    ($($item:item)*) => {$(
        #[derive(Serialize, Deserialize)]
        #[serde(rename_all = "snake_case", deny_unknown_fields)]
        $item
    )*};
}
pub(super) use stored;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Model {
    #[serde(rename = "format_version")]
    _version: u32,
    pub inputs: Vec<Input>,
    pub read_as: ReadAs,
    pub goal: Goal,
    pub members: Vec<Member>,
    pub distributions: Vec<Distribution>,
}

stored! {
    pub struct Member {
        pub weight: f64,
        pub features: Features,
        pub response: Response,
        pub learner: Learner,
    }

    pub enum Response {
        Same,
        Log { shift: f64, ceiling: Option<f64> },
        Swapped,
    }

    pub enum Goal {
        Regression {
            target: String,
            mean: f64,
            never_negative: bool,
            conformal: Option<Conformal>,
        },
        Classification { target: String, classes: Classes },
        Clustering,
        Decomposition,
    }

    pub struct Classes {
        pub values: Vec<Value>,
        pub shares: Vec<f64>,
        pub positive: Option<usize>,
        pub threshold: f64,
    }

    pub struct Conformal {
        pub knots: Vec<[f64; 2]>,
        pub ratios: Packed<f32>,
    }

    pub struct Distribution {
        pub rows: usize,
        pub bins: Bins,
    }

    pub enum Bins {
        Deciles { edges: Vec<f64>, shares: Vec<f64>, median: Option<f64> },
        Levels(Category),
    }
}

// The inputs, and how the training file was read.

#[derive(Deserialize)]
pub struct Input {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: ColumnType,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ReadAs {
    pub format: Format,
    pub gzip: bool,
    pub zip: bool,
    pub encoding: Option<String>,
    pub delimiter: Option<Delimiter>,
    #[serde(rename = "quoting")]
    pub quote: Option<Quote>,
    pub header: Option<bool>,
    pub skip_rows: Option<usize>,
    pub units_row: bool,
    pub totals_row: bool,
    pub decimal: Option<Decimal>,
    pub date_order: Option<DateOrder>,
    pub missing: Vec<String>,
    pub gap_words: Vec<String>,
    pub units: BTreeMap<String, String>,
    pub types: Option<String>,
    pub sheet: Option<String>,
    pub variables: Option<String>,
    pub sample_rate: Option<u32>,
}

stored! {
    pub enum ColumnType { Number, Category, Text, Datetime }

    #[derive(Default)]
    pub enum Format { #[default] Csv, Json, Parquet, Arrow, Xlsx, Xls, Ods, Mat, Octave, Wav }

    pub enum Delimiter {
        #[serde(rename = ",")] Comma,
        #[serde(rename = ";")] Semicolon,
        #[serde(rename = "\t")] Tab,
        #[serde(rename = "|")] Pipe,
        #[serde(rename = " ")] Spaces,
        None,
    }

    pub enum Quote { Double, Backslash, None }

    pub enum Decimal {
        #[serde(rename = ".")] Point,
        #[serde(rename = ",")] Comma,
    }

    pub enum DateOrder { Dmy, Mdy, Ymd }
}

// Features.

stored! {
    pub struct Features {
        pub numbers: Vec<Number>,
        pub products: Vec<Product>,
        pub gaps: Vec<usize>,
        pub categories: Vec<Category>,
        pub texts: Vec<Text>,
        pub terms: Vec<Term>,
        pub typical: Vec<f64>,
    }

    pub struct Number {
        pub source: Source,
        pub fill: Option<f64>,
    }

    pub enum Source {
        Input(usize),
        Formula(Vec<Step>),
        Time(usize, Part),
    }

    pub enum Step {
        Input(usize),
        Constant(f64),
        Add, Subtract, Multiply, Divide, Power, Negate, Sqrt, Log, Exp, Abs,
    }

    pub enum Part { Days, Month, Day, Weekday, Hour }

    pub struct Product {
        pub left: usize,
        pub right: usize,
    }

    pub struct Category {
        pub input: usize,
        pub part: Option<Part>,
        pub levels: Vec<String>,
        pub bucket: bool,
        pub gap: Option<u32>,
        pub shares: Vec<f64>,
        pub layout: Layout,
    }

    #[derive(PartialEq)]
    pub enum Layout { Indicators, Contrasts, Sparse, Codes }

    pub struct Text {
        pub inputs: Vec<usize>,
        pub tokens: Vec<String>,
        pub idf: Packed<f32>,
        pub dimensions: usize,
        pub projection: Packed<f32>,
    }

    pub struct Term {
        pub name: String,
        pub column: String,
        pub kind: TermKind,
        pub centre: f64,
        pub scale: f64,
    }

    pub enum TermKind { Number, Product, Indicator, Codes(u32) }
}

// Learners.

stored! {
    pub enum Learner {
        Linear(Linear),
        Logistic(Linear),
        NeuralNetwork(Network),
        Boosting(Ensemble),
        Forest(Ensemble),
        Svm(Svm),
        Kmeans(KMeans),
        GaussianMixture(Mixture),
        Ica(Decomposition),
        Pca(Decomposition),
    }

    pub struct Linear {
        pub link: Link,
        pub scores: usize,
        pub theta: Packed<f64>,
        pub means: Packed<f64>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub spread: Option<Spread>,
    }

    pub enum Link { Identity, Logit, Softmax, OneVsAll }

    pub struct Spread {
        pub degrees_of_freedom: usize,
        pub variance: f64,
        pub centre: Packed<f64>,
        pub root: Packed<f64>,
    }

    pub struct Network {
        pub rescaling: Rescaling,
        pub layers: Vec<Layer>,
        pub activation: Activation,
        pub classes: usize,
        pub target_centre: f64,
        pub target_scale: f64,
    }

    pub struct Rescaling {
        pub centres: Packed<f64>,
        pub factors: Packed<f64>,
    }

    pub struct Layer {
        pub weights: Packed<f64>,
        pub biases: Packed<f64>,
    }

    pub enum Activation { Relu, Silu, Tanh, Sigmoid }

    pub struct Ensemble {
        pub classes: usize,
        pub log_odds: bool,
        pub base: Vec<f64>,
        pub scale: f64,
        pub axes: Vec<Axis>,
        pub trees: Vec<Tree>,
    }

    pub enum Axis { Cuts(Packed<f64>), Levels(u8), Unused }

    /// `tree_bytes` says what the bytes are.
    pub struct Tree(pub Packed<u8>);

    pub struct Svm {
        pub classes: usize,
        pub boundary: Boundary,
        pub intercepts: Vec<f64>,
        pub slope: f64,
    }

    pub enum Boundary { Linear(Packed<f64>), Gaussian(Expansion) }

    pub struct Expansion {
        pub rescaling: Rescaling,
        pub support: Packed<f32>,
        pub coefficients: Packed<f64>,
    }

    pub struct KMeans {
        pub centres: Packed<f64>,
        pub sizes: Vec<u64>,
        pub inertia: f64,
        pub scores: Vec<Score>,
    }

    pub struct Score {
        pub k: usize,
        pub score: f64,
    }

    pub struct Mixture {
        pub gaussians: Gaussians,
        pub log_scale: f64,
        pub sizes: Vec<u64>,
        pub log_likelihood: f64,
        pub scores: Vec<Score>,
    }

    pub struct Gaussians {
        pub covariance: Covariance,
        pub weights: Vec<f64>,
        pub means: Packed<f64>,
        pub covariances: Packed<f64>,
        pub roots: Packed<f64>,
        pub log_peaks: Vec<f64>,
    }

    pub enum Covariance { Full, Diagonal }

    pub struct Decomposition {
        pub means: Packed<f64>,
        pub loadings: Packed<f64>,
        pub mixing: Packed<f64>,
        pub explained_variance: Vec<f64>,
        pub total_variance: f64,
    }
}
