//! Running servers, and calling them.

use std::{
    env,
    fs::{self, File},
    io::{BufRead, BufReader},
    path::PathBuf,
    process::{Child, Command, Output, Stdio},
    sync::Arc,
    time::{Duration, Instant},
};

use reqwest::{Body, Client, Method, RequestBuilder, header::HeaderMap};
use serde_json::{Value, json};
use sqlx::{AnyConnection, AssertSqlSafe, Connection};
use tempfile::TempDir;

/// One installation's storage. Several servers may share it, at once or one after another.
pub struct Home {
    folder: TempDir,
    pub database_url: Option<String>,
    pub blob_url: Option<String>,
}

impl Home {
    /// On the back end under test: a schema and a prefix of its own there.
    pub async fn new() -> Arc<Self> {
        let name = format!("test_{:016x}", rand::random::<u64>());
        let mut database_url = env::var("FITD_TEST_DATABASE_URL").ok();
        if let Some(url) = &mut database_url {
            run_sql(url, &format!("CREATE SCHEMA {name}")).await;
            *url += &format!(
                "{}options=-csearch_path%3D{name}",
                if url.contains('?') { '&' } else { '?' }
            );
        }
        let blob_url = env::var("FITD_TEST_BLOB_URL").ok().map(|url| format!("{url}/{name}"));
        Arc::new(Self { folder: TempDir::new().unwrap(), database_url, blob_url })
    }

    /// On SQLite and plain files, whatever the back end under test.
    pub fn local() -> Arc<Self> {
        Arc::new(Self { folder: TempDir::new().unwrap(), database_url: None, blob_url: None })
    }

    /// With its files behind a URL, as in a fleet: S3 if that is under test, or else a folder.
    pub async fn with_remote_files() -> Arc<Self> {
        let mut home = Arc::into_inner(Self::new().await).unwrap();
        let folder = format!("file://{}", home.path("blobs").display());
        home.blob_url.get_or_insert(folder);
        Arc::new(home)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn data_dir(&self) -> PathBuf {
        self.path("data")
    }

    /// The contents of every file in which this installation keeps data on this machine.
    pub fn files(&self) -> Vec<Vec<u8>> {
        let (mut folders, mut files) = (vec![self.data_dir(), self.path("blobs")], Vec::new());
        while let Some(folder) = folders.pop() {
            for path in folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
            {
                // A running server may remove a file at any moment.
                if path.is_dir() { folders.push(path) } else { files.extend(fs::read(path)) }
            }
        }
        files
    }

    pub fn holds(&self, value: &str) -> bool {
        self.files().iter().any(|file| memchr::memmem::find(file, value.as_bytes()).is_some())
    }

    /// `program`, with the variables that point fitd at this installation and no others.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        for (name, _) in
            env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("FITD_"))
        {
            command.env_remove(name);
        }
        command.env("FITD_DATA_DIR", self.data_dir()).env("FITD_LISTEN", "127.0.0.1:0");
        command.envs(self.database_url.iter().map(|url| ("FITD_DATABASE_URL", url)));
        command.envs(self.blob_url.iter().map(|url| ("FITD_BLOB_URL", url)));
        command
    }

    /// Runs a command that ends by itself.
    pub fn fitd(&self, arguments: &[&str]) -> Output {
        self.command(FITD).args(arguments).output().unwrap()
    }

    pub async fn sql(&self, sql: &str) {
        run_sql(&self.sql_url(), sql).await;
    }

    fn sql_url(&self) -> String {
        let sqlite = || format!("sqlite:{}", self.data_dir().join("fitd.db").display());
        self.database_url.clone().unwrap_or_else(sqlite)
    }
}

pub async fn connect(url: &str) -> AnyConnection {
    sqlx::any::install_default_drivers();
    AnyConnection::connect(url).await.unwrap()
}

