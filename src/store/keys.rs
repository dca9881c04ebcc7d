//! API keys. Only their hashes are stored, and requests are checked against a snapshot of those.

use std::{path::Path, sync::Arc};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use sqlx::{Row, any::AnyRow};
use utoipa::ToSchema;

use super::{
    DEFAULT_PROJECT, Idempotency, Page, Paging, Project, Reach, Store, Time,
    database::{Database, Transaction, variant},
    folder,
    names::{self, KEY_PREFIX, check_name, new_id, not_found},
    project::{NO_PROJECT, read_project},
};
use crate::problem::{Code, Problem, Result};

const MOST_MODELS: usize = 1000;

/// What a key may do. Each scope includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    /// Predict, and read a model's inputs.
    Predict,
    /// Also read everything, upload and train.
    Train,
    /// Also delete, move aliases, promote and manage keys.
    Admin,
}

impl Scope {
    pub fn name(self) -> &'static str {
        match self {
            Self::Predict => "predict",
            Self::Train => "train",
            Self::Admin => "admin",
        }
    }
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Key {
    pub id: String,
    pub name: String,
    pub scope: Scope,
    /// The secret. It is shown once, in the first answer to the request that made it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// All that it can see. Only an `admin` key may have `null`, and then sees every project.
    #[schema(required)]
    pub project: Option<String>,
    /// The only models that a `predict` key may call, if it is narrowed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub models: Option<Vec<String>>,
    pub created_at: Time,
}

pub struct NewKey<'a> {
    pub name: &'a str,
    pub scope: Scope,
    /// `None` gives an admin key every project, and any other `default`.
    pub project: Option<&'a str>,
    pub models: Option<&'a [String]>,
}

impl NewKey<'_> {
    fn check(&self) -> Result<()> {
        let name = self.name;
        if !(1..=128).contains(&name.chars().count()) || name.contains(char::is_control) {
            let given = format!("{:?}", names::shortened(name));
            return Err(Problem::invalid("name", given, "1 to 128 printable characters"));
        }
        let Some(models) = self.models else { return Ok(()) };
        if self.scope != Scope::Predict {
            return Err(Problem::invalid(
                "models",
                "given",
                "left out unless `scope` is `predict`",
            ));
        }
        if !(1..=MOST_MODELS).contains(&models.len()) {
            let allowed =
                format_args!("1 to {MOST_MODELS} names, or left out to allow every model");
            return Err(Problem::invalid(
                "models",
                format_args!("a list of {}", models.len()),
                allowed,
            ));
        }
        (0..).zip(models).try_for_each(|(at, model)| check_name(&format!("models[{at}]"), model))
    }
}

/// The columns of a key but `project`. That comes as `owner`, since lists may replace it.
const COLUMNS: &str = "id, name, scope, models, created_at, project AS owner";

impl Key {
    /// Stands for the admin key that a server is given, and does not store.
    pub fn of_operator() -> Self {
        let name = "FITD_ADMIN_KEY".to_owned();
        let (scope, created_at) = (Scope::Admin, Time(0));
        Self { id: name.clone(), name, scope, key: None, project: None, models: None, created_at }
    }

    fn read(row: &AnyRow) -> Result<Self> {
        let models: Option<String> = row.try_get("models")?;
        Ok(Self {
            id: row.try_get("id")?,
            name: row.try_get("name")?,
            scope: variant(row, "scope")?,
            key: None,
            created_at: Time::read(row, "created_at")?,
            project: read_project(row, "owner")?,
            models: models.map(|names| names.split(',').map(str::to_owned).collect()),
        })
    }
}

/// Secrets are 256 random bits, so a fast hash is enough, and comparing hashes leaks nothing.
pub fn hash_secret(secret: &[u8]) -> [u8; 32] {
    Sha256::digest(secret).into()
}

