//! The one place that decides what a column is, and that turns raw cells into its values.
//!
//! Columns are converted by a provisional [`Reading`] while [`Evidence`] about all of their cells
//! is gathered. If the evidence then calls for another reading, they are converted again.

mod convert;
mod customs;
mod decide;
mod dictionary;
mod evidence;
mod part;

pub use convert::convert;
pub use customs::{Customs, Reading};
pub use decide::{Decision, decide};
pub use dictionary::Dictionary;
pub use evidence::{Evidence, UnreadCell};
pub use part::Part;
