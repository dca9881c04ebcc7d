//! Keeping training below a container's quota of processor time.
//!
//! Linux stops every thread of a process that has used up its quota until the period ends,
//! whatever their priorities. So training pauses by itself whenever the whole process nears it.

use std::{
    cell::Cell,
    path::Path,
    sync::{LazyLock, Mutex, PoisonError},
    time::{Duration, Instant},
};

use super::machine::cpu_quota;

/// The share of the quota that may be used up before training pauses.
const SHARE: f64 = 0.8;
const LOOK_EVERY: Duration = Duration::from_millis(1);
/// Linux's usual period. It is the longest pause, so that training goes on under any load.
const PERIOD_SECONDS: f64 = 0.1;

static PACE: LazyLock<Option<Mutex<Pace>>> = LazyLock::new(|| {
    let rate = SHARE * cpu_quota(Path::new("/"))?;
    Some(Mutex::new(Pace { rate, excess: 0.0, seen: (Instant::now(), cpu_seconds()) }))
});

thread_local! {
    /// `None` on a thread that never pauses.
    static NEXT_LOOK: Cell<Option<Instant>> = const { Cell::new(None) };
}

struct Pace {
    /// The processor's seconds that the process may use in a second.
    rate: f64,
    /// Those that it has used beyond that.
    excess: f64,
    /// The clock and the processor's seconds at the last look.
    seen: (Instant, f64),
}

impl Pace {
    /// How long the process must rest to be back at its rate. Idle time earns no burst.
    fn rest_at(&mut self, now: (Instant, f64)) -> Duration {
        let before = std::mem::replace(&mut self.seen, now);
        let allowed = self.rate * (now.0 - before.0).as_secs_f64();
        let excess = self.excess + (now.1 - before.1) - allowed;
        self.excess = excess.clamp(0.0, self.rate * PERIOD_SECONDS);
        Duration::try_from_secs_f64(self.excess / self.rate).unwrap_or_default()
    }
}

/// Makes [`pause_if_due`] act on this thread, if there is a quota.
pub(super) fn pace_this_thread() {
    NEXT_LOOK.set(PACE.as_ref().map(|_| Instant::now()));
}

#[inline]
pub(super) fn pause_if_due() {
    if NEXT_LOOK.get().is_some_and(|due| Instant::now() >= due) {
        pause();
    }
}

#[cold]
fn pause() {
    let Some(pace) = &*PACE else { return };
    let mut pace = pace.lock().unwrap_or_else(PoisonError::into_inner);
    let rest = pace.rest_at((Instant::now(), cpu_seconds()));
    drop(pace);
    std::thread::sleep(rest);
    NEXT_LOOK.set(Some(Instant::now() + LOOK_EVERY));
}

#[cfg(target_os = "linux")]
fn cpu_seconds() -> f64 {
    let time = rustix::time::clock_gettime(rustix::time::ClockId::ProcessCPUTime);
    time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
}

/// Only Linux has quotas.
#[cfg(not(target_os = "linux"))]
fn cpu_seconds() -> f64 {
    0.0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rests_until_the_process_is_back_at_its_rate() {
        let start = Instant::now();
        let mut pace = Pace { rate: 0.5, excess: 0.0, seen: (start, 0.0) };
        let mut rest = |clock: u64, used: u32| {
            let now = (start + Duration::from_millis(clock), f64::from(used) / 1e3);
            (pace.rest_at(now).as_secs_f64() * 1e3).round()
        };
        // Two threads for 10 ms use what 40 ms allow.
        assert_eq!([rest(10, 20), rest(25, 20), rest(40, 20)], [30.0, 15.0, 0.0]);
        assert_eq!([rest(5000, 20), rest(5010, 40)], [0.0, 30.0], "idle time is not saved up");
        assert_eq!(rest(6000, 2000), 100.0, "a busy server does not stop training for good");
    }
}
