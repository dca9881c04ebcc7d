//! MATLAB's and Octave's saved variables, set side by side as one table.

pub mod binary;
pub mod octave;
mod variable;

use self::variable::{SavedMatrix, SavedVariable};
use super::{Emitter, PieceSink, ReadContext, ReadSummary};
use crate::{
    problem::{Problem, Result, Warning},
    table::{
        cells::excerpt,
        limits::{check_columns, unreadable},
        names::Header,
    },
};

/// A variable that goes into the table.
#[derive(Clone, Copy)]
struct ChosenVariable<'a> {
    name: &'a str,
    stored_name: &'a str,
    matrix: &'a SavedMatrix,
}

pub fn emit(
    variables: &[SavedVariable],
    context: ReadContext<'_>,
    summary: &mut ReadSummary,
    sink: &mut PieceSink<'_>,
) -> Result<()> {
    let chosen = choose(variables, context, summary)?;
    // SciPy saves a vector as a row, which is turned into a column. It stays a row only if the
    // model's columns are named as that row's would be.
    let is_vector = |one: &ChosenVariable| {
        one.matrix.rows == 1
            && context
                .expected
                .is_none_or(|expected| !expected.wanted.has(&format!("{}1", one.name)))
    };
    let rows = match chosen.iter().map(|one| one.matrix.rows).max() {
        Some(1)
            if chosen
                .iter()
                .all(|one| is_vector(one) && one.matrix.columns == chosen[0].matrix.columns) =>
        {
            chosen[0].matrix.columns
        }
        Some(rows) => rows,
        None => return Err(unreadable("The file has no matrix of numbers or text.")),
    };
    let (mut names, mut sources) = (Vec::new(), Vec::new());
    for &ChosenVariable { name, matrix, .. } in &chosen {
        let width = match (matrix.rows, matrix.columns) {
            (height, width) if height == rows => width,
            (1, length) if length == rows => 1,
            _ => return Err(uneven(&chosen)),
        };
        check_columns(names.len() + width)?;
        names.extend(
            (1..=width).map(
                |column| {
                    if width == 1 { name.to_owned() } else { format!("{name}{column}") }
                },
            ),
        );
        sources.extend((0..width).map(|column| (matrix, column * rows)));
    }
    let shown = |one: &ChosenVariable| {
        if one.name == one.stored_name {
            one.name.to_owned()
        } else {
            format!("{}:{}", one.name, one.stored_name)
        }
    };
    summary.read_as.variables = Some(chosen.iter().map(shown).collect::<Vec<_>>().join(","));
    let mut emitter = Emitter::new(Header::new(names)?, context.limits, sink);
    emitter.push_rows(rows, |row, column, grid| {
        grid.push(sources[column].0.cell(sources[column].1 + row))
    })?;
    emitter.finish()
}

fn choose<'a>(
    variables: &'a [SavedVariable],
    context: ReadContext<'a>,
    summary: &mut ReadSummary,
) -> Result<Vec<ChosenVariable<'a>>> {
    let usable = || {
        variables.iter().filter_map(|SavedVariable { name, matrix }| {
            Some(ChosenVariable { name, stored_name: name, matrix: matrix.as_ref()? })
        })
    };
    if let Some(list) = &context.options.variables {
        let find = |entry: &'a str| {
            let (name, stored_name) = entry.split_once(':').unwrap_or((entry, entry));
            let found = usable()
                .find(|one| one.name == stored_name.trim())
                .map(|one| ChosenVariable { name: name.trim(), ..one });
            let allowed = || {
                format!("a list of the file's matrices: {}", shapes(&usable().collect::<Vec<_>>()))
            };
            found.ok_or_else(|| {
                Problem::invalid("variables", format!("`{}`", excerpt(list)), allowed())
            })
        };
        return list.split(',').map(find).collect();
    }
    if let Some(expected) = context.expected {
        let is_wanted = |one: &ChosenVariable| {
            expected.wanted.has(one.name)
                || (1..=one.matrix.columns)
                    .any(|column| expected.wanted.has(&format!("{}{column}", one.name)))
        };
        if usable().any(|one| is_wanted(&one)) {
            return Ok(usable().filter(is_wanted).collect());
        }
    }
    for SavedVariable { name, .. } in variables.iter().filter(|variable| variable.matrix.is_none())
    {
        let message =
            format!("`{name}` is not a plain matrix of real numbers or text, and was left out.");
        summary.warnings.push(Warning::new("variable_left_out", message));
    }
    Ok(usable().collect())
}

fn shapes(chosen: &[ChosenVariable<'_>]) -> String {
    let shape = |one: &ChosenVariable| {
        format!("`{}` ({} × {})", one.stored_name, one.matrix.rows, one.matrix.columns)
    };
    chosen.iter().take(30).map(shape).collect::<Vec<_>>().join(", ")
}

fn uneven(chosen: &[ChosenVariable<'_>]) -> Problem {
    let alike = chosen.iter().filter(|one| one.matrix.rows == chosen[0].matrix.rows);
    let example: Vec<&str> = alike.map(|one| one.stored_name).take(10).collect();
    let detail = format!(
        "The variables differ in height: {}. Choose some with the same number of rows, as in `variables={}`.",
        shapes(chosen),
        example.join(",")
    );
    unreadable(detail).in_field("variables")
}
