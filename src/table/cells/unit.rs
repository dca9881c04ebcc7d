//! The currencies and units that may stand beside a number, and how one unit converts to another.

use std::sync::LazyLock;

use foldhash::HashMap;

/// The unit of durations and times of day.
pub const SECONDS: &str = "s";

const CURRENCIES: [&str; 30] = [
    "$", "€", "£", "¥", "￥", "₹", "₩", "₽", "₺", "₪", "₫", "₱", "฿", "US$", "R$", "A$", "C$",
    "HK$", "USD", "EUR", "GBP", "JPY", "CNY", "RMB", "INR", "CHF", "CAD", "AUD", "zł", "元",
];

/// Units that convert to no other.
const LONE_UNITS: [&str; 6] = ["°", "V", "hp", "kr", "Kč", "岁"];

/// For each quantity, the spellings of each of its units and that unit's size.
#[rustfmt::skip]
const QUANTITIES: [&[(&[&str], f64)]; 15] = [
    &[(&["%"], 10.0), (&["‰"], 1.0)],
    &[(&["°C"], 9.0), (&["°F"], 5.0)],
    &[
        (&["mm"], 1e-3), (&["cm"], 1e-2), (&["m"], 1.0), (&["km"], 1e3),
        (&["in"], 0.0254), (&["ft"], 0.3048), (&["yd"], 0.9144), (&["mi", "miles"], 1609.344),
    ],
    &[(&["m2", "m²", "sqm"], 1.0), (&["sqft", "sq ft"], 0.092_903_04), (&["ha"], 1e4), (&["km²"], 1e6)],
    &[(&["ml", "mL"], 1e-3), (&["cl"], 1e-2), (&["dl"], 0.1), (&["l", "L"], 1.0), (&["m3", "m³"], 1e3)],
    &[
        (&["µg", "μg", "mcg"], 1e-6), (&["mg"], 1e-3), (&["g"], 1.0), (&["kg", "Kg", "KG", "kgs"], 1e3),
        (&["t"], 1e6), (&["oz"], 28.349_523_125), (&["lb", "lbs"], 453.592_37),
    ],
    &[
        (&["ns"], 1e-9), (&["µs", "μs"], 1e-6), (&["ms"], 1e-3),
        (&[SECONDS, "sec", "secs", "second", "seconds"], 1.0),
        (&["min", "mins", "minute", "minutes"], 60.0),
        (&["h", "hr", "hrs", "hour", "hours"], 3600.0),
        (&["day", "days"], 86_400.0), (&["week", "weeks"], 604_800.0),
    ],
    &[
        (&["µg/L", "µg/l", "ug/L", "ug/l", "ng/mL"], 1e-3), (&["mg/L", "mg/l"], 1.0),
        (&["mg/dL", "mg/dl"], 10.0), (&["g/L", "g/l"], 1e3),
    ],
    // A month has no fixed number of days.
    &[(&["month", "months"], 1.0), (&["yr", "yrs", "year", "years"], 12.0)],
    &[(&["km/h"], 1.0), (&["m/s"], 3.6), (&["mph"], 1.609_344)],
    &[(&["W"], 1.0), (&["kW"], 1e3), (&["MW"], 1e6)],
    &[(&["kJ"], 1.0), (&["Wh"], 3.6), (&["kWh"], 3.6e3), (&["MWh"], 3.6e6), (&["kcal"], 4.184)],
    &[(&["Hz"], 1.0), (&["kHz"], 1e3), (&["MHz"], 1e6), (&["GHz"], 1e9)],
    &[(&["kB", "KB"], 1.0), (&["MB"], 1e3), (&["GB"], 1e6), (&["TB"], 1e9)],
    &[(&["KiB"], 1.0), (&["MiB"], 1024.0), (&["GiB"], 1_048_576.0), (&["TiB"], 1_073_741_824.0)],
];

/// Each spelling, with its quantity and its size if it converts.
static UNITS: LazyLock<HashMap<&str, Option<(usize, f64)>>> = LazyLock::new(|| {
    let mut units: HashMap<_, _> =
        CURRENCIES.into_iter().chain(LONE_UNITS).map(|unit| (unit, None)).collect();
    for (quantity, sizes) in QUANTITIES.into_iter().enumerate() {
        for &(spellings, size) in sizes {
            units.extend(spellings.iter().map(|&spelling| (spelling, Some((quantity, size)))));
        }
    }
    units
});

pub fn known_unit(text: &str) -> Option<&'static str> {
    UNITS.get_key_value(text).map(|(&unit, _)| unit)
}

pub fn is_currency(unit: &str) -> bool {
    CURRENCIES.contains(&unit)
}

pub fn is_unit(text: &str) -> bool {
    known_unit(text).is_some()
}

/// `value` in another unit, unless that measures something else.
pub fn convert_unit(value: f64, from: &str, to: &str) -> Option<f64> {
    if from == to {
        return Some(value);
    }
    let ((quantity, from_size), (other, to_size)) = ((*UNITS.get(from)?)?, (*UNITS.get(to)?)?);
    let freezing = |unit| if unit == "°F" { 32.0 } else { 0.0 };
    (quantity == other)
        .then(|| rounded((value - freezing(from)) * from_size / to_size + freezing(to)))
}

/// Rounds to 15 digits, which removes the error of a product such as 109.72 × 1000.
pub fn rounded(value: f64) -> f64 {
    format!("{value:.14e}").parse().unwrap_or(value)
}
