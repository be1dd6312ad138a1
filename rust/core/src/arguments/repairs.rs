//! The kinds of repair, as users see them named.

use std::ops::{BitOr, BitOrAssign};

/// A set of the kinds of repair that a call's arguments needed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Repairs(u16);

impl Repairs {
    pub const EMPTY_ARGUMENTS: Self = Self(1);
    pub const ENCODED_TWICE: Self = Self(1 << 1);
    pub const JSON_SYNTAX: Self = Self(1 << 2);
    pub const STRINGIFIED_VALUE: Self = Self(1 << 3);
    pub const KEY_MARKUP: Self = Self(1 << 4);
    pub const WRAPPED_ARGUMENTS: Self = Self(1 << 5);
    pub const REPEATED_ARGUMENTS: Self = Self(1 << 6);
    pub const CONCATENATED_ARGUMENTS: Self = Self(1 << 7);
    pub const ARGUMENTS_MARKUP: Self = Self(1 << 8);

    const NAMES: [(Self, &str); 9] = [
        (Self::EMPTY_ARGUMENTS, "empty_arguments"),
        (Self::ENCODED_TWICE, "encoded_twice"),
        (Self::JSON_SYNTAX, "json_syntax"),
        (Self::STRINGIFIED_VALUE, "stringified_value"),
        (Self::KEY_MARKUP, "key_markup"),
        (Self::WRAPPED_ARGUMENTS, "wrapped_arguments"),
        (Self::REPEATED_ARGUMENTS, "repeated_arguments"),
        (Self::CONCATENATED_ARGUMENTS, "concatenated_arguments"),
        (Self::ARGUMENTS_MARKUP, "arguments_markup"),
    ];

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn names(self) -> impl Iterator<Item = &'static str> {
        Self::NAMES.into_iter().filter(move |(kind, _)| self.0 & kind.0 != 0).map(|(_, name)| name)
    }
}

impl BitOr for Repairs {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Repairs {
    fn bitor_assign(&mut self, other: Self) {
        *self = *self | other;
    }
}
