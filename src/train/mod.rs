//! A request to a model. `job` runs the steps, and each imports only from those before it.
//!
//! | Step | |
//! |---|---|
//! | `request`, `notes`, `report` | What goes in, and what comes out |
//! | `columns`, `examples`, `sample` | The columns to learn from, and their rows with targets and weights |
//! | `inspect` | What the rows show of themselves: codes, time, groups, copies and slips |
//! | `scoring` | Metrics of any outputs against the truth |
//! | `tasks` | What each task asks of the target, its loss, and its part of the report |
//! | `inherit` | What a request takes from its name's default version |
//! | `plan` | The request checked, with its candidates and validation, before a row is read |
//! | `folds`, `prepared` | The rows read and divided |
//! | `fit` | Candidates fitted on folds, as trials that any worker can run |
//! | `select` | The choice or blend of candidates, by their out-of-fold predictions |
//! | `review` | The model, its scores and its diagnosis |
//! | `compare` | The new version against the current one |
//! | `forecast` | The job that forecasts series |
//! | `anomaly` | The job that finds unusual rows |
//! | `recommend` | The job that recommends items to users |
//! | `task_job`, `dispatch` | Tasks that run their own job in place of these steps, and the choice of either |

mod anomaly;
mod columns;
mod compare;
mod dispatch;
mod examples;
mod fit;
mod folds;
mod forecast;
mod inherit;
mod inspect;
mod job;
mod notes;
mod plan;
mod prepared;
mod recommend;
mod report;
mod request;
mod review;
mod sample;
mod scoring;
mod select;
mod task_job;
mod tasks;

pub use anomaly::{MOST_LISTED_ROWS, is_case, verdict as anomaly_verdict};
pub use compare::Comparison;
pub use dispatch::{
    TASK_JOBS, assess, assessment_inputs, check, compare, task_job, train, wins_a_tie,
};
pub use examples::{DescribedTable, unsuitable_for};
pub use fit::{Fleet, Outcome, Trial};
pub use inherit::{INHERITABLE, KeptSettings, Submission};
pub use job::design;
pub use notes::{Notes, check_tag};
pub use plan::Outline;
pub use prepared::{Inputs, PreparedJob};
pub use report::*;
pub use request::{
    ClassWeights, Costs, Effort, LossName, Method, Promote, Request, TargetTransform, Validation,
};
pub use review::Trained;
pub use scoring::{
    DecisionRule, Drift, Evaluation, Metric, NOTABLE_PSI, ReadParts, Served, Verdict, VerdictCode,
    drift_of_parts, evaluate, evaluate_parts, evaluation_inputs, measure_drift,
};
pub use task_job::{Assessment, TaskJob, parse_params};
