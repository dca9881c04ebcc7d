use ndarray::{Array1, Axis, s};
use rand::RngExt;

use super::*;
use crate::{
    compute::Context,
    learn::{Matrix, kernels::thin_svd, testing::unsupervised::*},
};

#[test]
fn pca_matches_scikit_learn_also_far_from_zero() {
    let (reference, rows) = reference();
    for offset in [0.0, 1e6] {
        let (data, context) = (matrix(&(&rows + offset)), Context::new(0));
        let fit = fit_in(&Pca::default(), &data, &context).unwrap();
        assert_descends(&fit, &context);
        let (fitted, expected) = (fit.fitted, &reference["pca"]);
        assert_close(&fitted.loadings, &numbers(&expected["loadings"]), 1e-9);
        assert_close(&fitted.explained_variance, &numbers(&expected["variances"]), 1e-9);
        assert_close(
            &predict(&fitted, &data).row(0).to_vec(),
            &numbers(&expected["first_row"]),
            1e-8,
        );
        assert_close(&[fitted.components().unwrap().shares.iter().sum()], &[1.0], 1e-12);
    }
}

#[test]
fn pca_counts_a_weight_of_two_as_the_row_twice() {
    let rows = normals(30, 3, 1);
    let mut weighted = matrix(&rows);
    weighted.weights = (0..30).map(|row| if row < 10 { 2.0 } else { 1.0 }).collect();
    let repeated = matrix(&ndarray::concatenate![Axis(0), rows, rows.slice(s![..10, ..])]);
    let [a, b] = [weighted, repeated].map(|data| fit(&Pca::default(), &data).unwrap().fitted);
    assert_close(&a.loadings, &b.loadings, 1e-12);
    assert_close(&a.explained_variance, &b.explained_variance, 1e-12);
}

#[test]
fn the_search_among_many_features_finds_the_singular_vectors() {
    let strong = product(normals(60, 4, 1).view(), normals(4, 520, 2).view());
    let rows = strong + normals(60, 520, 3) + 50.0;
    let fit = fit(&Pca { components: Some(3) }, &matrix(&rows)).unwrap();
    let svd = thin_svd((&rows - rows.mean_axis(Axis(0)).unwrap()).view()).unwrap();
    let variances = svd.values.slice(s![..3]).pow2() / 59.0;
    assert_close(&fit.fitted.explained_variance, &variances.to_vec(), 1e-9);
    let cosines = product(fit.fitted.loadings(), svd.v.view()).diag().abs();
    assert_close(&cosines.to_vec(), &[1.0; 3], 1e-9);
    assert!(fit.converged);
}

#[test]
fn redundant_columns_give_no_components() {
    let data = matrix(&signals(500).dot(&normals(3, 5, 1)));
    assert_eq!(fit(&Pca::default(), &data).unwrap().fitted.outputs(), 3);
    assert_eq!(fit(&Ica::default(), &data).unwrap().fitted.outputs(), 3);
    assert_eq!(
        fit(&Pca { components: Some(4) }, &data).unwrap().warnings[0].code,
        "redundant_columns"
    );
    assert!(fit(&Ica { components: Some(4) }, &data).err().unwrap().detail.contains("at most 3"));
    assert!(
        fit(&Pca { components: Some(6) }, &data).err().unwrap().detail.ends_with("features, 5.")
    );
}

/// A tone and a sawtooth, which have light tails, and Laplace noise, which has heavy ones.
fn signals(rows: usize) -> Array2<f64> {
    let mut rng = Context::new(9).rng(0);
    Array2::from_shape_fn((rows, 3), |(time, source)| match source {
        0 => (time as f64 * 0.11).sin(),
        1 => (time as f64 * 0.0371).fract(),
        _ => (rng.random::<f64>() / rng.random::<f64>()).ln(),
    })
}

