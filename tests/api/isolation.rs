//! No route lets one project see or change another's. The requests are made from `openapi.yaml` and
//! its examples, so a new route is swept as soon as it is documented.
//!
//! A stranger sends each request to two servers, which differ only in that one holds the owner's
//! things. The replies must be the same, and the owner's things must stay as they were. The owner then
//! sends the same requests, and must get other replies: otherwise they were aimed at nothing.

use reqwest::Method;
use serde_json::{Value, json};

use crate::{
    app::{TestApp, send, text},
    openapi::{Operation, example_of, operations},
    receiver::{ALLOWED, Receiver},
    warehouse::Warehouse,
};

/// Routes that answer every project's key alike, and so need nothing in [`furnish`].
const ALIKE_FOR_ALL: [&str; 2] = ["/v1/algorithms", "/v1/projects/{name}"];

/// It is in the owner's names, notes and cells, and in no request of the stranger's.
const MARK: &str = "confidential";

/// What the owner has, by the path segment of its collection. Each spelling is tried in turn, and
/// the first is one that the owner may use.
type Things = Vec<(&'static str, Vec<String>)>;

/// A project's admin key on one server.
struct Tenant<'a> {
    app: &'a TestApp,
    project: &'static str,
    key: String,
}

/// The table and the model that the document's examples speak of.
async fn train_price(tenant: &Tenant<'_>, word: &str) -> Value {
    let rows = (0..30).map(|row| {
        let (size, bedrooms) = (1000 + 70 * row, 2 + row % 3);
        format!("{word}-{row},{size},{bedrooms},{}\n", 150 * size + 900 * (row % 7))
    });
    let file = String::from("id,size,bedrooms,price\n") + &rows.collect::<String>();
    tenant.make(Method::POST, "/v1/datasets?name=houses", json!(file)).await;
    let request = json!({"dataset": "houses", "target": "price", "model": "price", "algorithm": "linear",
        "features": ["size", "bedrooms"], "notes": word, "tags": [word]});
    tenant.make(Method::POST, "/v1/jobs?wait=100", request).await
}

/// Gives the owner something in every collection.
async fn furnish(owner: &Tenant<'_>, receiver: &Receiver) -> Things {
    let job = train_price(owner, MARK).await;
    let dataset = text(&job["request"]["dataset"]);
    let key = json!({"name": MARK, "scope": "predict"});
    let key = owner.make(Method::POST, "/v1/keys", key).await;
    let import = json!({"source": "dwh", "query": format!("SELECT '{MARK}' AS word")});
    let schedule =
        json!({"name": "weekly-price", "cron": "@yearly", "import": import, "paused": true});
    owner.make(Method::POST, "/v1/schedules", schedule).await;
    let run = owner.make(Method::POST, "/v1/schedules/weekly-price/run?wait=100", json!("")).await;
    let webhook = json!({"url": format!("{}/{MARK}", receiver.url), "events": ["schedule.failed"]});
    let webhook = owner.make(Method::POST, "/v1/webhooks", webhook).await;
    let keeping = json!({"id": "id", "rows": true});
    owner.make(Method::PUT, "/v1/models/price/monitoring", keeping).await;
    let row = |id| json!({"id": id, "size": 1650, "bedrooms": 3, "price": 250_000});
    for route in ["predict", "outcomes"] {
        let rows = json!([row("A17"), row(MARK)]);
        owner.make(Method::POST, &format!("/v1/models/price/{route}"), rows).await;
    }
    let qualified = |name: &str| format!("{}%2F{name}", owner.project);
    vec![
        ("datasets", vec![dataset, "houses".into(), "house".into(), qualified("houses")]),
        ("jobs", vec![text(&job["id"])]),
        ("models", vec!["price".into(), "price@1".into(), "prices".into(), qualified("price")]),
        ("keys", vec![text(&key["id"])]),
        ("schedules", vec!["weekly-price".into(), qualified("weekly-price")]),
        ("runs", vec![text(&run["id"])]),
        ("webhooks", vec![text(&webhook["id"])]),
        ("projects", vec![owner.project.into()]),
    ]
}

/// The query parameters and body fields that name a thing, each with its collection.
const REFERENCES: [(&str, &str); 4] = [
    ("dataset", "datasets"),
    ("extends", "datasets"),
    ("model", "models"),
    ("project", "projects"),
];

