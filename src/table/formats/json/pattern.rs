//! Programs write every row alike, so what lies between one row's values predicts the next rows.
//!
//! Read object by object, the benchmark's `json-1000` takes 2.8 times the processor time, and
//! `upload-json` 1.5 times.

use std::array;

use super::{
    keys::JsonKeys,
    numbers::{NextValue, PendingNumbers, likely_cells, put_value},
    scan::Scanner,
    terminators::is_terminator,
};
use crate::table::{
    grid::{Grid, Slot},
    vectorised::vectorised,
};

/// How many bytes are compared at once.
const WINDOW: usize = 32;

/// The text of an object without its values. None of them is an array or an object.
pub struct Pattern {
    /// The text before the first value.
    opening: FixedText,
    members: Vec<PatternMember>,
    /// How many of the values have a column.
    pub filled: usize,
}

#[derive(Clone)]
struct PatternMember {
    /// The value's column, or [`Pattern::UNWANTED`].
    column: usize,
    /// The text up to the next value.
    after: FixedText,
    /// How many terminators that text has, or 0 if the value is not queued as a number.
    terminators: usize,
}

/// Text that stands between two values in every row.
#[derive(Clone)]
struct FixedText {
    bytes: Box<[u8]>,
    /// The first `WINDOW` bytes, padded with zeros, and a mask that leaves out the padding.
    start: [u8; WINDOW],
    mask: [u8; WINDOW],
}

impl FixedText {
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
    pub fn of(mut scanner: Scanner<'_>, keys: &JsonKeys) -> Option<Self> {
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
            PatternMember::new(column, is_number, after)
        };
        Some(Self {
            opening: FixedText::new(between[0]),
            members: values.iter().zip(&between[1..]).map(member).collect(),
            filled: values.iter().filter(|(column, _)| *column != Self::UNWANTED).count(),
        })
    }

    /// Adds the objects of this pattern that follow, until the grid has `rows` rows or much text.
    /// `scanner` is at the end of a row, before and after. Gives `None` if a number is faulty, and
    /// the caller must then discard the added rows.
    #[inline(never)]
    pub fn read(
        &self,
        scanner: &mut Scanner<'_>,
        needs_commas: bool,
        grid: &mut Grid,
        rows: usize,
    ) -> Option<()> {
        let (text, mut pending) = (scanner.text.as_bytes(), PendingNumbers::new(scanner.text)?);
        vectorised(
            #[inline(always)]
            || {
                'rows: while grid.rows < rows && grid.text.len() < Grid::TEXT_BYTES {
                    let Some(mut at) = self.next_opening(*scanner, needs_commas) else { break };
                    let (first, mut members) = (grid.slots.len(), &self.members[..]);
                    grid.slots.resize(first + grid.width, Slot::Absent);
                    while let [member, later @ ..] = members {
                        if member.terminators > 0
                            && let taken @ 1.. =
                                queue_numbers(members, &mut at, Some(first), &mut pending)
                        {
                            members = &members[taken..];
                            if pending.is_full() {
                                pending.fill_in(grid)?;
                            }
                            continue;
                        }
                        let mut value = Scanner { at, ..*scanner };
                        let put = put_value(&mut value, grid, first + member.column);
                        let Some(next) = put.and_then(|()| member.after.end(text, value.at)) else {
                            break 'rows;
                        };
                        (at, members) = (next, later);
                    }
                    (scanner.at, grid.rows) = (at, grid.rows + 1);
                }
                grid.truncate(grid.rows);
                pending.fill_in(grid)
            },
        )
    }

    /// The column of each value, if all are numbers.
    pub fn columns_of_numbers(&self) -> Option<Vec<usize>> {
        self.members
            .iter()
            .map(|member| (member.terminators > 0).then_some(member.column))
            .collect()
    }

    /// As [`Self::read`] in an array, for objects of nothing but numbers and gaps. Gives their
    /// values as they follow one another, and leaves the last object unread.
    #[inline(never)]
    pub fn read_numbers(&self, scanner: &mut Scanner<'_>) -> Option<Vec<f64>> {
        let mut at = self.next_opening(*scanner, true)?;
        // What stands between two rows is just more text between two values.
        let between = &scanner.text.as_bytes()[scanner.at..at];
        let mut members = self.members.clone();
        let last = members.last_mut()?;
        *last = PatternMember::new(last.column, true, &[&last.after.bytes, between].concat());
        let mut values = Vec::with_capacity(likely_cells(scanner.text));
        let pending = &mut PendingNumbers::new(scanner.text)?;
        vectorised(
            #[inline(always)]
            move || {
                let (mut rest, mut rows) = (&members[..], 0);
                while let taken @ 1.. = queue_numbers(rest, &mut at, None, pending) {
                    rest = &rest[taken..];
                    if rest.is_empty() {
                        (rest, rows, scanner.at) = (&members[..], rows + 1, at - between.len());
                    }
                    if pending.is_full() {
                        pending.append_to(&mut values)?;
                    }
                }
                pending.append_to(&mut values)?;
                values.truncate(rows * members.len());
                Some(values)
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

/// Moves `at` past the values of some of the first `members`, and gives how many. If the row's
/// `first` slot is given, each value is queued for its column's slot.
#[inline(always)]
fn queue_numbers(
    members: &[PatternMember],
    at: &mut usize,
    first: Option<usize>,
    pending: &mut PendingNumbers<'_>,
) -> usize {
    let (mut members, text) = (members.iter(), pending.text());
    pending.take(
        at,
        #[inline(always)]
        |start, terminator| {
            let member = members.next().filter(|member| member.terminators > 0)?;
            member.after.starts(text.get(terminator..terminator + WINDOW)?.first_chunk()?).then(
                || NextValue {
                    start,
                    slot: first.map(|first| first + member.column),
                    next: terminator + member.after.bytes.len(),
                    terminators: member.terminators,
                },
            )
        },
    )
}

impl PatternMember {
    fn new(column: usize, is_number: bool, after: &[u8]) -> Self {
        let is_quick = is_number && is_terminator(after[0]) && after.len() <= WINDOW;
        let terminators = after.iter().filter(|&&byte| is_quick && is_terminator(byte)).count();
        Self { column, after: FixedText::new(after), terminators }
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
            let grid = read_known(&text, &JsonKeys::new(["a", "a_rather_long_name"])).unwrap();
            let expected = rows.iter().flat_map(|(a, b, _)| [a, b].map(|x| Slot::Number(x.parse().unwrap())));
            prop_assert_eq!(grid.slots, expected.collect::<Vec<_>>());
        }
    }
}
