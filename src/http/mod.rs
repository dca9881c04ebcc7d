//! The HTTP service: one file per resource, and the server that they run in.
//!
//! A request passes through `connection` and `front`, and then either through the router to its
//! handler, or, if it is a small prediction, by the short way in `direct`.

mod access;
mod addresses;
mod body;
mod connection;
mod datasets;
mod direct;
mod evaluate;
mod extract;
mod fetch;
mod front;
mod jobs;
mod keys;
mod metrics;
mod models;
mod multipart;
mod openapi;
mod operations;
mod pages;
mod plots;
mod predict;
mod protocols;
mod reply;
mod routes;
mod scoring;
mod server;
mod transfer;

use std::{net::SocketAddr, sync::Arc, time::Duration};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::CancellationToken;

use self::metrics::Metrics;
pub use self::server::Server;
use crate::{
    compute::{Context, allow_huge_pages},
    problem::{Code, Problem, Result},
    store::{Store, hash_secret},
    table::Limits,
    worker::Workers,
};

#[derive(Clone, Debug)]
pub struct Settings {
    pub listen: SocketAddr,
    /// The largest file, in bytes after decompression.
    pub max_upload: u64,
    /// The most files that are received and parsed at once.
    pub max_uploads: usize,
    /// How long a client may keep the server waiting for its next bytes.
    pub client_timeout: Duration,
    /// An admin key that is not stored.
    pub admin_key: Option<String>,
    /// Origins, such as `https://app.example.com`, whose pages may call the API.
    pub cors_origins: Vec<String>,
    /// Hosts that imports may fetch from although their addresses are private.
    pub import_hosts: Vec<url::Host>,
}

/// What all handlers share.
struct App {
    store: Arc<Store>,
    workers: Arc<Workers>,
    settings: Settings,
    admin_hash: Option<[u8; 32]>,
    metrics: Metrics,
    limits: Limits,
    /// For predictions that are too short to be worth cancelling.
    inline_context: Context,
    transfers: Arc<Semaphore>,
    /// For work that leaves the Tokio threads, so that a burst does not start a thread for each.
    computations: Arc<Semaphore>,
    bases: plots::Bases,
    stopping: CancellationToken,
}

impl App {
    fn new(store: Arc<Store>, workers: Arc<Workers>, settings: Settings) -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Self {
            admin_hash: settings.admin_key.as_ref().map(|key| hash_secret(key.as_bytes())),
            metrics: Metrics::new(&workers),
            limits: Limits { bytes: settings.max_upload, scratch: store.scratch_path() },
            inline_context: Context::new(0),
            transfers: Arc::new(Semaphore::new(settings.max_uploads)),
            computations: Arc::new(Semaphore::new(2 * cores + 2)),
            bases: plots::Bases::new(32),
            stopping: CancellationToken::new(),
            store,
            workers,
            settings,
        }
    }

    /// A place among the files being received. A short burst waits; a long one is refused.
    async fn transfer_permit(&self) -> Result<OwnedSemaphorePermit> {
        allow_huge_pages(true);
        permit(&self.transfers, Duration::from_secs(3), "files are being received").await
    }

    /// Runs `work` off the Tokio threads, and cancels it if the client goes away.
    async fn compute<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Context) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        run_with(
            permit(&self.computations, Duration::from_secs(30), "requests are being computed")
                .await?,
            work,
        )
        .await
    }
}

async fn permit(
    places: &Arc<Semaphore>,
    patience: Duration,
    what: &str,
) -> Result<OwnedSemaphorePermit> {
    let waited = tokio::time::timeout(patience, places.clone().acquire_owned()).await;
    let refusal =
        || Problem::new(Code::Overloaded, format!("Too many {what} at once; try again shortly."));
    waited.map_err(|_| refusal())?.map_err(Problem::internal)
}

/// The permit is held until `work` ends, which may be after its client has gone.
async fn run_with<T: Send + 'static>(
    permit: OwnedSemaphorePermit,
    work: impl FnOnce(&Context) -> Result<T> + Send + 'static,
) -> Result<T> {
    struct CancelOnDrop(Context);
    impl Drop for CancelOnDrop {
        fn drop(&mut self) {
            self.0.monitor().cancel();
        }
    }
    let context = Context::new(0);
    let _requester = CancelOnDrop(context.clone());
    crate::store::blocking(move || {
        let _permit = permit;
        work(&context)
    })
    .await
}
