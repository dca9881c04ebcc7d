//! Numbers with something attached that changes or qualifies them. One such cell proves little, as
//! `12B` may be a seat, so `typing` decides from the whole column which notations it uses.

use super::{
    duration::{Duration, parse_duration, seconds_in},
    number::{WrittenNumber, digit_span, parse_number},
    unit::is_currency,
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Annotated {
    Duration(Duration),
    Number(WrittenNumber, Notation),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Notation {
    /// `109.72K`: times ten to this power. It is certain where no code is written like it.
    Magnitude { power: i32, is_certain: bool },
    /// `45s`, `2h`, `3d` or `12m`: times so many seconds, though the last may also be metres or millions.
    TimeLetter { seconds: f64 },
    /// `300g`: the letter at this position in [`UNIT_LETTERS`].
    UnitLetter(usize),
    /// `70.1 b` or `70.1*`: a remark that leaves the value as it is.
    Flag { is_certain: bool },
    /// `<0.5`
    Below,
    /// `>100` or `100+`
    Above,
    /// `45.10 CR`
    Credit,
    /// `45.10 DR`
    Debit,
}

/// The units of one letter, other than those of time. Touching its number, such a letter may be a code's.
pub const UNIT_LETTERS: [&str; 5] = ["g", "t", "l", "L", "W"];

/// Whether these are the letters with which statistical offices mark a figure as provisional,
/// estimated and so on. Several stand in alphabetical order.
pub fn is_flag(letters: &str) -> bool {
    (1..=4).contains(&letters.len())
        && letters.bytes().all(|letter| b"bcdefinprsuz".contains(&letter))
        && letters.as_bytes().is_sorted_by(|a, b| a < b)
}

pub fn parse_annotated(text: &str) -> Option<Annotated> {
    let (first_digit, last_digit) = digit_span(text)?;
    // Only signs, a limit and a currency stand in front, which spares prose the rest.
    if first_digit > 12 || text.starts_with(|c: char| c.is_ascii_lowercase()) {
        return None;
    }
    if let Some(duration) = parse_duration(text) {
        return Some(Annotated::Duration(duration));
    }
    let (number, notation) = with_symbol(text).or_else(|| with_word(text, last_digit + 1))?;
    Some(Annotated::Number(number, notation))
}

fn with_symbol(text: &str) -> Option<(WrittenNumber, Notation)> {
    let has_prefix = !text.starts_with(|c: char| c.is_ascii_digit());
    let after = |prefixes: &[&str]| {
        prefixes.iter().filter(|_| has_prefix).find_map(|prefix| text.strip_prefix(prefix))
    };
    let (rest, notation) = if let Some(rest) = after(&["<=", "<", "≤"]) {
        (rest, Notation::Below)
    } else if let Some(rest) = after(&[">=", ">", "≥"]).or(text.strip_suffix('+')) {
        (rest, Notation::Above)
    } else if let Some(rest) = after(&["CR ", "Cr "]) {
        (rest, Notation::Credit)
    } else if let Some(rest) = after(&["DR ", "Dr "]) {
        (rest, Notation::Debit)
    } else {
        (without_footnote(text)?, Notation::Flag { is_certain: true })
    };
    Some((parse_number(rest.trim())?, notation))
}

/// What stands before `*`, `†`, `[3]`, `[e]` or `(p)`.
fn without_footnote(text: &str) -> Option<&str> {
    let starless = text.trim_end_matches(['*', '†', '‡']);
    let square = || text.strip_suffix(']')?.rsplit_once('[').filter(|(_, note)| note.len() <= 3);
    let round = || text.strip_suffix(')')?.rsplit_once('(').filter(|(_, note)| is_flag(note));
    if starless.len() < text.len() { Some(starless) } else { Some(square().or_else(round)?.0) }
}

/// A word follows the digits, which end at `end`. A bracket or a currency may follow the word.
fn with_word(text: &str, end: usize) -> Option<(WrittenNumber, Notation)> {
    let (digits, tail) = text.split_at(end);
    let word = tail.trim_start();
    let touches = word.len() == tail.len();
    let (word, rest) = word.split_at(word.find(|c: char| !c.is_alphabetic()).unwrap_or(word.len()));
    // Chinese has no space between the magnitude and the currency.
    let (word, rest) = word.strip_suffix('元').map_or((word, rest), |word| (word, "元"));
    if word.is_empty() || word.len() > 8 {
        return None;
    }
    let number = match rest.strip_prefix('.').unwrap_or(rest) {
        "" => parse_number(digits),
        rest => parse_number(&format!("{digits}{rest}")),
    }?;
    let is_money = number.unit.is_some_and(is_currency);
    let has_fraction = digits.contains(['.', ',']);
    let magnitude = |power, is_certain| Notation::Magnitude { power, is_certain };
    let notation = match word {
        "CR" | "Cr" | "cr" if has_fraction || !touches && word != "cr" => Notation::Credit,
        "DR" | "Dr" | "dr" if has_fraction || !touches => Notation::Debit,
        _ if number.is_code => return None,
        "thousand" => magnitude(3, true),
        "万" => magnitude(4, true),
        "mn" | "Mn" | "Mio" | "million" | "Million" => magnitude(6, true),
        "亿" | "億" => magnitude(8, true),
        "bn" | "Bn" | "Mrd" | "billion" | "Billion" => magnitude(9, true),
        "tn" | "trillion" | "Trillion" => magnitude(12, true),
        "k" | "K" => magnitude(3, is_money || touches && has_fraction),
        "M" => magnitude(6, is_money || touches && has_fraction),
        "B" => magnitude(9, is_money || touches && has_fraction),
        // An engine is a 2.0T.
        "T" => magnitude(12, is_money),
        "m" if is_money => magnitude(6, true),
        "b" if touches && (is_money || has_fraction) => magnitude(9, is_money),
        _ if !rest.is_empty() => return None,
        "d" | "h" | "m" | "s" if touches && number.unit.is_none() => {
            Notation::TimeLetter { seconds: seconds_in(word)? }
        }
        _ if let Some(letter) = UNIT_LETTERS.iter().position(|&letter| letter == word) => {
            Notation::UnitLetter(letter)
        }
        "E" | "P" | "R" if has_fraction && !touches => Notation::Flag { is_certain: false },
        _ if is_flag(word) && (!touches || has_fraction) => Notation::Flag { is_certain: false },
        _ => return None,
    };
    Some((number, notation))
}
