//! From a file to a stored dataset, for whoever has the file: a request or a worker.

use std::{
    io::{self, Read},
    sync::Arc,
};

use bytes::{Buf, Bytes};
use tokio::sync::mpsc;

use crate::{
    compute::use_huge_pages,
    problem::{Code, Problem, Result},
    store::{
        Checksummed, Creation, Dataset, Extension, Idempotency, JobEnd, NewDataset, OpenTable,
        Project, blocking, check_name, make_name,
    },
    table::{self, Base, Limits, ReadOptions},
};

/// What is to be made of a file.
#[derive(Clone, Default)]
pub struct UploadRequest {
    /// By default that of the dataset it extends, or else of the file.
    pub name: Option<String>,
    /// The name or id of a dataset whose rows come first.
    pub extends: Option<String>,
    /// The column by which new rows replace those.
    pub key: Option<String>,
    pub options: ReadOptions,
    pub limits: Limits,
    /// The job that ends when the dataset is stored.
    pub job: Option<JobEnd>,
}

/// An upload that has been checked as far as it can be without its file.
#[derive(Clone)]
pub struct Upload {
    project: Project,
    request: UploadRequest,
    base: Option<Arc<OpenTable>>,
    has_turn: bool,
}

impl Upload {
    pub async fn new(project: Project, mut request: UploadRequest) -> Result<Self> {
        request.name.as_deref().map_or(Ok(()), |name| check_name("name", name))?;
        check_key(request.extends.as_deref(), request.key.as_deref())?;
        let base = match &request.extends {
            Some(reference) => {
                let open = async { project.open_table(&project.dataset(reference).await?).await };
                Some(open.await.map_err(|problem| problem.in_field("extends"))?)
            }
            None => None,
        };
        request.name = request.name.or_else(|| base.as_ref().map(|open| open.dataset.name.clone()));
        Ok(Self { project, request, base, has_turn: false })
    }

    pub fn project(&self) -> &Project {
        &self.project
    }

    pub fn limits(&self) -> &Limits {
        &self.request.limits
    }

    /// Parses the file as it arrives, into a folder that vanishes unless it is stored. This blocks.
    pub fn read(&self, file: impl Read, file_name: Option<&str>) -> Result<NewDataset> {
        use_huge_pages();
        let UploadRequest { name, extends, key, options, limits, job } = &self.request;
        let stem = file_name.and_then(|name| name.rsplit(['/', '\\']).next()?.split('.').next());
        let name = name.clone().unwrap_or_else(|| {
            make_name(stem.filter(|stem| !stem.is_empty()).unwrap_or("dataset"))
        });
        let base = self.base.as_ref().map(|open| Base {
            table: &open.table,
            slices: &open.slices,
            description: &open.dataset.description,
            key: key.as_deref(),
        });
        let (mut file, staged) = (Checksummed::new(file), self.project.staging_folder()?);
        let uploaded = table::upload(&mut file, options, base, limits, staged.path())?;
        let extension = self.base.clone().map(|base| Extension {
            base,
            inherited: uploaded.inherited,
            must_be_newest: extends.as_ref() == Some(&name),
            has_turn: self.has_turn,
        });
        let (description, checksum) = (uploaded.description, file.checksum());
        Ok(NewDataset { name, description, checksum, staged, extension, job: job.clone() })
    }

    /// Stores what [`Self::read`] made. If another extension of the name came first, the file is
    /// read again on top of that one. Only then does it wait its turn, so that a slow sender holds
    /// up nobody.
    pub async fn store(
        self,
        new: NewDataset,
        idempotency: Option<&Idempotency>,
    ) -> Result<Arc<Dataset>> {
        let name = new.name.clone();
        let mut file = match self.create(new, idempotency).await? {
            Creation::Stored(dataset) => return Ok(dataset),
            Creation::BaseChanged(file) => file,
        };
        let Self { project, request, .. } = self;
        let read_again = async {
            loop {
                let upload = Self::new(project.clone(), request.clone()).await?;
                let upload = Self { has_turn: true, ..upload };
                let reader = upload.clone();
                let new = blocking(move || reader.read(file, None)).await?;
                file = match upload.create(new, idempotency).await? {
                    Creation::Stored(dataset) => return Ok(dataset),
                    Creation::BaseChanged(file) => file,
                };
            }
        };
        // Unboxed, this future is copied into each one around it, which overflows a debug build's stack.
        project.in_turn(&name, Box::pin(read_again)).await
    }

    async fn create(&self, new: NewDataset, idempotency: Option<&Idempotency>) -> Result<Creation> {
        let creation = Box::pin(self.project.create_dataset(new, idempotency)).await?;
        if let Creation::Stored(dataset) = &creation {
            // A job or another extension usually follows, and then finds the table open.
            let (project, dataset) = (self.project.clone(), dataset.clone());
            let base = self.base.as_ref().map(|open| open.dataset.id.clone());
            tokio::spawn(async move {
                let _ = project.open_table(&dataset).await;
                base.inspect(|id| project.close_table(id));
            });
        }
        Ok(creation)
    }
}

pub fn check_key(extends: Option<&str>, key: Option<&str>) -> Result<()> {
    if key.is_some() && extends.is_none() {
        let detail = "`key` says which rows of another dataset to replace, so it needs `extends`.";
        return Err(Problem::new(Code::InvalidField, detail).in_field("key"));
    }
    Ok(())
}

/// A blocking reader of the chunks that a task receives.
pub struct ChunkReader {
    chunk: Bytes,
    /// The end is an explicit `None`, so that a sender that vanishes is never taken for one.
    rest: Option<mpsc::Receiver<Result<Option<Bytes>>>>,
}

impl ChunkReader {
    pub fn new(chunk: Bytes, rest: Option<mpsc::Receiver<Result<Option<Bytes>>>>) -> Self {
        Self { chunk, rest }
    }
}

impl Read for ChunkReader {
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
