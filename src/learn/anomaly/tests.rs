use ndarray::{Array2, ArrayView2};

use super::*;
use crate::{
    compute::Context,
    learn::{
        Block, Matrix, Moments,
        testing::{assert_close, normals, whole_block},
    },
};

fn block(rows: ArrayView2<'_, f64>) -> Block {
    whole_block(&Matrix::new(rows, Vec::new()))
}

/// In a space that leaves the features as they are.
fn fitted(rows: &Array2<f64>, method: MethodParams) -> Detector {
    let axis = Axis::Number { median: 0.0, span: 1.0, usual: [-2.0, 2.0], gaps: 0.0 };
    let space = Space::new(rows.nrows(), vec![axis; rows.ncols()], Vec::new());
    Detector::fit(space, (&block(rows.view()), rows.nrows()), &[method], &Context::new(0))
        .unwrap()
        .0
}

fn methods() -> [MethodParams; 3] {
    let neighbours = |decorrelate| NearestNeighbours { decorrelate, ..Default::default() };
    [
        MethodParams::IsolationForest(IsolationForest::default()),
        MethodParams::NearestNeighbours(neighbours(None)),
        MethodParams::NearestNeighbours(neighbours(Some(true))),
    ]
}

fn span(values: &[f64]) -> f64 {
    match Axis::number(values, &Moments::of(values, &vec![1.0; values.len()])) {
        Axis::Number { span, .. } => span,
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_reference_row_is_not_its_own_neighbour() {
    let rows = ndarray::array![[0.0], [1.0], [3.0], [7.0]];
    let params = NearestNeighbours { neighbours: Some(2), ..Default::default() };
    let detector = fitted(&rows, MethodParams::NearestNeighbours(params));
    assert_eq!(detector.member_scores(&block(rows.view())), [2.0, 1.5, 2.5, 5.0]);
    assert_eq!(detector.member_scores(&block(ndarray::array![[2.0]].view())), [1.0]);
}

#[test]
fn contributions_add_up_to_the_score() {
    let mut rows = normals(150, 4, 1);
    rows.column_mut(3).fill(2.0);
    let new = block((normals(20, 4, 2) * 3.0).view());
    for method in methods() {
        let (detector, mut parts) = (fitted(&rows, method), Array2::zeros((20, 5)));
        detector.explain(&new, parts.view_mut());
        let sums = parts.sum_axis(ndarray::Axis(1)).to_vec();
        assert_close(&sums, &detector.member_scores(&new), 1e-5);
    }
}

#[test]
fn a_row_has_its_highest_score_and_that_members_contributions() {
    let (rows, new) = (normals(150, 4, 1), block((normals(40, 4, 2) * 2.0).view()));
    let axis = Axis::Number { median: 0.0, span: 1.0, usual: [-2.0, 2.0], gaps: 0.0 };
    let (space, sample) = (Space::new(150, vec![axis; 4], Vec::new()), (&block(rows.view()), 150));
    let mut detector = Detector::fit(space, sample, &methods()[..2], &Context::new(0)).unwrap().0;
    detector.rescale(&[MemberScale { weight: 3.0, offset: 0.5 }, MemberScale::NONE]);
    let both = detector.member_scores(&new);
    let both = Vec::from_iter(both.chunks(2).map(|own| [0.5 + 3.0 * own[0], own[1]]));
    assert!(both.iter().any(|[a, b]| a < b) && both.iter().any(|[a, b]| a > b));
    let expected = Vec::from_iter(both.iter().map(|&[a, b]| a.max(b)));
    let (mut scores, mut parts) = (Array2::zeros((40, 1)), Array2::zeros((40, 5)));
    detector.score(&new, scores.view_mut());
    detector.explain(&new, parts.view_mut());
    assert_close(&scores.column(0).to_vec(), &expected, 1e-12);
    assert_close(&parts.sum_axis(ndarray::Axis(1)).to_vec(), &expected, 1e-5);
}

#[test]
fn the_further_out_the_stranger() {
    let distances = [4.0, 10.0, 1e3, 1e6, 1e100, f64::MAX];
    let far = Array2::from_shape_fn((6, 3), |(row, at)| if at == 0 { distances[row] } else { 0.0 });
    for method in methods() {
        let scores = fitted(&normals(300, 3, 1), method).member_scores(&block(far.view()));
        assert!(scores.is_sorted_by(|a, b| a < b) && scores[5].is_finite(), "{scores:?}");
    }
}

#[test]
fn strays_do_not_stretch_a_range() {
    let plain = Vec::from_iter((0..100).map(f64::from));
    assert_eq!(span(&plain), 99.0);
    for strays in [&[1e4][..], &[1e18], &[-9999.0; 4]] {
        assert_eq!(span(&[&plain, strays].concat()), 99.0);
    }
    // A column that is mostly 0 is measured by its other values.
    assert_eq!(span(&[&plain[..], &[0.0; 50_000]].concat()), 99.0);
}

#[test]
fn the_commonest_of_very_many_levels_are_not_rare() {
    let Axis::Levels { rarities, .. } = Axis::levels(&[0.001, 0.999], Some((1, 5000)), 100_000)
    else {
        unreachable!()
    };
    assert!(rarities[0] == 0.0 && rarities[1] < 0.01, "{rarities:?}");
}
