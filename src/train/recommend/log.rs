//! A table's rows as numbered users and items.

use std::hash::Hash;

use foldhash::{HashMap, HashSet};
use xxhash_rust::xxh3::xxh3_64;

use super::settings::JobSettings;
use crate::{
    compute::Context,
    learn::recommend::{Events, Holdout, Interactions, NO_ID, SparseRows},
    model::IdList,
    problem::{Code, Problem, Result, Warning},
    table::{Cell, Chunked, Column, ColumnType, Profile, Table, Values},
};

pub struct Log {
    pub users: IdList,
    pub items: IdList,
    pub interactions: Interactions,
    /// The rows that were used.
    pub rows: usize,
    pub warnings: Vec<Warning>,
}

fn numbers(table: &Table, (column, kind): (&Profile, ColumnType)) -> Result<Chunked<f64>> {
    match table.column(&column.name)?.cast(kind)?.values {
        Values::Numbers(cells) => Ok(cells),
        _ => unreachable!("numbers and dates are held as numbers"),
    }
}

impl Log {
    pub fn read(settings: &JobSettings<'_>, table: &Table, context: &Context) -> Result<Self> {
        let ids = [table.column(&settings.user.name)?, table.column(&settings.item.name)?];
        let (mut is_usable, mut warnings) = (vec![true; table.rows], Vec::new());
        let mut leave_out = |name: &str, lack: &str, is_lacking: &mut dyn Iterator<Item = bool>| {
            let rows = is_usable
                .iter_mut()
                .zip(is_lacking)
                .filter(|(is_usable, lacks)| **is_usable && *lacks);
            if let count @ 1.. = rows.map(|(is_usable, _)| *is_usable = false).count() {
                let subject =
                    if count == 1 { "1 row is".to_owned() } else { format!("{count} rows are") };
                let message = format!("{subject} left out, because `{name}` is {lack}.");
                warnings.push(Warning::new("rows_left_out", message).in_column(name));
            }
        };
        for (column, _) in
            ids.iter().zip([settings.user, settings.item]).filter(|(_, it)| it.missing > 0)
        {
            leave_out(
                &column.name,
                "empty",
                &mut (0..table.rows).map(|row| column.cell(row) == Cell::Gap),
            );
        }
        let mut events = Events { are_ratings: settings.ratings.is_some(), ..Events::default() };
        if let Some(column) = settings.ratings.or(settings.weights) {
            events.values =
                numbers(table, (column, ColumnType::Number))?.iter().map(|it| it as f32).collect();
            let values = events.values.iter();
            match events.are_ratings {
                true => leave_out(&column.name, "empty", &mut values.map(|it| !it.is_finite())),
                false => leave_out(
                    &column.name,
                    "empty or not above 0",
                    &mut values.map(|&it| !(it.is_normal() && it > 0.0)),
                ),
            }
        }
        if let Some(time) = settings.time {
            // An event without a time counts as the oldest.
            events.times = numbers(table, time)?.iter().map(|time| time.max(f64::MIN)).collect();
        }
        let rows = is_usable.iter().filter(|&&is_usable| is_usable).count();
        let (users, items);
        ((users, events.users), (items, events.items)) =
            rayon::join(|| number_ids(ids[0], &is_usable), || number_ids(ids[1], &is_usable));
        if items.count() < 2 {
            let detail = format!(
                "`{}` has fewer than two items in the usable rows, so there is nothing to recommend.",
                ids[1].name
            );
            return Err(Problem::new(Code::UnsuitableData, detail)
                .in_field("item")
                .in_column(&*ids[1].name));
        }
        context.check()?;
        let interactions = Interactions::new(&events, [users.count(), items.count()], context)?;
        Ok(Self { users, items, interactions, rows, warnings })
    }

    /// The holdout that has all of this log to train on, and what is new in `other` to be judged by.
    pub fn against(
        &self,
        settings: &JobSettings<'_>,
        other: &Table,
        context: &Context,
    ) -> Result<Holdout> {
        let [users, items] =
            [other.column(&settings.user.name)?, other.column(&settings.item.name)?];
        let ratings = settings
            .ratings
            .map(|column| numbers(other, (column, ColumnType::Number)))
            .transpose()?;
        let mut later = LaterRows::new(&self.users, &self.items);
        for row in 0..other.rows {
            later.add(
                users.cell(row),
                items.cell(row),
                ratings.as_ref().map_or(1.0, |all| all.get(row)),
            );
        }
        let holdout = Holdout::of_dataset(
            &self.interactions,
            later.new_to(&self.interactions.histories),
            context,
        );
        if holdout.users.is_empty() {
            let detail =
                "The validation dataset has no new item for any user of the training dataset.";
            return Err(Problem::new(Code::UnsuitableData, detail).in_field("validation.dataset"));
        }
        Ok(holdout)
    }
}

