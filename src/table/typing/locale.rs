//! The decimal mark and the order of dates that each column is read with.

use super::{
    evidence::{CellEvidence, TimeRange, UnreadCell},
    facts::{ColumnFacts, FileFacts},
    overrides::column_option,
    votes::Votes,
};
use crate::{
    problem::{Code, Problem, Result, Warning},
    table::{
        ColumnType,
        cells::{DateOrder, Decimal},
        options::Delimiter,
    },
};

const MARKS: [Decimal; 2] = [Decimal::Point, Decimal::Comma];
const ORDERS: [DateOrder; 2] = [DateOrder::Dmy, DateOrder::Mdy];

/// What a file's columns show of one convention, for a column whose own cells leave it open.
#[derive(Clone, Copy, Debug, Default)]
struct Consensus<T> {
    /// What all columns that tell agree on.
    shown: Option<T>,
    /// Whether one of them was written otherwise in the earlier file, which then says nothing.
    has_changed: bool,
    /// How many columns have a cell that can be read in only one way.
    telling: usize,
}

impl<T: Copy + PartialEq> Consensus<T> {
    /// `columns` gives the votes of each, and its convention in the earlier file.
    fn of(columns: impl Iterator<Item = (Votes, Option<T>)>, choices: [T; 2]) -> Self {
        let (mut winners, mut has_changed, mut telling) = (Votes::default(), false, 0);
        for (votes, earlier) in columns {
            if let Some(winner) = votes.winner([0, 1]) {
                telling += 1;
                winners.only[winner] += 1;
                has_changed |= earlier.is_some_and(|earlier| earlier != choices[winner]);
            }
        }
        let shown = winners.winner(choices).filter(|_| !winners.is_split());
        Self { shown, has_changed, telling }
    }

    fn or_earlier(self, earlier: Option<T>) -> Option<T> {
        self.shown.filter(|_| self.has_changed).or(earlier).or(self.shown)
    }

    /// The option that states `value`: for the whole file, unless a column besides this one, whose
    /// `votes` these are, has told its own.
    fn option(self, column: &ColumnFacts<'_>, key: &str, value: &str, votes: Votes) -> String {
        match self.telling > usize::from(votes.only != [0, 0]) {
            true => column_option(column.name, key, value),
            false => format!("`{key}={value}`"),
        }
    }
}

/// The conventions that hold where a column's own cells do not tell.
#[derive(Clone, Copy, Debug, Default)]
pub struct Locale {
    marks: Consensus<Decimal>,
    orders: Consensus<DateOrder>,
}

