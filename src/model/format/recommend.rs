//! The part of format 2 that holds a recommender.

use serde::{Deserialize, Serialize};

use super::{Fault, convert::Stores, v1::stored};
use crate::{
    learn::{Packed, recommend},
    model,
};

stored! {
    pub struct RecommendModel {
        pub users: IdList,
        pub items: IdList,
        pub histories: SparseRows,
        pub recommender: Recommender,
        pub target: Option<String>,
    }

    pub struct IdList {
        pub names: Vec<String>,
        pub are_numbers: bool,
    }

    pub struct SparseRows {
        pub starts: Packed<u32>,
        pub indices: Packed<u32>,
        pub values: Packed<f32>,
    }

    pub struct Recommender {
        pub popularity: Packed<f32>,
        pub popularity_weight: f64,
        pub factors: Option<FactorTerm>,
        pub links: Vec<LinkTerm>,
        pub boosts: Packed<f32>,
        pub ratings: Option<Box<RatingModel>>,
        pub rating_exponent: f64,
    }

    pub struct FactorTerm {
        pub items: Box<ItemFactors>,
        pub weight: f64,
        pub half_life: Option<f64>,
    }

    pub struct LinkTerm {
        pub links: Box<SparseRows>,
        pub weight: f64,
        pub half_life: Option<f64>,
    }

    pub struct ItemFactors {
        pub factors: Factors,
        pub squares: Packed<f32>,
        pub confidence: f64,
        pub penalty: [f64; 2],
    }

    pub struct Factors {
        pub width: usize,
        pub cells: Packed<f32>,
    }

    pub struct RatingModel {
        pub scale: RatingScale,
        pub items: Factors,
        pub choices: ItemFactors,
        pub usual_activity: f64,
        pub penalties: Packed<f32>,
    }

    pub struct RatingScale {
        pub mean: f64,
        pub sd: f64,
        pub range: [f64; 2],
    }
}

impl Stores<model::IdList> for IdList {
    fn store(working: &model::IdList) -> Self {
        Self {
            names: working.names().map(str::to_owned).collect(),
            are_numbers: working.are_numbers,
        }
    }

    fn load(self) -> Result<model::IdList, Fault> {
        model::IdList::new(self.names, self.are_numbers).ok_or("an id is listed twice")
    }
}

impl Stores<recommend::Factors> for Factors {
    fn store(working: &recommend::Factors) -> Self {
        Self { width: working.width, cells: working.cells().to_vec().into() }
    }

    fn load(self) -> Result<recommend::Factors, Fault> {
        recommend::Factors::from_cells(self.width, &self.cells).ok_or("its factors are not valid")
    }
}
