//! A column as another type, and its cells as the parts that columns are made of.

use super::{
    Chunked, Column, ColumnOptions, ColumnType, Strings, Table, Values,
    cells::{Gaps, Zone},
    chunked::runs,
    grid::Grid,
    names::Declared,
    typing::{
        CellEvidence, ColumnFacts, ColumnPart, Dictionary, FileFacts, Locale, Overrides, Reading,
        convert,
    },
};
use crate::{compute::Rows, problem::Result};

impl Values {
    /// A reading that holds cells as these are held.
    pub(super) fn reading(&self) -> Reading {
        match self {
            Self::Numbers(_) => Reading::Numbers(Default::default()),
            Self::Codes { .. } => Reading::Codes,
            Self::Strings(_) => Reading::Strings,
        }
    }
}

impl From<ColumnPart> for Values {
    fn from(part: ColumnPart) -> Self {
        match part {
            ColumnPart::Numbers(values) => Self::Numbers(values.into()),
            ColumnPart::Codes { mut codes, spellings } if spellings.len() > 1 => {
                let mut dictionary = Dictionary::default();
                dictionary.absorb(&mut codes, spellings);
                Self::Codes { codes: codes.into(), levels: dictionary.into_levels().into() }
            }
            ColumnPart::Codes { codes, spellings } => {
                let levels = spellings.into_keys().map(String::from).collect();
                Self::Codes { codes: codes.into(), levels }
            }
            ColumnPart::Strings { offsets, text } => {
                Self::Strings(Strings::new([ColumnPart::string_array(offsets, text)]))
            }
        }
    }
}

impl Column {
    /// The column as `kind`: numbers and dates as `Numbers`, a category as `Codes`, text as
    /// `Strings`. Refuses the first cell that cannot be such a value.
    pub fn cast(&self, kind: ColumnType) -> Result<Self> {
        use ColumnType::{Category, Datetime, Number, Text};
        let values = match (kind, &self.values) {
            (Number, Values::Numbers(_))
            | (Category, Values::Codes { .. })
            | (Text, Values::Strings(_)) => self.values.clone(),
            (Datetime, Values::Numbers(_)) if self.kind == Datetime => self.values.clone(),
            (Category, Values::Numbers(numbers)) => self.numbers_as_levels(numbers),
            (Category, _) => self.part(Reading::Codes, 0..self.values.len()).into(),
            (Text, _) => {
                let chunk = |rows| match self.part(Reading::Strings, rows) {
                    ColumnPart::Strings { offsets, text } => {
                        ColumnPart::string_array(offsets, text)
                    }
                    _ => unreachable!("text is read as strings"),
                };
                Values::Strings(Strings::new(runs(self.values.len(), 1024).map(chunk)))
            }
            (Number | Datetime, _) => self.parsed(kind)?,
        };
        Ok(Self { name: self.name.clone(), kind, values })
    }

    /// Spells each distinct number once, since a numbered target has millions of rows but few values.
    fn numbers_as_levels(&self, numbers: &Chunked<f64>) -> Values {
        let (mut places, mut firsts) = (foldhash::HashMap::default(), Vec::new());
        let mut codes = vec![0; numbers.len()];
        let mut row = 0;
        numbers.map_into(&Rows::Run(0..numbers.len()), &mut codes, |number| {
            row += 1;
            *places.entry(number.to_bits()).or_insert_with(|| {
                firsts.push(row - 1);
                firsts.len() as u32 - 1
            })
        });
        let Values::Codes { codes: distinct, levels } =
            self.part(Reading::Codes, firsts.into_iter()).into()
        else {
            unreachable!("a category is read as codes")
        };
        let distinct: Vec<u32> = distinct.iter().collect();
        codes.iter_mut().for_each(|code| *code = distinct[*code as usize]);
        Values::Codes { codes: codes.into(), levels }
    }

    /// These rows, held as `reading` holds them.
    pub(super) fn part(&self, reading: Reading, rows: impl Iterator<Item = usize>) -> ColumnPart {
        let mut part = ColumnPart::new(reading, rows.size_hint().0);
        for row in rows {
            part.push(self.cell(row));
        }
        part
    }

    fn parsed(&self, kind: ColumnType) -> Result<Values> {
        let mut grid = Grid::new(1);
        (0..self.values.len()).try_for_each(|row| grid.push_row([self.cell(row)]))?;
        let file = FileFacts { stated: &Overrides::default(), earlier: None, delimiter: None };
        // The dataset names no clock for this column, so rows to predict will be read in UTC too.
        let stated =
            ColumnOptions { kind: Some(kind), timezone: Some(Zone::Utc), ..Default::default() };
        let facts = |evidence| ColumnFacts {
            stated: &stated,
            ..file.column(&self.name, Declared::default(), evidence)
        };
        let (no_gaps, unseen) = (Gaps::default(), CellEvidence::default());
        let read = |reading| convert(&grid, grid.rows, [(0, reading, &no_gaps)]).remove(0);
        let (_, first) = read(facts(&unseen).reading(kind, &Locale::default()));
        let reading = facts(&first).reading(kind, &Locale::default());
        let (part, evidence) = read(reading);
        facts(&evidence).check(reading, &Locale::default())?;
        evidence.check_all_read(&self.name, kind)?;
        Ok(part.into())
    }
}

impl Table {
    /// The rows of `tables`, whose columns are alike, in one table.
    pub fn concatenate(mut tables: Vec<Self>) -> Self {
        if tables.len() <= 1 {
            return tables.pop().unwrap_or_default();
        }
        let rows = tables.iter().map(|table| table.rows).sum();
        let join = |(position, first): (usize, &Column)| {
            let mut part = ColumnPart::new(first.values.reading(), rows);
            for table in &tables {
                for row in 0..table.rows {
                    part.push(table.columns[position].cell(row));
                }
            }
            Column { values: part.into(), ..first.clone() }
        };
        Self { rows, columns: tables[0].columns.iter().enumerate().map(join).collect() }
    }
}
