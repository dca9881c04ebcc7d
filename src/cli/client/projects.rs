//! `fitd projects` and `fitd changes`.

use reqwest::Method;
use serde_json::json;

use super::{
    Listing,
    api::{Api, fetch},
    failure::Result,
    text::plain,
};

#[derive(clap::Subcommand)]
pub enum Action {
    /// List projects, the newest first
    List(Listing),
    /// Make an empty project
    Create { name: String },
    /// Delete an empty project
    Delete { name: String },
}

impl Action {
    pub async fn run(self, api: &Api) -> Result<()> {
        match self {
            Self::List(Listing { limit }) => api.show_list(
                &api.list(&["v1", "projects"], limit).await?,
                &[("name", "/name"), ("created", "/created_at")],
            ),
            Self::Create { name } => {
                let request = api.request(Method::POST, &["v1", "projects"])?;
                api.show(&fetch(request.json(&json!({ "name": name }))).await?, |made| {
                    format!("Made the project {}.", plain(&made["name"]))
                })
            }
            Self::Delete { name } => {
                api.delete(api.request(Method::DELETE, &["v1", "projects", &name])?, &name).await
            }
        }
    }
}

pub async fn show_changes(api: &Api, Listing { limit }: Listing) -> Result<()> {
    api.show_list(
        &api.list(&["v1", "changes"], limit).await?,
        &[
            ("time", "/created_at"),
            ("project", "/project"),
            ("action", "/action"),
            ("subject", "/subject"),
            ("key", "/key_id"),
            ("key's name", "/key_name"),
        ],
    )
}
