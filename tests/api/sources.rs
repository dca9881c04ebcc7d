//! Imports from the operator's databases and buckets. The expected cells are the SQL's own literals.

use axum::{Router, http::StatusCode, routing::get};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use url::Url;

use crate::{
    app::{FITD, Home, TestApp, assert_mentions, assert_refused, backend, each, eventually, text},
    samples::line,
    warehouse::Warehouse,
};

const ENDLESS: &str = "WITH RECURSIVE n(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM n)";

/// Each column's type and cells.
async fn columns(app: &TestApp, query: &str) -> Value {
    let (dataset, rows) = (app.query(query).await.json(201), app.rows("dwh").await);
    let column = |column: &Value| {
        let name = text(&column["name"]);
        let cells = rows.as_array().unwrap().iter().map(|row| row[&name].clone());
        let cells = cells.map(|cell| cell.as_f64().map_or(cell, Value::from));
        (name.clone(), [column["type"].clone()].into_iter().chain(cells).collect::<Value>())
    };
    dataset["columns"].as_array().unwrap().iter().map(column).collect()
}

/// Sends queries that must be refused, and checks that no refusal, file or log has the address.
async fn assert_all_refused(app: &TestApp, warehouse: &Warehouse, queries: &[(&str, &str)]) {
    let mut seen = app.get("/v1/sources").await.text(200);
    for (query, cause) in queries {
        assert_mentions(&app.query(query).await.json(422)["detail"], cause);
        let request = json!({"source": "dwh", "query": query});
        let job = app.post_json("/v1/datasets/import?job=true&wait=100", request).await;
        seen += &String::from_utf8_lossy(&job.bytes);
    }
    for secret in warehouse.secrets() {
        assert!(!seen.contains(&secret) && !app.log().contains(&secret), "{seen}{}", app.log());
        assert!(!app.home.holds(&secret));
    }
}

#[tokio::test]
async fn reads_each_value_of_a_sqlite_file_as_it_is_stored() {
    let warehouse = Warehouse::sqlite(
        "CREATE TABLE t (id INTEGER, price REAL, zip TEXT, day DATE, token BLOB);
         INSERT INTO t VALUES (9007199254740993, 0.1, '01067', '2024-03-15', x'00ff'),
             (9007199254740995, '', '10115', NULL, NULL), (9007199254740997, 1e20, NULL, '2024-12-01', x'61')",
    )
    .await;
    let app = TestApp::with(&[&warehouse.option()]).await;
    let listed = app.get("/v1/sources").await.json(200);
    assert_eq!(listed["items"], json!([{"name": "dwh", "kind": "sqlite"}]));
    assert_eq!(
        columns(&app, "-- all\nSELECT *, length(zip) / 4.0 AS price FROM t; -- done").await,
        json!({
            "id": ["category", "9007199254740993", "9007199254740995", "9007199254740997"],
            "price": ["number", 0.1, null, 1e20],
            "zip": ["category", "01067", "10115", null],
            "day": ["datetime", "2024-03-15", null, "2024-12-01"],
            "token": ["category", "\\x00ff", null, "a"],
            "price_2": ["number", 1.25, 1.25, null],
        })
    );
}

