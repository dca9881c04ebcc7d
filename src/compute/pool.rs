//! The threads that training runs on.

use rayon::{ThreadPool, ThreadPoolBuilder};
use thread_priority::{ThreadPriority, set_current_thread_priority};

use crate::problem::{Problem, Result};

/// A pool at the lowest priority, so that training never starves serving.
///
/// Each worker has its own and runs a whole job inside it. The operating system then shares the
/// cores between jobs, where jobs inside one pool would starve each other.
pub fn training_pool(threads: usize) -> Result<ThreadPool> {
    super::use_huge_pages();
    ThreadPoolBuilder::new()
        .num_threads(threads)
        .thread_name(|index| format!("train-{index}"))
        // Trees grow by recursion, and a waiting thread nests the work that it steals.
        .stack_size(16 << 20)
        .start_handler(|_| {
            super::pacing::pace_this_thread();
            if let Err(error) = set_current_thread_priority(ThreadPriority::Min) {
                tracing::warn!(%error, "training runs at normal priority");
            }
        })
        .build()
        .map_err(Problem::internal)
}
