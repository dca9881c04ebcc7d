//! A model's live predictions: by day, and bin by bin against training.

use std::collections::{BTreeMap, BTreeSet};

use super::figure::{Axis, Figure, Layer, Mark, Scale, Series};
use crate::{
    monitor::{Day, DayReport, Histogram, Monitoring},
    problem::{Code, Problem, Result, did_you_mean},
    train::{NOTABLE_PSI, Scores},
};

/// As many as there are colours to tell apart.
const MOST_LINES: usize = 6;
const MOST_BINS: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MonitoringPlot {
    Volume,
    Drift,
    Score,
    Predictions,
    Input,
}

const PLOTS: [(&str, MonitoringPlot); 5] = [
    ("volume", MonitoringPlot::Volume),
    ("drift", MonitoringPlot::Drift),
    ("score", MonitoringPlot::Score),
    ("predictions", MonitoringPlot::Predictions),
    ("input", MonitoringPlot::Input),
];

impl MonitoringPlot {
    pub fn named(name: &str) -> Result<Self> {
        let (found, names) =
            (PLOTS.iter().find(|(known, _)| *known == name), PLOTS.map(|(name, _)| name));
        found.map(|&(_, plot)| plot).ok_or_else(|| {
            let (all, nearest) = (names.join("`, `"), did_you_mean(name, names));
            Problem::new(
                Code::NotFound,
                format!("There is no plot `{name}`. Those here are `{all}`.{nearest}"),
            )
        })
    }

    pub fn needs_scores(self) -> bool {
        self == Self::Score
    }

    /// `column` is the input to show; by default the one that has changed most.
    pub fn figure(self, report: &Monitoring, column: Option<&str>) -> Result<Figure> {
        let inputs = &report.histograms.inputs;
        if let Some(column) =
            column.filter(|&it| inputs.first().is_some_and(|first| first.column != it))
        {
            let names = report.drift.iter().map(|drift| &*drift.column);
            return Err(Problem::unknown_column(column, names).in_field("column"));
        }
        let (title, figure) = match self {
            Self::Volume => ("Predictions by day", Some(volume(report))),
            Self::Drift => ("Drift by day", drift(report)),
            Self::Score => ("Live score", score(report)),
            Self::Predictions => (
                "Predictions, live and in training",
                report.histograms.prediction.as_ref().map(histogram),
            ),
            Self::Input => ("An input, live and in training", inputs.first().map(histogram)),
        };
        let lacking = if self == Self::Score {
            "outcomes to score"
        } else {
            "predictions that it could show"
        };
        let refusal = || {
            Problem::new(
                Code::NotFound,
                format!("This plot is empty: these days have no {lacking}."),
            )
        };
        Ok(Figure { title: title.to_owned(), ..figure.ok_or_else(refusal)? })
    }
}

/// From the day before the first that has anything, and at least a week.
fn first_shown(report: &Monitoring) -> Day {
    let first = report.days.first().map_or(report.last_day, |first| first.day.before(1));
    // Outcomes may be for days before the report's first.
    let earliest = report.days.first().map_or(report.first_day, |it| it.day.min(report.first_day));
    first.min(report.last_day.before(6)).max(earliest)
}

fn day_axis(report: &Monitoring) -> Axis {
    let margin = Day(1).seconds() / 2.0;
    let range = [first_shown(report).seconds() - margin, report.last_day.seconds() + margin];
    Axis::new("day (UTC)", Scale::Time).within(range)
}

fn from_zero(axis: Axis, layers: &[Layer], least_top: f64) -> Axis {
    let heights = layers.iter().flat_map(|layer| match &layer.mark {
        Mark::Steps(series) | Mark::Guide(series) => &series.y[..],
        _ => &[],
    });
    axis.within([0.0, 1.08 * heights.fold(least_top, |top, &height| top.max(height))])
}

fn level(report: &Monitoring, height: f64) -> Mark {
    Mark::Guide(day_axis(report).range.into_iter().flatten().map(|time| (time, height)).collect())
}

/// The newest versions that have such days.
fn newest_versions(report: &Monitoring, is_shown: impl Fn(&DayReport) -> bool) -> Vec<u64> {
    let versions =
        BTreeSet::from_iter(report.days.iter().filter(|day| is_shown(day)).map(|day| day.version));
    versions.into_iter().rev().take(MOST_LINES).collect()
}

fn by_day(report: &Monitoring, version: u64, value: impl Fn(&DayReport) -> Option<f64>) -> Mark {
    let own = report.days.iter().filter(|day| day.version == version);
    Mark::Steps(own.filter_map(|day| Some((day.day.seconds(), value(day)?))).collect())
}

