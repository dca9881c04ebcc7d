//! Finds one row's leaves in trees that ask few different questions, as symmetric ones do.
//!
//! Each question is answered once for all trees, and a tree's answers are the bits of a place in its
//! table of leaves. No answer waits for another, and no node is read but the leaf.

use foldhash::fast::RandomState;
use indexmap::IndexSet;

use super::{
    bins::BinColumns,
    tree::{Rule, Tree},
};

/// As many as a symmetric tree of 64 leaves asks.
const MOST_QUESTIONS: usize = 6;

/// The answer for a gap, whose way each node decides for itself. It leads beyond any table.
const GAP: u16 = 1 << MOST_QUESTIONS;

/// A feature, and which of its values go right.
type Question = (u16, Rule);

#[derive(Clone, Debug, PartialEq)]
pub struct Shortcuts {
    questions: Vec<Question>,
    /// One for each tree.
    tables: Vec<LeafTable>,
}

#[derive(Clone, Debug, PartialEq)]
struct LeafTable {
    /// Positions among all questions. A tree with fewer repeats its own.
    questions: [u16; MOST_QUESTIONS],
    leaves: [u8; 1 << MOST_QUESTIONS],
}

impl LeafTable {
    /// Adds the tree's questions to `all`.
    fn of(tree: &Tree, all: &mut IndexSet<Question, RandomState>) -> Option<Self> {
        u8::try_from(tree.nodes.len()).ok()?;
        let (mut own, mut bit_of_node) = (Vec::new(), vec![0; tree.nodes.len()]);
        for at in (0..tree.nodes.len()).filter(|&at| tree.children(at).is_some()) {
            let question = (tree.nodes[at].feature, tree.rule_for_values(tree.nodes[at]));
            bit_of_node[at] = own.iter().position(|known| *known == question).unwrap_or(own.len());
            if bit_of_node[at] == own.len() {
                (own.len() < MOST_QUESTIONS).then(|| own.push(question))?;
            }
        }
        let mut questions = [0; MOST_QUESTIONS];
        for (position, &question) in questions.iter_mut().zip(own.iter().cycle()) {
            *position = all.insert_full(question).0.try_into().ok()?;
        }
        let leaves = std::array::from_fn(|answers| {
            let mut at = 0;
            while let Some(children) = tree.children(at) {
                at = children[answers >> bit_of_node[at] & 1];
            }
            at as u8
        });
        Some(Self { questions, leaves })
    }
}

impl Shortcuts {
    /// For estimates of memory. Trees share most of their questions.
    pub const BYTES_PER_TREE: usize = size_of::<LeafTable>() + 2 * size_of::<Question>();

    /// `None` if some tree asks too many questions, or none asks any.
    pub fn of(trees: &[Tree]) -> Option<Self> {
        let mut all = IndexSet::default();
        let tables =
            trees.iter().map(|tree| LeafTable::of(tree, &mut all)).collect::<Option<_>>()?;
        (!all.is_empty()).then(|| Self { questions: all.into_iter().collect(), tables })
    }

    /// For each tree, the node to go on from: the row's leaf, or the root if a question meets a gap.
    pub fn starts(&self, bins: BinColumns<'_>, row: usize) -> Vec<u8> {
        let answer = |(feature, rule): &Question| {
            let bin = bins.bins[usize::from(*feature) * bins.rows + row];
            if bin == 0 { GAP } else { u16::from(rule.goes_right(bin)) }
        };
        let answers = Vec::from_iter(self.questions.iter().map(answer));
        let start = |table: &LeafTable| {
            let asked = table.questions.iter().rev();
            let place = asked.fold(0, |place, &at| place << 1 | answers[usize::from(at)]);
            table.leaves.get(usize::from(place)).copied().unwrap_or(0)
        };
        self.tables.iter().map(start).collect()
    }
}
