//! One number of the commonest spelling, read eight digits at a time.

use super::number::EXACT_DIGITS;

/// A sign, digits and a decimal mark.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Plain {
    pub value: f64,
    pub has_mark: bool,
    /// Whether the mark could as well separate thousands.
    pub is_ambiguous: bool,
}

const POWERS_OF_TEN: [f64; 16] =
    [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];

/// The fast path of `parse_number` for `text[start..end]`. It declines whatever is unusual.
#[inline(always)]
pub fn parse_plain(text: &[u8], start: usize, end: usize, mark: u8) -> Option<Plain> {
    let is_negative = *text.get(start)? == b'-';
    let first = start + usize::from(is_negative);
    let length = end.wrapping_sub(first);
    let (digits, whole) = match text.get(first..).and_then(<[u8]>::first_chunk::<16>) {
        Some(window) if (1..=8).contains(&length) => short_digits(window, length, mark)?,
        Some(window) if (9..=16).contains(&length) => longer_digits(window, length, mark)?,
        _ => return parse_long(text.get(start..end)?, mark),
    };
    let starts_with_zero = text[first] == b'0';
    if (starts_with_zero & (whole > 1))
        | (whole == 0)
        | (whole > EXACT_DIGITS)
        | (whole + 1 == length)
    {
        return None;
    }
    let decimals = (length - whole).saturating_sub(1);
    // Both operands are exact, so the quotient is correctly rounded.
    let size = digits as i64 as f64 / POWERS_OF_TEN[decimals & 15];
    let value = f64::from_bits(size.to_bits() | u64::from(is_negative) << 63);
    let is_ambiguous = (decimals == 3) & (whole <= 3) & !starts_with_zero;
    Some(Plain { value, has_mark: decimals > 0, is_ambiguous })
}

const EACH_BYTE: u64 = 0x0101_0101_0101_0101;

/// The digits of a cell of 1 to 8 bytes as one integer, and how many stand before the mark.
#[inline(always)]
fn short_digits(window: &[u8; 16], length: usize, mark: u8) -> Option<(u64, usize)> {
    let word = u64::from_le_bytes(*window.first_chunk()?);
    // The cell's last byte moves to the top, and zeros come in below as leading digits.
    let (digits, mark_at) = without_mark((word ^ (EACH_BYTE * 0x30)) << (64 - 8 * length), mark)?;
    Some((eight_digits(digits), mark_at + length - 8))
}

/// As [`short_digits`], for 9 to 16 bytes.
#[inline(always)]
fn longer_digits(window: &[u8; 16], length: usize, mark: u8) -> Option<(u64, usize)> {
    let (head, head_whole) = short_digits(window, length - 8, mark)?;
    let word = u64::from_le_bytes(*window[length - 8..].first_chunk()?);
    let (tail, mark_at) = without_mark(word ^ (EACH_BYTE * 0x30), mark)?;
    let (in_head, in_tail) = (head_whole < length - 8, mark_at < 8);
    if in_head & in_tail {
        return None;
    }
    let digits = head * if in_tail { 10_000_000 } else { 100_000_000 } + eight_digits(tail);
    Some((digits, if in_head { head_whole } else { length - 8 + mark_at }))
}

/// Takes eight bytes from which `'0'` was subtracted. Closes the digits up over the mark, and gives
/// its position, or 8. Fails on any other byte.
#[inline(always)]
fn without_mark(word: u64, mark: u8) -> Option<(u64, usize)> {
    let not_digits = (word.wrapping_add(EACH_BYTE * 0x76) | word) & (EACH_BYTE * 0x80);
    let mark_bit = not_digits >> 7;
    let mark_byte = mark_bit.wrapping_mul(0xff);
    let is_one_mark = (not_digits & not_digits.wrapping_sub(1) == 0)
        & (word & mark_byte == mark_bit.wrapping_mul(u64::from(mark ^ 0x30)));
    let before = mark_bit.saturating_sub(1);
    let closed = (word & before) << 8 | word & !(before | mark_byte);
    is_one_mark.then_some((closed, not_digits.trailing_zeros() as usize / 8))
}

/// Adds neighbouring digits, then pairs, then fours. The lowest byte is the leading digit.
#[inline(always)]
fn eight_digits(word: u64) -> u64 {
    let pairs = (word.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    fours.wrapping_mul(10_000 << 32 | 1) >> 32
}

/// Fractions at full precision, as programs write them.
fn parse_long(cell: &[u8], mark: u8) -> Option<Plain> {
    let size = cell.strip_prefix(b"-").unwrap_or(cell);
    let whole = size.iter().position(|byte| !byte.is_ascii_digit())?;
    if mark != b'.' || size[whole] != mark || whole == 0 || size.len() < whole + 5 {
        return None;
    }
    let value = fast_float2::parse(cell).ok().filter(|value: &f64| value.is_finite())?;
    Some(Plain { value, has_mark: true, is_ambiguous: false })
}
