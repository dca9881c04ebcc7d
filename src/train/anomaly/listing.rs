//! The report of a job: what was fitted, how it was chosen, and the strangest rows.

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::{
    choice::{Judged, Weighting},
    marks::Mark,
    metrics::{beats_chance, counts},
};
use crate::{
    compute::{Context, Rows},
    features::Frame,
    learn::anomaly::{MethodFit, MethodParams},
    model::{AlgorithmName, AnomalyModel, Reason},
    problem::Result,
    prose,
    table::{Description, Input, Unused},
    train::{
        examples::DescribedTable,
        report::{
            AnomalyReport, BlendMember, Finding, FitSettings, LeaderboardEntry, NamedRow, Report,
            Scores, StrangeRow,
        },
    },
};

/// So many rows are stored beside the model, and the first few are named in its report.
pub const MOST_LISTED_ROWS: usize = 1000;
const MOST_NAMED_ROWS: usize = 10;
const MOST_IDS: usize = 2;
const MOST_ID_CHARACTERS: usize = 100;
/// Rows that are not flagged have reasons from this percentile on.
const EXPLAINED_FROM: f64 = 90.0;

fn settings(fit: &MethodFit) -> FitSettings {
    fn as_map(params: &impl Serialize) -> Map<String, Value> {
        json!(params).as_object().cloned().unwrap_or_default()
    }
    let (algorithm, params) = match &fit.params {
        MethodParams::IsolationForest(params) => (AlgorithmName::IsolationForest, as_map(params)),
        MethodParams::NearestNeighbours(params) => {
            (AlgorithmName::NearestNeighbours, as_map(params))
        }
    };
    FitSettings { algorithm, params, ..FitSettings::default() }
}

/// The methods that have a part, the largest first.
fn used<'f>(fits: &'f [MethodFit], parts: &[f64]) -> Vec<(&'f MethodFit, f64)> {
    let mut used =
        Vec::from_iter(fits.iter().zip(parts.iter().copied()).filter(|(_, part)| *part > 0.0));
    used.sort_by(|a, b| b.1.total_cmp(&a.1));
    used
}

/// The job's history becomes that of the method with the largest part.
pub fn describe_fits(fits: &[MethodFit], parts: &[f64], report: &mut Report, context: &Context) {
    let used = used(fits, parts);
    used[0].0.history.iter().cloned().for_each(|point| context.record(point));
    let member = |(fit, weight): (&MethodFit, f64)| BlendMember {
        fits: None,
        settings: settings(fit),
        weight,
        iterations: Some(fit.history.len() - 1),
        cost: fit.history.last().map(|point| point.cost),
    };
    let members = Vec::from_iter(used.into_iter().map(member));
    report.iterations = members.iter().filter_map(|member| member.iterations).sum();
    match &members[..] {
        [only] => (report.settings, report.cost) = (only.settings.clone(), only.cost),
        _ => (report.settings.algorithm, report.members) = (AlgorithmName::Blend, members),
    }
}

/// Empty where there was nothing to choose.
pub fn leaderboard(
    fits: &[MethodFit],
    weightings: &[Weighting],
    judged: &Judged<'_>,
    chosen: usize,
) -> Vec<LeaderboardEntry> {
    let entry = |(at, weighting): (usize, &Weighting)| {
        let label = |(fit, part): (&MethodFit, f64)| {
            let name = match &fit.params {
                MethodParams::NearestNeighbours(params) if params.decorrelate() => {
                    "decorrelated".to_owned()
                }
                _ => settings(fit).algorithm.to_string(),
            };
            (name, json!((100.0 * part).round() / 100.0))
        };
        let (algorithm, params) = match &used(fits, &weighting.parts)[..] {
            [(only, _)] => (settings(only).algorithm, settings(only).params),
            several => (AlgorithmName::Blend, several.iter().copied().map(label).collect()),
        };
        LeaderboardEntry {
            algorithm,
            params,
            status: "succeeded".to_owned(),
            metric: "mean_area".to_owned(),
            score: Some(judged.merit(at)),
            chosen: at == chosen,
            ..LeaderboardEntry::default()
        }
    };
    let mut entries =
        Vec::from_iter(weightings.iter().enumerate().filter(|_| weightings.len() > 1).map(entry));
    entries.sort_by(|a, b| b.score.unwrap_or_default().total_cmp(&a.score.unwrap_or_default()));
    entries
}