#[tokio::test]
async fn a_query_reaches_only_its_own_sqlite_file() {
    let warehouse = Warehouse::sqlite("CREATE TABLE t (x); INSERT INTO t VALUES (1)").await;
    let app = TestApp::with(&[&warehouse.option(), "--import-timeout", "1"]).await;
    let other = app.home.path("other.db");
    let attach = format!("SELECT 1; ATTACH 'file:{}?mode=rwc' AS other", other.display());
    let vacuum = format!("SELECT 1; VACUUM INTO '{}'", other.display());
    let large = ["zeroblob(9000000) || x"; 500].join(", ");
    let (wide, hidden) = (format!("SELECT {large} FROM t"), format!("SELECT 1; SELECT {large}"));
    let queries = [
        (&*wide, "too big"),
        (&*hidden, "several statements"),
        ("DELETE FROM t RETURNING x", "only read"),
        ("WITH a AS (SELECT 1) DELETE FROM t RETURNING x", "readonly"),
        ("SELECT 1; DELETE FROM t", "several statements"),
        (&*attach, "several statements"),
        (&*vacuum, "several statements"),
        ("SELECT file FROM pragma_database_list", "not authorized"),
        ("SELECT zeroblob(100000000)", "too big"),
        ("SELECT printf('%9000000s', 'a'), printf('%9000000s', 'b')", "A row is larger"),
        ("SELECT coalesce(:since, 0)", "has a parameter"),
        ("SELECT * FROM absent", "no such table: absent"),
        ("SELECT * FROM t WHERE x > 1", "no rows"),
    ];
    assert_all_refused(&app, &warehouse, &queries).await;
    let late = app.query(&format!("{ENDLESS} SELECT max(x) FROM n")).await.json(422);
    assert_mentions(&late["detail"], "--import-timeout");
    assert!(!other.exists());
    assert_eq!(app.query("SELECT x, value FROM t, json_each('[5, 6]')").await.json(201)["rows"], 2);

    for (request, status, field) in [
        (json!({}), 422, "url"),
        (json!({"source": "dwh"}), 422, "query"),
        (json!({"source": "dwh", "path": "a.csv"}), 422, "path"),
        (json!({"source": "dhw", "query": "SELECT 1"}), 404, "source"),
        (json!({"source": "dwh", "query": "SELECT 1", "key": "x"}), 422, "key"),
        (
            json!({"source": "dwh", "query": "SELECT 1", "options": {"zone": 1}}),
            422,
            "options.zone",
        ),
    ] {
        assert_eq!(
            app.post_json("/v1/datasets/import", request).await.json(status)["field"],
            field
        );
    }
}

#[tokio::test]
async fn an_import_job_shows_progress_can_be_cancelled_and_survives_a_kill() {
    let warehouse = Warehouse::sqlite("CREATE TABLE t (x); INSERT INTO t VALUES (1), (2)").await;
    let app = TestApp::with(&[&warehouse.option()]).await;
    let submit = async |app: &TestApp, request: Value| {
        text(&app.post_json("/v1/datasets/import?job=true", request).await.json(202)["id"])
    };
    let query = format!("{ENDLESS} SELECT x, printf('%100d', x) FROM n WHERE x < 9000 OR x < 0");
    let endless = submit(&app, json!({"source": "dwh", "query": query})).await;
    let job = app.job_when(&endless, |job| job["progress"]["rows"].as_u64() > Some(0)).await;
    assert_eq!((&job["kind"], &job["model"]), (&json!("import"), &Value::Null));
    app.cancel(&endless).await.json(200);

    let app = app.restart(&[&warehouse.option(), "--workers", "0"]);
    app.query("SELECT * FROM t").await.json(201);
    let request = json!({"source": "dwh", "query": "SELECT x + 2 AS x FROM t", "extends": "dwh"});
    let queued = submit(&app, request).await;
    let app = app.restart(&[&warehouse.option()]);
    let job = app.job_when(&queued, |job| job["status"] == "succeeded").await;
    let datasets = app.get("/v1/datasets").await.json(200);
    assert_eq!(
        (each(&datasets, "rows"), &datasets["items"][0]["id"]),
        (json!([4, 2]), &job["dataset"])
    );
    assert_eq!(each(&app.get("/v1/jobs").await.json(200), "id"), json!([]));
    assert_eq!(
        each(&app.get("/v1/jobs?kind=import").await.json(200), "id"),
        json!([queued, endless])
    );
}

#[tokio::test]
async fn a_source_belongs_to_one_project_and_a_bad_one_stops_the_start() {
    let warehouse = Warehouse::sqlite("CREATE TABLE t (x)").await;
    let app = TestApp::with(&[&format!("--source=hr/dwh={}", warehouse.url)]).await;
    assert_eq!(app.get("/v1/sources").await.json(200)["items"], json!([]));
    app.query("SELECT 1").await.problem(404, "not_found");

    let output =
        Home::local().fitd(&["serve", "--source", "postgres://ann:hunter2@127.0.0.1/shop"]);
    assert_refused(&output, "NAME=URL");
    assert!(!String::from_utf8_lossy(&output.stderr).contains("hunter2"));
}

