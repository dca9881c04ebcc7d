//! The keys that name a table's columns.

use indexmap::IndexSet;

/// The keys of a table's objects, in the order of its columns.
#[derive(Clone, Debug, Default)]
pub struct JsonKeys {
    pub(super) names: IndexSet<Box<str>, foldhash::fast::RandomState>,
    /// Each key as JSON writes it, with its colon.
    pub(super) written: Vec<Box<[u8]>>,
}

impl JsonKeys {
    pub fn new<'a>(names: impl IntoIterator<Item = &'a str>) -> Self {
        let mut keys = Self::default();
        names.into_iter().for_each(|name| keys.push(name));
        keys
    }

    pub(super) fn count(&self) -> usize {
        self.names.len()
    }

    pub(super) fn position(&self, name: &str) -> Option<usize> {
        self.names.get_index_of(name)
    }

    pub(super) fn push(&mut self, name: &str) {
        if self.names.insert(name.into()) {
            self.written.push(format!("{}:", serde_json::Value::from(name)).into_bytes().into());
        }
    }
}
