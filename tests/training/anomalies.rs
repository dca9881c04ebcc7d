//! Finding unusual rows, in made-up orders with planted slips.

use fitd::{
    compute::Context,
    model::{Model, PredictOptions},
    problem::Code,
    table::{InputReader, Limits, ReadOptions},
    train::{self, Inputs, ModelFile, ShareSource, StrangeRow, Trained, VerdictCode},
};
use rand::RngExt;
use serde_json::{Value, json};

use crate::rig::{Data, csv, findings, merged, normal, predict, request, try_predict};

const HEADER: &str = "placed,shipped,city,currency,units,weight,price";

/// Weight follows units, currency follows city, and a tenth of the weights are missing.
fn orders(rows: usize, year: usize) -> Vec<Vec<String>> {
    let file = csv(HEADER, rows, |_, rng| {
        let (month, day) = (rng.random_range(1..=12), rng.random_range(1..=22));
        let (hour, wait) = (rng.random_range(9..18), rng.random_range(1..=5));
        let place = ["Oslo,NOK", "Lyon,EUR", "Leeds,GBP"][rng.random_range(0..3)];
        let units = rng.random_range(1..=60);
        let weight = format!("{:.1}", 2.0 * f64::from(units) + 10.0 + normal(rng));
        let weight = if rng.random_bool(0.1) { "" } else { &weight };
        format!(
            "{year}-{month:02}-{day:02} {hour:02}:30:00,{year}-{month:02}-{:02} 12:00:00,{place},{units},{weight},{:.2}",
            day + wait,
            50.0 + 8.0 * normal(rng)
        )
    });
    file.lines().skip(1).map(|line| line.split(',').map(str::to_owned).collect()).collect()
}

fn file(header: &str, rows: &[Vec<String>]) -> String {
    rows.iter().fold(format!("{header}\n"), |file, row| file + &row.join(",") + "\n")
}

/// Spoils one row for each entry, from row 1 on, and gives the column that each should be blamed on.
fn plant(rows: &mut [Vec<String>]) -> Vec<&'static [&'static str]> {
    type Slip = (&'static [&'static str], &'static [(usize, &'static str)]);
    let slips: [Slip; 7] = [
        (&["price"], &[(6, "5000")]),
        (&["price"], &[(6, "150")]),
        (&["city"], &[(2, "Olso")]),
        (&["price"], &[(6, "")]),
        (&["units", "weight"], &[(4, "8"), (5, "120")]),
        (&["placed"], &[(0, "2024-03-05 03:30:00"), (1, "2024-03-08 12:00:00")]),
        (
            &["days from placed to shipped"],
            &[(0, "2024-03-20 10:30:00"), (1, "2024-03-02 12:00:00")],
        ),
    ];
    for (row, (_, cells)) in rows.iter_mut().zip(slips) {
        cells.iter().for_each(|&(column, cell)| row[column] = cell.to_owned());
    }
    slips.map(|(columns, _)| columns).into()
}

#[test]
fn a_cell_that_could_not_be_read_is_not_called_empty() {
    let mut rows = orders(400, 2024);
    (rows[0][6], rows[1][6]) = ("12O.50".to_owned(), String::new());
    let listed = trained(&file(HEADER, &rows), json!({})).evidence.strangest;
    let message = |row| &listed.iter().find(|it| it.row == row).unwrap().reasons[0].message;
    assert!(
        message(1).starts_with("`price` is \"12O.50\" and could not be read"),
        "{}",
        message(1)
    );
    assert!(message(2).starts_with("`price` is empty;"), "{}", message(2));
}

fn trained(file: &str, fields: Value) -> Trained {
    Data::new(file).train(merged(&json!({"task": "anomaly"}), &fields))
}

fn flagged_share(model: &Model, rows: &str) -> f64 {
    let flags = predict(model, rows)["predictions"].as_array().unwrap().clone();
    flags.iter().filter(|flag| **flag == true).count() as f64 / flags.len() as f64
}

