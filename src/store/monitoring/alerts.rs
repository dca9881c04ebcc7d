//! Announcing each episode of drift or of worse scores once, however many servers notice it.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use serde_json::json;
use sqlx::Row;

use super::recorders::Watched;
use crate::{
    monitor::{Alert, AlertKind, Counts, Day, Finding, LEAST_ROWS, drift_finding, is_window_full},
    problem::Result,
    store::{
        EventType, ModelRef, Project, Selector, Store, blocking,
        database::{count, variant},
        project::unqualified,
    },
};

/// The furthest back that a window of drift reaches.
const WINDOW_DAYS: u32 = 30;

/// A version with new rows is checked once they are a tenth of its window, or after so many saves.
const MOST_UNCHECKED_SAVES: u64 = 30;

/// When a version's drift is next due to be checked by this process.
#[derive(Default)]
pub(super) struct DriftChecks {
    new_rows: AtomicU64,
    window_rows: AtomicU64,
    saves: AtomicU64,
}

impl DriftChecks {
    pub fn add(&self, rows: u64) {
        self.new_rows.fetch_add(rows, Relaxed);
    }

    pub fn is_behind(&self) -> bool {
        self.new_rows.load(Relaxed) > 0
    }

    /// It is asked after each save.
    fn is_due(&self) -> bool {
        self.is_behind()
            && (10 * self.new_rows.load(Relaxed) >= self.window_rows.load(Relaxed).max(LEAST_ROWS)
                || self.saves.fetch_add(1, Relaxed) >= MOST_UNCHECKED_SAVES)
    }
}

/// What is known of an episode before the numbers are read. Only one that was open then may be
/// ended, since another server may meanwhile have begun one on newer numbers.
struct Episode<'a> {
    name: &'a str,
    version: u64,
    serial: u64,
    kind: AlertKind,
    since: Option<i64>,
}

impl Store {
    pub(super) async fn check_drift(self: &Arc<Self>) -> Result<()> {
        let mut outcome = Ok(());
        for watched in self.recorders.all() {
            if watched.checks.is_due() {
                let new_rows = watched.checks.new_rows.load(Relaxed);
                let checked = self.project(&watched.project).check_version(&watched).await;
                if checked.is_ok() {
                    watched.checks.new_rows.fetch_sub(new_rows, Relaxed);
                    watched.checks.saves.store(0, Relaxed);
                }
                outcome = outcome.and(checked);
            }
        }
        outcome
    }
}

impl Project {
    async fn check_version(&self, watched: &Watched) -> Result<()> {
        let (name, version) = (unqualified(&watched.model), watched.version);
        let Some(loaded) = self.version_if_any(name, version).await? else { return Ok(()) };
        let episode = self.episode((name, version, watched.serial), AlertKind::Drifted).await?;
        let (mut window, mut days) = (Counts::default(), Vec::new());
        let add = |day, counts: Counts| {
            days.extend((counts.predictions > 0).then_some(day));
            window.merge(counts);
            !is_window_full(&days, window.predictions)
        };
        self.each_day((name, version), Day::today().before(WINDOW_DAYS), add).await?;
        watched.checks.window_rows.store(window.predictions, Relaxed);
        self.conclude(episode, blocking(move || Ok(drift_finding(&loaded.model, &window))).await?)
            .await
    }

