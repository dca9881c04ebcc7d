//! The databases and buckets that the operator has named.
//!
//! Their addresses stay in this process's memory. No type that holds one can be serialised or
//! shown, and no refusal repeats one.

use std::{collections::BTreeMap, fmt, sync::Arc};

use serde::Serialize;
use url::Url;
use utoipa::ToSchema;

use super::{bucket::Bucket, query::Database};
use crate::{
    problem::{Code, Problem, Result, did_you_mean},
    store::{DEFAULT_PROJECT, Project, check_name},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum SourceKind {
    Postgres,
    Mysql,
    Sqlite,
    S3,
}

impl SourceKind {
    fn of_address(address: &str) -> Option<Self> {
        Some(match address.split_once(':')?.0 {
            "postgres" | "postgresql" => Self::Postgres,
            "mysql" | "mariadb" => Self::Mysql,
            "sqlite" => Self::Sqlite,
            "s3" => Self::S3,
            _ => return None,
        })
    }
}

/// A source, without its address.
#[derive(Serialize, ToSchema)]
#[schema(as = Source)]
pub struct SourceListing {
    pub name: String,
    /// `s3` takes a `path`, and the others a `query`.
    pub kind: SourceKind,
}

enum Source {
    Database(Box<Database>),
    Bucket(Bucket),
}

type ByName = BTreeMap<String, (SourceKind, Source)>;

/// By project, and then by name.
#[derive(Clone, Default)]
pub struct Sources(Arc<BTreeMap<String, ByName>>);

impl fmt::Debug for Sources {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Sources")
    }
}

impl Sources {
    /// Each option has one or more of `[PROJECT/]NAME=URL`. This makes no connection.
    pub fn parse(options: &[String], instance_credentials: bool) -> Result<Self> {
        let mut projects = BTreeMap::<String, BTreeMap<_, _>>::new();
        for (entry, position) in options.iter().flat_map(|option| entries(option)).zip(1..) {
            // What is not of this form may be a bare address, so nothing of it is repeated.
            let Some((project, name, kind, address)) = split(entry) else {
                let detail = format!(
                    "Source number {position} must be NAME=URL or PROJECT/NAME=URL, and the URL must \
                     start with `postgres://`, `mysql://`, `sqlite://` or `s3://`."
                );
                return Err(Problem::new(Code::InvalidField, detail));
            };
            let refuse = |why: &str| {
                let detail = format!("The source `{name}` cannot be used: {why}.");
                Problem::new(Code::InvalidField, detail)
            };
            let source = match kind {
                SourceKind::S3 => parse_address(address)
                    .and_then(|url| Bucket::parse(&url, instance_credentials))
                    .map(Source::Bucket),
                _ => Database::parse(kind, address).map(Box::new).map(Source::Database),
            };
            let source = (kind, source.map_err(|why| refuse(&why))?);
            let named = projects.entry(project.to_owned()).or_default();
            if named.insert(name.to_owned(), source).is_some() {
                return Err(refuse("it is given twice"));
            }
        }
        Ok(Self(Arc::new(projects)))
    }

    pub fn list(&self, project: &Project) -> Vec<SourceListing> {
        let named = self.0.get(project.name()).into_iter().flatten();
        named.map(|(name, &(kind, _))| SourceListing { name: name.clone(), kind }).collect()
    }

    pub(super) fn database(&self, project: &Project, name: &str) -> Result<&Database> {
        match self.find(project, name)? {
            Source::Database(database) => Ok(database),
            Source::Bucket(_) => Err(takes(name, "path", "query")),
        }
    }

    pub(super) fn bucket(&self, project: &Project, name: &str) -> Result<&Bucket> {
        match self.find(project, name)? {
            Source::Bucket(bucket) => Ok(bucket),
            Source::Database(_) => Err(takes(name, "query", "path")),
        }
    }

    fn find(&self, project: &Project, name: &str) -> Result<&Source> {
        let named = self.0.get(project.name());
        if let Some((_, source)) = named.and_then(|named| named.get(name)) {
            return Ok(source);
        }
        // A caller may have put an address here, which must not come back.
        let shown =
            check_name("source", name).map_or("of that name".into(), |()| format!("`{name}`"));
        let names = named.into_iter().flat_map(BTreeMap::keys).map(String::as_str);
        let detail = format!(
            "There is no source {shown}.{} The operator names sources with `fitd serve --source`.",
            did_you_mean(name, names)
        );
        Err(Problem::new(Code::NotFound, detail).in_field("source"))
    }
}

fn takes(name: &str, taken: &str, given: &str) -> Problem {
    let detail = format!("The source `{name}` takes a `{taken}`, and not a `{given}`.");
    Problem::new(Code::InvalidField, detail).in_field(given)
}

/// An entry's project, name, kind and address.
fn split(entry: &str) -> Option<(&str, &str, SourceKind, &str)> {
    let (label, address) = entry.split_once('=')?;
    let (project, name) = label.split_once('/').unwrap_or((DEFAULT_PROJECT, label));
    check_name("source", project).and(check_name("source", name)).ok()?;
    Some((project, name, SourceKind::of_address(address)?, address))
}

/// An address may hold commas and spaces, so they separate entries only where a new one begins.
fn entries(option: &str) -> Vec<&str> {
    let is_separator = |character: char| character == ',' || character.is_whitespace();
    let after = option.match_indices(is_separator).map(|(at, separator)| at + separator.len());
    let starts = after.filter(|&at| split(&option[at..]).is_some());
    let bounds: Vec<usize> = [0].into_iter().chain(starts).chain([option.len()]).collect();
    let entries = bounds.windows(2).map(|at| option[at[0]..at[1]].trim_matches(is_separator));
    entries.filter(|entry| !entry.is_empty()).collect()
}

pub(super) fn parse_address(address: &str) -> Result<Url, String> {
    // With a bare `/`, `?` or `#` in the password, the rest of the address is taken for a path.
    let has_stray_at = |url: &Url| {
        url.username().is_empty()
            && url[url::Position::BeforePath..].contains('@')
            && url.port().is_some()
    };
    Url::parse(address).ok().filter(|url| !has_stray_at(url)).ok_or_else(|| {
        "its address is not a URL. In a password, write `/` as `%2F`, `?` as `%3F` and `#` as `%23`"
            .to_owned()
    })
}

pub(super) fn decoded(text: &str) -> String {
    percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn separates_entries_only_where_one_begins() {
        let option = "a=postgres://u:x,y=z@h/d, hr/b=sqlite:///my files/b.db\nc=s3://c\n";
        let expected = ["a=postgres://u:x,y=z@h/d", "hr/b=sqlite:///my files/b.db", "c=s3://c"];
        assert_eq!(entries(option), expected);
    }

    #[test]
    fn a_refusal_repeats_nothing_of_the_address() {
        for option in [
            "postgres://ann:hunter2@db.test/shop?sslmode=require",
            "a=postgres://ann:hunter2/x@db.test/shop",
            "a=postgres://ann:12/hunter2@db.test/shop",
            "a=postgres://ann:hunter2@db.test/shop?sslmode=hunter2",
            "a=oracle://ann:hunter2@db.test/shop",
            "a=mysql://ann:hunter2@db.test",
            "a=s3://ann:hunter2@db.test/shop?token=hunter2",
        ] {
            let detail = Sources::parse(&[option.to_owned()], false).unwrap_err().detail;
            assert!(!detail.contains("hunter2") && !detail.contains("db.test"), "{detail}");
        }
    }
}
