//! Reading models: their documents, their lists, and the cache that predictions are served from.

use std::{collections::BTreeMap, sync::Arc};

use futures_util::TryStreamExt;
use serde::{Deserialize, Serialize};
use sqlx::{Row, any::AnyRow};
use utoipa::ToSchema;
use xxhash_rust::xxh3::xxh3_64;

use super::{
    DEFAULT_ALIAS, Filter, ModelRef, Page, Paging, Project, Selector, Time, blocking,
    cache::Weighted,
    database::count,
    documents::{Document, json},
    names::not_found,
    notes::read_notes,
    page::FIRST_OWN_VALUE,
    project::unqualified,
};
use crate::{
    model::{Model, Task},
    monitor::Recorder,
    problem::{Code, Problem, Result},
    table::InputReader,
    train::{Costs, Evidence, FitSettings, KeptSettings, Metrics, Notes, Report, Scores},
};

/// A version that is ready to predict.
pub struct LoadedModel {
    pub name: String,
    /// It differs from that of any other project's model.
    pub qualified_name: String,
    pub version: u64,
    pub model: Model,
    /// Reads rows with the model's column types.
    pub reader: InputReader,
    pub monitor: Arc<Recorder>,
}

/// Which version this is, and where it came from.
#[derive(Clone, Debug, Serialize, ToSchema)]
#[schema(as = ModelIdentity)]
pub struct Identity {
    pub name: String,
    pub version: u64,
    /// The aliases that point at this version.
    pub aliases: Vec<String>,
    /// `null` for an imported model, like `dataset`.
    #[schema(required)]
    pub job: Option<String>,
    /// The id of the dataset that it was trained on, which may since have been deleted.
    #[schema(required)]
    pub dataset: Option<String>,
    #[serde(flatten)]
    pub notes: Notes,
    pub created_at: Time,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
#[schema(as = Model)]
pub struct ModelDocument {
    #[serde(flatten)]
    pub identity: Identity,
    #[serde(flatten)]
    pub report: Report,
}

/// The part of a report that lists show. It is small whatever the model's size.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = ReportSummary)]
pub struct Summary {
    #[serde(flatten)]
    pub settings: FitSettings,
    pub task: Task,
    pub target: Option<String>,
    pub rows: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub costs: Option<Costs>,
    /// Without the figures by class.
    pub metrics: Metrics,
}

impl Document for Summary {
    fn upgrade(_version: u32, json: &[u8]) -> serde_json::Result<Self> {
        let mut old: Self = serde_json::from_slice(json)?;
        old.metrics.fill_in_losses();
        Ok(old)
    }
}

impl Summary {
    pub(super) fn of(report: &Report) -> Self {
        let brief = |scores: &Scores| Scores {
            confusion: Vec::new(),
            per_class: Vec::new(),
            ..scores.clone()
        };
        let metrics = Metrics {
            train: brief(&report.metrics.train),
            known_ids: report.metrics.known_ids.as_ref().map(brief),
            unweighted: report.metrics.unweighted.as_ref().map(brief),
            validation: report.metrics.validation.as_ref().map(brief),
            baseline: report.metrics.baseline.as_ref().map(brief),
        };
        // A starting point is as large as the model.
        let mut settings = report.settings.clone();
        settings.params.shift_remove("initial");
        let target = report.target.clone();
        Self {
            settings,
            task: report.task,
            target,
            rows: report.rows,
            costs: report.costs,
            metrics,
        }
    }
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct VersionSummary {
    #[serde(flatten)]
    pub identity: Identity,
    #[serde(flatten)]
    pub summary: Summary,
}

/// A model in a list: the version that its bare name stands for, or else its newest.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct ModelListing {
    #[serde(flatten)]
    pub shown: VersionSummary,
    pub latest_version: u64,
    /// How many versions it has.
    pub versions: usize,
    /// The version that each of its aliases points at.
    pub all_aliases: BTreeMap<String, u64>,
}

/// After loading a larger model, the memory that reading it took goes back to the system at once.
/// The allocator would keep it, on top of the cache.
const LARGE_BYTES: usize = 1 << 20;

const IDENTITY: &str =
    "v.model, v.version, v.job, v.dataset, v.created_at AS added_at, notes, tags";

/// The versions with their notes.
const VERSIONS: &str = "versions AS v JOIN version_notes AS n ON n.serial = v.serial";

impl Project {
    /// The model that `reference` stands for, if it is in memory. This never waits.
    pub fn model_in_memory(&self, reference: ModelRef<'_>) -> Option<Arc<LoadedModel>> {
        self.loaded.get(&self.resolve(reference)?.1)
    }

