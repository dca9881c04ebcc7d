//! Whether a target's whole numbers are codes, as digits are, or have an order, as counts do.
//!
//! Where the name does not say, the other columns do. Take the mean row of each value. If the order
//! means something, these means lie along a path, and two steps lead further than one. The means of
//! codes lie in no order, so that two steps lead no further.

use ndarray::{Array1, Array2, Array3, ArrayView1, Axis};
use xxhash_rust::xxh3::xxh3_64;

use super::keys::scramble;
use crate::{
    model::MOST_CLASSES,
    problem::Result,
    table::{
        Column, ColumnType, Profile, Table, Values, is_named_like_class, is_named_like_quantity,
    },
    train::{columns::DatasetColumns, examples::numbers},
};

/// With fewer rows for each value, classes could not be learnt.
const LEAST_ROWS_PER_CLASS: u64 = 10;
/// The sample has about this many cells, within these bounds on its rows and columns.
const CELLS: usize = 500_000;
const ROWS: (usize, usize) = (2000, 20_000);
const MOST_COLUMNS: usize = 800;
/// Numbers, levels and words are hashed to this many dimensions, which keeps their distances.
const DIMENSIONS: usize = 256;
/// Standard errors come from leaving out each of this many groups of rows.
const GROUPS: usize = 10;
/// A value with fewer sampled rows has no usable mean.
const LEAST_SAMPLED: usize = 5;

pub fn are_codes(available: &DatasetColumns<'_>, table: &Table, target: &Profile) -> Result<bool> {
    let rows = available.description.rows - target.missing;
    let values = target.distinct.filter(|&count| (3..=MOST_CLASSES).contains(&count));
    let Some(values) = values.filter(|_| target.kind == ColumnType::Number && target.whole) else {
        return Ok(false);
    };
    if is_named_like_class(&target.name) {
        return Ok(2 * values <= rows);
    }
    let has_a_unit = available.description.read_as.units.contains_key(&target.name);
    if has_a_unit || is_named_like_quantity(&target.name) || rows < LEAST_ROWS_PER_CLASS * values {
        return Ok(false);
    }
    let columns: Vec<_> = available.offered().take(MOST_COLUMNS).collect();
    let by_value = sample_by_value(table, target, CELLS / columns.len().max(1))?;
    if by_value.len() < 3 {
        return Ok(false);
    }
    let columns = columns.into_iter().map(|(at, profile)| (&table.columns[at], profile));
    let sums = Sums::of(&columns.collect::<Vec<_>>(), &by_value);

    let all = sums.shape(None);
    let others: Vec<PathShape> = (0..GROUPS).map(|group| sums.shape(Some(group))).collect();
    let is_beyond_chance = |figure: fn(&PathShape) -> f64| {
        let spread = others.iter().map(figure).collect::<Array1<f64>>().var(0.0);
        figure(&all) > 3.0 * (spread * (GROUPS - 1) as f64).sqrt()
    };
    let has_a_trend = is_beyond_chance(|shape| shape.trend);
    // Round prices zigzag too, but along a trend that codes would have only by a rare chance.
    let is_mostly_trend =
        has_a_trend && all.trend * (by_value.len() - 1) as f64 > 6.0 * all.between;
    // Equally common values are the classes of a designed sample, unless they show an order.
    let sizes = || by_value.iter().map(Vec::len);
    let is_even = sizes().max() <= sizes().min().map(|least| 2 * least);
    let is_designed = is_even && (values == 3 || !has_a_trend && (values <= 5 || all.zigzag > 0.0));
    Ok(is_designed || is_beyond_chance(|shape| shape.zigzag) && !is_mostly_trend)
}

/// The sampled rows of each value that has enough, by ascending value.
fn sample_by_value(table: &Table, target: &Profile, rows: usize) -> Result<Vec<Vec<usize>>> {
    let cells = numbers(table.column(&target.name)?)?;
    let step = table.rows.div_ceil(rows.clamp(ROWS.0, ROWS.1));
    // A fixed step could fall in with a pattern in the rows.
    let pick =
        |start: usize| start + scramble(start as u64) as usize % step.min(table.rows - start);
    let mut sample: Vec<usize> = (0..table.rows).step_by(step).map(pick).collect();
    sample.retain(|&row| !cells.get(row).is_nan());
    sample.sort_by(|&a, &b| cells.get(a).total_cmp(&cells.get(b)));
    let by_value = sample.chunk_by(|&a, &b| cells.get(a) == cells.get(b));
    Ok(by_value.filter(|rows| rows.len() >= LEAST_SAMPLED).map(<[usize]>::to_vec).collect())
}

