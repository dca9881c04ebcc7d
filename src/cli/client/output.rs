//! Where results go. A download is gathered in a temporary file and handed over only when whole,
//! so that a failure part-way never leaves something that looks complete.

use std::{
    fs::{self, File},
    io::{self, IsTerminal, Read, Seek, Write},
    path::{Path, PathBuf},
};

use reqwest::Response;
use tempfile::NamedTempFile;

use super::{
    failure::{Failure, Result},
    text,
};

/// Writes `text` and a line end to standard output.
pub fn print(text: &str) -> Result<()> {
    writeln!(io::stdout(), "{text}").map_err(Failure::of_output)
}

pub enum Destination {
    /// A regular file, replaced in one step by its neighbour `partial`.
    File {
        path: PathBuf,
        partial: NamedTempFile,
    },
    /// A device or named pipe, which must not be replaced.
    Special(File),
    Stdout,
}

impl Destination {
    /// Called before the request, so that a path that cannot be written wastes no work.
    pub fn open(path: Option<&Path>) -> Result<Self> {
        match path.filter(|path| *path != Path::new("-")) {
            None => Ok(Self::Stdout),
            Some(path) => Self::at(path)
                .map_err(|cause| Failure::local(format_args!("write {}", path.display()), cause)),
        }
    }

    fn at(path: &Path) -> io::Result<Self> {
        let existing = fs::metadata(path).ok();
        let path = match &existing {
            Some(found) if !found.is_file() => return File::create(path).map(Self::Special),
            // Write through a symbolic link, as a shell's `>` does.
            Some(_) => fs::canonicalize(path)?,
            None => std::path::absolute(path)?,
        };
        let partial = tempfile::Builder::new()
            .prefix(".fitd-")
            .suffix(".partial")
            .make_in(path.parent().unwrap_or(&path), |path| File::create_new(path))?;
        if let Some(existing) = existing {
            partial.as_file().set_permissions(existing.permissions())?;
        }
        Ok(Self::File { path, partial })
    }

    /// Stores the body of `response`. A terminal gets what `preview` makes of it instead.
    pub async fn receive(
        self,
        response: Response,
        preview: impl FnOnce(File) -> io::Result<String>,
    ) -> Result<()> {
        match self {
            Self::File { path, mut partial } => {
                gather(response, partial.as_file_mut()).await?;
                partial.as_file().sync_all().map_err(Failure::of_output)?;
                partial.persist(path).map(drop).map_err(|failed| Failure::of_output(failed.error))
            }
            Self::Special(mut special) => copy(spool(response).await?, &mut special),
            Self::Stdout if io::stdout().is_terminal() => {
                let shown = preview(spool(response).await?);
                print(&shown.map_err(|cause| Failure::local("show the answer", cause))?)
            }
            Self::Stdout => copy(spool(response).await?, &mut io::stdout().lock()),
        }
    }
}

/// The preview of what is not meant for reading.
pub fn no_preview(_: File) -> io::Result<String> {
    Err(io::Error::other("it is a file, so name one with -o"))
}

pub fn json_preview(mut file: File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    Ok(text::safe_json(&serde_json::from_slice(&bytes)?))
}

/// Whether `path` is given and ends in `.extension`, in any case.
pub fn has_extension(path: Option<&Path>, extension: &str) -> bool {
    path.and_then(Path::extension).is_some_and(|found| found.eq_ignore_ascii_case(extension))
}

async fn gather(mut response: Response, file: &mut File) -> Result<()> {
    while let Some(chunk) = response.chunk().await? {
        file.write_all(&chunk).map_err(Failure::of_output)?;
    }
    Ok(())
}

async fn spool(response: Response) -> Result<File> {
    let mut file = tempfile::tempfile().map_err(Failure::of_output)?;
    gather(response, &mut file).await?;
    file.rewind().map_err(Failure::of_output)?;
    Ok(file)
}

fn copy(mut file: File, output: &mut impl Write) -> Result<()> {
    io::copy(&mut file, output).and_then(|_| output.flush()).map_err(Failure::of_output)
}
