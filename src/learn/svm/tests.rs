use ndarray::{Array2, Array3, ArrayView1, Axis};
use rand::RngExt;
use serde::Deserialize;
use serde_json::json;

use super::*;
use crate::{
    compute::Rng,
    learn::{Blocks, Matrix, Predictor, map_blocks, testing::*},
};

fn svm(params: serde_json::Value) -> Svm {
    serde_json::from_value(params).unwrap()
}

fn both_kernels() -> [Svm; 2] {
    [Svm::default(), svm(json!({"kernel": "gaussian"}))]
}

fn margins(fitted: &SvmModel, rows: &Matrix) -> Array2<f64> {
    let machines = fitted.intercepts.len();
    map_blocks(rows, &Context::new(0), machines, &|block, out| fitted.margins(block, out)).unwrap()
}

/// The same rows with their last feature sparse, which takes the other linear solver.
fn with_sparse(rows: &Matrix) -> Matrix {
    let block = whole_block(rows);
    let mut moved = partly_sparse(block.view(), block.width() - 1, rows.target.clone());
    moved.weights.clone_from(&rows.weights);
    moved
}

/// Class 1 has the log-odds 2 × the first feature.
fn logistic(row: ArrayView1<'_, f64>, rng: &mut Rng) -> f64 {
    f64::from(rng.random::<f64>() < 1.0 / (1.0 + (-2.0 * row[0]).exp()))
}

#[test]
fn agrees_with_libsvm() {
    #[derive(Deserialize)]
    struct Reference {
        features: Vec<[f64; 3]>,
        classes: Vec<f64>,
        weights: Vec<f64>,
        cases: Vec<Case>,
    }
    #[derive(Deserialize)]
    struct Case {
        params: Svm,
        margins: Vec<f64>,
    }
    let reference: Reference =
        serde_json::from_str(include_str!("../../../tests/reference/svm.json")).unwrap();
    let mut rows = Matrix::new(ndarray::aview2(&reference.features), reference.classes);
    rows.weights = reference.weights;
    for Case { params, margins: expected } in reference.cases {
        let found = fit(&params, &rows, 2).unwrap();
        let errors =
            margins(&found.fitted, &rows).column(0).to_owned() - ndarray::aview1(&expected);
        assert!(
            found.converged && errors.iter().all(|error| error.abs() < 3e-3),
            "{params:?}: {errors}"
        );
        if params.kernel() == Kernel::Linear {
            let sparse = fit(&params, &with_sparse(&rows), 2).unwrap();
            assert!(
                sparse.converged && (sparse.cost / found.cost - 1.0).abs() < 2e-3,
                "{params:?}"
            );
        }
    }
}

/// Enough rows for working sets, rows set aside and a warm start. The conditions are checked on
/// the stored model, apart from the solver's own sums.
#[test]
fn gaussian_solution_is_optimal() {
    let rows =
        normal((5000, 3), 1, |row, rng| f64::from(row[0] * row[1] > rng.random_range(-0.3..0.3)));
    let found = fit(&svm(json!({"kernel": "gaussian", "c": 3})), &rows, 2).unwrap();
    let Boundary::Gaussian(Expansion { coefficients, support, rescaling, .. }) =
        &found.fitted.boundary
    else {
        panic!("the kernel is Gaussian");
    };
    let raw = |(vector, j): (usize, usize)| {
        f64::from(support[3 * vector + j]) / rescaling.factors[j] + rescaling.centres[j]
    };
    let vectors =
        Matrix::new(Array2::from_shape_fn((coefficients.len(), 3), raw).view(), Vec::new());
    let square_norm =
        margins(&found.fitted, &vectors).column(0).dot(&ndarray::aview1(coefficients));
    let hinge = |(margin, class): (&f64, &f64)| (1.0 - (2.0 * class - 1.0) * margin).max(0.0);
    let loss: f64 = margins(&found.fitted, &rows).iter().zip(&rows.target).map(hinge).sum();
    let primal = square_norm / 2.0 + 3.0 * loss;
    let dual = coefficients.iter().map(|value| value.abs()).sum::<f64>() - square_norm / 2.0;
    assert!(coefficients.iter().sum::<f64>().abs() < 1e-9);
    assert!(coefficients.iter().all(|value| value.abs() <= 3.0));
    assert!(primal - dual < 1e-4 * primal, "{primal} {dual}");
    assert!((found.cost - primal / 15_000.0).abs() < 1e-5);
}

#[test]
fn probabilities_are_near_the_true_ones_and_follow_the_margin() {
    let (rows, fresh) = (normal((6000, 2), 1, logistic), normal((500, 2), 2, logistic));
    for (params, allowed) in both_kernels().iter().zip([0.02, 0.08]) {
        let fitted = fit(params, &rows, 2).unwrap().fitted;
        let found = predict(&fitted, &fresh).column(1).to_owned();
        let truth = whole_block(&fresh).view().column(0).mapv(|x| 1.0 / (1.0 + (-2.0 * x).exp()));
        assert!((&found - truth).abs().mean().unwrap() < allowed);
        assert!(margins(&fitted, &fresh).iter().zip(found).all(|(&f, p)| (f > 0.0) == (p > 0.5)));
    }
}

