//! Types that stand for bodies in the OpenAPI document, and are never made.
#![expect(dead_code, reason = "only their schemas are used")]

use serde_json::Value;
use utoipa::ToSchema;

/// A file's bytes.
#[derive(ToSchema)]
#[schema(value_type = String, format = Binary, as = Bytes)]
pub(super) struct File(Vec<u8>);

/// One file, or several WAV files.
#[derive(ToSchema)]
pub(super) struct FileForm {
    #[schema(value_type = String, format = Binary)]
    file: Vec<u8>,
}

/// Cells by column name. A gap is `null`.
#[derive(ToSchema)]
#[schema(value_type = HashMap<String, Value>, example = json!({"size": 1650, "bedrooms": 3}))]
pub(super) struct Row(Value);
