//! Datasets made of an earlier one's rows and then new ones.

use fitd::{
    problem::Result,
    table::{self, Base, ColumnType, Slice, Stored, Values},
};
use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};
use serde_json::json;

use crate::rig::{Dataset, cells, lines, refusal, upload};

fn read_with(file: &str, query: &str) -> Dataset {
    upload(file.as_bytes(), query, None, &Default::default()).unwrap()
}

fn read(file: &str) -> Dataset {
    read_with(file, "")
}

fn extend(base: &Dataset, file: &str, key: Option<&str>) -> Result<Dataset> {
    let Dataset { table, description, slices } = base;
    upload(file.as_bytes(), "", Some(Base { table, slices, description, key }), &Default::default())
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
    let by_town = extend(&base, "id,town,n\n00Ab,Bern,3\n", Some("town")).unwrap();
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
    refusal(extend(&base, "id,size\n3,4 cm\n", None), "`cm`");
    refusal(extend(&base, "id,size\n,4\n", Some("id")), "empty in row 1");
    refusal(extend(&base, "id,size\n3,4\n", Some("di")), "Did you mean");
}

#[test]
fn different_keys_never_match_and_stay_as_they_were_written() {
    for (old, new) in [
        ("1067", "01067"),
        ("01067", "1067"),
        ("Ab7qJ", "Ab7qj"),
        ("a b", "a  b"),
        ("9007199254740992", "9007199254740993"),
        ("12", "9007199254740993"),
    ] {
        let base = read(&format!("article,n\n{old},1\n"));
        let both = extend(&base, &format!("article,n\n{new},2\n"), Some("article")).unwrap();
        assert_eq!(both.column("article"), json!([old, new]));
        assert_eq!(both.profile("article").kind, ColumnType::Category);
        let again = extend(&both, &format!("article,n\n{old},3\n"), Some("article")).unwrap();
        assert_eq!(again.cells(), json!([["article", "n"], [new, 2], [old, 3]]));
    }
}

#[test]
fn a_whole_number_is_one_key_however_it_is_written() {
    for others in ["4", "A4", "007"] {
        let base = read(&format!("article,n\n3,1\n{others},2\n"));
        for file in ["article,n\n3.0,5\n", r#"[{"article": 3.0, "n": 5}]"#] {
            assert_eq!(extend(&base, file, Some("article")).unwrap().column("n"), json!([2, 5]));
        }
    }
}

#[test]
fn ids_keep_their_digits_without_a_key_too() {
    let base = read("order_id,month\n1067,11\n");
    let more = extend(&base, "order_id,month\n9007199254740993,01\n", None).unwrap();
    assert_eq!(more.cells(), json!([["order_id", "month"], ["1067", 11], ["9007199254740993", 1]]));
    assert_eq!(more.warnings(), ["ids_kept", "extended"]);
}

#[test]
fn a_key_that_cannot_be_told_from_others_is_refused() {
    refusal(extend(&read("k,n\n1,1\n"), "k,n\n9007199254740993.0,2\n", Some("k")), "too large");

    let (old, new) = ("shelf,n\n7qj,1\n7qJ,2\n8aa,3\n", "shelf,n\n7qJ,4\n");
    let merged = extend(&read(old), "shelf,n\n8aa,5\n", Some("shelf")).unwrap();
    refusal(extend(&merged, new, Some("shelf")), "types=shelf:text");
    let advised = extend(&read_with(old, "types=shelf:text"), new, Some("shelf")).unwrap();
    assert_eq!(advised.column("n"), json!([1, 3, 4]));
}

#[test]
fn a_new_user_who_differs_only_in_case_stays_apart() {
    let joined =
        extend(&read("user,town\nabc,Oslo\nabc,Oslo\n"), "user,town\nABC,OSLO\n", None).unwrap();
    assert_eq!(joined.column("user"), json!(["abc", "abc", "ABC"]));
    assert_eq!(joined.column("town"), json!(["Oslo", "Oslo", "Oslo"]));
}

