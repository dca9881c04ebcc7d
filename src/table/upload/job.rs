//! What an upload is told, which stays the same from pass to pass.

use std::sync::Arc;

use serde::{Deserialize, de::IntoDeserializer};

use super::Base;
use crate::{
    problem::{Problem, Result},
    table::{
        ColumnType, Limits, ReadOptions,
        cells::{Gaps, excerpt},
        formats::Expected,
        names::{Header, Wanted},
    },
};

pub struct Job<'a> {
    pub options: &'a ReadOptions,
    pub limits: &'a Limits,
    pub base: Option<Base<'a>>,
    pub missing: Vec<String>,
    pub gaps: Arc<Gaps>,
    wanted: Option<Wanted>,
    types: Vec<(&'a str, ColumnType)>,
}

impl<'a> Job<'a> {
    pub fn new(
        options: &'a ReadOptions,
        limits: &'a Limits,
        base: Option<Base<'a>>,
    ) -> Result<Self> {
        let earlier = base.map(|base| &base.description.read_as);
        let mut missing = earlier.map(|earlier| earlier.missing.clone()).unwrap_or_default();
        for value in options.missing_values() {
            if !missing.contains(&value) {
                missing.push(value);
            }
        }
        let gaps = Arc::new(Gaps::new(&missing, earlier.map_or(&[], |earlier| &earlier.gap_words)));
        let entries = options.types.iter().flat_map(|list| list.split(','));
        let types = entries.map(parse_type).collect::<Result<_>>()?;
        let wanted = base.map(|base| base.wanted()).transpose()?;
        Ok(Self { options, limits, base, missing, gaps, wanted, types })
    }

    pub fn expected(&self) -> Option<Expected<'_>> {
        self.base.zip(self.wanted.as_ref()).map(|(base, wanted)| Expected {
            wanted,
            read_as: &base.description.read_as,
            is_prediction: false,
            is_lone_text: false,
        })
    }

    /// `header` with the names of the base, and the types that the base or `types` give its columns.
    /// A column that either names is missed only if the header `is_complete`.
    pub fn stated_types(
        &self,
        header: &Header,
        is_complete: bool,
    ) -> Result<(Header, Vec<Option<ColumnType>>)> {
        let (mut header, mut stated) = (header.clone(), vec![None; header.names.len()]);
        if let Some((base, wanted)) = self.base.zip(self.wanted.as_ref()) {
            let positions = wanted.find_in(&header);
            let positions = if is_complete { positions? } else { positions.unwrap_or_default() };
            for (column, position) in positions.into_iter().enumerate() {
                header.names[position].clone_from(&wanted.names[column]);
                (header.unnamed[position], stated[position]) = (false, base.kind(column));
            }
        }
        for &(name, kind) in &self.types {
            let names = || header.names.iter().map(String::as_str);
            match names().position(|given| given == name) {
                Some(column) => stated[column] = stated[column].or(Some(kind)),
                None if is_complete => {
                    return Err(Problem::unknown_column(name, names()).in_field("types"));
                }
                None => {}
            }
        }
        Ok((header, stated))
    }
}

fn parse_type(entry: &str) -> Result<(&str, ColumnType)> {
    let (name, kind) = entry.rsplit_once(':').unwrap_or_default();
    let kind = ColumnType::deserialize(kind.trim().into_deserializer());
    let refusal = |_: serde::de::value::Error| {
        let allowed = "a list such as `zip:category,notes:text`, of `number`, `category`, `text` \
                       or `datetime`";
        Problem::invalid("types", format!("`{}`", excerpt(entry)), allowed)
    };
    Ok((name.trim(), kind.map_err(refusal)?))
}
