//! The only way to a project's datasets, jobs, models and keys.

use std::{borrow::Cow, ops::Deref, sync::Arc};

use sqlx::{Row, any::AnyRow};

use super::{Key, Store, database::SqlQuery, names::not_found};
use crate::problem::{Code, Problem, Result};

/// The project of all that names no other.
pub const DEFAULT_PROJECT: &str = "default";

/// Stands in the database for the project of what belongs to the whole installation.
pub(super) const NO_PROJECT: &str = "*";

/// How far a list of keys or changes reaches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    Project,
    /// For a caller that has no project, and has chosen none.
    Installation,
}

impl Reach {
    /// The SQL for a row's project, which equals `$1` if the row is within reach.
    pub(super) fn as_project(self) -> &'static str {
        match self {
            Self::Project => "project",
            Self::Installation => "$1",
        }
    }
}

/// The store as one project sees it. What belongs to no project is reached through `Deref`.
#[derive(Clone)]
pub struct Project {
    store: Arc<Store>,
    pub(super) name: Cow<'static, str>,
    /// The key of the request that this handle serves.
    key: Option<Arc<Key>>,
}

impl Store {
    pub fn project(self: &Arc<Self>, name: &str) -> Project {
        // Most predictions come this way, and so allocate nothing.
        let is_default = name == DEFAULT_PROJECT;
        let name = if is_default { DEFAULT_PROJECT.into() } else { name.to_owned().into() };
        Project { store: self.clone(), name, key: None }
    }
}

impl Deref for Project {
    type Target = Store;

    fn deref(&self) -> &Store {
        &self.store
    }
}

impl Project {
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn key(&self) -> Option<&Key> {
        self.key.as_deref()
    }

    /// The handle reaches only the models that `key` may call, and logs changes under its id.
    #[must_use]
    pub fn with_key(self, key: Option<Arc<Key>>) -> Self {
        Self { key, ..self }
    }

    /// Whether its key, if it has one, is free to act in other projects.
    pub fn may_leave(&self) -> bool {
        self.key().is_none_or(|key| key.project.is_none())
    }

    /// The same caller in another project.
    pub(super) fn moved_to(&self, name: &str) -> Self {
        self.store.project(name).with_key(self.key.clone())
    }

    /// The only models that its key may call, if `name` is not among them.
    pub(super) fn narrowed_without(&self, name: &str) -> Option<&[String]> {
        self.key()?.models.as_deref().filter(|models| !models.iter().any(|model| model == name))
    }

    /// The same caller in the project `name`. The refusal of a key that belongs elsewhere does not
    /// tell whether that exists.
    pub fn enter(&self, name: &str) -> Result<Self> {
        if !self.may_leave() && name != self.name {
            let detail =
                format!("This key belongs to the project `{}`, and to no other.", self.name);
            return Err(Problem::new(Code::Forbidden, detail));
        }
        if !self.keyring().has_project(name) {
            return Err(unknown_project(name));
        }
        Ok(self.moved_to(name))
    }

    /// A query in which `$1` is the project.
    pub(super) fn query(&self, sql: &str) -> SqlQuery {
        self.database.query(sql).bind(&*self.name)
    }

    /// `name` as it is known among all projects. In `default`, that is the name itself, unless it
    /// could pass for another project's.
    pub(super) fn qualified<'a>(&self, name: &'a str) -> Cow<'a, str> {
        let is_bare = self.name == DEFAULT_PROJECT && !name.contains('/');
        if is_bare { name.into() } else { format!("{}/{name}", self.name).into() }
    }
}

pub(super) fn unqualified(name: &str) -> &str {
    name.split_once('/').map_or(name, |(_, name)| name)
}

pub(super) fn unknown_project(name: &str) -> Problem {
    not_found("project", name, " `GET /v1/projects` lists them.")
}

pub(super) fn read_project(row: &AnyRow, column: &str) -> Result<Option<String>> {
    Ok(Some(row.try_get::<String, _>(column)?).filter(|name| name != NO_PROJECT))
}
