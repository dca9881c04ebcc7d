//! The profile of a number or date column.

use std::ops::Range;

use foldhash::HashSet;

use super::{
    description::Profile,
    profiler::Profiler,
    summaries::{BinCounter, MomentSums, range},
};
use crate::table::{
    Chunked, Column, ColumnType,
    cells::DAY,
    distinct::Distinct,
    name_hints::{is_named_like_id, may_count_time},
    vectorised::vectorised,
};

const MOST_COUNTED: usize = 1000;

pub struct NumberProfiler<'a> {
    values: &'a Chunked<f64>,
    is_time: bool,
    min: f64,
    max: f64,
    is_whole: bool,
    /// The different values, while they are few.
    seen: Option<HashSet<u64>>,
    /// Of a column that is named like an id.
    ids: Option<Distinct>,
    order: TimeOrder,
    /// Whether each value is one more than the last. A count of months is a trend, and no id.
    counts_rows: bool,
    summaries: Option<(BinCounter, MomentSums)>,
    suspects: Vec<Suspect>,
}

impl<'a> NumberProfiler<'a> {
    pub fn new(column: &Column, values: &'a Chunked<f64>) -> Self {
        Self {
            values,
            is_time: column.kind == ColumnType::Datetime,
            min: f64::INFINITY,
            max: f64::NEG_INFINITY,
            is_whole: true,
            seen: Some(HashSet::default()),
            ids: is_named_like_id(&column.name).then(Distinct::default),
            order: TimeOrder::default(),
            counts_rows: values.len() >= 50 && !may_count_time(&column.name),
            summaries: None,
            suspects: Vec::new(),
        }
    }
}

impl Profiler for NumberProfiler<'_> {
    fn survey(&mut self, rows: Range<usize>) {
        let slices = || self.values.pieces(rows.clone());
        let present = || slices().flatten().copied().filter(|value| !value.is_nan());
        for slice in slices() {
            let ends = (self.min, self.max);
            (self.min, self.max) = vectorised(
                #[inline(always)]
                || range(slice, ends),
            );
        }
        self.is_whole = self.is_whole
            && present().all(|value| value.abs() >= 1e16 || value == value as i64 as f64);
        self.seen.take_if(|seen| {
            seen.reserve(if rows.start == 0 { rows.len().min(MOST_COUNTED + 1) } else { 0 });
            // Adding zero makes -0 and 0 one value.
            present().any(|value| seen.insert((value + 0.0).to_bits()) && seen.len() > MOST_COUNTED)
        });
        if self.is_time {
            present().for_each(|time| self.order.add(time));
        } else if let Some(ids) = self.ids.as_mut().filter(|_| self.is_whole) {
            present().for_each(|value| ids.add(&value.to_le_bytes(), 1));
        }
        let mut numbered = slices().flatten().zip(rows.clone());
        self.counts_rows =
            self.counts_rows && numbered.all(|(&value, row)| value == self.min + row as f64);
    }

    fn count(&mut self, rows: Range<usize>) {
        let (min, max) = (self.min, self.max);
        if rows.start == 0 && min <= max {
            let moments = MomentSums::new(min.abs().max(max.abs()));
            self.summaries = Some((BinCounter::new(min, max, self.is_whole), moments));
            if !self.is_time && self.seen.as_ref().is_none_or(|seen| seen.len() > 5) {
                self.suspects.extend([min, max].into_iter().filter_map(Suspect::new));
            }
        }
        let Some((histogram, moments)) = &mut self.summaries else { return };
        for slice in self.values.pieces(rows) {
            vectorised(
                #[inline(always)]
                || {
                    histogram.add(slice);
                    moments.add(slice);
                },
            );
            self.suspects.iter_mut().for_each(|suspect| suspect.add(slice));
        }
    }

    fn fill_in(&self, profile: &mut Profile) -> bool {
        let (min, max) = (self.min, self.max);
        profile.distinct = self.seen.as_ref().map(|seen| seen.len() as u64);
        profile.missing = self.values.len() as u64;
        let Some((histogram, moments)) = &self.summaries else { return false };
        (profile.whole, profile.histogram) = (self.is_whole, histogram.bins());
        let count: u64 = profile.histogram.iter().map(|bin| bin.count).sum();
        profile.missing -= count;
        (profile.min, profile.max) = (Some(min), Some(max));
        profile.mean = Some(moments.mean().clamp(min, max));
        let sd = if min == max { 0.0 } else { moments.sd() };
        profile.sd = Some(sd).filter(|sd| count > 1 && sd.is_finite());
        if self.is_time {
            profile.in_order = self.order.is_monotonic();
            return false;
        }
        let apart = self.suspects.iter().find(|suspect| suspect.stands_apart());
        profile.suspected_missing = apart.map(|suspect| suspect.value);
        let is_unique = self.ids.as_ref().is_some_and(|ids| ids.share_of_singles() >= 0.95);
        self.is_whole && (is_unique || self.counts_rows && (min == 0.0 || min == 1.0))
    }
}

/// Whether times only rise or only fall, but for the hour by which clocks are put back in autumn.
#[derive(Default)]
struct TimeOrder {
    last: Option<f64>,
    /// For rises and for falls: whether there was an ordinary one, and when one last looked like that hour.
    has_moved: [bool; 2],
    last_change_of_clocks: [Option<f64>; 2],
}

impl TimeOrder {
    fn add(&mut self, time: f64) {
        let Some(last) = self.last.replace(time).filter(|&last| last != time) else { return };
        let direction = usize::from(time < last);
        if self.has_moved[direction] {
            return;
        }
        let is_night = (time + 3600.0).rem_euclid(DAY) <= 5.0 * 3600.0;
        let earlier = self.last_change_of_clocks[direction].replace(time);
        let is_yearly = earlier.is_none_or(|earlier| (time - earlier).abs() > 300.0 * DAY);
        self.has_moved[direction] = !(is_night && (time - last).abs() <= 3600.0 && is_yearly);
    }

    fn is_monotonic(&self) -> bool {
        self.has_moved[0] != self.has_moved[1]
    }
}

/// A least or greatest value that looks like a code for a gap, and the range of the other values.
struct Suspect {
    value: f64,
    count: u64,
    low: f64,
    high: f64,
}

impl Suspect {
    fn new(value: f64) -> Option<Self> {
        let is_nines = (1..10).any(|digits| value.abs() == 10f64.powi(digits) - 1.0);
        (is_nines && value != 9.0 || value == -1.0 || value < 0.0 && value % 100.0 == 0.0)
            .then_some(Self { value, count: 0, low: f64::INFINITY, high: f64::NEG_INFINITY })
    }

    fn add(&mut self, values: &[f64]) {
        for &value in values {
            if value == self.value {
                self.count += 1;
            } else {
                (self.low, self.high) = (self.low.min(value), self.high.max(value));
            }
        }
    }

    fn stands_apart(&self) -> bool {
        let Self { value, count, low, high } = *self;
        let is_only_negative = value < 0.0 && low >= 0.0 && count > 1 && high > 10.0;
        is_only_negative || (low - value).max(value - high) > high - low
    }
}
