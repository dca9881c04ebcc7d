//! Fitted features and fitted parameters: predict, explain, save, export.

mod conformal;
mod distribution;
mod explain;
mod goal;
mod importance;
mod learner;
mod link;
mod mixer;
mod names;
mod onnx;
mod predict;
mod reply;
mod stored;
mod work;

pub use conformal::Conformal;
pub use distribution::{Distribution, InputSummary};
pub use goal::{Classes, Goal, MOST_CLASSES, class_name, most_likely};
pub use learner::{Fitted, Learner, Params};
pub use names::{AlgorithmName, Task};
pub use predict::{Answers, PredictOptions, Predictions};
pub use reply::{Answer, Field, PredictionReply};
pub use stored::{FormatVersion, Member, Model};
