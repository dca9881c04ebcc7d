//! Keys, versions and aliases in memory, so that a prediction never waits for the database.
//!
//! Every change to them raises the installation's revision and stamps the changed model with it.
//! The row lock on that counter makes changes commit in its order, so a refresh reads only the
//! models stamped since the last, and of those only the new versions unless some were deleted.

use std::{
    collections::BTreeMap,
    sync::{
        Arc, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard,
        atomic::{AtomicU64, Ordering},
    },
};

use arc_swap::{ArcSwap, Guard};
use foldhash::HashMap;
use sqlx::Row;
use tokio::sync::Mutex;

use super::{
    Keyring, ModelRef, Project, Selector, Store,
    database::{Transaction, count},
    monitoring::read_keeping,
    names::{not_found, shortened},
    project::unqualified,
};
use crate::{
    monitor::Keeping,
    problem::{Code, Problem, Result, did_you_mean},
};

/// One model's versions and aliases.
#[derive(Clone, Debug, Default)]
pub struct ModelVersions {
    /// The serial of each version.
    serials: BTreeMap<u64, u64>,
    pub aliases: BTreeMap<String, u64>,
    pub(super) keeping: Option<Keeping>,
}

impl ModelVersions {
    /// The version and its serial.
    fn select(&self, selector: Selector<'_>) -> Option<(u64, u64)> {
        let version = match selector {
            Selector::Version(version) => version,
            Selector::Latest => self.latest()?,
            Selector::Alias(alias) => *self.aliases.get(alias)?,
        };
        Some((version, *self.serials.get(&version)?))
    }

    pub fn versions(&self) -> impl DoubleEndedIterator<Item = u64> + ExactSizeIterator {
        self.serials.keys().copied()
    }

    pub fn latest(&self) -> Option<u64> {
        self.versions().next_back()
    }
}

/// What a refresh read of one model.
#[derive(Default)]
struct Change {
    known: ModelVersions,
    /// Whether those are all its versions, and not only the new ones.
    is_complete: bool,
}

#[derive(Default)]
pub(super) struct Snapshot {
    /// The revision of the installation that this is a snapshot of.
    revision: AtomicU64,
    refreshing: Mutex<()>,
    keys: ArcSwap<Keyring>,
    models: RwLock<HashMap<String, ModelVersions>>,
}

impl Snapshot {
    pub(super) fn models(&self) -> RwLockReadGuard<'_, HashMap<String, ModelVersions>> {
        self.models.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn models_to_change(&self) -> RwLockWriteGuard<'_, HashMap<String, ModelVersions>> {
        self.models.write().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Project {
    pub fn model_versions(&self, name: &str) -> Option<ModelVersions> {
        self.snapshot.models().get(&*self.qualified(name)).cloned()
    }

    /// The version that `reference` stands for, and its serial.
    pub(super) fn resolve(&self, reference: ModelRef<'_>) -> Option<(u64, u64)> {
        if self.narrowed_without(reference.name).is_some() {
            return None;
        }
        self.snapshot.models().get(&*self.qualified(reference.name))?.select(reference.selector)
    }

    pub(super) fn aliases_of(&self, name: &str, version: u64) -> Vec<String> {
        let models = self.snapshot.models();
        let aliases =
            models.get(&*self.qualified(name)).into_iter().flat_map(|known| &known.aliases);
        aliases.filter(|(_, target)| **target == version).map(|(alias, _)| alias.clone()).collect()
    }

    /// Why `reference` stands for nothing. Other models' names are offered only if `may_list`.
    pub(super) fn missing(&self, reference: ModelRef<'_>, may_list: bool) -> Problem {
        let (models, name) = (self.snapshot.models(), reference.name);
        if let Some(allowed) = self.narrowed_without(name) {
            let detail = format!("This key may call only `{}`.", allowed.join("`, `"));
            return Problem::new(Code::Forbidden, detail);
        }
        let Some(known) = models.get(&*self.qualified(name)) else {
            let names =
                models.keys().filter(|key| may_list && self.qualified(unqualified(key)) == **key);
            let names = names.map(|key| unqualified(key));
            return not_found("model", name, &did_you_mean(name, names));
        };
        let wanted = match reference.selector {
            Selector::Alias(alias) => {
                let nearest = did_you_mean(alias, known.aliases.keys().map(String::as_str));
                format!("alias `{}`.{nearest}", shortened(alias))
            }
            version => format!("version {version}."),
        };
        let latest = known.latest().unwrap_or_default();
        let detail =
            format!("The model `{name}` has no {wanted} Its newest version is `{name}@{latest}`.");
        Problem::new(Code::NotFound, detail)
    }
}

impl Store {
    pub fn keyring(&self) -> Guard<Arc<Keyring>> {
        self.snapshot.keys.load()
    }

