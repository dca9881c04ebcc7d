//! Where datasets' files are kept: a folder each, in the data folder or in an object store.
//!
//! Readers always get local files. Those of an object store are fetched into a bounded cache.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
    sync::Arc,
};

use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::{
    GetOptions, ObjectStore, ObjectStoreExt, buffered::BufWriter, local::LocalFileSystem,
    path::Path as ObjectPath, prefix::PrefixStore,
};
use tempfile::{TempDir, TempPath};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use url::Url;

use super::{
    StoreSettings, blocking,
    cache::{Cache, Weighted},
    folder::{self, Scratch},
    s3::{self, Right},
};
use crate::problem::{Code, Problem, Result, causes};

const DATASETS: &str = "datasets";
/// The blob that names the installation whose database describes the rest.
const MARKER: &str = "installation";
const PART_BYTES: usize = 8 << 20;
const PARTS_AT_ONCE: usize = 4;

/// A blob on this machine. It stays while this is held, unless its dataset is deleted.
pub(super) struct LocalFile {
    pub path: PathBuf,
    /// Removes a cached copy once the cache and every reader have let go of it.
    _cached: Option<TempPath>,
}

pub(super) enum Blobs {
    /// The data folder.
    Local(PathBuf),
    Remote {
        objects: Arc<dyn ObjectStore>,
        cache: Cache<ObjectPath, LocalFile>,
    },
}

impl Blobs {
    pub fn open(settings: &StoreSettings) -> Result<Self> {
        let Some(url) = &settings.blob_url else {
            folder::private_folder(&settings.data_dir.join(DATASETS))?;
            return Ok(Self::Local(settings.data_dir.clone()));
        };
        let objects = object_store(url, settings.instance_credentials)?;
        Ok(Self::Remote { objects, cache: Cache::new(settings.blob_cache_bytes) })
    }

    /// The id of the installation that these blobs belong to.
    pub async fn marker(&self) -> Result<Option<String>> {
        let bytes = match self {
            Self::Local(root) => match fs::read(root.join(MARKER)) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
                bytes => bytes?,
            },
            Self::Remote { objects, .. } => match objects.get(&MARKER.into()).await {
                Err(error) if is_missing(&error) => return Ok(None),
                found => found
                    .map_err(failed(Right::Get))?
                    .bytes()
                    .await
                    .map_err(failed(Right::Get))?
                    .into(),
            },
        };
        Ok(Some(String::from_utf8_lossy(&bytes).trim().to_owned()))
    }

    pub async fn set_marker(&self, id: &str) -> Result<()> {
        match self {
            Self::Local(root) => {
                let mut file = tempfile::NamedTempFile::new_in(root)?;
                file.write_all(id.as_bytes())?;
                file.as_file().sync_all()?;
                file.persist(root.join(MARKER)).map_err(io::Error::from)?;
                folder::sync_folder(root)?;
            }
            Self::Remote { objects, .. } => {
                objects
                    .put(&MARKER.into(), id.to_owned().into())
                    .await
                    .map_err(failed(Right::Put))?;
            }
        }
        Ok(())
    }

    /// Makes the synced files in `staged` those of dataset `id`, durably.
    pub async fn publish(&self, id: &str, staged: TempDir, scratch: &Scratch) -> Result<()> {
        match self {
            Self::Local(root) => {
                let (datasets, id) = (root.join(DATASETS), id.to_owned());
                blocking(move || {
                    let home = datasets.join(id);
                    fs::rename(staged.path(), &home)?;
                    folder::sync_folder(&home)?;
                    Ok(folder::sync_folder(&datasets)?)
                })
                .await?;
            }
            Self::Remote { objects, cache } => {
                for name in &folder::names_in(staged.path())? {
                    let copy = scratch.file()?;
                    fs::rename(staged.path().join(name), &copy)?;
                    upload(objects, key(id, name), &copy).await?;
                    cache.insert(key(id, name), cached(copy)?);
                }
            }
        }
        Ok(())
    }

    pub async fn fetch(&self, id: &str, name: &str, scratch: &Scratch) -> Result<Arc<LocalFile>> {
        match self {
            Self::Local(root) => {
                let path = root.join(DATASETS).join(id).join(name);
                if path.try_exists()? {
                    Ok(Arc::new(LocalFile { path, _cached: None }))
                } else {
                    Err(lost())
                }
            }
            Self::Remote { objects, cache } => {
                let key = key(id, name);
                let load = async {
                    let copy = scratch.file()?;
                    download(objects, &key, &copy).await?;
                    cached(copy)
                };
                cache.get_or_load(&key, load).await
            }
        }
    }

    /// Drops the cached copy of a blob, and says whether a fresh one can be fetched.
    pub fn forget(&self, id: &str, name: &str) -> bool {
        let Self::Remote { cache, .. } = self else { return false };
        cache.remove(&key(id, name));
        true
    }

    /// The folder and the name of each blob that this process has a copy of.
    pub fn cached(&self) -> Vec<(String, String)> {
        let Self::Remote { cache, .. } = self else { return Vec::new() };
        let names =
            |key: ObjectPath| Some((key.parts().nth(1)?.as_ref().into(), key.filename()?.into()));
        cache.keys().filter_map(names).collect()
    }

    pub async fn remove_file(&self, id: &str, name: &str) -> Result<()> {
        match self {
            Self::Local(root) => {
                match tokio::fs::remove_file(root.join(DATASETS).join(id).join(name)).await {
                    Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
                    outcome => Ok(outcome?),
                }
            }
            Self::Remote { objects, cache } => {
                cache.remove(&key(id, name));
                match objects.delete(&key(id, name)).await {
                    Err(error) if is_missing(&error) => Ok(()),
                    outcome => outcome.map_err(failed(Right::Delete)),
                }
            }
        }
    }

    pub async fn remove(&self, id: &str) -> Result<()> {
        match self {
            Self::Local(root) => {
                let folder = root.join(DATASETS).join(id);
                blocking(move || Ok(folder::remove_folder(&folder)?)).await
            }
            Self::Remote { objects, .. } => {
                let found = objects.list(Some(&ObjectPath::from_iter([DATASETS, id])));
                let found: Vec<_> = found.try_collect().await.map_err(failed(Right::List))?;
                for object in &found {
                    self.remove_file(id, object.location.filename().unwrap_or_default()).await?;
                }
                Ok(())
            }
        }
    }

    pub async fn folders(&self) -> Result<Vec<String>> {
        match self {
            Self::Local(root) => Ok(folder::names_in(&root.join(DATASETS))?),
            Self::Remote { objects, .. } => {
                let listed = objects.list_with_delimiter(Some(&DATASETS.into())).await;
                let folders = listed.map_err(failed(Right::List))?.common_prefixes;
                Ok(folders.iter().filter_map(ObjectPath::filename).map(str::to_owned).collect())
            }
        }
    }
}

