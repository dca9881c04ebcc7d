//! Why a row is strange, in words: the columns, their values and what is usual.

use ndarray::ArrayView1;
use serde_json::{Value, json};

use super::AnomalyModel;
use crate::{
    features::{Category, Frame, Groups, Part, SECONDS_PER_DAY, Source},
    learn::{Block, anomaly::Axis},
    model::{Reason, round_outwards},
    prose,
    table::{Cell, Input, format_datetime},
};

const MOST_REASONS: usize = 3;
/// A further feature is named if it adds this share of what the first does.
const NOTABLE: f64 = 0.35;
/// The reference rows that a value is compared with, where it is usual in the table as a whole.
const PEERS: usize = 12;
/// A level is called rare if the commonest has this many times its rows.
const RARE: f64 = 20.0;
const MOST_NAMED_LEVELS: usize = 3;
const MOST_SHOWN_CHARACTERS: usize = 80;

pub(super) struct RowToExplain<'a> {
    pub model: &'a AnomalyModel,
    pub inputs: &'a [Input],
    pub frame: &'a Frame<'a>,
    pub row: usize,
    /// Of this row alone.
    pub features: Block,
    pub groups: &'a Groups,
    pub shows_usual: bool,
}

/// How a value departs from the rest.
struct Departure {
    /// The end of a sentence that tells nothing of the training rows.
    plain: &'static str,
    /// What is usual, as data and as the end of a sentence.
    usual: Option<(Value, String)>,
}

const IN_COMBINATION: Departure =
    Departure { plain: ", which is unusual only together with the rest of the row", usual: None };
const SELDOM: &str = ", which it seldom is";
const AMONG_PEERS: &str = "rows that are otherwise like it have";
const EMPTY: &str = "empty";

fn cell_is(column: &str, shown: &str) -> String {
    format!("`{column}` is {shown}")
}

impl Reason {
    /// Rewords the reason for a gap, which was a `cell` that could not be read. Without the cell, it
    /// may have been either.
    pub fn say_unread(&mut self, cell: Option<&str>) {
        let shown = match cell {
            Some(cell) => format!("{} and could not be read", quoted(cell)),
            None => format!("{EMPTY} or could not be read"),
        };
        if let Some(rest) = self.message.strip_prefix(&cell_is(&self.column, EMPTY)) {
            self.message = cell_is(&self.column, &shown) + rest;
        }
    }
}

