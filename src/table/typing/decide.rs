//! From the evidence of a whole column to its type.

use super::{Customs, Evidence, Reading};
use crate::{
    problem::{Code, Problem, Result},
    table::{ColumnType, ReadAs, cells::is_currency},
};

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
