//! How each input was distributed in training: for prediction forms, and to measure drift.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::{
    compute::{Rows, instruction_set},
    features::{Category, Frame, Layout, LevelCounts, SECONDS_PER_DAY},
    table::{Cell, Chunked, ColumnType, Input, MISSING_CODE, Values, format_datetime},
};

const BINS: usize = 10;
/// Among more levels than the first number, those with fewer rows than the second are not listed.
/// Their shares would be mostly chance, which is no measure of drift.
const LISTED_HOWEVER_RARE: usize = 64;
const LEAST_LISTED_ROWS: usize = 5;
const MOST_LISTED_LEVELS: usize = 250;

/// A column that a prediction needs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = ModelInput)]
pub struct InputSummary {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: ColumnType,
    /// A number's or a date's median, or a category's commonest level.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub typical: Option<Value>,
    /// A category's levels, the commonest first, without the rare ones.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub levels: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Distribution {
    /// The rows that it was measured on.
    pub rows: usize,
    pub(super) bins: Bins,
}

#[derive(Clone, Debug)]
pub(super) enum Bins {
    /// Of numbers, times, or the lengths of texts. A bin ends with its edge; after the last edge's
    /// come the shares of larger values and of gaps.
    Deciles {
        edges: Vec<f64>,
        shares: Vec<f64>,
        median: Option<f64>,
    },
    Levels(Category),
}

/// Numbers, times or the lengths of texts, with NaN for gaps.
fn measures(frame: &Frame<'_>, input: usize, rows: &Rows<'_>) -> Vec<f64> {
    let mut out = vec![f64::NAN; rows.len()];
    match &frame.table().columns[input].values {
        Values::Numbers(cells) => cells.map_into(rows, &mut out, |cell| cell),
        Values::Strings(cells) => {
            let lengths = rows.iter().map(|row| cells.get(row).chars().count());
            out.iter_mut().zip(lengths).filter(|cell| cell.1 > 0).for_each(|(x, n)| *x = n as f64);
        }
        Values::Codes { .. } => {}
    }
    out
}

/// Adds a value to its bin of [`Bins::Deciles`].
#[inline(always)]
fn count_one(edges: &[f64], value: f64, bins: &mut [u64]) {
    let below = edges.iter().filter(|&&edge| edge < value).count();
    bins[if value.is_nan() { edges.len() + 1 } else { below }] += 1;
}

/// The same for a run of values. Comparing them all with one edge at a time is vectorised, which is
/// several times as quick for a batch, and as much slower for a single row.
#[inline(always)]
fn count_many(edges: &[f64], values: &[f64], bins: &mut [u64]) {
    match values.len() {
        ..16 => values.iter().for_each(|&value| count_one(edges, value, bins)),
        _ => count_by_edge(edges, values, bins),
    }
}

fn count_by_edge(edges: &[f64], values: &[f64], bins: &mut [u64]) {
    instruction_set().dispatch(
        #[inline(always)]
        || {
            for run in values.chunks(2048) {
                let mut start = 0;
                for (bin, &edge) in bins.iter_mut().zip(edges.iter().chain(&[f64::INFINITY])) {
                    let mut end = 0;
                    for &value in run {
                        end += u64::from(value <= edge);
                    }
                    *bin += end - start;
                    start = end;
                }
                bins[edges.len() + 1] += run.len() as u64 - start;
            }
        },
    );
}

fn bin_shares(edges: &[f64], values: &[f64]) -> Vec<f64> {
    let mut bins = vec![0; edges.len() + 2];
    count_many(edges, values, &mut bins);
    bins.into_iter().map(|rows| rows as f64 / values.len() as f64).collect()
}

/// Adds each cell to its level's slot, or else to the last of `bins`.
fn count_levels(category: &Category, codes: &Chunked<u32>, levels: &[String], bins: &mut [u64]) {
    /// Most cells are spelt as in training, and among so few are found sooner than a key is made.
    const FEW: usize = 16;
    let unseen = bins.len() - 1;
    let slot = |code: usize| {
        let Some(level) = levels.get(code) else {
            return category.gap.map_or(unseen, |slot| slot as usize);
        };
        let exact = category.levels.iter().take(FEW).position(|known| known == level);
        exact.or_else(|| category.slot_of(level).map(|slot| slot as usize)).unwrap_or(unseen)
    };
    if codes.len() <= levels.len() {
        codes.iter().for_each(|code| bins[slot(code as usize)] += 1);
    } else {
        let slots = Vec::from_iter((0..=levels.len()).map(slot));
        codes.iter().for_each(|code| bins[slots[levels.len().min(code as usize)]] += 1);
    }
}

