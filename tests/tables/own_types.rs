//! What a file's own types say. `tests/reference/tables.py` writes the files with pandas.

use fitd::table::{
    ColumnType::{Category, Number},
    Unused,
};
use serde_json::json;

use crate::rig::{fixture, lines, read, read_with};

#[test]
fn a_frame_keeps_its_types() {
    for name in ["frame.parquet", "frame.arrow"] {
        let dataset = read_with(fixture(name), "missing=-999.9,99999999");
        for (column, values) in [
            ("at", json!(["2024-03-16T00:30:00+01:00", "2024-07-16T00:30:00+02:00"])),
            ("lap_us", json!([6019, -0.5])),
            ("lap_ns", json!([6019, 0.000_000_25])),
            ("opens", json!([66_600, 5.25])),
            ("year", json!(["1969-01-01", "2024-01-01"])),
            ("quarter", json!(["1969-10-01", "2024-01-01"])),
            ("month", json!(["1969-12-01", "2024-02-01"])),
            ("week", json!(["1969-12-22", "2024-02-12"])),
            ("week_to_friday", json!(["1969-12-20", "2024-02-10"])),
            ("day", json!(["1969-12-24", "2024-02-14"])),
            ("grade", json!(["3", "1"])),
            ("zip", json!(["80331", "10115"])),
            ("amount", json!([12, 1500])),
            ("depth", json!([null, null])),
            ("plain", json!([100_000_000, 7])),
        ] {
            assert_eq!(dataset.column(column), values, "{name} {column}");
        }
        assert_eq!(dataset.profile("__index_level_0__").unused, Some(Unused::Identifier));
        assert_eq!(
            dataset.later("at", r#"{"at": "2025-01-01T12:00:00Z"}"#, ""),
            Ok(json!(["2025-01-01T13:00:00+01:00"]))
        );
    }
}

#[test]
fn a_model_of_format_1_reads_a_frame_as_it_did() {
    let old = read("lap_us,quarter,at\n1,1,2024-01-01\n").in_format_1();
    let first = |column, file| old.later(column, fixture(file), "").unwrap()[0].clone();
    assert_eq!(first("lap_us", "frame.parquet"), 6_019_000_000_u64);
    assert_eq!(first("lap_us", "frame.arrow"), 6019);
    assert_eq!(first("quarter", "frame.parquet"), -1);
    assert_eq!(first("at", "frame.parquet"), "2024-03-15T23:30:00Z");
}

#[test]
fn int96_reaches_the_year_9999() {
    assert_eq!(
        read(fixture("int96.parquet")).column("until"),
        json!(["2024-03-15T18:30:00Z", "9999-12-31"])
    );
}

#[test]
fn strings_of_digits_stay_strings_where_they_are_codes() {
    let row = |row: usize| json!({"area": (212 + row % 3).to_string(), "store_id": (row % 12).to_string(), "age": (20 + row % 9).to_string(), "y": row});
    let dataset = read(Vec::from_iter((0..30).map(|number| row(number).to_string())).join("\n"));
    assert_eq!(
        ["area", "store_id", "age"].map(|name| dataset.profile(name).kind),
        [Category, Category, Number]
    );
}

#[test]
fn an_index_in_text_is_no_feature() {
    let file = lines(",x", 8, |row| format!("{},{row}.5", row * 37 % 5));
    assert_eq!(read(&file).profile("c1").unused, Some(Unused::Identifier));
    assert_eq!(read_with(&file, r#"columns={"c1":{"index":false}}"#).profile("c1").unused, None);
    assert_eq!(
        read(lines(",x", 8, |row| format!("{},{row}.5", 2000 + row))).profile("c1").unused,
        None
    );
}