pub async fn run_sql(url: &str, sql: &str) {
    let mut connection = connect(url).await;
    sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut connection).await.unwrap();
    connection.close().await.unwrap();
}

/// A variable that `checks/backends.sh` sets.
pub fn backend(variable: &str) -> String {
    env::var(variable).unwrap_or_else(|_| panic!("{variable} is not set; use checks/backends.sh"))
}

pub const FITD: &str = env!("CARGO_BIN_EXE_fitd");

/// A running `fitd serve`. Dropping it is a `kill -9`.
pub struct TestApp {
    process: Child,
    client: Client,
    log: PathBuf,
    pub home: Arc<Home>,
    pub address: String,
    /// What the server printed before its address.
    pub greeting: String,
    /// Sent with every request.
    pub key: Option<String>,
}

impl TestApp {
    pub async fn start() -> Self {
        Self::with(&[]).await
    }

    pub async fn with(options: &[&str]) -> Self {
        Self::at(&Home::new().await, options)
    }

    pub fn at(home: &Arc<Home>, options: &[&str]) -> Self {
        Self::spawn(home, home.command(FITD).arg("serve").args(options))
    }

    pub fn spawn(home: &Arc<Home>, command: &mut Command) -> Self {
        let log = home.path(&format!("{:x}.log", rand::random::<u64>()));
        let process =
            command.stdout(Stdio::piped()).stderr(File::create(&log).unwrap()).spawn().unwrap();
        // A connection is never reused just as the shortest `--client-timeout` closes it.
        let client = Client::builder().no_proxy().pool_idle_timeout(Duration::from_millis(300));
        let client = client.timeout(Duration::from_secs(120)).build().unwrap();
        let (address, greeting) = Default::default();
        let mut app =
            Self { process, client, log, home: home.clone(), address, greeting, key: None };
        for line in BufReader::new(app.process.stdout.take().unwrap()).lines().map(Result::unwrap) {
            if let Some((_, port)) =
                line.strip_prefix("fitd is listening on").and_then(|rest| rest.rsplit_once(':'))
            {
                app.address = format!("127.0.0.1:{port}");
                return app;
            }
            app.greeting += &line;
        }
        panic!("the server did not start");
    }

    /// Kills the server, and starts another on the same storage.
    pub fn restart(self, options: &[&str]) -> Self {
        let home = self.home.clone();
        drop(self);
        Self::at(&home, options)
    }

    pub fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.process.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    /// Sends SIGSTOP at a moment when the server holds no lock that the others need.
    pub async fn pause(&self) {
        if self.home.database_url.is_some() {
            // PostgreSQL frees a silent client's locks by itself.
            return self.signal("STOP");
        }
        let mut connection = connect(&self.home.sql_url()).await;
        let lock = connection.begin_with("BEGIN IMMEDIATE").await.unwrap();
        self.signal("STOP");
        lock.rollback().await.unwrap();
    }

    /// Sends SIGTERM, and says whether the server then ended cleanly.
    pub fn stop(&mut self) -> bool {
        self.signal("TERM");
        self.process.wait().unwrap().success()
    }

