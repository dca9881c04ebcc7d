//! The highest of some methods' scores, over one space and one set of reference rows. Each method
//! sees another kind of anomaly, so a mean would water down what only one of them finds.

use std::sync::OnceLock;

use ndarray::{Array2, ArrayViewMut2};

use super::{
    Axis, IsolationForest, IsolationTrees, MOST_WHITENED, NearestNeighbours, Neighbours, Space,
    Whitening,
    neighbours::{Reference, least_strange},
};
use crate::{
    compute::{Context, Point},
    learn::{Block, Packed},
    problem::Result,
};

/// The rows against which the strangest are told from those that the covariance is measured on.
const SCREENING_ROWS: usize = 1000;
/// A stored model may have so many members, and weights and offsets up to this.
const MOST_MEMBERS: usize = 8;
const LARGEST_WEIGHT: f64 = 1e100;

#[derive(Debug)]
pub struct Detector {
    pub space: Space,
    /// Training rows × features, row by row, with NaN for a gap. Only neighbours need any.
    pub reference: Packed<f64>,
    /// It fills gaps, and serves neighbours that decorrelate.
    pub whitening: Option<Whitening>,
    pub members: Vec<DetectorMember>,
    pub(crate) placed: OnceLock<Block>,
}

#[derive(Debug)]
pub struct DetectorMember {
    pub scale: MemberScale,
    pub method: Method,
}

/// What puts a method's score on the scale of the others.
#[derive(Clone, Copy, Debug, Default)]
pub struct MemberScale {
    pub weight: f64,
    pub offset: f64,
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

    fn decorrelates(&self) -> bool {
        matches!(self, Self::NearestNeighbours(params) if params.decorrelate())
    }

    /// The rows that it would like the sample to have at least.
    pub fn sample_rows(&self) -> usize {
        match self {
            Self::IsolationForest(params) => 4 * params.rows_per_tree.unwrap_or(0),
            Self::NearestNeighbours(params) => params.reference_rows(),
        }
    }
}

impl MemberScale {
    pub const NONE: Self = Self { weight: 1.0, offset: 0.0 };

    /// Which member gives a row its score, and that score. The default scale never does.
    #[inline]
    pub fn highest(all: impl IntoIterator<Item = Self>, scores: &[f64]) -> (usize, f64) {
        let rescaled = all.into_iter().zip(scores).map(|(it, score)| it.offset + it.weight * score);
        rescaled.enumerate().fold((0, 0.0), |best, own| if own.1 > best.1 { own } else { best })
    }
}

/// From rows of so many features, one after another.
fn as_block(cells: &[f64], width: usize) -> Block {
    let mut block = Block::new(cells.len() / width, width);
    for feature in 0..width {
        let own = cells.iter().skip(feature).step_by(width);
        block.column_mut(feature).iter_mut().zip(own).for_each(|(to, &cell)| *to = cell);
    }
    block
}

impl Detector {
    /// No member is rescaled yet. `sample` has rows' features in random order. Only its first
    /// `ordinary` rows, at least two, become reference rows or grow trees.
    pub fn fit(
        space: Space,
        (sample, ordinary): (&Block, usize),
        methods: &[MethodParams],
        context: &Context,
    ) -> Result<(Self, Vec<MethodFit>)> {
        let first_rows = |count: usize| -> Packed<f64> {
            sample.view().iter().take(count.min(ordinary) * sample.width()).copied().collect()
        };
        let width = space.width_without_marks();
        let whiten = || {
            let screen = space.place(&as_block(&first_rows(SCREENING_ROWS), sample.width())).block;
            let mut points = space.place(sample);
            let rows = least_strange(&points.block, &screen, context)?;
            Whitening::fit(&mut points, &rows, width)
        };
        let is_needed = space.has_gaps() || methods.iter().any(MethodParams::decorrelates);
        let whitening = (is_needed && width <= MOST_WHITENED).then(whiten).transpose()?;
        let reference =
            first_rows(methods.iter().map(MethodParams::reference_rows).max().unwrap_or(0));
        let mut detector =
            Self { space, reference, whitening, members: Vec::new(), placed: OnceLock::new() };
        let (points, mut fits) = (detector.place(sample), Vec::new());
        for params in methods {
            let (method, params, history) = match params {
                MethodParams::IsolationForest(params) => {
                    let (trees, used, history) =
                        params.fit((&points, ordinary), detector.cut_width(), context)?;
                    (Method::IsolationForest(trees), MethodParams::IsolationForest(used), history)
                }
                MethodParams::NearestNeighbours(params) => {
                    let (near, used, history) = params.fit(&points, detector.placed())?;
                    (
                        Method::NearestNeighbours(near),
                        MethodParams::NearestNeighbours(used),
                        history,
                    )
                }
            };
            detector.members.push(DetectorMember { scale: MemberScale::NONE, method });
            fits.push(MethodFit { params, history });
        }
        Ok((detector, fits))
    }

