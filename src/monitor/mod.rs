//! What a model's live predictions show: how many there are, how their inputs have drifted and,
//! once outcomes arrive, how good they were.
//!
//! A request fills a [`Recording`], which on success joins its version's [`Recorder`]. All of that is in
//! memory. The store empties the recorders about once a second.

mod alerts;
mod backlog;
mod counts;
mod day;
mod histograms;
mod ids;
mod keeping;
mod kept;
mod matching;
mod recorder;
mod recording;
mod report;
mod rows;
mod scoring;

pub use alerts::{AlertKind, Finding, LEAST_ROWS, drift_finding, is_window_full};
pub use backlog::{Backlog, Segment};
pub use counts::Counts;
pub use day::Day;
pub use histograms::{Histogram, HistogramBin, Histograms, TrainingAnswers};
pub use ids::Ids;
pub use keeping::Keeping;
pub use kept::{Kept, Records, canonical_id, each_kept, hash_id, hashes_in, rewrite};
pub use matching::{MatchCounts, Matching};
pub use recorder::Recorder;
pub use recording::Recording;
pub use report::{Alert, DayReport, Monitoring, answer_value};
pub use rows::{RowWriter, column_options, needed_target, target_input};
pub use scoring::{LiveScores, Outcomes};
