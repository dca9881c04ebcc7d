//! What a schedule asks for: checking it, and making each step's request.

use serde_json::Value;

use crate::{
    import::{Importer, check_storable},
    problem::{Code, Problem, Result, require},
    store::{
        Dataset, ImportRequest, Project, Run, RunStep, Schedule, ScoreRequest, Scoring, check_name,
        make_name, read_options,
    },
    train::{Promote, Submission},
};

/// A schedule remembers ten times as many runs, so that what it keeps is among them.
const MOST_KEPT: u32 = 100;

/// Refuses what is sure to fail. Whether the job suits the data shows only when the data is there.
pub fn check_schedule(project: &Project, importer: &Importer, schedule: &Schedule) -> Result<()> {
    let lacks =
        |field: &str, detail: &str| Problem::new(Code::InvalidField, detail).in_field(field);
    check_name("name", &schedule.name)?;
    schedule.timetable()?;
    if let Some(import) = &schedule.import {
        check_import(project, importer, import).map_err(within("import"))?;
    } else if schedule.job.is_none() {
        return Err(lacks("import", "A schedule needs an `import`, a `job` or both."));
    }
    if schedule.job.is_some() {
        let imported = schedule.import.as_ref().map(|_| ("", "imported"));
        let model = submission(schedule, imported)?.request.model;
        model.map_or(Ok(()), |name| check_name("job.model", &name))?;
    }
    if let Some(score) = &schedule.score {
        if schedule.import.is_none() {
            return Err(lacks(
                "import",
                "`score` predicts the imported rows, so it needs an `import`.",
            ));
        }
        if score.model.is_none() && schedule.job.is_none() {
            return Err(lacks("score.model", "Without a `job`, `score.model` is required."));
        }
        score.name.as_deref().map_or(Ok(()), |name| check_name("score.name", name))?;
        let import = import_request(schedule);
        if score.name.is_some() && [import.name, import.extends].contains(&score.name) {
            let detail = "`score.name` is that of the imported dataset, but must be another.";
            return Err(lacks("score.name", detail));
        }
    }
    if let Some(rule) = schedule.prune {
        let (allowed, fits) = (format!("from 1 to {MOST_KEPT}"), |n| (1..=MOST_KEPT).contains(&n));
        require("prune.keep_versions", rule.keep_versions, &allowed, fits)?;
        require("prune.keep_datasets", rule.keep_datasets, &allowed, fits)?;
    }
    Ok(())
}

fn check_import(project: &Project, importer: &Importer, import: &ImportRequest) -> Result<()> {
    importer.check_origin(project, import)?;
    check_storable(import)?;
    read_options(&import.options)?;
    import.name.as_deref().map_or(Ok(()), |name| check_name("name", name))?;
    crate::ingest::check_key(import.extends.as_deref(), import.key.as_deref())
}

/// Puts a refusal's field below `part`.
fn within(part: &str) -> impl Fn(Problem) -> Problem {
    move |problem| {
        let field = problem.field.as_ref().map_or(part.into(), |field| format!("{part}.{field}"));
        problem.in_field(field)
    }
}

/// Whether the schedule changes what apps receive, or deletes.
pub fn needs_admin(schedule: &Schedule) -> bool {
    let promote = schedule.job.as_ref().and_then(|job| job.get("promote")).cloned();
    let promote = serde_json::from_value::<Option<Promote>>(promote.unwrap_or_default());
    schedule.prune.is_some() || !matches!(promote, Ok(None | Some(Promote::Never)))
}

/// The first step after `done` that the schedule has.
pub(super) fn next_step(schedule: &Schedule, done: RunStep) -> Option<RunStep> {
    let steps = [
        (RunStep::Import, schedule.import.is_some()),
        (RunStep::Train, schedule.job.is_some()),
        (RunStep::Score, schedule.score.is_some()),
        (RunStep::Prune, schedule.prune.is_some()),
    ];
    steps.into_iter().find_map(|(step, is_asked)| (is_asked && step > done).then_some(step))
}

/// The import, under a name that is the same in every run.
pub(super) fn import_request(schedule: &Schedule) -> ImportRequest {
    let mut request = schedule.import.clone().unwrap_or_default();
    if request.extends.is_none() {
        request.name.get_or_insert_with(|| schedule.name.clone());
    }
    request
}

/// The job's request. `imported` is the name and the id of the run's own dataset, which that name
/// means even if another has been given the name since.
pub(super) fn submission(
    schedule: &Schedule,
    imported: Option<(&str, &str)>,
) -> Result<Submission> {
    let mut fields = schedule.job.clone().unwrap_or_default();
    if let Some((name, id)) = imported
        && fields.get("dataset").is_none_or(|dataset| dataset.is_null() || dataset == name)
    {
        fields.insert("dataset".to_owned(), id.into());
    }
    Submission::parse(Value::Object(fields)).map_err(within("job"))
}

pub(super) fn score_request(schedule: &Schedule, run: &Run, imported: &Dataset) -> ScoreRequest {
    let score: Scoring = schedule.score.clone().unwrap_or_default();
    let trained = run.model.as_ref().map(|model| model.name.clone());
    ScoreRequest {
        dataset: imported.id.clone(),
        model: score.model.clone().or(trained).unwrap_or_default(),
        name: score
            .name
            .clone()
            .unwrap_or_else(|| make_name(&format!("{:.100}-scored", imported.name))),
        score,
        options: import_request(schedule).options,
    }
}
