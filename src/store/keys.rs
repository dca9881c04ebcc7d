//! API keys. Only their hashes are stored, and requests are checked against a snapshot of those.

use std::path::Path;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use sqlx::{Row, any::AnyRow};
use utoipa::ToSchema;

use super::{
    DEFAULT_PROJECT, Idempotency, Page, Paging, Project, Store, Time,
    database::{Database, Transaction, variant},
    folder,
    names::{self, KEY_PREFIX, new_id, not_found},
};
use crate::problem::{Code, Problem, Result};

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
    pub created_at: Time,
    #[serde(skip)]
    pub project: String,
}

impl Key {
    fn read(row: &AnyRow) -> Result<Self> {
        Ok(Self {
            id: row.try_get("id")?,
            name: row.try_get("name")?,
            scope: variant(row, "scope")?,
            key: None,
            created_at: Time::read(row, "created_at")?,
            project: row.try_get("project")?,
        })
    }
}

/// Secrets are 256 random bits, so a fast hash is enough, and comparing hashes leaks nothing.
pub fn hash_secret(secret: &[u8]) -> [u8; 32] {
    Sha256::digest(secret).into()
}

/// The keys as they were at one revision.
#[derive(Debug, Default)]
pub struct Keyring {
    /// Whether requests need a key.
    pub required: bool,
    by_hash: foldhash::HashMap<[u8; 32], Key>,
}

impl Keyring {
    pub fn find(&self, hash: &[u8; 32]) -> Option<&Key> {
        self.by_hash.get(hash)
    }

    pub fn has_admin(&self) -> bool {
        self.by_hash.values().any(|key| key.scope == Scope::Admin)
    }

    pub(super) fn from_rows(required: bool, rows: &[AnyRow]) -> Result<Self> {
        let entry = |row: &AnyRow| {
            let hash =
                row.try_get::<&[u8], _>("secret_hash")?.try_into().map_err(Problem::internal)?;
            Ok((hash, Key::read(row)?))
        };
        Ok(Self { required, by_hash: rows.iter().map(entry).collect::<Result<_>>()? })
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
        self.database.keys_changed(&mut transaction).await?;
        let mut key = None;
        if with_admin {
            let id = new_id(KEY_PREFIX);
            key = Some(
                self.database
                    .insert_key(&mut transaction, DEFAULT_PROJECT, &id, "first admin", Scope::Admin)
                    .await?,
            );
        }
        self.commit_and_refresh(transaction).await?;
        Ok(key)
    }
}

impl Project {
    pub async fn create_key(
        &self,
        name: &str,
        scope: Scope,
        idempotency: Option<&Idempotency>,
    ) -> Result<Key> {
        let id = new_id(KEY_PREFIX);
        let mut transaction = self.database.begin_writing().await?;
        if let Some(earlier) = self.record_idempotency(&mut transaction, idempotency, &id).await? {
            let query = self.database.query("SELECT * FROM api_keys WHERE id = $1").bind(&*earlier);
            let row = query.fetch_optional(&mut *transaction).await?;
            return Key::read(&row.ok_or_else(|| not_found("key", &earlier, " It was deleted."))?);
        }
        let key = self.database.insert_key(&mut transaction, &self.name, &id, name, scope).await?;
        self.commit_and_refresh(transaction).await?;
        Ok(key)
    }

    pub async fn list_keys(&self, paging: &Paging) -> Result<Page<Key>> {
        self.page("SELECT * FROM api_keys", "name", paging, Key::read).await
    }

    /// Refuses the only admin key unless `even_last_admin` is set.
    pub async fn delete_key(&self, id: &str, even_last_admin: bool) -> Result<()> {
        if !names::is_plausible(id) {
            return Err(not_found("key", id, ""));
        }
        let mut transaction = self.database.begin_writing().await?;
        // This takes the lock first, so two admins cannot revoke each other at once.
        self.database.keys_changed(&mut transaction).await?;
        let delete =
            self.query("DELETE FROM api_keys WHERE project = $1 AND id = $2 RETURNING *").bind(id);
        let row = delete.fetch_optional(&mut *transaction).await?;
        let key = Key::read(&row.ok_or_else(|| not_found("key", id, ""))?)?;
        let admins =
            self.query("SELECT 1 FROM api_keys WHERE project = $1 AND scope = 'admin' LIMIT 1");
        if key.scope == Scope::Admin
            && !even_last_admin
            && admins.fetch_optional(&mut *transaction).await?.is_none()
        {
            let detail = "This is the last admin key, and without one nobody can manage keys. \
                          Create another first, or add `?force=true`.";
            return Err(Problem::new(Code::Conflict, detail));
        }
        self.commit_and_refresh(transaction).await
    }
}

/// Makes a key with no more than the database: the way back in when every admin key is lost.
pub async fn create_key_directly(
    data_dir: &Path,
    database_url: Option<&str>,
    name: &str,
    scope: Scope,
) -> Result<Key> {
    if database_url.is_none() {
        folder::private_folder(data_dir)?;
    }
    let database = Database::open(database_url, data_dir).await?;
    let mut transaction = database.begin_writing().await?;
    let key = database
        .insert_key(&mut transaction, DEFAULT_PROJECT, &new_id(KEY_PREFIX), name, scope)
        .await?;
    transaction.commit().await?;
    database.close().await;
    Ok(key)
}

impl Database {
    async fn insert_key(
        &self,
        transaction: &mut Transaction,
        project: &str,
        id: &str,
        name: &str,
        scope: Scope,
    ) -> Result<Key> {
        if !(1..=128).contains(&name.chars().count()) || name.contains(char::is_control) {
            let given = format!("{:?}", names::shortened(name));
            return Err(Problem::invalid("name", given, "1 to 128 printable characters"));
        }
        let [high, low]: [u128; 2] = rand::random();
        let secret = format!("fitd_{high:032x}{low:032x}");
        let insert = self.query(
            "INSERT INTO api_keys (id, name, scope, created_at, secret_hash, project)
             VALUES ($1, $2, $3, {now}, $4, $5) RETURNING *",
        );
        let insert = insert
            .bind(id)
            .bind(name)
            .bind(scope.name())
            .bind(hash_secret(secret.as_bytes()).to_vec())
            .bind(project);
        let key = Key::read(&insert.fetch_one(&mut **transaction).await?)?;
        self.keys_changed(transaction).await?;
        Ok(Key { key: Some(secret), ..key })
    }

    async fn keys_changed(&self, transaction: &mut Transaction) -> Result<()> {
        let bump = self.query(
            "UPDATE installation
             SET revision = revision + 1, keys_revision = revision + 1, keys_required = 1",
        );
        bump.execute(&mut **transaction).await?;
        Ok(())
    }
}