fn volume(report: &Monitoring) -> Figure {
    // A day without any is a zero, and not a gap that the line would pass over.
    let total = |count: fn(&DayReport) -> u64| {
        let mut days = BTreeMap::from_iter(
            (first_shown(report).0..=report.last_day.0).map(|day| (Day(day), 0)),
        );
        report.days.iter().for_each(|day| *days.entry(day.day).or_default() += count(day));
        Mark::Steps(days.into_iter().map(|(day, count)| (day.seconds(), count as f64)).collect())
    };
    let mut layers = vec![total(|day| day.predictions).in_group(0).named("rows predicted")];
    layers.extend(
        (report.outcomes > 0)
            .then(|| total(|day| day.outcomes).in_group(2).named("with an outcome")),
    );
    layers.extend(
        (report.errors > 0).then(|| total(|day| day.errors).in_group(4).named("failed requests")),
    );
    let y = from_zero(Axis::new("count", Scale::Count), &layers, 1.0);
    Figure::new("Today's count is not complete yet.", day_axis(report), y, layers)
}

fn drift(report: &Monitoring) -> Option<Figure> {
    report.drift.first()?;
    let line = |(group, column): (usize, &str)| {
        let psi =
            |day: &DayReport| day.drift.iter().find(|it| it.column == column).map(|it| it.psi);
        by_day(report, report.version, psi).in_group(group).named(column)
    };
    let columns = report.drift.iter().take(MOST_LINES).map(|drift| &*drift.column);
    let mut layers = vec![level(report, NOTABLE_PSI).in_grey().named("notable")];
    layers.extend(columns.enumerate().map(line));
    let caption = format!(
        "How far version {}'s most changed inputs are from training. A day with few rows is above the line by chance.",
        report.version
    );
    let y = from_zero(Axis::linear("population stability index"), &layers, 0.0);
    Some(Figure::new(caption, day_axis(report), y, layers))
}

fn score(report: &Monitoring) -> Option<Figure> {
    let sample = report.days.iter().rev().find_map(|day| day.metrics.as_ref())?;
    let (label, figure): (_, fn(&Scores) -> Option<f64>) = match sample {
        Scores { log_loss: Some(_), .. } => ("log loss", |scores| scores.log_loss),
        Scores { loss, rmse, .. } if loss.is_none() || loss == rmse => {
            ("RMSE", |scores| scores.rmse)
        }
        _ => ("loss", |scores| scores.loss),
    };
    let validated = report.validation.as_ref().and_then(figure);
    let guide = validated.map(|loss| {
        level(report, loss).in_grey().named(format!("version {} in validation", report.version))
    });
    let line = |(group, version): (usize, u64)| {
        by_day(report, version, |day| figure(day.metrics.as_ref()?))
            .in_group(group)
            .named(format!("version {version}"))
    };
    let lines =
        newest_versions(report, |day| day.metrics.is_some()).into_iter().enumerate().map(line);
    let layers = Vec::from_iter(guide.into_iter().chain(lines));
    let y = from_zero(Axis::linear(label), &layers, 1e-12);
    let caption =
        "Each day's predictions against the outcomes that have arrived for them. Lower is better.";
    Some(Figure::new(caption, day_axis(report), y, layers))
}

fn histogram(histogram: &Histogram) -> Figure {
    let mut bins = Vec::from_iter(&histogram.bins);
    let mut caption = format!("The share of rows in each bin of {}.", histogram.column);
    if bins.len() > MOST_BINS {
        let change = |bin: &&crate::monitor::HistogramBin| {
            (bin.share - bin.training_share.unwrap_or(0.0)).abs()
        };
        bins.sort_by(|a, b| change(b).total_cmp(&change(a)));
        bins.truncate(MOST_BINS);
        caption += &format!(" Only the {MOST_BINS} that changed most are shown.");
    }
    let rows = || bins.iter().zip((0..).map(f64::from));
    let live: Series = rows().map(|(bin, row)| (100.0 * bin.share, row)).collect();
    let training: Series =
        rows().filter_map(|(bin, row)| Some((100.0 * bin.training_share?, row))).collect();
    let mut layers = vec![Mark::Bars(live).in_group(0).named("live")];
    layers.extend(
        (!training.x.is_empty()).then(|| Mark::Points(training).in_group(1).named("training")),
    );
    let labels = bins.iter().map(|bin| bin.label.clone()).collect();
    Figure::new(caption, Axis::linear("share of rows (%)"), Axis::of_categories("", labels), layers)
}
