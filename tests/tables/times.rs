//! Durations, periods, and numbers that are dates.

use fitd::table::{
    ColumnType::{Category, Datetime, Number},
    Input, InputReader, Unused,
};
use serde_json::json;

use crate::rig::{advice, cells, file, lines, read, read_with, reads, refusal};

#[test]
fn durations_and_times_of_day_are_seconds() {
    for (spelling, seconds) in [
        ("01:40:19", json!(6019)),
        ("101:00:00", json!(363_600)),
        ("-0:00:30", json!(-30)),
        ("00:00:01,5", json!(1.5)),
        ("1:02.5", json!(62.5)),
        ("18:30", json!(66_600)),
        ("6:30 PM", json!(66_600)),
        ("12:05 a.m.", json!(300)),
        ("0 days 01:40:19", json!(6019)),
        ("-1 days +23:00:00", json!(-3600)),
        ("1 day, 2:00:00", json!(93_600)),
        ("1.02:00:00", json!(93_600)),
        ("1h 40m 19s", json!(6019)),
        ("2 hours 5 mins", json!(7500)),
        ("P0DT1H40M19S", json!(6019)),
        ("PT0.25S", json!(0.25)),
    ] {
        let dataset = reads(&[spelling, spelling], Number, json!([seconds, seconds]));
        assert_eq!(dataset.description.read_as.units["v"], "s");
    }
    reads(&["1h30m", "45m", "2h", "10 min"], Number, json!([5400, 2700, 7200, 600]));
    for labels in [["16:9", "4:3"], ["P1M", "P1Y"], ["12m", "14m"], ["P100", "PT5"], ["80s", "90s"]]
    {
        reads(&labels, Category, json!(labels));
    }
}

#[test]
fn the_column_tells_what_two_parts_are() {
    reads(&["1:02:03", "20:10"], Number, json!([3723, 1210]));
    reads(&["14:02:03", "20:10"], Number, json!([50_523, 72_600]));
    reads(&["45:10", "20:10"], Number, json!([2710, 1210]));
    assert_eq!(read("n,pace\n1,5:30\n2,6:00\n").column("pace"), json!([330, 360]));
    let open = reads(&["5:30", "6:00"], Number, json!([19_800, 21_600]));
    let stated =
        read_with(file(&["5:30", "6:00"]), &advice(&open.description.warnings[0].message)[0]);
    assert_eq!(
        stated.later("v", "v\n7:00\n1:00:00\n90\n2 min\n", ""),
        Ok(json!([420, 3600, 90, 120]))
    );
    reads(&["1.5", "12:30", "2", "4"], Number, json!([1.5, null, 2, 4]));
    refusal(read(file(&["5"])).later("v", "v\n01:00:00\n", ""), "durations");
    assert_eq!(read(file(&["5 min"])).later("v", "v\n01:00:00\n", ""), Ok(json!([60])));
}

#[test]
fn a_period_is_its_first_day() {
    for (spellings, day) in [
        (
            &[
                "1998 Q2", "1998-Q2", "1998q2", "Q2 1998", "Q2/1998", "2Q98", "Q2 98", "Q2'98",
                "1998M04", "1998 Apr",
            ][..],
            "1998-04-01",
        ),
        (&["2024-H2", "2024S2"], "2024-07-01"),
        (&["2024-W07", "2024W07", "W7 2024", "2024-W07-1", "2024-02-12/2024-02-18"], "2024-02-12"),
        (&["2020-W01"], "2019-12-30"),
    ] {
        reads(spellings, Datetime, json!(vec![day; spellings.len()]));
    }
    for label in ["2024-Q5", "2023-W53", "Q1_10", "1234M01", "S1 12"] {
        reads(&[label, label], Category, json!([label, label]));
    }
}

#[test]
fn a_month_with_a_short_year_is_told_from_a_day() {
    let months = json!(["2023-11-01", "2023-12-01", "2024-01-01", "2024-02-01", "2024-03-01"]);
    reads(&["Nov-23", "Dec-23", "Jan-24", "Feb-24", "Mar-24"], Datetime, months);
    reads(&["Mar-98"], Datetime, json!(["1998-03-01"]));
    let days = ["Jan-30", "Jan-31", "Feb-01", "Feb-02", "Feb-03"];
    reads(&days, Category, json!(days));
}

