use ndarray::{Array2, array};

use super::{nearest::label_exactly, *};
use crate::{learn::testing::unsupervised::*, problem::Code};

fn with_k(k: usize) -> KMeans {
    KMeans { k: Some(k), ..KMeans::default() }
}

fn from(initial: Vec<Vec<f64>>, steps: usize) -> KMeans {
    KMeans {
        initial: Some(initial),
        max_iterations: Some(steps),
        tolerance: Some(0.0),
        ..KMeans::default()
    }
}

#[test]
fn follows_scikit_learn_from_centres_in_the_datas_units() {
    let (reference, rows) = reference();
    let mut data = scaled(rows.view(), 3.0, 2.0);
    data.weights = numbers(&reference["weights"]);
    for expected in reference["kmeans"].as_array().unwrap() {
        let initial = serde_json::from_value(reference["initial"].clone()).unwrap();
        let steps = expected["steps"].as_u64().unwrap() as usize;
        let Fit { fitted, iterations, .. } = fit(&from(initial, steps), &data).unwrap();
        let centres: Vec<f64> = (0..3)
            .flat_map(|c| fitted.clusters().unwrap().centre_in_units(c, &data.terms))
            .collect();
        assert_close(&centres, &numbers(&expected["centres"]), 1e-12);
        assert_close(&[4.0 * fitted.inertia], &numbers(&expected["inertia"]), 1e-12);
        assert_eq!(predict(&fitted, &data).column(0).to_vec(), numbers(&expected["labels"]));
        assert_eq!(iterations, steps);
    }
}

#[test]
fn chooses_k_by_scikit_learns_silhouette() {
    let (reference, rows) = reference();
    let fitted = fit(&KMeans::default(), &matrix(&rows)).unwrap().fitted;
    assert_eq!((fitted.sizes.len(), fitted.scores[1].k), (3, 3));
    assert_close(&[fitted.inertia], &numbers(&reference["best"]["inertia"]), 1e-12);
    assert_close(&[fitted.scores[1].score], &numbers(&reference["best"]["silhouette"]), 1e-9);
    assert!(fitted.sizes.is_sorted_by(|a, b| a >= b));
}

#[test]
fn the_choice_reaches_many_clusters_and_sees_past_an_outlier() {
    let chosen = |rows| fit(&KMeans::default(), &matrix(&rows)).unwrap().fitted.sizes.len();
    assert_eq!(chosen(blobs(420, 2, 14)), 14);
    let mut rows = blobs(300, 2, 3);
    rows[[0, 1]] = 1e4;
    assert_eq!(chosen(rows), 4);
}

#[test]
fn the_ranker_agrees_with_double_precision_on_near_ties() {
    for (width, k, offset, spread) in [(1, 3, 0.0, 1.0), (7, 9, 1e9, 1e-3), (70, 6, 5.0, 1e40)] {
        let mut centres = normals(k, width, 2) * spread + offset;
        centres[[0, 0]] += 1e4 * spread;
        // Rows lie between two centres, ever closer to the middle.
        let noise = normals(600, width, 3);
        let rows = Array2::from_shape_fn(noise.dim(), |(row, feature)| {
            let middle = 0.5 * (centres[[row % k, feature]] + centres[[(row + 1) % k, feature]]);
            middle + noise[[row, feature]] * spread * 0.1_f64.powi(row as i32 % 13)
        });
        let (block, centres) = (whole_block(&matrix(&rows)), centres.as_slice().unwrap());
        let mut exact = vec![0; 600];
        label_exactly(&block, &Vec::from_iter(0..600), centres, &mut exact);
        assert_eq!(labels(&block, centres), exact);
    }
}

#[test]
fn skipping_rows_changes_nothing() {
    let (rows, k, steps) = (normals(5000, 3, 4), 7, 25);
    let mut centres = normals(k, 3, 5);
    let initial = centres.outer_iter().map(|centre| centre.to_vec()).collect();
    for _ in 0..steps {
        let (mut sums, mut counts) = (Array2::zeros((k, 3)), Array2::<f64>::zeros((k, 1)));
        for row in rows.outer_iter() {
            let distances = (&centres - &row).pow2().sum_axis(ndarray::Axis(1));
            let cluster = (0..k).min_by(|&a, &b| distances[a].total_cmp(&distances[b])).unwrap();
            sums.row_mut(cluster).scaled_add(1.0, &row);
            counts[[cluster, 0]] += 1.0;
        }
        centres = sums / counts;
    }
    let (data, context) = (matrix(&rows), Context::new(0));
    let fit = fit_in(&from(initial, steps), &data, &context).unwrap();
    assert_close(&fit.fitted.centres, centres.as_slice().unwrap(), 1e-12);
    let block = whole_block(&data);
    let nearest = |(row, weight): (ndarray::ArrayView1<'_, f64>, &f64)| {
        let distances = (0..k).map(|k| {
            (&row - &ndarray::aview1(fit.fitted.clusters().unwrap().centre(k))).pow2().sum()
        });
        weight * distances.fold(f64::INFINITY, f64::min)
    };
    let inertia = block.view().rows().into_iter().zip(block.weights()).map(nearest).sum();
    assert_close(&[fit.cost], &[inertia], 1e-12);
    assert_descends(&fit, &context);
}

#[test]
fn empty_clusters_move_to_far_rows() {
    let initial = vec![vec![0.0, 0.0], vec![0.0, 0.0], vec![1e9, 1e9]];
    let fit = fit(&from(initial, 10), &matrix(&blobs(90, 2, 3))).unwrap();
    assert_eq!(fit.fitted.sizes, [30, 30, 30]);
}

#[test]
fn a_sample_does_not_miss_a_small_far_group() {
    let mut rows = blobs(60_000, 2, 2);
    rows.slice_mut(ndarray::s![100..102, 1]).fill(3000.0);
    assert_eq!(fit(&with_k(3), &matrix(&rows)).unwrap().fitted.sizes, [29_999, 29_999, 2]);
}

#[test]
fn refusals_name_the_field() {
    let data = matrix(&array![[0.1, 1.0], [0.1, 1.0], [0.7, 3.0], [0.7, 3.0], [0.1, 1.0]]);
    let refusal = |params: KMeans| fit(&params, &data).err().unwrap();
    assert!(refusal(with_k(3)).detail.ends_with("distinct rows, 2."));
    assert!(refusal(with_k(6)).detail.ends_with("number of rows, 5."));
    assert_eq!(refusal(with_k(0)).code, Code::InvalidField);
    assert_eq!(refusal(from(vec![vec![1.0]], 1)).field.unwrap(), "params.initial[0]");
    assert_eq!(refusal(from(vec![vec![1.0, 1e300]], 1)).field.unwrap(), "params.initial[0]");
    let mismatched = KMeans { k: Some(2), ..from(vec![vec![1.0, 2.0]], 1) };
    assert_eq!(refusal(mismatched).field.unwrap(), "params.k");
}

#[test]
fn is_repeatable() {
    assert_repeatable(
        &KMeans { max_iterations: Some(8), restarts: Some(3), ..with_k(5) },
        &normals(20_000, 3, 0),
    );
}

#[test]
fn survives_awkward_tables() {
    assert_survives(&KMeans::default(), &[]);
    assert_survives(&with_k(3), &["one row", "all the same", "repeated rows"]);
}
