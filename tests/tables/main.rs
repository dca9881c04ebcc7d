//! Files as people bring them, read as an upload or a prediction reads them. All data is made up.

mod cells;
mod clocks;
mod columns;
mod containers;
mod damage;
mod extending;
mod formats;
mod headers;
mod json;
mod layout;
mod notations;
mod own_types;
mod predicting;
mod profiles;
mod properties;
mod rig;
mod times;
mod totals;
