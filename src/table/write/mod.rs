//! Answers in the formats that tables arrive in.

mod csv;
mod objects;
mod wav;

pub use self::{csv::CsvWriter, wav::WavWriter};
