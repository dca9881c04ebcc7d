//! The Open Inference Protocol's routes for health and metadata.

use std::sync::Arc;

use axum::{Json, extract::State};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::outputs::{OutputParameters, Signature};
use crate::{
    http::{
        App,
        access::{Caller, MayPredict},
        extract::Path,
        models::ModelPath,
    },
    problem::Result,
    store::{LoadedModel, ModelRef},
    table::{ColumnType, Datatype, Input},
};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub struct VersionPath {
    /// The model's name.
    #[serde(rename = "ref")]
    #[param(example = "price")]
    name: String,
    /// A version's number, `latest` or an alias.
    #[param(example = "1")]
    version: String,
}

impl VersionPath {
    pub(super) async fn model(&self, caller: &Caller) -> Result<Arc<LoadedModel>> {
        caller.model(ModelRef::parse(&format!("{}@{}", self.name, self.version))).await
    }
}

#[derive(Serialize, ToSchema)]
pub struct ServerMetadata {
    name: &'static str,
    version: &'static str,
    extensions: Vec<&'static str>,
}

/// Describe the server
#[utoipa::path(
    get, path = "/v2", tag = "inference",
    responses((status = 200, description = "Its name, version and extensions.", body = ServerMetadata)),
)]
pub async fn describe_server() -> Json<ServerMetadata> {
    let (name, version) = (env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION"));
    Json(ServerMetadata { name, version, extensions: vec!["binary_tensor_data"] })
}

#[derive(Serialize, ToSchema)]
pub struct Liveness {
    live: bool,
}

/// Is the server alive?
#[utoipa::path(
    get, path = "/v2/health/live", tag = "inference",
    responses((status = 200, description = "It is.", body = Liveness)),
)]
pub async fn is_server_live() -> Json<Liveness> {
    Json(Liveness { live: true })
}

#[derive(Serialize, ToSchema)]
pub struct Readiness {
    /// The model's, if one was asked about.
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    ready: bool,
}

impl Readiness {
    fn of(loaded: Option<&LoadedModel>) -> Json<Self> {
        Json(Self { name: loaded.map(|loaded| loaded.name.clone()), ready: true })
    }
}

/// Is the server ready?
#[utoipa::path(
    get, path = "/v2/health/ready", tag = "inference",
    responses((status = 200, description = "It is, by the test of `/readyz`.", body = Readiness)),
)]
pub async fn is_server_ready(State(app): State<Arc<App>>) -> Result<Json<Readiness>> {
    app.check_ready().await.map(|()| Readiness::of(None))
}

/// Is a model ready?
#[utoipa::path(
    get, path = "/v2/models/{ref}/ready", tag = "inference", security(("key" = ["predict"])), params(ModelPath),
    responses((status = 200, description = "It is loaded.", body = Readiness)),
)]
pub async fn is_model_ready(
    MayPredict(caller): MayPredict,
    Path(path): Path<ModelPath>,
) -> Result<Json<Readiness>> {
    Ok(Readiness::of(Some(&*caller.model(path.reference()).await?)))
}

/// Is a version ready?
#[utoipa::path(
    get, path = "/v2/models/{ref}/versions/{version}/ready", tag = "inference", security(("key" = ["predict"])), params(VersionPath),
    responses((status = 200, description = "It is loaded.", body = Readiness)),
)]
pub async fn is_version_ready(
    MayPredict(caller): MayPredict,
    Path(path): Path<VersionPath>,
) -> Result<Json<Readiness>> {
    Ok(Readiness::of(Some(&*path.model(&caller).await?)))
}

#[derive(Serialize, ToSchema)]
pub struct ModelMetadata {
    name: String,
    /// All that the model has, oldest first.
    versions: Vec<String>,
    platform: &'static str,
    /// One for each column, in the order that a single tensor must have them.
    inputs: Vec<TensorMetadata>,
    outputs: Vec<TensorMetadata>,
}

#[derive(Serialize, ToSchema)]
pub struct TensorMetadata {
    name: String,
    datatype: Datatype,
    /// -1 stands for the number of rows.
    shape: Vec<i64>,
    parameters: OutputParameters,
}

impl From<Signature> for TensorMetadata {
    fn from(Signature { name, datatype, width, parameters }: Signature) -> Self {
        Self { name: name.into(), datatype, shape: vec![-1, width as i64], parameters }
    }
}

impl ModelMetadata {
    fn of(caller: &Caller, loaded: &LoadedModel) -> Json<Self> {
        let signature = |input: &Input| {
            let is_number = input.kind == ColumnType::Number;
            let datatype = if is_number { Datatype::Fp64 } else { Datatype::Bytes };
            Signature::new(input.name.clone(), datatype, 1).into()
        };
        let releases = caller.project.model_versions(&loaded.name).unwrap_or_default();
        Json(Self {
            name: loaded.name.clone(),
            versions: releases.versions().map(|version| version.to_string()).collect(),
            platform: env!("CARGO_PKG_NAME"),
            inputs: loaded.model.inputs.iter().map(signature).collect(),
            outputs: Signature::of_outputs(&loaded.model)
                .map(|(_, output)| output.into())
                .collect(),
        })
    }
}

/// Describe a model's tensors
#[utoipa::path(
    get, path = "/v2/models/{ref}", tag = "inference", security(("key" = ["predict"])), params(ModelPath),
    responses((status = 200, description = "Its inputs and outputs.", body = ModelMetadata)),
)]
pub async fn describe_tensors(
    MayPredict(caller): MayPredict,
    Path(path): Path<ModelPath>,
) -> Result<Json<ModelMetadata>> {
    Ok(ModelMetadata::of(&caller, &*caller.model(path.reference()).await?))
}

/// Describe a version's tensors
#[utoipa::path(
    get, path = "/v2/models/{ref}/versions/{version}", tag = "inference", security(("key" = ["predict"])), params(VersionPath),
    responses((status = 200, description = "Its inputs and outputs.", body = ModelMetadata)),
)]
pub async fn describe_version_tensors(
    MayPredict(caller): MayPredict,
    Path(path): Path<VersionPath>,
) -> Result<Json<ModelMetadata>> {
    Ok(ModelMetadata::of(&caller, &*path.model(&caller).await?))
}
