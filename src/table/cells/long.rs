//! Fractions at full precision, as programs write doubles. A general parser spends most of its time
//! on these guessing how many digits follow; this reads them without a branch on that.

use super::number::{EACH_BYTE, eight_digits};

const fn powers(base: u64) -> [u64; 25] {
    let (mut powers, mut power) = ([1_u64; 25], 1);
    while power < powers.len() {
        powers[power] = powers[power - 1].saturating_mul(base);
        power += 1;
    }
    powers
}

static POWERS_OF_TEN: [u64; 25] = powers(10);
static POWERS_OF_FIVE: [u64; 25] = powers(5);

/// The number that starts at `at` and where it ends, if it has 1 to 7 digits, the `mark`, 8 to 23
/// decimals and no exponent, if its digits fit 64 bits, and if it is not near the end of the text.
#[inline(never)]
pub fn long_decimal_at(text: &[u8], at: usize, mark: u8) -> Option<(f64, usize)> {
    let is_negative = *text.get(at)? == b'-';
    let first = at + usize::from(is_negative);
    let window: &[u8; 33] = text.get(first..)?.first_chunk()?;
    // Takes up to `most` digits: their value and their count.
    let digits_at = |from: usize, most: usize| {
        let word = u64::from_le_bytes(*window[from..].first_chunk()?) ^ (EACH_BYTE * 0x30);
        let not_digits = (word.wrapping_add(EACH_BYTE * 0x76) | word) & (EACH_BYTE * 0x80);
        let count = (not_digits.trailing_zeros() as usize / 8).min(most);
        Some((eight_digits(word.unbounded_shl(64 - 8 * count as u32)), count))
    };
    let (whole, point) = digits_at(0, 7)?;
    if point == 0 || window[point] != mark || (point > 1 && window[0] == b'0') {
        return None;
    }
    let (head, 8) = digits_at(point + 1, 8)? else { return None };
    let (middle, in_middle) = digits_at(point + 9, 8)?;
    let (tail, in_tail) = digits_at(point + 17, if in_middle == 8 { 7 } else { 0 })?;
    let decimals = 8 + in_middle + in_tail;
    let next = window[point + 1 + decimals];
    if next.is_ascii_digit() || next | 0x20 == b'e' {
        return None;
    }
    let digits = (whole * 100_000_000 + head)
        .checked_mul(POWERS_OF_TEN[in_middle + in_tail])?
        .checked_add(middle * POWERS_OF_TEN[in_tail] + tail)?;
    let size = over_power_of_ten(digits, decimals).to_bits();
    Some((f64::from_bits(size | u64::from(is_negative) << 63), first + point + 1 + decimals))
}

/// digits / 10^power = digits / 5^power / 2^power, correctly rounded.
#[inline(always)]
fn over_power_of_ten(digits: u64, power: usize) -> f64 {
    let divisor = POWERS_OF_FIVE[power];
    let (up, down) = ((digits | 1).leading_zeros(), divisor.leading_zeros());
    // The quotient has 61 or 62 bits. Its last notes any remainder, so it rounds as the exact one.
    let (dividend, divisor) = (u128::from(digits << up) << 61, u128::from(divisor << down));
    let quotient = dividend / divisor;
    let rounded = (quotient as i64 | i64::from(quotient * divisor != dividend)) as f64;
    let exponent = 1023 + u64::from(down) - u64::from(up) - 61 - power as u64;
    rounded * f64::from_bits(exponent << 52)
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;

    /// Whether the number was taken. If it was, it is the standard library's.
    fn agrees(number: &str) -> bool {
        let text = format!("{number},{:9>40}", "");
        let Some((value, end)) = long_decimal_at(text.as_bytes(), 0, b'.') else { return false };
        assert_eq!(Ok(value.to_bits()), text[..end].parse().map(f64::to_bits), "{number}");
        assert!(!text[end..].starts_with(|next: char| next.is_ascii_digit() || next == 'e'));
        true
    }

    #[test]
    fn agrees_with_the_standard_library_on_whatever_it_takes() {
        let mut random = crate::compute::Context::new(1).rng(0);
        let mut taken = 0;
        for _ in 0..100_000 {
            let value = random.random_range(-1.0..1.0) * 10_f64.powi(random.random_range(-6..9));
            let decimals = random.random_range(5..26);
            taken += usize::from(agrees(&value.to_string()));
            taken += usize::from(agrees(&format!("{value:.decimals$}")));
            let byte = |_| char::from(b"0123456789012345678900999-.e"[random.random_range(0..28)]);
            agrees(&format!("1.{}", (0..decimals).map(byte).collect::<String>()));
        }
        assert!(taken > 100_000);
        assert!(
            ["0.00000000", "-0.000000000000000000", "0.5000000000000000000"].map(agrees)
                == [true; 3]
        );
    }
}
