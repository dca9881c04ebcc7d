//! Programs write every row alike, so what lies between one row's values predicts the next row.

use super::{Keys, scan::Scanner};
use crate::table::{
    Cell,
    grid::{Grid, Slot},
};

/// The text of an object without its values. None of them is an array or an object.
pub struct Pattern {
    /// The text before each value, and the value's column if it has one.
    members: Vec<(Fixed, Option<usize>)>,
    end: Fixed,
    /// How many of the values have a column.
    pub filled: usize,
}

/// Text that is looked for. Its first bytes are also kept as a number, to be compared at once.
struct Fixed {
    start: u128,
    mask: u128,
    bytes: Box<[u8]>,
}

impl Fixed {
    const AT_ONCE: usize = 16;

    fn new(bytes: &[u8]) -> Self {
        let word = |byte: &dyn Fn(u8) -> u8| {
            u128::from_le_bytes(std::array::from_fn(|at| bytes.get(at).copied().map_or(0, byte)))
        };
        Self { start: word(&|byte| byte), mask: word(&|_| 0xff), bytes: bytes.into() }
    }

    /// Moves past this text, if it comes next.
    #[inline(always)]
    fn pass(&self, scanner: &mut Scanner<'_>) -> Option<()> {
        let rest = scanner.rest();
        let is_next = match rest.first_chunk() {
            Some(&window) if self.bytes.len() <= Self::AT_ONCE => {
                u128::from_le_bytes(window) & self.mask == self.start
            }
            _ => rest.starts_with(&self.bytes),
        };
        is_next.then(|| scanner.at += self.bytes.len())
    }
}

impl Pattern {
    /// The pattern of the object at `scanner`, which has been read once without fault.
    pub fn of(mut scanner: Scanner<'_>, keys: &Keys) -> Option<Self> {
        let (text, mut from) = (scanner.text.as_bytes(), scanner.at);
        let mut members = Vec::new();
        scanner.open().ok()?;
        while scanner.has_item(b'}', members.is_empty()).ok()? {
            let column = keys.position(&scanner.key().ok()?);
            if matches!(scanner.peek()?, b'{' | b'[') {
                return None;
            }
            members.push((Fixed::new(&text[from..scanner.at]), column));
            scanner.skip_value(1).ok()?;
            from = scanner.at;
        }
        let filled = members.iter().filter(|(_, column)| column.is_some()).count();
        Some(Self { members, end: Fixed::new(&text[from..scanner.at]), filled })
    }

    /// Fills the grid's unfinished row from an object of this pattern, and gives where that ends.
    /// Any other object, or any fault, gives `None` and leaves the row partly filled.
    #[inline(never)]
    pub fn read(&self, mut scanner: Scanner<'_>, grid: &mut Grid) -> Option<usize> {
        let first = grid.rows * grid.width;
        for (before, column) in &self.members {
            before.pass(&mut scanner)?;
            let slot = match scanner.short_number() {
                Some(value) => Slot::Number(value),
                None => {
                    let slot;
                    (slot, scanner.at) = other_value(scanner, column.map(|_| &mut *grid))?;
                    slot
                }
            };
            if let Some(column) = column {
                grid.slots[first + column] = slot;
            }
        }
        self.end.pass(&mut scanner)?;
        Some(scanner.at)
    }
}

/// The value, held by `grid` if it is wanted, and where it ends. The scanner is a copy, so that the
/// caller's can stay in registers.
#[inline(never)]
fn other_value(mut scanner: Scanner<'_>, grid: Option<&mut Grid>) -> Option<(Slot, usize)> {
    let hold = |cell: Cell<'_>| grid.map_or(Some(Slot::Gap), |grid| grid.hold(cell).ok());
    let slot = match scanner.peek()? {
        b'"' => hold(Cell::Text(&scanner.string().ok()?)),
        _ => hold(scanner.literal().ok()?),
    };
    Some((slot?, scanner.at))
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::{super::read_known, *};

    const NUMBER: &str = "-?(0|[1-9][0-9]{0,12})(\\.[0-9]{1,12})?([eE]-[0-9])?";

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn rows_are_read_as_the_standard_library_reads_their_numbers(
            rows in prop::collection::vec((NUMBER, NUMBER, 0..12), 1..20),
        ) {
            let object = |(a, b, layout): &(String, String, i32)| match layout {
                0 => format!(r#"{{"a_rather_long_name":{b},"a":{a}}}"#),
                1 => format!(r#"{{"a": {a} ,"other":[1],"a_rather_long_name":{b}}}"#),
                _ => format!(r#"{{"a":{a},"other":"é\"","a_rather_long_name":{b}}}"#),
            };
            let text = format!("[{}]", rows.iter().map(object).collect::<Vec<_>>().join(","));
            let grid = read_known(&text, &Keys::new(["a", "a_rather_long_name"])).unwrap();
            let expected = rows.iter().flat_map(|(a, b, _)| [a, b].map(|x| Slot::Number(x.parse().unwrap())));
            prop_assert_eq!(grid.slots, expected.collect::<Vec<_>>());
        }
    }
}
