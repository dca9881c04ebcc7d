//! An ensemble as one `TreeEnsembleRegressor`, with thresholds in double precision.

use bytes::Bytes;

use super::{
    graph::{Graph, ML_DOMAIN, Tensor},
    proto::{Attribute, Constant, Element},
};
use crate::{
    learn::{
        Term, TermKind,
        trees::{Ensemble, NodeView, Test},
    },
    problem::Result,
};

/// About what a node takes in the file, with its part of the leaves' weights.
const NODE_BYTES: usize = 48;

/// Added to a category's codes. ONNX Runtime merges neighbouring tests for small whole numbers
/// where it takes their subtrees to be equal, and these are meant to be run as they stand.
const CODE_OFFSET: f64 = 0.5;

/// The columns of the operator's table of nodes. Each tree numbers its own from 0.
#[derive(Default)]
struct Nodes {
    trees: Vec<u32>,
    numbers: Vec<u32>,
    modes: Vec<Bytes>,
    features: Vec<u32>,
    values: Vec<f64>,
    gap_passes: Vec<u32>,
    passed: Vec<u32>,
    failed: Vec<u32>,
}

/// What a leaf adds to a score.
struct Weight {
    tree: u32,
    node: u32,
    score: u32,
    value: f64,
}

struct TreeWriter<'a> {
    graph: &'a Graph<'a>,
    ensemble: &'a Ensemble,
    nodes: Nodes,
    weights: Vec<Weight>,
    /// The tree in hand, and where its nodes start.
    tree: usize,
    root: usize,
    /// By feature, the codes that can reach the node in hand.
    codes: Vec<Vec<u32>>,
    /// By feature: [`CODE_OFFSET`] if its codes are tested.
    offsets: Vec<f64>,
}

/// Rows × scores.
pub fn scores<'g>(ensemble: &Ensemble, terms: &[Term], features: Tensor<'g>) -> Result<Tensor<'g>> {
    let (graph, count) = (features.graph, ensemble.base.len());
    if ensemble.tree_count() == 0 {
        return Ok(graph.filled(0.0) + &ensemble.base[..]);
    }
    let trees = 0..ensemble.tree_count();
    graph.check_room(trees.clone().map(|tree| NODE_BYTES * ensemble.node_count(tree)).sum())?;
    let all_codes = |term: &Term| match term.kind {
        TermKind::Codes(count) => (0..count.min(u8::MAX.into())).collect(),
        _ => Vec::new(),
    };
    let mut writer = TreeWriter {
        graph,
        ensemble,
        nodes: Nodes::default(),
        weights: Vec::new(),
        tree: 0,
        root: 0,
        codes: terms.iter().map(all_codes).collect(),
        offsets: vec![0.0; terms.len().max(1)],
    };
    for tree in trees {
        (writer.tree, writer.root) = (tree, writer.nodes.numbers.len());
        writer.subtree(0)?;
    }
    let TreeWriter { nodes, weights, offsets, .. } = writer;
    let mut attributes = nodes.into_attributes();
    attributes.extend(in_two_parts(&weights, count as u32));
    let operator = (ML_DOMAIN, "TreeEnsembleRegressor");
    let parts = graph.node(operator, &[features + &offsets[..]], attributes).cast(Element::Double);
    let sums = parts.columns(0..count) + parts.columns(count..2 * count);
    Ok(sums * ensemble.scale + &ensemble.base[..])
}

