//! A model's report and an evaluation, for people to read.

use serde_json::{Value, json};

use super::{
    anomalies, forecast, recommend,
    table::{self, grid},
    text::{self, items, plain, safe},
};
use crate::prose::percent;

/// Longer lists are cut here; `--json` has them whole.
const MOST_ROWS: usize = 25;
const MOST_RANKED: usize = 10;
const MOST_CONFUSED: usize = 10;

/// Such as `price@3`.
pub fn reference(model: &Value) -> String {
    format!("{}@{}", plain(&model["name"]), plain(&model["version"]))
}

pub fn model(model: &Value) -> String {
    let metrics = &model["metrics"];
    let listed = |title, field: &str, most, columns: &[(&str, &str)]| {
        section(title, items(&model[field]), most, |rows| table::of_columns(rows, columns))
    };
    let coefficients = [
        ("class", "/class"),
        ("term", "/term"),
        ("estimate", "/estimate"),
        ("std error", "/std_error"),
        ("p", "/p_value"),
        ("95% low", "/ci_low"),
        ("95% high", "/ci_high"),
    ];
    let members = [("weight", "/weight"), ("algorithm", "/algorithm"), ("params", "/params")];
    let importance = [("column", "/column"), ("share", "/importance")];
    paragraphs([
        heading(model),
        text::fields(&serde_json::json!({ "notes": model["notes"], "tags": model["tags"] })),
        scores(
            &scores_title(&model["validation"]),
            &["validation", "baseline", "train"].map(|name| (name, &metrics[name])),
        ),
        confusion(&metrics["validation"]),
        listed("Coefficients", "coefficients", MOST_ROWS, &coefficients),
        indented(&model["statistics"]),
        rating_table(items(&model["rating_table"])),
        anomalies::summary(model),
        forecast::summary(model),
        recommend::summary(model),
        clusters(items(&model["clusters"])),
        by_field("Components", &components(items(&model["components"])), MOST_ROWS),
        listed("Members", "members", MOST_ROWS, &members),
        listed("Importance", "importance", MOST_RANKED, &importance),
        section("Effects", items(&model["effects"]), MOST_RANKED, sentences)
            .replace("--json has", "`fitd models effects` has"),
        leaderboard(items(&model["leaderboard"])),
        by_field("Learning curve", items(&model["learning_curve"]), MOST_ROWS),
        text::messages("diagnosis", &model["diagnosis"]).join("\n"),
        text::messages("warning", &model["warnings"]).join("\n"),
    ])
}

pub fn evaluation(evaluation: &Value) -> String {
    let metrics = &evaluation["metrics"];
    let drift = items(&evaluation["drift"]);
    paragraphs([
        text::messages("verdict", &json!(Vec::from_iter(evaluation.get("verdict")))).join("\n"),
        scores("Scores", &[("model", metrics), ("baseline", &evaluation["baseline"])]),
        confusion(metrics),
        by_field("Drift from training", drift, MOST_ROWS),
        text::messages("warning", &evaluation["warnings"]).join("\n"),
    ])
}

pub fn paragraphs<const N: usize>(parts: [String; N]) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
}

fn indented(value: &Value) -> String {
    if value.is_null() { String::new() } else { format!("  {}", plain(value)) }
}

/// The first `most` of `rows` under `title`; nothing if there are none.
pub fn section(
    title: &str,
    rows: &[Value],
    most: usize,
    draw: impl Fn(&[Value]) -> String,
) -> String {
    match rows.len() {
        0 => String::new(),
        count if count <= most => format!("{title}\n{}", draw(rows)),
        count => format!("{title} ({most} of {count}; --json has all)\n{}", draw(&rows[..most])),
    }
}

fn by_field(title: &str, rows: &[Value], most: usize) -> String {
    section(title, rows, most, |rows| table::of_fields(rows, plain))
}

fn heading(model: &Value) -> String {
    let [algorithm, task, target, rows, params] =
        ["algorithm", "task", "target", "rows", "params"].map(|field| plain(&model[field]));
    let of = if target.is_empty() { String::new() } else { format!(" of {target}") };
    let mut lines =
        vec![format!("{}: {task}{of} by {algorithm}, on {rows} rows", reference(model))];
    if !params.is_empty() {
        lines.push(format!("  {params}"));
    }
    let mut fit = json!({});
    for field in [
        "degree",
        "knots",
        "generate",
        "target_transform",
        "loss",
        "quantile",
        "power",
        "exposure",
        "monotone",
        "positive",
        "threshold",
        "costs",
        "inherited",
        "iterations",
        "converged",
        "cost",
    ] {
        fit[field] = model[field].clone();
    }
    lines.push(indented(&fit));
    lines.join("\n")
}

fn scores_title(validation: &Value) -> String {
    let mut how = match validation["method"].as_str() {
        Some("kfold") => format!("{}-fold cross-validation", plain(&validation["folds"])),
        Some("backtest") => format!(
            "{} rolling backtests; the baseline is seasonal naive",
            plain(&validation["folds"])
        ),
        Some("holdout") => "validated on held-out rows".to_owned(),
        Some("dataset") => "validated on a second dataset".to_owned(),
        _ => return "Scores".to_owned(),
    };
    for (field, words) in [("group_by", "grouped by"), ("order_by", "forward in")] {
        if let Some(column) =
            validation[field].as_str().filter(|_| validation["method"] != "backtest")
        {
            how += &format!(", {words} {}", safe(column));
        }
    }
    if let Some(ids) = validation["ids"].as_str() {
        how += &format!(", for {} ids", safe(ids));
    }
    if validation["selection_score"] == true {
        how += "; a selection score, as the same rows chose the settings";
    }
    format!("Scores ({how})")
}

