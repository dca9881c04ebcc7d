//! Rows that are read with a model's types, and the CSV that is written back.

use fitd::{
    problem::Result,
    table::{Cell, CsvWriter, FileSource, InputReader},
};
use serde_json::{Value, json};

use crate::rig::{cells, fixture, lines, read, read_with, refusal, wav};

fn rows(reader: &InputReader, file: impl AsRef<[u8]>) -> Result<Value> {
    let (table, _) = reader.read(file.as_ref(), &Default::default(), &Default::default())?;
    Ok(cells(&table).as_array().unwrap()[1..].into())
}

#[test]
fn a_row_means_the_same_in_every_format() {
    let reader = read("size,rank,day,y\n1.5,01,01/31/2024,1\n").reader(&["size", "rank", "day"]);
    for file in [
        r#"{"size": 3, "rank": 2, "day": "2024-02-03"}"#,
        r#"[{"other": [1], "day": 1706918400000, "rank": "2", "size": "3.0"}]"#,
        "Day;RANK;size \n02/03/2024;2;3,0\n",
        "size,rank,day\n(kg),,\n3,2,2024-02-03\n",
        "Title\n\nsize\trank\tday\n3\t2\t3 Feb 2024\n",
    ] {
        assert_eq!(rows(&reader, file), Ok(json!([[3, "2", "2024-02-03"]])), "{file}");
    }
}

#[test]
fn a_file_without_a_header_may_lack_its_target() {
    let reader = read("ham,1,2\nspam,3,4\n").reader(&["c2", "c3"]);
    for file in ["ham,5,6", "5,6", "c3,c2\n6,5", "[[5, 6]]"] {
        assert_eq!(rows(&reader, file), Ok(json!([[5, 6]])), "{file}");
    }
}

#[test]
fn an_empty_row_is_owed_an_answer() {
    let dataset = read("a,b\n1,2\n");
    let expected = json!([[1, 2], [null, null], [3, 4]]);
    assert_eq!(rows(&dataset.reader(&["a", "b"]), "a,b\n1,2\n,\n3,4\n"), Ok(expected));
    assert_eq!(rows(&dataset.reader(&["a"]), "a\n1\n\n3\n"), Ok(json!([[1], [null], [3]])));
}

#[test]
fn a_bad_cell_or_an_absent_column_is_named() {
    let reader = read("size,rooms\n1,2\n").reader(&["size", "rooms"]);
    let long = lines("size,rooms", 300_000, |_| "1,2".to_owned()) + "huge,2\n";
    let problem = refusal(rows(&reader, long), "`huge`");
    assert_eq!((problem.row, problem.column.as_deref()), (Some(300_001), Some("size")));
    refusal(rows(&reader, "size,romos\n1,2\n"), "misspelt as `romos`");
    refusal(rows(&reader, r#"[["1", "2"]]"#), "`size` is needed");
    assert_eq!(
        refusal(rows(&reader, r#"[{"size": 1, "rooms": 2}, {"size": 1}]"#), "`rooms`").row,
        Some(2)
    );
    refusal(rows(&reader, "size,rooms\n12%,2\n"), "`%`");
}

#[test]
fn what_was_a_gap_in_training_is_one_in_predicting() {
    let reader = read("a,b\n1.5,1\n2.5,2\n#DIV/0!,3\n4,4\n").reader(&["a"]);
    assert_eq!(rows(&reader, "a,b\n#DIV/0!,1\n"), Ok(json!([[null]])));
    refusal(rows(&reader, "a,b\nlarge,1\n"), "`large`");
}

#[test]
fn the_training_file_settles_what_one_row_leaves_open() {
    let gbk = |text| encoding_rs::GBK.encode(text).0;
    let reader = read(gbk("city,n\n北京,1\n上海,2\n广州,3\n深圳,4\n")).reader(&["city"]);
    assert_eq!(rows(&reader, gbk("city\n上海\n")), Ok(json!([["上海"]])));
    assert_eq!(rows(&reader, "city\n上海\n"), Ok(json!([["上海"]])));
    let reader = read("a;b\n1,5;1\n").reader(&["a"]);
    assert_eq!(rows(&reader, "a;b\n1.234;1\n"), Ok(json!([[1234]])));
    let reader = read("rate,n\n12%,1\n").reader(&["rate"]);
    // The last row is the sheet's total, which has no rate.
    assert_eq!(rows(&reader, fixture("report.xlsx")), Ok(json!([[7], [50], [12.5], [null]])));
}

#[test]
fn many_rows_of_numbers_are_read_as_few_are() {
    let reader = read_with("a,b\n1,2\n", "missing=-1").reader(&["b", "a"]);
    let body = |at: usize, odd: &str| {
        let object = |row: usize| match row == at {
            true => odd.to_owned(),
            false => format!(r#"{{"a": {row}.25, "n": 7, "b": -{row}}}"#),
        };
        format!("[{}]", Vec::from_iter((0..200).map(object)).join(", "))
    };
    for at in [0, 2, 100, 199] {
        for (odd, row) in [
            (r#"{"a": null, "n": 7, "b": 25e-1}"#, json!([2.5, null])),
            (r#"{"a": NaN, "n": "x, y", "b": "3"}"#, json!([3, null])),
            (r#"{"b": 3, "a": 4}"#, json!([3, 4])),
        ] {
            let mut expected =
                Vec::from_iter((0..200).map(|row| json!([-row, f64::from(row) + 0.25])));
            (expected[1][0], expected[at]) = (Value::Null, row);
            assert_eq!(rows(&reader, body(at, odd)), Ok(expected.into()), "{at} {odd}");
        }
        for (odd, cause) in [
            (r#"{"a": 1e999, "n": 7, "b": 1}"#, "finite"),
            (r#"{"a": 1, "n": 7.., "b": 1}"#, "not valid"),
            (r#"{"a": 1, "n": 7, "c": 1}"#, "absent"),
        ] {
            assert_eq!(
                refusal(rows(&reader, body(at, odd)), cause).row,
                Some(at as u64 + 1),
                "{odd}"
            );
        }
    }
}

#[test]
fn a_stream_stops_if_late_rows_show_that_earlier_ones_were_misread() {
    let reader = read("day,n\n01/31/2024,1\n").reader(&["day"]);
    let file = lines("day,n", 100_000, |_| "01/02/2024,1".to_owned()) + "13/02/2024,1\n";
    refusal(rows(&reader, file), "date_order");
}

#[test]
fn a_recording_brings_its_own_sample_rate() {
    let (reader, mut rates) = (read(wav(1, 8000, &[1, 2])).reader(&["c1"]), Vec::new());
    let streamed = reader.stream(
        FileSource::Held(wav(1, 44_100, &[3]).into()),
        &Default::default(),
        &Default::default(),
        |batch| {
            rates.push(batch.sample_rate);
            Ok(())
        },
    );
    assert_eq!((streamed, rates), (Ok(vec![]), vec![Some(44_100)]));
}

#[test]
fn written_formulas_become_text_and_numbers_stay_numbers() {
    let written = |cell| {
        let mut writer = CsvWriter::default();
        writer.cell(cell);
        String::from_utf8(writer.take()).unwrap()
    };
    for formula in ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "＝1", "-1e3*A1"] {
        assert_eq!(written(Cell::Text(formula)), format!("'{formula}"));
    }
    for number in ["-1.5", "+2", "-1e-7", "-12%", "-$5"] {
        assert_eq!(written(Cell::Text(number)), number);
    }
    assert_eq!(written(Cell::Number(-0.1)), "-0.1");
    assert_eq!(written(Cell::Text("a;=1")), "\"a;=1\"");
}
