//! The shapes that a table has in JSON.

use serde_json::json;

use crate::rig::{lines, read, read_with, refusal, try_read};

#[test]
fn every_usual_shape_gives_the_same_table() {
    const ROWS: &str = r#"[{"a": 1, "b": "x"}, {"b": "y", "a": null}, {"a": "3.0", "b": "z"}]"#;
    const ARRAYS: &str = r#"[[1, "x"], [null, "y"], [3, "z"]]"#;
    for file in [
        ROWS,
        "{\"a\":1,\"b\":\"x\"}\r\n\r\n{\"a\":NaN,\"b\":\"y\"}\n{\"a\":3,\"b\":\"\\u007a\"}",
        &format!(r#"{{"count": 3, "houses": {ROWS}}}"#),
        &format!(r#"{{"errors": [{{"code": 1}}], "data": {ROWS}}}"#),
        &format!(r#"{{"ok": true, "result": {{"page": 1, "records": {ROWS}}}}}"#),
        &format!(r#"{{"columns": ["a", "b"], "index": [0, 1, 2], "data": {ARRAYS}}}"#),
        &format!(r#"{{"columns": [{{"name": "a"}}, {{"name": "b"}}], "rows": {ARRAYS}}}"#),
        &ARRAYS.replacen('[', r#"[["a", "b"], "#, 1),
        r#"{"a": [1, null, 3], "b": ["x", "y", "z"]}"#,
        r#"{"a": {"0": 1, "1": null, "2": 3}, "b": {"0": "x", "1": "y", "2": "z"}}"#,
        r#"{"a": {"p": 1, "q": null, "r": 3}, "b": {"p": "x", "q": "y", "r": "z"}}"#,
        r#"{"0": {"a": 1, "b": "x"}, "1": {"b": "y"}, "2": {"a": 3, "b": "z"}}"#,
    ] {
        let dataset = read(file);
        assert_eq!(dataset.cells(), json!([["a", "b"], [1, "x"], [null, "y"], [3, "z"]]), "{file}");
        let (table, _) = dataset
            .reader(&["b"])
            .read(file.as_bytes(), &Default::default(), &Default::default())
            .unwrap();
        assert_eq!(table.rows, 3, "{file}");
    }
}

#[test]
fn labels_of_rows_become_a_column() {
    let dataset = read(r#"{"ann": {"age": 30}, "bob": {"age": 40}}"#);
    assert_eq!(dataset.cells(), json!([["c1", "age"], ["ann", 30], ["bob", 40]]));
}

#[test]
fn nested_objects_become_columns_and_long_ids_stay_whole() {
    let dataset =
        read(r#"[{"id": 9007199254740993, "at": {"x": 1.5}, "tags": [1, 2], "ok": true}]"#);
    let row = json!(["9007199254740993", 1.5, "[1, 2]", "true"]);
    assert_eq!(dataset.cells(), json!([["id", "at.x", "tags", "ok"], row]));
}

#[test]
fn a_key_may_first_appear_late_in_a_long_file() {
    let early = lines(r#"{"a": -1}"#, 150_000, |row| format!(r#"{{"a": {row}}}"#));
    let dataset = read(early + r#"{"a": 0, "late": 2.5}"#);
    let late = dataset.profile("late");
    assert_eq!((dataset.table.rows, late.missing, late.max), (150_002, 150_001, Some(2.5)));
}

#[test]
fn any_value_may_interrupt_rows_that_are_written_alike() {
    let file = |odd: &str| {
        let cell = |row: usize| if row == 150 { odd.to_owned() } else { format!("{row}.5") };
        lines(r#"{"a":0.5,"b":0.5}"#, 300, |row| format!(r#"{{"a":{0},"b":{0}}}"#, cell(row)))
    };
    for (odd, cell) in [
        ("null", json!(null)),
        ("-2.5e+3", json!("-2500")),
        (" 7 ", json!("7")),
        ("9007199254740993", json!("9007199254740993")),
        (r#""x,\"b\":}""#, json!(r#"x,"b":}"#)),
        ("[1,2]", json!("[1,2]")),
    ] {
        let dataset = read_with(file(odd), "types=a:text,b:text");
        let expected = [json!("149.5"), cell, json!("151.5")];
        for name in ["a", "b"] {
            assert_eq!(dataset.column(name).as_array().unwrap()[150..153], expected, "{odd}");
        }
    }
    for fault in ["1.2.3", "-", "1 2", "", "1x"] {
        assert_eq!(refusal(try_read(file(fault), ""), "not valid").row, Some(152), "{fault}");
    }
    let rows = lines("[", 9, |_| r#"{"a":1},"#.to_owned());
    refusal(try_read(rows + r#"{"a":1} {"a":1}]"#, ""), "a comma");
}

#[test]
fn what_is_not_one_table_is_refused() {
    refusal(try_read(r#"{"train": [{"a": 1}], "test": [{"a": 2}]}"#, ""), "several tables");
    refusal(try_read(r#"{"a": [1, 2], "b": [3]}"#, ""), "same rows");
    refusal(try_read(r#"[{"a": 1, "a": 2}]"#, ""), "twice");
    assert_eq!(refusal(try_read(r#"[{"a": 1}, {"a": 2"#, ""), "end of the file").row, Some(2));
}
