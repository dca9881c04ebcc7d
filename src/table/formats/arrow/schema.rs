//! What an Arrow schema says beyond how its values are stored, and what pandas notes in it.

use arrow_schema::{DataType, Field, Schema, TimeUnit};
use foldhash::HashMap;
use serde::Deserialize;

use crate::table::{cells::Zone, limits::MAX_NAME_BYTES, names::Declared};

/// In a field's metadata, what fitd's own text stands for: `category` or `decimal`.
pub const MEANING_KEY: &str = "fitd.meaning";

/// What the writer meant by a column. Parquet stores durations and periods as bare integers.
#[derive(Clone, Debug, Default)]
pub struct FieldMeaning {
    pub declared: Declared,
    pub duration: Option<TimeUnit>,
    /// Whether its text is numerals.
    pub is_decimal: bool,
    /// The frequency of a pandas period, such as `Q-DEC`.
    pub period: Option<String>,
    /// Whether the rows are for a model or a dataset of format 1, which heeded none of this.
    pub is_format_1: bool,
}

#[derive(Deserialize)]
struct PandasFrame {
    /// Names, or descriptions of ranges that have no column.
    index_columns: Vec<serde_json::Value>,
}

#[derive(Deserialize)]
struct PandasPeriod {
    freq: String,
}

/// By name, where the field of a struct is `struct.field`.
pub fn meanings(schema: &Schema) -> HashMap<String, FieldMeaning> {
    let mut meanings = HashMap::default();
    schema.fields().iter().for_each(|field| add(field.name().clone(), field, &mut meanings));
    let frame = schema
        .metadata()
        .get("pandas")
        .and_then(|text| serde_json::from_str::<PandasFrame>(text).ok());
    for name in frame.iter().flat_map(|frame| &frame.index_columns).filter_map(|name| name.as_str())
    {
        meanings.entry(name.to_owned()).or_default().declared.is_index = true;
    }
    meanings
}

fn add(name: String, field: &Field, meanings: &mut HashMap<String, FieldMeaning>) {
    let mut meaning = FieldMeaning::default();
    match field.data_type() {
        _ if name.len() > MAX_NAME_BYTES => return,
        DataType::Struct(members) => {
            return members
                .iter()
                .for_each(|member| add(format!("{name}.{}", member.name()), member, meanings));
        }
        DataType::Dictionary(..) => meaning.declared.is_category = true,
        DataType::Utf8 => {
            let stated = field.metadata().get(MEANING_KEY).map(String::as_str);
            meaning.declared.is_category = stated == Some("category");
            meaning.is_decimal = stated == Some("decimal");
        }
        DataType::Float32 => meaning.declared.is_float32 = true,
        DataType::Duration(unit) => meaning.duration = Some(*unit),
        // The times are held as UTC, whether or not the zone's name is known.
        DataType::Timestamp(_, Some(zone)) if !zone.is_empty() => {
            let name = zone.strip_prefix("dateutil/").unwrap_or(zone);
            meaning.declared.zone = Zone::from_name(name).or(Some(Zone::Utc));
        }
        _ if field.extension_type_name() == Some("pandas.period") => {
            let period =
                field.extension_type_metadata().and_then(|text| serde_json::from_str(text).ok());
            meaning.period = period.map(|period: PandasPeriod| period.freq);
        }
        _ => {}
    }
    meanings.insert(name, meaning);
}
