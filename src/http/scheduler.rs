//! Sharing the processor and the memory between requests whose work leaves the Tokio threads.
//!
//! Nothing tells in advance how long a request will take. So each starts in a slot for short work,
//! and after a second it must move to a slot for long work. A short request thus never waits for a
//! long one to end, and the number of slots bounds the memory of all.

use std::{
    collections::HashMap,
    pin::pin,
    sync::{Arc, Mutex, OnceLock, PoisonError, Weak},
    time::Duration,
};

use tokio::{
    runtime::Handle,
    sync::{OwnedSemaphorePermit, Semaphore},
    time::timeout,
};

use crate::{
    compute::{Context, cores, use_huge_pages},
    problem::{Code, Problem, Result},
    store::blocking,
    table::MemoryTurn,
};

const SHORT_WORK: Duration = Duration::from_secs(1);
/// How long a request waits for a slot, or for its turn at the memory, before it is refused.
const LONGEST_WAIT: Duration = Duration::from_secs(30);

pub(super) struct Scheduler {
    short: Arc<Semaphore>,
    long: Arc<Semaphore>,
    /// The requests of one queue, such as those to one model, may take only half the short slots.
    queues: Mutex<HashMap<String, Weak<Semaphore>>>,
    per_queue: usize,
    /// One request at a time may hold a large file whole.
    memory: Arc<Semaphore>,
}

impl Scheduler {
    pub fn new() -> Self {
        let per_queue = cores() + 1;
        let [short, long, memory] =
            [2 * per_queue, 2 * per_queue, 1].map(|slots| Arc::new(Semaphore::new(slots)));
        Self { short, long, queues: Mutex::default(), per_queue, memory }
    }

    /// Runs `work` on a thread of its own, and cancels it if the client goes away. If it turns out
    /// long while all long slots are taken, it is cancelled, and started anew once one is free.
    pub async fn run<T: Send + 'static>(
        &self,
        queue: &str,
        work: impl Fn(&Context) -> Result<T> + Send + Sync + 'static,
    ) -> Result<T> {
        let slot = async |slots: &Arc<Semaphore>| {
            acquire(slots, LONGEST_WAIT, "requests are being computed").await
        };
        use_huge_pages();
        let short = vec![slot(&self.queue(queue)).await?, slot(&self.short).await?];
        let (work, slots) = (Arc::new(work), Arc::new(Mutex::new(short)));
        let first = Cancelling(Context::new(0));
        let (attempt, held, context) = (work.clone(), slots.clone(), first.0.clone());
        let mut attempt = pin!(blocking(move || {
            let _held = held;
            attempt(&context)
        }));
        if let Ok(outcome) = timeout(SHORT_WORK, &mut attempt).await {
            return outcome;
        }
        if let Ok(long) = self.long.clone().try_acquire_owned() {
            *slots.lock().unwrap_or_else(PoisonError::into_inner) = vec![long];
            return attempt.await;
        }
        drop((first, slots));
        match attempt.await {
            Err(problem) if problem.code == Code::Cancelled => {
                run_with(slot(&self.long).await?, move |context| work(context)).await
            }
            outcome => outcome,
        }
    }

    fn queue(&self, name: &str) -> Arc<Semaphore> {
        let mut queues = self.queues.lock().unwrap_or_else(PoisonError::into_inner);
        queues.get(name).and_then(Weak::upgrade).unwrap_or_else(|| {
            let queue = Arc::new(Semaphore::new(self.per_queue));
            queues.retain(|_, queue| queue.strong_count() > 0);
            queues.insert(name.to_owned(), Arc::downgrade(&queue));
            queue
        })
    }

    /// A turn at the memory for the work of `context`, should it come to need one.
    pub fn memory_turn(&self, context: &Context) -> Arc<Turn> {
        let (memory, context) = (self.memory.clone(), context.clone());
        Arc::new(Turn { memory, context, runtime: Handle::current(), taken: OnceLock::new() })
    }
}

#[derive(Debug)]
pub(super) struct Turn {
    memory: Arc<Semaphore>,
    context: Context,
    runtime: Handle,
    taken: OnceLock<OwnedSemaphorePermit>,
}

