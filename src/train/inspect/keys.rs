//! Hashes of cells and rows by their values, so that equal rows can be found in one table or two.

use foldhash::HashMap;
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

use crate::{
    compute::Rows,
    table::{Column, Values, level_key},
};

const STRETCH: usize = 2048;

/// The finaliser of SplitMix64: every bit of the result depends on every bit of `value`.
pub fn scramble(mut value: u64) -> u64 {
    value = (value ^ (value >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    value = (value ^ (value >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    value ^ (value >> 31)
}

/// Gives equal cells of a column equal keys, whatever the order of its rows and levels.
struct CellHasher<'a> {
    column: &'a Column,
    levels: Vec<u64>,
}

impl<'a> CellHasher<'a> {
    fn new(column: &'a Column) -> Self {
        let levels =
            if let Values::Codes { levels, .. } = &column.values { &levels[..] } else { &[] };
        let levels = levels.iter().map(|level| xxh3_64(level_key(level).as_bytes())).collect();
        Self { column, levels }
    }

    fn write(&self, rows: &Rows<'_>, keys: &mut [u64]) {
        match &self.column.values {
            Values::Numbers(numbers) => {
                numbers.map_into(rows, keys, |x| if x.is_nan() { 1 } else { (x + 0.0).to_bits() });
            }
            Values::Codes { codes, .. } => {
                codes.map_into(rows, keys, |code| *self.levels.get(code as usize).unwrap_or(&1));
            }
            Values::Strings(texts) => {
                let cells = keys.iter_mut().zip(rows.iter());
                cells.for_each(|(key, row)| *key = xxh3_64(texts.get(row).as_bytes()));
            }
        }
    }
}

pub fn cell_keys(column: &Column, rows: &Rows<'_>) -> Vec<u64> {
    let mut keys = vec![0; rows.len()];
    CellHasher::new(column).write(rows, &mut keys);
    keys
}

/// A key for each row of these columns, narrowed by `narrow`.
pub fn row_keys<K: Copy + Default + Send>(
    columns: &[Column],
    rows: usize,
    narrow: impl Fn(u64) -> K + Sync,
) -> Vec<K> {
    let hashers: Vec<_> = columns.iter().map(CellHasher::new).collect();
    let mut keys = vec![K::default(); rows];
    keys.par_chunks_mut(STRETCH).enumerate().for_each(|(index, keys)| {
        let rows = Rows::Run(index * STRETCH..index * STRETCH + keys.len());
        let (mut hashes, mut cells) = ([0_u64; STRETCH], [0; STRETCH]);
        for hasher in &hashers {
            hasher.write(&rows, &mut cells);
            // A sum of salted hashes, so that the order of the columns does not matter.
            let salt = xxh3_64(hasher.column.name.as_bytes());
            for (hash, cell) in hashes.iter_mut().zip(cells) {
                *hash = hash.wrapping_add(scramble(cell ^ salt));
            }
        }
        keys.iter_mut().zip(hashes).for_each(|(key, hash)| *key = narrow(hash));
    });
    keys
}

/// The share of the keys that occur more than once. It estimates how often a new row would equal
/// one of them by chance (Good, 1953).
pub fn share_with_a_twin(keys: &[u64]) -> f64 {
    let mut sorted = keys.to_vec();
    sorted.par_sort_unstable();
    let repeated = sorted.chunk_by(|a, b| a == b).filter(|equal| equal.len() > 1);
    repeated.map(<[u64]>::len).sum::<usize>() as f64 / keys.len().max(1) as f64
}

/// Of as many unrelated pairs as there are values, how many differ. A rare class leaves most pairs
/// alike by chance.
pub fn unlike_by_chance<T: PartialEq>(values: &[T]) -> usize {
    values.iter().zip(values.iter().rev()).filter(|(a, b)| a != b).count()
}

/// Which of `keys` are among the `earlier` ones. Unless `repeats_are_copies`, each earlier row
/// accounts for only one, since a further row with its values is news.
pub fn matched_rows(keys: &[u64], earlier: &[u64], repeats_are_copies: bool) -> Vec<bool> {
    let mut unmatched: HashMap<u64, u32> = keys.iter().map(|&key| (key, 0)).collect();
    for key in earlier {
        unmatched.entry(*key).and_modify(|count| *count += 1);
    }
    let is_matched = |key| {
        let count = unmatched.get_mut(key).expect("every key has a count");
        let is_matched = *count > 0;
        *count -= u32::from(is_matched && !repeats_are_copies);
        is_matched
    };
    keys.iter().map(is_matched).collect()
}
