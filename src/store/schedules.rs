//! Schedules as their owners see them. `runs.rs` has what happens when one is due.

use serde::{Deserialize, Deserializer, Serialize, de::IgnoredAny};
use serde_json::{Map, Value};
use sqlx::{AnyExecutor, Row, any::AnyRow};
use utoipa::ToSchema;

use super::{
    Idempotency, ImportRequest, Page, Paging, Project, Run, Scoring, Time, Timetable,
    database::{Transaction, count},
    documents::{Document, json, to_json},
    names::{self, not_found},
};
use crate::problem::{Code, Problem, Result};

const MOST_SCHEDULES: u64 = 1000;

/// Steps that run in this order at each tick: `import`, `job`, `score` and `prune`.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({
    "name": "weekly-price", "cron": "0 3 * * MON", "timezone": "Europe/Berlin",
    "import": {"source": "dwh", "query": "SELECT * FROM houses", "name": "houses"},
    "job": {"target": "price", "model": "price", "promote": "if_better"},
}))]
pub struct Schedule {
    pub name: String,
    /// Minute, hour, day, month and weekday, or a word such as `@daily`. A sixth field in front is the second.
    pub cron: String,
    /// The zone whose clock `cron` is read on.
    #[serde(default = "utc")]
    pub timezone: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub import: Option<ImportRequest>,
    /// A request as for `POST /v1/jobs`. Without `dataset`, it trains on what was imported.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<HashMap<String, Value>>)]
    pub job: Option<Map<String, Value>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub score: Option<Scoring>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub prune: Option<PruneRule>,
    /// A paused schedule runs only on request. If a `PUT` leaves this out, it stays as it is.
    #[serde(default)]
    pub paused: Option<bool>,
    /// `null` while it is paused.
    #[serde(default, deserialize_with = "disregarded")]
    #[schema(read_only)]
    pub next_run_at: Option<Time>,
    #[serde(default, deserialize_with = "disregarded")]
    #[schema(read_only)]
    pub last_run: Option<Box<Run>>,
    #[serde(default, deserialize_with = "disregarded")]
    #[schema(read_only)]
    pub created_at: Option<Time>,
}

impl Document for Schedule {}

/// What a run that succeeds deletes of that which the schedule's runs have made.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PruneRule {
    /// How many of the newest versions stay. So does each that has an alias.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(minimum = 1, maximum = 100)]
    pub keep_versions: Option<u32>,
    /// How many of the newest imports stay, and as many scored datasets. So does each that a
    /// version with an alias was trained on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(minimum = 1, maximum = 100)]
    pub keep_datasets: Option<u32>,
}

fn utc() -> String {
    "UTC".to_owned()
}

/// Lets a schedule be sent back as it was received.
fn disregarded<'de, D: Deserializer<'de>, T>(value: D) -> Result<Option<T>, D::Error> {
    IgnoredAny::deserialize(value).map(|_| None)
}

impl Schedule {
    pub(super) fn read(row: &AnyRow) -> Result<Self> {
        let paused = count(row, "paused")? == 1;
        Ok(Self {
            paused: Some(paused),
            next_run_at: Time::read_optional(row, "next_run_at")?.filter(|_| !paused),
            created_at: Some(Time::read(row, "created_at")?),
            ..json(row, "plan")?
        })
    }

    pub fn timetable(&self) -> Result<Timetable> {
        Timetable::parse(&self.cron, &self.timezone)
    }
}

/// Refuses a caller who may not change or run the schedule as it is stored.
pub type Permission<'a> = &'a (dyn Fn(&Schedule) -> Result<()> + Sync);

impl Project {
    pub async fn create_schedule(
        &self,
        new: &Schedule,
        idempotency: Option<&Idempotency>,
    ) -> Result<Schedule> {
        let mut transaction = self.database.begin_writing().await?;
        if self.record_idempotency(&mut transaction, idempotency, &new.name).await?.is_none() {
            let existing = self
                .query("SELECT COUNT(*) AS found, {now} AS now FROM schedules WHERE project = $1");
            let existing = existing.fetch_one(&mut *transaction).await?;
            if count(&existing, "found")? >= MOST_SCHEDULES {
                let detail =
                    format!("A project may have {MOST_SCHEDULES} schedules. Delete one first.");
                return Err(Problem::new(Code::Conflict, detail));
            }
            let next = new.timetable()?.after(Time::read(&existing, "now")?);
            let insert = self.query(
                "INSERT INTO schedules (project, name, paused, next_run_at, created_at, plan)
                 VALUES ($1, $2, $3, NULLIF($4, 0), {now}, $5) ON CONFLICT DO NOTHING",
            );
            let insert = insert.bind(&*new.name).bind(i64::from(new.paused == Some(true)));
            let insert = insert.bind(next.map_or(0, |next| next.0)).bind(to_json(new)?);
            if insert.execute(&mut *transaction).await?.rows_affected() == 0 {
                let detail = format!(
                    "There is a schedule `{}` already. Change that one, or choose another name.",
                    new.name
                );
                return Err(Problem::new(Code::Conflict, detail).in_field("name"));
            }
            self.log_change(&mut transaction, "schedule.created", &new.name).await?;
        }
        transaction.commit().await?;
        self.schedule(&new.name).await
    }

