//! A query's rows from PostgreSQL.

use futures_util::TryStreamExt;
use sqlx::{
    AssertSqlSafe, Column, Connection, Either, Executor, PgConnection, Row, SqlSafeStr, Statement,
    TypeInfo,
    postgres::{PgConnectOptions, PgTypeInfo, PgTypeKind},
};

use super::{
    Importer, failed,
    feed::{Feed, RowFeed},
    query::{
        QueryError, connect, has_parameters, reaches_beyond, refused, statement_limit_ms, words,
    },
};
use crate::table::{Cell, FieldType};

/// PostgreSQL counts time from the year 2000.
const EPOCH_SECONDS: f64 = 946_684_800.0;

/// A binary `COPY` begins with a signature, flags and the length of an extension, which is empty.
const COPY_HEADER_BYTES: usize = 11 + 4 + 4;
const COPY_TRAILER: [u8; 2] = [0xff; 2];

/// The functions that reach files, other servers or other sessions. The last one runs SQL, though
/// it is marked as parallel safe. A `*` stands for any ending.
#[rustfmt::skip]
const FORBIDDEN: [&str; 10] = [
    "pg_read_file*", "pg_read_binary_file", "pg_stat_file", "pg_ls_*", "lo_import", "lo_export",
    "dblink*", "pg_terminate_backend", "pg_cancel_backend", "xpath_table",
];

/// The first thing that a prepared query uses and may not, by the database's own account of it.
///
/// Preparing has locked every table that the query reads, through any views. The system's tables that
/// are closed to the public hold passwords, or samples of them.
///
/// Only a function that runs SQL or changes a setting could read more than that. PostgreSQL requires
/// that such a function is not marked as parallel safe, and it must take a text or a table's name.
const OVERREACH: &str = "
    SELECT c.relname::text FROM pg_catalog.pg_lock_status() AS l
    JOIN pg_catalog.pg_class AS c ON c.oid = l.relation
    WHERE l.pid = pg_catalog.pg_backend_pid() AND c.oid < 16384 AND c.relkind IN ('r', 't', 'v')
        AND NOT pg_catalog.has_table_privilege('public', c.oid, 'SELECT')
        AND (pg_catalog.has_table_privilege(c.oid, 'SELECT') OR c.relname = 'pg_user_mapping')
    UNION ALL
    SELECT p.proname::text FROM pg_catalog.pg_proc AS p
    JOIN pg_catalog.pg_language AS l ON l.oid = p.prolang
    WHERE pg_catalog.lower(p.proname) = ANY ($1) AND l.lanname IN ('internal', 'c') AND p.proparallel <> 's'
        AND p.proargtypes::oid[] && '{text,varchar,name,cstring,regclass,refcursor}'::regtype[]::oid[]
    LIMIT 1";

/// `query` is in lower case.
pub(super) fn forbidden_word(query: &str) -> Option<&str> {
    let is_forbidden = |word: &&str| {
        FORBIDDEN.iter().any(|name| {
            name.strip_suffix('*').map_or(word == name, |start| word.starts_with(start))
        })
    };
    // `U&"…"` spells a name in escapes.
    words(query).find(is_forbidden).or(query.contains("u&\"").then_some("U&"))
}

/// How a column's values arrive.
#[derive(Clone, Copy)]
enum Encoding {
    Boolean,
    Integer,
    Float,
    Days,
    Microseconds,
    Text,
}

