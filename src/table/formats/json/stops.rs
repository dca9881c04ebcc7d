//! Finds where the values of a JSON text may end, without looking at them.

use crate::table::vectorised::{bits, vectorised, write_positions};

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
