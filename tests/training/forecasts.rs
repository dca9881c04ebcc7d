//! Forecasts: the methods against their peers, the honesty of the backtests, and damaged files.

use fitd::{
    compute::{Context, training_pool},
    model::Model,
    train::Trained,
};
use rand::RngExt;
use serde_json::{Value, json};

use crate::rig::{Data, assert_close, csv, merged, normal};

fn month(number: usize) -> String {
    format!("{}-{:02}-01", 2000 + number / 12, number % 12 + 1)
}

fn train(data: &Data, fields: Value) -> Trained {
    data.train(merged(&json!({"task": "forecast", "target": "y"}), &fields))
}

/// Every series' predictions, each with the ends of its 90% interval.
fn forecasts(model: &Model, horizon: usize) -> fitd::problem::Result<Vec<[f64; 3]>> {
    let (own, mut all) = (model.forecasting()?.own, Vec::new());
    for one in &own.series {
        let points = own.next_periods(one, horizon, Some(0.9))?.into_iter();
        all.extend(
            points.map(|it| [it.prediction, it.interval.unwrap()[0], it.interval.unwrap()[1]]),
        );
    }
    Ok(all)
}

/// Seasonal random walks of `months` values each, one series after another.
fn walks(series: usize, months: usize) -> Vec<f64> {
    let (mut rng, mut level) = (Context::new(7).rng(0), 0.0);
    let value = |at: usize| {
        level = if at.is_multiple_of(months) { 500.0 } else { level + 3.0 * normal(&mut rng) };
        (level + 40.0 * (at % months % 12) as f64 / 12.0 + normal(&mut rng))
            * (1 + at / months) as f64
    };
    (0..series * months).map(value).collect()
}

/// The first `kept` months of each series.
fn panel(values: &[f64], months: usize, kept: usize) -> Data {
    Data::new(&csv("shop,month,y", values.len() / months * kept, |row, _| {
        format!(
            "s{:03},{},{}",
            row / kept,
            month(row % kept),
            values[row / kept * months + row % kept]
        )
    }))
}

#[test]
fn each_method_agrees_with_statsforecast_or_statsmodels() {
    let reference: Value =
        serde_json::from_str(include_str!("../reference/forecasts.json")).unwrap();
    for case in reference["cases"].as_array().unwrap() {
        let values = reference["series"][case["series"].as_str().unwrap()].as_array().unwrap();
        let data = Data::new(&csv("month,y", values.len(), |at, _| {
            format!("{},{}", month(at), values[at])
        }));
        let trained =
            train(&data, json!({"algorithm": case["algorithm"], "params": case["params"]}));
        for ([found, ..], expected) in forecasts(&trained.model, 12)
            .unwrap()
            .into_iter()
            .zip(case["expected"].as_array().unwrap())
        {
            let error = found / expected.as_f64().unwrap() - 1.0;
            assert!(error.abs() <= case["tolerance"].as_f64().unwrap(), "{error} in {case}");
        }
    }
}

#[test]
fn a_backtest_does_not_depend_on_the_values_that_it_is_scored_on() {
    let mut values = walks(4, 60);
    let latest = |values: &[f64]| {
        let paths = train(&panel(values, 60, 60), json!({"horizon": 2})).evidence.backtests;
        let origin = paths.iter().map(|path| path.origin).max().unwrap();
        let mut latest = Vec::from_iter(paths.into_iter().filter(|path| path.origin == origin));
        latest.sort_by_key(|path| path.series);
        Vec::from_iter(latest.into_iter().map(|path| path.forecast.0))
    };
    let before = latest(&values);
    assert_eq!(before.iter().map(Vec::len).collect::<Vec<_>>(), [2; 4]);
    values
        .chunks_mut(60)
        .for_each(|series| series[58..].iter_mut().for_each(|value| *value *= 1.7));
    assert_eq!(latest(&values), before);
}

#[test]
fn the_score_and_the_intervals_hold_on_later_periods() {
    let values = walks(120, 72);
    let trained = train(
        &panel(&values, 72, 66),
        json!({"algorithm": "theta", "params": {"shrink_season": true}, "horizon": 6}),
    );
    let (found, mut covered, mut scaled) = (forecasts(&trained.model, 6).unwrap(), [0.0; 6], 0.0);
    for (series, points) in values.chunks(72).zip(found.chunks(6)) {
        let naive = (12..66).map(|at| (series[at] - series[at - 12]).abs()).sum::<f64>() / 54.0;
        for (step, (&[prediction, low, high], actual)) in
            points.iter().zip(&series[66..]).enumerate()
        {
            covered[step] += f64::from((low..=high).contains(actual)) / 120.0;
            scaled += (prediction - actual).abs() / naive / 720.0;
        }
        assert!(points.is_sorted_by(|a, b| a[2] - a[1] < b[2] - b[1]));
    }
    assert_close(covered.iter().sum::<f64>() / 6.0, 0.9, 0.05);
    assert!(covered[5] > 0.8, "{covered:?}");
    assert_close(trained.report.metrics.validation.unwrap().mase.unwrap() / scaled, 1.0, 0.15);
}

