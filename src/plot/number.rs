//! Numbers as short labels.

pub(super) use crate::prose::short;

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ticks_share_a_unit_and_stay_distinct() {
        assert_eq!(tick(250_000.0, 50_000.0, 400_000.0), "250k");
        assert_eq!(tick(500_000.0, 500_000.0, 2e6), "0.5M");
        assert_eq!(tick(0.1 + 0.2, 0.1, 1.0), "0.3");
        assert_eq!(tick(1_000_002.0, 2.0, 1_000_010.0), "1,000,002");
    }
}
