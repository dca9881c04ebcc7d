//! Work that is done in parallel, and taken up in the order in which it was given.

use std::{
    collections::VecDeque,
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
    sync::mpsc::{Receiver, sync_channel},
    thread,
};

/// Holds a bounded number of tasks, so that a fast sender waits rather than fills memory.
pub struct Pipeline<T> {
    running: VecDeque<Receiver<thread::Result<T>>>,
}

impl<T: Send + 'static> Pipeline<T> {
    const MOST_RUNNING: usize = 8;
    /// A task takes some kilobytes for each column, however few its rows.
    const MOST_COLUMNS_RUNNING: usize = 12_000;

    pub fn new() -> Self {
        Self { running: VecDeque::new() }
    }

    /// Starts a `task` on so many `columns`. Once enough are running, waits for the oldest and gives
    /// its result.
    pub fn push(&mut self, columns: usize, task: impl FnOnce() -> T + Send + 'static) -> Option<T> {
        let depth = (2 * rayon::current_num_threads()).min(Self::MOST_RUNNING);
        let depth = depth.min(Self::MOST_COLUMNS_RUNNING / columns.max(1));
        // A thread of a pool must not wait for that pool.
        if rayon::current_thread_index().is_some() || depth == 0 && self.running.is_empty() {
            return Some(task());
        }
        let (sender, receiver) = sync_channel(1);
        rayon::spawn(move || {
            // Nobody listens once an earlier task has failed.
            sender.send(catch_unwind(AssertUnwindSafe(task))).ok();
        });
        self.running.push_back(receiver);
        if self.running.len() > depth { self.pop() } else { None }
    }

    /// Waits for the oldest task.
    pub fn pop(&mut self) -> Option<T> {
        let outcome = self.running.pop_front()?.recv().expect("a task always answers");
        Some(outcome.unwrap_or_else(|panic| resume_unwind(panic)))
    }
}