    /// Brings the snapshot up to date with what any server has committed.
    pub async fn refresh(&self) -> Result<()> {
        let database = &self.database;
        let installation = || database.query("SELECT * FROM installation");
        // This is asked before the lock is taken, so that in an outage callers do not time out one by one.
        let seen = count(&installation().fetch_one(&database.reader).await?, "revision")?;
        let shown = || self.snapshot.revision.load(Ordering::Acquire);
        if seen == shown() {
            return Ok(());
        }
        let _turn = self.snapshot.refreshing.lock().await;
        let shown = shown();
        if seen == shown {
            return Ok(());
        }
        let mut transaction = database.begin_reading().await?;
        let now = installation().fetch_one(&mut *transaction).await?;
        let revision = count(&now, "revision")?;
        // A revision that fell means that the database was restored: nothing in memory is valid.
        let since = if revision < shown { 0 } else { shown };
        if since == 0 || count(&now, "keys_revision")? > since {
            let is_required = count(&now, "keys_required")? == 1;
            let keyring = Keyring::read(database, &mut transaction, is_required).await?;
            self.snapshot.keys.store(Arc::new(keyring));
        }
        let changed = self.changed_models(&mut transaction, since).await?;
        transaction.commit().await?;

        let mut models = self.snapshot.models_to_change();
        if since == 0 {
            models.clear();
            self.loaded.clear();
        }
        for (name, Change { mut known, is_complete }) in changed {
            let mut earlier = models.remove(&name).unwrap_or_default().serials;
            if is_complete {
                earlier.retain(|version, _| !known.serials.contains_key(version));
                earlier.values().for_each(|serial| self.loaded.remove(serial));
            } else {
                earlier.extend(known.serials);
                known.serials = earlier;
            }
            self.recorders.set_keeping(&name, known.keeping.as_ref());
            if !known.serials.is_empty() {
                models.insert(name, known);
            }
        }
        self.snapshot.revision.store(revision, Ordering::Release);
        Ok(())
    }

    async fn changed_models(
        &self,
        transaction: &mut Transaction,
        since: u64,
    ) -> Result<HashMap<String, Change>> {
        let query = |sql| self.database.query(sql).bind(since.cast_signed());
        let mut changed: HashMap<String, Change> = HashMap::default();
        let aliases = query(
            "SELECT name, pruned, id_column, keep_days, keeps_rows, alias, version
             FROM models LEFT JOIN aliases ON model = name WHERE revision > $1",
        );
        for row in aliases.fetch_all(&mut **transaction).await? {
            let change = changed.entry(row.try_get("name")?).or_default();
            change.is_complete = count(&row, "pruned")? > since;
            change.known.keeping = read_keeping(&row)?;
            if let Some(alias) = row.try_get::<Option<String>, _>("alias")? {
                change.known.aliases.insert(alias, count(&row, "version")?);
            }
        }
        // CROSS JOIN makes SQLite start from the few changed models, and not from all versions.
        let versions = query(
            "SELECT model, version, serial FROM versions WHERE serial > $1 UNION ALL
             SELECT model, version, serial FROM models CROSS JOIN versions
             WHERE model = name AND revision > $1 AND pruned > $1",
        );
        for row in versions.fetch_all(&mut **transaction).await? {
            let known = &mut changed.entry(row.try_get("model")?).or_default().known;
            known.serials.insert(count(&row, "version")?, count(&row, "serial")?);
        }
        Ok(changed)
    }

    /// Commits a change, and shows it on this server before the caller answers.
    pub(super) async fn commit_and_refresh(&self, transaction: Transaction) -> Result<()> {
        transaction.commit().await?;
        // The change is made whatever happens here, and the next poll will bring it.
        if let Err(problem) = self.refresh().await {
            tracing::warn!(%problem, "the snapshot lags behind a change");
        }
        Ok(())
    }
}
