//! A query's rows from MySQL or MariaDB.

use std::collections::HashSet;

use futures_util::TryStreamExt;
use jiff::{civil::DateTime, tz::Offset};
use sqlx::{
    AssertSqlSafe, Column, ConnectOptions, Connection, Executor, MySqlConnection, Row, TypeInfo,
    ValueRef,
    mysql::{MySqlConnectOptions, MySqlRow},
};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::{
    Importer,
    feed::{Feed, RowFeed, no_rows},
    query::{QueryError, connect, is_word_character, refused, statement_limit_ms, words},
};
use crate::table::{Cell, FieldType, format_ticks};

/// `query` is in lower case.
pub(super) fn forbidden_word(query: &str) -> Option<&str> {
    words(query).find(|word| matches!(*word, "load_file" | "outfile" | "dumpfile"))
}

/// How a column's values arrive.
#[derive(Clone, Copy)]
enum Encoding {
    Signed,
    Unsigned,
    Float,
    Double,
    Moment,
    Duration,
    Bytes,
}

fn plan(type_name: &str) -> (FieldType, Encoding) {
    match type_name {
        // `BOOLEAN` is another name for `TINYINT(1)`, which may hold more than 0 and 1.
        "BOOLEAN" | "TINYINT" | "SMALLINT" | "MEDIUMINT" | "INT" | "BIGINT" => {
            (FieldType::Integer, Encoding::Signed)
        }
        "BIGINT UNSIGNED" | "BIT" => (FieldType::Decimal, Encoding::Unsigned),
        name if name.ends_with("UNSIGNED") || name == "YEAR" => {
            (FieldType::Integer, Encoding::Unsigned)
        }
        "FLOAT" => (FieldType::Float, Encoding::Float),
        "DOUBLE" => (FieldType::Float, Encoding::Double),
        "DECIMAL" => (FieldType::Decimal, Encoding::Bytes),
        "DATE" | "DATETIME" => (FieldType::Time(None), Encoding::Moment),
        "TIMESTAMP" => (FieldType::Time(Some("UTC")), Encoding::Moment),
        "TIME" => (FieldType::Text, Encoding::Duration),
        "ENUM" => (FieldType::Category, Encoding::Bytes),
        _ => (FieldType::Text, Encoding::Bytes),
    }
}

pub(super) async fn send(
    importer: &Importer,
    options: &MySqlConnectOptions,
    query: &str,
    feed: &mut Feed,
) -> Result<(), QueryError> {
    let mut connection = connect(importer, options).await?;
    // MySQL knows the first of these, and MariaDB the second.
    let limit = statement_limit_ms(importer);
    for setting in [
        format!("SET max_execution_time = {limit}"),
        format!("SET max_statement_time = {}", limit / 1000),
    ] {
        let _ = connection.execute(AssertSqlSafe(setting)).await;
    }
    connection.execute("SET SESSION TRANSACTION READ ONLY; START TRANSACTION READ ONLY").await?;
    refuse_other_databases(&mut connection, &query.to_lowercase()).await?;

    let session = connection.fetch_one("SELECT CAST(CONNECTION_ID() AS UNSIGNED)").await?;
    let (abandoned, ended) = (CancellationToken::new(), CancellationToken::new());
    let kill = kill_when(abandoned.clone(), options.clone(), session.try_get(0)?, importer);
    tokio::spawn(ended.clone().run_until_cancelled_owned(kill));
    let _abandon = abandoned.drop_guard();
    let outcome = send_rows(&mut connection, query, feed).await;
    ended.cancel();
    outcome?;
    // All rows are here, so a failure to say goodbye loses nothing.
    let _ = connection.close().await;
    Ok(())
}

/// The database notices a closed connection only when it next writes to it, so a query whose import
/// has been dropped is stopped from a second one.
fn kill_when(
    abandoned: CancellationToken,
    options: MySqlConnectOptions,
    session: u64,
    importer: &Importer,
) -> impl Future<Output = ()> + use<> {
    let patience = importer.stall_limit;
    async move {
        abandoned.cancelled().await;
        let kill = async {
            let mut connection = options.disable_statement_logging().connect().await?;
            connection.execute(AssertSqlSafe(format!("KILL QUERY {session}"))).await?;
            connection.close().await
        };
        // If this fails, the query's own time limit ends it.
        let _ = timeout(patience, kill).await;
    }
}

