//! The decimal mark and the order of dates that a column is read with.

use super::{
    Evidence, UnreadCell,
    evidence::{Span, Votes},
};
use crate::{
    problem::{Code, Problem, Result, Warning},
    table::{ColumnType, DateOrder, Decimal, Delimiter, ReadAs, ReadOptions},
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
