//! What markup looks like: the tables, and their compiled form, which is built once on first use.

mod control;
mod dialects;
mod markers;
mod pattern;
mod row;
mod sieve;

use std::sync::LazyLock;

pub use markers::{Flag, Marker, Markers, Roles, RowSet};
pub use pattern::{Captures, Match, Pattern};
pub use row::{Body, Evidence, Row, TagStyle};

use dialects::ROWS;

const _: () = assert!(ROWS.len() <= RowSet::BITS as usize);

pub static GRAMMAR: LazyLock<Grammar> = LazyLock::new(Grammar::new);

/// Each dialect's name, with a sample call of `get_weather` for `{"city": "Oslo"}`.
pub fn dialects() -> impl Iterator<Item = (&'static str, &'static str)> {
    ROWS.iter().map(|row| (row.name, row.sample))
}

pub struct Grammar {
    pub markers: Markers,
    dialects: Vec<Dialect>,
    /// The rows that have a marker of their own.
    pub marked: RowSet,
    /// The rows whose tags ordinary XML also uses.
    pub generic: RowSet,
    /// The rows that have no opener at all.
    pub openerless: RowSet,
    pub whole_answer: RowSet,
    pub last_lines: RowSet,
    pub sanitized: RowSet,
    pub callee: Pattern,
    pub printed_callee: Pattern,
    pub blank_line: Pattern,
    pub line_end: Pattern,
    pub glued: Pattern,
    /// What is left of a parameter tag without its start.
    pub bare_key: Pattern,
    /// A fence's opening line; it captures the language.
    pub fence_line: Pattern,
    pub fence: Pattern,
    /// What stands between two JSON calls that are not in a list.
    pub next_envelope: Pattern,
}

#[derive(Debug)]
pub struct Dialect {
    pub row: &'static Row,
    pub bit: RowSet,
    pub open: Pattern,
    pub head: Pattern,
    /// Each body, with what it starts with. For tags, that is the parameter's opening tag.
    pub bodies: Vec<(Body, Pattern)>,
    pub close: Pattern,
    pub needs_closer: bool,
}

impl Grammar {
    fn new() -> Self {
        let rows_where = |test: fn(&Row) -> bool| {
            ROWS.iter().enumerate().filter(|(_, row)| test(row)).map(|(index, _)| 1 << index).sum()
        };
        Self {
            markers: Markers::new(ROWS),
            dialects: ROWS.iter().enumerate().map(|(index, row)| Dialect::new(row, 1 << index)).collect(),
            marked: rows_where(|row| row.evidence <= Evidence::Tag),
            generic: rows_where(|row| matches!(row.evidence, Evidence::Tag | Evidence::Declared)),
            openerless: rows_where(|row| row.open == [""]),
            whole_answer: rows_where(|row| row.evidence == Evidence::WholeAnswer),
            last_lines: rows_where(|row| row.evidence == Evidence::LastLines),
            sanitized: rows_where(|row| row.sanitized),
            callee: Pattern::new(&["{name}("]),
            printed_callee: Pattern::new(&["print( {name}("]),
            blank_line: Pattern::new(&["\n{eol}"]),
            bare_key: Pattern::new(&["{kind}>", "{kind}</"]),
            glued: Pattern::new(&["{glued}"]),
            line_end: Pattern::new(&["{eol}"]),
            fence_line: Pattern::new(&["```{kind}{eol}", "```{eol}"]),
            fence: Pattern::new(&["```"]),
            next_envelope: Pattern::new(&[" {{", " ; {{", " , {{"]),
        }
    }

    /// The dialects of `set`, in the table's order.
    pub fn rows(&self, mut set: RowSet) -> impl Iterator<Item = &Dialect> {
        std::iter::from_fn(move || {
            let dialect = self.dialects.get(set.trailing_zeros() as usize)?;
            set &= !dialect.bit;
            Some(dialect)
        })
    }
}

impl Dialect {
    fn new(row: &'static Row, bit: RowSet) -> Self {
        let closers: Vec<_> = row.close.iter().copied().filter(|close| !close.is_empty()).collect();
        let start = |body: Body| match body {
            Body::Envelope | Body::NameAsKey => Pattern::new(&["{{ {quote}", "[ {{", "[ ]"]),
            Body::Json => Pattern::new(&["{{", "\"{{"]),
            Body::Pairs => Pattern::new(&["{{", "("]),
            Body::BarePairs => Pattern::new(&["{{"]),
            Body::PythonList => Pattern::new(&["[ {name}("]),
            Body::Python => Pattern::new(&["{name}("]),
            Body::Tags(tags) => Pattern::new(tags.open),
            Body::Elements { prefix } => Pattern::new(&[prefix]),
            Body::Nothing => Pattern::new(&closers),
        };
        Self {
            row,
            bit,
            open: Pattern::new(row.open),
            head: Pattern::new(row.head),
            bodies: row.bodies.iter().map(|&body| (body, start(body))).collect(),
            close: Pattern::new(&closers),
            needs_closer: !closers.is_empty() && closers.len() == row.close.len(),
        }
    }
}
