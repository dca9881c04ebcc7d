//! One decision tree over bins.

use std::hint::select_unpredictable;

/// No tree is deeper, which bounds every recursion over one.
pub const MOST_DEPTH: usize = 128;

/// The `low` of a node that tests a set. Ranges start at 0 or 1.
const SET: u8 = 2;

/// Which bins of a feature go right.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rule {
    /// The bins above `last`. The gap goes left, or right if `last` is not 0 and this says so.
    Above { last: u8, gap_right: bool },
    /// The bins whose bits are set.
    Among([u8; 32]),
}

impl Rule {
    /// Parts the bins up to `last` from those from `next` on, halfway through the empty bins
    /// between them. Without a `next`, only the gap is on the other side.
    pub fn between(last: u8, next: Option<u8>, gap_right: bool) -> Self {
        match next {
            Some(next) if last > 0 => Self::Above { last: last.midpoint(next - 1), gap_right },
            _ => Self::Above { last: 0, gap_right: false },
        }
    }

    pub fn among(slots: usize, goes_right: impl Fn(u8) -> bool) -> Self {
        let mut set = [0; 32];
        (0..slots).for_each(|bin| set[bin / 8] |= u8::from(goes_right(bin as u8)) << (bin % 8));
        Self::Among(set)
    }

    #[inline]
    pub fn goes_right(&self, bin: u8) -> bool {
        match *self {
            Self::Above { last, gap_right } => bin > last || (bin == 0 && gap_right),
            Self::Among(ref set) => has_bit(set, bin),
        }
    }

    /// Sends the gap that way. The rule must not be one that parts only the gap from the rest.
    pub fn send_gap(&mut self, right: bool) {
        match self {
            Self::Above { gap_right, .. } => *gap_right = right,
            Self::Among(set) => set[0] = set[0] & !1 | u8::from(right),
        }
    }
}

#[inline(always)]
fn has_bit(set: &[u8], bin: u8) -> bool {
    set.get(usize::from(bin / 8)).is_some_and(|byte| byte >> (bin % 8) & 1 == 1)
}

/// A split or a leaf. A leaf sends every row to itself, so that routing needs no branches.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Node {
    pub feature: u16,
    /// The bins `low..=low + span` go left. For a set, `span` is its count of bytes.
    pub low: u8,
    pub span: u8,
    /// The right child follows the left one, and both follow their parent.
    pub left: u32,
    /// Where a split's set or a leaf's shares start, or the bits of a leaf's value.
    payload: u32,
    /// The training rows that came here.
    pub rows: u32,
}

impl Node {
    #[inline(always)]
    pub fn tests_set(self) -> bool {
        self.low == SET
    }

    /// A leaf's value, in a tree without shares.
    #[inline(always)]
    pub fn value(self) -> f32 {
        f32::from_bits(self.payload)
    }
}

/// One class's part of a leaf.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Share {
    pub class: u16,
    /// Whether it ends its leaf's list.
    pub last: bool,
    pub value: f32,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Tree {
    /// The root is first.
    pub nodes: Vec<Node>,
    /// Each set's bytes of bits, and then a 0.
    pub sets: Vec<u8>,
    /// Empty unless the leaves hold shares of many classes.
    pub shares: Vec<Share>,
}

impl Tree {
    /// For estimates of memory: two nodes, and room for a set.
    pub const BYTES_PER_LEAF: u64 = 2 * size_of::<Node>() as u64 + 8;

    /// A single leaf.
    pub fn new(rows: u32) -> Self {
        let mut tree = Self { nodes: Vec::new(), sets: Vec::new(), shares: Vec::new() };
        tree.push_leaf(rows);
        tree
    }

    /// The allocator rounds a request up by as much as a quarter.
    pub fn memory_bytes(&self) -> usize {
        let lists = size_of_val(&self.nodes[..]) + self.sets.len() + size_of_val(&self.shares[..]);
        size_of::<Self>() + lists + lists / 4
    }

    fn push_leaf(&mut self, rows: u32) {
        let left = self.nodes.len() as u32;
        self.nodes.push(Node { feature: 0, low: 0, span: u8::MAX, left, payload: 0, rows });
    }

