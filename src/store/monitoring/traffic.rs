//! The counts of each version by day.

use futures_util::TryStreamExt;
use sqlx::Row;

use super::recorders::Watched;
use crate::{
    monitor::{Counts, Day},
    problem::Result,
    store::{
        Project, Store,
        database::Transaction,
        documents::{Document, json, to_json},
    },
};

/// How long counts are kept.
pub const MOST_DAYS: u32 = 400;

/// An app that runs once a month has been seen within so many days.
const DAYS_IN_USE: u32 = 35;

impl Document for Counts {}

impl Store {
    pub(super) async fn add_traffic(
        &self,
        transaction: &mut Transaction,
        watched: &Watched,
        day: Day,
        counts: Counts,
    ) -> Result<()> {
        if self.hold_model(transaction, watched).await?.is_none() {
            return Ok(());
        }
        let query = |sql| {
            self.database
                .query(sql)
                .bind(&*watched.model)
                .bind(watched.version.cast_signed())
                .bind(day.0)
        };
        // This locks the row, whether it is new or not, so that other servers add theirs after this one.
        let lock = query(
            "INSERT INTO traffic (model, version, day, project, counts) VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT (model, version, day) DO UPDATE SET project = $4 RETURNING counts",
        );
        let lock = lock.bind(&*watched.project).bind(to_json(&Counts::default())?);
        let mut total: Counts = json(&lock.fetch_one(&mut **transaction).await?, "counts")?;
        total.merge(counts);
        let update =
            query("UPDATE traffic SET counts = $4 WHERE model = $1 AND version = $2 AND day = $3");
        update.bind(to_json(&total)?).execute(&mut **transaction).await?;
        Ok(())
    }

    pub(super) async fn expire_traffic(&self) -> Result<()> {
        let delete = self.database.query("DELETE FROM traffic WHERE day <= $1");
        delete.bind(Day::today().before(MOST_DAYS).0).execute(&self.database.writer).await?;
        Ok(())
    }
}

impl Project {
    /// Whether a version has lately made predictions for a client that names its number.
    pub(in crate::store) async fn is_used_by_number(
        &self,
        name: &str,
        version: u64,
    ) -> Result<bool> {
        self.save_own(name).await?;
        let mut is_used = false;
        let notice = |_, counts: Counts| {
            is_used = counts.by_number;
            !is_used
        };
        self.each_day((name, version), Day::today().before(DAYS_IN_USE), notice).await?;
        Ok(is_used)
    }

    /// Visits a version's days from today back to `first`, for as long as `visit` gives true.
    pub(super) async fn each_day(
        &self,
        (name, version): (&str, u64),
        first: Day,
        mut visit: impl FnMut(Day, Counts) -> bool,
    ) -> Result<()> {
        let query = self.database.query(
            "SELECT day, counts FROM traffic WHERE model = $1 AND version = $2 AND day >= $3 ORDER BY day DESC",
        );
        let query = query.bind(&*self.qualified(name)).bind(version.cast_signed()).bind(first.0);
        let mut rows = query.fetch(&self.database.reader);
        while let Some(row) = rows.try_next().await?
            && visit(Day(row.try_get("day")?), json(&row, "counts")?)
        {}
        Ok(())
    }
}