impl Locale {
    pub fn new(file: FileFacts<'_>, columns: &[ColumnFacts<'_>], kinds: &[ColumnType]) -> Self {
        let of_type =
            |kind| columns.iter().zip(kinds).filter(move |(_, k)| **k == kind).map(|pair| pair.0);
        let marks = of_type(ColumnType::Number).map(|column| {
            // Where commas are not decimal marks by custom, `2,3` may be a list.
            let may_be_lists =
                column.evidence.lists.is_possible() && file.delimiter != Some(Delimiter::Semicolon);
            (
                if may_be_lists { Votes::default() } else { column.evidence.marks },
                earlier_mark(column),
            )
        });
        let orders = of_type(ColumnType::Datetime)
            .map(|column| (column.evidence.orders, earlier_order(column)));
        let mut locale =
            Self { marks: Consensus::of(marks, MARKS), orders: Consensus::of(orders, ORDERS) };
        if file.is_format_1() {
            // Format 1 counts the cells of all columns together.
            let (mut marks, mut orders) = (Votes::default(), Votes::default());
            of_type(ColumnType::Number).for_each(|column| marks.merge(column.evidence.marks));
            of_type(ColumnType::Datetime).for_each(|column| orders.merge(column.evidence.orders));
            locale.marks.shown = marks.winner(MARKS);
            locale.orders.shown = orders.winner(ORDERS).filter(|_| !orders.is_split());
        }
        locale
    }

    /// The mark that the other columns or the earlier file give.
    fn inherited_mark(&self, column: &ColumnFacts<'_>) -> Option<Decimal> {
        let earlier_file = column.file.earlier.filter(|_| column.file.is_like_earlier());
        self.marks.or_earlier(earlier_mark(column)).or(earlier_file.and_then(|file| file.decimal))
    }

    pub(super) fn mark(&self, column: &ColumnFacts<'_>) -> Decimal {
        let evidence = column.evidence;
        let told =
            stated_mark(column).or(evidence.marks.winner(MARKS)).or(self.inherited_mark(column));
        // Semicolons separate cells where commas are taken.
        let is_comma =
            column.file.delimiter == Some(Delimiter::Semicolon) && evidence.has_doubtful_comma;
        told.unwrap_or(if is_comma { Decimal::Comma } else { Decimal::Point })
    }

    pub(super) fn order(&self, column: &ColumnFacts<'_>) -> Option<DateOrder> {
        let (evidence, earlier) = (column.evidence, earlier_order(column));
        // Dots put the day first, whatever other columns do.
        let is_dotted = evidence.doubtful_date.is_none() && evidence.orders.ambiguous > 0;
        let inherited = match is_dotted && !column.file.is_format_1() {
            true => earlier,
            false => self
                .orders
                .or_earlier(earlier)
                .or(column.file.earlier.and_then(|file| file.date_order)),
        };
        let year_first = (evidence.year_first > evidence.dates / 10
            || inherited == Some(DateOrder::Ymd) && evidence.year_last == 0)
            .then_some(DateOrder::Ymd);
        stated_order(column).or(year_first).or(evidence.orders.winner(ORDERS)).or(inherited)
    }

    /// Refuses dates whose order nothing tells.
    pub(super) fn check_order(&self, column: &ColumnFacts<'_>) -> Result<()> {
        let doubt = doubt_of_order(column.evidence, self.order(column));
        let Some((cell, doubt)) = doubt.filter(|_| stated_order(column).is_none()) else {
            return Ok(());
        };
        let option = self.orders.option(column, "date_order", "dmy", column.evidence.orders);
        let detail = format!(
            "`{}` in row {} of `{}` is ambiguous: {doubt}. Add {option}, or the same with `mdy` or \
             `ymd`, or write dates as 2024-01-31.",
            cell.value, cell.row, column.name
        );
        let problem = Problem::new(Code::InvalidValue, detail).in_field("date_order");
        Err(problem.in_row(cell.row).in_column(column.name))
    }

    /// Refuses a list of gaps that the column's decimal mark makes ambiguous.
    pub(super) fn check_missing(&self, column: &ColumnFacts<'_>) -> Result<()> {
        let has_commas = self.mark(column) == Decimal::Comma && column.evidence.marks.count() > 0;
        let doubtful = column.file.stated.doubtful_missing.as_ref();
        let Some([one, other]) = doubtful.filter(|_| has_commas && column.stated.missing.is_none())
        else {
            return Ok(());
        };
        let detail = format!(
            "`{}` has decimal commas, so `{one},{other}` in `missing` is ambiguous. For one number, write \
             `missing={one}.{other}`. For two, write `missing=[\"{one}\",\"{other}\"]`.",
            column.name
        );
        Err(Problem::new(Code::InvalidField, detail).in_field("missing").in_column(column.name))
    }

    /// Reports a decimal mark that had to be guessed.
    pub(super) fn check_mark(&self, column: &ColumnFacts<'_>) -> Option<Warning> {
        let (name, evidence) = (column.name, column.evidence);
        let is_told = evidence.marks.winner(MARKS).is_some() && !evidence.marks.is_split();
        if evidence.marks.ambiguous == 0 || is_told || stated_mark(column).is_some() {
            return None;
        }
        let has_semicolons = column.file.delimiter == Some(Delimiter::Semicolon);
        let is_guess = self.inherited_mark(column).is_none() || evidence.marks.is_split();
        let is_borrowed = column.earlier.is_none() && !has_semicolons;
        let (reading, other) = match (self.mark(column), evidence.has_doubtful_comma) {
            (Decimal::Point, true) if is_guess => ("1,234 as 1234", "comma"),
            (Decimal::Comma, true) if is_guess || is_borrowed => ("1,234 as 1.234", "point"),
            (Decimal::Comma, false) => ("1.234 as 1234", "point"),
            (Decimal::Point, false) if is_guess && has_semicolons => {
                ("1.234 as a fraction", "comma")
            }
            _ => return None,
        };
        let message = format!(
            "`{name}` has numbers that can be read in two ways. It was read with {reading}; {} gives the other.",
            self.marks.option(column, "decimal", other, evidence.marks)
        );
        Some(Warning::new("ambiguous_decimal", message).in_column(name))
    }
}

fn stated_mark(column: &ColumnFacts<'_>) -> Option<Decimal> {
    column.stated.decimal.or(column.file.stated.decimal)
}

fn stated_order(column: &ColumnFacts<'_>) -> Option<DateOrder> {
    column.stated.date_order.or(column.file.stated.date_order)
}

pub(super) fn earlier_mark(column: &ColumnFacts<'_>) -> Option<Decimal> {
    column.earlier?.decimal.filter(|_| column.file.is_like_earlier())
}

pub(super) fn earlier_order(column: &ColumnFacts<'_>) -> Option<DateOrder> {
    column.earlier?.date_order
}

/// A date that is in doubt, and the doubt.
fn doubt_of_order(
    evidence: &CellEvidence,
    order: Option<DateOrder>,
) -> Option<(&UnreadCell, &'static str)> {
    let [year_last, year_first] = evidence.ranges.map(TimeRange::years);
    // Days taken for years spread over decades.
    let may_start_with_year = evidence.year_last == 0
        && evidence.dates >= 5
        && year_last > 10.0 + 2.0 * year_first
        && order != Some(DateOrder::Ymd);
    match (&evidence.doubtful_date, &evidence.short_date) {
        (_, Some(cell)) if may_start_with_year => Some((cell, "the year may come first or last")),
        (Some(cell), _) if evidence.orders.is_split() => {
            Some((cell, "other dates of the column have the day first, and others the month"))
        }
        (Some(cell), _) if order.is_none() => {
            Some((cell, "the day or the month may come first, and no other date tells which"))
        }
        _ => None,
    }
}
