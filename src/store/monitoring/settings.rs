//! Turning the keeping of predictions on and off, and deleting what is no longer to be kept.

use sqlx::{Row, any::AnyRow};

use super::recorders::Watched;
use crate::{
    monitor::{Day, Keeping},
    problem::{Code, Problem, Result},
    store::{
        ModelRef, Project, Selector, Store,
        database::{Transaction, count},
    },
};

/// Reads a row of `models`.
pub(in crate::store) fn read_keeping(row: &AnyRow) -> Result<Option<Keeping>> {
    let (days, rows) = (count(row, "keep_days")? as u32, count(row, "keeps_rows")? == 1);
    Ok(row.try_get::<Option<String>, _>("id_column")?.map(|id| Keeping { id, days, rows }))
}

impl Project {
    /// A model's settings as the database has them now.
    pub async fn keeping(&self, name: &str) -> Result<Option<Keeping>> {
        self.resolve_in_database(ModelRef { name, selector: Selector::Latest }).await?;
        Ok(self.model_versions(name).and_then(|known| known.keeping))
    }

    /// `None` stops the keeping, and deletes what has been kept.
    pub async fn set_keeping(&self, name: &str, keeping: Option<&Keeping>) -> Result<()> {
        self.resolve_in_database(ModelRef { name, selector: Selector::Latest }).await?;
        self.save_own(name).await?;
        let (model, mut transaction) = (self.qualified(name), self.begin_change(name).await?);
        let query = |sql| self.database.query(sql).bind(&*model);
        let in_use = query(
            "SELECT id_column FROM models WHERE name = $1 AND EXISTS (SELECT 1 FROM kept_segments WHERE model = $1)",
        );
        if let Some(new) = keeping
            && let Some(row) = in_use.fetch_optional(&mut *transaction).await?
            && let Some(old) =
                row.try_get::<Option<String>, _>("id_column")?.filter(|old| *old != new.id)
        {
            let detail = format!(
                "Predictions are kept by `{old}`, and would be taken for those of `{}`. Send \
                 `\"id\": null` first, which deletes them.",
                new.id
            );
            return Err(Problem::new(Code::Conflict, detail).in_field("id"));
        }
        match keeping {
            Some(Keeping { id, days, rows }) => {
                let update = query(
                    "UPDATE models SET id_column = $2, keep_days = $3, keeps_rows = $4 WHERE name = $1",
                );
                let update = update.bind(&**id).bind(i64::from(*days)).bind(i64::from(*rows));
                update.execute(&mut *transaction).await?;
            }
            None => self.stop_keeping(&mut transaction, name).await?,
        }
        self.log_change(&mut transaction, "monitoring.changed", name).await?;
        self.commit_and_refresh(transaction).await?;
        self.discard_unwanted(Some(&model)).await?;
        if self.is_shared() {
            // Other servers then know of it, and keep the caller's very next prediction.
            tokio::time::sleep(2 * crate::store::maintenance::REFRESH_EVERY).await;
        }
        Ok(())
    }

    async fn stop_keeping(&self, transaction: &mut Transaction, name: &str) -> Result<()> {
        let query = |sql| self.database.query(sql).bind(&*self.qualified(name));
        let stop = query(
            "UPDATE models SET id_column = NULL, keep_days = 0, keeps_rows = 0 WHERE name = $1",
        );
        stop.execute(&mut **transaction).await?;
        let delete = query("DELETE FROM kept_segments WHERE model = $1");
        if delete.execute(&mut **transaction).await?.rows_affected() > 0 {
            self.database.note_deletion(transaction).await?;
        }
        Ok(())
    }

    /// Deletes all the monitoring of a model, if `transaction` has left it without versions.
    pub(in crate::store) async fn forget_monitoring(
        &self,
        transaction: &mut Transaction,
        name: &str,
    ) -> Result<()> {
        if self.purpose(&mut **transaction, name).await?.is_some() {
            return Ok(());
        }
        let delete = self.database.query("DELETE FROM traffic WHERE model = $1");
        delete.bind(&*self.qualified(name)).execute(&mut **transaction).await?;
        self.stop_keeping(transaction, name).await
    }
}

impl Store {
    /// The row of a version's model, unless the version is gone. Its settings then stay as they are,
    /// and it is not deleted, until `transaction` ends.
    pub(super) async fn hold_model(
        &self,
        transaction: &mut Transaction,
        watched: &Watched,
    ) -> Result<Option<AnyRow>> {
        let hold = self.database.query(
            "SELECT id_column, keep_days, keeps_rows FROM models WHERE name = $1 {for_share}",
        );
        let row = hold.bind(&*watched.model).fetch_optional(&mut **transaction).await?;
        // On PostgreSQL, only a later statement sees a deletion that the lock has waited for.
        let find = self.database.query("SELECT 1 FROM versions WHERE serial = $1 AND model = $2");
        let find = find.bind(watched.serial.cast_signed()).bind(&*watched.model);
        Ok(find.fetch_optional(&mut **transaction).await?.and(row))
    }

    /// Deletes the predictions that are past their time, and the inputs that are no longer to be
    /// kept: of one model by its qualified name, or of all.
    pub(super) async fn discard_unwanted(&self, model: Option<&str>) -> Result<()> {
        let database = &self.database;
        let find = database.query(
            "SELECT id, CAST(CASE WHEN day + keep_days < $1 THEN 1 ELSE 0 END AS BIGINT) AS has_expired
             FROM models JOIN kept_segments ON model = name
             WHERE name = COALESCE($2, name) AND (day + keep_days < $1 OR has_inputs > keeps_rows) ORDER BY id",
        );
        let find = find.bind(Day::today().0).bind(model.map(str::to_owned));
        for rows in find.fetch_all(&database.reader).await?.chunks(super::kept::AT_ONCE) {
            let mut transaction = database.begin_writing().await?;
            database.note_deletion(&mut transaction).await?;
            for row in rows {
                let id: &str = row.try_get("id")?;
                let sql = if count(row, "has_expired")? == 1 {
                    "DELETE FROM kept_segments WHERE id = $1"
                } else {
                    self.edit_segment(&mut transaction, id, super::kept::without_inputs).await?;
                    "UPDATE kept_segments SET has_inputs = 0 WHERE id = $1"
                };
                database.query(sql).bind(id).execute(&mut *transaction).await?;
            }
            transaction.commit().await?;
        }
        Ok(())
    }
}
