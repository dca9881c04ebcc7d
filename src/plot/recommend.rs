//! How often each place of a recommender's lists was right.

use super::{
    Pending, Subject,
    figure::{Axis, Figure, Mark, Scale},
    ready,
};

pub(super) fn hits_by_rank(subject: Subject<'_>) -> Option<Pending<'_>> {
    let report = subject.of_task?.report.recommend.as_ref()?;
    report.hits_by_rank.first()?;
    let steps = |shares: &[f64]| {
        Mark::Steps((1_u32..).map(f64::from).zip(shares.iter().copied()).collect())
    };
    let highest = report
        .hits_by_rank
        .iter()
        .chain(&report.popular_hits_by_rank)
        .fold(0.01, |a: f64, &b| a.max(b));
    ready(Figure::new(
        "How often the item at each place of a list was one that had been held out from that user.",
        Axis::new("place in the list", Scale::Count),
        Axis::linear("share of users").within([0.0, 1.1 * highest.min(1.0)]),
        vec![
            steps(&report.popular_hits_by_rank).in_grey().named("most popular"),
            steps(&report.hits_by_rank).in_group(0).named("this model"),
        ],
    ))
}