#[derive(Clone, Debug)]
struct Call {
    method: Method,
    target: String,
    body: Value,
}

fn spellings<'t>(things: &'t Things, collection: &str, route: &str) -> &'t [String] {
    // MLflow's routes have the model right after their prefix.
    let collection = if collection == "mlflow" { "models" } else { collection };
    let found = things.iter().find(|(name, _)| *name == collection);
    &found.unwrap_or_else(|| panic!("{route} is not covered: add `{collection}` to `furnish`")).1
}

fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// The operation aimed at the owner's things in each way that it can be. The first way is the plainest.
fn calls(operation: &Operation, things: &Things) -> Vec<Call> {
    let route = operation.path;
    let example = |parameter: &'static Value| {
        let missing = || panic!("{route} is not covered: give {} an example", parameter["name"]);
        (text(&parameter["name"]), plain(example_of(parameter).unwrap_or_else(missing)))
    };
    let mut paths = match route.split_once("/{") {
        None => vec![route.to_owned()],
        Some((start, rest)) => {
            let end = rest.split_once('}').unwrap().1;
            let names = spellings(things, start.rsplit('/').next().unwrap(), route);
            names.iter().map(|name| format!("{start}/{name}{end}")).collect()
        }
    };
    if route.contains("/runs/") {
        let run = &spellings(things, "runs", route)[0];
        paths.iter_mut().for_each(|path| *path = path.replace("{id}", run));
    }
    for parameter in operation.parameters("path") {
        let place = format!("{{{}}}", text(&parameter["name"]));
        for path in paths.iter_mut().filter(|path| path.contains(&place)) {
            *path = path.replace(&place, &example(parameter).1);
        }
    }
    let parameters = operation.parameters("query");
    let needed = parameters.iter().filter(|it| it["required"] == true || it["name"] == "wait");
    let query: String =
        needed.map(|it| example(it)).map(|(name, value)| format!("{name}={value}&")).collect();
    let mut body = operation.example_body().cloned().unwrap_or(json!({}));
    // No test may call another host. This address is refused before it is used.
    if let Some(url) = body.get_mut("url") {
        *url = json!("unknown://");
    }
    let call = |path: &String| Call {
        method: operation.method.clone(),
        target: format!("{path}?{query}"),
        body: body.clone(),
    };
    let mut calls: Vec<Call> = paths.iter().map(call).collect();
    for (field, collection) in REFERENCES {
        let (plainest, name) = (calls[0].clone(), &spellings(things, collection, route)[0]);
        if parameters.iter().any(|parameter| parameter["name"] == field) {
            let target = format!("{}{field}={name}", plainest.target);
            let body = if field == "dataset" { json!("") } else { body.clone() };
            calls.push(Call { target, body, ..plainest.clone() });
        }
        if operation.has_body_field(field) {
            calls.push(Call { body: json!({field: name}), ..plainest.clone() });
            let mut call = plainest;
            call.body.as_object_mut().unwrap().remove("url");
            call.body[field] = json!(name);
            calls.push(call);
        }
    }
    calls
}

impl<'a> Tenant<'a> {
    async fn new(app: &'a TestApp, project: &'static str) -> Self {
        if project != "default" {
            app.post_json("/v1/projects", json!({"name": project})).await.json(201);
        }
        let request = json!({"name": "admin", "scope": "admin", "project": project});
        let key = text(&app.post_json("/v1/keys", request).await.json(201)["key"]);
        Self { app, project, key }
    }

    async fn send(&self, call: &Call, chosen_project: &str) -> (u16, String) {
        let request = self.app.request(call.method.clone(), &call.target);
        let mut headers = reqwest::header::HeaderMap::new();
        headers.insert("authorization", format!("Bearer {}", self.key).parse().unwrap());
        headers.insert("fitd-project", chosen_project.parse().unwrap());
        let request = request.headers(headers);
        let has_body = call.method != Method::GET;
        let reply = send(if has_body { request.body(plain(&call.body)) } else { request }).await;
        (reply.status, String::from_utf8_lossy(&reply.bytes).into_owned())
    }

    async fn make(&self, method: Method, target: &str, body: Value) -> Value {
        let (status, reply) = self.send(&Call { method, target: target.into(), body }, "").await;
        assert!(status < 300, "{target}: {reply}");
        serde_json::from_str(&reply).unwrap()
    }

