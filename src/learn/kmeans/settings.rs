//! The parameters that k-means and mixtures have in common, and their search for `k`.

use crate::{
    learn::{Blocks, survey::LARGEST_VALUE},
    problem::{Code, Problem, Result, require},
};

/// Labels are stored in two bytes, and a sample holds several rows for each cluster.
const MOST_CLUSTERS: usize = 4096;

/// How well one number of clusters did when `k` was chosen.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Score {
    pub k: usize,
    pub score: f64,
}

/// A view of the common parameters.
pub struct Settings<'a> {
    pub k: Option<usize>,
    pub restarts: Option<usize>,
    pub initial: Option<&'a [Vec<f64>]>,
    pub max_iterations: Option<usize>,
    pub tolerance: Option<f64>,
}

impl Settings<'_> {
    pub fn check(&self) -> Result<()> {
        let counts = format!("from 1 to {MOST_CLUSTERS}");
        require("params.k", self.k, &counts, |k| (1..=MOST_CLUSTERS).contains(&k))?;
        require("params.restarts", self.restarts, "from 1 to 1000", |n| (1..=1000).contains(&n))?;
        let steps = self.max_iterations;
        require("params.max_iterations", steps, "at most 1000000", |n| n <= 1_000_000)?;
        require("params.tolerance", self.tolerance, "0 or more", |t| t >= 0.0 && t.is_finite())?;
        let Some(initial) = self.initial else { return Ok(()) };
        if !(1..=MOST_CLUSTERS).contains(&initial.len()) {
            let given = format!("a list of {} centres", initial.len());
            return Err(Problem::invalid("params.initial", given, format!("a list of {counts}")));
        }
        let centres = format!("{}, the number of centres in `initial`", initial.len());
        require("params.k", self.k, &centres, |k| k == initial.len())?;
        require("params.restarts", self.restarts, "1 when `initial` is given", |n| n == 1)
    }

    /// The number of clusters, unless it is to be chosen.
    pub fn stated_k(&self) -> Option<usize> {
        self.k.or(self.initial.map(<[_]>::len))
    }

    /// Refuses more clusters than rows, and returns `initial` on the scaled features.
    pub fn check_against(&self, data: &dyn Blocks) -> Result<Option<Vec<f64>>> {
        let (rows, terms) = (data.shape().rows, data.terms());
        let allowed = format!("at most the number of rows, {rows}");
        require("params.k", self.stated_k(), &allowed, |k| k <= rows)?;
        let Some(initial) = self.initial else { return Ok(None) };
        let mut centres = Vec::new();
        for (position, centre) in initial.iter().enumerate() {
            let field = format!("params.initial[{position}]");
            if centre.len() != terms.len() {
                let mut names: Vec<&str> = terms.iter().take(12).map(|term| &*term.name).collect();
                names.extend((terms.len() > names.len()).then_some("…"));
                let allowed = format!("a list of {}, for {}", terms.len(), names.join(", "));
                return Err(Problem::invalid(
                    &field,
                    format!("a list of {}", centre.len()),
                    allowed,
                ));
            }
            for (value, term) in centre.iter().zip(terms) {
                let scaled = (value - term.centre) / term.scale;
                if scaled.abs() > LARGEST_VALUE {
                    let allowed = format!("nearer to the values of `{}`", term.name);
                    return Err(Problem::invalid(&field, format!("{value:e}"), allowed));
                }
                centres.push(scaled);
            }
        }
        Ok(Some(centres))
    }
}

pub fn too_few_distinct_rows(k: usize, distinct: usize) -> Problem {
    let detail =
        format!("`params.k` is {k}, but must be at most the number of distinct rows, {distinct}.");
    Problem::new(Code::UnsuitableData, detail).in_field("params.k")
}

/// Cluster numbers from the largest to the smallest; equals go by their centres.
pub fn order_by_size(sizes: &[f64], centres: &[f64]) -> Vec<usize> {
    let centres: Vec<&[f64]> = centres.chunks_exact(centres.len() / sizes.len()).collect();
    let mut order: Vec<usize> = (0..sizes.len()).collect();
    order.sort_by(|&a, &b| {
        let by_centre = centres[a].iter().zip(centres[b]).map(|(x, y)| x.total_cmp(y));
        by_centre.fold(sizes[b].total_cmp(&sizes[a]), std::cmp::Ordering::then)
    });
    order
}

/// The equal parts of `values`, one per cluster, in a new order.
pub fn reordered<T: Copy>(values: &[T], order: &[usize]) -> Vec<T> {
    let length = values.len() / order.len();
    order.iter().flat_map(|&part| &values[part * length..][..length]).copied().collect()
}
