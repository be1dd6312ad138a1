//! The ways in which models write a value.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Notation {
    /// JSON, tolerating Python's literals, trailing commas and raw control characters in strings.
    Json,
    /// Python's literals and escapes, where a leading parenthesis holds keyword arguments.
    Keywords,
    /// Bare keys, with strings between two tokens.
    Pairs,
    /// Bare keys and bare strings, typed by the schema.
    BarePairs,
}
