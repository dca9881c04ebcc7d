//! The binary formats, against files that other programs wrote.

use fitd::table::{Values, WavWriter};
use serde_json::json;

use crate::rig::{fixture, gzip, lines, read, read_with, refusal, try_read, wav, zip};

pub const SALES: [&str; 7] = [
    "sales.parquet",
    "deltas.parquet",
    "sales.arrow",
    "sales.arrows",
    "sales.xlsx",
    "sales.xls",
    "sales.ods",
];

#[test]
fn every_format_gives_the_same_table_however_it_is_packed() {
    let expected = json!([
        ["town", "day", "weight", "count", "zip"],
        ["Köln", "2024-01-31", 1.5, 3, "01067"],
        ["北京", "2024-02-29", null, -4, "80331"],
        ["Köln", "1999-12-01", -0.25, 1200, "01067"],
    ]);
    for name in SALES {
        let file = fixture(name);
        let zipped = zip(&[("__MACOSX/._sales", b"junk"), ("data/sales", &file)]);
        for packed in [gzip(&file), zipped, file] {
            assert_eq!(read(packed).cells(), expected, "{name}");
        }
    }
    refusal(try_read(zip(&[("train.csv", b"a\n1"), ("test.csv", b"a\n2")]), ""), "`train.csv`");
}

#[test]
fn parquet_has_types_that_csv_lacks() {
    let dataset = read(fixture("kinds.parquet"));
    let expected = json!([
        ["id", "flag", "price", "at", "clock", "level", "place.x"],
        ["4611686018427387905", "true", 1.1, "2023-11-14T22:13:20.5Z", 66_600, "a", 1],
        ["4611686018427387906", null, -2.25, null, 5, "b", null],
    ]);
    assert_eq!((dataset.cells(), dataset.warnings()), (expected, vec!["column_left_out"]));
}

#[test]
fn a_workbook_that_was_laid_out_by_hand() {
    let dataset = read(fixture("report.xlsx"));
    let expected = json!([
        ["region", "zip", "rate", "count"],
        ["north", "01067", 0.07, 10],
        ["north", "80331", 0.5, 20],
        ["south", "02134", 0.125, 30],
    ]);
    assert_eq!(dataset.cells(), expected);
    assert_eq!(
        dataset.warnings(),
        ["other_sheets", "rows_above_table", "totals_row", "rows_below_table"]
    );
    let read_as = &dataset.description.read_as;
    assert_eq!((read_as.sheet.as_deref(), read_as.skip_rows), (Some("Report"), Some(2)));
    assert_eq!(read_with(fixture("report.xlsx"), "sheet=2&skip_rows=2").cells(), expected);
    refusal(try_read(fixture("report.xlsx"), "sheet=Data"), "`Notes`, `Report`");
}

#[test]
fn formulas_that_were_never_worked_out_are_reported() {
    let dataset = read(fixture("formulas.xlsx"));
    assert_eq!(dataset.cells(), json!([["size", "twice"], [1, 2], [2, null], [3, null]]));
    assert_eq!(dataset.warnings(), ["formulas_without_values"]);
    assert!(dataset.description.warnings[0].message.contains("2 in all, the first in cell B3"));
    refusal(try_read(fixture("formulas.xlsx"), "sheet=Totals"), "no saved value");
}

#[test]
fn matlab_variables_stand_side_by_side() {
    let even = read(fixture("even.mat"));
    let expected = json!([
        ["X1", "X2", "y", "label"],
        [1.5, 2, 0, "no"],
        [3, 4, 1, "yes"],
        [5, null, 1, "no"]
    ]);
    assert_eq!((even.cells(), even.warnings()), (expected, vec!["variable_left_out"]));
    refusal(try_read(fixture("uneven.mat"), ""), "`X` (3 × 2), `Xval` (2 × 2)");
    let renamed = read_with(fixture("uneven.mat"), "variables=X:Xval,y:yval");
    assert_eq!(renamed.cells(), json!([["X1", "X2", "y"], [11.5, 12, 7], [13, 14, 8]]));
}

#[test]
fn octave_text() {
    let file = "# Created by Octave 8.4.0\n# name: X\n# type: matrix\n# rows: 2\n# columns: 2\n 1 2\n 3 NaN\n\n\n\
                # name: y\n# type: bool matrix\n# ndims: 2\n 2 1\n 0\n 1\n\n\n";
    assert_eq!(read(file).cells(), json!([["X1", "X2", "y"], [1, 2, 0], [3, null, 1]]));
    refusal(try_read(file.replace(" 3 NaN\n", ""), ""), "`X`");
}

#[test]
fn channels_and_separate_recordings_are_columns() {
    let expected = json!([["c1", "c2"], [0.5, -1], [0, 0.25]]);
    assert_eq!(read(wav(2, 8000, &[16384, -32768, 0, 8192])).cells(), expected);
    let (mut left, right) = (wav(1, 8000, &[16384, 0]), wav(1, 8000, &[-32768, 8192, 5]));
    let both = read([&left[..], &right].concat());
    assert_eq!((both.cells(), both.warnings()), (expected.clone(), vec!["recordings_cut"]));
    // A program that writes to a pipe leaves the size open.
    for size in [0, 2_000_000_000, 0x7fff_ffff, u32::MAX] {
        left[40..44].copy_from_slice(&size.to_le_bytes());
        assert_eq!(read(&left).column("c1"), json!([0.5, 0]));
        assert_eq!(read([&left[..], &right].concat()).cells(), expected);
    }
    refusal(try_read([right, wav(1, 44_100, &[0])].concat(), ""), "sample rates");
}

#[test]
fn written_sound_has_each_channel_at_full_scale() {
    let (mut writer, mut file) = (WavWriter::new(3, &std::env::temp_dir()).unwrap(), Vec::new());
    writer.add(&[1.0, -0.01, 0.0]).unwrap();
    writer.add(&[-0.5, 0.005, 0.0]).unwrap();
    writer.finish(8000, std::io::Cursor::new(&mut file)).unwrap();
    let mut reader = hound::WavReader::new(&file[..]).unwrap();
    let samples: Vec<i16> = reader.samples().map(Result::unwrap).collect();
    assert_eq!(samples, [29_490, -29_490, 0, -14_745, 14_745, 0]);
}

#[test]
fn a_wide_table_is_stored_in_long_chunks() {
    let names: Vec<String> = (0..600).map(|column| format!("x{column}")).collect();
    let filler = ",0.123456789".repeat(597);
    let row = |row: usize| format!("{row},level{},text number {row}{filler}", row % 7);
    let dataset = read_with(lines(&names.join(","), 1500, row), "types=x2:text");
    assert_eq!(dataset.description.read_as.types.as_deref(), Some("x2:text"));
    for (row, object) in dataset.table.objects(0..1500, &Default::default()).iter().enumerate() {
        let expected = json!([row, format!("level{}", row % 7), format!("text number {row}")]);
        assert_eq!(json!([object["x0"], object["x1"], object["x2"]]), expected);
    }
    let Values::Numbers(numbers) = &dataset.table.columns[0].values else { panic!("no numbers") };
    assert_eq!(numbers.pieces(0..1500).count(), 2);
}
