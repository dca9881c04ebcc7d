//! Forecasts of series of numbers.
//!
//! A `history` is a series as it stood at an origin. Five `methods` fit each history by itself, and
//! two are `pooled` over all. `training` runs them in each `backtest`, from which come their
//! `weights` and the `intervals`, and gives a `combination` that forecasts any series.

mod backtest;
pub mod calendar;
mod combination;
mod effects;
mod history;
mod intermittent;
mod intervals;
mod lags;
mod methods;
mod multi_seasonal;
mod naive;
mod pooled;
mod scores;
mod seasonal;
mod series;
mod smoothing;
mod theta;
mod training;
mod weights;

pub use backtest::{Backtest, Window, windows};
pub use calendar::Calendar;
pub use combination::{Asked, Combination, SeriesFit, decompose};
pub use intermittent::Intermittent;
pub use intervals::Calibration;
pub use methods::Method;
pub use multi_seasonal::{Decomposition, MultiSeasonal};
pub use naive::SeasonalNaive;
pub use pooled::Pooled;
pub use scores::{Accuracy, Errors};
pub use seasonal::detect_season;
pub use series::{MOST_PERIODS, MOST_STEPS, Series, Setup, mean, quantile};
pub use smoothing::ExponentialSmoothing;
pub use theta::Theta;
pub use training::{Outcome, backtest, memory, train};
