//! The log of changes: who made, moved or deleted what.

use serde::Serialize;
use sqlx::{Row, any::AnyRow};
use utoipa::ToSchema;

use super::{
    DEFAULT_PROJECT, Key, Page, Paging, Project, Reach, Store, Time,
    database::{Database, Transaction},
    names::new_id,
    project::{NO_PROJECT, read_project, unknown_project},
};
use crate::problem::Result;

const KEPT_FOR_MICROSECONDS: i64 = 400 * 24 * 3600 * 1_000_000;

#[derive(Debug, Serialize, ToSchema)]
pub struct Change {
    pub id: String,
    /// Such as `dataset.created` or `alias.moved`.
    pub action: String,
    /// The name or id of what changed.
    pub subject: String,
    /// `null` for a change to the projects, or to a key without one.
    #[schema(required)]
    pub project: Option<String>,
    /// The id of the request's key, or `FITD_ADMIN_KEY`. It is `null` on a server without keys, and
    /// for what fitd does by itself.
    #[schema(required)]
    pub key_id: Option<String>,
    #[schema(required)]
    pub key_name: Option<String>,
    pub created_at: Time,
}

impl Change {
    fn read(row: &AnyRow) -> Result<Self> {
        Ok(Self {
            id: row.try_get("id")?,
            action: row.try_get("action")?,
            subject: row.try_get("subject")?,
            project: read_project(row, "made_in")?,
            key_id: row.try_get("key_id")?,
            key_name: row.try_get("key_name")?,
            created_at: Time::read(row, "created_at")?,
        })
    }
}

impl Project {
    /// Logs what `transaction` does, under this handle's key. It also keeps the project from being
    /// deleted until the commit, and fails if that has just happened.
    pub(super) async fn log_change(
        &self,
        transaction: &mut Transaction,
        action: &str,
        subject: &str,
    ) -> Result<()> {
        self.database.log_change(transaction, (self.name(), self.key()), action, subject).await
    }

    /// The same for what may happen many times a second. It is logged once an hour for each key.
    pub(super) async fn log_frequent_change(
        &self,
        transaction: &mut Transaction,
        action: &str,
        subject: &str,
    ) -> Result<()> {
        let recent = self.query(
            "SELECT 1 FROM changes WHERE project = $1 AND created_at > {now} - 3600000000
                 AND action = $2 AND subject = $3 AND COALESCE(key_id, '') = $4 LIMIT 1",
        );
        let recent = recent.bind(action).bind(subject).bind(self.key().map_or("", |key| &key.id));
        match recent.fetch_optional(&mut **transaction).await? {
            Some(_) => Ok(()),
            None => self.log_change(transaction, action, subject).await,
        }
    }

    pub async fn list_changes(&self, reach: Reach, paging: &Paging) -> Result<Page<Change>> {
        let project = reach.as_project();
        let select = format!(
            "SELECT id, {project} AS project, made_in, created_at, action, subject, key_id, key_name
             FROM changes"
        );
        self.page(&select, "subject", paging, Change::read).await
    }
}

impl Database {
    pub(super) async fn log_change(
        &self,
        transaction: &mut Transaction,
        (project, key): (&str, Option<&Key>),
        action: &str,
        subject: &str,
    ) -> Result<()> {
        if ![DEFAULT_PROJECT, NO_PROJECT].contains(&project) {
            let hold = self.query("SELECT 1 FROM projects WHERE name = $1 {for_share}");
            let held = hold.bind(project).fetch_optional(&mut **transaction).await?;
            held.ok_or_else(|| unknown_project(project))?;
        }
        let insert = self.query(
            "INSERT INTO changes (id, project, made_in, created_at, action, subject, key_id, key_name)
             VALUES ($1, $2, $2, {now}, $3, $4, $5, $6)",
        );
        let insert = insert.bind(new_id("change_")).bind(project).bind(action).bind(subject);
        let insert = insert.bind(key.map(|key| key.id.clone()));
        insert.bind(key.map(|key| key.name.clone())).execute(&mut **transaction).await?;
        Ok(())
    }
}

impl Store {
    pub(super) async fn expire_changes(&self) -> Result<()> {
        let delete = self.database.query("DELETE FROM changes WHERE created_at < {now} - $1");
        delete.bind(KEPT_FOR_MICROSECONDS).execute(&self.database.writer).await?;
        Ok(())
    }
}
