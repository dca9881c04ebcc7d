//! An ensemble's sums when a few features change, from only the paths that those features turn.

use super::{bins::Columns, tree::Tree};

/// A row's way through a tree, which the other value of some feature would leave.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Path {
    tree: u32,
    row: u32,
    leaf: u32,
}

pub struct Turns<'a> {
    trees: &'a [Tree],
    /// Features × rows: the rows' own bins, and the others that they may take.
    bins: [Vec<u8>; 2],
    rows: usize,
    /// By feature.
    paths: Vec<Vec<Path>>,
}

impl<'a> Turns<'a> {
    pub fn new(trees: &'a [Tree], bins: [Vec<u8>; 2], (features, rows): (usize, usize)) -> Self {
        let (mut paths, mut parents) = (vec![Vec::new(); features], Vec::new());
        let [own, other] = [&bins[0], &bins[1]].map(|bins| Columns { bins, rows });
        for (index, tree) in (0..).zip(trees) {
            parents.resize(tree.nodes.len(), 0);
            for at in 0..tree.nodes.len() {
                tree.children(at).into_iter().flatten().for_each(|child| parents[child] = at);
            }
            tree.route(own, 0..rows, |row, leaf| {
                let (path, mut at) =
                    (Path { tree: index, row: row as u32, leaf: leaf as u32 }, leaf);
                while at > 0 {
                    let node = tree.nodes[parents[at]];
                    let feature = usize::from(node.feature);
                    if tree.next(node, other.column(feature)[row]) != at {
                        paths[feature].push(path);
                    }
                    at = parents[at];
                }
            });
        }
        Self { trees, bins, rows, paths }
    }

    /// Calls `visit` with each tree and row, and its old and new leaf, that `features` change.
    pub fn each(&self, features: &[usize], mut visit: impl FnMut(usize, usize, [usize; 2])) {
        let mut is_other = vec![false; self.paths.len()];
        features.iter().for_each(|&feature| is_other[feature] = true);
        let mut paths: Vec<Path> =
            features.iter().flat_map(|&feature| &self.paths[feature]).copied().collect();
        paths.sort_unstable();
        paths.dedup();
        for Path { tree: index, row, leaf } in paths {
            let (tree, row, mut at) = (&self.trees[index as usize], row as usize, 0);
            while tree.children(at).is_some() {
                let feature = usize::from(tree.nodes[at].feature);
                let bins = &self.bins[usize::from(is_other[feature])];
                at = tree.next(tree.nodes[at], bins[feature * self.rows + row]);
            }
            visit(index as usize, row, [leaf as usize, at]);
        }
    }
}
