//! Giving outcomes to the kept predictions that they belong to.
//!
//! An outcome goes to the newest prediction for its id. Other versions' newest predictions for that id
//! share it, unless they have one of their own. One that is sent again stays where it is, even if its id
//! has been predicted since.

use foldhash::{HashMap, HashSet, fast::RandomState};
use indexmap::{IndexMap, map::Entry};
use jiff::Timestamp;
use serde::Serialize;
use utoipa::ToSchema;

use super::{Day, Kept, canonical_id, hash_id, kept::as_number};
use crate::{
    compute::Context,
    model::{Model, class_name},
    problem::{Code, Problem, Result, Warning},
    table::{Batch, Cell, is_gap_marker, level_key},
    train::unsuitable_for,
};

/// Each takes about 150 bytes until it is stored.
const MOST_IDS: usize = 1_000_000;

/// The outcomes of a later period differ from the earlier ones for more than one id in so many.
/// Fewer differences are corrections.
const IDS_PER_CORRECTION: usize = 200;

#[derive(Default)]
pub struct Matching {
    by_id: IndexMap<Box<str>, Outcome, RandomState>,
    /// The positions of the ids that a column of numbers would spell otherwise, by that spelling.
    /// It is `None` where several ids are one number.
    by_number: HashMap<String, Option<usize>>,
    ids_are_numbers: bool,
    /// Later predictions are passed over.
    before: Option<Timestamp>,
    /// Rows that have an outcome, and rows that have none.
    labelled: u64,
    unlabelled: u64,
    /// The first class that the model does not know, and whether it knows any.
    unknown_class: Option<String>,
    has_known_class: bool,
}

struct Outcome {
    value: Box<str>,
    /// How many rows gave it.
    rows: u32,
    /// Each version's newest prediction.
    found: Vec<Candidate>,
    /// Whether its id has this outcome already, and has been predicted again since.
    is_repeat: bool,
}

#[derive(Clone, Copy)]
struct Candidate {
    version: u64,
    time: i64,
    segment: u32,
    /// The time of the version's newest prediction that has an outcome, and that outcome's hash.
    settled: Option<(i64, u32)>,
    /// Whether the version has a prediction of an earlier day that still lacks an outcome.
    passes_over: bool,
    day: Day,
    is_shared: bool,
}

impl Candidate {
    /// The hash of the outcome that this prediction has already.
    fn earlier(&self) -> Option<u32> {
        self.settled.and_then(|(time, hash)| (time == self.time).then_some(hash))
    }
}

impl Outcome {
    fn newest(&self) -> Option<Candidate> {
        self.found.iter().copied().max_by_key(|it| it.time)
    }

    /// Whether it is the id's last outcome again. `None` unless the id has been predicted since that.
    fn is_as_before(&self) -> Option<bool> {
        let (_, last) = self.found.iter().filter_map(|it| it.settled).max()?;
        self.newest()?.earlier().is_none().then(|| last == hash_id(&self.value))
    }
}

#[derive(Debug, Serialize, ToSchema)]
pub struct MatchCounts {
    /// Rows whose outcome now belongs to a kept prediction.
    pub matched: u64,
    /// Rows for whose id no prediction is kept. Their outcomes are not stored.
    pub unmatched: u64,
    pub warnings: Vec<Warning>,
}

impl Matching {
    pub fn of_predictions_before(before: Option<Timestamp>) -> Self {
        Self { before, ..Self::default() }
    }

