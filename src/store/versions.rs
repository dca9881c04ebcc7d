//! Adding a version to a model.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::{
    DEFAULT_ALIAS, Idempotency, Project,
    database::{Transaction, count},
    documents::{Document, json, to_json},
    models::Summary,
};
use crate::{
    model::{Model, Task},
    problem::{Code, Problem, Result},
    train::{Evidence, Notes, Report},
};

/// A value is copied four times on its way into SQLite, so a large model goes in parts that stay
/// in the processor's cache. Both databases also refuse a value of a gigabyte.
const PART_BYTES: usize = 1 << 20;

/// What all versions of a model have in common, so that an app can rely on its name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Purpose {
    pub task: Task,
    pub target: Option<String>,
}

impl Document for Purpose {}

impl std::fmt::Display for Purpose {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.target {
            Some(target) => write!(formatter, "{} of `{target}`", self.task),
            None => write!(formatter, "{}", self.task),
        }
    }
}

/// A version, serialised ahead of the transaction that stores it.
pub struct NewVersion {
    pub name: String,
    pub job: Option<String>,
    pub dataset: Option<String>,
    pub notes: Notes,
    purpose: Purpose,
    summary: Vec<u8>,
    report: Vec<u8>,
    fitted: Vec<u8>,
    checksum: u64,
    evidence: Vec<u8>,
}

impl NewVersion {
    pub fn new(
        name: &str,
        model: &Model,
        report: &Report,
        evidence: Option<&Evidence>,
    ) -> Result<Self> {
        let fitted = model.to_bytes();
        Ok(Self {
            name: name.to_owned(),
            job: None,
            dataset: None,
            notes: Notes::default(),
            purpose: Purpose { task: model.task(), target: model.target().map(str::to_owned) },
            summary: to_json(&Summary::of(report))?,
            report: to_json(report)?,
            checksum: xxh3_64(&fitted),
            fitted,
            evidence: to_json(&evidence)?,
        })
    }
}

/// Whether `default` moves to a new version. A model's first version always takes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Promotion {
    Stated(bool),
    /// Decided against the version that `default` pointed at, if it pointed at any.
    Compared {
        incumbent: Option<u64>,
        wins: bool,
    },
}

#[derive(Clone, Copy)]
pub(super) struct Added {
    pub version: u64,
    pub promoted: bool,
}

impl Project {
    /// Stores a model that no job made, and returns its version.
    pub async fn import_version(
        &self,
        new: &NewVersion,
        promote: bool,
        idempotency: Option<&Idempotency>,
    ) -> Result<u64> {
        let mut transaction = self.database.begin_writing().await?;
        let added = self.add_version(&mut transaction, new, Promotion::Stated(promote)).await?;
        let version = added.expect("a stated promotion has no incumbent").version;
        if let Some(earlier) =
            self.record_idempotency(&mut transaction, idempotency, &version.to_string()).await?
        {
            return earlier.parse().map_err(Problem::internal);
        }
        self.commit_and_refresh(transaction).await?;
        Ok(version)
    }

