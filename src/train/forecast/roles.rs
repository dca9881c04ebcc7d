//! Which columns are the target, the time, the series and known ahead.

use foldhash::{HashMap, HashSet};

use crate::{
    model::forecast::{is_repeated_hour, number_combinations, numbers},
    problem::{Code, Problem, Result},
    prose::list,
    table::{
        Column, ColumnType, Input, Profile, Table, Unused, is_named_like_event,
        is_named_like_lifelong_date, is_named_like_quantity, is_named_like_time_step,
        may_count_time,
    },
    train::{columns::DatasetColumns, request::Request},
};

const MOST_KNOWN: usize = 64;
/// The most columns that are tried as series.
const MOST_CANDIDATES: usize = 30;

/// What the description settles.
pub struct Roles<'a> {
    pub target: &'a Profile,
    pub time: Input,
    pub known: Vec<Input>,
    /// `None` where the rows must show them.
    stated_series: Option<Vec<&'a Profile>>,
    /// The columns that may tell series apart, the one with the most values first.
    pub candidates: Vec<&'a Profile>,
}

pub fn quoted<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    list(&Vec::from_iter(names.into_iter().map(|name| format!("`{name}`"))))
}

fn unsuitable(field: &str, detail: String) -> Problem {
    Problem::new(Code::UnsuitableData, detail).in_field(field)
}

