//! The file inside a `multipart/form-data` body.

use std::sync::{
    Arc, OnceLock,
    atomic::{AtomicUsize, Ordering},
};

use axum::{
    body::Body,
    extract::{DefaultBodyLimit, FromRequest, Multipart, Request, multipart::MultipartError},
    http::{HeaderValue, header},
};
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use tokio::sync::mpsc;

use super::receiver::{Chunks, Receiver};
use crate::{
    problem::{Code, Problem, Result},
    table::is_wav,
};

/// The parser holds bytes in memory while it looks for a boundary or the end of a part's head.
const MOST_UNPARSED_BYTES: usize = 4 << 20;

/// Enough of a part to know a WAV file by.
const SIGNATURE_BYTES: usize = 12;

pub(super) fn is_form(content_type: &HeaderValue) -> bool {
    const FORM: &[u8] = b"multipart/form-data";
    content_type.as_bytes().get(..FORM.len()).is_some_and(|start| start.eq_ignore_ascii_case(FORM))
}

/// The bytes of the form's one file, or of its several WAV files one after another.
pub(super) fn file_in(
    body: Receiver,
    content_type: HeaderValue,
    file_name: Arc<OnceLock<String>>,
) -> Chunks {
    let (sender, mut chunks) = mpsc::channel(1);
    // A part borrows its form, so the two stay together in a task.
    tokio::spawn(async move {
        tokio::select! {
            ending = send_parts(body, content_type, &file_name, &sender) => drop(sender.send(ending.map(|()| None)).await),
            () = sender.closed() => {}
        }
    });
    let cut_off = || Err(malformed("it ends too soon"));
    stream::poll_fn(move |context| {
        chunks.poll_recv(context).map(|next| next.unwrap_or_else(cut_off).transpose())
    })
    .boxed()
}

async fn send_parts(
    body: Receiver,
    content_type: HeaderValue,
    file_name: &OnceLock<String>,
    sender: &mpsc::Sender<Result<Option<Bytes>>>,
) -> Result<()> {
    let unparsed = Arc::new(AtomicUsize::new(0));
    let mut form = parser(body, content_type, unparsed.clone()).await?;
    let send = async |chunk: Bytes| {
        unparsed.store(0, Ordering::Relaxed);
        // If nobody listens any more, the task is about to be stopped.
        let _ = sender.send(Ok(Some(chunk))).await;
    };
    let (mut files, mut all_wav) = (0, true);
    while let Some(mut part) = form.next_field().await.map_err(unreadable)? {
        if part.file_name().is_none() && part.name() != Some("file") {
            let name = part.name().unwrap_or_default();
            let detail = format!(
                "The form has a field `{name}`, but may hold only the file. Options go in the query string."
            );
            return Err(Problem::new(Code::InvalidField, detail).in_field(name));
        }
        if let Some(name) = part.file_name() {
            file_name.get_or_init(|| name.to_owned());
        }
        let mut signature = Vec::new();
        while signature.len() < SIGNATURE_BYTES
            && let Some(chunk) = part.chunk().await.map_err(unreadable)?
        {
            signature.extend_from_slice(&chunk);
        }
        (files, all_wav) = (files + 1, all_wav && is_wav(&signature));
        if files > 1 && !all_wav {
            let detail = "The form has several files, which only WAV recordings may be. Send one table, and add another's rows with `extends`.";
            return Err(Problem::new(Code::UnreadableFile, detail));
        }
        send(signature.into()).await;
        while let Some(chunk) = part.chunk().await.map_err(unreadable)? {
            send(chunk).await;
        }
    }
    if files == 0 { Err(malformed("it holds no file")) } else { Ok(()) }
}

async fn parser(
    body: Receiver,
    content_type: HeaderValue,
    unparsed: Arc<AtomicUsize>,
) -> Result<Multipart> {
    let chunks = stream::try_unfold((body, unparsed), async |(mut body, unparsed)| {
        // The parser takes all that is ready before it parses any, so it is given one chunk at a time.
        tokio::task::yield_now().await;
        let Some(chunk) = body.next().await? else { return Ok(None) };
        if unparsed.fetch_add(chunk.len(), Ordering::Relaxed) > MOST_UNPARSED_BYTES {
            return Err(malformed("its boundary was not found"));
        }
        Ok(Some((chunk, (body, unparsed))))
    });
    let mut request = Request::new(Body::from_stream(chunks));
    request.headers_mut().insert(header::CONTENT_TYPE, content_type);
    DefaultBodyLimit::disable().apply(&mut request);
    Multipart::from_request(request, &())
        .await
        .map_err(|_| malformed("its Content-Type names no boundary"))
}

/// A problem with the body itself, such as its size, comes out as it went in.
fn unreadable(error: MultipartError) -> Problem {
    Problem::behind(&error).unwrap_or_else(|| malformed(&error.body_text()))
}

fn malformed(why: &str) -> Problem {
    Problem::new(Code::MalformedRequest, format!("The multipart form could not be read: {why}."))
}
