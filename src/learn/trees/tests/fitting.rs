//! What the two algorithms learn.

use ndarray::{Array2, array};
use serde_json::{Value, json};

use super::{assert_close, each_kind, fit, parse, predict, table};
use crate::{
    compute::{Context, training_pool},
    learn::{
        Algorithm, Loss, Matrix, TermKind, Training,
        trees::{Boosting, Ensemble, Forest, NodeView},
    },
    problem::Code,
};

/// A list that `tests/reference/trees.py` wrote.
fn reference(name: &str) -> Vec<f64> {
    let text = include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/reference/trees.json"));
    let lists: Value = serde_json::from_str(text).unwrap();
    lists[name].as_array().unwrap().iter().map(|it| it.as_f64().unwrap_or(f64::NAN)).collect()
}

fn reference_rows(target: &str) -> Matrix {
    let features = Array2::from_shape_vec((150, 3), reference("features")).unwrap();
    let mut rows = Matrix::new(features.view(), reference(target));
    rows.weights = reference("weights");
    rows
}

/// Half the mean squared error, or the mean log loss.
fn loss(model: &Ensemble, rows: &Matrix) -> f64 {
    let predicted = predict(model, rows);
    let loss = |(row, &y): (usize, &f64)| match model.classes {
        0 => (predicted[(row, 0)] - y).powi(2) / 2.0,
        _ => -predicted[(row, y as usize)].ln(),
    };
    rows.target.iter().enumerate().map(loss).sum::<f64>() / rows.target.len() as f64
}

#[test]
fn boosting_agrees_with_scikit_learn() {
    for (target, classes) in [("number", 0), ("two", 2)] {
        let params = json!({"trees": 8, "max_leaves": 4, "min_rows_per_leaf": 1, "lambda": 2});
        let rows = reference_rows(target);
        let model = fit::<Boosting>(params, &rows, classes).fitted;
        assert_close(predict(&model, &rows), &reference(&format!("boosted_{target}")), 1e-5);
    }
}

#[test]
fn a_forests_tree_agrees_with_scikit_learn() {
    let tree =
        |depth| json!({"trees": 1, "max_depth": depth, "bootstrap": false, "feature_fraction": 1});
    let rows = reference_rows("number");
    let model = fit::<Forest>(tree(5), &rows, 0).fitted;
    assert_close(predict(&model, &rows), &reference("tree_number"), 1e-5);

    let rows = reference_rows("three");
    let model = fit::<Forest>(tree(3), &rows, 3).fitted;
    let shares = (predict(&model, &rows) - ndarray::aview1(&model.base)) / model.scale;
    assert_close(shares, &reference("tree_three"), 1e-5);
}

#[test]
fn every_kind_beats_the_baseline_on_new_rows() {
    for classes in [0, 2, 4] {
        let (rows, new) = (table(600, 5, classes, 1), table(300, 5, classes, 2));
        let baseline = fit::<Boosting>(json!({"trees": 1, "lambda": 1e300}), &rows, classes).fitted;
        for model in each_kind(15, &rows, classes) {
            let ratio = loss(&model, &new) / loss(&baseline, &new);
            assert!(ratio < 0.7, "{classes} classes: {ratio}");
        }
    }
}

#[test]
fn the_cost_is_the_loss_of_the_predictions() {
    for classes in [0, 2, 3] {
        let rows = table(300, 4, classes, 3);
        let params = json!({"trees": 5, "row_fraction": 0.6, "feature_fraction": 0.5});
        let boosted = fit::<Boosting>(params, &rows, classes);
        assert_close([boosted.cost], &[loss(&boosted.fitted, &rows)], 1e-5);
    }
    let rows = table(300, 4, 0, 3);
    let forest = fit::<Forest>(json!({"trees": 5}), &rows, 0);
    assert_close([forest.cost], &[loss(&forest.fitted, &rows)], 1e-12);
}

#[test]
fn gives_the_same_bits_at_any_thread_count() {
    // Long and wide enough that filling, parting and scanning are all shared out.
    let (long, short) = (table(33_000, 18, 2, 4), table(1500, 20, 3, 5));
    let models = |threads| {
        training_pool(threads).unwrap().install(|| {
            let boosted = fit::<Boosting>(json!({"trees": 2, "max_leaves": 6}), &long, 2);
            (boosted.fitted, boosted.cost.to_bits(), each_kind(3, &short, 3))
        })
    };
    assert!(models(1) == models(3));
}

