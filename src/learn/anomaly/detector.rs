//! A weighted sum of methods' scores, over one space and one set of reference rows.

use std::sync::OnceLock;

use ndarray::{Array2, ArrayViewMut2};

use super::{
    Axis, IsolationForest, IsolationTrees, NearestNeighbours, Neighbours, Space, space::Points,
};
use crate::{
    compute::{Context, Point},
    learn::{Block, Packed},
    problem::Result,
};

/// A stored model may have so many members, and weights up to this.
const MOST_MEMBERS: usize = 8;
const LARGEST_WEIGHT: f64 = 1e100;

#[derive(Debug)]
pub struct Detector {
    pub space: Space,
    /// Training rows × features, row by row, with NaN for a gap. Only neighbours need any.
    pub reference: Packed<f64>,
    pub members: Vec<DetectorMember>,
    pub(crate) placed: OnceLock<Points>,
}

#[derive(Debug)]
pub struct DetectorMember {
    pub weight: f64,
    pub method: Method,
}

#[derive(Debug)]
pub enum Method {
    IsolationForest(IsolationTrees),
    NearestNeighbours(Neighbours),
}

#[derive(Clone, Debug)]
pub enum MethodParams {
    IsolationForest(IsolationForest),
    NearestNeighbours(NearestNeighbours),
}

/// How one member was fitted.
pub struct MethodFit {
    /// The values really used.
    pub params: MethodParams,
    pub history: Vec<Point>,
}

impl MethodParams {
    pub fn reference_rows(&self) -> usize {
        match self {
            Self::IsolationForest(_) => 0,
            Self::NearestNeighbours(params) => params.reference_rows(),
        }
    }

    /// The rows that it would like the sample to have at least.
    pub fn sample_rows(&self) -> usize {
        match self {
            Self::IsolationForest(params) => 4 * params.rows_per_tree(),
            Self::NearestNeighbours(params) => params.reference_rows(),
        }
    }
}

/// A row's score from its members' scores. Members of weight 0 do not change a bit of it.
#[inline]
pub fn weighted_sum(weights: impl IntoIterator<Item = f64>, scores: &[f64]) -> f64 {
    weights.into_iter().zip(scores).fold(0.0, |sum, (weight, score)| sum + weight * score)
}

impl Detector {
    /// Each member has weight 1. `sample` has features of at least two rows, in random order.
    pub fn fit(
        space: Space,
        sample: &Block,
        methods: &[MethodParams],
        context: &Context,
    ) -> Result<(Self, Vec<MethodFit>)> {
        let references = methods.iter().map(MethodParams::reference_rows).max().unwrap_or(0);
        let reference = sample.view().iter().take(references * sample.width()).copied().collect();
        let mut detector = Self { space, reference, members: Vec::new(), placed: OnceLock::new() };
        let (points, mut fits) = (detector.space.place(sample), Vec::new());
        for params in methods {
            let (method, params, history) = match params {
                MethodParams::IsolationForest(params) => {
                    let (trees, used, history) =
                        params.fit(&points.block, detector.cut_width(), context)?;
                    (Method::IsolationForest(trees), MethodParams::IsolationForest(used), history)
                }
                MethodParams::NearestNeighbours(params) => {
                    let (near, used, history) =
                        params.fit(&detector.space, [&points, detector.placed()], context)?;
                    (
                        Method::NearestNeighbours(near),
                        MethodParams::NearestNeighbours(used),
                        history,
                    )
                }
            };
            detector.members.push(DetectorMember { weight: 1.0, method });
            fits.push(MethodFit { params, history });
        }
        Ok((detector, fits))
    }

    /// Drops the members of weight 0, and the reference rows once none needs them.
    pub fn set_weights(&mut self, weights: &[f64]) {
        self.members.iter_mut().zip(weights).for_each(|(member, &weight)| member.weight = weight);
        self.members.retain(|member| member.weight > 0.0);
        if self.members.iter().all(|member| matches!(member.method, Method::IsolationForest(_))) {
            (self.reference, self.placed) = Default::default();
        }
    }

    pub fn reference_rows(&self) -> usize {
        self.reference.len() / self.space.axes.len()
    }

    fn placed(&self) -> &Points {
        self.placed.get_or_init(|| {
            let width = self.space.axes.len();
            let mut block = Block::new(self.reference_rows(), width);
            for feature in 0..width {
                let cells = self.reference.iter().skip(feature).step_by(width);
                block.column_mut(feature).iter_mut().zip(cells).for_each(|(to, &cell)| *to = cell);
            }
            self.space.place(&block)
        })
    }

    /// Trees do without the indicators of levels, which would outnumber all else.
    fn cut_width(&self) -> usize {
        self.space.measures().end
    }

