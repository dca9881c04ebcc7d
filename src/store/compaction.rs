//! Keeping the database's files small, and free of what has been deleted.

use sqlx::{AnyPool, Connection, Row};

use super::database::{Database, Transaction, count};
use crate::problem::Result;

/// SQLite can leave a copy of a small row in a page that the row has moved from, and only a rebuild
/// is sure to remove that. Writes wait meanwhile, so larger files are not rebuilt.
const LARGEST_REBUILT_BYTES: u64 = 128 << 20;

/// Free pages are given back this many at a time, so that other writes get their turn.
const PAGES_AT_ONCE: u64 = 2048;

impl Database {
    /// Makes [`Self::erase_deleted`] run after `transaction` commits.
    pub async fn note_deletion(&self, transaction: &mut Transaction) -> Result<()> {
        let note = self.query("UPDATE installation SET deletions = deletions + 1");
        note.execute(&mut **transaction).await?;
        Ok(())
    }

    /// Gives back the space of deleted rows. On SQLite, it also removes them from the file and its log.
    pub async fn erase_deleted(&self) -> Result<()> {
        let pending = self.query("SELECT deletions FROM installation WHERE deletions > erased");
        let Some(row) = pending.fetch_optional(&self.reader).await? else { return Ok(()) };
        if !self.is_sqlite {
            let vacuum = "VACUUM (SKIP_LOCKED) datasets, versions, version_parts, kept_segments";
            sqlx::raw_sql(vacuum).execute(&self.writer).await?;
        } else if !self.compact_sqlite().await? {
            return Ok(());
        }
        let done = self.query("UPDATE installation SET erased = $1 WHERE erased < $1");
        done.bind(row.try_get::<i64, _>("deletions")?).execute(&self.writer).await?;
        Ok(())
    }

    /// False if a long read, such as a backup's, still needs the old pages.
    async fn compact_sqlite(&self) -> Result<bool> {
        if !self.empty_log().await? {
            return Ok(false);
        }
        let release = format!("PRAGMA incremental_vacuum({PAGES_AT_ONCE})");
        for _ in 0..self.pragma("freelist_count").await?.div_ceil(PAGES_AT_ONCE) {
            self.query(&release).execute(&self.writer).await?;
            self.checkpoint().await?;
        }
        let bytes = self.pragma("page_count").await? * self.pragma("page_size").await?;
        // Emptying the log is what shortens the file, which makes room for the rebuild.
        if bytes <= LARGEST_REBUILT_BYTES && self.empty_log().await? {
            sqlx::raw_sql("VACUUM").execute(&self.writer).await?;
        }
        self.empty_log().await
    }

    async fn pragma(&self, name: &str) -> Result<u64> {
        count(&self.query(&format!("PRAGMA {name}")).fetch_one(&self.writer).await?, name)
    }

    /// Copies the log into the file and cuts it to nothing. False if a reader is in the way.
    async fn empty_log(&self) -> Result<bool> {
        self.pages_left_by("PASSIVE", &self.reader).await?;
        // Writes wait while this waits for readers, so it has a connection with a short timeout.
        let mut connection = self.reader.acquire().await?.detach();
        sqlx::raw_sql("PRAGMA busy_timeout = 250").execute(&mut connection).await?;
        let writer = self.writer.acquire().await?;
        let row = self.query("PRAGMA wal_checkpoint(TRUNCATE)").fetch_one(&mut connection).await?;
        drop(writer);
        connection.close().await?;
        Ok(count(&row, "busy")? == 0)
    }

    /// Copies SQLite's log into its file once it is long. What is in the log is synced already, so
    /// no reply needs to wait for this.
    pub async fn checkpoint(&self) -> Result<()> {
        /// SQLite's own default.
        const MOST_PAGES: i64 = 1000;
        if self.is_sqlite && self.pages_left_by("NOOP", &self.writer).await? >= MOST_PAGES {
            // The log starts afresh only when all of it is copied. Writes go on during the first
            // pass, and wait only while the second copies what they added.
            self.pages_left_by("PASSIVE", &self.reader).await?;
            self.pages_left_by("PASSIVE", &self.writer).await?;
        }
        Ok(())
    }

    async fn pages_left_by(&self, mode: &str, pool: &AnyPool) -> Result<i64> {
        let row = self.query(&format!("PRAGMA wal_checkpoint({mode})")).fetch_one(pool).await?;
        Ok(row.try_get::<i64, _>("log")? - row.try_get::<i64, _>("checkpointed")?)
    }
}
