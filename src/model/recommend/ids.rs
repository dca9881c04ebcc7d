//! The users' or the items' ids, exactly as they stood in the data.

use indexmap::IndexSet;
use serde_json::Value;

use crate::table::Cell;

/// Unlike the levels of a category, two ids are the same only letter for letter.
#[derive(Clone, Debug, Default)]
pub struct IdList {
    names: IndexSet<Box<str>, foldhash::fast::RandomState>,
    /// Whether the column held numbers, so that replies give numbers too.
    pub are_numbers: bool,
}

impl IdList {
    /// `None` if a name is repeated.
    pub fn new(names: Vec<String>, are_numbers: bool) -> Option<Self> {
        let count = names.len();
        let names: IndexSet<_, _> = names.into_iter().map(String::into_boxed_str).collect();
        (names.len() == count).then_some(Self { names, are_numbers })
    }

    pub fn count(&self) -> usize {
        self.names.len()
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.names.iter().map(|name| &**name)
    }

    pub fn name(&self, position: u32) -> &str {
        &self.names[position as usize]
    }

    pub fn find(&self, cell: Cell<'_>) -> Option<u32> {
        let text = cell.to_text();
        // A data frame with a gap among its numbers writes the id 7 as `7.0`, and R writes `1e+05`.
        // Both were read as numbers in training too. `007` was not.
        let as_number = || {
            let is_respelled = self.are_numbers && !text.bytes().all(|byte| byte.is_ascii_digit());
            let number = is_respelled.then(|| text.parse().ok())??;
            self.names.get_index_of(&*Cell::Number(number).to_text())
        };
        self.names.get_index_of(&*text).or_else(as_number).map(|position| position as u32)
    }

    pub fn value(&self, position: u32) -> Value {
        let name = self.name(position);
        let number = self.are_numbers.then(|| name.parse().ok().map(Value::Number));
        number.flatten().unwrap_or_else(|| name.into())
    }

    pub(super) fn bytes(&self) -> usize {
        // A pointer, a length, a hash, and a slot in a table that may be half empty.
        const PER_NAME: usize = 42;
        self.names().map(|name| PER_NAME + name.len().next_multiple_of(16)).sum()
    }
}
