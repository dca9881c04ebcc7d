//! Connections, migrations, and everything in which SQLite and PostgreSQL differ.

use std::{fs::File, path::Path, str::FromStr, time::Duration};

use serde::{Serialize, de::DeserializeOwned};
use sqlx::{
    Any, AnyConnection, AnyPool, AssertSqlSafe, ConnectOptions, Row, SqlSafeStr,
    any::{AnyArguments, AnyConnectOptions, AnyPoolOptions, AnyRow},
    migrate::{MigrateError, Migration, MigrationType, Migrator},
    sqlite::SqliteConnectOptions,
};

use super::{folder, names::new_id};
use crate::problem::{Code, Problem, Result};

/// A released migration never changes: sqlx refuses a database whose checksums differ.
const MIGRATIONS: &[(i64, &str, &str)] = &[
    (1, "initial", include_str!("../../migrations/0001_initial.sql")),
    (2, "version parts", include_str!("../../migrations/0002_version_parts.sql")),
    (3, "shared rows", include_str!("../../migrations/0003_shared_rows.sql")),
    (4, "projects", include_str!("../../migrations/0004_projects.sql")),
    (5, "promotion", include_str!("../../migrations/0005_promotion.sql")),
    (6, "access", include_str!("../../migrations/0006_access.sql")),
    (7, "monitoring", include_str!("../../migrations/0007_monitoring.sql")),
    (8, "webhooks", include_str!("../../migrations/0008_webhooks.sql")),
    (9, "schedules", include_str!("../../migrations/0009_schedules.sql")),
];

/// The database's name in the data folder.
pub const SQLITE_FILE: &str = "fitd.db";

const READ_ONLY: &str = "The database is read-only, as during a failover; try again shortly.";

pub(super) type SqlQuery = sqlx::query::Query<'static, Any, AnyArguments>;
pub(super) type Transaction = sqlx::Transaction<'static, Any>;

struct Dialect {
    /// This is run on each new connection.
    settings: &'static str,
    begin_writing: &'static str,
    /// Begins a transaction whose reads all see one moment.
    begin_reading: &'static str,
    /// Lifts the limit on how long the current transaction may be idle.
    allow_idling: &'static str,
    /// The SQL for each word in braces in a query.
    placeholders: [(&'static str, &'static str); 4],
}

const SQLITE: Dialect = Dialect {
    // A commit runs a checkpoint only at 256 MB of log, when those in the background fall behind.
    settings: "PRAGMA busy_timeout = 10000; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;
               PRAGMA journal_size_limit = 16777216; PRAGMA wal_autocheckpoint = 65536;
               PRAGMA secure_delete = FAST",
    begin_writing: "BEGIN IMMEDIATE",
    begin_reading: "BEGIN",
    allow_idling: "SELECT 1",
    placeholders: [
        ("{now}", "CAST(unixepoch('subsec') * 1000 + 0.5 AS BIGINT) * 1000"),
        ("{skip_locked}", ""),
        ("{for_share}", ""),
        ("{for_update}", ""),
    ],
};

const POSTGRES: Dialect = Dialect {
    // A process that is paused inside a transaction must not keep its locks from the others.
    settings: "SET idle_in_transaction_session_timeout = '5s'; SET lock_timeout = '15s'",
    begin_writing: "BEGIN ISOLATION LEVEL READ COMMITTED",
    begin_reading: "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
    allow_idling: "SET LOCAL idle_in_transaction_session_timeout = 0",
    placeholders: [
        ("{now}", "CAST(EXTRACT(EPOCH FROM statement_timestamp()) * 1000000 AS BIGINT)"),
        ("{skip_locked}", "FOR UPDATE SKIP LOCKED"),
        ("{for_share}", "FOR SHARE"),
        ("{for_update}", "FOR UPDATE"),
    ],
};

pub(super) struct Database {
    dialect: &'static Dialect,
    pub is_sqlite: bool,
    pub reader: AnyPool,
    /// On SQLite this is one connection, so that writers queue fairly instead of sleeping.
    pub writer: AnyPool,
}

impl Database {
    /// Connects to `url`, or else to the SQLite file in `data_dir`, and migrates it.
    pub async fn open(url: Option<&str>, data_dir: &Path) -> Result<Self> {
        sqlx::any::install_default_drivers();
        let database = Self::connect(url, data_dir).await?;
        let create = database.query(
            "INSERT INTO installation (singleton, id) VALUES (1, $1) ON CONFLICT DO NOTHING",
        );
        create.bind(new_id("installation_")).execute(&database.writer).await?;
        Ok(database)
    }

