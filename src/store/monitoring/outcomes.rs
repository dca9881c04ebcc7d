//! Storing outcomes, and reading them back to be scored.

use std::{collections::BTreeSet, sync::Arc};

use sqlx::Row;
use tokio::sync::SemaphorePermit;

use super::kept::{AT_ONCE, SegmentKey};
use crate::{
    monitor::{Day, Kept, Matching, Outcomes, each_kept},
    problem::{Problem, Result},
    store::{LoadedModel, Project, database::count},
};

/// A segment that has outcomes.
pub(super) struct Labelled {
    id: String,
    pub day: Day,
    pub outcomes: u64,
}

impl Project {
    /// Waits until a request may hold a batch of outcomes, or make a report.
    pub async fn turn_at_monitoring(&self) -> Result<SemaphorePermit<'_>> {
        self.recorders.large_work.acquire().await.map_err(Problem::internal)
    }

    /// Gives the outcomes to the predictions that they match, and raises or ends the alerts that follow.
    /// Doing it again changes nothing, so a request that was cut short can be repeated. If it
    /// `needs_all` and an id has no prediction, it stores nothing and gives false.
    pub async fn store_outcomes(
        &self,
        name: &str,
        matching: &mut Matching,
        needs_all: bool,
    ) -> Result<bool> {
        self.save_own(name).await?;
        let segments = self.offer_predictions(name, matching).await?;
        if needs_all && !matching.is_complete() {
            return Ok(false);
        }
        let chosen = matching.decide();
        let changed = (0..).zip(&segments).filter(|(position, _)| chosen.contains(position));
        let changed = Vec::from_iter(changed.map(|(_, segment)| segment));
        for (position, segments) in changed.chunks(AT_ONCE).enumerate() {
            let mut transaction = self.database.begin_writing().await?;
            if position == 0 {
                self.log_frequent_change(&mut transaction, "outcomes.added", name).await?;
            }
            for segment in segments {
                let apply = |kept: &mut Kept| {
                    matching.apply(segment.version, kept);
                    true
                };
                self.edit_segment(&mut transaction, &segment.id, apply).await?;
                let note =
                    self.database.query("UPDATE kept_segments SET outcome_day = $2 WHERE id = $1");
                note.bind(&*segment.id).bind(Day::today().0).execute(&mut *transaction).await?;
            }
            transaction.commit().await?;
        }
        let versions = BTreeSet::from_iter(changed.iter().map(|segment| segment.version));
        for version in versions {
            self.check_scores(name, version, matching.counts(Vec::new()).matched).await?;
        }
        Ok(true)
    }

    async fn offer_predictions(
        &self,
        name: &str,
        matching: &mut Matching,
    ) -> Result<Vec<SegmentKey>> {
        let wanted = matching.hashes();
        let segments = self.segments_with(name, |hash| wanted.contains(&hash)).await?;
        for (position, segment) in (0..).zip(&segments) {
            let (_, records) = self.read_segment(&segment.id).await?;
            each_kept(&records, |kept| {
                matching.offer(segment.version, (position, segment.day), kept)
            })?;
        }
        Ok(segments)
    }

    /// The day of the oldest prediction whose outcome has arrived since `first`, or else `first`.
    pub(super) async fn first_scored_day(&self, name: &str, first: Day) -> Result<Day> {
        let query = self.database.query(
            "SELECT COALESCE(MIN(day), $2) AS day FROM kept_segments
             WHERE model = $1 AND day < $2 AND outcomes > 0 AND outcome_day >= $2",
        );
        let query = query.bind(&*self.qualified(name)).bind(first.0);
        Ok(Day(query.fetch_one(&self.database.reader).await?.try_get("day")?))
    }

    /// A version's segments with outcomes from the day `first` on, the newest day first.
    pub(super) async fn labelled_segments(
        &self,
        (name, version): (&str, u64),
        first: Day,
    ) -> Result<Vec<Labelled>> {
        let query = self.database.query(
            "SELECT id, day, outcomes FROM kept_segments
             WHERE model = $1 AND version = $2 AND day >= $3 AND outcomes > 0 ORDER BY day DESC, id",
        );
        let query = query.bind(&*self.qualified(name)).bind(version.cast_signed()).bind(first.0);
        let rows = query.fetch_all(&self.database.reader).await?;
        let read = |row: &sqlx::any::AnyRow| {
            Ok(Labelled {
                id: row.try_get("id")?,
                day: Day(row.try_get("day")?),
                outcomes: count(row, "outcomes")?,
            })
        };
        rows.iter().map(read).collect()
    }

    /// `None` if the version's answers cannot be scored.
    pub(super) async fn read_outcomes(
        &self,
        loaded: &Arc<LoadedModel>,
        segments: &[Labelled],
    ) -> Result<Option<Outcomes>> {
        let rows = segments.iter().map(|segment| segment.outcomes).sum();
        let Some(mut outcomes) = Outcomes::new(&loaded.model, rows) else { return Ok(None) };
        for segment in segments {
            let (_, records) = self.read_segment(&segment.id).await?;
            each_kept(&records, |kept| outcomes.add(&loaded.model, segment.day, kept))?;
        }
        Ok(Some(outcomes))
    }
}
