//! Turns a run of lines into a grid.

use std::{ops::ControlFlow, sync::Arc};

use memchr::{memchr2, memmem};

use super::{
    regular,
    split::{CsvDialect, FieldSpan, Quoting, inside_formula, line_ends},
};
use crate::{
    problem::{Problem, Result},
    table::{
        Cell, Delimiter, Quote,
        cells::excerpt,
        formats::{footer::FooterRules, text::not_utf8},
        grid::{Grid, Slot},
        limits::{MAX_CELL_BYTES, oversized, unreadable},
        totals::says_total,
    },
};

/// Whole rows of a file.
pub struct Lines {
    pub bytes: Vec<u8>,
    pub dialect: CsvDialect,
    pub footer: FooterRules,
    /// The number of columns up to the last that has a name. A row with fewer fields is short.
    pub named_width: usize,
    /// The header as it is written, which recurs where files were joined.
    pub header_lines: Arc<[String]>,
    pub reads_formulas: bool,
    pub is_first: bool,
    pub is_last: bool,
}

impl Lines {
    pub fn into_grid(mut self, width: usize) -> Result<Grid> {
        let mut text = String::from_utf8(std::mem::take(&mut self.bytes))
            .map_err(|error| not_utf8(&error.as_bytes()[..error.utf8_error().valid_up_to()]))?;
        let mut builder = GridBuilder {
            lines: &self,
            text: &text,
            grid: Grid::new(width),
            row_start: 0,
            rows_with_content: 0,
        };
        builder.grid.slots.reserve(text.len() / 6);
        if width > 0
            && let ControlFlow::Break(problem) = builder.push_all()
        {
            return Err(problem.in_row(builder.grid.rows as u64 + 1));
        }
        let GridBuilder { mut grid, rows_with_content, .. } = builder;
        text.push_str(&grid.text);
        grid.text = text;
        if self.reads_formulas && memmem::find(grid.text.as_bytes(), b"=\"").is_some() {
            unwrap_formulas(&mut grid);
        }
        if self.is_last {
            let is_all_empty = self.is_first && rows_with_content == 0 && width > 1;
            if !is_all_empty {
                let trailing = if width > 1 { grid.rows - rows_with_content } else { 0 };
                grid.oddities.empty_rows.add(trailing as u64, rows_with_content as u64);
                grid.truncate(rows_with_content);
            }
            self.footer.drop_footer(&mut grid, self.is_first);
        }
        Ok(grid)
    }
}

fn unwrap_formulas(grid: &mut Grid) {
    for slot in &mut grid.slots {
        if let Slot::Text { start, end } = *slot
            && let Some(text) = inside_formula(&grid.text[start as usize..end as usize])
        {
            *slot = if text.is_empty() {
                Slot::Gap
            } else {
                Slot::Text { start: start + 2, end: end - 1 }
            };
        }
    }
}

fn is_line(line: &str, text: &str) -> bool {
    let rest = line.strip_prefix('\u{feff}').unwrap_or(line).strip_prefix(text);
    rest.is_some_and(|rest| rest.trim_ascii().is_empty())
}

/// Gathers fields into rows.
struct GridBuilder<'a> {
    lines: &'a Lines,
    text: &'a str,
    /// The grid's own text holds the cells that had escapes. It is appended to `text` at the end.
    grid: Grid,
    row_start: usize,
    /// How many rows there are up to the last one that is not empty.
    rows_with_content: usize,
}