/// A column's type, its encoding, and the expression that gives that, with `{}` for the column.
/// Whatever has no simple binary form is cast to text by the database.
fn plan(kind: &PgTypeInfo) -> (FieldType, Encoding, &'static str) {
    match (kind.name(), kind.kind()) {
        (_, PgTypeKind::Domain(base)) => plan(base),
        // As plain text, `(1,2)` would be read as an accountant's −1.2.
        ("POINT" | "RECORD" | "TID", _)
        | (_, PgTypeKind::Enum(_) | PgTypeKind::Composite(_) | PgTypeKind::Range(_)) => {
            (FieldType::Category, Encoding::Text, "{}::text")
        }
        ("BOOL", _) => (FieldType::Boolean, Encoding::Boolean, "{}"),
        ("INT2" | "INT4" | "INT8", _) => (FieldType::Integer, Encoding::Integer, "{}"),
        ("FLOAT4" | "FLOAT8", _) => (FieldType::Float, Encoding::Float, "{}"),
        ("NUMERIC" | "MONEY", _) => (FieldType::Decimal, Encoding::Text, "{}::numeric::text"),
        ("DATE", _) => (FieldType::Time(None), Encoding::Days, "{}"),
        ("TIMESTAMP", _) => (FieldType::Time(None), Encoding::Microseconds, "{}"),
        ("TIMESTAMPTZ", _) => (FieldType::Time(Some("UTC")), Encoding::Microseconds, "{}"),
        ("TIMETZ", _) => (FieldType::Text, Encoding::Text, "{}::time::text"),
        // Hours, minutes and seconds alone, as in `51:00:00`.
        ("INTERVAL", _) => {
            (FieldType::Text, Encoding::Text, "make_interval(secs => extract(epoch FROM {}))::text")
        }
        // A row arrives whole. What is cut here is still too long for a cell, and so is refused.
        _ => (FieldType::Text, Encoding::Text, "left({}::text, 2000000)"),
    }
}

pub(super) async fn send(
    importer: &Importer,
    options: &PgConnectOptions,
    query: &str,
    feed: &mut Feed,
) -> Result<(), QueryError> {
    let mut connection = connect(importer, options).await?;
    begin_reading(&mut connection, importer).await?;

    // The protocol prepares only a single, whole statement, which is then safe to put in brackets.
    let statement = connection.prepare(AssertSqlSafe(query).into_sql_str()).await?;
    let lower = query.to_lowercase();
    let overreach = sqlx::query_scalar::<_, String>(OVERREACH).bind(Vec::from_iter(words(&lower)));
    if let Some(name) = overreach.fetch_optional(&mut connection).await? {
        return Err(reaches_beyond(&name).into());
    }
    let (mut columns, mut encodings, mut inner, mut outer) = (vec![], vec![], vec![], vec![]);
    for column in statement.columns() {
        let (kind, encoding, expression) = plan(column.type_info());
        let alias = format!("c{}", column.ordinal());
        columns.push((column.name().to_owned(), kind));
        encodings.push(encoding);
        outer.push(expression.replace("{}", &alias));
        inner.push(alias);
    }
    if columns.is_empty() {
        return Err(refused("The query gives no columns.").into());
    }
    if statement.parameters().and_then(Either::left).is_some_and(|types| !types.is_empty()) {
        return Err(has_parameters().into());
    }
    let select =
        format!("SELECT {} FROM (\n{query}\n) AS q({})", outer.join(", "), inner.join(", "));
    feed.expected = estimate_rows(&mut connection, &select).await?;

    let mut table = RowFeed::new(feed, columns)?;
    // `COPY` takes about half the time of a `SELECT` here, which builds an object for each row.
    let copy = format!("COPY ({select}) TO STDOUT (FORMAT binary)");
    let (mut rows, mut header_bytes) = (connection.copy_out_raw(&copy).await?, COPY_HEADER_BYTES);
    while let Some(message) = rows.try_next().await? {
        // Each message is one row, and the first has the header before it.
        let row = message.get(std::mem::take(&mut header_bytes)..).unwrap_or_default();
        if row != COPY_TRAILER {
            let unreadable = || sqlx::Error::Protocol("a row of COPY is malformed".to_owned());
            push_row(row, &encodings, &mut table).ok_or_else(unreadable)?;
            table.end_row().await?;
        }
    }
    drop(rows);
    // All rows are here, so a failure to say goodbye loses nothing.
    let _ = connection.close().await;
    Ok(table.finish().await?)
}

