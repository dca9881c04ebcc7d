//! Dividing rows at random, with related rows kept together and classes in proportion.

use foldhash::HashSet;
use rayon::prelude::*;

use crate::{
    compute::Rows,
    features::Targets,
    problem::Result,
    table::{Column, MISSING_CODE, Values},
    train::{
        examples::{Examples, codes},
        inspect::{cell_keys, row_keys, scramble, unlike_by_chance},
    },
};

/// Beyond this many rows, chance alone balances the parts, and no sort is needed.
const MOST_ROWS_TO_BALANCE: usize = 500_000;
/// Repeats are judged on about this many different rows.
const ROWS_TO_JUDGE: usize = 50_000;
/// Among so many different rows, holding out all of one hides nothing that the others lack.
const MANY_DISTINCT_ROWS: usize = 30;
/// Where ids are learnt from, the rows of one in this many are held out singly.
const ONE_KNOWN_ID_IN: u32 = 3;

/// The rows that have the same features.
pub struct Repeats {
    keys: Vec<u32>,
    /// Whether they are the same in their targets too, although the columns could have differed.
    pub are_copies: bool,
    /// Whether each such set of rows stays in one fold.
    stay_together: bool,
}

impl Repeats {
    /// Where the features have few combinations, repeats are not copies: new rows will repeat them
    /// too, and holding them all out would hide whole levels.
    pub fn of(examples: &Examples) -> Self {
        let table = examples.frame.table();
        let mut keys = row_keys(&table.columns, table.rows, |key| (key >> 32) as u32);
        // Sampling by key keeps the sets whole.
        let most = u32::MAX / keys.len().div_ceil(ROWS_TO_JUDGE) as u32;
        let rows = examples.rows();
        let sampled = rows.iter().filter(|&row| keys[row] <= most).take(4 * ROWS_TO_JUDGE);
        let mut judged: Vec<u32> = sampled.map(|row| row as u32).collect();
        judged.sort_unstable_by_key(|&row| keys[row as usize]);
        let sets: Vec<&[u32]> =
            judged.chunk_by(|&a, &b| keys[a as usize] == keys[b as usize]).collect();

        let repeats = judged.len() - sets.len();
        let differing = |set: &&[u32]| {
            let targets = examples.truth(&Rows::Picked(set)).targets;
            targets.iter().filter(|&&target| target != targets[0]).count()
        };
        let differing: usize = sets.iter().filter(|set| set.len() > 1).map(differing).sum();
        let distinct = sets.len() * keys.len().div_ceil(ROWS_TO_JUDGE);
        let is_varied = distinct >= MANY_DISTINCT_ROWS
            && has_more_than_levels(&table.columns, distinct, table.rows);
        let unlike = unlike_by_chance(&examples.truth(&Rows::Picked(&judged)).targets);
        let agree = 10 * differing * judged.len() < repeats * unlike;
        let are_copies = agree && (is_varied || could_differ(&table.columns, &sets));
        // A row that fills a quarter of the table, such as one of zeros, would fill a fold.
        let is_huge = |set: &&&[u32]| is_varied && 4 * set.len() >= judged.len();
        let huge: Vec<u32> = sets.iter().filter(is_huge).map(|set| keys[set[0] as usize]).collect();
        if !huge.is_empty() {
            let cells = keys.iter_mut().zip(0..).filter(|(key, _)| huge.contains(key));
            cells.for_each(|(key, row)| *key = scramble(row) as u32);
        }
        Self { keys, are_copies, stay_together: is_varied || are_copies }
    }
}

/// Whether so many `distinct` rows are more than the levels of one category.
fn has_more_than_levels(columns: &[Column], distinct: usize, rows: usize) -> bool {
    let levels = columns.iter().map(|column| match &column.values {
        Values::Codes { levels, .. } => levels.len(),
        _ => 0,
    });
    levels.clone().any(|levels| levels == 0)
        || distinct > 2 * levels.filter(|levels| 2 * levels < rows).max().unwrap_or(0)
}

