//! `fitd sources`, and the flags that say where an import's table comes from.

use std::{fs, path::PathBuf};

use serde_json::{Map, Value};

use super::{
    api::Api,
    failure::{Failure, Result},
};

#[derive(clap::Args)]
pub struct OriginFlags {
    /// The address of a file
    #[arg(value_name = "URL", conflicts_with = "source")]
    address: Option<String>,
    /// A database or bucket that `fitd sources` lists
    #[arg(long, value_name = "NAME")]
    source: Option<String>,
    /// For a database: a SELECT statement
    #[arg(long, value_name = "SQL", allow_hyphen_values = true, conflicts_with = "path")]
    query: Option<String>,
    /// A file that holds the query
    #[arg(long, value_name = "FILE", conflicts_with_all = ["query", "path"])]
    query_file: Option<PathBuf>,
    /// For a bucket: a file below the source's prefix
    #[arg(long)]
    path: Option<String>,
    /// A model whose kept rows, with their outcomes, are to be the table
    #[arg(long = "from-model", value_name = "NAME", conflicts_with_all = ["address", "source"])]
    kept_by: Option<String>,
}

impl OriginFlags {
    /// The fields of an import's request that were given.
    pub fn fields(self) -> Result<Map<String, Value>> {
        let query = self.query_file.as_deref().map(read_text).transpose()?.or(self.query);
        let all = [
            ("url", self.address),
            ("source", self.source),
            ("query", query),
            ("path", self.path),
            ("model", self.kept_by),
        ];
        Ok(all.into_iter().filter_map(|(name, text)| Some((name.into(), text?.into()))).collect())
    }
}

/// A byte order mark settles the encoding, since editors on Windows save SQL as UTF-16 too.
pub fn read_text(path: &std::path::Path) -> Result<String> {
    let doing = format!("read {}", path.display());
    let bytes = fs::read(path).map_err(|cause| Failure::local(&doing, cause))?;
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => Ok(text.into_owned()),
        _ => Err(Failure::local(doing, "it is not UTF-8")),
    }
}

pub async fn list(api: &Api) -> Result<()> {
    let sources = api.list(&["v1", "sources"], usize::MAX).await?;
    api.show_list(&sources, &[("name", "/name"), ("kind", "/kind")])
}
