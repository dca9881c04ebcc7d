//! Predicting from a body in memory: the steps that all protocols share.

use std::sync::Arc;

use axum::response::Response;

use super::{App, access::Caller, extract::without_bom};
use crate::{
    compute::Context,
    model::{PredictOptions, Predictions},
    problem::{Result, Warning},
    store::{LoadedModel, ModelRef, Scope},
    table::Table,
};

pub(super) fn is_json(body: &[u8]) -> bool {
    matches!(without_bom(body).trim_ascii_start().first(), Some(b'{' | b'['))
}

/// Whether a body of JSON or tensors is parsed too quickly to be worth handing to another thread.
pub(super) fn is_quickly_read(body: &[u8]) -> bool {
    body.len() <= 512 << 10
}

/// A request, once read.
pub(super) struct Question<W> {
    /// From the model's `reader`, like `warnings`.
    pub table: Table,
    pub warnings: Vec<Warning>,
    pub options: PredictOptions,
    pub write: W,
}

/// Makes a protocol's answer.
pub(super) trait Write:
    FnOnce(&LoadedModel, &Predictions<'_>) -> Result<Response> + Send + 'static
{
}

impl<W: FnOnce(&LoadedModel, &Predictions<'_>) -> Result<Response> + Send + 'static> Write for W {}

impl<W: Write> Question<W> {
    fn answer(self, loaded: &LoadedModel, context: &Context) -> Result<Response> {
        let mut predictions = loaded.model.predict(&self.table, &self.options, context)?;
        predictions.warnings.splice(..0, self.warnings);
        (self.write)(loaded, &predictions)
    }
}

impl App {
    /// The model that `reference` stands for. One in memory needs no call to the database.
    pub(super) async fn model(
        &self,
        caller: Caller,
        reference: ModelRef<'_>,
    ) -> Result<Arc<LoadedModel>> {
        match self.store.model_in_memory(reference) {
            Some(loaded) => Ok(loaded),
            None => Box::pin(self.store.load_model(reference, caller.scope >= Scope::Train)).await,
        }
    }

    /// Reads a request, predicts and answers: on this thread as far as that is quick, and the rest
    /// elsewhere.
    pub(super) async fn predict_in_memory<W: Write>(
        self: &Arc<Self>,
        loaded: Arc<LoadedModel>,
        is_quickly_read: bool,
        read: impl FnOnce(&App, &LoadedModel) -> Result<Question<W>> + Send + 'static,
    ) -> Result<Response> {
        if !is_quickly_read {
            let app = self.clone();
            let work = move |context: &Context| read(&app, &loaded)?.answer(&loaded, context);
            return Box::pin(self.compute(work)).await;
        }
        let question = read(self, &loaded)?;
        if loaded.model.is_quick(&question.table, &question.options) {
            return question.answer(&loaded, &self.inline_context);
        }
        Box::pin(self.compute(move |context| question.answer(&loaded, context))).await
    }
}
