//! Column names: making them unique, and matching a file's to those that are wanted.

use foldhash::{HashMap, HashSet};

use super::{
    cells::{Cell, Zone, level_key},
    limits::{MAX_NAME_BYTES, check_columns, oversized},
};
use crate::problem::{Code, Problem, Result, Warning, did_you_mean};

/// What a file's own schema says about a column.
#[derive(Clone, Copy, Debug, Default)]
pub struct Declared {
    pub is_category: bool,
    /// Whether it is the saved index of a data frame.
    pub is_index: bool,
    pub is_float32: bool,
    /// The zone of times that are held as UTC.
    pub zone: Option<Zone>,
}

/// A file's columns.
#[derive(Clone, Debug, Default)]
pub struct Header {
    /// All different, and none blank.
    pub names: Vec<String>,
    /// Whether the file gave each column no name.
    pub unnamed: Vec<bool>,
    /// One for each column, or none if the format has no schema.
    pub schema: Vec<Declared>,
    /// Each later bearer of a repeated name: its position, and that of the first.
    repeats: Vec<(usize, usize)>,
}

impl Header {
    /// A blank name becomes `c` and its position; a repeated one gets `_2`, `_3` and so on.
    pub fn new<S: AsRef<str>>(given: impl IntoIterator<Item = S>) -> Result<Self> {
        let mut names = Vec::new();
        for name in given {
            check_columns(names.len() + 1)?;
            if name.as_ref().len() > MAX_NAME_BYTES {
                return Err(oversized("A column's name", MAX_NAME_BYTES));
            }
            let name = Cell::trimmed(name.as_ref()).to_text();
            let lines = name.split(char::is_control).filter(|line| !line.is_empty());
            names.push(lines.collect::<Vec<_>>().join(" "));
        }
        let unnamed: Vec<bool> = names.iter().map(String::is_empty).collect();
        let mut taken: HashSet<String> = names.iter().cloned().collect();
        // For each name, its first position and the last suffix tried.
        let mut seen: HashMap<String, (usize, usize)> = HashMap::default();
        let mut repeats = Vec::new();
        for (position, name) in names.iter_mut().enumerate() {
            if name.is_empty() {
                *name = format!("c{}", position + 1);
                while !taken.insert(name.clone()) {
                    name.push('_');
                }
                continue;
            }
            let (first, suffix) = seen.entry(name.clone()).or_insert((position, 1));
            if *first != position {
                repeats.push((position, *first));
                let stem = name.clone();
                while !taken.insert(name.clone()) {
                    *suffix += 1;
                    *name = format!("{stem}_{suffix}");
                }
            }
        }
        Ok(Self { names, unnamed, schema: Vec::new(), repeats })
    }

    pub fn declared(&self, column: usize) -> Declared {
        self.schema.get(column).copied().unwrap_or_default()
    }

    /// The header of a file that has none.
    pub fn numbered(width: usize) -> Result<Self> {
        Self::new(std::iter::repeat_n("", width))
    }

    pub fn warnings(&self) -> impl Iterator<Item = Warning> {
        self.repeats.iter().take(20).map(|&(position, first)| {
            let (name, given) = (&self.names[position], &self.names[first]);
            let message =
                format!("Column {} repeats the name `{given}`, and is now `{name}`.", position + 1);
            Warning::new("column_renamed", message).in_column(name)
        })
    }
}

/// The columns that a model or an earlier dataset needs of a file.
#[derive(Clone, Debug)]
pub struct WantedColumns {
    pub names: Vec<String>,
    folded: HashSet<String>,
    /// Where each stood, if they come from a file without a header.
    positions: Option<Vec<usize>>,
}

impl WantedColumns {
    pub fn new(names: Vec<String>) -> Self {
        let position =
            |name: &String| name.strip_prefix('c')?.parse::<usize>().ok()?.checked_sub(1);
        let positions = names.iter().map(position).collect();
        Self { folded: names.iter().map(|name| fold(name)).collect(), positions, names }
    }

    pub fn has(&self, name: &str) -> bool {
        self.folded.contains(&fold(name))
    }

    /// The `a` of each name like `a.b`, which a nested object gives.
    pub fn parents(&self) -> HashSet<&str> {
        self.names.iter().filter_map(|name| Some(name.split_once('.')?.0)).collect()
    }

    pub fn are_numbered(&self) -> bool {
        self.positions.is_some()
    }

    /// Where each wanted column is in the file. A name may differ in case, spaces and punctuation
    /// if that leaves no doubt.
    pub fn find_in(&self, header: &Header) -> Result<Vec<usize>> {
        if let Some(positions) = &self.positions
            && header.names.len() == positions.len()
            && header.unnamed.iter().all(|&unnamed| unnamed)
        {
            // The file has just the wanted columns, so they are in the order that they had.
            let mut sorted = positions.clone();
            sorted.sort_unstable();
            return Ok(positions.iter().map(|at| sorted.partition_point(|p| p < at)).collect());
        }
        let mut unclaimed: HashMap<&str, usize> =
            header.names.iter().map(String::as_str).zip(0..).collect();
        let exact: Vec<_> = self.names.iter().map(|name| unclaimed.remove(name.as_str())).collect();
        let mut loose: HashMap<String, Option<usize>> = HashMap::default();
        for (name, &position) in &unclaimed {
            loose.entry(fold(name)).and_modify(|twin| *twin = None).or_insert(Some(position));
        }
        let find = |(name, exact): (&String, Option<usize>)| {
            let found = exact.or_else(|| loose.remove(&fold(name)).flatten());
            let position = found.ok_or_else(|| {
                let spare = header.names.iter().map(String::as_str);
                absent(name, spare.filter(|name| unclaimed.contains_key(name)))
            })?;
            let is_doubtful = |&(twin, first): &(usize, usize)| {
                first == position && unclaimed.contains_key(header.names[twin].as_str())
            };
            if header.repeats.iter().any(is_doubtful) {
                let detail = format!("Several columns are named `{name}`. Keep one of them.");
                return Err(Problem::new(Code::UnreadableFile, detail).in_column(name));
            }
            Ok(position)
        };
        self.names.iter().zip(exact).map(find).collect()
    }
}

/// Refuses rows that lack a wanted column, and points at the likeliest of those that they have.
pub fn absent<'a>(name: &str, spare: impl IntoIterator<Item = &'a str>) -> Problem {
    let hint = did_you_mean(name, spare).replace("Did you mean", "Is it misspelt as");
    let detail = format!(
        "The column `{name}` is needed, but absent.{hint} A missing value is written as null or as \
         an empty cell."
    );
    Problem::new(Code::UnknownColumn, detail).in_column(name)
}

/// Where a column is among `names`, by the rule of [`WantedColumns::find_in`].
pub fn position_of<'a>(
    wanted: &str,
    names: impl Iterator<Item = &'a str> + Clone,
) -> Option<usize> {
    names.clone().position(|name| name == wanted).or_else(|| {
        let wanted = fold(wanted);
        let mut alike = names.enumerate().filter(|(_, name)| fold(name) == wanted);
        alike.next().filter(|_| alike.next().is_none()).map(|(position, _)| position)
    })
}

pub fn fold(name: &str) -> String {
    level_key(name).chars().filter(|c| !matches!(c, ' ' | '_' | '-' | '.')).collect()
}
