//! A model's kept rows, with their outcomes, as the table of an import.

use std::sync::Arc;

use super::feed::Feed;
use crate::{
    ingest::UploadRequest,
    monitor::{RowWriter, column_options, needed_target},
    problem::{Code, Problem, Result},
    store::{LoadedModel, NewDataset, Project, blocking, make_name},
    table::{ColumnType, Description},
};

/// The version whose columns the dataset gets, and the name of the id.
async fn kept_by(project: &Project, name: &str) -> Result<(Arc<LoadedModel>, String)> {
    let loaded =
        project.leading_version(name).await.map_err(|problem| problem.in_field("model"))?;
    match project.keeping(name).await? {
        Some(keeping) if keeping.rows => Ok((loaded, keeping.id)),
        _ => {
            let detail = format!(
                "`{name}` does not keep its rows. Turn that on with `\"rows\": true` in \
                 `PUT /v1/models/{name}/monitoring`; it holds for the predictions made from then on."
            );
            Err(Problem::new(Code::Conflict, detail).in_field("model"))
        }
    }
}

/// Refuses a model that keeps no rows. Unless the request or a base says otherwise, the columns
/// are read as the model's own were.
pub(super) async fn prepare(
    project: &Project,
    name: &str,
    upload: &mut UploadRequest,
) -> Result<()> {
    let ((loaded, _), options) = (kept_by(project, name).await?, &mut upload.options);
    options.totals_row.get_or_insert(false);
    if upload.extends.is_some() {
        return Ok(());
    }
    upload.name.get_or_insert_with(|| make_name(&format!("{name}-live")));
    if options.columns.is_none() && options.types.is_none() {
        let columns = serde_json::to_string(&column_options(&loaded.model));
        options.columns = Some(columns.map_err(Problem::internal)?);
    }
    Ok(())
}

/// Kept numbers are bare, and in the model's units. The next version must know those, to read `2 lb`.
pub(super) async fn restore_units(
    project: &Project,
    name: &str,
    new: &mut NewDataset,
) -> Result<()> {
    let trained = &project.leading_version(name).await?.model.read_as;
    let Description { columns, read_as, .. } = &mut new.description;
    for column in columns.iter().filter(|column| column.kind == ColumnType::Number) {
        read_as.units.extend(
            trained.units.get(&column.name).map(|unit| (column.name.clone(), unit.clone())),
        );
    }
    Ok(())
}

pub(super) async fn send(project: &Project, name: &str, feed: &mut Feed) -> Result<()> {
    let (loaded, id) = kept_by(project, name).await?;
    let needs_outcome = needed_target(&loaded.model).is_some();
    let mut writer = RowWriter::new(&loaded.model, &id)?;
    let segments = project.segments_of_rows(name, needs_outcome).await?;
    for segment in &segments {
        let (inputs, records) = project.read_segment(segment).await?;
        writer = blocking(move || writer.survey(&inputs, &records).map(|()| writer)).await?;
    }
    for segment in segments {
        let (inputs, records) = project.read_segment(&segment).await?;
        let bytes;
        (bytes, writer) = blocking(move || Ok((writer.add(&inputs, &records)?, writer))).await?;
        if !bytes.is_empty() {
            feed.send(bytes.into()).await;
        }
    }
    if writer.rows() == 0 {
        let lacking = if needs_outcome { "row that has an outcome" } else { "row" };
        let detail =
            format!("`{name}` has no kept {lacking} yet, and a dataset needs at least one.");
        return Err(Problem::new(Code::UnsuitableData, detail).in_field("model"));
    }
    feed.send(writer.finish()?.into()).await;
    Ok(())
}
