//! Reads the numbers of a JSON text in batches. Their ends are found beforehand, so the scanner
//! moves to the next value without parsing this one.
//!
//! Without `ListReader`, the benchmark's `v2-1000` takes 3.2 times the processor time.

use super::{scan::Scanner, terminators::Terminators};
use crate::table::{
    Cell,
    cells::{BATCH, NumberBatch},
    grid::{Grid, Slot},
};

/// How many cells to make room for. A member of an object seldom takes fewer bytes.
pub fn likely_cells(text: &str) -> usize {
    (text.len() / 12).min(1 << 18)
}

/// Values that are expected to be numbers, and are queued to be parsed together.
pub struct PendingNumbers<'a> {
    text: &'a str,
    terminators: Terminators,
    batch: NumberBatch,
    /// The grid's slot for each value. A value whose slot lies beyond the grid is only checked.
    slots: [usize; BATCH],
    count: usize,
}

/// Where a value to queue starts, and where the scan goes on after it.
pub struct NextValue {
    pub start: usize,
    pub slot: Option<usize>,
    /// Where the following value starts, and how many terminators lie before it.
    pub next: usize,
    pub terminators: usize,
}

impl<'a> PendingNumbers<'a> {
    /// A batch addresses its text by `u32`.
    #[inline(always)]
    pub fn new(text: &'a str) -> Option<Self> {
        u32::try_from(text.len()).ok()?;
        Some(Self {
            text,
            terminators: Terminators::new(),
            batch: NumberBatch::new(),
            slots: [0; BATCH],
            count: 0,
        })
    }

    pub fn text(&self) -> &'a [u8] {
        self.text.as_bytes()
    }

    pub fn is_full(&self) -> bool {
        self.count == BATCH
    }

    /// Queues some values from `at` on, and gives how many. `step` is given a position and the
    /// first terminator after it, and gives `None` to end the run.
    #[inline(always)]
    pub fn take(
        &mut self,
        at: &mut usize,
        mut step: impl FnMut(usize, usize) -> Option<NextValue>,
    ) -> usize {
        let ends = self.terminators.from(self.text.as_bytes(), *at);
        let (mut position, mut used, mut count) = (*at, 0, self.count);
        while count < BATCH
            && let Some(&end) = ends.get(used)
            && let Some(NextValue { start, slot, next, terminators }) = step(position, end as usize)
        {
            self.batch.set(count, start as u32, end);
            if let Some(slot) = slot {
                self.slots[count] = slot;
            }
            (position, used, count) = (next, used + terminators, count + 1);
        }
        self.terminators.skip(used);
        *at = position;
        count - std::mem::replace(&mut self.count, count)
    }

    /// Empties the batch into `values`. Gives the parsed values, and whether all were plain
    /// numbers.
    #[inline(always)]
    fn read<'v>(&mut self, values: &'v mut [f64; BATCH]) -> (&'v mut [f64], bool) {
        let count = std::mem::take(&mut self.count);
        let counts = self.batch.parse::<false>(count, self.text.as_bytes(), b'.', values);
        (&mut values[..count], counts.read == count as u64)
    }

    /// Parses the value at `index` with `read`, and checks that only its terminator follows.
    fn read_alone<T>(
        &self,
        index: usize,
        read: impl FnOnce(&mut Scanner<'a>) -> Option<T>,
    ) -> Option<T> {
        let (at, end) = self.batch.get(index);
        let mut scanner = Scanner { text: self.text, at };
        let value = read(&mut scanner)?;
        self.text.get(scanner.at..end)?.trim_ascii().is_empty().then_some(value)
    }

    /// Puts the values in their slots. Gives `None` if one turns out not to be a single value.
    #[inline(never)]
    pub fn fill_in(&mut self, grid: &mut Grid) -> Option<()> {
        let mut room = [0.0; BATCH];
        let (values, are_all_read) = self.read(&mut room);
        let (numbers, slots) = (self.slots.iter().zip(&*values), &mut grid.slots[..]);
        for (&slot, &value) in numbers.clone() {
            if let Some(slot) = slots.get_mut(slot) {
                *slot = Slot::Number(value);
            }
        }
        if !are_all_read {
            for (index, (&slot, _)) in numbers.enumerate().filter(|(_, (_, value))| value.is_nan())
            {
                self.read_alone(index, |scanner| put_value(scanner, grid, slot))?;
            }
        }
        Some(())
    }

    /// As [`Self::fill_in`], with a new slot for each value.
    #[inline(never)]
    fn push_onto(&mut self, grid: &mut Grid) -> Option<()> {
        let (mut room, first) = ([0.0; BATCH], grid.slots.len());
        let (values, are_all_read) = self.read(&mut room);
        grid.slots.extend(values.iter().copied().map(Slot::Number));
        if !are_all_read {
            for index in (0..values.len()).filter(|&index| values[index].is_nan()) {
                self.read_alone(index, |scanner| put_value(scanner, grid, first + index))?;
            }
        }
        Some(())
    }

    /// Adds the values to `numbers`, a gap as NaN. Gives `None` if one is neither finite nor a gap.
    #[inline(never)]
    pub fn append_to(&mut self, numbers: &mut Vec<f64>) -> Option<()> {
        let mut room = [0.0; BATCH];
        let (values, are_all_read) = self.read(&mut room);
        if !are_all_read {
            for (index, value) in values.iter_mut().enumerate().filter(|(_, value)| value.is_nan())
            {
                *value = match self.read_alone(index, |scanner| scanner.literal().ok())? {
                    Cell::Number(number) if !number.is_infinite() => number,
                    Cell::Gap => f64::NAN,
                    _ => return None,
                };
            }
        }
        numbers.extend_from_slice(values);
        Some(())
    }
}

