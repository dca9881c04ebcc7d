//! A choice of rows, by which tables and solvers ask each other for data.

use std::ops::Range;

/// Rows by position. A run is read at memory speed; picked rows are quickest in ascending order.
#[derive(Clone, Debug)]
pub enum Rows<'a> {
    Run(Range<usize>),
    Picked(&'a [u32]),
}

impl<'a> Rows<'a> {
    pub fn len(&self) -> usize {
        match self {
            Self::Run(run) => run.len(),
            Self::Picked(rows) => rows.len(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The row at `position` within this choice.
    #[inline]
    pub fn get(&self, position: usize) -> usize {
        match self {
            Self::Run(run) => run.start + position,
            Self::Picked(rows) => rows[position] as usize,
        }
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = usize> + '_ {
        (0..self.len()).map(|position| self.get(position))
    }

    /// The rows at these `positions` within this choice.
    pub fn slice(&self, positions: Range<usize>) -> Rows<'a> {
        match self {
            Self::Run(run) => Self::Run(run.start + positions.start..run.start + positions.end),
            Self::Picked(rows) => Self::Picked(&rows[positions]),
        }
    }

    /// The rows at `positions` within this choice, using `scratch` where they must be listed.
    pub fn select<'b>(&self, positions: &Rows<'b>, scratch: &'b mut Vec<u32>) -> Rows<'b>
    where
        'a: 'b,
    {
        match (self, positions) {
            (_, Rows::Run(run)) => self.slice(run.clone()),
            (Self::Run(Range { start: 0, .. }), picked) => picked.clone(),
            (_, picked) => {
                scratch.clear();
                scratch.extend(picked.iter().map(|position| self.get(position) as u32));
                Rows::Picked(scratch)
            }
        }
    }
}
