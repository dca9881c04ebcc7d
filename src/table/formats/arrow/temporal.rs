//! Arrow's dates, times and durations, and pandas' periods, as cells.

use arrow_array::Array;
use arrow_schema::{DataType, TimeUnit};

use super::schema::FieldMeaning;
use crate::{
    problem::Result,
    table::{
        cells::{Cell, DAY, format_clock, format_ticks, month_start},
        grid::Grid,
    },
};

/// What the integers of a column count.
#[derive(Clone, Copy)]
enum Ticks {
    /// Fractions of a second since 1970, so many to the second.
    Instants(i64),
    /// A time of day or a duration, which becomes text as in a CSV file.
    Clock(i64),
    /// Format 1 has times of day to the second, and durations as bare seconds.
    RoundedClock(i64),
    Seconds(i64),
    /// Periods since 1970 of so many months, or of so many seconds from a first one.
    Months(i64),
    Periods {
        seconds: f64,
        first: f64,
    },
    BusinessDays,
}

fn per_second(unit: TimeUnit) -> i64 {
    match unit {
        TimeUnit::Second => 1,
        TimeUnit::Millisecond => 1000,
        TimeUnit::Microsecond => 1_000_000,
        TimeUnit::Nanosecond => 1_000_000_000,
    }
}

impl Ticks {
    fn of(data_type: &DataType, meaning: &FieldMeaning) -> Option<Self> {
        Some(match (data_type, meaning.duration) {
            (DataType::Int64 | DataType::Duration(_), Some(unit)) => Self::Clock(per_second(unit)),
            (DataType::Int64, None) => Self::of_period(meaning.period.as_deref()?)?,
            (DataType::Date32, _) => Self::Periods { seconds: DAY, first: 0.0 },
            (DataType::Date64, _) => Self::Instants(1000),
            (DataType::Timestamp(unit, _), _) => Self::Instants(per_second(*unit)),
            (DataType::Time32(unit) | DataType::Time64(unit), _) if meaning.is_format_1 => {
                Self::RoundedClock(per_second(*unit))
            }
            (DataType::Duration(unit), _) if meaning.is_format_1 => {
                Self::Seconds(per_second(*unit))
            }
            (DataType::Time32(unit) | DataType::Time64(unit) | DataType::Duration(unit), _) => {
                Self::Clock(per_second(*unit))
            }
            _ => return None,
        })
    }

    /// A fiscal quarter is read as the calendar's quarter of its name, as it is from a CSV file.
    fn of_period(frequency: &str) -> Option<Self> {
        const WEEKDAYS: [&str; 7] = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"];
        // The periods of `3M` are still counted in months.
        let frequency = frequency.trim_start_matches(|c: char| c.is_ascii_digit());
        let (unit, end) = frequency.split_once('-').unwrap_or((frequency, "SUN"));
        Some(match unit {
            "Y" | "A" => Self::Months(12),
            "Q" => Self::Months(3),
            "M" => Self::Months(1),
            "W" => {
                // Week 1 of those that end on Sunday began on 29 December 1969.
                let last_day = WEEKDAYS.iter().position(|&day| day == end)?;
                Self::Periods { seconds: 7.0 * DAY, first: (last_day as f64 - 10.0) * DAY }
            }
            "B" => Self::BusinessDays,
            "D" => Self::Periods { seconds: DAY, first: 0.0 },
            "h" | "H" => Self::Periods { seconds: 3600.0, first: 0.0 },
            "min" | "T" => Self::Periods { seconds: 60.0, first: 0.0 },
            "s" | "S" => Self::Instants(1),
            "ms" | "L" => Self::Instants(1000),
            "us" | "U" => Self::Instants(1_000_000),
            "ns" | "N" => Self::Instants(1_000_000_000),
            _ => return None,
        })
    }

    fn push(self, count: i64, grid: &mut Grid) -> Result<()> {
        let seconds = |per_second: i64| {
            (count / per_second) as f64 + (count % per_second) as f64 / per_second as f64
        };
        match self {
            Self::Instants(per_second) => grid.push(Cell::Time(seconds(per_second))),
            Self::Clock(per_second) => {
                grid.push(Cell::Text(&format_ticks(count, per_second as u64)))
            }
            Self::RoundedClock(per_second) => {
                grid.push(Cell::Text(&format_clock(seconds(per_second).round())))
            }
            Self::Seconds(per_second) => grid.push(Cell::Number(seconds(per_second))),
            Self::Months(months) => {
                grid.push(month_start(count.saturating_mul(months)).map_or(Cell::Gap, Cell::Time))
            }
            Self::Periods { seconds, first } => {
                grid.push(Cell::Time(first + count as f64 * seconds))
            }
            Self::BusinessDays => {
                // 1970 began on a Thursday, three working days into its week.
                let since_monday = count.saturating_add(3);
                let days =
                    7.0 * since_monday.div_euclid(5) as f64 + since_monday.rem_euclid(5) as f64;
                grid.push(Cell::Time((days - 3.0) * DAY))
            }
        }
    }
}

/// What puts a row's cell in a grid, if the column has to do with time.
pub fn getter(
    array: &dyn Array,
    meaning: &FieldMeaning,
) -> Option<impl Fn(usize, &mut Grid) -> Result<()> + use<>> {
    let ticks = Ticks::of(array.data_type(), meaning)?;
    let (data, rows) = (array.to_data(), array.len());
    let counts: Vec<i64> = match array.data_type() {
        DataType::Date32 | DataType::Time32(_) => {
            data.buffer::<i32>(0)[..rows].iter().map(|&count| count.into()).collect()
        }
        _ => data.buffer(0)[..rows].to_vec(),
    };
    Some(move |row: usize, grid: &mut Grid| ticks.push(counts[row], grid))
}
