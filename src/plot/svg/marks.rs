//! Drawing each kind of mark, in a frame and in the legend.

use super::{
    canvas::{Canvas, Font, PathData, Pixel},
    isolines::outlines,
    palette::{INK, PAPER, colour},
    ruler::PlotArea,
    text,
};
use crate::plot::{
    figure::{Layer, Mark, Series, ValueGrid},
    number,
};

const AREA_OPACITY: f64 = 0.17;
const MOST_COLUMNS_WITH_ZEROS: usize = 8;

/// The points that the axes must take in. NaN asks nothing of an axis.
pub fn reach(mark: &Mark) -> Vec<(f64, f64)> {
    match mark {
        Mark::Line(series)
        | Mark::Steps(series)
        | Mark::Points(series)
        | Mark::Landmarks(series)
        | Mark::Area(series) => series.points().collect(),
        Mark::Bars(series) => series.points().chain([(0.0, f64::NAN)]).collect(),
        Mark::Intervals { low, high, .. } => {
            low.iter().chain(high).map(|x| (*x, f64::NAN)).collect()
        }
        _ => Vec::new(),
    }
}

/// How many loose points the mark has.
pub fn crowd(mark: &Mark) -> usize {
    if let Mark::Points(series) = mark { series.x.len() } else { 0 }
}

/// `crowd` counts the points of all layers: the more there are, the lighter each is drawn.
pub fn draw(canvas: &mut Canvas, frame: &PlotArea<'_>, layer: &Layer, crowd: usize) {
    let paint = colour(layer.group);
    let pixels =
        |series: &Series| series.points().map(|point| frame.place(point)).collect::<Vec<_>>();
    match &layer.mark {
        Mark::Line(series) => {
            let pixels = pixels(series);
            canvas.stroke(&PathData::through(pixels.iter().copied()), paint, line_width(&pixels));
        }
        Mark::Guide(series) => canvas.dash(&PathData::through(pixels(series)), paint),
        Mark::Steps(series) => steps(canvas, &pixels(series), layer.group),
        Mark::Points(series) => {
            let (radius, opacity) = match crowd {
                ..=40 => (4.0, 0.95),
                41..=400 => (3.2, 0.75),
                _ => (2.3, 0.6),
            };
            for pixel in pixels(series) {
                canvas.fill(&PathData::symbol(layer.group, pixel, radius), paint, opacity);
            }
        }
        Mark::Landmarks(series) => {
            pixels(series).into_iter().for_each(|pixel| cross(canvas, pixel))
        }
        Mark::Area(series) => canvas.fill(&PathData::through(pixels(series)), paint, AREA_OPACITY),
        Mark::Bars(series) => {
            let (zero, half) = (frame.x.place(0.0), (frame.y.lane() * 0.34).min(18.0));
            for (x, y) in pixels(series) {
                canvas.fill(&PathData::rectangle((zero, y - half), (x, y + half)), paint, 0.9);
            }
        }
        Mark::Intervals { y, low, high } => {
            let mut path = PathData::default();
            for ((y, low), high) in y.iter().zip(low).zip(high) {
                path.add([frame.place((*low, *y)), frame.place((*high, *y))]);
            }
            canvas.stroke(&path, paint, 2.0);
        }
        Mark::Cells { values, shades } => cells(canvas, frame, values, shades),
        Mark::Region(grid) => {
            let outline = outline(frame, grid, 0.0);
            canvas.fill(&outline, paint, AREA_OPACITY);
            canvas.stroke(&outline, colour(None), 1.0);
        }
        Mark::Contours { grid, levels } => {
            // Each level adds a veil over the higher ground, so the valley stays clearest.
            for level in levels {
                let outline = outline(frame, grid, *level);
                canvas.fill(&outline, paint, 0.03);
                canvas.stroke(&outline, paint, 0.7);
            }
        }
        Mark::Surface { .. } => {}
    }
}

