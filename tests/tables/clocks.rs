//! Times stay on their local clock. The offsets here are those that `zdump -v` gives for each zone.

use fitd::table::{ColumnType::Datetime, Input};
use serde_json::json;

use crate::rig::{Dataset, advice, cells, file, lines, read, read_with, reads, refusal, try_read};

/// The hour that a model of `dataset` sees in one later time.
fn hour(dataset: &Dataset, time: &str, query: &str) -> fitd::problem::Result<u32> {
    let times = dataset.later("v", json!({"v": time}).to_string(), query)?;
    Ok(times[0].as_str().unwrap()[11..13].parse().unwrap())
}

#[test]
fn a_time_stays_as_it_is_written() {
    for (spelling, shown) in [
        ("2024-03-16T00:30:00+01:00", "2024-03-16T00:30:00+01:00"),
        ("16/Mar/2024:00:30:00 -0500", "2024-03-16T00:30:00-05:00"),
        ("2024/03/16 12:30:00 AM EST", "2024-03-16T00:30:00-05:00"),
        ("2024-03-16 00:30:00 PT", "2024-03-16T00:30:00"),
        ("2024-03-16 00:30:00 (EST)", "2024-03-16T00:30:00-05:00"),
        ("2024-03-16 00:30:00 CST", "2024-03-16T00:30:00"),
        ("2024-03-16 00:30:00 +0100 CET", "2024-03-16T00:30:00+01:00"),
        ("2024-03-16 00:30 America/Lima", "2024-03-16T00:30:00-05:00"),
        ("2024-07-16T00:30:00+02:00[Europe/Berlin]", "2024-07-16T00:30:00+02:00"),
        ("Sat Mar 16 2024 00:30:00 GMT+0530 (India Standard Time)", "2024-03-16T00:30:00+05:30"),
        ("Sat Mar  2 00:30:00 PST 2024", "2024-03-02T00:30:00-08:00"),
    ] {
        let dataset = reads(&[spelling], Datetime, json!([shown]));
        assert_eq!(dataset.profile("v").min.unwrap() % 86_400.0, 1800.0, "{spelling}");
        assert_eq!(dataset.profile("v").earliest.as_deref(), Some(shown));
        assert_eq!((hour(&dataset, spelling, ""), hour(&dataset, shown, "")), (Ok(0), Ok(0)));
    }
}

#[test]
fn a_stated_zone_is_the_clock_of_every_time() {
    let times = ["2024-01-15 09:00", "2024-01-15T08:00:00Z", "2024-07-15 03:00 EDT", "1721026800"];
    let dataset = read_with(file(&times), "timezone=europe/berlin&types=v:datetime");
    let (winter, summer) = ("2024-01-15T09:00:00+01:00", "2024-07-15T09:00:00+02:00");
    assert_eq!(dataset.column("v"), json!([winter, winter, summer, summer]));
    assert_eq!(hour(&dataset, "2025-07-01T12:00:00Z", ""), Ok(14));
    assert_eq!(hour(&dataset, "2025-07-01 12:00", ""), Ok(12));
    assert_eq!(hour(&dataset, "2025-07-01 12:00", "timezone=America/New_York"), Ok(18));
    assert_eq!(refusal(hour(&dataset, "2025-01-01 12:00 CST", ""), "`timezone`").row, Some(1));
    let chicago = read_with(file(&["2024-01-15 09:00 CST"]), "timezone=America/Chicago");
    assert_eq!(chicago.column("v"), json!(["2024-01-15T09:00:00-06:00"]));
    let dates = read_with(file(&["2024-01-15T00:00:00Z"]), "timezone=America/Chicago");
    assert_eq!(dates.column("v"), json!(["2024-01-15"]));
    refusal(try_read(file(&["2024-01-15 09:00 IST"]), "timezone=UTC"), "abbreviation");
}

