//! A dataset made of an earlier one's rows, and then new ones.

use std::{borrow::Cow, io::Write};

use foldhash::HashSet;

use crate::problem::{Code, Problem, Result, Warning};
use crate::table::{
    Cell, Column, ColumnType, Description, Table, Unused, Values,
    chunked::runs,
    grid::Grid,
    level_key,
    names::Wanted,
    stored::Writer,
    typing::{Decision, Reading},
};

/// The dataset that an upload extends.
#[derive(Clone, Copy)]
pub struct Base<'a> {
    pub table: &'a Table,
    pub description: &'a Description,
    /// The column by which a new row replaces an old one.
    pub key: Option<&'a str>,
}

impl Base<'_> {
    pub(super) fn wanted(&self) -> Result<Wanted> {
        if let Some(key) = self.key {
            self.table.column(key).map_err(|problem| problem.in_field("key"))?;
        }
        Ok(Wanted::new(self.table.columns.iter().map(|column| column.name.to_string()).collect()))
    }

    /// The base's type for a column of the new file. One that was empty has no type yet.
    pub(super) fn kind(&self, column: usize) -> Option<ColumnType> {
        let profile = &self.description.columns[column];
        (profile.unused != Some(Unused::Empty)).then_some(profile.kind)
    }

    /// Writes the joined table. The columns of `new` have the base's names, in any order.
    pub(super) fn join<W: Write>(
        &self,
        new: &Table,
        out: W,
        warnings: &mut Vec<Warning>,
    ) -> Result<W> {
        if let Some(extra) =
            new.columns.iter().find(|column| self.table.column(&column.name).is_err())
        {
            let detail =
                format!("The new rows have a column `{}`, which the dataset lacks.", extra.name);
            return Err(Problem::new(Code::UnknownColumn, detail).in_column(&*extra.name));
        }
        let mut pairs = Vec::new();
        for old in &self.table.columns {
            let added = new.column(&old.name)?;
            let reading = if old.values.reading() == Reading::Strings {
                Reading::Strings
            } else {
                added.values.reading()
            };
            pairs.push((old, added, Decision { kind: added.kind, reading }));
        }
        let keyed = pairs.iter().find(|(old, ..)| Some(&*old.name) == self.key);
        let keys = keyed.map(|(old, added, _)| Keys::new(old, added, warnings)).transpose()?;
        let is_kept = |&row: &usize| keys.as_ref().is_none_or(|keys| !keys.replace(row));

        let mut writer = Writer::new(out)?;
        let length = Grid::rows_for(pairs.len()).min(2048);
        let mut replaced = 0;
        for run in runs(self.table.rows, length) {
            let kept: Vec<usize> = run.clone().filter(is_kept).collect();
            replaced += run.len() - kept.len();
            let parts = pairs
                .iter()
                .map(|(old, _, decision)| old.part(decision.reading, kept.iter().copied()));
            writer.append(kept.len(), parts.collect())?;
        }
        for run in runs(new.rows, length) {
            let parts =
                pairs.iter().map(|(_, added, decision)| added.part(decision.reading, run.clone()));
            writer.append(run.len(), parts.collect())?;
        }
        let message = format!(
            "The first {} rows are those of the dataset that this one extends.",
            self.table.rows - replaced
        );
        warnings.push(Warning::new("extended", message));
        if replaced > 0 {
            let message = format!("New rows replaced {replaced} earlier ones with the same key.");
            warnings.push(Warning::new("rows_replaced", message));
        }
        writer
            .finish(pairs.iter().map(|(old, _, decision)| (Some(old.name.to_string()), *decision)))
    }
}

/// The keys of the new rows.
struct Keys<'a> {
    old: &'a Column,
    added: HashSet<Cow<'a, str>>,
}

impl<'a> Keys<'a> {
    fn new(old: &'a Column, added: &'a Column, warnings: &mut Vec<Warning>) -> Result<Self> {
        let (name, rows) = (&*added.name, added.values.len());
        let mut keys = Self { old, added: HashSet::default() };
        for (index, row) in (0..rows).zip(1..) {
            if added.cell(index) == Cell::Gap {
                let detail =
                    format!("The key `{name}` is empty in row {row}, but every new row needs one.");
                return Err(Problem::new(Code::InvalidValue, detail).in_row(row).in_column(name));
            }
            keys.added.insert(keys.key(added.cell(index)));
        }
        if keys.added.len() < rows {
            let repeats = rows - keys.added.len();
            let message =
                format!("{repeats} new rows repeat the key of another new row. All were kept.");
            warnings.push(Warning::new("repeated_key", message).in_column(name));
        }
        Ok(keys)
    }

    /// Levels match however they are spelled, but ids only letter for letter.
    fn key(&self, cell: Cell<'a>) -> Cow<'a, str> {
        match (&self.old.values, cell) {
            (Values::Codes { .. }, Cell::Text(text)) => level_key(text),
            _ => cell.to_text(),
        }
    }

    /// Whether a new row takes the place of this old one.
    fn replace(&self, row: usize) -> bool {
        self.added.contains(&self.key(self.old.cell(row)))
    }
}
