//! Lists that are read a page at a time, newest first.

use serde::{Deserialize, Serialize};
use sqlx::{Row, any::AnyRow};
use utoipa::{IntoParams, ToSchema};

use super::{Project, database::count, names};
use crate::problem::{Problem, Result, require};

const DEFAULT_LIMIT: u32 = 100;
const LARGEST_LIMIT: u32 = 1000;

/// A page ends early with the item that takes it past this size.
const PAGE_BYTES: u64 = 8 << 20;

/// The number of the first placeholder that the query of a page may use, beside `$1`.
pub(super) const FIRST_OWN_VALUE: usize = 5;

#[derive(Clone, Debug, Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    /// The most items to return. A page of very large items has fewer.
    #[param(minimum = 1, maximum = 1000, default = 100)]
    pub limit: Option<u32>,
    /// The `next_cursor` of the page before.
    pub cursor: Option<String>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Page<T> {
    pub items: Vec<T>,
    /// `null` on the last page.
    #[schema(required)]
    pub next_cursor: Option<String>,
}

impl Paging {
    pub fn limit(&self) -> Result<usize> {
        let allowed = format!("from 1 to {LARGEST_LIMIT}");
        require("limit", self.limit, &allowed, |limit| (1..=LARGEST_LIMIT).contains(&limit))?;
        Ok(self.limit.unwrap_or(DEFAULT_LIMIT) as usize)
    }

    /// The cursor as `parse` reads it.
    pub fn position<'a, T>(
        &'a self,
        parse: impl FnOnce(&'a str) -> Option<T>,
    ) -> Result<Option<T>> {
        let Some(cursor) = self.cursor.as_deref().filter(|cursor| !cursor.is_empty()) else {
            return Ok(None);
        };
        let given = format!("`{}`", names::shortened(cursor));
        let refusal = || Problem::invalid("cursor", given, "the `next_cursor` of an earlier page");
        parse(cursor).map(Some).ok_or_else(refusal)
    }
}

impl<T> Page<T> {
    /// `rows` were asked for with one more than `limit`, which shows whether a page follows.
    pub(super) fn from_rows(
        rows: &[AnyRow],
        limit: usize,
        read: impl Fn(&AnyRow) -> Result<T>,
        cursor: impl FnOnce(&AnyRow) -> Result<String>,
    ) -> Result<Self> {
        let next_cursor = if rows.len() > limit { Some(cursor(&rows[limit - 1])?) } else { None };
        Ok(Self { items: rows.iter().take(limit).map(read).collect::<Result<_>>()?, next_cursor })
    }
}

impl Project {
    /// A page of `select`, whose rows have `project`, `created_at` and a unique `id`, and owe their size to
    /// the column `largest`.
    pub(super) async fn page<T>(
        &self,
        select: &str,
        largest: &str,
        paging: &Paging,
        read: impl Fn(&AnyRow) -> Result<T>,
    ) -> Result<Page<T>> {
        self.page_with((select, &[]), largest, paging, read).await
    }

    /// The same for a `select` with `values` of its own.
    pub(super) async fn page_with<T>(
        &self,
        (select, values): (&str, &[String]),
        largest: &str,
        paging: &Paging,
        read: impl Fn(&AnyRow) -> Result<T>,
    ) -> Result<Page<T>> {
        let limit = paging.limit()?;
        let position = paging.position(|cursor| {
            let (time, id) = cursor.split_once('-')?;
            Some((time.parse().ok()?, id)).filter(|_| names::is_plausible(id))
        })?;
        let (time, id) = position.unwrap_or((i64::MAX, ""));
        let fetch = |columns: &str, most: usize| {
            let query = self.query(&format!(
                "SELECT {columns} FROM ({select}) AS items
                 WHERE project = $1 AND (created_at, id) < ($2, $3)
                 ORDER BY created_at DESC, id DESC LIMIT $4"
            ));
            let query = query.bind(time).bind(id).bind(most as i64);
            values
                .iter()
                .fold(query, |query, value| query.bind(&**value))
                .fetch_all(&self.database.reader)
        };
        let sizes = fetch(&format!("CAST(LENGTH({largest}) AS BIGINT) AS bytes"), limit).await?;
        let mut bytes = 0;
        let filling = sizes.iter().position(|row| {
            bytes += count(row, "bytes").unwrap_or(0);
            bytes > PAGE_BYTES
        });
        let limit = filling.map_or(limit, |last| last + 1);
        let rows = fetch("*", limit + 1).await?;
        Page::from_rows(&rows, limit, read, |row| {
            let (time, id): (i64, &str) = (row.try_get("created_at")?, row.try_get("id")?);
            Ok(format!("{time}-{id}"))
        })
    }
}
