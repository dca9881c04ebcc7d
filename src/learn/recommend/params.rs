//! The parameters of the algorithms that recommend, and their defaults for a table of some size.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Size;
use crate::learn::{
    About, Task,
    parameters::{Allowed, parameters},
};

parameters! {
    pub struct Factorisation {
        /// The numbers that describe each user and each item. For ratings the default is 32.
        factors: usize = 64, allow Allowed::Between(1, 512);
        /// The penalty on large factors. By default it follows from the size of the table, and for
        /// ratings from held-out ones.
        lambda: f64, allow Allowed::PositiveUpTo(1e9);
        /// How much more an item that a user has counts than one that they lack. By default it is
        /// higher where users have few of the items.
        confidence: f64, allow Allowed::Between(0, 10_000);
        /// The times that the users' factors and then the items' are improved.
        iterations: usize = 10, allow Allowed::Between(1, 1000);
        /// With `time`: an item counts half once the user has had this many later ones.
        half_life: f64, label "Half-life", allow Allowed::PositiveUpTo(1e6);
    }
}

parameters! {
    pub struct ItemSimilarity {
        /// `ease` regresses each item on the others. `neighbours` counts shared users, and suits
        /// large catalogues of rarely chosen items.
        method: Similarity = Similarity::Ease;
        /// For `ease`: the ridge penalty. By default it is three times a user's mean number of items.
        lambda: f64, allow Allowed::PositiveUpTo(1e12);
        /// For `ease`: how many of the commonest items it relates. By default 6,000 or fewer, by the
        /// size of the table. Time grows with the cube of this.
        items: usize, allow Allowed::Between(2, 40_000);
        /// The links that each item keeps: by default 300 for `ease`, and 100 for `neighbours`.
        links: usize, allow Allowed::Between(1, 5000);
        /// Adds this multiple of each positive link's square, which favours close pairs such as sequels.
        sharpening: f64 = 0.0, allow Allowed::Between(0, 1_000_000);
        /// With `time`: an item counts half once the user has had this many later ones.
        half_life: f64, label "Half-life", allow Allowed::PositiveUpTo(1e6);
    }
}

parameters! {
    pub struct Popular {}
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Similarity {
    Ease,
    Neighbours,
}

const RECOMMENDER: About = About { tasks: &[Task::Recommend], ..About::USUAL };

impl Factorisation {
    pub const ABOUT: About = About {
        title: "Matrix factorisation",
        summary: "Describes each user and item by a few numbers. It finds broad tastes, at any size.",
        ..RECOMMENDER
    };

    pub(super) fn confidence_for(&self, size: Size) -> f64 {
        let pairs_per_entry = size.users as f64 * size.items as f64 / size.entries.max(1) as f64;
        self.confidence.unwrap_or_else(|| rounded((0.5 * pairs_per_entry.sqrt()).min(100.0)))
    }

    /// Factors weaker than λ vanish, so it is in proportion to the strength of chance patterns.
    pub(super) fn lambda_for(&self, size: Size) -> f64 {
        self.lambda
            .unwrap_or_else(|| rounded(0.5 * (1.0 + self.confidence_for(size)) * size.noise()))
    }

    pub(super) fn filled(&self, size: Size) -> Self {
        let (lambda, confidence) = (Some(self.lambda_for(size)), Some(self.confidence_for(size)));
        Self { lambda, confidence, ..self.with_defaults() }
    }
}

impl ItemSimilarity {
    pub const ABOUT: About = About {
        title: "Item similarity",
        summary: "Links each item to those that the same users choose. It finds close pairs.",
        ..RECOMMENDER
    };

    pub(super) fn of(method: Similarity) -> Self {
        Self { method: Some(method), ..Self::default() }
    }

    pub(super) fn lambda_for(&self, size: Size) -> f64 {
        self.lambda.unwrap_or_else(|| rounded(3.0 * size.entries.max(1) as f64 / size.users as f64))
    }

    /// By the cube root, the time for the inverse grows no faster than the table.
    pub(super) fn items_for(&self, size: Size) -> usize {
        let affordable = (44.0 * (size.entries as f64).cbrt()) as usize;
        self.items.unwrap_or(affordable.min(6000)).min(size.items.max(2))
    }

    pub(super) fn links(&self) -> usize {
        self.links.unwrap_or(if self.method() == Similarity::Ease { 300 } else { 100 })
    }

    pub(super) fn filled(&self, size: Size) -> Self {
        let is_ease = self.method() == Similarity::Ease;
        Self {
            lambda: is_ease.then(|| self.lambda_for(size)),
            items: is_ease.then(|| self.items_for(size)),
            links: Some(self.links()),
            ..self.with_defaults()
        }
    }
}

impl Popular {
    pub const ABOUT: About = About {
        title: "Most popular",
        summary: "Gives everyone the items that most users have. The others must beat it.",
        ..RECOMMENDER
    };
}

/// To three digits, since users read it in the report.
pub(super) fn rounded(value: f64) -> f64 {
    format!("{value:.2e}").parse().unwrap_or(value)
}
