use reqwest::Method;
use serde_json::{Value, json};

use crate::{
    app::{FITD, Home, TestApp, each, eventually, send, text},
    openapi::operations,
    samples::{fit_line, with},
};

async fn create_key(app: &TestApp, scope: &str) -> Value {
    app.post_json("/v1/keys", json!({"name": scope, "scope": scope})).await.json(201)
}

#[tokio::test]
async fn every_route_demands_the_scope_that_it_documents() {
    const SCOPES: [&str; 3] = ["predict", "train", "admin"];
    let mut app = TestApp::with(&["--admin-key", "secret"]).await;
    app.key = Some("secret".to_owned());
    let mut keys = vec![None, Some("wrong".to_owned())];
    for scope in SCOPES {
        keys.push(Some(text(&create_key(&app, scope).await["key"])));
    }
    let operations = operations();
    assert!(operations.len() > 20);
    for operation in operations {
        let (method, scope) = (&operation.method, operation.scope());
        let path = operation.path.replace(['{', '}'], "");
        let has_data = path.starts_with("/v1/") && path != "/v1/keys/current";
        assert!(scope.is_some() || !has_data, "{method} {path} documents no scope");
        let needed =
            scope.map_or(0, |scope| 2 + SCOPES.iter().position(|known| *known == scope).unwrap());
        for (rank, key) in keys.iter().enumerate() {
            app.key.clone_from(key);
            let status = send(app.request(method.clone(), &path).body("{}")).await.status;
            let expected = (rank < needed).then_some(if rank < 2 { 401 } else { 403 });
            assert_eq!(
                Some(status).filter(|status| [401, 403].contains(status)),
                expected,
                "{method} {path} with key {rank}"
            );
        }
    }
}

#[tokio::test]
async fn narrow_keys_neither_see_data_nor_promote() {
    let mut app = TestApp::start().await;
    app.train_buyers().await;
    app.train_line(2.0).await;
    assert_eq!(
        app.get("/v1/keys/current").await.json(200),
        json!({"open": true, "scope": "admin"})
    );
    app.key = Some(text(&create_key(&app, "admin").await["key"]));
    let (predict, train) = (create_key(&app, "predict").await, create_key(&app, "train").await);
    assert_eq!(each(&app.get("/v1/keys").await.json(200), "key"), json!([null, null, null]));

    app.key = Some(text(&predict["key"]));
    assert_eq!(app.line_at_ten("line").await, (1, 21.0));
    let inputs = json!([{"name": "age", "type": "number"}, {"name": "area", "type": "category"}]);
    let interface = json!({"name": "buys", "version": 1, "task": "classification", "target": "buys", "classes": ["no", "yes"], "inputs": inputs});
    assert_eq!(app.get("/v1/models/buys").await.json(200), interface);
    assert!(!app.predict("buy", json!({})).await.text(404).contains("buys"));

    app.key = Some(text(&train["key"]));
    assert_eq!(
        app.get("/v1/keys/current").await.json(200),
        json!({"open": false, "scope": "train", "id": train["id"], "name": "train", "project": "default"})
    );
    app.post_json("/v1/jobs", with(fit_line("line"), json!({"promote": true})))
        .await
        .problem(403, "forbidden");
    let file = app.get("/v1/models/line/export").await.json(200);
    app.post_json("/v1/models/import?promote=true", file).await.problem(403, "forbidden");
    assert_eq!(app.train(fit_line("line")).await["promoted"], false);
}

#[tokio::test]
async fn stays_closed_without_its_last_key_until_one_is_made_directly() {
    let mut app = TestApp::start().await;
    let key = create_key(&app, "admin").await;
    assert_eq!(app.get("/v1/models").await.header("www-authenticate"), "Bearer");
    app.key = Some(text(&key["key"]));
    app.delete(&format!("/v1/keys/{}?force=true", text(&key["id"]))).await.text(204);
    app.get("/v1/models").await.problem(401, "unauthorized");
    let mut app = app.restart(&[]);
    app.get("/v1/models").await.problem(401, "unauthorized");

    let folder = app.home.data_dir().display().to_string();
    let place = app
        .home
        .database_url
        .as_ref()
        .map_or(["--data-dir", &folder], |url| ["--database-url", url]);
    let made = app.home.fitd(&["keys", "create", "--json", place[0], place[1]]);
    app.key = Some(text(&serde_json::from_slice::<Value>(&made.stdout).unwrap()["key"]));
    eventually(async || (app.get("/v1/keys").await.status == 200).then_some(())).await;
}

