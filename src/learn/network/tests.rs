use ndarray::{Array2, array};
use rand::RngExt;
use serde_json::json;

use super::{layout::ParameterLayout, objective::NetworkLoss, *};
use crate::{
    compute::Rows,
    learn::{Blocks, Matrix, Predictor, Rescaling, aligned::zeros, testing::*},
    problem::Code,
};

fn network(params: serde_json::Value) -> Network {
    serde_json::from_value(params).unwrap()
}

/// The single-precision backward pass, against central differences of the loss of the
/// double-precision predictions.
#[test]
fn gradient_matches_differences() {
    use Activation::*;
    for (activation, classes) in [(Relu, 0), (Silu, 2), (Tanh, 19), (Sigmoid, 3)] {
        let mut data = normal((150, 3), 1, |_, rng| rng.random_range(0..classes.max(2)) as f64);
        data.weights = (0..150).map(|row| 0.5 + f64::from(row % 3)).collect();
        let (layout, context) =
            (ParameterLayout::new(3, &[5, 17], classes.max(1)), Context::new(0));
        let mut theta = zeros(layout.len());
        let mut rng = context.rng(0);
        for place in &layout.places {
            for part in [&place.weights, &place.biases] {
                for row in theta[part.clone()].chunks_exact_mut(place.stride) {
                    row[..place.outputs].fill_with(|| rng.random_range(-0.7..0.7));
                }
            }
        }
        let mut model = NetworkModel {
            rescaling: Rescaling { centres: vec![0.0; 3].into(), factors: vec![1.0; 3].into() },
            layers: layout.layers(&theta),
            activation,
            classes,
            target_centre: 0.0,
            target_scale: 1.0,
            transposed: Default::default(),
        };
        let loss_of = |model: &NetworkModel| -> f64 {
            let outputs = predict(model, &data);
            let loss = |row: usize| match (classes, data.target[row]) {
                (0, target) => (outputs[[row, 0]] - target).powi(2) / 2.0,
                (_, class) => -outputs[[row, class as usize]].ln(),
            };
            (0..150).map(|row| data.weights[row] * loss(row)).sum::<f64>() / 150.0
        };
        let loss = Loss::from_class_count(classes);
        let rows = fit::gather(&data, &model.rescaling, &context).unwrap();
        let (mut passes, objective) = (
            Passes::new(&layout, 150),
            NetworkLoss { layout, activation, loss, score_unit: 1.0, loss_unit: 1.0 },
        );
        let loss =
            passes.run(&objective, &theta, (&rows, Rows::Run(0..150)), Some(1.0 / 150.0), &context);
        assert!((loss.unwrap() / 150.0 - loss_of(&model)).abs() < 1e-5);
        for (layer, gradient) in objective.layout.layers(&passes.gradients[0]).iter().enumerate() {
            for (at, exact) in
                gradient.weights.iter().chain(&*gradient.biases).enumerate().step_by(2)
            {
                let mut nudged = |by: f64| {
                    let DenseLayer { weights, biases } = &mut model.layers[layer];
                    *weights.iter_mut().chain(&mut **biases).nth(at).unwrap() += by;
                    model.transposed.take();
                    loss_of(&model)
                };
                let difference = (nudged(1e-7) - nudged(-2e-7)) / 2e-7;
                nudged(1e-7);
                assert!((difference - exact).abs() < 1e-5, "{activation:?}: {difference} {exact}");
            }
        }
    }
}

#[test]
fn defaults_learn_exclusive_or_from_four_rows() {
    let corners = array![[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]];
    let rows = Matrix::new(corners.view(), vec![0.0, 1.0, 1.0, 0.0]);
    assert_eq!(accuracy(&fit(&Network::default(), &rows, 2).unwrap().fitted, &rows), 1.0);
}

#[test]
fn defaults_fit_a_curve_in_any_units() {
    let features = Array2::from_shape_fn((200, 1), |(row, _)| 1e9 + 1e4 * row as f64);
    let target = (0..200).map(|row| 5e-7 + 1e-9 * (f64::from(row) / 30.0).sin()).collect();
    let rows = Matrix::new(features.view(), target);
    let predictions = predict(&fit(&Network::default(), &rows, 0).unwrap().fitted, &rows);
    let squares: f64 = predictions.iter().zip(&rows.target).map(|(a, b)| (a - b).powi(2)).sum();
    assert!((squares / 200.0).sqrt() < 0.05e-9, "{}", (squares / 200.0).sqrt());
}

