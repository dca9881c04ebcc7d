//! From the evidence of a whole column to its type and its conventions.

use super::{
    Evidence,
    evidence::{Span, Votes},
};
use crate::{
    problem::{Code, Problem, Result, Warning},
    table::{
        ColumnType, DateOrder, Decimal, Delimiter, ReadAs, ReadOptions, UnreadCell,
        cells::is_currency,
    },
};

const MARKS: [Decimal; 2] = [Decimal::Point, Decimal::Comma];
const ORDERS: [DateOrder; 2] = [DateOrder::Dmy, DateOrder::Mdy];

/// How a column's cells become values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reading {
    Numbers(Decimal),
    Times(DateOrder),
    Codes,
    Strings,
}

/// The conventions that hold where a column's own cells do not tell.
#[derive(Clone, Copy, Debug, Default)]
pub struct Customs {
    stated_mark: Option<Decimal>,
    stated_order: Option<DateOrder>,
    /// What the file's other columns show, or else an earlier file of the same table.
    shown_mark: Option<Decimal>,
    shown_order: Option<DateOrder>,
    delimiter: Option<Delimiter>,
}

impl Customs {
    pub fn new<'a>(
        options: &ReadOptions,
        delimiter: Option<Delimiter>,
        columns: impl IntoIterator<Item = (ColumnType, &'a Evidence)>,
        earlier: Option<&ReadAs>,
    ) -> Self {
        let (mut marks, mut orders) = (Votes::default(), Votes::default());
        for (kind, evidence) in columns {
            match kind {
                ColumnType::Number => marks.merge(evidence.marks),
                ColumnType::Datetime => orders.merge(evidence.orders),
                ColumnType::Category | ColumnType::Text => {}
            }
        }
        // An earlier file's mark says nothing about a file of another kind.
        let alike = earlier.filter(|earlier| earlier.delimiter == delimiter);
        let shown_order = orders.winner(ORDERS).filter(|_| !orders.is_split());
        Self {
            stated_mark: options.decimal,
            stated_order: options.date_order,
            shown_mark: marks.winner(MARKS).or(alike.and_then(|earlier| earlier.decimal)),
            shown_order: shown_order.or(earlier.and_then(|earlier| earlier.date_order)),
            delimiter,
        }
    }

    fn mark(&self, evidence: &Evidence) -> Decimal {
        let told = self.stated_mark.or(evidence.marks.winner(MARKS)).or(self.shown_mark);
        // Semicolons separate cells where commas are taken.
        let is_comma = self.delimiter == Some(Delimiter::Semicolon) && evidence.has_doubtful_comma;
        told.unwrap_or(if is_comma { Decimal::Comma } else { Decimal::Point })
    }

    fn order(&self, evidence: &Evidence) -> Option<DateOrder> {
        let year_first = (evidence.year_first > evidence.dates / 10
            || self.shown_order == Some(DateOrder::Ymd) && evidence.year_last == 0)
            .then_some(DateOrder::Ymd);
        self.stated_order.or(year_first).or(evidence.orders.winner(ORDERS)).or(self.shown_order)
    }

    /// The reading for a column of this type. A category is read as codes.
    pub fn reading(&self, kind: ColumnType, evidence: &Evidence) -> Reading {
        match kind {
            ColumnType::Number => Reading::Numbers(self.mark(evidence)),
            ColumnType::Datetime => Reading::Times(self.order(evidence).unwrap_or_default()),
            ColumnType::Category => Reading::Codes,
            ColumnType::Text => Reading::Strings,
        }
    }