impl<'a> Roles<'a> {
    pub fn new(request: &Request, available: &DatasetColumns<'a>) -> Result<Self> {
        let Some(name) = &request.target else {
            let detail = "A forecast needs a `target`: the column to forecast.";
            return Err(Problem::new(Code::InvalidField, detail).in_field("target"));
        };
        let kind = |column: &Profile| available.stated_type(column).unwrap_or(column.kind);
        let target = available.find(name, "target")?;
        if kind(target) != ColumnType::Number || target.missing == available.description.rows {
            return Err(unsuitable(
                "target",
                format!("The target `{name}` has no numbers to forecast."),
            )
            .in_column(name));
        }
        let mut taken = HashSet::from_iter([&*target.name]);
        let mut take = |names: &[String], field: &str| -> Result<Vec<&'a Profile>> {
            let one = |name: &String| match available.find(name, field)? {
                column if taken.insert(&column.name) => Ok(column),
                _ => Err(Problem::invalid(
                    field,
                    format!("`{name}`"),
                    "a column that has no other part",
                )
                .in_column(name)),
            };
            names.iter().map(one).collect()
        };
        let stated_time = take(request.time.as_slice(), "time")?.pop();
        let stated_series =
            request.series.as_ref().map(|names| take(names, "series")).transpose()?;
        let known = take(request.known_ahead.as_deref().unwrap_or_default(), "known_ahead")?;
        take(request.exclude.as_deref().unwrap_or_default(), "exclude")?;
        let is_free = |column: &&Profile| {
            !taken.contains(&*column.name)
                && !matches!(column.unused, Some(Unused::Constant | Unused::Empty))
        };
        let free = Vec::from_iter(available.description.columns.iter().filter(is_free));
        let time = stated_time.map_or_else(|| find_time(&free, kind), Ok)?;
        if !matches!(kind(time), ColumnType::Datetime | ColumnType::Number) {
            let detail = format!(
                "`{}` was not read as dates or as numbers. Upload the file with its type stated as `datetime`.",
                time.name
            );
            return Err(unsuitable("time", detail).in_column(&time.name));
        }
        if known.len() > MOST_KNOWN {
            return Err(Problem::invalid(
                "known_ahead",
                "too long",
                format!("at most {MOST_KNOWN} columns"),
            ));
        }
        if let Some(column) =
            known.iter().find(|it| !matches!(kind(it), ColumnType::Number | ColumnType::Category))
        {
            let detail = format!(
                "`{}` holds text or dates, but a known column needs numbers or levels.",
                column.name
            );
            return Err(unsuitable("known_ahead", detail).in_column(&column.name));
        }
        let may_be_series = |column: &&Profile| {
            let is_label = match kind(column) {
                ColumnType::Category | ColumnType::Text => true,
                ColumnType::Number => column.whole && !is_named_like_quantity(&column.name),
                ColumnType::Datetime => false,
            };
            is_label
                && column.name != time.name
                && column.unused.is_none()
                && !is_named_like_time_step(&column.name)
                && column.distinct.is_none_or(|count| count <= available.description.rows / 3)
        };
        let mut candidates = Vec::from_iter(free.into_iter().filter(may_be_series));
        candidates.sort_by_key(|column| column.kind == ColumnType::Number);
        candidates.truncate(MOST_CANDIDATES);
        candidates.sort_by_key(|column| {
            (column.kind != ColumnType::Number, u64::MAX - column.distinct.unwrap_or(u64::MAX))
        });
        let input = |column: &Profile| Input { name: column.name.clone(), kind: kind(column) };
        Ok(Self {
            target,
            time: input(time),
            known: known.into_iter().map(input).collect(),
            stated_series,
            candidates,
        })
    }

    /// The fewest columns that leave one row for each time, in the table's order. Where none do, as
    /// in a list of orders, there are none, and all rows make one series.
    pub fn series(&self, table: &Table, time: &Column) -> Result<Vec<&'a Profile>> {
        if let Some(stated) = &self.stated_series {
            return Ok(stated.clone());
        }
        let sample = Sample::new(time);
        let read = |profile: &&'a Profile| {
            Ok((
                *profile,
                table.column(&profile.name)?.pick(&sample.rows).cast(ColumnType::Category)?,
            ))
        };
        let mut kept = self.candidates.iter().map(read).collect::<Result<Vec<_>>>()?;
        let (least, mut at) = (sample.clashes(kept.iter().map(|(_, column)| column)).found, 0);
        while at < kept.len() {
            let others = kept
                .iter()
                .enumerate()
                .filter(|&(other, _)| other != at)
                .map(|(_, (_, column))| column);
            // A measurement may tell a few doubled rows apart, which does not make it a series.
            let spare = (sample.times / 10).min(if kept[at].0.kind == ColumnType::Number {
                usize::MAX
            } else {
                3
            });
            if sample.clashes(others).found <= least + spare {
                drop(kept.remove(at))
            } else {
                at += 1
            }
        }
        let Clashes { found, by_chance, series } =
            sample.clashes(kept.iter().map(|(_, column)| column));
        let is_key =
            by_chance >= 2.0 && found as f64 <= 0.1 * by_chance && 3 * series <= sample.rows.len();
        let is_kept = |column: &Column| {
            kept.iter().find(|(own, _)| is_key && *own.name == *column.name).map(|it| it.0)
        };
        let series = Vec::from_iter(table.columns.iter().filter_map(is_kept));
        match series.iter().find(|it| self.time.kind == ColumnType::Number && is_part_of_a_time(it))
        {
            Some(part) => Err(unsuitable("time", spread_over([&self.time.name, &part.name]))),
            None => Ok(series),
        }
    }
}

/// Such as `fiscal_year` or `mth`, which beside a time that counts are no series.
fn is_part_of_a_time(column: &Profile) -> bool {
    let short = ["yr", "fy", "mo", "mon", "mth", "mnth", "wk", "kw"];
    may_count_time(&column.name) || short.contains(&&*column.name.to_lowercase())
}

fn spread_over<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    format!(
        "The time seems to be spread over {}. Join them into one column such as 2024-03, or state \
         `time` and `series`.",
        quoted(names)
    )
}

