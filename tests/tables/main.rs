//! Files as people bring them, read as an upload or a prediction reads them. All data is made up.

mod cells;
mod containers;
mod damage;
mod extending;
mod formats;
mod headers;
mod json;
mod layout;
mod predicting;
mod profiles;
mod properties;
mod rig;
mod totals;