    /// The model that `reference` stands for. Other models' names appear in a refusal only if
    /// the caller `may_list` them.
    pub async fn load_model(
        &self,
        reference: ModelRef<'_>,
        may_list: bool,
    ) -> Result<Arc<LoadedModel>> {
        if let Some((version, serial)) = self.resolve(reference) {
            match self.load_version(reference.name, version, serial).await {
                Err(problem) if problem.code == Code::NotFound => {}
                outcome => return outcome,
            }
        }
        // Another server may just have added the version, or moved the alias and deleted the old.
        self.refresh().await?;
        let found = self.resolve(reference);
        let (version, serial) = found.ok_or_else(|| self.missing(reference, may_list))?;
        self.load_version(reference.name, version, serial).await
    }

    async fn load_version(
        &self,
        name: &str,
        version: u64,
        serial: u64,
    ) -> Result<Arc<LoadedModel>> {
        let load = async {
            // Loading takes several times a model's size, which the cache does not count.
            let _turn = self.loading.acquire().await;
            let mut transaction = self.database.begin_reading().await?;
            let query = |sql| self.database.query(sql).bind(serial.cast_signed());
            let row = query("SELECT checksum, fitted FROM versions WHERE serial = $1");
            let row = row.fetch_optional(&mut *transaction).await?;
            let row = row.ok_or_else(|| not_found("version", &format!("{name}@{version}"), ""))?;
            let mut bytes: Vec<u8> = row.try_get("fitted")?;
            let mut parts =
                query("SELECT fitted FROM version_parts WHERE serial = $1 ORDER BY place")
                    .fetch(&mut *transaction);
            while let Some(part) = parts.try_next().await? {
                bytes.extend_from_slice(part.try_get("fitted")?);
            }
            drop(parts);
            transaction.commit().await?;
            let (monitor, qualified_name) =
                (self.recorder(name, version, serial), self.qualified(name).into_owned());
            let name = name.to_owned();
            blocking(move || {
                if xxh3_64(&bytes) != count(&row, "checksum")? {
                    let detail = format!("The stored model `{name}@{version}` fails its checksum; train or import it again.");
                    return Err(Problem::new(Code::Damaged, detail));
                }
                let model = Model::from_bytes(&bytes)?;
                if bytes.len() > LARGE_BYTES {
                    drop(bytes);
                    mimalloc::collect(true);
                }
                let reader = InputReader::new(&model.inputs, &model.read_as);
                let weight = model.memory_bytes();
                let loaded = LoadedModel { name, qualified_name, version, model, reader, monitor };
                Ok(Weighted::new(loaded, weight))
            })
            .await
        };
        self.loaded.get_or_load(&serial, load).await
    }

    /// The version that `reference` stands for in the database now, and its serial.
    pub async fn resolve_in_database(&self, reference: ModelRef<'_>) -> Result<(u64, u64)> {
        self.refresh().await?;
        self.resolve(reference).ok_or_else(|| self.missing(reference, true))
    }

    /// The stored bytes of a version's model and report.
    pub async fn version_bytes(&self, reference: ModelRef<'_>) -> Result<u64> {
        let (version, _) = self.resolve_in_database(reference).await?;
        let bytes = "CAST(length(fitted) AS BIGINT) + length(report) AS bytes";
        count(&self.version_row(bytes, reference.name, version).await?, "bytes")
    }

    pub async fn model_document(&self, reference: ModelRef<'_>) -> Result<ModelDocument> {
        let (version, _) = self.resolve_in_database(reference).await?;
        let row = self.version_row(&format!("{IDENTITY}, report"), reference.name, version).await?;
        let identity = self.identity(&row)?;
        Ok(ModelDocument { identity, report: blocking(move || json(&row, "report")).await? })
    }

    pub async fn summary(&self, name: &str, version: u64) -> Result<Summary> {
        json(&self.version_row("summary", name, version).await?, "summary")
    }

