//! Plots of really trained models, on made-up tables.

use rand::RngExt;
use rand_distr::StandardNormal;
use serde_json::{Value, json};

use super::{
    Descent, Subject,
    figure::{Figure, Mark, Series},
    svg,
};
use crate::{
    compute::{Context, Point},
    problem::{Code, Result},
    table::{ReadOptions, read_table},
    train::{self, DescribedTable, DesignSample, FitSettings, Inputs, Request, Trained},
};

struct Job {
    asked: FitSettings,
    outcome: Result<Trained>,
    history: Vec<Point>,
    design: Option<DesignSample>,
}

impl Job {
    fn run(csv: &str, mut request: Value) -> Self {
        request["dataset"] = json!("made-up");
        let request: Request = serde_json::from_value(request).unwrap();
        let (table, description) = read_table(csv.as_bytes(), &ReadOptions::default()).unwrap();
        let dataset = DescribedTable { table: &table, description: &description };
        let (inputs, context) =
            (Inputs { request: &request, dataset, validation: None }, Context::new(0));
        let outcome = train::train(inputs, None, &context);
        let design =
            outcome.is_err().then(|| train::design(inputs, &Context::new(0)).unwrap()).flatten();
        let (algorithm, params) = (request.algorithm(), request.params.unwrap_or_default());
        let asked = FitSettings { algorithm, params, ..FitSettings::default() };
        Self { outcome, history: context.monitor().history(), design, asked }
    }

    fn subject(&self) -> Subject<'_> {
        match &self.outcome {
            Ok(made) => Subject::model(&made.model, &made.report, &made.evidence, &self.history),
            Err(_) => Subject::job(
                &self.history,
                self.design.as_ref().map(|design| Descent { design, settings: &self.asked }),
            ),
        }
    }

    fn figure(&self, name: &str) -> Figure {
        self.subject().figure(name).unwrap()
    }

    /// Draws every listed plot at both ends of the widths, and returns their names.
    fn draw_all(&self) -> Vec<&'static str> {
        let names: Vec<_> = self.subject().list().iter().map(|entry| entry.name).collect();
        for figure in names.iter().map(|name| self.figure(name)) {
            // NaN is written as null. Only the origin of a ROC curve has no threshold.
            let json = serde_json::to_string(&figure).unwrap().replace(r#""thresholds":[null"#, "");
            assert!(!json.contains("null"), "{}", figure.title);
            for picture in
                [svg::WIDTHS.start(), svg::WIDTHS.end()].map(|width| svg::render(&figure, *width))
            {
                assert!(!picture.contains("NaN") && !picture.contains("inf"), "{}", figure.title);
            }
        }
        names
    }
}

/// `row` makes a line from three standard normal values.
fn table(header: &str, rows: usize, row: impl Fn([f64; 3]) -> String) -> String {
    let mut rng = Context::new(7).rng(0);
    let lines = (0..rows).map(|_| row([(); 3].map(|()| rng.sample(StandardNormal))) + "\n");
    format!("{header}\n{}", lines.collect::<String>())
}

fn series(mark: &Mark) -> &Series {
    match mark {
        Mark::Line(series)
        | Mark::Steps(series)
        | Mark::Points(series)
        | Mark::Landmarks(series) => series,
        other => panic!("{other:?} is no series"),
    }
}

fn labelled<'a>(figure: &'a Figure, label: &str) -> &'a Series {
    series(&figure.layers.iter().find(|layer| layer.label.as_deref() == Some(label)).unwrap().mark)
}

const DIAGONAL: &str = "x,y\n1,1\n2,2\n3,3\n";

fn descend(learning_rate: f64, max_iterations: usize) -> Job {
    let params = json!({"learning_rate": learning_rate, "max_iterations": max_iterations, "tolerance": 0, "initial": [0, 2]});
    Job::run(
        DIAGONAL,
        json!({"target": "y", "algorithm": "linear", "scaling": "none", "params": params}),
    )
}

