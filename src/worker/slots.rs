//! Which job a process starts next.
//!
//! Jobs take the ordinary slots in turn by project, and within one in the order in which they came. With more than two workers, the
//! last slot is an express one, for the smallest job. Size says little about time, so a job that
//! lingers there is preempted for one that waits. It loses only work that it could not have done
//! while waiting for an ordinary slot.
//!
//! A project that has nothing running while others hold every slot gets one beyond them. Its job then
//! shares the cores, and nobody's work is lost.

use std::time::{Duration, Instant};

use tokio_util::sync::CancellationToken;

use crate::store::Pick;

/// The largest job that may use the express slot.
const SMALL_CELLS: u64 = 250_000;

/// How long a job in the express slot is safe from one of at most half its size.
const SHORT_GRACE: Duration = Duration::from_secs(1);

/// How long it is safe from any. Shorter, and a batch of like jobs would preempt each other.
const LONG_GRACE: Duration = Duration::from_secs(15);

/// The most slots that are added for projects with nothing running.
const MOST_EXTRA_SLOTS: usize = 16;

/// A job, or the trials of another's search, that this process is running.
#[derive(Clone)]
pub(super) struct Running {
    /// Cancelled to make it stop.
    pub interrupted: CancellationToken,
    /// Cancelled once it has stopped.
    pub ended: CancellationToken,
    pub cells: u64,
    pub started: Instant,
}

pub(super) struct Slots {
    ordinary_count: usize,
    has_express: bool,
    ordinary: Vec<Running>,
    express: Option<Running>,
}

impl Slots {
    pub fn new(workers: usize) -> Self {
        let has_express = workers > 2;
        let ordinary_count = workers - usize::from(has_express);
        Self { ordinary_count, has_express, ordinary: Vec::new(), express: None }
    }

    pub fn is_idle(&self) -> bool {
        self.ordinary.is_empty() && self.express.is_none()
    }

    /// The job that there is room for, if any.
    pub fn wanted(&mut self, now: Instant) -> Option<Pick> {
        self.ordinary.retain(|running| !running.ended.is_cancelled());
        self.express.take_if(|running| running.ended.is_cancelled());
        if self.ordinary.len() < self.ordinary_count {
            // A job that has proved long moves over, which keeps its work and frees the express slot.
            self.ordinary.extend(self.express.take_if(|job| now - job.started >= LONG_GRACE));
        }
        if self.ordinary.len() < self.ordinary_count {
            return Some(Pick::InTurn);
        }
        let Some(express) = &self.express else {
            return self.has_express.then_some(Pick::Smallest(SMALL_CELLS));
        };
        match now - express.started {
            age if age >= LONG_GRACE => Some(Pick::SmallestUntried(SMALL_CELLS)),
            age if age >= SHORT_GRACE => Some(Pick::SmallestUntried(express.cells / 2)),
            _ => None,
        }
    }

    /// Whether the ordinary slots are taken, and one more may be added. It is gone again as soon as
    /// any of their jobs ends.
    pub fn may_overflow(&self) -> bool {
        let allowed = self.ordinary_count..self.ordinary_count + MOST_EXTRA_SLOTS;
        self.ordinary_count > 0 && allowed.contains(&self.ordinary.len())
    }

    /// Gives a slot to the job that [`Self::wanted`] asked for as `pick`.
    pub fn fill(&mut self, pick: Pick, running: Running) {
        if matches!(pick, Pick::InTurn | Pick::Unserved) {
            self.ordinary.push(running);
        } else if let Some(preempted) = self.express.replace(running) {
            preempted.interrupted.cancel();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn start(slots: &mut Slots, cells: u64, now: Instant) -> Running {
        let (interrupted, ended) = Default::default();
        let (pick, running) =
            (slots.wanted(now).unwrap(), Running { interrupted, ended, cells, started: now });
        slots.fill(pick, running.clone());
        running
    }

    #[test]
    fn a_job_that_lingers_in_the_express_slot_makes_way_or_moves_over() {
        let (mut slots, begun) = (Slots::new(3), Instant::now());
        let [first, _, lingering] =
            [9_000_000, 500, 800].map(|cells| start(&mut slots, cells, begun));
        assert_eq!(slots.wanted(begun), None);
        assert_eq!(slots.wanted(begun + SHORT_GRACE), Some(Pick::SmallestUntried(400)));
        assert_eq!(slots.wanted(begun + LONG_GRACE), Some(Pick::SmallestUntried(SMALL_CELLS)));

        let next = start(&mut slots, 800, begun + LONG_GRACE);
        assert!(lingering.interrupted.is_cancelled());
        first.ended.cancel();
        assert_eq!(slots.wanted(begun + 2 * LONG_GRACE), Some(Pick::Smallest(SMALL_CELLS)));
        start(&mut slots, 10, begun + 2 * LONG_GRACE);
        assert!(!next.interrupted.is_cancelled());
    }
}
