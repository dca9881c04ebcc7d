//! What the user is told about an upload.

use foldhash::HashMap;
use indexmap::IndexMap;

use super::{
    extend::Base,
    spec::{StatedColumns, UploadSpec},
};
use crate::{
    problem::{Result, Warning},
    table::{
        ColumnOptions, ColumnType, Decimal, Delimiter, Description, Profile, ReadAs, Table, Unused,
        cells::{format_number, format_time_in},
        formats::ReadSummary,
        name_hints::{is_named_like_frame_index, may_count_time},
        oddities::Oddities,
        profile::describe,
        stored::Stored,
        typing::{
            CellEvidence, ColumnFacts, Decision, Locale, Reading, UnreadCell, column_option,
            type_option,
        },
    },
};

/// What the evidence says of the columns.
#[derive(Default)]
pub struct ColumnDecisions {
    pub columns: StatedColumns,
    pub decisions: Vec<Decision>,
    pub locale: Locale,
    pub delimiter: Option<Delimiter>,
}

#[derive(Clone)]
pub struct UploadReport {
    read_as: ReadAs,
    pub warnings: Vec<Warning>,
    /// By name, how many cells of a column were unread, and the first of them.
    unread: HashMap<String, (u64, Vec<UnreadCell>)>,
    /// The first column, if it alone has no name. pandas and R save a frame's index so.
    unnamed_first: Option<String>,
}

impl UploadReport {
    /// Of one code, so that a wide table does not bury the others.
    const MOST_WARNINGS: usize = 20;
    const MOST_GAP_WORDS: usize = 200;
    /// `read_as.columns` must fit in a URL, so a wider table lists only what is out of the ordinary.
    const MOST_PLAIN_COLUMNS: usize = 100;

    /// Refuses what cannot be read without doubt.
    pub fn new(
        spec: &UploadSpec<'_>,
        summary: ReadSummary,
        oddities: Oddities,
        decided: &ColumnDecisions,
        evidence: &[CellEvidence],
    ) -> Result<Self> {
        let ReadSummary { mut read_as, mut warnings } = summary;
        let (file, header) = (spec.facts(decided.delimiter), &decided.columns.header);
        warnings.extend(header.warnings().chain(oddities.warnings()));
        read_as.missing = file.missing();
        read_as.types.clone_from(&spec.options.types);
        read_as.totals_row =
            spec.options.totals_row.or((oddities.totals_rows.count > 0).then_some(true));
        let is_unnamed_first =
            matches!(header.unnamed[..], [true, false, ..]) && !file.is_format_1();
        let unnamed_first = is_unnamed_first.then(|| header.names[0].clone());
        let mut report = Self { read_as, warnings, unread: HashMap::default(), unnamed_first };
        let mut columns = Vec::new();
        for (position, column) in decided.columns.facts(file, evidence).into_iter().enumerate() {
            let decision = decided.decisions[position];
            report.review(&column, decision, &decided.locale)?;
            if !header.unnamed[position] || column.evidence.filled() > 0 {
                columns.push((column, column.options(decision.kind, &decided.locale)));
            }
        }
        report.show_options(spec, columns);
        Ok(report)
    }

    fn review(
        &mut self,
        column: &ColumnFacts<'_>,
        decision: Decision,
        locale: &Locale,
    ) -> Result<()> {
        let (name, evidence) = (column.name, column.evidence);
        self.warnings.extend(column.check(decision.reading, locale)?);
        let values = evidence.filled() - evidence.missing_words - evidence.unread;
        if values == 0 || column.earlier.is_some() && !evidence.is_mostly(values) {
            evidence.check_all_read(name, decision.kind)?;
        }
        match decision.reading {
            Reading::Numbers(format) => {
                self.warnings.extend(column.notation_warnings(&format));
                let unit = format.unit.or(column.units(&format).first().copied());
                self.read_as.units.extend(unit.map(|unit| (name.to_owned(), unit.to_owned())));
            }
            Reading::Times(_) => self.warnings.extend(column.numbers_as_times_warning()),
            _ if column.stated.kind.is_some() || column.earlier.is_some() => {}
            _ => self.warnings.extend(column.near_miss()),
        }
        if let Some(cell) = evidence.unread_cells.first() {
            let what = if decision.kind == ColumnType::Number { "numbers" } else { "dates" };
            let message = format!(
                "Cells of `{name}` that are not {what} became gaps: {} in all, the first `{}` in row {}. \
                 {} keeps them.",
                evidence.unread,
                cell.value,
                cell.row,
                type_option(name, "category")
            );
            self.warnings.push(Warning::new("unread_cells", message).in_column(name));
            self.read_as.gap_words.extend(evidence.unread_words.iter().cloned());
            self.unread.insert(name.to_owned(), (evidence.unread, evidence.unread_cells.clone()));
        }
        Ok(())
    }