async fn begin_reading(
    connection: &mut PgConnection,
    importer: &Importer,
) -> Result<(), QueryError> {
    // Without this, a query outlasts a cancelled import. Servers before 14, or on Windows, lack it.
    let _ = connection.execute("SET client_connection_check_interval = 1000").await;
    let begin = format!(
        "BEGIN READ ONLY; SET LOCAL statement_timeout = {}; SET LOCAL client_min_messages = error;
         SET LOCAL IntervalStyle = postgres",
        statement_limit_ms(importer)
    );
    connection.execute(AssertSqlSafe(begin)).await?;
    let superuser = connection.fetch_one("SELECT current_setting('is_superuser') = 'on'").await?;
    if superuser.try_get(0)? {
        // Names keep their meaning, and a table whose policy would now hide rows is an error.
        let only_read = connection.execute(
            "SELECT set_config('search_path', string_agg(quote_ident(name), ','), true)
             FROM unnest(current_schemas(false)) AS name;
             SET LOCAL row_security = off; SET LOCAL ROLE pg_read_all_data",
        );
        let detail = "The source's account is a superuser, which before PostgreSQL 14 cannot be \
                      limited to reading tables. The operator must give it another account.";
        only_read.await.map_err(|_| failed("source", detail))?;
    }
    Ok(())
}

/// The planner's estimate, from a first line such as `Seq Scan on t  (cost=0.00..9.50 rows=850 width=8)`.
async fn estimate_rows(connection: &mut PgConnection, select: &str) -> sqlx::Result<Option<u64>> {
    let explain = sqlx::query(AssertSqlSafe(format!("EXPLAIN {select}"))).persistent(false);
    let top = explain.fetch_one(connection).await?;
    let rest = top.try_get::<&str, _>(0)?.rsplit_once(" rows=").map(|(_, rest)| rest);
    Ok(rest.and_then(|rest| rest.split(' ').next()?.parse().ok()))
}

/// A row is its count of fields in two bytes. Each field is then its length in four, which is −1 for
/// `NULL`, and its bytes. All numbers are big-endian.
fn push_row(row: &[u8], encodings: &[Encoding], table: &mut RowFeed<'_>) -> Option<()> {
    let mut rest = row.get(2..)?;
    for (column, &encoding) in encodings.iter().enumerate() {
        let (length, after) = rest.split_first_chunk()?;
        let Ok(length) = usize::try_from(i32::from_be_bytes(*length)) else {
            table.push(column, Cell::Gap);
            rest = after;
            continue;
        };
        let bytes;
        (bytes, rest) = after.split_at_checked(length)?;
        push_field(bytes, encoding, column, table)?;
    }
    rest.is_empty().then_some(())
}

fn push_field(
    bytes: &[u8],
    encoding: Encoding,
    column: usize,
    table: &mut RowFeed<'_>,
) -> Option<()> {
    let (four, eight) = (|| bytes.try_into().ok(), || bytes.try_into().ok());
    // The extremes stand for `-infinity` and `infinity`, which are no dates.
    let time = |is_finite: bool, seconds: f64| match is_finite {
        true => Cell::Time(EPOCH_SECONDS + seconds),
        false => Cell::Gap,
    };
    match (encoding, bytes) {
        (Encoding::Boolean, [0]) => table.push(column, Cell::Text("false")),
        (Encoding::Boolean, _) => table.push(column, Cell::Text("true")),
        (Encoding::Integer, &[high, low]) => {
            table.push_integer(column, i16::from_be_bytes([high, low]).into());
        }
        (Encoding::Integer, [_, _, _, _]) => {
            table.push_integer(column, i32::from_be_bytes(four()?).into())
        }
        (Encoding::Integer, _) => table.push_integer(column, i64::from_be_bytes(eight()?)),
        (Encoding::Float, [_, _, _, _]) => table.push_float32(column, f32::from_be_bytes(four()?)),
        (Encoding::Float, _) => table.push(column, Cell::Number(f64::from_be_bytes(eight()?))),
        (Encoding::Days, _) => {
            let days = i32::from_be_bytes(four()?);
            table.push(
                column,
                time(days != i32::MIN && days != i32::MAX, f64::from(days) * 86_400.0),
            );
        }
        (Encoding::Microseconds, _) => {
            let ticks = i64::from_be_bytes(eight()?);
            table.push(column, time(ticks != i64::MIN && ticks != i64::MAX, ticks as f64 / 1e6));
        }
        (Encoding::Text, _) => table.push(column, Cell::Text(str::from_utf8(bytes).ok()?)),
    }
    Some(())
}