#[test]
fn is_not_confident_about_memorised_noise_even_if_rows_repeat() {
    let noise = normal((200, 10), 1, |_, rng| f64::from(rng.random::<bool>()));
    let twice: Vec<usize> = (0..400).map(|row| row / 2).collect();
    let target = twice.iter().map(|&row| noise.target[row]).collect();
    let rows = Matrix::new(whole_block(&noise).view().select(Axis(0), &twice).view(), target);
    let fitted = fit(&svm(json!({"c": 100, "sigma": 2})), &rows, 2).unwrap().fitted;
    assert_eq!(accuracy(&fitted, &rows), 1.0);
    assert!(predict(&fitted, &rows).iter().all(|&probability| probability < 0.7));
}

#[test]
fn separates_several_classes_of_which_one_is_absent() {
    let sector = |row: ArrayView1<'_, f64>, _: &mut Rng| {
        [0.0, 1.0, 3.0][((row[1].atan2(row[0]) + 3.2) / 2.14) as usize]
    };
    let (rows, fresh) = (normal((400, 2), 1, sector), normal((400, 2), 2, sector));
    for params in both_kernels() {
        let context = Context::new(0);
        let found = params
            .fit(
                Training { rows: &rows, loss: Some(Loss::log(4)), watched: Some(&fresh) },
                &context,
            )
            .unwrap();
        assert!(accuracy(&found.fitted, &fresh) > 0.95);
        assert_eq!(predict(&found.fitted, &fresh).column(2).sum(), 0.0);
        let history = context.monitor().history();
        let last = history.last().unwrap();
        assert_eq!((history[0].cost, last.cost), (3.0, found.cost));
        assert!(last.cost < 1.0 && last.validation_cost.unwrap() < 1.0);
    }
}

#[test]
fn linear_contributions_add_up_to_the_log_odds() {
    let rows = with_sparse(&normal((50, 3), 1, logistic));
    let (fitted, mut parts) =
        (fit(&Svm::default(), &rows, 2).unwrap().fitted, Array3::zeros((50, 1, 3)));
    assert!(fitted.explain(&whole_block(&rows), &[0, 1, 1], parts.view_mut(), &Context::new(0)));
    for (parts, row) in parts.outer_iter().zip(predict(&fitted, &rows).outer_iter()) {
        assert!((parts.sum() - (row[1] / row[0]).ln()).abs() < 1e-9);
    }
}

#[test]
fn linear_coefficients_give_the_margins_in_the_datas_units() {
    let mut rows = normal((80, 2), 1, |row, _| f64::from(row[0] > 0.0) + f64::from(row[1] > 0.0));
    (rows.terms[1].centre, rows.terms[1].scale) = (50.0, 4.0);
    let mut fitted = fit(&Svm::default(), &rows, 3).unwrap().fitted;
    let (found, block) =
        (fitted.infer(&rows, &Context::new(0)).unwrap().unwrap().coefficients, whole_block(&rows));
    for ((row, class), margin) in margins(&fitted, &rows).indexed_iter() {
        let raw = [1.0, block.column(0)[row], 50.0 + 4.0 * block.column(1)[row]];
        let own = found.iter().filter(|it| it.class == Some(class));
        assert!((own.zip(raw).map(|(it, x)| it.estimate * x).sum::<f64>() - margin).abs() < 1e-9);
    }
}

#[test]
fn is_repeatable() {
    let rows = normal((5000, 4), 1, logistic);
    both_kernels().iter().for_each(|params| assert_repeatable(params, &rows, 2));
    assert_repeatable(&Svm::default(), &with_sparse(&normal((500, 4), 1, logistic)), 3);
    assert_repeatable(&both_kernels()[1], &normal((700, 20), 1, logistic), 3);
    assert_repeatable(&both_kernels()[1], &normal((1400, 50), 1, logistic), 2);
}

#[test]
fn survives_awkward_tables() {
    let extreme =
        [json!({"sigma": 1e-300}), json!({"sigma": 1e300, "c": 1e12}), json!({"c": 1e-300})];
    for params in both_kernels().into_iter().chain(extreme.map(svm)) {
        [2, 3].into_iter().for_each(|classes| assert_finite_on_awkward_tables(&params, classes));
    }
}

#[test]
fn refuses_too_many_rows_and_damaged_models() {
    let many = Matrix::new(Array2::zeros((Svm::MOST_GAUSSIAN_ROWS + 1, 1)).view(), Vec::new());
    assert_eq!(fit(&both_kernels()[1], &many, 2).err().unwrap().code, Code::UnsuitableData);
    let rows = normal((20, 2), 1, logistic);
    let damages: [fn(&mut SvmModel); 4] = [
        |model| model.slope = -1.0,
        |model| model.classes = 0,
        |model| model.intercepts.push(0.0),
        |model| match &mut model.boundary {
            Boundary::Linear(weights) => weights[0] = f64::NAN,
            Boundary::Gaussian(expansion) => expansion.support.push(0.0),
        },
    ];
    for (params, damage) in
        both_kernels().iter().flat_map(|params| damages.map(|damage| (params, damage)))
    {
        let mut model = fit(params, &rows, 2).unwrap().fitted;
        damage(&mut model);
        assert!(model.check(rows.shape()).is_err());
    }
}
