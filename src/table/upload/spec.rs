//! What an upload is told, which stays the same from pass to pass.

use std::sync::Arc;

use super::extend::Base;
use crate::{
    problem::{Problem, Result},
    table::{
        ColumnType, Delimiter, Limits, ReadOptions,
        cells::Gaps,
        formats::EarlierFile,
        names::{Header, WantedColumns},
        typing::{CellEvidence, ColumnFacts, FileFacts, Overrides},
    },
};

pub struct UploadSpec<'a> {
    pub options: &'a ReadOptions,
    pub limits: &'a Limits,
    pub base: Option<Base<'a>>,
    overrides: Overrides,
    wanted: Option<WantedColumns>,
}

/// A file's columns, with what the base and the options say of them.
#[derive(Default)]
pub struct StatedColumns {
    /// With the names of the base, if there is one.
    pub header: Header,
    pub kinds: Vec<Option<ColumnType>>,
    /// Whether each has values in the base, and is read as it was there.
    pub has_history: Vec<bool>,
}

impl<'a> UploadSpec<'a> {
    pub fn new(
        options: &'a ReadOptions,
        limits: &'a Limits,
        base: Option<Base<'a>>,
    ) -> Result<Self> {
        let wanted = base.map(|base| base.wanted()).transpose()?;
        Ok(Self { options, limits, base, overrides: Overrides::new(options)?, wanted })
    }

    pub fn facts(&self, delimiter: Option<Delimiter>) -> FileFacts<'_> {
        let earlier = self.base.map(|base| &base.description.read_as);
        FileFacts { stated: &self.overrides, earlier, delimiter }
    }

    pub fn expected(&self) -> Option<EarlierFile<'_>> {
        self.base.zip(self.wanted.as_ref()).map(|(base, wanted)| EarlierFile {
            wanted,
            read_as: &base.description.read_as,
            is_prediction: false,
            is_lone_text: false,
        })
    }

    /// A column that the base or an option names is missed only if the header `is_complete`.
    pub fn stated_columns(&self, header: &Header, is_complete: bool) -> Result<StatedColumns> {
        let (mut header, mut kinds) = (header.clone(), vec![None; header.names.len()]);
        if let Some((base, wanted)) = self.base.zip(self.wanted.as_ref()) {
            let positions = wanted.find_in(&header);
            let positions = if is_complete { positions? } else { positions.unwrap_or_default() };
            for (column, position) in positions.into_iter().enumerate() {
                header.names[position].clone_from(&wanted.names[column]);
                (header.unnamed[position], kinds[position]) = (false, base.kind(column));
            }
        }
        let has_history = kinds.iter().map(Option::is_some).collect();
        for (kind, name) in kinds.iter_mut().zip(&header.names) {
            *kind = kind.or(self.overrides.column(name).kind);
        }
        let names = || header.names.iter().map(String::as_str);
        let is_absent = |(name, _): &(&str, _)| is_complete && !names().any(|given| given == *name);
        if let Some((name, option)) = self.overrides.named().find(is_absent) {
            return Err(Problem::unknown_column(name, names()).in_field(option));
        }
        Ok(StatedColumns { header, kinds, has_history })
    }
}

impl StatedColumns {
    pub fn facts<'a>(
        &'a self,
        file: FileFacts<'a>,
        evidence: &'a [CellEvidence],
    ) -> Vec<ColumnFacts<'a>> {
        let facts = |(column, evidence): (usize, &'a CellEvidence)| {
            let facts =
                file.column(&self.header.names[column], self.header.declared(column), evidence);
            let has_history = self.has_history[column];
            ColumnFacts { earlier: facts.earlier.filter(|_| has_history), ..facts }
        };
        evidence.iter().enumerate().map(facts).collect()
    }

    pub fn gaps(&self, file: FileFacts<'_>) -> Arc<[Arc<Gaps>]> {
        let names = self.header.names.iter().enumerate();
        file.gaps(names.map(|(column, name)| (name.as_str(), self.header.declared(column))))
    }
}
