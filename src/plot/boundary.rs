//! Where a classifier of two inputs predicts each class.

use ndarray::ArrayView1;

use super::{
    Pending, Subject,
    figure::{Figure, Mark, Series, ValueGrid},
    inputs::{Dimension, predict},
    spacing::spaced,
};

const GRID_POINTS: [usize; 2] = [96, 64];

pub(super) fn decision_boundary(subject: Subject<'_>) -> Option<Pending<'_>> {
    let trained = subject.trained?;
    let classes = trained.model.goal.classes()?;
    let dimensions: [Dimension<'_>; 2] = Dimension::all(trained)?.try_into().ok()?;
    Some(Box::new(move || {
        let nodes = [0, 1].map(|axis| spaced(dimensions[axis].range, GRID_POINTS[axis]));
        let answers = predict(trained, &dimensions, &nodes, None)?;
        let probabilities = answers.values("probabilities").cloned().unwrap_or_default();
        // How far the class is ahead of the next, or of the threshold: 0 on its boundary.
        let lead = |class: usize, row: ArrayView1<'_, f64>| match classes.positive {
            Some(positive) if class == positive => row[positive] - classes.threshold + f64::EPSILON,
            Some(positive) => classes.threshold - row[positive] - f64::EPSILON,
            None => {
                row[class]
                    - row
                        .iter()
                        .enumerate()
                        .filter(|(other, _)| *other != class)
                        .fold(0.0, |best, (_, p)| p.max(best))
            }
        };
        let (mut regions, mut points) = (Vec::new(), Vec::new());
        let target = trained.model.target().unwrap_or_default();
        for (class, name) in trained.class_names().into_iter().enumerate() {
            let leads: Vec<f64> =
                probabilities.rows().into_iter().map(|row| lead(class, row)).collect();
            if leads.iter().any(|lead| *lead > 0.0) {
                let z = leads.chunks(GRID_POINTS[0]).map(<[f64]>::to_vec).collect();
                regions.push(
                    Mark::Region(ValueGrid { x: nodes[0].clone(), y: nodes[1].clone(), z })
                        .in_group(class),
                );
            }
            let rows = trained
                .evidence
                .targets
                .iter()
                .enumerate()
                .filter(|(_, target)| **target == class as f64);
            let series: Series =
                rows.map(|(row, _)| (dimensions[0].shown(row), dimensions[1].shown(row))).collect();
            let label =
                if classes.positive.is_some() { format!("{target} = {name}") } else { name };
            points.push(Mark::Points(series).in_group(class).named(label));
        }
        let note = trained.sample_note(trained.evidence.targets.len());
        let [x, y] = dimensions.map(|dimension| dimension.axis);
        regions.append(&mut points);
        Ok(Figure::new(
            format!(
                "Points are training rows. Each region has the colour of the class that is predicted there.{note}"
            ),
            x,
            y,
            regions,
        ))
    }))
}
