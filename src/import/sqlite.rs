//! A query's rows from a SQLite file.

use std::{
    collections::HashSet,
    ffi::{CStr, c_char, c_int, c_void},
};

use futures_util::TryStreamExt;
use libsqlite3_sys as ffi;
use sqlx::{
    AssertSqlSafe, Column, Either, Executor, Row, SqlSafeStr, SqliteConnection, Statement,
    TypeInfo, ValueRef,
    sqlite::{SqliteConnectOptions, SqliteRow},
};
use tokio_util::sync::CancellationToken;

use super::{
    Importer,
    feed::{Feed, RowFeed, no_rows},
    query::{QueryError, connect, has_parameters, refused},
};
use crate::table::{Cell, FieldType};

/// The query runs in this process, so the values that it holds at one time take the server's own
/// memory. SQLite limits only single values, so each gets an equal share of this.
const ALL_VALUES_BYTES: usize = 64 << 20;
const LARGEST_VALUE: usize = 16 << 20;

/// So many rows may wait to be taken, each as large as all values together.
const WAITING_ROWS: usize = 8;

pub(super) async fn send(
    importer: &Importer,
    options: &SqliteConnectOptions,
    query: &str,
    feed: &mut Feed,
) -> Result<(), QueryError> {
    let options = options.clone().pragma("query_only", "ON").row_buffer_size(WAITING_ROWS);
    let mut connection = connect(importer, &options).await?;
    let dropped = CancellationToken::new();
    confine(&mut connection, dropped.clone()).await?;
    let _interrupt = dropped.drop_guard();

    // SQLite would take a parameter without a value for `NULL`. Running the query tells of any other fault.
    let statement = connection.prepare(AssertSqlSafe(query).into_sql_str()).await;
    if statement.is_ok_and(|it| it.parameters().and_then(Either::right) > Some(0)) {
        return Err(has_parameters().into());
    }

    limit_values(&mut connection, ALL_VALUES_BYTES >> 10).await?;
    let share = ALL_VALUES_BYTES / count_values(&mut connection, query).await?.max(1);
    limit_values(&mut connection, share.min(LARGEST_VALUE)).await?;

    let mut results = connection.fetch(sqlx::raw_sql(AssertSqlSafe(query)));
    let mut next = results.try_next().await?;
    let described = next.as_ref().ok_or_else(no_rows)?.columns().iter().map(|column| {
        // Only a column that is declared as text is sure to hold nothing else.
        let is_text = column.type_info().name() == "TEXT";
        (column.name().to_owned(), if is_text { FieldType::Text } else { FieldType::Decimal })
    });
    let mut table = RowFeed::new(feed, described.collect())?;
    while let Some(row) = next {
        push_row(row, &mut table)?;
        table.end_row().await?;
        next = results.try_next().await?;
    }
    Ok(table.finish().await?)
}

/// How many registers of the query's program may hold a long value. It also refuses a second
/// statement, which may by then have begun.
async fn count_values(connection: &mut SqliteConnection, query: &str) -> Result<usize, QueryError> {
    let explain = sqlx::raw_sql(AssertSqlSafe(format!("EXPLAIN {query}")));
    let (mut program, mut registers) = (connection.fetch_many(explain), HashSet::new());
    // Each statement ends with a `Left`.
    while let Some(step) = program.try_next().await?.and_then(Either::right) {
        let (second, third): (i64, i64) = (step.try_get("p2")?, step.try_get("p3")?);
        match step.try_get::<&str, _>("opcode")? {
            "Column" | "VColumn" | "Function" | "PureFunc" | "Concat" | "MakeRecord"
            | "AggStep" | "AggValue" => registers.extend([third]),
            "SCopy" | "RowData" | "SorterData" => registers.extend([second]),
            "Copy" | "Move" => registers.extend(second..=second + third),
            _ => {}
        }
    }
    if !matches!(program.try_next().await, Ok(None)) {
        return Err(refused("The query has several statements, but may have only one.").into());
    }
    Ok(registers.len())
}

async fn limit_values(connection: &mut SqliteConnection, bytes: usize) -> sqlx::Result<()> {
    let mut locked = connection.lock_handle().await?;
    let handle = locked.as_raw_handle().as_ptr();
    // SAFETY: The handle is open, and the lock keeps sqlx's thread from using it meanwhile.
    unsafe { ffi::sqlite3_limit(handle, ffi::SQLITE_LIMIT_LENGTH, bytes as c_int) };
    Ok(())
}

/// Keeps the connection to its own file, and stops its query once `dropped` is cancelled.
async fn confine(
    connection: &mut SqliteConnection,
    dropped: CancellationToken,
) -> sqlx::Result<()> {
    let mut locked = connection.lock_handle().await?;
    locked.set_progress_handler(10_000, move || !dropped.is_cancelled());
    let handle = locked.as_raw_handle().as_ptr();
    // SAFETY: The handle is open, and the lock keeps sqlx's thread from using it meanwhile. The
    // callback is a plain function that takes no data.
    unsafe {
        ffi::sqlite3_limit(handle, ffi::SQLITE_LIMIT_ATTACHED, 0);
        ffi::sqlite3_set_authorizer(handle, Some(authorise), std::ptr::null_mut());
    }
    Ok(())
}

/// Denies other files, and pragmas: some tell the file's path, and some act on the whole process.
/// Full-text tables need the two that are allowed.
unsafe extern "C" fn authorise(
    _: *mut c_void,
    action: c_int,
    name: *const c_char,
    _: *const c_char,
    _: *const c_char,
    _: *const c_char,
) -> c_int {
    let is_denied = match action {
        ffi::SQLITE_ATTACH => true,
        // SAFETY: For this action, SQLite passes the pragma's name as a C string.
        ffi::SQLITE_PRAGMA => {
            ![c"data_version", c"page_size"].contains(&unsafe { CStr::from_ptr(name) })
        }
        _ => false,
    };
    if is_denied { ffi::SQLITE_DENY } else { ffi::SQLITE_OK }
}

fn push_row(row: SqliteRow, table: &mut RowFeed<'_>) -> sqlx::Result<()> {
    for column in 0..row.len() {
        let value = row.try_get_raw(column)?;
        match value.type_info().name() {
            _ if value.is_null() => table.push(column, Cell::Gap),
            "INTEGER" => {
                let value: i64 = row.try_get_unchecked(column)?;
                table.push(column, Cell::Text(itoa::Buffer::new().format(value)));
            }
            "REAL" => {
                let value: f64 = row.try_get_unchecked(column)?;
                table.push(column, Cell::Text(zmij::Buffer::new().format(value)));
            }
            _ => table.push_bytes(column, row.try_get_unchecked(column)?),
        }
    }
    Ok(())
}
