//! What was done to rows on the way in, which the user is told.

use crate::problem::Warning;

/// How often something odd was met, and the first row that had it, from 0.
#[derive(Clone, Copy, Debug, Default)]
pub struct Occurrences {
    pub count: u64,
    pub first_row: u64,
}

impl Occurrences {
    pub fn add(&mut self, count: u64, row: u64) {
        if self.count == 0 {
            self.first_row = row;
        }
        self.count += count;
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Oddities {
    pub short_rows: Occurrences,
    pub empty_rows: Occurrences,
    /// Quoted cells that span lines, each of which could be a row.
    pub swallowed_lines: Occurrences,
    pub totals_rows: Occurrences,
    /// Rows to predict that look like totals.
    pub kept_totals: Occurrences,
    pub notes: Occurrences,
    pub repeated_headers: Occurrences,
}

impl Oddities {
    /// Adds those of a grid that starts at `first_row`.
    pub fn merge(&mut self, other: &Self, first_row: u64) {
        let add = |sum: &mut Occurrences, part: Occurrences| {
            sum.add(part.count, first_row + part.first_row)
        };
        add(&mut self.short_rows, other.short_rows);
        add(&mut self.empty_rows, other.empty_rows);
        add(&mut self.swallowed_lines, other.swallowed_lines);
        add(&mut self.totals_rows, other.totals_rows);
        add(&mut self.kept_totals, other.kept_totals);
        add(&mut self.notes, other.notes);
        add(&mut self.repeated_headers, other.repeated_headers);
    }

    pub fn warnings(&self) -> impl Iterator<Item = Warning> {
        let kinds = [
            (self.short_rows, "short_rows", "Rows with too few fields were filled up with gaps"),
            (
                self.empty_rows,
                "empty_rows",
                "Rows that are empty or hold only a comment were left out",
            ),
            (
                self.swallowed_lines,
                "multiline_cells",
                "Quoted cells span lines that look like rows, which `quoting=none` would keep apart",
            ),
            (
                self.totals_rows,
                "totals_row",
                "Rows that are the totals of others were left out, which `totals_row=false` would keep",
            ),
            (
                self.kept_totals,
                "totals_row_kept",
                "A row that looks like a total was predicted, which `totals_row=true` would leave out",
            ),
            (
                self.notes,
                "rows_below_table",
                "Notes below the table were left out, which `totals_row=false` would keep",
            ),
            (self.repeated_headers, "repeated_header", "Rows that repeat the header were left out"),
        ];
        kinds.into_iter().filter(|(found, ..)| found.count > 0).map(|(found, code, what)| {
            Warning::new(
                code,
                format!(
                    "{what}: {} in all, the first at row {}.",
                    found.count,
                    found.first_row + 1
                ),
            )
        })
    }
}
