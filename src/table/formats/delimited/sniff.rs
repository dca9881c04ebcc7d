//! Finds a file's dialect by trying each on its first rows.

use std::{borrow::Cow, ops::ControlFlow};

use super::split::{CsvDialect, Quoting};
use crate::table::{
    Cell, Delimiter, Quote,
    formats::{ReadContext, layout::HEAD_ROWS},
    limits::MAX_COLUMNS,
};

/// In the order that breaks ties: the rarer a character is in cells, the likelier it separates
/// them.
const DELIMITERS: [Delimiter; 5] =
    [Delimiter::Tab, Delimiter::Semicolon, Delimiter::Pipe, Delimiter::Comma, Delimiter::Spaces];

/// The first rows of a file, split by one dialect.
pub struct DialectSample<'a> {
    pub dialect: CsvDialect,
    pub rows: Vec<Record<'a>>,
    quoted_fields: usize,
    stray_quotes: usize,
}

#[derive(Default)]
pub struct Record<'a> {
    pub fields: Vec<Cow<'a, str>>,
    pub starts_quoted: bool,
    /// Where the next row starts.
    pub end: usize,
}

impl<'a> DialectSample<'a> {
    /// `text` holds whole lines.
    pub fn sniff(text: &'a str, context: ReadContext<'_>, hinted: Option<Delimiter>) -> Self {
        let sample_of = |delimiter| Self::with_best_quote(text, delimiter, context.options.quote);
        if let Some(delimiter) = context.options.delimiter.or(hinted) {
            return sample_of(delimiter);
        }
        let lines = sample_of(Delimiter::None);
        let mut candidates = DELIMITERS.to_vec();
        if let Some(expected) = context.expected {
            let first = lines.data_rows().next();
            if expected.wanted.names.len() == 1
                && first.is_some_and(|row| expected.wanted.has(&row[0]))
            {
                return lines;
            }
            if expected.is_lone_text && expected.wanted.are_numbered() {
                candidates.retain(|&delimiter| Some(delimiter) == expected.read_as.delimiter);
            }
        }
        if lines.is_column_of_values() {
            return lines;
        }
        let occurs = |&delimiter: &Delimiter| {
            let [one, other] = CsvDialect { delimiter, quote: Quote::None }.separators();
            memchr::memchr2(one, other, text.as_bytes()).is_some()
        };
        let mut best = (0.0, lines);
        for sample in candidates.into_iter().filter(occurs).map(sample_of) {
            let score = sample.score();
            if score > best.0 {
                best = (score, sample);
            }
        }
        best.1
    }

    fn with_best_quote(text: &'a str, delimiter: Delimiter, stated: Option<Quote>) -> Self {
        let split = |quote| Self::split(text, CsvDialect { delimiter, quote });
        let usual = split(stated.unwrap_or(Quote::Double));
        if stated.is_some() {
            return usual;
        }
        let escaped = (usual.stray_quotes > 0).then(|| split(Quote::Backslash));
        if let Some(escaped) = escaped.filter(|escaped| escaped.stray_quotes == 0) {
            return escaped;
        }
        if delimiter == Delimiter::Tab && has_loose_quotes(text, usual.dialect) {
            return split(Quote::None);
        }
        if usual.stray_quotes == 0 {
            return usual;
        }
        let bare = split(Quote::None);
        let is_bare =
            usual.stray_quotes >= usual.quoted_fields && bare.regularity() >= usual.regularity();
        if is_bare { bare } else { usual }
    }

