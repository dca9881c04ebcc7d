//! The part of format 2 that holds a model that forecasts.

use serde::{Deserialize, Serialize};

use super::v1::{Ensemble, Linear, stored};
use crate::learn::{self, Packed};

stored! {
    pub struct Forecaster {
        pub target: String,
        pub rules: RowRules,
        pub combination: Combination,
        pub series: Vec<FittedSeries>,
    }

    pub struct RowRules {
        pub numbered: Vec<bool>,
        pub levels: Vec<Vec<String>>,
        pub blanks: Vec<Option<f64>>,
        pub aggregate: Option<Aggregate>,
        pub fill: Option<Fill>,
        pub has_unique_times: bool,
        pub edges: PeriodEdges,
        pub rows_per_period: f64,
    }

    pub enum Aggregate { Sum, Mean, Last }

    pub enum Fill { Zero, Gap }

    pub enum PeriodEdges { Whole, Steps(Calendar), Margins([f64; 2]) }

    pub enum Calendar {
        Counted { first: f64, step: f64 },
        Fixed { seconds: i64, anchor: i64, slack: i64, open: Vec<u32> },
        Months { months: i64, first: i64, day: i64, clock: i64 },
    }

    pub struct Combination {
        pub setup: ForecastSetup,
        pub methods: Vec<ForecastMethod>,
        pub pooled: Pooled,
        pub weights: Vec<Vec<f64>>,
        pub calibrations: Vec<Calibration>,
    }

    pub struct ForecastSetup {
        pub calendar: Calendar,
        pub seasons: Vec<f64>,
        pub horizon: usize,
        pub known_levels: Vec<usize>,
        pub never_negative: bool,
    }

    pub struct Pooled {
        pub first_steps: Vec<usize>,
        pub linear: Vec<Linear>,
        pub trees: Option<Ensemble>,
    }

    pub struct Calibration {
        pub exponent: f64,
        pub reach: usize,
        pub ratios: Packed<f64>,
        pub usual: f64,
    }

    pub struct FittedSeries {
        pub key: Vec<String>,
        pub series: Series,
        pub fit: SeriesFit,
    }

    pub struct Series {
        pub start: i64,
        pub values: Packed<f64>,
        pub origin: i64,
        pub known: Vec<Packed<f64>>,
        pub has_ended: bool,
    }

    pub struct SeriesFit {
        pub weights: Packed<f64>,
        pub spread: f64,
        pub factor: f64,
        pub is_intermittent: bool,
        pub never_negative: bool,
        pub path: Packed<f64>,
    }
}

/// It has the form that a request gives it: `algorithm` and `params`.
pub type ForecastMethod = learn::forecast::Method;
