//! The recorders of this process. Each outlasts its model's place in the cache, until it has been emptied.

use std::{
    collections::BTreeMap,
    path::PathBuf,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use tokio::sync::Semaphore;

use super::alerts::DriftChecks;
use crate::{
    monitor::{Backlog, Keeping, Recorder},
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
        };
        let mut all = self.recorders.lock();
        let recorder =
            &all.entry((model.clone(), serial)).or_insert_with(|| Arc::new(new())).recorder;
        recorder.set_keeping(models.get(&model).and_then(|known| known.keeping.as_ref()));
        recorder.clone()
    }
}
