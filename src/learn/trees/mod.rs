//! Boosted trees and random forests, on one histogram tree grower.
//!
//! An `axis` turns each value into a byte, and `grow` builds a `tree` from the splits that a search
//! offers it. `scan` rates the splits of sixteen features at once, for both searches: boosting's
//! looks at every feature, and the forest's at a few per node. Both give an [`Ensemble`].

mod axis;
mod bins;
mod boosting;
mod check;
mod ensemble;
mod forest;
mod grow;
mod histogram;
mod limits;
mod partition;
mod prepare;
mod route;
mod scan;
mod shap;
mod shortcuts;
mod sweep;
#[cfg(test)]
mod tests;
mod tree;

pub use axis::Binning;
pub use boosting::Boosting;
pub use ensemble::{Ensemble, NodeView, Test};
pub use forest::Forest;
pub use tree::{MOST_DEPTH, Rule, Tree};
