//! An imported file is untrusted: whatever is done to one, it is refused or it is harmless.

use std::panic::{AssertUnwindSafe, catch_unwind};

use base64::{Engine, engine::general_purpose::STANDARD};
use fitd::{
    compute::{Context, Rng},
    model::PredictOptions,
    plot::{Subject, svg},
    problem::{Code, Result},
    table::{InputReader, Limits, ReadOptions},
    train::{self, Evidence, ModelFile},
};
use rand::{RngExt, seq::IndexedRandom};
use serde_json::{Value, json};

use crate::rig::{Data, csv, merged, normal, try_predict};

/// Per kind of model. `FITD_MUTATIONS` asks for more.
const MUTATIONS: u64 = 250;

/// Made-up rows. `shop` has enough levels to be sparse when there are 1,300 of them.
fn table(rows: usize) -> String {
    csv("a,b,kind,shop,day,note,amount,flag,grade", rows, |row, rng| {
        let (a, b) = (normal(rng), normal(rng));
        let amount = (a - b / 2.0 + (row % 4) as f64 / 2.0).exp();
        let b = if row % 7 == 2 { String::new() } else { b.to_string() };
        let kind = ["red", "green", "blue", ""][row % 4];
        let day = format!("2024-{:02}-{:02}", row % 12 + 1, row % 28 + 1);
        let note = format!("{} parcel of {} things", ["late", "early"][row % 2], row % 9);
        let flag = if amount > 2.0 { "no" } else { "yes" };
        let grade = ["low", "mid", "top"][(amount as usize).min(2)];
        format!("{a},{b},{kind},s{},{day},{note},{amount},{flag},{grade}", row % 260)
    })
}

fn exported(request: Value, rows: usize) -> Value {
    let request = merged(&json!({"features": ["a", "b", "kind"]}), &request);
    let trained = Data::new(&table(rows)).train(request);
    let file = ModelFile::new("made-up".to_owned(), trained.model, trained.report);
    serde_json::from_slice(&file.to_bytes()).unwrap()
}

fn read(file: &Value) -> Result<ModelFile> {
    ModelFile::read(file.to_string().as_bytes())
}

/// Does all that a server can do with an imported model, and returns how much of it was refused.
fn exercise(file: &ModelFile, rows: &str) -> usize {
    let ModelFile { model, report, .. } = file;
    let plain = PredictOptions::default();
    let mut outcomes = vec![try_predict(model, rows, plain).map(drop)];
    if model.target().is_some() {
        let intervals = model.classes().is_empty().then_some(0.9);
        for options in
            [PredictOptions { explain: Some(true), ..plain }, PredictOptions { intervals, ..plain }]
        {
            outcomes.push(try_predict(model, rows, options).map(drop));
        }
        let reader = InputReader::new(&train::evaluation_inputs(model).unwrap(), &model.read_as);
        let read = reader.read(rows.as_bytes(), &ReadOptions::default(), &Limits::default());
        let scored = read.and_then(|(table, _)| train::evaluate(model, &table, &Context::new(0)));
        outcomes.push(scored.map(drop));
    }
    let evidence = Evidence::default();
    let subject = Subject::model(model, report, &evidence, &[]);
    for plot in subject.list() {
        let figure = subject.figure(plot.name);
        outcomes.push(figure.map(|figure| drop(svg::render(&figure, svg::DEFAULT_WIDTH))));
    }
    if let Err(problem) = model.to_onnx("made-up") {
        assert_eq!(problem.code, Code::UnsuitableData, "{problem}");
    }
    ModelFile::read(&file.to_bytes()).map(drop).expect("what is accepted can be loaded again");
    let refusals = outcomes.into_iter().filter_map(Result::err);
    refusals.inspect(|problem| assert_eq!(problem.status, 422, "{problem}")).count()
}

/// The JSON pointer of every part, but of only the ends of each list.
fn places(value: &Value, path: &str, found: &mut Vec<String>) {
    let mut visit = |key: &str, part| {
        let path = format!("{path}/{}", key.replace('~', "~0").replace('/', "~1"));
        places(part, &path, found);
        found.push(path);
    };
    match value {
        Value::Array(items) => (0..items.len())
            .filter(|&at| at == 0 || at + 1 == items.len())
            .for_each(|at| visit(&at.to_string(), &items[at])),
        Value::Object(fields) => fields.iter().for_each(|(key, part)| visit(key, part)),
        _ => {}
    }
}

