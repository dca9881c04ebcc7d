//! The two axes around a flat plot.

use super::{
    canvas::{Canvas, Font, MARGIN, PathData},
    marks,
    palette::{MUTED, RULE},
    ruler::{PlotArea, Ruler},
    text,
};
use crate::plot::figure::{Figure, Mark, Scale};

/// Pixels between ticks.
const ACROSS: f64 = 68.0;
const DOWN: f64 = 48.0;

/// Draws the axes and the layers below `top`, and returns where they end.
pub fn draw(canvas: &mut Canvas, figure: &Figure, width: f64, top: f64) -> f64 {
    let in_rows = figure.y.scale == Scale::Category;
    let is_table = figure.layers.iter().any(|layer| matches!(layer.mark, Mark::Cells { .. }));
    let mut height = usual_height(width);
    if in_rows {
        let rows = figure.y.categories.len() as f64;
        height = height.min(rows * 130.0).max(rows * 19.0);
    }
    let bottom = top + height;
    let (xs, ys): (Vec<f64>, Vec<f64>) =
        figure.layers.iter().flat_map(|layer| marks::reach(&layer.mark)).unzip();

    let y = Ruler::new(&figure.y, ys, if in_rows { [top, bottom] } else { [bottom, top] });
    let y_ticks = y.ticks(if in_rows { 1.0 } else { DOWN });
    let tick_room = widest(&y_ticks).min(width * 0.36);
    let label_room = if figure.y.label.is_empty() { 0.0 } else { 22.0 };
    let (left, right) = (MARGIN + label_room + tick_room + 8.0, width - MARGIN - 4.0);
    let frame = PlotArea { x: Ruler::new(&figure.x, xs, [left, right]), y };

    let mut rules = PathData::default();
    for (value, label) in &y_ticks {
        let y = frame.y.place(*value);
        rules.add([(left, y), (right, y)]);
        let label = text::shortened(label, Font::SMALL.size, tick_room);
        canvas.text(&label, (left - 8.0, y), tick_font(&frame.y).ending());
    }
    let ticks_end = draw_x_ticks(canvas, &frame.x, &mut rules, [top, bottom], width);
    if !is_table {
        canvas.stroke(&rules, RULE, 1.0);
        canvas.stroke(&PathData::through([(left, bottom), (right, bottom)]), MUTED, 1.0);
    }
    canvas.clipped((left, top), (right, bottom), |canvas| {
        let crowd = figure.layers.iter().map(|layer| marks::crowd(&layer.mark)).sum();
        figure.layers.iter().for_each(|layer| marks::draw(canvas, &frame, layer, crowd));
    });

    let font = Font::LABEL.centred();
    let y_label = text::shortened(&figure.y.label, font.size, height + 8.0);
    canvas.text(&y_label, (MARGIN + 6.0, top + height / 2.0), font.turned(90.0));
    let x_label = text::shortened(&figure.x.label, font.size, width - 2.0 * MARGIN);
    let middle =
        ((left + right) / 2.0).min(width - MARGIN - text::width(&x_label, font.size) / 2.0);
    canvas.text(&x_label, (middle, ticks_end + 12.0), font);
    ticks_end + 20.0
}

pub fn usual_height(width: f64) -> f64 {
    (width * 0.52).clamp(220.0, 420.0).round()
}

/// Returns where the labels end.
fn draw_x_ticks(
    canvas: &mut Canvas,
    x: &Ruler<'_>,
    rules: &mut PathData,
    [top, bottom]: [f64; 2],
    width: f64,
) -> f64 {
    let font = tick_font(x);
    let mut ticks = x.ticks(if x.axis.scale == Scale::Category { 15.0 } else { ACROSS });
    if x.axis.scale != Scale::Category && widest(&ticks) > ACROSS * 0.7 {
        ticks = x.ticks(widest(&ticks) * 1.5);
    }
    let slanted = x.axis.scale == Scale::Category && widest(&ticks) + 4.0 > x.lane();
    let room = widest(&ticks).min(100.0);
    for (value, label) in &ticks {
        let place = x.place(*value);
        rules.add([(place, top), (place, bottom)]);
        if slanted {
            let label = text::shortened(label, font.size, room);
            canvas.text(&label, (place + 2.0, bottom + 9.0), font.ending().turned(45.0));
        } else {
            let place = place.min(width - text::width(label, font.size) / 2.0);
            canvas.text(label, (place, bottom + 14.0), font.centred());
        }
    }
    bottom + 22.0 + if slanted { room * 0.66 } else { 0.0 }
}

/// Names are the point of a category axis; numbers only serve the marks.
fn tick_font(ruler: &Ruler<'_>) -> Font {
    let mut font = Font::SMALL;
    if ruler.axis.scale == Scale::Category {
        font.colour = Font::LABEL.colour;
    }
    font
}

fn widest(ticks: &[(f64, String)]) -> f64 {
    ticks.iter().map(|(_, label)| text::width(label, Font::SMALL.size)).fold(0.0, f64::max)
}
