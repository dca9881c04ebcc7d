//! Monitoring in the database. Each process adds what it has seen to rows that all of them share.

mod alerts;
mod kept;
mod outcomes;
mod recorders;
mod report;
mod saving;
mod settings;
mod traffic;

use std::{sync::Arc, time::Duration};

pub use self::{kept::KeptPrediction, report::MonitoringQuery, traffic::MOST_DAYS};
pub(super) use self::{recorders::Recorders, settings::read_keeping};
use super::{
    Store,
    maintenance::{LONG_TIMEOUT, repeat},
};

/// A process that is killed loses about this much of what it has seen.
const SAVE_EVERY: Duration = Duration::from_secs(1);
const SAVE_TIMEOUT: Duration = Duration::from_secs(120);
const EXPIRE_EVERY: Duration = Duration::from_secs(60);

impl Store {
    /// Stores what predictions have shown, raises alerts and deletes what has expired, until this
    /// future is dropped.
    pub async fn monitor(self: &Arc<Self>) {
        let save = || async {
            let saved = self.save_monitoring().await;
            self.check_drift().await.and(saved)
        };
        let expire = || async {
            self.expire_traffic().await?;
            self.discard_unwanted(None).await
        };
        tokio::join!(
            repeat("saving the monitoring", SAVE_EVERY, SAVE_TIMEOUT, save),
            repeat("expiring kept predictions", EXPIRE_EVERY, LONG_TIMEOUT, expire),
        );
    }
}