/// Whether a few different rows leave most combinations of their values unused, or have a
/// measurement that tells them all apart.
fn could_differ(columns: &[Column], sets: &[&[u32]]) -> bool {
    let firsts: Vec<u32> = sets.iter().map(|set| set[0]).collect();
    let mut combinations = 1.0;
    for column in columns {
        let values = HashSet::from_iter(cell_keys(column, &Rows::Picked(&firsts))).len();
        let is_measure =
            values > 3 && values == sets.len() && matches!(column.values, Values::Numbers(_));
        combinations *= if is_measure { f64::INFINITY } else { values as f64 };
    }
    combinations >= 4.0 * sets.len() as f64
}

/// Rows with the same key stay together. A chance collision only joins two groups.
pub enum Grouping {
    /// Every row stands alone.
    None,
    /// Rows with the same features.
    Duplicates(Vec<u32>),
    /// Rows with the same value in a column. Keys from [`Self::KNOWN`] on are of single rows, whose
    /// ids are meant to be known to the fit.
    Column(Vec<u32>),
}

impl Grouping {
    const KNOWN: u32 = 1 << 31;

    pub fn by_duplicates(repeats: Repeats) -> Self {
        if repeats.stay_together { Self::Duplicates(repeats.keys) } else { Self::None }
    }

    /// A row with a gap in the column belongs to no group. With `known`, some ids' rows are grouped
    /// as that says instead.
    pub fn by_column(column: &Column, known: Option<&Self>) -> Result<Self> {
        let (codes, levels) = codes(column)?;
        // Ranks by value make the division the same in any order of the rows.
        let mut order: Vec<u32> = (0..levels.len() as u32).collect();
        order.sort_unstable_by_key(|&code| &levels[code as usize]);
        let mut ranks = vec![0; levels.len()];
        order.iter().zip(0..).for_each(|(&code, rank)| ranks[code as usize] = rank);
        let key = |(row, code): (usize, u32)| match known {
            _ if code == MISSING_CODE => (levels.len() + row) as u32 % Self::KNOWN,
            Some(known) if ranks[code as usize] % ONE_KNOWN_ID_IN == 1 => {
                Self::KNOWN | known.key(row) as u32
            }
            _ => ranks[code as usize],
        };
        Ok(Self::Column(codes.iter().enumerate().map(key).collect()))
    }

    pub fn key(&self, row: usize) -> u64 {
        match self {
            Self::None => row as u64,
            Self::Duplicates(keys) | Self::Column(keys) => keys[row].into(),
        }
    }

    /// Whether the row is held out while other rows of its id are learnt from.
    pub fn has_known_id(&self, row: usize) -> bool {
        matches!(self, Self::Column(keys) if keys[row] >= Self::KNOWN)
    }

    /// Gives each of `rows` a part, so that the parts have about these shares.
    pub fn divide(
        &self,
        examples: &Examples,
        rows: &Rows<'_>,
        shares: &[f64],
        salt: u64,
    ) -> Vec<u16> {
        let salt = scramble(salt.wrapping_add(0x9e37_79b9_7f4a_7c15));
        let draw = |row: usize| scramble(salt ^ self.key(row));
        if rows.len() > MOST_ROWS_TO_BALANCE && !matches!(self, Self::Column(_)) {
            let part = |row| {
                let mut rest = draw(row) as f64 / u64::MAX as f64;
                let passed = shares.iter().take_while(|&share| {
                    rest -= share;
                    rest > 0.0
                });
                passed.count().min(shares.len() - 1) as u16
            };
            return rows.iter().map(part).collect();
        }
        let mut drawn: Vec<(u64, u32)> = rows.iter().map(draw).zip(0..).collect();
        drawn.par_sort_unstable();
        let mut groups: Vec<&[(u64, u32)]> = drawn.chunk_by(|a, b| a.0 == b.0).collect();
        if let Targets::Classes(classes) = &examples.labels.targets {
            groups.sort_by_cached_key(|group| classes.get(rows.get(group[0].1 as usize)));
        }
        // Dealing class after class to whichever part is furthest behind stratifies them.
        let (mut parts, mut counts, mut dealt) =
            (vec![0; rows.len()], vec![0.0; shares.len()], 0.0);
        for group in groups {
            dealt += group.len() as f64;
            let lack = |part: &usize| shares[*part] * dealt - counts[*part];
            let part = (0..shares.len()).max_by(|a, b| lack(a).total_cmp(&lack(b))).unwrap_or(0);
            counts[part] += group.len() as f64;
            group.iter().for_each(|&(_, position)| parts[position as usize] = part as u16);
        }
        parts
    }
}
