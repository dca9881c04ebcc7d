//! Finds where the values of a JSON text may end, without looking at them.

use crate::table::vectorised::{bits, vectorised, write_positions};

/// Whether a byte is a comma or a closing bracket, one of which follows every value.
#[inline(always)]
pub fn is_terminator(byte: u8) -> bool {
    (byte == b',') | (byte | 0x20 == b'}')
}

/// Where the next terminators of a text are, those inside strings included.
pub struct Terminators {
    found: [u32; Terminators::ROOM],
    next: usize,
    count: usize,
    /// How many the next search is to find. It starts low, so that a short text costs little.
    wanted: usize,
}

impl Terminators {
    const ROOM: usize = 512;

    pub fn new() -> Self {
        Self { found: [0; _], next: 0, count: 0, wanted: 24 }
    }

    /// At least one terminator at or after `at`, which must not decrease from call to call.
    #[inline(always)]
    pub fn from(&mut self, text: &[u8], at: usize) -> &[u32] {
        while self.next < self.count && (self.found[self.next] as usize) < at {
            self.next += 1;
        }
        if self.next >= self.count {
            (self.next, self.count) = (0, find_terminators(text, at, self.wanted, &mut self.found));
            self.wanted = (2 * self.wanted).min(Self::ROOM - 64);
        }
        &self.found[self.next..self.count]
    }

    /// Marks `count` terminators as used, so that [`Self::from`] need not step over them.
    #[inline(always)]
    pub fn skip(&mut self, count: usize) {
        self.next += count;
    }
}

/// Finds `wanted` or more terminators from `start` on. The end of the text counts as the last.
#[inline(never)]
fn find_terminators(
    text: &[u8],
    mut start: usize,
    wanted: usize,
    found: &mut [u32; Terminators::ROOM],
) -> usize {
    vectorised(
        #[inline(always)]
        move || {
            let ((blocks, rest), mut count) = (text[start..].as_chunks(), 0);
            for block in blocks {
                count += write_positions(
                    start as u32,
                    bits(block, is_terminator),
                    &mut found[count..][..64],
                );
                start += 64;
                if count >= wanted {
                    return count;
                }
            }
            let mut last = [0; 64];
            last[..rest.len()].copy_from_slice(rest);
            let terminators = bits(&last, is_terminator) | 1 << rest.len();
            count + write_positions(start as u32, terminators, &mut found[count..][..64])
        },
    )
}
