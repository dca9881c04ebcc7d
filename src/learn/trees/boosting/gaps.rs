//! Where a gap or an unseen level goes at a split whose training rows had none.
//!
//! Either side moves the score away from the node's mean. The moves are added up for each feature
//! over all trees, and each split takes the side that brings the sum nearest to 0. Not knowing a
//! value then has next to no effect, though every row still follows a single path.

use crate::learn::trees::tree::Tree;

pub struct GapRouter {
    /// For each feature, the mean change in the score, so far, from making it a gap.
    drift: Vec<f64>,
    /// For each feature, how many times more gaps than training rows come down the current path.
    crowding: Vec<f64>,
}

impl GapRouter {
    pub fn new(features: usize) -> Self {
        Self { drift: vec![0.0; features], crowding: vec![1.0; features] }
    }

    /// Directs the gaps at the `gapless` splits.
    pub fn route_gaps(&mut self, tree: &mut Tree, gapless: &[usize]) {
        let mut is_free = vec![false; tree.nodes.len()];
        gapless.iter().for_each(|&at| is_free[at] = true);
        let means = tree.means(|leaf| tree.nodes[leaf].value().into());
        self.visit(tree, 0, &is_free, &means);
    }

    fn visit(&mut self, tree: &mut Tree, at: usize, is_free: &[bool], means: &[f64]) {
        let Some(children) = tree.children(at) else { return };
        let (feature, rows) = (usize::from(tree.nodes[at].feature), f64::from(tree.nodes[at].rows));
        let crowding = self.crowding[feature];
        if is_free[at] {
            let reach = crowding * rows / f64::from(tree.nodes[0].rows);
            let drifts = children.map(|it| self.drift[feature] + reach * (means[it] - means[at]));
            let right = drifts[1].abs() < drifts[0].abs();
            self.drift[feature] = drifts[usize::from(right)];
            tree.send_gap(at, right);
        }
        let taken = children[usize::from(tree.goes_right(tree.nodes[at], 0))];
        for child in children {
            let share = f64::from(tree.nodes[child].rows) / rows;
            self.crowding[feature] = if child == taken { crowding / share } else { 0.0 };
            self.visit(tree, child, is_free, means);
        }
        self.crowding[feature] = crowding;
    }
}
