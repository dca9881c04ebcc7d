//! Bytes to typed columns: one reader per format, and one place that decides types.
//!
//! A reader in `formats` turns a file into grids of raw cells. `cells` says what one cell can mean,
//! and `typing` what a whole column is. `upload` stores the columns; `inputs` reads the same way
//! with a model's types.

mod cast;
mod cells;
mod chunked;
mod column;
mod conform;
mod distinct;
mod formats;
mod grid;
mod inputs;
mod limits;
mod mapping;
mod name_hints;
mod names;
mod oddities;
mod options;
mod parts;
mod profile;
mod protocols;
mod stored;
mod totals;
mod typing;
mod upload;
mod vectorised;
mod write;

pub use cells::{
    Cell, DateOrder, Decimal, DurationForm, Gaps, MISSING_WORDS, Zone, format_datetime,
    format_ticks, is_gap_marker, is_missing_word, level_key,
};
pub use chunked::{Chunked, Strings};
pub use column::{Column, ColumnType, Input, MISSING_CODE, Table, Unused, Values};
pub use formats::{FileSource, is_wav};
pub use inputs::{Batch, InputReader};
pub use limits::{
    FREELY_HELD_BYTES, Limits, MAX_COLUMNS, MAX_NAME_BYTES, MAX_NESTING, MAX_ROW_BYTES, MemoryTurn,
    check_bytes,
};
pub use mapping::map as map_file;
pub use name_hints::{
    is_named_like_amount, is_named_like_class, is_named_like_event, is_named_like_id,
    is_named_like_level, is_named_like_lifelong_date, is_named_like_quantity, is_named_like_stock,
    is_named_like_time_step, is_named_like_user_or_item, may_count_time,
};
pub use options::{
    BelowLimit, ColumnOptions, Delimiter, Format, Quote, ReadAs, ReadOptions, Unmarked,
};
pub use profile::{Bin, Description, LevelCount, Profile};
pub use protocols::{
    Datatype, MlflowRequest, RequestCells, RequestedOutput, TensorParameters, TensorRequest,
    parse_kserve, parse_mlflow, parse_tensors,
};
pub use stored::{RowSet, Slice, Stored, join, open};
pub use typing::UnreadCell;
pub use upload::{Base, COLUMNS_FILE, ORIGINAL_FILE, Uploaded, read_table, upload};
pub use write::{
    CsvWriter, FieldType, OwnColumns, TypedBatch, TypedFormat, TypedWriter, WavWriter,
};