    async fn connect(url: Option<&str>, data_dir: &Path) -> Result<Self> {
        match url {
            None => Self::open_sqlite(&data_dir.join(SQLITE_FILE)).await,
            Some(url) if url.starts_with("sqlite:") => {
                Self::open_sqlite(SqliteConnectOptions::from_str(url)?.get_filename()).await
            }
            Some(url) if url.starts_with("postgres://") || url.starts_with("postgresql://") => {
                let options = AnyConnectOptions::from_str(url)?;
                // A pool reports a refused connection only as a timeout; this gives the cause.
                sqlx::Connection::close(options.connect().await.map_err(cannot_connect)?).await?;
                let pool = pool(&POSTGRES, 10, options).await?;
                migrate(&pool).await?;
                Ok(Self {
                    dialect: &POSTGRES,
                    is_sqlite: false,
                    reader: pool.clone(),
                    writer: pool,
                })
            }
            // The URL may hold a password, so it is not repeated.
            Some(_) => Err(Problem::new(
                Code::InvalidField,
                "The database URL must start with `postgres://` or `sqlite:`.",
            )),
        }
    }

    async fn open_sqlite(path: &Path) -> Result<Self> {
        let path = std::path::absolute(path)?;
        // sqlx takes no lock to migrate SQLite, and two processes may start at once.
        let lock_path = path.with_added_extension("lock");
        let _lock = super::blocking(move || -> Result<File> {
            let lock = folder::private_file(&lock_path)?;
            lock.lock()?;
            Ok(lock)
        })
        .await?;
        // Closing any descriptor of a file drops SQLite's locks on it, so an existing one is left alone.
        if !path.exists() {
            folder::private_file(&path)?;
        }
        let encoded = percent_encoding::percent_encode(
            path.as_os_str().as_encoded_bytes(),
            percent_encoding::NON_ALPHANUMERIC,
        );
        let options = AnyConnectOptions::from_str(&format!("sqlite:{encoded}"))?;
        let writer = pool(&SQLITE, 1, options.clone()).await?;
        migrate(&writer).await?;
        allow_shrinking(&writer).await;
        sqlx::raw_sql("PRAGMA journal_mode = WAL").execute(&writer).await?;
        Ok(Self {
            dialect: &SQLITE,
            is_sqlite: true,
            reader: pool(&SQLITE, 4, options).await?,
            writer,
        })
    }

    /// `sql` is our own text, never a user's: values are always bound.
    pub fn query(&self, sql: &str) -> SqlQuery {
        let placeholders = self.dialect.placeholders.iter();
        let sql =
            placeholders.fold(sql.to_owned(), |sql, (word, meaning)| sql.replace(word, meaning));
        sqlx::query(AssertSqlSafe(sql))
    }

    pub async fn begin_writing(&self) -> Result<Transaction> {
        Ok(self.writer.begin_with(self.dialect.begin_writing).await?)
    }

    pub async fn begin_reading(&self) -> Result<Transaction> {
        Ok(self.reader.begin_with(self.dialect.begin_reading).await?)
    }

    pub async fn allow_idling(&self, transaction: &mut Transaction) -> Result<()> {
        self.query(self.dialect.allow_idling).execute(&mut **transaction).await?;
        Ok(())
    }

    /// Fails unless the database answers, and takes writes.
    pub async fn check_health(&self) -> Result<()> {
        let mut connection = self.reader.acquire().await?;
        self.query("SELECT revision FROM installation").fetch_one(&mut *connection).await?;
        if self.is_sqlite || is_writable(&mut connection).await? {
            return Ok(());
        }
        Err(Problem::new(Code::Unavailable, READ_ONLY))
    }

    pub async fn close(&self) {
        self.reader.close().await;
        self.writer.close().await;
    }
}

async fn pool(dialect: &'static Dialect, size: u32, options: AnyConnectOptions) -> Result<AnyPool> {
    let is_remote = options.database_url.scheme() != "sqlite";
    let pool = AnyPoolOptions::new()
        .max_connections(size)
        .test_before_acquire(false)
        // After a failover, sessions on the old primary answer but refuse every write. A new one
        // may reach the new primary. Until it does, each serves reads for a second.
        .before_acquire(move |connection, about| {
            Box::pin(async move {
                Ok(!is_remote || is_writable(connection).await? || about.age.as_secs() < 1)
            })
        })
        .acquire_timeout(Duration::from_secs(if is_remote { 5 } else { 30 }))
        .after_connect(move |connection, _| {
            Box::pin(async move {
                sqlx::Executor::execute(connection, dialect.settings).await.map(drop)
            })
        });
    pool.connect_with(options.disable_statement_logging()).await.map_err(cannot_connect)
}

