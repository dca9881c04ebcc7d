//! What the rows say about a table that its description cannot.

mod codes;
mod ids;
mod keys;
mod slips;
mod time;

pub use keys::{cell_keys, matched_rows, row_keys, scramble, share_with_a_twin, unlike_by_chance};
pub use slips::{Slip, find_slips};

use super::{columns::DatasetColumns, examples::DescribedTable, request::Request};
use crate::problem::Result;

/// Choices that a request leaves to the rows. The default stands in before any is read.
#[derive(Clone, Debug, Default)]
pub struct RowFacts {
    /// Whether a target of whole numbers names classes, rather than counting or ranking something.
    pub target_has_codes: bool,
    /// The column that says when each row happened.
    pub time: Option<String>,
    pub entity: Option<Entity>,
}

/// A column of ids whose rows belong together, such as a patient's visits.
#[derive(Clone, Debug)]
pub struct Entity {
    pub column: String,
    /// Whether each id has one target, so that a known id would only look its answer up.
    pub fixes_the_target: bool,
}

impl RowFacts {
    /// Reads a bounded sample of the rows. Their order makes no difference but by chance.
    pub fn of(request: &Request, dataset: DescribedTable<'_>) -> Result<Self> {
        let available = DatasetColumns::new(request, dataset.description)?;
        let Some(target) = &request.target else { return Ok(Self::default()) };
        let target = available.find(target, "target")?;
        Ok(Self {
            target_has_codes: request.leaves_the_task_open()
                && codes::are_codes(&available, dataset.table, target)?,
            time: time::time_column(dataset, target)?,
            entity: ids::entity(&available, dataset.table, target)?,
        })
    }
}
