//! Numbers as short labels.

/// `value` to `digits` significant digits, without trailing zeros: 0.25, 12,500, 3.1e−7.
pub(super) fn short(value: f64, digits: usize) -> String {
    let size = value.abs();
    if size != 0.0 && !(1e-4..1e9).contains(&size) {
        let text = format!("{value:.*e}", digits.saturating_sub(1));
        let (mantissa, exponent) = text.split_once('e').unwrap_or((&text, "0"));
        return format!("{}e{exponent}", without_trailing_zeros(mantissa)).replace('-', "−");
    }
    let whole_digits = if size == 0.0 { 1 } else { size.log10().floor() as i64 + 1 };
    let text = format!("{size:.*}", (digits as i64 - whole_digits).max(0) as usize);
    let text = without_trailing_zeros(&text);
    let mut label = text.to_owned();
    // Four digits stay ungrouped, since they are often years.
    let point = text.find('.').unwrap_or(text.len());
    if point > 4 {
        (1..point).rev().skip(2).step_by(3).for_each(|place| label.insert(place, ','));
    }
    if value < 0.0 { format!("−{label}") } else { label }
}

/// A tick among others that are `step` apart and reach `largest`, all in one unit: 250k, 1.5M.
pub(super) fn tick(value: f64, step: f64, largest: f64) -> String {
    if value == 0.0 {
        return "0".to_owned();
    }
    let digits = (value.abs().log10().floor() - step.log10().floor()).clamp(0.0, 14.0) as usize + 2;
    let units = [(1e9, "B"), (1e6, "M"), (1e3, "k")];
    let suits = |unit: f64| (unit.max(1e4)..unit * 1e3).contains(&largest) && step >= unit / 10.0;
    match units.into_iter().find(|(unit, _)| suits(*unit)) {
        Some((unit, suffix)) => short(value / unit, digits) + suffix,
        None => short(value, digits),
    }
}

fn without_trailing_zeros(text: &str) -> &str {
    if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.') } else { text }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_the_stated_digits() {
        let labels =
            [0.0, 0.25, -12_500.4, 2024.0, 3.14e-7, 1e300, 1_234_567.0].map(|x| short(x, 2));
        assert_eq!(labels, ["0", "0.25", "−12,500", "2024", "3.1e−7", "1e300", "1,234,567"]);
    }

    #[test]
    fn ticks_share_a_unit_and_stay_distinct() {
        assert_eq!(tick(250_000.0, 50_000.0, 400_000.0), "250k");
        assert_eq!(tick(500_000.0, 500_000.0, 2e6), "0.5M");
        assert_eq!(tick(0.1 + 0.2, 0.1, 1.0), "0.3");
        assert_eq!(tick(1_000_002.0, 2.0, 1_000_010.0), "1,000,002");
    }
}