/// Puts a value in its `slot`, if the grid has that.
#[inline(never)]
pub fn put_value(scanner: &mut Scanner<'_>, grid: &mut Grid, slot: usize) -> Option<()> {
    let mut put = |cell: Cell<'_>| {
        if slot < grid.slots.len() {
            grid.slots[slot] = grid.hold(cell).ok()?;
        }
        Some(())
    };
    match scanner.peek()? {
        b'"' => put(Cell::Text(&scanner.string().ok()?)),
        _ => put(scanner.literal().ok()?),
    }
}

/// Reads runs of numbers in the lists of one text.
#[derive(Default)]
pub struct ListReader<'a> {
    /// It is made when first needed, since many lists have no numbers.
    pending: Option<PendingNumbers<'a>>,
    has_failed: bool,
}

impl<'a> ListReader<'a> {
    /// Adds to `grid` some of the numbers that follow an item, up to `most` slots in all. `scanner`
    /// is at the end of an item, before and after.
    #[inline]
    pub fn read_on(&mut self, scanner: &mut Scanner<'a>, grid: &mut Grid, most: usize) {
        let (end, count) = (*scanner, grid.slots.len());
        if !self.has_failed
            && next_number(scanner.text.as_bytes(), scanner.at).is_some()
            && self.read(scanner, grid, most).is_none()
        {
            // The caller reads the same items one by one, and reports the fault with its position.
            grid.slots.truncate(count);
            (*scanner, self.has_failed) = (end, true);
        }
    }

    #[inline(never)]
    fn read(&mut self, scanner: &mut Scanner<'a>, grid: &mut Grid, most: usize) -> Option<()> {
        if self.pending.is_none() {
            self.pending = Some(PendingNumbers::new(scanner.text)?);
        }
        let (text, pending) = (scanner.text.as_bytes(), self.pending.as_mut()?);
        while grid.slots.len() + BATCH <= most && next_number(text, scanner.at).is_some() {
            let mut at = scanner.at + 1;
            pending.take(&mut at, |at, terminator| {
                Some(NextValue {
                    start: next_number(text, at - 1)?,
                    slot: None,
                    next: terminator + 1,
                    terminators: 1,
                })
            });
            scanner.at = at - 1;
            pending.push_onto(grid)?;
        }
        Some(())
    }
}

/// Where the next item starts, if a comma stands at `at` and a number follows it closely.
#[inline(always)]
fn next_number(text: &[u8], at: usize) -> Option<usize> {
    let &[b',', first, second] = text.get(at..at + 3)? else { return None };
    let starts_number = |byte: u8| byte.wrapping_sub(b'-') <= b'9' - b'-';
    if starts_number(first) {
        return Some(at + 1);
    }
    (first == b' ' && starts_number(second)).then_some(at + 2)
}
