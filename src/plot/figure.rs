//! A plot's numbers, apart from how they are drawn.

use serde::Serialize;
use utoipa::ToSchema;

/// Everything that a plot shows. The SVG is drawn from this alone.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Figure {
    pub title: String,
    /// How to read the plot, and which rows it shows.
    pub caption: String,
    pub x: Axis,
    pub y: Axis,
    /// From back to front.
    pub layers: Vec<Layer>,
}

/// A sentence for the end of a caption, if some of the `things` are left out.
pub(super) fn shown_of(shown: usize, all: usize, things: &str) -> String {
    if shown < all { format!(" It shows {shown} of {all} {things}.") } else { String::new() }
}

impl Figure {
    /// The title is added by the catalogue of plots.
    pub(super) fn new(caption: impl Into<String>, x: Axis, y: Axis, layers: Vec<Layer>) -> Self {
        Self { title: String::new(), caption: caption.into(), x, y, layers }
    }
}

#[derive(Clone, Debug, Default, Serialize, ToSchema)]
pub struct Axis {
    pub label: String,
    pub scale: Scale,
    /// The stretch shown. Without it, the axis fits the layers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub range: Option<[f64; 2]>,
    /// The names at positions 0, 1, … of a `category` axis, from the left or from the top.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(required = false)]
    pub categories: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = AxisScale)]
pub enum Scale {
    #[default]
    Linear,
    /// Linear, with ticks at whole numbers only.
    Count,
    Log,
    /// Seconds since 1970, UTC.
    Time,
    Category,
}

impl Axis {
    pub(super) fn new(label: impl Into<String>, scale: Scale) -> Self {
        Self { label: label.into(), scale, ..Self::default() }
    }

    pub(super) fn linear(label: impl Into<String>) -> Self {
        Self::new(label, Scale::Linear)
    }

    pub(super) fn of_categories(label: impl Into<String>, categories: Vec<String>) -> Self {
        Self { categories, ..Self::new(label, Scale::Category) }
    }

    pub(super) fn within(self, range: [f64; 2]) -> Self {
        Self { range: Some(range), ..self }
    }
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Layer {
    /// The entry in the legend, if it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    /// Layers with the same number share a colour and a symbol. Without one, a layer is grey.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group: Option<usize>,
    #[serde(flatten)]
    pub mark: Mark,
    /// Of a ROC or precision-recall curve: the threshold that gives each point. The origin of a
    /// ROC curve has `null`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub thresholds: Vec<Option<f64>>,
}

impl Layer {
    pub(super) fn named(self, label: impl Into<String>) -> Self {
        Self { label: Some(label.into()), ..self }
    }
}

#[derive(Clone, Debug, Serialize, ToSchema)]
#[serde(tag = "mark", rename_all = "snake_case")]
pub enum Mark {
    Line(Series),
    /// A dashed line to compare with. It does not widen the axes.
    Guide(Series),
    /// A line with a dot at each point.
    Steps(Series),
    Points(Series),
    /// A few points that stand out from the rest.
    Landmarks(Series),
    /// A filled outline.
    Area(Series),
    /// A bar from zero to each `x`, in the row `y`.
    Bars(Series),
    /// A stroke from `low` to `high` in the row `y`.
    Intervals {
        y: Vec<f64>,
        low: Vec<f64>,
        high: Vec<f64>,
    },
    /// A table of numbers, by row. Each has a shade from −1 to 1.
    Cells {
        values: Vec<Vec<f64>>,
        shades: Vec<Vec<f64>>,
    },
    /// The part of the plane where `z` is above zero.
    Region(ValueGrid),
    Contours {
        grid: ValueGrid,
        levels: Vec<f64>,
    },
    /// `z` as a height, with a path of `[x, y, z]` on it. It is the only layer of its figure.
    Surface {
        label: String,
        grid: ValueGrid,
        path: Vec<[f64; 3]>,
    },
}

impl Mark {
    pub(super) fn in_group(self, group: usize) -> Layer {
        Layer { label: None, group: Some(group), mark: self, thresholds: Vec::new() }
    }

    pub(super) fn in_grey(self) -> Layer {
        Layer { label: None, group: None, mark: self, thresholds: Vec::new() }
    }
}

/// Points as two lists of the same length.
#[derive(Clone, Debug, Default, PartialEq, Serialize, ToSchema)]
pub struct Series {
    pub x: Vec<f64>,
    pub y: Vec<f64>,
}

impl Series {
    pub(super) fn points(&self) -> impl DoubleEndedIterator<Item = (f64, f64)> + '_ {
        self.x.iter().copied().zip(self.y.iter().copied())
    }
}

/// Points with a gap have no place, and no JSON form, so they are left out.
impl FromIterator<(f64, f64)> for Series {
    fn from_iter<I: IntoIterator<Item = (f64, f64)>>(points: I) -> Self {
        let (x, y) = points.into_iter().filter(|(x, y)| x.is_finite() && y.is_finite()).unzip();
        Self { x, y }
    }
}

/// A function sampled at evenly spaced points: `z[j][i]` is its value at `x[i]`, `y[j]`.
#[derive(Clone, Debug, Serialize, ToSchema)]
#[schema(as = Grid)]
pub struct ValueGrid {
    pub x: Vec<f64>,
    pub y: Vec<f64>,
    pub z: Vec<Vec<f64>>,
}
