//! Features made from levels: of a category column, or of a time's month, weekday or hour.

use std::{borrow::Cow, cmp::Reverse, sync::OnceLock};

use foldhash::HashMap;

use super::{Encoding, Frame, Part};
use crate::{
    compute::Rows,
    problem::Warning,
    table::{ColumnType, Input, MISSING_CODE, is_missing_word, level_key},
};

/// The most levels that are given dense columns, or codes for trees.
pub(super) const MOST_DENSE_LEVELS: usize = 250;
/// The most levels that a model tells apart. Any rarer ones share a bucket.
pub(super) const MOST_LEVELS: usize = 500_000;
/// The most levels that a distance tells apart. Each rarer one would add next to nothing to it.
const MOST_LEVELS_IN_DISTANCE: usize = 64;
/// Beside a target encoding, a level needs this many rows for a code or an indicator of its own.
const LEAST_ROWS_ALONE: usize = 20;
/// Codes and indicators do as well as a target encoding on the first number of levels, and on up
/// to the second where hardly any row is in a rare one. Those categories go without.
const FEW_LEVELS: (usize, usize) = (4, 32);
/// "Hardly any" is one row in this many.
const ROWS_PER_RARE_ROW: usize = 20;
/// The slot of a level that training did not have.
pub(super) const UNSEEN: u32 = u32::MAX;

/// Each cell falls into a slot: the `levels` in order, then the bucket of rare ones if there is
/// one, then the slot of gaps if training had any.
#[derive(Clone, Debug)]
pub struct Category {
    pub input: usize,
    /// Set when the input is a time.
    pub part: Option<Part>,
    pub levels: Vec<String>,
    /// Whether there is a bucket. Every level that is not listed falls into it.
    pub bucket: bool,
    /// The slot of a gap. Without one, a gap is treated as an unseen level.
    pub gap: Option<u32>,
    /// Each slot's share of the training rows: an unseen level's neutral indicators.
    pub shares: Vec<f64>,
    pub layout: Layout,
    pub(crate) slots_by_key: OnceLock<HashMap<String, u32>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// One dense column per slot.
    Indicators,
    /// The same without the first slot, which is the reference.
    Contrasts,
    /// One sparse feature per slot.
    Sparse,
    /// One dense column that holds the slot, or NaN for an unseen level.
    Codes,
}

/// Sorts by value if every level is a number, and else by code point.
pub fn sort_levels<T>(levels: &mut [T], text: impl Fn(&T) -> &str) {
    let value = |level: &T| text(level).trim().parse::<f64>().ok();
    if levels.iter().all(|level| value(level).is_some()) {
        // These bits sort as the float does.
        let key = |bits: i64| bits ^ ((bits >> 63) & i64::MAX);
        levels.sort_by_cached_key(|level| value(level).map(|x| key(x.to_bits() as i64)));
    } else {
        levels.sort_by(|a, b| text(a).cmp(text(b)));
    }
}

/// The levels that the frame's codes for this feature stand for.
fn frame_levels<'f>(frame: &'f Frame<'_>, input: usize, part: Option<Part>) -> Cow<'f, [String]> {
    part.map_or_else(|| frame.codes(input).1.into(), |part| part.levels().into())
}

/// Writes `convert` of each row's position in `frame_levels`, or of `MISSING_CODE`.
fn read_codes(
    (frame, input, part): (&Frame<'_>, usize, Option<Part>),
    rows: &Rows<'_>,
    out: &mut [u32],
    convert: impl Fn(u32) -> u32,
) {
    let Some(part) = part else { return frame.codes(input).0.map_into(rows, out, convert) };
    let code = |value: f64| if value.is_nan() { MISSING_CODE } else { value as u32 };
    frame.numbers(input).map_into(rows, out, |time| convert(code(part.of(time))));
}

fn is_target_encoded(levels: usize, rare_rows: usize, rows: usize) -> bool {
    levels > if ROWS_PER_RARE_ROW * rare_rows <= rows { FEW_LEVELS.1 } else { FEW_LEVELS.0 }
}

/// Whether it could be, however the rows fall into its levels.
pub(super) fn may_be_target_encoded(levels: usize, rows: usize) -> bool {
    is_target_encoded(levels, levels * LEAST_ROWS_ALONE, rows)
}

/// How many of some rows each level has.
pub struct LevelCounts<'f> {
    input: usize,
    part: Option<Part>,
    names: Cow<'f, [String]>,
    counts: Vec<usize>,
    gaps: usize,
}

