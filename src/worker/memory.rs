//! The memory that running jobs share.

use bytesize::ByteSize;
use tokio::sync::{Mutex, watch};

use crate::{
    compute::total_memory,
    problem::{Code, Problem, Result},
};

/// Half of what the machine or its container has, which leaves room for requests and models.
pub fn default_memory_limit() -> u64 {
    total_memory().map_or(4 << 30, |bytes| bytes / 2)
}

pub(super) struct Budget {
    limit: u64,
    free: watch::Sender<u64>,
    /// Large jobs wait in line, so that none starves. Small ones go past them.
    line: Mutex<()>,
}

/// Returns its bytes when it is dropped.
pub(super) struct Reservation<'a> {
    budget: &'a Budget,
    bytes: u64,
}

impl Budget {
    pub fn new(limit: u64) -> Self {
        Self { limit, free: watch::Sender::new(limit), line: Mutex::new(()) }
    }

    pub fn check(&self, bytes: u64) -> Result<()> {
        if bytes <= self.limit {
            return Ok(());
        }
        let detail = format!(
            "The job needs about {}, but the server allows {}. Raise `--memory-limit`, or use fewer \
             rows or `features`, a lower `degree` or a smaller model. `linear`, `logistic`, `kmeans` \
             and `gaussian_mixture` need the least.",
            ByteSize(bytes),
            ByteSize(self.limit),
        );
        Err(Problem::new(Code::MemoryLimit, detail))
    }

    /// Waits until `bytes` are free.
    pub async fn reserve(&self, bytes: u64) -> Result<Reservation<'_>> {
        self.check(bytes)?;
        let _turn = if bytes > self.limit / 16 { Some(self.line.lock().await) } else { None };
        let mut changes = self.free.subscribe();
        let take = |free: &mut u64| free.checked_sub(bytes).map(|left| *free = left).is_some();
        while !self.free.send_if_modified(take) {
            changes.changed().await.map_err(Problem::internal)?;
        }
        Ok(Reservation { budget: self, bytes })
    }
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        self.budget.free.send_modify(|free| *free += self.bytes);
    }
}

#[cfg(test)]
mod tests {
    use std::pin::pin;

    use futures_util::FutureExt;

    use super::*;

    #[tokio::test]
    async fn large_jobs_wait_their_turn_while_small_ones_pass() {
        let budget = Budget::new(1600);
        let first = budget.reserve(1000).await.unwrap();
        let (mut second, mut third) = (pin!(budget.reserve(1000)), pin!(budget.reserve(200)));
        assert!((&mut second).now_or_never().is_none());
        assert!((&mut third).now_or_never().is_none(), "it fits, but is behind the second");
        assert!(budget.reserve(100).now_or_never().is_some());
        drop(first);
        let _second = second.await.unwrap();
        assert!(third.now_or_never().is_some());
    }

    #[tokio::test]
    async fn refuses_what_could_never_fit_with_both_figures() {
        let problem = Budget::new(1 << 20).reserve(3 << 20).await.err().unwrap();
        assert_eq!(problem.code, Code::MemoryLimit);
        assert!(problem.detail.contains("3.0 MiB") && problem.detail.contains("1.0 MiB"));
    }
}
