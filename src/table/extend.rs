//! A dataset made of an earlier one's rows, and then new ones.

use std::io::Write;

use foldhash::HashSet;

use super::{
    Cell, Column, ColumnType, Description, Table, Unused,
    cast::runs,
    grid::Grid,
    level_key,
    names::{Header, Wanted},
    stored::Writer,
    typing::{Decision, Reading},
};
use crate::problem::{Code, Problem, Result, Warning};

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
        let keys = self
            .key
            .map(|key| {
                Ok::<_, Problem>((self.table.column(key)?, keys_of(new.column(key)?, warnings)?))
            })
            .transpose()?;
        let is_kept = |&row: &usize| {
            keys.as_ref()
                .is_none_or(|(old, keys)| !keys.contains(&*level_key(&old.cell(row).to_text())))
        };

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
        if replaced > 0 {
            let message = format!("New rows replaced {replaced} earlier ones with the same key.");
            warnings.push(Warning::new("rows_replaced", message));
        }
        writer
            .finish(pairs.iter().map(|(old, _, decision)| (Some(old.name.to_string()), *decision)))
    }
}

/// Gives the file's columns the names that they have in the base, and their positions there.
pub fn align(header: &Header, wanted: &Wanted) -> Result<(Header, Vec<Option<usize>>)> {
    let (mut header, mut in_base) = (header.clone(), vec![None; header.names.len()]);
    for (column, position) in wanted.find_in(&header)?.into_iter().enumerate() {
        header.names[position].clone_from(&wanted.names[column]);
        (header.unnamed[position], in_base[position]) = (false, Some(column));
    }
    Ok((header, in_base))
}

fn keys_of(column: &Column, warnings: &mut Vec<Warning>) -> Result<HashSet<String>> {
    let (name, rows) = (&*column.name, column.values.len());
    let key = |row: usize| match column.cell(row) {
        Cell::Gap => {
            let detail = format!(
                "The key `{name}` is empty in row {}, but every new row needs one.",
                row + 1
            );
            Err(Problem::new(Code::InvalidValue, detail).in_row(row as u64 + 1).in_column(name))
        }
        cell => Ok(level_key(&cell.to_text()).into_owned()),
    };
    let keys: HashSet<String> = (0..rows).map(key).collect::<Result<_>>()?;
    if keys.len() < rows {
        let message = format!(
            "{} new rows repeat the key of another new row. All were kept.",
            rows - keys.len()
        );
        warnings.push(Warning::new("repeated_key", message).in_column(name));
    }
    Ok(keys)
}