/// The column's ids in the order of their first usable row, and each row's position among them.
fn number_ids(column: &Column, is_usable: &[bool]) -> (IdList, Vec<u32>) {
    fn number<K: Hash + Eq>(
        keys: impl Iterator<Item = K>,
        is_usable: &[bool],
    ) -> (Vec<usize>, Vec<u32>) {
        let (mut known, mut first_rows) = (HashMap::default(), Vec::new());
        let mut positions = Vec::with_capacity(is_usable.len());
        keys.enumerate().for_each(|(row, key)| {
            let add = || {
                first_rows.push(row);
                first_rows.len() as u32 - 1
            };
            positions.push(if is_usable[row] {
                *known.entry(key).or_insert_with(add)
            } else {
                NO_ID
            });
        });
        (first_rows, positions)
    }
    let (first_rows, positions) = match &column.values {
        Values::Numbers(cells) => number(cells.iter().map(|id| id as i64), is_usable),
        Values::Codes { codes, .. } => number(codes.iter(), is_usable),
        Values::Strings(cells) => {
            number(cells.iter().map(|id| id_text(Cell::trimmed(id))), is_usable)
        }
    };
    let names = first_rows.into_iter().map(|row| column.cell(row).to_text().into_owned()).collect();
    let ids = IdList::new(names, column.kind == ColumnType::Number);
    (ids.expect("different cells are spelled differently"), positions)
}

fn id_text(cell: Cell<'_>) -> &str {
    if let Cell::Text(text) = cell { text } else { "" }
}

/// About how many users and items there are, in little memory.
pub fn estimate_ids(settings: &JobSettings<'_>, table: &Table) -> Result<[usize; 2]> {
    // One id in so many is counted. That is rough only where the ids take little memory beside the rows.
    let thinning = (table.rows as u64 / 100_000).clamp(1, 256).next_power_of_two();
    let estimate = |profile: &Profile| -> Result<usize> {
        let mut seen = HashSet::default();
        let mut add = |bytes: &[u8]| {
            let hash = xxh3_64(bytes);
            seen.extend((hash & (thinning - 1) == 0).then_some(hash));
        };
        match (profile.distinct, &table.column(&profile.name)?.values) {
            (Some(count), _) => return Ok(count as usize),
            (None, Values::Codes { levels, .. }) => return Ok(levels.len()),
            (None, Values::Numbers(cells)) => cells.iter().for_each(|id| add(&id.to_le_bytes())),
            (None, Values::Strings(cells)) => cells.iter().for_each(|id| add(id.as_bytes())),
        }
        Ok(seen.len() * thinning as usize)
    };
    Ok([estimate(settings.user)?, estimate(settings.item)?])
}

/// Rows that came after training, by training's ids. Of very many users only a sample is kept.
pub struct LaterRows<'a> {
    users: &'a IdList,
    items: &'a IdList,
    /// By user and item. An item that training lacked gets a position past those that it had.
    values: HashMap<(u32, u32), f32>,
    /// Users are kept if their hash starts with so many zero bits.
    halvings: u32,
    /// Those with a user, an item and a value; then those of them with a new user, and a new item.
    pub rows: usize,
    pub of_new_users: usize,
    pub of_new_items: usize,
}

impl<'a> LaterRows<'a> {
    const MOST_PAIRS: usize = 1 << 20;

    pub fn new(users: &'a IdList, items: &'a IdList) -> Self {
        Self {
            users,
            items,
            values: HashMap::default(),
            halvings: 0,
            rows: 0,
            of_new_users: 0,
            of_new_items: 0,
        }
    }

    pub fn add(&mut self, user: Cell<'_>, item: Cell<'_>, value: f64) {
        if user == Cell::Gap || item == Cell::Gap || !(value as f32).is_finite() {
            return;
        }
        let (user, known) = (self.users.find(user), self.items.find(item));
        self.rows += 1;
        self.of_new_users += usize::from(user.is_none());
        self.of_new_items += usize::from(known.is_none());
        let is_kept =
            |user: u32, halvings| xxh3_64(&user.to_le_bytes()).leading_zeros() >= halvings;
        let Some(user) = user.filter(|&user| is_kept(user, self.halvings)) else { return };
        let spare = u64::from(u32::MAX) - self.items.count() as u64;
        let new_item =
            || (self.items.count() as u64 + xxh3_64(item.to_text().as_bytes()) % spare) as u32;
        self.values.insert((user, known.unwrap_or_else(new_item)), value as f32);
        while self.values.len() > Self::MOST_PAIRS {
            self.halvings += 1;
            self.values.retain(|&(user, _), _| is_kept(user, self.halvings));
        }
    }

    /// The users who have items here that their `histories` lack, and a row of those for each.
    pub fn new_to(&self, histories: &SparseRows) -> (Vec<u32>, SparseRows) {
        let mut pairs = Vec::from_iter(self.values.iter().map(|(&pair, &value)| (pair, value)));
        pairs.sort_unstable_by_key(|&(pair, _)| pair);
        let (mut users, mut rows) = (Vec::new(), SparseRows::default());
        for own in pairs.chunk_by(|a, b| a.0.0 == b.0.0) {
            let user = own[0].0.0;
            let had = HashSet::from_iter(histories.row(user as usize).indices);
            let entries = own.iter().map(|&((_, item), value)| (item, value));
            let new = Vec::from_iter(entries.filter(|(item, _)| !had.contains(item)));
            if !new.is_empty() {
                users.push(user);
                rows.push(new);
            }
        }
        (users, rows)
    }
}