#[test]
fn finds_planted_slips_and_names_their_columns() {
    let mut rows = orders(1000, 2024);
    let blamed = plant(&mut rows);
    let Trained { evidence, report, model, .. } = trained(&file(HEADER, &rows), json!({}));
    assert_eq!(report.anomaly.as_ref().unwrap().flagged, 10);
    let again = predict(&model, &file(HEADER, &rows[..blamed.len()]));
    for (row, columns) in blamed.into_iter().enumerate() {
        let found = evidence.strangest.iter().find(|it| it.row == row as u64 + 1).unwrap();
        assert!(found.flagged && columns.contains(&&*found.reasons[0].column), "{found:?}");
        assert!(found.reasons[0].usual.is_some(), "{found:?}");
        assert_eq!(again["scores"][row], found.score);
    }
    assert_eq!(evidence.strangest[0].reasons[0].value, 5000.0);
    // The report travels with an export.
    assert!(!serde_json::to_string(&report.anomaly).unwrap().contains("is 5000"));
    ModelFile::read(&ModelFile::new("orders".into(), model, report).to_bytes()).unwrap();
}

#[test]
fn an_amount_is_strange_for_its_own_kind_whatever_the_other_columns() {
    let header = "day,person,kind,amount";
    let claims = |rows: usize| {
        csv(header, rows, |_, rng| {
            let kinds = [("taxi", 25.0), ("meal", 35.0), ("hotel", 160.0), ("flight", 450.0)];
            let (kind, usual) = kinds[rng.random_range(0..4)];
            let (month, day) = (rng.random_range(1..=12), rng.random_range(1..=28));
            let (person, amount) = (rng.random_range(0..16), usual * (0.25 * normal(rng)).exp());
            format!("2025-{month:02}-{day:02},person {person},{kind},{amount:.2}")
        })
    };
    let found = trained(&(claims(3000) + "2025-03-04,person 1,taxi,480\n"), json!({}));
    let StrangeRow { row, reasons, .. } = &found.evidence.strangest[0];
    assert_eq!(*row, 3001);
    let opening = "`amount` is 480; most rows whose `kind` is \"taxi\" have 1";
    assert!(reasons[0].message.starts_with(opening), "{}", reasons[0].message);
    let new = |cells: &str| format!("{header}\n2026-01-05,person 2,{cells}\n");
    for (cells, share) in
        [("taxi,250", 1.0), ("meal,400", 1.0), ("taxi,40", 0.0), ("flight,480", 0.0)]
    {
        assert_eq!(flagged_share(&found.model, &new(cells)), share, "{cells}");
    }
}

#[test]
fn later_rows_are_flagged_as_often_as_training_rows() {
    let later = orders(1001, 2026);
    let with_gaps = Vec::from_iter(later.iter().filter(|row| row[5].is_empty()).cloned());
    for (rows, algorithm) in
        [(150, "auto"), (600, "auto"), (150, "isolation_forest"), (150, "nearest_neighbours")]
    {
        let fields = json!({"algorithm": algorithm, "share": 0.1});
        let model = trained(&file(HEADER, &orders(rows, 2024)), fields).model;
        let share = flagged_share(&model, &file(HEADER, &later));
        assert!((0.05..0.18).contains(&share), "{algorithm} on {rows}: {share}");
        if algorithm == "auto" {
            let share = flagged_share(&model, &file(HEADER, &with_gaps));
            assert!(share < 0.35, "gaps, on {rows}: {share}");
        }
    }
}

#[test]
fn only_who_may_read_the_report_is_told_what_is_usual() {
    let model = trained(&file(HEADER, &orders(200, 2024)), json!({})).model;
    let mut rows = orders(2, 2024);
    rows[0][2] = "Paris".to_owned();
    let [told, untold] = [true, false].map(|shows_ranges| {
        let options = PredictOptions { explain: Some(true), shows_ranges, ..Default::default() };
        try_predict(&model, &file(HEADER, &rows), options).unwrap()
    });
    assert_eq!((&told["predictions"][0], &told["warnings"]), (&json!(true), &json!([])));
    assert_eq!(told["explanations"][0]["reasons"][0]["usual"].as_array().unwrap().len(), 3);
    let plain = json!({"column": "city", "value": "Paris", "message": "`city` is \"Paris\", which is rare."});
    assert_eq!(untold["explanations"][0]["reasons"][0], plain);
}

#[test]
fn a_common_code_for_no_reading_is_not_called_usual() {
    let rows = csv("a,b", 300, |row, rng| {
        format!("{:.3},{:.3}", if row < 12 { -200.0 } else { normal(rng) }, normal(rng))
    });
    let reason = &trained(&rows, json!({})).evidence.strangest[0].reasons[0];
    assert!(reason.message.starts_with("`a` is −200; most rows have −"), "{reason:?}");
    assert!(reason.usual.as_ref().unwrap()[0].as_f64() > Some(-4.0), "{reason:?}");
}