    /// What a new version of this name inherits; `None` if it has no versions. `make_room` gets
    /// the bytes of the report that is about to be read.
    pub async fn kept_settings<T, F: Future<Output = Result<T>>>(
        &self,
        name: &str,
        make_room: impl FnOnce(u64) -> F,
    ) -> Result<Option<KeptSettings>> {
        let query = self.database.query(
            "SELECT v.version, CAST(length(v.report) AS BIGINT) AS bytes
             FROM aliases AS a JOIN versions AS v ON v.model = a.model AND v.version = a.version
             WHERE a.model = $1 AND a.alias = $2",
        );
        let query = query.bind(&*self.qualified(name)).bind(DEFAULT_ALIAS);
        let Some(default) = query.fetch_optional(&self.database.reader).await? else {
            let purpose = self.purpose(&self.database.reader, name).await?;
            return Ok(purpose.map(|kept| KeptSettings::of_purpose(kept.task, kept.target)));
        };
        let _room = make_room(count(&default, "bytes")?).await?;
        let row = self.version_row("report", name, count(&default, "version")?).await?;
        blocking(move || json(&row, "report")).await
    }

    /// The numbers that plots are drawn from. An imported model has none.
    pub async fn evidence(&self, name: &str, version: u64) -> Result<Option<Evidence>> {
        let row = self.version_row("evidence", name, version).await?;
        blocking(move || json(&row, "evidence")).await
    }

    /// The models of which any version passes `filter`.
    pub async fn list_models(
        &self,
        filter: &Filter,
        paging: &Paging,
    ) -> Result<Page<ModelListing>> {
        self.refresh().await?;
        let (condition, values) = filter.condition(FIRST_OWN_VALUE);
        let select = format!(
            "SELECT name AS id, models.project, models.created_at, {IDENTITY}, summary
             FROM models JOIN versions AS v ON v.model = name AND v.version = COALESCE(
                 (SELECT version FROM aliases WHERE model = name AND alias = 'default'),
                 (SELECT MAX(version) FROM versions WHERE model = name))
             JOIN version_notes AS n ON n.serial = v.serial
             WHERE EXISTS (SELECT 1 FROM {VERSIONS} WHERE v.model = name AND {condition})"
        );
        let listing = |row: &AnyRow| {
            let shown = self.version_summary(row)?;
            let known = self.model_versions(&shown.identity.name).unwrap_or_default();
            let latest_version = known.latest().unwrap_or(shown.identity.version);
            let versions = known.versions().len().max(1);
            Ok(ModelListing { shown, latest_version, versions, all_aliases: known.aliases })
        };
        self.page_with((&select, &values), "summary", paging, listing).await
    }

    pub async fn list_versions(
        &self,
        name: &str,
        filter: &Filter,
        paging: &Paging,
    ) -> Result<Page<VersionSummary>> {
        let (limit, before) = (paging.limit()?, paging.position(|cursor| cursor.parse().ok())?);
        self.resolve_in_database(ModelRef { name, selector: Selector::Latest }).await?;
        let (condition, values) = filter.condition(4);
        let query = self.database.query(&format!(
            "SELECT {IDENTITY}, summary FROM {VERSIONS} WHERE model = $1 AND version < $2 AND {condition}
             ORDER BY version DESC LIMIT $3"
        ));
        let query = query
            .bind(&*self.qualified(name))
            .bind(before.unwrap_or(i64::MAX))
            .bind(limit as i64 + 1);
        let query = values.into_iter().fold(query, |query, value| query.bind(value));
        let rows = query.fetch_all(&self.database.reader).await?;
        Page::from_rows(
            &rows,
            limit,
            |row| self.version_summary(row),
            |row| Ok(count(row, "version")?.to_string()),
        )
    }

    pub(super) async fn version_row(
        &self,
        columns: &str,
        name: &str,
        version: u64,
    ) -> Result<AnyRow> {
        let query = self
            .database
            .query(&format!("SELECT {columns} FROM {VERSIONS} WHERE model = $1 AND version = $2"));
        let row = query
            .bind(&*self.qualified(name))
            .bind(version.cast_signed())
            .fetch_optional(&self.database.reader)
            .await?;
        row.ok_or_else(|| not_found("version", &format!("{name}@{version}"), ""))
    }

    fn version_summary(&self, row: &AnyRow) -> Result<VersionSummary> {
        Ok(VersionSummary { identity: self.identity(row)?, summary: json(row, "summary")? })
    }

    fn identity(&self, row: &AnyRow) -> Result<Identity> {
        let (name, version) = (unqualified(row.try_get("model")?), count(row, "version")?);
        Ok(Identity {
            aliases: self.aliases_of(name, version),
            name: name.to_owned(),
            version,
            job: row.try_get("job")?,
            dataset: row.try_get("dataset")?,
            notes: read_notes(row)?,
            created_at: Time::read(row, "added_at")?,
        })
    }
}
