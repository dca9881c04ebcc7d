//! One number of the commonest spelling, without the cost of looking for units and groups.

/// Whole numbers of more digits than this may not survive as `f64`.
pub const EXACT_DIGITS: usize = 15;

/// A sign, digits and a decimal mark.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Plain {
    pub value: f64,
    pub has_mark: bool,
    /// Whether the mark could as well separate thousands.
    pub is_ambiguous: bool,
}

const POWERS_OF_TEN: [f64; EXACT_DIGITS] =
    [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14];

/// The fast path of `parse_number` for `text[start..end]`. It declines whatever is unusual.
#[inline(always)]
pub fn parse_plain(text: &[u8], start: usize, end: usize, mark: u8) -> Option<Plain> {
    let cell = text.get(start..end)?;
    let unsigned = cell.strip_prefix(b"-").unwrap_or(cell);
    if unsigned.len() > EXACT_DIGITS + 1 {
        return parse_long(cell, mark);
    }
    // `whole` counts the digits before the mark.
    let (mut digits, mut whole) = (0i64, unsigned.len());
    for (at, &byte) in unsigned.iter().enumerate() {
        match byte {
            b'0'..=b'9' => digits = 10 * digits + i64::from(byte - b'0'),
            _ if byte == mark && whole == unsigned.len() => whole = at,
            _ => return None,
        }
    }
    let starts_with_zero = *unsigned.first()? == b'0';
    let is_code = starts_with_zero && whole > 1 || whole > EXACT_DIGITS;
    if is_code || whole == 0 || whole + 1 == unsigned.len() {
        return None;
    }
    let decimals = (unsigned.len() - whole).saturating_sub(1);
    // Both operands are exact, so the quotient is correctly rounded.
    let size = digits as f64 / POWERS_OF_TEN[decimals];
    let value = f64::from_bits(size.to_bits() | u64::from(unsigned.len() < cell.len()) << 63);
    let is_ambiguous = decimals == 3 && whole <= 3 && !starts_with_zero;
    Some(Plain { value, has_mark: decimals > 0, is_ambiguous })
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
