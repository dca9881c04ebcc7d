//! How well a classifier tells its classes apart.

use super::{
    Pending, Subject, TrainedRef,
    figure::{Axis, Figure, Layer, Mark, Series},
    ready,
};
use crate::train::{ClassCurves, ClassScores, Scores};

/// More classes than these are unreadable in one plot, so only the commonest are shown.
/// As many as there are colours.
const MOST_CURVES: usize = 8;
const MOST_CONFUSED: usize = 20;

impl<'a> TrainedRef<'a> {
    fn scores(self) -> &'a Scores {
        self.report.metrics.validation.as_ref().unwrap_or(&self.report.metrics.train)
    }

    /// The positions of up to `most` classes, in order, and a sentence if some are left out.
    fn commonest(self, most: usize) -> (Vec<usize>, String) {
        let shares = self.model.goal.baseline();
        let mut classes: Vec<usize> = (0..shares.len()).collect();
        if classes.len() <= most {
            return (classes, String::new());
        }
        classes.sort_by(|a, b| shares[*b].total_cmp(&shares[*a]));
        classes.truncate(most);
        classes.sort_unstable();
        (classes, format!(" The {most} commonest of {} classes are shown.", shares.len()))
    }
}

pub(super) fn confusion(subject: Subject<'_>) -> Option<Pending<'_>> {
    let trained = subject.trained?;
    let (counts, all_names, target) =
        (&trained.scores().confusion, trained.class_names(), trained.model.target()?);
    if all_names.is_empty() || counts.len() != all_names.len() {
        return None;
    }
    let (classes, note) = trained.commonest(MOST_CONFUSED);
    let (mut values, mut shades) = (Vec::new(), Vec::new());
    for &actual in &classes {
        let total: f64 = counts[actual].iter().map(|count| *count as f64).sum();
        let row: Vec<f64> =
            classes.iter().filter_map(|&class| Some(*counts[actual].get(class)? as f64)).collect();
        // Mistakes take the other colour.
        let shade = |(count, &class): (&f64, &usize)| if class == actual { *count } else { 0.0 - count } / total.max(1.0);
        shades.push(row.iter().zip(&classes).map(shade).collect());
        values.push(row);
    }
    let names: Vec<String> = classes.iter().map(|&class| all_names[class].clone()).collect();
    let source = match trained.report.metrics.validation {
        Some(_) => "rows that the fit had not seen",
        None => "training rows",
    };
    ready(Figure::new(
        format!("Counts of {source}. Those on the diagonal are right.{note}"),
        Axis::of_categories(format!("predicted {target}"), names.clone()),
        Axis::of_categories(format!("actual {target}"), names),
        vec![Mark::Cells { values, shades }.in_grey()],
    ))
}

/// One kind of curve for each class, on the unit square.
struct Curves {
    axes: [&'static str; 2],
    reading: &'static str,
    mark: fn(&ClassCurves) -> Mark,
    thresholds: fn(&ClassCurves) -> Vec<Option<f64>>,
    area: fn(&ClassScores) -> Option<f64>,
}

impl Curves {
    fn figure(self, trained: TrainedRef<'_>, guide: Option<Layer>) -> Option<Pending<'_>> {
        let (names, (classes, note)) = (trained.class_names(), trained.commonest(MOST_CURVES));
        let shown = trained.evidence.curves.iter().filter(|curves| classes.contains(&curves.class));
        let layer = |curves: &ClassCurves| {
            let name = match names.len() {
                2 => format!(
                    "{} = {}",
                    trained.model.target().unwrap_or_default(),
                    names[curves.class]
                ),
                _ => names[curves.class].clone(),
            };
            let label = match trained.scores().per_class.get(curves.class).and_then(self.area) {
                Some(area) => format!("{name} (area {area:.3})"),
                None => name,
            };
            let place = classes.iter().position(|class| *class == curves.class);
            let group = place.filter(|_| names.len() > 2).unwrap_or(0);
            let layer = (self.mark)(curves).in_group(group).named(label);
            Layer { thresholds: (self.thresholds)(curves), ..layer }
        };
        let mut layers: Vec<Layer> = shown.map(layer).collect();
        layers.first()?;
        layers.extend(guide);
        let each = if names.len() > 2 { "Each class is set against the rest. " } else { "" };
        let [x, y] = self.axes.map(|label| Axis::linear(label).within([-0.02, 1.02]));
        ready(Figure::new(
            format!("{} {each}{}{note}", self.reading, trained.scored_rows()),
            x,
            y,
            layers,
        ))
    }
}

pub(super) fn series(points: &[[f64; 2]]) -> Series {
    points.iter().map(|&[x, y]| (x, y)).collect()
}

pub(super) fn guide(label: &str, [from, to]: [f64; 2]) -> Layer {
    Mark::Guide(series(&[[0.0, from], [1.0, to]])).in_grey().named(label)
}

pub(super) fn roc(subject: Subject<'_>) -> Option<Pending<'_>> {
    let curves = Curves {
        axes: ["false positive rate", "true positive rate"],
        reading: "The nearer to the top left, the better.",
        mark: |curves| Mark::Line(series(&curves.roc)),
        thresholds: |curves| {
            let origin = curves.thresholds.first().map(|_| None);
            origin.into_iter().chain(curves.thresholds.iter().copied().map(Some)).collect()
        },
        area: |scores| scores.auc,
    };
    curves.figure(subject.trained?, Some(guide("chance", [0.0, 1.0])))
}

pub(super) fn precision_recall(subject: Subject<'_>) -> Option<Pending<'_>> {
    let trained = subject.trained?;
    let classes = trained.model.goal.classes()?;
    let curves = Curves {
        axes: ["recall", "precision"],
        reading: "The nearer to the top right, the better.",
        mark: |curves| Mark::Line(series(&curves.precision_recall)),
        thresholds: |curves| curves.thresholds.iter().copied().map(Some).collect(),
        area: |scores| scores.pr_auc,
    };
    curves
        .figure(trained, classes.positive.map(|class| guide("chance", [classes.shares[class]; 2])))
}

pub(super) fn calibration(subject: Subject<'_>) -> Option<Pending<'_>> {
    let curves = Curves {
        axes: ["predicted probability", "observed share"],
        reading: "On the dashed line, probabilities mean what they say.",
        mark: |curves| Mark::Steps(series(&curves.calibration)),
        thresholds: |_| Vec::new(),
        area: |_| None,
    };
    curves.figure(subject.trained?, Some(guide("ideal", [0.0, 1.0])))
}
