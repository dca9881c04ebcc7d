//! Datasets made of an earlier one's rows and then new ones.

use fitd::{problem::Result, table::Base};
use serde_json::json;

use crate::rig::{Dataset, read, read_with, refusal, upload};

fn extend(base: &Dataset, file: &str, key: Option<&str>) -> Result<Dataset> {
    let base = Base { table: &base.table, description: &base.description, key };
    upload(file.as_bytes(), "", Some(base), &Default::default())
}

#[test]
fn new_rows_are_read_as_the_earlier_ones_were() {
    let base = read_with("zip,day,size,note\n01067,01/31/2024,-1,\n", "missing=-1");
    let week = r#"[{"Size": -1, "note": "late", "day": "02/03/2024", "zip": 80331}]"#;
    let expected = json!([
        ["zip", "day", "size", "note"],
        ["01067", "2024-01-31", null, null],
        ["80331", "2024-02-03", null, "late"],
    ]);
    assert_eq!(extend(&base, week, None).unwrap().cells(), expected);
}

#[test]
fn a_key_replaces_rows_and_an_id_must_match_exactly() {
    let base = read("id,town,n\n00aB,Bern,1\n00Ab,Oslo,2\n");
    let by_id = extend(&base, "id,town,n\n00Ab,BERN,3\n", Some("id")).unwrap();
    assert_eq!(
        (by_id.column("n"), by_id.warnings()),
        (json!([1, 3]), vec!["extended", "rows_replaced"])
    );
    let by_town = extend(&base, "id,town,n\n00Ab,BERN,3\n", Some("town")).unwrap();
    assert_eq!(by_town.column("n"), json!([2, 3]));
    let by_number = extend(&base, "id,town,n\n00zz,Rome,2.0\n", Some("n")).unwrap();
    assert_eq!(by_number.column("town"), json!(["Bern", "Rome"]));
}

#[test]
fn rows_that_do_not_fit_are_refused() {
    let base = read("id,size\n1,5 kg\n2,7 kg\n");
    refusal(extend(&base, "id\n3\n", None), "`size`");
    refusal(extend(&base, "id,size,more\n3,4,5\n", None), "`more`");
    refusal(extend(&base, "id,size\n3,large\n", None), "`large`");
    refusal(extend(&base, "id,size\n3,4 lb\n", None), "`lb`");
    refusal(extend(&base, "id,size\n,4\n", Some("id")), "empty in row 1");
    refusal(extend(&base, "id,size\n3,4\n", Some("di")), "Did you mean");
}
