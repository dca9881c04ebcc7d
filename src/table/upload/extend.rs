//! A dataset made of an earlier one's rows, and then new ones.
//!
//! The earlier rows stay in their files, and the new dataset's file has only what it adds. Now and
//! then it also takes in the latest small files, so that a table never has more than about a hundred.

use std::{io::Write, path::Path};

use super::keys::Keys;
use crate::{
    problem::{Code, Problem, Result, Warning},
    table::{
        Column, ColumnType, Description, Profile, Table, Unused, Values, is_named_like_id,
        level_key,
        name_hints::may_name_user_or_item,
        names::WantedColumns,
        stored::{RowSet, Slice, Stored, Writer, join},
        typing::{Decision, Reading},
    },
};

/// A file is merged with the later ones when they hold this many times its rows. So each time that
/// a row is copied, its file grows ninefold.
const MERGE_RATIO: usize = 8;

/// A file is also merged when it has a run of kept rows for each this many, since every dataset
/// that shares it must list those runs.
const ROWS_PER_RUN: usize = 4;

/// The dataset that an upload extends.
#[derive(Clone, Copy)]
pub struct Base<'a> {
    pub table: &'a Table,
    /// Where the table's rows are stored.
    pub slices: &'a [Slice],
    pub description: &'a Description,
    /// The column by which a new row replaces an old one.
    pub key: Option<&'a str>,
}

