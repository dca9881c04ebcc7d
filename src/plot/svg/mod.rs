//! Draws any [`Figure`] as SVG that stands alone, in light and dark.

mod canvas;
mod frame;
mod isolines;
mod marks;
mod palette;
mod ruler;
mod surface;
mod text;

use std::ops::RangeInclusive;

use canvas::{Canvas, Font, MARGIN};
pub use palette::STYLE;

use super::figure::{Figure, Layer, Mark};

/// The widths, in pixels, that a figure can be laid out for. Text is the same size in all.
pub const WIDTHS: RangeInclusive<u32> = 280..=2000;
pub const DEFAULT_WIDTH: u32 = 640;

const LINE_HEIGHT: f64 = 17.0;
const MOST_LEGEND_ENTRIES: usize = 24;

pub fn render(figure: &Figure, width: u32) -> String {
    let (mut canvas, width) = (Canvas::default(), f64::from(width));
    let room = width - 2.0 * MARGIN;
    canvas.text(
        &text::shortened(&figure.title, Font::TITLE.size, room),
        (MARGIN, 24.0),
        Font::TITLE,
    );
    let top = legend(&mut canvas, &figure.layers, width, 36.0) + 10.0;
    let mut end = match &figure.layers[..] {
        [Layer { mark: Mark::Surface { label, grid, path }, .. }] => {
            surface::draw(&mut canvas, figure, (label, grid, path), width, top)
        }
        _ => frame::draw(&mut canvas, figure, width, top),
    };
    for line in text::wrapped(&figure.caption, Font::SMALL.size, room) {
        end += LINE_HEIGHT;
        canvas.text(&line, (MARGIN, end), Font::SMALL);
    }
    canvas.finish(&figure.title, &figure.caption, width, end + MARGIN + 4.0)
}

/// Lays the labelled layers out in lines below `top`, and returns where they end.
fn legend(canvas: &mut Canvas, layers: &[Layer], width: f64, top: f64) -> f64 {
    let entries: Vec<_> =
        layers.iter().filter_map(|layer| Some((layer, layer.label.as_ref()?))).collect();
    let (mut x, mut bottom) = (f64::INFINITY, top);
    for (index, (layer, label)) in entries.iter().enumerate().take(MOST_LEGEND_ENTRIES + 1) {
        let label = match index {
            MOST_LEGEND_ENTRIES if entries.len() > index + 1 => {
                format!("and {} more", entries.len() - index)
            }
            _ => text::shortened(label, Font::LABEL.size, 220.0),
        };
        let length = 21.0 + text::width(&label, Font::LABEL.size);
        if x + length > width - MARGIN {
            (x, bottom) = (MARGIN, bottom + LINE_HEIGHT + 2.0);
        }
        marks::swatch(canvas, layer, (x + 8.0, bottom - 8.0));
        canvas.text(&label, (x + 21.0, bottom - 8.0), Font::LABEL);
        x += length + 18.0;
    }
    bottom
}
