//! The few SVG elements that plots are made of. All users' text goes through [`Canvas::text`].

use std::fmt::{self, Write};

use super::{
    palette::{INK, MUTED, PAPER, STYLE},
    text::escaped,
};

/// The pixels left empty around a figure.
pub const MARGIN: f64 = 16.0;

/// A place in pixels, from the top left.
pub type Pixel = (f64, f64);

#[derive(Clone, Copy)]
pub struct Font {
    pub size: f64,
    pub colour: &'static str,
    weight: u16,
    anchor: &'static str,
    /// Degrees anticlockwise.
    turn: f64,
}

impl Font {
    pub const SMALL: Self =
        Self { size: 12.0, colour: MUTED, weight: 400, anchor: "start", turn: 0.0 };
    pub const LABEL: Self = Self { size: 12.5, colour: INK, ..Self::SMALL };
    pub const TITLE: Self = Self { size: 15.0, weight: 600, ..Self::LABEL };

    pub fn centred(self) -> Self {
        Self { anchor: "middle", ..self }
    }

    pub fn ending(self) -> Self {
        Self { anchor: "end", ..self }
    }

    pub fn turned(self, turn: f64) -> Self {
        Self { turn, ..self }
    }
}

/// The `d` attribute of a path.
#[derive(Default)]
pub struct PathData(String);

impl PathData {
    pub fn through(points: impl IntoIterator<Item = Pixel>) -> Self {
        let mut path = Self::default();
        path.add(points);
        path
    }

    pub fn rectangle((left, top): Pixel, (right, bottom): Pixel) -> Self {
        Self::through([(left, top), (right, top), (right, bottom), (left, bottom), (left, top)])
    }

    /// Adds a separate stroke.
    pub fn add(&mut self, points: impl IntoIterator<Item = Pixel>) {
        for (index, (x, y)) in points.into_iter().enumerate() {
            let _ = write!(self.0, "{}{x:.1} {y:.1}", if index == 0 { 'M' } else { 'L' });
        }
    }

    /// A group's symbol, so that groups differ by more than colour. There are five symbols and
    /// eight colours, so forty groups are distinct.
    pub fn symbol(group: Option<usize>, (x, y): Pixel, radius: f64) -> Self {
        let corners: &[Pixel] = match group.unwrap_or(0) % 5 {
            0 => {
                let arc = |across: f64| format!("a{radius} {radius} 0 1 0 {across} 0");
                let (there, back) = (arc(2.0 * radius), arc(-2.0 * radius));
                return Self(format!("M{:.1} {y:.1}{there}{back}", x - radius));
            }
            1 => &[(0.0, -1.3), (1.2, 0.85), (-1.2, 0.85)],
            2 => &[(-0.9, -0.9), (0.9, -0.9), (0.9, 0.9), (-0.9, 0.9)],
            3 => &[(0.0, -1.25), (1.25, 0.0), (0.0, 1.25), (-1.25, 0.0)],
            _ => &[(0.0, 1.3), (1.2, -0.85), (-1.2, -0.85)],
        };
        let closed = corners.iter().chain(&corners[..1]);
        Self::through(closed.map(|(dx, dy)| (x + dx * radius, y + dy * radius)))
    }
}

#[derive(Default)]
pub struct Canvas {
    body: String,
}

impl Canvas {
    fn put(&mut self, element: fmt::Arguments<'_>) {
        let _ = self.body.write_fmt(element);
    }

    /// `y` is the middle of the line.
    pub fn text(&mut self, text: &str, (x, y): Pixel, font: Font) {
        let Font { size, colour, weight, anchor, turn } = font;
        self.put(format_args!(
            r#"<text transform="translate({x:.1} {y:.1}) rotate({:.0})" y="{:.1}" font-size="{size}" font-weight="{weight}" text-anchor="{anchor}" fill="{colour}">{}</text>"#,
            0.0 - turn,
            size * 0.35,
            escaped(text),
        ));
    }

    pub fn stroke(&mut self, path: &PathData, colour: &str, width: f64) {
        self.put(format_args!(
            r#"<path d="{}" stroke="{colour}" stroke-width="{width}"/>"#,
            path.0
        ));
    }

    pub fn dash(&mut self, path: &PathData, colour: &str) {
        self.put(format_args!(
            r#"<path d="{}" stroke="{colour}" stroke-dasharray="5 5"/>"#,
            path.0
        ));
    }

    pub fn fill(&mut self, path: &PathData, colour: &str, opacity: f64) {
        self.put(format_args!(r#"<path d="{}" fill="{colour}" opacity="{opacity:.2}"/>"#, path.0));
    }

    /// An outlined fill.
    pub fn tile(&mut self, path: &PathData, colour: &str, opacity: f64) {
        self.put(format_args!(
            r#"<path d="{}" fill="{colour}" fill-opacity="{opacity:.2}" stroke="{colour}" stroke-width="0.3"/>"#,
            path.0
        ));
    }

    /// Draws with everything outside the rectangle cut off. A nested `<svg>` needs no id, which
    /// would clash between plots in one document.
    pub fn clipped(&mut self, (x, y): Pixel, (right, bottom): Pixel, draw: impl FnOnce(&mut Self)) {
        let (width, height) = (right - x, bottom - y);
        self.put(format_args!(
            r#"<svg x="{x:.1}" y="{y:.1}" width="{width:.1}" height="{height:.1}" viewBox="{x:.1} {y:.1} {width:.1} {height:.1}">"#
        ));
        draw(self);
        self.body.push_str("</svg>");
    }

    pub fn finish(self, title: &str, description: &str, width: f64, height: f64) -> String {
        format!(
            concat!(
                r#"<svg xmlns="http://www.w3.org/2000/svg" class="fitd" role="img" "#,
                r#"width="{width:.0}" height="{height:.0}" viewBox="0 0 {width:.0} {height:.0}" "#,
                r#"font-family="-apple-system, 'Segoe UI', Roboto, Helvetica, Arial, sans-serif" fill="none" "#,
                r#"fill-rule="evenodd" stroke-linejoin="round" stroke-linecap="round">"#,
                "<title>{title}</title><desc>{description}</desc><style>{style}</style>",
                r#"<rect width="100%" height="100%" fill="{paper}"/>{body}</svg>"#,
                "\n"
            ),
            width = width,
            height = height,
            title = escaped(title),
            description = escaped(description),
            style = *STYLE,
            paper = PAPER,
            body = self.body,
        )
    }
}
