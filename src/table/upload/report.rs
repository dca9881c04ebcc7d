//! What the user is told about an upload.

use foldhash::HashMap;

use super::{job::Job, pass::Verdict};
use crate::{
    problem::{Result, Warning},
    table::{
        Base, ColumnType, Description, Profile, ReadAs, Table,
        cells::format_number,
        formats::Findings,
        oddities::Oddities,
        profile::describe,
        stored::Stored,
        typing::{Evidence, Reading},
    },
};

pub struct Report {
    read_as: ReadAs,
    pub warnings: Vec<Warning>,
    /// Of the columns that had unread cells, by name.
    unread: HashMap<String, Evidence>,
}

impl Report {
    /// Of one code, so that a wide table does not bury the others.
    const MOST_WARNINGS: usize = 20;
    const MOST_GAP_WORDS: usize = 200;

    /// Refuses what cannot be read without doubt.
    pub fn new(
        job: &Job<'_>,
        findings: Findings,
        oddities: Oddities,
        verdict: &Verdict,
        evidence: Vec<Evidence>,
    ) -> Result<Self> {
        let Findings { mut read_as, mut warnings } = findings;
        warnings.extend(verdict.header.warnings().chain(oddities.warnings()));
        read_as.missing.clone_from(&job.missing);
        read_as.types.clone_from(&job.options.types);
        read_as.totals_row =
            job.options.totals_row.or((oddities.totals_rows.count > 0).then_some(true));
        (read_as.decimal, read_as.date_order) = (job.options.decimal, job.options.date_order);
        let mut unread = HashMap::default();
        for (column, evidence) in evidence.into_iter().enumerate() {
            let (name, decision) = (&verdict.header.names[column], verdict.decisions[column]);
            warnings.extend(verdict.customs.check(name, decision.kind, &evidence)?);
            let values = evidence.filled() - evidence.missing_words - evidence.unread;
            if verdict.is_stated[column] && job.base.is_some() && !evidence.is_mostly(values) {
                evidence.check_all_read(name, decision.kind)?;
            }
            match decision.reading {
                Reading::Numbers(_) => {
                    if let Some(base) = job.base.filter(|_| verdict.is_stated[column]) {
                        evidence.check_units(name, &base.description.read_as)?;
                    }
                    warnings.extend(mixed_percent(name, &evidence));
                    read_as
                        .units
                        .extend(evidence.units[0].map(|unit| (name.clone(), unit.to_owned())));
                    if let Reading::Numbers(mark) =
                        verdict.customs.reading(decision.kind, &evidence)
                        && evidence.marks.count() > 0
                    {
                        read_as.decimal.get_or_insert(mark);
                    }
                }
                Reading::Times(order) if evidence.orders.count() + evidence.year_first > 0 => {
                    read_as.date_order.get_or_insert(order);
                }
                Reading::Times(_) => {}
                Reading::Codes | Reading::Strings if verdict.is_stated[column] => {}
                Reading::Codes | Reading::Strings => warnings.extend(near_miss(name, &evidence)),
            }
            if let Some(cell) = evidence.unread_cells.first() {
                let what = if decision.kind == ColumnType::Number { "numbers" } else { "dates" };
                let message = format!(
                    "Cells of `{name}` that are not {what} became gaps: {} in all, the first `{}` in row {}. \
                     `types={name}:category` keeps them.",
                    evidence.unread, cell.value, cell.row
                );
                warnings.push(Warning::new("unread_cells", message).in_column(name));
                read_as.gap_words.extend(evidence.other_words.iter().cloned());
                unread.insert(name.clone(), evidence);
            }
        }
        if read_as.delimiter.is_some() {
            read_as.decimal.get_or_insert_default();
        }
        Ok(Self { read_as, warnings, unread })
    }

    pub fn describe(mut self, file: &Stored, table: &Table, base: Option<Base<'_>>) -> Description {
        let mut columns = describe(file, table);
        for profile in &mut columns {
            if let Some(evidence) = self.unread.remove(&profile.name) {
                (profile.unread, profile.unread_cells) =
                    (Some(evidence.unread), evidence.unread_cells);
            }
            self.warnings.extend(sentinel_warning(profile));
        }
        if let Some(earlier) = base.map(|base| &base.description.read_as) {
            self.read_as.units.extend(earlier.units.clone());
            self.read_as.date_order = self.read_as.date_order.or(earlier.date_order);
            self.read_as.gap_words.extend(earlier.gap_words.iter().cloned());
        }
        self.read_as.gap_words.sort_unstable();
        self.read_as.gap_words.dedup();
        self.read_as.gap_words.truncate(Self::MOST_GAP_WORDS);
        let mut counts: HashMap<String, usize> = HashMap::default();
        self.warnings.retain(|warning| {
            let count = counts.entry(warning.code.clone()).or_default();
            *count += 1;
            *count <= Self::MOST_WARNINGS
        });
        Description {
            rows: table.rows as u64,
            columns,
            read_as: self.read_as,
            warnings: self.warnings,
        }
    }
}

/// Explains why a column of many numbers or dates is not read as such.
fn near_miss(name: &str, evidence: &Evidence) -> Option<Warning> {
    let values = evidence.numbers.max(evidence.dates);
    let kind = if values == evidence.numbers { "number" } else { "datetime" };
    let why = match evidence.units {
        [Some(one), Some(other)] if evidence.is_mostly(values) => {
            format!("its numbers have both `{one}` and `{other}` beside them")
        }
        _ if evidence.is_mostly(values) && evidence.others == 0 || values <= evidence.others => {
            return None;
        }
        _ => format!(
            "{} of its cells are not {kind}s",
            evidence.filled() - evidence.missing_words - values
        ),
    };
    let message = format!(
        "`{name}` is not read as a {kind}, because {why}. `types={name}:{kind}` reads it so."
    );
    Some(Warning::new("mixed_column", message).in_column(name))
}

/// Beside `12%`, a bare 0.13 may well be meant as 13%.
fn mixed_percent(name: &str, evidence: &Evidence) -> Option<Warning> {
    let bare = evidence.numbers - evidence.with_unit;
    (evidence.units[0] == Some("%") && bare > 0).then(|| {
        let message =
            format!("{bare} numbers of `{name}` lack the `%` of the others, and were read as if they had it.");
        Warning::new("mixed_percent", message).in_column(name)
    })
}

fn sentinel_warning(profile: &Profile) -> Option<Warning> {
    let (name, value) = (&profile.name, format_number(profile.suspected_missing?));
    let message = format!(
        "{value} stands apart from the other values of `{name}`. If it means a gap, upload with `missing={value}`."
    );
    Some(Warning::new("suspected_missing", message).in_column(name))
}
