//! The shape of a row of the dialect table.
//!
//! A call reads `open head body close`, with any whitespace around the body. Calls may stand together in
//! a section. Rows may share markers: the first row whose head and body fit is the dialect.

use super::pattern::Spellings;

#[derive(Debug)]
pub struct Row {
    pub name: &'static str,
    /// A call of `get_weather` with `{"city": "Oslo"}`, as the model writes it.
    pub sample: &'static str,
    pub evidence: Evidence,
    pub section_open: Spellings,
    pub section_close: Spellings,
    /// A marker that starts with a letter counts only at the start of a line.
    pub open: Spellings,
    pub head: Spellings,
    pub bodies: &'static [Body],
    /// An empty spelling makes the closer optional.
    pub close: Spellings,
    /// Whether sanitizing alone removes this markup.
    pub sanitized: bool,
}

impl Row {
    pub const DEFAULTS: Self = Self {
        name: "",
        sample: "",
        evidence: Evidence::Marker,
        section_open: &[],
        section_close: &[],
        open: &[""],
        head: &[""],
        bodies: &[Body::Envelope],
        close: &[],
        sanitized: false,
    };
}

/// How much a form says by itself, and so what else must hold before it counts as a call.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Evidence {
    /// Nothing but a call is spelled this way.
    Marker,
    /// Ordinary XML could start this way, so only the whole head makes it a marker.
    Tag,
    /// It must name declared tools and carry no foreign keys.
    Declared,
    /// As `Declared`, and it must start a line and end the turn.
    LastLines,
    /// As `Declared`, and it must be the whole answer.
    WholeAnswer,
}

#[derive(Debug, Clone, Copy)]
pub enum Body {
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
    Tags(&'static Tags),
    /// Nested elements, each tag behind `prefix`.
    Elements { prefix: &'static str },
    /// The closer follows the head: there are no arguments.
    Nothing,
}

impl Body {
    pub fn is_json(self) -> bool {
        matches!(self, Self::Envelope | Self::NameAsKey | Self::Json)
    }
}

#[derive(Debug)]
pub struct Tags {
    /// Captures the key, and the value's type where the dialect states it.
    pub open: Spellings,
    pub close: Spellings,
    pub style: TagStyle,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TagStyle {
    /// All of a value's whitespace is data.
    Inline,
    /// One line break on each side of a value is not data.
    Framed,
    /// A value may stand in a CDATA section.
    Cdata,
    /// `&` and `"` in a key are XML entities.
    EscapedKeys,
}
