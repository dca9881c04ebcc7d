//! The one place that decides what a column is, and that turns raw cells into its values.
//!
//! Columns are converted by a provisional [`Reading`] while [`Evidence`] about all of their cells
//! is gathered. If the evidence then calls for another reading, they are converted again.

mod convert;
mod decide;
mod dictionary;
mod evidence;

pub use convert::{Part, convert};
pub use decide::{Customs, Decision, Reading, decide};
pub use dictionary::Dictionary;
pub use evidence::{Evidence, UnreadCell};
