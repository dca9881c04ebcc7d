//! The list of items for a user, a basket, both or neither.

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use super::{RecommendModel, unknown_id};
use crate::{
    learn::recommend::{Row, strength},
    problem::Warning,
    table::Cell,
};

#[derive(Clone, Debug, Default)]
pub struct ListRequest {
    pub user: Option<String>,
    /// Items that follow the user's own, the oldest first. A repeat adds to an item's strength.
    pub basket: Vec<String>,
    pub count: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
pub struct Recommendation {
    /// Its id, as it stood in the data: a number or a string.
    pub item: Value,
    /// Higher is better. Scores compare within one list. For the popular items, it is the share of
    /// users who have the item.
    pub score: f64,
    /// For a model of ratings: the predicted one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rating: Option<f64>,
}

impl RecommendModel {
    /// The best items that are neither the user's nor in the basket, the best first.
    pub fn list(&self, request: &ListRequest) -> (Vec<Recommendation>, Vec<Warning>) {
        let (user, mut warnings) = (self.user_of(request), Vec::new());
        if let Some(id) = request.user.as_deref().map(Cell::trimmed)
            && user.is_none()
            && id != Cell::Gap
        {
            warnings.push(unknown_id("user", id, "They are treated as a newcomer."));
        }
        let (mut basket, mut unknown) = (IndexMap::<u32, f64>::new(), None);
        for id in request.basket.iter().map(|id| Cell::trimmed(id)).filter(|&id| id != Cell::Gap) {
            match self.items.find(id) {
                Some(item) => *basket.entry(item).or_default() += 1.0,
                None => unknown = unknown.or(Some(id)),
            }
        }
        warnings.extend(
            unknown.map(|id| unknown_id("item", id, "Such items are left out of the basket.")),
        );

        let liked = self.recommender.ratings.as_ref().map(|model| model.scale.of_a_liked_item());
        let earlier = self.history(user).entries().filter(|(item, _)| !basket.contains_key(item));
        let added = basket.iter().map(|(&item, &times)| (item, liked.unwrap_or(strength(times))));
        let (items, values): (Vec<u32>, Vec<f32>) = earlier.chain(added).unzip();
        let taste = self.recommender.taste(Row { indices: &items, values: &values });
        let describe = |(item, score): (u32, f32)| Recommendation {
            item: self.items.value(item),
            score: score.into(),
            rating: taste.rating(Some(item as usize)),
        };
        (taste.best(request.count).into_iter().map(describe).collect(), warnings)
    }

    /// Roughly the nanoseconds that [`Self::list`] takes.
    pub fn work_for(&self, request: &ListRequest) -> usize {
        let length = self.history(self.user_of(request)).len() + request.basket.len();
        self.recommender.work_for_taste(length)
            + self.recommender.work_for_list(length)
            + 200 * request.count
    }

    fn user_of(&self, request: &ListRequest) -> Option<u32> {
        self.users.find(Cell::trimmed(request.user.as_deref()?))
    }
}