fn key(id: &str, name: &str) -> ObjectPath {
    ObjectPath::from_iter([DATASETS, id, name])
}

fn cached(copy: TempPath) -> Result<Weighted<LocalFile>> {
    let bytes = fs::metadata(&copy)?.len();
    Ok(Weighted::new(LocalFile { path: copy.to_path_buf(), _cached: Some(copy) }, bytes))
}

async fn upload(objects: &Arc<dyn ObjectStore>, key: ObjectPath, path: &Path) -> Result<()> {
    let mut file = tokio::fs::File::open(path).await?;
    let mut left = file.metadata().await?.len() as usize;
    // S3 allows 10,000 parts.
    let part_bytes = PART_BYTES.max(left.div_ceil(9_000));
    let mut writer = BufWriter::with_capacity(objects.clone(), key, part_bytes)
        .with_max_concurrency(PARTS_AT_ONCE);
    let parts = async {
        while left > 0 {
            let mut part = vec![0; left.min(part_bytes)];
            left -= file.read_exact(&mut part).await?;
            writer.put(part.into()).await.map_err(failed(Right::Put))?;
        }
        Ok(())
    };
    if let Err(problem) = parts.await {
        // Parts of an unfinished upload are invisible to `list`, and cost money.
        let _ = writer.abort().await;
        return Err(problem);
    }
    writer.shutdown().await.map_err(|error| match error.downcast::<object_store::Error>() {
        Ok(error) => failed(Right::Put)(error),
        Err(error) => error.into(),
    })
}

/// Each part is a request of its own, since the client gives a request 30 seconds, body and all.
async fn download(objects: &Arc<dyn ObjectStore>, key: &ObjectPath, path: &Path) -> Result<()> {
    let part_bytes = PART_BYTES as u64;
    let first = objects.get_opts(key, GetOptions::new().with_range(Some(0..part_bytes))).await;
    let first = first.map_err(failed(Right::Get))?;
    let size = first.meta.size;
    let mut file = tokio::fs::File::create(path).await?;
    file.write_all(&first.bytes().await.map_err(failed(Right::Get))?).await?;
    let mut parts = stream::iter((part_bytes..size).step_by(PART_BYTES))
        .map(|start| objects.get_range(key, start..size.min(start + part_bytes)))
        .buffered(PARTS_AT_ONCE);
    while let Some(part) = parts.try_next().await.map_err(failed(Right::Get))? {
        file.write_all(&part).await?;
    }
    Ok(file.flush().await?)
}

fn object_store(url: &str, instance_credentials: bool) -> Result<Arc<dyn ObjectStore>> {
    let malformed = || {
        let detail = "The blob URL must be `s3://BUCKET/PREFIX` or `file:///FOLDER`.";
        Problem::new(Code::InvalidField, detail)
    };
    let url = Url::parse(url).map_err(|_| malformed())?;
    if url.scheme() == "file" {
        let root = url.to_file_path().map_err(|()| malformed())?;
        folder::private_folder(&root)?;
        let files = LocalFileSystem::new_with_prefix(root).map_err(Problem::internal)?;
        return Ok(Arc::new(files.with_fsync(true).with_automatic_cleanup(true)));
    }
    let bucket = url.host_str().filter(|_| url.scheme() == "s3").ok_or_else(malformed)?;
    let prefix = ObjectPath::from_url_path(url.path()).map_err(|_| malformed())?;
    Ok(Arc::new(PrefixStore::new(s3::bucket(bucket, instance_credentials)?, prefix)))
}

fn lost() -> Problem {
    Problem::new(
        Code::Damaged,
        "A file of this dataset is missing from the store; upload it again.",
    )
}

/// Whether the store is there, and has no such blob.
fn is_missing(error: &object_store::Error) -> bool {
    matches!(error, object_store::Error::NotFound { .. }) && !s3::lacks_bucket(error)
}

/// Explains the failure of a call that needs `right`.
fn failed(right: Right) -> impl Fn(object_store::Error) -> Problem {
    move |error| {
        if is_missing(&error) {
            return lost();
        }
        // The cause names hosts and paths, which are for the operator.
        tracing::warn!(%error, "a call to the blob store failed");
        let kind = causes(&error).find_map(|cause| Some(cause.downcast_ref::<io::Error>()?.kind()));
        match kind.map(|kind| Problem::from(io::Error::from(kind))) {
            Some(problem) if problem.code == Code::StorageFull => problem,
            _ => Problem::new(Code::Unavailable, s3::explain(&error, right)),
        }
    }
}
