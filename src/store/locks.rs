//! Named locks, by which the processes of an installation take turns at long work.
//!
//! A paused holder loses its lock without knowing. So a lock only spares work, and whatever must be
//! right is checked again in the transaction that commits it.

use std::{pin::pin, time::Duration};

use tokio::time::{sleep, timeout};

use super::{Store, database::Transaction, names::new_id};
use crate::problem::Result;

/// How long a lock outlasts a holder that has died, or whose client has left.
const HELD_FOR: Duration = Duration::from_secs(4);

/// How soon a lock that another process has given up is noticed.
const POLL_EVERY: Duration = Duration::from_millis(50);

impl Store {
    /// Waits for the lock `name`, and runs `work` while holding it.
    pub(super) async fn with_lock<T>(
        &self,
        name: &str,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let (holder, writer) = (new_id("lock_"), &self.database.writer);
        let query = |sql| self.database.query(sql).bind(name).bind(&*holder);
        let held_for = HELD_FOR.as_micros() as i64;
        loop {
            let unlocked = pin!(self.unlocked.notified());
            let take = query(
                "INSERT INTO locks (name, holder, held_until) VALUES ($1, $2, {now} + $3)
                 ON CONFLICT (name) DO UPDATE SET holder = $2, held_until = excluded.held_until
                 WHERE locks.held_until < {now}",
            );
            if take.bind(held_for).execute(writer).await?.rows_affected() == 1 {
                break;
            }
            let _ = timeout(POLL_EVERY, unlocked).await;
        }
        let keep = async {
            loop {
                sleep(HELD_FOR / 4).await;
                let renew = query(
                    "UPDATE locks SET held_until = {now} + $3 WHERE name = $1 AND holder = $2",
                );
                // If this or the release fails, the lock merely ends early or late.
                let _ = renew.bind(held_for).execute(writer).await;
            }
        };
        let outcome = tokio::select! {
            outcome = work => outcome,
            never = keep => never,
        };
        let _ = query("DELETE FROM locks WHERE name = $1 AND holder = $2").execute(writer).await;
        self.unlocked.notify_waiters();
        outcome
    }

    pub(super) async fn is_locked(
        &self,
        transaction: &mut Transaction,
        name: &str,
    ) -> Result<bool> {
        let held =
            self.database.query("SELECT 1 FROM locks WHERE name = $1 AND held_until >= {now}");
        Ok(held.bind(name).fetch_optional(&mut **transaction).await?.is_some())
    }
}
