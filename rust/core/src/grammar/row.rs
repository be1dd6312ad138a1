//! The shape of a row of the dialect table.
//!
//! A call reads `open head body close`, with any whitespace around the body. Calls may stand together in
//! a section. Rows may share markers: the first row whose head and body fit is the dialect.

use super::pattern::Spellings;

/// A set of rows, one bit each.
pub type RowSet = u128;

#[derive(Debug, Clone, Copy)]
pub struct Row<'a> {
    pub name: &'a str,
    /// A call of `get_weather` with `{"city": "Oslo"}`, as the model writes it.
    pub sample: &'a str,
    pub evidence: Evidence,
    /// The row in which this dialect writes the first call of a turn, if that is another.
    pub first_call: &'a str,
    /// Every argument must be a parameter that the tool declares.
    pub needs_declared_keys: bool,
    pub section_open: Spellings<'a>,
    pub section_close: Spellings<'a>,
    /// In a built-in row, an opener that starts with no bracket counts only at the start of a line.
    pub open: Spellings<'a>,
    pub head: Spellings<'a>,
    pub bodies: &'a [Body<'a>],
    /// An empty spelling makes the closer optional.
    pub close: Spellings<'a>,
    /// The keys of an envelope, beside the usual ones.
    pub members: &'a [(&'a str, Member)],
    /// Whether sanitizing alone removes this markup.
    pub sanitized: bool,
}

impl Row<'_> {
    pub const DEFAULTS: Self = Self {
        name: "",
        sample: "",
        evidence: Evidence::Marker,
        first_call: "",
        needs_declared_keys: false,
        section_open: &[],
        section_close: &[],
        open: &[""],
        head: &[""],
        bodies: &[Body::Envelope],
        close: &[],
        members: &[],
        sanitized: false,
    };
    /// For a form that ordinary text could have.
    pub const ORDINARY: Self =
        Self { evidence: Evidence::LastLines, needs_declared_keys: true, ..Self::DEFAULTS };
}

/// The name that `row` has under a vendor's tags.
#[derive(Debug)]
pub struct Alias {
    pub name: &'static str,
    pub row: &'static str,
    pub vendor: &'static str,
    pub sample: &'static str,
}

/// How much a form says by itself, and so what else must hold before it counts as a call.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Evidence {
    /// Nothing but a call is spelled this way.
    Marker,
    /// Ordinary XML could read this way.
    Tag,
    /// A marker under an unknown vendor's tags: it must name a declared tool.
    Renamed,
    /// It must name declared tools and carry no foreign keys.
    Declared,
    /// As `Declared`, and it must end the turn.
    Last,
    /// As `Last`, and it must start a line.
    LastLines,
    /// As `Declared`, and it must be the whole answer.
    WholeAnswer,
}

impl Evidence {
    pub fn needs_declared_tool(self) -> bool {
        self >= Self::Renamed
    }

    /// Whether it is text as soon as anything in it is not a call's.
    pub fn is_strict(self) -> bool {
        self >= Self::Declared
    }

    pub fn needs_end_of_turn(self) -> bool {
        self >= Self::Last
    }
}

#[derive(Debug, Clone, Copy)]
pub enum Body<'a> {
    /// A JSON object with the name and the arguments, or a list of them.
    Envelope,
    /// A list of JSON objects, each with the name as its only key.
    NameAsKey,
    /// The arguments as a JSON object.
    Json,
    /// The arguments as `{key:value}`, with strings between two equal tokens.
    Pairs,
    /// The arguments as `{key:value}`, where a string may have nothing around it.
    BarePairs,
    /// Python calls in list brackets.
    PythonList,
    /// Python calls, one after another.
    Python,
    /// One tag per parameter, around raw text.
    Tags(&'a Tags<'a>),
    /// One tag per parameter, named as its key: `<city>Oslo</city>`.
    KeyTags,
    /// Nested elements, each tag behind `prefix`.
    Elements { prefix: &'a str },
    /// Keys and raw values between fixed strings.
    Fields(&'a Fields<'a>),
    /// The closer follows the head: there are no arguments.
    Nothing,
}

#[derive(Debug)]
pub struct Tags<'a> {
    /// Captures the key, and the value's type where the dialect states it.
    pub open: Spellings<'a>,
    pub close: Spellings<'a>,
    pub style: TagStyle,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TagStyle {
    /// All of a value's whitespace is data.
    Inline,
    /// One line break on each side of a value is not data.
    Framed,
    /// As `Framed`, if there is one after the opening tag.
    FramedOrInline,
    /// A value may stand in a CDATA section.
    Cdata,
    /// `&` and `"` in a key are XML entities.
    EscapedKeys,
}

/// Each spelling but `end` captures a key, and runs up to the value.
#[derive(Debug)]
pub struct Fields<'a> {
    /// From the head on.
    pub first: &'a str,
    /// From the end of a value on.
    pub next: &'a str,
    /// The key's own tag, which no value may hold. Empty if keys stand in none.
    pub tag: &'a str,
    /// From the end of the last value to the end of the call.
    pub end: &'a str,
    /// A string stands in JSON's quotes.
    pub quotes_strings: bool,
}

/// What a key of an envelope holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Member {
    Name,
    Arguments,
    /// Says nothing about the call.
    Neutral,
}
