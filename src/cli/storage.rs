//! The options that say where an installation lives, and commands that open one directly.

use std::path::{Path, PathBuf};

use crate::{
    problem::{Code, Problem, Result},
    store::{self, Key, NewKey, Store},
};

#[derive(clap::Args)]
pub struct Storage {
    /// The folder for the database and the files, or with the URLs only for scratch files
    #[arg(long, env = "FITD_DATA_DIR", value_name = "DIR", default_value = "fitd-data")]
    pub data_dir: PathBuf,
    /// `postgres://USER:PASSWORD@HOST/DATABASE`, in place of SQLite in the data folder
    #[arg(long, env = "FITD_DATABASE_URL", value_name = "URL", hide_env_values = true)]
    pub database_url: Option<String>,
    /// `s3://BUCKET/PREFIX` or `file:///FOLDER`, in place of the data folder. S3 reads the AWS_* variables
    #[arg(long, env = "FITD_BLOB_URL", value_name = "URL")]
    pub blob_url: Option<String>,
    /// Without AWS_ACCESS_KEY_ID, get credentials for S3 from the role of this machine or pod
    #[arg(long, env = "FITD_S3_INSTANCE_CREDENTIALS", value_parser = clap::builder::BoolishValueParser::new())]
    pub s3_instance_credentials: bool,
}

impl Storage {
    pub fn settings(&self) -> store::StoreSettings {
        store::StoreSettings {
            database_url: self.database_url.clone(),
            blob_url: self.blob_url.clone(),
            instance_credentials: self.s3_instance_credentials,
            ..store::StoreSettings::in_folder(self.data_dir.clone())
        }
    }

    /// A mistyped folder must not become a new, empty installation that is then backed up.
    pub async fn open_existing(&self) -> Result<Store> {
        if self.database_url.is_none() && !has_database(&self.data_dir) {
            let detail = format!(
                "There is no fitd database in {}. Name its folder with `--data-dir`.",
                self.data_dir.display()
            );
            return Err(Problem::new(Code::NotFound, detail));
        }
        Store::open(self.settings()).await
    }
}

fn has_database(folder: &Path) -> bool {
    folder.join(store::SQLITE_FILE).is_file()
}

/// Makes a key without a server, for whoever can reach the storage itself. These options do not
/// come from the environment, so that it is never done by accident.
#[derive(clap::Args)]
pub struct DirectStorage {
    /// Write the key straight into this data folder, without a server or another key
    #[arg(long, value_name = "DIR")]
    data_dir: Option<PathBuf>,
    /// Write the key straight into this database
    #[arg(long, value_name = "URL")]
    database_url: Option<String>,
}

impl DirectStorage {
    pub fn is_given(&self) -> bool {
        self.data_dir.is_some() || self.database_url.is_some()
    }

    /// The folder, if the key would start an installation there, as it does after a typing mistake.
    pub fn new_folder(&self) -> Option<&Path> {
        self.data_dir
            .as_deref()
            .filter(|folder| self.database_url.is_none() && !has_database(folder))
    }

    pub async fn create_key(self, new: &NewKey<'_>) -> Result<Key> {
        let data_dir = self.data_dir.unwrap_or_default();
        store::create_key_directly(&data_dir, self.database_url.as_deref(), new).await
    }
}