/// A row for each figure, and a column for each named set of scores.
fn scores(title: &str, sets: &[(&str, &Value)]) -> String {
    let Some(first) = sets.iter().find_map(|(_, scores)| scores.as_object()) else {
        return String::new();
    };
    let header = std::iter::once("").chain(sets.iter().map(|(name, _)| *name)).map(safe);
    let rows = first.iter().filter(|(_, value)| value.is_number()).map(|(figure, _)| {
        let values = sets.iter().map(|(_, scores)| plain(&scores[figure]));
        std::iter::once(safe(figure)).chain(values).collect()
    });
    format!("{title}\n{}", grid(&header.collect::<Vec<_>>(), &rows.collect::<Vec<_>>()))
}

fn confusion(scores: &Value) -> String {
    let classes: Vec<String> =
        items(&scores["per_class"]).iter().map(|class| plain(&class["class"])).collect();
    if classes.is_empty() || classes.len() > MOST_CONFUSED {
        return String::new();
    }
    let header = [&["actual \\ predicted".to_owned()], classes.as_slice()].concat();
    let rows = classes.iter().zip(items(&scores["confusion"])).map(|(class, counts)| {
        std::iter::once(class.clone()).chain(items(counts).iter().map(plain)).collect()
    });
    grid(&header, &rows.collect::<Vec<_>>())
}

/// It is never cut, since a price needs all of it.
fn rating_table(factors: &[Value]) -> String {
    // One that is near 1 keeps three digits of its distance from 1.
    let factor = |size: &Value| match size.as_f64().map(|size| (size, (size - 1.0).abs())) {
        Some((size, distance @ 1e-12..0.1)) => {
            format!("{size:.*}", (3.0 - distance.log10()) as usize)
        }
        _ => plain(size),
    };
    let rows = factors.iter().map(|row| {
        json!({
            "term": row["term"],
            "factor": factor(&row["factor"]),
            "95% low": factor(&row["ci_low"]),
            "95% high": factor(&row["ci_high"]),
            "": if row["reference"] == true { "reference" } else { "" },
        })
    });
    let title = "Rating table (a number's factor is for each unit of it)";
    by_field(title, &rows.collect::<Vec<_>>(), usize::MAX)
}

/// Each item's `summary`, on a line of its own.
pub fn sentences(summarised: &[Value]) -> String {
    let lines = summarised.iter().map(|item| indented(&item["summary"]));
    lines.collect::<Vec<_>>().join("\n")
}

fn clusters(clusters: &[Value]) -> String {
    let rows = clusters.iter().enumerate().map(|(number, cluster)| {
        // The commonest level may hold a small part of a cluster, so it comes with its share.
        let mut centre = cluster["centre"].clone();
        for (column, levels) in cluster["shares"].as_object().into_iter().flatten() {
            let [own, all] =
                ["share", "overall"].map(|of| percent(levels[0][of].as_f64().unwrap_or_default()));
            centre[column] = format!("{own} {} (table {all})", plain(&levels[0]["level"])).into();
        }
        json!({
            "cluster": number,
            "size": cluster["size"],
            "weight": cluster["weight"],
            "centre": centre,
            "top words": cluster["top_words"],
        })
    });
    let summaries = clusters.iter().take(MOST_ROWS).enumerate().filter_map(|(number, cluster)| {
        Some(format!("\n  {number}: {}", safe(cluster["summary"].as_str()?)))
    });
    by_field("Clusters", &rows.collect::<Vec<_>>(), MOST_ROWS) + &summaries.collect::<String>()
}

/// Each component with the features that weigh most in it.
fn components(components: &[Value]) -> Vec<Value> {
    let row = |(number, component): (usize, &Value)| {
        let mut loadings: Vec<_> =
            component["loadings"].as_object().into_iter().flatten().collect();
        let size = |loading: &Value| loading.as_f64().unwrap_or_default().abs();
        loadings.sort_by(|a, b| size(b.1).total_cmp(&size(a.1)));
        let largest = loadings.into_iter().take(4).map(|(name, at)| (name.clone(), at.clone()));
        json!({
            "component": number + 1,
            "share of variance": component["explained_variance_ratio"],
            "largest loadings": largest.collect::<Value>(),
        })
    };
    components.iter().enumerate().map(row).collect()
}

fn leaderboard(trials: &[Value]) -> String {
    let metric = trials.first().and_then(|trial| trial["metric"].as_str()).unwrap_or("score");
    let rows = trials.iter().map(|trial| {
        json!({
            "": if trial["chosen"] == true { "*" } else { "" },
            "algorithm": trial["algorithm"],
            metric: if trial["score"].is_null() { &trial["status"] } else { &trial["score"] },
            "spread": trial["spread"],
            "params": trial["params"],
        })
    });
    by_field("Trials, * chosen", &rows.collect::<Vec<_>>(), MOST_RANKED)
}
