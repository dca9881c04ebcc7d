//! Answers in the formats that tables arrive in.

mod csv;
mod objects;
mod own_columns;
mod typed;
mod wav;

pub use self::{
    csv::CsvWriter,
    own_columns::OwnColumns,
    typed::{FieldType, TypedBatch, TypedFormat, TypedWriter},
    wav::WavWriter,
};