impl RowToExplain<'_> {
    /// `parts` are what each feature adds to the score.
    pub fn reasons(&self, parts: ArrayView1<'_, f64>) -> Vec<Reason> {
        let mut ranked = Vec::from_iter((0..self.features.width()).map(|at| (at, parts[at])));
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        let least = (NOTABLE * ranked[0].1).max(f64::MIN_POSITIVE);
        let notable = ranked.iter().take(MOST_REASONS).take_while(|(_, part)| *part >= least);
        let mut found = Vec::from_iter(notable.map(|&(feature, _)| self.reason(feature)));
        // A value that is odd by itself says more than one that is not.
        if found.iter().any(|(_, is_definite)| *is_definite) {
            found.retain(|(_, is_definite)| *is_definite);
        }
        found.into_iter().map(|(reason, _)| reason).collect()
    }

    /// Also says whether more was found than that the value is odd in combination.
    fn reason(&self, feature: usize) -> (Reason, bool) {
        let (features, number) = (&self.model.features, self.features.column(feature)[0]);
        let source = features.numbers.get(feature).map(|number| &number.source);
        let category =
            feature.checked_sub(features.numbers.len()).and_then(|at| features.categories.get(at));
        let departure = match (category, &self.model.detector.space.axes[feature]) {
            (Some(category), _) => self.of_level(feature, category, number),
            (_, &Axis::Number { usual: [_, high], gaps, .. })
                if matches!(source, Some(Source::Words(_))) =>
            {
                of_words(number, high, gaps)
            }
            (_, &Axis::Number { usual, gaps, .. }) => {
                self.of_number(feature, number, (usual, gaps))
            }
            (_, &Axis::Date { seen, gaps }) => of_date(number, seen, gaps),
            (_, Axis::Levels { .. }) => None,
        };
        let (term, is_definite) = (&features.terms[feature], departure.is_some());
        let input = self.groups.inputs[self.groups.of_feature[feature]].first().copied();
        let (column, cell) = match input.filter(|_| !matches!(source, Some(Source::Formula(_)))) {
            Some(input) => {
                (&self.inputs[input].name, self.frame.table().columns[input].cell(self.row))
            }
            None => (&term.name, if number.is_nan() { Cell::Gap } else { Cell::Number(number) }),
        };
        let (value, shown) = match cell {
            Cell::Gap => (Value::Null, EMPTY.to_owned()),
            Cell::Number(number) => (json!(number), prose::short(number, 7)),
            Cell::Time(_) => (json!(cell.to_text()), cell.to_text().into_owned()),
            Cell::Text(text) => (json!(clipped(text)), quoted(text)),
        };
        let opening = match (category.and_then(|category| category.part), cell) {
            (Some(part), Cell::Time(time)) => {
                let level = &part.levels()[part.of(time) as usize];
                format!("The {} of `{column}` is {level}", part.word())
            }
            _ => cell_is(column, &shown),
        };
        let Departure { plain, usual } = departure.unwrap_or(IN_COMBINATION);
        let (usual, ending) = usual.filter(|_| self.shows_usual).unzip();
        let message = format!("{opening}{}.", ending.as_deref().unwrap_or(plain));
        (Reason { column: column.clone(), value, usual, message }, is_definite)
    }

    /// This feature in the reference rows that are most like the row in its other columns.
    fn peers(&self, feature: usize) -> Vec<f64> {
        let Groups { of_feature, inputs } = self.groups;
        let own = &inputs[of_feature[feature]];
        let overlaps = |&other: &usize| inputs[of_feature[other]].iter().any(|it| own.contains(it));
        let related = Vec::from_iter((0..of_feature.len()).filter(overlaps));
        if related.len() == of_feature.len() {
            return Vec::new();
        }
        let mut values =
            self.model.detector.values_of_peers(&self.features, feature, &related, PEERS);
        values.retain(|value| !value.is_nan());
        values.sort_by(f64::total_cmp);
        values
    }

    fn of_number(
        &self,
        feature: usize,
        value: f64,
        (usual, gaps): ([f64; 2], f64),
    ) -> Option<Departure> {
        let departure = |range: [f64; 2], whose: &str, [lower, higher]: [&'static str; 2]| {
            let [low, high] = rounded(range);
            let [from, to] = [low, high].map(|end| prose::short(end, 7));
            let span = if low == high { from } else { format!("{from} to {to}") };
            let plain = if value < low { lower } else { higher };
            let usual = Some((json!([low, high]), format!("; {whose} {span}")));
            (!(low..=high).contains(&value)).then_some(Departure { plain, usual })
        };
        let overall = [", which is lower than usual", ", which is higher than usual"];
        if value.is_nan() {
            return departure(usual, "most rows have", [SELDOM; 2]).filter(|_| gaps < RARE.recip());
        }
        let ways = [", which is low for a row like it", ", which is high for a row like it"];
        let by_level = self.range_left(feature, value);
        let by_level = by_level.and_then(|(seen, whose)| departure(seen, &whose, ways));
        by_level.or_else(|| departure(usual, "most rows have", overall)).or_else(|| {
            // The row itself may be among them, so the outermost are left out.
            let [_, low, .., high, _] = self.peers(feature)[..] else { return None };
            departure([low, high], AMONG_PEERS, ways)
        })
    }

    /// The range of the row's own level, if the value is far outside it, and the words for its rows.
    fn range_left(&self, feature: usize, value: f64) -> Option<([f64; 2], String)> {
        let AnomalyModel { features, detector, .. } = self.model;
        let ranges = detector.space.by_level.iter().find(|ranges| ranges.number == feature)?;
        let range = ranges.of_row(&self.features, 0).filter(|it| it.departure(value) != 0.0)?;
        let category =
            features.categories.get(ranges.category.checked_sub(features.numbers.len())?)?;
        let level = category.levels.get(self.features.column(ranges.category)[0] as usize)?;
        let column = &self.inputs[category.input].name;
        Some((range.seen, format!("most rows whose `{column}` is {} have", quoted(level))))
    }

    fn of_level(&self, feature: usize, category: &Category, code: f64) -> Option<Departure> {
        let shares = &category.shares;
        let slot = Some(code as usize).filter(|&slot| !code.is_nan() && slot < shares.len());
        let name = |slot: usize| match category.part {
            Some(_) => category.slot_name(slot).to_owned(),
            None => quoted(category.slot_name(slot)),
        };
        let mut ranked = Vec::from_iter(0..category.levels.len());
        ranked.sort_by(|&a, &b| shares[b].total_cmp(&shares[a]));
        let rare_below = shares[*ranked.first()?] / RARE;
        let is_pooled =
            slot.is_some() && slot == category.unlisted_slot().map(|slot| slot as usize);
        if is_pooled || slot.is_none_or(|slot| shares[slot] < rare_below) {
            ranked.retain(|&slot| shares[slot] >= rare_below);
            let how_rare = match slot {
                None => "new to the model".to_owned(),
                Some(_) if is_pooled => "rare".to_owned(),
                Some(slot) => format!("rare (1 row in {})", prose::short(shares[slot].recip(), 1)),
            };
            let instead = if let Some(part) = category.part {
                ranked.sort_unstable();
                format!("most rows have {}", stretches(category, part, &ranked))
            } else {
                ranked.truncate(MOST_NAMED_LEVELS);
                let names = prose::list(&Vec::from_iter(ranked.iter().map(|&slot| name(slot))));
                format!("the commonest {} {names}", if ranked.len() == 1 { "is" } else { "are" })
            };
            let usual = ranked.iter().map(|&slot| clipped(category.slot_name(slot))).collect();
            let ending = format!(", which is {how_rare}; {instead}");
            return Some(Departure { plain: ", which is rare", usual: Some((usual, ending)) });
        }
        let peers = self.peers(feature);
        let most = peers.chunk_by(|a, b| a == b).max_by_key(|run| run.len())?;
        let alike = peers.iter().filter(|&&other| other == code).count();
        let theirs = most[0] as usize;
        (2 * most.len() > PEERS && alike <= 2 && theirs < category.levels.len()).then(|| {
            let ending = format!("; most {AMONG_PEERS} {}", name(theirs));
            let usual = Some((json!([clipped(category.slot_name(theirs))]), ending));
            Departure { plain: ", which is odd for a row like it", usual }
        })
    }
}

