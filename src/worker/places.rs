//! The places that jobs run in. Beyond two, the last is kept for small jobs.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// A job on a table of at most this many cells is small.
const SMALL_CELLS: u64 = 250_000;

pub(super) struct Places {
    count: usize,
    all: Arc<Semaphore>,
    large: Arc<Semaphore>,
}

/// It is free again when this is dropped.
pub(super) struct Place {
    _taken: OwnedSemaphorePermit,
    large: Option<OwnedSemaphorePermit>,
}

impl Places {
    pub fn new(count: usize) -> Self {
        let count = count.min(Semaphore::MAX_PERMITS);
        let places = |count: usize| Arc::new(Semaphore::new(count));
        Self { count, all: places(count), large: places(if count > 2 { count - 1 } else { count }) }
    }

    /// Waits for a place, which takes a large job if one may start.
    pub async fn next(&self) -> Place {
        self.place(self.all.clone().acquire_owned().await.expect("it is never closed"))
    }

    pub fn taken(&self) -> usize {
        self.count - self.all.available_permits()
    }

    fn place(&self, taken: OwnedSemaphorePermit) -> Place {
        Place { _taken: taken, large: self.large.clone().try_acquire_owned().ok() }
    }
}

impl Place {
    pub fn is_large(&self) -> bool {
        self.large.is_some()
    }

    pub fn most_cells(&self) -> u64 {
        if self.is_large() { u64::MAX } else { SMALL_CELLS }
    }

    /// A small job leaves room for a large one.
    pub fn fitted_to(self, cells: u64) -> Self {
        Self { large: self.large.filter(|_| cells > SMALL_CELLS), ..self }
    }
}
