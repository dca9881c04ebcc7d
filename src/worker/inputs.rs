//! A job's request with its tables open.

use std::sync::Arc;

use crate::{
    problem::Result,
    store::{self, OpenTable, Store},
    train::{self, Inputs, Outline, Request},
};

struct Opened {
    dataset: store::Dataset,
    open: Arc<OpenTable>,
}

impl Opened {
    async fn new(store: &Store, reference: &str) -> Result<Self> {
        let dataset = store.dataset(reference).await?;
        Ok(Self { open: store.open_table(&dataset).await?, dataset })
    }

    fn view(&self) -> train::Dataset<'_> {
        train::Dataset { table: &self.open.table, description: &self.dataset.description }
    }
}

pub struct JobInputs {
    request: Request,
    dataset: Opened,
    validation: Option<Opened>,
}

impl JobInputs {
    pub async fn open(store: &Store, request: &Request) -> Result<Self> {
        let dataset = Opened::new(store, &request.dataset).await?;
        let validation = match request.validation_dataset() {
            Some(reference) => Some(Opened::new(store, reference).await?),
            None => None,
        };
        Ok(Self { request: request.clone(), dataset, validation })
    }

    pub fn view(&self) -> Inputs<'_> {
        let validation = self.validation.as_ref().map(Opened::view);
        Inputs { request: &self.request, dataset: self.dataset.view(), validation }
    }

    pub(super) fn outline(&self, threads: usize) -> Result<Outline> {
        let Inputs { request, dataset, validation } = self.view();
        let validation = validation.map(|validation| validation.description);
        train::check(request, dataset.description, validation, threads)
    }
}