    /// Fills in `read_as.columns`, and the options of the whole file that all columns agree on.
    fn show_options(
        &mut self,
        spec: &UploadSpec<'_>,
        columns: Vec<(ColumnFacts<'_>, ColumnOptions)>,
    ) {
        let (file, read_as) = (spec.facts(None), &mut self.read_as);
        let all = || columns.iter().map(|(_, options)| options);
        let marks = unanimous(all().filter_map(|options| options.decimal));
        let orders = unanimous(all().filter_map(|options| options.date_order));
        let usual_mark = read_as.delimiter.map(|_| Decimal::Point);
        read_as.decimal = file.stated.decimal.or(marks.unwrap_or(usual_mark));
        let earlier_order = file.earlier.and_then(|earlier| earlier.date_order);
        read_as.date_order = file.stated.date_order.or(orders.unwrap_or(earlier_order));
        read_as.timezone = file.stated.timezone;
        if file.is_format_1() {
            // Without `columns`, the first column's convention has to serve all.
            read_as.decimal = read_as.decimal.or(all().find_map(|options| options.decimal));
            read_as.date_order =
                read_as.date_order.or(all().find_map(|options| options.date_order));
            return;
        }
        let is_wide = columns.len() > Self::MOST_PLAIN_COLUMNS;
        let mut shown = IndexMap::new();
        for (column, mut options) in columns {
            let is_index = (column.declared.is_index || is_named_like_frame_index(column.name))
                && options.kind != Some(ColumnType::Datetime)
                && !may_count_time(column.name);
            let guess = column.earlier.map_or(is_index.then_some(true), |earlier| earlier.index);
            options.index = column.stated.index.or(guess);
            let missing = file.missing_in(column.name, column.declared);
            let plain = ColumnOptions {
                kind: options.kind.filter(|&kind| kind != ColumnType::Datetime),
                decimal: options
                    .decimal
                    .filter(|&mark| mark == read_as.decimal.unwrap_or_default()),
                ..ColumnOptions::default()
            };
            let is_plain = options == plain
                && missing == read_as.missing
                && column.stated == ColumnOptions::none();
            if !(is_wide && is_plain) {
                options.missing =
                    (!missing.is_empty() || !read_as.missing.is_empty()).then_some(missing);
                shown.insert(column.name.to_owned(), options);
            }
        }
        read_as.columns = Some(shown);
    }

    pub fn describe(mut self, file: &Stored, table: &Table, base: Option<Base<'_>>) -> Description {
        let mut columns = describe(file, table);
        for (position, profile) in columns.iter_mut().enumerate() {
            if let Some((count, cells)) = self.unread.remove(&profile.name) {
                (profile.unread, profile.unread_cells) = (Some(count), cells);
            }
            self.settle_options(profile);
            let options = self.read_as.column(&profile.name);
            if profile.kind == ColumnType::Datetime {
                let format = |time| format_time_in(time, options.shown_zone());
                (profile.earliest, profile.latest) =
                    (profile.min.map(format), profile.max.map(format));
            }
            // Format 1 took a counter of time for an identifier, and its datasets keep their features.
            let was_counter = self.read_as.is_format_1()
                && may_count_time(&profile.name)
                && base.is_some_and(|base| {
                    base.description.columns[position].unused == Some(Unused::Identifier)
                });
            if options.index == Some(true) || was_counter {
                profile.unused.get_or_insert(Unused::Identifier);
            }
            self.warnings.extend(sentinel_warning(profile, &self.read_as));
        }
        if let Some(earlier) = base.map(|base| &base.description.read_as) {
            self.read_as.units.extend(earlier.units.clone());
            self.read_as.gap_words.extend(earlier.gap_words.iter().cloned());
        }
        self.read_as.gap_words.sort_unstable();
        self.read_as.gap_words.dedup();
        self.read_as.gap_words.truncate(Self::MOST_GAP_WORDS);
        let mut counts: HashMap<String, usize> = HashMap::default();
        self.warnings.retain(|warning| {
            let count = counts.entry(warning.code.clone()).or_default();
            *count += 1;
            // An extension with a key relies on knowing every column that was merged.
            *count <= Self::MOST_WARNINGS || warning.code == "levels_merged"
        });
        Description {
            rows: table.rows as u64,
            columns,
            read_as: self.read_as,
            warnings: self.warnings,
        }
    }

    /// Adds what only the stored column shows: the type that it has beside its base, and whether it
    /// is an index without a name.
    fn settle_options(&mut self, profile: &Profile) {
        let Some(columns) = &mut self.read_as.columns else { return };
        let are_years = profile.min >= Some(1800.0) && profile.max <= Some(2200.0);
        let is_count = profile.kind == ColumnType::Number && profile.whole && profile.missing == 0;
        if self.unnamed_first.as_ref() == Some(&profile.name) && is_count && !are_years {
            columns.entry(profile.name.clone()).or_default().index.get_or_insert(true);
        }
        if let Some(options) = columns.get_mut(&profile.name) {
            options.kind = Some(profile.kind);
        }
    }
}

/// The one value that all have, or `Some(None)` if they differ. `None` if there are none.
fn unanimous<T: Copy + PartialEq>(mut values: impl Iterator<Item = T>) -> Option<Option<T>> {
    let first = values.next()?;
    Some(values.all(|value| value == first).then_some(first))
}

fn sentinel_warning(profile: &Profile, read_as: &ReadAs) -> Option<Warning> {
    let (name, value) = (&profile.name, format_number(profile.suspected_missing?));
    let values = [read_as.missing_in(name), std::slice::from_ref(&value)].concat();
    let message = format!(
        "{value} stands apart from the other values of `{name}`. If it means a gap, upload with {}, \
         or with `missing={value}` if it does so in every column.",
        column_option(name, "missing", values)
    );
    Some(Warning::new("suspected_missing", message).in_column(name))
}