/// Rebuilds a SQLite file once, so that it can shrink from then on. Without room for that, the
/// server still starts, and the next start tries again.
async fn allow_shrinking(writer: &AnyPool) {
    const INCREMENTAL: i64 = 2;
    let convert = async {
        let mode = sqlx::query("PRAGMA auto_vacuum").fetch_one(writer).await?;
        if mode.try_get::<i64, _>(0)? != INCREMENTAL {
            sqlx::raw_sql("PRAGMA auto_vacuum = INCREMENTAL; VACUUM").execute(writer).await?;
        }
        Ok::<_, sqlx::Error>(())
    };
    if let Err(error) = convert.await {
        tracing::warn!(%error, "the database could not be rebuilt, and will not shrink");
    }
}

/// Whether a PostgreSQL session takes writes.
async fn is_writable(connection: &mut AnyConnection) -> sqlx::Result<bool> {
    let setting = sqlx::query("SELECT current_setting('transaction_read_only')");
    Ok(setting.fetch_one(connection).await?.try_get::<&str, _>(0)? == "off")
}

fn cannot_connect(error: sqlx::Error) -> Problem {
    Problem::new(Code::Unavailable, format!("The database could not be opened: {error}"))
}

async fn migrate(pool: &AnyPool) -> Result<()> {
    let migrations = MIGRATIONS.iter().map(|&(version, name, sql)| {
        Migration::new(version, name.into(), MigrationType::Simple, sql.into_sql_str(), false)
    });
    let migrator = Migrator::with_migrations(migrations.collect());
    let mut connection = pool.acquire().await?;
    // The public `run` is generic in a way that stops its future from being `Send`.
    migrator.run_direct(None, &mut *connection, false).await.map_err(|error| match error {
        MigrateError::VersionMissing(version) => Problem::new(
            Code::Conflict,
            format!(
                "The database is from a newer fitd (schema {version}; this one knows {}). \
                 It was left untouched; upgrade fitd to open it.",
                MIGRATIONS[MIGRATIONS.len() - 1].0
            ),
        ),
        other => Problem::internal(format!("The database could not be migrated: {other}")),
    })
}

impl From<sqlx::Error> for Problem {
    fn from(error: sqlx::Error) -> Self {
        use sqlx::Error::{Database, Io, PoolClosed, PoolTimedOut, Protocol, Tls};
        let code = match &error {
            Io(_) | Tls(_) | Protocol(_) | PoolTimedOut | PoolClosed => Code::Unavailable,
            Database(error) if error.code().as_deref() == Some("25006") => {
                return Self::new(Code::Unavailable, READ_ONLY);
            }
            Database(error) => classify(&error.code().unwrap_or_default()),
            _ => Code::Internal,
        };
        tracing::debug!(%error, "a database call failed");
        match code {
            Code::StorageFull => std::io::Error::from(std::io::ErrorKind::StorageFull).into(),
            Code::Unavailable => {
                Self::new(code, "The database is not answering; try again shortly.")
            }
            _ => Self::new(code, error.to_string()),
        }
    }
}

/// `code` is PostgreSQL's five-character SQLSTATE, or SQLite's extended result code in decimal.
fn classify(code: &str) -> Code {
    if code.len() == 5 {
        return match (code, &code[..2]) {
            ("53100", _) => Code::StorageFull,
            ("XX001" | "XX002", _) => Code::Damaged,
            // These are the classes for connections, transactions, resources, locks and shutdown.
            (_, "08" | "25" | "40" | "53" | "55" | "57") => Code::Unavailable,
            _ => Code::Internal,
        };
    }
    const WRITE_FAILED: u32 = 778;
    const SHARED_MEMORY_CANNOT_GROW: u32 = 4874;
    match code.parse::<u32>().map(|extended| (extended, extended & 0xff)) {
        Ok((WRITE_FAILED | SHARED_MEMORY_CANNOT_GROW, _) | (_, 13)) => Code::StorageFull,
        // These are SQLITE_BUSY, SQLITE_LOCKED and SQLITE_IOERR.
        Ok((_, 5 | 6 | 10)) => Code::Unavailable,
        // These are SQLITE_CORRUPT and SQLITE_NOTADB.
        Ok((_, 11 | 26)) => Code::Damaged,
        _ => Code::Internal,
    }
}

/// Reads a TEXT column that holds the name of an enum's variant.
pub(super) fn variant<T: DeserializeOwned>(row: &AnyRow, column: &str) -> Result<T> {
    serde_json::from_value(row.try_get::<String, _>(column)?.into()).map_err(Problem::internal)
}

/// The name of an enum's variant, as JSON and such a column have it.
pub(super) fn variant_name(variant: impl Serialize) -> String {
    serde_json::json!(variant).as_str().unwrap_or_default().to_owned()
}

/// Reads a BIGINT column that counts something.
pub(super) fn count(row: &AnyRow, column: &str) -> Result<u64> {
    Ok(row.try_get::<i64, _>(column)?.cast_unsigned())
}
