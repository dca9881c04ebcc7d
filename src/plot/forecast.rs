//! A series' history with its forecast, its backtests, and its trend and seasons.

use super::{
    Pending, Subject,
    figure::{Axis, Figure, Layer, Mark, Scale, Series},
    ready,
};
use crate::{
    learn::forecast::decompose,
    model::forecast::{FittedSeries, Forecasting},
    problem::Result,
};

const MOST_POINTS: usize = 2000;

/// The series that a plot shows.
struct Shown<'a> {
    model: Forecasting<'a>,
    one: &'a FittedSeries,
    target: String,
}

/// Makes a plot of the picked series, or else of the largest.
fn of_series<'a>(
    subject: Subject<'a>,
    draw: impl FnOnce(Shown<'a>) -> Result<Figure> + 'a,
) -> Option<Pending<'a>> {
    let trained = subject.of_task?;
    let model = trained.model.forecasting().ok()?;
    Some(Box::new(move || {
        let size = |one: &&FittedSeries| one.fit.path.iter().map(|it| it.abs()).sum::<f64>();
        let picked = model.pick(&model.own.series, subject.series)?;
        let one = picked
            .into_iter()
            .min_by(|a, b| size(b).total_cmp(&size(a)))
            .expect("a pick is never empty");
        draw(Shown { model, one, target: trained.label(model.names.target) })
    }))
}

impl Shown<'_> {
    fn line(&self, first: i64, values: impl IntoIterator<Item = f64>) -> Series {
        (first..).map(|period| self.model.names.calendar.label(period)).zip(values).collect()
    }

    /// The last `count` periods of the history. The line breaks at each gap.
    fn history(&self, count: usize) -> Vec<Layer> {
        let series = &self.one.series;
        let skipped = series.values.len().saturating_sub(count.min(MOST_POINTS));
        let (mut first, mut layers) = (series.start + skipped as i64, Vec::new());
        for run in series.values[skipped..].chunk_by(|a, b| a.is_nan() == b.is_nan()) {
            let mark = if run.len() == 1 { Mark::Points } else { Mark::Line };
            layers.extend(
                (!run[0].is_nan()).then(|| mark(self.line(first, run.iter().copied())).in_grey()),
            );
            first += run.len() as i64;
        }
        layers
            .pop()
            .map(|last| last.named("actual"))
            .into_iter()
            .for_each(|last| layers.push(last));
        layers
    }

    fn figure(&self, caption: &str, label: &str, layers: Vec<Layer>) -> Figure {
        let (names, key) = (self.model.names, &self.one.key);
        let caption = if key.is_empty() {
            caption.to_owned()
        } else {
            format!("{}. {caption}", key.join(" / "))
        };
        let scale = if names.calendar.has_dates() { Scale::Time } else { Scale::Count };
        Figure::new(caption, Axis::new(names.time_column(), scale), Axis::linear(label), layers)
    }
}

fn path_mark(points: Series) -> Mark {
    if points.x.len() <= 12 { Mark::Steps(points) } else { Mark::Line(points) }
}