    /// Fails with a date that is in doubt, and the doubt.
    fn check_order<'a>(
        &self,
        evidence: &'a Evidence,
    ) -> Result<(), (&'a UnreadCell, &'static str)> {
        let order = self.order(evidence);
        let [year_last, year_first] = evidence.spans.map(Span::years);
        // Days taken for years spread over decades.
        let may_start_with_year = evidence.year_last == 0
            && evidence.dates >= 5
            && year_last > 10.0 + 2.0 * year_first
            && order != Some(DateOrder::Ymd);
        match (&evidence.doubtful_date, &evidence.short_date) {
            (_, Some(cell)) if may_start_with_year => {
                Err((cell, "the year may come first or last"))
            }
            (Some(cell), _) if evidence.orders.is_split() => {
                Err((cell, "other dates of the column have the day first, and others the month"))
            }
            (Some(cell), _) if order.is_none() => {
                Err((cell, "the day or the month may come first, and no other date tells which"))
            }
            _ => Ok(()),
        }
    }

    /// Refuses dates whose order nothing tells, and reports a decimal mark that had to be guessed.
    pub fn check(
        &self,
        name: &str,
        kind: ColumnType,
        evidence: &Evidence,
    ) -> Result<Option<Warning>> {
        if kind == ColumnType::Datetime && self.stated_order.is_none() {
            self.check_order(evidence).map_err(|(cell, doubt)| {
                let detail = format!(
                    "`{}` in row {} of `{name}` is ambiguous: {doubt}. Add `date_order=dmy`, `mdy` or \
                     `ymd`, or write dates as 2024-01-31.",
                    cell.value, cell.row
                );
                let problem = Problem::new(Code::InvalidValue, detail).in_field("date_order");
                problem.in_row(cell.row).in_column(name)
            })?;
        }
        let is_told = evidence.marks.winner(MARKS).is_some() && !evidence.marks.is_split();
        if kind != ColumnType::Number || evidence.marks.ambiguous == 0 || is_told {
            return Ok(None);
        }
        let is_guess = self.shown_mark.is_none() || evidence.marks.is_split();
        let (reading, other) = match (self.mark(evidence), evidence.has_doubtful_comma) {
            _ if self.stated_mark.is_some() => return Ok(None),
            (Decimal::Point, true) if is_guess => ("1,234 as 1234", "comma"),
            (Decimal::Comma, true) if is_guess => ("1,234 as 1.234", "point"),
            (Decimal::Comma, false) => ("1.234 as 1234", "point"),
            (Decimal::Point, false) if is_guess && self.delimiter == Some(Delimiter::Semicolon) => {
                ("1.234 as a fraction", "comma")
            }
            _ => return Ok(None),
        };
        let message = format!(
            "`{name}` has numbers that can be read in two ways. It was read with {reading}; \
             `decimal={other}` gives the other."
        );
        Ok(Some(Warning::new("ambiguous_decimal", message).in_column(name)))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Decision {
    pub kind: ColumnType,
    pub reading: Reading,
}

/// Decides every column. `stated` gives the types that are not to be guessed.
pub fn decide(
    columns: &[Evidence],
    stated: &[Option<ColumnType>],
    customs_of: impl FnOnce(&[ColumnType]) -> Customs,
) -> (Vec<Decision>, Customs) {
    let kinds: Vec<ColumnType> = columns
        .iter()
        .zip(stated)
        .map(|(evidence, kind)| kind.unwrap_or(evidence.kind()))
        .collect();
    let customs = customs_of(&kinds);
    let decide_one = |(&kind, evidence): (&ColumnType, &Evidence)| {
        let distinct = evidence.distinct.estimate();
        let is_listable = distinct <= 1000 || distinct <= evidence.filled() / 2;
        let reading = match customs.reading(kind, evidence) {
            Reading::Codes if !is_listable => Reading::Strings,
            reading => reading,
        };
        Decision { kind, reading }
    };
    (kinds.iter().zip(columns).map(decide_one).collect(), customs)
}

impl Evidence {
    fn kind(&self) -> ColumnType {
        if self.is_numbers() {
            ColumnType::Number
        } else if self.is_mostly(self.dates) {
            ColumnType::Datetime
        } else if self.is_prose() {
            ColumnType::Text
        } else {
            ColumnType::Category
        }
    }

    /// Whether the cells besides these `values` are slips (a tenth, or just one), or else a phrase,
    /// such as `not measured`, that stands for a gap. Among fractions there may be two phrases.
    pub fn is_mostly(&self, values: u64) -> bool {
        let rest = self.numbers + self.dates + self.others - values;
        let are_gaps = rest == self.others
            && self.other_words.len() <= 1 + usize::from(self.has_fractions)
            && values >= 10
            && values * 4 >= rest
            && (self.is_varied || self.numbers == 0);
        values > 0 && (rest * 9 <= values || rest == 1 && values >= 3) || are_gaps
    }

    /// Refuses a unit other than the one that the column had in an earlier file. A currency may
    /// stand beside numbers that had none.
    pub fn check_units(&self, name: &str, earlier: &ReadAs) -> Result<()> {
        let known = earlier.units.get(name).map(String::as_str);
        let differs = |unit: &&str| known.map_or(!is_currency(unit), |known| known != *unit);
        let Some(unit) = self.units.into_iter().flatten().find(differs) else { return Ok(()) };
        let had = known.map_or("no unit".to_owned(), |known| format!("`{known}`"));
        let detail = format!(
            "`{name}` has `{unit}` beside a number, but had {had} in the dataset. Give plain numbers in the dataset's unit."
        );
        Err(Problem::new(Code::InvalidValue, detail).in_column(name))
    }

    /// Refuses the first cell that was neither a gap nor a value of the column's type.
    pub fn check_all_read(&self, name: &str, kind: ColumnType) -> Result<()> {
        let Some(cell) = self.unread_cells.first() else { return Ok(()) };
        let allowed = match kind {
            ColumnType::Datetime => "a date such as 2024-01-31",
            _ => "a finite number",
        };
        let (value, row) = (&cell.value, cell.row);
        let detail =
            format!("`{name}` is `{value}` in row {row}, but must be {allowed}, or empty.");
        Err(Problem::new(Code::InvalidValue, detail).in_row(row).in_column(name))
    }

    fn is_numbers(&self) -> bool {
        let is_codes = self.codes > 0 && !self.has_fractions;
        // In 0, 1, 2, 3+ the last is a level like the others.
        let is_levels = !self.is_varied && self.others > 1 && self.others * 100 > self.numbers;
        self.filled() == 0
            || self.is_mostly(self.numbers) && !is_codes && !is_levels && self.units[1].is_none()
    }

    /// Text has several words to a cell, and the fewer, the more seldom a cell may repeat.
    fn is_prose(&self) -> bool {
        let words = self.half_words as f64 / 2.0 / self.filled() as f64;
        let distinct = self.distinct.estimate();
        let variety = distinct as f64 / self.filled() as f64;
        words >= 4.0 && (distinct > 30 || variety > 0.5 && distinct > 2)
            || words >= 3.0 && distinct > 100 && variety > 0.1
            || words >= 2.0 && distinct > 30 && variety > 0.5
    }
}
