//! Telling Excel's month `Mar-24` from a day that lacks its year.

#[derive(Clone, Copy, Debug, Default)]
pub struct ShortMonths {
    pub cells: u64,
    /// Whether some number could be no day.
    has_year: bool,
    last: Option<[i32; 2]>,
    /// How often only the month changed from one cell to the next, and how often only the number.
    steps: [u64; 2],
}

impl ShortMonths {
    pub fn add(&mut self, [month, number]: [i32; 2], count: u64) {
        self.cells += count;
        self.has_year |= !(1..=31).contains(&number);
        if let Some([last_month, last_number]) = self.last.replace([month, number]) {
            self.steps[0] += u64::from(month != last_month && number == last_number);
            self.steps[1] += u64::from(month == last_month && number != last_number);
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.cells += other.cells;
        self.has_year |= other.has_year;
        self.steps = [0, 1].map(|step| self.steps[step] + other.steps[step]);
    }

    /// Months run through a year, where days run through a month.
    pub fn are_months(&self) -> bool {
        self.has_year || self.steps[0] > 4 * self.steps[1] && self.steps[0] >= 3
    }
}
