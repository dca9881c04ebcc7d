use super::*;

const OF_NUMBERS: [Loss; 6] = [
    Loss::Squared,
    Loss::Absolute,
    Loss::Quantile { level: 0.8 },
    Loss::Poisson,
    Loss::Gamma,
    Loss::Tweedie { power: 1.3 },
];

/// The loss, its slope and its curvature for one row.
fn at(loss: Loss, form: Form, score: f64, target: f64) -> [f64; 3] {
    let (scores, curvatures) = (&mut [score; 16], &mut [0.0; 16]);
    let batch = LossBatch { targets: &[target; 16], weights: &[1.0; 16], scores, curvatures };
    [loss.differentiate_in(form, &[0], batch) / 16.0, scores[0], curvatures[0]]
}

#[test]
fn the_loss_is_half_the_deviance_of_what_the_link_predicts() {
    for loss in [Loss::Logistic, Loss::log(3)] {
        let constant = loss.best_constant(&[0.0, 1.0, 1.0, loss.outputs() as f64 - 1.0], &[1.0; 4]);
        let scores = loss.scores_for(&constant);
        let mut outputs = [vec![0.0; loss.outputs() - loss.scores()], scores.clone()].concat();
        loss.link().apply(&mut outputs, loss.outputs());
        assert!(outputs.iter().zip(&constant).all(|(a, b)| (a - b).abs() < 1e-15));
        let scores = &mut scores.iter().flat_map(|&score| [score; 16]).collect::<Vec<_>>();
        let curvatures = &mut scores.clone();
        let batch = LossBatch { targets: &[1.0; 16], weights: &[0.125; 16], scores, curvatures };
        let twice = loss.differentiate(&loss.scored_outputs(), batch);
        assert!((twice - loss.deviance(&outputs, 1.0)).abs() < 1e-14, "{loss:?}");
    }
    for loss in OF_NUMBERS {
        for target in [0.0, 0.3, 7.0].into_iter().filter(|&target| loss.allows(target)) {
            let half = at(loss, Form::Exact, loss.scores_for(&[2.0])[0], target)[0];
            assert!((2.0 * half - loss.deviance(&[2.0], target)).abs() < 1e-13, "{loss:?}");
        }
    }
}

#[test]
fn slopes_and_curvatures_are_those_of_the_loss() {
    const STEP: f64 = 1e-5;
    for loss in OF_NUMBERS {
        for target in [0.0, 0.3, 7.0].into_iter().filter(|&target| loss.allows(target)) {
            let [below, here, above] =
                [-STEP, 0.0, STEP].map(|step| at(loss, Form::Rounded(0.5), 0.8 + step, target));
            for order in 0..2 {
                let difference = (above[order] - below[order]) / (2.0 * STEP);
                assert!((difference - here[order + 1]).abs() < 1e-8, "{loss:?} at {target}");
            }
        }
    }
}

#[test]
fn no_constant_beats_the_best_one() {
    let targets: Vec<f64> = (0..5000).map(|row| f64::from(1 + row * 7919 % 1013)).collect();
    let weights: Vec<f64> = (0..5000).map(|row| f64::from(1 + row % 5)).collect();
    for loss in OF_NUMBERS {
        let total = |constant: f64| -> f64 {
            targets.iter().zip(&weights).map(|(&y, w)| w * loss.deviance(&[constant], y)).sum()
        };
        let best = loss.best_constant(&targets, &weights)[0];
        assert!(total(best) <= total(best - 0.5).min(total(best + 0.5)), "{loss:?}");
        if loss.has_log_link() {
            let merged = NullFit::of(loss, &targets, &weights).mean_deviance_from(loss, 300.0);
            assert!((merged * 15_000.0 / total(300.0) - 1.0).abs() < 1e-12, "{loss:?}");
        }
    }
    assert_eq!(Loss::Absolute.best_constant(&[4.0, 1.0, 9.0, 2.0], &[1.0; 4]), [3.0]);
}
