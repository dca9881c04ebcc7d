//! The Open Inference Protocol and MLflow's. `checks/test_protocols.py` has their real clients.

use reqwest::Method;
use serde_json::{Value, json};

use crate::{
    app::{Reply, TestApp, assert_mentions, send, text},
    samples::{gzip, with},
};

const INFER: &str = "/v2/models/buys/infer";
const INVOKE: &str = "/mlflow/buys/invocations";

/// A server with the model `buys`, and its native answer for three rows.
async fn start() -> (TestApp, Value) {
    let app = TestApp::start().await;
    app.train_buyers().await;
    let native = app.predict("buys", records()).await.json(200);
    assert_eq!(native["predictions"].as_array().unwrap()[..2], [json!("no"), json!("yes")]);
    (app, native)
}

fn records() -> Value {
    json!([{"age": 21, "area": "farm"}, {"age": 68, "area": "city"}, {"age": null, "area": "town"}])
}

fn rows() -> Value {
    json!([[21, "farm"], [68, "city"], [null, "town"]])
}

fn tensor(name: &str, datatype: &str, shape: &[u64], data: Value) -> Value {
    json!({"name": name, "datatype": datatype, "shape": shape, "data": data})
}

fn ages() -> Value {
    tensor("age", "FP64", &[3], json!([21, 68, null]))
}

fn areas() -> Value {
    tensor("area", "BYTES", &[3, 1], json!(["farm", "city", "town"]))
}

fn flat_probabilities(native: &Value) -> Vec<f64> {
    let rows = native["probabilities"].as_array().unwrap();
    rows.iter().flat_map(|row| ["no", "yes"].map(|class| row[class].as_f64().unwrap())).collect()
}

fn binary_input(name: &str, datatype: &str, shape: &[u64], bytes: &[u8]) -> Value {
    let parameters = json!({"binary_data_size": bytes.len()});
    json!({"name": name, "datatype": datatype, "shape": shape, "parameters": parameters})
}

fn strings(texts: &[&str]) -> Vec<u8> {
    let framed = |text: &&str| [&(text.len() as u32).to_le_bytes(), text.as_bytes()].concat();
    texts.iter().flat_map(framed).collect()
}

async fn post_binary(app: &TestApp, path: &str, head: Value, bytes: &[u8]) -> Reply {
    let head = head.to_string();
    let request =
        app.request(Method::POST, path).header("inference-header-content-length", head.len());
    send(request.body([head.as_bytes(), bytes].concat())).await
}