pub(super) fn forecast(subject: Subject<'_>) -> Option<Pending<'_>> {
    of_series(subject, |shown| {
        let (own, series) = (shown.model.own, &shown.one.series);
        let setup = &own.combination.setup;
        let points = own.next_periods(shown.one, setup.horizon, Some(0.9))?;
        let [low, high] = [0, 1].map(|end| {
            shown.line(series.origin, points.iter().filter_map(|it| Some(it.interval?[end])))
        });
        let mut layers = vec![
            Mark::Area(low.points().chain(high.points().rev()).collect())
                .in_group(0)
                .named("90% interval"),
        ];
        layers.extend(shown.history((5 * setup.horizon).max(4 * setup.season()).max(40)));
        layers.push(
            path_mark(shown.line(series.origin, points.iter().map(|it| it.prediction)))
                .in_group(0)
                .named("forecast"),
        );
        let lacks_known = points.iter().any(|point| series.known_at(point.period).any(f64::is_nan));
        let note = if lacks_known {
            " Known columns that have no value yet are taken to be as they usually are."
        } else {
            ""
        };
        Ok(shown.figure(
            &format!("Nine periods in ten should fall inside the band.{note}"),
            &shown.target,
            layers,
        ))
    })
}

pub(super) fn backtests(subject: Subject<'_>) -> Option<Pending<'_>> {
    let paths = Some(&subject.of_task?.evidence.backtests).filter(|paths| !paths.is_empty())?;
    of_series(subject, move |shown| {
        let (position, series) = (shown.model.own.position(&shown.one.key), &shown.one.series);
        let mut own = Vec::from_iter(paths.iter().filter(|path| Some(path.series) == position));
        // A longer stretch would be too dense to compare the two lines.
        let reach = (6 * shown.model.own.combination.setup.horizon).clamp(120, MOST_POINTS);
        let recent = own.partition_point(|path| series.end() - path.origin <= reach as i64);
        own.truncate(recent.max(1));
        let tested =
            own.iter().map(|path| (series.end() - path.origin).max(0) as usize).max().unwrap_or(0);
        let mut layers = shown.history((3 * tested / 2).max(24));
        for (number, path) in own.iter().enumerate() {
            let layer =
                path_mark(shown.line(path.origin, path.forecast.iter().copied())).in_group(0);
            layers.push(if number == 0 { layer.named("forecast") } else { layer });
        }
        let caption = match own.is_empty() {
            true => {
                "No backtests are kept of a series that is short, has ended or is not among the largest."
            }
            false => "Each forecast knew only the periods before it.",
        };
        Ok(shown.figure(caption, &shown.target, layers))
    })
}

pub(super) fn trend(subject: Subject<'_>) -> Option<Pending<'_>> {
    of_series(subject, |shown| {
        let (series, setup) = (&shown.one.series, &shown.model.own.combination.setup);
        let (trend, skipped) =
            (decompose(series, setup).trend(), series.values.len().saturating_sub(MOST_POINTS));
        let mut layers = shown.history(MOST_POINTS);
        layers.push(
            Mark::Line(shown.line(series.start + skipped as i64, trend.into_iter().skip(skipped)))
                .in_group(0)
                .named("trend"),
        );
        Ok(shown.figure(
            "The trend is a moving average of the series without its seasons.",
            &shown.target,
            layers,
        ))
    })
}

pub(super) fn seasons(subject: Subject<'_>) -> Option<Pending<'_>> {
    seasons_apart(subject, false)
}

pub(super) fn short_seasons(subject: Subject<'_>) -> Option<Pending<'_>> {
    seasons_apart(subject, true)
}

/// Two cycles of the longest season, or of the longest that would be a blur beside that one.
fn seasons_apart(subject: Subject<'_>, are_short: bool) -> Option<Pending<'_>> {
    const MOST_CYCLES: f64 = 8.0;
    let setup = &subject.of_task?.model.forecasting().ok()?.own.combination.setup;
    let limit = setup.seasons.last()? / MOST_CYCLES;
    let is_shown = move |length: f64| (length < limit) == are_short;
    setup.seasons.iter().find(|&&length| is_shown(length))?;
    of_series(subject, move |shown| {
        let series = &shown.one.series;
        let mut parts = decompose(series, setup);
        parts.seasons.retain(|(length, _)| is_shown(*length));
        let longest = parts.seasons.last().map_or(0.0, |(length, _)| *length);
        let skipped = series.values.len().saturating_sub((2.0 * longest) as usize + 1);
        let layer = |(number, (length, effects)): (usize, &(f64, Vec<f64>))| {
            let shown_effects = effects[skipped..]
                .iter()
                .map(|&it| if parts.is_logarithmic { 100.0 * it.exp_m1() } else { it });
            let line = Mark::Line(shown.line(series.start + skipped as i64, shown_effects));
            line.in_group(number).named(format!("every {}", setup.calendar.season_name(*length)))
        };
        let unit = if parts.is_logarithmic { "% change" } else { "change" };
        let caption = match parts.seasons.is_empty() {
            true => "The series is too short to show such a season.",
            false => "How far each season has lately moved the series from its trend.",
        };
        let layers = parts.seasons.iter().enumerate().map(layer).collect();
        Ok(shown.figure(caption, &format!("{unit} in {}", shown.target), layers))
    })
}

pub(super) fn error_by_step(subject: Subject<'_>) -> Option<Pending<'_>> {
    let steps = Some(&subject.of_task?.report.forecast.as_ref()?.by_step)
        .filter(|steps| steps.len() > 1)?;
    let line = |is_baseline: bool| {
        let points = steps.iter().filter_map(|it| {
            Some((it.step as f64, if is_baseline { &it.baseline } else { &it.metrics }.mase?))
        });
        path_mark(points.collect())
    };
    ready(Figure::new(
        "The backtests' errors over all series. Lower is better.",
        Axis::new("periods ahead", Scale::Count),
        Axis::linear("MASE"),
        vec![
            line(true).in_grey().named("seasonal naive"),
            line(false).in_group(0).named("this model"),
        ],
    ))
}