#[tokio::test]
async fn a_path_stays_below_the_prefix_of_its_bucket() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let endpoint = listener.local_addr().unwrap().to_string();
    let file = async || {
        ([("last-modified", "Mon, 04 Jan 2027 09:00:00 GMT"), ("etag", "1")], line(5, 2.0))
    };
    let bucket = Router::new()
        .route("/private-bucket/exports/2027/line.csv", get(file))
        .route("/private-bucket/line.csv", get(file))
        .route("/private-bucket/exports/closed.csv", get(async || StatusCode::FORBIDDEN));
    tokio::spawn(axum::serve(listener, bucket).into_future());
    let home = Home::local();
    let source = format!("lake=s3://id:hunter2@private-bucket/exports?endpoint=http://{endpoint}");
    let mut serve = home.command(FITD);
    let app = TestApp::spawn(
        &home,
        serve.env("FITD_SOURCE", source).env("NO_PROXY", "127.0.0.1").arg("serve"),
    );
    let import =
        |path: &str| app.post_json("/v1/datasets/import", json!({"source": "lake", "path": path}));

    let dataset = import("2027/line.csv").await.json(201);
    assert_eq!((&dataset["name"], &dataset["rows"]), (&json!("line"), &json!(5)));
    for (path, cause) in [
        ("../line.csv", "below the source's prefix"),
        ("2027/../../line.csv", "below the source's prefix"),
        ("..\\line.csv", "below the source's prefix"),
        ("2027/", "below the source's prefix"),
        ("%2e%2e/line.csv", "has no file"),
        ("/line.csv", "has no file"),
        ("closed.csv", "denied"),
    ] {
        let refusal = import(path).await.text(422);
        assert!(refusal.contains(cause), "{refusal}");
        for secret in ["hunter2", "private-bucket", &endpoint] {
            assert!(!(refusal.clone() + &app.log()).contains(secret), "{refusal}");
        }
    }
}

