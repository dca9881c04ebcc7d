//! `fitd serve`.

use std::{
    io::{self, IsTerminal, Write},
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs},
    num::NonZeroUsize,
    time::Duration,
};

use bytesize::ByteSize;
use tracing_subscriber::{filter::Targets, prelude::*};

use super::storage::Storage;
use crate::{
    compute::cores,
    http::{self, Server},
    import::Sources,
    problem::Result,
    store, worker,
};

#[derive(clap::Args)]
pub struct Serve {
    /// The address to serve on. On any but loopback, requests need keys
    #[arg(long, env = "FITD_LISTEN", value_name = "ADDR", default_value = "127.0.0.1:8420", value_parser = address)]
    listen: SocketAddr,
    #[command(flatten)]
    storage: Storage,
    /// How many jobs run at once; 0 serves without training. Beyond 2, one place is kept for small tables
    #[arg(long, env = "FITD_WORKERS", value_name = "N", default_value_t = 4)]
    workers: usize,
    /// The threads of each job [default: one per core]
    #[arg(long, env = "FITD_THREADS", value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// The memory that running jobs may allocate together [default: half of the machine's]
    #[arg(long, env = "FITD_MEMORY_LIMIT", value_name = "SIZE")]
    memory_limit: Option<ByteSize>,
    /// The largest file, after decompression
    #[arg(long, env = "FITD_MAX_UPLOAD", value_name = "SIZE", default_value = "16GiB")]
    max_upload: ByteSize,
    /// How many datasets are received at once
    #[arg(long, env = "FITD_MAX_UPLOADS", value_name = "N", default_value_t = 8, value_parser = clap::value_parser!(u16).range(1..))]
    max_uploads: u16,
    /// How many jobs may wait
    #[arg(long, env = "FITD_MAX_QUEUED", value_name = "N", default_value_t = 10_000)]
    max_queued: u64,
    /// How many times a job is started when its workers keep dying
    #[arg(long, env = "FITD_MAX_ATTEMPTS", value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
    max_attempts: u32,
    /// How long a silent worker keeps its job
    #[arg(long, env = "FITD_LEASE", value_name = "SECONDS", default_value = "10", value_parser = seconds)]
    lease: Duration,
    /// How long a client may stall, or an unused connection stay open
    #[arg(long, env = "FITD_CLIENT_TIMEOUT", value_name = "SECONDS", default_value = "30", value_parser = seconds)]
    client_timeout: Duration,
    /// The memory for models that are ready to predict
    #[arg(long, env = "FITD_MODEL_CACHE", value_name = "SIZE", default_value = "1GiB")]
    model_cache: ByteSize,
    /// The disk for local copies of blobs
    #[arg(long, env = "FITD_BLOB_CACHE", value_name = "SIZE", default_value = "10GiB")]
    blob_cache: ByteSize,
    /// How old files that belong to no dataset must be before they are removed
    #[arg(long, env = "FITD_ORPHAN_AGE", value_name = "SECONDS", default_value = "21600", value_parser = seconds)]
    orphan_age: Duration,
    /// An admin key that is not stored. Prefer the variable, since other users can see arguments
    #[arg(long, env = "FITD_ADMIN_KEY", value_name = "KEY", hide_env_values = true, value_parser = key)]
    admin_key: Option<String>,
    /// A site whose pages may call the API, such as `https://app.example.com`; repeatable
    #[arg(long, env = "FITD_CORS_ORIGIN", value_name = "ORIGIN", value_delimiter = ',', value_parser = origin)]
    cors_origin: Vec<String>,
    /// A private host that imports and webhooks may reach; repeatable
    #[arg(long, env = "FITD_IMPORT_HOST", value_name = "HOST", value_delimiter = ',', value_parser = host)]
    import_host: Vec<url::Host>,
    /// A database or bucket to import from, as NAME=URL or PROJECT/NAME=URL; repeatable. Prefer the
    /// variable, since other users can see arguments
    #[arg(long, env = "FITD_SOURCE", value_name = "NAME=URL", hide_env_values = true)]
    source: Vec<String>,
    /// How long an import's query or download may take
    #[arg(long, env = "FITD_IMPORT_TIMEOUT", value_name = "SECONDS", default_value = "1800", value_parser = seconds)]
    import_timeout: Duration,
    /// Also stop when standard input closes, so as not to outlive the program that started the server
    #[arg(long, env = "FITD_STOP_WITH_STDIN", value_parser = clap::builder::BoolishValueParser::new())]
    stop_with_stdin: bool,
    /// `json` gives an object for each line
    #[arg(long, env = "FITD_LOG_FORMAT", value_name = "FORMAT", value_enum, default_value_t = LogFormat::Text)]
    log_format: LogFormat,
    /// What to log; `fitd=debug` adds every request
    #[arg(long, env = "FITD_LOG", value_name = "FILTER", default_value = "warn,fitd=info", value_parser = targets)]
    log: Targets,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

impl Serve {
    pub async fn run(self) -> Result<()> {
        // This comes first, since sqlx logs the parts of an address that it does not know.
        let sources = Sources::parse(&self.source, self.storage.settings().instance_credentials)?;
        self.start_logging();
        let (signal, stop_with_stdin) = (stop_signal()?, self.stop_with_stdin);
        let stop = async move {
            tokio::select! {
                () = signal => {}
                () = end_of_stdin(), if stop_with_stdin => {}
            }
        };
        let storage = store::StoreSettings {
            model_cache_bytes: self.model_cache.0,
            blob_cache_bytes: self.blob_cache.0,
            lease: self.lease,
            max_attempts: self.max_attempts,
            max_queued: self.max_queued,
            orphan_age: self.orphan_age,
            ..self.storage.settings()
        };
        let work = worker::WorkerSettings {
            workers: self.workers,
            threads: self.threads.map_or_else(cores, usize::from),
            memory_limit: self
                .memory_limit
                .map_or_else(worker::default_memory_limit, |size| size.0),
        };
        let service = http::ServerSettings {
            listen: self.listen,
            max_upload: self.max_upload.0,
            max_uploads: self.max_uploads.into(),
            client_timeout: self.client_timeout,
            admin_key: self.admin_key,
            cors_origins: self.cors_origin,
            import_hosts: self.import_host,
            import_timeout: self.import_timeout,
            sources,
        };
        let mut server = Server::bind(storage, work, service).await?;
        if let Some(secret) = server.first_key.take().and_then(|key| key.key) {
            writeln!(
                io::stdout(),
                "This address needs keys. The admin key, shown only now: {secret}"
            )?;
        }
        writeln!(io::stdout(), "fitd is listening on http://{}", server.address()?)?;
        server.run(stop).await;
        Ok(())
    }