/// By group and value: the sum of the rows as vectors, of their squared lengths, and their count.
struct Sums {
    vectors: Array3<f64>,
    squares: Array2<f64>,
    counts: Array2<f64>,
}

/// Squared distances among the values' mean rows, without what their noise adds.
struct PathShape {
    /// How much two steps fall short of one and a half times a single step.
    zigzag: f64,
    /// The sum of squares between the values, and the part of it along a straight line.
    between: f64,
    trend: f64,
}

impl Sums {
    fn of(columns: &[(&Column, &Profile)], by_value: &[Vec<usize>]) -> Self {
        let shape = (GROUPS, by_value.len());
        let mut sums = Self {
            vectors: Array3::zeros((GROUPS, by_value.len(), DIMENSIONS)),
            squares: Array2::zeros(shape),
            counts: Array2::zeros(shape),
        };
        for (value, rows) in by_value.iter().enumerate() {
            for (group, &row) in (0..GROUPS).cycle().skip(value).zip(rows) {
                let vector = as_vector(columns, row);
                sums.squares[(group, value)] += vector.dot(&vector);
                sums.counts[(group, value)] += 1.0;
                sums.vectors.slice_mut(ndarray::s![group, value, ..]).scaled_add(1.0, &vector);
            }
        }
        sums
    }

    fn shape(&self, left_out: Option<usize>) -> PathShape {
        let (mut means, mut squares, mut counts) = (
            self.vectors.sum_axis(Axis(0)),
            self.squares.sum_axis(Axis(0)),
            self.counts.sum_axis(Axis(0)),
        );
        if let Some(group) = left_out {
            means -= &self.vectors.index_axis(Axis(0), group);
            squares -= &self.squares.row(group);
            counts -= &self.counts.row(group);
        }
        means /= &counts.view().insert_axis(Axis(1));
        let length = |vector: ArrayView1<'_, f64>| vector.dot(&vector);
        // What chance adds to the squared length of each mean.
        let noise = (&squares / &counts - means.map_axis(Axis(1), length)) / (&counts - 1.0);
        let distance = |a, b| length((&means.row(a) - &means.row(b)).view()) - noise[a] - noise[b];
        let shortfall = |first: usize| {
            let [a, b, c] = [first, first + 1, first + 2];
            let precision = 1.0 / (1.0 / counts[a] + 4.0 / counts[b] + 1.0 / counts[c]);
            precision * (0.75 * (distance(a, b) + distance(b, c)) - distance(a, c))
        };
        let (values, shares) = (counts.len(), &counts / counts.sum());
        let places = Array1::range(0.0, values as f64, 1.0);
        let places = &places - shares.dot(&places);
        let slope = &counts * &places / counts.dot(&places.pow2()).sqrt();
        let from_centre = (&means - &shares.dot(&means)).map_axis(Axis(1), length);
        PathShape {
            zigzag: (0..values - 2).map(shortfall).sum(),
            between: counts.dot(&(from_centre - &noise * (1.0 - &shares))),
            trend: length(slope.dot(&means).view()) - slope.pow2().dot(&noise),
        }
    }
}

/// A row in which each column has about the same spread.
fn as_vector(columns: &[(&Column, &Profile)], row: usize) -> Array1<f64> {
    let mut vector = Array1::zeros(DIMENSIONS);
    for (position, (column, profile)) in columns.iter().enumerate() {
        let mut add = |key: u64, value: f64| {
            let hash = scramble(key ^ scramble(position as u64));
            let place = (position + key as usize % DIMENSIONS) % DIMENSIONS;
            vector[place] += if hash & 1 == 0 { value } else { -value };
        };
        match &column.values {
            Values::Numbers(cells) => {
                let z = (cells.get(row) - profile.mean.unwrap_or(0.0)) / profile.sd.unwrap_or(0.0);
                add(0, if z.is_finite() { z.clamp(-4.0, 4.0) } else { 0.0 });
            }
            Values::Codes { codes, .. } => add(scramble(u64::from(codes.get(row)) + 1), 1.0),
            Values::Strings(texts) => {
                let words = || texts.get(row).split_whitespace().take(200);
                let value = (words().count() as f64).sqrt().recip();
                words().for_each(|word| add(xxh3_64(word.as_bytes()), value));
            }
        }
    }
    vector
}