fn mutate_packed(bytes: &mut Vec<u8>, rng: &mut Rng) {
    let at = rng.random_range(0..bytes.len());
    let odd = *[f64::NAN, f64::INFINITY, f64::MAX, -1e300, 1e38, 5e-324, 0.0].choose(rng).unwrap();
    let mut overwrite = |new: &[u8]| {
        let start = at - at % new.len();
        bytes[start..].iter_mut().zip(new).for_each(|(byte, new)| *byte = *new);
    };
    match rng.random_range(0..7) {
        0 => overwrite(&odd.to_le_bytes()),
        1 => overwrite(&(odd as f32).to_le_bytes()),
        2 => overwrite(&[rng.random()]),
        3 => overwrite(&[*[0, 1, 2, 3, 5, 8, 11, 254, 255].choose(rng).unwrap()]),
        4 => bytes.truncate(at - at % 8),
        5 => bytes.extend_from_within(..),
        _ => *bytes = odd.to_le_bytes().into_iter().cycle().take(bytes.len()).collect(),
    }
}

/// Mostly keeps the part's type, so that the change gets past the parser.
fn mutate(part: &mut Value, rng: &mut Rng) {
    let words = json!([
        "",
        "a",
        "amount",
        "<b>\u{0}",
        "number",
        "category",
        "text",
        "datetime",
        "sparse",
        "codes",
        "indicators",
        "contrasts",
        "logit",
        "softmax",
        "one_vs_all",
        "identity",
        "swapped",
        "add",
        "days",
        "hour",
        "diagonal",
        "full",
        "unused",
        "blend",
        "ica",
        "tanh"
    ]);
    let mut any = |choices: Value| choices.as_array().unwrap().choose(rng).unwrap().clone();
    let misfit = any(json!([null, 0, -1, 0.5, "", "x", true, [], {}, [[]]]));
    let whole = any(json!([0, 1, 2, 3, 4, 255, 256, 65_536, u32::MAX, u64::MAX]));
    let real = any(json!([0.0, -1.0, 1.0, 2.0, 5e-324, 1e-300, 1e300, f64::MAX, f64::MIN]));
    let word = any(words);
    match part {
        _ if rng.random_ratio(1, 10) => *part = misfit,
        Value::Null => *part = [whole, real, word].choose(rng).unwrap().clone(),
        Value::Bool(flag) => *flag = !*flag,
        Value::Number(number) => *part = if number.is_f64() { real } else { whole },
        Value::String(text) => match STANDARD.decode(&text) {
            Ok(mut bytes) if bytes.len() > 6 => {
                mutate_packed(&mut bytes, rng);
                *text = STANDARD.encode(bytes);
            }
            _ => *part = word,
        },
        Value::Array(items) => match rng.random_range(0..4) {
            0 => items.clear(),
            1 => drop(items.pop()),
            2 => items.reverse(),
            _ => items.extend(items.first().cloned()),
        },
        Value::Object(fields) => {
            let dropped = fields.keys().collect::<Vec<_>>().choose(rng).map(|key| (*key).clone());
            fields.retain(|key, _| Some(key) != dropped.as_ref());
        }
    }
}

fn any_change_is_refused_or_harmless(request: Value, training_rows: usize) {
    let (file, rows) = (exported(request, training_rows), table(9));
    assert_eq!(exercise(&read(&file).unwrap(), &rows), 0);
    let parts = ["/model/members", "/model", "/report"].map(|root| {
        let mut found = Vec::new();
        places(file.pointer(root).unwrap(), root, &mut found);
        found
    });
    let count = std::env::var("FITD_MUTATIONS").map_or(MUTATIONS, |count| count.parse().unwrap());
    let mut accepted = 0;
    for seed in 0..count {
        let (mut changed, mut changes) = (file.clone(), Vec::new());
        let rng = &mut Context::new(seed).rng(0);
        let near = parts.choose(rng).unwrap();
        for _ in 0..rng.random_range(1..=2) {
            let place = near.choose(rng).unwrap();
            if let Some(part) = changed.pointer_mut(place) {
                mutate(part, rng);
                changes.push(format!("{place} = {:.200}", part.to_string()));
            }
        }
        let attempt = || match read(&changed) {
            Ok(file) => {
                exercise(&file, &rows);
                accepted += 1;
            }
            Err(problem) => assert_eq!(problem.code, Code::UnreadableFile),
        };
        assert!(catch_unwind(AssertUnwindSafe(attempt)).is_ok(), "seed {seed}: {changes:#?}");
    }
    assert!((count / 10..count * 9 / 10).contains(&accepted), "{accepted} of {count} are accepted");
}

