//! Making, listing and deleting projects. `project.rs` has the handle to one.

use serde::Serialize;
use sqlx::{Row, any::AnyRow};
use utoipa::ToSchema;

use super::{
    DEFAULT_PROJECT, Idempotency, Page, Paging, Project, Time,
    database::Transaction,
    names::{check_name, is_plausible},
    project::{NO_PROJECT, unknown_project},
};
use crate::{
    problem::{Code, Problem, Result},
    prose,
};

/// What keeps a project from being deleted: its word in the refusal, and the query that finds one.
const HOLDINGS: &[(&str, &str)] = &[
    ("datasets", "datasets WHERE project = $1"),
    ("models", "models JOIN versions ON model = name WHERE project = $1"),
    ("unfinished jobs", "jobs WHERE project = $1 AND status IN ('queued', 'running')"),
    ("schedules", "schedules WHERE project = $1"),
    ("webhooks", "webhooks WHERE project = $1"),
    ("keys", "api_keys WHERE project = $1"),
];

/// Clears what cannot be deleted singly, so that a later project of the same name starts empty.
const LEFTOVERS: &[&str] = &[
    "DELETE FROM histories WHERE job IN (SELECT id FROM jobs WHERE project = $1)",
    "DELETE FROM jobs WHERE project = $1",
    // Other servers learn from these rows that the models are gone.
    "UPDATE models SET last_version = 0 WHERE project = $1",
    "UPDATE changes SET project = '*' WHERE project = $1",
];

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = Project)]
pub struct ProjectEntry {
    pub name: String,
    /// `null` for `default`, which always exists.
    #[schema(required)]
    pub created_at: Option<Time>,
}

impl ProjectEntry {
    fn read(row: &AnyRow) -> Result<Self> {
        let name: String = row.try_get("id")?;
        let created_at = Some(Time::read(row, "created_at")?).filter(|_| name != DEFAULT_PROJECT);
        Ok(Self { name, created_at })
    }
}

impl Project {
    pub async fn create_project(
        &self,
        name: &str,
        idempotency: Option<&Idempotency>,
    ) -> Result<ProjectEntry> {
        check_name("name", name)?;
        let mut transaction = self.database.begin_writing().await?;
        self.database.access_changed(&mut transaction).await?;
        let is_repeat = self.record_idempotency(&mut transaction, idempotency, name).await?;
        let query = |sql| self.database.query(sql).bind(name);
        let find = query("SELECT name AS id, created_at FROM projects WHERE name = $1");
        match find.fetch_optional(&mut *transaction).await? {
            Some(row) if is_repeat.is_some() => return ProjectEntry::read(&row),
            None if name != DEFAULT_PROJECT => {}
            _ => {
                let detail = format!("There is a project `{name}` already.");
                return Err(Problem::new(Code::Conflict, detail).in_field("name"));
            }
        }
        let insert = query(
            "INSERT INTO projects (name, created_at) VALUES ($1, {now}) RETURNING name AS id, created_at",
        );
        let entry = ProjectEntry::read(&insert.fetch_one(&mut *transaction).await?)?;
        self.moved_to(NO_PROJECT).log_change(&mut transaction, "project.created", name).await?;
        self.commit_and_refresh(transaction).await?;
        Ok(entry)
    }

    /// All projects, or for a key that belongs to one, only that.
    pub async fn list_projects(&self, paging: &Paging) -> Result<Page<ProjectEntry>> {
        let project = if self.may_leave() { "$1" } else { "name" };
        let select = format!(
            "SELECT name AS id, created_at, {project} AS project
             FROM (SELECT name, created_at FROM projects UNION ALL SELECT 'default', 0) AS known"
        );
        self.page(&select, "id", paging, ProjectEntry::read).await
    }

    pub async fn delete_project(&self, name: &str) -> Result<()> {
        if name == DEFAULT_PROJECT {
            return Err(Problem::new(Code::Conflict, "The project `default` cannot be deleted."));
        }
        if !is_plausible(name) {
            return Err(unknown_project(name));
        }
        let (doomed, mut transaction) = (self.moved_to(name), self.database.begin_writing().await?);
        self.database.access_changed(&mut transaction).await?;
        // Deleting first waits for the changes that are under way, which the check then sees.
        let delete = doomed.query("DELETE FROM projects WHERE name = $1");
        if delete.execute(&mut *transaction).await?.rows_affected() == 0 {
            return Err(unknown_project(name));
        }
        doomed.refuse_unless_vacant(&mut transaction).await?;
        for sql in LEFTOVERS {
            doomed.query(sql).execute(&mut *transaction).await?;
        }
        doomed.forget_idempotency_keys(&mut transaction).await?;
        self.moved_to(NO_PROJECT).log_change(&mut transaction, "project.deleted", name).await?;
        self.database.note_deletion(&mut transaction).await?;
        self.commit_and_refresh(transaction).await
    }

    async fn refuse_unless_vacant(&self, transaction: &mut Transaction) -> Result<()> {
        let mut held = Vec::new();
        for (word, rows) in HOLDINGS {
            let any = self.query(&format!("SELECT 1 FROM {rows} LIMIT 1"));
            held.extend(any.fetch_optional(&mut **transaction).await?.map(|_| (*word).to_owned()));
        }
        if held.is_empty() {
            return Ok(());
        }
        let (name, held) = (self.name(), prose::list(&held));
        let detail = format!("The project `{name}` still has {held}. Delete those first.");
        Err(Problem::new(Code::Conflict, detail))
    }
}
