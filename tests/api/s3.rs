//! S3's faults as its documentation describes them, played by a small server on loopback.

use std::{
    collections::BTreeMap,
    env,
    process::Command,
    sync::{Arc, Mutex},
    time::Duration,
};

use axum::{
    body::to_bytes,
    extract::{Request, State},
    http::StatusCode,
    response::{IntoResponse, Response},
};
use tokio::{net::TcpListener, time::sleep};

use crate::{
    app::{FITD, Home, TestApp, assert_mentions, assert_refused, eventually},
    samples::line,
};

#[derive(Clone, Copy)]
enum Fault {
    Error(StatusCode, &'static str),
    Delay(Duration),
}

const DENIED: Fault = Fault::Error(StatusCode::FORBIDDEN, "AccessDenied");
const ALWAYS: usize = usize::MAX;

#[derive(Default)]
struct Bucket {
    objects: BTreeMap<String, Vec<u8>>,
    parts: BTreeMap<(String, u32), Vec<u8>>,
    /// The name of an operation or the start of several, its fault, and how often that is to come.
    fault: Option<(&'static str, Fault, usize)>,
}

struct S3 {
    bucket: Arc<Mutex<Bucket>>,
    endpoint: String,
    home: Arc<Home>,
}

impl S3 {
    async fn start() -> Self {
        let (bucket, listener) = (Arc::default(), TcpListener::bind("127.0.0.1:0").await.unwrap());
        let endpoint = format!("http://{}", listener.local_addr().unwrap());
        let router = axum::Router::new().fallback(answer).with_state(Arc::clone(&bucket));
        tokio::spawn(axum::serve(listener, router).into_future());
        Self { bucket, endpoint, home: Home::local() }
    }

    fn inject(&self, operation: &'static str, fault: Fault, times: usize) {
        self.bucket.lock().unwrap().fault = Some((operation, fault, times));
    }

    /// `fitd serve`, which knows of no other S3 and no real credentials.
    fn serve(&self) -> Command {
        let mut command = self.home.command(FITD);
        for (name, _) in
            env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("AWS_"))
        {
            command.env_remove(name);
        }
        command.envs([("AWS_ACCESS_KEY_ID", "dummy"), ("AWS_SECRET_ACCESS_KEY", "dummy")]);
        command.env("AWS_ENDPOINT", &self.endpoint).env("NO_PROXY", "127.0.0.1");
        command.args(["serve", "--blob-url", "s3://bucket"]);
        command
    }

    fn app(&self) -> TestApp {
        TestApp::spawn(&self.home, &mut self.serve())
    }

