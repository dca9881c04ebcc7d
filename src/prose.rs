//! Numbers and lists as people read them, in sentences and labels.

/// `value` to `digits` significant digits, without trailing zeros: 0.25, 12,500, 3.1e−7.
pub fn short(value: f64, digits: usize) -> String {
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

fn without_trailing_zeros(text: &str) -> &str {
    if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.') } else { text }
}

/// A share from 0 to 1: 0.4%, 37%, 99.6%.
pub fn percent(share: f64) -> String {
    let decimals = if share.min(1.0 - share) < 0.095 { 1 } else { 0 };
    format!("{}%", without_trailing_zeros(&format!("{:.decimals$}", 100.0 * share)))
}

/// Such as `a, b and c`.
pub fn list(parts: &[String]) -> String {
    match parts.split_last() {
        Some((last, others)) if !others.is_empty() => format!("{} and {last}", others.join(", ")),
        _ => parts.concat(),
    }
}

/// Such as `a, b and more`, if there are more than `most`.
pub fn first_few(parts: impl IntoIterator<Item = String>, most: usize) -> String {
    let mut parts = parts.into_iter();
    let shown = Vec::from_iter(parts.by_ref().take(most)).join(", ");
    if parts.next().is_some() { shown + " and more" } else { shown }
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
    fn a_share_near_an_end_keeps_a_decimal() {
        assert_eq!([0.0, 0.004, 0.371, 0.996].map(percent), ["0%", "0.4%", "37%", "99.6%"]);
    }
}
