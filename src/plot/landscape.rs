//! The cost over one or two θ, around its minimum, with the path that the solver took.

use super::{
    Pending, Subject,
    descent::{Cost, Descent, Trajectory},
    figure::{Axis, Figure, Layer, Mark, Series, ValueGrid},
    spacing::{extent, spaced},
};
use crate::{compute::Point, problem::Result};

const CURVE_POINTS: usize = 161;
const CONTOUR_POINTS: usize = 81;
const SURFACE_POINTS: usize = 29;
const LEVELS: usize = 12;

/// A slice through the minimum of J.
struct Landscape<'a> {
    cost: Cost,
    path: Trajectory<'a>,
    /// The minimum; or where there is none, the best θ of the path.
    centre: Vec<f64>,
    centre_label: &'static str,
    /// The θ that vary in the slice, each with its axis and range.
    varied: Vec<(usize, Axis, [f64; 2])>,
    /// Sentences for the caption, each with a space before it.
    caption: String,
}

/// The plot that `draw` makes of a slice over `count` of the θ.
fn pending<'a>(
    subject: Subject<'a>,
    count: usize,
    draw: fn(Landscape<'a>) -> Result<Figure>,
) -> Option<Pending<'a>> {
    let descent = subject.descent?;
    let labels = descent.labels(subject.history)?;
    // A slice of a larger model says little, unless there is a path to follow over it.
    let has_path = subject.history.iter().filter(|point| point.theta.is_some()).count() > 1;
    let is_followed = has_path && descent.is_gradient_descent();
    let applies = labels.len() >= count && (labels.len() <= 3 || is_followed);
    applies.then(|| -> Pending<'a> {
        Box::new(move || draw(Landscape::new(descent, subject.history, &labels, count)?))
    })
}

impl<'a> Landscape<'a> {
    fn new(
        descent: Descent<'_>,
        history: &'a [Point],
        labels: &[String],
        count: usize,
    ) -> Result<Self> {
        let (cost, path, origin) =
            (Cost::new(descent), Trajectory::new(history), vec![0.0; labels.len()]);
        let best =
            path.steps.iter().min_by(|a, b| a.1.total_cmp(&b.1)).map_or(&origin[..], |step| step.0);
        let (centre, centre_label) =
            cost.minimum(labels.len()).map_or((best.to_vec(), "best"), |theta| (theta, "minimum"));

        // The θ that travel furthest are shown, but the intercept only to make up the number.
        let first_slope = labels.len() - descent.design.terms.len();
        let travel = |index: usize| path.reach(index, centre[index]).max(centre[index].abs());
        let mut indices: Vec<usize> = (0..labels.len()).collect();
        indices.sort_by(|&a, &b| {
            (a < first_slope).cmp(&(b < first_slope)).then(travel(b).total_cmp(&travel(a)))
        });
        indices.truncate(count);
        indices.sort_unstable();

        let mut caption = String::new();
        if descent.design.terms.iter().any(|term| term.centre != 0.0 || term.scale != 1.0) {
            caption += " θ is on the scaled features.";
        }
        if count < labels.len() {
            caption += " Any other θ is held at its best value.";
        }
        if path.is_cut {
            caption += &format!(
                " The cost kept climbing, so only the first {} steps are shown.",
                path.steps.len() - 1
            );
        }
        if descent.design.targets.len() < descent.design.of_rows {
            caption += " J is estimated from a sample of the rows.";
        }
        let mut landscape = Self { cost, path, centre, centre_label, varied: Vec::new(), caption };
        for index in indices {
            let range = landscape.range(index, &origin)?;
            landscape.varied.push((index, Axis::linear(&labels[index]).within(range), range));
        }
        Ok(landscape)
    }

    /// Wide enough for the path, and for J to climb as high as the path's start or θ = 0.
    fn range(&self, index: usize, origin: &[f64]) -> Result<[f64; 2]> {
        let start = self.path.steps.first().map_or(origin, |step| step.0);
        let [least, first, zero] =
            self.cost.at(&[self.centre.clone(), start.to_vec(), origin.to_vec()])?[..]
        else {
            unreachable!("there is a cost for each θ")
        };
        let level = [first, zero]
            .into_iter()
            .find(|cost| *cost > least * 1.001 + 1e-12)
            .unwrap_or(2.0 * least + 1.0);
        let distances: Vec<f64> =
            (-120..=120).map(|power| 2f64.powf(f64::from(power) / 2.0)).collect();
        let moved: Vec<_> = distances
            .iter()
            .map(|distance| self.theta(&[(index, self.centre[index] + distance)]))
            .collect();
        let climb = self
            .cost
            .at(&moved)?
            .iter()
            .position(|cost| *cost >= level)
            .map_or(1.0, |found| distances[found]);
        let half = (1.15 * self.path.reach(index, self.centre[index])).max(0.8 * climb);
        Ok([self.centre[index] - half, self.centre[index] + half])
    }

