//! Predicting and explaining with an ensemble.

use ndarray::{Array3, ArrayView1, Axis};
use serde_json::json;

use super::{assert_close, each_kind, fit, predict, table};
use crate::{
    compute::{Context, Rows},
    learn::{
        Block, Matrix, Predictor, Subset,
        testing::whole_block,
        trees::{Boosting, Ensemble, Forest, NodeView, Test},
    },
};

/// The leaf that a row reaches by the thresholds in the data's units.
fn leaf_of(model: &Ensemble, tree: usize, row: ArrayView1<'_, f64>) -> usize {
    let mut node = 0;
    while let NodeView::Split { .. } = model.step(tree, node) {
        node = next_node(model.step(tree, node), row);
    }
    node
}

fn next_node(step: NodeView, row: ArrayView1<'_, f64>) -> usize {
    let NodeView::Split { feature, test, gap_left, left, right } = step else { unreachable!() };
    let passes = match test {
        _ if row[feature].is_nan() => gap_left,
        Test::AtMost(limit) => row[feature] <= limit,
        Test::OneOf(codes) => codes.contains(&(row[feature] as u32)),
    };
    if passes { left } else { right }
}

fn scores(model: &Ensemble, row: ArrayView1<'_, f64>) -> Vec<f64> {
    let mut scores = model.base.clone();
    for tree in 0..model.tree_count() {
        let NodeView::Leaf(adds) = model.step(tree, leaf_of(model, tree, row)) else {
            unreachable!()
        };
        adds.into_iter().for_each(|(score, value)| scores[score] += model.scale * value);
    }
    scores
}

fn explain(model: &Ensemble, block: &Block, groups: &[usize]) -> Array3<f64> {
    let places = groups.iter().max().unwrap() + 2;
    let mut out = Array3::zeros((block.rows(), model.base.len(), places));
    assert!(model.explain(block, groups, out.view_mut(), &Context::new(0)));
    out
}

#[test]
fn predictions_follow_the_public_thresholds_in_batches_of_any_size() {
    for classes in [0, 2, 3] {
        let (rows, new) = (table(300, 4, classes, 1), table(300, 4, classes, 2));
        for model in each_kind(3, &rows, classes) {
            let all = predict(&model, &new);
            for (row, got) in whole_block(&new).view().outer_iter().zip(all.outer_iter()) {
                let mut expected = scores(&model, row);
                if classes == 2 {
                    expected.insert(0, if model.log_odds { 0.0 } else { 1.0 - expected[0] });
                }
                if model.log_odds {
                    let total: f64 = expected.iter().map(|score| score.exp()).sum();
                    expected.iter_mut().for_each(|score| *score = score.exp() / total);
                }
                assert_close(got.iter().copied(), &expected, 1e-12);
                assert!(classes == 0 || (got.sum() - 1.0).abs() < 1e-12);
            }
            for run in [3..4, 10..15, 20..41] {
                let some = predict(&model, &Subset { source: &new, rows: Rows::Run(run.clone()) });
                assert_eq!(some, all.slice_axis(Axis(0), run.into()));
            }
        }
    }
}

#[test]
fn shortcuts_lead_to_the_leaves_that_a_batch_finds_with_gaps_and_without() {
    for (classes, symmetric, max_leaves) in [(0, true, 64), (3, true, 16), (2, false, 7)] {
        let (rows, new) = (table(600, 5, classes, 1), table(200, 5, classes, 2));
        // Most features had no gaps in training, so their nodes send gaps different ways.
        let mut cells = whole_block(&new).view().to_owned();
        cells.iter_mut().step_by(13).for_each(|cell| *cell = f64::NAN);
        let new = Matrix::new(cells.view(), Vec::new());
        let params = json!({"trees": 70, "symmetric": symmetric, "max_leaves": max_leaves,
            "min_rows_per_leaf": 1, "early_stopping": false});
        let model = fit::<Boosting>(params, &rows, classes).fitted;
        let all = predict(&model, &new);
        for row in 0..all.nrows() {
            let one = predict(&model, &Subset { source: &new, rows: Rows::Run(row..row + 1) });
            assert_eq!(one.row(0), all.row(row));
        }
        assert!(model.shortcuts.get().unwrap().is_some());
    }
}

