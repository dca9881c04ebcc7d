//! Receiving bodies within limits of size and time, and handing them to blocking readers.

use std::{
    fs::File,
    io::{self, Read, Write},
    sync::{Arc, OnceLock},
    time::Duration,
};

use async_compression::tokio::bufread::{GzipDecoder, ZlibDecoder};
use axum::{
    body::HttpBody,
    extract::Request,
    http::{HeaderMap, header},
};
use bytes::{Buf, Bytes};
use bytesize::ByteSize;
use futures_util::{
    FutureExt, StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};
use tokio::{
    io::AsyncRead,
    sync::{OwnedSemaphorePermit, mpsc},
    time::{Instant, timeout},
};
use tokio_util::io::{ReaderStream, StreamReader};

use super::{App, multipart};
use crate::{
    problem::{Code, Problem, Result},
    store::blocking,
    table::{Source, map_file},
};

/// A sender that averages less than this, beyond the first timeout's worth, is given up on.
const LEAST_BYTES_PER_SECOND: f64 = 1024.0;

/// A larger body waits on disk.
const IN_MEMORY_BYTES: u64 = 4 << 20;
/// A connection's own buffers are about this large, so bodies up to it are not counted.
const CHUNK_BYTES: usize = 256 << 10;

pub(super) type Chunks = BoxStream<'static, Result<Bytes>>;

/// A body that is still arriving.
pub(super) struct Receiver {
    chunks: Chunks,
    /// What the sender declared, if anything.
    pub length: Option<u64>,
    /// A multipart file's name. It is known once the first bytes are.
    pub file_name: Option<Arc<OnceLock<String>>>,
    limit: u64,
    patience: Duration,
    received: u64,
    waited: Duration,
}

/// A body whose start has arrived.
pub(super) struct Payload {
    pub start: Bytes,
    /// `None` if the start is all of it.
    pub rest: Option<Receiver>,
}

/// A body that has arrived in full. It has held no thread and no slot, however slow its sender.
pub(super) enum Received {
    /// With its share of the memory for bodies.
    Memory(Bytes, #[expect(dead_code, reason = "it is only held")] Option<OwnedSemaphorePermit>),
    Disk(File),
}

#[derive(Clone, Copy)]
enum Coding {
    Gzip,
    Deflate,
}

/// `Content-Encoding` is a list whose names ignore case, and `x-gzip` is `gzip` (RFC 9110, 8.4).
fn content_coding(headers: &HeaderMap) -> Result<Option<Coding>> {
    let lines = headers.get_all(header::CONTENT_ENCODING).iter();
    let names = lines.flat_map(|line| line.as_bytes().split(|&byte| byte == b','));
    let names = names.map(|name| String::from_utf8_lossy(name.trim_ascii()).to_ascii_lowercase());
    let names: Vec<String> = names.filter(|name| !matches!(&**name, "" | "identity")).collect();
    match &*names.join(", ") {
        "" => Ok(None),
        "gzip" | "x-gzip" => Ok(Some(Coding::Gzip)),
        "deflate" => Ok(Some(Coding::Deflate)),
        other => {
            let detail =
                format!("The Content-Encoding is {other:?}, but must be `gzip` or `deflate`.");
            Err(Problem::new(Code::UnsupportedFormat, detail))
        }
    }
}

fn damaged(cause: impl std::fmt::Display) -> Problem {
    Problem::new(Code::MalformedRequest, format!("The body is cut off or damaged: {cause}."))
}

impl Receiver {
    pub fn new(
        chunks: Chunks,
        length: Option<u64>,
        limit: u64,
        patience: Duration,
    ) -> Result<Self> {
        let receiver = Self {
            chunks,
            length,
            file_name: None,
            limit,
            patience,
            received: 0,
            waited: Duration::ZERO,
        };
        receiver.check_size(length.unwrap_or_default())?;
        Ok(receiver)
    }

    /// `limit` counts bytes after any `Content-Encoding` is undone.
    pub fn of_body(app: &App, request: Request, limit: u64) -> Result<Self> {
        let coding = content_coding(request.headers())?;
        let declared =
            || request.headers().get(header::CONTENT_LENGTH)?.to_str().ok()?.parse().ok();
        let length = request.body().size_hint().exact().or_else(declared);
        let chunks = request.into_body().into_data_stream().map_err(damaged);
        let sent = Self::new(chunks.boxed(), length, limit, app.settings.client_timeout)?;
        match coding.filter(|_| length != Some(0)) {
            // The inner receiver keeps the time.
            Some(coding) => Self::new(sent.decoded(coding), None, limit, Duration::MAX),
            None => Ok(sent),
        }
    }

    /// Reads to the very end, so that a further member is never dropped, nor damage overlooked.
    fn decoded(self, coding: Coding) -> Chunks {
        let sent = stream::try_unfold(self, async |mut sent| {
            Ok::<_, Problem>(sent.next().await?.map(|chunk| (chunk, sent)))
        });
        let sent = StreamReader::new(sent.boxed().fuse());
        let decoder: Box<dyn AsyncRead + Send + Unpin> = match coding {
            Coding::Gzip => {
                let mut decoder = GzipDecoder::new(sent);
                decoder.multiple_members(true);
                Box::new(decoder)
            }
            Coding::Deflate => {
                let mut decoder = ZlibDecoder::new(sent);
                decoder.multiple_members(true);
                Box::new(decoder)
            }
        };
        let unpacked = ReaderStream::with_capacity(decoder, CHUNK_BYTES / 4).then(async |chunk| {
            // One chunk can unpack to a thousand, and other requests must not wait for them all.
            tokio::task::yield_now().await;
            chunk.map_err(|error| error.downcast().unwrap_or_else(damaged))
        });
        unpacked.boxed()
    }

