//! Alerts are asked for again and again, so they must keep quiet on far more noise than a report.

use fitd::{
    compute::{Context, Rng},
    model::PredictOptions,
    monitor::{Backlog, Counts, Day, Finding, Kept, Outcomes, Recorder, Recording, drift_finding},
    table::{InputReader, Limits, ReadOptions},
    train::Trained,
};
use rand::RngExt;
use serde_json::json;

use crate::rig::{Data, csv, normal};

/// A skewed number, a mostly zero one, a category with a long tail, a date in training's years or in `year`,
/// and errors with heavy tails.
fn row(year: Option<u32>, rng: &mut Rng, [shift, noise]: [f64; 2]) -> String {
    let (x, skewed) = (normal(rng) + shift, normal(rng).exp());
    let count = (normal(rng) - 1.0).max(0.0).round();
    let shop = (1.0 / rng.random_range(0.005..1.0_f64)) as u32;
    let error = noise * normal(rng) * (0.4 * normal(rng)).exp();
    let date = format!(
        "{}-01-{:02}",
        year.unwrap_or_else(|| rng.random_range(2000..2010)),
        rng.random_range(1..29)
    );
    format!("{x},{skewed},{count},s{shop},{date},{}", 3.0 * x + error)
}

const HEADER: &str = "x,skewed,count,shop,date,y";

/// Whether drift and worse scores are ever announced, with a look after every 50 of 1,000 new rows.
fn alarms(seed: usize, change: [f64; 2]) -> [bool; 2] {
    let training = Data::new(&csv(HEADER, 300 + seed, |_, rng| row(None, rng, [0.0, 1.0])));
    let features = ["x", "skewed", "count", "shop", "date"];
    let Trained { model, report, .. } = training
        .train(json!({"target": "y", "algorithm": "linear",
        "features": features, "params": {"lambda": 1}, "validation": {"method": "kfold"}}));
    let context = Context::new(0);
    let live = csv(HEADER, 1000 + seed, |_, rng| row(Some(2010), rng, change));
    let reader = InputReader::new(&model.inputs, &model.read_as);
    let (table, _) =
        reader.read(live.as_bytes(), &ReadOptions::default(), &Limits::default()).unwrap();
    let mut truths = live.lines().skip(1).map(|line| line.rsplit(',').next().unwrap().to_owned());
    let recorder = Recorder::new(Backlog::new(std::env::temp_dir()));
    let (mut counts, mut outcomes) = (Counts::default(), Outcomes::new(&model, 0).unwrap());
    let mut alarms = [false; 2];
    for part in table.parts(50) {
        let mut recording = Recording::new(&recorder, &model);
        let options = PredictOptions::default();
        let predicted =
            recording.predict_whole((&part, None), &options, &context, &mut |_, columns| {
                for (&prediction, outcome) in columns[0].numbers().iter().zip(&mut truths) {
                    let kept = Kept { prediction: vec![prediction], outcome, ..Kept::default() };
                    outcomes.add(&model, Day(0), &kept);
                }
                Ok(())
            });
        predicted.unwrap();
        recording.finish();
        counts.merge(recorder.take_counts());
        let scores = outcomes.scores(&model, None).unwrap();
        let findings = [
            drift_finding(&model, &counts),
            scores.finding(&model, report.metrics.validation.as_ref(), &counts),
        ];
        for (alarm, finding) in alarms.iter_mut().zip(findings) {
            *alarm |= matches!(finding, Finding::Alarming(..));
        }
    }
    alarms
}

fn alarm_counts(streams: usize, change: [f64; 2]) -> [usize; 2] {
    let all = Vec::from_iter((0..streams).map(|seed| alarms(seed, change)));
    [0, 1].map(|kind| all.iter().filter(|alarms| alarms[kind]).count())
}

#[test]
fn keeps_quiet_on_noise_and_on_dates_that_move_on() {
    let [drifted, degraded] = alarm_counts(100, [0.0, 1.0]);
    // With such tails, a validated loss from 300 rows is now and then far too low.
    assert!(drifted == 0 && degraded <= 1, "{drifted} and {degraded} of 100");
}

#[test]
fn notices_a_shifted_input_and_a_doubled_error() {
    assert_eq!(alarm_counts(10, [0.8, 1.0])[0], 10);
    assert_eq!(alarm_counts(10, [0.0, 2.0]), [0, 10]);
}
