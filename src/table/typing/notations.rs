//! Which notations and units a column of numbers is written in.

use super::{facts::ColumnFacts, overrides::column_option, reading::NumberReading};
use crate::{
    problem::{Code, Problem, Result, Warning},
    table::{
        cells::{DurationForm, SECONDS, convert_unit, is_currency, known_unit},
        name_hints::duration_form_in,
        options::{BelowLimit, Unmarked},
    },
};

impl ColumnFacts<'_> {
    /// The notations that are stated, that the earlier file used, or that the cells prove. If the
    /// column `must_be_numbers`, a cell in a notation is proof enough.
    pub(super) fn number_format(&self, must_be_numbers: bool) -> NumberReading {
        let unit = self.earlier_unit().and_then(known_unit);
        if self.file.is_format_1() {
            return NumberReading { unit, ..NumberReading::default() };
        }
        let (stated, counts) = (self.stated, &self.evidence.notations);
        let earlier = self.earlier.unwrap_or(stated);
        let is_used = |count: u64, is_proved: bool| count > 0 && (must_be_numbers || is_proved);
        let mut known_units =
            unit.into_iter().chain(self.evidence.units.iter().map(|&(unit, _)| unit));
        let has_unit_of_time = known_units.any(|unit| convert_unit(1.0, SECONDS, unit).is_some());
        let times =
            counts.durations + counts.time_letters + u64::from(has_unit_of_time) * counts.letters_m;
        let has_durations = is_used(times, has_unit_of_time || self.proves_durations());
        let has_limits = is_used(counts.limits, self.proves_limits());
        let mut format = NumberReading {
            duration: (stated.duration.or(earlier.duration))
                .or_else(|| has_durations.then(|| self.duration_form())),
            magnitudes: (stated.magnitudes.or(earlier.magnitudes))
                .unwrap_or_else(|| is_used(counts.magnitudes, self.proves_magnitudes())),
            flags: (stated.flags.or(earlier.flags))
                .unwrap_or_else(|| is_used(counts.flags, self.proves_flags())),
            limits: stated
                .limits
                .or(earlier.limits)
                .or_else(|| has_limits.then(|| self.below_limit())),
            unmarked: self.unmarked(),
            ..NumberReading::default()
        };
        format.unit = if self.earlier.is_some() { unit } else { self.common_unit(&format) };
        format
    }

    fn earlier_unit(&self) -> Option<&str> {
        self.earlier.and(self.file.earlier?.units.get(self.name)).map(String::as_str)
    }

    fn bare_numbers(&self) -> u64 {
        self.evidence.numbers - self.evidence.with_unit
    }

    /// A stray `12:30` among numbers is a slip, but a stopwatch drops the minutes of `0:58.3`.
    fn proves_durations(&self) -> bool {
        let counts = &self.evidence.notations;
        let is_stopwatch = self.evidence.has_fractions
            && counts.suggests(DurationForm::MinutesAndSeconds)
            && counts.durations * 9 > self.bare_numbers();
        counts.durations > 0 && (self.bare_numbers() * 9 <= counts.durations || is_stopwatch)
    }

    fn duration_form(&self) -> DurationForm {
        use DurationForm::{HoursAndMinutes, MinutesAndSeconds};
        let counts = &self.evidence.notations;
        // Timetables count on past midnight, to 30:00 at most.
        let are_minutes = counts.greatest_first_part > 30.0
            || counts.suggests(MinutesAndSeconds) && !counts.suggests(HoursAndMinutes);
        let guess = if are_minutes { MinutesAndSeconds } else { HoursAndMinutes };
        duration_form_in(self.name).unwrap_or(guess)
    }

    /// A seat is `12B` or `12K`, but never `1.2B`, and no row of seats has only K and M.
    fn proves_magnitudes(&self) -> bool {
        let counts = &self.evidence.notations;
        let has_millions = counts.powers & 1 << 6 != 0 || counts.letters_m > 0;
        let is_ladder = has_millions && counts.powers & (1 << 3 | 1 << 9) != 0;
        let are_thousands = counts.powers == 1 << 3
            && counts.has_short_magnitude
            && counts.magnitudes > 1
            && (self.evidence.numbers == 0 || self.evidence.is_varied);
        counts.has_certain_magnitude
            || (is_ladder || are_thousands) && self.evidence.lettered_codes == 0
    }

    /// Among numbers that have units, a letter is a unit too.
    fn proves_flags(&self) -> bool {
        let evidence = self.evidence;
        let has_figures = evidence.numbers > 0 || evidence.has_fractions;
        evidence.notations.has_certain_flag
            || has_figures && evidence.with_unit * 2 <= evidence.numbers
    }

    /// `<18` beside `18-65` is a band, and `3+` beside 1 and 2 a level.
    fn proves_limits(&self) -> bool {
        let (evidence, counts) = (self.evidence, &self.evidence.notations);
        evidence.numbers + counts.flags >= 2 && (evidence.is_varied || counts.has_fractional_limit)
    }

    /// Half the limit of detection is the usual stand-in, but the year `<1950` is not 975.
    fn below_limit(&self) -> BelowLimit {
        let is_far_from_zero = |limit: f64| limit > 1.0 && self.evidence.greatest < 2.0 * limit;
        let at_limit = self.evidence.notations.least_limit.is_some_and(is_far_from_zero);
        if at_limit { BelowLimit::Limit } else { BelowLimit::Half }
    }

    /// A statement that marks only its credits leaves the debits bare.
    fn unmarked(&self) -> Option<Unmarked> {
        let (evidence, counts) = (self.evidence, &self.evidence.notations);
        let has_marks = counts.credits + counts.debits > 0;
        // A program that sends numbers has given them their signs.
        let are_signed =
            self.is_prediction && !has_marks && evidence.typed_numbers == evidence.numbers;
        let earlier = self.earlier.and_then(|earlier| earlier.unmarked).filter(|_| !are_signed);
        let are_debits = counts.debits == 0 && evidence.numbers > 0;
        let guess =
            has_marks.then_some(if are_debits { Unmarked::Debit } else { Unmarked::Credit });
        self.stated.unmarked.or(earlier).or(guess)
    }

    fn has_durations(&self, format: &NumberReading) -> bool {
        let counts = &self.evidence.notations;
        format.duration.is_some() && counts.durations + counts.time_letters + counts.letters_m > 0
    }

    /// The units in the column: seconds if it has durations, and then the others, commonest first.
    pub fn units(&self, format: &NumberReading) -> Vec<&'static str> {
        let mut counted = self.evidence.units.clone();
        // `300g` is a weight beside `2 kg`, but alone it may be a code.
        for (letter, count) in
            self.evidence.notations.unit_letters().filter(|_| !self.file.is_format_1())
        {
            if let Some((_, total)) = counted.iter_mut().find(|(unit, _)| *unit == letter) {
                *total += count;
            } else if counted.iter().any(|(unit, _)| convert_unit(1.0, letter, unit).is_some()) {
                counted.push((letter, count));
            }
        }
        counted.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        let seconds = self.has_durations(format).then_some(SECONDS);
        let others =
            counted.into_iter().map(|(unit, _)| unit).filter(|&unit| Some(unit) != seconds);
        seconds.into_iter().chain(others).collect()
    }

    /// The unit to convert to, if the column has several, or letters that may be units.
    fn common_unit(&self, format: &NumberReading) -> Option<&'static str> {
        let units = self.units(format);
        let has_letters = self.evidence.notations.unit_letters().next().is_some();
        units.first().copied().filter(|_| units.len() > 1 || has_letters)
    }

    /// Two units in the column that measure different things.
    pub fn clashing_units(&self, format: &NumberReading) -> Option<[&'static str; 2]> {
        let units = self.units(format);
        let other = units.iter().find(|unit| convert_unit(1.0, unit, units[0]).is_none())?;
        Some([units[0], other])
    }

    /// Refuses units that do not convert to each other, or to the earlier file's. A currency may
    /// stand beside numbers that had none.
    pub(super) fn check_units(&self, format: &NumberReading) -> Result<()> {
        let (name, known) = (self.name, self.earlier_unit());
        let differs = |unit: &&str| match known {
            Some(known) => convert_unit(1.0, unit, known).is_none(),
            None => self.earlier.is_some() && !is_currency(unit),
        };
        let detail = if let Some(unit) = self.units(format).into_iter().find(differs) {
            let has = match unit {
                SECONDS if self.has_durations(format) => "durations".to_owned(),
                _ => format!("`{unit}` beside a number"),
            };
            let had = known.map_or("no unit".to_owned(), |known| format!("`{known}`"));
            format!(
                "`{name}` has {has}, but had {had} in the dataset. Give plain numbers in the dataset's unit."
            )
        } else if let Some([one, other]) =
            self.clashing_units(format).filter(|_| !self.file.is_format_1())
        {
            format!(
                "`{name}` has numbers in both `{one}` and `{other}`, which do not convert to each \
                 other. Write them in one unit."
            )
        } else {
            return Ok(());
        };
        Err(Problem::new(Code::InvalidValue, detail).in_column(name))
    }

    /// Tells of each choice that changed the numbers as they are written.
    pub fn notation_warnings(&self, format: &NumberReading) -> Vec<Warning> {
        let (name, counts, bare) = (self.name, &self.evidence.notations, self.bare_numbers());
        let (units, mut warnings) = (self.units(format), Vec::new());
        let mut warn =
            |code, message: String| warnings.push(Warning::new(code, message).in_column(name));
        if let Some(unit) = format.unit
            && let Some(other) =
                units.iter().find(|other| convert_unit(1.0, other, unit) != Some(1.0))
        {
            warn(
                "units_converted",
                format!(
                    "Numbers of `{name}` in other units, such as `{other}`, were converted to `{unit}`."
                ),
            );
        }
        // Beside `12%`, a bare 0.13 may well be meant as 13%.
        if let Some(&unit) = units.first().filter(|_| bare > 0)
            && (unit == "%" || units.len() > 1 || self.has_durations(format))
        {
            let (code, unit) = (
                if unit == "%" { "mixed_percent" } else { "unit_assumed" },
                format.unit.unwrap_or(unit),
            );
            warn(
                code,
                format!(
                    "{bare} numbers of `{name}` have no unit, and were read as if they had `{unit}`."
                ),
            );
        }
        let is_told =
            self.stated.duration.or(self.earlier.and_then(|earlier| earlier.duration)).is_some();
        let are_times_of_day = (12.0..=24.0).contains(&counts.greatest_first_part);
        match format.duration.filter(|_| counts.two_parts > 0 && !is_told) {
            Some(DurationForm::HoursAndMinutes) if are_times_of_day => {}
            Some(form) => {
                let (parts, other) = match form {
                    DurationForm::HoursAndMinutes => ("hours and minutes", "m:ss"),
                    DurationForm::MinutesAndSeconds => ("minutes and seconds", "h:mm"),
                };
                let option = column_option(name, "duration", other);
                warn(
                    "ambiguous_duration",
                    format!(
                        "In `{name}`, a cell such as 5:30 was read as {parts}; {option} gives the other."
                    ),
                );
            }
            None => {}
        }
        if format.flags && counts.flags > 0 {
            warn(
                "flags_dropped",
                format!(
                    "{} numbers of `{name}` have a flag or a footnote, which was left out.",
                    counts.flags
                ),
            );
        }
        if let Some(below) = format.limits.filter(|_| counts.limits > 0) {
            let (value, other) = match below {
                BelowLimit::Half => ("half of x", "limit"),
                BelowLimit::Limit => ("x", "half"),
            };
            let option = column_option(name, "limits", other);
            warn(
                "limits",
                format!(
                    "{} cells of `{name}` give only a limit. `>x` was read as x, and `<x` as {value}; {option} changes the latter.",
                    counts.limits
                ),
            );
        }
        if format.negates() && self.evidence.numbers > 0 && self.stated.unmarked.is_none() {
            let option = column_option(name, "unmarked", "credit");
            warn(
                "unmarked_amounts",
                format!(
                    "`{name}` marks only credits, so its other amounts were read as negative; {option} keeps their signs."
                ),
            );
        }
        warnings
    }
}
