//! The stored form of kept predictions: Protocol Buffers, each after its length. A field's tag
//! never changes its meaning.

use prost::Message;
use xxhash_rust::xxh3::xxh3_64;

use crate::{
    problem::{Code, Problem, Result},
    table::Cell,
};

const LONGEST_ID_BYTES: usize = 256;

/// One prediction.
#[derive(Clone, PartialEq, Message)]
pub struct Kept {
    #[prost(string, tag = "1")]
    pub id: String,
    /// Nanoseconds since 1970. Each row of a request is one later than the row before.
    #[prost(sfixed64, tag = "2")]
    pub time: i64,
    /// The first column of the answer: a number, a class's position, or components.
    #[prost(double, repeated, tag = "3")]
    pub prediction: Vec<f64>,
    /// By class, or the score of an anomaly.
    #[prost(double, repeated, tag = "4")]
    pub probabilities: Vec<f64>,
    #[prost(double, optional, tag = "5")]
    pub exposure: Option<f64>,
    /// A number or a class as text. It is empty until it arrives.
    #[prost(string, tag = "6")]
    pub outcome: String,
    /// Whether the outcome is that of another version's prediction for the same id.
    #[prost(bool, tag = "7")]
    pub is_shared: bool,
    /// The inputs that are numbers or times, in order. A gap is NaN.
    #[prost(double, repeated, tag = "8")]
    pub numbers: Vec<f64>,
    /// The other inputs, in order. A gap is empty.
    #[prost(string, repeated, tag = "9")]
    pub texts: Vec<String>,
    /// Whether the id came as a number, and so may have been spelt otherwise.
    #[prost(bool, tag = "10")]
    pub id_is_number: bool,
}

/// An id as it is kept and matched; `None` if it cannot be one. A frame with gaps writes 7 as `7.0`,
/// so those are one id. Letter case and leading zeros do tell ids apart.
pub fn canonical_id(text: &str) -> Option<&str> {
    let Cell::Text(text) = Cell::trimmed(text) else { return None };
    let whole = text.strip_suffix(".0").filter(|whole| {
        let digits = whole.strip_prefix('-').unwrap_or(whole);
        !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit())
    });
    Some(whole.unwrap_or(text)).filter(|id| id.len() <= LONGEST_ID_BYTES)
}

/// What a column of numbers makes of an id such as `1.10` or `1e5`, if that is another text.
pub(super) fn as_number(id: &str) -> Option<String> {
    let number = id.contains(['.', 'e', 'E', '+']).then(|| id.parse::<f64>().ok())??;
    number.is_finite().then(|| Cell::Number(number).to_text().into_owned()).filter(|it| it != id)
}

/// The spellings of a number have one hash, so that a search finds them all.
pub fn hash_id(id: &str) -> u32 {
    xxh3_64(as_number(id).as_deref().unwrap_or(id).as_bytes()) as u32
}

impl Kept {
    pub fn has_id(&self, id: &str) -> bool {
        self.id == id || self.id_is_number && as_number(id).is_some_and(|it| it == self.id)
    }
}

pub fn hashes_in(bytes: &[u8]) -> impl Iterator<Item = u32> {
    bytes.as_chunks().0.iter().map(|&hash| u32::from_le_bytes(hash))
}

/// A run of kept predictions.
#[derive(Clone, Debug, Default)]
pub struct Records {
    pub bytes: Vec<u8>,
    /// The [`hash_id`] of each.
    pub hashes: Vec<u8>,
    /// How many have an outcome.
    pub outcomes: u64,
}

impl Records {
    pub fn rows(&self) -> u64 {
        self.hashes.len() as u64 / 4
    }

    pub(super) fn push(&mut self, kept: &Kept) {
        kept.encode_length_delimited(&mut self.bytes).expect("a vector grows");
        self.hashes.extend(hash_id(&kept.id).to_le_bytes());
        self.outcomes += u64::from(!kept.outcome.is_empty());
    }

    pub fn append(&mut self, later: &Self) {
        self.bytes.extend_from_slice(&later.bytes);
        self.hashes.extend_from_slice(&later.hashes);
        self.outcomes += later.outcomes;
    }
}

pub fn each_kept(mut bytes: &[u8], mut visit: impl FnMut(&mut Kept)) -> Result<()> {
    let mut kept = Kept::default();
    while !bytes.is_empty() {
        kept.clear();
        kept.merge_length_delimited(&mut bytes)
            .map_err(|_| Problem::new(Code::Damaged, "Some kept predictions could not be read."))?;
        visit(&mut kept);
    }
    Ok(())
}

/// The predictions as `edit` leaves them, without those for which it gives false.
pub fn rewrite(bytes: &[u8], mut edit: impl FnMut(&mut Kept) -> bool) -> Result<Records> {
    let mut records = Records::default();
    each_kept(bytes, |kept| {
        if edit(kept) {
            records.push(kept);
        }
    })?;
    Ok(records)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_spacing_and_a_whole_numbers_point_are_no_part_of_an_id() {
        let given = [" 7.0 ", "007", "v1.0", "1.10", ".0", "aB", " ", &"x".repeat(257)];
        let same = [
            Some("7"),
            Some("007"),
            Some("v1.0"),
            Some("1.10"),
            Some(".0"),
            Some("aB"),
            None,
            None,
        ];
        assert_eq!(given.map(canonical_id), same);
    }
}
