//! `fitd recommend`, and the part of a report that is about recommendations.

use reqwest::Method;
use serde_json::Value;

use super::{
    api::{Api, fetch},
    failure::Result,
    report::reference,
    table,
    text::{self, items, plain},
};

#[derive(clap::Args)]
pub struct Recommend {
    /// NAME, NAME@3, NAME@latest or NAME@ALIAS
    model: String,
    /// The user to recommend to
    #[arg(short, long, value_name = "ID", allow_hyphen_values = true)]
    user: Option<String>,
    /// An item in the basket; may be repeated
    #[arg(short, long, value_name = "ID", allow_hyphen_values = true)]
    item: Vec<String>,
    /// How many items
    #[arg(short, default_value_t = 10)]
    n: usize,
}

impl Recommend {
    pub async fn run(self, api: &Api) -> Result<()> {
        let request = api.request(Method::GET, &["v1", "models", &self.model, "recommend"])?;
        let basket = Vec::from_iter(self.item.iter().map(|id| ("item", id)));
        let request = request.query(&[("user", &self.user)]).query(&basket).query(&[("n", self.n)]);
        let list = fetch(request).await?;
        if !api.json {
            text::warn(&list["warnings"]);
        }
        api.show(&list, |list| table::of_fields(items(&list["items"]), plain))
    }
}

/// Empty for a model of another task.
pub fn summary(model: &Value) -> String {
    let Some(found) = model.get("recommend") else { return String::new() };
    let [users, items, interactions] =
        ["users", "items", "interactions"].map(|count| plain(&found[count]));
    format!(
        "{users} users have {interactions} interactions with {items} items. `fitd recommend {} --user ID` \
         lists items.",
        reference(model)
    )
}
