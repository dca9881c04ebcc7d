//! Numbers to fitted parameters: one file or folder per algorithm. Nothing here knows of tables.

mod about;
mod algorithm;
mod aligned;
mod block;
mod details;
mod gathered;
mod intervals;
mod loss;
mod moments;
mod monotone;
mod packed;
mod parameters;
mod passes;
mod rescaling;
mod sources;
#[cfg(test)]
mod testing;

pub mod kernels;
pub mod optimise;
pub mod survey;

pub mod anomaly;
pub mod decomposition;
pub mod forecast;
pub mod kmeans;
pub mod linear;
pub mod mixture;
pub mod network;
pub mod recommend;
pub mod svm;
pub mod trees;

pub use about::{About, Advice, Encoding, RowPlot, Task};
pub use algorithm::{Algorithm, Fit, Predictor, Training};
pub use block::{Block, Shape, Sparse, Term, TermKind};
pub use details::{Clusters, Components, FeatureCoefficient, Inference, Scaled, Score, Statistics};
pub use intervals::{ExactIntervals, student_quantile};
pub use loss::{Link, Loss};
pub use moments::Moments;
pub use monotone::Direction;
pub use packed::Packed;
pub use parameters::{Parameter, Parameters};
pub use passes::{Blocks, fold_blocks, map_blocks};
pub use rescaling::Rescaling;
pub use sources::{Matrix, Subset};