#[tokio::test]
async fn tensors_of_every_layout_get_the_native_answer() {
    let (app, native) = start().await;
    let as_json = with(
        areas(),
        json!({"data": ["\"farm\"", "\"city\"", "\"town\""], "parameters": {"content_type": "pd_json"}}),
    );
    let flat = json!([21, "farm", 68, "city", null, "town"]);
    for inputs in [
        json!([ages(), areas()]),
        json!([areas(), tensor("extra", "BOOL", &[3], json!([true, false, true])), ages()]),
        json!([tensor("age", "BYTES", &[3, 1], json!([["21"], ["68.0"], [""]])), as_json]),
        json!([tensor("input-0", "BYTES", &[3, 2], rows())]),
        json!([tensor("input-0", "BYTES", &[3, 2], flat)]),
    ] {
        let outputs = json!([{"name": "predict"}, {"name": "predict_proba"}]);
        let reply = app
            .post_json(INFER, json!({"id": "r\"7", "inputs": inputs, "outputs": outputs}))
            .await
            .json(200);
        assert_eq!(
            [&reply["id"], &reply["model_name"], &reply["model_version"]],
            ["r\"7", "buys", "1"]
        );
        let [classes, probabilities] = [0, 1].map(|at| &reply["outputs"][at]);
        assert_eq!((&classes["data"], &classes["shape"]), (&native["predictions"], &json!([3, 1])));
        assert_eq!(probabilities["data"], json!(flat_probabilities(&native)));
        assert_eq!(probabilities["parameters"]["classes"], r#"["no","yes"]"#);
    }
    let none = json!({"inputs": [tensor("x", "FP64", &[0, 2], json!([]))]});
    assert_eq!(app.post_json(INFER, none).await.json(200)["outputs"][1]["shape"], json!([0, 2]));
}

#[tokio::test]
async fn binary_tensors_go_in_and_come_out() {
    let (app, native) = start().await;
    let (ages, areas) =
        ([21.0, 68.0, f32::NAN].map(f32::to_le_bytes).concat(), strings(&["farm", "city", "town"]));
    let inputs =
        [binary_input("age", "FP32", &[3], &ages), binary_input("area", "BYTES", &[3], &areas)];
    let head = json!({"inputs": inputs, "parameters": {"binary_data_output": true}});
    let reply = post_binary(&app, INFER, head, &[ages, areas].concat()).await;
    let (head, bytes) =
        reply.bytes.split_at(reply.header("inference-header-content-length").parse().unwrap());
    let head: Value = serde_json::from_slice(head).unwrap();
    let classes: Vec<String> = native["predictions"].as_array().unwrap().iter().map(text).collect();
    let mut expected = strings(&classes.iter().map(String::as_str).collect::<Vec<_>>());
    assert_eq!(head["outputs"][0]["parameters"]["binary_data_size"], expected.len());
    expected.extend(flat_probabilities(&native).into_iter().flat_map(f64::to_le_bytes));
    assert_eq!(bytes, expected);
}

#[tokio::test]
async fn every_number_type_is_read_from_bytes() {
    let app = TestApp::start().await;
    app.train_line(2.0).await;
    for (datatype, bytes, x) in [
        ("UINT8", vec![200], 200.0),
        ("INT8", vec![0xfe], -2.0),
        ("UINT16", vec![1, 0x80], 32769.0),
        ("INT16", vec![0, 0xff], -256.0),
        ("UINT32", 70_000_u32.to_le_bytes().into(), 70_000.0),
        ("INT32", (-70_000_i32).to_le_bytes().into(), -70_000.0),
        ("UINT64", (1_u64 << 60).to_le_bytes().into(), 2_f64.powi(60)),
        ("INT64", (-5_i64).to_le_bytes().into(), -5.0),
        ("FP16", vec![0, 0xc1], -2.5),
        ("BF16", vec![0x20, 0x40], 2.5),
        ("FP64", 0.1_f64.to_le_bytes().into(), 0.1),
    ] {
        let head = json!({"inputs": [binary_input("any", datatype, &[1], &bytes)]});
        let reply = post_binary(&app, "/v2/models/line/infer", head, &bytes).await.json(200);
        let native = app.predict("line", json!({"x": x})).await.json(200);
        assert_eq!(reply["outputs"][0]["data"], native["predictions"], "{datatype}");
    }
}

#[tokio::test]
async fn a_shape_that_the_data_does_not_bear_out_is_refused() {
    let (app, _) = start().await;
    let reshaped = |shape: Value| json!([with(ages(), json!({"shape": shape})), areas()]);
    for (inputs, words) in [
        (reshaped(json!([1_u64 << 40])), "`data` has 3 cells"),
        (reshaped(json!([u64::MAX, u64::MAX])), "`data` has 3 cells"),
        (reshaped(json!([-1])), "inputs[0].shape"),
        (reshaped(json!([3, 1, 1])), "The shape must be"),
        (reshaped(json!([1, 3])), "must be one column"),
        (json!([tensor("x", "FP64", &[1 << 40, 0], json!([]))]), "The shape must be"),
        (json!([tensor("x", "BYTES", &[2, 3], rows())]), "A row of `data` has 2 cells"),
        (json!([tensor("x", "FP64", &[1, 3], json!([1, 2, 3]))]), "`age`, `area`"),
        (json!([ages(), tensor("area", "BYTES", &[1], json!(["farm"]))]), "has 1 rows"),
        (json!([ages()]), "`area` is needed"),
        (json!([ages(), ages(), areas()]), "Several columns"),
        (json!([with(ages(), json!({"datatype": "FP46"}))]), "Did you mean"),
        (json!([]), "at least one"),
    ] {
        assert_mentions(
            &app.post_json(INFER, json!({"inputs": inputs})).await.json(400)["error"],
            words,
        );
    }
    for (datatype, shape, declared, sent, status) in [
        ("FP64", 1_u64 << 40, 8, vec![0; 8], 413),
        ("FP64", 1_000_000, 8, vec![0; 8], 400),
        ("FP64", 2, 16, vec![0; 8], 400),
        ("FP64", 2, 16, vec![0; 17], 400),
        ("BYTES", 1, 4, vec![0xff; 4], 400),
        ("BYTES", 1, 5, vec![1, 0, 0, 0, 0xff], 400),
    ] {
        let head = json!({"inputs": [binary_input("x", datatype, &[shape], &vec![0; declared])]});
        assert!(post_binary(&app, INFER, head, &sent).await.json(status)["error"].is_string());
    }
    let overlong = app.request(Method::POST, INFER).header("inference-header-content-length", 3);
    assert_mentions(&send(overlong.body("{}")).await.json(400)["error"], "at most the body's 2");
}

#[tokio::test]
async fn describes_versions_and_their_tensors() {
    let app = TestApp::start().await;
    app.train_line(2.0).await;
    app.train_line(3.0).await;
    assert_eq!(app.get("/v2").await.json(200)["extensions"], json!(["binary_tensor_data"]));
    for path in ["health/live", "health/ready", "models/line/ready", "models/line/versions/2/ready"]
    {
        app.get(&format!("/v2/{path}")).await.json(200);
    }
    let model = app.get("/v2/models/line/versions/latest").await.json(200);
    assert_eq!(model["versions"], json!(["1", "2"]));
    assert_eq!(
        (&model["inputs"][0]["name"], &model["inputs"][0]["shape"]),
        (&json!("x"), &json!([-1, 1]))
    );
    assert_eq!(model["outputs"].as_array().unwrap().len(), 1);
    let request = json!({"inputs": [tensor("x", "FP64", &[1], json!([10]))]});
    for (model, version) in
        [("line", "1"), ("line@2", "2"), ("line/versions/2", "2"), ("line/versions/default", "1")]
    {
        let reply = app.post_json(&format!("/v2/models/{model}/infer"), request.clone()).await;
        assert_eq!(reply.json(200)["model_version"], version);
    }
    let request = with(request, json!({"outputs": [{"name": "predict_proba"}]}));
    assert_mentions(
        &app.post_json("/v2/models/line/infer", request).await.json(400)["error"],
        "must be `predict`",
    );
    assert_mentions(
        &app.get("/v2/models/line/versions/3/ready").await.json(404)["error"],
        "no version 3",
    );
}

#[tokio::test]
async fn every_mlflow_form_gets_the_native_answer() {
    let (app, native) = start().await;
    let expected = json!({"predictions": native["predictions"]});
    let columns = json!({"area": ["farm", "city", "town"], "age": [21, 68, null]});
    for body in [
        json!({"dataframe_split": {"index": [7, 8, 9], "data": rows(), "columns": ["age", "area"]}}),
        json!({"dataframe_split": {"columns": [0, 1], "data": rows()}}),
        json!({"dataframe_split": {"data": rows()}}),
        json!({"dataframe_records": records()}),
        json!({"dataframe_records": [{"age": 21, "area": "farm"}, {"area": "city", "age": 68}, {"area": "town"}]}),
        json!({"instances": records()}),
        json!({"instances": rows()}),
        json!({"inputs": columns, "params": null}),
        json!({"inputs": {"table": rows()}}),
    ] {
        let reply = app.post(INVOKE, body.to_string().replace("null,", "NaN,")).await;
        assert_eq!(
            (reply.json(200), reply.header("fitd-model")),
            (expected.clone(), "buys@1"),
            "{body}"
        );
    }
    let csv = "area,age\nfarm,21\ncity,68\ntown,\n";
    let packed = app.request(Method::POST, INVOKE).header("content-encoding", "gzip");
    assert_eq!(send(packed.body(gzip(csv.as_bytes()))).await.json(200), expected);
    let params = json!({"probabilities": true, "threshold": 0, "treshold": 1});
    let reply =
        app.post_json(INVOKE, json!({"inputs": records(), "params": params})).await.json(200);
    assert_eq!(reply["probabilities"], native["probabilities"]);
    assert_eq!(reply["predictions"], json!(["yes", "yes", "yes"]));
    assert_mentions(&reply["warnings"][0]["message"], "Did you mean `threshold`?");
    assert_eq!(
        app.post_json(INVOKE, json!({"inputs": []})).await.json(200),
        json!({"predictions": []})
    );
}

#[tokio::test]
async fn each_protocol_has_its_own_errors_wherever_they_arise() {
    let (mut app, _) = start().await;
    for (body, code, words) in [
        (json!({"inputs": records(), "instances": records()}), "BAD_REQUEST", "exactly one"),
        (json!({"data": rows()}), "BAD_REQUEST", "exactly one"),
        (records(), "BAD_REQUEST", "expected an object"),
        (json!({"inputs": [[21, "farm"], [68]]}), "BAD_REQUEST", "Row 2 has 1 cells"),
        (json!({"inputs": {"age": [21]}}), "INVALID_PARAMETER_VALUE", "`area` is needed"),
        (json!({"inputs": {"age": "old", "area": "farm"}}), "INVALID_PARAMETER_VALUE", "old"),
    ] {
        let error = app.post_json(INVOKE, body).await.json(400);
        assert_eq!(error["error_code"], code, "{error}");
        assert_mentions(&error["message"], words);
    }
    // Each new key would add a cell to every earlier row.
    let keys: Vec<String> = (0..10_000).map(|key| format!("\"{key}\":1")).collect();
    let sparse = format!("{{\"inputs\":[{}{{{}}}]}}", "{},".repeat(100_000), keys.join(","));
    app.post(INVOKE, sparse).await.json(413);
    assert_eq!(
        app.get("/mlflow/none/ping").await.json(404)["error_code"],
        "RESOURCE_DOES_NOT_EXIST"
    );
    assert!(app.get(INFER).await.json(405)["error"].is_string());
    let long_path = app.request(Method::GET, &format!("/v2/{}", "x".repeat(2000)));
    assert!(send(long_path.header("accept-encoding", "gzip")).await.json(404)["error"].is_string());

    let key = app.post_json("/v1/keys", json!({"name": "app", "scope": "predict"})).await.json(201);
    assert!(app.post_json(INFER, json!({})).await.json(401)["error"].is_string());
    assert!(app.get("/v2/models/buys").await.json(401)["error"].is_string());
    assert_eq!(app.post_json(INVOKE, json!({})).await.json(401)["error_code"], "UNAUTHENTICATED");
    app.key = Some(text(&key["key"]));
    app.post_json(INFER, json!({"inputs": [ages(), areas()]})).await.json(200);
    app.get("/mlflow/buys/health").await.text(200);
}

#[tokio::test]
async fn kserves_first_protocol_takes_each_layout_of_instances() {
    let app = TestApp::start().await;
    app.train_buyers().await;
    let rows = json!([{"age": 61, "area": "city"}, {"age": 22, "area": "farm"}, {"age": 23, "area": "town"}]);
    let native =
        app.post_json("/v1/models/buys/predict?explain=true", rows.clone()).await.json(200);
    let predict = async |body| app.post_json("/v1/models/buys:predict", body).await;
    for body in [
        json!({"instances": rows}),
        json!({"instances": [[61, "city"], [22, "farm"], [23, "town"]], "signature_name": "any"}),
        json!({"instances": [[rows[0]], [rows[1], rows[2]]]}),
        json!({"instances": [{"age": [61], "area": ["city"]}, {"area": ["farm", "town"], "age": [22, 23]}]}),
        json!({"inputs": {"age": [61, 22, 23], "area": ["city", "farm", "town"]}}),
        json!({"inputs": rows, "padding": " ".repeat(5000)}),
    ] {
        assert_eq!(predict(body).await.json(200), json!({"predictions": native["predictions"]}));
    }
    let explained = app.post_json("/v1/models/buys@1:explain", json!({"instances": rows})).await;
    assert_eq!(explained.json(200)["explanations"], native["explanations"]);
    assert_eq!(explained.header("fitd-model"), "buys@1");
    for (body, words) in [
        (json!({"rows": rows}), "exactly one of `instances`"),
        (json!({"instances": [{"age": [1], "area": ["a"]}, {"age": [1]}]}), "first one's columns"),
        (json!({"instances": [{"age": [1, 2], "area": ["a"]}]}), "one length"),
        (json!({"instances": [["old", "city"]]}), "age"),
    ] {
        assert_mentions(&predict(body).await.json(400)["error"], words);
    }
    assert_mentions(&app.post("/v1/models/buy:explain", "{}").await.json(404)["error"], "`buys`");
    app.post("/v1/models/buys", "{}").await.problem(405, "method_not_allowed");
}
