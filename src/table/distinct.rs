//! Counting different values in bounded memory.

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64;

/// Counts the values whose hash starts with `halvings` zero bits: at first all of them, and half as
/// many each time that the map fills.
#[derive(Clone, Debug, Default)]
pub struct Distinct {
    counts: HashMap<u64, u64>,
    halvings: u32,
}

impl Distinct {
    const CAPACITY: usize = 2048;

    #[inline]
    pub fn add(&mut self, value: &[u8], count: u64) {
        self.add_hash(xxh3_64(value), count);
    }

    #[inline]
    pub fn add_hash(&mut self, hash: u64, count: u64) {
        if hash.leading_zeros() >= self.halvings {
            *self.counts.entry(hash).or_default() += count;
            while self.counts.len() > Self::CAPACITY {
                self.thin_to(self.halvings + 1);
            }
        }
    }

    fn thin_to(&mut self, halvings: u32) {
        self.halvings = halvings;
        self.counts.retain(|hash, _| hash.leading_zeros() >= halvings);
    }

    pub fn merge(&mut self, other: &Self) {
        if other.halvings > self.halvings {
            self.thin_to(other.halvings);
        }
        other.counts.iter().for_each(|(&hash, &count)| self.add_hash(hash, count));
    }

    pub fn exact(&self) -> Option<u64> {
        (self.halvings == 0).then_some(self.counts.len() as u64)
    }

    /// Within a few percent.
    pub fn estimate(&self) -> u64 {
        (self.counts.len() as u64) << self.halvings
    }

    /// The share of the different values that occur only once.
    pub fn share_of_singles(&self) -> f64 {
        let singles = self.counts.values().filter(|&&count| count == 1).count();
        singles as f64 / self.counts.len().max(1) as f64
    }
}
