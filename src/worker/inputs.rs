//! A job's request with its tables open.

use std::sync::Arc;

use crate::{
    problem::Result,
    store::{OpenTable, Project},
    train::{self, Inputs, Request},
};

pub struct JobInputs {
    pub request: Arc<Request>,
    dataset: Arc<OpenTable>,
    validation: Option<Arc<OpenTable>>,
}

impl JobInputs {
    pub async fn open(project: &Project, request: &Arc<Request>) -> Result<Self> {
        let dataset = project.open_table(&project.dataset_by_id(&request.dataset).await?).await?;
        let validation = match request.validation_dataset() {
            Some(id) => Some(project.open_table(&project.dataset_by_id(id).await?).await?),
            None => None,
        };
        Ok(Self { request: request.clone(), dataset, validation })
    }

    /// The name of the model, which a queued request always has.
    pub fn model(&self) -> &str {
        self.request.model.as_deref().unwrap_or_default()
    }

    pub fn view(&self) -> Inputs<'_> {
        let validation = self.validation.as_deref().map(view);
        Inputs { request: &self.request, dataset: view(&self.dataset), validation }
    }
}

pub(super) fn view(open: &OpenTable) -> train::DescribedTable<'_> {
    train::DescribedTable { table: &open.table, description: &open.dataset.description }
}
