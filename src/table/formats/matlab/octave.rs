//! The text that Octave's `save` writes: for each variable, `# key: value` lines and then its
//! values.

use super::variable::{MatrixCells, SavedMatrix, SavedVariable};
use crate::{
    problem::Result,
    table::{formats::damaged, limits::check_columns},
};

const NAME: &str = "# name: ";

pub fn has_signature(head: &[u8]) -> bool {
    let head = String::from_utf8_lossy(head);
    let mut lines = head.lines().skip_while(|line| line.starts_with("# Created by Octave"));
    lines.next().is_some_and(|line| line.starts_with(NAME))
        && lines.next().is_some_and(|line| line.starts_with("# type: "))
}

pub fn variables(text: &str) -> Result<Vec<SavedVariable>> {
    let mut blocks = text.split(NAME).skip(1).map(VariableText::parse);
    let mut variables = Vec::new();
    while let Some(block) = blocks.next() {
        // The members of a cell array or a struct follow it, written like variables.
        let (mut owed, mut texts) = (block.members(), Some(Vec::new()));
        while owed > 0 {
            let member = blocks.next().ok_or_else(|| block.malformed())?;
            owed = (owed - 1).saturating_add(member.members());
            match (&mut texts, member.kind.ends_with("string")) {
                (Some(texts), true) => {
                    texts.push(member.lines().next().unwrap_or_default().to_owned())
                }
                _ => texts = None,
            }
        }
        let matrix = match block.kind {
            "cell" => block.shape().zip(texts).and_then(|((rows, columns), texts)| {
                SavedMatrix::new(rows, columns, MatrixCells::Texts(texts))
            }),
            _ => block.matrix()?,
        };
        check_columns(variables.len())?;
        variables.push(SavedVariable { name: block.name.to_owned(), matrix });
    }
    Ok(variables)
}

struct VariableText<'a> {
    name: &'a str,
    kind: &'a str,
    text: &'a str,
}

impl<'a> VariableText<'a> {
    fn parse(text: &'a str) -> Self {
        let (name, text) = text.split_once('\n').unwrap_or((text, ""));
        let mut block = Self { name: name.trim(), kind: "", text };
        block.kind = block.field("type").unwrap_or_default().trim_start_matches("global ");
        block
    }

    fn field(&self, key: &str) -> Option<&'a str> {
        let value = |line: &'a str| line.strip_prefix("# ")?.strip_prefix(key)?.strip_prefix(':');
        self.text.lines().take(5).find_map(value).map(str::trim)
    }

    fn count(&self, key: &str) -> Option<usize> {
        self.field(key)?.parse().ok()
    }

    fn lines(&self) -> impl Iterator<Item = &'a str> {
        self.text.lines().filter(|line| !line.starts_with("# "))
    }

    /// The sizes on the line after `ndims`.
    fn dimensions(&self) -> Option<Vec<usize>> {
        self.field("ndims")?;
        self.lines().next()?.split_whitespace().take(32).map(|size| size.parse().ok()).collect()
    }

    fn shape(&self) -> Option<(usize, usize)> {
        match self.dimensions().as_deref() {
            Some(&[rows, columns]) => Some((rows, columns)),
            Some(_) => None,
            None => self.count("rows").zip(self.count("columns")),
        }
    }

    fn members(&self) -> usize {
        match self.kind {
            "cell" => {
                let sizes = self
                    .dimensions()
                    .or_else(|| self.shape().map(|(rows, columns)| vec![rows, columns]));
                sizes.map_or(0, |sizes| sizes.into_iter().fold(1, usize::saturating_mul))
            }
            "struct" | "scalar struct" => self.count("length").unwrap_or(0),
            _ => 0,
        }
    }

    fn malformed(&self) -> crate::problem::Problem {
        damaged(format!("`{}` does not have the values that its size calls for", self.name))
    }

    fn numbers(&self, skipped_lines: usize) -> Result<Vec<f64>> {
        let words = self.lines().skip(skipped_lines).flat_map(str::split_whitespace);
        words
            .map(|word| {
                if word == "NA" { Ok(f64::NAN) } else { word.parse().map_err(|_| self.malformed()) }
            })
            .collect()
    }

    fn matrix(&self) -> Result<Option<SavedMatrix>> {
        let is = |word| self.kind.contains(word);
        if ["complex", "sparse", "diagonal", "permutation", "struct"].into_iter().any(is) {
            return Ok(None);
        }
        if is("string") {
            let rows = self.count("elements").unwrap_or(0);
            return Ok(SavedMatrix::new(
                rows,
                1,
                MatrixCells::Texts(self.lines().take(rows).map(str::to_owned).collect()),
            ));
        }
        if is("scalar") || self.kind == "bool" {
            return Ok(SavedMatrix::new(1, 1, MatrixCells::Numbers(self.numbers(0)?)));
        }
        let Some((rows, columns)) =
            self.shape().filter(|&(rows, columns)| is("matrix") && rows > 0 && columns > 0)
        else {
            return Ok(None);
        };
        // After `ndims` values come column by column, and otherwise row by row.
        let is_by_column = self.field("ndims").is_some();
        let mut numbers = self.numbers(usize::from(is_by_column))?;
        if rows.checked_mul(columns) != Some(numbers.len()) {
            return Err(self.malformed());
        }
        if !is_by_column {
            numbers = (0..numbers.len())
                .map(|index| numbers[index % rows * columns + index / rows])
                .collect();
        }
        Ok(SavedMatrix::new(rows, columns, MatrixCells::Numbers(numbers)))
    }
}
