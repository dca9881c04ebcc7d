use ndarray::{Array2, Axis, array};

use super::*;
use crate::learn::testing::unsupervised::*;

fn with_k(k: usize) -> Mixture {
    Mixture { k: Some(k), ..Mixture::default() }
}

#[test]
fn reaches_scikit_learns_optimum_in_the_datas_units() {
    let (reference, rows) = reference();
    let data = scaled(rows.view(), 3.0, 2.0);
    for (covariance, name) in [(Covariance::Full, "full"), (Covariance::Diagonal, "diagonal")] {
        let (expected, context) = (&reference[name], Context::new(0));
        let params = Mixture {
            covariance: Some(covariance),
            initial: serde_json::from_value(reference["initial"].clone()).unwrap(),
            tolerance: Some(1e-14),
            ..Mixture::default()
        };
        let fit = fit_in(&params, &data, &context).unwrap();
        assert_descends(&fit, &context);
        let fitted = fit.fitted;
        let clusters = fitted.clusters().unwrap();
        let means: Vec<f64> =
            (0..3).flat_map(|c| clusters.centre_in_units(c, &data.terms)).collect();
        let stored = |component| match clusters.covariance_in_units(component, &data.terms).unwrap()
        {
            matrix if covariance == Covariance::Full => matrix.flatten().to_vec(),
            matrix => matrix.diag().to_vec(),
        };
        let covariances: Vec<f64> = (0..3).flat_map(stored).collect();
        assert_close(&fitted.gaussians.weights, &numbers(&expected["weights"]), 1e-6);
        assert_close(&means, &numbers(&expected["means"]), 1e-6);
        assert_close(&covariances, &numbers(&expected["covariances"]), 1e-5);
        assert_close(&[fitted.log_likelihood], &numbers(&expected["log_likelihood"]), 1e-11);
        assert_close(
            &predict(&fitted, &data).row(0).to_vec(),
            &numbers(&expected["first_row"]),
            1e-5,
        );
    }
}

#[test]
fn chooses_k_by_scikit_learns_bic() {
    let (reference, rows) = reference();
    let fitted = fit(&Mixture::default(), &matrix(&rows)).unwrap().fitted;
    assert_eq!((fitted.k(), fitted.scores[2].k), (3, 3));
    assert_close(&[fitted.scores[2].score], &numbers(&reference["full"]["bic"]), 1e-4);
    assert!(fitted.gaussians.weights.is_sorted_by(|a, b| a >= b));
    assert_eq!(fitted.sizes.iter().sum::<u64>(), 120);
}

#[test]
fn one_component_has_the_rows_own_moments() {
    let rows = normals(700, 11, 1).dot(&normals(11, 11, 2)) + 1e6;
    let data = matrix(&rows);
    let fitted = fit(&with_k(1), &data).unwrap().fitted;
    let centred = &rows - rows.mean_axis(Axis(0)).unwrap();
    let covariance = centred.t().dot(&centred) / 700.0;
    assert_close(&fitted.gaussians.covariances, &covariance.flatten().to_vec(), 1e-9);
    // The squared Mahalanobis distances average the number of features.
    let mean_log_density = predict(&fitted, &data).column(1).mean().unwrap();
    assert_close(&[mean_log_density], &[fitted.gaussians.log_peaks[0] - 5.5], 1e-9);
}

#[test]
fn a_weight_of_two_is_the_row_twice() {
    let (reference, rows) = reference();
    let mut weighted = matrix(&rows);
    weighted.weights = numbers(&reference["weights"]);
    let repeats = weighted.weights.iter().enumerate().flat_map(|(row, &w)| vec![row; w as usize]);
    let repeated = matrix(&rows.select(Axis(0), &repeats.collect::<Vec<_>>()));
    let initial = serde_json::from_value(reference["initial"].clone()).unwrap();
    let params = Mixture { initial, ..Mixture::default() };
    let [a, b] = [weighted, repeated].map(|data| fit(&params, &data).unwrap().fitted);
    assert_close(&a.gaussians.covariances, &b.gaussians.covariances, 1e-9);
    assert_close(&[a.log_likelihood], &[b.log_likelihood], 1e-11);
}

#[test]
fn two_valued_columns_do_not_capture_the_fit() {
    let mut rows = normals(600, 3, 1);
    for (index, mut row) in rows.outer_iter_mut().enumerate() {
        row[0] += 5.0 * (index % 2) as f64;
        (row[1], row[2]) = (20.0 * f64::from(row[1] > 0.0), f64::from(row[2] > 2.0));
    }
    let data = matrix(&rows);
    let fitted = fit(&Mixture::default(), &data).unwrap().fitted;
    assert_eq!(fitted.k(), 2);
    let gap =
        &array![1.0, -1.0].dot(&Array2::from_shape_vec((2, 3), fitted.gaussians.means.0).unwrap());
    assert!(gap[0].abs() > 4.5 && gap[1].abs() < 3.0, "{gap}");
}

#[test]
fn filled_gaps_do_not_capture_the_fit() {
    let mut rows = blobs(600, 2, 2);
    rows.slice_mut(s![..90, 1]).fill(0.0);
    let mean = rows.column(1).sum() / 510.0;
    rows.slice_mut(s![..90, 1]).fill(mean);
    assert_eq!(fit(&Mixture::default(), &matrix(&rows)).unwrap().fitted.sizes, [300, 300]);
}

#[test]
fn a_collapsed_component_restarts() {
    let initial = Some(vec![vec![6.0, 0.0], vec![1e3, 1e3]]);
    let fit = fit(&Mixture { initial, ..Mixture::default() }, &matrix(&blobs(200, 2, 2))).unwrap();
    assert_eq!((fit.fitted.sizes, fit.warnings), (vec![100, 100], vec![]));
}

#[test]
fn a_component_on_an_outlier_stays_wide() {
    let mut rows = blobs(201, 2, 2);
    rows[[200, 1]] = 1e4;
    let fit = fit(&with_k(3), &matrix(&rows)).unwrap();
    assert_eq!(fit.fitted.sizes, [100, 100, 1]);
    assert_eq!(fit.warnings[0].code, "collapsed_components");
    assert!(fit.fitted.gaussians.covariances[8] > 0.5);
}

#[test]
fn the_wildest_row_has_memberships() {
    let fitted = fit(&with_k(2), &matrix(&blobs(100, 2, 2))).unwrap().fitted;
    let out = predict(&fitted, &matrix(&array![[1e308, -1e308], [500.0, 0.0]]));
    assert_close(&(&out.column(0) + &out.column(1)).to_vec(), &[1.0, 1.0], 1e-15);
    assert!(out.column(2).iter().all(|density| density.is_finite() && *density < -1e4));
}

#[test]
fn is_repeatable() {
    let params = Mixture { max_iterations: Some(2), restarts: Some(2), ..with_k(2) };
    assert_repeatable(&params, &blobs(18_000, 2, 3));
}

#[test]
fn survives_awkward_tables() {
    assert_survives(&Mixture { max_iterations: Some(20), ..Mixture::default() }, &[]);
    for covariance in [Covariance::Full, Covariance::Diagonal] {
        let params = Mixture { covariance: Some(covariance), ..with_k(3) };
        assert_survives(&params, &["one row", "all the same", "repeated rows"]);
    }
}
