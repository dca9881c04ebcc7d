//! A request to a model: validation, search, metrics and diagnosis.

mod evidence;
mod report;
mod request;
mod scores;

pub use evidence::{Cells, ClassCurves, Design, Evidence};
pub use report::*;
pub use request::{ClassWeights, Method, Promote, Request, TargetTransform, Validation};
pub use scores::{ClassScores, Scores};
