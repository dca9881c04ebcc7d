//! What several rows in a period mean, and what none do. The rows and the target's name settle it,
//! or else the request must.

use super::step::Timing;
use crate::{
    learn::forecast::Calendar,
    model::forecast::{Aggregate, Fill, Groups, counted_as, is_repeated_hour, period_of},
    problem::{Code, Problem, Result},
    prose::percent,
    table::{Chunked, Profile, is_named_like_amount, is_named_like_level, is_named_like_stock},
    train::request::Request,
};

/// How the rows with a value fall into periods.
#[derive(Default)]
struct Survey {
    present: usize,
    /// The periods with several rows, and those among them whose values differ.
    shared: usize,
    differing: usize,
    /// The periods without rows inside a series, and those in a series that comes near 0.
    absent: usize,
    absent_near_zero: usize,
    has_zeros: bool,
}

impl Survey {
    fn new(groups: &Groups, target: &Chunked<f64>, calendar: &Calendar) -> Self {
        const SAMPLED_SERIES: usize = 5000;
        let (mut survey, mut rows) = (Self::default(), Vec::new());
        for all in groups.series().step_by(groups.keys.len().div_ceil(SAMPLED_SERIES)) {
            rows.clear();
            rows.extend(
                all.iter().map(|&(time, row)| {
                    (period_of(calendar, time), time, target.get(row as usize))
                }),
            );
            let with_rows = rows.chunk_by(|a, b| a.0 == b.0).count();
            let absent = (rows[rows.len() - 1].0 - rows[0].0 + 1) as usize - with_rows;
            rows.retain(|row| !row.2.is_nan());
            let (mut least, mut total) = (f64::INFINITY, 0.0);
            for run in rows.chunk_by(|a, b| a.0 == b.0) {
                let is_clock_change =
                    run.len() == 2 && run[0].1 == run[1].1 && is_repeated_hour(run[0].1);
                let is_shared = run.len() > 1 && !is_clock_change;
                survey.present += 1;
                survey.shared += usize::from(is_shared);
                survey.differing +=
                    usize::from(is_shared && run.iter().any(|row| row.2 != run[0].2));
                let sum: f64 = run.iter().map(|row| row.2).sum();
                (least, total) = (least.min(sum), total + sum);
            }
            survey.has_zeros |= rows.iter().any(|row| row.2 == 0.0);
            survey.absent = survey.absent.saturating_add(absent);
            if least <= 2.0 && least.fract() == 0.0 || least <= 0.1 * total / with_rows as f64 {
                survey.absent_near_zero = survey.absent_near_zero.saturating_add(absent);
            }
        }
        survey
    }

    fn absent_share(&self) -> f64 {
        self.absent as f64 / (self.absent as f64 + self.present as f64).max(1.0)
    }
}

pub struct Joining {
    pub aggregate: Option<Aggregate>,
    pub fill: Option<Fill>,
    pub has_unique_times: bool,
}

fn by_name(name: &str) -> Option<Aggregate> {
    // Sensors and ledgers alike call their column so.
    if name.eq_ignore_ascii_case("value") {
        return None;
    }
    let kinds = [
        (is_named_like_level(name), Aggregate::Mean),
        (is_named_like_stock(name), Aggregate::Last),
        (is_named_like_amount(name), Aggregate::Sum),
    ];
    kinds.into_iter().find_map(|(is, aggregate)| is.then_some(aggregate))
}

fn ask(field: &str, detail: String) -> Problem {
    Problem::new(Code::UnsuitableData, detail).in_field(field)
}

impl Joining {
    pub fn decide(
        request: &Request,
        groups: &Groups,
        (target, profile): (&Chunked<f64>, &Profile),
        timing: &Timing,
    ) -> Result<Self> {
        let (name, survey) = (&profile.name, Survey::new(groups, target, &timing.calendar));
        let finer = timing
            .of_rows
            .as_ref()
            .filter(|own| **own != timing.calendar)
            .map(|own| Survey::new(groups, target, own));
        let of_rows = finer.as_ref().unwrap_or(&survey);
        // A table of periods may have a few rows twice, or be pasted in twice. A list of orders is sparse or often shares a time.
        let are_copies =
            of_rows.differing == 0 && profile.distinct.is_none_or(|values| values > 10);
        let are_slips = 20 * of_rows.shared < of_rows.present && of_rows.absent_share() < 0.2;
        let is_table = timing.of_rows.is_some() && (of_rows.shared == 0 || are_copies || are_slips);
        let has_unique_times = is_table
            && request.aggregate.is_none_or(|_| request.inherits("aggregate") && finer.is_some());
        let must_join = survey.shared > 0 && (finer.is_some() || !is_table);
        let aggregate = match request.aggregate.or(by_name(name).filter(|_| must_join)) {
            None if must_join => {
                let detail = format!(
                    "{} had several rows, and it is not clear how to join their `{name}`. Set `aggregate` to \
                     `sum` for amounts, `mean` for prices and measurements, or `last` for balances. If the \
                     rows belong to different series, name the columns that tell those apart in `series`.",
                    counted_as(survey.shared, "period"),
                );
                return Err(ask("aggregate", detail));
            }
            settled => settled,
        };
        // A sum is only as whole as its rows, so it is their steps that may be missing.
        let survey = if is_table && aggregate == Some(Aggregate::Sum) { of_rows } else { &survey };
        let kind = aggregate.or(by_name(name));
        let may_be_zero = !survey.has_zeros && profile.min.is_none_or(|least| least >= 0.0);
        let is_count = kind == Some(Aggregate::Sum) || kind.is_none() && profile.whole;
        let share = survey.absent_share();
        let fill = match request.fill {
            Some(stated) => Some(stated),
            None if aggregate == Some(Aggregate::Sum) && !is_table => Some(Fill::Zero),
            None if survey.absent == 0 => None,
            None if may_be_zero && is_count && survey.absent_near_zero > survey.absent / 2 => {
                Some(Fill::Zero)
            }
            None if share > 0.1 && may_be_zero && is_count || share > 0.6 => {
                let detail = format!(
                    "{} of the periods have no rows. Set `fill` to `zero` if `{name}` was 0 then, or to \
                     `gap` if it is unknown; or choose a longer `step`.",
                    percent(share),
                );
                return Err(ask("fill", detail));
            }
            None => Some(Fill::Gap),
        };
        Ok(Self { aggregate, fill, has_unique_times })
    }
}
