//! Guesses are made, shown and overridden by column.

use fitd::table::ColumnType::{Category, Number};
use serde_json::{Value, json};

use crate::rig::{Dataset, advice, file, lines, read, read_with, reads, refusal, try_read};

/// The fields of `read_as` that are options, as a query.
fn sent_back(dataset: &Dataset) -> String {
    let read_as = json!(dataset.description.read_as);
    let text = |value: &Value| match value {
        Value::String(text) => text.clone(),
        Value::Array(list) => Vec::from_iter(list.iter().filter_map(Value::as_str)).join(","),
        other => other.to_string(),
    };
    let names = [
        "format",
        "delimiter",
        "header",
        "decimal",
        "date_order",
        "timezone",
        "missing",
        "columns",
    ];
    let given = names.iter().filter_map(|&name| Some((name, text(read_as.get(name)?))));
    serde_urlencoded::to_string(Vec::from_iter(given)).unwrap()
}

const PARCELS: &str = "price;weight;us;uk;zip\n26,64;1.036;01/04/2024;04/01/2024;10115\n\
                       -1,5;0.726;01/13/2024;13/01/2024;20095\n";

#[test]
fn a_list_of_choices_is_no_decimal_and_settles_no_other_column() {
    for choices in [
        ["2,3", "3", "1,3", "1", "2"],
        ["1,2,4", "2,4", "3", "1", "4,1"],
        ["10,12", "12", "10", "7,10", "7"],
    ] {
        let dataset =
            read(lines("used,income", 5, |row| format!("\"{}\",\"2{row},831\"", choices[row])));
        assert_eq!(dataset.column("used"), json!(choices));
        assert_eq!(dataset.column("income")[2], 22_831);
    }
    let two_each = ["1,2", "2,3", "1,3"].repeat(4);
    reads(&two_each, Category, json!(two_each));
    // These could be either, so they stay numbers but tell nothing.
    let dataset = read("used,income\n\"3,1\",\"22,831\"\n\"2,7\",\"9,100\"\n");
    assert_eq!(dataset.column("income"), json!([22_831, 9100]));
    reads(&["4,5", "5", "3,5", "4"], Number, json!([4.5, 5, 3.5, 4]));
    reads(&["1,4", "1,6", "2", "1,8"], Number, json!([1.4, 1.6, 2, 1.8]));
    let slip = read(lines("n\tv", 200, |row| {
        if row == 7 { "7\t3, 4".to_owned() } else { format!("{row}\t{}", row % 5) }
    }));
    assert_eq!(slip.profile("v").kind, Number);
    let borrowed = read("a,b\n\"2,05\",\"1,234\"\n");
    assert_eq!(
        (borrowed.column("b"), borrowed.warnings()),
        (json!([1.234]), vec!["ambiguous_decimal"])
    );
}

