//! The part of format 2 that holds a model of unusual rows.

use serde::{Deserialize, Serialize};

use super::{latest::Features, v1::stored};
use crate::learn::Packed;

stored! {
    pub struct AnomalyModel {
        pub features: Features,
        pub detector: Detector,
        pub percentiles: Percentiles,
        pub threshold: f64,
        pub marks: Option<CaseMarks>,
    }

    pub struct WordRarity {
        pub input: usize,
        pub words: Vec<String>,
        pub rarities: Vec<f64>,
        pub least: f64,
    }

    pub struct Percentiles {
        pub scores: Packed<f64>,
        pub percents: Packed<f64>,
    }

    pub struct CaseMarks {
        pub target: String,
        pub anomalous: Vec<String>,
        pub ordinary: Vec<String>,
    }

    pub struct Detector {
        pub space: Space,
        pub reference: Packed<f64>,
        pub whitening: Option<Whitening>,
        pub members: Vec<DetectorMember>,
    }

    pub struct Space {
        pub rows: usize,
        pub axes: Vec<SpaceAxis>,
        pub by_level: Vec<LevelRanges>,
    }

    pub struct LevelRanges {
        pub number: usize,
        pub category: usize,
        pub ranges: Vec<Option<LevelRange>>,
    }

    pub struct LevelRange {
        pub seen: [f64; 2],
        pub margin: f64,
    }

    pub enum SpaceAxis {
        Number { median: f64, span: f64, usual: [f64; 2], gaps: f64 },
        Date { seen: [f64; 2], gaps: f64 },
        Levels { rarities: Vec<f64>, unseen: f64, indicated: Vec<u32> },
    }

    pub struct DetectorMember {
        pub scale: MemberScale,
        pub method: DetectorMethod,
    }

    pub struct MemberScale {
        pub weight: f64,
        pub offset: f64,
    }

    pub enum DetectorMethod {
        IsolationForest(IsolationTrees),
        NearestNeighbours(Neighbours),
    }

    pub struct IsolationTrees {
        pub trees: Vec<IsolationTree>,
    }

    pub struct IsolationTree {
        pub coordinates: Packed<u32>,
        pub nodes: Packed<f32>,
        pub fixed: Packed<u32>,
        pub fixed_values: Packed<f32>,
    }

    pub struct Neighbours {
        pub count: usize,
        pub decorrelates: bool,
    }

    pub struct Whitening {
        pub centre: Packed<f64>,
        pub matrix: Packed<f64>,
    }
}
