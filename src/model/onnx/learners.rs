//! From features to a learner's outputs, as its `Predictor::predict` goes.

use ndarray::{Array2, ArrayView2, Axis, concatenate, s};

use super::{
    features::GraphBlock,
    graph::{Graph, Tensor},
    proto::Element,
    trees,
};
use crate::{
    learn::{
        Link, Predictor, Rescaling,
        linear::LinearModel,
        mixture::{self, Covariance},
        network::{self, Activation},
        svm::{self, Boundary, Expansion},
        trees::Ensemble,
    },
    model::{Learner, Member},
    problem::Result,
};

/// Scores and squared distances stop here, so that the wildest row still has probabilities.
const MOST_SCORE: f64 = 1e300;

/// Up to this squared length of the support vectors, ‖z‖² + ‖s‖² − 2z·s is right to about 1e-9.
const MOST_EXPANDED: f64 = 1e6;

/// Rows × outputs. k-means gives its squared distances, and not yet the least of them.
pub fn outputs<'g>(
    graph: &'g Graph<'g>,
    member: &Member,
    block: &GraphBlock<'g>,
) -> Result<Tensor<'g>> {
    let terms = &member.features.terms;
    // Only linear models and trees can do without dense features, and they never read this column.
    let dense = || block.dense.unwrap_or_else(|| graph.filled(0.0));
    Ok(match &member.learner {
        Learner::Linear(line) | Learner::Logistic(line) => linear(graph, line, block),
        Learner::NeuralNetwork(fitted) => network(fitted, dense()),
        Learner::Boosting(ensemble) | Learner::Forest(ensemble) => {
            link_trees(ensemble, trees::scores(ensemble, terms, dense())?)
        }
        Learner::Svm(fitted) => machines(graph, fitted, block),
        Learner::Kmeans(fitted) => {
            let clusters = fitted.clusters().expect("k-means has them");
            let distance = |k| (dense() - clusters.centre(k)).reduce("ReduceSumSquare");
            graph.join(&(0..fitted.sizes.len()).map(distance).collect::<Vec<_>>())
        }
        Learner::GaussianMixture(fitted) => mixture(fitted, dense()),
        Learner::Ica(fitted) | Learner::Pca(fitted) => {
            (dense() - &fitted.means[..]).times(fitted.loadings().t())
        }
    })
}

fn in_rows(rows: usize, values: &[f64]) -> ArrayView2<'_, f64> {
    ArrayView2::from_shape((rows, values.len() / rows), values).expect("checked on load")
}

/// `weights` is features × scores, the dense features first.
fn weigh<'g>(
    graph: &'g Graph<'g>,
    block: &GraphBlock<'g>,
    weights: ArrayView2<'_, f64>,
) -> Tensor<'g> {
    let sparse: usize = block.sparse.iter().map(|(_, slots)| slots).sum();
    let (dense, mut rest) = weights.split_at(Axis(0), weights.nrows() - sparse);
    let mut total = block.dense.map_or_else(|| graph.filled(0.0), |features| features.times(dense));
    let unseen = Array2::zeros((1, weights.ncols()));
    for &(slots, count) in &block.sparse {
        let own;
        (own, rest) = rest.split_at(Axis(0), count);
        let by_slot = concatenate(Axis(0), &[own.view(), unseen.view()]).expect("the widths agree");
        total = total + graph.matrix(by_slot.view()).with("Gather", slots.into_list());
    }
    total
}

/// Probabilities from a score for each class, or from the log-odds of the second of two.
fn softmax(scores: Tensor<'_>, count: usize) -> Tensor<'_> {
    let graph = scores.graph;
    if count == 1 { graph.join(&[graph.filled(0.0), scores]) } else { scores }.apply("Softmax")
}

fn linear<'g>(graph: &'g Graph<'g>, line: &LinearModel, block: &GraphBlock<'g>) -> Tensor<'g> {
    let theta = line.theta();
    let intercepts = graph.matrix(theta.slice(s![..1, ..]));
    let scores = weigh(graph, block, theta.slice(s![1.., ..])) + intercepts;
    match line.link {
        Link::Identity => scores,
        Link::Logit | Link::Softmax => softmax(scores.bounded(MOST_SCORE), line.scores),
        Link::OneVsAll => {
            let z = scores.bounded(MOST_SCORE);
            let tail = (z.apply("Abs").apply("Neg").apply("Exp") + 1.0).apply("Log");
            softmax(z.at_most(0.0) - tail, line.scores)
        }
    }
}

