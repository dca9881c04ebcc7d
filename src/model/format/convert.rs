//! Between the latest stored types and the working ones.
//!
//! The tables below pair types whose fields or variants agree by name. When a working type departs
//! from its stored form, its line stops compiling: implement [`Stores`] for that pair by hand.

use std::{collections::BTreeMap, sync::Arc};

use indexmap::IndexMap;
use serde_json::Value;

use super::{FORMAT_VERSION, Fault, latest as stored};
use crate::{
    features,
    learn::{
        self, Packed, anomaly, decomposition, forecast, kmeans, linear, mixture, network,
        recommend, svm, trees,
    },
    model, table,
};

pub trait Stores<Working> {
    fn store(working: &Working) -> Self;
    fn load(self) -> Result<Working, Fault>;
}

impl<W, S: Stores<W>> Stores<Vec<W>> for Vec<S> {
    fn store(working: &Vec<W>) -> Self {
        working.iter().map(S::store).collect()
    }

    fn load(self) -> Result<Vec<W>, Fault> {
        let mut working = self.into_iter().map(S::load).collect::<Result<Vec<W>, _>>()?;
        working.shrink_to_fit();
        Ok(working)
    }
}

impl<W, S: Stores<W>> Stores<Option<W>> for Option<S> {
    fn store(working: &Option<W>) -> Self {
        working.as_ref().map(S::store)
    }

    fn load(self) -> Result<Option<W>, Fault> {
        self.map(S::load).transpose()
    }
}

impl<W, S: Stores<W>> Stores<Arc<W>> for Box<S> {
    fn store(working: &Arc<W>) -> Self {
        Self::new(S::store(working))
    }

    fn load(self) -> Result<Arc<W>, Fault> {
        S::load(*self).map(Arc::new)
    }
}

impl<W, S: Stores<W>> Stores<IndexMap<String, W>> for IndexMap<String, S> {
    fn store(working: &IndexMap<String, W>) -> Self {
        working.iter().map(|(name, value)| (name.clone(), S::store(value))).collect()
    }

    fn load(self) -> Result<IndexMap<String, W>, Fault> {
        self.into_iter().map(|(name, value)| Ok((name, value.load()?))).collect()
    }
}

impl Stores<Vec<f64>> for Packed<f64> {
    fn store(working: &Vec<f64>) -> Self {
        Self(working.clone())
    }

    fn load(self) -> Result<Vec<f64>, Fault> {
        Ok(self.0)
    }
}

/// Types that are stored as they are.
macro_rules! unchanged {
    ($($name:ty),*) => {$(
        impl Stores<Self> for $name {
            fn store(working: &Self) -> Self {
                working.clone()
            }

            fn load(self) -> Result<Self, Fault> {
                Ok(self)
            }
        }
    )*};
}

/// Fields after `+`, such as caches, are not stored and start empty.
macro_rules! structs {
    ($($name:ident = $($path:ident)::+ { $($field:ident),* $(+ $cache:ident)* })*) => {$(
        impl Stores<$($path)::+> for stored::$name {
            fn store(working: &$($path)::+) -> Self {
                Self { $($field: Stores::store(&working.$field),)* }
            }

            fn load(self) -> Result<$($path)::+, Fault> {
                Ok($($path)::+ { $($field: self.$field.load()?,)* $($cache: Default::default(),)* })
            }
        }
    )*};
}

macro_rules! enums {
    ($($name:ident = $working:ty {
        $($variant:ident $(($($item:ident),*))? $({ $($field:ident),* })?),*
    })*) => {$(
        impl Stores<$working> for stored::$name {
            fn store(working: &$working) -> Self {
                type Working = $working;
                match working {$(
                    Working::$variant $(($($item),*))? $({ $($field),* })? => Self::$variant
                        $(($(Stores::store($item)),*))? $({ $($field: Stores::store($field)),* })?,
                )*}
            }

            fn load(self) -> Result<$working, Fault> {
                type Working = $working;
                Ok(match self {$(
                    Self::$variant $(($($item),*))? $({ $($field),* })? => Working::$variant
                        $(($($item.load()?),*))? $({ $($field: $field.load()?),* })?,
                )*})
            }
        }
    )*};
}

unchanged!(bool, u8, u32, u64, usize, f64, [f64; 2], String, Value, Packed<f32>, Packed<f64>);
unchanged!(i64, stored::ForecastMethod, Packed<u32>, BTreeMap<String, String>);

