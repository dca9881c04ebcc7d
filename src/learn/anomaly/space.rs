//! Features as coordinates between which a distance makes sense.

use std::{f64::consts::FRAC_1_SQRT_2, ops::Range, sync::OnceLock};

use super::{
    LevelRanges,
    axis::{Axis, MISMATCH, MOST_INDICATORS, RAREST, rarity_of_two},
};
use crate::learn::Block;

/// Dates are ordinary for at least so many days before and after those of training.
const ORDINARY_DAYS: [f64; 2] = [366.0, 3653.0];
/// Further out, a coordinate grows by its logarithm. It keeps its order, and cannot overflow.
const LINEAR_REACH: f64 = 100.0;

#[derive(Debug)]
pub struct Space {
    /// The number of rows that the axes describe.
    pub rows: usize,
    /// One for each feature.
    pub axes: Vec<Axis>,
    /// For the numbers that depend on a category.
    pub by_level: Vec<LevelRanges>,
    pub(crate) layout: OnceLock<Layout>,
}

/// The marks of gaps come first, then the measures, and last the indicators of levels.
#[derive(Debug)]
pub(crate) struct Layout {
    /// Each with its feature.
    coordinates: Vec<(usize, Coordinate)>,
    measures: Range<usize>,
}

#[derive(Debug)]
enum Coordinate {
    /// Its value for a cell that is there, and for a gap.
    Gap([f64; 2]),
    Scaled {
        median: f64,
        span: f64,
        if_gap: f64,
    },
    /// How many margins a date lies beyond one margin from `seen`.
    Beyond {
        seen: [f64; 2],
        margins: [f64; 2],
        if_gap: f64,
    },
    /// How far a number lies outside the range of its row's level.
    ByLevel(LevelRanges),
    Rarity {
        by_code: Vec<f64>,
        unseen: f64,
    },
    Indicator {
        code: f64,
    },
}

/// Rows as coordinates.
#[derive(Debug)]
pub struct Points {
    pub block: Block,
    /// The row and coordinate of each number for which the median stands in, ascending.
    pub gaps: Vec<(usize, usize)>,
}

impl Space {
    pub fn new(rows: usize, axes: Vec<Axis>, by_level: Vec<LevelRanges>) -> Self {
        Self { rows, axes, by_level, layout: OnceLock::new() }
    }

    /// The most coordinates that a category of so many levels has.
    pub fn most_coordinates(levels: usize) -> usize {
        1 + levels.min(MOST_INDICATORS)
    }

    pub fn width(&self) -> usize {
        self.layout().coordinates.len()
    }

    /// The coordinates that are neither marks of gaps nor indicators.
    pub(super) fn measures(&self) -> Range<usize> {
        self.layout().measures.clone()
    }

    pub(super) fn has_gaps(&self) -> bool {
        self.measures().start > 0
    }

    /// The number of coordinates after the marks of gaps.
    pub(super) fn width_without_marks(&self) -> usize {
        self.width() - self.measures().start
    }

    /// The feature that each coordinate comes from.
    pub(super) fn features(&self) -> impl Iterator<Item = usize> {
        self.layout().coordinates.iter().map(|(feature, _)| *feature)
    }

    pub(super) fn place(&self, features: &Block) -> Points {
        let (mut block, mut gaps) = (Block::new(features.rows(), self.width()), Vec::new());
        for (at, (feature, coordinate)) in self.layout().coordinates.iter().enumerate() {
            let cells = &features.column(*feature)[..features.rows()];
            coordinate.write(cells, features, block.column_mut(at));
            if matches!(coordinate, Coordinate::Scaled { if_gap: 0.0, .. }) {
                gaps.extend(
                    (0..cells.len()).filter(|&row| cells[row].is_nan()).map(|row| (row, at)),
                );
            }
        }
        gaps.sort_unstable();
        Points { block, gaps }
    }

    fn layout(&self) -> &Layout {
        self.layout.get_or_init(|| {
            let [mut marks, mut measures, mut indicators] = [(); 3].map(|()| Vec::new());
            for (feature, axis) in self.axes.iter().enumerate() {
                // Where training had no gap, one takes a place far out and needs no coordinate.
                let mut if_gap = |gaps: f64| {
                    if gaps == 0.0 {
                        return RAREST;
                    }
                    // Gaps are part of most tables, so one must be rarer than a level to stand out.
                    let apart = rarity_of_two(gaps, self.rows).powi(2) / RAREST;
                    let places = if gaps <= 0.5 { [0.0, apart] } else { [apart, 0.0] };
                    marks.push((feature, Coordinate::Gap(places)));
                    0.0
                };
                let measure = match *axis {
                    Axis::Number { median, span, gaps, .. } => {
                        Coordinate::Scaled { median, span, if_gap: if_gap(gaps) }
                    }
                    Axis::Date { seen, gaps } => {
                        let margins = ORDINARY_DAYS.map(|least| least.max(seen[1] - seen[0]));
                        Coordinate::Beyond { seen, margins, if_gap: if_gap(gaps) }
                    }
                    Axis::Levels { ref rarities, unseen, ref indicated } => {
                        let indicator = |&code: &u32| Coordinate::Indicator { code: code.into() };
                        indicators.extend(indicated.iter().map(|code| (feature, indicator(code))));
                        Coordinate::Rarity { by_code: rarities.clone(), unseen }
                    }
                };
                measures.push((feature, measure));
            }
            let by_level = |own: &LevelRanges| (own.number, Coordinate::ByLevel(own.clone()));
            measures.extend(self.by_level.iter().map(by_level));
            let range = marks.len()..marks.len() + measures.len();
            let coordinates = [marks, measures, indicators].into_iter().flatten().collect();
            Layout { coordinates, measures: range }
        })
    }
}

impl Coordinate {
    fn write(&self, cells: &[f64], features: &Block, out: &mut [f64]) {
        fn map(cells: &[f64], out: &mut [f64], if_gap: f64, place: impl Fn(f64) -> f64) {
            for (out, &cell) in out.iter_mut().zip(cells) {
                *out = if cell.is_nan() { if_gap } else { place(cell) };
            }
        }
        match *self {
            Self::Gap([present, absent]) => map(cells, out, absent, |_| present),
            Self::Scaled { median, span, if_gap } => {
                map(cells, out, if_gap, |cell| tempered((cell - median) / span));
            }
            Self::Beyond { seen: [low, high], margins: [before, after], if_gap } => {
                let late = |day: f64| ((day - high) / after - 1.0).max(0.0);
                let early = |day: f64| ((low - day) / before - 1.0).max(0.0);
                map(cells, out, if_gap, |day| tempered(late(day) - early(day)));
            }
            Self::ByLevel(ref ranges) => {
                for (row, (out, &cell)) in out.iter_mut().zip(cells).enumerate() {
                    *out = ranges.of_row(features, row).map_or(0.0, |range| range.departure(cell));
                }
            }
            Self::Rarity { ref by_code, unseen } => {
                map(cells, out, unseen, |code| {
                    by_code.get(code as usize).copied().unwrap_or(unseen)
                });
            }
            // Two levels differ in two indicators.
            Self::Indicator { code } => {
                map(cells, out, 0.0, |cell| f64::from(cell == code) * MISMATCH * FRAC_1_SQRT_2);
            }
        }
    }
}

#[inline]
pub(super) fn tempered(coordinate: f64) -> f64 {
    if coordinate.abs() <= LINEAR_REACH {
        return coordinate;
    }
    let excess = (coordinate.abs().min(f64::MAX) / LINEAR_REACH).ln();
    (LINEAR_REACH * (1.0 + excess)).copysign(coordinate)
}