    /// The table of `batch` has the model's target alone.
    pub fn add(
        &mut self,
        model: &Model,
        id_column: &str,
        batch: &Batch,
        context: &Context,
    ) -> Result<()> {
        if batch.table.rows == 0 {
            return Ok(());
        }
        let ids = batch.texts_of(id_column);
        let ids = ids.ok_or_else(|| Problem::unknown_column(id_column, batch.names()))?;
        self.ids_are_numbers |= batch.has_numbers_in(id_column);
        let target = &batch.table.columns[0];
        let names = model.classes().iter().map(class_name);
        let classes: HashMap<String, _> =
            names.map(|name| (level_key(&name).into_owned(), name)).collect();
        for (row, id) in ids.iter().enumerate() {
            let in_row = |problem: Problem| problem.in_row(batch.first_row + row as u64 + 1);
            let value = match (target.cell(row), model.goal.loss()) {
                (Cell::Gap, _) => {
                    self.unlabelled += 1;
                    continue;
                }
                (Cell::Number(value), Some(loss)) if loss.has_log_link() && !loss.allows(value) => {
                    return Err(in_row(unsuitable_for(loss, &target.name, value)));
                }
                (Cell::Text(text), _) if !classes.is_empty() => {
                    match classes.get(&*level_key(text)) {
                        Some(known) => {
                            self.has_known_class = true;
                            known.clone()
                        }
                        None if is_gap_marker(text) => {
                            self.unlabelled += 1;
                            continue;
                        }
                        None => {
                            self.unknown_class.get_or_insert_with(|| text.to_owned());
                            text.into()
                        }
                    }
                }
                (cell, _) => cell.to_text(),
            };
            self.labelled += 1;
            canonical_id(id).map_or(Ok(()), |id| self.insert(id, &value)).map_err(in_row)?;
        }
        context.check()
    }

    fn insert(&mut self, id: &str, value: &str) -> Result<()> {
        let is_full = self.by_id.len() >= MOST_IDS;
        match self.by_id.entry(id.into()) {
            Entry::Occupied(known) if *known.get().value == *value => known.into_mut().rows += 1,
            Entry::Occupied(known) => {
                let detail = format!(
                    "The id \"{id}\" has two outcomes, \"{:.60}\" and \"{value:.60}\". Keep one of them.",
                    known.get().value
                );
                return Err(Problem::new(Code::InvalidValue, detail));
            }
            Entry::Vacant(_) if is_full => {
                let detail =
                    format!("A request may have outcomes for {MOST_IDS} ids. Send them in parts.");
                return Err(Problem::new(Code::TooLarge, detail));
            }
            Entry::Vacant(place) => {
                if let Some(number) = as_number(id) {
                    let known = self.by_number.entry(number).and_modify(|it| *it = None);
                    known.or_insert(Some(place.index()));
                }
                let (value, found) = (value.into(), Vec::new());
                place.insert(Outcome { value, rows: 1, found, is_repeat: false });
            }
        }
        Ok(())
    }

    /// Refuses classes in another spelling, such as 0 and 1 for "no" and "yes". Stored, they would all
    /// count as errors.
    pub fn check(&self, model: &Model) -> Result<Vec<Warning>> {
        let (target, mut warnings) = (model.target().unwrap_or_default(), Vec::new());
        if let Some(class) = &self.unknown_class {
            if !self.has_known_class {
                let known =
                    Vec::from_iter(model.classes().iter().take(5).map(class_name)).join("\", \"");
                let detail = format!(
                    "No `{target}` is one of the model's classes. These rows have \"{class:.60}\", and the \
                     classes are written like \"{known}\"."
                );
                return Err(Problem::new(Code::InvalidValue, detail).in_column(target));
            }
            let message = format!(
                "`{target}` has classes that training did not, such as \"{class:.60}\". Their rows count as errors."
            );
            warnings.push(Warning::new("unseen_class", message).in_column(target));
        }
        if self.unlabelled > 0 {
            let rows = self.labelled + self.unlabelled;
            let message =
                format!("{} of {rows} rows have no `{target}`, and are left out.", self.unlabelled);
            warnings.push(Warning::new("rows_without_target", message).in_column(target));
        }
        Ok(warnings)
    }

    pub fn hashes(&self) -> HashSet<u32> {
        self.by_id.keys().map(|id| hash_id(id)).collect()
    }

    /// Where an id has been a number on either side, its spellings match, unless that leaves a choice.
    fn position_of(&self, kept: &Kept) -> Option<usize> {
        let exact = self.by_id.get_index_of(&*kept.id);
        match self.by_number.get(&kept.id).filter(|_| kept.id_is_number) {
            Some(&respelt) => respelt.filter(|_| exact.is_none()),
            None if exact.is_none() && self.ids_are_numbers => {
                self.by_id.get_index_of(&*as_number(&kept.id)?)
            }
            None => exact,
        }
    }

