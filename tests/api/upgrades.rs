//! The data folders and model files of every release so far, as `tests/fixtures/make.py` made them.

use std::{fs, path::Path};

use serde_json::{Value, json};

use crate::app::{Home, TestApp, text};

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

async fn check_release(folder: &Path) {
    let expected: Value =
        serde_json::from_slice(&fs::read(folder.join("expected.json")).unwrap()).unwrap();
    let home = Home::local();
    copy_folder(&folder.join("data"), &home.data_dir());
    let mut app = TestApp::at(&home, &[]);
    app.get("/v1/models").await.problem(401, "unauthorized");
    app.key = Some(text(&expected["key"]));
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
    app.get("/v1/models").await.json(200);

    let rows = app.get("/v1/datasets/houses/rows").await.json(200);
    assert_eq!(rows["items"][0], expected["first_row"]);
    app.get("/v1/datasets/houses/file").await.text(200);
    let queued = format!("/v1/jobs/{}?wait=100", text(&expected["queued_job"]));
    assert_eq!(app.get(&queued).await.json(200)["model"], json!({"name": "linear", "version": 2}));
}

#[tokio::test]
async fn opens_and_predicts_from_what_every_release_stored() {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures");
    let paths = fixtures.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let releases: Vec<_> = paths.filter(|path| path.join("data").is_dir()).collect();
    assert!(!releases.is_empty());
    for release in releases {
        check_release(&release).await;
    }
}
