//! The threads that jobs compute on.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Mutex, MutexGuard, PoisonError},
};

use rayon::ThreadPool;
use tokio::sync::oneshot;

use crate::{
    compute::training_pool,
    problem::{Problem, Result},
};

/// Training pools. Each is started when it is first needed, and serves one job at a time.
pub(super) struct Threads {
    per_job: usize,
    idle: Mutex<Vec<ThreadPool>>,
}

impl Threads {
    pub fn new(per_job: usize) -> Self {
        Self { per_job, idle: Mutex::default() }
    }

    /// Runs `work` in a pool that it has to itself. A panic in it becomes a problem.
    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let idle = self.idle().pop();
        let pool = idle.map_or_else(|| training_pool(self.per_job), Ok)?;
        let (sender, outcome) = oneshot::channel();
        pool.spawn(move || {
            if let Ok(outcome) = catch_unwind(AssertUnwindSafe(work)) {
                let _ = sender.send(outcome);
            }
        });
        let outcome = outcome.await.map_err(|_| {
            Problem::internal(
                "The job met a fault in fitd; the server's log has its place. Try other settings \
                 or another algorithm, and please report it.",
            )
        })?;
        self.idle().push(pool);
        outcome
    }

    fn idle(&self) -> MutexGuard<'_, Vec<ThreadPool>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::problem::Code;

    #[tokio::test]
    async fn a_panic_fails_only_its_job() {
        let threads = Threads::new(2);
        assert_eq!(threads.run::<()>(|| panic!("a fault")).await.unwrap_err().code, Code::Internal);
        assert_eq!(threads.run(|| Ok(rayon::current_num_threads())).await, Ok(2));
    }
}