#[test]
fn a_text_is_strange_for_rare_words_and_is_blamed_only_then() {
    let invoices = |rows| {
        csv("memo,amount", rows, |row, rng| {
            let what = ["Paper supplies", "Laptop repair", "Travel costs"][rng.random_range(0..3)];
            let place = ["the north office", "our warehouse"][rng.random_range(0..2)];
            format!("{what} for {place} order {},{:.2}", 1000 + row, 50.0 + 8.0 * normal(rng))
        })
    };
    let file = invoices(400) + "Gift cards for a casino weekend,50\n,50\n";
    let Trained { model, evidence, report, .. } = trained(&file, json!({}));
    let blames_memo =
        |row: &&StrangeRow| row.reasons.iter().any(|it| it.message.ends_with("rare."));
    assert!(evidence.strangest.iter().filter(blames_memo).map(|it| it.row).eq([401]));
    assert!(evidence.strangest[..2].iter().all(|it| it.row > 400));
    let model =
        ModelFile::read(&ModelFile::new("memos".into(), model, report).to_bytes()).unwrap().model;
    assert_eq!(flagged_share(&model, "memo,amount\nKernel panic and core dumped,50\n"), 1.0);
    assert!(flagged_share(&model, &invoices(500)) < 0.03);
}

#[test]
fn copies_of_a_strange_row_are_flagged_together() {
    let rows = csv("a,b", 300, |row, rng| match row {
        ..8 => "40,40".to_owned(),
        _ => format!("{},{}", normal(rng), normal(rng)),
    });
    let report = trained(&rows, json!({})).report;
    assert_eq!((report.anomaly.unwrap().flagged, &*report.warnings[0].code), (8, "tied_scores"));
}

/// Every 25th row is shifted by `shift` in two of its columns, and `mark` labels each row.
fn cases(rows: usize, shift: f64, mark: impl Fn(usize, bool) -> &'static str) -> String {
    csv("a,b,c,known", rows, |row, rng| {
        let (is_case, sign) = (row % 25 == 0, if rng.random_bool(0.5) { 1.0 } else { -1.0 });
        let [a, b, c] = [shift, sign * shift, 0.0].map(|by| normal(rng) + by * f64::from(is_case));
        format!("{a:.4},{b:.4},{c:.4},{}", mark(row, is_case))
    })
}

fn marked(_: usize, is_case: bool) -> &'static str {
    if is_case { "1" } else { "0" }
}

#[test]
fn half_of_the_cases_are_enough_to_set_the_share() {
    let rows = cases(800, 5.0, |row, is_case| if is_case && row % 2 == 0 { "fraud" } else { "" });
    let found = trained(&rows, json!({"target": "known"}));
    let (summary, held_out) =
        (found.report.anomaly.as_ref().unwrap(), found.report.metrics.validation.as_ref().unwrap());
    assert_eq!((summary.share_from, findings(&found)), (ShareSource::KnownCases, vec!["sound"]));
    assert!((0.028..0.05).contains(&summary.share), "{summary:?}");
    assert!(held_out.auc > Some(0.97) && held_out.recall > Some(0.8), "{held_out:?}");
    assert_eq!(summary.reference_rows, 784);
}

#[test]
fn cases_that_are_like_other_rows_choose_nothing() {
    // Every other row is a case, so that a small bias would show. Many columns would bring one.
    let header = Vec::from_iter((0..30).map(|column| format!("x{column}"))).join(",") + ",known";
    let rows = csv(&header, 400, |row, rng| {
        (0..30).map(|_| format!("{:.3},", normal(rng))).collect::<String>() + &(row % 2).to_string()
    });
    let found = trained(&rows, json!({"target": "known"}));
    let area = found.report.metrics.validation.as_ref().unwrap().auc.unwrap();
    assert!((area - 0.5).abs() < 0.07, "{area}");
    assert_eq!(findings(&found), ["no_signal"]);
    assert_eq!(found.report.anomaly.unwrap().share_from, ShareSource::Default);
    assert_eq!(found.report.members.len(), 2);
}