impl GridBuilder<'_> {
    fn push_all(&mut self) -> ControlFlow<Problem> {
        let (text, mut flow) = (self.text.as_bytes(), ControlFlow::Continue(()));
        if let Some(separator) = self.lines.dialect.regular_separator() {
            regular::rows(text, separator, self.grid.width, |ends, is_plain| {
                let end = ends[ends.len() - 1] as usize;
                let next_row = regular::next_row(text, end);
                let is_plain = is_plain && end - self.row_start <= MAX_CELL_BYTES;
                let pushed = if is_plain {
                    self.push_plain(ends, next_row)
                } else {
                    self.push_until(next_row)
                };
                let ControlFlow::Break(problem) = pushed else { return true };
                flow = ControlFlow::Break(problem);
                false
            });
        }
        flow?;
        self.push_until(text.len())
    }

    #[inline(never)]
    fn push_until(&mut self, end: usize) -> ControlFlow<Problem> {
        let text = &self.text.as_bytes()[..end];
        self.lines.dialect.split(text, self.row_start, |field| self.push(field))
    }

    /// Adds a row whose fields end at `ends`, and have nothing to unescape.
    #[inline(always)]
    fn push_plain(&mut self, ends: &[u32], next_row: usize) -> ControlFlow<Problem> {
        let (text, row_start) = (self.text.as_bytes(), self.row_start);
        let slot = move |start: u32, end: u32| {
            let first = text[start as usize];
            let quote = u32::from(first == b'"');
            // The space after a comma would keep a number off the fast path.
            let (start, end) = (start + quote + u32::from(first == b' '), end - quote);
            if start == end { Slot::Gap } else { Slot::Text { start, end } }
        };
        self.grid.slots.push(slot(row_start as u32, ends[0]));
        let fields = ends.iter().zip(&ends[1..]);
        self.grid.slots.extend(fields.map(move |(&before, &end)| slot(before + 1, end)));

        // The first byte and the length show of most rows that they are not empty, a comment or the
        // header.
        let is_quoted = text[row_start] == b'"';
        let first = text[row_start + usize::from(is_quoted)];
        let length = ends[ends.len() - 1] as usize - row_start;
        let may_be_header = self.lines.header_lines.iter().any(|line| line.len() == length);
        if (first.is_ascii_alphanumeric() | (first == b'-')) & !may_be_header {
            self.grid.rows += 1;
            (self.row_start, self.rows_with_content) = (next_row, self.grid.rows);
            return ControlFlow::Continue(());
        }
        self.end_row(!is_quoted, next_row)
    }

    #[inline(always)]
    fn push(&mut self, field: FieldSpan) -> ControlFlow<Problem> {
        let length = field.end - field.start;
        let slot = match length {
            0 => Slot::Gap,
            1..=MAX_CELL_BYTES if field.quoting == Quoting::Bare => {
                Slot::Text { start: field.start as u32, end: field.end as u32 }
            }
            _ => self.unusual_slot(field)?,
        };
        self.grid.slots.push(slot);
        match field.next_row {
            Some(next_row) => self.end_row(field.quoting == Quoting::Bare, next_row),
            None => ControlFlow::Continue(()),
        }
    }

    fn unusual_slot(&mut self, field: FieldSpan) -> ControlFlow<Problem, Slot> {
        let raw = &self.text[field.start..field.end];
        if raw.len() > MAX_CELL_BYTES {
            return ControlFlow::Break(oversized("A cell", MAX_CELL_BYTES));
        }
        if field.quoting == Quoting::Unclosed && self.lines.is_last {
            return ControlFlow::Break(unreadable(format!(
                "The quote in `{}` is never closed, so the file may be cut off. `quoting=none` reads quotes as text.",
                excerpt(raw)
            )));
        }
        if memchr2(b'\n', b'\r', raw.as_bytes()).is_some() && self.looks_like_rows(raw) {
            self.grid.oddities.swallowed_lines.add(1, self.grid.rows as u64);
        }
        let (mut start, mut end) = (field.start, field.end);
        if field.quoting == Quoting::Escaped {
            start = self.text.len() + self.grid.text.len();
            self.grid.text.push_str(&self.lines.dialect.unescape(self.text, field));
            end = self.text.len() + self.grid.text.len();
        }
        ControlFlow::Continue(Slot::Text { start: start as u32, end: end as u32 })
    }

    /// Whether the lines of a quoted cell would be whole rows, were its quotes mere text.
    fn looks_like_rows(&self, cell: &str) -> bool {
        let separator = self.lines.dialect.separators()[0];
        let lines = line_ends(cell.as_bytes()).count();
        let separators = memchr::memchr_iter(separator, cell.as_bytes()).count();
        self.grid.width > 1 && separators == lines * (self.grid.width - 1) && !cell.contains(", ")
    }

    fn is_blank(&self, slot: Slot) -> bool {
        match slot {
            Slot::Text { start, end } => self
                .text
                .get(start as usize..end as usize)
                .is_some_and(|text| Cell::trimmed(text) == Cell::Gap),
            _ => true,
        }
    }

    /// `is_bare` matters only in a row of one field.
    fn end_row(&mut self, is_bare: bool, next_row: usize) -> ControlFlow<Problem> {
        let line = &self.text[std::mem::replace(&mut self.row_start, next_row)..next_row];
        let (width, row, first) =
            (self.grid.width, self.grid.rows as u64, self.grid.rows * self.grid.width);
        let fields = self.grid.slots.len() - first;
        let is_lone_bare = fields == 1 && is_bare;
        // A file of one column writes a gap as "".
        let is_empty = (width > 1 || is_lone_bare)
            && self.grid.slots[first..].iter().all(|&slot| self.is_blank(slot));
        let is_blank_line = is_empty && is_lone_bare;
        let is_comment =
            is_lone_bare && (line.starts_with("```") || width > 1 && line.starts_with('#'));
        if is_comment || is_blank_line && width > 1 || is_empty && !self.lines.footer.is_prediction
        {
            let is_unremarkable = is_blank_line && (width > 1 || self.is_in_last_blanks(next_row))
                || line.starts_with("```");
            self.grid.oddities.empty_rows.add(u64::from(!is_unremarkable), row);
            self.grid.slots.truncate(first);
            return ControlFlow::Continue(());
        }
        if self.lines.header_lines.iter().any(|header| is_line(line, header)) {
            self.grid.oddities.repeated_headers.add(1, row);
            self.grid.slots.truncate(first);
            return ControlFlow::Continue(());
        }
        if fields == width + 1 && self.ends_in_total_label() {
            if self.lines.footer.drops_totals() {
                self.grid.oddities.totals_rows.add(1, row);
                self.grid.slots.truncate(first);
                return ControlFlow::Continue(());
            }
            self.grid.slots.pop();
        } else if fields != width {
            self.fit_row(line, first, is_empty)?;
        }
        self.grid.rows += 1;
        if !is_empty {
            self.rows_with_content = self.grid.rows;
        }
        ControlFlow::Continue(())
    }

    /// Some reports label their totals in a field that the header lacks, and leave the first empty.
    fn ends_in_total_label(&self) -> bool {
        let row = &self.grid.slots[self.grid.rows * self.grid.width..];
        let &[first, .., Slot::Text { start, end }] = row else { return false };
        self.is_blank(first) && self.text.get(start as usize..end as usize).is_some_and(says_total)
    }

    fn is_in_last_blanks(&self, position: usize) -> bool {
        self.lines.is_last
            && self.text.as_bytes()[position..].iter().take(256).all(u8::is_ascii_whitespace)
    }

    /// Pads a short row, and drops empty fields from a long one.
    #[cold]
    fn fit_row(&mut self, line: &str, first: usize, is_empty: bool) -> ControlFlow<Problem> {
        let (width, fields) = (self.grid.width, self.grid.slots.len() - first);
        let is_too_long =
            self.grid.slots[first..].iter().skip(width).any(|&slot| !self.is_blank(slot));
        // Between spaces nothing shows which cell is missing. With other delimiters, short rows
        // are refused once their padding would take far more memory than the text.
        let is_too_short = fields < width
            && (self.lines.dialect.delimiter == Delimiter::Spaces
                || first > (1 << 20) + 2 * self.text.len());
        if is_too_long || is_too_short {
            let advice = match self.lines.dialect.quote {
                Quote::None => "",
                _ => " A cell that holds the delimiter must be in quotes.",
            };
            return ControlFlow::Break(unreadable(format!(
                "`{}` has {fields} fields, but the table has {width} columns.{advice} `delimiter` and \
                 `skip_rows` override what was guessed.",
                excerpt(line.trim())
            )));
        }
        if fields < self.lines.named_width && !is_empty {
            self.grid.oddities.short_rows.add(1, self.grid.rows as u64);
        }
        self.grid.slots.resize(first + width, Slot::Gap);
        ControlFlow::Continue(())
    }
}
