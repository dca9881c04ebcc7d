//! The fitted form of boosting and of a forest: a sum of trees.

use std::sync::OnceLock;

use ndarray::{ArrayViewMut2, ArrayViewMut3, Axis};

use super::{
    axis::Binning,
    bins::BinColumns,
    prepare::TrainingBins,
    route::{BATCH_TREES, descend},
    shap,
    shortcuts::Shortcuts,
    tree::Tree,
};
use crate::{
    compute::Context,
    learn::{Block, Link, Loss, Predictor, Shape},
    problem::{Code, Problem, Result},
};

/// From so many rows on, all go down one tree together. Fewer each go down many trees together.
const ROWS_WORTH_ROUTING: usize = 16;

/// A row's score `s` is `base[s] + scale × Σ`, over what its leaves add to that score.
///
/// There is one score for regression and for two classes (class 1's), else one per class.
/// [`Ensemble::step`] shows the trees in the data's units.
#[derive(Clone, Debug, PartialEq)]
pub struct Ensemble {
    /// 0 for regression.
    pub classes: usize,
    /// Whether scores pass through the logistic function or softmax to become probabilities.
    /// Otherwise they are the prediction or the probabilities themselves.
    pub log_odds: bool,
    pub base: Vec<f64>,
    pub scale: f64,
    pub axes: Vec<Binning>,
    /// Those without shares take turns at the scores.
    pub trees: Vec<Tree>,
    /// Made when a few rows are first predicted.
    pub(crate) shortcuts: OnceLock<Option<Shortcuts>>,
}

