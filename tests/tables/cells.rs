//! What cells mean, and the types that they give their columns.

use fitd::table::ColumnType::{Category, Datetime, Number, Text};
use serde_json::json;

use crate::rig::{file, lines, read, read_with, reads, refusal, try_read};

#[test]
fn numbers_as_people_write_them() {
    reads(
        &["3504.", ".5", "-.25", "+7", "1e3", "2.5E-1"],
        Number,
        json!([3504, 0.5, -0.25, 7, 1000, 0.25]),
    );
    reads(
        &["1,234.5", "12,34,567", "1'000", "1\u{a0}000"],
        Number,
        json!([1234.5, 1_234_567, 1000, 1000]),
    );
    reads(&["1.234,5", "2,5", "1.000", "1 234,5"], Number, json!([1234.5, 2.5, 1000, 1234.5]));
    reads(&["$1,200", "-$5", "($7.50)", "$-2", "12$"], Number, json!([1200, -5, -7.5, -2, 12]));
    reads(&["12,5 €", "EUR 3"], Number, json!([12.5, 3]));
    assert_eq!(reads(&["12%", "0.13"], Number, json!([12, 0.13])).warnings(), ["mixed_percent"]);
    reads(&["\u{2212}3", "4-", "１２．５"], Number, json!([-3, -4, 12.5]));
    reads(&["21433226000000000", "5"], Number, json!([2.1433226e16, 5]));
    let rates = reads(&["12%", "7.5 %"], Number, json!([12, 7.5]));
    assert_eq!(rates.description.read_as.units["v"], "%");
}

#[test]
fn digits_that_a_number_would_damage_are_a_category() {
    reads(&["01067", "80331"], Category, json!(["01067", "80331"]));
    let ids = ["9007199254740993", "9007199254740992"];
    reads(&ids, Category, json!(ids));
    reads(&["1.2.10", "2.0.11"], Category, json!(["1.2.10", "2.0.11"]));
    let mixed = reads(&["5 kg", "7 cm"], Category, json!(["5 kg", "7 cm"]));
    assert_eq!(mixed.warnings(), ["mixed_column"]);
}

#[test]
fn a_mark_that_nothing_settles_is_reported_and_can_be_stated() {
    assert_eq!(reads(&["1,234", "7"], Number, json!([1234, 7])).warnings(), ["ambiguous_decimal"]);
    assert_eq!(read_with(file(&["1,234"]), "decimal=comma").column("v"), json!([1.234]));
    assert_eq!(read("a;v\n1;1.234\n2;987\n").warnings(), ["ambiguous_decimal"]);
    assert_eq!(read("a;v\n1,5;1.234\n2;987\n").column("v"), json!([1234, 987]));
}

#[test]
fn words_for_a_gap_are_levels_in_a_category() {
    reads(&["1", "NA", "?", " ", "#N/A", "2"], Number, json!([1, null, null, null, null, 2]));
    reads(&["DE", "NA", "None", ""], Category, json!(["DE", "NA", "None", null]));
    let stated = read_with("a;v\n-200,0;x\n1,5;Unknown\n", "missing=-200,unknown");
    assert_eq!(stated.cells(), json!([["a", "v"], [null, "x"], [1.5, null]]));
}

#[test]
fn a_slip_among_numbers_is_shown_by_row() {
    let dataset = reads(&["1.5", "2", "12O", "4"], Number, json!([1.5, 2, null, 4]));
    let cell = &dataset.profile("v").unread_cells[0];
    assert_eq!((cell.row, cell.value.as_str()), (3, "12O"));
    assert_eq!(dataset.warnings(), ["unread_cells"]);
}

#[test]
fn a_phrase_for_a_gap_may_be_common_but_a_last_level_stays() {
    let column = |word: &'static str, scale: usize| {
        let cell =
            |row: usize| if row % 2 == 1 { word.to_owned() } else { (row % 3 * scale).to_string() };
        read(lines("n,v", 60, |row| format!("{row},{}", cell(row))))
    };
    let measured = column("not measured", 70);
    assert_eq!((measured.profile("v").kind, measured.profile("v").unread), (Number, Some(30)));
    assert_eq!(column("3+", 1).profile("v").kind, Category);
}

