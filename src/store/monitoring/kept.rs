//! Predictions that are kept by id: storing, finding and deleting them.

use futures_util::TryStreamExt;
use serde::Serialize;
use serde_json::{Map, Value};
use sqlx::Row;
use utoipa::ToSchema;

use super::{read_keeping, recorders::Watched};
use crate::{
    monitor::{
        Day, Kept, Records, Segment, answer_value, canonical_id, each_kept, hash_id, hashes_in,
        rewrite,
    },
    problem::{Problem, Result},
    store::{
        Project, Store, Time,
        database::{Transaction, count},
        documents::{Document, json, to_json},
        names::{new_id, not_found},
    },
    table::{Cell, Input},
};

/// So many segments are changed in one transaction, in the order of their ids.
pub(super) const AT_ONCE: usize = 16;

/// A segment smaller than this takes in the next, so that a trickle of predictions makes few.
const SMALL_BYTES: i64 = 32 << 10;

const MOST_SHOWN: usize = 100;

impl Document for Vec<Input> {}

#[derive(Debug, Serialize, ToSchema)]
pub struct KeptPrediction {
    pub version: u64,
    pub predicted_at: Time,
    /// `null` if the version has been deleted.
    pub prediction: Value,
    /// As text; `null` until it arrives.
    #[schema(required)]
    pub outcome: Option<String>,
    /// Its inputs as they were read, if rows are kept.
    #[serde(skip_serializing_if = "Map::is_empty")]
    #[schema(value_type = HashMap<String, Value>, required = false)]
    pub inputs: Map<String, Value>,
}

pub(super) struct SegmentKey {
    pub id: String,
    pub version: u64,
    pub day: Day,
}

pub(super) fn without_inputs(kept: &mut Kept) -> bool {
    kept.numbers.clear();
    kept.texts.clear();
    true
}

impl Store {
    /// Stores as much of `segment` as its model's settings allow by now.
    pub(super) async fn add_segment(
        &self,
        transaction: &mut Transaction,
        watched: &Watched,
        day: Day,
        segment: &Segment,
    ) -> Result<()> {
        let keeping = self.hold_model(transaction, watched).await?.map(|row| read_keeping(&row));
        let made_under = segment.settings();
        let Some(keeping) = keeping.transpose()?.flatten().filter(|now| now.id == made_under.id)
        else {
            return Ok(());
        };
        let (has_inputs, mut records) = (keeping.rows && made_under.rows, segment.records()?);
        if made_under.rows && !has_inputs {
            records = rewrite(&records.bytes, without_inputs)?;
        }
        let query = |sql| {
            let query =
                self.database.query(sql).bind(&*watched.model).bind(watched.version.cast_signed());
            query.bind(day.0).bind(i64::from(has_inputs))
        };
        let small = query(
            "SELECT id, outcomes, hashes, records FROM kept_segments
             WHERE id = (SELECT MAX(id) FROM kept_segments WHERE model = $1 AND version = $2 AND day = $3)
                 AND has_inputs = $4 AND LENGTH(records) < $5 {skip_locked}",
        );
        if let Some(row) = small.bind(SMALL_BYTES).fetch_optional(&mut **transaction).await? {
            let (bytes, hashes) = (row.try_get("records")?, row.try_get("hashes")?);
            let mut joined = Records { bytes, hashes, outcomes: count(&row, "outcomes")? };
            joined.append(&records);
            return self.replace_records(transaction, row.try_get("id")?, joined).await;
        }
        let insert = query(
            "INSERT INTO kept_segments (model, version, day, has_inputs, id, project, predictions, outcomes,
                 hashes, inputs, records)
             VALUES ($1, $2, $3, $4, $5, $6, $7, 0, $8, $9, $10)",
        );
        let insert =
            insert.bind(new_id("kept_")).bind(&*watched.project).bind(records.rows().cast_signed());
        let insert =
            insert.bind(records.hashes).bind(to_json(&segment.inputs())?).bind(records.bytes);
        insert.execute(&mut **transaction).await?;
        Ok(())
    }

    async fn replace_records(
        &self,
        transaction: &mut Transaction,
        id: &str,
        records: Records,
    ) -> Result<()> {
        let query = match records.rows() {
            0 => self.database.query("DELETE FROM kept_segments WHERE id = $1").bind(id),
            rows => {
                let update = self.database.query(
                    "UPDATE kept_segments SET predictions = $2, outcomes = $3, hashes = $4, records = $5 WHERE id = $1",
                );
                let update =
                    update.bind(id).bind(rows.cast_signed()).bind(records.outcomes.cast_signed());
                update.bind(records.hashes).bind(records.bytes)
            }
        };
        query.execute(&mut **transaction).await?;
        Ok(())
    }

    /// As [`rewrite`], in place. A segment that is gone is passed over.
    pub(super) async fn edit_segment(
        &self,
        transaction: &mut Transaction,
        id: &str,
        edit: impl FnMut(&mut Kept) -> bool,
    ) -> Result<()> {
        let lock =
            self.database.query("SELECT records FROM kept_segments WHERE id = $1 {for_update}");
        let Some(row) = lock.bind(id).fetch_optional(&mut **transaction).await? else {
            return Ok(());
        };
        self.replace_records(transaction, id, rewrite(row.try_get("records")?, edit)?).await
    }
}

