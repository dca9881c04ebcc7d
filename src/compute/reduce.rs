//! The one parallel reduction, whose result has the same bits at any thread count.

use std::ops::Range;

use super::Context;
use crate::problem::Result;

/// The most pieces that work is cut into. It must not depend on the machine.
const STRIPES: usize = 64;

/// Folds the items `0..count` in parallel, and stops between items when the job is cancelled.
///
/// Consecutive items form stripes of at least `least_per_stripe`, each folded by `step` into its
/// own accumulator from `start`. Neighbours are merged pairwise, left with right, so the order of
/// every sum depends only on the two counts. About `threads × 7` accumulators are alive at once.
pub fn fold<A: Send>(
    context: &Context,
    count: usize,
    least_per_stripe: usize,
    start: impl Fn() -> A + Sync,
    step: impl Fn(&mut A, usize) + Sync,
    merge: impl Fn(&mut A, A) + Sync,
) -> Result<A> {
    let fold_stripe = |items: Range<usize>| {
        let mut total = start();
        for item in items {
            context.check()?;
            step(&mut total, item);
        }
        Ok(total)
    };
    fold_stripes(count, least_per_stripe, &fold_stripe, &merge)
}

/// [`fold`] for work that keeps something from item to item: `fold_stripe` folds a whole stripe.
pub fn fold_stripes<A: Send>(
    count: usize,
    least_per_stripe: usize,
    fold_stripe: &(dyn Fn(Range<usize>) -> Result<A> + Sync),
    merge: &(dyn Fn(&mut A, A) + Sync),
) -> Result<A> {
    let stripes = (count / least_per_stripe.max(1)).clamp(1, STRIPES);
    let items = |stripe: usize| count * stripe / stripes..count * (stripe + 1) / stripes;
    merge_pairwise(0..stripes, &|stripe| fold_stripe(items(stripe)), merge)
}

fn merge_pairwise<A: Send>(
    stripes: Range<usize>,
    fold_stripe: &(dyn Fn(usize) -> Result<A> + Sync),
    merge: &(dyn Fn(&mut A, A) + Sync),
) -> Result<A> {
    if stripes.len() == 1 {
        return fold_stripe(stripes.start);
    }
    let middle = stripes.start + stripes.len() / 2;
    let (left, right) = rayon::join(
        || merge_pairwise(stripes.start..middle, fold_stripe, merge),
        || merge_pairwise(middle..stripes.end, fold_stripe, merge),
    );
    let mut total = left?;
    merge(&mut total, right?);
    Ok(total)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{compute::training_pool, problem::Code};

    fn harmonic_sum(context: &Context) -> Result<f64> {
        fold(context, 100_000, 1, || 0.0, |sum, n| *sum += 1.0 / (n + 1) as f64, |a, b| *a += b)
    }

    #[test]
    fn gives_the_same_bits_at_any_thread_count() {
        let sum = |threads| {
            training_pool(threads).unwrap().install(|| harmonic_sum(&Context::new(0))).unwrap()
        };
        assert_eq!(sum(1).to_bits(), sum(5).to_bits());
        // ln n + γ + 1/2n
        assert!((sum(2) - (1e5_f64.ln() + 0.577_215_664_901_532_9 + 5e-6)).abs() < 1e-10);
    }

    #[test]
    fn stops_when_cancelled() {
        let context = Context::new(0);
        context.monitor().cancel();
        assert_eq!(harmonic_sum(&context).unwrap_err().code, Code::Cancelled);
    }
}