    /// It is called after `new` outcomes have been stored.
    pub(super) async fn check_scores(&self, name: &str, version: u64, new: u64) -> Result<()> {
        let reference = ModelRef { name, selector: Selector::Version(version) };
        let (Some((_, serial)), Some(loaded)) =
            (self.resolve(reference), self.version_if_any(name, version).await?)
        else {
            return Ok(());
        };
        // Late outcomes for a version that is out of use call for nothing.
        let mut is_in_use = !self.aliases_of(name, version).is_empty();
        let notice = |_, _| {
            is_in_use = true;
            false
        };
        self.each_day((name, version), Day::today().before(1), notice).await?;
        if !is_in_use {
            return Ok(());
        }
        let episode = self.episode((name, version, serial), AlertKind::Degraded).await?;
        let mut segments = self.labelled_segments((name, version), Day(0)).await?;
        let (mut days, mut rows, mut taken) = (Vec::new(), 0, 0);
        for of_day in segments.chunk_by(|a, b| a.day == b.day) {
            if !is_window_full(&days, rows) {
                days.push(of_day[0].day);
                rows += of_day.iter().map(|segment| segment.outcomes).sum::<u64>();
                taken += of_day.len();
            }
        }
        segments.truncate(taken);
        // Outcomes may come one at a time, so a large window is scored again only for each few per cent.
        let step = (rows / 64).next_power_of_two();
        if rows / step == rows.saturating_sub(new) / step {
            return Ok(());
        }
        let mut counts = Counts::default();
        let add = |day, of_day| {
            if days.contains(&day) {
                counts.merge(of_day);
            }
            true
        };
        self.each_day((name, version), days.last().copied().unwrap_or_default(), add).await?;
        let Some(outcomes) = self.read_outcomes(&loaded, &segments).await? else { return Ok(()) };
        let summary = self.summary(name, version).await?;
        let finding = blocking(move || {
            let (model, validated) = (&loaded.model, summary.metrics.for_later_rows());
            Ok(outcomes
                .scores(model, summary.costs)
                .map_or(Finding::Unclear, |it| it.finding(model, validated, &counts)))
        });
        self.conclude(episode, finding.await?).await
    }

    async fn episode<'a>(
        &self,
        (name, version, serial): (&'a str, u64, u64),
        kind: AlertKind,
    ) -> Result<Episode<'a>> {
        let query =
            self.query("SELECT since FROM alerts WHERE project = $1 AND serial = $2 AND kind = $3");
        let row = query
            .bind(serial.cast_signed())
            .bind(kind.name())
            .fetch_optional(&self.database.reader)
            .await?;
        Ok(Episode {
            name,
            version,
            serial,
            kind,
            since: row.map(|row| row.try_get("since")).transpose()?,
        })
    }

    async fn conclude(&self, episode: Episode<'_>, finding: Finding) -> Result<()> {
        let Episode { name, version, serial, kind, since } = episode;
        let query = |sql| self.query(sql).bind(serial.cast_signed()).bind(kind.name());
        match (since, finding) {
            (None, Finding::Alarming(summary, columns)) => {
                let mut transaction = self.database.begin_writing().await?;
                let begin = query(
                    "INSERT INTO alerts (project, serial, kind, since, message)
                     SELECT $1, serial, $3, {now}, $4 FROM versions WHERE serial = $2 ON CONFLICT DO NOTHING",
                );
                if begin.bind(&*summary).execute(&mut *transaction).await?.rows_affected() == 0 {
                    return Ok(());
                }
                let aliases = self.aliases_of(name, version);
                let mut data = json!({"model": name, "version": version, "aliases": aliases, "summary": summary});
                let event = match kind {
                    AlertKind::Degraded => EventType::ModelDegraded,
                    AlertKind::Drifted => {
                        data["columns"] = columns.into();
                        EventType::ModelDrifted
                    }
                };
                self.record_event(&mut transaction, event, data).await?;
                transaction.commit().await?;
                tracing::warn!(
                    project = self.name(),
                    model = name,
                    version,
                    "a model has {}",
                    kind.name()
                );
            }
            (Some(since), Finding::Calm) => {
                let end = query(
                    "DELETE FROM alerts WHERE project = $1 AND serial = $2 AND kind = $3 AND since = $4",
                );
                end.bind(since).execute(&self.database.writer).await?;
            }
            _ => {}
        }
        Ok(())
    }

    /// A model's open episodes, those of its newest version first.
    pub(super) async fn alerts(&self, name: &str) -> Result<Vec<Alert>> {
        let query = self.database.query(
            "SELECT kind, version, since, message FROM alerts JOIN versions ON versions.serial = alerts.serial
             WHERE model = $1 ORDER BY version DESC, kind",
        );
        let rows = query.bind(&*self.qualified(name)).fetch_all(&self.database.reader).await?;
        let read = |row: &sqlx::any::AnyRow| {
            let since = Day::of_seconds(row.try_get::<i64, _>("since")? / 1_000_000);
            Ok(Alert {
                kind: variant(row, "kind")?,
                version: count(row, "version")?,
                since,
                message: row.try_get("message")?,
            })
        };
        rows.iter().map(read).collect()
    }
}