macro_rules! mutations {
    ($($name:ident($rows:literal): $request:tt,)*) => {
        mod any_change_is_refused_or_harmless {$(
            #[test]
            fn $name() {
                super::any_change_is_refused_or_harmless(serde_json::json!($request), $rows);
            }
        )*}
    };
}

mutations! {
    linear(60): {"algorithm": "linear", "target": "amount", "degree": 2, "derive": {"c": "a / (1 + b^2)"}, "target_transform": "log", "learning_curve": true},
    sparse(1300): {"algorithm": "linear", "target": "amount", "features": ["shop"], "params": {"lambda": 1}},
    text_and_dates(90): {"algorithm": "logistic", "target": "flag", "features": ["day", "note"], "types": {"note": "text"}, "search": {"lambda": [1, 10]}},
    one_vs_all(60): {"algorithm": "logistic", "target": "grade", "params": {"multiclass": "one_vs_all", "lambda": 1}},
    network(60): {"algorithm": "neural_network", "target": "grade", "params": {"hidden": [4], "epochs": 3}},
    boosting(90): {"algorithm": "boosting", "target": "amount", "params": {"trees": 3, "min_rows_per_leaf": 2}},
    forest(60): {"algorithm": "forest", "target": "grade", "params": {"trees": 3}},
    linear_svm(60): {"algorithm": "svm", "target": "flag", "positive": "no", "params": {"kernel": "linear"}},
    gaussian_svm(60): {"algorithm": "svm", "target": "grade", "params": {"kernel": "gaussian"}},
    kmeans(60): {"algorithm": "kmeans", "features": ["a", "note"], "types": {"note": "text"}},
    gaussian_mixture(60): {"algorithm": "gaussian_mixture", "params": {"k": 2}},
    ica(60): {"algorithm": "ica", "params": {"components": 2}},
    pca(60): {"algorithm": "pca"},
}

/// Each of these is well formed, but would ask for far more than its size, or give wrong answers.
#[test]
fn refuses_what_no_training_could_make() {
    let file =
        exported(json!({"algorithm": "forest", "target": "grade", "params": {"trees": 2}}), 60);
    let member = &file["model"]["members"][0];
    let repeated = |part: &Value, count| json!(vec![part; count]);
    let nested = (0..40).fold(json!(0), |inner, _| json!([inner]));
    let trial =
        json!({"algorithm": "forest", "params": {}, "status": "", "metric": "", "chosen": false});
    for (parent, field, value, complaint) in [
        ("/model", "format_version", json!(99), "format version is 99"),
        ("/model", "members", repeated(member, 2), "weights"),
        ("/model", "members", repeated(&merged(member, &json!({"weight": 0.01})), 100), "weights"),
        ("/model/inputs/0", "name", json!("a\u{0}"), "name"),
        ("/model/inputs/0", "name", json!("grade"), "same name"),
        ("/model/read_as", "missing", repeated(&json!("1"), 40_000), "too long"),
        ("/model/goal/classification/classes", "values", json!([1, "1", 2]), "classes"),
        ("/model/goal/classification/classes", "threshold", json!(7), "classes"),
        ("/model/members/0/features/numbers/1", "source", json!({"input": 0}), "features"),
        ("/model/members/0/features/numbers/0", "fil", json!(1), "numbers[0].fil"),
        ("/model/members/0/learner/forest", "log_odds", json!(true), "goal"),
        ("/report", "algorithm", json!("ica"), "report.algorithm"),
        ("/report", "params", json!({"trees": nested}), "nests"),
        ("/report", "leaderboard", repeated(&trial, 3000), "report.leaderboard"),
        ("/report/metrics/train", "confusion", json!([[1], [], [2, 3]]), "report.metrics"),
    ] {
        let mut changed = file.clone();
        changed.pointer_mut(parent).unwrap()[field] = value;
        let detail = read(&changed).map(drop).expect_err(field).detail;
        assert!(detail.contains(complaint), "{parent}/{field}: {detail}");
    }
}

