//! Rows by cluster, on a plane through the space of their features.

use std::f64::consts::TAU;

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, s};

use super::{
    Pending, Subject, TrainedRef,
    figure::{Axis, Figure, Mark, Series},
    spacing::{jitter, spaced},
};
use crate::{
    compute::Context,
    learn::{Algorithm, Clusters, Components, Predictor, Training, decomposition::Pca},
    model::most_likely,
    problem::Result,
    train::DesignSample,
};

/// 95% of a Gaussian on a plane is within this Mahalanobis distance: √(−2 ln 0.05).
const ELLIPSE_RADIUS: f64 = 2.447_746_830_680_816;

/// Scaled features x are drawn at `directions` × x + `shift`.
struct Plane {
    /// 2 × features.
    directions: Array2<f64>,
    shift: Array1<f64>,
    labels: [String; 2],
}

impl Plane {
    /// One or two features are shown in the data's units, and more by their principal components.
    fn new(trained: TrainedRef<'_>, design: &DesignSample) -> Result<Self> {
        let width = design.terms.len();
        let mut plane = Self {
            directions: Array2::zeros((2, width)),
            shift: Array1::zeros(2),
            labels: Default::default(),
        };
        if width <= 2 {
            for (axis, term) in design.terms.iter().enumerate() {
                (plane.directions[[axis, axis]], plane.shift[axis]) = (term.scale, term.centre);
                plane.labels[axis] = trained.label(&term.name);
            }
            return Ok(plane);
        }
        let rows = Training { rows: &design.matrix(), loss: None, watched: None };
        let components = Some(2.min(design.targets.len() - 1).max(1));
        let pca = Pca { components }.fit(rows, &Context::new(0))?.fitted;
        let Components { loadings, shares } = pca.components().expect("PCA has them");
        for (axis, (loadings, share)) in loadings.outer_iter().zip(shares).enumerate() {
            plane.directions.row_mut(axis).assign(&loadings);
            plane.labels[axis] =
                format!("component {} ({:.0}% of the variance)", axis + 1, 100.0 * share);
        }
        plane.shift = -plane.directions.dot(&ArrayView1::from(&pca.means[..]));
        Ok(plane)
    }

    fn place(&self, features: ArrayView1<'_, f64>) -> (f64, f64) {
        let place = self.directions.dot(&features) + &self.shift;
        (place[0], place[1])
    }

    fn ellipse(&self, clusters: Clusters<'_>, covariances: &[f64], component: usize) -> Series {
        let (width, size) = (self.directions.ncols(), covariances.len() / clusters.sizes.len());
        let cells = &covariances[component * size..][..size];
        let weighted = match ArrayView2::from_shape((width, width), cells) {
            Ok(full) => self.directions.dot(&full),
            Err(_) => &self.directions * &ArrayView1::from(cells),
        };
        // The Cholesky factor of the covariance on the plane turns a circle into its ellipse.
        let covariance = weighted.dot(&self.directions.t());
        let across = covariance[[0, 0]].sqrt();
        let slant = covariance[[1, 0]] / across;
        let up = (covariance[[1, 1]] - slant * slant).max(0.0).sqrt();
        let (x, y) = self.place(clusters.centre(component).into());
        let point = |angle: f64| {
            let (sin, cos) = angle.sin_cos();
            (x + ELLIPSE_RADIUS * across * cos, y + ELLIPSE_RADIUS * (slant * cos + up * sin))
        };
        spaced([0.0, TAU], 73).into_iter().map(point).collect()
    }
}

pub(super) fn clusters(subject: Subject<'_>) -> Option<Pending<'_>> {
    let trained = subject.trained?;
    let design = trained.evidence.design.as_ref().filter(|design| !design.cells.is_empty())?;
    let clusters = trained.model.members[0].learner.clusters()?;
    let Clusters { centres, covariances, .. } = clusters;
    Some(Box::new(move || {
        let (plane, outputs, width) =
            (Plane::new(trained, design)?, trained.outputs(design)?, design.terms.len());
        // With one feature, each cluster has a row of its own.
        let place = |features: ArrayView1<'_, f64>, lane: f64| match plane.place(features) {
            (x, _) if width == 1 => (x, lane),
            place => place,
        };
        let count = centres.len() / width;
        let mut members = vec![Vec::new(); count];
        for (row, (features, outputs)) in
            design.view().outer_iter().zip(outputs.outer_iter()).enumerate()
        {
            let cluster = match covariances {
                Some(_) => most_likely(&outputs.slice(s![..count]).to_vec()),
                None => outputs[0] as usize,
            };
            members[cluster].push(place(features, cluster as f64 + jitter(row, "")));
        }

        let points = |(cluster, rows): (usize, Vec<_>)| {
            Mark::Points(Series::from_iter(rows))
                .in_group(cluster)
                .named(format!("cluster {cluster}"))
        };
        let mut layers: Vec<_> = members.into_iter().enumerate().map(points).collect();
        let mut caption = "Training rows, by cluster.".to_owned();
        if width > 2 {
            caption += &format!(
                " Their {width} features are flattened onto the plane in which they vary most."
            );
        }
        if let Some(covariances) = covariances.filter(|_| width > 1) {
            layers.extend((0..count).map(|cluster| {
                Mark::Line(plane.ellipse(clusters, covariances, cluster)).in_group(cluster)
            }));
            caption += " Each ellipse holds 95% of its Gaussian.";
        }
        let centres = centres
            .chunks(width)
            .enumerate()
            .map(|(cluster, centre)| place(centre.into(), cluster as f64));
        layers.push(Mark::Landmarks(centres.collect()).in_grey().named("centre"));
        let [x, mut y] = plane.labels.map(Axis::linear);
        if width == 1 {
            y = Axis::of_categories(
                "cluster",
                (0..count).map(|cluster| cluster.to_string()).collect(),
            );
        }
        Ok(Figure::new(caption + &trained.sample_note(design.targets.len()), x, y, layers))
    }))
}
