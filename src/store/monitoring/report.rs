//! Gathering a model's monitoring from its counts and its kept predictions.

use std::{collections::BTreeMap, sync::Arc};

use serde::{Deserialize, Serialize};
use sqlx::Row;

use crate::{
    model::Task,
    monitor::{Counts, Day, DayReport, Histograms, LiveScores, Monitoring, TrainingAnswers},
    problem::{Code, Result},
    store::{
        DEFAULT_ALIAS, LoadedModel, ModelRef, Project, Selector, blocking,
        database::count,
        documents::{Document, json},
    },
    train::{Metrics, anomaly_verdict},
};

/// A day's drift, and the histograms, are of so many columns at most.
const MOST_COLUMNS: usize = 100;

#[derive(Clone, Copy)]
pub struct MonitoringQuery<'a> {
    /// A name for all its versions, or a reference with `@` for one.
    pub model: &'a str,
    pub days: u32,
    /// Scoring reads every outcome, which most plots can do without.
    pub with_scores: bool,
    /// A column whose histogram comes first.
    pub column: Option<&'a str>,
}

/// The part of a report that has the confusion matrices.
#[derive(Serialize, Deserialize)]
struct ReportMetrics {
    metrics: Metrics,
}

impl Document for ReportMetrics {}

type Days = BTreeMap<(Day, u64), DayReport>;

fn day_of(days: &mut Days, day: Day, version: u64) -> &mut DayReport {
    days.entry((day, version)).or_insert_with(|| DayReport { day, version, ..DayReport::default() })
}

impl Project {
    /// `None` if the version has been deleted.
    pub(super) async fn version_if_any(
        &self,
        name: &str,
        version: u64,
    ) -> Result<Option<Arc<LoadedModel>>> {
        match self.load_model(ModelRef { name, selector: Selector::Version(version) }, false).await
        {
            Err(problem) if problem.code == Code::NotFound => Ok(None),
            outcome => outcome.map(Some),
        }
    }

    /// The version that a bare name's outcomes and rows are read by: the default one, or else the newest.
    pub async fn leading_version(&self, name: &str) -> Result<Arc<LoadedModel>> {
        let (latest, _) =
            self.resolve_in_database(ModelRef { name, selector: Selector::Latest }).await?;
        let default = self.resolve(ModelRef { name, selector: Selector::Alias(DEFAULT_ALIAS) });
        let selector = Selector::Version(default.map_or(latest, |(version, _)| version));
        self.load_model(ModelRef { name, selector }, true).await
    }

    pub async fn monitoring(&self, query: MonitoringQuery<'_>) -> Result<Monitoring> {
        let reference = ModelRef::parse(query.model);
        let (name, is_bare) = (reference.name, reference.name == query.model);
        let keeping = self.keeping(name).await?;
        let mut shown = match is_bare {
            true => self.leading_version(name).await?,
            false => self.load_model(reference, true).await?,
        };
        let _turn = self.turn_at_monitoring().await?;
        // What is stored can be read on a full disk too.
        if let Err(problem) = self.save_own(name).await {
            tracing::debug!(%problem, "the newest counts are not in a report");
        }
        let last_day = Day::today();
        let first_day = last_day.before(query.days - 1);
        let first_scored = self.first_scored_day(name, first_day).await?;
        let mut days = self.days_in_use(name, first_scored).await?;
        days.retain(|&(_, version), _| is_bare || version == shown.version);
        if days.keys().all(|&(_, version)| version != shown.version) {
            let known = self.model_versions(name).unwrap_or_default();
            let last = days.keys().rfind(|(_, served)| known.versions().any(|it| it == *served));
            if let Some(&(_, version)) = last {
                shown = self.version_if_any(name, version).await?.unwrap_or(shown);
            }
        }

        let mut report = Monitoring {
            model: name.to_owned(),
            version: shown.version,
            first_day,
            last_day,
            validation: self.summary(name, shown.version).await?.metrics.for_later_rows().cloned(),
            alerts: self.alerts(name).await?,
            keep_days: keeping.as_ref().map(|keeping| keeping.days),
            rows: keeping.as_ref().is_some_and(|keeping| keeping.rows),
            id: keeping.map(|keeping| keeping.id),
            ..Monitoring::default()
        };
        report.alerts.retain(|alert| is_bare || alert.version == shown.version);
        let versions =
            std::collections::BTreeSet::from_iter(days.keys().map(|&(_, version)| version));
        for version in versions {
            let loaded = self.version_if_any(name, version).await?;
            let firsts = (first_scored, first_day);
            let total =
                self.add_counts(&mut days, (name, version), loaded.as_deref(), firsts).await?;
            let Some(loaded) = loaded else { continue };
            let scores = match query.with_scores {
                true => self.add_scores(&mut days, &loaded, first_scored).await?,
                false => None,
            };
            if version == shown.version {
                let training = self.training_answers(&loaded).await?;
                describe(&mut report, &loaded, (total, scores), (&training, query.column));
            }
        }
        report.days = days.into_values().collect();
        report.conclude(&shown.model);
        Ok(report)
    }

