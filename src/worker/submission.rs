//! Checking a training request before it is queued, for a caller or a schedule.

use std::sync::Arc;

use super::{JobInputs, Workers};
use crate::{
    problem::Result,
    store::{Dataset, NewJob, Project, Purpose, Work, blocking, check_name, make_name},
    train::{self, Submission},
};

impl Workers {
    /// Resolves the request's names and what it inherits, and refuses what could not be trained.
    /// `make_room` gets the bytes of the report that is read for what it inherits.
    pub async fn check<T, F: Future<Output = Result<T>>>(
        &self,
        project: &Project,
        mut submission: Submission,
        make_room: impl FnOnce(u64) -> F,
    ) -> Result<NewJob> {
        let request = &mut submission.request;
        request.model.as_deref().map_or(Ok(()), |name| check_name("model", name))?;
        let dataset = resolve(project, "dataset", &mut request.dataset).await?;
        let validation =
            match request.validation.as_mut().and_then(|validation| validation.dataset.as_mut()) {
                Some(reference) => Some(resolve(project, "validation.dataset", reference).await?),
                None => None,
            };
        let validation = validation.as_ref().map(|validation| &validation.description);
        let unnamed =
            request.task.filter(|_| request.algorithm.is_none()).map(|task| task.to_string());
        let subject =
            request.target.clone().or(unnamed).unwrap_or_else(|| request.algorithm().to_string());
        let model = request
            .model
            .get_or_insert_with(|| make_name(&format!("{}-{subject}", dataset.name)))
            .clone();
        let kept = project.kept_settings(&model, make_room).await?;
        let (request, mut outline) = submission.resolve(kept.as_ref(), |request| {
            train::check(request, &dataset.description, validation, self.settings().threads)
        })?;
        let request = Arc::new(request);
        // Only a name that has versions needs the task to be known now.
        if outline.is_provisional && kept.is_some() {
            let inputs = JobInputs::open(project, &request).await?;
            let threads = self.settings().threads;
            outline = blocking(move || inputs.view().outline(threads)).await?;
        }
        self.check_memory(outline.least_memory)?;

        let combinations: usize =
            request.search.iter().flatten().map(|(_, values)| values.len()).product();
        let cells =
            dataset.description.rows * (dataset.description.columns.len() * combinations) as u64;
        let purpose = Some(Purpose { task: outline.task, target: outline.target });
        Ok(NewJob { work: Work::Train(request), purpose, cells })
    }
}

/// Replaces `reference` by the dataset's id.
async fn resolve(project: &Project, field: &str, reference: &mut String) -> Result<Arc<Dataset>> {
    let dataset = project.dataset(reference).await.map_err(|problem| problem.in_field(field))?;
    reference.clone_from(&dataset.id);
    Ok(dataset)
}
