//! `fitd backup` and `fitd copy`. Both copy one moment of an installation, which may be running.

use std::{
    fs,
    path::{Path, PathBuf},
};

use super::{client, storage::Storage};
use crate::{
    problem::{Code, Problem, Result},
    store::{self, Copied, CopyUse, Store},
};

#[derive(clap::Args)]
pub struct Backup {
    /// A folder that does not exist yet, or is empty
    destination: PathBuf,
    #[command(flatten)]
    storage: Storage,
}

impl Backup {
    pub async fn run(self, as_json: bool) -> client::Result<()> {
        let destination = std::path::absolute(&self.destination).map_err(Problem::from)?;
        let is_free = fs::read_dir(&destination)
            .map_or(!destination.exists(), |mut entries| entries.next().is_none());
        let Some(parent) = destination.parent().filter(|_| is_free) else {
            let detail = format!(
                "{} is not empty. Give each backup a folder of its own.",
                destination.display()
            );
            return Err(Problem::new(Code::Conflict, detail).into());
        };
        let source = self.storage.open_existing().await?;
        report(back_up(source, parent, &destination).await?, as_json)
    }
}

/// The folder gets its name last, so that an interrupted backup cannot pass for a whole one.
async fn back_up(source: Store, parent: &Path, destination: &Path) -> Result<Copied> {
    fs::create_dir_all(parent)?;
    let partial = tempfile::Builder::new().prefix(".fitd-partial-").tempdir_in(parent)?;
    let target = store::StoreSettings::in_folder(partial.path().to_owned());
    let copied = copy(source, target, CopyUse::Backup).await?;
    fs::rename(partial.path(), destination)?;
    store::sync_folder(parent)?;
    Ok(copied)
}

#[derive(clap::Args)]
pub struct Copy {
    /// The empty database to fill: `postgres://USER:PASSWORD@HOST/DATABASE`
    #[arg(long, env = "FITD_TO_DATABASE_URL", value_name = "URL", hide_env_values = true)]
    to_database_url: String,
    /// Where its files go: `s3://BUCKET/PREFIX` or `file:///FOLDER`
    #[arg(long, env = "FITD_TO_BLOB_URL", value_name = "URL")]
    to_blob_url: String,
    #[command(flatten, next_help_heading = "Source")]
    storage: Storage,
}

impl Copy {
    pub async fn run(self, as_json: bool) -> client::Result<()> {
        let target = store::StoreSettings {
            database_url: Some(self.to_database_url),
            blob_url: Some(self.to_blob_url),
            ..self.storage.settings()
        };
        report(copy(self.storage.open_existing().await?, target, CopyUse::Move).await?, as_json)
    }
}

async fn copy(source: Store, target: store::StoreSettings, purpose: CopyUse) -> Result<Copied> {
    let target = Store::open(target).await?;
    let copied = source.copy_to(&target, purpose).await;
    target.close().await;
    source.close().await;
    copied
}

fn report(copied: Copied, as_json: bool) -> client::Result<()> {
    let Copied { datasets, jobs, versions, keys } = copied;
    client::print(&if as_json {
        serde_json::json!(copied).to_string()
    } else {
        format!("Copied: datasets {datasets}, jobs {jobs}, model versions {versions}, keys {keys}.")
    })
}