impl<'f> LevelCounts<'f> {
    pub fn new(
        frame: &'f Frame<'_>,
        (input, part): (usize, Option<Part>),
        rows: &Rows<'_>,
    ) -> Self {
        let names = frame_levels(frame, input, part);
        // The last count is of gaps.
        let mut counts = vec![0; names.len() + 1];
        let mut codes = [0; 1024];
        for start in (0..rows.len()).step_by(codes.len()) {
            let rows = rows.slice(start..rows.len().min(start + codes.len()));
            read_codes((frame, input, part), &rows, &mut codes, |code| {
                code.min(names.len() as u32)
            });
            codes[..rows.len()].iter().for_each(|&code| counts[code as usize] += 1);
        }
        let gaps = counts.pop().unwrap_or_default();
        Self { input, part, names, counts, gaps }
    }

    /// The number of levels that the rows have.
    pub fn levels(&self) -> usize {
        self.counts.iter().filter(|&&count| count > 0).count()
    }

    /// The category as a family of algorithms reads it, and all its levels where it is also to be
    /// given a target encoding.
    pub(super) fn encode(&self, encoding: Encoding) -> (Category, Option<Category>) {
        let layout = match encoding {
            Encoding::Linear if self.levels() > MOST_DENSE_LEVELS => {
                return (self.keep(1, MOST_LEVELS, Layout::Sparse), None);
            }
            Encoding::Linear => return (self.keep(1, MOST_DENSE_LEVELS, Layout::Contrasts), None),
            Encoding::Distance => {
                return (self.keep(1, MOST_LEVELS_IN_DISTANCE, Layout::Indicators), None);
            }
            Encoding::Dense => Layout::Indicators,
            Encoding::Tree => Layout::Codes,
        };
        let rare_rows = self.counts.iter().filter(|&&count| count < LEAST_ROWS_ALONE).sum();
        let rows = self.counts.iter().sum();
        if self.part.is_some() || !is_target_encoded(self.levels(), rare_rows, rows) {
            return (self.keep(1, MOST_DENSE_LEVELS, layout), None);
        }
        let all = self.keep(1, MOST_LEVELS, Layout::Sparse);
        (self.keep(LEAST_ROWS_ALONE, MOST_DENSE_LEVELS, layout), Some(all))
    }

    /// Lists the `most` commonest of the levels that have `least_rows`. The rest share a bucket.
    pub fn keep(&self, least_rows: usize, most: usize, layout: Layout) -> Category {
        let Self { input, part, gaps, .. } = *self;
        let all = self.names.iter().zip(self.counts.iter().copied());
        let mut kept: Vec<_> = all.filter(|&(_, count)| count >= least_rows).collect();
        if kept.len() > most {
            kept.sort_unstable_by_key(|&(name, count)| (Reverse(count), name));
            kept.truncate(most);
        }
        if part.is_none() {
            sort_levels(&mut kept, |(name, _)| name);
        }

        let mut counts: Vec<usize> = kept.iter().map(|(_, count)| *count).collect();
        let rare = self.counts.iter().sum::<usize>() - counts.iter().sum::<usize>();
        counts.extend(Some(rare).filter(|&rare| rare > 0));
        // A time's gaps already have the trend's indicator.
        let gap = if gaps > 0 && part.is_none() {
            counts.push(gaps);
            Some(counts.len() - 1)
        } else {
            // pandas sends the level `NA` as null.
            let words = (0..kept.len()).filter(|&slot| is_missing_word(kept[slot].0));
            words.max_by_key(|&slot| counts[slot])
        };
        let total = counts.iter().sum::<usize>() as f64;
        Category {
            input,
            part,
            levels: kept.into_iter().map(|(name, _)| name.clone()).collect(),
            bucket: rare > 0,
            gap: gap.map(|slot| slot as u32),
            shares: counts.into_iter().map(|count| count as f64 / total).collect(),
            layout,
            slots_by_key: OnceLock::new(),
        }
    }
}

impl Category {
    pub fn slots(&self) -> usize {
        self.shares.len()
    }

    /// The slots that have dense indicator columns.
    pub fn indicators(&self) -> std::ops::Range<usize> {
        match self.layout {
            Layout::Indicators => 0..self.slots(),
            Layout::Contrasts => 1..self.slots(),
            Layout::Sparse | Layout::Codes => 0..0,
        }
    }

