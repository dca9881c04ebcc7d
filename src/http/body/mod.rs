//! A request's body: unpacked, taken out of its form, and kept in memory or on disk.

mod encoding;
mod multipart;
mod receiver;

use std::{fs::File, io::Write, sync::Arc, time::Duration};

use axum::{body::HttpBody, extract::Request, http::header};
use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt};
use tokio::sync::OwnedSemaphorePermit;

use self::encoding::{content_coding, damaged, decoded};
use self::receiver::PartialBody;
pub(super) use self::receiver::Receiver;
use super::app::App;
use crate::{
    problem::Result,
    store::blocking,
    table::{FileSource, map_file},
};

/// A larger body waits on disk.
const IN_MEMORY_BYTES: u64 = 4 << 20;
/// A connection's own buffers are about this large, so bodies up to it are not counted.
const CHUNK_BYTES: usize = 256 << 10;

/// A body that has arrived in full. It has held no thread and no slot, however slow its sender.
pub(super) enum Received {
    /// With its share of the memory for bodies.
    Memory(Bytes, #[expect(dead_code, reason = "it is only held")] Option<OwnedSemaphorePermit>),
    Disk(File),
}

impl Receiver {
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
            Some(coding) => Self::new(decoded(sent, coding), None, limit, Duration::MAX),
            None => Ok(sent),
        }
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
        let mut file = Self::new(
            multipart::file_in(body, content_type, Arc::clone(&file_name)),
            length,
            limit,
            Duration::MAX,
        )?;
        file.file_name = Some(file_name);
        Ok(file)
    }

    pub async fn whole(self, app: &App) -> Result<Received> {
        let expected = self.length.unwrap_or(IN_MEMORY_BYTES);
        let share = (expected > CHUNK_BYTES as u64 && expected <= IN_MEMORY_BYTES)
            .then(|| app.body_memory.clone().try_acquire_many_owned(expected as u32).ok())
            .flatten();
        let most = if share.is_some() { expected } else { CHUNK_BYTES as u64 };
        let PartialBody { start, rest } = self.start(most).await?;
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
    pub fn source(&self) -> Result<FileSource<'static>> {
        match self {
            Self::Memory(bytes, _) => Ok(FileSource::Held(bytes.clone())),
            Self::Disk(file) => FileSource::of_file(file),
        }
    }
}