#[test]
fn the_cost_is_the_textbook_one_and_the_path_is_the_history() {
    let job = descend(0.1, 20);
    for (slope, cost) in labelled(&job.figure("cost_curve"), "J").points() {
        assert!((cost - (slope - 1.0).powi(2) * 14.0 / 6.0).abs() < 1e-9, "J(0, {slope}) = {cost}");
    }
    for (slope, cost) in labelled(&job.figure("cost_curve"), "steps").points() {
        assert!(
            (cost - (slope - 1.0).powi(2) * 14.0 / 6.0).abs() < 1e-9,
            "a step is off the curve"
        );
    }
    let costs = job.history.iter().map(|point| point.cost);
    assert!(costs.eq(series(&job.figure("cost").layers[0].mark).y.iter().copied()));
    let contour = job.figure("cost_contour");
    let Mark::Contours { grid, .. } = &contour.layers[0].mark else { panic!("no contours") };
    let (intercept, slope) = (grid.x[5], grid.y[60]);
    let squares: f64 = [1.0, 2.0, 3.0].iter().map(|x| (intercept + slope * x - x).powi(2)).sum();
    assert!((grid.z[60][5] - squares / 6.0).abs() < 1e-9);
    let thetas = job.history.iter().map(|point| point.theta.as_ref().unwrap());
    assert_eq!(*labelled(&contour, "steps"), thetas.map(|theta| (theta[0], theta[1])).collect());
}

#[test]
fn a_diverged_job_shows_its_first_steps_around_the_minimum() {
    let job = descend(0.5, 5000);
    assert_eq!(job.outcome.as_ref().err().map(|problem| problem.code), Some(Code::Diverged));
    assert_eq!(job.draw_all(), ["cost", "cost_contour", "cost_surface", "cost_curve"]);
    let contour = job.figure("cost_contour");
    let (steps, [low, high]) = (labelled(&contour, "steps"), contour.y.range.unwrap());
    assert!(steps.y.len() >= 3 && steps.y.iter().all(|slope| (low..high).contains(slope)));
    assert!(low < 1.0 && 1.0 < high && high < 20.0, "{low} to {high}");
}

#[test]
fn the_penalty_keeps_its_strength_when_rows_are_sampled() {
    let csv = table("x,y", 10_000, |[x, noise, _]| format!("{x},{}", 3.0 * x + 0.1 * noise));
    let job =
        Job::run(&csv, json!({"target": "y", "algorithm": "linear", "params": {"lambda": 10_000}}));
    // With λ = m on a standardised feature, ridge halves the slope.
    let slope = labelled(&job.figure("cost_contour"), "minimum").y[0];
    assert!((slope - 1.5).abs() < 0.1, "{slope}");
    assert!(labelled(&job.figure("fit"), "rows").x.len() < 3000);
}

#[test]
fn each_level_gets_its_own_fitted_line() {
    let line = |x: f64, is_b: bool| 2.0 * x + if is_b { 5.0 } else { 0.0 };
    let csv = table("kind,x,y", 60, |[x, kind, _]| {
        format!("{},{x},{}", if kind > 0.0 { "b" } else { "a" }, line(x, kind > 0.0))
    });
    let fit = Job::run(&csv, json!({"target": "y", "algorithm": "linear"})).figure("fit");
    let drawn =
        fit.layers.iter().filter(|layer| matches!(layer.mark, Mark::Line(_) | Mark::Points(_)));
    assert_eq!(drawn.clone().count(), 4);
    for layer in drawn {
        assert!(
            series(&layer.mark)
                .points()
                .all(|(x, y)| (y - line(x, layer.group == Some(1))).abs() < 1e-8)
        );
    }
}

#[test]
fn regions_follow_the_threshold() {
    let csv = table("a,b,sold", 300, |[a, b, noise]| format!("{a},{b},{}", a + b + noise > 0.0));
    let job = Job::run(&csv, json!({"target": "sold", "algorithm": "logistic", "threshold": 0.8}));
    let [intercept, a, b] =
        [0, 1, 2].map(|term| job.outcome.as_ref().unwrap().report.coefficients[term].estimate);
    let Mark::Region(grid) = &job.figure("decision_boundary").layers[1].mark else {
        panic!("no region")
    };
    for (y, leads) in grid.y.iter().zip(&grid.z) {
        for (x, lead) in grid.x.iter().zip(leads) {
            assert_eq!(*lead > 0.0, intercept + a * x + b * y > 4f64.ln());
        }
    }
}

#[test]
fn an_ellipse_holds_95_percent_of_its_rows_also_when_projected() {
    let flat = table("a,b", 1500, |[a, b, _]| format!("{},{}", 100.0 + 30.0 * a, a + b));
    let deep = table("a,b,c", 1500, |[a, b, c]| format!("{},{},{}", 30.0 * a, a + b, b + c));
    for csv in [flat, deep] {
        let figure = Job::run(&csv, json!({"algorithm": "gaussian_mixture", "params": {"k": 1}}))
            .figure("clusters");
        let outline: Vec<_> = series(&figure.layers[1].mark).points().collect();
        let is_inside = |&(x, y): &(f64, f64)| {
            outline.windows(2).all(|edge| {
                (edge[1].0 - edge[0].0) * (y - edge[0].1)
                    > (edge[1].1 - edge[0].1) * (x - edge[0].0)
            })
        };
        let share =
            labelled(&figure, "cluster 0").points().filter(is_inside).count() as f64 / 1500.0;
        assert!((0.93..0.97).contains(&share), "{share}");
    }
}

