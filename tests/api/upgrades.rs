//! The data folders and model files of every release so far, as `tests/fixtures/make.py` made them.

use std::{
    fs,
    path::{Path, PathBuf},
};

use reqwest::Method;
use serde_json::{Value, json};

use crate::app::{Home, TestApp, send, text};

fn copy_folder(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in from.read_dir().unwrap().map(Result::unwrap) {
        let (from, to) = (entry.path(), to.join(entry.file_name()));
        if from.is_dir() {
            copy_folder(&from, &to);
        } else {
            fs::copy(from, to).unwrap();
        }
    }
}

/// Whether `found` has all that `expected` has. Processors differ in the last digits of an `f32`.
fn agrees(found: &Value, expected: &Value) -> bool {
    match (found, expected) {
        (Value::Number(found), Value::Number(expected)) => {
            let (found, expected) = (found.as_f64().unwrap(), expected.as_f64().unwrap());
            (found - expected).abs() <= 1e-5 * expected.abs().max(1.0)
        }
        (Value::Array(found), Value::Array(expected)) => {
            found.len() == expected.len() && found.iter().zip(expected).all(|(a, b)| agrees(a, b))
        }
        (_, Value::Object(fields)) => fields.iter().all(|(key, value)| agrees(&found[key], value)),
        _ => found == expected,
    }
}

/// A server on a copy of a fixture's data, and what the fixture recorded in the file `record`.
fn open(folder: &Path, record: &str, options: &[&str]) -> (TestApp, Value) {
    let recorded: Value = serde_json::from_slice(&fs::read(folder.join(record)).unwrap()).unwrap();
    let home = Home::local();
    copy_folder(&folder.join("data"), &home.data_dir());
    let mut app = TestApp::at(&home, options);
    app.key = Some(text(&recorded["key"]));
    (app, recorded)
}

fn fixtures() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures")
}

/// The first fixture records one prediction of each model, in a form of its own.
#[tokio::test]
async fn opens_and_predicts_from_the_first_fixture() {
    let folder = fixtures().join("0.1.0");
    let (mut app, expected) = open(&folder, "expected.json", &[]);
    let key = app.key.take();
    app.get("/v1/models").await.problem(401, "unauthorized");
    app.key = key;
    let assert_predicts = async |model: &str, recorded: &Value| {
        let reply = app.predict(model, expected["rows"].clone()).await.json(200);
        assert!(agrees(&reply, &recorded["answers"]), "{folder:?}: {reply} is not {recorded}");
    };

    for (name, recorded) in expected["models"].as_object().unwrap() {
        assert_predicts(name, recorded).await;
        let model = app.get(&format!("/v1/models/{name}")).await.json(200);
        assert_eq!(model["algorithm"], recorded["algorithm"]);
        app.get(&format!("/v1/models/{name}/plots")).await.json(200);
        let job = text(&recorded["job"]);
        assert_eq!(app.job(&job).await["status"], "succeeded");
        app.get(&format!("/v1/jobs/{job}/history")).await.json(200);

        let file = fs::read(folder.join(format!("exports/{name}.json"))).unwrap();
        app.post(&format!("/v1/models/import?name=imported-{name}"), file).await.json(201);
        assert_predicts(&format!("imported-{name}"), recorded).await;
    }
    assert_predicts("linear@stable", &expected["models"]["linear"]).await;
    for list in ["models", "jobs"] {
        let found = app.get(&format!("/v1/{list}?task=regression&q=linear")).await.json(200);
        let items = found["items"].as_array().unwrap();
        assert!(items.iter().any(|it| it["name"] == "linear" || it["model"]["name"] == "linear"));
    }
    // What was the server's admin key still reaches all of it.
    app.post_json("/v1/projects", json!({"name": "new"})).await.json(201);

    let rows = app.get("/v1/datasets/houses/rows").await.json(200);
    assert_eq!(rows["items"][0], expected["first_row"]);
    let file = app.get("/v1/datasets/houses/file").await.text(200);
    app.post("/v1/datasets?extends=houses&name=twice", file).await.json(201);
    let once = rows["items"].as_array().unwrap();
    let added = app.get("/v1/datasets/houses").await.json(200)["rows"].clone();
    for first in [json!(0), added] {
        let path = format!("/v1/datasets/twice/rows?cursor={first}&limit={}", once.len());
        assert!(app.get(&path).await.json(200)["items"] == rows["items"], "from row {first}");
    }
    let queued = format!("/v1/jobs/{}?wait=100", text(&expected["queued_job"]));
    assert_eq!(app.get(&queued).await.json(200)["model"], json!({"name": "linear", "version": 2}));
}

