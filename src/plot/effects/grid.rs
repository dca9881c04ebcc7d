//! The values at which a column's effect is measured.

use std::iter::repeat_n;

use serde_json::Value;

use super::EffectPoint;
use crate::{
    features::{Category, Text},
    model::Model,
    table::{ColumnType, MISSING_CODE, Table, Values, format_datetime},
};

/// For a number, a date or a category.
pub(super) const MOST_POINTS: usize = 24;
/// A text's commonest words are tried.
const MOST_WORDS: usize = 300;

pub(super) struct TriedValues {
    /// Without their predictions.
    pub points: Vec<EffectPoint>,
    /// The column of so many rows at one of the points.
    pub cells: Box<dyn Fn(usize, usize) -> Values>,
}

fn point(value: impl Into<Value>, share: f64, place: f64) -> EffectPoint {
    EffectPoint { value: value.into(), prediction: 0.0, share, place }
}

impl TriedValues {
    pub fn new(model: &Model, input: usize, sample: &Table) -> Self {
        let column = &sample.columns[input];
        let features = || model.members.iter().map(|member| &member.features);
        match &column.values {
            Values::Numbers(cells) => Self::of_numbers(cells.iter().collect(), column.kind),
            Values::Codes { .. } => {
                let all = features().flat_map(|features| features.levels_of(input));
                Self::of_levels(all.max_by_key(|category| category.levels.len()))
            }
            Values::Strings(_) => {
                let mut texts = features().flat_map(|features| &features.texts);
                Self::of_words(texts.find(|text| text.inputs.contains(&input)))
            }
        }
    }

    /// Each distinct value, or the medians of bins of about equal size.
    fn of_numbers(mut values: Vec<f64>, kind: ColumnType) -> Self {
        let rows = values.len() as f64;
        values.retain(|value| !value.is_nan());
        values.sort_by(f64::total_cmp);
        let runs = || values.chunk_by(|a, b| a == b);
        let is_few = runs().count() <= MOST_POINTS;
        let (mut bins, mut before, mut last): (Vec<Vec<f64>>, _, _) = (Vec::new(), 0, 0);
        for run in runs() {
            // Equal values stay together, in the bin that their middle falls into.
            let bin = (before + run.len() / 2) * MOST_POINTS / values.len();
            match bins.last_mut() {
                Some(open) if bin == last && !is_few => open.extend(run),
                _ => bins.push(run.to_vec()),
            }
            (before, last) = (before + run.len(), bin);
        }
        let is_date = kind == ColumnType::Datetime;
        let of_bin = |bin: &Vec<f64>| {
            let (median, share) = (bin[bin.len() / 2], bin.len() as f64 / rows);
            match is_date {
                true => point(format_datetime(median), share, median),
                false if median == median as i32 as f64 => point(median as i32, share, median),
                false => point(median, share, median),
            }
        };
        let points = bins.iter().map(of_bin).collect();
        let cells = move |at: usize, rows: usize| {
            let bin = &bins[at];
            // One date has a weekday and an hour, so a bin's dates take turns to average those out.
            let cell = |row: usize| bin[if is_date { row % bin.len() } else { bin.len() / 2 }];
            Values::Numbers((0..rows).map(cell).collect::<Vec<_>>().into())
        };
        Self { points, cells: Box::new(cells) }
    }

    /// The commonest levels, and the gap.
    fn of_levels(category: Option<&Category>) -> Self {
        let mut levels: Vec<(Option<&String>, f64)> = Vec::new();
        if let Some(Category { levels: names, shares, gap, .. }) = category {
            levels.extend(names.iter().map(Some).zip(shares.iter().copied()));
            let own_gap = gap.map(|slot| slot as usize).filter(|&slot| slot >= names.len());
            levels.extend(own_gap.map(|slot| (None, shares[slot])));
        }
        levels.sort_by(|a, b| b.1.total_cmp(&a.1));
        levels.truncate(MOST_POINTS);
        let points = levels.iter().map(|&(name, share)| point(name.cloned(), share, 0.0)).collect();
        let names: Vec<Option<String>> = levels.iter().map(|(name, _)| name.cloned()).collect();
        let cells = move |at: usize, rows: usize| {
            let code = if names[at].is_some() { 0 } else { MISSING_CODE };
            let levels = names[at].iter().cloned().collect();
            Values::Codes { codes: vec![code; rows].into(), levels }
        };
        Self { points, cells: Box::new(cells) }
    }

    /// Each word as the whole text.
    fn of_words(text: Option<&Text>) -> Self {
        let words = text.into_iter().flat_map(Text::words_with_shares).take(MOST_WORDS);
        let (words, shares): (Vec<String>, Vec<f64>) =
            words.map(|(word, share)| (word.to_owned(), share)).unzip();
        let points = words.iter().zip(shares).map(|(word, share)| point(&**word, share, 0.0));
        let points = points.collect();
        let cells = move |at: usize, rows| Values::Strings(repeat_n(&words[at], rows).collect());
        Self { points, cells: Box::new(cells) }
    }
}
