//! What all handlers share, and the bounds on the work that they do at once.

use std::{net::SocketAddr, sync::Arc, time::Duration};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::CancellationToken;

use super::{
    metrics::ServerMetrics,
    scheduler::{NoTurn, Scheduler, Turn, acquire},
};
use crate::{
    automation::ScheduleRunner,
    compute::Context,
    import::{Importer, Sources},
    outbound::AddressRule,
    problem::Result,
    store::{Key, ModelDocument, ModelRef, Project, Store, hash_secret},
    table::{FREELY_HELD_BYTES, Limits},
    train,
    worker::{self, Workers},
};

/// The memory that all waiting bodies share. One that finds it taken waits on disk.
const BODIES_BYTES: usize = 64 << 20;

#[derive(Clone, Debug)]
pub struct ServerSettings {
    pub listen: SocketAddr,
    /// The largest file, in bytes after decompression.
    pub max_upload: u64,
    /// The most datasets that are received and parsed at once.
    pub max_uploads: usize,
    /// How long a client may keep the server waiting for its next bytes.
    pub client_timeout: Duration,
    /// An admin key that is not stored.
    pub admin_key: Option<String>,
    /// Origins, such as `https://app.example.com`, whose pages may call the API.
    pub cors_origins: Vec<String>,
    /// Hosts that imports and webhooks may reach although their addresses are private.
    pub import_hosts: Vec<url::Host>,
    /// How long an import's query or download may take.
    pub import_timeout: Duration,
    pub sources: Sources,
}

/// What a job's cost over θ is computed from, if it can be drawn.
pub(super) type DescentRows = Option<Arc<(train::DesignSample, train::FitSettings)>>;

pub(super) struct App {
    pub store: Arc<Store>,
    pub workers: Arc<Workers>,
    pub schedules: Arc<ScheduleRunner>,
    pub settings: ServerSettings,
    pub admin_hash: Option<[u8; 32]>,
    /// What the key of that hash stands for.
    pub operator: Arc<Key>,
    pub metrics: ServerMetrics,
    pub limits: Limits,
    /// For predictions on the Tokio threads, which are too short to be worth cancelling.
    pub inline_context: Context,
    pub inline_limits: Limits,
    /// A permit for each byte.
    pub body_memory: Arc<Semaphore>,
    transfers: Arc<Semaphore>,
    scheduler: Arc<Scheduler>,
    /// By job, for the few that are being watched: a page redraws their plots again and again.
    pub descents: quick_cache::sync::Cache<String, DescentRows>,
    pub stopping: CancellationToken,
}

impl App {
    pub fn new(store: Arc<Store>, work: worker::WorkerSettings, settings: ServerSettings) -> Self {
        let stopping = CancellationToken::new();
        let limits =
            Limits { bytes: settings.max_upload, scratch: store.scratch_path(), turn: None };
        let scheduler = Arc::new(Scheduler::new());
        let (common, turns) = (limits.clone(), scheduler.clone());
        let importer = Importer {
            sources: settings.sources.clone(),
            addresses: AddressRule::allowing(&settings.import_hosts),
            stall_limit: settings.client_timeout,
            time_limit: settings.import_timeout,
            limits_for: Box::new(move |context| Limits {
                turn: Some(turns.memory_turn(context)),
                ..common.clone()
            }),
        };
        let workers = Arc::new(Workers::new(store.clone(), work, importer, stopping.clone()));
        Self {
            schedules: Arc::new(ScheduleRunner::new(store.clone(), workers.clone())),
            admin_hash: settings.admin_key.as_ref().map(|key| hash_secret(key.as_bytes())),
            operator: Arc::new(Key::of_operator()),
            metrics: ServerMetrics::new(&workers),
            inline_limits: Limits { turn: Some(Arc::new(NoTurn)), ..limits.clone() },
            limits,
            body_memory: Arc::new(Semaphore::new(BODIES_BYTES)),
            inline_context: Context::new(0).brief(),
            transfers: Arc::new(Semaphore::new(settings.max_uploads)),
            scheduler,
            descents: quick_cache::sync::Cache::new(32),
            stopping,
            store,
            workers,
            settings,
        }
    }

    /// The limits for reading a file. A turn at the memory lasts until they are dropped.
    pub fn limits_for(&self, context: &Context) -> Limits {
        (self.workers.importer.limits_for)(context)
    }

    /// Waits until a model of `stored_bytes` may be held whole, which lasts as long as the turn.
    pub async fn turn_for_model(&self, stored_bytes: u64) -> Result<Arc<Turn>> {
        // The bytes, what they are parsed into, and what is written from that.
        const COPIES: u64 = 6;
        let turn = self.scheduler.memory_turn(&Context::new(0));
        if COPIES * stored_bytes > FREELY_HELD_BYTES {
            turn.take().await?;
        }
        Ok(turn)
    }

    /// A version's report, which may have a million coefficients. Keep the turn while it is used.
    pub async fn report(
        &self,
        project: &Project,
        reference: ModelRef<'_>,
    ) -> Result<(ModelDocument, Arc<Turn>)> {
        let turn = self.turn_for_model(project.version_bytes(reference).await?).await?;
        Ok((project.model_document(reference).await?, turn))
    }

    /// A slot among the datasets being received.
    pub async fn transfer_permit(&self) -> Result<OwnedSemaphorePermit> {
        acquire(&self.transfers, Duration::from_secs(3), "files are being received").await
    }

    /// Runs `work` off the Tokio threads, as [`Scheduler::run`] describes.
    pub async fn compute<T: Send + 'static>(
        self: &Arc<Self>,
        queue: &str,
        work: impl Fn(&Self, &Context) -> Result<T> + Send + Sync + 'static,
    ) -> Result<T> {
        let app = self.clone();
        self.scheduler.run(queue, move |context| work(&app, context)).await
    }
}
