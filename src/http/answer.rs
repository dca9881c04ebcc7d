//! From rows to a reply: the steps of predicting that all routes and protocols share.

use std::{ops::Range, sync::Arc};

use axum::response::Response;

use super::{
    App,
    body::Received,
    rows::RowSource,
    spool::{IN_MEMORY_BYTES, Spool},
};
use crate::{
    compute::Context,
    model::{AnswerColumn, PredictOptions},
    monitor::{Ids, Recording},
    problem::{Code, Result, Warning},
    store::LoadedModel,
    table::{Batch, Limits, ReadAs, Table},
};

/// JSON or tensors of at most this many bytes are parsed more quickly than a thread is woken.
const QUICKLY_READ_BYTES: usize = 512 << 10;

/// Writes answers in one format.
pub(super) trait AnswerWriter: Sized {
    /// Whether [`Self::survey`] must see every batch before any is answered.
    const SURVEYS: bool = false;

    fn survey(&mut self, _batch: &Batch, _trained: &ReadAs) {}

    /// Takes the answer to some `rows` of a table, which is a `batch` of a file if one was sent.
    /// It is called at least once.
    fn add(
        &mut self,
        batch: Option<&Batch>,
        rows: Range<usize>,
        columns: &[AnswerColumn<'_>],
        out: &mut Spool<'_>,
    ) -> Result<()>;

    fn finish(self, loaded: &LoadedModel, warnings: &[Warning], out: Spool<'_>)
    -> Result<Response>;
}

/// A request whose rows have been read whole.
pub(super) struct ParsedRequest<W> {
    /// From the model's `reader`, like `warnings`.
    pub table: Table,
    pub warnings: Vec<Warning>,
    pub ids: Option<Ids>,
    pub options: PredictOptions,
    pub writer: W,
}

impl<W: AnswerWriter + Clone> ParsedRequest<W> {
    fn is_quick(&self, loaded: &LoadedModel) -> bool {
        loaded.model.is_quick(&self.table, &self.options)
            && (self.table.rows <= 1
                || self.table.rows * loaded.model.answer_bytes(&self.options) <= IN_MEMORY_BYTES)
    }

    fn answer(&self, app: &App, loaded: &LoadedModel, context: &Context) -> Result<Response> {
        let (mut writer, mut out) = (self.writer.clone(), Spool::new(&app.limits));
        let add = &mut |rows, columns: &[_]| writer.add(None, rows, columns, &mut out);
        let mut recording = Recording::new(&loaded.monitor, &loaded.model);
        let mut warnings = recording.predict_whole(
            (&self.table, self.ids.as_ref()),
            &self.options,
            context,
            add,
        )?;
        warnings.splice(..0, self.warnings.iter().cloned());
        let response = writer.finish(loaded, &warnings, out)?;
        recording.finish();
        Ok(response)
    }
}

impl App {
    /// Answers a body that `parse` reads whole: on this thread as far as that is quick, and the
    /// rest elsewhere. If it `is_monitored`, a failure counts among the model's errors.
    pub(super) async fn predict_parsed<W: AnswerWriter + Clone + Send + Sync + 'static>(
        self: &Arc<Self>,
        loaded: Arc<LoadedModel>,
        body: Received,
        is_monitored: bool,
        parse: impl Fn(&[u8], &LoadedModel, &Limits) -> Result<ParsedRequest<W>> + Send + Sync + 'static,
    ) -> Result<Response> {
        let short = body.in_memory().filter(|bytes| bytes.len() <= QUICKLY_READ_BYTES);
        let outcome = match short.map(|bytes| parse(bytes, &loaded, &self.inline_limits)) {
            Some(Ok(request)) if request.is_quick(&loaded) => {
                request.answer(self, &loaded, &self.inline_context)
            }
            Some(Ok(request)) => {
                let (queue, loaded) = (queue_of(&loaded, &request.options), loaded.clone());
                Box::pin(
                    self.compute(&queue, move |app, context| request.answer(app, &loaded, context)),
                )
                .await
            }
            Some(Err(problem)) if problem.code != Code::Overloaded => Err(problem),
            _ => {
                let (queue, loaded) = (&loaded.qualified_name, loaded.clone());
                Box::pin(self.compute(queue, move |app, context| {
                    // The turn at the memory ends here, since a table is smaller than its cells.
                    let request = parse(&body.bytes()?, &loaded, &app.limits_for(context))?;
                    request.answer(app, &loaded, context)
                }))
                .await
            }
        };
        if outcome.is_err() && is_monitored {
            loaded.monitor.count_error();
        }
        outcome
    }

    /// Answers a file or a dataset of any size, whose rows stream through the model.
    pub(super) async fn predict_rows<W: AnswerWriter + 'static>(
        self: &Arc<Self>,
        loaded: Arc<LoadedModel>,
        source: RowSource,
        options: PredictOptions,
        new_writer: impl Fn(&LoadedModel) -> W + Send + Sync + 'static,
    ) -> Result<Response> {
        let (queue, monitor) = (queue_of(&loaded, &options), loaded.monitor.clone());
        let answer = self.compute(&queue, move |app, context| {
            let (mut writer, mut out) = (new_writer(&loaded), Spool::new(&app.limits));
            let (limits, mut noticed) = (app.limits_for(context), Vec::new());
            let keeps_columns = options.keep_columns != Some(false);
            if W::SURVEYS && keeps_columns {
                source.stream(&loaded.reader, &limits, &mut |batch| {
                    writer.survey(&batch, &loaded.model.read_as);
                    context.check()
                })?;
            }
            let mut recording = Recording::new(&loaded.monitor, &loaded.model)
                .of_training_data(matches!(source, RowSource::Training(_)));
            let mut warnings = source.stream(&loaded.reader, &limits, &mut |batch| {
                let own = keeps_columns.then_some(&batch);
                let add = &mut |rows, columns: &[_]| writer.add(own, rows, columns, &mut out);
                recording.predict_batch(&batch, &options, context, &mut noticed, add)
            })?;
            warnings.append(&mut noticed);
            let response = writer.finish(&loaded, &warnings, out)?;
            recording.finish();
            Ok(response)
        });
        let outcome = answer.await;
        if outcome.is_err() && options.is_monitored() {
            monitor.count_error();
        }
        outcome
    }
}

/// Explanations cost far more than predictions, so they wait apart from them.
fn queue_of(loaded: &LoadedModel, options: &PredictOptions) -> String {
    [&*loaded.qualified_name, if options.explain == Some(true) { " explained" } else { "" }]
        .concat()
}