#[test]
fn spellings_of_a_level_are_one_but_those_of_ids_are_not() {
    let dataset =
        reads(&["YES", "yes", " yes ", "no"], Category, json!(["yes", "yes", "yes", "no"]));
    assert_eq!(dataset.warnings(), ["levels_merged"]);
    reads(&["Zürich", "Zu\u{308}rich", "Bern\0"], Category, json!(["Zürich", "Zürich", "Bern"]));
    assert_eq!(read("id,v\n00aB,1\n00Ab,2\n").column("id"), json!(["00aB", "00Ab"]));
    assert_eq!(read("user,sku\n1,1.10\n2,1.1\n").column("sku"), json!(["1.10", "1.1"]));
    assert_eq!(read("user,idle\n1.10,98\n1.1,97\n").profile("user").kind, Number);
}

#[test]
fn sentences_are_text_in_any_script() {
    for stem in ["the parcel came a day late", "包裹比预计时间晚了一天才送到"] {
        let dataset = read(lines("n,v", 9, |row| format!("{row},{stem} {row}")));
        assert_eq!(dataset.profile("v").kind, Text);
    }
}

#[test]
fn dates_as_people_write_them() {
    for spelling in [
        "2024-03-15",
        "2024/3/15",
        "15/03/2024",
        "3/15/24",
        "15.03.2024",
        "15-Mar-24",
        "15MAR2024",
        "March 15th, 2024",
        "Fri, 15 Mar 2024",
        "2024年3月15日",
        "15. März 2024",
        "15 de marzo de 2024",
    ] {
        reads(&[spelling], Datetime, json!(["2024-03-15"]));
    }
    for spelling in [
        "2024-03-15 18:30",
        "2024-03-15T18:30:00+00:00",
        "20240315T183000Z",
        "Fri Mar 15 18:30:00 2024",
        "3/15/2024 6:30 PM",
        "15.03.2024 18.30.00",
        "2024-03-15 18:30:00.000 UTC",
    ] {
        reads(&[spelling], Datetime, json!(["2024-03-15T18:30:00Z"]));
    }
    reads(
        &["2024-03", "April 2024", "0000-00-00"],
        Datetime,
        json!(["2024-03-01", "2024-04-01", null]),
    );
}

#[test]
fn the_parts_of_a_date_are_never_swapped_silently() {
    reads(&["01/02/2024", "13/02/2024"], Datetime, json!(["2024-02-01", "2024-02-13"]));
    reads(&["01/02/2024", "02/13/2024"], Datetime, json!(["2024-01-02", "2024-02-13"]));
    let open = file(&["01/02/2024", "03/04/2024"]);
    assert_eq!(refusal(try_read(&open, ""), "date_order").row, Some(1));
    assert_eq!(read_with(&open, "date_order=mdy").column("v")[0], "2024-01-02");
    refusal(try_read(file(&["01/02/2024", "13/02/2024", "02/13/2024"]), ""), "date_order");
    let year_first = file(&["24-03-01", "24-03-08", "24-03-15", "24-03-22", "24-03-29"]);
    refusal(try_read(&year_first, ""), "year may come first");
    assert_eq!(read_with(&year_first, "date_order=ymd").column("v")[0], "2024-03-01");
}

#[test]
fn the_last_row_of_a_long_file_can_overturn_every_guess() {
    let early = lines("zip\tamount\tday", 60_000, |_| "80331\t1,234\t01/02/2024".to_owned());
    let dataset = read(early + "01067\t2,5\t02/13/2024\n");
    let first = json!(dataset.table.objects(0..1, &Default::default())[0]);
    assert_eq!(first, json!({"zip": "80331", "amount": 1.234, "day": "2024-01-02"}));
}

#[test]
fn a_type_can_be_stated() {
    assert_eq!(read_with(file(&["1", "2"]), "types=v:category").column("v"), json!(["1", "2"]));
    assert_eq!(
        read_with(file(&["20240315"]), "types=v:datetime").column("v"),
        json!(["2024-03-15"])
    );
    refusal(try_read(file(&["1"]), "types=w:text"), "no column `w`");
}
