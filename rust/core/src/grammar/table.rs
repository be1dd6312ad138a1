//! Rows in, a [`Grammar`] out: all that the readers know of markup, its byte classes included.

use std::sync::{Arc, LazyLock};

use memchr::memmem::Finder;

use super::catalogue::Catalogue;
use super::compiled::{CompiledRow, RowId};
use super::dialects::{ALIASES, ROWS};
use super::markers::Markers;
use super::pattern::{Pattern, Renaming};
use super::row::{Evidence, Row, RowSet};
use super::sieve::Sieve;
use crate::scan::{Classes, Stops};

/// How many rows a user may add.
pub const MOST_CUSTOM_ROWS: usize = 32;

const _: () = assert!(ROWS.len() + MOST_CUSTOM_ROWS <= RowSet::BITS as usize);

static BUILT_IN: LazyLock<Arc<Grammar>> = LazyLock::new(|| Arc::new(Grammar::with(&[])));

/// Each dialect's name, with a sample call of `get_weather` for `{"city": "Oslo"}`.
pub fn dialects() -> impl Iterator<Item = (&'static str, &'static str)> {
    ROWS.iter().flat_map(|row| {
        let aliases = ALIASES.iter().filter(|alias| alias.row == row.name);
        [(row.name, row.sample)].into_iter().chain(aliases.map(|alias| (alias.name, alias.sample)))
    })
}

pub struct Grammar {
    pub markers: Markers,
    pub markup_sieve: Sieve,
    rows: Vec<CompiledRow>,
    pub classes: Classes,
    /// The users' openers, which no bracket gives away.
    pub custom_openers: Vec<Finder<'static>>,
    pub custom: RowSet,
    /// The rows that have a marker of their own.
    pub marked: RowSet,
    /// The rows whose tags ordinary XML also uses.
    pub generic: RowSet,
    /// The rows that have no opener at all.
    pub openerless: RowSet,
    pub last: RowSet,
    pub last_lines: RowSet,
    pub whole_answer: RowSet,
    pub sanitized: RowSet,
    pub common: Common,
}

/// Patterns that belong to no row.
pub struct Common {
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
    pub closing_fence: Pattern,
    /// What stands between two JSON calls that are not in a list.
    pub next_envelope: Pattern,
    /// What ends the reasoning of a Harmony turn that has lost its tokens.
    pub stripped_message: Pattern,
}

impl Grammar {
    pub fn built_in() -> &'static Arc<Self> {
        &BUILT_IN
    }

    /// The built-in rows, then `custom`: at most [`MOST_CUSTOM_ROWS`].
    pub fn with(custom: &[Row]) -> Self {
        let all: Vec<_> = ROWS.iter().chain(custom).zip(0..).collect();
        let rows_where = |test: fn(&Row) -> bool| -> RowSet {
            all.iter().filter(|(row, _)| test(row)).map(|&(_, id): &(_, RowId)| 1 << id).sum()
        };
        let built_in: RowSet = (1 << ROWS.len()) - 1;
        let renaming =
            |id: RowId| if built_in >> id & 1 == 1 { Renaming::Allowed } else { Renaming::Refused };

        let mut catalogue = Catalogue::default();
        catalogue.add_control();
        for &(row, id) in &all {
            match renaming(id) {
                Renaming::Allowed => catalogue.add_built_in(row, 1 << id),
                Renaming::Refused => catalogue.add_custom(row, 1 << id),
            }
        }
        let markers = Markers::new(catalogue, built_in);
        let compile = |&(row, id): &(&Row, RowId)| CompiledRow::new(row, id, renaming(id), ALIASES, &markers);
        let custom_openers = markers.prefixes_where(|roles| roles.opens() & !built_in != 0);
        Self {
            rows: all.iter().map(compile).collect(),
            classes: classes(&markers, custom, built_in),
            custom_openers: custom_openers.map(|prefix| Finder::new(&prefix).into_owned()).collect(),
            custom: !built_in,
            marked: rows_where(|row| !row.evidence.is_strict()),
            generic: rows_where(|row| matches!(row.evidence, Evidence::Tag | Evidence::Declared)),
            openerless: rows_where(|row| row.open == [""]),
            last: rows_where(|row| row.evidence.needs_end_of_turn()),
            last_lines: rows_where(|row| row.evidence == Evidence::LastLines),
            whole_answer: rows_where(|row| row.evidence == Evidence::WholeAnswer),
            sanitized: rows_where(|row| row.sanitized),
            common: Common::new(),
            markup_sieve: markers.markup_sieve(),
            markers,
        }
    }

    #[inline]
    pub fn row(&self, id: RowId) -> &CompiledRow {
        &self.rows[usize::from(id)]
    }

    /// The rows of `set`, in the table's order.
    pub fn rows(&self, mut set: RowSet) -> impl Iterator<Item = &CompiledRow> {
        std::iter::from_fn(move || {
            let row = self.rows.get(set.trailing_zeros() as usize)?;
            set &= !row.bit;
            Some(row)
        })
    }
}

impl std::fmt::Debug for Grammar {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "Grammar({} rows)", self.rows.len())
    }
}

/// Whether a built-in marker that starts with `byte` can stand in mid-line. Words and Markdown's own marks
/// cannot: finding them there would mean holding back ordinary prose.
pub fn is_bracket(byte: u8) -> bool {
    !byte.is_ascii_alphanumeric() && !b"`>#".contains(&byte)
}

fn classes(markers: &Markers, custom: &[Row], built_in: RowSet) -> Classes {
    let mut classes = Classes::FIXED;
    let brackets = markers.prefixes_where(|_| true).filter(|prefix| is_bracket(prefix[0]));
    for prefix in brackets.chain(markers.prefixes_where(|roles| roles.rows() & !built_in != 0)) {
        classes.add_marker_start(prefix[0]);
    }
    for closer in custom.iter().flat_map(|row| row.close) {
        closer.bytes().last().inspect(|&byte| classes.add(Stops::CLOSER, byte));
    }
    classes
}

impl Common {
    fn new() -> Self {
        let compile = |spellings| Pattern::new(spellings, Renaming::Refused);
        Self {
            callee: compile(&["{name}("]),
            printed_callee: compile(&["print( {name}("]),
            blank_line: compile(&["\n{eol}"]),
            line_end: compile(&["{eol}"]),
            glued: compile(&["{glued}"]),
            bare_key: compile(&["{kind}>", "{kind}</"]),
            fence_line: compile(&["```{kind}{break}", "```{break}"]),
            fence: compile(&["```"]),
            closing_fence: compile(&["{break}```"]),
            next_envelope: compile(&[" {{", " ; {{", " , {{"]),
            stripped_message: compile(&["assistantfinal", "assistant{word} to="]),
        }
    }
}