#[test]
fn every_kind_of_model_draws_the_plots_that_it_lists() {
    let csv = table("a,b,huge,y,class", 90, |[a, b, noise]| {
        let class = ["low", "middle", "high"][usize::from(a + noise > -0.5) + usize::from(b > 0.5)];
        format!("{a},{b},{:e},{},{class}", noise * 1e100, a * a + b + noise)
    });
    let (one, two) = (json!(["a"]), json!(["a", "b"]));
    let cases = [
        (
            json!({"target": "y", "algorithm": "linear", "features": one, "search": {"degree": [1, 2]}, "learning_curve": true}),
            "fit predicted_vs_actual residuals coefficients search learning_curve",
        ),
        (
            json!({"target": "y", "algorithm": "linear", "search": {"learning_rate": [0.1, 100]}}),
            "search cost",
        ),
        (
            json!({"target": "huge", "algorithm": "forest", "features": ["class"], "params": {"trees": 5}}),
            "fit residuals",
        ),
        (
            json!({"target": "class", "algorithm": "logistic", "features": two}),
            "decision_boundary confusion importance roc precision_recall calibration coefficients cost",
        ),
        (json!({"target": "class", "algorithm": "svm", "features": two}), "decision_boundary"),
        (json!({"algorithm": "kmeans", "features": one}), "clusters search"),
        (
            json!({"algorithm": "gaussian_mixture", "params": {"k": 2, "covariance": "diagonal"}}),
            "clusters cost",
        ),
        (json!({"algorithm": "pca"}), "components explained_variance"),
        (json!({"algorithm": "ica", "features": two}), "components"),
    ];
    for (request, expected) in cases {
        let job = Job::run(&csv, request.clone());
        let names = job.draw_all();
        assert!(
            expected.split(' ').all(|name| names.contains(&name)),
            "{request}: {names:?} {:?}",
            job.outcome.err()
        );
    }
}

#[test]
fn a_large_search_stays_legible() {
    let csv = table("x,y", 30, |[x, noise, _]| format!("{x},{}", x + noise));
    let search = |search| {
        let params = json!({"solver": "gradient_descent", "max_iterations": 5});
        let request =
            json!({"target": "y", "algorithm": "linear", "params": params, "search": search});
        Job::run(&csv, request).figure("search")
    };
    let halvings = Vec::from_iter((0..20).map(|step| 0.5f64.powi(step)));
    let rates = search(json!({"learning_rate": halvings}));
    assert!(rates.layers.len() <= 8);
    assert!(rates.layers.iter().flat_map(|layer| &layer.label).any(|it| it.ends_with("(chosen)")));
    assert_eq!(search(json!({"lambda": halvings})).x.label, "λ, log scale");
    let grid = search(json!({"learning_rate": [0.1, 0.2], "lambda": [0, 1], "degree": [1, 2]}));
    assert!(grid.y.categories.contains(&"0.1 · 0 · 2".to_owned()), "{:?}", grid.y.categories);
    assert!(grid.caption.contains("learning rate, λ and degree"), "{}", grid.caption);
}

#[test]
fn names_stay_text() {
    let csv = table("<script>&面积\u{1},y", 20, |[x, noise, _]| format!("{x},{}", x + noise));
    let job = Job::run(&csv, json!({"target": "y", "algorithm": "linear"}));
    for name in ["fit", "coefficients", "cost_surface"] {
        let picture = svg::render(&job.figure(name), svg::DEFAULT_WIDTH);
        assert!(picture.contains("&lt;script&gt;&amp;面积"), "{name}");
        assert!(!picture.contains("<script") && !picture.contains('\u{1}'), "{name}");
    }
}

#[test]
fn a_number_is_not_taken_for_a_level_or_a_word_by_its_name() {
    let csv = table("a:b,c=d,y", 20, |[a, c, noise]| format!("{a},{c},{}", a + c + noise));
    let job = Job::run(&csv, json!({"target": "y", "algorithm": "linear"}));
    let caption = job.figure("coefficients").caption;
    assert_eq!(caption, "The effect of one standard deviation more, with 95% intervals.");
}

#[test]
fn a_refusal_says_which_plots_there_are() {
    let job = descend(0.1, 3);
    let detail = |name| job.subject().figure(name).unwrap_err().detail;
    assert!(detail("roc").starts_with("The plot `roc` does not apply. Those here are `fit`"));
    assert!(detail("residual").ends_with("Did you mean `residuals`?"));
}
