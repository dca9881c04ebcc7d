//! The features from which one model forecasts every series: its lags, the calendar, and the
//! columns that are known ahead. Lags are measured from the series' level and in its own scale.

use super::{Setup, calendar::civil_time, history::History, seasonal::running_sums, series::mean};

/// The cycles of a season that are looked back on, in groups that are averaged.
const CYCLES: [std::ops::Range<usize>; 3] = [0..1, 1..3, 3..8];
/// No feature or target lies further from 0.
pub const LIMIT: f64 = 50.0;

/// How many features a linear model reads, and how many there are with those only for trees.
pub fn widths(setup: &Setup) -> [usize; 2] {
    let linear = 15 + 8 * setup.seasons.len() + 3 * setup.known_levels.len();
    [linear, linear + 9 + setup.known_levels.len()]
}

/// Running sums of one history, from which any window's mean takes constant time.
pub struct Lags<'a> {
    history: &'a History<'a>,
    setup: &'a Setup,
    seasons: Vec<usize>,
    sums: Vec<f64>,
    /// Of the absolute changes from one period before, and from one season before.
    changes: [Vec<f64>; 2],
    is_positive: bool,
    /// For each known number: its running sums, with a gap as its mean, and its standard deviation.
    known: Vec<(Vec<f64>, f64)>,
}

/// A forecast is `base + scale × output`.
#[derive(Clone, Copy)]
pub struct Units {
    pub base: f64,
    pub scale: f64,
}

impl<'a> Lags<'a> {
    pub fn new(history: &'a History<'a>, setup: &'a Setup) -> Self {
        let (values, season) = (&history.values, setup.season());
        // A year of days is taken as 52 weeks, so that weekdays line up.
        let whole = |length: &f64| (length / season as f64).round().max(1.0) as usize * season;
        let changes = [1, season].map(|lag| {
            running_sums(values.iter().enumerate().map(|(at, value)| {
                at.checked_sub(lag).map_or(0.0, |earlier| (value - values[earlier]).abs())
            }))
        });
        let known = history.series.known.iter().map(|cells| {
            let cells = cells.iter().copied().chain(std::iter::repeat(f64::NAN)).take(values.len());
            let seen = || cells.clone().filter(|cell| !cell.is_nan());
            let centre = mean(seen());
            let deviation = mean(seen().map(|cell| (cell - centre).powi(2))).sqrt();
            (running_sums(cells.clone().map(|it| if it.is_nan() { centre } else { it })), deviation)
        });
        Self {
            history,
            setup,
            seasons: setup.seasons.iter().map(whole).collect(),
            sums: running_sums(values.iter().copied()),
            changes,
            is_positive: values.iter().all(|&value| value > 0.0),
            known: known.collect(),
        }
    }

    /// The mean of up to `width` values before position `end`.
    fn mean(&self, end: usize, width: usize) -> f64 {
        window_mean(&self.sums, end, width)
    }

    /// The mean absolute change over up to `width` periods before `end`, from a season or a period before.
    fn change(&self, end: usize, width: usize, is_seasonal: bool) -> f64 {
        let lag = if is_seasonal && end > self.setup.season() { self.setup.season() } else { 1 };
        window_mean(&self.changes[usize::from(lag > 1)], end, width.min(end - lag).max(1))
    }

    /// The change in a period, between the last two windows of this width.
    fn slope(&self, end: usize, width: usize) -> f64 {
        let distance = width.min(end.saturating_sub(width));
        (self.mean(end, width) - self.mean(end - distance, width)) / distance.max(1) as f64
    }

    /// For each group of [`CYCLES`], how far the `width` values up to the phase of position `at` lay
    /// from their trend, as it was seen before `end`. A group with no cycle repeats the one before.
    fn departures(&self, end: usize, season: usize, at: usize, width: usize) -> [f64; 3] {
        if end < season {
            return [0.0; 3];
        }
        let (level, slope) = (self.mean(end, season), self.slope(end, season));
        let nearest = (at + 1).saturating_sub(end).div_ceil(season).max(1);
        let departure = |cycle: usize| {
            let stop =
                (at + 1).checked_sub((nearest + cycle) * season).filter(|&stop| stop >= width)?;
            let around = (stop + season / 2 - width / 2).clamp(season, end);
            let offset = stop as f64 - around as f64 + (season as f64 - width as f64) / 2.0;
            let then = self.mean(around, season);
            let growth = if self.is_positive { (level / then).clamp(0.5, 2.0) } else { 1.0 };
            Some(growth * (self.mean(stop, width) - then) - slope * offset)
        };
        let mut last = 0.0;
        CYCLES.map(|cycles| {
            let (sum, count) =
                cycles.map_while(departure).fold((0.0, 0.0), |(s, n), x| (s + x, n + 1.0));
            last = if count > 0.0 { sum / count } else { last };
            last
        })
    }