#[tokio::test]
async fn shows_a_repeated_request_its_key_but_not_the_secret() {
    let mut app = TestApp::with(&["--admin-key", "secret"]).await;
    app.key = Some("secret".to_owned());
    let request = json!({"name": "app", "scope": "predict"});
    let create = || {
        send(app.request(Method::POST, "/v1/keys").header("idempotency-key", "k").json(&request))
    };
    let (first, again) = (create().await.json(201), create().await.json(201));
    assert_eq!((&again["id"], &again["key"]), (&first["id"], &Value::Null));
}

#[tokio::test]
async fn is_never_open_beyond_loopback() {
    let home = Home::new().await;
    let mut app = TestApp::at(&home, &["--listen", "0.0.0.0:0"]);
    app.get("/v1/models").await.problem(401, "unauthorized");
    let key = app.greeting.rsplit(' ').next().unwrap().to_owned();
    app = app.restart(&["--listen", "0.0.0.0:0"]);
    assert_eq!(app.greeting, "");
    app.key = Some(key);
    app.get("/v1/keys").await.json(200);
    assert!(
        !home
            .command(FITD)
            .arg("serve")
            .env("FITD_ADMIN_KEY", "")
            .output()
            .unwrap()
            .status
            .success()
    );
}

#[tokio::test]
async fn an_open_server_refuses_other_sites_pages() {
    let app = TestApp::with(&["--cors-origin", "https://friend.example/"]).await;
    app.train_line(2.0).await;
    let own = format!("http://{}", app.address);
    for (header, value, status) in [
        ("origin", "https://stranger.example", 403),
        ("origin", "http://127.0.0.1:1", 403),
        ("origin", "null", 403),
        ("host", "rebound.example:8420", 403),
        ("sec-fetch-site", "cross-site", 403),
        ("sec-fetch-site", "none", 200),
        ("origin", &own, 200),
        ("origin", "https://friend.example", 200),
    ] {
        let predict = app.request(Method::POST, "/v1/models/line/predict").body("{\"x\":1}");
        for request in [app.request(Method::GET, "/v1/datasets"), predict] {
            let reply = send(request.header(header, value)).await;
            assert_eq!(reply.status, status, "{header}: {value}");
            assert_eq!(
                reply.header("access-control-allow-origin") == value,
                value.contains("friend")
            );
        }
    }
    let preflight =
        app.request(Method::OPTIONS, "/v1/jobs").header("origin", "https://friend.example");
    let reply = send(
        preflight
            .header("access-control-request-method", "POST")
            .header("access-control-request-headers", "authorization"),
    )
    .await;
    assert_eq!(reply.header("access-control-allow-headers"), "authorization");
}

#[cfg(unix)]
#[tokio::test]
async fn keeps_its_folder_private_and_no_secret_in_it() {
    use std::{fs, os::unix::fs::PermissionsExt};
    let mut app = TestApp::at(&Home::local(), &["--log", "debug"]);
    let secret = text(&create_key(&app, "admin").await["key"]);
    assert!(app.stop());
    for path in [app.home.data_dir(), app.home.data_dir().join("fitd.db")] {
        assert_eq!(fs::metadata(path).unwrap().permissions().mode() & 0o077, 0);
    }
    let database = fs::read(app.home.data_dir().join("fitd.db")).unwrap();
    assert!(!String::from_utf8_lossy(&database).contains(&secret) && !app.log().contains(&secret));
}

#[tokio::test]
async fn only_a_key_that_may_read_the_report_learns_trainings_range() {
    let mut app = TestApp::start().await;
    app.train_line(2.0).await;
    app.key = Some(text(&create_key(&app, "admin").await["key"]));
    let keys = [create_key(&app, "predict").await, create_key(&app, "train").await];
    let tensors =
        json!({"inputs": [{"name": "x", "shape": [1], "datatype": "FP64", "data": [98765]}]});
    let requests = [
        ("/v1/models/line/predict", r#"{"x": 98765}"#.to_owned()),
        ("/v1/models/line/predict?intervals=0.9", "x\n1\n98765\n".to_owned()),
        ("/v2/models/line/infer", tensors.to_string()),
        ("/v2/models/line/versions/1/infer", tensors.to_string()),
        ("/mlflow/line/invocations", r#"{"dataframe_records": [{"x": 98765}]}"#.to_owned()),
        ("/mlflow/line/invocations", "x\n98765\n".to_owned()),
    ];
    for (key, may_read) in keys.iter().zip([false, true]) {
        app.key = Some(text(&key["key"]));
        for (path, body) in &requests {
            let reply = app.post(path, body.clone()).await.text(200);
            assert!(reply.contains("out_of_range") && reply.contains("`x` is 98765"), "{reply}");
            assert_eq!(reply.contains("(about "), may_read, "{path}: {reply}");
        }
    }
}