#[test]
fn later_times_are_put_on_the_clock_of_training_or_refused() {
    let utc = read(file(&["2024-01-15T09:00:00Z"]));
    assert_eq!(hour(&utc, "2025-01-06 16:00:00 -0500", ""), Ok(21));
    let unzoned = read(file(&["2024-01-15 09:00"]));
    assert_eq!(hour(&unzoned, "2025-01-06 16:00:00 -0500", ""), Ok(16));
    assert_eq!(hour(&unzoned, "2025-01-06T21:00:00Z", "timezone=America/New_York"), Ok(16));
    let local = read(file(&["2024-01-15 09:00 -0500", "2024-07-15 09:00 -0400"]));
    assert_eq!(local.column("v"), json!(["2024-01-15T09:00:00", "2024-07-15T09:00:00"]));
    for time in ["2025-01-06 10:00", "2025-01-06 10:00 -0500", "2025-07-06 10:00 EDT"] {
        assert_eq!(hour(&local, time, ""), Ok(10));
    }
    for time in ["2025-01-06T15:00:00Z", "2025-01-06T16:00:00+01:00", "1736175600"] {
        assert_eq!(
            refusal(hour(&local, time, ""), "`timezone`").field.as_deref(),
            Some("timezone")
        );
        assert_eq!(hour(&local, time, "timezone=America/New_York"), Ok(10));
    }
    assert_eq!(hour(&local, "2025-01-07T00:00:00Z", "timezone=America/New_York"), Ok(19));
    let days =
        read(file(&["2024-01-15"])).later("v", "v\n1736208000000\n", "timezone=America/New_York");
    assert_eq!(days, Ok(json!(["2025-01-07"])));
    let winter = read(file(&["2024-01-15 09:00 -0500"]));
    assert_eq!(hour(&winter, "2025-07-06 10:00 -0400", ""), Ok(10));
}

#[test]
fn a_model_of_format_1_keeps_its_hours_in_utc() {
    let old = read(file(&["2024-01-15 09:00"])).in_format_1();
    assert_eq!(hour(&old, "2025-01-06 16:00:00 -0500", ""), Ok(21));
    assert_eq!(hour(&old, "2025-01-06 16:00:00", ""), Ok(16));
}

#[test]
fn putting_the_clocks_back_leaves_times_in_order() {
    let night = |step: usize| format!("{step},2024-10-27T{:02}:{:02}:00Z", step / 2, step % 2 * 30);
    let in_order = |file: String| read_with(file, "timezone=Europe/Berlin").profile("v").in_order;
    assert!(in_order(lines("n,v", 12, night)));
    assert!(in_order(lines("n,v", 12, |row| night(11 - row))));
    assert!(!in_order(lines("n,v", 12, |row| night(row ^ 1))));
}

#[test]
fn a_stored_dataset_is_put_on_a_models_clock_or_refused() {
    let inputs = [Input { name: "v".to_owned(), kind: Datetime }];
    let conformed = |dataset: &Dataset, trained: &Dataset| {
        let table = dataset.table.conformed(
            &dataset.description.read_as,
            &inputs,
            &trained.description.read_as,
        );
        table.map(|table| cells(&table)[1][1].as_str().unwrap()[11..13].to_owned())
    };
    let berlin = read_with(file(&["2024-01-15 09:00"]), "timezone=Europe/Berlin");
    let (utc, offsets) = (
        read(file(&["2024-01-15T09:00Z"])),
        file(&["2024-01-15 09:00 EST", "2024-07-15 09:00 EDT"]),
    );
    assert_eq!(conformed(&utc, &berlin).unwrap(), "10");
    assert_eq!(conformed(&berlin, &read(file(&["2024-01-15"])).in_format_1()).unwrap(), "08");
    let option = &advice(&refusal(conformed(&read(&offsets), &berlin), "another clock").detail)[0];
    assert_eq!(conformed(&read_with(&offsets, option), &berlin).unwrap(), "15");
    refusal(conformed(&utc, &read(&offsets)), "`timezone`");
}

#[test]
fn times_on_different_clocks_are_not_compared() {
    let flights =
        "out,back,home\n2024-01-15 09:00 -0500,2024-01-15 22:00 +0100,2024-01-20 09:00 EST\n";
    let compare = |query, names: [&str; 2]| {
        read_with(flights, query).description.read_as.check_one_clock(names.into_iter())
    };
    assert_eq!(compare("", ["out", "home"]), Ok(()));
    let option = &advice(&refusal(compare("", ["out", "back"]), "different clocks").detail)[0];
    assert_eq!(compare(option, ["out", "back"]), Ok(()));
    assert_eq!(read_with(flights, option).column("back"), json!(["2024-01-15T21:00:00Z"]));
}
