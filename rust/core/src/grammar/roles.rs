//! Everything that a marker can be. Where it stands decides which applies.

use std::ops::BitOrAssign;

use super::row::RowSet;

/// A set of the markers that close something, one bit each.
pub type CloserSet = u128;
/// A set of think blocks, or of result blocks, one bit each.
pub type BlockSet = u32;

#[derive(Debug, Clone, Copy, Default)]
pub struct Roles {
    pub opens_section: RowSet,
    pub closes_section: RowSet,
    pub opens_call: RowSet,
    pub closes_call: RowSet,
    pub opens_value: RowSet,
    pub closes_value: RowSet,
    pub in_head: RowSet,
    /// Its own bit, if it is a closer.
    pub closer: CloserSet,
    /// The closers that pair with it.
    pub closed_by: CloserSet,
    pub opens_think: BlockSet,
    pub closes_think: BlockSet,
    pub opens_result: BlockSet,
    pub closes_result: BlockSet,
    flags: u32,
}

/// Each names the list in [`super::control`] that gives it.
#[derive(Debug, Clone, Copy)]
pub enum Flag {
    ThinkMessage,
    StrippedThink,
    Message,
    FinalMessage,
    Wrapping,
    EndToken,
    Reserved,
    Header,
    AssistantHeader,
    UserToken,
    // The rest never change the text.
    Ordinary,
    ResultLabel,
    OpensElement,
    ClosesElement,
    OpensComment,
}

impl Roles {
    pub fn is(&self, flag: Flag) -> bool {
        self.flags & (1 << flag as u32) != 0
    }

    pub fn set(&mut self, flag: Flag) {
        self.flags |= 1 << flag as u32;
    }

    pub fn opens(&self) -> RowSet {
        self.opens_section | self.opens_call
    }

    pub fn closes(&self) -> RowSet {
        self.closes_section | self.closes_call
    }

    /// The rows that have this marker anywhere in their grammar.
    pub fn rows(&self) -> RowSet {
        self.opens() | self.closes() | self.opens_value | self.closes_value | self.in_head
    }

    /// Whether it is markup that belongs to no call.
    pub fn is_control(&self) -> bool {
        let blocks = self.opens_think | self.closes_think | self.opens_result;
        blocks != 0 || self.flags & ((1 << Flag::Ordinary as u32) - 1) != 0
    }

    pub fn is_markup(&self) -> bool {
        self.is_control() || self.rows() != 0
    }

    /// What is left of it for the calls of `rows`.
    pub fn within(&self, rows: RowSet) -> Self {
        Self {
            opens_call: self.opens_call & rows,
            closes_call: self.closes_call & rows,
            closes_value: self.closes_value & rows,
            opens_think: self.opens_think,
            closes_think: self.closes_think,
            closer: self.closer,
            ..Self::default()
        }
    }
}

impl BitOrAssign<&Self> for Roles {
    fn bitor_assign(&mut self, other: &Self) {
        self.opens_section |= other.opens_section;
        self.closes_section |= other.closes_section;
        self.opens_call |= other.opens_call;
        self.closes_call |= other.closes_call;
        self.opens_value |= other.opens_value;
        self.closes_value |= other.closes_value;
        self.in_head |= other.in_head;
        self.closer |= other.closer;
        self.closed_by |= other.closed_by;
        self.opens_think |= other.opens_think;
        self.closes_think |= other.closes_think;
        self.opens_result |= other.opens_result;
        self.closes_result |= other.closes_result;
        self.flags |= other.flags;
    }
}