/// `held_out` are the scores on held-out cases.
pub fn diagnosis(held_out: &Scores) -> Finding {
    /// With fewer cases, one more or less would move the figures a lot.
    const FEW_CASES: f64 = 10.0;
    let (area, counts @ [cases, _]) = (held_out.auc.unwrap_or_default(), counts(held_out));
    let figure = prose::short(area, 3);
    let (code, message) = if cases < FEW_CASES {
        (
            "few_cases",
            format!(
                "The scores rest on few known cases ({cases}), so they are rough. Mark more if you can."
            ),
        )
    } else if beats_chance(area, counts) {
        let found = prose::percent(held_out.recall.unwrap_or_default());
        let message = format!(
            "Known cases score higher than other rows, beyond chance: the ROC area on held-out ones is \
             {figure}, and {found} of them are flagged."
        );
        ("sound", message)
    } else {
        let message = format!(
            "The known cases are no stranger than other rows: their ROC area is {figure}, and chance \
             gives 0.5. Check that `positive` names them, leave out columns that do not bear on them, or \
             train a classifier on them."
        );
        ("no_signal", message)
    };
    Finding { code: code.to_owned(), message, ..Finding::default() }
}

/// The training rows that were scored.
pub struct ScoredRows<'a> {
    pub dataset: DescribedTable<'a>,
    pub frame: &'a Frame<'a>,
    pub rows: &'a [u32],
    /// For every row of the table, or empty.
    pub marks: &'a [Mark],
}

impl ScoredRows<'_> {
    /// The strangest first, and of equals the earlier.
    pub fn strangest(
        &self,
        (model, inputs): (&AnomalyModel, &[Input]),
        Weighting { scores, sorted, .. }: &Weighting,
        context: &Context,
    ) -> Result<Vec<StrangeRow>> {
        let least = sorted[sorted.len().saturating_sub(MOST_LISTED_ROWS)];
        let mut top = Vec::from_iter((0..scores.len()).filter(|&at| scores[at] >= least));
        top.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
        top.truncate(MOST_LISTED_ROWS);
        let is_strange = |&&at: &&usize| {
            model.flags(scores[at]) || model.percentiles.of(scores[at]) >= EXPLAINED_FROM
        };
        let explained = Vec::from_iter(top.iter().take_while(is_strange).map(|&at| self.rows[at]));
        let subject = (inputs, self.frame, &Rows::Picked(&explained));
        let mut reasons = model.explain_some(subject, |_| true, true, context)?.reasons.into_iter();

        let DescribedTable { table, description } = self.dataset;
        let ids =
            description.columns.iter().filter(|column| column.unused == Some(Unused::Identifier));
        let ids = ids
            .take(MOST_IDS)
            .map(|column| table.column(&column.name))
            .collect::<Result<Vec<_>>>()?;
        let listed = |at: usize| {
            let (row, score) = (self.rows[at] as usize, scores[at]);
            let cells = ids.iter().map(|column| {
                (
                    column.name.to_string(),
                    column.cell(row).to_text().chars().take(MOST_ID_CHARACTERS).collect(),
                )
            });
            let mark = self.marks.get(row).filter(|&&mark| mark != Mark::Unmarked);
            let mut reasons = reasons.next().unwrap_or_default();
            reasons.iter_mut().for_each(|reason| name_unread_cell(reason, row, description));
            StrangeRow {
                row: row as u64 + 1,
                ids: cells.collect(),
                score,
                percentile: model.percentiles.of(score),
                flagged: model.flags(score),
                known: mark.map(|&mark| mark == Mark::Case),
                reasons,
            }
        };
        Ok(top.into_iter().map(listed).collect())
    }
}

/// A cell such as `12O.50` is a gap to the model, but its file does not have it empty. A profile
/// keeps only the first few such cells.
fn name_unread_cell(reason: &mut Reason, row: usize, description: &Description) {
    let profile = description.columns.iter().find(|column| column.name == reason.column);
    let Some(profile) = profile.filter(|_| reason.value.is_null()) else { return };
    let (shown, row) = (&profile.unread_cells, row as u64 + 1);
    let has_more = profile.unread.is_some_and(|count| count > shown.len() as u64);
    let cell = shown.iter().find(|cell| cell.row == row).map(|cell| &*cell.value);
    if cell.is_some() || has_more {
        reason.say_unread(cell);
    }
}

/// Adds what the report may tell of the listed rows.
pub fn summarise(listed: &[StrangeRow], report: &mut AnomalyReport) {
    let named = |row: &StrangeRow| {
        let columns: indexmap::IndexSet<_> =
            row.reasons.iter().map(|reason| reason.column.clone()).collect();
        NamedRow { row: row.row, score: row.score, columns: columns.into_iter().collect() }
    };
    report.strangest = listed.iter().take(MOST_NAMED_ROWS).map(named).collect();
    for reason in listed.iter().filter(|row| row.flagged).filter_map(|row| row.reasons.first()) {
        *report.first_reasons.entry(reason.column.clone()).or_default() += 1;
    }
    report.first_reasons.sort_by(|_, a, _, b| b.cmp(a));
}
