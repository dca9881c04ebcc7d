//! The recorders of this process. Each outlasts its model's place in the cache, until it has been emptied.

use std::{
    collections::BTreeMap,
    path::PathBuf,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use tokio::sync::Semaphore;

use super::alerts::DriftChecks;
use crate::{
    monitor::{Backlog, Counts, Day, Keeping, Recorder, Segment},
    store::Project,
};

pub(in crate::store) struct Recorders {
    /// By qualified name and serial. Saving them in this order keeps servers from deadlocking.
    by_version: Mutex<BTreeMap<(String, u64), Arc<Watched>>>,
    backlog: Arc<Backlog>,
    /// Held while saving, so that whoever asks for a save also waits for one that is under way.
    pub(super) saving: tokio::sync::Mutex<()>,
    /// Reports and batches of outcomes each take some hundred megabytes at most.
    pub(super) large_work: Semaphore,
}

/// A version that this process serves.
pub(super) struct Watched {
    pub project: String,
    /// Qualified by its project.
    pub model: String,
    pub version: u64,
    pub serial: u64,
    pub recorder: Arc<Recorder>,
    pub checks: DriftChecks,
    /// What a save has taken from the recorder and not stored, by the day on which it was taken.
    unsaved: Mutex<BTreeMap<Day, Unsaved>>,
}

#[derive(Default)]
pub(super) struct Unsaved {
    pub counts: Counts,
    pub segments: Vec<Segment>,
}

impl Watched {
    fn unsaved(&self) -> MutexGuard<'_, BTreeMap<Day, Unsaved>> {
        self.unsaved.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn put_back(&self, day: Day, counts: Counts, segments: impl IntoIterator<Item = Segment>) {
        let mut unsaved = self.unsaved();
        let of_day = unsaved.entry(day).or_default();
        of_day.counts.merge(counts);
        of_day.segments.extend(segments);
    }

    /// All that waits to be stored. What is still in the recorder belongs to `today`.
    pub fn take(&self, today: Day) -> BTreeMap<Day, Unsaved> {
        // Closing a segment may add to the counts.
        let segments = self.recorder.take_segments();
        self.put_back(today, self.recorder.take_counts(), segments);
        std::mem::take(&mut self.unsaved())
    }
}

impl Recorders {
    pub fn new(scratch: PathBuf) -> Self {
        let (by_version, saving) = Default::default();
        Self { by_version, backlog: Backlog::new(scratch), saving, large_work: Semaphore::new(2) }
    }

    fn lock(&self) -> MutexGuard<'_, BTreeMap<(String, u64), Arc<Watched>>> {
        self.by_version.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Also forgets those that nothing can fill any more.
    pub(super) fn all(&self) -> Vec<Arc<Watched>> {
        let mut all = self.lock();
        all.retain(|_, it| {
            Arc::strong_count(it) > 1
                || Arc::strong_count(&it.recorder) > 1
                || !it.recorder.is_empty()
                || !it.unsaved().is_empty()
                || it.checks.is_behind()
        });
        all.values().cloned().collect()
    }

    pub(super) fn of_model(&self, model: &str) -> Vec<Arc<Watched>> {
        let versions = (model.to_owned(), 0)..=(model.to_owned(), u64::MAX);
        self.lock().range(versions).map(|(_, watched)| watched.clone()).collect()
    }

    pub fn set_keeping(&self, model: &str, keeping: Option<&Keeping>) {
        self.of_model(model).iter().for_each(|watched| watched.recorder.set_keeping(keeping));
    }
}

impl Project {
    /// The recorder of a version that is being loaded.
    pub(in crate::store) fn recorder(
        &self,
        name: &str,
        version: u64,
        serial: u64,
    ) -> Arc<Recorder> {
        let model = self.qualified(name).into_owned();
        // While this is held, no refresh can change the settings and miss the new recorder.
        let models = self.snapshot.models();
        let new = || Watched {
            project: self.name().to_owned(),
            model: model.clone(),
            version,
            serial,
            recorder: Arc::new(Recorder::new(self.recorders.backlog.clone())),
            checks: DriftChecks::default(),
            unsaved: Mutex::default(),
        };
        let mut all = self.recorders.lock();
        let recorder =
            &all.entry((model.clone(), serial)).or_insert_with(|| Arc::new(new())).recorder;
        recorder.set_keeping(models.get(&model).and_then(|known| known.keeping.as_ref()));
        recorder.clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_that_wait_past_midnight_keep_their_day() {
        let (project, model, checks, unsaved) = Default::default();
        let recorder = Arc::new(Recorder::new(Backlog::new(PathBuf::new())));
        let watched = Watched { project, model, version: 1, serial: 1, recorder, checks, unsaved };
        for (today, rows) in [(1, 3), (1, 4), (2, 5)] {
            watched.recorder.count(rows);
            for (day, failed) in watched.take(Day(today)) {
                watched.put_back(day, failed.counts, failed.segments);
            }
        }
        let days = watched.take(Day(2)).into_iter().map(|(day, it)| (day.0, it.counts.predictions));
        assert_eq!(Vec::from_iter(days), [(1, 7), (2, 5)]);
    }
}
