//! Dividing rows at random, with related rows kept together and classes in proportion.

use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

use crate::{
    compute::Rows,
    features::Targets,
    problem::Result,
    table::{Column, MISSING_CODE, Values},
    train::examples::{Examples, codes},
};

/// Beyond this many rows, chance alone balances the parts, and no sort is needed.
const MOST_ROWS_TO_BALANCE: usize = 500_000;
/// Repeats are judged on this many rows.
const ROWS_TO_JUDGE: usize = 50_000;
const LEAST_DISTINCT_ROWS: usize = 30;

/// Rows with the same key stay together. A chance collision only joins two groups.
pub enum Grouping {
    /// Every row stands alone.
    None,
    /// Rows with the same features.
    Duplicates(Vec<u32>),
    /// Rows with the same value in a column.
    Column(Vec<u32>),
}

/// The finaliser of SplitMix64: every bit of the result depends on every bit of `value`.
fn scramble(mut value: u64) -> u64 {
    value = (value ^ (value >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    value = (value ^ (value >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    value ^ (value >> 31)
}

/// A key for each row of these columns.
fn row_keys(columns: &[Column], rows: usize) -> Vec<u32> {
    const STRETCH: usize = 2048;
    let mut keys = vec![0; rows];
    keys.par_chunks_mut(STRETCH).enumerate().for_each(|(index, keys)| {
        let rows = Rows::Run(index * STRETCH..index * STRETCH + keys.len());
        let (mut hashes, mut cells) = ([0; STRETCH], [0; STRETCH]);
        for column in columns {
            match &column.values {
                Values::Numbers(numbers) => {
                    numbers.map_into(&rows, &mut cells, |x| (x + 0.0).to_bits())
                }
                Values::Codes { codes, .. } => codes.map_into(&rows, &mut cells, u64::from),
                Values::Strings(texts) => {
                    cells
                        .iter_mut()
                        .zip(rows.iter())
                        .for_each(|(cell, row)| *cell = xxh3_64(texts.get(row).as_bytes()));
                }
            }
            // A sum of salted hashes, so that the order of the columns does not matter.
            let salt = xxh3_64(column.name.as_bytes());
            hashes.iter_mut().zip(cells).for_each(|(hash, cell): (&mut u64, u64)| {
                *hash = hash.wrapping_add(scramble(cell ^ salt))
            });
        }
        keys.iter_mut().zip(hashes).for_each(|(key, hash)| *key = (hash >> 32) as u32);
    });
    keys
}

impl Grouping {
    /// A row with a gap in the column belongs to no group.
    pub fn by_column(column: &Column) -> Result<Self> {
        let (codes, levels) = codes(column)?;
        let key = |(row, code): (usize, u32)| {
            if code == MISSING_CODE { (levels.len() + row) as u32 } else { code }
        };
        Ok(Self::Column(codes.iter().enumerate().map(key).collect()))
    }

    /// Keeps copies of a row together. Where the features have few combinations, repeats are not
    /// copies: new rows will repeat them too, and holding them all out would hide whole levels.
    pub fn by_duplicates(examples: &Examples) -> Self {
        let table = examples.frame.table();
        let keys = row_keys(&table.columns, table.rows);
        let mut judged: Vec<u32> =
            keys.iter().copied().step_by(keys.len().div_ceil(ROWS_TO_JUDGE)).collect();
        judged.sort_unstable();
        let sizes: Vec<usize> = judged.chunk_by(|a, b| a == b).map(<[u32]>::len).collect();
        let levels = |column: &Column| {
            if let Values::Codes { levels, .. } = &column.values { levels.len() } else { 0 }
        };
        let most_levels = table
            .columns
            .iter()
            .map(levels)
            .filter(|levels| 2 * levels < table.rows)
            .max()
            .unwrap_or(0);
        let has_a_measure = table.columns.iter().any(|column| levels(column) == 0);
        let is_varied =
            sizes.len() >= LEAST_DISTINCT_ROWS && (has_a_measure || sizes.len() > 2 * most_levels);
        let is_spread = sizes.iter().all(|size| size * 4 < judged.len());
        if is_varied && is_spread { Self::Duplicates(keys) } else { Self::None }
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
        let draw = |row: usize| match self {
            Self::None => scramble(salt ^ row as u64),
            Self::Duplicates(keys) | Self::Column(keys) => scramble(salt ^ u64::from(keys[row])),
        };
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