impl Project {
    /// The inputs and the records of a segment. Both are empty if it is gone.
    pub async fn read_segment(&self, id: &str) -> Result<(Vec<Input>, Vec<u8>)> {
        let query = self.query(
            "SELECT has_inputs, inputs, records FROM kept_segments WHERE project = $1 AND id = $2",
        );
        let Some(row) = query.bind(id).fetch_optional(&self.database.reader).await? else {
            return Ok(Default::default());
        };
        let inputs =
            if count(&row, "has_inputs")? == 1 { json(&row, "inputs")? } else { Vec::new() };
        Ok((inputs, row.try_get("records")?))
    }

    /// The segments that have an id whose hash `is_wanted`, in the order of their own ids.
    pub(super) async fn segments_with(
        &self,
        name: &str,
        is_wanted: impl Fn(u32) -> bool,
    ) -> Result<Vec<SegmentKey>> {
        let query = self
            .database
            .query("SELECT id, version, day, hashes FROM kept_segments WHERE model = $1");
        let (mut rows, mut found) =
            (query.bind(&*self.qualified(name)).fetch(&self.database.reader), Vec::new());
        while let Some(row) = rows.try_next().await? {
            if hashes_in(row.try_get("hashes")?).any(&is_wanted) {
                let (version, day) = (count(&row, "version")?, Day(row.try_get("day")?));
                found.push(SegmentKey { id: row.try_get("id")?, version, day });
            }
        }
        found.sort_unstable_by(|a, b| a.id.cmp(&b.id));
        Ok(found)
    }

    /// The ids of the segments that have inputs and, if they are `labelled`, outcomes. The oldest is first.
    pub async fn segments_of_rows(&self, name: &str, labelled: bool) -> Result<Vec<String>> {
        self.save_own(name).await?;
        let query = self.database.query(
            "SELECT id FROM kept_segments WHERE model = $1 AND has_inputs = 1 AND outcomes >= $2 ORDER BY id",
        );
        let query = query.bind(&*self.qualified(name)).bind(i64::from(labelled));
        query
            .fetch_all(&self.database.reader)
            .await?
            .iter()
            .map(|row| Ok(row.try_get("id")?))
            .collect()
    }

    /// The id as it is kept, and the segments that may have it.
    async fn find_id<'i>(&self, name: &str, id: &'i str) -> Result<(&'i str, Vec<SegmentKey>)> {
        self.keeping(name).await?;
        let refusal = || Problem::invalid("id", "empty or too long", "1 to 256 bytes of text");
        let id = canonical_id(id).ok_or_else(refusal)?;
        self.save_own(name).await?;
        let wanted = hash_id(id);
        Ok((id, self.segments_with(name, |hash| hash == wanted).await?))
    }

    /// The newest predictions for an id, the newest first.
    pub async fn kept_predictions(&self, name: &str, id: &str) -> Result<Vec<KeptPrediction>> {
        let (id, segments) = self.find_id(name, id).await?;
        let mut found = Vec::new();
        for segment in segments.iter().rev() {
            let ((inputs, records), mut own) = (self.read_segment(&segment.id).await?, Vec::new());
            each_kept(&records, |kept| own.extend(kept.has_id(id).then(|| kept.clone())))?;
            let loaded = self.version_if_any(name, segment.version).await?;
            let value = |cell| match cell {
                Cell::Gap => Value::Null,
                Cell::Number(number) => number.into(),
                other => other.to_text().into(),
            };
            found.extend(own.iter().rev().take(MOST_SHOWN).map(|kept| {
                KeptPrediction {
                    version: segment.version,
                    predicted_at: Time(kept.time / 1000),
                    prediction: loaded
                        .as_ref()
                        .map(|it| answer_value(&it.model, &kept.prediction))
                        .into(),
                    outcome: Some(kept.outcome.clone()).filter(|outcome| !outcome.is_empty()),
                    inputs: inputs
                        .iter()
                        .map(|input| input.name.clone())
                        .zip(kept.cells(&inputs).map(value))
                        .collect(),
                }
            }));
            if found.len() >= MOST_SHOWN {
                break;
            }
        }
        found.sort_by_key(|kept| std::cmp::Reverse(kept.predicted_at));
        found.truncate(MOST_SHOWN);
        Ok(found)
    }

    /// Deletes every prediction for an id, with its inputs and its outcome.
    pub async fn delete_kept(&self, name: &str, id: &str) -> Result<()> {
        self.keeping(name).await?;
        tokio::time::sleep(self.time_for_others()).await;
        let (id, segments) = self.find_id(name, id).await?;
        let mut deleted = 0;
        for segments in segments.chunks(AT_ONCE) {
            let (mut transaction, before) = (self.database.begin_writing().await?, deleted);
            self.database.note_deletion(&mut transaction).await?;
            for segment in segments {
                let spare = |kept: &mut Kept| {
                    deleted += u64::from(kept.has_id(id));
                    !kept.has_id(id)
                };
                self.edit_segment(&mut transaction, &segment.id, spare).await?;
            }
            if before == 0 && deleted > 0 {
                // The log must not hold the id that was to be erased.
                self.log_change(&mut transaction, "predictions.deleted", name).await?;
            }
            transaction.commit().await?;
        }
        if deleted == 0 { Err(not_found("kept prediction with the id", id, "")) } else { Ok(()) }
    }
}
