//! Derivatives, histories, and the agreement of solvers and shortcuts with one another.

use ndarray::{Array3, array, s};
use serde_json::json;

use super::{
    super::design::{Design, Shift},
    *,
};
use crate::{compute::training_pool, learn::optimise::Objective, problem::Code};

#[test]
fn gradients_and_hessians_match_differences() {
    let context = Context::new(0);
    for loss in [Loss::Squared, Loss::Logistic, Loss::log(3), Loss::OneVsAll { classes: 3 }] {
        let mut rows = noisy_rows(37, 3, loss.classes().unwrap_or(0));
        rows.weights = (0..37).map(|row| 0.5 + f64::from(row % 3)).collect();
        let design = Design::new(&rows, loss, true, Shift::default());
        let (objective, length) = (MeanLoss::new(&design, &context), 4 * loss.scores());
        let theta = normals(1, length, 3).into_iter().collect::<Vec<f64>>();
        let (mut gradient, mut hessian) = (vec![0.0; length], Array2::zeros((length, length)));
        objective.evaluate(&theta, &mut gradient, Some(&mut hessian)).unwrap();
        for j in 0..length {
            let [(above, high), (below, low)] = [1e-5, -1e-5].map(|step| {
                let (mut moved, mut gradient) = (theta.clone(), vec![0.0; length]);
                moved[j] += step;
                (objective.evaluate(&moved, &mut gradient, None).unwrap(), gradient)
            });
            assert_near(&[gradient[j]], &[(above - below) / 2e-5], 1e-8, 1.0);
            let change: Vec<f64> = high.iter().zip(low).map(|(a, b)| (a - b) / 2e-5).collect();
            assert_near(&hessian.row(j).to_vec(), &change, 1e-8, 1.0);
        }
    }
}

#[test]
fn gradient_descent_takes_the_plain_steps_and_records_them() {
    let rows = Matrix::new(array![[1.0], [2.0], [3.0]].view(), vec![1.0, 2.0, 3.0]);
    let watched = Matrix::new(array![[4.0]].view(), vec![4.0]);
    let (data, context) =
        (Training { watched: Some(&watched), ..training(&rows, 0) }, Context::new(0));
    let params =
        json!({"initial": [0, 2], "learning_rate": 0.3, "max_iterations": 1, "tolerance": 0});
    let fit = try_fit(data, params, &context).unwrap();
    // The residuals are 1, 2, 3, so J = 14 / 6 and ∇J = (2, 14 / 3).
    let history = context.monitor().history();
    assert_eq!((history.len(), history[0].validation_cost), (2, Some(8.0)));
    assert_near(&[history[0].cost, history[1].cost], &[14.0 / 6.0, fit.cost], 1e-15, 0.0);
    assert_near(history[1].theta.as_ref().unwrap(), &[-0.6, 0.6], 1e-14, 0.0);
    let costs = fit.params.costs(data, &[vec![0.0, 0.5], vec![0.0, 1.0]], &context).unwrap();
    assert_near(&costs, &[3.5 / 6.0, 0.0], 1e-15, 1.0);
}

#[test]
fn divergence_keeps_its_history_and_suggests_a_rate_that_works() {
    let (rows, context) = (noisy_rows(50, 2, 0), Context::new(0));
    let problem = try_fit(training(&rows, 0), json!({"learning_rate": 5}), &context).err().unwrap();
    assert_eq!(problem.code, Code::Diverged);
    assert!(context.monitor().history().is_sorted_by(|a, b| a.cost < b.cost));
    let found = fit(&rows, 0, json!({"solver": "gradient_descent"}));
    assert!(found.converged);
    assert!(problem.detail.contains(&format!("Try {}", found.params.learning_rate.unwrap())));
}

#[test]
fn mini_batches_come_close_to_the_minimum() {
    for (classes, batch_size) in [(0, 1), (0, 32), (2, 16), (3, 64)] {
        let rows = noisy_rows(200, 2, classes);
        let batched = fit(&rows, classes, json!({"batch_size": batch_size, "max_iterations": 60}));
        assert_near(&[batched.cost], &[fit(&rows, classes, json!({})).cost], 0.05, 0.0);
    }
}

