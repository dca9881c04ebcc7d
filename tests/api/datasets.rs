use reqwest::{
    Method,
    multipart::{Form, Part},
};
use serde_json::json;

use crate::{
    app::{TestApp, assert_mentions, each, send, text},
    samples::{endless, gzip, line},
};

#[tokio::test]
async fn keeps_a_file_and_gives_back_its_rows_and_bytes() {
    let app = TestApp::start().await;
    let file = "town;price\nŁódź;1,5\nOslo;\nLima;3,25\n";
    let reply = app.post("/v1/datasets?name=房价", file).await;
    let dataset = reply.json(201);
    assert_eq!(reply.header("location"), format!("/v1/datasets/{}", text(&dataset["id"])));
    assert_eq!((&dataset["rows"], &dataset["read_as"]["delimiter"]), (&json!(3), &json!(";")));
    assert_eq!(app.get("/v1/datasets/房价").await.json(200), dataset);

    let first = app.get("/v1/datasets/房价/rows?limit=2").await.json(200);
    assert_eq!(
        first["items"],
        json!([{"town": "Łódź", "price": 1.5}, {"town": "Oslo", "price": null}])
    );
    let second = app
        .get(&format!("/v1/datasets/房价/rows?cursor={}", text(&first["next_cursor"])))
        .await
        .json(200);
    assert_eq!(second, json!({"items": [{"town": "Lima", "price": 3.25}], "next_cursor": null}));

    let download = app.get("/v1/datasets/房价/file").await;
    assert_eq!(download.text(200), file);
    assert!(download.header("content-disposition").starts_with("attachment"));
}

#[tokio::test]
async fn lists_newest_first_and_a_name_means_the_newest() {
    let app = TestApp::start().await;
    let mut ids = Vec::new();
    for rows in 3..8 {
        ids.insert(0, app.upload("line", line(rows, 2.0)).await["id"].clone());
    }
    let first = app.get("/v1/datasets?limit=3").await.json(200);
    let second = app
        .get(&format!("/v1/datasets?limit=2&cursor={}", text(&first["next_cursor"])))
        .await
        .json(200);
    assert_eq!((each(&first, "id"), each(&second, "id")), (json!(ids[..3]), json!(ids[3..])));
    assert_eq!(second["next_cursor"], json!(null));

    assert_eq!(app.get("/v1/datasets/line").await.json(200)["rows"], 7);
    app.delete("/v1/datasets/line").await.text(204);
    assert_eq!(app.get("/v1/datasets/line").await.json(200)["rows"], 6);
    app.get(&format!("/v1/datasets/{}", text(&ids[0]))).await.problem(404, "not_found");
}

#[tokio::test]
async fn takes_a_file_raw_in_a_form_or_compressed() {
    let app = TestApp::start().await;
    let (file, post) = (line(150_000, 2.0), || app.request(Method::POST, "/v1/datasets"));
    let part = || Part::text(file.clone()).file_name("My sales.2027.csv");
    let in_form = send(post().multipart(Form::new().part("upload", part()))).await.json(201);
    assert_eq!((&in_form["name"], &in_form["rows"]), (&json!("My_sales"), &json!(150_000)));
    assert_eq!(app.get("/v1/datasets/My_sales/file").await.text(200), file);

    let encoded = send(post().header("content-encoding", "gzip").body(gzip(file.as_bytes()))).await;
    assert_eq!(encoded.json(201)["columns"], in_form["columns"]);
    let cut = gzip(file.as_bytes())[..50_000].to_vec();
    send(post().header("content-encoding", "gzip").body(cut))
        .await
        .problem(400, "malformed_request");
    send(post().header("content-encoding", "br").body("x"))
        .await
        .problem(415, "unsupported_format");

    let two = Form::new().part("file", part()).part("file", part());
    assert_mentions(
        &send(post().multipart(two)).await.problem(422, "unreadable_file")["detail"],
        "several files",
    );
    let with_field = Form::new().part("file", part()).text("delimiter", ";");
    assert_eq!(
        send(post().multipart(with_field)).await.problem(422, "invalid_field")["field"],
        "delimiter"
    );
    let mislabelled =
        post().header("content-type", "multipart/form-data; boundary=b").body(file.repeat(4));
    send(mislabelled).await.problem(400, "malformed_request");
    assert_eq!(
        each(&app.get("/v1/datasets").await.json(200), "name"),
        json!(["dataset", "My_sales"])
    );
}

