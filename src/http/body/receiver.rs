//! Receiving bytes within limits of size and time, and handing them to a blocking reader.

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use bytes::Bytes;
use bytesize::ByteSize;
use futures_util::{FutureExt, TryStreamExt, stream::BoxStream};
use tokio::{
    sync::mpsc,
    time::{Instant, timeout},
};

use crate::{
    ingest::ChunkReader,
    problem::{Code, Problem, Result},
};

/// A sender that averages less than this, beyond the first timeout's worth, is given up on.
const LEAST_BYTES_PER_SECOND: f64 = 1024.0;

pub type Chunks = BoxStream<'static, Result<Bytes>>;

/// A body that is still arriving.
pub struct Receiver {
    chunks: Chunks,
    /// What the sender declared, if anything.
    pub length: Option<u64>,
    /// A multipart file's name. It is known once the first bytes are.
    pub file_name: Option<Arc<OnceLock<String>>>,
    limit: u64,
    stall_limit: Duration,
    received: u64,
    waited: Duration,
}

/// A body whose start has arrived.
pub struct PartialBody {
    pub start: Bytes,
    /// `None` if the start is all of it.
    pub rest: Option<Receiver>,
}

impl Receiver {
    pub fn new(
        chunks: Chunks,
        length: Option<u64>,
        limit: u64,
        stall_limit: Duration,
    ) -> Result<Self> {
        let (received, waited) = (0, Duration::ZERO);
        let receiver =
            Self { chunks, length, file_name: None, limit, stall_limit, received, waited };
        receiver.check_size(length.unwrap_or_default())?;
        Ok(receiver)
    }

    pub async fn next(&mut self) -> Result<Option<Bytes>> {
        // Most small bodies arrive with their heads, and need no timer.
        let chunk = match self.chunks.try_next().now_or_never() {
            Some(chunk) => chunk?,
            None => self.wait_for_chunk().await?,
        };
        self.received += chunk.as_ref().map_or(0, Bytes::len) as u64;
        self.check_size(self.received)?;
        Ok(chunk)
    }

    async fn wait_for_chunk(&mut self) -> Result<Option<Bytes>> {
        let earned = Duration::from_secs_f64(self.received as f64 / LEAST_BYTES_PER_SECOND);
        let allowed = self.stall_limit.saturating_sub(self.waited.saturating_sub(earned));
        let started = Instant::now();
        let chunk = timeout(allowed, self.chunks.try_next()).await;
        self.waited += started.elapsed();
        chunk.unwrap_or_else(|_| {
            let detail = format!(
                "The body stalled after {}; nothing of it was kept.",
                ByteSize(self.received)
            );
            Err(Problem::new(Code::Timeout, detail))
        })
    }

    fn check_size(&self, bytes: u64) -> Result<()> {
        if bytes <= self.limit {
            return Ok(());
        }
        let detail = format!(
            "The body has at least {bytes} bytes, but the limit here is {}.",
            ByteSize(self.limit)
        );
        Err(Problem::new(Code::TooLarge, detail))
    }

    fn has_all(&self) -> bool {
        self.file_name.is_none() && Some(self.received) == self.length
    }

    /// Receives until the body ends or exceeds `most` bytes.
    pub async fn start(mut self, most: u64) -> Result<PartialBody> {
        let Some(first) = self.next().await? else {
            return Ok(PartialBody { start: Bytes::new(), rest: None });
        };
        if self.has_all() {
            return Ok(PartialBody { start: first, rest: None });
        }
        // A declared length is only a claim, so it reserves no more than a modest amount.
        let mut start =
            Vec::with_capacity(self.length.unwrap_or_default().min(most).min(4 << 20) as usize);
        start.extend_from_slice(&first);
        // Letting go of a chunk lets the connection read the next into the same memory.
        drop(first);
        while self.received <= most {
            match self.next().await? {
                Some(chunk) => start.extend_from_slice(&chunk),
                None => return Ok(PartialBody { start: start.into(), rest: None }),
            }
        }
        Ok(PartialBody { start: start.into(), rest: Some(self) })
    }
}

impl PartialBody {
    /// A blocking reader of the whole body. A task receives ahead of it, by a few chunks.
    pub fn into_reader(self) -> ChunkReader {
        let rest = self.rest.map(|mut receiver| {
            let (sender, rest) = mpsc::channel(8);
            tokio::spawn(async move {
                loop {
                    let next = tokio::select! {
                        next = receiver.next() => next,
                        () = sender.closed() => break,
                    };
                    let is_last = !matches!(next, Ok(Some(_)));
                    if sender.send(next).await.is_err() || is_last {
                        break;
                    }
                }
            });
            rest
        });
        ChunkReader::new(self.start, rest)
    }
}
