//! The one thing that every fit is handed: its seed, its cancel flag and its progress sink.

use std::{
    ops::Range,
    sync::{Arc, Mutex, PoisonError},
    time::Instant,
};

use rand::{SeedableRng, rngs::Xoshiro256PlusPlus};

use super::{Monitor, Point};
use crate::problem::{Code, Problem, Result};

/// A generator whose sequence is the same on every platform.
pub type Rng = Xoshiro256PlusPlus;

#[derive(Clone, Debug)]
pub struct Context {
    seed: u64,
    monitor: Arc<Monitor>,
    /// Where the cost history goes; `None` drops it.
    history: Option<Arc<Monitor>>,
    /// The stretch of the job's progress that this computation covers.
    share: Range<f64>,
    /// Set for one of several steps that run at once, with its place among them.
    joint: Option<(Arc<JointProgress>, usize)>,
    deadline: Option<Instant>,
    is_frugal: bool,
    is_brief: bool,
}

/// The progress of steps that run at once, added up.
#[derive(Debug)]
struct JointProgress {
    whole: Context,
    /// Each step's share of the whole.
    shares: Vec<f64>,
    /// How far each step has come, and then the whole.
    fractions: Mutex<(Vec<f64>, f64)>,
}

impl Context {
    /// A context with a monitor of its own.
    pub fn new(seed: u64) -> Self {
        Self::watched_by(Arc::default(), seed)
    }

    pub fn watched_by(monitor: Arc<Monitor>, seed: u64) -> Self {
        Self {
            seed,
            history: Some(monitor.clone()),
            monitor,
            share: 0.0..1.0,
            joint: None,
            deadline: None,
            is_frugal: false,
            is_brief: false,
        }
    }

    pub fn monitor(&self) -> &Monitor {
        &self.monitor
    }

    /// Fails once the job is cancelled. Cheap enough for every block or mini-batch. This is also
    /// where training pauses, to stay below a container's quota.
    #[inline]
    pub fn check(&self) -> Result<()> {
        super::pacing::pause_if_due();
        if self.monitor.is_cancelled() {
            return Err(Problem::new(Code::Cancelled, "The job was cancelled."));
        }
        Ok(())
    }

    /// Whether `time_limit_s` has run out. An iterative fit then returns what it has, unconverged.
    pub fn is_out_of_time(&self) -> bool {
        self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }

    pub fn seed(&self) -> u64 {
        self.seed
    }

    /// The generator for one purpose, such as one tree. Streams are independent of each other.
    pub fn rng(&self, stream: u64) -> Rng {
        Rng::seed_from_u64(xxhash_rust::xxh3::xxh3_64_with_seed(&stream.to_le_bytes(), self.seed))
    }

    /// Adds to the cost history; iteration 0 starts it afresh. A cost that is not finite has no
    /// JSON form, and is dropped.
    pub fn record(&self, mut point: Point) {
        if let Some(history) = self.history.as_ref().filter(|_| point.cost.is_finite()) {
            point.validation_cost = point.validation_cost.filter(|cost| cost.is_finite());
            point.theta = point.theta.filter(|theta| theta.iter().all(|value| value.is_finite()));
            history.record(point);
        }
    }

    /// The history so far; empty if none is kept.
    pub fn history(&self) -> Vec<Point> {
        self.history.as_ref().map_or_else(Vec::new, |history| history.history())
    }

    /// Whether anyone reads the history. If not, a cost that only it would show can be skipped.
    pub fn keeps_history(&self) -> bool {
        self.history.is_some()
    }

    /// Reports that `fraction` of this computation is done.
    pub fn advance(&self, fraction: f64) {
        let Some((joint, step)) = &self.joint else {
            return self.monitor.advance(self.place(fraction));
        };
        let (steps, whole) = &mut *joint.fractions.lock().unwrap_or_else(PoisonError::into_inner);
        let gained = (self.place(fraction) - steps[*step]).max(0.0);
        (steps[*step], *whole) = (steps[*step] + gained, *whole + gained * joint.shares[*step]);
        joint.whole.advance(*whole);
    }

    /// A context for each of some steps that may run in any order or at once, and keep no history.
    /// They share this computation's progress in proportion to their `work`.
    pub fn side_by_side(&self, work: &[f64]) -> Vec<Self> {
        let total = work.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        let joint = Arc::new(JointProgress {
            whole: self.clone(),
            shares: work.iter().map(|own| own / total).collect(),
            fractions: Mutex::new((vec![0.0; work.len()], 0.0)),
        });
        let step = |at| Self { joint: Some((joint.clone(), at)), share: 0.0..1.0, ..self.quiet() };
        (0..work.len()).map(step).collect()
    }

    pub fn set_stage(&self, stage: &str) {
        self.monitor.set_stage(stage);
    }

    /// The context for a step that covers `share` of this computation's progress.
    #[must_use]
    pub fn part(&self, share: Range<f64>) -> Self {
        Self { share: self.place(share.start)..self.place(share.end), ..self.clone() }
    }

    /// The context for a fit on the side, which shows neither history nor progress.
    #[must_use]
    pub fn quiet(&self) -> Self {
        Self { history: None, ..self.part(0.0..0.0) }
    }

    /// The context for a fit whose history goes to `history`, not to the job.
    #[must_use]
    pub fn recording_to(&self, history: Arc<Monitor>) -> Self {
        Self { history: Some(history), ..self.clone() }
    }

    #[must_use]
    pub fn with_history_of(&self, other: &Self) -> Self {
        Self { history: other.history.clone(), ..self.clone() }
    }

    #[must_use]
    pub fn until(&self, deadline: Option<Instant>) -> Self {
        Self { deadline, ..self.clone() }
    }

    /// The context for a step that may use `share` of the time that is left.
    #[must_use]
    pub fn within(&self, share: f64) -> Self {
        let now = Instant::now();
        self.until(self.deadline.map(|end| now + end.saturating_duration_since(now).mul_f64(share)))
    }

    #[must_use]
    pub fn with_seed(&self, seed: u64) -> Self {
        Self { seed, ..self.clone() }
    }

    /// The context for a job that fits in memory only if it keeps nothing merely to save time.
    #[must_use]
    pub fn frugal(&self, is_frugal: bool) -> Self {
        Self { is_frugal, ..self.clone() }
    }

    pub fn is_frugal(&self) -> bool {
        self.is_frugal
    }

    /// The context for work so brief that handing it to other threads would only slow it.
    #[must_use]
    pub fn brief(self) -> Self {
        Self { is_brief: true, ..self }
    }

    pub fn is_brief(&self) -> bool {
        self.is_brief
    }

    fn place(&self, fraction: f64) -> f64 {
        self.share.start + fraction.clamp(0.0, 1.0) * (self.share.end - self.share.start)
    }
}
