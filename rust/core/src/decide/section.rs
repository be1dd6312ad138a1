//! What the calls so far say about the next marker.

use crate::grammar::{Roles, RowId, RowSet};
use crate::read::{Attempt, Ending, Fence};

#[derive(Debug, Clone, Copy, Default)]
pub struct Section {
    /// The row whose section is open.
    open: Option<RowId>,
    /// The row of the last call.
    last: Option<RowId>,
    /// As [`Attempt::fence`], while that fence is open.
    fence: Option<Fence>,
    /// The row of a call that stays text and is still open, and whether only its section's closer ends it.
    foreign: Option<(RowId, bool)>,
    /// One call without a sure marker was text, so later ones are: all or nothing.
    refuses_doubtful: bool,
}

fn set_of(row: Option<RowId>) -> RowSet {
    row.map_or(0, |row| 1 << row)
}

impl Section {
    pub fn open(self) -> RowSet {
        set_of(self.open)
    }

    pub fn last(self) -> RowSet {
        set_of(self.last)
    }

    pub fn fence(self) -> Option<Fence> {
        self.fence
    }

    #[inline]
    pub fn is_foreign(self) -> bool {
        self.foreign.is_some()
    }

    pub fn reads_doubtful(self) -> bool {
        !self.refuses_doubtful
    }

    pub fn refuse_doubtful(&mut self) {
        self.refuses_doubtful = true;
    }

    pub fn add_call(&mut self, attempt: &Attempt) {
        (self.open, self.last) = (attempt.in_section.then_some(attempt.row), Some(attempt.row));
        self.fence = attempt.fence;
    }

    pub fn close(&mut self) {
        self.open = None;
    }

    pub fn close_fence(&mut self) {
        self.fence = None;
    }

    pub fn end_remains(&mut self, ending: Ending) {
        match ending {
            Ending::SectionCloser => self.close(),
            Ending::Fence => self.close_fence(),
            Ending::Closer | Ending::Unmarked => {}
        }
    }

    pub fn open_foreign(&mut self, row: RowId, in_section: bool) {
        self.foreign = Some((row, in_section));
    }

    /// A marker stays text.
    pub fn show(&mut self, roles: &Roles) {
        if self.closes_foreign(roles) {
            self.foreign = None;
        }
    }

    pub fn closes_foreign(self, roles: &Roles) -> bool {
        self.foreign.is_some_and(|(row, in_section)| {
            (roles.closes_section | if in_section { 0 } else { roles.closes_call }) >> row & 1 == 1
        })
    }

    /// A think block, or a run of text, ends.
    pub fn end(&mut self) {
        (self.open, self.fence, self.foreign) = (None, None, None);
    }
}