    /// Returns `None` if `default` no longer points at the incumbent of a comparison.
    pub(super) async fn add_version(
        &self,
        transaction: &mut Transaction,
        new: &NewVersion,
        promotion: Promotion,
    ) -> Result<Option<Added>> {
        let name = &*self.qualified(&new.name);
        let serial = self.next_revision(transaction).await?;
        let is_first = !self.check_purpose(transaction, &new.name, &new.purpose).await?;
        let promoted = match promotion {
            _ if is_first => true,
            Promotion::Stated(promote) => promote,
            Promotion::Compared { incumbent, wins } => {
                let query = self
                    .database
                    .query("SELECT version FROM aliases WHERE model = $1 AND alias = $2");
                let row =
                    query.bind(name).bind(DEFAULT_ALIAS).fetch_optional(&mut **transaction).await?;
                if row.map(|row| count(&row, "version")).transpose()? != incumbent {
                    return Ok(None);
                }
                wins
            }
        };
        let number = self.database.query(
            "INSERT INTO models (name, last_version, revision, created_at, purpose, project)
             VALUES ($1, 1, $2, {now}, $3, $5)
             ON CONFLICT (name) DO UPDATE SET last_version = models.last_version + 1, revision = $2, purpose = $3,
                 created_at = CASE WHEN $4 = 1 THEN excluded.created_at ELSE models.created_at END
             RETURNING last_version",
        );
        let number =
            number.bind(name).bind(serial).bind(to_json(&new.purpose)?).bind(i64::from(is_first));
        let number = number.bind(&*self.name);
        let version = count(&number.fetch_one(&mut **transaction).await?, "last_version")?;
        let insert = self.database.query(
            "INSERT INTO versions (model, version, serial, job, dataset, created_at, checksum, summary, report, fitted, evidence)
             VALUES ($1, $2, $3, $4, $5, {now}, $6, $7, $8, $9, $10)",
        );
        let insert = insert.bind(name).bind(version.cast_signed()).bind(serial);
        let insert =
            insert.bind(new.job.clone()).bind(new.dataset.clone()).bind(new.checksum.cast_signed());
        let mut parts = new.fitted.chunks(PART_BYTES);
        let documents =
            [&new.summary[..], &new.report, parts.next().unwrap_or_default(), &new.evidence];
        let insert = documents.into_iter().fold(insert, |insert, bytes| insert.bind(bytes));
        insert.execute(&mut **transaction).await?;
        for (place, part) in (1_i64..).zip(parts) {
            let insert = self
                .database
                .query("INSERT INTO version_parts (serial, place, fitted) VALUES ($1, $2, $3)");
            insert.bind(serial).bind(place).bind(part).execute(&mut **transaction).await?;
        }
        let task = new.purpose.task;
        self.insert_notes(transaction, (serial, &new.name, task), &new.notes).await?;
        if let Some(job) = &new.job {
            // Only training settles some jobs' task.
            self.index_job(transaction, (job, &new.name, task), &new.notes).await?;
        }
        let origin = new.job.as_ref().map(|job| format!(" ({job})")).unwrap_or_default();
        let subject = format!("{}@{version}{origin}", new.name);
        self.log_change(transaction, "version.created", &subject).await?;
        if promoted {
            self.point_alias(transaction, &new.name, DEFAULT_ALIAS, version).await?;
        }
        Ok(Some(Added { version, promoted }))
    }

    /// The versions of a model that were trained on the dataset with this id.
    pub async fn versions_trained_on(&self, name: &str, dataset: &str) -> Result<Vec<u64>> {
        let query =
            self.database.query("SELECT version FROM versions WHERE model = $1 AND dataset = $2");
        let query = query.bind(&*self.qualified(name)).bind(dataset);
        let rows = query.fetch_all(&self.database.reader).await?;
        rows.iter().map(|row| count(row, "version")).collect()
    }

    /// What a name stands for, if it has versions.
    pub(super) async fn purpose(
        &self,
        database: impl sqlx::Executor<'_, Database = sqlx::Any>,
        name: &str,
    ) -> Result<Option<Purpose>> {
        let query = self.database.query(
            "SELECT purpose FROM models WHERE name = $1 AND EXISTS (SELECT 1 FROM versions WHERE model = $1)",
        );
        let row = query.bind(&*self.qualified(name)).fetch_optional(database).await?;
        row.map(|row| json(&row, "purpose")).transpose()
    }

    /// Refuses to change what a model's name stands for, and says whether it has versions.
    pub(super) async fn check_purpose(
        &self,
        transaction: &mut Transaction,
        name: &str,
        purpose: &Purpose,
    ) -> Result<bool> {
        let Some(kept) = self.purpose(&mut **transaction, name).await? else { return Ok(false) };
        if kept == *purpose {
            return Ok(true);
        }
        let detail = format!(
            "The model `{name}` is a {kept}, and its versions must be too, but this is a {purpose}. Choose another name."
        );
        Err(Problem::new(Code::Conflict, detail).in_field("model"))
    }
}
