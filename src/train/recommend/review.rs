//! A recommender's report.

use serde_json::{Map, Value, json};

use super::{
    evaluate::{Estimate, scores},
    log::Log,
    settings::JobSettings,
};
use crate::{
    learn::recommend::{Choice, Ending, Measured, Part, RatingSettings, RatingTrial, Split, Trial},
    model::{AlgorithmName, Task},
    problem::Warning,
    prose::{percent, short},
    table::ColumnType,
    train::{
        BlendMember, Finding, FitSettings, LeaderboardEntry, Method, Metrics, RecommendReport,
        Report, Scores, Validated,
    },
};

/// Ratings whose largest lies this many standard deviations above their mean are likely counts.
const SKEWED: f64 = 8.0;

/// `splits` has an entry for each holdout.
pub fn report(
    settings: &JobSettings<'_>,
    log: &Log,
    (choice, splits): (&Choice, &[Split]),
    ending: Ending,
) -> Report {
    let (all, measured) = (&log.interactions, choice.measured.as_ref());
    let [validation, baseline] = [0, 1].map(|at| measured.map(|both| scores(&both[at])));
    let hits = |at: usize| measured.map_or_else(Vec::new, |both| hits_by_rank(&both[at]));
    let own = RecommendReport {
        user: settings.user.name.clone(),
        item: settings.item.name.clone(),
        time: settings.request.time.clone(),
        weights: settings.request.weights.clone(),
        users: all.users(),
        items: all.items,
        interactions: all.histories.entries(),
        liked_from: all.scale.map(|scale| scale.mean),
        held_out: splits.first().copied(),
        hits_by_rank: hits(0),
        popular_hits_by_rank: hits(1),
        rating_trials: rating_trials(choice),
    };
    let validated = own.held_out.map(|split| Validated {
        method: if split == Split::Dataset { Method::Dataset } else { Method::Holdout },
        folds: splits.len(),
        ids: None,
        group_by: None,
        order_by: own.time.clone().filter(|_| split != Split::Dataset),
        selection_score: !choice.trials.is_empty() || !choice.rating_trials.is_empty(),
    });
    let member = |((part, _), &weight): (&(Part, f64), &f64)| {
        let cost = ending.cost.filter(|_| all.scale.is_none() && *part == choice.plan.parts[0].0);
        BlendMember {
            settings: described(part),
            weight,
            fits: None,
            iterations: cost.map(|_| ending.iterations),
            cost,
        }
    };
    let mut members = Vec::from_iter(choice.plan.parts.iter().zip(&choice.shares).map(member));
    members.sort_by(|a, b| b.weight.total_cmp(&a.weight));
    let train = Scores { rows: log.rows, ..Scores::default() };
    Report {
        settings: model_settings(choice),
        task: Task::Recommend,
        target: settings.request.target.clone(),
        rows: log.rows,
        converged: !ending.was_cut_short,
        iterations: ending.iterations,
        cost: ending.cost,
        metrics: Metrics { train, validation, baseline, ..Metrics::default() },
        validation: validated,
        members,
        leaderboard: list_trials(choice),
        diagnosis: measured.map_or_else(Vec::new, |both| diagnose(choice, both, splits.len())),
        warnings: warnings(settings, log, choice, ending),
        recommend: Some(own),
        ..Report::default()
    }
}

fn hits_by_rank(measured: &Measured) -> Vec<f64> {
    let shares = measured.hits_by_rank.iter().map(|&hits| hits as f64 / measured.ndcg.len() as f64);
    shares.filter(|share| share.is_finite()).collect()
}

fn fields(value: Value) -> Map<String, Value> {
    let Value::Object(mut fields) = value else { return Map::new() };
    fields.retain(|_, value| !value.is_null());
    fields
}

fn described(part: &Part) -> FitSettings {
    let (algorithm, params) = match part {
        Part::Popular => (AlgorithmName::Popular, json!({})),
        Part::Factorisation(params) => (AlgorithmName::Factorisation, json!(params)),
        Part::Similarity(params) => (AlgorithmName::ItemSimilarity, json!(params)),
    };
    FitSettings { algorithm, params: fields(params), ..FitSettings::default() }
}

fn blend() -> FitSettings {
    FitSettings { algorithm: AlgorithmName::Blend, ..FitSettings::default() }
}

fn rating_params(settings: RatingSettings) -> Value {
    let RatingSettings { factors, lambda, trait_lambda, bias_lambda, .. } = settings;
    let lambda = (factors > 0).then_some(lambda);
    fields(json!({"factors": factors, "lambda": lambda, "trait_lambda": trait_lambda, "bias_lambda": bias_lambda})).into()
}

fn model_settings(Choice { plan, shares, .. }: &Choice) -> FitSettings {
    let mut settings = match shares.is_empty() {
        true => described(&plan.parts[0].0),
        false => blend(),
    };
    let exponents = [
        ("popularity_exponent", plan.popularity_exponent),
        ("trend_exponent", plan.trend_exponent),
        ("rating_exponent", plan.rating_exponent),
    ];
    let used = exponents.into_iter().filter(|&(_, exponent)| exponent != 0.0 && !shares.is_empty());
    settings.params.extend(used.map(|(name, exponent)| (name.to_owned(), json!(exponent))));
    match plan.ratings {
        // As in a request, a factorisation's `factors` and `lambda` are then those of the ratings.
        Some(ratings) if settings.algorithm == AlgorithmName::Factorisation => {
            settings
                .params
                .extend(fields(json!({"factors": ratings.factors, "lambda": ratings.lambda})));
        }
        Some(ratings) => drop(settings.params.insert("ratings".to_owned(), rating_params(ratings))),
        None => {}
    }
    settings
}