#[tokio::test]
async fn extends_a_dataset_and_replaces_rows_by_key() {
    let app = TestApp::start().await;
    let base = app.upload("stock", "item,count\nnut,1\nbolt,2\n").await;
    let longer = app
        .post("/v1/datasets?extends=stock&key=item", "item,count\nbolt,5\nscrew,7\n")
        .await
        .json(201);
    assert_eq!((&longer["name"], &longer["rows"]), (&json!("stock"), &json!(3)));
    app.delete(&format!("/v1/datasets/{}", text(&base["id"]))).await.text(204);
    assert_eq!(
        each(&app.get("/v1/datasets/stock/rows").await.json(200), "count"),
        json!([1, 5, 7])
    );
    assert_eq!(
        app.post("/v1/datasets?key=item", "a\n1\n").await.problem(422, "invalid_field")["field"],
        "key"
    );
}

#[tokio::test]
async fn names_what_is_wrong_with_a_request() {
    let app = TestApp::start().await;
    app.upload("houses", line(3, 1.0)).await;
    for (query, field) in [
        ("name=a%20b", "name"),
        ("name=ds_1", "name"),
        ("header=maybe", "header"),
        ("delimeter=;", "delimeter"),
    ] {
        let problem = app
            .post(&format!("/v1/datasets?{query}"), line(3, 1.0))
            .await
            .problem(422, "invalid_field");
        assert_eq!(problem["field"], field, "{problem}");
    }
    assert_mentions(
        &app.get("/v1/datasets?limt=3").await.problem(422, "invalid_field")["detail"],
        "Did you mean `limit`?",
    );
    assert_mentions(
        &app.get("/v1/datasets/huses").await.problem(404, "not_found")["detail"],
        "Did you mean `houses`?",
    );
    for query in ["limit=0", "limit=-1", "cursor=%00", "cursor=1-%00"] {
        app.get(&format!("/v1/datasets?{query}")).await.problem(422, "invalid_field");
    }
    for path in [
        "datasets/a%00b",
        "jobs/a%00b",
        "jobs/a%00b/history",
        "models/a%00b",
        "models/a%00b/versions",
        "models/a@99999999999999999999",
    ] {
        app.get(&format!("/v1/{path}")).await.problem(404, "not_found");
    }
    app.get("/v1/datasets/%ff").await.problem(400, "malformed_request");
    assert_eq!(app.post("/v1/datasets", "").await.status, 422);
}

#[tokio::test]
async fn stores_a_repeated_upload_once() {
    let app = TestApp::start().await;
    let upload = |rows| {
        send(
            app.request(Method::POST, "/v1/datasets?name=a")
                .header("idempotency-key", "k")
                .body(line(rows, 2.0)),
        )
    };
    let (first, twin) = tokio::join!(upload(5), upload(5));
    assert_eq!(first.json(201), twin.json(201));
    upload(6).await.problem(409, "conflict");
    assert_eq!(each(&app.get("/v1/datasets").await.json(200), "rows"), json!([5]));
}

#[tokio::test]
async fn keeps_a_dataset_that_a_job_needs() {
    let app = TestApp::with(&["--workers", "0"]).await;
    app.upload("line", line(20, 2.0)).await;
    let job = app.submit(endless("line")).await;
    assert_mentions(
        &app.delete("/v1/datasets/line").await.problem(409, "conflict")["detail"],
        &job,
    );
    app.get("/v1/datasets/line/rows").await.json(200);
    app.cancel(&job).await.json(200);
    app.delete("/v1/datasets/line").await.text(204);
}