    /// Writes the features for `step` periods after the first `end` values, where step 0 is the
    /// next. `known` are that period's cells.
    pub fn write(&self, end: usize, step: usize, known: &[f64], row: &mut Vec<f64>) -> Units {
        let (season, at) = (self.setup.season(), end + step);
        let (window, first) = ((4 * season).max(12), row.len());
        let level = self.mean(end, season);
        let whole_scale = self.change(end, end, true);
        let scale = self.change(end, window, true).max(0.2 * whole_scale).max(1e-9 * level.abs());
        let inverse = if scale > 0.0 { 1.0 / scale } else { 0.0 };
        // Trends are continued for as far as they were learnt, and then more and more slowly.
        let (ahead, horizon) = ((step + 1) as f64, self.setup.horizon as f64);
        let reach = ahead.min((ahead * horizon).sqrt());
        let opening = season.min(end);
        let drift = (level - self.mean(opening, season)) / (end - opening).max(1) as f64;
        let steadiness = (drift * season as f64).abs() / whole_scale.max(f64::MIN_POSITIVE);

        let values = &self.history.values;
        row.extend([1, 2, 3, 4].map(|lag| values[end.saturating_sub(lag)] - level));
        let unit = season.max(2);
        row.extend(
            [6, 2 * unit, 4 * unit, 8 * unit, end].map(|width| self.mean(end, width) - level),
        );
        let slopes =
            [self.slope(end, season), self.slope(end, 3 * season), drift, drift * steadiness];
        row.extend(slopes.map(|slope| slope * reach));
        row.push(0.02 * level.clamp(-LIMIT * scale, LIMIT * scale) * reach / season as f64);
        row.push(self.slope(end, season) * steadiness * reach);
        let (mut base, mut shorter) = (level, 3);
        for (position, &length) in self.seasons.iter().enumerate() {
            let overall = |[last, near, far]: [f64; 3]| 0.3 * last + 0.4 * near + 0.3 * far;
            let (own, own_level) = (self.departures(end, length, at, 1), self.mean(end, length));
            row.extend(own);
            let width = shorter.min(length - 1);
            row.push(overall(self.departures(end, length, at + width / 2, width)));
            // How the latest values differ from what the season alone would make them.
            row.extend([1, 2, if position == 0 { (length / 2).max(1) } else { shorter }].map(
                |width| {
                    self.mean(end, width)
                        - own_level
                        - overall(self.departures(end, length, end - 1, width))
                },
            ));
            row.push(self.mean(end, 1) - own_level - self.departures(end, length, end - 1, 1)[0]);
            base += if position == 0 { overall(own) } else { 0.0 };
            shorter = length;
        }
        row[first..].iter_mut().for_each(|value| *value = (*value * inverse).clamp(-LIMIT, LIMIT));

        let same_phase = (at + 1).saturating_sub((step + 1).next_multiple_of(season)).max(1);
        // A gap must not be told from a value, since the coming periods have none.
        let known = known.iter().zip(&self.history.typical).map(|(&cell, typical)| {
            typical.map_or(f64::NAN, |typical| if cell.is_nan() { typical } else { cell })
        });
        for (((sums, deviation), cell), &levels) in
            self.known.iter().zip(known.clone()).zip(&self.setup.known_levels)
        {
            let earlier = [(same_phase, 1), (end, 1), (end, season.max(4))];
            row.extend(earlier.map(|(stop, width)| {
                let change = (cell - window_mean(sums, stop, width)) / deviation;
                if levels == 0 && change.is_finite() { change.clamp(-5.0, 5.0) } else { 0.0 }
            }));
        }
        row.extend([
            ahead,
            (scale / level.abs()).min(LIMIT),
            self.change(end, window, false) * inverse,
            self.change(end, unit.max(4), true) * inverse,
            steadiness,
        ]);
        row.extend(self.calendar(at));
        row.extend(known);
        Units { base, scale }
    }

    /// The hour, the weekday, the day of the month and the time of year, where they vary.
    fn calendar(&self, at: usize) -> [f64; 4] {
        let (calendar, period) = (&self.setup.calendar, self.history.series.start + at as i64);
        if !calendar.has_dates() {
            return [period.rem_euclid(self.setup.season() as i64) as f64, 0.0, 0.0, 0.0];
        }
        let ([start, end], time) = (calendar.span(period), civil_time(calendar.label(period)));
        let days = (end - start) / 86_400.0;
        [
            f64::from(time.hour()) + f64::from(time.minute()) / 60.0,
            if days < 7.0 { time.weekday().to_monday_zero_offset().into() } else { 0.0 },
            if (1.0..28.0).contains(&days) { time.day().into() } else { days.round() },
            if days < 28.0 { time.day_of_year().into() } else { time.month().into() },
        ]
    }
}

fn window_mean(sums: &[f64], end: usize, width: usize) -> f64 {
    let width = width.min(end);
    (sums[end] - sums[end - width]) / width as f64
}
