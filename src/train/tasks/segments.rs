//! A cluster in the data's own terms, and what sets it apart from the whole table.

use ndarray::{Array1, ArrayView2, aview1, s};

use crate::{
    features::{Category, Features, Moments, Part, SECONDS_PER_DAY, Source, Text},
    model::Model,
    prose::{list, percent, short},
    table::format_datetime,
    train::report::{Cluster, LevelShare},
};

const TOP_WORDS: usize = 10;
const MOST_LEVELS: usize = 8;
const MOST_TRAITS: usize = 4;
const WORDS_IN_SUMMARY: usize = 3;
/// A trait lies this many of the table's standard deviations from its mean, and this many standard
/// errors. A level's share must also differ by the last.
const LEAST_DEVIATIONS: f64 = 0.3;
const LEAST_ERRORS: f64 = 2.0;
const LEAST_CHANGE_OF_SHARE: f64 = 0.1;

/// Something in which a cluster differs from the table, by so many standard deviations.
type Trait = (f64, String);

/// `centres` has one value per term, in the data's units. `numbers` are the table's own moments.
pub fn describe(
    model: &Model,
    numbers: &[Moments],
    centres: &[Vec<f64>],
    sizes: &[u64],
) -> Vec<Cluster> {
    let features = &model.members[0].features;
    let rows = sizes.iter().sum::<u64>() as f64;
    let mut overall = Array1::zeros(features.terms.len());
    for (centre, &size) in centres.iter().zip(sizes) {
        overall.scaled_add(size as f64 / rows, &aview1(centre));
    }
    let cluster = |(values, &size): (&Vec<f64>, &u64)| {
        let mut cluster = Cluster { size, ..Cluster::default() };
        let mut traits = add_numbers(&mut cluster, features, values, numbers);
        let mut at = features.numbers.len() + features.products.len();
        for category in &features.categories {
            let column = &model.inputs[category.input].name;
            traits.extend(add_levels(&mut cluster, column, category, &values[at..]));
            at += category.dense();
        }
        if let Some(text) = features.texts.first() {
            cluster.top_words = top_words(text, &(&aview1(values) - &overall).slice_move(s![at..]));
        }
        Cluster { summary: summary(traits, &cluster), ..cluster }
    };
    centres.iter().zip(sizes).map(cluster).collect()
}

fn add_numbers(
    cluster: &mut Cluster,
    features: &Features,
    values: &[f64],
    numbers: &[Moments],
) -> Vec<Trait> {
    let mut traits = Vec::new();
    let terms = &features.terms[..features.numbers.len() + features.products.len()];
    for (feature, (term, &value)) in terms.iter().zip(values).enumerate() {
        let source = features.numbers.get(feature).map(|number| &number.source);
        let is_date = matches!(source, Some(Source::Time(_, Part::Days)));
        let name = if is_date { &term.column } else { &term.name };
        let date = |days: f64| format_datetime((days * SECONDS_PER_DAY).round());
        cluster
            .centre
            .insert(name.clone(), if is_date { date(value).into() } else { value.into() });
        let Some(table) = numbers.get(feature).filter(|table| table.varies()) else { continue };
        let deviations = (value - table.mean()) / table.sd();
        // On a wide table, putting every small difference into words would take longer than the fit.
        if deviations.abs() < LEAST_DEVIATIONS {
            continue;
        }
        let ways = if is_date { ["early", "late"] } else { ["low", "high"] };
        // Enough digits to show a tenth of a standard deviation.
        let digits = 2 + (table.mean().abs() / table.sd()).log10().clamp(1.0, 12.0).ceil() as usize;
        let [own, all] = [value, table.mean()].map(|mean| match is_date {
            true => date(if table.sd() > 5.0 { mean.round() } else { mean }),
            false => short(mean, digits),
        });
        let way = ways[usize::from(deviations > 0.0)];
        traits.push((deviations.abs(), format!("{way} `{name}` ({own} against {all})")));
    }
    traits
}

/// The mean of a level's indicator is its share of the cluster, so `shares` begins with those.
fn add_levels(
    cluster: &mut Cluster,
    column: &str,
    category: &Category,
    shares: &[f64],
) -> Option<Trait> {
    let share = |slot: usize| LevelShare {
        level: category.slot_name(slot).to_owned(),
        share: shares[slot].clamp(0.0, 1.0),
        overall: category.shares[slot],
    };
    let mut levels: Vec<LevelShare> = (0..category.slots()).map(share).collect();
    levels.sort_by(|a, b| b.share.total_cmp(&a.share));
    cluster.centre.insert(column.to_owned(), levels.first().map(|top| &*top.level).into());
    let traits = levels.iter().filter_map(|LevelShare { level, share, overall }| {
        let change = share - overall;
        // Of two levels, the one that gains says it all.
        if change.abs() < LEAST_CHANGE_OF_SHARE || change < 0.0 && levels.len() == 2 {
            return None;
        }
        let how = if change < 0.0 {
            "seldom"
        } else if *share > 0.75 {
            "mostly"
        } else {
            "often"
        };
        let how = if change < 0.0 && *share > 0.25 { "less often" } else { how };
        let [own, all] = [share, overall].map(|&share| percent(share));
        let words = format!("`{column}` {how} \"{level}\" ({own} against {all})");
        Some((change.abs() / (overall * (1.0 - overall)).sqrt(), words))
    });
    let strongest = traits.max_by(|a, b| a.0.total_cmp(&b.0));
    levels.truncate(MOST_LEVELS);
    cluster.shares.insert(column.to_owned(), levels);
    strongest
}

/// The words that lie furthest along the way from the mean of all rows to a cluster's centre.
fn top_words(text: &Text, lean: &Array1<f64>) -> Vec<String> {
    let projection = ArrayView2::from_shape((text.tokens.len(), text.dimensions), &text.projection);
    let along = projection.expect("there is a row per token").dot(&lean.mapv(|value| value as f32));
    let mut words: Vec<usize> = (0..along.len()).filter(|&word| along[word] > 0.0).collect();
    words.sort_by(|&a, &b| along[b].total_cmp(&along[a]));
    words.into_iter().take(TOP_WORDS).map(|word| text.tokens[word].clone()).collect()
}

fn summary(mut traits: Vec<Trait>, cluster: &Cluster) -> String {
    let least = LEAST_DEVIATIONS.max(LEAST_ERRORS / (cluster.size as f64).sqrt());
    traits.retain(|(deviations, _)| *deviations >= least);
    traits.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut parts: Vec<String> = traits.into_iter().take(MOST_TRAITS).map(|(_, it)| it).collect();
    let words = cluster.top_words.iter().take(WORDS_IN_SUMMARY).map(|word| format!("\"{word}\""));
    let words: Vec<String> = words.collect();
    if !words.is_empty() {
        parts.push(format!("words such as {}", words.join(", ")));
    }
    match parts[..] {
        [] => "Close to the whole table in every column.".to_owned(),
        _ => format!("Set apart from the whole table by {}.", list(&parts)),
    }
}