fn rescale<'g>(by: &Rescaling, features: Tensor<'g>) -> Tensor<'g> {
    ((features - &by.centres[..]) * &by.factors[..]).bounded(Rescaling::LIMIT)
}

fn network<'g>(fitted: &network::NetworkModel, features: Tensor<'g>) -> Tensor<'g> {
    let z = rescale(&fitted.rescaling, features);
    let mut values =
        z / (z * z * network::NetworkModel::KNEE.powi(-2) + 1.0).apply("Sqrt").apply("Sqrt");
    for (index, network::DenseLayer { weights, biases }) in fitted.layers.iter().enumerate() {
        let sums = values.times(in_rows(biases.len(), weights).t()) + &biases[..];
        values = match fitted.activation {
            _ if index + 1 == fitted.layers.len() => sums,
            Activation::Relu => sums.apply("Relu"),
            // As a product with `Sigmoid`, it would be fused into an operator of single precision.
            Activation::Silu => sums / (sums.apply("Neg").apply("Exp") + 1.0),
            Activation::Tanh => sums.apply("Tanh"),
            Activation::Sigmoid => sums.apply("Sigmoid"),
        };
    }
    match fitted.classes {
        0 => values * fitted.target_scale + fitted.target_centre,
        classes => softmax(values, classes),
    }
}

fn link_trees<'g>(ensemble: &Ensemble, scores: Tensor<'g>) -> Tensor<'g> {
    match ensemble.classes {
        _ if ensemble.log_odds => softmax(scores, ensemble.base.len()),
        2 => scores.graph.join(&[scores.graph.row(&[1.0]) - scores, scores]),
        _ => scores,
    }
}

fn machines<'g>(
    graph: &'g Graph<'g>,
    fitted: &svm::SvmModel,
    block: &GraphBlock<'g>,
) -> Tensor<'g> {
    let count = fitted.intercepts.len();
    let sums = match (&fitted.boundary, block.dense) {
        (Boundary::Linear(weights), _) => weigh(graph, block, in_rows(count, weights).t()),
        (Boundary::Gaussian(expansion), Some(features)) if !expansion.support.is_empty() => {
            let similarities = distances(expansion, features).apply("Neg").apply("Exp");
            similarities.times(in_rows(count, &expansion.coefficients).t())
        }
        (Boundary::Gaussian(_), _) => graph.filled(0.0),
    };
    softmax((sums + &fitted.intercepts[..]).bounded(MOST_SCORE) * fitted.slope, count)
}

/// Rows × support vectors, squared.
fn distances<'g>(expansion: &Expansion, features: Tensor<'g>) -> Tensor<'g> {
    let (graph, width) = (features.graph, expansion.rescaling.centres.len());
    let z = rescale(&expansion.rescaling, features).cast(Element::Float).cast(Element::Double);
    let support: Vec<f64> = expansion.support.iter().copied().map(f64::from).collect();
    let support = in_rows(support.len() / width, &support);
    let lengths: Vec<f64> = support.outer_iter().map(|vector| vector.dot(&vector)).collect();
    if lengths.iter().all(|&length| length <= MOST_EXPANDED) {
        return z.times((&support * -2.0).t()) + &lengths[..] + z.reduce("ReduceSumSquare");
    }
    let along = |feature: usize| {
        let differences = z.columns([feature]) - graph.row(&support.column(feature).to_vec());
        differences * differences
    };
    (1..width).fold(along(0), |sum, feature| sum + along(feature))
}

/// The memberships, and then the log density.
fn mixture<'g>(fitted: &mixture::MixtureModel, features: Tensor<'g>) -> Tensor<'g> {
    let (graph, gaussians) = (features.graph, &fitted.gaussians);
    let roots = gaussians.roots.chunks(gaussians.roots.len() / fitted.k());
    let distance = |(component, root): (usize, &[f64])| {
        let centred = features - gaussians.mean(component);
        match gaussians.covariance {
            Covariance::Full => centred.times(in_rows(gaussians.width(), root).t()),
            Covariance::Diagonal => centred * root,
        }
        .reduce("ReduceSumSquare")
    };
    let distances = graph.join(&roots.enumerate().map(distance).collect::<Vec<_>>());
    let scores = distances.at_most(MOST_SCORE) * -0.5 + &gaussians.log_peaks[..];
    graph.join(&[scores.apply("Softmax"), scores.reduce("ReduceLogSumExp") - fitted.log_scale])
}
