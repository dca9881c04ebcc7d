//! Files as request bodies, read while they are sent.

use std::{
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
};

use futures_util::stream;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use reqwest::{
    Body, RequestBuilder,
    header::CONTENT_LENGTH,
    multipart::{Form, Part},
};

use super::failure::{Failure, Result};

const CHUNK_BYTES: usize = 256 << 10;

/// Makes `files` the body of `request`: one file raw, several as a form. `-` is standard input.
pub fn attach(request: RequestBuilder, files: &[PathBuf]) -> Result<RequestBuilder> {
    let mut sources =
        files.iter().map(|path| FileToSend::open(path)).collect::<Result<Vec<_>>>()?;
    let bar = progress_bar(sources.iter().map(|source| source.length).sum());
    if sources.len() == 1 {
        let source = sources.remove(0);
        return Ok(match source.length {
            Some(length) => request.header(CONTENT_LENGTH, length),
            None => request,
        }
        .body(source.into_body(&bar)));
    }
    let form = sources.into_iter().zip(files).fold(Form::new(), |form, (source, path)| {
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        form.part("file", Part::stream(source.into_body(&bar)).file_name(name))
    });
    Ok(request.multipart(form))
}

struct FileToSend {
    reader: Box<dyn Read + Send>,
    /// Unknown for a pipe.
    length: Option<u64>,
}

impl FileToSend {
    fn open(path: &Path) -> Result<Self> {
        if path == Path::new("-") {
            return Ok(Self { reader: Box::new(io::stdin()), length: None });
        }
        let unreadable = |cause| Failure::local(format_args!("read {}", path.display()), cause);
        let file = File::open(path).map_err(unreadable)?;
        let metadata = file.metadata().map_err(unreadable)?;
        if metadata.is_dir() {
            return Err(unreadable(io::ErrorKind::IsADirectory.into()));
        }
        Ok(Self { reader: Box::new(file), length: metadata.is_file().then_some(metadata.len()) })
    }

    fn into_body(self, bar: &ProgressBar) -> Body {
        Body::wrap_stream(stream::try_unfold(bar.wrap_read(self.reader), |mut reader| async {
            tokio::task::spawn_blocking(move || {
                let mut chunk = Vec::with_capacity(CHUNK_BYTES);
                reader.by_ref().take(CHUNK_BYTES as u64).read_to_end(&mut chunk)?;
                io::Result::Ok((!chunk.is_empty()).then_some((chunk, reader)))
            })
            .await?
        }))
    }
}

/// Draws on standard error if that is a terminal, and clears itself when the body is dropped.
fn progress_bar(bytes: Option<u64>) -> ProgressBar {
    let (bar, template) = match bytes {
        Some(bytes) => (ProgressBar::new(bytes), "sending {bar:30} {bytes} of {total_bytes}"),
        None => (ProgressBar::no_length(), "sending {bytes}"),
    };
    let style = ProgressStyle::with_template(template).expect("the templates are valid");
    bar.with_style(style).with_finish(ProgressFinish::AndClear)
}
