//! Reads the numbers of a JSON text in batches. Their ends are found beforehand, so that going on
//! to the next value need not wait for any digits.

use super::scan::Scanner;
use crate::table::{
    Cell,
    cells::{BATCH, NumberBatch},
    grid::{Grid, Slot},
    vectorised::{bits, vectorised, write_positions},
};

/// Whether a byte is a comma or a closing bracket, one of which follows every value.
#[inline(always)]
pub fn is_stop(byte: u8) -> bool {
    (byte == b',') | (byte | 0x20 == b'}')
}

/// Where the next stops of a text are, those inside strings included.
pub struct Stops {
    found: [u32; Stops::ROOM],
    next: usize,
    count: usize,
    /// How many the next search is to find. A short run of rows should not pay for many.
    wanted: usize,
}

impl Stops {
    const ROOM: usize = 512;

    pub fn new() -> Self {
        Self { found: [0; _], next: 0, count: 0, wanted: 24 }
    }

    /// Some of those from `at` on, and at least one. `at` may only grow.
    #[inline(always)]
    pub fn from(&mut self, text: &[u8], at: usize) -> &[u32] {
        while self.next < self.count && (self.found[self.next] as usize) < at {
            self.next += 1;
        }
        if self.next >= self.count {
            (self.next, self.count) = (0, find_stops(text, at, self.wanted, &mut self.found));
            self.wanted = (2 * self.wanted).min(Self::ROOM - 64);
        }
        &self.found[self.next..self.count]
    }

    /// Spares [`Self::from`] the search past so many.
    #[inline(always)]
    pub fn skip(&mut self, count: usize) {
        self.next += count;
    }
}

/// Finds at least `wanted` from `start` on, or all. The end of the text is one.
#[inline(never)]
fn find_stops(
    text: &[u8],
    mut start: usize,
    wanted: usize,
    found: &mut [u32; Stops::ROOM],
) -> usize {
    vectorised(
        #[inline(always)]
        move || {
            let ((blocks, rest), mut count) = (text[start..].as_chunks(), 0);
            for block in blocks {
                count +=
                    write_positions(start as u32, bits(block, is_stop), &mut found[count..][..64]);
                start += 64;
                if count >= wanted {
                    return count;
                }
            }
            let mut last = [0; 64];
            last[..rest.len()].copy_from_slice(rest);
            let stops = bits(&last, is_stop) | 1 << rest.len();
            count + write_positions(start as u32, stops, &mut found[count..][..64])
        },
    )
}

/// Numbers that have been passed, and the slots that wait for them.
pub struct Passed<'a> {
    text: &'a str,
    batch: NumberBatch,
    slots: [usize; BATCH],
}

impl<'a> Passed<'a> {
    /// A batch addresses its text by `u32`.
    #[inline(always)]
    pub fn new(text: &'a str) -> Option<Self> {
        u32::try_from(text.len()).ok()?;
        Some(Self { text, batch: NumberBatch::new(), slots: [0; BATCH] })
    }

    /// Notes the number at `index` of the batch. One whose slot is not in the grid is only checked.
    #[inline(always)]
    pub fn set(&mut self, index: usize, start: usize, end: usize, slot: usize) {
        self.batch.set(index, start as u32, end as u32);
        self.slots[index] = slot;
    }

    /// Puts the first `count` in their slots. One that is no plain number is read on its own, and
    /// gives `None` if it is no single value either.
    #[inline(never)]
    pub fn fill_in(&mut self, count: usize, grid: &mut Grid) -> Option<()> {
        let mut values = [0.0; BATCH];
        let counts = self.batch.parse::<false>(count, self.text.as_bytes(), b'.', &mut values);
        let (numbers, slots) = (self.slots[..count].iter().zip(&values), &mut grid.slots[..]);
        for (&slot, &value) in numbers.clone() {
            if let Some(slot) = slots.get_mut(slot) {
                *slot = Slot::Number(value);
            }
        }
        if counts.read == count as u64 {
            return Some(());
        }
        for (index, (&slot, _)) in numbers.enumerate().filter(|(_, (_, value))| value.is_nan()) {
            let (at, end) = self.batch.get(index);
            let rest = put_value(Scanner { text: self.text, at }, grid, slot)?;
            self.text.get(rest..end)?.trim_ascii().is_empty().then_some(())?;
        }
        Some(())
    }
}

/// Puts a value in its `slot`, if the grid has that, and gives where it ends.
#[inline(never)]
pub fn put_value(mut scanner: Scanner<'_>, grid: &mut Grid, slot: usize) -> Option<usize> {
    let mut put = |cell: Cell<'_>| {
        if slot < grid.slots.len() {
            grid.slots[slot] = grid.hold(cell).ok()?;
        }
        Some(())
    };
    match scanner.peek()? {
        b'"' => put(Cell::Text(&scanner.string().ok()?))?,
        _ => put(scanner.literal().ok()?)?,
    }
    Some(scanner.at)
}

/// Reads runs of numbers in the lists of one text.
#[derive(Default)]
pub struct ListReader<'a> {
    /// Made at the first run, since many lists have none.
    work: Option<(Stops, Passed<'a>)>,
    has_failed: bool,
}

impl<'a> ListReader<'a> {
    /// Adds to `grid` some of the numbers that follow an item, until it has `most` slots. `scanner`
    /// is at the end of an item, before and after.
    #[inline]
    pub fn read_on(&mut self, scanner: &mut Scanner<'a>, grid: &mut Grid, most: usize) {
        let (end, count) = (*scanner, grid.slots.len());
        if !self.has_failed
            && next_number(scanner.text.as_bytes(), scanner.at).is_some()
            && self.read(scanner, grid, most).is_none()
        {
            // Reading item by item comes to the fault, and explains it.
            grid.slots.truncate(count);
            (*scanner, self.has_failed) = (end, true);
        }
    }

    #[inline(never)]
    fn read(&mut self, scanner: &mut Scanner<'a>, grid: &mut Grid, most: usize) -> Option<()> {
        if self.work.is_none() {
            self.work = Some((Stops::new(), Passed::new(scanner.text)?));
        }
        let (text, (stops, passed)) = (scanner.text.as_bytes(), self.work.as_mut()?);
        while next_number(text, scanner.at).is_some() && grid.slots.len() < most {
            let (first, mut count, mut at) = (grid.slots.len(), 0, scanner.at);
            for &end in stops.from(text, at + 1).iter().take((most - first).min(BATCH)) {
                let Some(start) = next_number(text, at) else { break };
                at = end as usize;
                passed.set(count % BATCH, start, at, first + count);
                count += 1;
            }
            stops.skip(count);
            scanner.at = at;
            grid.slots.resize(first + count, Slot::Gap);
            passed.fill_in(count, grid)?;
        }
        Some(())
    }
}

/// Where the next item starts, if a comma stands at `at` and a number follows it closely.
#[inline(always)]
fn next_number(text: &[u8], at: usize) -> Option<usize> {
    match text.get(at..at + 3)? {
        [b',', b'-'..=b'9', _] => Some(at + 1),
        [b',', b' ', b'-'..=b'9'] => Some(at + 2),
        _ => None,
    }
}
