//! `GET /v1/models/{ref}/recommend`

use std::sync::Arc;

use axum::{Json, extract::State, http::Uri};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{
    App,
    access::MayPredict,
    extract::{Path, Query},
    models::ModelPath,
};
use crate::{
    model::{ListRequest, QUICK_WORK, RecommendModel, Recommendation},
    problem::{Code, Problem, Result, Warning, require},
    store::LoadedModel,
};

const USUAL_COUNT: usize = 10;
const MOST_COUNT: usize = 10_000;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct ListOptions {
    /// The user's id, as it stood in the data.
    user: Option<String>,
    /// How many items; 10 by default.
    #[param(minimum = 1, maximum = 10000)]
    n: Option<usize>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Recommendations {
    model: String,
    version: u64,
    /// The best first.
    items: Vec<Recommendation>,
    /// Present if the user or an item is one that training lacked.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(required = false)]
    warnings: Vec<Warning>,
}

/// Recommend items
///
/// For a model of the task `recommend`. The list is for a `user`, for a basket of items, or for a
/// user who has just added those items. It leaves out what they already have. With neither, or with
/// only ids that training lacked, it has the most popular items.
#[utoipa::path(
    get, path = "/v1/models/{ref}/recommend", tag = "models", security(("key" = ["predict"])),
    params(
        ModelPath, ListOptions,
        ("item" = Option<Vec<String>>, Query, description = "An item of the basket. Repeat it for each, the oldest first. One alone gives its neighbours."),
    ),
    responses((status = 200, description = "The items.", body = Recommendations)),
)]
pub(super) async fn recommend(
    State(app): State<Arc<App>>,
    MayPredict(caller): MayPredict,
    Path(path): Path<ModelPath>,
    Query(ListOptions { user, n }): Query<ListOptions>,
    uri: Uri,
) -> Result<Json<Recommendations>> {
    let loaded = caller.model(path.reference()).await?;
    require("n", n, &format!("from 1 to {MOST_COUNT}"), |count| (1..=MOST_COUNT).contains(&count))?;
    let query = form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
    let basket = query.filter(|(name, _)| name == "item").map(|(_, id)| id.into_owned()).collect();
    let request = ListRequest { user, basket, count: n.unwrap_or(USUAL_COUNT) };
    let (is_quick, queue) =
        (recommender(&loaded)?.work_for(&request) <= QUICK_WORK, loaded.qualified_name.clone());
    let list = move || -> Result<_> {
        let (items, warnings) = recommender(&loaded)?.list(&request);
        loaded.monitor.count(1);
        Ok(Json(Recommendations {
            model: loaded.name.clone(),
            version: loaded.version,
            items,
            warnings,
        }))
    };
    if is_quick { list() } else { Box::pin(app.compute(&queue, move |_, _| list())).await }
}

fn recommender(loaded: &LoadedModel) -> Result<&RecommendModel> {
    loaded.model.goal.recommender().ok_or_else(|| {
        let task = loaded.model.task();
        let detail =
            format!("Only a model of the task `recommend` lists items, and this is for {task}.");
        Problem::new(Code::UnsuitableData, detail)
    })
}
