//! Typed columns to numbers: impute, encode, derive, expand, scale.
//!
//! [`Features`] are fitted on training rows only and travel with the model. Training and predicting
//! both read a table through [`Encoded`], so there is one path from a cell to a number.

mod additive;
mod backfit;
mod calendar;
mod category;
mod encoded;
mod expression;
mod fit;
mod fitted;
mod formulas;
mod frame;
mod knots;
mod labels;
mod near_pairs;
mod ngrams;
mod number;
mod rarity;
mod recipe;
mod target_encoding;
mod text;
mod tokens;

pub use calendar::{Part, SECONDS_PER_DAY};
pub use category::{Category, Layout, LevelCounts, sort_levels};
pub use encoded::Encoded;
pub use expression::{Expression, Step};
pub use fitted::{Features, Groups, MOST_FORMULAS, MOST_PRODUCTS, Product, are_distinct};
pub use frame::Frame;
pub use knots::{Knots, MOST_KNOTS};
pub use labels::{Exposure, Labels, NO_CLASS, Response, Targets};
pub use number::{Number, Source};
pub use rarity::WordRarity;
pub use recipe::{Columns, Recipe, Scaling};
pub use target_encoding::{Pairing, TargetEncoding};
pub use text::Text;
pub use tokens::words_of;

pub use crate::learn::{Encoding, Moments};