/// A CSV answer's cells, as numbers where they are such.
fn cells(csv: &str) -> Value {
    let cell = |cell: &str| cell.parse::<f64>().map_or_else(|_| json!(cell), Value::from);
    csv.lines().map(|line| line.split(',').map(cell).collect::<Value>()).collect()
}

/// Sends `call` to the model `name`, and compares the reply with the one that the release gave.
async fn assert_answers(app: &TestApp, name: &str, bodies: &Value, call: &Value) {
    let path = format!("/v1/models/{name}/{}", text(&call["route"]));
    let body = text(&bodies[call["body"].as_u64().unwrap() as usize]);
    let request = app.request(Method::POST, &path).header("accept", text(&call["accept"]));
    let reply = send(request.body(body)).await;
    let (found, expected) = match call["reply"].as_str() {
        Some(csv) => (cells(&reply.text(200)), cells(csv)),
        None => (reply.json(200), call["reply"].clone()),
    };
    assert!(agrees(&found, &expected), "{path}: {found} is not {expected}");
}

async fn replay(folder: &Path) {
    let (app, recorded) = open(folder, "calls.json", &["--workers", "0"]);
    for (path, expected) in recorded["documents"].as_object().unwrap() {
        let found = app.get(path).await.json(200);
        assert!(agrees(&found, expected), "{path}: {found} is not {expected}");
    }
    for (name, model) in recorded["models"].as_object().unwrap() {
        for plot in model["plots"].as_array().unwrap() {
            app.get(&format!("/v1/models/{name}/plots/{}.svg", text(plot))).await.text(200);
        }
        // The model as it was stored, as it was exported then, and as it is exported now.
        let exports = [
            ("then", fs::read(folder.join(format!("exports/{name}.json"))).unwrap()),
            ("now", app.get(&format!("/v1/models/{name}/export")).await.bytes),
        ];
        for (when, file) in exports {
            app.post(&format!("/v1/models/import?name={name}-{when}"), file).await.json(201);
        }
        let bodies = &recorded["bodies"][text(&model["dataset"])];
        for call in model["answers"].as_array().unwrap() {
            for name in [name.clone(), format!("{name}-then"), format!("{name}-now")] {
                assert_answers(&app, &name, bodies, call).await;
            }
        }
    }

    // The queued job has the request of `dated`, so its dataset must still read as it did.
    let mut app = app.restart(&[]);
    app.key = Some(text(&recorded["key"]));
    let queued = format!("/v1/jobs/{}?wait=100", text(&recorded["queued_job"]));
    assert_eq!(app.get(&queued).await.json(200)["status"], "succeeded");
    let call = &recorded["models"]["dated"]["answers"][0];
    assert_answers(&app, "queued", &recorded["bodies"]["houses"], call).await;
}

#[tokio::test]
async fn gives_every_answer_and_document_that_a_release_recorded() {
    let paths = fixtures().read_dir().unwrap().map(|entry| entry.unwrap().path());
    let releases: Vec<_> = paths.filter(|path| path.join("calls.json").is_file()).collect();
    assert!(!releases.is_empty());
    for release in releases {
        replay(&release).await;
    }
}