    /// Drops the members of weight 0, and whatever only they needed.
    pub fn rescale(&mut self, member_scales: &[MemberScale]) {
        self.members.iter_mut().zip(member_scales).for_each(|(member, &own)| member.scale = own);
        self.members.retain(|member| member.scale.weight > 0.0);
        if self.neighbours().next().is_none() {
            (self.reference, self.placed) = Default::default();
        }
        let is_needed = self.space.has_gaps() || self.neighbours().any(|near| near.decorrelates);
        self.whitening.take_if(|_| !is_needed);
    }

    pub fn reference_rows(&self) -> usize {
        self.reference.len() / self.space.axes.len()
    }

    fn neighbours(&self) -> impl Iterator<Item = &Neighbours> {
        self.members.iter().filter_map(|member| match &member.method {
            Method::NearestNeighbours(near) => Some(near),
            Method::IsolationForest(_) => None,
        })
    }

    /// Features as coordinates, with their gaps filled.
    fn place(&self, features: &Block) -> Block {
        let mut points = self.space.place(features);
        self.whitening.iter().for_each(|whitening| whitening.fill(&mut points));
        points.block
    }

    fn placed(&self) -> Reference<'_> {
        let place = || self.place(&as_block(&self.reference, self.space.axes.len()));
        Reference { rows: self.placed.get_or_init(place), whitening: self.whitening.as_ref() }
    }

    /// Trees do without the indicators of levels, which would outnumber all else.
    fn cut_width(&self) -> usize {
        self.space.measures().end
    }

    /// Rows × members, row by row, before they are rescaled. No score is negative.
    pub fn member_scores(&self, features: &Block) -> Vec<f64> {
        let (points, count) = (self.place(features), self.members.len());
        let mut all = vec![0.0; features.rows() * count];
        for (at, member) in self.members.iter().enumerate() {
            let scores = match &member.method {
                Method::IsolationForest(trees) => trees.score(&points, self.cut_width()),
                Method::NearestNeighbours(near) => near.score(&points, self.placed()),
            };
            all.iter_mut().skip(at).step_by(count).zip(scores).for_each(|(to, score)| *to = score);
        }
        all
    }

    /// For each row, the member that gives it its score, and that score.
    fn highest(&self, features: &Block) -> Vec<(usize, f64)> {
        let of_row = |row| MemberScale::highest(self.members.iter().map(|it| it.scale), row);
        self.member_scores(features).chunks_exact(self.members.len()).map(of_row).collect()
    }

    /// Writes a number for each row. It does not depend on the rows around it.
    pub fn score(&self, features: &Block, mut out: ArrayViewMut2<'_, f64>) {
        out.iter_mut().zip(self.highest(features)).for_each(|(out, (_, score))| *out = score);
    }

    /// Adds to the zeroed rows × (features + 1) what each feature adds to the score, and the base.
    pub fn explain(&self, features: &Block, mut out: ArrayViewMut2<'_, f64>) {
        let (points, highest) = (self.place(features), self.highest(features));
        for (at, DetectorMember { scale, method }) in self.members.iter().enumerate() {
            let mut parts = Array2::zeros((features.rows(), self.space.width()));
            let base = match method {
                Method::IsolationForest(trees) => {
                    trees.explain(&points, self.cut_width(), parts.view_mut())
                }
                Method::NearestNeighbours(near) => {
                    near.explain(&points, self.placed(), parts.view_mut());
                    0.0
                }
            };
            for row in (0..features.rows()).filter(|&row| highest[row].0 == at) {
                out[(row, features.width())] = scale.offset + scale.weight * base;
                for (feature, part) in self.space.features().zip(parts.row(row)) {
                    out[(row, feature)] += scale.weight * part;
                }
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
        let (point, others) = (self.place(row), self.placed().rows);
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
            (f64::MIN_POSITIVE..=LARGEST_WEIGHT).contains(&member.scale.weight)
                && member.scale.offset.abs() <= LARGEST_WEIGHT
                && match &member.method {
                    Method::IsolationForest(trees) => trees.is_valid(self.cut_width()),
                    Method::NearestNeighbours(near) => {
                        (1..self.reference_rows()).contains(&near.count)
                            && (self.whitening.is_some() || !near.decorrelates)
                    }
                }
        };
        features > 0
            && self.space.axes.len() == features
            && self.space.axes.iter().all(Axis::is_valid)
            && self.space.by_level.len() <= features
            && self.space.by_level.iter().all(|ranges| ranges.is_valid(features))
            && self.reference.len().is_multiple_of(features)
            && self.reference.iter().all(|cell| !cell.is_infinite())
            && self
                .whitening
                .as_ref()
                .is_none_or(|it| it.is_valid(self.space.width_without_marks()))
            && (1..=MOST_MEMBERS).contains(&self.members.len())
            && self.members.iter().all(is_sound)
    }

    pub fn heap_bytes(&self) -> usize {
        let width = self.space.width();
        let placed = 8 * (self.reference_rows() + Block::LANES) * (width + 2);
        let of_member = |member: &DetectorMember| match &member.method {
            Method::IsolationForest(trees) => 20 * trees.nodes(),
            Method::NearestNeighbours(near) => placed * usize::from(near.decorrelates),
        };
        let members: usize = self.members.iter().map(of_member).sum();
        let matrices = self.whitening.as_ref().map_or(0, |whitening| 2 * whitening.matrix.bytes());
        self.reference.bytes() + matrices + placed + 128 * width + members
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
