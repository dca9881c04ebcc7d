//! A request to a model: validation, search, metrics and diagnosis.
//!
//! [`check`] turns a request into a plan of candidates without reading a row. [`train`] scores the
//! candidates on folds, as trials that any worker can run, and fits the chosen ones on all rows.

mod auto;
mod candidate;
mod classes;
mod columns;
mod contest;
mod curves;
mod describe;
mod diagnosis;
mod evaluate;
mod evidence;
mod fitting;
mod grouping;
mod histograms;
mod job;
mod learning;
mod metrics;
mod model_file;
mod plan;
mod report;
mod request;
mod review;
mod sample;
mod scheme;
mod scores;
mod selection;
mod sheet;
mod split;
mod target;
mod trial;

pub use evaluate::{Drift, Evaluation, evaluate, evaluate_parts, evaluation_inputs};
pub use evidence::{Cells, ClassCurves, Design, Evidence};
pub use job::{Trained, design, train};
pub use model_file::ModelFile;
pub use plan::{Dataset, Inputs, Outline, check};
pub use report::*;
pub use request::{ClassWeights, Method, Promote, Request, TargetTransform, Validation};
pub use scores::{ClassScores, Scores};
pub use trial::{Fleet, Outcome, Trial, TrialRunner};
