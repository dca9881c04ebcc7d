//! Notes and tags as they are stored, and the filters of lists.

use sqlx::{Row, any::AnyRow};

use super::{
    ModelRef, Project,
    database::{SqlQuery, Transaction},
    names::not_found,
};
use crate::{model::Task, problem::Result, train::Notes};

/// What the items of a list must have.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub tags: Vec<String>,
    pub task: Option<Task>,
    /// Each must be in the model's name, the notes or the tags, in any case.
    pub words: Vec<String>,
}

impl Filter {
    /// A condition on the columns `task`, `tags` and `words`, and its values from `$first` on.
    pub(super) fn condition(&self, first: usize) -> (String, Vec<String>) {
        let tags = self.tags.iter().map(|tag| ("tags", format!(",{tag},")));
        let words = self.words.iter().map(|word| ("words", word.to_lowercase()));
        let (mut condition, mut values) = ("1 = 1".to_owned(), Vec::new());
        for (column, part) in tags.chain(words) {
            // Unlike LIKE, this has no wildcards, and treats case alike in both databases.
            let place = first + values.len();
            condition += &format!(" AND REPLACE({column}, ${place}, '') <> {column}");
            values.push(part);
        }
        if let Some(task) = self.task {
            condition += &format!(" AND task = ${}", first + values.len());
            values.push(task.to_string());
        }
        (condition, values)
    }
}

/// Binds the values of `tags` and `words`.
fn bind_searchable(query: SqlQuery, model: &str, Notes { notes, tags }: &Notes) -> SqlQuery {
    let tags = tags.iter().fold(",".to_owned(), |all, tag| all + tag + ",");
    let words = format!("{model} {} {tags}", notes.as_deref().unwrap_or_default());
    query.bind(tags).bind(words.to_lowercase())
}

pub(super) fn read_notes(row: &AnyRow) -> Result<Notes> {
    let tags: &str = row.try_get("tags")?;
    let tags = tags.split(',').filter(|tag| !tag.is_empty()).map(str::to_owned).collect();
    Ok(Notes { notes: row.try_get("notes")?, tags })
}

impl Project {
    /// Lets filters find a job. Its notes themselves are in its request.
    pub(super) async fn index_job(
        &self,
        transaction: &mut Transaction,
        (id, model, task): (&str, &str, Task),
        notes: &Notes,
    ) -> Result<()> {
        let update = self.query(
            "UPDATE jobs SET task = $3, tags = $4, words = $5 WHERE project = $1 AND id = $2",
        );
        let update = bind_searchable(update.bind(id).bind(task.to_string()), model, notes);
        update.execute(&mut **transaction).await?;
        Ok(())
    }

    pub(super) async fn insert_notes(
        &self,
        transaction: &mut Transaction,
        (serial, model, task): (i64, &str, Task),
        notes: &Notes,
    ) -> Result<()> {
        let insert = self.query(
            "INSERT INTO version_notes (project, serial, task, notes, tags, words)
             VALUES ($1, $2, $3, $4, $5, $6)",
        );
        let insert = insert.bind(serial).bind(task.to_string()).bind(notes.notes.clone());
        bind_searchable(insert, model, notes).execute(&mut **transaction).await?;
        Ok(())
    }

    /// Replaces a version's notes and tags, and returns its number.
    pub async fn set_notes(&self, reference: ModelRef<'_>, notes: &Notes) -> Result<u64> {
        let (version, serial) = self.resolve_in_database(reference).await?;
        let subject = format!("{}@{version}", reference.name);
        let mut transaction = self.database.begin_writing().await?;
        let update = self.query(
            "UPDATE version_notes SET notes = $3, tags = $4, words = $5 WHERE project = $1 AND serial = $2",
        );
        let update = update.bind(serial.cast_signed()).bind(notes.notes.clone());
        let update = bind_searchable(update, reference.name, notes);
        if update.execute(&mut *transaction).await?.rows_affected() == 0 {
            return Err(not_found("version", &subject, " It was just deleted."));
        }
        self.log_change(&mut transaction, "notes.changed", &subject).await?;
        transaction.commit().await?;
        Ok(version)
    }
}