#[test]
fn a_damaged_tree_is_refused_or_harmless() {
    let mut rng = Context::new(0).rng(0);
    for algorithm in ["forest", "boosting"] {
        let params = json!({"trees": 1, "min_rows_per_leaf": 2});
        let file =
            exported(json!({"algorithm": algorithm, "target": "grade", "params": params}), 60);
        let tree = format!("/model/members/0/learner/{algorithm}/trees/0");
        let bytes = STANDARD.decode(file.pointer(&tree).unwrap().as_str().unwrap()).unwrap();
        let mut refused = 0;
        for _ in 0..200 {
            let (mut bytes, mut damaged) = (bytes.clone(), file.clone());
            let at = rng.random_range(0..bytes.len());
            bytes[at] = rng.random::<u8>() >> rng.random_range(0..8);
            *damaged.pointer_mut(&tree).unwrap() = STANDARD.encode(bytes).into();
            match read(&damaged) {
                Ok(accepted) => assert_eq!(exercise(&accepted, &table(8)), 0),
                Err(_) => refused += 1,
            }
        }
        assert!((20..200).contains(&refused), "{algorithm}: {refused}");
    }
}

#[test]
fn refuses_an_ensemble_whose_parts_do_not_fit_together() {
    let params = json!({"trees": 9, "min_rows_per_leaf": 2});
    let file = exported(json!({"algorithm": "forest", "target": "amount", "params": params}), 60);
    let leaf = [0, 1, 0, 0, 0, 0];
    let chain =
        |depth: usize| STANDARD.encode([[3, 1].repeat(depth), leaf.repeat(depth + 1)].concat());
    let with = |field: &str, value| {
        let mut changed = file.clone();
        changed["model"]["members"][0]["learner"]["forest"][field] = value;
        read(&changed)
    };
    assert!(with("trees", json!([chain(128)])).is_ok());
    for (field, value) in [
        ("trees", json!([chain(129)])),
        ("trees", json!([""])),
        ("classes", json!(3)),
        ("log_odds", json!(true)),
        ("base", json!([])),
        ("scale", json!(1e308)),
        ("axes", json!(["unused"])),
    ] {
        assert!(with(field, value).is_err(), "{field}");
    }
}

#[test]
fn counts_values_before_it_holds_them() {
    let crowd = format!(r#"{{"report": {{"params": {{"x": [{}0]}}}}}}"#, "0,".repeat(5_000_000));
    let detail = ModelFile::read(crowd.as_bytes()).map(drop).unwrap_err().detail;
    assert!(detail.contains("JSON values"), "{detail}");

    let mut file = exported(json!({"algorithm": "pca"}), 30);
    file["name"] = json!("\\\"[{".repeat(100));
    assert_eq!(read(&file).unwrap().name, file["name"], "brackets in a string are text");
}

#[test]
fn what_is_exported_can_be_imported() {
    let long = |row: usize| ["a", "b"][row % 2].repeat(5000);
    let data = Data::new(&csv("x,y", 40, |row, rng| format!("{},{}", normal(rng), long(row))));
    let trained = data.train(json!({"algorithm": "logistic", "target": "y"}));
    let mut file = ModelFile::new("made-up".to_owned(), trained.model, trained.report);
    assert_eq!(ModelFile::read(&file.to_bytes()).unwrap().model.classes()[1], long(1));

    // A model of very many categories has this many short values.
    file.report.inputs[0].levels = vec!["a".to_owned(); 6_000_000];
    assert_eq!(ModelFile::read(&file.to_bytes()).unwrap().report.inputs[0].levels.len(), 6_000_000);
}