    fn start_logging(&self) {
        let log = tracing_subscriber::fmt::layer()
            .with_writer(io::stderr)
            // Reporting that the log cannot be written, as on a full disk, would panic.
            .log_internal_errors(false);
        let log = match self.log_format {
            LogFormat::Text => log.with_ansi(io::stderr().is_terminal()).with_target(false).boxed(),
            LogFormat::Json => log.json().flatten_event(true).boxed(),
        };
        tracing_subscriber::registry().with(log).with(self.log.clone()).init();
    }
}

/// Listens from now on, so that a signal during start-up also ends in a clean stop.
#[cfg(unix)]
fn stop_signal() -> Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut terminate, mut interrupt) =
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    // Passing `ulimit -f` kills a process that does not handle SIGXFSZ. Handled, it is a full disk.
    const FILE_TOO_LARGE: i32 = 25;
    drop(signal(SignalKind::from_raw(FILE_TOO_LARGE))?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

#[cfg(not(unix))]
fn stop_signal() -> Result<impl Future<Output = ()>> {
    Ok(async { drop(tokio::signal::ctrl_c().await) })
}

/// The system closes a pipe however its writer ends, even by `kill -9`.
async fn end_of_stdin() {
    let _ = tokio::task::spawn_blocking(|| io::copy(&mut io::stdin(), &mut io::sink())).await;
}

/// Where a server that listens on `listen` answers this machine.
pub fn local_url(listen: &str) -> Option<String> {
    let mut address = address(listen).ok()?;
    match address.ip() {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => address.set_ip(Ipv4Addr::LOCALHOST.into()),
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => address.set_ip(Ipv6Addr::LOCALHOST.into()),
        _ => {}
    }
    Some(format!("http://{address}"))
}

fn address(text: &str) -> Result<SocketAddr, String> {
    let found =
        text.to_socket_addrs().ok().and_then(|addresses| addresses.min_by_key(SocketAddr::is_ipv6));
    found.ok_or_else(|| {
        "expected a host and a port, such as 127.0.0.1:8420 or 0.0.0.0:8420".to_owned()
    })
}

fn seconds(text: &str) -> Result<Duration, String> {
    let seconds = text.parse().ok().filter(|seconds| (1.0..=1e8).contains(seconds));
    seconds
        .map(Duration::from_secs_f64)
        .ok_or_else(|| "expected a number of seconds, at least 1".to_owned())
}

/// A key that was read from a file often ends in a line break, which no header can hold.
fn key(text: &str) -> Result<String, String> {
    Some(text.trim().to_owned())
        .filter(|key| !key.is_empty())
        .ok_or_else(|| "expected a key".to_owned())
}

/// As a browser spells it in `Origin`.
fn origin(text: &str) -> Result<String, String> {
    let origin =
        url::Url::parse(text.trim()).map(|url| url.origin()).ok().filter(url::Origin::is_tuple);
    let spelled =
        origin.map(|origin| origin.ascii_serialization()).filter(|origin| !origin.contains('*'));
    spelled.ok_or_else(|| "expected one site, such as https://app.example.com".to_owned())
}

fn host(text: &str) -> Result<url::Host, String> {
    let host =
        url::Host::parse(text.trim()).or_else(|_| url::Host::parse(&format!("[{}]", text.trim())));
    host.map_err(|_| "expected a name or an address, without a scheme or a port".to_owned())
}

/// A space after a comma would otherwise become part of a target's name.
fn targets(text: &str) -> Result<Targets, String> {
    text.replace(' ', "").parse().map_err(|error| format!("{error}"))
}