/// The keys and the projects as they were at one revision.
#[derive(Debug, Default)]
pub struct Keyring {
    /// Whether requests need a key.
    pub required: bool,
    by_hash: foldhash::HashMap<[u8; 32], Arc<Key>>,
    projects: foldhash::HashSet<String>,
}

impl Keyring {
    pub fn find(&self, hash: &[u8; 32]) -> Option<&Arc<Key>> {
        self.by_hash.get(hash)
    }

    /// Whether there is an admin key without a project.
    pub fn has_admin(&self) -> bool {
        self.by_hash.values().any(|key| key.project.is_none())
    }

    pub fn has_several_projects(&self) -> bool {
        !self.projects.is_empty()
    }

    pub(super) fn has_project(&self, name: &str) -> bool {
        name == DEFAULT_PROJECT || self.projects.contains(name)
    }

    pub(super) async fn read(
        database: &Database,
        transaction: &mut Transaction,
        required: bool,
    ) -> Result<Self> {
        let keys = database.query(&format!("SELECT {COLUMNS}, secret_hash FROM api_keys"));
        let keys = keys.fetch_all(&mut **transaction).await?;
        let projects =
            database.query("SELECT name FROM projects").fetch_all(&mut **transaction).await?;
        let entry = |row: &AnyRow| {
            let hash =
                row.try_get::<&[u8], _>("secret_hash")?.try_into().map_err(Problem::internal)?;
            Ok((hash, Arc::new(Key::read(row)?)))
        };
        Ok(Self {
            required,
            by_hash: keys.iter().map(entry).collect::<Result<_>>()?,
            projects: projects.iter().map(|row| row.try_get("name")).collect::<Result<_, _>>()?,
        })
    }
}

impl Store {
    /// Closes the installation to requests without a key, for good. If it was open until now and
    /// `with_admin` is set, this makes an admin key: one, however many servers start at once.
    pub async fn require_keys(&self, with_admin: bool) -> Result<Option<Key>> {
        let mut transaction = self.database.begin_writing().await?;
        let close = self
            .database
            .query("UPDATE installation SET keys_required = 1 WHERE keys_required = 0");
        if close.execute(&mut *transaction).await?.rows_affected() == 0 {
            drop(transaction);
            self.refresh().await?;
            return Ok(None);
        }
        self.database.access_changed(&mut transaction).await?;
        let mut key = None;
        if with_admin {
            let new =
                NewKey { name: "first admin", scope: Scope::Admin, project: None, models: None };
            let id = new_id(KEY_PREFIX);
            key = Some(self.database.insert_key(&mut transaction, &id, &new, None).await?);
        }
        self.commit_and_refresh(transaction).await?;
        Ok(key)
    }
}

impl Project {
    /// The key belongs to this project, unless it is an admin's and `reach` is the installation.
    pub async fn create_key(
        &self,
        (name, scope, models): (&str, Scope, Option<&[String]>),
        reach: Reach,
        idempotency: Option<&Idempotency>,
    ) -> Result<Key> {
        let id = new_id(KEY_PREFIX);
        let mut transaction = self.database.begin_writing().await?;
        if let Some(earlier) = self.record_idempotency(&mut transaction, idempotency, &id).await? {
            let project = reach.as_project();
            let query = self
                .query(&format!("SELECT {COLUMNS} FROM api_keys WHERE {project} = $1 AND id = $2"));
            let row = query.bind(&*earlier).fetch_optional(&mut *transaction).await?;
            return Key::read(&row.ok_or_else(|| not_found("key", &earlier, " It was deleted."))?);
        }
        let project = Some(self.name()).filter(|_| reach == Reach::Project);
        let new = NewKey { name, scope, project, models };
        let key = self.database.insert_key(&mut transaction, &id, &new, self.key()).await?;
        self.commit_and_refresh(transaction).await?;
        Ok(key)
    }

    pub async fn list_keys(&self, reach: Reach, paging: &Paging) -> Result<Page<Key>> {
        let select = format!("SELECT {COLUMNS}, {} AS project FROM api_keys", reach.as_project());
        self.page(&select, "name", paging, Key::read).await
    }