#[test]
fn reads_marks_as_people_write_them() {
    let values = |[case, ordinary, rest]: [&'static str; 3], fields: Value| {
        let rows = cases(100, 5.0, |row, is_case| {
            if is_case {
                case
            } else if row == 1 {
                ordinary
            } else {
                rest
            }
        });
        let request = merged(&json!({"algorithm": "isolation_forest", "target": "known"}), &fields);
        let found = Data::new(&rows).run(&request, None, &Context::new(0));
        found.map(|it| it.report.anomaly.unwrap().known_cases.unwrap().values.join("+"))
    };
    for marks in [
        ["1", "0", ""],
        ["Fraud", "OK", ""],
        ["x", "", "NA"],
        ["no", "yes", "yes"],
        ["-1", "1", "1"],
        ["theft", "none", "none"],
        ["fraud", "pending", "ok"],
        ["confirmed", "false alarm", "not checked"],
        ["Fraud", "No fraud", ""],
    ] {
        assert_eq!(values(marks, json!({})).unwrap(), marks[0]);
    }
    assert_eq!(values(["", "", ""], json!({})).unwrap(), "");
    let unclear = ["red", "green", ""];
    assert_eq!(values(unclear, json!({})).unwrap_err().field.unwrap(), "positive");
    assert_eq!(values(unclear, json!({"positive": "red"})).unwrap(), "red");
    assert_eq!(values(unclear, json!({"positive": "blue"})).unwrap_err().code, Code::InvalidField);
}

#[test]
fn evaluating_tells_a_model_that_holds_from_one_that_does_not() {
    let Trained { model, report, .. } =
        trained(&cases(500, 4.0, marked), json!({"target": "known"}));
    let reader =
        InputReader::new(&train::assessment_inputs(&model).unwrap().unwrap(), &model.read_as);
    let verdict = |rows: String| {
        let (table, _) =
            reader.read(rows.as_bytes(), &ReadOptions::default(), &Limits::default()).unwrap();
        let against = (Default::default(), report.metrics.validation.as_ref());
        train::assess(&model, against, &Context::new(0), &mut |take| take(&table))
            .unwrap()
            .verdict
            .code
    };
    assert_eq!(
        verdict(cases(501, 4.0, |_, is_case| if is_case { "true" } else { "false" })),
        VerdictCode::Holds
    );
    assert_eq!(verdict(cases(501, 0.0, marked)), VerdictCode::Worse);
    assert_eq!(verdict(cases(50, 4.0, |_, _| "0")), VerdictCode::Inconclusive);
}

#[test]
fn versions_are_compared_on_cases_that_are_new_to_both() {
    let [old, new] = [300, 400].map(|rows| Data::new(&cases(rows, 4.0, marked)));
    let fields = json!({"task": "anomaly", "target": "known"});
    let blind = old.train(merged(&fields, &json!({"features": ["c"]}))).model;
    let (request, version) = (request(&fields).unwrap(), new.train(fields));
    let inputs = Inputs { request: &request, dataset: new.dataset(), validation: None };
    let compare = |earlier: &Data| {
        train::compare(inputs, &version, &blind, Some(earlier.dataset()), &Context::new(0))
    };
    let found = compare(&old).unwrap();
    assert!(found.new < 0.02 && found.current > 0.25);
    assert!(compare(&new).is_err());
}

#[test]
fn refuses_what_does_not_apply() {
    let data = Data::new(&cases(200, 4.0, marked));
    for (field, fields) in [
        ("share", json!({"task": "anomaly", "share": 5})),
        ("share", json!({"target": "known", "share": 0.1})),
        ("target", json!({"task": "anomaly", "target": "a"})),
        ("positive", json!({"task": "anomaly", "positive": 1})),
        ("weights", json!({"task": "anomaly", "weights": "a"})),
        ("validation", json!({"task": "anomaly", "validation": {"folds": 3}})),
        ("algorithm", json!({"task": "anomaly", "algorithm": "kmeans"})),
        ("params.trees", json!({"algorithm": "isolation_forest", "params": {"trees": 0}})),
    ] {
        assert_eq!(data.refusal(fields).field.unwrap(), field);
    }
}

#[test]
fn a_time_limit_leaves_rows_unscored_and_says_so() {
    let fields = json!({"algorithm": "isolation_forest", "params": {"trees": 5}, "time_limit_s": 1e-9, "exclude": ["known"]});
    let report = trained(&cases(12_000, 4.0, marked), fields).report;
    assert!((3000..7000).contains(&report.metrics.train.rows));
    assert_eq!(report.warnings[0].code, "time_limit");
}
