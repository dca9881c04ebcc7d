//! `/v1/models/{ref}/notes`, and the filters that lists take.

use axum::{Json, extract::FromRequestParts, http::request::Parts};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{
    access::MayTrain,
    extract::{JsonBody, Path},
    models::ModelPath,
};
use crate::{
    fields,
    model::Task,
    problem::{Problem, Result},
    store::Filter,
    train::{Notes, check_tag},
};

/// Each tag and word is a condition in SQL.
const MOST_TERMS: usize = 50;

#[derive(IntoParams)]
#[into_params(parameter_in = Query)]
#[expect(dead_code, reason = "only its schema is used")]
pub(super) struct FilterOptions {
    /// Only items with this tag. Several, repeated or with commas between them, must all be there.
    tag: Option<String>,
    #[param(inline)]
    task: Option<Task>,
    /// Words that must all be in the model's name, the notes or the tags, in any case.
    q: Option<String>,
}

impl<S: Send + Sync> FromRequestParts<S> for Filter {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        let query = form_urlencoded::parse(parts.uri.query().unwrap_or_default().as_bytes());
        let mut filter = Self::default();
        // A form sends its empty fields too.
        for (name, value) in query.filter(|(_, value)| !value.is_empty()) {
            match &*name {
                "tag" => {
                    for tag in value.split(',').map(str::trim) {
                        check_tag("tag", tag)?;
                        filter.tags.push(tag.to_owned());
                    }
                }
                "task" => {
                    filter.task = Some(fields::parse(serde_json::Value::from(&*value), "task")?);
                }
                "q" => {
                    let words = value.split(|it: char| it.is_whitespace() || it.is_control());
                    filter.words.extend(words.filter(|word| !word.is_empty()).map(str::to_owned));
                }
                _ => {}
            }
        }
        for (field, terms) in [("tag", filter.tags.len()), ("q", filter.words.len())] {
            if terms > MOST_TERMS {
                let given = format_args!("{terms} words");
                return Err(Problem::invalid(field, given, format_args!("at most {MOST_TERMS}")));
            }
        }
        Ok(filter)
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"notes": "Approved for the spring campaign.", "tags": ["approved"]}))]
pub(super) struct NotesRequest {
    /// Free text.
    notes: Option<String>,
    tags: Option<Vec<String>>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct VersionNotes {
    name: String,
    version: u64,
    #[serde(flatten)]
    notes: Notes,
}

/// Replace a version's notes and tags
///
/// A field that is left out is cleared. The version's job keeps those that it was sent with.
#[utoipa::path(
    put, path = "/v1/models/{ref}/notes", tag = "models", security(("key" = ["train"])), params(ModelPath),
    request_body = NotesRequest,
    responses((status = 200, description = "The notes and tags as they now stand.", body = VersionNotes)),
)]
pub(super) async fn set_notes(
    MayTrain(caller): MayTrain,
    Path(path): Path<ModelPath>,
    JsonBody(request): JsonBody<NotesRequest>,
) -> Result<Json<VersionNotes>> {
    let notes = Notes::new(request.notes.as_deref(), &request.tags.unwrap_or_default())?;
    let version = caller.project.set_notes(path.reference(), &notes).await?;
    Ok(Json(VersionNotes { name: path.reference().name.to_owned(), version, notes }))
}
