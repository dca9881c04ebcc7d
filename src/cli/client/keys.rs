//! `fitd keys`.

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
    /// List keys, without their secrets
    List(Listing),
    /// Make a key and print it, this once
    Create {
        /// What the key is for
        #[arg(long, default_value = "unnamed")]
        name: String,
        #[arg(long)]
        scope: String,
    },
    /// Revoke a key
    Delete { id: String },
}

impl Action {
    pub async fn run(self, api: &Api) -> Result<()> {
        match self {
            Self::List(Listing { limit }) => api.show_list(
                &api.list(&["v1", "keys"], limit).await?,
                &[
                    ("id", "/id"),
                    ("name", "/name"),
                    ("scope", "/scope"),
                    ("created", "/created_at"),
                ],
            ),
            Self::Create { name, scope } => {
                let request = api.request(Method::POST, &["v1", "keys"])?;
                let made = fetch(request.json(&json!({ "name": name, "scope": scope }))).await?;
                api.remark(&format!("Made {}. Its key is shown only now:", plain(&made["id"])));
                api.show(&made, |made| plain(&made["key"]))
            }
            Self::Delete { id } => {
                api.delete(api.request(Method::DELETE, &["v1", "keys", &id])?, &id).await
            }
        }
    }
}
