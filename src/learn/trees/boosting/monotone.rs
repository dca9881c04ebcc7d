//! Keeping a tree monotone: below a split on such a feature, no leaf on one side passes a leaf on
//! the other.
//!
//! While the tree grows, each side keeps to its half of the node's range, so that the search spends
//! no split on a gain that it cannot have. The leaves then take their own values, and only those
//! that are out of order are pooled.

use crate::learn::trees::{
    histogram::{GradientPair, gradient, hessian},
    tree::Tree,
};

/// The least and the greatest mean gradient that the search allows a node.
#[derive(Clone, Copy, PartialEq)]
pub struct Range(pub [f32; 2]);

impl Default for Range {
    fn default() -> Self {
        Self([f32::NEG_INFINITY, f32::INFINITY])
    }
}

impl Range {
    fn hold(self, mean: f64) -> f64 {
        mean.max(self.0[0].into()).min(self.0[1].into())
    }

    /// The ranges of the `sides` of a split on a feature with this sign.
    pub fn divide(self, sign: f64, sides: [GradientPair; 2], lambda: f64) -> [Self; 2] {
        let [left, right] = sides.map(|side| self.hold(mean_and_hessian(side, lambda).0));
        let middle = left.midpoint(right) as f32;
        let (lower, upper) = (Self([self.0[0], middle]), Self([middle, self.0[1]]));
        match sign {
            1.0 => [upper, lower],
            -1.0 => [lower, upper],
            _ => [self; 2],
        }
    }

    /// The share of a split's gain that is left when both `sides` keep to the range.
    pub fn share_of_gain(self, sides: [GradientPair; 2], lambda: f64) -> f32 {
        let [(left, a), (right, b)] = sides.map(|side| mean_and_hessian(side, lambda));
        let cost = |on_left: f64, on_right: f64| {
            a * (on_left - left).powi(2) + b * (on_right - right).powi(2)
        };
        let mean = (a * left + b * right) / (a + b);
        let gain = cost(self.hold(mean), self.hold(mean)) - cost(self.hold(left), self.hold(right));
        (gain / cost(mean, mean)) as f32
    }
}

fn mean_and_hessian(side: GradientPair, lambda: f64) -> (f64, f64) {
    let hessian = f64::from(hessian(side)) + lambda;
    (f64::from(gradient(side)) / hessian, hessian)
}

/// Pools the leaves that are out of order. `splits` are the nodes that have a sign, parents first.
/// Holding values to a limit keeps their order, so pooling at a node undoes nothing below it.
pub fn pool_leaves(tree: &mut Tree, splits: &[(usize, f64)], weights: &[f64]) {
    for &(at, sign) in splits.iter().rev() {
        let [left, right] = tree.children(at).expect("it is a split").map(|it| leaves(tree, it));
        let (lower, upper) = if sign > 0.0 { (left, right) } else { (right, left) };
        let value = |&leaf: &usize| f64::from(tree.nodes[leaf].value());
        let mut low = upper.iter().map(value).fold(f64::MAX, f64::min);
        let mut high = lower.iter().map(value).fold(f64::MIN, f64::max);
        if high <= low {
            continue;
        }
        // The limit that changes the leaves least has as much weight cut off above it as below.
        for _ in 0..f32::MANTISSA_DIGITS {
            let limit = low.midpoint(high);
            let above = lower.iter().map(|leaf| weights[*leaf] * (value(leaf) - limit).max(0.0));
            let below = upper.iter().map(|leaf| weights[*leaf] * (value(leaf) - limit).min(0.0));
            *(if above.chain(below).sum::<f64>() > 0.0 { &mut low } else { &mut high }) = limit;
        }
        let limit = low.midpoint(high) as f32;
        for leaf in lower {
            tree.set_value(leaf, tree.nodes[leaf].value().min(limit));
        }
        for leaf in upper {
            tree.set_value(leaf, tree.nodes[leaf].value().max(limit));
        }
    }
}

fn leaves(tree: &Tree, root: usize) -> Vec<usize> {
    let (mut found, mut waiting) = (Vec::new(), vec![root]);
    while let Some(at) = waiting.pop() {
        match tree.children(at) {
            Some(children) => waiting.extend(children),
            None => found.push(at),
        }
    }
    found
}