/// A subtree's mean addition to a score when only the features in the bits of `known` are known.
fn expectation(
    (model, tree, score): (&Ensemble, usize, usize),
    counts: &[f64],
    (row, known): (ArrayView1<'_, f64>, usize),
    node: usize,
) -> f64 {
    let below = |node| expectation((model, tree, score), counts, (row, known), node);
    match model.step(tree, node) {
        NodeView::Leaf(adds) => adds.iter().filter(|add| add.0 == score).map(|add| add.1).sum(),
        step @ NodeView::Split { feature, .. } if known >> feature & 1 == 1 => {
            below(next_node(step, row))
        }
        NodeView::Split { left, right, .. } => {
            (counts[left] * below(left) + counts[right] * below(right)) / counts[node]
        }
    }
}

/// The training rows at each node of a tree that was grown on all of them.
fn counts(model: &Ensemble, tree: usize, rows: &Block) -> Vec<f64> {
    let mut counts = vec![0.0; model.node_count(tree)];
    rows.view().outer_iter().for_each(|row| counts[leaf_of(model, tree, row)] += 1.0);
    for node in (0..counts.len()).rev() {
        if let NodeView::Split { left, right, .. } = model.step(tree, node) {
            counts[node] = counts[left] + counts[right];
        }
    }
    counts
}

#[test]
fn contributions_are_the_shapley_values_by_definition() {
    // |S|! (5 − |S| − 1)! / 5!
    let weights = [24.0, 6.0, 4.0, 6.0, 24.0].map(|ways| ways / 120.0);
    for classes in [0, 3] {
        let (rows, new) = (table(120, 5, classes, 3), whole_block(&table(3, 5, classes, 4)));
        let [boosted, _, extra] = each_kind(2, &rows, classes);
        for model in [boosted, extra] {
            let (score, training) = (model.base.len() - 1, whole_block(&rows));
            let counts: Vec<_> =
                (0..model.tree_count()).map(|it| counts(&model, it, &training)).collect();
            let got = explain(&model, &new, &[0, 1, 2, 3, 4]);
            for (row, got) in new.view().outer_iter().zip(got.outer_iter()) {
                let worth = |known| -> f64 {
                    let of = |(tree, counts): (usize, &Vec<f64>)| {
                        expectation((&model, tree, score), counts, (row, known), 0)
                    };
                    model.base[score] + model.scale * counts.iter().enumerate().map(of).sum::<f64>()
                };
                let worths: Vec<f64> = (0..32).map(worth).collect();
                let shapley = |feature: usize| -> f64 {
                    let others = (0..32_usize).filter(|known| known >> feature & 1 == 0);
                    let gain = |known: usize| worths[known | 1 << feature] - worths[known];
                    others.map(|known| weights[known.count_ones() as usize] * gain(known)).sum()
                };
                let expected: Vec<f64> = (0..5).map(shapley).chain([worths[0]]).collect();
                assert_close(got.row(score).iter().copied(), &expected, 1e-12);
            }
        }
    }
}

#[test]
fn grouped_contributions_of_deep_trees_add_up() {
    let (rows, new) = (table(800, 30, 0, 5), table(70, 30, 0, 6));
    let params = json!({"trees": 1, "random_splits": true, "feature_fraction": 0.1});
    let model = fit::<Forest>(params, &rows, 0).fitted;
    let groups: Vec<usize> = (0..30).map(|feature| feature % 7).collect();
    let sums = explain(&model, &whole_block(&new), &groups).sum_axis(Axis(2));
    assert_close(sums, predict(&model, &new).as_slice().unwrap(), 1e-11);
}