/// One node of a tree.
#[derive(Clone, Debug, PartialEq)]
pub enum NodeView {
    /// Rows that pass the test go left. NaN, and a code that is not a level, go by `gap_left`.
    Split { feature: usize, test: Test, gap_left: bool, left: usize, right: usize },
    /// Scores, and what the leaf adds to each before `scale`.
    Leaf(Vec<(usize, f64)>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Test {
    /// The value is at most this, which is −∞ where only the gap goes left.
    AtMost(f64),
    /// The category's code is one of these.
    OneOf(Vec<u32>),
}

impl Ensemble {
    pub(super) fn new(
        data: &TrainingBins,
        link: Link,
        (base, scale): (Vec<f64>, f64),
        trees: Vec<Tree>,
    ) -> Self {
        let (axes, classes) = (&data.axes, data.loss.classes().unwrap_or(0));
        let mut used = vec![Binning::Unused; axes.len()];
        for feature in trees.iter().flat_map(Tree::split_features) {
            if matches!(used[feature], Binning::Unused) {
                used[feature] = axes[feature].clone();
            }
        }
        let (log_odds, shortcuts) = (link != Link::Identity, OnceLock::new());
        Self { classes, log_odds, base, scale, axes: used, trees, shortcuts }
    }

    pub fn tree_count(&self) -> usize {
        self.trees.len()
    }

    /// The cost of a prediction in multiplications, where a tree costs `per_tree`. In a wide
    /// table, finding the features' bins costs more than the trees.
    pub(super) fn products_per_row(&self, per_tree: usize) -> usize {
        let binned = self.axes.iter().filter(|axis| !matches!(axis, Binning::Unused)).count();
        (per_tree * self.trees.len()).max(72 * binned)
    }

    /// Nodes are numbered from the root, 0, and children come after their parent.
    pub fn node_count(&self, tree: usize) -> usize {
        self.trees[tree].nodes.len()
    }

    pub fn step(&self, tree: usize, node: usize) -> NodeView {
        let (score, tree, at) = (tree % self.base.len(), &self.trees[tree], node);
        let node = tree.nodes[at];
        let Some([left, right]) = tree.children(at) else {
            if tree.shares.is_empty() {
                return NodeView::Leaf(vec![(score, node.value().into())]);
            }
            let shares = tree.shares(at).iter();
            return NodeView::Leaf(shares.map(|it| (it.class.into(), it.value.into())).collect());
        };
        let feature = usize::from(node.feature);
        let test = match &self.axes[feature] {
            Binning::Cuts(cuts) => Test::AtMost(match usize::from(node.low + node.span) {
                0 => f64::NEG_INFINITY,
                last => cuts.get(last - 1).copied().unwrap_or(f64::INFINITY),
            }),
            axis => {
                let goes_left = |&code: &u32| !tree.goes_right(node, code as u8 + 1);
                Test::OneOf((0..axis.slots() as u32 - 1).filter(goes_left).collect())
            }
        };
        NodeView::Split { feature, test, gap_left: !tree.goes_right(node, 0), left, right }
    }

    fn bin(&self, block: &Block) -> Vec<u8> {
        let mut bins = vec![0; self.axes.len() * block.rows()];
        for (feature, out) in bins.chunks_exact_mut(block.rows().max(1)).enumerate() {
            self.axes[feature].bin(block.column(feature), out);
        }
        bins
    }

    /// Where the scores that a tree adds to start.
    fn first_score(&self, tree: usize) -> usize {
        // A division takes as long as several steps down a tree.
        let takes_turns = self.base.len() > 1 && self.trees[tree].shares.is_empty();
        if takes_turns { tree % self.base.len() } else { 0 }
    }

    /// The sums of the leaves, shaped scores × rows. Each is added up in the order of the trees.
    fn sum_leaves(&self, bins: BinColumns<'_>) -> Vec<f64> {
        let rows = bins.rows;
        let mut sums = vec![0.0; self.base.len() * rows];
        if rows >= ROWS_WORTH_ROUTING {
            for (index, tree) in self.trees.iter().enumerate() {
                tree.add_to(bins, 0..rows, &mut sums[self.first_score(index) * rows..]);
            }
            return sums;
        }
        let shortcuts = self.shortcuts.get_or_init(|| Shortcuts::of(&self.trees));
        for row in 0..rows {
            let starts = shortcuts.as_ref().map_or_else(Vec::new, |own| own.starts(bins, row));
            let mut starts = starts.chunks(BATCH_TREES);
            for (batch, trees) in self.trees.chunks(BATCH_TREES).enumerate() {
                let leaves = descend(trees, starts.next().unwrap_or_default(), row, bins);
                for (path, tree) in trees.iter().enumerate() {
                    let start = self.first_score(batch * BATCH_TREES + path) * rows + row;
                    tree.add_leaf(leaves[path] as usize, &mut sums[start..], rows);
                }
            }
        }
        sums
    }
}

impl Predictor for Ensemble {
    fn loss(&self) -> Option<Loss> {
        Some(Loss::from_class_count(self.classes))
    }

    fn link(&self) -> Link {
        self.loss().filter(|_| self.log_odds).map_or(Link::Identity, Loss::link)
    }

    fn heap_bytes(&self) -> usize {
        let axes =
            self.axes.iter().map(|axis| size_of::<Binning>() + axis.slots() * size_of::<f64>());
        let trees = self.trees.iter().map(|tree| tree.memory_bytes() + Shortcuts::BYTES_PER_TREE);
        axes.chain(trees).sum()
    }

    fn predict(&self, block: &Block, mut out: ArrayViewMut2<'_, f64>) {
        let sums = self.sum_leaves(BinColumns { bins: &self.bin(block), rows: block.rows() });
        let scores = self.base.iter().zip(sums.chunks(block.rows().max(1)));
        for (output, (base, sums)) in (self.outputs() - self.base.len()..).zip(scores) {
            let column = out.column_mut(output).into_iter();
            column.zip(sums).for_each(|(out, sum)| *out = base + self.scale * sum);
        }
        self.link().predict(out);
    }

    fn check(&self, shape: Shape) -> Result<()> {
        self.find_fault(shape).map_or(Ok(()), |fault| {
            Err(Problem::new(Code::InvalidField, format!("The trees' {fault}.")))
        })
    }

    /// Exact TreeSHAP values of the scores: the prediction for regression, log-odds or softmax
    /// scores if `log_odds` (boosting), and otherwise probabilities (forests).
    fn explain(
        &self,
        block: &Block,
        groups: &[usize],
        mut out: ArrayViewMut3<'_, f64>,
        context: &Context,
    ) -> bool {
        let (bins, rows) = (self.bin(block), block.rows());
        let base = out.len_of(Axis(2)) - 1;
        let mut explainer = shap::Explainer::new(BinColumns { bins: &bins, rows }, self.axes.len());
        for (score, mut out) in out.axis_iter_mut(Axis(1)).enumerate() {
            let mut mean = 0.0;
            for (index, tree) in
                self.trees.iter().enumerate().take_while(|_| context.check().is_ok())
            {
                if !tree.shares.is_empty() {
                    mean += explainer.add(tree, &|leaf| {
                        let shares = tree.shares(leaf).iter();
                        let shares = shares.filter(|share| usize::from(share.class) == score);
                        shares.map(|share| f64::from(share.value)).sum()
                    });
                } else if self.first_score(index) == score {
                    mean += explainer.add(tree, &|leaf| tree.nodes[leaf].value().into());
                }
            }
            explainer
                .drain(|row, feature, value| out[(row, groups[feature])] += self.scale * value);
            out.column_mut(base).mapv_inplace(|sum| sum + self.base[score] + self.scale * mean);
        }
        true
    }
}
