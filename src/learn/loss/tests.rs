use rand::RngExt;
use serde_json::json;

use super::*;
use crate::learn::{
    Algorithm, Matrix,
    linear::Linear,
    network::Network,
    testing::{fit, normal, predict},
    trees::Boosting,
};

#[test]
fn the_loss_is_half_the_deviance_of_what_the_link_predicts() {
    for loss in [Loss::Squared, Loss::Logistic, Loss::log(3)] {
        let constant = loss.best_constant(&[0.0, 1.0, 1.0, loss.outputs() as f64 - 1.0], &[1.0; 4]);
        let scores = loss.link().invert(&constant);
        let mut outputs = [vec![0.0; loss.outputs() - loss.scores()], scores.clone()].concat();
        loss.link().apply(&mut outputs, loss.outputs());
        assert!(outputs.iter().zip(&constant).all(|(a, b)| (a - b).abs() < 1e-15));
        let scores = &mut scores.iter().flat_map(|&score| [score; 16]).collect::<Vec<_>>();
        let curvatures = &mut scores.clone();
        let batch = Batch { targets: &[1.0; 16], weights: &[0.125; 16], scores, curvatures };
        let twice = loss.differentiate(&loss.scored_outputs(), batch);
        assert!((twice - loss.deviance(&outputs, 1.0)).abs() < 1e-14, "{loss:?}");
    }
}

/// The one feature gives the offset away. A fit that ignored offsets would count them twice.
#[test]
fn every_fit_of_a_loss_starts_from_the_offsets() {
    fn check<A: Algorithm>(params: serde_json::Value, classes: usize) {
        let offset = |row: usize| [-1.5, 0.0, 1.5][row % 3];
        let mean =
            |row| if classes == 0 { offset(row) } else { 1.0 / (1.0 + f64::exp(-offset(row))) };
        let mut rows: Matrix = normal((1500, 1), 1, |_, rng| rng.random());
        let feature = ndarray::Array2::from_shape_fn((1500, 1), |(row, _)| offset(row));
        let draw = |(row, &u): (usize, &f64)| {
            if classes == 0 { mean(row) + u - 0.5 } else { f64::from(u < mean(row)) }
        };
        rows = Matrix::new(feature.view(), rows.target.iter().enumerate().map(draw).collect());
        rows.offsets = (0..1500).map(offset).collect();
        let params: A = serde_json::from_value(params).unwrap();
        let found = predict(&fit(&params, &rows, classes).unwrap().fitted, &rows);
        assert!((0..3).all(|row| (found[[row, classes / 2]] - mean(row)).abs() < 0.06), "{found}");
    }
    for classes in [0, 2] {
        check::<Linear>(json!({}), classes);
        check::<Boosting>(json!({"trees": 20}), classes);
        check::<Network>(json!({"hidden": [4], "epochs": 20}), classes);
    }
}
