//! A block that takes each group of features from one of two others. Importance and sampled
//! explanations both ask what a model says when some columns are replaced.

use crate::{features::Groups, learn::Block};

pub(super) struct Mixer<'a> {
    sources: [&'a Block; 2],
    groups: &'a Groups,
    /// By group.
    features: Vec<Vec<usize>>,
    /// Each group's current source.
    chosen: Vec<usize>,
    mixed: Block,
}

impl<'a> Mixer<'a> {
    /// Starts as the first source. Both have the same shape.
    pub fn new(sources: [&'a Block; 2], groups: &'a Groups) -> Self {
        let features = groups.features();
        let mut mixed = Block::new(sources[0].rows(), sources[0].width());
        mixed.cells_mut().copy_from_slice(sources[0].cells());
        mixed.sparse.clone_from(&sources[0].sparse);
        Self { sources, groups, chosen: vec![0; features.len()], features, mixed }
    }

    pub fn block(&self) -> &Block {
        &self.mixed
    }

    /// From now on, `group` comes from source 0 or 1.
    pub fn take(&mut self, group: usize, source: usize) {
        self.chosen[group] = source;
        let (rows, width) = (self.mixed.rows(), self.mixed.width());
        let features = &self.features[group];
        let (dense, sparse) = features.split_at(features.partition_point(|&at| at < width));
        for &feature in dense {
            self.mixed
                .column_mut(feature)
                .copy_from_slice(&self.sources[source].column(feature)[..rows]);
        }
        if sparse.is_empty() {
            return;
        }
        self.mixed.sparse.clear();
        for row in 0..rows {
            for (source, block) in self.sources.iter().enumerate() {
                let (indices, values) = block.sparse.row(row);
                for (&index, &value) in indices.iter().zip(values) {
                    if self.chosen[self.groups.of_feature[width + index as usize]] == source {
                        self.mixed.sparse.push(index, value);
                    }
                }
            }
            self.mixed.sparse.end_row();
        }
    }
}
