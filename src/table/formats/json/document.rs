//! Finds the table in a file that is one JSON object.

use std::borrow::Cow;

use super::scan::{ScanResult, Scanner};
use crate::table::{cells::excerpt, limits::unreadable, names::WantedColumns};

/// A key, empty in an array, and a scanner at its value.
pub type ObjectMember<'a> = (Cow<'a, str>, Scanner<'a>);

const MOST_MEMBERS: usize = 2_000_000;
/// The keys under which services and libraries put their rows.
const ROW_KEYS: [&str; 7] = ["data", "rows", "records", "items", "results", "values", "instances"];

pub enum DocumentShape<'a> {
    /// The object is a row.
    Row,
    /// Each member is a column.
    Columns,
    /// Each member is a row. Its key is a label, or else only its number.
    Keyed { has_labels: bool },
    /// An array of rows lies inside, and perhaps one of names.
    Array { names: Option<Scanner<'a>>, rows: Scanner<'a> },
}

impl<'a> DocumentShape<'a> {
    pub fn of(outer: &[ObjectMember<'a>], wanted: Option<&WantedColumns>) -> ScanResult<Self> {
        let Some(&(_, mut first)) = outer.first() else { return Ok(Self::Row) };
        let has_wanted = wanted.is_some_and(|wanted| {
            let parents = wanted.parents();
            outer.iter().any(|(key, _)| wanted.has(key) || parents.contains(&**key))
        });
        let is_position = |key: &str| key.parse::<u64>().is_ok();
        let is_column = |&(_, value): &ObjectMember<'_>| {
            value.opens(b"[") || first_key(value).is_some_and(|key| is_position(&key))
        };
        let are_alike = outer.len() > 1
            && first_key(first).is_some()
            && outer.iter().all(|&(_, value)| first_key(value) == first_key(first));
        if !has_wanted
            && !are_alike
            && let Some(array) = Self::array_in(outer, 0)?
        {
            return Ok(array);
        }
        if outer.iter().all(is_column) {
            return Ok(Self::Columns);
        }
        let has_labels = !outer.iter().all(|(key, _)| is_position(key));
        if !has_labels && outer.iter().all(|&(_, value)| value.opens(b"{")) {
            return Ok(Self::Keyed { has_labels });
        }
        Ok(match wanted {
            _ if !are_alike => Self::Row,
            Some(wanted) if outer.iter().any(|(key, _)| wanted.has(key)) => Self::Columns,
            Some(_) if has_wanted => Self::Row,
            // A table has more rows than columns.
            None if members(&mut first)?.len() > outer.len() => Self::Columns,
            _ => Self::Keyed { has_labels },
        })
    }

    /// Looks among the members, and then inside them.
    fn array_in(outer: &[ObjectMember<'a>], depth: usize) -> ScanResult<Option<Self>> {
        let named = |name: &str| outer.iter().find(|(key, _)| key == name).map(|member| member.1);
        let usual = |brackets: &[u8]| {
            ROW_KEYS.into_iter().filter_map(named).find(|&value| value.opens(brackets))
        };
        if let Some(rows) = usual(b"[[") {
            let names = named("columns").or_else(|| named("fields"));
            return Ok(Some(Self::Array { names: names.filter(|&names| names.opens(b"[")), rows }));
        }
        let tables: Vec<_> = outer.iter().filter(|(_, value)| value.opens(b"[{")).collect();
        match (usual(b"[{"), &tables[..]) {
            (Some(rows), _) | (_, &[&(_, rows)]) => {
                return Ok(Some(Self::Array { names: None, rows }));
            }
            (_, [(one, _), (other, _), ..]) => {
                let (one, other) = (excerpt(one), excerpt(other));
                let detail = format!(
                    "The JSON holds several tables, such as `{one}` and `{other}`. Send one."
                );
                return Err(unreadable(detail).into());
            }
            _ => {}
        }
        for &(_, mut value) in outer.iter().filter(|(_, value)| depth < 3 && value.opens(b"{")) {
            if let Some(array) = Self::array_in(&members(&mut value)?, depth + 1)? {
                return Ok(Some(array));
            }
        }
        Ok(None)
    }
}

fn first_key(mut value: Scanner<'_>) -> Option<Cow<'_, str>> {
    value.eat(b'{').then(|| value.key().ok())?
}

pub fn members<'a>(scanner: &mut Scanner<'a>) -> ScanResult<Vec<ObjectMember<'a>>> {
    let mut members = Vec::new();
    scanner.items(|scanner, key| {
        if members.len() == MOST_MEMBERS {
            let detail = format!("An object or a row has more than {MOST_MEMBERS} members.");
            return Err(unreadable(detail).into());
        }
        scanner.peek();
        members.push((key.unwrap_or_default(), *scanner));
        scanner.skip_value(2).map(drop)
    })?;
    Ok(members)
}

/// Each item is a name, or an object that has a `name`.
pub fn names_in(mut array: Scanner<'_>) -> ScanResult<Vec<String>> {
    let name = |(_, mut value): ObjectMember<'_>| {
        if value.opens(b"{") {
            let fields = members(&mut { value })?;
            value = fields.iter().find(|(key, _)| key == "name").map_or(value, |field| field.1);
        }
        match value.peek() {
            Some(b'"') => value.string().map(Cow::into_owned),
            _ => value.skip_value(2).map(str::to_owned),
        }
    };
    members(&mut array)?.into_iter().map(name).collect()
}