impl Turn {
    /// Waits as [`MemoryTurn::wait`] does, without a thread.
    pub async fn take(&self) -> Result<()> {
        if self.taken.get().is_none() {
            let permit = acquire(&self.memory, LONGEST_WAIT, "large files are being read").await?;
            drop(self.taken.set(permit));
        }
        Ok(())
    }
}

impl MemoryTurn for Turn {
    fn wait(&self) -> Result<()> {
        const CHECK_EVERY: Duration = Duration::from_millis(50);
        let mut turn = pin!(self.take());
        while self.taken.get().is_none() {
            self.context.check()?;
            let waited = self.runtime.block_on(async { timeout(CHECK_EVERY, &mut turn).await });
            waited.unwrap_or(Ok(()))?;
        }
        Ok(())
    }
}

/// A Tokio thread may not wait, so its work is refused, to be done again elsewhere.
#[derive(Debug)]
pub(super) struct NoTurn;

impl MemoryTurn for NoTurn {
    fn wait(&self) -> Result<()> {
        Err(Problem::new(Code::Overloaded, "The request needs a turn at the memory."))
    }
}

/// A short burst waits for a slot, and a long one is refused.
pub(super) async fn acquire(
    slots: &Arc<Semaphore>,
    longest_wait: Duration,
    what: &str,
) -> Result<OwnedSemaphorePermit> {
    let waited = timeout(longest_wait, slots.clone().acquire_owned()).await;
    let refusal =
        || Problem::new(Code::Overloaded, format!("Too many {what} at once; try again shortly."));
    waited.map_err(|_| refusal())?.map_err(Problem::internal)
}

/// Cancels its context when it is dropped, as it is when a client leaves.
pub(super) struct Cancelling(pub Context);

impl Drop for Cancelling {
    fn drop(&mut self) {
        self.0.monitor().cancel();
    }
}

/// The permit is held until `work` ends, which may be after its client has gone.
pub(super) async fn run_with<T: Send + 'static>(
    permit: OwnedSemaphorePermit,
    work: impl FnOnce(&Context) -> Result<T> + Send + 'static,
) -> Result<T> {
    use_huge_pages();
    let client = Cancelling(Context::new(0));
    let context = client.0.clone();
    blocking(move || {
        let _permit = permit;
        work(&context)
    })
    .await
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicBool, Ordering};

    use futures_util::future::join_all;

    use super::*;

    #[tokio::test]
    async fn short_work_passes_more_long_work_than_there_are_slots() {
        let (scheduler, may_end) = (Scheduler::new(), Arc::new(AtomicBool::new(false)));
        let long = (0..=2 * scheduler.per_queue).map(async |queue| {
            let may_end = may_end.clone();
            let work = move |context: &Context| {
                while !may_end.load(Ordering::Relaxed) {
                    context.check()?;
                    std::thread::sleep(Duration::from_millis(5));
                }
                Ok(())
            };
            scheduler.run(&queue.to_string(), work).await
        });
        let short = async {
            scheduler.run("short", |_| Ok(())).await.unwrap();
            // By now the last of the long ones has found no slot, and must start anew.
            tokio::time::sleep(SHORT_WORK * 3 / 2).await;
            may_end.store(true, Ordering::Relaxed);
        };
        assert!(tokio::join!(biased; join_all(long), short).0.iter().all(Result::is_ok));
    }

    #[tokio::test]
    async fn one_request_at_a_time_has_the_memory() {
        let (scheduler, leaving) = (Scheduler::new(), Context::new(0));
        let [first, second] = [(); 2].map(|()| scheduler.memory_turn(&Context::new(0)));
        let wait = |turn: Arc<Turn>| blocking(move || turn.wait());
        wait(first.clone()).await.unwrap();
        wait(first.clone()).await.unwrap();
        let mut second = pin!(wait(second));
        assert!(timeout(Duration::from_millis(100), &mut second).await.is_err());
        leaving.monitor().cancel();
        assert_eq!(wait(scheduler.memory_turn(&leaving)).await.unwrap_err().code, Code::Cancelled);
        drop(first);
        second.await.unwrap();
    }
}
