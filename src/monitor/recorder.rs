//! What one process has seen of one version, and not yet stored.

use std::{
    mem,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, AtomicUsize, Ordering},
    },
};

use arc_swap::ArcSwapOption;

use super::{Backlog, Counts, Keeping, Records, Segment, backlog::SEGMENT_BYTES, keeping::Keeper};

/// Threads count apart, so that they seldom wait for each other.
const SHARDS: usize = 8;

#[derive(Debug)]
pub struct Recorder {
    shards: [Shard; SHARDS],
    keeper: ArcSwapOption<Keeper>,
    unsaved: Mutex<Unsaved>,
    by_number: AtomicBool,
    pub(super) backlog: Arc<Backlog>,
}

#[derive(Debug, Default)]
#[repr(align(128))]
struct Shard(Mutex<Counts>);

#[derive(Debug, Default)]
struct Unsaved {
    /// Small requests fill it together.
    open: Option<(Arc<Keeper>, Records)>,
    closed: Vec<Segment>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Recorder {
    pub fn new(backlog: Arc<Backlog>) -> Self {
        let (shards, keeper, unsaved, by_number) = Default::default();
        Self { shards, keeper, unsaved, by_number, backlog }
    }

    pub fn set_keeping(&self, settings: Option<&Keeping>) {
        if self.keeper().as_ref().map(|keeper| &keeper.settings) != settings {
            self.keeper.store(settings.cloned().map(Keeper::new).map(Arc::new));
        }
    }

    #[inline]
    pub(super) fn keeper(&self) -> Option<Arc<Keeper>> {
        self.keeper.load_full()
    }

    /// This thread's counts.
    #[inline]
    pub(super) fn counts(&self) -> MutexGuard<'_, Counts> {
        static THREADS: AtomicUsize = AtomicUsize::new(0);
        thread_local!(static SHARD: usize = THREADS.fetch_add(1, Ordering::Relaxed) % SHARDS);
        lock(&self.shards[SHARD.with(|&shard| shard)].0)
    }

    /// Counts answers that were not made from rows of inputs, such as a forecast's.
    pub fn count(&self, rows: usize) {
        self.counts().predictions += rows as u64;
    }

    /// Notes that a request names the version by its number, which the next predictions then show.
    #[inline]
    pub fn note_number(&self) {
        // Threads that only read do not contend for the cache line.
        if !self.by_number.load(Ordering::Relaxed) {
            self.by_number.store(true, Ordering::Relaxed);
        }
    }

    pub fn count_error(&self) {
        self.counts().errors += 1;
    }

    pub fn take_counts(&self) -> Counts {
        let mut all = Counts::default();
        self.shards.iter().for_each(|shard| all.merge(mem::take(&mut *lock(&shard.0))));
        all.by_number |= all.predictions > 0 && self.by_number.swap(false, Ordering::Relaxed);
        all
    }

    pub(super) fn add_records(&self, keeper: Arc<Keeper>, records: Records) {
        let full = match &mut lock(&self.unsaved).open {
            Some((own, open))
                if Arc::ptr_eq(own, &keeper)
                    && open.bytes.len() + records.bytes.len() <= SEGMENT_BYTES =>
            {
                return open.append(&records);
            }
            open => open.replace((keeper, records)),
        };
        self.close(full);
    }

    fn close(&self, open: Option<(Arc<Keeper>, Records)>) {
        match open.map(|(keeper, records)| self.backlog.admit(keeper, records)) {
            Some(Ok(segment)) => self.add_segments([segment]),
            Some(Err(rows)) => self.counts().not_kept += rows,
            None => {}
        }
    }

    pub(super) fn add_segments(&self, segments: impl IntoIterator<Item = Segment>) {
        lock(&self.unsaved).closed.extend(segments);
    }

    pub fn take_segments(&self) -> Vec<Segment> {
        let open = lock(&self.unsaved).open.take();
        self.close(open);
        mem::take(&mut lock(&self.unsaved).closed)
    }

    /// Whether nothing waits to be stored.
    pub fn is_empty(&self) -> bool {
        let has_counts = self.shards.iter().any(|shard| !lock(&shard.0).is_empty());
        let unsaved = lock(&self.unsaved);
        !has_counts && unsaved.open.is_none() && unsaved.closed.is_empty()
    }
}
