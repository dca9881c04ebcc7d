//! An answer that is being written: in memory while it is small, and on disk beyond that.
//!
//! An answer is complete before its first byte is sent. So a failure part-way is an ordinary error
//! and never half an answer, and a client that is slow to read holds no thread and little memory.

use std::{
    fs::File,
    io::{Read, Seek, SeekFrom, Write},
    ops::Range,
};

use axum::{
    body::{Body, HttpBody, to_bytes},
    http::header,
    response::Response,
};
use bytesize::ByteSize;
use futures_util::stream;

use super::reply::{BINARY, reply};
use crate::{
    problem::{Code, Problem, Result},
    store::blocking,
    table::Limits,
};

/// A larger answer waits on disk.
pub(super) const IN_MEMORY_BYTES: usize = 1 << 20;
const CHUNK_BYTES: usize = 256 << 10;

/// Its numbered sections may be written in any order, and each in several runs. That lets every
/// batch of rows add to each of an answer's lists.
pub(super) struct Spool<'a> {
    pub limits: &'a Limits,
    file: Option<File>,
    /// What follows the file's bytes.
    buffer: Vec<u8>,
    on_disk: u64,
    /// Each run's section and start, in the order of writing.
    runs: Vec<(usize, u64)>,
}

impl<'a> Spool<'a> {
    pub fn new(limits: &'a Limits) -> Self {
        Self { limits, file: None, buffer: Vec::with_capacity(256), on_disk: 0, runs: Vec::new() }
    }

    /// The bytes of all sections so far.
    pub fn length(&self) -> u64 {
        self.on_disk + self.buffer.len() as u64
    }

    /// A buffer to append the next bytes of `section` to. It may hold earlier bytes of any section.
    pub fn section(&mut self, section: usize) -> Result<&mut Vec<u8>> {
        if self.buffer.len() > IN_MEMORY_BYTES {
            self.spill()?;
        }
        if self.runs.last().is_none_or(|run| run.0 != section) {
            self.runs.push((section, self.length()));
        }
        Ok(&mut self.buffer)
    }

    fn spill(&mut self) -> Result<()> {
        // A few kilobytes of packed rows can ask a model of many classes for terabytes.
        let limit = self.limits.bytes.saturating_mul(4).max(1 << 30);
        if self.length() > limit {
            let detail = format!(
                "The answer is larger than the limit of {}. Send the rows in parts.",
                ByteSize(limit)
            );
            return Err(Problem::new(Code::TooLarge, detail));
        }
        let file = match &mut self.file {
            Some(file) => file,
            None => self.file.insert(tempfile::tempfile_in(&self.limits.scratch)?),
        };
        file.write_all(&self.buffer)?;
        self.on_disk = self.length();
        self.buffer.clear();
        Ok(())
    }

    /// The sections, in the order of their numbers.
    pub fn into_response(mut self, content_type: &'static str) -> Result<Response> {
        let length = self.length();
        if length > IN_MEMORY_BYTES as u64 {
            self.spill()?;
        } else if self.runs.is_sorted() {
            return Ok(reply(content_type, self.buffer));
        }
        let ends = self.runs.iter().skip(1).map(|run| run.1).chain([length]);
        let mut runs: Vec<_> = self.runs.iter().zip(ends).collect();
        runs.sort_unstable();
        let ranges = runs.into_iter().map(|(&(_, start), end)| start..end);
        let Some(file) = self.file else {
            let part = |range: Range<u64>| &self.buffer[range.start as usize..range.end as usize];
            return Ok(reply(content_type, ranges.map(part).collect::<Vec<_>>().concat()));
        };
        Ok(ranges_reply(content_type, file, ranges.collect()))
    }
}

/// For answers that were made in memory, so that unread ones do not stay there.
pub(super) async fn spool_if_large(response: Response, limits: &Limits) -> Result<Response> {
    if response.body().size_hint().lower() <= IN_MEMORY_BYTES as u64 {
        return Ok(response);
    }
    let ((mut head, body), scratch) = (response.into_parts(), limits.scratch.clone());
    let bytes = to_bytes(body, usize::MAX).await.map_err(Problem::internal)?;
    let written = blocking(move || {
        let write = |mut file: File| file.write_all(&bytes).map(|()| file);
        let file = tempfile::tempfile_in(scratch).and_then(write);
        Ok((file, bytes))
    });
    let (file, bytes) = written.await?;
    head.headers.insert(header::CONTENT_LENGTH, bytes.len().into());
    // On a full disk, lists and reports must still be readable, to find what can be deleted.
    let Ok(file) = file else { return Ok(Response::from_parts(head, bytes.into())) };
    Ok(Response::from_parts(head, file_reply(BINARY, file)?.into_body()))
}

/// Streams a whole file.
pub(super) fn file_reply(content_type: &'static str, file: File) -> Result<Response> {
    let whole = 0..file.metadata()?.len();
    Ok(ranges_reply(content_type, file, vec![whole]))
}

/// The length goes ahead, so that a cut cannot pass for the end.
fn ranges_reply(content_type: &'static str, file: File, ranges: Vec<Range<u64>>) -> Response {
    let length: u64 = ranges.iter().map(|range| range.end - range.start).sum();
    let chunks = ranges.into_iter().flat_map(|Range { start, end }| {
        (start..end).step_by(CHUNK_BYTES).map(move |at| (at, (end - at).min(CHUNK_BYTES as u64)))
    });
    let chunks = stream::try_unfold((file, chunks), |(mut file, mut chunks)| {
        blocking(move || {
            let Some((start, length)) = chunks.next() else { return Ok(None) };
            let mut chunk = vec![0; length as usize];
            file.seek(SeekFrom::Start(start))?;
            file.read_exact(&mut chunk)?;
            Ok(Some((chunk, (file, chunks))))
        })
    });
    let mut response = reply(content_type, Body::from_stream(chunks));
    response.headers_mut().insert(header::CONTENT_LENGTH, length.into());
    response
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn joins_each_section_in_memory_and_on_disk() {
        let limits = Limits::default();
        for run in [10, 300_000] {
            let mut spool = Spool::new(&limits);
            for (section, byte) in
                [(2, b'e'), (0, b'a'), (1, b'c'), (0, b'b'), (2, b'f'), (1, b'd')]
            {
                spool.section(section).unwrap().extend(vec![byte; run]);
            }
            let body = spool.into_response("text/plain").unwrap().into_body();
            let expected = b"abcdef".map(|byte| vec![byte; run]).concat();
            assert!(axum::body::to_bytes(body, usize::MAX).await.unwrap() == expected);
        }
    }

    #[test]
    fn refuses_an_answer_of_more_than_four_times_the_largest_file() {
        let limits = Limits { bytes: 1 << 30, ..Limits::default() };
        let mut spool = Spool { on_disk: 4 << 30, ..Spool::new(&limits) };
        spool.section(0).unwrap().push(0);
        assert_eq!(spool.into_response("text/plain").unwrap_err().code, Code::TooLarge);
    }
}
