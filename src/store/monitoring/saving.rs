//! Moving what the recorders hold into the database. What cannot be stored waits under its day.

use std::{mem, sync::Arc, time::Duration};

use super::{
    SAVE_EVERY,
    recorders::{Unsaved, Watched},
};
use crate::{
    monitor::{Counts, Day, Segment},
    problem::{Code, Result},
    store::{Project, Store, database::Transaction},
};

/// So many versions' counts, or so many segments, commit together.
const AT_ONCE: usize = 32;

/// It gives what it holds back when it is dropped, however a save ends.
#[derive(Default)]
struct Taken {
    counts: Vec<(Arc<Watched>, Day, Counts)>,
    segments: Vec<(Arc<Watched>, Day, Segment)>,
}

impl Drop for Taken {
    fn drop(&mut self) {
        self.counts.drain(..).for_each(|(watched, day, counts)| watched.put_back(day, counts, []));
        for (watched, day, segment) in self.segments.drain(..) {
            watched.put_back(day, Counts::default(), [segment]);
        }
    }
}

/// Commits the first of `waiting`, and removes them. A commit whose answer was lost may have happened,
/// so those are given up, and never counted twice.
async fn commit<T>(transaction: Transaction, waiting: &mut Vec<T>) -> Result<()> {
    let rest = waiting.split_off(waiting.len().min(AT_ONCE));
    let first = mem::replace(waiting, rest);
    let outcome: Result<()> = transaction.commit().await.map_err(Into::into);
    if outcome.as_ref().is_err_and(|problem| problem.code != Code::Unavailable) {
        waiting.splice(..0, first);
    }
    outcome
}

impl Store {
    /// Stores all that this process has seen.
    pub async fn save_monitoring(&self) -> Result<()> {
        self.save(&self.recorders.all()).await
    }

    async fn save(&self, versions: &[Arc<Watched>]) -> Result<()> {
        let _turn = self.recorders.saving.lock().await;
        let (mut taken, today) = (Taken::default(), Day::today());
        for watched in versions {
            for (day, Unsaved { counts, segments }) in watched.take(today) {
                taken.segments.extend(segments.into_iter().map(|it| (watched.clone(), day, it)));
                taken.counts.extend((!counts.is_empty()).then(|| (watched.clone(), day, counts)));
            }
        }
        while !taken.counts.is_empty() {
            let mut transaction = self.database.begin_writing().await?;
            for (watched, day, counts) in taken.counts.iter().take(AT_ONCE) {
                self.add_traffic(&mut transaction, watched, *day, counts.clone()).await?;
                watched.checks.add(counts.predictions);
            }
            commit(transaction, &mut taken.counts).await?;
        }
        while !taken.segments.is_empty() {
            let mut transaction = self.database.begin_writing().await?;
            for (watched, day, segment) in taken.segments.iter().take(AT_ONCE) {
                self.add_segment(&mut transaction, watched, *day, segment).await?;
            }
            commit(transaction, &mut taken.segments).await?;
        }
        Ok(())
    }
}

impl Project {
    /// Stores what this process has seen of one model.
    pub(super) async fn save_own(&self, name: &str) -> Result<()> {
        self.save(&self.recorders.of_model(&self.qualified(name))).await
    }

    /// How long other servers take to store what they have served so far.
    pub fn time_for_others(&self) -> Duration {
        if self.is_shared() { SAVE_EVERY + Duration::from_millis(500) } else { Duration::ZERO }
    }
}