    /// Rows × members, row by row, without their weights. No score is negative.
    pub fn member_scores(&self, features: &Block) -> Vec<f64> {
        let (points, count) = (self.space.place(features), self.members.len());
        let mut all = vec![0.0; features.rows() * count];
        for (at, member) in self.members.iter().enumerate() {
            let scores = match &member.method {
                Method::IsolationForest(trees) => trees.score(&points.block, self.cut_width()),
                Method::NearestNeighbours(near) => near.score([&points, self.placed()]),
            };
            all.iter_mut().skip(at).step_by(count).zip(scores).for_each(|(to, score)| *to = score);
        }
        all
    }

    /// Writes a number for each row. It does not depend on the rows around it.
    pub fn score(&self, features: &Block, mut out: ArrayViewMut2<'_, f64>) {
        let all = self.member_scores(features);
        for (out, scores) in out.iter_mut().zip(all.chunks_exact(self.members.len())) {
            *out = weighted_sum(self.members.iter().map(|member| member.weight), scores);
        }
    }

    /// Adds to the zeroed rows × (features + 1) what each feature adds to the score, and the base.
    pub fn explain(&self, features: &Block, mut out: ArrayViewMut2<'_, f64>) {
        let points = self.space.place(features);
        for DetectorMember { weight, method } in &self.members {
            let mut parts = Array2::zeros((features.rows(), self.space.width()));
            match method {
                Method::IsolationForest(trees) => {
                    let base = trees.explain(&points.block, self.cut_width(), parts.view_mut());
                    out.column_mut(features.width()).mapv_inplace(|sum| sum + weight * base);
                }
                Method::NearestNeighbours(near) => {
                    near.explain([&points, self.placed()], parts.view_mut());
                }
            }
            for (feature, part) in self.space.features().zip(parts.columns()) {
                out.column_mut(feature).scaled_add(*weight, &part);
            }
        }
    }

    /// One feature's values in the `count` reference rows that are nearest to a row in the features
    /// that are not `ignored`. There are none without reference rows.
    pub fn values_of_peers(
        &self,
        row: &Block,
        feature: usize,
        ignored: &[usize],
        count: usize,
    ) -> Vec<f64> {
        let (point, others) = (self.space.place(row).block, &self.placed().block);
        let mut squares = Vec::from_iter((0..others.rows()).map(|at| (0.0, at)));
        for (at, _) in self.space.features().enumerate().filter(|(_, own)| !ignored.contains(own)) {
            let own = point.column(at)[0];
            for ((square, _), theirs) in squares.iter_mut().zip(others.column(at)) {
                *square += (own - theirs) * (own - theirs);
            }
        }
        squares.sort_by(|a, b| f64::total_cmp(&a.0, &b.0));
        let value = |&(_, at): &(f64, usize)| self.reference[at * self.space.axes.len() + feature];
        squares.iter().take(count).map(value).collect()
    }

    /// Whether a detector from an untrusted file scores any rows of so many features, finitely.
    pub fn is_valid(&self, features: usize) -> bool {
        let is_sound = |member: &DetectorMember| {
            (f64::MIN_POSITIVE..=LARGEST_WEIGHT).contains(&member.weight)
                && match &member.method {
                    Method::IsolationForest(trees) => trees.is_valid(self.cut_width()),
                    Method::NearestNeighbours(near) => {
                        near.is_valid(&self.space, self.reference_rows())
                    }
                }
        };
        features > 0
            && self.space.axes.len() == features
            && self.space.axes.iter().all(Axis::is_valid)
            && self.reference.len().is_multiple_of(features)
            && self.reference.iter().all(|cell| !cell.is_infinite())
            && (1..=MOST_MEMBERS).contains(&self.members.len())
            && self.members.iter().all(is_sound)
    }

    pub fn heap_bytes(&self) -> usize {
        let width = self.space.width();
        let placed = 8 * (self.reference_rows() + Block::LANES) * (width + 2);
        let of_member = |member: &DetectorMember| match &member.method {
            Method::IsolationForest(trees) => 20 * trees.nodes(),
            Method::NearestNeighbours(Neighbours { whitening: None, .. }) => 0,
            Method::NearestNeighbours(_) => 2 * (placed + 8 * width * width),
        };
        let members: usize = self.members.iter().map(of_member).sum();
        self.reference.bytes() + placed + 128 * width + members
    }

    /// Roughly the nanoseconds that one row's score takes.
    pub fn work_per_row(&self) -> usize {
        let of_member = |member: &DetectorMember| match &member.method {
            Method::IsolationForest(trees) => trees.nodes() / 16,
            Method::NearestNeighbours(_) => self.reference_rows() * (32 + self.space.width()) / 16,
        };
        2 * self.space.width() + self.members.iter().map(of_member).sum::<usize>()
    }
}