    /// The memory that the server has allocated and touched, in bytes.
    #[cfg(target_os = "linux")]
    pub fn heap_bytes(&self) -> u64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.process.id())).unwrap();
        let kibibytes = status.split_once("RssAnon:").unwrap().1.split_whitespace().next();
        kibibytes.unwrap().parse::<u64>().unwrap() * 1024
    }

    pub fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let request = self.client.request(method, format!("http://{}{path}", self.address));
        self.key.iter().fold(request, RequestBuilder::bearer_auth)
    }

    pub async fn get(&self, path: &str) -> Reply {
        send(self.request(Method::GET, path)).await
    }

    pub async fn delete(&self, path: &str) -> Reply {
        send(self.request(Method::DELETE, path)).await
    }

    pub async fn post(&self, path: &str, body: impl Into<Body>) -> Reply {
        send(self.request(Method::POST, path).body(body)).await
    }

    pub async fn post_json(&self, path: &str, body: Value) -> Reply {
        self.post(path, body.to_string()).await
    }

    pub async fn upload(&self, name: &str, file: impl Into<Body>) -> Value {
        self.post(&format!("/v1/datasets?name={name}"), file).await.json(201)
    }

    /// Returns the job's id without waiting.
    pub async fn submit(&self, request: Value) -> String {
        text(&self.post_json("/v1/jobs", request).await.json(202)["id"])
    }

    /// Returns the job once it has succeeded.
    pub async fn train(&self, request: Value) -> Value {
        let job = self.post_json("/v1/jobs?wait=100", request).await.json(202);
        assert_eq!(job["status"], "succeeded", "{job}");
        job
    }

    pub async fn job(&self, id: &str) -> Value {
        self.get(&format!("/v1/jobs/{id}")).await.json(200)
    }

    /// Returns the job once `condition` holds of it.
    pub async fn job_when(&self, id: &str, condition: impl Fn(&Value) -> bool) -> Value {
        eventually(async || Some(self.job(id).await).filter(&condition)).await
    }

    pub async fn cancel(&self, id: &str) -> Reply {
        self.post(&format!("/v1/jobs/{id}/cancel"), "").await
    }

    pub async fn predict(&self, model: &str, rows: Value) -> Reply {
        self.post_json(&format!("/v1/models/{model}/predict"), rows).await
    }

    pub async fn set_alias(&self, model: &str, alias: &str, version: u64) -> Reply {
        let path = format!("/v1/models/{model}/aliases/{alias}");
        send(self.request(Method::PUT, &path).json(&json!({"version": version}))).await
    }
}

impl Drop for TestApp {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
        if std::thread::panicking() {
            eprintln!("the server's log:\n{}", fs::read_to_string(&self.log).unwrap_or_default());
        }
    }
}

pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub bytes: Vec<u8>,
}

pub async fn send(request: RequestBuilder) -> Reply {
    let response = request.send().await.unwrap();
    let (status, headers) = (response.status().as_u16(), response.headers().clone());
    Reply { status, headers, bytes: response.bytes().await.unwrap().into() }
}

impl Reply {
    #[track_caller]
    pub fn text(&self, status: u16) -> String {
        let text = String::from_utf8_lossy(&self.bytes).into_owned();
        assert_eq!(self.status, status, "{text}");
        text
    }

    #[track_caller]
    pub fn json(&self, status: u16) -> Value {
        serde_json::from_str(&self.text(status)).unwrap()
    }

    #[track_caller]
    pub fn problem(&self, status: u16, code: &str) -> Value {
        let problem = self.json(status);
        assert_eq!(self.header("content-type"), "application/problem+json");
        assert_eq!(
            (&problem["status"], &problem["code"]),
            (&json!(status), &json!(code)),
            "{problem}"
        );
        problem
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }
}

#[track_caller]
pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("{value} is not text")).to_owned()
}

/// One field of each of a page's items.
pub fn each(page: &Value, field: &str) -> Value {
    page["items"].as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}

#[track_caller]
pub fn assert_near(value: &Value, expected: f64) {
    assert!(
        (value.as_f64().unwrap() - expected).abs() <= 1e-8 * expected.abs().max(1.0),
        "{value} is not {expected}"
    );
}

#[track_caller]
pub fn assert_mentions(value: &Value, words: &str) {
    assert!(text(value).contains(words), "{value} does not mention {words}");
}

#[track_caller]
pub fn assert_refused(output: &Output, words: &str) {
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(!output.status.success() && message.contains(words), "{message}");
}

/// Polls until `probe` finds something. The deadline only turns a hang into a failure.
pub async fn eventually<T>(probe: impl AsyncFn() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(100);
    loop {
        if let Some(found) = probe().await {
            return found;
        }
        assert!(Instant::now() < deadline, "it never happened");
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}