structs! {
    Input = table::Input { name, kind }
    ReadAs = table::ReadAs {
        format, gzip, zip, encoding, delimiter, quote, header, header_rows, skip_rows, units_row,
        totals_row, decimal, date_order, timezone, missing, gap_words, units, types, sheet,
        variables, sample_rate, columns + sheets + hidden_sheets
    }
    ColumnOptions = table::ColumnOptions {
        kind, decimal, date_order, past, missing, timezone, time_of_day, offsets, duration,
        magnitudes, flags, limits, unmarked, index
    }

    Member = model::Member { weight, features, response, learner }
    Classes = model::Classes { values, shares, positive, threshold, sharpness + spellings }
    Conformal = model::Conformal { knots, ratios }
    Distribution = model::Distribution { rows, bins }
    Ranges = model::Ranges { inputs, target }
    InputRange = model::InputRange { seen, margins }

    Features = features::Features {
        numbers, bounds, products, gaps, knots, target_encodings, categories, texts, terms, typical
    }
    TargetEncoding = features::TargetEncoding { category, pairing, effects + out_of_fold }
    Pairing = features::Pairing { category, keys }
    Knots = features::Knots { number, at }
    Number = features::Number { source, fill }
    Product = features::Product { left, right }
    Category = features::Category { input, part, levels, bucket, gap, shares, layout + slots_by_key }
    Text = features::Text { inputs, tokens, ngrams, idf, dimensions, projection + positions }
    Term = learn::Term { name, column, kind, centre, scale + direction }

    Linear = linear::LinearModel { link, scores, theta, means, spread + record }
    Spread = learn::ExactIntervals { degrees_of_freedom, variance, centre, root }
    Network = network::NetworkModel {
        rescaling, layers, activation, classes, target_centre, target_scale + transposed
    }
    Layer = network::DenseLayer { weights, biases }
    Rescaling = learn::Rescaling { centres, factors }
    Ensemble = trees::Ensemble { classes, log_odds, base, scale, axes, trees + shortcuts }
    Svm = svm::SvmModel { classes, boundary, intercepts, slope }
    Expansion = svm::Expansion { rescaling, support, coefficients + panels }
    KMeans = kmeans::KMeansModel { centres, sizes, inertia, scores }
    Score = learn::Score { k, score }
    Mixture = mixture::MixtureModel { gaussians, log_scale, sizes, log_likelihood, scores }
    Gaussians = mixture::Gaussians { covariance, weights, means, covariances, roots, log_peaks }
    Decomposition = decomposition::Projection {
        means, loadings, mixing, explained_variance, total_variance
    }

    Forecaster = model::forecast::Forecaster { target, rules, combination, series + positions }
    RowRules = model::forecast::RowRules { numbered, levels, blanks, aggregate, fill, has_unique_times, edges, rows_per_period }
    FittedSeries = model::forecast::FittedSeries { key, series, fit }
    Combination = forecast::Combination { setup, methods, pooled, weights, calibrations }
    ForecastSetup = forecast::Setup { calendar, seasons, horizon, known_levels, never_negative }
    Pooled = forecast::Pooled { first_steps, linear, trees }
    Calibration = forecast::Calibration { exponent, reach, ratios, usual }
    Series = forecast::Series { start, values, origin, known, has_ended }
    SeriesFit = forecast::SeriesFit { weights, spread, factor, is_intermittent, never_negative, path + has_low_end }

    AnomalyModel = model::AnomalyModel { features, detector, percentiles, threshold, marks }
    Percentiles = model::Percentiles { scores, percents }
    CaseMarks = model::CaseMarks { target, anomalous, ordinary }
    Detector = anomaly::Detector { space, reference, whitening, members + placed }
    Space = anomaly::Space { rows, axes, by_level + layout }
    LevelRanges = anomaly::LevelRanges { number, category, ranges }
    LevelRange = anomaly::LevelRange { seen, margin }
    DetectorMember = anomaly::DetectorMember { scale, method }
    WordRarity = features::WordRarity { input, words, rarities, least }
    MemberScale = anomaly::MemberScale { weight, offset }
    IsolationTrees = anomaly::IsolationTrees { trees }
    IsolationTree = anomaly::IsolationTree { coordinates, nodes, fixed, fixed_values }
    Neighbours = anomaly::Neighbours { count, decorrelates + whitened }
    Whitening = anomaly::Whitening { centre, matrix + precision }

    RecommendModel = model::RecommendModel { users, items, histories, recommender, target + plan }
    SparseRows = recommend::SparseRows { starts, indices, values }
    Recommender = recommend::Recommender {
        popularity, popularity_weight, factors, links, boosts, ratings, rating_exponent
    }
    FactorTerm = recommend::FactorTerm { items, weight, half_life }
    LinkTerm = recommend::LinkTerm { links, weight, half_life }
    ItemFactors = recommend::ItemFactors { factors, squares, confidence, penalty + norms }
    RatingModel = recommend::RatingModel { scale, items, choices, usual_activity, penalties }
    RatingScale = recommend::RatingScale { mean, sd, range }
}