fn of_words(rarity: f64, most_usual: f64, gaps: f64) -> Option<Departure> {
    let plain = match rarity {
        _ if rarity > most_usual => ", whose words are rare",
        _ if rarity.is_nan() && gaps < RARE.recip() => SELDOM,
        _ => return None,
    };
    Some(Departure { plain, usual: None })
}

fn of_date(day: f64, seen: [f64; 2], gaps: f64) -> Option<Departure> {
    let plain = match day {
        _ if day < seen[0] => ", which is earlier than usual",
        _ if day > seen[1] => ", which is later than usual",
        _ if day.is_nan() && gaps < RARE.recip() => SELDOM,
        _ => return None,
    };
    let [from, to] =
        [seen[0].floor(), seen[1].ceil()].map(|day| format_datetime(day * SECONDS_PER_DAY));
    Some(Departure {
        plain,
        usual: Some((json!([from, to]), format!("; most rows have {from} to {to}"))),
    })
}

/// Outwards, to few digits. A low end that is small beside the high one keeps digits of its own.
fn rounded(range @ [low, high]: [f64; 2]) -> [f64; 2] {
    let near_low = [low, high.min(low + low.abs())];
    [round_outwards(near_low).unwrap_or(range)[0], round_outwards(range).unwrap_or(range)[1]]
}

/// Such as `8 to 12 and 14`, of ascending slots.
fn stretches(category: &Category, part: Part, slots: &[usize]) -> String {
    let all = part.levels();
    let place = |slot: usize| all.iter().position(|level| *level == category.levels[slot]);
    let runs = slots.chunk_by(|&a, &b| place(a).map(|place| place + 1) == place(b));
    let show = |run: &[usize]| match *run {
        [first, .., last] => format!("{} to {}", category.levels[first], category.levels[last]),
        _ => category.levels[run[0]].clone(),
    };
    prose::list(&Vec::from_iter(runs.take(all.len()).map(show)))
}

fn clipped(text: &str) -> String {
    match text.char_indices().nth(MOST_SHOWN_CHARACTERS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", clipped(text))
}
