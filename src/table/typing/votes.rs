//! Counting the cells that speak for one of two conventions: point or comma, day or month first.

#[derive(Clone, Copy, Debug, Default)]
pub struct Votes {
    /// Cells that can be read only in the first way, and only in the second.
    pub only: [u64; 2],
    /// Cells that can be read in both ways, to different values.
    pub ambiguous: u64,
}

impl Votes {
    pub fn cast(&mut self, first: Option<f64>, second: Option<f64>, count: u64) {
        match (first, second) {
            (Some(_), None) => self.only[0] += count,
            (None, Some(_)) => self.only[1] += count,
            _ if first != second => self.ambiguous += count,
            _ => {}
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.only = [self.only[0] + other.only[0], self.only[1] + other.only[1]];
        self.ambiguous += other.ambiguous;
    }

    pub fn winner<T>(self, [first, second]: [T; 2]) -> Option<T> {
        (self.only != [0, 0]).then_some(if self.only[0] >= self.only[1] { first } else { second })
    }

    /// The cells to which the convention matters.
    pub fn count(self) -> u64 {
        self.only[0] + self.only[1] + self.ambiguous
    }

    pub fn is_split(self) -> bool {
        self.only[0] > 0 && self.only[1] > 0
    }
}
