//! Creating a thing once, however often its request is sent.

use sha2::{Digest, Sha256};
use sqlx::{AnyExecutor, Row};

use super::{Project, Store, database::Transaction};
use crate::problem::{Code, Problem, Result};

const KEPT_FOR_MICROSECONDS: i64 = 24 * 3600 * 1_000_000;

/// An `Idempotency-Key`, and a digest of the request that it came with.
#[derive(Clone, Debug)]
pub struct Once {
    key_hash: Vec<u8>,
    request_hash: Vec<u8>,
}

impl Once {
    /// Keys of different routes never meet.
    pub fn new(route: &str, key: &str, request: &[u8]) -> Self {
        let key_hash = Sha256::digest(format!("{route} {key}")).to_vec();
        Self { key_hash, request_hash: Sha256::digest(request).to_vec() }
    }
}

impl Project {
    /// Records that `once` creates `resource`, or returns what it created before.
    pub(super) async fn first_use(
        &self,
        transaction: &mut Transaction,
        once: Option<&Once>,
        resource: &str,
    ) -> Result<Option<String>> {
        let Some(once) = once else { return Ok(None) };
        // On PostgreSQL this waits for a twin request that has not committed yet.
        let insert = self.database.query(
            "INSERT INTO idempotency (key_hash, request_hash, resource, created_at)
             VALUES ($1, $2, $3, {now}) ON CONFLICT DO NOTHING",
        );
        let insert = insert.bind(self.key_hash(once)).bind(&once.request_hash[..]).bind(resource);
        if insert.execute(&mut **transaction).await?.rows_affected() == 1 {
            return Ok(None);
        }
        self.find_use(&mut **transaction, once).await
    }

    /// What `once` created before. Asking first spares work that may no longer be possible.
    pub async fn earlier_use(&self, once: Option<&Once>) -> Result<Option<String>> {
        match once {
            Some(once) => self.find_use(&self.database.reader, once).await,
            None => Ok(None),
        }
    }

    async fn find_use(
        &self,
        database: impl AnyExecutor<'_>,
        once: &Once,
    ) -> Result<Option<String>> {
        let query = self
            .database
            .query("SELECT request_hash, resource FROM idempotency WHERE key_hash = $1");
        let Some(row) = query.bind(self.key_hash(once)).fetch_optional(database).await? else {
            return Ok(None);
        };
        if row.try_get::<&[u8], _>("request_hash")? != once.request_hash {
            let detail =
                "This Idempotency-Key was used for a different request; give each request its own.";
            return Err(Problem::new(Code::Conflict, detail).in_field("Idempotency-Key"));
        }
        Ok(Some(row.try_get("resource")?))
    }

    fn key_hash(&self, once: &Once) -> Vec<u8> {
        [self.qualified("").as_bytes(), &once.key_hash].concat()
    }
}

impl Store {
    pub(super) async fn forget_old_uses(&self) -> Result<()> {
        let delete = self.database.query("DELETE FROM idempotency WHERE created_at < {now} - $1");
        delete.bind(KEPT_FOR_MICROSECONDS).execute(&self.database.writer).await?;
        Ok(())
    }
}
