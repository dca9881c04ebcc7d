//! Handing bytes or rows to the thread that reads them, and telling how far they have come.

use bytes::Bytes;
use bytesize::ByteSize;
use tokio::sync::mpsc;

use super::failed;
use crate::{
    compute::Context,
    ingest::ChunkReader,
    problem::{Problem, Result},
    table::{Cell, FieldType, MAX_ROW_BYTES, TypedBatch, TypedFormat, TypedWriter},
};

/// The share of an import's progress that fetching stands for.
const FETCHING: f64 = 0.8;

/// Rows are handed on in batches of about this size, which take a millisecond or two to encode.
const BATCH_BYTES: usize = 512 << 10;

pub(super) struct Feed {
    sender: mpsc::Sender<Result<Option<Bytes>>>,
    context: Context,
    /// How many bytes of a file or rows of a query are to come, if that is known or estimated.
    pub expected: Option<u64>,
    bytes: u64,
}

impl Feed {
    pub fn new(context: Context) -> (Self, ChunkReader) {
        let (sender, chunks) = mpsc::channel(8);
        context.set_stage("fetching");
        let reader = ChunkReader::new(Bytes::new(), Some(chunks));
        (Self { sender, context, expected: None, bytes: 0 }, reader)
    }

    /// Sends the next bytes of a file.
    pub async fn send(&mut self, chunk: Bytes) {
        self.bytes += chunk.len() as u64;
        self.advance(self.bytes);
        self.pass_on(Some(chunk)).await;
    }

    pub async fn end(&self) {
        self.context.set_stage("reading");
        self.context.advance(FETCHING);
        self.pass_on(None).await;
    }

    fn advance(&self, done: u64) {
        if let Some(expected) = self.expected {
            self.context.advance(FETCHING * (done as f64 / expected.max(1) as f64).min(1.0));
        }
    }

    async fn pass_on(&self, chunk: Option<Bytes>) {
        // A reader that has stopped has a refusal on its way, which ends the import.
        if self.sender.send(Ok(chunk)).await.is_err() {
            std::future::pending::<()>().await;
        }
    }
}

/// Sends a table's rows as an Arrow stream.
pub(super) struct RowFeed<'a> {
    feed: &'a mut Feed,
    writer: TypedWriter,
    batch: TypedBatch,
    batch_rows: usize,
    batch_bytes: usize,
    rows: u64,
}

impl<'a> RowFeed<'a> {
    pub fn new(feed: &'a mut Feed, columns: Vec<(String, FieldType)>) -> Result<Self> {
        let (names, kinds) = columns.into_iter().unzip();
        let writer = TypedWriter::new(TypedFormat::ArrowStream, names, kinds)?;
        Ok(Self { feed, batch: writer.batch(0), writer, batch_rows: 0, batch_bytes: 0, rows: 0 })
    }

    #[inline]
    pub fn push(&mut self, column: usize, cell: Cell<'_>) {
        self.batch_bytes += 8 + if let Cell::Text(text) = cell { text.len() } else { 0 };
        if !self.is_overfull() {
            self.batch.push(column, cell);
        }
    }

    /// A float has 53 bits, so a longer integer goes as its digits.
    pub fn push_integer(&mut self, column: usize, value: i64) {
        match value.unsigned_abs() >> f64::MANTISSA_DIGITS {
            0 => self.push(column, Cell::Number(value as f64)),
            _ => self.push(column, Cell::Text(itoa::Buffer::new().format(value))),
        }
    }

    /// Takes the number that the database shows: 0.1, and not 0.10000000149.
    pub fn push_float32(&mut self, column: usize, value: f32) {
        let shown = zmij::Buffer::new().format(value).parse();
        self.push(column, Cell::Number(shown.unwrap_or(value.into())));
    }

    /// Bytes that are no text, such as a UUID's, become hexadecimal.
    pub fn push_bytes(&mut self, column: usize, bytes: &[u8]) {
        let is_text = |text: &&str| !text.bytes().any(|byte| byte < b'\t');
        match str::from_utf8(bytes).ok().filter(is_text) {
            Some(text) => self.push(column, Cell::Text(text)),
            None => {
                // More than this is refused in any case.
                let bytes = &bytes[..bytes.len().min(MAX_ROW_BYTES)];
                let digits: String = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
                self.push(column, Cell::Text(&format!("\\x{digits}")));
            }
        }
    }

    /// A batch is sent as soon as it is full, so only its last row can take it this far.
    fn is_overfull(&self) -> bool {
        self.batch_bytes > BATCH_BYTES + MAX_ROW_BYTES
    }

    pub async fn end_row(&mut self) -> Result<()> {
        self.rows += 1;
        if self.is_overfull() {
            let detail = format!(
                "A row is larger than the limit of {}. Leave its large columns out of the query.",
                ByteSize(MAX_ROW_BYTES as u64)
            );
            return Err(failed("query", detail).in_row(self.rows));
        }
        self.batch_rows += 1;
        if self.batch_bytes >= BATCH_BYTES { self.flush().await } else { Ok(()) }
    }

    async fn flush(&mut self) -> Result<()> {
        let (next, mut bytes) = (self.writer.batch(self.batch_rows), Vec::new());
        self.writer.write(std::mem::replace(&mut self.batch, next), &mut bytes)?;
        (self.batch_rows, self.batch_bytes) = (0, 0);
        self.feed.context.monitor().count_rows(self.rows);
        self.feed.advance(self.rows);
        self.feed.pass_on(Some(bytes.into())).await;
        // Rows may arrive without a pause, and this thread also serves predictions.
        tokio::task::yield_now().await;
        Ok(())
    }

    pub async fn finish(mut self) -> Result<()> {
        if self.rows == 0 {
            return Err(no_rows());
        }
        self.flush().await?;
        self.feed.pass_on(Some(self.writer.finish()?.into())).await;
        Ok(())
    }
}

pub(super) fn no_rows() -> Problem {
    failed("query", "The query gave no rows, and a dataset needs at least one.")
}
