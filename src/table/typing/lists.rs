//! Telling `2,3`, the answer to a question with several choices, from a number with a decimal comma.

use crate::table::cells::Cell;

/// What a column's cells would say if they were lists of choices numbered below 100.
#[derive(Clone, Copy, Debug, Default)]
pub struct ListEvidence {
    is_disproved: bool,
    cells: u64,
    /// Cells such as `2,3`, and those that no number could be, such as `1,2,4` and `2; 3`.
    pairs: u64,
    sure_lists: u64,
    has_falling_pair: bool,
    /// As sets of bits: the choices that stand alone or first, and those that stand later.
    first: u128,
    later: u128,
}

impl ListEvidence {
    /// Stops at the first cell that is no such list, which in a column of measurements comes early.
    pub fn of<'a>(cells: impl Iterator<Item = Cell<'a>>) -> Self {
        let mut lists = Self::default();
        let mut texts =
            cells.map(Cell::to_text).filter(|text| text.contains(|c: char| c.is_ascii_digit()));
        lists.is_disproved = texts.any(|text| lists.add(&text).is_none());
        lists
    }

    fn add(&mut self, text: &str) -> Option<()> {
        let (mut chosen, mut count) = (0u128, 0);
        for part in text.split([',', ';', '|']).map(str::trim) {
            let is_plain = part.len() == 1 || part.len() == 2 && !part.starts_with(['0', '+']);
            let choice = 1u128 << part.parse::<u8>().ok().filter(|_| is_plain)?;
            if chosen & choice != 0 {
                return None;
            }
            self.has_falling_pair |= choice < chosen;
            *(if count == 0 { &mut self.first } else { &mut self.later }) |= choice;
            (chosen, count) = (chosen | choice, count + 1);
        }
        let is_pair = count == 2 && !text.contains([' ', ';', '|']);
        self.cells += 1;
        self.pairs += u64::from(is_pair);
        self.sure_lists += u64::from(count > 1 && !is_pair);
        Some(())
    }

    pub fn merge(&mut self, other: Self) {
        self.is_disproved |= other.is_disproved;
        self.cells += other.cells;
        self.pairs += other.pairs;
        self.sure_lists += other.sure_lists;
        self.has_falling_pair |= other.has_falling_pair;
        self.first |= other.first;
        self.later |= other.later;
    }

    /// Whether every cell with a comma could be a list.
    pub fn is_possible(&self) -> bool {
        !self.is_disproved && self.pairs > 0
    }

    /// Forms list choices in rising order, and a choice that follows others is also made alone or
    /// first. Of numbers only halves, as in ratings, and tenths below 1 do the same.
    pub fn is_likely(&self) -> bool {
        // Where everyone picks two, the last choice is never first.
        let never_first = self.later & !self.first;
        let is_only_last = self.pairs >= 10
            && self.later.count_ones() > 1
            && never_first == 1 << self.later.ilog2();
        let are_choices = !self.has_falling_pair
            && (never_first == 0 || is_only_last)
            && self.later != 1 << 5
            && self.first & 1 == 0;
        // A rare `3, 4` among ratings is a slip.
        let are_common = (self.pairs + self.sure_lists) * 50 >= self.cells;
        !self.is_disproved && are_common && (self.sure_lists > 0 || self.pairs > 0 && are_choices)
    }
}
