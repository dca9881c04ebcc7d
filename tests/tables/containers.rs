//! Files that hold more than the table: workbooks with several sheets, and archives with notes.

use serde_json::json;

use crate::rig::{fixture, read, read_again, read_with, refusal, try_read, zip};

#[test]
fn a_blank_form_is_passed_over_and_a_hidden_sheet_needs_its_name() {
    let file = fixture("sheets.xlsx");
    let dataset = read(&file);
    let names = json!(["shop", "2023 sold", "2023 lost", "2024 sold", "2024 lost"]);
    assert_eq!((&dataset.cells()[0], dataset.table.rows), (&names, 3));
    assert_eq!(read_again(&file, &dataset).cells(), dataset.cells());
    let read_as = &dataset.description.read_as;
    assert_eq!(
        json!([read_as.sheets, read_as.hidden_sheets]),
        json!([["Form", "Sales"], ["Codes"]])
    );
    assert_eq!(read_with(&file, "sheet=2").cells(), dataset.cells());
    assert_eq!(read_with(&file, "sheet=codes").column("code"), json!(["a", "b"]));
    refusal(try_read(&file, "sheet=3"), "`Form`, `Sales`");
    let rows = dataset.reader(&["shop"]).read(&file, &Default::default(), &Default::default());
    assert_eq!(rows.unwrap().0.rows, 3);
}

const TABLE: &[u8] = b"town,n\nBern,1\nOslo,2\nRome,4\n";
const PROSE: &[u8] =
    b"Towns\n\nThese figures are made up, and so are the towns.\nAsk us, or do not.\n";

#[test]
fn an_archive_may_have_notes_beside_its_table() {
    for name in ["towns.csv", "data/towns.txt", "towns"] {
        for (note, bytes) in [
            ("README", PROSE),
            ("about.txt", PROSE),
            ("paper.pdf", b"%PDF-1.4\n\0\0"),
            ("Metadata_towns.csv", b"column,meaning\ntown,Its name\nn,A count\n"),
            ("datapackage.json", br#"{"name": "towns"}"#),
        ] {
            let dataset = read(zip(&[(note, bytes), (name, TABLE), ("LICENSE.md", PROSE)]));
            assert_eq!(dataset.cells(), read(TABLE).cells(), "{name} beside {note}");
            assert_eq!(dataset.warnings(), ["other_files"]);
        }
    }
    assert_eq!(read(zip(&[("README.md", PROSE), ("notes.csv", TABLE)])).table.rows, 3);
}

#[test]
fn an_archive_of_several_tables_is_refused() {
    for [one, other] in
        [["day.csv", "hour.csv"], ["all.txt", "some.csv"], ["notes1.csv", "notes2.csv"]]
    {
        let file = zip(&[("README.md", PROSE), (one, TABLE), (other, TABLE)]);
        refusal(try_read(file, ""), &format!("`{one}`, `{other}`"));
    }
}