#[test]
fn stops_early_at_the_best_round_which_a_plain_fit_repeats() {
    let (rows, watched) = (table(200, 5, 2, 6), table(200, 5, 2, 7));
    let (data, context) = (
        Training { rows: &rows, loss: Some(Loss::log(2)), watched: Some(&watched) },
        Context::new(0),
    );
    let stopped = parse::<Boosting>(json!({"learning_rate": 0.5})).fit(data, &context).unwrap();
    let last = context.monitor().history().pop().unwrap();
    assert_eq!((last.iteration as usize, last.cost), (stopped.iterations, stopped.cost));
    assert_close(last.validation_cost, &[loss(&stopped.fitted, &watched)], 1e-5);
    assert!(!stopped.params.stops_early());
    assert_eq!(stopped.params.fit(data, &context).unwrap().fitted, stopped.fitted);

    let longer = Boosting { trees: Some(stopped.iterations + 10), ..stopped.params };
    longer.fit(data, &context).unwrap();
    let history = context.monitor().history();
    assert_eq!(history.len(), stopped.iterations + 11);
    assert!(history.iter().all(|point| point.validation_cost >= last.validation_cost));
}

#[test]
fn a_forest_records_a_point_for_each_tree() {
    let (rows, watched, context) = (table(200, 4, 3, 8), table(100, 4, 3, 9), Context::new(0));
    let data = Training { rows: &rows, loss: Some(Loss::log(3)), watched: Some(&watched) };
    let forest = parse::<Forest>(json!({"trees": 10})).fit(data, &context).unwrap();
    let history = context.monitor().history();
    assert!(history.iter().map(|point| point.iteration).eq(0..=10));
    assert_eq!(history[10].cost, forest.cost);
    assert!(history[10].validation_cost < history[0].validation_cost);
}

#[test]
fn an_unseen_level_gets_about_the_mean() {
    // The commonest level is at 0 and the mean is 3.
    let effects = [0.0, 0.0, 0.0, 2.0, 6.0, 10.0];
    let level = |row: usize| (row % 6).saturating_sub(2) as f64;
    let features = Array2::from_shape_fn((240, 1), |(row, _)| level(row));
    let mut rows = Matrix::new(features.view(), (0..240).map(|row| effects[row % 6]).collect());
    rows.terms[0].kind = TermKind::Codes(4);
    let unseen = Matrix::new(array![[f64::NAN], [4.0]].view(), Vec::new());
    let boosted = fit::<Boosting>(json!({}), &rows, 0).fitted;
    assert_close(predict(&boosted, &unseen), &[3.0; 2], 0.1);
    let forest = fit::<Forest>(json!({"trees": 200}), &rows, 0).fitted;
    assert_close(predict(&forest, &unseen), &[3.0; 2], 0.7);
}

#[test]
fn one_split_can_part_any_levels_or_only_the_gaps() {
    let by_level = |row: usize| [(row % 9) as f64, f64::from([1, 4, 8].contains(&(row % 9)))];
    let by_gap =
        |row: usize| if row.is_multiple_of(3) { [f64::NAN, 1.0] } else { [row as f64, 0.0] };
    let cases: [(&dyn Fn(usize) -> [f64; 2], _); 2] =
        [(&by_level, TermKind::Codes(9)), (&by_gap, TermKind::Number)];
    for (row, kind) in cases {
        let features = Array2::from_shape_fn((180, 1), |(at, _)| row(at)[0]);
        let mut rows = Matrix::new(features.view(), (0..180).map(|at| row(at)[1]).collect());
        rows.terms[0].kind = kind;
        let boosted =
            fit::<Boosting>(json!({"trees": 1, "max_leaves": 2, "learning_rate": 1}), &rows, 0);
        let forest = fit::<Forest>(json!({"trees": 1, "max_leaves": 2}), &rows, 0);
        assert_close(predict(&boosted.fitted, &rows), &rows.target, 1e-6);
        assert_close(predict(&forest.fitted, &rows), &rows.target, 1e-6);
    }
}