#[test]
fn ica_recovers_light_and_heavy_tailed_sources() {
    let sources = signals(2000);
    let centred = &sources - sources.mean_axis(Axis(0)).unwrap();
    let standard = &centred / centred.std_axis(Axis(0), 0.0);
    for seed in 0..5 {
        let rows = sources.dot(&normals(3, 3, seed)) * ndarray::array![1.0, 1e6, 1e-4];
        let (data, context) = (matrix(&rows), Context::new(seed));
        let fit = fit_in(&Ica::default(), &data, &context).unwrap();
        assert_descends(&fit, &context);
        assert!(fit.converged && fit.warnings.is_empty());
        let found = predict(&fit.fitted, &data);
        let correlations = standard.t().dot(&found).abs() / 2000.0;
        assert!(
            correlations.outer_iter().all(|row| row.iter().any(|&r| r > 0.995)),
            "{correlations}"
        );
        let mixing = Array2::from_shape_vec((3, 3), fit.fitted.mixing.0).unwrap();
        let rebuilt = found.dot(&mixing) + Array1::from(fit.fitted.means.0);
        assert_close(&rebuilt.row(5).to_vec(), &rows.row(5).to_vec(), 1e-9);
    }
}

#[test]
fn ica_finds_the_same_sources_among_many_features() {
    let sources = signals(1000);
    let [narrow, wide] = [3, 30].map(|width| {
        let data = matrix(&sources.dot(&normals(3, width, 1)));
        predict(&fit(&Ica::default(), &data).unwrap().fitted, &data)
    });
    let correlations = narrow.t().dot(&wide).abs() / 1000.0;
    assert!(correlations.outer_iter().all(|row| row.iter().any(|&r| r > 0.9999)), "{correlations}");
}

#[test]
fn ica_leaves_no_pair_mixed_among_many_sources() {
    for seed in 0..3 {
        let mut rng = Context::new(seed).rng(0);
        let sources = Array2::from_shape_fn((3000, 12), |(_, source)| match source % 2 {
            0 => (rng.random::<f64>() - 0.5) * 12_f64.sqrt(),
            _ => -rng.random::<f64>().ln() - 1.0,
        });
        let data = matrix(&product(sources.view(), normals(12, 12, seed).view()));
        let found = predict(&fit(&Ica::default(), &data).unwrap().fitted, &data);
        let correlations = product(sources.t(), found.view()).abs() / 3000.0;
        assert!(correlations.outer_iter().all(|row| row.iter().any(|&r| r > 0.9)));
    }
}

#[test]
fn ica_has_one_order_and_sign_from_any_start() {
    let data = matrix(&signals(1000).dot(&normals(3, 3, 1)));
    let [a, b] =
        [1, 2].map(|seed| fit_in(&Ica::default(), &data, &Context::new(seed)).unwrap().fitted);
    assert_close(&a.loadings, &b.loadings, 1e-2);
}

#[test]
fn ica_says_when_sources_are_gaussian() {
    let fit = fit(&Ica::default(), &matrix(&normals(500, 3, 1))).unwrap();
    assert_eq!(fit.warnings[0].code, "gaussian_components");
}

#[test]
fn are_repeatable() {
    let rows = signals(18_000).dot(&normals(3, 3, 1));
    assert_repeatable(&Pca::default(), &rows);
    assert_repeatable(&Ica::default(), &rows);
}

#[test]
fn survive_awkward_tables() {
    assert_survives(&Pca::default(), &["one row", "all the same"]);
    assert_survives(&Ica::default(), &["one row", "all the same"]);
}

fn sparse(rows: &Array2<f64>) -> Matrix {
    partly_sparse(rows.view(), 0, Vec::new())
}

#[test]
fn the_truncated_svd_matches_the_dense_one() {
    // Three topics, each with commoner words of its own.
    let mut rng = Context::new(1).rng(0);
    let rows = Array2::from_shape_fn((600, 90), |(row, word)| {
        let chance = if word % 3 == row % 3 { 0.3 + 0.1 * (row % 3) as f64 } else { 0.02 };
        f64::from(rng.random_bool(chance))
    });
    let found = truncated_svd(&sparse(&rows), 3, &Context::new(0)).unwrap().mapv(f64::from);
    let cosines = found.t().dot(&thin_svd(rows.view()).unwrap().v).diag().abs();
    assert_close(&cosines.to_vec(), &[1.0; 3], 1e-6);
}

#[test]
fn the_truncated_svd_stops_at_the_rank() {
    let shape = |rows| truncated_svd(&sparse(&rows), 64, &Context::new(0)).unwrap().dim();
    assert_eq!(shape(Array2::from_shape_fn((9, 40), |(r, c)| f64::from(c % 2 == r % 2))), (40, 2));
    assert_eq!(shape(Array2::zeros((9, 40))), (40, 0));
}
