//! Refusing a stated type that a column's profile already rules out.

use super::Plan;
use crate::{
    problem::{Code, Problem, Result},
    table::{Column, ColumnType, Profile, Values},
};

pub(super) fn check(plan: &Plan<'_>) -> Result<()> {
    let mut inputs = plan.columns.inputs.iter().zip(plan.profiles());
    inputs.try_for_each(|(input, profile)| check_type(profile, input.kind))
}

/// Only levels without a digit are tried, since how the others are read depends on the whole column.
fn check_type(profile: &Profile, kind: ColumnType) -> Result<()> {
    let wanted = match kind {
        ColumnType::Number => "a number",
        ColumnType::Datetime => "a date",
        ColumnType::Category | ColumnType::Text => return Ok(()),
    };
    let is_unreadable = |level: &&String| {
        let values = Values::Codes { codes: vec![0].into(), levels: [level.to_string()].into() };
        let cell = Column { name: profile.name.as_str().into(), kind: profile.kind, values };
        !level.contains(char::is_numeric) && cell.cast(kind).is_err()
    };
    let Some(level) = profile.levels.iter().map(|level| &level.value).find(is_unreadable) else {
        return Ok(());
    };
    let name = &profile.name;
    let detail = format!("`{name}` cannot be {wanted}, since it has values such as \"{level}\".");
    Err(Problem::new(Code::InvalidField, detail).in_field(format!("types.{name}")).in_column(name))
}