/// One connection reaches all the databases of its server that the account may read.
async fn refuse_other_databases(
    connection: &mut MySqlConnection,
    query: &str,
) -> Result<(), QueryError> {
    let others = "SELECT schema_name FROM information_schema.schemata
                  WHERE CAST(schema_name AS BINARY) <> CAST(DATABASE() AS BINARY)";
    for row in connection.fetch_all(others).await? {
        let database: &str = row.try_get_unchecked(0)?;
        if !is_qualifier(query, &database.to_lowercase()) {
            continue;
        }
        // A table or an alias may share the database's name, so one of its members must follow.
        let members = sqlx::query(
            "SELECT table_name FROM information_schema.tables WHERE table_schema = ?
             UNION SELECT routine_name FROM information_schema.routines WHERE routine_schema = ?",
        );
        let used: HashSet<&str> = words(query).collect();
        for member in members.bind(database).bind(database).fetch_all(&mut *connection).await? {
            let member = member.try_get_unchecked::<&str, _>(0)?.to_lowercase();
            if words(&member).all(|word| word.is_empty() || used.contains(word)) {
                let detail =
                    "The query names another database, but may read only the source's own.";
                return Err(refused(detail).into());
            }
        }
    }
    Ok(())
}

/// Whether `name` stands in `query` before a dot, or before a comment that may hide one.
fn is_qualifier(query: &str, name: &str) -> bool {
    query.match_indices(name).any(|(at, _)| {
        let before = query[..at].trim_end_matches(|character: char| character.is_ascii_digit());
        let after = query[at + name.len()..].trim_start_matches(['`', '"', ']']).trim_start();
        !before.ends_with(is_word_character)
            && [".", "/*", "*/", "--", "#"].iter().any(|start| after.starts_with(start))
    })
}

async fn send_rows(
    connection: &mut MySqlConnection,
    query: &str,
    feed: &mut Feed,
) -> Result<(), QueryError> {
    // The protocol prepares only a single statement.
    let mut rows = sqlx::query(AssertSqlSafe(query)).persistent(false).fetch(connection);
    // The types that come with the rows are exact, where those of a prepared statement are not.
    let mut next = Some(rows.try_next().await?.ok_or_else(no_rows)?);
    let described = next.iter().flat_map(Row::columns).map(|column| {
        let (kind, encoding) = plan(column.type_info().name());
        ((column.name().to_owned(), kind), encoding)
    });
    let (columns, encodings): (Vec<_>, Vec<_>) = described.unzip();
    let mut table = RowFeed::new(feed, columns)?;
    while let Some(row) = next {
        push_row(&row, &encodings, &mut table)?;
        table.end_row().await?;
        next = rows.try_next().await?;
    }
    Ok(table.finish().await?)
}

fn push_row(row: &MySqlRow, encodings: &[Encoding], table: &mut RowFeed<'_>) -> sqlx::Result<()> {
    for (column, encoding) in encodings.iter().enumerate() {
        if row.try_get_raw(column)?.is_null() {
            table.push(column, Cell::Gap);
            continue;
        }
        let bytes = || row.try_get_unchecked::<&[u8], _>(column);
        match encoding {
            Encoding::Signed => table.push_integer(column, row.try_get_unchecked(column)?),
            Encoding::Unsigned => {
                let value: u64 = row.try_get_unchecked(column)?;
                table.push(column, Cell::Text(itoa::Buffer::new().format(value)));
            }
            Encoding::Float => table.push_float32(column, row.try_get_unchecked(column)?),
            Encoding::Double => table.push(column, Cell::Number(row.try_get_unchecked(column)?)),
            Encoding::Moment => table.push(column, moment(bytes()?).map_or(Cell::Gap, Cell::Time)),
            Encoding::Duration => table.push(column, Cell::Text(&duration(bytes()?))),
            Encoding::Bytes => table.push_bytes(column, bytes()?),
        }
    }
    Ok(())
}

/// A time's bytes after its length. The protocol leaves out the fields at the end that are zero.
fn padded(bytes: &[u8]) -> [u8; 12] {
    std::array::from_fn(|at| bytes.get(at + 1).copied().unwrap_or(0))
}

/// Seconds since 1970. A date such as `2024-00-00` has none.
fn moment(bytes: &[u8]) -> Option<f64> {
    let [low, high, month, day, hour, minute, second, a, b, c, d, _] = padded(bytes);
    let [month, day, hour, minute, second] =
        [month, day, hour, minute, second].map(u8::cast_signed);
    let time = DateTime::new(i16::from_le_bytes([low, high]), month, day, hour, minute, second, 0);
    let epoch = Offset::UTC.to_datetime(jiff::Timestamp::UNIX_EPOCH);
    let seconds = time.ok()?.duration_since(epoch).as_secs_f64();
    Some(seconds + f64::from(u32::from_le_bytes([a, b, c, d])) / 1e6)
}

fn duration(bytes: &[u8]) -> String {
    let [is_negative, d0, d1, d2, d3, hours, minutes, seconds, a, b, c, d] = padded(bytes);
    let hours = 24 * i64::from(u32::from_le_bytes([d0, d1, d2, d3])) + i64::from(hours);
    let seconds = 3600 * hours + 60 * i64::from(minutes) + i64::from(seconds);
    let ticks = seconds.saturating_mul(1_000_000) + i64::from(u32::from_le_bytes([a, b, c, d]));
    format_ticks(if is_negative == 0 { ticks } else { -ticks }, 1_000_000)
}