    pub async fn schedule(&self, name: &str) -> Result<Schedule> {
        let row = self.schedule_row(&self.database.reader, name, "").await?;
        self.with_last_run(Schedule::read(&row)?).await
    }

    pub async fn list_schedules(&self, paging: &Paging) -> Result<Page<Schedule>> {
        let select = "SELECT name AS id, schedules.* FROM schedules";
        let mut page = self.page(select, "plan", paging, Schedule::read).await?;
        for schedule in std::mem::take(&mut page.items) {
            page.items.push(self.with_last_run(schedule).await?);
        }
        Ok(page)
    }

    async fn with_last_run(&self, schedule: Schedule) -> Result<Schedule> {
        Ok(Schedule { last_run: self.last_run(&schedule.name).await?.map(Box::new), ..schedule })
    }

    /// Replaces a schedule by what `change` makes of it. A run under way keeps the old steps.
    pub async fn change_schedule(
        &self,
        name: &str,
        permission: Permission<'_>,
        change: impl FnOnce(&Schedule) -> Schedule,
    ) -> Result<Schedule> {
        let (mut transaction, old, now) = self.lock_schedule(name, permission).await?;
        let new = change(&old);
        // A tick that is due stays due. Those that fell in a pause are not made up for.
        let is_same_timetable = (&old.cron, &old.timezone) == (&new.cron, &new.timezone);
        let kept = old.next_run_at.filter(|_| is_same_timetable);
        let next = kept.or(new.timetable()?.after(now));
        let update = self.query(
            "UPDATE schedules SET paused = $3, next_run_at = NULLIF($4, 0), plan = $5
             WHERE project = $1 AND name = $2",
        );
        let update = update.bind(name).bind(i64::from(new.paused.or(old.paused) == Some(true)));
        let update = update.bind(next.map_or(0, |next| next.0)).bind(to_json(&new)?);
        update.execute(&mut *transaction).await?;
        self.log_change(&mut transaction, "schedule.changed", name).await?;
        transaction.commit().await?;
        self.schedule(name).await
    }

    /// Deletes the schedule with its history, and cancels the job of a run under way.
    pub async fn delete_schedule(&self, name: &str, permission: Permission<'_>) -> Result<()> {
        let (mut transaction, ..) = self.lock_schedule(name, permission).await?;
        let runs = self.query(
            "DELETE FROM schedule_runs WHERE project = $1 AND schedule = $2 RETURNING job, details",
        );
        for run in runs.bind(name).fetch_all(&mut *transaction).await? {
            self.forget_jobs_of(&mut transaction, &run).await?;
            if let Some(job) = run.try_get::<Option<&str>, _>("job")? {
                let why = "The job's schedule was deleted before the job ended.";
                self.cancel_jobs_where(&mut transaction, ("id", job), why).await?;
            }
        }
        let delete = self.query("DELETE FROM schedules WHERE project = $1 AND name = $2");
        delete.bind(name).execute(&mut *transaction).await?;
        self.log_change(&mut transaction, "schedule.deleted", name).await?;
        Ok(transaction.commit().await?)
    }

    /// Begins a transaction that has the schedule to itself. It also gives the database's time.
    pub(super) async fn lock_schedule(
        &self,
        name: &str,
        permission: Permission<'_>,
    ) -> Result<(Transaction, Schedule, Time)> {
        let mut transaction = self.database.begin_writing().await?;
        let row = self.schedule_row(&mut *transaction, name, "{for_update}").await?;
        let schedule = Schedule::read(&row)?;
        permission(&schedule)?;
        Ok((transaction, schedule, Time::read(&row, "now")?))
    }

    pub(super) async fn schedule_row(
        &self,
        database: impl AnyExecutor<'_>,
        name: &str,
        lock: &str,
    ) -> Result<AnyRow> {
        let query = self.query(&format!(
            "SELECT *, {{now}} AS now FROM schedules WHERE project = $1 AND name = $2 {lock}"
        ));
        let query = query.bind(name);
        let row =
            if names::is_plausible(name) { query.fetch_optional(database).await? } else { None };
        row.ok_or_else(|| not_found("schedule", name, ""))
    }
}
