//! Starting the service, accepting connections, and stopping cleanly.

use std::{net::SocketAddr, sync::Arc, time::Duration};

use hyper::{server::conn::http1, service::service_fn};
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    server::graceful::GracefulShutdown,
};
use tokio::{
    net::{TcpListener, TcpSocket},
    task::JoinHandle,
    time::{sleep, timeout},
};

use super::{App, ServerSettings, connection::Connection, door::Door};
use crate::{
    automation::WebhookSender,
    problem::{Problem, Result},
    store::{self, Key, Store},
    worker,
};

/// How long requests and jobs get to wind down. Orchestrators usually kill after 30 seconds.
const GRACE: Duration = Duration::from_secs(20);

pub struct Server {
    listener: TcpListener,
    app: Arc<App>,
    /// The admin key that was made at this start, if the address needs one. Only its hash is stored.
    pub first_key: Option<Key>,
}

impl Server {
    pub async fn bind(
        storage: store::StoreSettings,
        work: worker::WorkerSettings,
        settings: ServerSettings,
    ) -> Result<Self> {
        // The first key is shown only once, so it must not be made if the port turns out to be taken.
        let listener = listen(settings.listen).map_err(|error| {
            Problem::internal(format!(
                "Cannot listen on {}: {error}. Choose another with `--listen`.",
                settings.listen
            ))
        })?;
        let store = Arc::new(Store::open(storage).await?);
        let has_admin_key = settings.admin_key.is_some();
        let mut first_key = None;
        if has_admin_key || !settings.listen.ip().to_canonical().is_loopback() {
            first_key = store.require_keys(!has_admin_key).await?;
        }
        if first_key.is_none()
            && !has_admin_key
            && store.keyring().required
            && !store.keyring().has_admin()
        {
            tracing::warn!(
                "keys are required, and there is no admin key; `fitd keys create --data-dir` makes one"
            );
        }
        Ok(Self { listener, app: Arc::new(App::new(store, work, settings)), first_key })
    }

    pub fn address(&self) -> Result<SocketAddr> {
        Ok(self.listener.local_addr()?)
    }

    /// Serves until `signal`. Then it finishes the requests under way and queues its jobs again.
    pub async fn run(self, signal: impl Future<Output = ()>) {
        let Self { listener, app, .. } = self;
        let workers = tokio::spawn(app.workers.clone().run());
        let store = app.store.clone();
        let upkeep = tokio::spawn(async move { tokio::join!(store.maintain(), store.monitor()).0 });
        let schedules = tokio::spawn(app.schedules.clone().run());
        let addresses = app.workers.importer.addresses.clone();
        let webhooks = tokio::spawn(WebhookSender::new(app.store.clone(), addresses).run());
        let connections = tokio::spawn(accept(listener, app.clone()));

        signal.await;
        tracing::info!("stopping");
        app.stopping.cancel();
        let wind_down = async {
            let _ = tokio::join!(connections, workers);
            if let Err(problem) = app.store.save_monitoring().await {
                tracing::warn!(%problem, "the last predictions are missing from the monitoring");
            }
            [upkeep, schedules, webhooks].iter().for_each(JoinHandle::abort);
            app.store.close().await;
        };
        if timeout(GRACE, wind_down).await.is_err() {
            tracing::warn!("stopped with work still under way");
        }
    }
}

fn listen(address: SocketAddr) -> std::io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4()? } else { TcpSocket::new_v6()? };
    // On Windows this would let two servers share the port.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    // The default backlog of 128 drops connections in a burst.
    socket.listen(4096)
}

/// Accepts until the server stops, and then waits for its connections.
async fn accept(listener: TcpListener, app: Arc<App>) {
    let door = Arc::new(Door::new(app.clone()));
    let stall_limit = app.settings.client_timeout;
    let mut http = http1::Builder::new();
    // Copying a small reply next to its head is cheaper than a vectored write.
    http.timer(TokioTimer::new()).header_read_timeout(stall_limit).writev(false);
    let open = GracefulShutdown::new();
    while let Some(accepted) = app.stopping.run_until_cancelled(listener.accept()).await {
        match accepted {
            Ok((stream, _)) => {
                let door = door.clone();
                let service = service_fn(move |request| door.clone().answer(request));
                let io = TokioIo::new(Connection::new(stream, stall_limit));
                // A failed connection concerns only its client, so it is not logged.
                tokio::spawn(open.watch(http.serve_connection(io, service)));
            }
            Err(error) => {
                // Most likely out of file descriptors, which closing connections will free.
                tracing::warn!(%error, "a connection could not be accepted");
                sleep(Duration::from_millis(100)).await;
            }
        }
    }
    drop(listener);
    open.shutdown().await;
}