    fn holds(&self, bytes: &[u8]) -> bool {
        self.bucket.lock().unwrap().objects.values().any(|object| object == bytes)
    }
}

fn error(status: StatusCode, code: &str) -> Response {
    (status, format!("<Error><Code>{code}</Code></Error>")).into_response()
}

async fn answer(State(bucket): State<Arc<Mutex<Bucket>>>, request: Request) -> Response {
    let (head, body) = request.into_parts();
    let body = to_bytes(body, usize::MAX).await.unwrap().to_vec();
    let key = head.uri.path().trim_start_matches("/bucket").trim_start_matches('/').to_owned();
    let query: BTreeMap<_, _> =
        form_urlencoded::parse(head.uri.query().unwrap_or("").as_bytes()).collect();
    let operation = match head.method.as_str() {
        "GET" if query.contains_key("list-type") => "ListObjects",
        "GET" => "GetObject",
        "PUT" if query.contains_key("partNumber") => "UploadPart",
        "PUT" => "PutObject",
        "POST" if query.contains_key("uploads") => "CreateMultipartUpload",
        "POST" if query.contains_key("uploadId") => "CompleteMultipartUpload",
        "POST" => "DeleteObjects",
        _ => "AbortMultipartUpload",
    };
    let fault = bucket.lock().unwrap().fault.as_mut().and_then(|(start, fault, times)| {
        *times = times.checked_sub(1).filter(|_| operation.starts_with(*start))?;
        Some(*fault)
    });
    match fault {
        Some(Fault::Error(status, code)) => return error(status, code),
        Some(Fault::Delay(delay)) => sleep(delay).await,
        None => {}
    }
    let reply = bucket.lock().unwrap().apply(operation, key, &query, body);
    let headers = [("etag", "\"1\""), ("last-modified", "Fri, 01 Jan 2027 00:00:00 GMT")];
    reply.map_or_else(
        || error(StatusCode::NOT_FOUND, "NoSuchKey"),
        |body| (headers, body).into_response(),
    )
}

impl Bucket {
    fn apply(
        &mut self,
        operation: &str,
        key: String,
        query: &BTreeMap<std::borrow::Cow<str>, std::borrow::Cow<str>>,
        body: Vec<u8>,
    ) -> Option<Vec<u8>> {
        let mut xml = String::new();
        match operation {
            "GetObject" => return self.objects.get(&key).cloned(),
            "PutObject" => drop(self.objects.insert(key, body)),
            "UploadPart" => drop(self.parts.insert((key, query["partNumber"].parse().ok()?), body)),
            "CreateMultipartUpload" => xml += "<UploadId>1</UploadId>",
            "CompleteMultipartUpload" => {
                let parts = self.parts.iter().filter(|((of, _), _)| *of == key);
                let parts: Vec<&[u8]> = parts.map(|(_, part)| &part[..]).collect();
                self.objects.insert(key, parts.concat());
                xml += "<ETag>1</ETag>";
            }
            "ListObjects" => {
                for key in self.objects.keys().filter(|key| key.starts_with(&*query["prefix"])) {
                    xml += &format!(
                        "<Contents><Key>{key}</Key><Size>1</Size>\
                         <LastModified>2027-01-01T00:00:00Z</LastModified></Contents>"
                    );
                }
            }
            "DeleteObjects" => {
                let (key, _) =
                    str::from_utf8(&body).ok()?.split_once("<Key>")?.1.split_once('<')?;
                self.objects.remove(key);
                xml += &format!("<Deleted><Key>{key}</Key></Deleted>");
            }
            _ => {}
        }
        Some(format!("<Result>{xml}</Result>").into_bytes())
    }
}

/// A table that is quick to read, in a file of two parts.
fn two_parts() -> String {
    format!("x,note\n{}", format!("1,{}\n", "word ".repeat(1000)).repeat(1800))
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "waits 30 seconds for a timeout"]
async fn sends_a_stalled_part_again() {
    let s3 = S3::start().await;
    let app = s3.app();
    s3.inject("UploadPart", Fault::Delay(Duration::from_secs(600)), 1);
    app.upload("notes", two_parts()).await;
    assert!(s3.holds(two_parts().as_bytes()));
}

#[tokio::test(flavor = "multi_thread")]
async fn waits_for_an_upload_to_be_completed() {
    let s3 = S3::start().await;
    let app = TestApp::spawn(&s3.home, s3.serve().env("AWS_TIMEOUT", "2s"));
    s3.inject("CompleteMultipartUpload", Fault::Delay(Duration::from_secs(3)), ALWAYS);
    app.upload("notes", two_parts()).await;
    assert!(s3.holds(two_parts().as_bytes()));
}

#[tokio::test(flavor = "multi_thread")]
async fn slows_down_when_it_is_asked_to() {
    let s3 = S3::start().await;
    let app = s3.app();
    s3.inject("PutObject", Fault::Error(StatusCode::SERVICE_UNAVAILABLE, "SlowDown"), 6);
    app.upload("line", line(5, 2.0)).await;
    assert!(s3.holds(line(5, 2.0).as_bytes()));
}

#[tokio::test(flavor = "multi_thread")]
async fn names_a_missing_bucket_or_right() {
    let s3 = S3::start().await;
    let no_bucket = Fault::Error(StatusCode::NOT_FOUND, "NoSuchBucket");
    let unknown_key = Fault::Error(StatusCode::FORBIDDEN, "InvalidAccessKeyId");
    for (operation, fault, cause) in [
        ("", no_bucket, "bucket of `--blob-url` does not exist"),
        ("", unknown_key, "credentials"),
        ("GetObject", DENIED, "s3:ListBucket"),
        ("PutObject", DENIED, "s3:PutObject"),
    ] {
        s3.inject(operation, fault, ALWAYS);
        assert_refused(&s3.serve().output().unwrap(), cause);
    }

    s3.inject("", DENIED, 0);
    s3.app().upload("line", line(5, 2.0)).await;
    let app = s3.app();
    s3.inject("", no_bucket, ALWAYS);
    for path in ["/readyz", "/v1/datasets/line/rows"] {
        assert_mentions(
            &app.get(path).await.problem(503, "unavailable")["detail"],
            "does not exist",
        );
    }
    s3.inject("PutObject", DENIED, ALWAYS);
    let refusal = app.post("/v1/datasets", line(5, 3.0)).await.problem(503, "unavailable");
    assert_mentions(&refusal["detail"], "s3:PutObject");
}

#[tokio::test(flavor = "multi_thread")]
async fn removes_a_deleted_dataset_as_soon_as_it_may() {
    let s3 = S3::start().await;
    let app = s3.app();
    app.upload("line", line(5, 2.0)).await;
    s3.inject("DeleteObjects", DENIED, ALWAYS);
    app.delete("/v1/datasets/line").await.text(204);
    // The work is on record, and a server takes it up as it starts.
    let next = s3.app();
    eventually(async || next.log().contains("s3:DeleteObject").then_some(())).await;
    s3.inject("", DENIED, 0);
    let _last = s3.app();
    eventually(async || (s3.bucket.lock().unwrap().objects.len() == 1).then_some(())).await;
}