#[test]
fn many_extensions_give_the_table_of_one_file_with_their_rows() {
    const HEADER: &str = "k,x,town,note,late";
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    let row = |k: usize, step: usize| {
        let late = if step < 5 { String::new() } else { format!("l{}", k % 3) };
        let town = (k * 7 + step) % (3 + step);
        (k, format!("{k},{step}.5,t{town},the made up note number {k} of step {step},{late}"))
    };
    let file = |rows: &[(usize, String)]| lines(HEADER, rows.len(), |at| rows[at].1.clone());
    let mut rows: Vec<_> = (0..2500).map(|k| row(k, 0)).collect();
    let mut dataset = read(&file(&rows));
    for step in 1..=40 {
        let count = if step % 13 == 0 { 1200 } else { random.random_range(1..6) };
        let mut added: Vec<_> =
            (0..count).map(|_| row(random.random_range(0..4000), step)).collect();
        // The first row has the first use of its levels.
        added.extend((step == 3).then(|| row(0, step)));
        rows.retain(|old| added.iter().all(|new| new.0 != old.0));
        dataset = extend(&dataset, &file(&added), Some("k")).unwrap();
        rows.extend(added);
        if step % 4 == 0 {
            let flat = read(&file(&rows));
            assert!(dataset.cells() == flat.cells(), "step {step}");
            assert_eq!(levels(&dataset, "town"), levels(&flat, "town"));
            assert_eq!(dataset.profile("town"), flat.profile("town"));
            assert_eq!(dataset.profile("x").histogram, flat.profile("x").histogram);
        }
    }

    let folder = tempfile::tempdir().unwrap();
    let rewritten = |(at, slice): (usize, &Slice)| {
        let path = folder.path().join(at.to_string());
        std::fs::write(&path, slice.write(Vec::new()).unwrap()).unwrap();
        Slice::whole(Stored::open(&path).unwrap())
    };
    let used = dataset.slices.iter().filter(|slice| !slice.rows.is_empty());
    let slices: Vec<_> = used.enumerate().map(rewritten).collect();
    assert!(cells(&table::join(&slices, folder.path()).unwrap().table) == dataset.cells());
}

fn levels(dataset: &Dataset, name: &str) -> Vec<String> {
    let Values::Codes { levels, .. } = &dataset.table.column(name).unwrap().values else {
        panic!("`{name}` has no codes")
    };
    levels.to_vec()
}

#[test]
fn small_files_are_merged_and_the_large_one_is_shared() {
    let mut dataset = read(&lines("x", 5000, |row| format!("{row}.5")));
    let mut written = 0;
    for step in 0..200 {
        dataset = extend(&dataset, &format!("x\n{step}.25\n"), None).unwrap();
        written += dataset.slices.last().unwrap().rows.len();
        assert!(dataset.slices.len() <= 25);
    }
    assert_eq!((dataset.table.rows, dataset.slices[0].rows.len()), (5200, 5000));
    assert!(written <= 3 * 200, "{written}");
}

#[test]
fn a_local_time_that_may_be_two_moments_replaces_no_row() {
    let autumn = "at,n\n2024-10-26T02:30+02:00,1\n2024-10-27T02:30+02:00,2\n";
    let hour_later = "at,n\n2024-10-27T02:30+01:00,3\n";
    for query in ["", "timezone=Europe/Berlin"] {
        let refused = extend(&read_with(autumn, query), hour_later, Some("at")).map(drop);
        assert!(refused.unwrap_err().detail.contains("`timezone=UTC`"), "{query}");
        let corrected = "at,n\n2024-10-26T02:30+02:00,4\n2024-10-28T02:30+01:00,5\n";
        let extended = extend(&read_with(autumn, query), corrected, Some("at")).unwrap();
        assert_eq!(extended.column("n"), json!([2, 4, 5]));
    }
    let in_utc = extend(&read_with(autumn, "timezone=UTC"), hour_later, Some("at")).unwrap();
    assert_eq!(in_utc.column("n"), json!([1, 2, 3]));
}
