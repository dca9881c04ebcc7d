//! The only way to a project's datasets, jobs, models and keys.

use std::{borrow::Cow, ops::Deref, sync::Arc};

use super::{Store, database::SqlQuery};

/// The project of all that names no other.
pub const DEFAULT_PROJECT: &str = "default";

/// The store as one project sees it. What belongs to no project is reached through `Deref`.
#[derive(Clone)]
pub struct Project {
    store: Arc<Store>,
    pub(super) name: Cow<'static, str>,
}

impl Store {
    pub fn project(self: &Arc<Self>, name: &str) -> Project {
        // Most predictions come this way, and so allocate nothing.
        let is_default = name == DEFAULT_PROJECT;
        let name = if is_default { DEFAULT_PROJECT.into() } else { name.to_owned().into() };
        Project { store: self.clone(), name }
    }
}

impl Deref for Project {
    type Target = Store;

    fn deref(&self) -> &Store {
        &self.store
    }
}

impl Project {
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