#[test]
fn the_model_is_the_same_on_any_number_of_threads() {
    let data = panel(&walks(5, 40), 40, 40);
    let [one, three] = [1, 3].map(|threads| {
        training_pool(threads)
            .unwrap()
            .install(|| train(&data, json!({"horizon": 2})).model.to_bytes())
    });
    assert!(one == three);
}

#[test]
fn odd_series_get_finite_forecasts_that_keep_their_sign() {
    let shapes: [fn(usize, f64) -> f64; 9] = [
        |_, _| 0.0,
        |_, _| 7.0,
        |at, _| (40.0 - at as f64).max(0.0),
        |at, _| f64::from(at == 20),
        |at, _| 1.5_f64.powi(at as i32),
        |_, noise| 1e-90 * noise.abs(),
        |_, noise| 1e90 * noise.abs(),
        |at, noise| if at % 7 < 3 || at > 35 { f64::NAN } else { noise.abs() },
        |at, noise| if at < 39 { f64::NAN } else { noise.abs() },
    ];
    let data = Data::new(&csv("shape,month,y", 360, |row, rng| {
        let value = shapes[row / 40](row % 40, normal(rng));
        format!(
            "s{},{},{}",
            row / 40,
            month(row % 40),
            if value.is_nan() { String::new() } else { format!("{value:e}") }
        )
    }));
    for algorithm in
        ["auto", "exponential_smoothing", "theta", "multi_seasonal", "intermittent", "linear"]
    {
        let model = train(&data, json!({"algorithm": algorithm, "horizon": 2})).model;
        let found = forecasts(&Model::from_bytes(&model.to_bytes()).unwrap(), 30).unwrap();
        assert!(
            found.iter().all(|&[middle, low, high]| 0.0 <= low && low <= middle && middle <= high),
            "{algorithm}"
        );
        assert_close(found[29][0], 0.0, 1e-9);
        assert_close(found[59][0], 7.0, 1e-6);
    }
}

/// The JSON pointers of all numbers, lists and packed arrays.
fn places(value: &Value, at: String, found: &mut Vec<String>) {
    match value {
        Value::Object(fields) => {
            fields.iter().for_each(|(name, it)| places(it, format!("{at}/{name}"), found))
        }
        Value::Array(items) => {
            items.iter().take(1).for_each(|it| places(it, format!("{at}/0"), found))
        }
        _ => {}
    }
    found.extend((!value.is_object()).then_some(at));
}

#[test]
fn a_damaged_file_is_refused_or_forecasts_without_a_panic() {
    let data = Data::new(&csv("day,promo,y", 60, |at, rng| {
        format!(
            "2024-{:02}-{:02},{},{}",
            3 + at / 31,
            1 + at % 31,
            rng.random_range(0..2),
            50.0 + normal(rng)
        )
    }));
    let model =
        train(&data, json!({"known_ahead": ["promo"], "horizon": 2, "algorithm": "linear"})).model;
    let (file, mut pointers) = (serde_json::to_value(&model).unwrap(), Vec::new());
    places(&file["goal"], "/goal".to_owned(), &mut pointers);
    let mut refused = 0;
    for pointer in &pointers {
        for damage in [
            json!(0),
            json!(-1),
            json!(i64::MAX),
            json!(i64::MIN),
            json!(1e300),
            json!([]),
            json!(""),
        ] {
            let mut damaged = file.clone();
            *damaged.pointer_mut(pointer).unwrap() = damage;
            match Model::from_bytes(damaged.to_string().as_bytes()) {
                Ok(model) => assert!(
                    forecasts(&model, 5).iter().flatten().flatten().all(|it| it.is_finite())
                ),
                Err(_) => refused += 1,
            }
        }
    }
    assert!(refused > 4 * pointers.len(), "{refused} of {}", pointers.len());
}

#[test]
fn fields_belong_to_their_task() {
    let data = panel(&walks(2, 30), 30, 30);
    let cases = [
        (json!({"task": "regression", "horizon": 3}), "horizon"),
        (json!({"loss": "absolute"}), "loss"),
        (json!({"algorithm": "svm"}), "algorithm"),
        (json!({"step": "fortnightly"}), "step"),
        (json!({"horizon": 0}), "horizon"),
        (json!({"seasons": [12, 4]}), "seasons"),
        (json!({"known_ahead": ["y"]}), "known_ahead"),
        (json!({"series": ["shp"]}), "series"),
        (json!({"target": "shop"}), "target"),
        (json!({"algorithm": "intermittent", "params": {"alpha": 2}}), "params.alpha"),
    ];
    for (fields, field) in cases {
        let problem = data.refusal(merged(&json!({"task": "forecast", "target": "y"}), &fields));
        assert_eq!(problem.field.as_deref(), Some(field), "{problem}");
    }
}
