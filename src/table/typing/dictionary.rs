//! The levels of a category, gathered over all of its parts.

use std::cmp::Reverse;

use foldhash::HashMap;
use indexmap::IndexMap;

use super::part::Spellings;
use crate::table::{
    MISSING_CODE, cells::excerpt, is_named_like_id, level_key, name_hints::may_name_user_or_item,
};

#[derive(Debug, Default)]
pub struct Dictionary {
    /// Each spelling's code and count.
    spellings: IndexMap<Box<str>, (u32, u64), foldhash::fast::RandomState>,
    codes: HashMap<Box<str>, u32>,
    bytes: usize,
}

impl Dictionary {
    /// Turns `codes` from positions in `spellings` into the codes of the whole column.
    pub fn absorb(&mut self, codes: &mut [u32], spellings: Spellings) {
        let recode = |(spelling, count): (Box<str>, u64)| {
            let entry = self.spellings.entry(spelling).or_insert_with_key(|spelling| {
                self.bytes += 2 * spelling.len() + 100;
                let next = self.codes.len() as u32;
                (*self.codes.entry(level_key(spelling).into()).or_insert(next), 0)
            });
            entry.1 += count;
            entry.0
        };
        let recoded: Vec<u32> = spellings.into_iter().map(recode).collect();
        for code in codes {
            *code = recoded.get(*code as usize).copied().unwrap_or(MISSING_CODE);
        }
    }

    /// Roughly the memory that this takes.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Whether different spellings have become one level, in a column that may hold ids: one that is
    /// named so, or has many levels such as `aB3x`.
    pub fn has_merged_ids(&self, name: &str) -> bool {
        const MANY_LEVELS: usize = 20;
        const EXAMINED: usize = 100;
        let is_code = |text: &str| {
            text.contains(|c: char| c.is_ascii_digit()) && !text.contains(char::is_whitespace)
        };
        let has_codes = || {
            let codes = self.spellings.keys().take(EXAMINED).filter(|spelling| is_code(spelling));
            self.codes.len() >= MANY_LEVELS
                && 3 * codes.count() >= self.spellings.len().min(EXAMINED)
        };
        self.spellings.len() > self.codes.len()
            && (is_named_like_id(name) || may_name_user_or_item(name) || has_codes())
    }

    /// Two spellings that became one level, if any did.
    pub fn merged(&self) -> Option<[String; 2]> {
        // Codes rise by one with each spelling, until one is used again.
        let mut spellings = self.spellings.iter().zip(0..);
        let ((later, &(code, _)), _) = spellings.find(|&((_, &(code, _)), at)| code != at)?;
        Some([self.spellings.get_index(code as usize)?.0, later].map(|text| excerpt(text)))
    }

    /// Each level in its commonest spelling.
    pub fn into_levels(mut self) -> Vec<String> {
        self.spellings.sort_by_key(|_, &(code, count)| (code, Reverse(count)));
        let mut levels = Vec::with_capacity(self.codes.len());
        for (spelling, (code, _)) in self.spellings {
            if code as usize == levels.len() {
                levels.push(spelling.into_string());
            }
        }
        levels
    }
}