/// Whole numbers sort three times as quickly. Flipping a negative's other bits puts them in order.
fn sorted_without_gaps(values: &[f64]) -> Vec<f64> {
    let flip = |bits: i64| bits ^ ((bits >> 63) & i64::MAX);
    let cells = values.iter().filter(|value| !value.is_nan());
    let mut keys: Vec<i64> = cells.map(|value| flip(value.to_bits() as i64)).collect();
    keys.sort_unstable();
    keys.into_iter().map(|key| f64::from_bits(flip(key) as u64)).collect()
}

/// A number of few digits that parts two neighbours, so that a model does not carry their cells.
fn round_between(pair: &[f64]) -> f64 {
    let (low, high) = (pair[0], pair[1]);
    if low == high {
        return low;
    }
    let first = low.abs().max(high.abs()).log10().floor() as i32;
    let rounded = |power: i32| {
        // A power of ten is exact where its inverse is not.
        let step = 10_f64.powi(power.abs());
        let round =
            |x: f64| if power < 0 { (x * step).round() / step } else { (x / step).round() * step };
        // Adding 0 turns −0 into 0.
        [low.midpoint(high), low].map(|x| round(x) + 0.0)
    };
    let mut numbers = (first - 16..=first).rev().flat_map(rounded);
    numbers.find(|number| (low..high).contains(number)).unwrap_or(low)
}

impl Distribution {
    /// Levels are counted over all `rows`; deciles need a sort, so they come from the `sample`.
    pub fn fit(frame: &Frame<'_>, input: usize, rows: &Rows<'_>, sample: &Rows<'_>) -> Self {
        if frame.table().columns[input].kind == ColumnType::Category {
            let counts = LevelCounts::new(frame, (input, None), rows);
            let least = if counts.levels() > LISTED_HOWEVER_RARE { LEAST_LISTED_ROWS } else { 1 };
            let levels = counts.keep(least, MOST_LISTED_LEVELS, Layout::Indicators);
            return Self { rows: rows.len(), bins: Bins::Levels(levels) };
        }
        let values = measures(frame, input, sample);
        let sorted = sorted_without_gaps(&values);
        let place = |bin: usize| sorted.len().saturating_sub(1) * bin / BINS;
        let decile = |bin: usize| sorted.get(place(bin)..place(bin) + 2).map(round_between);
        let mut edges: Vec<f64> = (1..BINS).filter_map(decile).collect();
        // A value that fills a decile gets a bin of its own, or a move below it would not show.
        for run in edges.chunk_by_mut(|a, b| a == b).filter(|run| run.len() > 1) {
            run[0] = run[0].next_down().max(f64::MIN);
        }
        edges.dedup();
        let shares = bin_shares(&edges, &values);
        let mut median = decile(BINS / 2);
        if frame.table().columns[input].kind == ColumnType::Datetime {
            median = median.map(|time| (time / SECONDS_PER_DAY).floor() * SECONDS_PER_DAY);
        }
        Self { rows: sample.len(), bins: Bins::Deciles { edges, shares, median } }
    }

    /// The first and the last decile of a number.
    pub fn central(&self) -> Option<[f64; 2]> {
        let Bins::Deciles { edges, .. } = &self.bins else { return None };
        Some([*edges.first()?, *edges.last()?])
    }

    /// So many cells, in order, that are spread about as training's were. Texts are empty.
    pub fn typical_cells(&self, kind: ColumnType, rows: usize) -> Values {
        // Each row's bin, and how far through that bin it lies.
        let places = |shares: &[f64]| -> Vec<(usize, f64)> {
            let place = |row: usize| {
                let (mut bin, mut left) = (0, (row as f64 + 0.5) / rows as f64);
                while bin + 1 < shares.len() && left >= shares[bin] {
                    (bin, left) = (bin + 1, left - shares[bin]);
                }
                (bin, shares.get(bin).map_or(0.0, |share| left / share))
            };
            (0..rows).map(place).collect()
        };
        match (&self.bins, kind) {
            (Bins::Levels(category), _) => {
                // A rare level has no name here, so it is one that the model has not seen.
                let names = (0..category.slots()).map(|slot| category.slot_name(slot).to_owned());
                let named = category.levels.len() + usize::from(category.bucket);
                let code = |(slot, _)| if slot < named { slot as u32 } else { MISSING_CODE };
                let codes: Vec<u32> = places(&category.shares).into_iter().map(code).collect();
                Values::Codes { codes: codes.into(), levels: names.collect() }
            }
            (_, ColumnType::Category) => {
                Values::Codes { codes: vec![MISSING_CODE; rows].into(), levels: [].into() }
            }
            (_, ColumnType::Text) => Values::Strings(std::iter::repeat_n("", rows).collect()),
            (Bins::Deciles { edges, shares, .. }, _) => {
                let cell = |(bin, through): (usize, f64)| {
                    let nearer = if through < 0.5 { bin.saturating_sub(1) } else { bin };
                    let nearer = nearer.min(edges.len().saturating_sub(1));
                    let Some(&edge) = edges.get(nearer).filter(|_| bin <= edges.len()) else {
                        return f64::NAN;
                    };
                    // An edge just below a common value stands for that value.
                    edges
                        .get(nearer + 1)
                        .copied()
                        .filter(|&next| next == edge.next_up())
                        .unwrap_or(edge)
                };
                Values::Numbers(places(shares).into_iter().map(cell).collect::<Vec<_>>().into())
            }
        }
    }

