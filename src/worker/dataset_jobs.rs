//! The jobs that make a dataset: imports, and the scoring of what was imported.
//!
//! Each only prepares its dataset. Storing that also ends the job, in one transaction.

use std::io::{Seek, Write};

use super::Workers;
use crate::{
    compute::Context,
    ingest::{Upload, UploadRequest},
    model::{Task, TypedAnswer},
    monitor::Recording,
    problem::{Code, Problem, Result},
    store::{
        Claim, ImportRequest, JobEnd, LoadedModel, ModelRef, NewDataset, OpenTable, ScoreRequest,
        read_options,
    },
    table::{FileSource, ReadOptions, TypedFormat},
};

pub(super) async fn import(
    workers: &Workers,
    Claim { project, lease, .. }: &Claim,
    request: &ImportRequest,
    context: &Context,
) -> Result<(Upload, NewDataset)> {
    let end = JobEnd { lease: lease.clone(), version: None };
    let upload = workers.importer.prepare(project, request, Some(end), context).await?;
    let new = workers.importer.fetch(&upload, request, context, ()).await?;
    Ok((upload, new))
}

/// Predicts the imported file, which after `extends` has only the added rows. A forecast gives the
/// periods that follow the whole dataset.
pub(super) async fn score(
    workers: &Workers,
    Claim { project, lease, .. }: &Claim,
    request: &ScoreRequest,
    context: &Context,
) -> Result<(Upload, NewDataset)> {
    context.set_stage("loading");
    project.refresh().await?;
    let loaded = project.load_model(ModelRef::parse(&request.model), true).await?;
    let (options, reading) = (request.score.predict_options(), read_options(&request.options)?);
    loaded.model.check_options(&options)?;
    let dataset = project.dataset_by_id(&request.dataset).await?;
    if dataset.name == request.name {
        let detail =
            "The predictions would take the imported dataset's name. Give `score` another.";
        return Err(Problem::new(Code::InvalidField, detail).in_field("score.name"));
    }
    let learners = project.versions_trained_on(&loaded.name, &dataset.id).await?;
    let limits = (workers.importer.limits_for)(context);
    let storing = UploadRequest {
        name: Some(request.name.clone()),
        options: ReadOptions { totals_row: Some(false), ..ReadOptions::default() },
        limits: limits.clone(),
        job: Some(JobEnd { lease: lease.clone(), version: Some(loaded.version) }),
        ..UploadRequest::default()
    };
    let (upload, context) = (Upload::new(project.clone(), storing).await?, context.clone());
    context.set_stage("predicting");
    if loaded.model.task() == Task::Forecast {
        let newer = match learners.contains(&loaded.version) {
            true => None,
            false => Some(project.open_table(&dataset).await?),
        };
        let list = move || {
            let new = forecast(&loaded, newer.as_deref(), options.intervals, &upload, &context)?;
            Ok((upload, new))
        };
        return workers.threads.run(list).await;
    }
    let file = project.open_original(&dataset).await?;
    let predict = move || {
        let (mut table, mut rows) = (TypedAnswer::new(TypedFormat::ArrowStream), 0);
        loaded.reader.stream(FileSource::of_file(&file)?, &reading, &limits, |batch| {
            table.survey_batch(&batch, &loaded.model.read_as);
            rows += batch.table.rows;
            context.check()
        })?;
        let (mut answers, mut bytes) = (tempfile::tempfile_in(&limits.scratch)?, Vec::new());
        // If this run's version was not promoted, an earlier one has learnt from most of these rows.
        let recording = Recording::new(&loaded.monitor, &loaded.model);
        let (mut noticed, mut recording) =
            (Vec::new(), recording.of_training_data(!learners.is_empty()));
        let mut warnings =
            loaded.reader.stream(FileSource::of_file(&file)?, &reading, &limits, |batch| {
                let add = &mut |rows, columns: &[_]| {
                    table.add_rows(Some(&batch), rows, columns, &mut bytes)?;
                    Ok(answers.write_all(&std::mem::take(&mut bytes))?)
                };
                recording.predict_batch(&batch, &options, &context.quiet(), &mut noticed, add)?;
                let done = batch.first_row + batch.table.rows as u64;
                context.monitor().count_rows(done);
                context.advance(0.8 * done as f64 / rows.max(1) as f64);
                Ok(())
            })?;
        answers.write_all(&table.last_bytes()?)?;
        answers.rewind()?;
        context.set_stage("reading");
        let mut new = upload.read(answers, None)?;
        warnings.append(&mut noticed);
        new.description.warnings.append(&mut warnings);
        recording.finish();
        Ok((upload, new))
    };
    workers.threads.run(predict).await
}

/// The next periods of every series, after any `newer` rows have joined the model's history.
fn forecast(
    loaded: &LoadedModel,
    newer: Option<&OpenTable>,
    intervals: Option<f64>,
    upload: &Upload,
    context: &Context,
) -> Result<NewDataset> {
    let model = loaded.model.forecasting()?;
    let update = |open: &OpenTable| {
        model.with_rows(true, &context.quiet(), |reader, take| {
            reader.stream_stored(&open.table, &open.dataset.description.read_as, take)
        })
    };
    let (updated, warnings) = newer.map(update).transpose()?.unzip();
    let series = model.pick(updated.as_deref().unwrap_or(&model.own.series), &[])?;
    let listing = model.listing(series, None, intervals)?;
    let mut file = tempfile::tempfile_in(&upload.limits().scratch)?;
    let form = (model.names, TypedFormat::ArrowStream);
    listing.write_typed(form, context, |bytes| Ok(file.write_all(&bytes)?))?;
    file.rewind()?;
    context.set_stage("reading");
    let mut new = upload.read(file, None)?;
    loaded.monitor.count(listing.rows());
    new.description.warnings.extend(warnings.into_iter().flatten().chain(listing.warnings));
    Ok(new)
}