fn find_time<'a>(
    free: &[&'a Profile],
    kind: impl Fn(&Profile) -> ColumnType,
) -> Result<&'a Profile> {
    let those = |test: &dyn Fn(&Profile) -> bool| {
        Vec::from_iter(free.iter().copied().filter(|it| test(it)))
    };
    let mut found =
        those(&|it| kind(it) == ColumnType::Datetime && !is_named_like_lifelong_date(&it.name));
    if found.is_empty() {
        // A year beside the name of a month is only a part of the time.
        let counts = |it: &Profile| kind(it) == ColumnType::Number && it.whole;
        found = those(&|it| {
            (counts(it) || kind(it) == ColumnType::Category) && is_named_like_time_step(&it.name)
        });
        found.sort_by_key(|it| !counts(it));
        found.truncate(if found.first().is_some_and(|it| counts(it)) { usize::MAX } else { 0 });
    } else if found.iter().any(|it| is_named_like_event(&it.name)) {
        found.retain(|it| is_named_like_event(&it.name));
        // A timestamp beside its own date or month is the finer of the two.
        let count = |column: &Profile| column.distinct.unwrap_or(u64::MAX);
        let has_clock =
            |it: &Profile| it.earliest.iter().chain(&it.latest).any(|end| end.contains(':'));
        let finest = found.iter().map(|it| count(it)).max().unwrap_or(0);
        let needs_clock = found.iter().any(|it| has_clock(it) && count(it) == finest);
        found.retain(|it| {
            count(it) > finest / 2 && (has_clock(it) || !needs_clock)
                || !is_named_like_time_step(&it.name)
        });
    }
    let detail = match found[..] {
        [only] => return Ok(only),
        [] => "No column holds dates. Name the one that says when each row happened in `time`; it may also count periods.".to_owned(),
        [first, ..] if kind(first) == ColumnType::Number => spread_over(found.iter().map(|it| &it.name)),
        _ => format!("{} hold dates. Name the one to forecast along in `time`.", quoted(found.iter().map(|it| &it.name))),
    };
    Err(unsuitable("time", detail))
}

/// All the rows of some evenly spread times.
struct Sample {
    rows: Vec<u32>,
    /// Each row's time, as a number below `times`.
    moments: Vec<u32>,
    times: usize,
}

struct Clashes {
    /// The pairs of rows with one series and time, and how many there would be if series were random.
    found: usize,
    by_chance: f64,
    series: usize,
}

impl Sample {
    fn new(time: &Column) -> Self {
        const ROWS: usize = 200_000;
        const LEAST_TIMES: usize = 24;
        let cells = numbers(time);
        let distinct: HashSet<u64> =
            cells.iter().filter(|time| !time.is_nan()).map(f64::to_bits).collect();
        let mut distinct = Vec::from_iter(distinct);
        distinct.sort_unstable();
        let stride = (cells.len() / ROWS).min(distinct.len() / LEAST_TIMES).max(1);
        let is_usable = |&bits: &u64| {
            time.kind != ColumnType::Datetime || !is_repeated_hour(f64::from_bits(bits))
        };
        let kept: HashMap<u64, u32> =
            distinct.into_iter().step_by(stride).filter(is_usable).zip(0..).collect();
        let (rows, moments) = (0..)
            .zip(cells.iter())
            .filter_map(|(row, time)| Some((row, *kept.get(&time.to_bits())?)))
            .unzip::<u32, u32, _, _>();
        Self { rows, moments, times: kept.len() }
    }

    fn clashes<'a>(&self, columns: impl Iterator<Item = &'a Column>) -> Clashes {
        let (series, firsts) = number_combinations(columns, self.rows.len());
        let mut pairs = Vec::from_iter(self.moments.iter().zip(&series));
        pairs.sort_unstable();
        let within = |count: usize| count * (count - 1) / 2;
        let found = pairs.chunk_by(|a, b| a == b).map(|run| within(run.len())).sum();
        let at_one_time: usize =
            pairs.chunk_by(|a, b| a.0 == b.0).map(|run| within(run.len())).sum();
        let mut shares = vec![0.0; firsts.len()];
        series.iter().for_each(|&number| shares[number as usize] += 1.0 / series.len() as f64);
        let by_chance = at_one_time as f64 * shares.iter().map(|share| share * share).sum::<f64>();
        Clashes { found, by_chance, series: firsts.len() }
    }
}