    /// The centre, with some θ changed.
    fn theta(&self, changes: &[(usize, f64)]) -> Vec<f64> {
        let mut theta = self.centre.clone();
        changes.iter().for_each(|&(index, value)| theta[index] = value);
        theta
    }

    fn grid(&self, points: usize) -> Result<ValueGrid> {
        let [(across, x), (up, y)] =
            [0, 1].map(|axis| (self.varied[axis].0, spaced(self.varied[axis].2, points)));
        let thetas: Vec<_> = y
            .iter()
            .flat_map(|y| x.iter().map(move |x| self.theta(&[(across, *x), (up, *y)])))
            .collect();
        let z = self.cost.at(&thetas)?.chunks(points).map(<[f64]>::to_vec).collect();
        Ok(ValueGrid { x, y, z })
    }

    /// Each step's θ and cost on the slice.
    fn steps(&self) -> Result<Vec<(Vec<f64>, f64)>> {
        let on_slice = |step: &[f64]| {
            let shown: Vec<_> = self.varied.iter().map(|axis| (axis.0, step[axis.0])).collect();
            self.theta(&shown)
        };
        let thetas: Vec<_> = self.path.steps.iter().map(|step| on_slice(step.0)).collect();
        let costs = self.cost.at(&thetas)?;
        Ok(thetas.into_iter().zip(costs).collect())
    }

    /// The path and the centre, where `place` puts a θ and its cost.
    fn landmarks(&self, place: impl Fn(&[f64], f64) -> (f64, f64)) -> Result<Vec<Layer>> {
        let steps: Series = self.steps()?.iter().map(|(theta, cost)| place(theta, *cost)).collect();
        let start: Series = steps.points().take(1).collect();
        let centre = place(&self.centre, self.cost.at(std::slice::from_ref(&self.centre))?[0]);
        let mut layers = Vec::new();
        if steps.x.len() > 1 {
            layers.push(Mark::Steps(steps).in_group(1).named("steps"));
        }
        if !start.x.is_empty() {
            layers.push(Mark::Points(start).in_group(2).named("start"));
        }
        layers.push(
            Mark::Landmarks([centre].into_iter().collect()).in_grey().named(self.centre_label),
        );
        Ok(layers)
    }

    fn axis(&self, position: usize) -> Axis {
        self.varied[position].1.clone()
    }
}

pub(super) fn curve(subject: Subject<'_>) -> Option<Pending<'_>> {
    pending(subject, 1, |landscape| {
        let (index, x) = (landscape.varied[0].0, spaced(landscape.varied[0].2, CURVE_POINTS));
        let thetas: Vec<_> = x.iter().map(|x| landscape.theta(&[(index, *x)])).collect();
        let curve = x.into_iter().zip(landscape.cost.at(&thetas)?).collect();
        let mut layers = vec![Mark::Line(curve).in_group(0).named("J")];
        layers.extend(landscape.landmarks(|theta, cost| (theta[index], cost))?);
        let caption = format!("The cost as one parameter varies.{}", landscape.caption);
        Ok(Figure::new(caption, landscape.axis(0), Axis::linear("cost J"), layers))
    })
}

pub(super) fn contour(subject: Subject<'_>) -> Option<Pending<'_>> {
    pending(subject, 2, |landscape| {
        let grid = landscape.grid(CONTOUR_POINTS)?;
        let [low, high] = extent(grid.z.iter().flatten().copied()).unwrap_or_default();
        // A bowl climbs with the square of the distance, so these rings are evenly spaced.
        let level = |ring: usize| low + (high - low) * (ring as f64 / (LEVELS + 1) as f64).powi(2);
        let mut layers = vec![
            Mark::Contours { grid, levels: (1..=LEVELS).map(level).collect() }
                .in_group(0)
                .named("equal cost"),
        ];
        layers.extend(
            landscape.landmarks(|theta, _| {
                (theta[landscape.varied[0].0], theta[landscape.varied[1].0])
            })?,
        );
        let caption = format!("The cost from above, as on a map.{}", landscape.caption);
        Ok(Figure::new(caption, landscape.axis(0), landscape.axis(1), layers))
    })
}

pub(super) fn surface(subject: Subject<'_>) -> Option<Pending<'_>> {
    pending(subject, 2, |landscape| {
        let [across, up] = [0, 1].map(|axis| landscape.varied[axis].0);
        let steps = landscape.steps()?;
        let path = steps.iter().map(|(theta, cost)| [theta[across], theta[up], *cost]).collect();
        let grid = landscape.grid(SURFACE_POINTS)?;
        let surface = Mark::Surface { label: "cost J".to_owned(), grid, path }.in_group(1);
        Ok(Figure::new(
            format!("Training looks for the lowest point.{}", landscape.caption),
            landscape.axis(0),
            landscape.axis(1),
            vec![if steps.len() > 1 { surface.named("steps") } else { surface }],
        ))
    })
}