fn trial(
    settings: FitSettings,
    metric: &str,
    [score, seconds]: [f64; 2],
    chosen: bool,
) -> LeaderboardEntry {
    LeaderboardEntry {
        algorithm: settings.algorithm,
        params: settings.params,
        status: "succeeded".to_owned(),
        metric: metric.to_owned(),
        score: Some(score),
        seconds: Some(seconds),
        chosen,
        ..LeaderboardEntry::default()
    }
}

fn list_trials(choice: &Choice) -> Vec<LeaderboardEntry> {
    let mut trials = choice.trials.clone();
    trials.sort_by(|a, b| b.ndcg.total_cmp(&a.ndcg));
    let entry = |it: &Trial| {
        trial(
            it.part.as_ref().map_or_else(blend, described),
            "ndcg",
            [it.ndcg, it.seconds],
            it.is_chosen,
        )
    };
    trials.iter().map(entry).collect()
}

fn rating_trials(choice: &Choice) -> Vec<LeaderboardEntry> {
    let mut trials = choice.rating_trials.clone();
    trials.sort_by(|a, b| a.rmse.total_cmp(&b.rmse));
    let entry = |it: &RatingTrial| {
        let (algorithm, params) =
            (AlgorithmName::Factorisation, fields(rating_params(it.settings)));
        let settings = FitSettings { algorithm, params, ..FitSettings::default() };
        trial(settings, "rmse", [it.rmse, it.seconds], choice.plan.ratings == Some(it.settings))
    };
    trials.iter().map(entry).collect()
}

fn diagnose(choice: &Choice, measured: &[Measured; 2], holdouts: usize) -> Vec<Finding> {
    let finding = |code: &str, message: String| Finding {
        code: code.to_owned(),
        message,
        ..Finding::default()
    };
    let [own, popular] = measured;
    let mut findings = Vec::new();
    if !own.errors.is_empty() {
        let plain = choice.rating_trials.iter().find(|trial| trial.settings.is_biases_alone());
        let biases = plain.map_or_else(String::new, |it| {
            format!("{} with only each user's and item's bias, and ", short(it.rmse, 3))
        });
        let figures = format!(
            "Held-out ratings are predicted with an RMSE of {}, against {biases}{} for the mean rating.",
            short(own.rmse(), 3),
            short(popular.rmse(), 3)
        );
        findings.push(match Estimate::of_ratings(measured, holdouts).is_positive() {
            Some(true) => finding("sound", figures),
            _ => finding(
                "no_better_than_baseline",
                format!("{figures} That is no better beyond chance."),
            ),
        });
    }
    if own.ndcg.is_empty() {
        return findings;
    }
    let [hits, popular_hits] = [own, popular].map(|it| percent(Measured::mean(&it.hits)));
    let figures =
        format!("For {hits} of users the top ten had an item that was held out from them");
    let [ndcg, popular_ndcg] = [own, popular].map(|it| short(it.mean_ndcg(), 3));
    let compared = format!(
        "{figures}, against {popular_hits} for the most popular items (NDCG {ndcg} against {popular_ndcg})."
    );
    findings.push(match Estimate::of_lists(measured, holdouts).is_positive() {
        Some(true) => finding("sound", compared),
        _ if choice.plan.parts[0].0 == Part::Popular => finding(
            "no_better_than_baseline",
            format!("{figures}. The lists are the most popular items, less what each user has."),
        ),
        _ => finding(
            "no_better_than_baseline",
            format!(
                "{compared} That is no better beyond chance. Personal lists need more users who each \
                 have several items, and items that several users share."
            ),
        ),
    });
    findings
}

fn warnings(
    settings: &JobSettings<'_>,
    log: &Log,
    choice: &Choice,
    ending: Ending,
) -> Vec<Warning> {
    let mut warnings = log.warnings.clone();
    if settings.held_share.is_some() && choice.measured.is_none() {
        let message = "No user has two items, so the model could not be validated, and nothing links \
                       one item to another. Its lists are the most popular items.";
        warnings.push(Warning::new("not_validated", message));
    }
    if choice.was_cut_short || ending.was_cut_short {
        warnings.push(Warning::new(
            "time_limit",
            "`time_limit_s` ran out with settings or iterations left to try.",
        ));
    }
    let dates = settings
        .description
        .columns
        .iter()
        .find(|it| it.kind == ColumnType::Datetime && it.unused.is_none());
    if let Some(dates) = dates.filter(|_| settings.time.is_none()) {
        let message = format!(
            "If `{}` says when each row happened, name it in `time`. Recent items then count for more, \
             and the scores are for what users choose next, which is harder.",
            dates.name
        );
        warnings.push(Warning::new("time_unused", message).in_column(&dates.name));
    }
    if let Some((column, scale)) = settings.ratings.zip(log.interactions.scale)
        && scale.range[0] >= 0.0
        && scale.range[1] > (scale.mean + SKEWED * scale.sd).max(10.0)
    {
        let message = format!(
            "`{}` looks like counts or amounts. As ratings, those below their mean of {} count as \
             dislikes. If every row shows interest, name the column in `weights`, not in `target`.",
            column.name,
            short(scale.mean, 3)
        );
        warnings.push(Warning::new("counts_as_ratings", message).in_column(&column.name));
    }
    warnings
}