impl TreeWriter<'_> {
    /// Writes a node and all below it, and returns its number.
    fn subtree(&mut self, at: usize) -> Result<u32> {
        self.graph.check_room(NODE_BYTES * self.nodes.numbers.len())?;
        match self.ensemble.step(self.tree, at) {
            NodeView::Leaf(parts) => {
                let (tree, node) = (self.tree as u32, self.push("LEAF", 0, 0.0, false));
                let weight = |(score, value)| Weight { tree, node, score: score as u32, value };
                self.weights.extend(parts.into_iter().map(weight));
                Ok(node)
            }
            NodeView::Split { feature, test: Test::AtMost(cut), gap_left, left, right } => {
                let node = self.push("BRANCH_LEQ", feature, cut, gap_left);
                let children = [self.subtree(left)?, self.subtree(right)?];
                self.link(node, children);
                Ok(node)
            }
            NodeView::Split { feature, test: Test::OneOf(listed), gap_left, left, right } => {
                let here = std::mem::take(&mut self.codes[feature]);
                let (lefts, rights): (Vec<u32>, Vec<u32>) =
                    here.iter().partition(|code| listed.binary_search(code).is_ok());
                let mut sides = [(lefts, left, gap_left), (rights, right, !gap_left)];
                sides.sort_by_key(|(codes, ..)| codes.len());
                let node = self.chain(feature, sides)?;
                self.codes[feature] = here;
                Ok(node)
            }
        }
    }

    /// The operator has no test for a set, so each code of the first side gets a test of its own.
    /// A side is its codes, its node in the ensemble, and whether the gap goes there.
    fn chain(&mut self, feature: usize, sides: [(Vec<u32>, usize, bool); 2]) -> Result<u32> {
        self.offsets[feature] = CODE_OFFSET;
        let (codes, _, has_gap) = &sides[0];
        let values = codes.iter().map(|&code| f64::from(code) + CODE_OFFSET);
        // A side that only the gap takes still needs a test.
        let values = values.chain(codes.is_empty().then_some(-1.0));
        let tests: Vec<u32> =
            values.map(|value| self.push("BRANCH_EQ", feature, value, *has_gap)).collect();
        let mut children = [0; 2];
        for (child, (codes, at, _)) in children.iter_mut().zip(sides) {
            self.codes[feature] = codes;
            *child = self.subtree(at)?;
        }
        for (&test, &next) in tests.iter().zip(tests[1..].iter().chain(&children[1..])) {
            self.link(test, [children[0], next]);
        }
        Ok(tests[0])
    }

    fn push(&mut self, mode: &'static str, feature: usize, value: f64, gap_passes: bool) -> u32 {
        let nodes = &mut self.nodes;
        let number = (nodes.numbers.len() - self.root) as u32;
        nodes.trees.push(self.tree as u32);
        nodes.numbers.push(number);
        nodes.modes.push(mode.into());
        nodes.features.push(feature as u32);
        nodes.values.push(value);
        nodes.gap_passes.push(gap_passes.into());
        nodes.passed.push(0);
        nodes.failed.push(0);
        number
    }

    fn link(&mut self, node: u32, [passed, failed]: [u32; 2]) {
        let at = self.root + node as usize;
        (self.nodes.passed[at], self.nodes.failed[at]) = (passed, failed);
    }
}

impl Nodes {
    fn into_attributes(self) -> Vec<Attribute> {
        let values = Constant::list(Element::Double, &self.values);
        vec![
            Attribute::ints("nodes_treeids", self.trees),
            Attribute::ints("nodes_nodeids", self.numbers),
            Attribute::strings("nodes_modes", self.modes),
            Attribute::ints("nodes_featureids", self.features),
            Attribute::tensor("nodes_values_as_tensor", values),
            Attribute::ints("nodes_missing_value_tracks_true", self.gap_passes),
            Attribute::ints("nodes_truenodeids", self.passed),
            Attribute::ints("nodes_falsenodeids", self.failed),
        ]
    }
}

/// The operator answers in single precision. So each score is two of its targets: multiples of a
/// unit so coarse that their sum is exact, and the small remainders.
fn in_two_parts(weights: &[Weight], scores: u32) -> [Attribute; 5] {
    let largest = |tree: &[Weight]| tree.iter().fold(0.0, |most, it| it.value.abs().max(most));
    let reach: f64 = weights.chunk_by(|a, b| a.tree == b.tree).map(largest).sum();
    let unit = (reach.max(1e-30).log2().ceil() - f64::from(f32::MANTISSA_DIGITS)).exp2();
    let (mut trees, mut nodes, mut targets, mut values) = (vec![], vec![], vec![], vec![]);
    for &Weight { tree, node, score, value } in weights {
        let fine = value % unit;
        let remainder = (fine != 0.0).then_some((scores + score, fine));
        for (target, part) in [(score, value - fine)].into_iter().chain(remainder) {
            trees.push(tree);
            nodes.push(node);
            targets.push(target);
            values.push(part as f32);
        }
    }
    [
        Attribute::int("n_targets", (2 * scores).into()),
        Attribute::ints("target_treeids", trees),
        Attribute::ints("target_nodeids", nodes),
        Attribute::ints("target_ids", targets),
        Attribute::floats("target_weights", values),
    ]
}