    /// The body, or the file in it if it is a multipart form.
    pub fn of_file(app: &App, request: Request, limit: u64) -> Result<Self> {
        let content_type = request
            .headers()
            .get(header::CONTENT_TYPE)
            .filter(|value| multipart::is_form(value))
            .cloned();
        let body = Self::of_body(app, request, limit)?;
        let Some(content_type) = content_type else { return Ok(body) };
        let (length, file_name) = (body.length, Arc::default());
        // The inner receiver keeps the time.
        let file = Self::new(
            multipart::file_in(body, content_type, Arc::clone(&file_name)),
            length,
            limit,
            Duration::MAX,
        )?;
        Ok(Self { file_name: Some(file_name), ..file })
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
        let allowed = self.patience.saturating_sub(self.waited.saturating_sub(earned));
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
    pub async fn start(mut self, most: u64) -> Result<Payload> {
        let Some(first) = self.next().await? else {
            return Ok(Payload { start: Bytes::new(), rest: None });
        };
        if self.has_all() {
            return Ok(Payload { start: first, rest: None });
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
                None => return Ok(Payload { start: start.into(), rest: None }),
            }
        }
        Ok(Payload { start: start.into(), rest: Some(self) })
    }

    pub async fn whole(self, app: &App) -> Result<Received> {
        let expected = self.length.unwrap_or(IN_MEMORY_BYTES);
        let share = (expected > CHUNK_BYTES as u64 && expected <= IN_MEMORY_BYTES)
            .then(|| app.body_memory.clone().try_acquire_many_owned(expected as u32).ok())
            .flatten();
        let most = if share.is_some() { expected } else { CHUNK_BYTES as u64 };
        let Payload { start, rest } = self.start(most).await?;
        match rest {
            None if share.is_some() || start.len() <= CHUNK_BYTES => {
                Ok(Received::Memory(start, share))
            }
            _ => {
                drop(share);
                Box::pin(Self::write_to_disk(app, start, rest)).await.map(Received::Disk)
            }
        }
    }

    async fn write_to_disk(app: &App, start: Bytes, mut rest: Option<Self>) -> Result<File> {
        let scratch = app.limits.scratch.clone();
        let mut file = blocking(move || Ok(tempfile::tempfile_in(scratch)?)).await?;
        let mut chunks = vec![start];
        while !chunks.is_empty() {
            let full = std::mem::take(&mut chunks);
            let written = blocking(move || {
                full.iter().try_for_each(|chunk| file.write_all(chunk))?;
                Ok(file)
            });
            // The next chunks arrive while these are written.
            let received = async {
                let mut bytes = 0;
                while let Some(receiver) = rest.as_mut().filter(|_| bytes < 2 * CHUNK_BYTES) {
                    let Some(chunk) = receiver.next().await? else {
                        rest = None;
                        break;
                    };
                    // Each chunk may keep a buffer of the connection's alive, however small it is.
                    bytes += chunk.len().max(CHUNK_BYTES / 8);
                    chunks.push(chunk);
                }
                Ok(())
            };
            (file, ()) = tokio::try_join!(written, received)?;
        }
        Ok(file)
    }
}

impl Received {
    pub fn in_memory(&self) -> Option<&Bytes> {
        if let Self::Memory(bytes, _) = self { Some(bytes) } else { None }
    }

    /// All of it, for a format that cannot be streamed.
    pub fn bytes(&self) -> Result<Bytes> {
        match self {
            Self::Memory(bytes, _) => Ok(bytes.clone()),
            Self::Disk(file) => Ok(Bytes::from_owner(map_file(file)?)),
        }
    }

    /// It can be read any number of times, though not by two readers at once.
    pub fn source(&self) -> Result<Source<'static>> {
        match self {
            Self::Memory(bytes, _) => Ok(Source::Held(bytes.clone())),
            Self::Disk(file) => Source::of_file(file),
        }
    }
}

impl Payload {
    /// A blocking reader of the whole body. A task receives ahead of it, by a few chunks.
    pub fn into_reader(self) -> BodyReader {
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
        BodyReader { chunk: self.start, rest }
    }
}

pub(super) struct BodyReader {
    chunk: Bytes,
    /// The end is an explicit `None`, so that a sender that vanishes is never taken for one.
    rest: Option<mpsc::Receiver<Result<Option<Bytes>>>>,
}

impl Read for BodyReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.chunk.is_empty() {
            let Some(rest) = &mut self.rest else { return Ok(0) };
            let cut_off = || Err(Problem::new(Code::MalformedRequest, "The body was cut off."));
            match rest.blocking_recv().unwrap_or_else(cut_off)? {
                Some(chunk) => self.chunk = chunk,
                None => self.rest = None,
            }
        }
        let length = buffer.len().min(self.chunk.len());
        self.chunk.copy_to_slice(&mut buffer[..length]);
        Ok(length)
    }
}