enums! {
    ColumnType = table::ColumnType { Number, Category, Text, Datetime }
    Format = table::Format { Csv, Json, Parquet, Arrow, Xlsx, Xls, Ods, Mat, Octave, Wav }
    Delimiter = table::Delimiter { Comma, Semicolon, Tab, Pipe, Spaces, None }
    Quote = table::Quote { Double, Backslash, None }
    Decimal = table::Decimal { Point, Comma }
    DateOrder = table::DateOrder { Dmy, Mdy, Ymd }
    DurationForm = table::DurationForm { HoursAndMinutes, MinutesAndSeconds }
    BelowLimit = table::BelowLimit { Half, Limit }
    Unmarked = table::Unmarked { Credit, Debit }

    Goal = model::Goal {
        Regression { target, loss, exposure, constant, never_negative, conformal },
        Classification { target, classes },
        Clustering,
        Decomposition,
        Forecast(own),
        Anomaly(own),
        Recommend(own)
    }
    Bins = model::distribution::Bins { Deciles { edges, shares, median }, Levels(category) }

    Response = features::Response { Same, Log { shift, ceiling, factor }, LogLink { ceiling }, Swapped }
    Source = features::Source { Input(input), Formula(steps), Time(input, part), Words(rarity) }
    Step = features::Step {
        Input(input), Constant(value), Add, Subtract, Multiply, Divide, Power, Negate, Sqrt, Log,
        Exp, Abs
    }
    Part = features::Part { Days, Month, Day, Weekday, Hour }
    Layout = features::Layout { Indicators, Contrasts, Sparse, Codes }
    TermKind = learn::TermKind { Number, Product, Indicator, Codes(slots) }

    Learner = model::Learner {
        Linear(fit), Logistic(fit), NeuralNetwork(fit), Boosting(fit), Forest(fit), Svm(fit),
        Kmeans(fit), GaussianMixture(fit), Ica(fit), Pca(fit)
    }
    Link = learn::Link { Identity, Logit, Softmax, OneVsAll }
    Activation = network::Activation { Relu, Silu, Tanh, Sigmoid }
    Axis = trees::Binning { Cuts(cuts), Levels(levels), Unused }
    Boundary = svm::Boundary { Linear(weights), Gaussian(expansion) }
    Covariance = mixture::Covariance { Full, Diagonal }

    Aggregate = model::forecast::Aggregate { Sum, Mean, Last }
    Fill = model::forecast::Fill { Zero, Gap }
    PeriodEdges = model::forecast::Edges { Whole, Steps(calendar), Margins(seconds) }
    Calendar = forecast::Calendar {
        Counted { first, step }, Fixed { seconds, anchor, slack, open }, Months { months, first, day, clock }
    }

    SpaceAxis = anomaly::Axis {
        Number { median, span, usual, gaps }, Date { seen, gaps }, Levels { rarities, unseen, indicated }
    }
    DetectorMethod = anomaly::Method { IsolationForest(trees), NearestNeighbours(neighbours) }
}

impl Stores<learn::Loss> for stored::Loss {
    fn store(working: &learn::Loss) -> Self {
        use learn::Loss::*;
        match *working {
            Squared => Self::Squared,
            Absolute => Self::Absolute,
            Quantile { level } => Self::Quantile(level),
            Poisson => Self::Poisson,
            Gamma => Self::Gamma,
            Tweedie { power } => Self::Tweedie(power),
            Logistic | Softmax { .. } | OneVsAll { .. } => unreachable!("it is a regression's"),
        }
    }

    fn load(self) -> Result<learn::Loss, Fault> {
        Ok(match self {
            Self::Squared => learn::Loss::Squared,
            Self::Absolute => learn::Loss::Absolute,
            Self::Quantile(level) => learn::Loss::Quantile { level },
            Self::Poisson => learn::Loss::Poisson,
            Self::Gamma => learn::Loss::Gamma,
            Self::Tweedie(power) => learn::Loss::Tweedie { power },
        })
    }
}

impl Stores<table::Zone> for String {
    fn store(working: &table::Zone) -> Self {
        working.to_string()
    }

    fn load(self) -> Result<table::Zone, Fault> {
        serde_json::from_value(self.into()).map_err(|_| "`read_as` names an unknown time zone")
    }
}

impl Stores<features::Expression> for Vec<stored::Step> {
    fn store(working: &features::Expression) -> Self {
        Stores::store(&working.0)
    }

    fn load(self) -> Result<features::Expression, Fault> {
        Stores::load(self).map(features::Expression)
    }
}

impl Stores<model::Model> for stored::Model {
    fn store(working: &model::Model) -> Self {
        Self {
            format_version: FORMAT_VERSION,
            inputs: Stores::store(&working.inputs),
            read_as: Stores::store(&working.read_as),
            goal: Stores::store(&working.goal),
            members: Stores::store(&working.members),
            distributions: Stores::store(&working.distributions),
            ranges: Stores::store(&working.ranges),
        }
    }

    fn load(self) -> Result<model::Model, Fault> {
        Ok(model::Model {
            inputs: self.inputs.load()?,
            read_as: self.read_as.load()?,
            goal: self.goal.load()?,
            members: self.members.load()?,
            distributions: self.distributions.load()?,
            ranges: self.ranges.load()?,
        })
    }
}
