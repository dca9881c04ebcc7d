//! What all handlers share, and the bounds on the work that they do at once.

use std::{net::SocketAddr, sync::Arc, time::Duration};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::CancellationToken;

use super::{metrics::Metrics, plots};
use crate::{
    compute::{Context, allow_huge_pages},
    problem::{Code, Problem, Result},
    store::{Store, hash_secret},
    table::Limits,
    worker::{self, Workers},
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

pub(super) struct App {
    pub store: Arc<Store>,
    pub workers: Arc<Workers>,
    pub settings: Settings,
    pub admin_hash: Option<[u8; 32]>,
    pub metrics: Metrics,
    pub limits: Limits,
    /// For predictions that are too short to be worth cancelling.
    pub inline_context: Context,
    transfers: Arc<Semaphore>,
    /// For work that leaves the Tokio threads, so that a burst does not start a thread for each.
    computations: Arc<Semaphore>,
    pub bases: plots::Bases,
    pub stopping: CancellationToken,
}

impl App {
    pub fn new(store: Arc<Store>, work: worker::Settings, settings: Settings) -> Self {
        let stopping = CancellationToken::new();
        let workers = Arc::new(Workers::new(store.clone(), work, stopping.clone()));
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Self {
            admin_hash: settings.admin_key.as_ref().map(|key| hash_secret(key.as_bytes())),
            metrics: Metrics::new(&workers),
            limits: Limits { bytes: settings.max_upload, scratch: store.scratch_path() },
            inline_context: Context::new(0).brief(),
            transfers: Arc::new(Semaphore::new(settings.max_uploads)),
            computations: Arc::new(Semaphore::new(2 * cores + 2)),
            bases: plots::Bases::new(32),
            stopping,
            store,
            workers,
            settings,
        }
    }

    /// The limits for a body that is held in memory, and may have `bytes` there.
    pub fn limits_within(&self, bytes: u64) -> Limits {
        Limits { bytes: self.limits.bytes.min(bytes), ..self.limits.clone() }
    }

    /// A place among the files being received. A short burst waits; a long one is refused.
    pub async fn transfer_permit(&self) -> Result<OwnedSemaphorePermit> {
        allow_huge_pages(true);
        permit(&self.transfers, Duration::from_secs(3), "files are being received").await
    }

    /// Runs `work` off the Tokio threads, and cancels it if the client goes away.
    pub async fn compute<T: Send + 'static>(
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
pub(super) async fn run_with<T: Send + 'static>(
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