#[tokio::test]
#[ignore = "needs S3"]
async fn imports_from_a_real_bucket() {
    // The harness leaves the object `ready` there, which holds the word `yes`.
    let source = format!("--source=lake={}", backend("FITD_TEST_BLOB_URL"));
    let app = TestApp::at(&Home::local(), &[&source]);
    let request = json!({"source": "lake", "path": "ready", "options": {"header": false}});
    app.post_json("/v1/datasets/import", request).await.json(201);
    assert_eq!(app.rows("ready").await, json!([{"c1": "yes"}]));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn keeps_the_types_of_postgresql() {
    let warehouse = Warehouse::postgres(
        "CREATE TYPE grade AS ENUM ('1', '2'); CREATE DOMAIN cents AS smallint;
         CREATE TABLE t (big bigint, card numeric(20), price numeric(10, 3), ratio real, fee cents,
             ok boolean, grade grade, zip char(6), day date, seen timestamp, paid timestamptz,
             took interval, opens time, tags text[], cash money, place point);
         INSERT INTO t VALUES
             (9007199254740993, 12345678901234567891, 1.234, 0.1, -7, true, '1', '01067', '1969-12-31',
                 '2024-03-15 18:30:00.25', '2024-07-01 12:00+02', '1 day 02:00:30', '18:30', '{a,b}', 12.5, '(1,2)'),
             (9007199254740995, 12345678901234567893, 'NaN', NULL, NULL, false, '2', '', 'infinity',
                 NULL, '2024-01-01 12:00+01', NULL, '06:00:01', NULL, NULL, NULL)",
    )
    .await;
    let app = TestApp::at(&Home::local(), &[&warehouse.option()]);
    assert_eq!(
        columns(&app, "SELECT * FROM t ORDER BY big; -- done").await,
        json!({
            "big": ["category", "9007199254740993", "9007199254740995"],
            "card": ["category", "12345678901234567891", "12345678901234567893"],
            "price": ["number", 1.234, null],
            "ratio": ["number", 0.1, null],
            "fee": ["number", -7.0, null],
            "ok": ["category", "true", "false"],
            "grade": ["category", "1", "2"],
            "zip": ["category", "01067", null],
            "day": ["datetime", "1969-12-31", null],
            "seen": ["datetime", "2024-03-15T18:30:00.25Z", null],
            "paid": ["datetime", "2024-07-01T10:00:00Z", "2024-01-01T11:00:00Z"],
            "took": ["number", 93_630.0, null],
            "opens": ["number", 66_600.0, 21_601.0],
            "tags": ["category", "{a,b}", null],
            "cash": ["number", 12.5, null],
            "place": ["category", "(1,2)", null],
        })
    );
    let request = json!({"source": "dwh", "query": "SELECT paid FROM t", "options": {"timezone": "Europe/Berlin"}});
    app.post_json("/v1/datasets/import", request).await.json(201);
    assert_eq!(app.rows("dwh").await[0]["paid"], "2024-07-01T12:00:00+02:00");
}

#[tokio::test]
#[ignore = "needs MariaDB"]
async fn keeps_the_types_of_mariadb() {
    let warehouse = Warehouse::mariadb(
        "SET sql_mode = '', time_zone = '+02:00';
         CREATE TABLE t (big bigint unsigned, small tinyint unsigned, price decimal(10, 3), ratio float,
             ok boolean, grade enum('1', '2'), zip varchar(6) COLLATE utf8mb4_bin, day date,
             seen datetime(3), paid timestamp NULL, took time, built year, flags bit(9), token binary(2));
         INSERT INTO t VALUES
             (18446744073709551613, 200, -1.234, 0.1, 1, '1', '01067', '1969-12-31',
                 '2024-03-15 18:30:00.25', '2024-07-01 12:00', '26:00:30', 1999, 258, x'00ff'),
             (18446744073709551615, NULL, NULL, NULL, 0, '2', 'Köln', '0000-00-00',
                 '2024-00-00', NULL, '00:00:00', NULL, NULL, NULL)",
    )
    .await;
    let app = TestApp::at(&Home::local(), &[&warehouse.option()]);
    assert_eq!(
        columns(&app, "SELECT * FROM t ORDER BY big;").await,
        json!({
            "big": ["category", "18446744073709551613", "18446744073709551615"],
            "small": ["number", 200.0, null],
            "price": ["number", -1.234, null],
            "ratio": ["number", 0.1, null],
            "ok": ["number", 1.0, 0.0],
            "grade": ["category", "1", "2"],
            "zip": ["category", "01067", "Köln"],
            "day": ["datetime", "1969-12-31", null],
            "seen": ["datetime", "2024-03-15T18:30:00.25Z", null],
            "paid": ["datetime", "2024-07-01T10:00:00Z", null],
            "took": ["number", 93_630.0, 0.0],
            "built": ["number", 1999.0, null],
            "flags": ["number", 258.0, null],
            "token": ["category", "\\x00ff", null],
        })
    );
}

/// Checks that a cancelled import's query ends in the database too. `running` counts such queries.
async fn assert_cancelling_stops(app: &TestApp, warehouse: &Warehouse, slow: &str, running: &str) {
    let request = json!({"source": "dwh", "query": slow});
    let job = app.post_json("/v1/datasets/import?job=true", request).await.json(202);
    let is_counted = async |count: i64| (warehouse.count(running).await == count).then_some(());
    eventually(async || is_counted(1).await).await;
    app.cancel(&text(&job["id"])).await.json(200);
    eventually(async || is_counted(0).await).await;
}

/// Checks that a wrong password, database or port is told apart, in words that hold no part of the address.
async fn assert_failures_to_connect(warehouse: &Warehouse) {
    let mut urls: [Url; 3] = std::array::from_fn(|_| Url::parse(&warehouse.url).unwrap());
    let closed = TcpListener::bind("127.0.0.1:0").await.unwrap().local_addr().unwrap().port();
    urls[0].set_password(Some("hunter2")).unwrap();
    urls[1].set_path("hunter2");
    urls[2].set_port(Some(closed)).unwrap();
    for (url, cause) in urls.iter().zip(["password", "does not exist", "connection refused"]) {
        let app = TestApp::at(&Home::local(), &[&format!("--source=dwh={url}?token=hunter2")]);
        let told = app.query("SELECT 1").await.text(422) + &app.log();
        assert!(
            told.contains(cause) && !told.contains("hunter2") && !told.contains("127.0.0.1"),
            "{told}"
        );
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn only_reads_tables_in_postgresql_even_as_a_superuser() {
    let warehouse = Warehouse::postgres(
        "CREATE TABLE t (x int); INSERT INTO t VALUES (1); CREATE SEQUENCE s;
         CREATE VIEW accounts AS SELECT usename FROM pg_shadow;
         CREATE FUNCTION version_file() RETURNS text AS $$ SELECT pg_read_file('PG_VERSION') $$ LANGUAGE sql;
         CREATE FUNCTION wipe() RETURNS int AS $$ DELETE FROM t RETURNING x $$ LANGUAGE sql SECURITY DEFINER;
         CREATE TABLE guarded (x int); INSERT INTO guarded VALUES (1); ALTER TABLE guarded ENABLE ROW LEVEL SECURITY",
    )
    .await;
    let app = TestApp::at(&Home::local(), &[&warehouse.option()]);
    let queries = [
        ("SELECT 1; COMMIT; DELETE FROM t", "multiple commands"),
        ("WITH gone AS (DELETE FROM t RETURNING x) SELECT * FROM gone", "top level"),
        ("SELECT wipe()", "read-only"),
        ("SELECT x INTO u FROM t", "no columns"),
        ("SELECT pg_read_file('PG_VERSION')", "pg_read_file"),
        ("SELECT rolname FROM pg_authid", "pg_authid"),
        ("SELECT attname FROM pg_stats", "pg_statistic"),
        ("SELECT subname FROM pg_subscription", "pg_subscription"),
        ("SELECT 1 FROM information_schema.user_mapping_options", "could reach beyond"),
        ("SELECT chunk_id FROM pg_toast.pg_toast_1260", "could reach beyond"),
        ("SELECT * FROM accounts", "could reach beyond"),
        ("SELECT table_to_xml('t', true, true, '')", "table_to_xml"),
        ("SELECT \"schema_to_xml\"('public', true, true, '')", "schema_to_xml"),
        ("SELECT query_to_xml('SELECT 1', true, true, '')", "query_to_xml"),
        ("SELECT ts_stat('SELECT ''a''::tsvector')", "ts_stat"),
        ("SELECT set_config('work_mem', '8MB', true)", "set_config"),
        ("SELECT version_file()", "permission denied"),
        ("SELECT * FROM guarded", "row-level security"),
        ("SELECT * FROM t WHERE x > 1", "no rows"),
        ("SELECT * FROM t WHERE x > $1", "has a parameter"),
        ("SELECT y FROM t", "\"y\" does not exist"),
        ("SELECT 1 / (x - 9000) FROM generate_series(1, 9000) AS x", "division by zero"),
        ("SELECT repeat('x', 3000000)", "A cell is larger"),
        ("SELECT current_database()::int", "invalid input"),
    ];
    assert_all_refused(&app, &warehouse, &queries).await;
    assert_eq!(warehouse.count("SELECT COUNT(*) FROM t").await, 1);
    let usual =
        "SELECT x AS age, to_char(now(), 'YYYY'), random(), concat(x, 'a') AS version FROM t";
    app.query(usual).await.json(201);
    app.query("SELECT column_name FROM information_schema.columns LIMIT 3").await.json(201);
    let running = "SELECT COUNT(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'";
    assert_cancelling_stops(&app, &warehouse, "SELECT pg_sleep(600)", running).await;
    assert_failures_to_connect(&warehouse).await;
}

#[tokio::test]
#[ignore = "needs MariaDB"]
async fn only_reads_its_own_database_in_mariadb() {
    let setup = "CREATE TABLE t (x int); INSERT INTO t VALUES (1);
        CREATE FUNCTION wipe() RETURNS int MODIFIES SQL DATA BEGIN DELETE FROM t; RETURN 1; END";
    let (warehouse, neighbour) = (Warehouse::mariadb(setup).await, Warehouse::mariadb(setup).await);
    let (app, other) =
        (TestApp::at(&Home::local(), &[&warehouse.option()]), &neighbour.secrets()[0]);
    let (plain, spaced) =
        (format!("SELECT * FROM {other}.t"), format!("SELECT * FROM `{other}` /**/ . t"));
    let queries = [
        ("SELECT 1; DELETE FROM t", "SQL syntax"),
        ("DELETE FROM t RETURNING x", "only read"),
        ("SELECT wipe()", "READ ONLY"),
        ("SELECT LOAD_FILE('absent')", "load_file"),
        (&*plain, "another database"),
        (&*spaced, "another database"),
        ("SELECT * FROM absent", "absent' doesn't exist"),
    ];
    assert_all_refused(&app, &warehouse, &queries).await;
    assert_eq!(warehouse.count("SELECT COUNT(*) FROM t").await, 1);
    app.query("SELECT mysql.x FROM t AS mysql").await.json(201);
    let running = "SELECT COUNT(*) FROM information_schema.processlist WHERE db = DATABASE() AND info LIKE 'SELECT SLEEP%'";
    assert_cancelling_stops(&app, &warehouse, "SELECT SLEEP(600)", running).await;
    assert_failures_to_connect(&warehouse).await;
}
