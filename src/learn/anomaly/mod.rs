//! How strange a row is, without any target.
//!
//! A [`Space`] turns numbers, gaps, dates and levels into coordinates of comparable size. An
//! isolation forest or the distance to neighbours then scores the points, and a [`Detector`] takes the
//! highest of such scores.

mod axis;
mod by_level;
mod detector;
mod forest;
mod neighbours;
mod space;
#[cfg(test)]
mod tests;
mod whitening;

pub use axis::Axis;
pub use by_level::{LevelRange, LevelRanges};
pub use detector::{Detector, DetectorMember, MemberScale, Method, MethodFit, MethodParams};
pub use forest::{IsolationForest, IsolationTree, IsolationTrees};
pub use neighbours::{NearestNeighbours, Neighbours};
pub use space::Space;
pub use whitening::{MOST_WHITENED, Whitening};
