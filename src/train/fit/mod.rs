//! Fitting candidates: once on given rows, or on every fold.

mod cross_validation;
mod once;
mod smearing;
mod trial;

pub use cross_validation::{CrossValidated, cross_validate};
pub use once::{FitRows, Fits, copy_validation_costs, drop_unreached_ceiling, fit_one, response};
pub use smearing::adopt_smearing;
pub use trial::{Fleet, Outcome, Trial};
