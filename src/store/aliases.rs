//! Moving aliases, and deleting versions and models.

use serde_json::json;
use sqlx::Row;

use super::{
    EventType, ModelRef, Project, Selector,
    database::{Transaction, count},
    names::{check_alias, not_found},
};
use crate::problem::{Code, Problem, Result};

/// Makes snapshots read all of the model's versions again, and not only new ones.
const MARK_PRUNED: &str = "UPDATE models SET pruned = revision WHERE name = $1";

impl Project {
    pub async fn set_alias(&self, name: &str, alias: &str, version: u64) -> Result<()> {
        check_alias(alias)?;
        let reference = ModelRef { name, selector: Selector::Version(version) };
        self.resolve_in_database(reference).await?;
        let mut transaction = self.begin_change(name).await?;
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
        self.resolve_in_database(ModelRef { name, selector: Selector::Alias(alias) }).await?;
        let mut transaction = self.begin_change(name).await?;
        self.record_move(&mut transaction, name, alias, None).await?;
        let delete = self.database.query("DELETE FROM aliases WHERE model = $1 AND alias = $2");
        delete.bind(&*self.qualified(name)).bind(alias).execute(&mut *transaction).await?;
        self.log_change(&mut transaction, "alias.deleted", &format!("{name}@{alias}")).await?;
        self.commit_and_refresh(transaction).await
    }

    pub async fn delete_version(&self, reference: ModelRef<'_>) -> Result<()> {
        let (name, (version, _)) = (reference.name, self.resolve_in_database(reference).await?);
        let mut transaction = self.begin_change(name).await?;
        let query =
            |sql| self.database.query(sql).bind(&*self.qualified(name)).bind(version.cast_signed());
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
        self.database
            .query(MARK_PRUNED)
            .bind(&*self.qualified(name))
            .execute(&mut *transaction)
            .await?;
        self.forget_monitoring(&mut transaction, name).await?;
        self.log_change(&mut transaction, "version.deleted", &format!("{name}@{version}")).await?;
        self.database.note_deletion(&mut transaction).await?;
        self.commit_and_refresh(transaction).await
    }

    /// Deletes every version and alias, and cancels the jobs that would bring the model back. The
    /// count of versions stays.
    pub async fn delete_model(&self, name: &str) -> Result<()> {
        self.resolve_in_database(ModelRef { name, selector: Selector::Latest }).await?;
        let mut transaction = self.begin_change(name).await?;
        for sql in [
            "DELETE FROM aliases WHERE model = $1",
            "DELETE FROM versions WHERE model = $1",
            MARK_PRUNED,
        ] {
            self.database
                .query(sql)
                .bind(&*self.qualified(name))
                .execute(&mut *transaction)
                .await?;
        }
        self.forget_monitoring(&mut transaction, name).await?;
        self.log_change(&mut transaction, "model.deleted", name).await?;
        let why = "The job's model was deleted before the job ended.";
        self.cancel_jobs_where(&mut transaction, ("model", name), why).await?;
        self.database.note_deletion(&mut transaction).await?;
        self.commit_and_refresh(transaction).await
    }

    /// Raises the revision. Its row stays locked, so every other change waits for this transaction.
    pub(super) async fn next_revision(&self, transaction: &mut Transaction) -> Result<i64> {
        let next = self
            .database
            .query("UPDATE installation SET revision = revision + 1 RETURNING revision");
        Ok(next.fetch_one(&mut **transaction).await?.try_get("revision")?)
    }

    /// Begins a transaction, and stamps the model with the next revision.
    pub(super) async fn begin_change(&self, name: &str) -> Result<Transaction> {
        let mut transaction = self.database.begin_writing().await?;
        let revision = self.next_revision(&mut transaction).await?;
        let stamp = self.database.query("UPDATE models SET revision = $2 WHERE name = $1");
        stamp.bind(&*self.qualified(name)).bind(revision).execute(&mut *transaction).await?;
        Ok(transaction)
    }

    /// Tells webhooks that the alias is about to point at `version`, or to be deleted.
    async fn record_move(
        &self,
        transaction: &mut Transaction,
        name: &str,
        alias: &str,
        version: Option<u64>,
    ) -> Result<()> {
        let query =
            self.database.query("SELECT version FROM aliases WHERE model = $1 AND alias = $2");
        let row = query.bind(&*self.qualified(name)).bind(alias).fetch_optional(&mut **transaction);
        let previous = row.await?.map(|row| count(&row, "version")).transpose()?;
        if previous == version {
            return Ok(());
        }
        let data = json!({"model": name, "alias": alias, "version": version, "previous": previous});
        self.record_event(transaction, EventType::AliasMoved, data).await
    }

    /// False if there is no such version.
    pub(super) async fn point_alias(
        &self,
        transaction: &mut Transaction,
        name: &str,
        alias: &str,
        version: u64,
    ) -> Result<bool> {
        self.log_change(transaction, "alias.moved", &format!("{name}@{alias} to {version}"))
            .await?;
        self.record_move(transaction, name, alias, Some(version)).await?;
        let point = self.database.query(
            "INSERT INTO aliases (model, alias, version) SELECT model, $2, version FROM versions
             WHERE model = $1 AND version = $3
             ON CONFLICT (model, alias) DO UPDATE SET version = excluded.version",
        );
        let point = point.bind(&*self.qualified(name)).bind(alias).bind(version.cast_signed());
        Ok(point.execute(&mut **transaction).await?.rows_affected() == 1)
    }
}
