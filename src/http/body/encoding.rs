//! Undoing a body's `Content-Encoding`.

use async_compression::tokio::bufread::{GzipDecoder, ZlibDecoder};
use axum::http::{HeaderMap, header};
use futures_util::{StreamExt, stream};
use tokio::io::AsyncRead;
use tokio_util::io::{ReaderStream, StreamReader};

use super::receiver::{Chunks, Receiver};
use crate::problem::{Code, Problem, Result};

#[derive(Clone, Copy)]
pub enum Coding {
    Gzip,
    Deflate,
}

/// `Content-Encoding` is a list whose names ignore case, and `x-gzip` is `gzip` (RFC 9110, 8.4).
pub fn content_coding(headers: &HeaderMap) -> Result<Option<Coding>> {
    if !headers.contains_key(header::CONTENT_ENCODING) {
        return Ok(None);
    }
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

pub fn damaged(cause: impl std::fmt::Display) -> Problem {
    Problem::new(Code::MalformedRequest, format!("The body is cut off or damaged: {cause}."))
}

/// Reads to the very end, so that a further member is never dropped, nor damage overlooked.
pub fn decoded(sent: Receiver, coding: Coding) -> Chunks {
    let sent = stream::try_unfold(sent, async |mut sent| {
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
    let unpacked = ReaderStream::with_capacity(decoder, 64 << 10).then(async |chunk| {
        // One chunk can unpack to a thousand, and other requests must not wait for them all.
        tokio::task::yield_now().await;
        chunk.map_err(|error| error.downcast().unwrap_or_else(damaged))
    });
    unpacked.boxed()
}