    /// The last bin is that of gaps, or for a category that of unseen levels.
    #[inline]
    pub fn bin_count(&self) -> usize {
        match &self.bins {
            Bins::Deciles { edges, .. } => edges.len() + 2,
            Bins::Levels(category) => category.slots() + 1,
        }
    }

    /// Each bin's share of the training rows.
    pub fn training_shares(&self) -> impl Iterator<Item = f64> {
        let shares = match &self.bins {
            Bins::Deciles { shares, .. } => shares,
            Bins::Levels(category) => &category.shares,
        };
        shares.iter().copied().chain([0.0]).take(self.bin_count())
    }

    /// Adds an input's cells to `bins`, of which there are [`Self::bin_count`].
    #[inline(always)]
    pub fn count(&self, cells: &Values, bins: &mut [u64]) {
        match (&self.bins, cells) {
            (Bins::Deciles { edges, .. }, Values::Numbers(cells)) => {
                cells.chunks().for_each(|values| count_many(edges, values, bins));
            }
            (Bins::Deciles { edges, .. }, Values::Strings(cells)) => {
                let length = |text: &str| {
                    if text.is_empty() { f64::NAN } else { text.chars().count() as f64 }
                };
                cells.iter().for_each(|text| count_one(edges, length(text), bins));
            }
            (Bins::Levels(category), Values::Codes { codes, levels }) => {
                count_levels(category, codes, levels, bins)
            }
            _ => {}
        }
    }

    /// Each bin's level, or where it ends.
    pub fn bin_labels(&self, kind: ColumnType) -> Vec<String> {
        let edges = match &self.bins {
            Bins::Deciles { edges, .. } => edges,
            Bins::Levels(category) => {
                let named = (0..category.slots()).map(|slot| category.slot_name(slot));
                return named.chain(["(unseen)"]).map(str::to_owned).collect();
            }
        };
        let show = |edge: f64| match kind {
            ColumnType::Datetime => format_datetime(edge),
            ColumnType::Text => format!("{} characters", edge.floor()),
            _ => Cell::Number(edge).to_text().into_owned(),
        };
        // An edge just below a common value gives that value a bin of its own.
        let is_below_next = |bin: usize| edges.get(bin + 1) == Some(&edges[bin].next_up());
        let label = |bin: usize| match bin {
            _ if is_below_next(bin) => format!("below {}", show(edges[bin + 1])),
            1.. if is_below_next(bin - 1) => show(edges[bin]),
            _ => format!("up to {}", show(edges[bin])),
        };
        let last =
            edges.last().map_or("any value".to_owned(), |&edge| format!("above {}", show(edge)));
        (0..edges.len()).map(label).chain([last, "(missing)".to_owned()]).collect()
    }

    pub(super) fn is_valid(&self, position: usize, inputs: &[Input]) -> bool {
        match &self.bins {
            Bins::Deciles { edges, shares, .. } => {
                shares.len() == edges.len() + 2
                    && edges.is_sorted()
                    && shares.iter().all(|share| (0.0..=1.0).contains(share))
            }
            Bins::Levels(category) => category.input == position && category.is_valid(inputs),
        }
    }

    pub(super) fn summary(&self, input: &Input) -> InputSummary {
        let mut levels = Vec::new();
        let typical = match (&self.bins, input.kind) {
            (Bins::Deciles { median, .. }, ColumnType::Number) => median.map(Value::from),
            (Bins::Deciles { median, .. }, ColumnType::Datetime) => {
                median.map(format_datetime).map(Value::from)
            }
            (Bins::Deciles { .. }, _) => None,
            (Bins::Levels(category), _) => {
                let mut ranked: Vec<_> = category.levels.iter().zip(&category.shares).collect();
                ranked.sort_by(|a, b| b.1.total_cmp(a.1));
                levels.extend(ranked.into_iter().map(|(level, _)| level.clone()));
                levels.first().cloned().map(Value::from)
            }
        };
        InputSummary { name: input.name.clone(), kind: input.kind, typical, levels }
    }
}
