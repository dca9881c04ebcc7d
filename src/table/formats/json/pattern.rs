//! Programs write every row alike, so what lies between one row's values predicts the next rows.

use std::array;

use super::{
    Keys,
    numbers::{Passed, Stops, is_stop, put_value},
    scan::Scanner,
};
use crate::table::{
    cells::BATCH,
    grid::{Grid, Slot},
    vectorised::vectorised,
};

/// How many bytes are compared at once.
const WINDOW: usize = 32;

/// The text of an object without its values. None of them is an array or an object.
pub struct Pattern {
    /// The text before the first value.
    opening: Fixed,
    members: Vec<Member>,
    /// How many of the values have a column.
    pub filled: usize,
}

struct Member {
    /// [`Pattern::UNWANTED`] if the value has none.
    column: usize,
    /// The text up to the next value.
    after: Fixed,
    /// How many stops that text has, or 0 if the value is not to be passed as a number.
    stops: usize,
}

/// Text that is looked for.
struct Fixed {
    bytes: Box<[u8]>,
    /// The first bytes, and which of the window they are.
    start: [u8; WINDOW],
    mask: [u8; WINDOW],
}

impl Fixed {
    fn new(bytes: &[u8]) -> Self {
        let start = array::from_fn(|at| bytes.get(at).copied().unwrap_or(0));
        Self {
            bytes: bytes.into(),
            start,
            mask: array::from_fn(|at| if at < bytes.len() { 0xff } else { 0 }),
        }
    }

    #[inline(always)]
    fn starts(&self, window: &[u8; WINDOW]) -> bool {
        let [window, start, mask]: [[u64; 4]; 3] = bytemuck::cast([*window, self.start, self.mask]);
        let odd = |word: usize| (window[word] ^ start[word]) & mask[word];
        odd(0) | odd(1) | odd(2) | odd(3) == 0
    }

    /// Where this text ends, if it stands at `at`.
    #[inline(always)]
    fn end(&self, text: &[u8], at: usize) -> Option<usize> {
        let rest = text.get(at..)?;
        let is_there = match rest.first_chunk() {
            Some(window) if self.bytes.len() <= WINDOW => self.starts(window),
            _ => rest.starts_with(&self.bytes),
        };
        is_there.then_some(at + self.bytes.len())
    }
}

impl Pattern {
    /// A column beyond any grid.
    const UNWANTED: usize = usize::MAX / 2;

    /// The pattern of the object at `scanner`, which has been read once without fault.
    pub fn of(mut scanner: Scanner<'_>, keys: &Keys) -> Option<Self> {
        scanner.peek();
        let (text, mut from) = (scanner.text.as_bytes(), scanner.at);
        let (mut values, mut between) = (Vec::new(), Vec::new());
        scanner.open().ok()?;
        while scanner.has_item(b'}', values.is_empty()).ok()? {
            let column = keys.position(&scanner.key().ok()?).unwrap_or(Self::UNWANTED);
            let first = scanner.peek().filter(|first| !matches!(first, b'{' | b'['))?;
            values.push((column, !matches!(first, b'"' | b't' | b'f')));
            between.push(&text[from..scanner.at]);
            scanner.skip_value(1).ok()?;
            from = scanner.at;
        }
        between.push(&text[from..scanner.at]);
        let member = |(&(column, is_number), &after): (&(usize, bool), &&[u8])| {
            let is_quick = is_number && is_stop(after[0]) && after.len() <= WINDOW;
            let stops = after.iter().filter(|&&byte| is_quick && is_stop(byte)).count();
            Member { column, after: Fixed::new(after), stops }
        };
        Some(Self {
            opening: Fixed::new(between[0]),
            members: values.iter().zip(&between[1..]).map(member).collect(),
            filled: values.iter().filter(|(column, _)| *column != Self::UNWANTED).count(),
        })
    }

    /// Adds the objects of this pattern that follow, until the grid has `rows` rows or much text.
    /// `scanner` is at the end of a row, before and after. Gives `None`, with some rows spoilt, if
    /// one has a faulty number.
    #[inline(never)]
    pub fn read(
        &self,
        scanner: &mut Scanner<'_>,
        needs_commas: bool,
        grid: &mut Grid,
        rows: usize,
    ) -> Option<()> {
        let (text, mut stops) = (scanner.text.as_bytes(), Stops::new());
        let (mut passed, mut count) = (Passed::new(scanner.text)?, 0);
        vectorised(
            #[inline(always)]
            || {
                'rows: while grid.rows < rows && grid.text.len() < Grid::TEXT_BYTES {
                    let Some(mut at) = self.next_opening(*scanner, needs_commas) else { break };
                    let (first, mut members) = (grid.slots.len(), &self.members[..]);
                    grid.slots.resize(first + grid.width, Slot::Absent);
                    while let [member, later @ ..] = members {
                        let (mut taken, mut used) = (0, 0);
                        if member.stops > 0 {
                            let ends = stops.from(text, at);
                            for (member, index) in members.iter().zip(count..BATCH) {
                                let Some(end) = member.end_at(text, ends.get(used)) else { break };
                                passed.set(index, at, end, first + member.column);
                                (at, used, taken) = (
                                    end + member.after.bytes.len(),
                                    used + member.stops,
                                    taken + 1,
                                );
                            }
                        }
                        if taken == 0 {
                            let end =
                                put_value(Scanner { at, ..*scanner }, grid, first + member.column);
                            let Some(next) = end.and_then(|end| member.after.end(text, end)) else {
                                break 'rows;
                            };
                            (at, members) = (next, later);
                            continue;
                        }
                        stops.skip(used);
                        (members, count) = (&members[taken..], count + taken);
                        if count == BATCH {
                            passed.fill_in(std::mem::take(&mut count), grid)?;
                        }
                    }
                    (scanner.at, grid.rows) = (at, grid.rows + 1);
                }
                grid.truncate(grid.rows);
                passed.fill_in(count, grid)
            },
        )
    }

    /// Where the first value of the next row starts.
    #[inline(always)]
    fn next_opening(&self, mut scanner: Scanner<'_>, needs_comma: bool) -> Option<usize> {
        (scanner.eat(b',') || !needs_comma).then(|| scanner.peek())??;
        self.opening.end(scanner.text.as_bytes(), scanner.at)
    }
}

impl Member {
    /// `stop`, if the value can be passed as a number that ends there.
    #[inline(always)]
    fn end_at(&self, text: &[u8], stop: Option<&u32>) -> Option<usize> {
        let end = *stop.filter(|_| self.stops > 0)? as usize;
        self.after.starts(text.get(end..end + WINDOW)?.first_chunk()?).then_some(end)
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::{super::read_known, *};

    const NUMBER: &str = "-?(0|[1-9][0-9]{0,12})(\\.[0-9]{1,20})?([eE]-[0-9])?";

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn rows_are_read_as_the_standard_library_reads_their_numbers(
            rows in prop::collection::vec((NUMBER, NUMBER, 0..30), 1..100),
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
