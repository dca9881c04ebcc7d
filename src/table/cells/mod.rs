//! What one cell can mean, whichever format it came from.

mod annotated;
mod batch;
mod cell;
mod date;
mod duration;
mod gaps;
mod level;
mod meaning;
mod number;
mod period;
mod plain;
mod text;
mod unit;
mod zone;

pub use annotated::{Annotated, Notation, UNIT_LETTERS};
pub use batch::{BATCH, Counts, NumberBatch};
pub use cell::Cell;
pub use date::{
    DAY, DateOrder, WrittenDate, format_clock_time, format_datetime, format_time_in, midnight,
};
pub use duration::{Duration, DurationForm, format_clock, format_ticks};
pub use gaps::Gaps;
pub use level::{MISSING_WORDS, is_gap_marker, is_missing_word, level_key};
pub use meaning::Meaning;
pub use number::{
    Decimal, LONG_WHOLE_NUMBER, WrittenNumber, exact_integer, format_number, parse_number,
    write_number,
};
pub use period::{TimeNumber, month_start};
pub use text::excerpt;
pub use unit::{SECONDS, convert_unit, is_currency, is_unit, known_unit, rounded};
pub use zone::Zone;
