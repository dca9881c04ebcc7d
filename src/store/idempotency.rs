//! Creating a thing once, however often its request is sent.

use sha2::{Digest, Sha256};
use sqlx::{AnyExecutor, Row};

use super::{Project, Store, database::Transaction};
use crate::problem::{Code, Problem, Result};

const KEPT_FOR_MICROSECONDS: i64 = 24 * 3600 * 1_000_000;

/// An `Idempotency-Key`, and a digest of the request that it came with.
#[derive(Clone, Debug)]
pub struct Idempotency {
    key_hash: Vec<u8>,
    request_hash: Vec<u8>,
}

impl Idempotency {
    /// The same key on another route is a different key.
    pub fn new(route: &str, key: &str, request: &[u8]) -> Self {
        let key_hash = Sha256::digest(format!("{route} {key}")).to_vec();
        Self { key_hash, request_hash: Sha256::digest(request).to_vec() }
    }
}

impl Project {
    /// Records that `idempotency` creates `resource`, or returns what it created before.
    pub(super) async fn record_idempotency(
        &self,
        transaction: &mut Transaction,
        idempotency: Option<&Idempotency>,
        resource: &str,
    ) -> Result<Option<String>> {
        let Some(idempotency) = idempotency else { return Ok(None) };
        // On PostgreSQL this waits for a request with the same key that has not committed yet.
        let insert = self.database.query(
            "INSERT INTO idempotency (key_hash, request_hash, resource, created_at)
             VALUES ($1, $2, $3, {now}) ON CONFLICT DO NOTHING",
        );
        let insert = insert
            .bind(self.key_hash(idempotency))
            .bind(&idempotency.request_hash[..])
            .bind(resource);
        if insert.execute(&mut **transaction).await?.rows_affected() == 1 {
            return Ok(None);
        }
        self.find_idempotency(&mut **transaction, idempotency).await
    }

    /// What `idempotency` created before. Asking first spares work that may no longer be possible.
    pub async fn created_before(
        &self,
        idempotency: Option<&Idempotency>,
    ) -> Result<Option<String>> {
        match idempotency {
            Some(idempotency) => self.find_idempotency(&self.database.reader, idempotency).await,
            None => Ok(None),
        }
    }

    async fn find_idempotency(
        &self,
        database: impl AnyExecutor<'_>,
        idempotency: &Idempotency,
    ) -> Result<Option<String>> {
        let query = self
            .database
            .query("SELECT request_hash, resource FROM idempotency WHERE key_hash = $1");
        let Some(row) = query.bind(self.key_hash(idempotency)).fetch_optional(database).await?
        else {
            return Ok(None);
        };
        if row.try_get::<&[u8], _>("request_hash")? != idempotency.request_hash {
            let detail =
                "This Idempotency-Key was used for a different request; give each request its own.";
            return Err(Problem::new(Code::Conflict, detail).in_field("Idempotency-Key"));
        }
        Ok(Some(row.try_get("resource")?))
    }

    /// Forgets the keys of a project other than `default`.
    pub(super) async fn forget_idempotency_keys(
        &self,
        transaction: &mut Transaction,
    ) -> Result<()> {
        let prefix = self.qualified("").as_bytes().to_vec();
        let delete = self.database.query(
            "DELETE FROM idempotency WHERE key_hash BETWEEN $1 AND $2 AND LENGTH(key_hash) = LENGTH($2)",
        );
        let last = [&prefix[..], &[0xff; 32]].concat();
        delete.bind(prefix).bind(last).execute(&mut **transaction).await?;
        Ok(())
    }

    fn key_hash(&self, idempotency: &Idempotency) -> Vec<u8> {
        [self.qualified("").as_bytes(), &idempotency.key_hash].concat()
    }
}

impl Store {
    pub(super) async fn expire_idempotency_keys(&self) -> Result<()> {
        let delete = self.database.query("DELETE FROM idempotency WHERE created_at < {now} - $1");
        delete.bind(KEPT_FOR_MICROSECONDS).execute(&self.database.writer).await?;
        Ok(())
    }
}
