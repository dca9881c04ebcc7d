//! JSON: an array of objects, JSON Lines, or one object that is a row or holds the table.

mod document;
mod keys;
mod known;
mod numbers;
mod pattern;
mod rows;
mod scan;
mod terminators;

use self::document::{DocumentShape, ObjectMember, members, names_in};
pub use self::{
    keys::JsonKeys,
    known::{read_known, read_known_numbers},
    numbers::ListReader,
    rows::RowBuilder,
    scan::{ScanError, ScanResult, Scanner},
};
use super::{EarlierFile, PieceSink, ReadContext, text::TextStream};
use crate::{
    problem::{Code, Problem, Result},
    table::{
        grid::locate,
        limits::{MAX_ROW_BYTES, check_columns, oversized, unreadable},
        names::Header,
    },
};

/// Whether text that starts so is JSON, and not a table whose first cell is `[id]` or a GUID.
pub fn is_json(head: &[u8]) -> bool {
    let text = head.utf8_chunks().next().map_or("", |chunk| chunk.valid());
    let mut scanner = Scanner::new(text);
    if scanner.eat(b'{') {
        !(scanner.rest().get(8) == Some(&b'-')
            && scanner.rest()[..8].iter().all(u8::is_ascii_hexdigit))
    } else {
        scanner.eat(b'[') && scanner.peek().is_none_or(|byte| b"{[]\"-0123456789".contains(&byte))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum ParserState {
    Start,
    InArray {
        is_first: bool,
    },
    /// Between the values of JSON Lines, or after an array.
    Outside,
}

pub fn read(
    text: &mut TextStream<'_>,
    context: ReadContext<'_>,
    sink: &mut PieceSink<'_>,
) -> Result<()> {
    const STEP: usize = 1 << 20;
    let mut reader = JsonReader {
        context,
        sink,
        rows: RowBuilder::new(None),
        rows_sent: 0,
        state: ParserState::Start,
        names: None,
    };
    let mut wanted = STEP;
    loop {
        text.fill(wanted)?;
        let mut scanner = Scanner::new(text.as_str()?);
        let mut used = 0;
        let error = loop {
            match reader.step(&mut scanner, text.is_complete) {
                Ok(true) => used = scanner.at,
                Ok(false) => return reader.send(),
                Err(error) => break error,
            }
            if reader.rows.grid.is_full() {
                reader.send()?;
            }
        };
        // What fails this near the end may be a value whose rest has not arrived.
        if text.is_complete || scanner.rest().len() > 16 || matches!(error, ScanError::Refused(_)) {
            return Err(reader.explain(error, scanner));
        }
        text.take(used);
        if reader.state == ParserState::Start {
            context.limits.check_held(text.bytes.len() as u64)?;
        } else if text.bytes.len() > MAX_ROW_BYTES {
            return Err(oversized("A row", MAX_ROW_BYTES));
        }
        wanted = 2 * text.bytes.len() + STEP;
    }
}

struct JsonReader<'a, 's> {
    context: ReadContext<'a>,
    sink: &'a mut PieceSink<'s>,
    rows: RowBuilder<'static>,
    rows_sent: u64,
    state: ParserState,
    /// The columns of rows that are arrays.
    names: Option<Vec<String>>,
}

impl JsonReader<'_, '_> {
    fn send(&mut self) -> Result<()> {
        self.rows_sent += self.rows.grid.rows as u64;
        (self.sink)(self.rows.take_piece()?)
    }

    /// Takes a row or a bracket, and gives whether there may be more. A step that fails can be
    /// taken again with more text.
    fn step(&mut self, scanner: &mut Scanner<'_>, is_complete: bool) -> ScanResult<bool> {
        match self.state {
            ParserState::InArray { is_first } => {
                let has_row = scanner.has_item(b']', is_first)?;
                if has_row {
                    self.row(scanner)?;
                }
                self.state = if has_row {
                    ParserState::InArray { is_first: false }
                } else {
                    ParserState::Outside
                };
            }
            _ if scanner.peek().is_none() => {
                return if is_complete { Ok(false) } else { Err(ScanError::Expected("more")) };
            }
            ParserState::Start if scanner.eat(b'[') => {
                self.state = ParserState::InArray { is_first: true }
            }
            ParserState::Start => {
                let start = *scanner;
                let members = members(scanner)?;
                match scanner.peek() {
                    None if !is_complete => return Err(ScanError::Expected("more")),
                    None if self.read_document(&members)? => {}
                    _ => *scanner = start,
                }
                self.state = ParserState::Outside;
            }
            ParserState::Outside => {
                scanner.eat(b',');
                if scanner.peek().is_some() || !is_complete {
                    self.rows.objects(scanner, false)?;
                }
            }
        }
        Ok(true)
    }

    /// An object, or an array whose values are named by position.
    fn row(&mut self, scanner: &mut Scanner<'_>) -> ScanResult<()> {
        if scanner.peek() != Some(b'[') {
            return self.rows.objects(scanner, true);
        }
        let Some(names) = &self.names else {
            let start = *scanner;
            let cells = members(scanner)?;
            check_columns(cells.len())?;
            let is_header = self.context.options.header.unwrap_or_else(|| {
                let mut texts = cells.iter().map(|&(_, mut cell)| cell.string().ok());
                match self.context.expected {
                    Some(expected) => texts.flatten().any(|text| expected.wanted.has(&text)),
                    None => texts.all(|text| text.is_some()),
                }
            });
            if is_header {
                self.names = Some(names_in(start)?);
                return Ok(());
            }
            let mut header = Header::numbered(cells.len())?;
            if let Some(EarlierFile { wanted, .. }) = self.context.expected {
                for (position, name) in wanted.find_in(&header)?.into_iter().zip(&wanted.names) {
                    header.names[position].clone_from(name);
                }
            }
            self.names = Some(header.names);
            return self.row(&mut { start });
        };
        self.rows.row(|rows| {
            let mut names = names.iter();
            let uneven = || ScanError::from(unreadable("The array is not as long as the first."));
            scanner.items(|scanner, _| {
                rows.member(names.next().ok_or_else(uneven)?, scanner, 2).map(drop)
            })?;
            names.next().map_or(Ok(()), |_| Err(uneven()))
        })
    }

    /// Reads the table that a file's only object holds. Gives false if that object is just a row.
    fn read_document(&mut self, members: &[ObjectMember<'_>]) -> ScanResult<bool> {
        match DocumentShape::of(members, self.context.expected.map(|expected| expected.wanted))? {
            DocumentShape::Row => return Ok(false),
            DocumentShape::Columns => self.read_columns(members)?,
            DocumentShape::Array { names, mut rows } => {
                self.names = names.map(names_in).transpose()?;
                rows.items(|scanner, _| {
                    self.row(scanner)?;
                    self.send_if_full()
                })?;
            }
            DocumentShape::Keyed { has_labels } => {
                for &(ref label, mut row) in members {
                    self.rows.row(|rows| {
                        if has_labels {
                            let label = serde_json::Value::from(&**label).to_string();
                            rows.member("", &mut Scanner::new(&label), 1)?;
                        }
                        rows.object(&mut row)
                    })?;
                    self.send_if_full()?;
                }
            }
        }
        Ok(true)
    }

    fn send_if_full(&mut self) -> ScanResult<()> {
        if self.rows.grid.is_full() {
            self.send()?;
        }
        Ok(())
    }

    /// Reads `{"a": [1, 2], "b": [3, 4]}`, or pandas' `{"a": {"0": 1, "1": 2}, …}`.
    fn read_columns(&mut self, members: &[ObjectMember<'_>]) -> ScanResult<()> {
        let mut cursors = Vec::new();
        for &(ref name, mut scanner) in members {
            let close = scanner.open()?;
            cursors.push((name, scanner, close));
        }
        let uneven = |name: &str| {
            unreadable(format!("`{name}` does not have the same rows as the first column."))
        };
        for row in 0.. {
            let mut first_label = None;
            for (name, scanner, close) in &mut cursors {
                let has_row = scanner.has_item(*close, row == 0)?;
                let label =
                    (has_row, if has_row && *close == b'}' { Some(scanner.key()?) } else { None });
                if *first_label.get_or_insert_with(|| label.clone()) != label {
                    return Err(uneven(name).into());
                }
            }
            if first_label.is_none_or(|(has_row, _)| !has_row) {
                break;
            }
            self.rows.row(|rows| {
                cursors
                    .iter_mut()
                    .try_for_each(|(name, scanner, _)| rows.member(name, scanner, 2).map(drop))
            })?;
            self.send_if_full()?;
        }
        Ok(())
    }

    fn explain(&self, error: ScanError, scanner: Scanner<'_>) -> Problem {
        let problem = match error {
            // What the sink refuses has been located already.
            ScanError::Refused(problem)
                if problem.row.is_some() || problem.code != Code::UnreadableFile =>
            {
                return *problem;
            }
            ScanError::Refused(problem) => *problem,
            ScanError::Expected(what) => scanner.malformed(what),
        };
        locate(problem.in_row(self.rows.grid.rows as u64 + 1), self.rows_sent)
    }
}
