//! Deleting the old versions and datasets that a schedule's own runs have made.

use std::collections::HashSet;

use serde_json::Value;
use sqlx::Row;

use super::{ModelRef, Project, PruneRule, Run, Schedule, Selector, database::count};
use crate::problem::{Code, Result};

impl Project {
    /// Applies `rule` at the end of `run`, and lists what it deleted.
    pub async fn prune(&self, run: &Run, rule: PruneRule) -> Result<Vec<String>> {
        let mut pruned = Vec::new();
        // What an alias or a job needs is refused, and so stays.
        let mut note = |outcome: Result<()>, what: String| match outcome {
            Err(problem) if matches!(problem.code, Code::Conflict | Code::NotFound) => Ok(()),
            outcome => outcome.map(|()| pruned.push(what)),
        };
        let named = self.named_by_schedules().await?;
        if let Some(keep) = rule.keep_versions {
            for (name, version) in self.versions_of_runs(run).await?.iter().skip(keep as usize) {
                let numbered = format!("{name}@{version}");
                if !named.contains(&numbered) && !self.is_used_by_number(name, *version).await? {
                    let reference = ModelRef { name, selector: Selector::Version(*version) };
                    note(self.delete_version(reference).await, numbered)?;
                }
            }
        }
        if let Some(keep) = rule.keep_datasets {
            for (column, newest) in [("dataset", &run.dataset), ("scores", &run.scores)] {
                let earlier = self.datasets_of_runs(run, column).await?;
                let kept = keep as usize - usize::from(newest.is_some());
                // `if_better` needs to know which rows the current version has learnt from.
                for (id, is_needed) in earlier.into_iter().skip(kept) {
                    if !is_needed && !named.contains(&id) {
                        note(self.delete_dataset(&id).await, id)?;
                    }
                }
            }
        }
        Ok(pruned)
    }

    /// The models that the project's schedules score with, and the datasets that they read.
    async fn named_by_schedules(&self) -> Result<HashSet<String>> {
        let (query, mut named) =
            (self.query("SELECT * FROM schedules WHERE project = $1"), HashSet::new());
        for row in query.fetch_all(&self.database.reader).await? {
            let Schedule { import, job, score, .. } = Schedule::read(&row)?;
            let job = Value::from(job.unwrap_or_default());
            let datasets = [&job["dataset"], &job["validation"]["dataset"]];
            named.extend(datasets.into_iter().filter_map(Value::as_str).map(str::to_owned));
            named.extend(import.and_then(|import| import.extends));
            named.extend(score.and_then(|score| score.model));
        }
        Ok(named)
    }

    /// The versions that are left of `run` and the runs before it, the newest first.
    async fn versions_of_runs(&self, run: &Run) -> Result<Vec<(String, u64)>> {
        let query = self.query(
            "SELECT r.model, r.version FROM schedule_runs AS r
             JOIN versions AS v ON v.model = $4 || r.model AND v.version = r.version
             WHERE r.project = $1 AND schedule = $2 AND r.id <> $3 ORDER BY r.created_at DESC",
        );
        let query = query.bind(&*run.schedule).bind(&*run.id).bind(&*self.qualified(""));
        let own = run.model.iter().filter_map(|model| Some((model.name.clone(), model.version?)));
        let rows = query.fetch_all(&self.database.reader).await?;
        let earlier = rows.iter().map(|row| Ok((row.try_get("model")?, count(row, "version")?)));
        own.map(Ok).chain(earlier).collect()
    }

    /// The datasets that are left in `column` of the runs before `run`, the newest first, and
    /// whether a version with an alias was trained on each.
    async fn datasets_of_runs(&self, run: &Run, column: &str) -> Result<Vec<(String, bool)>> {
        let query = self.query(&format!(
            "SELECT d.id, (SELECT COUNT(*) FROM aliases AS a JOIN versions AS v
                 ON v.model = a.model AND v.version = a.version WHERE v.dataset = d.id) AS aliases
             FROM schedule_runs AS r JOIN datasets AS d ON d.id = r.{column}
             WHERE r.project = $1 AND schedule = $2 AND r.id <> $3 ORDER BY r.created_at DESC"
        ));
        let rows =
            query.bind(&*run.schedule).bind(&*run.id).fetch_all(&self.database.reader).await?;
        rows.iter().map(|row| Ok((row.try_get("id")?, count(row, "aliases")? > 0))).collect()
    }
}
