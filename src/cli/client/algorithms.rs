//! The server's list of algorithms, and of their parameters.

use serde_json::Value;

use super::{Api, Failure, Result, table, text::items};
use crate::problem::did_you_mean;

pub async fn list(api: &Api) -> Result<Value> {
    api.get(&["v1", "algorithms"]).await
}

pub fn find<'a>(list: &'a Value, name: &str) -> Option<&'a Value> {
    items(&list["items"]).iter().find(|algorithm| algorithm["name"] == name)
}

/// Prints the list, or the parameters of one algorithm.
pub async fn show(api: &Api, name: Option<String>) -> Result<()> {
    let list = list(api).await?;
    let Some(name) = name else {
        let columns = [("algorithm", "/name"), ("tasks", "/tasks"), ("about", "/summary")];
        return api.show(&list, |list| table::of_columns(items(&list["items"]), &columns));
    };
    let algorithm = find(&list, &name).ok_or_else(|| {
        let names = items(&list["items"]).iter().filter_map(|known| known["name"].as_str());
        Failure::Local(format!("There is no algorithm `{name}`.{}", did_you_mean(&name, names)))
    })?;
    let columns = [
        ("parameter", "/name"),
        ("default", "/default"),
        ("range", "/allowed"),
        ("choices", "/schema/enum"),
        ("help", "/help"),
    ];
    api.show(algorithm, |algorithm| table::of_columns(items(&algorithm["parameters"]), &columns))
}