    /// Each day and version with traffic, and how many of its predictions are kept.
    async fn days_in_use(&self, name: &str, first: Day) -> Result<Days> {
        let query = self.database.query(
            "SELECT day, version, CAST(SUM(predictions) AS BIGINT) AS kept, CAST(SUM(outcomes) AS BIGINT) AS outcomes
             FROM (SELECT day, version, predictions, outcomes FROM kept_segments WHERE model = $1 AND day >= $2
                 UNION ALL SELECT day, version, 0, 0 FROM traffic WHERE model = $1 AND day >= $2) AS used
             GROUP BY day, version",
        );
        let mut days = Days::new();
        for row in query
            .bind(&*self.qualified(name))
            .bind(first.0)
            .fetch_all(&self.database.reader)
            .await?
        {
            let day = day_of(&mut days, Day(row.try_get("day")?), count(&row, "version")?);
            (day.kept, day.outcomes) = (count(&row, "kept")?, count(&row, "outcomes")?);
        }
        Ok(days)
    }

    /// Returns the sum of the version's days from `first` on.
    async fn add_counts(
        &self,
        days: &mut Days,
        (name, version): (&str, u64),
        loaded: Option<&LoadedModel>,
        (first_scored, first): (Day, Day),
    ) -> Result<Counts> {
        let mut total = Counts::default();
        let add = |day, counts: Counts| {
            let day = day_of(days, day, version);
            (day.predictions, day.errors, day.not_kept) =
                (counts.predictions, counts.errors, counts.not_kept);
            day.mean_prediction = counts.mean_prediction();
            day.drift = loaded.map(|loaded| counts.drift(&loaded.model)).unwrap_or_default();
            day.drift.truncate(MOST_COLUMNS);
            day.drift.shrink_to_fit();
            if day.day >= first {
                total.merge(counts);
            }
            true
        };
        self.each_day((name, version), first_scored, add).await?;
        Ok(total)
    }

    /// Returns the scores over all the version's days.
    async fn add_scores(
        &self,
        days: &mut Days,
        loaded: &Arc<LoadedModel>,
        first: Day,
    ) -> Result<Option<LiveScores>> {
        let (name, version) = (&*loaded.name, loaded.version);
        let segments = self.labelled_segments((name, version), first).await?;
        let Some(outcomes) = self.read_outcomes(loaded, &segments).await? else { return Ok(None) };
        let (costs, loaded) = (self.summary(name, version).await?.costs, loaded.clone());
        let score = move || {
            Ok((
                outcomes.scores(&loaded.model, costs),
                outcomes.scores_by_day(&loaded.model, costs),
            ))
        };
        let (total, by_day) = blocking(score).await?;
        for (day, scores) in by_day {
            day_of(days, day, version).metrics = Some(scores);
        }
        Ok(total)
    }

    async fn training_answers(&self, loaded: &LoadedModel) -> Result<TrainingAnswers> {
        let (name, version) = (&*loaded.name, loaded.version);
        if loaded.model.classes().is_empty() {
            let evidence = self.evidence(name, version).await?.unwrap_or_default();
            return Ok(TrainingAnswers { numbers: evidence.predicted.0, confusion: Vec::new() });
        }
        let row = self.version_row("report", name, version).await?;
        let ReportMetrics { metrics } = blocking(move || json(&row, "report")).await?;
        Ok(TrainingAnswers {
            numbers: Vec::new(),
            confusion: metrics.validation.unwrap_or(metrics.train).confusion,
        })
    }
}

/// Fills in the parts of `report` that are of one version.
fn describe(
    report: &mut Monitoring,
    loaded: &LoadedModel,
    (total, scores): (Counts, Option<LiveScores>),
    (training, first_column): (&TrainingAnswers, Option<&str>),
) {
    let model = &loaded.model;
    report.drift = total.drift(model);
    let columns = first_column.into_iter().chain(report.drift.iter().map(|it| &*it.column));
    report.histograms = Histograms {
        prediction: total.prediction_histogram(model, training),
        inputs: total.input_histograms(model, &Vec::from_iter(columns.take(MOST_COLUMNS))),
    };
    report.metrics = scores.as_ref().map(|scores| scores.metrics().clone());
    if let (Some(metrics), Task::Anomaly) = (&report.metrics, model.task()) {
        report.verdict = Some(anomaly_verdict(metrics, report.validation.as_ref()));
    }
    if let (Some(LiveScores::Judged(mut evaluation)), Some(loss)) = (scores, model.goal.loss()) {
        evaluation.drift.clone_from(&report.drift);
        report.verdict = Some(evaluation.verdict(loss, report.validation.as_ref()));
        report.baseline = Some(evaluation.baseline);
    }
}