impl Base<'_> {
    pub(super) fn wanted(&self) -> Result<WantedColumns> {
        if let Some(key) = self.key {
            self.table.column(key).map_err(|problem| problem.in_field("key"))?;
        }
        Ok(WantedColumns::new(
            self.table.columns.iter().map(|column| column.name.to_string()).collect(),
        ))
    }

    /// The type that a column of the new file is read with. One that was empty has no type yet.
    pub(super) fn kind(&self, column: usize) -> Option<ColumnType> {
        let profile = &self.description.columns[column];
        match (profile.unused != Some(Unused::Empty)).then_some(profile.kind) {
            // A category would make one level of keys that differ in case.
            Some(ColumnType::Category) if self.key == Some(&profile.name) => Some(ColumnType::Text),
            kind => kind,
        }
    }

    /// Whether `name` is a number column that identifies rows. It must be read as text if the new
    /// file has a leading zero in it, or more digits than a number keeps.
    pub(super) fn has_numeric_ids(&self, name: &str) -> bool {
        let is_key = self.key == Some(name);
        let has_ids = |profile: &Profile| {
            profile.name == name && profile.kind == ColumnType::Number && (is_key || profile.whole)
        };
        (is_key || is_named_like_id(name)) && self.description.columns.iter().any(has_ids)
    }

    /// Writes the new dataset's own file, and gives the rows that it shares of the first slices.
    /// The columns of `added` have the base's names, in any order.
    pub(super) fn extend<W: Write>(
        &self,
        mut added: Stored,
        out: W,
        (warnings, replaced_times): (&mut Vec<Warning>, &mut Vec<f64>),
    ) -> Result<(W, Vec<RowSet>)> {
        added.table.columns = self.in_order(&added.table)?;
        let decide = |(position, column): (usize, &Column)| {
            (column.name.to_string(), self.decide(position, column, warnings))
        };
        let columns: Vec<_> = added.table.columns.iter().enumerate().map(decide).collect();

        let mut slices = self.slices.to_vec();
        if let Some(key) = columns.iter().position(|(name, _)| self.key == Some(name)) {
            let keys = Keys::new(&added.table.columns[key], warnings)?;
            if self.merged_spellings().any(|warning| warning.column.as_deref() == self.key) {
                keys.check_unmerged(self.slices, key)?;
            }
            slices
                .iter_mut()
                .for_each(|slice| slice.rows = keys.rows_kept(slice, key, replaced_times));
        }
        warnings.extend(self.row_warnings(slices.iter().map(|slice| slice.rows.len()).sum()));

        let merged = slices.split_off(first_to_merge(&slices, added.table.rows));
        let mut writer = Writer::new(out)?;
        for slice in merged.iter().chain([&Slice::whole(added)]) {
            slice.append_to(&mut writer, &columns)?;
        }
        let newly_merged: Vec<_> = writer.merge_warnings(|column| &columns[column].0).collect();
        // Their examples are left out, since those rows may be replaced and their dataset deleted.
        let earlier = self.merged_spellings().map(|warning| Warning {
            message: "In the earlier rows, spellings that differ in case or spacing are one level."
                .to_owned(),
            ..warning.clone()
        });
        for merged in newly_merged.into_iter().chain(earlier) {
            let is_told = |told: &Warning| told.code == merged.code && told.column == merged.column;
            if !warnings.iter().any(is_told) {
                warnings.push(merged);
            }
        }
        let out =
            writer.finish(columns.into_iter().map(|(name, decision)| (Some(name), decision)))?;
        Ok((out, slices.into_iter().map(|slice| slice.rows).collect()))
    }

    /// The whole table of the dataset that [`Self::extend`] wrote as `own`.
    pub(super) fn join(&self, inherited: &[RowSet], own: Stored, scratch: &Path) -> Result<Stored> {
        let shared = |(slice, rows): (&Slice, &RowSet)| Slice {
            file: slice.file.clone(),
            rows: rows.clone(),
        };
        let shared = self.slices.iter().zip(inherited).map(shared);
        join(&shared.chain([Slice::whole(own)]).collect::<Vec<_>>(), scratch)
    }

    /// The columns of `added`, in the base's order.
    fn in_order(&self, added: &Table) -> Result<Vec<Column>> {
        let mut by_name: foldhash::HashMap<&str, &Column> =
            added.columns.iter().map(|column| (&*column.name, column)).collect();
        let mut columns = Vec::new();
        for Column { name, .. } in &self.table.columns {
            columns.push(by_name.remove(&**name).map_or_else(|| added.column(name), Ok)?.clone());
        }
        let Some(extra) = by_name.into_keys().min() else { return Ok(columns) };
        let detail = format!("The new rows have a column `{extra}`, which the dataset lacks.");
        Err(Problem::new(Code::UnknownColumn, detail).in_column(extra))
    }

    /// The type and layout of a joined column.
    fn decide(&self, position: usize, added: &Column, warnings: &mut Vec<Warning>) -> Decision {
        let old = &self.table.columns[position];
        let as_read = Decision { kind: added.kind, reading: added.values.reading() };
        if self.kind(position).is_none() {
            return as_read;
        }
        if old.kind == ColumnType::Number && added.kind != old.kind {
            let message = format!(
                "`{}` is now a category, since as numbers its new ids would lose digits.",
                old.name
            );
            warnings.push(Warning::new("ids_kept", message).in_column(&*old.name));
            return Decision { kind: ColumnType::Category, reading: Reading::Strings };
        }
        let is_strings = old.values.reading() == Reading::Strings || would_join_ids(old, added);
        Decision {
            kind: old.kind,
            reading: if is_strings { Reading::Strings } else { as_read.reading },
        }
    }

    fn merged_spellings(&self) -> impl Iterator<Item = &Warning> {
        self.description.warnings.iter().filter(|warning| warning.code == "levels_merged")
    }

    fn row_warnings(&self, kept: usize) -> impl Iterator<Item = Warning> {
        let message =
            format!("The first {kept} rows are those of the dataset that this one extends.");
        let replaced = Some(self.table.rows - kept).filter(|&rows| rows > 0).map(|rows| {
            let message = format!("New rows replaced {rows} earlier ones with the same key.");
            Warning::new("rows_replaced", message)
        });
        std::iter::once(Warning::new("extended", message)).chain(replaced)
    }
}

/// The position from which `slices` are copied into the file of `added` new rows.
fn first_to_merge(slices: &[Slice], added: usize) -> usize {
    let mut later = added + slices.iter().map(|slice| slice.rows.len()).sum::<usize>();
    let is_due = |slice: &Slice| {
        let rows = slice.rows.len();
        later -= rows;
        let is_outgrown = rows > 0 && later >= MERGE_RATIO * rows;
        is_outgrown || slice.rows.runs().len() > 1 + slice.file.table.rows / ROWS_PER_RUN
    };
    slices.iter().position(is_due).unwrap_or(slices.len())
}

/// Whether a new user or item differs from an earlier one only in spelling, which levels do not keep.
fn would_join_ids(old: &Column, added: &Column) -> bool {
    match (&old.values, &added.values) {
        (Values::Codes { levels: earlier, .. }, Values::Codes { levels: later, .. })
            if may_name_user_or_item(&old.name) =>
        {
            let later = foldhash::HashMap::from_iter(later.iter().map(|id| (level_key(id), id)));
            earlier.iter().any(|id| later.get(&level_key(id)).is_some_and(|&new| new != id))
        }
        _ => false,
    }
}