#[test]
fn keeps_to_the_limits_on_leaves() {
    let rows = table(500, 5, 0, 10);
    for (limits, most_leaves, least_rows) in [
        (json!({"trees": 1, "max_leaves": 7}), 7, 1),
        (json!({"trees": 1, "max_leaves": 99, "max_depth": 2}), 4, 1),
        (json!({"trees": 1, "max_leaves": 99, "min_rows_per_leaf": 60}), 8, 60),
    ] {
        let mut whole = limits.clone();
        whole["bootstrap"] = false.into();
        for model in
            [fit::<Boosting>(limits, &rows, 0).fitted, fit::<Forest>(whole, &rows, 0).fitted]
        {
            let is_leaf = |node: &usize| matches!(model.step(0, *node), NodeView::Leaf(_));
            assert!((4..=most_leaves).contains(&(0..model.node_count(0)).filter(is_leaf).count()));
            let mut values = predict(&model, &rows).into_raw_vec_and_offset().0;
            values.sort_by(f64::total_cmp);
            assert!(values.chunk_by(|a, b| a == b).all(|leaf| leaf.len() >= least_rows));
        }
    }
}

#[test]
fn the_units_of_targets_and_weights_do_not_matter() {
    let rows = table(100, 4, 0, 11);
    for unit in [2.0_f64.powi(-900), 2.0_f64.powi(900)] {
        let mut scaled = rows.clone();
        scaled.target.iter_mut().for_each(|y| *y *= unit);
        scaled.weights = vec![unit; 100];
        for (plain, other) in each_kind(3, &rows, 0).iter().zip(each_kind(3, &scaled, 0)) {
            assert_eq!(predict(plain, &rows), predict(&other, &rows) / unit);
        }
    }
}

#[test]
fn meagre_tables_give_finite_models() {
    let tables = [
        (Array2::zeros((4, 0)), vec![0.0, 1.0, 1.0, 1.0]),
        (array![[1.0, f64::NAN]], vec![1.0]),
        (array![[1.0], [1.0], [1.0]], vec![0.0, 1.0, 0.0]),
        (array![[f64::MIN], [0.0], [f64::INFINITY]], vec![0.0, 0.0, 1.0]),
        (array![[1.0], [2.0], [3.0]], vec![0.0; 3]),
    ];
    for (features, target) in tables {
        let mut rows = Matrix::new(features.view(), target);
        rows.weights = [1e-300, 1e300, 1.0, 1.0][..features.nrows()].to_vec();
        for classes in [0, 2, 5] {
            for model in each_kind(4, &rows, classes) {
                assert!(loss(&model, &rows).is_finite(), "{features} {classes}");
            }
        }
    }
}

#[test]
fn stops_when_cancelled_or_out_of_time() {
    fn check<A: Algorithm>() {
        let (rows, context) = (table(100, 4, 0, 13), Context::new(0));
        let data = Training { rows: &rows, loss: Some(Loss::Squared), watched: None };
        let endless = parse::<A>(json!({"trees": 100_000}));
        let late = endless.fit(data, &context.until(Some(std::time::Instant::now()))).unwrap();
        assert_eq!((late.converged, late.iterations), (false, 1));
        let context = Context::new(0);
        std::thread::scope(|scope| {
            let running = scope.spawn(|| endless.fit(data, &context).err());
            while context.monitor().progress().iteration < Some(2) {
                std::thread::yield_now();
            }
            context.monitor().cancel();
            assert_eq!(running.join().unwrap().unwrap().code, Code::Cancelled);
        });
    }
    check::<Boosting>();
    check::<Forest>();
}

#[test]
fn names_the_parameter_that_it_refuses() {
    let bad = json!({"trees": 0, "learning_rate": 0, "max_leaves": 1, "max_depth": 129, "bins": 256,
        "min_rows_per_leaf": 0, "lambda": -1, "feature_fraction": 0, "row_fraction": 1.5, "patience": 0});
    for (name, value) in bad.as_object().unwrap() {
        let params: Boosting = serde_json::from_value(json!({name: value})).unwrap();
        assert_eq!(params.check().unwrap_err().field, Some(format!("params.{name}")));
    }
}