    /// Refuses to leave the caller's peers without an admin key, unless `even_last_admin` is set.
    pub async fn delete_key(&self, id: &str, reach: Reach, even_last_admin: bool) -> Result<()> {
        if !names::is_plausible(id) {
            return Err(not_found("key", id, ""));
        }
        let mut transaction = self.database.begin_writing().await?;
        // This takes the lock first, so two admins cannot revoke each other at once.
        self.database.access_changed(&mut transaction).await?;
        let project = reach.as_project();
        let delete = self.query(&format!(
            "DELETE FROM api_keys WHERE {project} = $1 AND id = $2 RETURNING {COLUMNS}"
        ));
        let row = delete.bind(id).fetch_optional(&mut *transaction).await?;
        let key = Key::read(&row.ok_or_else(|| not_found("key", id, ""))?)?;
        let owner = self.moved_to(key.project.as_deref().unwrap_or(NO_PROJECT));
        let admins =
            owner.query("SELECT 1 FROM api_keys WHERE project = $1 AND scope = 'admin' LIMIT 1");
        if key.scope == Scope::Admin
            && key.project.is_none() == self.may_leave()
            && !even_last_admin
            && admins.fetch_optional(&mut *transaction).await?.is_none()
        {
            let detail = "This is the last admin key, and without one nobody can manage keys. \
                          Create another first, or add `?force=true`.";
            return Err(Problem::new(Code::Conflict, detail));
        }
        owner.log_change(&mut transaction, "key.deleted", id).await?;
        self.commit_and_refresh(transaction).await
    }
}

/// Makes a key with no more than the database: the way back in when every admin key is lost.
pub async fn create_key_directly(
    data_dir: &Path,
    database_url: Option<&str>,
    new: &NewKey<'_>,
) -> Result<Key> {
    new.project.map_or(Ok(()), |project| check_name("project", project))?;
    if database_url.is_none() {
        folder::private_folder(data_dir)?;
    }
    let database = Database::open(database_url, data_dir).await?;
    let mut transaction = database.begin_writing().await?;
    let key = database.insert_key(&mut transaction, &new_id(KEY_PREFIX), new, None).await?;
    transaction.commit().await?;
    database.close().await;
    Ok(key)
}

impl Database {
    async fn insert_key(
        &self,
        transaction: &mut Transaction,
        id: &str,
        new: &NewKey<'_>,
        maker: Option<&Key>,
    ) -> Result<Key> {
        new.check()?;
        self.access_changed(transaction).await?;
        self.query("UPDATE installation SET keys_required = 1").execute(&mut **transaction).await?;
        let widest = if new.scope == Scope::Admin { NO_PROJECT } else { DEFAULT_PROJECT };
        let project = new.project.unwrap_or(widest);
        self.log_change(transaction, (project, maker), "key.created", id).await?;
        let [high, low]: [u128; 2] = rand::random();
        let secret = format!("fitd_{high:032x}{low:032x}");
        let insert = self.query(&format!(
            "INSERT INTO api_keys (id, name, scope, created_at, secret_hash, project, models)
             VALUES ($1, $2, $3, {{now}}, $4, $5, $6) RETURNING {COLUMNS}"
        ));
        let insert = insert
            .bind(id)
            .bind(new.name)
            .bind(new.scope.name())
            .bind(hash_secret(secret.as_bytes()).to_vec())
            .bind(project)
            .bind(new.models.map(|models| models.join(",")));
        let key = Key::read(&insert.fetch_one(&mut **transaction).await?)?;
        Ok(Key { key: Some(secret), ..key })
    }

    /// Makes every server read the keys and the projects again.
    pub(super) async fn access_changed(&self, transaction: &mut Transaction) -> Result<()> {
        let bump = self
            .query("UPDATE installation SET revision = revision + 1, keys_revision = revision + 1");
        bump.execute(&mut **transaction).await?;
        Ok(())
    }
}
