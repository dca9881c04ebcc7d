//! Recommending items to users, from what they viewed, bought or rated.
//!
//! A fitted [`Recommender`] holds numbers for items only. What it needs to know of a user it works
//! out from their history when it is asked, so a known user and a basket take the same path.

mod blend;
mod ease;
mod factorisation;
mod factors;
mod holdout;
mod interactions;
mod metrics;
mod neighbours;
mod params;
mod plan;
mod ratings;
mod recommender;
mod row_solver;
mod search;
mod sparse_rows;

pub use factorisation::{Ending, ItemFactors};
pub use factors::Factors;
pub use holdout::{Holdout, Split, repeats_for, sample_users};
pub use interactions::{Events, Interactions, NO_ID, strength};
pub use metrics::{Case, LIST_LENGTH, Measured, measure};
pub use params::{Factorisation, ItemSimilarity, Popular, Similarity};
pub use plan::{Part, Plan, Size};
pub use ratings::{RatingModel, RatingScale, RatingSettings};
pub use recommender::{FactorTerm, LinkTerm, Recommender, Taste};
pub use search::{Choice, RatingTrial, Trial, choose};
pub use sparse_rows::{Row, SparseRows};
