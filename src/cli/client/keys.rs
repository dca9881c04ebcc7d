//! `fitd keys`.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use reqwest::Method;
use serde_json::json;

use super::{
    Listing,
    api::{Api, fetch},
    failure::Result,
    text::plain,
};
use crate::{
    cli::storage::DirectStorage,
    store::{NewKey, Scope},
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
        /// What the key may do [default: admin, when it is written directly]
        #[arg(long, value_parser = scope(), required_unless_present_any = ["data_dir", "database_url"])]
        scope: Option<Scope>,
        /// The only models that a predict key may call
        #[arg(long, value_name = "NAMES", value_delimiter = ',')]
        models: Option<Vec<String>>,
        #[command(flatten)]
        direct: DirectStorage,
    },
    /// Revoke a key
    Delete {
        id: String,
        /// Even if it is the last admin key
        #[arg(long)]
        force: bool,
    },
}

fn scope() -> impl TypedValueParser<Value = Scope> {
    PossibleValuesParser::new(["predict", "train", "admin"])
        .try_map(|name| serde_json::from_value::<Scope>(json!(name)))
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
                    ("project", "/project"),
                    ("models", "/models"),
                    ("created", "/created_at"),
                ],
            ),
            Self::Create { name, scope, models, direct } => {
                // Going around the server is for getting back in, which takes an admin key.
                let scope = scope.unwrap_or(Scope::Admin);
                let made = if direct.is_given() {
                    if let Some(folder) = direct.new_folder() {
                        let folder = folder.display();
                        api.remark(&format!(
                            "There is no fitd database in {folder}, so this makes one."
                        ));
                    }
                    let (project, models) = (api.project.as_deref(), models.as_deref());
                    json!(direct.create_key(&NewKey { name: &name, scope, project, models }).await?)
                } else {
                    let request = api.request(Method::POST, &["v1", "keys"])?;
                    fetch(request.json(&json!({ "name": name, "scope": scope, "models": models })))
                        .await?
                };
                api.remark(&format!("Made {}. Its key is shown only now:", plain(&made["id"])));
                api.show(&made, |made| plain(&made["key"]))
            }
            Self::Delete { id, force } => {
                let request = api.request(Method::DELETE, &["v1", "keys", &id])?;
                api.delete(request.query(&[("force", force.then_some(true))]), &id).await
            }
        }
    }
}