/// Without hidden layers, one weighted group's optimum is known: its weighted mean, shrunk.
#[test]
fn minimises_the_stated_objective() {
    let mut rows =
        Matrix::new(array![[-1.0], [-1.0], [1.0], [1.0]].view(), vec![0.0, 4.0, 2.0, 6.0]);
    rows.weights = vec![3.0, 1.0, 1.0, 3.0];
    let params = json!({"hidden": [], "lambda": 8, "epochs": 2000});
    let predictions = predict(&fit(&network(params), &rows, 0).unwrap().fitted, &rows);
    // The groups' means are 3 ∓ 2, and ridge regression keeps Σz² / (Σz² + λ) of that.
    let squares = 8.0 / (1.0 + NetworkModel::KNEE.powi(-2)).sqrt();
    assert!((predictions[[2, 0]] - 3.0 - 2.0 * squares / (squares + 8.0)).abs() < 1e-3);
}

#[test]
fn an_early_stop_gives_parameters_that_repeat_it() {
    let noisy = |seed| normal((200, 8), seed, |row, rng| row[0] + rng.random_range(-2.0..2.0));
    let (rows, watched, context) = (noisy(1), noisy(2), Context::new(0));
    let data = Training { rows: &rows, loss: Some(Loss::Squared), watched: Some(&watched) };
    let stopped = Network::default().fit(data, &context).unwrap();
    let (history, best) = (context.monitor().history(), stopped.params.epochs.unwrap());
    assert!(stopped.converged && best < stopped.iterations && !stopped.params.stops_early());
    assert!(
        history[best..].iter().all(|later| later.validation_cost >= history[best].validation_cost)
    );
    assert_eq!(history.last().unwrap().cost, stopped.cost);
    assert_eq!(fit(&stopped.params, &rows, 0).unwrap().fitted, stopped.fitted);
}

#[test]
fn reports_divergence() {
    let rows = normal((200, 4), 1, |row, _| f64::from(row[0] > 0.0));
    for (rate, classes) in [(100.0, 0), (1e4, 2), (1e300, 0), (1e300, 2)] {
        let problem = fit(&network(json!({"learning_rate": rate})), &rows, classes).err().unwrap();
        assert_eq!(problem.code, Code::Diverged);
    }
}

#[test]
fn is_repeatable_across_shards() {
    let params = network(json!({"hidden": [128, 128], "batch_size": 256, "epochs": 2}));
    let rows = normal((1025, 9), 1, |row, _| f64::from(row[0] > 0.0) + f64::from(row[1] > 0.0));
    assert!(Passes::new(&params.layout(rows.shape(), 3), 256).gradients.len() > 1);
    assert_repeatable(&params, &rows, 3);
}

#[test]
fn survives_awkward_tables_and_gives_an_absent_class_no_chance() {
    let params = network(json!({"epochs": 20}));
    [0, 2, 3].into_iter().for_each(|classes| assert_finite_on_awkward_tables(&params, classes));
    let rows = normal((50, 2), 1, |row, _| 2.0 * f64::from(row[0] > 0.0));
    let probabilities = predict(&fit(&params, &rows, 3).unwrap().fitted, &rows);
    assert!(probabilities.column(1).iter().all(|&probability| probability < 1e-6));
}

#[test]
fn refuses_bad_parameters_and_damaged_models() {
    let field = |params| network(params).check().unwrap_err().field.unwrap();
    assert_eq!(field(json!({"hidden": [8, 0]})), "params.hidden[1]");
    assert_eq!(field(json!({"hidden": vec![1; 11]})), "params.hidden");
    assert_eq!(field(json!({"batch_size": 0})), "params.batch_size");
    let rows = normal((20, 2), 1, |row, _| row[0]);
    let sound = fit(&network(json!({"epochs": 1})), &rows, 0).unwrap().fitted;
    let damages: [fn(&mut NetworkModel); 5] = [
        |model| model.layers[0].weights[0] = f64::NAN,
        |model| model.layers[1].biases.push(0.0),
        |model| model.layers.clear(),
        |model| model.rescaling.factors.clear(),
        |model| model.classes = usize::MAX,
    ];
    for damage in damages {
        let mut model = sound.clone();
        damage(&mut model);
        assert!(model.check(rows.shape()).is_err());
    }
}