    /// Gives a leaf two leaves with so many rows, and returns the left one.
    pub fn split(&mut self, at: usize, feature: u16, rule: &Rule, rows: [u32; 2]) -> usize {
        let left = self.nodes.len();
        rows.into_iter().for_each(|rows| self.push_leaf(rows));
        let node = &mut self.nodes[at];
        (node.feature, node.left) = (feature, left as u32);
        match *rule {
            Rule::Above { last, gap_right } => {
                node.low = u8::from(gap_right && last > 0);
                node.span = last - node.low;
            }
            Rule::Among(set) => {
                let length = set.iter().rposition(|&byte| byte != 0).unwrap_or(0) + 1;
                (node.low, node.span, node.payload) = (SET, length as u8, self.sets.len() as u32);
                self.sets.extend(&set[..length]);
                self.sets.push(0);
            }
        }
        left
    }

    /// [`Rule::send_gap`] for a split that is already made.
    pub fn send_gap(&mut self, at: usize, right: bool) {
        let node = &mut self.nodes[at];
        if node.tests_set() {
            let byte = &mut self.sets[node.payload as usize];
            *byte = *byte & !1 | u8::from(right);
        } else {
            (node.low, node.span) = (u8::from(right), node.low + node.span - u8::from(right));
        }
    }

    pub fn set_value(&mut self, leaf: usize, value: f32) {
        self.nodes[leaf].payload = value.to_bits();
    }

    /// Gives a leaf at least one class and its share.
    pub fn set_shares(&mut self, leaf: usize, shares: impl Iterator<Item = (u16, f32)>) {
        self.nodes[leaf].payload = self.shares.len() as u32;
        self.shares.extend(shares.map(|(class, value)| Share { class, last: false, value }));
        self.shares.last_mut().expect("a leaf has a class").last = true;
    }

    #[inline]
    pub fn shares(&self, leaf: usize) -> &[Share] {
        let shares = &self.shares[self.nodes[leaf].payload as usize..];
        shares.split_inclusive(|share| share.last).next().unwrap_or_default()
    }

    /// A split's two children, or nothing for a leaf.
    #[inline]
    pub fn children(&self, at: usize) -> Option<[usize; 2]> {
        let left = self.nodes[at].left as usize;
        (left != at).then_some([left, left + 1])
    }

    /// The feature of each split.
    pub fn split_features(&self) -> impl Iterator<Item = usize> {
        let splits = (0..self.nodes.len()).filter(|&at| self.children(at).is_some());
        splits.map(|at| usize::from(self.nodes[at].feature))
    }

    /// The bits of a node that tests a set.
    #[inline(always)]
    pub fn set(&self, node: Node) -> &[u8] {
        &self.sets[node.payload as usize..][..usize::from(node.span)]
    }

    /// A split's rule, but with the gap going left.
    pub fn rule_for_values(&self, node: Node) -> Rule {
        if !node.tests_set() {
            return Rule::Above { last: node.low + node.span, gap_right: false };
        }
        let mut set = [0; 32];
        set[..usize::from(node.span)].copy_from_slice(self.set(node));
        set[0] &= !1;
        Rule::Among(set)
    }

    #[inline(always)]
    pub fn goes_right(&self, node: Node, bin: u8) -> bool {
        if node.tests_set() {
            has_bit(self.set(node), bin)
        } else {
            bin.wrapping_sub(node.low) > node.span
        }
    }

    /// Where a row with this bin goes from a node. Where nodes of both kinds follow each other by
    /// chance, doing both tests is quicker than choosing one.
    #[inline(always)]
    pub fn next(&self, node: Node, bin: u8) -> usize {
        let mut right = bin.wrapping_sub(node.low) > node.span;
        if !self.sets.is_empty() {
            // Beyond its bits, a set has a byte of zeros.
            let at = node.payload as usize + usize::from((bin / 8).min(node.span));
            let byte = self.sets[select_unpredictable(node.tests_set(), at, 0)];
            let is_among = byte >> (bin % 8) & 1 == 1;
            right = select_unpredictable(node.tests_set(), is_among, right);
        }
        node.left as usize + usize::from(right)
    }

    /// Each node's mean of `value` over the training rows that came there.
    pub fn means(&self, value: impl Fn(usize) -> f64) -> Vec<f64> {
        let mut means = vec![0.0; self.nodes.len()];
        for at in (0..self.nodes.len()).rev() {
            let part = |child: usize| means[child] * f64::from(self.nodes[child].rows);
            means[at] = match self.children(at) {
                Some([left, right]) => (part(left) + part(right)) / f64::from(self.nodes[at].rows),
                None => value(at),
            };
        }
        means
    }
}