    pub fn dense(&self) -> usize {
        self.indicators().len() + usize::from(self.layout == Layout::Codes)
    }

    pub fn sparse(&self) -> usize {
        if self.layout == Layout::Sparse { self.slots() } else { 0 }
    }

    pub fn slot_name(&self, slot: usize) -> &str {
        match self.levels.get(slot) {
            Some(level) => level,
            None if self.bucket && slot == self.levels.len() => "(other)",
            None => "(missing)",
        }
    }

    /// Such as `rank=2` or `weekday(date)=Tue`.
    pub fn term_name(&self, slot: usize, inputs: &[Input]) -> String {
        let column = &inputs[self.input].name;
        let name = self.part.map_or_else(|| column.clone(), |part| part.name(column));
        format!("{name}={}", self.slot_name(slot))
    }

    pub fn is_valid(&self, inputs: &[Input]) -> bool {
        let kind = if self.part.is_some() { ColumnType::Datetime } else { ColumnType::Category };
        inputs.get(self.input).is_some_and(|input| input.kind == kind) && self.has_valid_slots()
    }

    /// The levels of a column of numbers that are used as codes, if they can be such.
    pub fn whole_numbers(&self) -> Option<Vec<u32>> {
        let number =
            |level: &String| level.parse().ok().filter(|own: &u32| own.to_string() == *level);
        self.levels.iter().map(number).collect::<Option<_>>().filter(|_| self.part.is_none())
    }

    pub(super) fn has_valid_slots(&self) -> bool {
        let named = self.levels.len() + usize::from(self.bucket);
        self.shares.iter().all(|share| (0.0..=1.0).contains(share))
            && (named..=named + 1).contains(&self.slots())
            && self.gap.is_none_or(|slot| (slot as usize) < self.slots())
    }

    fn listed_slot(&self, level: &str) -> Option<u32> {
        let keys =
            || self.levels.iter().map(|level| level_key(level).into_owned()).zip(0..).collect();
        let listed = self.slots_by_key.get_or_init(keys).get(&*level_key(level)).copied();
        // A file that pandas or R wrote may spell a gap `NaN` or `NA` where training had blanks.
        listed.or_else(|| self.gap.filter(|_| is_missing_word(level)))
    }

    /// The bucket's slot, if there is one.
    pub fn unlisted_slot(&self) -> Option<u32> {
        self.bucket.then_some(self.levels.len() as u32)
    }

    /// `None` for a level that counts as unseen.
    pub fn slot_of(&self, level: &str) -> Option<u32> {
        self.listed_slot(level).or(self.unlisted_slot())
    }

    /// The slot of each of the frame's levels, and last that of a gap.
    pub(super) fn bind(&self, frame: &Frame<'_>) -> Vec<u32> {
        let levels = frame_levels(frame, self.input, self.part);
        let slots = levels.iter().map(|level| self.slot_of(level).unwrap_or(UNSEEN));
        slots.chain([self.gap.unwrap_or(UNSEEN)]).collect()
    }

    /// Writes each row's slot. `bound` comes from [`Self::bind`].
    pub(super) fn read(&self, frame: &Frame<'_>, bound: &[u32], rows: &Rows<'_>, out: &mut [u32]) {
        let slot = |code: u32| bound[(code as usize).min(bound.len() - 1)];
        read_codes((frame, self.input, self.part), rows, out, slot);
    }

    /// Names the frame's levels that have no slot of their own.
    pub(super) fn unseen_levels(&self, frame: &Frame<'_>, inputs: &[Input]) -> Option<Warning> {
        const MOST_NAMED: usize = 10;
        let levels = if self.part.is_none() { frame.codes(self.input).1 } else { &[] };
        let mut unseen = levels.iter().filter(|level| self.listed_slot(level).is_none()).peekable();
        unseen.peek()?;
        let named: Vec<String> =
            unseen.by_ref().take(MOST_NAMED).map(|l| format!("\"{l}\"")).collect();
        let more = if unseen.next().is_some() { " and more" } else { "" };
        let effect = if self.bucket {
            "were unseen or rare in training, so they count as its rare levels do"
        } else {
            "were not seen in training, so they have a neutral effect"
        };
        let column = &inputs[self.input].name;
        let message = format!("These levels of `{column}` {effect}: {}{more}.", named.join(", "));
        Some(Warning::new("unseen_level", message).in_column(column))
    }
}
