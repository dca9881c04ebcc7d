//! Numbers with something attached, and codes that only look like them.

use fitd::table::ColumnType::{Category, Number};
use serde_json::json;

use crate::rig::{advice, file, lines, read, read_with, reads, refusal, try_read};

#[test]
fn magnitudes_multiply() {
    let dataset = reads(
        &["109.72K", "1.04M", "980", "-2B"],
        Number,
        json!([109_720, 1_040_000, 980, -2_000_000_000]),
    );
    assert_eq!(dataset.later("v", r#"{"v": "2M"}"#, ""), Ok(json!([2_000_000])));
    reads(&["1.5b", "200m", "30k"], Number, json!([1_500_000_000, 200_000_000, 30_000]));
    reads(&["50k", "65k"], Number, json!([50_000, 65_000]));
    reads(&["500k", "1.2m"], Number, json!([500_000, 1_200_000]));
    reads(
        &["$1.5bn", "($3M)", "$2 million"],
        Number,
        json!([1_500_000_000, -3_000_000, 2_000_000]),
    );
    reads(&["1,5 Mio. €", "2,25K €"], Number, json!([1_500_000, 2250]));
    reads(&["3.5万", "1亿"], Number, json!([35_000, 100_000_000]));
    refusal(read(file(&["5"])).later("v", r#"{"v": "12B"}"#, ""), "`12B`");
}

#[test]
fn labels_that_look_like_numbers_stay_what_they_are() {
    for labels in [
        &["12B", "14B", "3B"][..],
        &["12B", "3K", "7M", "14A"],
        &["12B", "14K"],
        &["3M", "6M", "12M"],
        &["2700K", "4000K"],
        &["1.8T", "2.0T", "1.6"],
        &["<=50K", ">50K"],
        &["<18", "18-65", ">65"],
        &["0", "1", "2", "3+", "3+"],
        &["500 m", "1.2 b"],
    ] {
        reads(labels, Category, json!(labels));
    }
}

#[test]
fn codes_among_digits_are_never_gaps() {
    let column = |digits: &dyn Fn(usize) -> String, codes: &[&str]| {
        let cell = |row: usize| codes.get(row).map_or_else(|| digits(row), |&code| code.to_owned());
        read(lines("n,v", 200, |row| format!("{row},{}", cell(199 - row))))
    };
    let (whole, dotted) =
        (|row: usize| (400 + row % 30).to_string(), |row: usize| format!("250.{}", row % 9 + 1));
    for dataset in [
        column(&whole, &["V57"]),
        column(&whole, &["V57"; 60]),
        column(&whole, &["85123A", "12B"]),
        column(&dotted, &["V58.61", "E849"]),
    ] {
        assert_eq!((dataset.profile("v").kind, dataset.profile("v").missing), (Category, 0));
    }
    for dataset in [column(&whole, &["4O1", "4OO"]), column(&dotted, &["E01"])] {
        assert_eq!(dataset.profile("v").kind, Number);
    }
}

#[test]
fn debits_are_negative() {
    reads(&["24.58 DR", "1,071.44 CR", "Dr 3", "0"], Number, json!([-24.58, 1071.44, -3, 0]));
    reads(&["24.58 DR", "10.00"], Number, json!([-24.58, 10]));
    let statement = ["24.58CR", "10.00", "7"];
    let credits = reads(&statement, Number, json!([24.58, -10, -7]));
    assert_eq!(credits.later("v", "v\n10.00\n", ""), Ok(json!([-10])));
    assert_eq!(credits.later("v", r#"[{"v": 10}, {"v": -3}]"#, ""), Ok(json!([10, -3])));
    let option = &advice(&credits.description.warnings[0].message)[0];
    assert_eq!(read_with(file(&statement), option).column("v"), json!([24.58, 10, 7]));
}

#[test]
fn flags_leave_the_value() {
    let cells =
        ["65.9", "70.1 b", ":", "67.0 bu", ": c", "1234 p", "5*", "6.5[2]", "8 (e)", "1.5 E"];
    let dataset = reads(&cells, Number, json!([65.9, 70.1, null, 67, null, 1234, 5, 6.5, 8, 1.5]));
    assert_eq!(dataset.warnings(), ["flags_dropped"]);
    reads(&["1.5 p", "2.5 p"], Number, json!([1.5, 2.5]));
}

#[test]
fn limits_keep_their_rows() {
    let cells = ["0.94", "<0.5", "< 0.5", "2.24", ">10", "≤0.2"];
    let dataset = reads(&cells, Number, json!([0.94, 0.25, 0.25, 2.24, 10, 0.1]));
    assert_eq!(dataset.later("v", r#"{"v": "<1"}"#, ""), Ok(json!([0.5])));
    let option = &advice(&dataset.description.warnings[0].message)[0];
    assert_eq!(read_with(file(&cells), option).column("v")[1], 0.5);
    reads(&["<0.5 mg/L", "1 mg/L", "2000 µg/L"], Number, json!([0.25, 1, 2]));
    reads(&["1987", "<1950", "2004"], Number, json!([1987, 1950, 2004]));
    reads(&["61,000", "250,000+", "40,500"], Number, json!([61_000, 250_000, 40_500]));
}

#[test]
fn units_of_one_quantity_are_converted() {
    let dataset = reads(
        &["252.8 kg", "272.4 g", "1 kg", "10 lb"],
        Number,
        json!([252.8, 0.2724, 1, 4.5359237]),
    );
    assert_eq!(
        (dataset.warnings(), &*dataset.description.read_as.units["v"]),
        (vec!["units_converted"], "kg")
    );
    assert_eq!(dataset.later("v", "v\n500 g\n2\n", ""), Ok(json!([0.5, 2])));
    refusal(dataset.later("v", "v\n5 cm\n", ""), "`cm`");
    reads(&["1.5kg", "300g", "2kg"], Number, json!([1.5, 0.3, 2]));
    reads(&["1.8m", "175cm", "160cm"], Number, json!([180, 175, 160]));
    reads(&["10 min", "2h"], Number, json!([600, 7200]));
    reads(&["3g", "4g", "5g"], Category, json!(["3g", "4g", "5g"]));
    assert_eq!(dataset.later("v", r#"{"v": "500g"}"#, ""), Ok(json!([0.5])));
    reads(&["20 °C", "212 °F", "5 °C"], Number, json!([20, 100, 5]));
    refusal(try_read(file(&["$5", "7 €"]), "types=v:number"), "do not convert");
}

#[test]
fn a_notation_in_the_last_row_counts() {
    let early = lines("a,b", 60_000, |row| format!("{} g,{row}.5", row % 50));
    let dataset = read(early + "2 kg,1.5M\n");
    assert_eq!([dataset.profile("a").max, dataset.profile("b").max], [Some(2000.0), Some(1.5e6)]);
}

#[test]
fn a_model_of_format_1_keeps_its_gaps() {
    let mut old = read(file(&["1.5"])).in_format_1();
    old.description.read_as.gap_words = vec!["<0.5".to_owned(), "8 gb".to_owned()];
    assert_eq!(old.later("v", "v\n2.5\n3.5\n<0.5\n8 GB\n", ""), Ok(json!([2.5, 3.5, null, null])));
    refusal(old.later("v", "v\n1.5K\n", ""), "`1.5K`");
}