/// The layer's sample in the legend, about 16 pixels wide.
pub fn swatch(canvas: &mut Canvas, layer: &Layer, (x, y): Pixel) {
    let (paint, line) = (colour(layer.group), PathData::through([(x - 7.0, y), (x + 7.0, y)]));
    match layer.mark {
        Mark::Guide(_) => canvas.dash(&line, paint),
        Mark::Points(_) => canvas.fill(&PathData::symbol(layer.group, (x, y), 4.0), paint, 1.0),
        Mark::Landmarks(_) => cross(canvas, (x, y)),
        Mark::Area(_) => {
            let patch = PathData::rectangle((x - 7.0, y - 5.0), (x + 7.0, y + 5.0));
            canvas.fill(&patch, paint, AREA_OPACITY);
        }
        _ => canvas.stroke(&line, paint, 2.5),
    }
    if let Mark::Steps(_) | Mark::Surface { .. } = layer.mark {
        canvas.fill(&PathData::symbol(layer.group, (x, y), 3.5), paint, 1.0);
    }
}

/// A line with a dot at each point, but for dots that would run together.
pub fn steps(canvas: &mut Canvas, pixels: &[Pixel], group: Option<usize>) {
    canvas.stroke(&PathData::through(pixels.iter().copied()), colour(group), 1.8);
    let mut last = (f64::INFINITY, 0.0);
    for &(x, y) in pixels {
        if (x - last.0).hypot(y - last.1) >= 9.0 {
            canvas.fill(&PathData::symbol(group, (x, y), 3.2), colour(group), 1.0);
            last = (x, y);
        }
    }
}

/// A line that zigzags, such as a sound wave, is a blot unless it is thin.
fn line_width(pixels: &[Pixel]) -> f64 {
    let turns = |three: &&[Pixel]| (three[1].1 - three[0].1) * (three[2].1 - three[1].1) < -4.0;
    if pixels.windows(3).filter(turns).count() > 60 { 0.8 } else { 2.0 }
}

fn cross(canvas: &mut Canvas, (x, y): Pixel) {
    let mut path = PathData::through([(x - 4.0, y - 4.0), (x + 4.0, y + 4.0)]);
    path.add([(x - 4.0, y + 4.0), (x + 4.0, y - 4.0)]);
    canvas.stroke(&path, PAPER, 5.0);
    canvas.stroke(&path, INK, 2.2);
}

fn outline(frame: &PlotArea<'_>, grid: &ValueGrid, level: f64) -> PathData {
    let mut path = PathData::default();
    for points in outlines(grid, level) {
        path.add(points.into_iter().map(|point| frame.place(point)));
    }
    path
}

fn cells(canvas: &mut Canvas, frame: &PlotArea<'_>, values: &[Vec<f64>], shades: &[Vec<f64>]) {
    let (across, down) = (frame.x.lane() / 2.0 - 1.0, frame.y.lane() / 2.0 - 1.0);
    let mut font = Font::LABEL.centred();
    font.size = (across.min(down) * 0.7).clamp(10.0, 15.0).round();
    let label = |value: &f64| number::short((value * 100.0).round() / 100.0, 3);
    let fits = |value: &f64| text::width(&label(value), font.size) <= 2.0 * across + 4.0;
    let has_room = values.iter().flatten().all(fits);
    for (row, (values, shades)) in values.iter().zip(shades).enumerate() {
        for (column, (value, shade)) in values.iter().zip(shades).enumerate() {
            let (x, y) = frame.place((column as f64, row as f64));
            let cell = PathData::rectangle((x - across, y - down), (x + across, y + down));
            // The deepest shade still leaves the ink readable, in light and in dark.
            canvas.fill(&cell, colour(Some(usize::from(*shade < 0.0))), 0.04 + 0.52 * shade.abs());
            // In a large table, zeros would hide the few cells that matter.
            if has_room && (*value != 0.0 || values.len() <= MOST_COLUMNS_WITH_ZEROS) {
                canvas.text(&label(value), (x, y), font);
            }
        }
    }
}