#[test]
fn one_vs_all_is_a_two_class_fit_for_each_class() {
    let rows = noisy_rows(120, 2, 3);
    let joint = fit(&rows, 3, json!({"multiclass": "one_vs_all", "lambda": 1}));
    for (class, expected) in (0..).zip(theta(&joint).chunks(3)) {
        let target = rows.target.iter().map(|&y| f64::from(y == f64::from(class))).collect();
        let mut alone = rows.clone();
        alone.target = target;
        assert_near(&theta(&fit(&alone, 2, json!({"lambda": 1}))), expected, 1e-9, 1.0);
    }
    assert_near(&predict(&joint.fitted, &rows).sum_axis(Axis(1)).to_vec(), &[1.0; 120], 1e-15, 0.0);
}

#[test]
fn sparse_features_fit_predict_and_explain_like_dense_ones() {
    let features = normals(90, 8, 1).mapv(|x| x.max(0.0));
    for classes in [0, 2, 3] {
        let target = noisy_rows(90, 8, classes).target;
        let all = [8, 2].map(|dense| partly_sparse(features.view(), dense, target.clone()));
        let [dense, sparse] = all.each_ref().map(|rows| {
            let model = fit(rows, classes, json!({"lambda": 2, "tolerance": 1e-14})).fitted;
            let (block, mut parts) = (whole_block(rows), Array3::zeros((90, model.scores, 3)));
            assert!(model.explain(
                &block,
                &[0, 0, 0, 1, 1, 1, 1, 1],
                parts.view_mut(),
                &Context::new(0)
            ));
            let scores = features.dot(&model.theta().slice(s![1.., ..])) + model.theta().row(0);
            assert!((parts.sum_axis(Axis(2)) - scores).iter().all(|error| error.abs() < 1e-12));
            assert!(parts.slice(s![.., .., 0]).sum().abs() < 1e-10, "centred on the means");
            predict(&model, rows).into_iter().chain(parts).collect::<Vec<f64>>()
        });
        assert_near(&sparse, &dense, 1e-5, 1.0);
        assert_eq!(warning_codes(&fit(&all[1], classes, json!({}))), ["lambda_chosen"]);
    }
}

#[test]
fn a_path_of_penalties_equals_its_fits_one_by_one() {
    let rows = noisy_rows(150, 4, 3);
    let candidate =
        |lambda| Logistic(Linear { lambda: Some(Lambda::Value(lambda)), ..Linear::default() });
    let candidates = [30.0, 1.0, 0.0, 0.1].map(|lambda| (candidate(lambda), Context::new(0)));
    for (shared, (params, _)) in
        Logistic::fit_each(&candidates, training(&rows, 3)).into_iter().zip(&candidates)
    {
        assert_near(
            &shared.unwrap().fitted.theta,
            &fit(&rows, 3, json!(params)).fitted.theta,
            1e-8,
            1.0,
        );
    }
}

#[test]
fn a_start_from_a_sample_changes_nothing_at_any_thread_count() {
    let rows = noisy_rows(17_000, 2, 2);
    let on = |threads| training_pool(threads).unwrap().install(|| theta(&fit(&rows, 2, json!({}))));
    assert_eq!(on(1), on(3));
    assert_near(&on(2), &theta(&fit(&rows, 2, json!({"initial": [0, 0, 0]}))), 1e-9, 1.0);
}

#[test]
fn bad_parameters_are_refused_by_name() {
    let rows = noisy_rows(20, 2, 2);
    for (field, params) in [
        ("lambda", json!({"lambda": -1})),
        ("lambda", json!({"lambda": "big"})),
        ("initial", json!({"initial": [0, 0]})),
        ("solver", json!({"solver": "normal_equation"})),
        ("learning_rate", json!({"solver": "newton", "learning_rate": 0.1})),
    ] {
        let problem = try_fit(training(&rows, 2), params, &Context::new(0)).err().unwrap();
        assert_eq!(problem.field.unwrap(), format!("params.{field}"));
    }
}