#[test]
fn numbers_are_dates_where_their_name_agrees() {
    let first = |name: &str, cells: [&str; 2]| {
        read(lines(&format!("n,{name}"), 2, |row| format!("{row},{}", cells[row])))
    };
    for (name, cells, time) in [
        ("date", ["20240315", "99991231"], "2024-03-15"),
        ("OrderDateKey", ["20240315", "0"], "2024-03-15"),
        ("month", ["202403", "202404"], "2024-03-01"),
        ("stamp_ts", ["20240315183000", "20240316000000"], "2024-03-15T18:30:00Z"),
        ("created_at", ["1710527400", "1710527401"], "2024-03-15T18:30:00Z"),
        ("timestamp", ["1710527400000", "1710527401000"], "2024-03-15T18:30:00Z"),
        ("time_ns", ["1710527400000000000", "1710527401000000123"], "2024-03-15T18:30:00Z"),
        ("ordered_on", ["45366", "45367"], "2024-03-15"),
        ("DUEDATE", ["45366", "45367.5"], "2024-03-15"),
    ] {
        let dataset = first(name, cells);
        assert_eq!(dataset.column(name)[0], time, "{name}");
        let later = dataset.later(name, format!("{name}\n{}\n{}\n", cells[0], cells[1]), "");
        assert_eq!(later, Ok(dataset.column(name)), "{name}");
    }
    for (name, cells) in [
        ("population", ["20240315", "20240316"]),
        ("date", ["20240315", "20241345"]),
        ("time", ["45366", "45367"]),
        ("week", ["202407", "202408"]),
        ("time_ns", ["1710527400", "1710527401"]),
        ("sales_to_date", ["45366", "45367"]),
        ("candidate", ["45366", "45367"]),
        ("created_by", ["1710527400", "1710527401"]),
    ] {
        assert_eq!(first(name, cells).profile(name).kind, Number, "{name}");
    }
    assert_eq!(first("date", ["20240315", "99991231"]).column("date")[1], "9999-12-31");
    let late = read(lines("n,date", 60_000, |_| "1,20240315".to_owned()) + "1,7\n");
    assert_eq!(late.profile("date").max, Some(20_240_315.0));
}

#[test]
fn a_counter_of_time_is_no_identifier() {
    let dataset = read(lines("month,t,week_no,study_day,row,order_id", 60, |row| {
        vec![(row + 1).to_string(); 6].join(",")
    }));
    let unused = Vec::from_iter(dataset.description.columns.iter().map(|column| column.unused));
    assert_eq!(
        unused,
        [None, None, None, None, Some(Unused::Identifier), Some(Unused::Identifier)]
    );
}

#[test]
fn a_job_that_changes_a_type_gets_later_rows_as_the_dataset_had_them() {
    let dataset = read("date,slot\n20240315,09:00\n20240316,13:00\n");
    let inputs = [("date", Number), ("slot", Category)]
        .map(|(name, kind)| Input { name: name.to_owned(), kind });
    let reader = InputReader::new(&inputs, &dataset.description.read_as);
    let row = br#"{"date": 20240315, "slot": "09:00"}"#;
    let (table, _) = reader.read(row, &Default::default(), &Default::default()).unwrap();
    assert_eq!(cells(&table)[1], json!([1_710_460_800, "32400"]));
}

#[test]
fn a_two_digit_year_of_birth_is_not_in_the_future() {
    let file = "Birth date,due\n15/03/55,15/03/55\n29 Feb 68,29 Feb 68\n31/12/05,31/12/05\n\
                15/03/2055,15/03/2055\n";
    let dataset = read(file);
    let [births, others] = [["1955-03-15", "1968-02-29"], ["2055-03-15", "2068-02-29"]]
        .map(|[first, second]| json!([first, second, "2005-12-31", "2055-03-15"]));
    assert_eq!(
        [dataset.column("Birth date"), dataset.column("due")],
        [births.clone(), others.clone()]
    );
    assert_eq!(dataset.later("Birth date", file, "").unwrap(), births);
    assert_eq!(read_with(file, r#"columns={"due":{"past":true}}"#).column("due"), births);
    assert_eq!(dataset.in_format_1().later("Birth date", file, "").unwrap(), others);
}
