//! The one place that decides what a column is, and that turns raw cells into its values.
//!
//! Columns are converted by a provisional [`Reading`] while [`CellEvidence`] about all of their cells
//! is gathered. If the evidence then calls for another reading, they are converted again.
//!
//! Each choice is made for one column, from its [`ColumnFacts`]. What the user states comes first.
//! Then come the column's own cells and the earlier file that a model or a dataset was made from.

mod clock;
mod convert;
mod decide;
mod dictionary;
mod evidence;
mod facts;
mod lists;
mod locale;
mod notation_counts;
mod notations;
mod overrides;
mod part;
mod reading;
mod short_months;
mod votes;

pub use convert::convert;
pub use decide::{Decision, decide};
pub use dictionary::Dictionary;
pub use evidence::{CellEvidence, UnreadCell};
pub use facts::{ColumnFacts, FileFacts};
pub use locale::Locale;
pub use overrides::{Overrides, column_option, type_option};
pub use part::ColumnPart;
pub use reading::{NumberReading, Reading};