    /// A reply without the ids and times in which any two servers differ.
    async fn gist(&self, call: &Call) -> (u16, String) {
        let (status, reply) = self.send(call, "").await;
        let is_drawn = |word: &&str| word.bytes().filter(u8::is_ascii_digit).count() > 7;
        let words = reply.split('"').filter(|word| !is_drawn(word));
        let is_made = status < 300 && call.method != Method::GET;
        (status, if is_made { String::new() } else { words.collect() })
    }
}

async fn sweep(owners_project: &'static str, strangers_project: &'static str) {
    let (warehouse, receiver) =
        (Warehouse::sqlite("CREATE TABLE t (x)").await, Receiver::answering(&[]).await);
    let source = format!("--source={owners_project}/dwh={}", warehouse.url);
    let mut servers = Vec::new();
    for owned in [&[&*source][..], &[]] {
        let mut app = TestApp::with(&[&["--admin-key", "secret"], &ALLOWED, owned].concat()).await;
        app.key = Some("secret".to_owned());
        servers.push(app);
    }
    let owner = Tenant::new(&servers[0], owners_project).await;
    let things = furnish(&owner, &receiver).await;
    let stranger = Tenant::new(&servers[0], strangers_project).await;
    let alone = Tenant::new(&servers[1], strangers_project).await;

    // Deleting comes last, and within it the parts before the whole.
    let mut operations = operations();
    operations.sort_by_key(|it| match it.method {
        Method::GET => (0, 0),
        Method::DELETE => (2, usize::MAX - it.path.len()),
        _ => (1, 0),
    });
    let (keyed, open): (Vec<_>, Vec<_>) = operations.iter().partition(|it| it.scope().is_some());
    let aimed = Vec::from_iter(keyed.into_iter().map(|it| (it, calls(it, &things))));
    let owners_view = async || {
        let mut replies = Vec::new();
        for (_, calls) in aimed.iter().filter(|(it, _)| it.method == Method::GET) {
            replies.push((&calls[0].target, owner.send(&calls[0], "").await));
        }
        replies
    };
    let before = owners_view().await;

    let mut refusals = Vec::new();
    for (_, calls) in &aimed {
        for (position, call) in calls.iter().enumerate() {
            let reply = stranger.gist(call).await;
            assert_eq!(reply, alone.gist(call).await, "{call:?} tells of another project");
            refusals.extend((position == 0).then_some(reply));
        }
        let chosen = stranger.send(&calls[0], owners_project).await;
        assert_eq!(chosen.0, 403, "{:?} takes another project's name", calls[0]);
    }

    // With things of the same names, the stranger's requests get past their first lookup.
    train_price(&stranger, "own").await;
    let ids = things.iter().map(|(_, names)| &*names[0]).filter(|name| name.contains('_'));
    let secrets = Vec::from_iter(ids.chain([MARK]));
    let public = Vec::from_iter(open.iter().flat_map(|it| calls(it, &things)));
    for call in public.iter().chain(aimed.iter().flat_map(|(_, calls)| calls)) {
        let (status, reply) = stranger.send(call, "").await;
        let sent = format!("{call:?}");
        for secret in &secrets {
            let is_right =
                if sent.contains(secret) { status >= 400 } else { !reply.contains(secret) };
            assert!(is_right, "{call:?} reaches {secret}: {reply}");
        }
    }
    for (then, now) in before.iter().zip(owners_view().await) {
        assert_eq!(*then, now, "the stranger changed this");
    }

    for ((operation, calls), refusal) in aimed.iter().zip(refusals) {
        let (method, route) = (&operation.method, operation.path);
        let is_aimed = method == Method::GET || route.contains('{');
        if is_aimed && !ALIKE_FOR_ALL.contains(&route) {
            let advice =
                "give it an example that the owner can send, or something to find in `furnish`";
            assert_ne!(
                owner.gist(&calls[0]).await,
                refusal,
                "{method} {route} is not covered: {advice}"
            );
        }
    }
}

#[tokio::test]
async fn no_route_reaches_into_the_default_project() {
    sweep("default", "other").await;
}

#[tokio::test]
async fn no_route_reaches_out_of_the_default_project() {
    sweep("other", "default").await;
}