    fn split(text: &'a str, dialect: CsvDialect) -> Self {
        let mut sample = Self { dialect, rows: Vec::new(), quoted_fields: 0, stray_quotes: 0 };
        let (mut record, mut fields) = (Record::default(), 0);
        let _ = dialect.split(text.as_bytes(), 0, |field| {
            let is_quoted = matches!(field.quoting, Quoting::Quoted | Quoting::Escaped);
            sample.quoted_fields += usize::from(is_quoted);
            sample.stray_quotes +=
                usize::from(matches!(field.quoting, Quoting::Stray | Quoting::Unclosed));
            record.starts_quoted |= is_quoted && record.fields.is_empty();
            if record.fields.len() <= MAX_COLUMNS {
                record.fields.push(dialect.unescape(text, field));
            }
            if let Some(end) = field.next_row {
                fields += record.fields.len();
                sample.rows.push(Record { end, ..std::mem::take(&mut record) });
            }
            let is_enough =
                sample.rows.len() >= HEAD_ROWS || sample.rows.len() >= 20 && fields > 20_000;
            if is_enough { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        sample
    }

    /// The rows that are neither blank nor comments.
    fn data_rows(&self) -> impl Iterator<Item = &[Cow<'a, str>]> {
        let is_aside =
            |first: &str| first == "#" || ["# ", "```"].iter().any(|mark| first.starts_with(mark));
        let rows = self.rows.iter().map(|record| &record.fields[..]);
        rows.filter(move |row| !(row.len() == 1 && row[0].trim().is_empty() || is_aside(&row[0])))
    }

    /// Whether this is a name above numbers or dates, or dates alone, whatever commas they hold.
    fn is_column_of_values(&self) -> bool {
        let is_value = |row: &[Cow<str>]| Cell::trimmed(&row[0]).meaning().is_value();
        let Some(first) = self.data_rows().next() else { return true };
        let is_name = !first[0].contains([',', ';', '\t', '|']) && !is_value(first);
        let is_pair =
            first[0].contains(' ') && self.data_rows().skip(1).all(|row| row[0].contains(' '));
        let is_date = is_value(first)
            && first[0].contains(char::is_alphabetic)
            && !first[0].contains(['e', 'E']);
        (is_name && !is_pair || is_date)
            && self.data_rows().count() > 1
            && self.data_rows().skip(1).all(is_value)
    }

    /// The commonest number of fields above one, and how many rows have it.
    fn usual_width(&self) -> (usize, usize) {
        let mut widths: Vec<usize> =
            self.data_rows().map(<[_]>::len).filter(|&width| width > 1).collect();
        widths.sort_unstable();
        let longest = widths.chunk_by(|a, b| a == b).max_by_key(|run| run.len());
        longest.map_or((1, 0), |run| (run[0], run.len()))
    }

    /// The share of rows that have the usual number of fields.
    fn regularity(&self) -> f64 {
        self.usual_width().1 as f64 / self.data_rows().count().max(1) as f64
    }

    /// Higher for rows of one width whose cells hold no other delimiter; 0 if this is no table.
    fn score(&self) -> f64 {
        let (width, regular) = self.usual_width();
        let titles = self.data_rows().take_while(|row| row.len() == 1).count();
        let below_titles = self.data_rows().count() - titles;
        let rows = self.data_rows().filter(|row| row.len() == width).take(20);
        let cells: Vec<Cell> =
            rows.flat_map(|row| row.iter().take(50)).map(|text| Cell::trimmed(text)).collect();
        let share = |test: fn(Cell<'_>) -> bool| {
            cells.iter().filter(|&&cell| test(cell)).count() as f64 / cells.len() as f64
        };
        let is_regular = regular * 10 >= below_titles * 7;
        let is_table = match self.dialect.delimiter {
            _ if width == 1 => false,
            // Sentences also fall apart at spaces.
            Delimiter::Spaces => {
                let has_values = share(|cell| cell.meaning().is_value()) >= 0.2;
                is_regular
                    && (has_values || width > 3 && regular > 10)
                    && (titles == 0 || width > 2)
            }
            _ if titles == 0 => {
                self.data_rows().filter(|row| row.len() > 1).count() * 2 >= below_titles
            }
            _ => {
                regular > 1
                    && regular * 2 >= titles
                    && (is_regular || width > 2 && regular * 2 >= below_titles)
            }
        };
        let clarity = match self.dialect.delimiter {
            // Sentences of one length split into words that each look like a cell, so all of a
            // row's fields must. Spaces are also marked down, so that any other delimiter wins a
            // tie.
            Delimiter::Spaces => {
                let rows = || cells.chunks(width.min(50));
                let clear = rows().filter(|row| row.iter().all(|&cell| is_one_cell(cell))).count();
                clear as f64 / rows().count() as f64 - 0.2
            }
            _ => share(is_one_cell),
        };
        let starts_regular = self.data_rows().next().is_some_and(|row| row.len() == width);
        if is_table {
            self.regularity() + 0.5 * clarity + 0.15 * f64::from(starts_regular)
        } else {
            0.0
        }
    }
}

/// Whether `text` starts with rows of several fields, nearly all of one width, as prose does not.
pub fn is_table(text: &str) -> bool {
    DELIMITERS.into_iter().any(|delimiter| {
        let sample = DialectSample::with_best_quote(text, delimiter, None);
        sample.usual_width().1 > 2 && sample.regularity() > 0.8 && sample.score() > 0.0
    })
}

/// Whether more fields have quotes as mere text than are quoted. Programs that write tabs often
/// quote nothing, and then a text that starts and ends with a quote is still no quoted field.
fn has_loose_quotes(text: &str, dialect: CsvDialect) -> bool {
    let mut lead = 0;
    let _ = dialect.split::<()>(text.as_bytes(), 0, |field| {
        lead += match field.quoting {
            Quoting::Quoted | Quoting::Escaped => -1,
            Quoting::Bare | Quoting::Stray => i64::from(text[field.start..field.end].contains('"')),
            Quoting::Unclosed => 0,
        };
        ControlFlow::Continue(())
    });
    lead > 0
}

/// Whether a field looks like one cell, not like several that another delimiter would part.
fn is_one_cell(cell: Cell<'_>) -> bool {
    let Cell::Text(text) = cell else { return true };
    let is_numbers = || {
        let words = || text.split_ascii_whitespace().take(20);
        let values = words().filter(|&word| Cell::Text(word).meaning().is_value()).count();
        values > 1 && values * 2 > words().count()
    };
    cell.meaning().is_value() || !(text.contains([',', ';', '\t', '|']) || is_numbers())
}
