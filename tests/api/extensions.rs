//! Datasets that extend others, and share their files.

use std::ops::Range;

use futures_util::future::join_all;
use reqwest::Method;
use serde_json::{Value, json};

use crate::{
    app::{Home, TestApp, each, eventually, send, text},
    fleet::replica,
};

fn sales(orders: Range<usize>, buyer: &str) -> String {
    let row = |order| format!("{order},{order}.5,{buyer}-{order}\n");
    "order,price,buyer\n".to_owned() + &orders.map(row).collect::<String>()
}

async fn extend(app: &TestApp, query: &str, file: String) -> Value {
    app.post(&format!("/v1/datasets?{query}"), file).await.json(201)
}

async fn rows(app: &TestApp, dataset: &str) -> Value {
    app.get(&format!("/v1/datasets/{dataset}/rows?limit=1000")).await.json(200)
}

#[tokio::test]
async fn simultaneous_extensions_are_applied_in_turn_across_servers() {
    let home = Home::new().await;
    let fleet = [replica(&home, &[]), replica(&home, &[])];
    fleet[0].upload("sales", sales(0..100, "a")).await;
    let add = |at: usize| {
        let request = fleet[at % 2].request(Method::POST, "/v1/datasets?extends=sales");
        // Each is sent twice, as by a client that missed the answer.
        let first = 100 + at / 2 * 10;
        send(request.header("idempotency-key", first).body(sales(first..first + 10, "b")))
    };
    let replies = join_all((0..16).map(add)).await;
    let mut sizes: Vec<_> = replies.iter().map(|reply| reply.json(201)["rows"].as_u64()).collect();
    sizes.sort_unstable();
    sizes.dedup();
    assert_eq!(json!(sizes), json!([110, 120, 130, 140, 150, 160, 170, 180]));
    let mut orders: Vec<usize> =
        serde_json::from_value(each(&rows(&fleet[1], "sales").await, "order")).unwrap();
    orders.sort_unstable();
    assert_eq!(orders, Vec::from_iter(0..180));
}

#[tokio::test]
async fn an_id_is_extended_as_it_is() {
    let app = TestApp::start().await;
    let first = text(&app.upload("sales", sales(0..5, "a")).await["id"]);
    for _ in 0..2 {
        assert_eq!(extend(&app, &format!("extends={first}"), sales(5..7, "b")).await["rows"], 7);
    }
}

#[tokio::test]
async fn an_extension_takes_the_room_of_what_it_adds() {
    let app = TestApp::at(&Home::local(), &[]);
    app.upload("sales", sales(0..20_000, "a")).await;
    let bytes = || -> u64 {
        let folders = app.home.data_dir().join("datasets").read_dir().unwrap().flatten();
        let files = folders.flat_map(|folder| folder.path().read_dir().unwrap().flatten());
        files.map(|file| file.metadata().unwrap().len()).sum()
    };
    let before = bytes();
    for week in 0..10 {
        extend(&app, "extends=sales", sales(20_000 + week * 10..20_010 + week * 10, "b")).await;
        extend(&app, "extends=sales&key=order", sales(week * 1000..week * 1000 + 10, "c")).await;
    }
    assert_eq!(app.get("/v1/datasets/sales").await.json(200)["rows"], 20_100);
    assert!(bytes() - before < before / 20, "{before} became {}", bytes());
}

#[tokio::test]
async fn extensions_outlive_their_parent_but_the_rows_that_they_replaced_do_not() {
    let app = TestApp::at(&Home::with_remote_files().await, &[]);
    let parent = text(&app.upload("sales", sales(0..600, "early")).await["id"]);
    extend(&app, "extends=sales&key=order&name=left", sales(500..520, "left")).await;
    extend(&app, "extends=sales&key=order&name=right", sales(510..530, "right")).await;
    let expected = [rows(&app, "left").await, rows(&app, "right").await];
    assert!(app.home.holds("early-515"));
    app.delete(&format!("/v1/datasets/{parent}")).await.text(204);

    let restored = Home::local();
    let backup = app.home.fitd(&["backup", &restored.data_dir().display().to_string()]);
    assert!(backup.status.success(), "{backup:?}");
    let copy = TestApp::at(&restored, &[]);
    for app in [&app, &copy] {
        eventually(async || (!app.home.holds("early-515")).then_some(())).await;
    }
    for app in [app, copy] {
        let app = app.restart(&[]);
        assert!([rows(&app, "left").await, rows(&app, "right").await] == expected);
        assert_eq!(app.get("/v1/datasets/left/file").await.text(200), sales(500..520, "left"));
        assert_eq!(extend(&app, "extends=left", sales(600..601, "late")).await["rows"], 601);
        for name in ["left", "left", "right"] {
            app.delete(&format!("/v1/datasets/{name}")).await.text(204);
        }
        let app = app.restart(&[]);
        eventually(async || (!app.home.holds("early-")).then_some(())).await;
    }
}
