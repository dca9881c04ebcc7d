//! The outlines of where a sampled function is above a level, by marching squares.

use std::collections::BTreeMap;

use crate::plot::figure::ValueGrid;

/// Column and row, where −1 and the grid's size stand for a ring of nodes outside it.
type GridNode = (isize, isize);

/// Closed loops, in the grid's units, to be filled by the even-odd rule. Where the area meets the
/// grid's edge, its loop closes half a cell outside.
pub fn outlines(grid: &ValueGrid, level: f64) -> Vec<Vec<(f64, f64)>> {
    let value =
        |(i, j): GridNode| grid.z.get(usize::try_from(j).ok()?)?.get(usize::try_from(i).ok()?);
    let above = |node: GridNode| value(node).is_some_and(|z| *z > level);

    // A crossed edge is named by its node above the level, then its other node. Going round a
    // cell, each edge that leaves the area is joined to the next one that enters it.
    let mut next = BTreeMap::new();
    for j in -1..grid.y.len() as isize {
        for i in -1..grid.x.len() as isize {
            let corners = [(i, j), (i + 1, j), (i + 1, j + 1), (i, j + 1)];
            let inside = corners.map(above);
            for leaving in (0..4).filter(|side| inside[*side] && !inside[(side + 1) % 4]) {
                let entered = (leaving + 2..).find(|corner| inside[corner % 4]).unwrap_or(leaving);
                let from = (corners[leaving], corners[(leaving + 1) % 4]);
                next.insert(from, (corners[entered % 4], corners[(entered + 3) % 4]));
            }
        }
    }

    let crossing = |(inner, outer): (GridNode, GridNode)| {
        let share = value(inner).zip(value(outer)).map_or(0.5, |(a, b)| (a - level) / (a - b));
        let along = |nodes: &[f64], from: isize, to: isize| {
            nodes[0] + (nodes[1] - nodes[0]) * (from as f64 + share * (to - from) as f64)
        };
        (along(&grid.x, inner.0, outer.0), along(&grid.y, inner.1, outer.1))
    };
    let mut loops = Vec::new();
    while let Some((first, mut edge)) = next.pop_first() {
        let mut points = vec![crossing(first), crossing(edge)];
        while let Some(following) = next.remove(&edge) {
            edge = following;
            points.push(crossing(edge));
        }
        loops.push(points);
    }
    loops
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plot::spacing::spaced;

    #[test]
    fn the_outline_of_a_cone_is_a_closed_circle() {
        let nodes = spaced([-2.0, 2.0], 41);
        let z = nodes.iter().map(|y| nodes.iter().map(|x| -x.hypot(*y)).collect()).collect();
        let loops = outlines(&ValueGrid { x: nodes.clone(), y: nodes, z }, -1.25);
        let [circle] = &loops[..] else { panic!("{} loops", loops.len()) };
        assert_eq!(circle.first(), circle.last());
        assert!(circle.iter().all(|(x, y)| (x.hypot(*y) - 1.25).abs() < 2e-3));
        let steps =
            circle.windows(2).map(|pair| (pair[0].0 - pair[1].0).hypot(pair[0].1 - pair[1].1));
        assert!((steps.sum::<f64>() - std::f64::consts::TAU * 1.25).abs() < 0.02);
    }
}
