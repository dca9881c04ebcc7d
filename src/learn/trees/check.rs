//! Whether an ensemble from an untrusted file can predict and explain. Each tree's own shape was
//! checked as it was read.

use super::{
    Ensemble,
    axis::{Binning, MOST_BINS},
};
use crate::learn::{Loss, Shape};

impl Ensemble {
    pub(super) fn find_fault(&self, shape: Shape) -> Option<&'static str> {
        let is_sound = |axis: &Binning| match axis {
            Binning::Cuts(cuts) => {
                cuts.len() < MOST_BINS && cuts.is_sorted() && cuts.iter().all(|x| x.is_finite())
            }
            _ => true,
        };
        if self.axes.len() != shape.dense || !self.axes.iter().all(is_sound) {
            return Some("bins do not suit the features");
        }
        if self.base.len() != Loss::from_class_count(self.classes).scores()
            || (self.classes == 0 && self.log_odds)
        {
            return Some("scores do not suit the classes");
        }
        // The least and the greatest that the leaves can add to a score.
        let (mut least, mut most) = (0.0, 0.0);
        for tree in &self.trees {
            let mut nodes = tree.nodes.iter();
            let is_category = |feature| matches!(self.axes[feature], Binning::Levels(_));
            if tree.split_features().any(|feature| feature >= shape.dense)
                || nodes.any(|node| node.tests_set() && !is_category(usize::from(node.feature)))
            {
                return Some("splits do not suit the features");
            }
            if tree.shares.iter().any(|share| usize::from(share.class) >= self.base.len()) {
                return Some("leaves do not suit the classes");
            }
            let (mut low, mut high) = (0.0_f64, 0.0_f64);
            for leaf in (0..tree.nodes.len()).filter(|&at| tree.children(at).is_none()) {
                let value = if tree.shares.is_empty() {
                    f64::from(tree.nodes[leaf].value())
                } else {
                    tree.shares(leaf).iter().map(|share| f64::from(share.value.abs())).sum()
                };
                (low, high) = (low.min(value), high.max(value));
            }
            (least, most) = (least + low, most + high);
        }
        let are_probabilities = self.classes > 0 && !self.log_odds;
        let allowed = if are_probabilities { 0.0..=1.0 } else { f64::MIN..=f64::MAX };
        let ends = |base: &f64| [base + self.scale * least, base + self.scale * most];
        let in_range = self.base.iter().flat_map(ends).all(|end| allowed.contains(&end));
        (!in_range || (are_probabilities && self.has_negative_share()))
            .then_some("leaves are too large")
    }

    fn has_negative_share(&self) -> bool {
        self.trees.iter().flat_map(|tree| &tree.shares).any(|share| share.value < 0.0)
    }
}
