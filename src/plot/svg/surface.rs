//! A height over two axes, seen from above one corner.

use super::{
    canvas::{Canvas, Font, MARGIN, PathData, Pixel},
    frame::usual_height,
    marks,
    palette::{MUTED, PAPER, RULE, colour},
    ruler::Ruler,
    text,
};
use crate::plot::{
    figure::{Axis, Figure, ValueGrid},
    spacing::extent,
};

/// The side of the box in the rulers' units, which sets how many ticks it gets.
const SIDE: f64 = 100.0;

/// The nearest corner of the floor is (0, 0); x runs from it to the right and y to the left.
struct Camera {
    nearest: Pixel,
    half_width: f64,
    height: f64,
}

impl Camera {
    fn place(&self, [x, y, z]: [f64; 3]) -> Pixel {
        let across = self.half_width * (x - y) / SIDE;
        let up = self.height * (0.24 * (x + y) + 0.52 * z) / SIDE;
        (self.nearest.0 + across, self.nearest.1 - up)
    }

    fn path(&self, corners: impl IntoIterator<Item = [f64; 3]>) -> PathData {
        PathData::through(corners.into_iter().map(|corner| self.place(corner)))
    }
}

/// Draws the surface and its path below `top`, and returns where they end.
pub fn draw(
    canvas: &mut Canvas,
    figure: &Figure,
    (label, grid, path): (&str, &ValueGrid, &[[f64; 3]]),
    width: f64,
    top: f64,
) -> f64 {
    let height = usual_height(width) + 14.0;
    let (left, right) = (MARGIN + 62.0, width - MARGIN - 30.0);
    let view = Camera {
        nearest: ((left + right) / 2.0, top + height),
        half_width: (right - left) / 2.0,
        height,
    };
    let heights = extent(grid.z.iter().flatten().copied()).unwrap_or_default();
    let z_axis = Axis::linear(label).within(heights);
    let [flips_x, flips_y] = viewpoint(grid, path);
    let rulers = [(&figure.x, flips_x), (&figure.y, flips_y), (&z_axis, false)]
        .map(|(axis, flips)| Ruler::new(axis, [], if flips { [SIDE, 0.0] } else { [0.0, SIDE] }));
    let in_box = |point: [f64; 3]| [0, 1, 2].map(|axis| rulers[axis].place(point[axis]));

    draw_box(canvas, &view, &rulers);

    // Far tiles first, so that near ones cover them.
    let mut tiles: Vec<(usize, usize)> =
        (1..grid.y.len()).flat_map(|j| (1..grid.x.len()).map(move |i| (i, j))).collect();
    let depth = |&(i, j): &(usize, usize)| rulers[0].place(grid.x[i]) + rulers[1].place(grid.y[j]);
    tiles.sort_by(|a, b| depth(b).total_cmp(&depth(a)));
    for (i, j) in tiles {
        let corners = [(i - 1, j - 1), (i, j - 1), (i, j), (i - 1, j), (i - 1, j - 1)];
        let corners = corners.map(|(i, j)| in_box([grid.x[i], grid.y[j], grid.z[j][i]]));
        let (tile, level) = (view.path(corners), (corners[0][2] + corners[2][2]) / (2.0 * SIDE));
        canvas.fill(&tile, PAPER, 0.7);
        canvas.tile(&tile, colour(Some(0)), 0.08 + 0.55 * level.max(0.0).sqrt());
    }

    let inside = |point: &[f64; 3]| point.iter().all(|place| (-1.0..=SIDE + 1.0).contains(place));
    let steps = path.iter().map(|point| in_box(*point)).take_while(inside);
    marks::steps(canvas, &steps.map(|point| view.place(point)).collect::<Vec<_>>(), Some(1));
    top + height + 28.0
}

/// Whether the corner to look from is at the high end of x, and of y. A low corner gives a view along
/// a valley, and one far from the path's start shows the wall that the path comes down.
fn viewpoint(grid: &ValueGrid, path: &[[f64; 3]]) -> [bool; 2] {
    let end = |is_high: bool, nodes: &[f64]| if is_high { nodes.len() - 1 } else { 0 };
    let is_start_high = |axis: usize, nodes: &[f64]| {
        path.first().is_none_or(|start| start[axis] > nodes[nodes.len() / 2])
    };
    let start = [is_start_high(0, &grid.x), is_start_high(1, &grid.y)];
    let obstruction = |&[x, y]: &[bool; 2]| {
        let shared_sides = f64::from(x == start[0]) + f64::from(y == start[1]);
        grid.z[end(y, &grid.y)][end(x, &grid.x)] * (1.0 + 0.2 * shared_sides)
    };
    let corners = [[false, false], [true, false], [false, true], [true, true]].into_iter();
    corners.min_by(|a, b| obstruction(a).total_cmp(&obstruction(b))).unwrap_or_default()
}

/// The floor and the two far walls, with their ticks and labels.
fn draw_box(canvas: &mut Canvas, view: &Camera, [x, y, z]: &[Ruler<'_>; 3]) {
    let gap = SIDE / (view.half_width / 48.0).min(5.0);
    let mut rule = |corners: [[f64; 3]; 3], label: &str, (dx, dy): Pixel, font: Font| {
        canvas.stroke(&view.path(corners), RULE, 1.0);
        let start = view.place(corners[0]);
        canvas.text(label, (start.0 + dx, start.1 + dy), font);
    };
    for (value, label) in x.ticks(gap) {
        let at = x.place(value);
        rule([[at, 0.0, 0.0], [at, SIDE, 0.0], [at, SIDE, SIDE]], &label, (4.0, 11.0), Font::SMALL);
    }
    for (value, label) in y.ticks(gap) {
        let (at, font) = (y.place(value), Font::SMALL.ending());
        rule([[0.0, at, 0.0], [SIDE, at, 0.0], [SIDE, at, SIDE]], &label, (-4.0, 11.0), font);
    }
    for (value, label) in z.ticks(SIDE / 4.0) {
        let (at, font) = (z.place(value), Font::SMALL.ending());
        rule([[0.0, SIDE, at], [SIDE, SIDE, at], [SIDE, 0.0, at]], &label, (-6.0, -3.0), font);
    }
    let edges = [[0.0, SIDE, SIDE], [0.0, SIDE, 0.0], [0.0; 3], [SIDE, 0.0, 0.0]];
    canvas.stroke(&view.path(edges), MUTED, 1.0);

    let font = Font::LABEL.centred();
    let slope = (0.24 * view.height).atan2(view.half_width).to_degrees();
    for (ruler, middle, side) in
        [(x, [SIDE / 2.0, 0.0, 0.0], 1.0), (y, [0.0, SIDE / 2.0, 0.0], -1.0)]
    {
        let (across, down) = view.place(middle);
        let label = text::shortened(&ruler.axis.label, font.size, view.half_width * 1.1);
        canvas.text(&label, (across + side * 24.0, down + 36.0), font.turned(side * slope));
    }
    let middle = view.place([0.0, SIDE, SIDE / 2.0]).1;
    canvas.text(&z.axis.label, (MARGIN + 6.0, middle), font.turned(90.0));
}