#[test]
fn read_as_sent_back_gives_the_same_table() {
    let slip =
        lines(
            "n,v",
            30,
            |row| if row == 9 { "9,12B".to_owned() } else { format!("{row},{row}.5") },
        );
    let wide = lines(&Vec::from_iter((0..300).map(|n| format!("x{n}"))).join(";"), 2, |row| {
        ["1.036;", "0.5;"][row].to_owned() + &["2,5"; 299].join(";")
    });
    for (file, query) in [
        (PARCELS, ""),
        (PARCELS, "missing=[\"-999\",\"0\"]"),
        (PARCELS, r#"missing=10115&columns={"zip":{"missing":[]},"price":{"missing":["-1,5"]}}"#),
        (
            "at,lap,due_date,v\n2024-03-01 09:00 EST,5:30,45366,<0.5\n2024-07-01 09:00 EDT,4:10,0,1.5\n",
            "",
        ),
        ("at,v\n2024-03-01T09:00Z,1.5K\n2024-07-01 09:00,3 CR\n", "timezone=Asia/Tokyo"),
        (&slip, ""),
        (&wide, ""),
    ] {
        let first = read_with(file, query);
        let again = read_with(file, &sent_back(&first));
        assert_eq!(again.cells(), first.cells(), "{file:.80}");
        assert_eq!(again.description.columns, first.description.columns, "{file:.80}");
    }
    assert!(sent_back(&read(&wide)).len() < 30_000);
}

#[test]
fn a_correction_changes_only_its_column() {
    let first = read(PARCELS);
    assert_eq!(first.options("weight"), json!({"type": "number", "decimal": "."}));
    assert_eq!(first.options("uk"), json!({"type": "datetime", "date_order": "dmy"}));
    let again = read_with(PARCELS, &(sent_back(&first) + "&types=zip:category"));
    assert_eq!(again.cells()[1], json!([26.64, 1.036, "2024-01-04", "2024-01-04", "10115"]));
    let dotted = read("us,de\n01/13/2024,01.02.2024\n");
    assert_eq!(dotted.column("de"), json!(["2024-02-01"]));
}

#[test]
fn each_column_has_its_own_gaps_in_later_rows_too() {
    let dataset = read_with(
        "pdays,balance\n-1,-1\n5,99\n",
        r#"missing=99&columns={"pdays":{"missing":[-1]}}"#,
    );
    assert_eq!(dataset.cells(), json!([["pdays", "balance"], [null, -1], [5, null]]));
    for rows in [
        "pdays,balance\n-1,-1\n99,99\n",
        r#"[{"pdays":-1,"balance":-1},{"pdays":99,"balance":99}]"#,
    ] {
        assert_eq!(dataset.later("pdays", rows, ""), Ok(json!([null, 99])));
        assert_eq!(dataset.later("balance", rows, ""), Ok(json!([-1, null])));
        assert_eq!(
            dataset.later("pdays", rows, r#"columns={"PDays":{"missing":[99]}}"#),
            Ok(json!([null, null]))
        );
        refusal(dataset.later("pdays", rows, r#"columns={"days":{}}"#), "no column `days`");
    }
}

#[test]
fn later_rows_are_read_as_their_own_column_was() {
    let (dataset, row) = (read(PARCELS), "price;weight;us;uk\n1,5;1.036;02/03/2024;02/03/2024\n");
    let reader = dataset.reader(&["price", "weight", "us", "uk"]);
    let (table, _) = reader.read(row.as_bytes(), &Default::default(), &Default::default()).unwrap();
    assert_eq!(crate::rig::cells(&table)[1], json!([1.5, 1.036, "2024-02-03", "2024-03-02"]));
}

#[test]
fn a_list_of_gaps_that_may_be_one_number_is_refused_with_both_spellings() {
    let file = "temp;rain\n-999,0;4,5\n9,8;0,0\n";
    let problem = refusal(try_read(file, "missing=-999,0"), "ambiguous");
    let [one, two] = &advice(&problem.detail)[..] else { panic!("{problem}") };
    assert_eq!(read_with(file, one).cells(), json!([["temp", "rain"], [null, 4.5], [9.8, 0]]));
    assert_eq!(read_with(file, two).cells(), json!([["temp", "rain"], [null, 4.5], [9.8, null]]));
    assert_eq!(
        read_with("a,b\n-999,0.5\n0,1\n", "missing=-999,0").column("a"),
        json!([null, null])
    );
}

#[test]
fn advice_for_one_column_leaves_the_others_alone() {
    let dates = "us,uk,open\n01/13/2024,13/01/2024,01/02/2024\n";
    let option = &advice(&refusal(try_read(dates, ""), "ambiguous").detail)[0];
    assert_eq!(
        read_with(dates, option).cells()[1],
        json!(["2024-01-13", "2024-01-13", "2024-02-01"])
    );
    let marks = "a;b;c\n2,5;1.234;1.234\n1,5;1;1.000,5\n";
    let option = &advice(&read(marks).description.warnings[0].message)[0];
    assert_eq!(read_with(marks, option).cells()[1], json!([2.5, 1.234, 1234]));
}

#[test]
fn options_that_cannot_be_followed_are_named() {
    for (query, field) in [
        ("columns={", "columns"),
        (r#"columns={"w":{}}"#, "columns"),
        (r#"columns={"v":{"decimals":"comma"}}"#, "columns.v.decimals"),
        (r#"columns={"v":{"timezone":"CST"}}"#, "columns.v.timezone"),
        (r#"columns={"v":{"missing":[[1]]}}"#, "columns.v.missing"),
        ("timezone=Europe/Bonn", "timezone"),
    ] {
        assert_eq!(refusal(try_read(file(&["1"]), query), "").field.as_deref(), Some(field));
    }
    refusal(try_read(file(&["a", "b"]), "types=v:number&header=true"), "must be a finite number");
    let named = read_with("\"a,b\",c\n1,2\n", r#"columns={"a,b":{"type":"category"}}"#);
    assert_eq!(named.profile("a,b").kind, Category);
}
