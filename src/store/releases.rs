//! Changes to models: adding and deleting versions, and moving aliases.

use serde::{Deserialize, Serialize};
use sqlx::Row;
use xxhash_rust::xxh3::xxh3_64;

use super::{
    DEFAULT_ALIAS, ModelRef, Once, Selector, Store,
    database::{Transaction, count, json, to_json},
    models::Summary,
    names::{check_alias, not_found},
};
use crate::{
    model::{Model, Task},
    problem::{Code, Problem, Result},
    train::{Evidence, Report},
};

/// Makes snapshots read all of the model's versions again, and not only new ones.
const MARK_PRUNED: &str = "UPDATE models SET pruned = revision WHERE name = $1";

/// What all versions of a model have in common, so that an app can rely on its name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Purpose {
    pub task: Task,
    pub target: Option<String>,
}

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
    purpose: Purpose,
    summary: Vec<u8>,
    report: Vec<u8>,
    fitted: Vec<u8>,
    evidence: Vec<u8>,
}

impl NewVersion {
    pub fn new(
        name: &str,
        model: &Model,
        report: &Report,
        evidence: Option<&Evidence>,
    ) -> Result<Self> {
        Ok(Self {
            name: name.to_owned(),
            job: None,
            dataset: None,
            purpose: Purpose { task: model.task(), target: model.target().map(str::to_owned) },
            summary: to_json(&Summary::of(report))?,
            report: to_json(report)?,
            fitted: model.to_bytes(),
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
        rival: Option<u64>,
        wins: bool,
    },
}

pub(super) struct Added {
    pub version: u64,
    pub promoted: bool,
}

impl Store {
    /// Stores a model that no job made, and returns its version.
    pub async fn import_version(
        &self,
        new: &NewVersion,
        promote: bool,
        once: Option<&Once>,
    ) -> Result<u64> {
        let mut transaction = self.database.begin_writing().await?;
        let added = self.add_version(&mut transaction, new, Promotion::Stated(promote)).await?;
        let version = added.expect("a stated promotion has no rival").version;
        if let Some(earlier) = self.first_use(&mut transaction, once, &version.to_string()).await? {
            return earlier.parse().map_err(Problem::internal);
        }
        self.commit_and_refresh(transaction).await?;
        Ok(version)
    }

    /// Returns `None` if `default` no longer points at the rival of a comparison.
    pub(super) async fn add_version(
        &self,
        transaction: &mut Transaction,
        new: &NewVersion,
        promotion: Promotion,
    ) -> Result<Option<Added>> {
        let name = &*new.name;
        let serial = self.begin_change(transaction, name).await?;
        let is_first = !self.check_purpose(transaction, name, &new.purpose).await?;
        let promoted = match promotion {
            _ if is_first => true,
            Promotion::Stated(promote) => promote,
            Promotion::Compared { rival, wins } => {
                let query = self
                    .database
                    .query("SELECT version FROM aliases WHERE model = $1 AND alias = $2");
                let row =
                    query.bind(name).bind(DEFAULT_ALIAS).fetch_optional(&mut **transaction).await?;
                if row.map(|row| count(&row, "version")).transpose()? != rival {
                    return Ok(None);
                }
                wins
            }
        };
        let number = self.database.query(
            "INSERT INTO models (name, last_version, revision, created_at, purpose) VALUES ($1, 1, $2, {now}, $3)
             ON CONFLICT (name) DO UPDATE SET last_version = models.last_version + 1, purpose = excluded.purpose,
                 created_at = CASE WHEN $4 = 1 THEN excluded.created_at ELSE models.created_at END
             RETURNING last_version",
        );
        let number =
            number.bind(name).bind(serial).bind(to_json(&new.purpose)?).bind(i64::from(is_first));
        let version = count(&number.fetch_one(&mut **transaction).await?, "last_version")?;
        let insert = self.database.query(
            "INSERT INTO versions (model, version, serial, job, dataset, created_at, checksum, summary, report, fitted, evidence)
             VALUES ($1, $2, $3, $4, $5, {now}, $6, $7, $8, $9, $10)",
        );
        let insert = insert.bind(name).bind(version.cast_signed()).bind(serial);
        let insert = insert
            .bind(new.job.clone())
            .bind(new.dataset.clone())
            .bind(xxh3_64(&new.fitted).cast_signed());
        let documents = [&new.summary, &new.report, &new.fitted, &new.evidence];
        documents
            .into_iter()
            .fold(insert, |insert, bytes| insert.bind(&bytes[..]))
            .execute(&mut **transaction)
            .await?;
        if promoted {
            self.point_alias(transaction, name, DEFAULT_ALIAS, version).await?;
        }
        Ok(Some(Added { version, promoted }))
    }

    /// Refuses to change what a model's name stands for, and says whether it has versions.
    pub(super) async fn check_purpose(
        &self,
        transaction: &mut Transaction,
        name: &str,
        purpose: &Purpose,
    ) -> Result<bool> {
        let query = self.database.query(
            "SELECT purpose FROM models WHERE name = $1 AND EXISTS (SELECT 1 FROM versions WHERE model = $1)",
        );
        let Some(row) = query.bind(name).fetch_optional(&mut **transaction).await? else {
            return Ok(false);
        };
        let kept: Purpose = json(&row, "purpose")?;
        if kept == *purpose {
            return Ok(true);
        }
        let detail = format!(
            "The model `{name}` is a {kept}, and its versions must be too, but this is a {purpose}. Choose another name."
        );
        Err(Problem::new(Code::Conflict, detail).in_field("model"))
    }

    pub async fn set_alias(&self, name: &str, alias: &str, version: u64) -> Result<()> {
        check_alias(alias)?;
        let reference = ModelRef { name, selector: Selector::Version(version) };
        self.resolve_afresh(reference).await?;
        let mut transaction = self.database.begin_writing().await?;
        self.begin_change(&mut transaction, name).await?;
        if !self.point_alias(&mut transaction, name, alias, version).await? {
            return Err(not_found(
                "version",
                &format!("{name}@{version}"),
                " It was just deleted.",
            ));
        }
        self.commit_and_refresh(transaction).await
    }

    pub async fn delete_alias(&self, name: &str, alias: &str) -> Result<()> {
        self.resolve_afresh(ModelRef { name, selector: Selector::Alias(alias) }).await?;
        let mut transaction = self.database.begin_writing().await?;
        self.begin_change(&mut transaction, name).await?;
        let delete = self.database.query("DELETE FROM aliases WHERE model = $1 AND alias = $2");
        delete.bind(name).bind(alias).execute(&mut *transaction).await?;
        self.commit_and_refresh(transaction).await
    }

    pub async fn delete_version(&self, reference: ModelRef<'_>) -> Result<()> {
        let (name, (version, _)) = (reference.name, self.resolve_afresh(reference).await?);
        let mut transaction = self.database.begin_writing().await?;
        self.begin_change(&mut transaction, name).await?;
        let query = |sql| self.database.query(sql).bind(name).bind(version.cast_signed());
        let aliases = query(
            "SELECT alias FROM aliases WHERE model = $1 AND version = $2 ORDER BY alias LIMIT 1",
        );
        if let Some(row) = aliases.fetch_optional(&mut *transaction).await? {
            let alias: &str = row.try_get("alias")?;
            let detail = format!(
                "The alias `{alias}` points at `{name}@{version}`. Move or delete the alias first, \
                 or delete the whole model with `DELETE /v1/models/{name}?all=true`."
            );
            return Err(Problem::new(Code::Conflict, detail));
        }
        query("DELETE FROM versions WHERE model = $1 AND version = $2")
            .execute(&mut *transaction)
            .await?;
        self.database.query(MARK_PRUNED).bind(name).execute(&mut *transaction).await?;
        self.commit_and_refresh(transaction).await
    }

    /// Deletes every version and alias. The count of versions stays.
    pub async fn delete_model(&self, name: &str) -> Result<()> {
        self.resolve_afresh(ModelRef { name, selector: Selector::Latest }).await?;
        let mut transaction = self.database.begin_writing().await?;
        self.begin_change(&mut transaction, name).await?;
        for sql in [
            "DELETE FROM aliases WHERE model = $1",
            "DELETE FROM versions WHERE model = $1",
            MARK_PRUNED,
        ] {
            self.database.query(sql).bind(name).execute(&mut *transaction).await?;
        }
        self.commit_and_refresh(transaction).await
    }

    /// Takes the next revision, whose lock keeps every other change waiting, and stamps the model.
    async fn begin_change(&self, transaction: &mut Transaction, name: &str) -> Result<i64> {
        let next = self
            .database
            .query("UPDATE installation SET revision = revision + 1 RETURNING revision");
        let revision: i64 = next.fetch_one(&mut **transaction).await?.try_get("revision")?;
        let stamp = self.database.query("UPDATE models SET revision = $2 WHERE name = $1");
        stamp.bind(name).bind(revision).execute(&mut **transaction).await?;
        Ok(revision)
    }

    /// False if there is no such version.
    async fn point_alias(
        &self,
        transaction: &mut Transaction,
        name: &str,
        alias: &str,
        version: u64,
    ) -> Result<bool> {
        let point = self.database.query(
            "INSERT INTO aliases (model, alias, version) SELECT model, $2, version FROM versions
             WHERE model = $1 AND version = $3
             ON CONFLICT (model, alias) DO UPDATE SET version = excluded.version",
        );
        let point = point.bind(name).bind(alias).bind(version.cast_signed());
        Ok(point.execute(&mut **transaction).await?.rows_affected() == 1)
    }
}