    /// Notes a kept prediction, from the segment at this position.
    pub fn offer(&mut self, version: u64, (segment, day): (u32, Day), kept: &Kept) {
        let is_in_time = self.before.is_none_or(|end| i128::from(kept.time) < end.as_nanosecond());
        let Some(position) = self.position_of(kept).filter(|_| is_in_time) else { return };
        let found = &mut self.by_id[position].found;
        let settled = (!kept.outcome.is_empty()).then(|| (kept.time, hash_id(&kept.outcome)));
        let Kept { time, is_shared, .. } = *kept;
        let new = Candidate { version, time, segment, settled, passes_over: false, day, is_shared };
        match found.iter_mut().find(|old| old.version == version) {
            Some(old) => {
                let (older, newer) = if old.time <= new.time { (*old, new) } else { (new, *old) };
                let is_open = older.day < newer.day && older.earlier().is_none();
                let passes_over = old.passes_over || is_open;
                *old = Candidate { settled: old.settled.max(settled), passes_over, ..newer };
            }
            None => {
                found.reserve_exact(1);
                found.push(new);
            }
        }
    }

    /// Decides among all that was offered, and gives the positions of the segments to change.
    pub fn decide(&mut self) -> HashSet<u32> {
        let compared = || self.by_id.values().filter_map(Outcome::is_as_before);
        let differences = compared().filter(|is_same| !is_same).count();
        let is_later_period = differences * IDS_PER_CORRECTION > compared().count();
        for outcome in self.by_id.values_mut() {
            let Some(newest) = outcome.newest() else { continue };
            let is_repeat = !is_later_period && outcome.is_as_before() == Some(true);
            let value = hash_id(&outcome.value);
            outcome.is_repeat = is_repeat;
            outcome.found.retain_mut(|it| {
                let has_it = it.settled.is_some_and(|(_, hash)| hash == value);
                let is_newest = it.version == newest.version;
                let is_open =
                    it.earlier().is_none() || it.is_shared && it.earlier() == newest.earlier();
                let stays_shared = it.is_shared && it.earlier().is_some();
                it.is_shared = !is_newest || is_repeat || stays_shared;
                (is_newest || is_open) && !(is_repeat && has_it)
            });
        }
        self.by_id.values().flat_map(|outcome| &outcome.found).map(|it| it.segment).collect()
    }

    /// Gives a prediction its outcome, if one was decided for it.
    pub fn apply(&self, version: u64, kept: &mut Kept) {
        let Some(position) = self.position_of(kept) else { return };
        let Outcome { value, found, .. } = &self.by_id[position];
        if let Some(chosen) = found.iter().find(|it| (it.version, it.time) == (version, kept.time))
        {
            (**value).clone_into(&mut kept.outcome);
            kept.is_shared = chosen.is_shared;
        }
    }

    /// Whether every id has a prediction.
    pub fn is_complete(&self) -> bool {
        self.by_id.values().all(|outcome| !outcome.found.is_empty())
    }

    pub fn counts(&self, mut warnings: Vec<Warning>) -> MatchCounts {
        let rows = |is_counted: fn(&Outcome) -> bool| {
            let counted = self.by_id.values().filter(|outcome| is_counted(outcome));
            counted.map(|outcome| u64::from(outcome.rows)).sum::<u64>()
        };
        let matched = rows(|it| it.is_repeat || !it.found.is_empty());
        if let repeats @ 1.. = rows(|it| it.is_repeat) {
            let message = format!(
                "{repeats} rows repeat the outcome that their id has from an earlier prediction, and \
                 count once. If they are for a later period, make the period a part of the id."
            );
            warnings.push(Warning::new("repeated_outcomes", message));
        }
        let passing = rows(|it| it.found.iter().any(|it| it.passes_over && it.earlier().is_none()));
        if passing > 0 && self.before.is_none() {
            let message = format!(
                "{passing} rows went to their id's newest prediction, though one of an earlier day has \
                 no outcome. Outcomes that are for such earlier ones need `predicted_before`."
            );
            warnings.push(Warning::new("earlier_predictions", message));
        }
        MatchCounts { matched, unmatched: self.labelled - matched, warnings }
    }
}
