//! From the facts of a whole column to its type and its reading.

use super::{
    facts::{ColumnFacts, FileFacts},
    locale::{Locale, earlier_mark, earlier_order},
    overrides::type_option,
    reading::{NumberReading, Reading},
};
use crate::{
    problem::{Result, Warning},
    table::{
        ColumnType,
        cells::TimeNumber,
        name_hints::{
            is_named_like_code, is_named_like_id, is_named_like_time_step,
            is_named_like_user_or_item, may_name_user_or_item, times_named_by,
        },
        options::ColumnOptions,
    },
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Decision {
    pub kind: ColumnType,
    pub reading: Reading,
}

/// Decides every column. `stated` gives the types that are not to be guessed.
pub fn decide(
    file: FileFacts<'_>,
    columns: &[ColumnFacts<'_>],
    stated: &[Option<ColumnType>],
) -> (Vec<Decision>, Locale) {
    let has_typed_numbers = columns.iter().any(|column| column.evidence.typed_numbers > 0);
    let is_log = columns.iter().filter(|column| may_name_user_or_item(column.name)).count() > 1;
    let kind = |(column, stated): (&ColumnFacts<'_>, &Option<_>)| {
        stated.unwrap_or_else(|| column.guess_type(has_typed_numbers, is_log))
    };
    let kinds: Vec<ColumnType> = columns.iter().zip(stated).map(kind).collect();
    let locale = Locale::new(file, columns, &kinds);
    let decide_one = |(&kind, column): (&ColumnType, &ColumnFacts<'_>)| {
        let reading = match column.reading(kind, &locale) {
            Reading::Codes if !column.has_listable_levels() => Reading::Strings,
            reading => reading,
        };
        Decision { kind, reading }
    };
    (kinds.iter().zip(columns).map(decide_one).collect(), locale)
}

impl ColumnFacts<'_> {
    fn guess_type(&self, file_has_typed_numbers: bool, file_is_log: bool) -> ColumnType {
        let evidence = self.evidence;
        if self.declared.is_category && evidence.filled() > 0 || file_is_log && self.is_dotted_ids()
        {
            ColumnType::Category
        } else if self.is_times_as_numbers() {
            ColumnType::Datetime
        } else if self.is_numbers() && !self.is_strings_of_codes(file_has_typed_numbers) {
            ColumnType::Number
        } else if evidence.is_mostly(evidence.sure_dates()) {
            ColumnType::Datetime
        } else if evidence.is_prose() {
            ColumnType::Text
        } else {
            ColumnType::Category
        }
    }

    /// Whether a column of users or items has cells like `1.10`, which is another id than `1.1`. That
    /// holds only beside a second such column, since a lone `user` may be a processor's time.
    fn is_dotted_ids(&self) -> bool {
        let evidence = self.evidence;
        (evidence.has_fractions || evidence.marks.ambiguous > 0)
            && evidence.typed_numbers == 0
            && is_named_like_user_or_item(self.name)
    }

    /// Whether the name speaks of a time, and all the numbers are times of one kind or placeholders.
    fn is_times_as_numbers(&self) -> bool {
        let evidence = self.evidence;
        let fills_column = |kind: TimeNumber| {
            let times = evidence.time_numbers[kind as usize];
            times > 0 && times + evidence.placeholders == evidence.numbers
        };
        evidence.time_numbers.iter().any(|&times| times > 0)
            && evidence.is_mostly(evidence.numbers + evidence.dates)
            && times_named_by(self.name, evidence.greatest).into_iter().any(fills_column)
    }

    fn is_numbers(&self) -> bool {
        let (evidence, format) = (self.evidence, self.number_format(false));
        let annotated = evidence.notations.read_by(&format);
        let strays = evidence.others + evidence.notations.total() - annotated;
        let has_leading_zeros = evidence.codes > 0 && !evidence.has_fractions;
        // In 0, 1, 2, 3+ the last is a level like the others.
        let is_levels =
            !evidence.is_varied && annotated == 0 && strays > 1 && strays * 100 > evidence.numbers;
        // Among ids, `guest` is one more id and `12K` is not 12000.
        let has_other_ids = strays + annotated > 0 && is_named_like_user_or_item(self.name)
            || evidence.has_id_spelling && may_name_user_or_item(self.name);
        evidence.filled() == 0
            || evidence.is_mostly(evidence.numbers + annotated)
                && !(has_leading_zeros
                    || is_levels
                    || has_other_ids
                    || self.has_codes(&format)
                    || evidence.lists.is_likely())
                && self.clashing_units(&format).is_none()
    }

    /// Whether cells such as `V57` or `12B` show that the digits are codes too. One `12B` may be a
    /// slip, and so may a rare error code among measurements.
    fn has_codes(&self, format: &NumberReading) -> bool {
        let (evidence, counts) = (self.evidence, &self.evidence.notations);
        let codes = evidence.lettered_codes + counts.lettered() - counts.lettered_read_by(format);
        match evidence.has_fractions {
            true => codes > 1 && codes * 200 >= evidence.numbers,
            false => codes > 1 || evidence.has_letter_first_code,
        }
    }

    /// Whether a format with types holds digits as strings that are named like a code. Where other
    /// columns hold numbers, the strings were a choice, so ids and repeats of one length count too.
    fn is_strings_of_codes(&self, file_has_typed_numbers: bool) -> bool {
        let evidence = self.evidence;
        let are_strings = self.file.delimiter.is_none()
            && evidence.digit_strings > 0
            && evidence.digit_strings == evidence.filled() - evidence.missing_words;
        let have_one_length =
            evidence.digit_lengths.is_power_of_two() && evidence.digit_lengths >= 1 << 3;
        let look_like_codes = || {
            file_has_typed_numbers
                && have_one_length
                && evidence.distinct.estimate() * 2 <= evidence.filled()
                && !is_named_like_time_step(self.name)
        };
        let are_ids = || {
            file_has_typed_numbers && is_named_like_id(self.name)
                || is_named_like_user_or_item(self.name)
        };
        are_strings && (is_named_like_code(self.name) || are_ids() || look_like_codes())
    }

    /// Ids that differ only in case are different, where levels would be one.
    fn has_listable_levels(&self) -> bool {
        let distinct = self.evidence.distinct.estimate();
        distinct <= self.evidence.filled() / 2 || distinct <= 1000 && !is_named_like_id(self.name)
    }

    /// The reading of this column as `kind`. A category is read as codes.
    pub fn reading(&self, kind: ColumnType, locale: &Locale) -> Reading {
        match kind {
            ColumnType::Number => {
                let is_stated = self.earlier.is_none() && self.stated.kind == Some(kind);
                let format = self.number_format(is_stated && !self.is_numbers());
                Reading::Numbers(NumberReading { mark: locale.mark(self), ..format })
            }
            ColumnType::Datetime => {
                Reading::Times(self.time_format(locale.order(self).unwrap_or_default()))
            }
            ColumnType::Category => Reading::Codes,
            ColumnType::Text => Reading::Strings,
        }
    }

    /// Refuses what `reading` cannot read without doubt, and reports what it had to guess.
    pub fn check(&self, reading: Reading, locale: &Locale) -> Result<Option<Warning>> {
        match reading {
            Reading::Numbers(format) => {
                locale.check_missing(self)?;
                self.check_units(&format)?;
                Ok(locale.check_mark(self))
            }
            Reading::Times(format) => {
                locale.check_order(self)?;
                self.check_clock(&format)
            }
            Reading::Codes | Reading::Strings => Ok(None),
        }
    }

    /// The options that give this column again, and by which later files are read.
    pub fn options(&self, kind: ColumnType, locale: &Locale) -> ColumnOptions {
        let (evidence, typed) =
            (self.evidence, ColumnOptions { kind: Some(kind), ..ColumnOptions::default() });
        match self.reading(kind, locale) {
            Reading::Numbers(format) => ColumnOptions {
                decimal: (evidence.marks.count() > 0)
                    .then_some(format.mark)
                    .or(self.stated.decimal)
                    .or(earlier_mark(self)),
                duration: format.duration,
                magnitudes: format.magnitudes.then_some(true).or(self.stated.magnitudes),
                flags: format.flags.then_some(true).or(self.stated.flags),
                limits: format.limits,
                unmarked: format.unmarked,
                ..typed
            },
            Reading::Times(format) => {
                let depends_on_order = evidence.orders.count() + evidence.year_first > 0;
                let date_order = depends_on_order
                    .then_some(format.order)
                    .or(self.stated.date_order)
                    .or(earlier_order(self));
                let (timezone, offsets) = self.kept_clock(&format);
                let time_of_day = self.has_time_of_day();
                let past = format.is_past.then_some(true).or(self.stated.past);
                ColumnOptions { date_order, past, timezone, time_of_day, offsets, ..typed }
            }
            Reading::Codes | Reading::Strings => typed,
        }
    }

    /// Tells that numbers were taken for dates unasked.
    pub fn numbers_as_times_warning(&self) -> Option<Warning> {
        let is_guess = self.stated.kind.is_none() && self.earlier.is_none();
        (is_guess && self.evidence.dates == 0).then(|| {
            let (name, option) = (self.name, type_option(self.name, "number"));
            let message = format!(
                "`{name}` holds numbers that are dates, as its name suggests. {option} keeps them as numbers."
            );
            Warning::new("numbers_as_dates", message).in_column(name)
        })
    }

    /// Explains why a column of many numbers or dates is not read as such.
    pub fn near_miss(&self) -> Option<Warning> {
        let (name, evidence, format) = (self.name, self.evidence, self.number_format(false));
        let numbers = evidence.numbers + evidence.notations.read_by(&format);
        let (values, kind) = if numbers >= evidence.dates {
            (numbers, "number")
        } else {
            (evidence.dates, "datetime")
        };
        let strays = evidence.filled() - evidence.missing_words - values;
        let advice = format!("{} reads it so", type_option(name, kind));
        let why = match self.clashing_units(&format) {
            _ if self.declared.is_category || values <= strays => return None,
            Some([one, other]) => format!(
                "its numbers have both `{one}` and `{other}` beside them, which do not convert to each other"
            ),
            None if evidence.lists.is_likely() => {
                format!("its cells look like lists of choices. {advice}")
            }
            None if strays == 0 => return None,
            None if kind == "number" && self.has_codes(&format) => {
                format!("it has codes with letters among its digits. {advice}, with gaps for those")
            }
            None => format!("{strays} of its cells are not {kind}s. {advice}"),
        };
        Some(
            Warning::new(
                "mixed_column",
                format!("`{name}` is not read as a {kind}, because {why}."),
            )
            .in_column(name),
        )
    }
}
