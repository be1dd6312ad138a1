//! One row with its spellings compiled.

use std::sync::Arc;

use super::markers::Markers;
use super::pattern::{Pattern, Renaming};
use super::roles::{CloserSet, Flag};
use super::row::{Alias, Body, Evidence, Member, Row, RowSet, TagStyle};
use super::vendor::Vendor;

/// A row's position in its grammar.
pub type RowId = u8;

#[derive(Debug)]
#[allow(clippy::struct_excessive_bools)]
pub struct CompiledRow {
    pub id: RowId,
    pub bit: RowSet,
    name: Arc<str>,
    aliases: Vec<(Vendor, Arc<str>)>,
    pub evidence: Evidence,
    pub first_call: String,
    pub needs_declared_keys: bool,
    pub open: Pattern,
    pub head: Pattern,
    pub bodies: Vec<CompiledBody>,
    pub close: Pattern,
    pub has_opener: bool,
    pub needs_closer: bool,
    /// Its closer is a marker, which can be found without reading the body.
    pub has_closing_marker: bool,
    /// Its closer is, or starts with, a code fence.
    pub closes_with_fence: bool,
    pub members: Vec<(String, Member)>,
    /// Its tags are also those that describe an API: `<function name="add">`.
    pub is_ordinary: bool,
}

#[derive(Debug)]
pub struct CompiledBody {
    /// What the body starts with. For tags and fields, that runs up to the first value.
    pub start: Pattern,
    pub kind: BodyKind,
}

/// [`Body`], with what its reader needs.
#[derive(Debug)]
pub enum BodyKind {
    Envelope,
    NameAsKey,
    Json,
    Pairs,
    BarePairs,
    PythonList,
    Python,
    /// All of the row's tags start with `bracket`.
    Tags {
        style: TagStyle,
        bracket: u8,
        closers: CloserSet,
    },
    KeyTags,
    Elements {
        prefix: Vec<u8>,
    },
    Fields(Box<CompiledFields>),
    Nothing,
}

#[derive(Debug)]
pub struct CompiledFields {
    pub next: Pattern,
    pub tag: Option<Pattern>,
    pub end: Pattern,
    pub quotes_strings: bool,
}

impl BodyKind {
    pub fn is_json(&self) -> bool {
        matches!(self, Self::Envelope | Self::NameAsKey | Self::Json)
    }
}

impl CompiledRow {
    pub fn new(row: &Row, id: RowId, renaming: Renaming, aliases: &[Alias], markers: &Markers) -> Self {
        let bit: RowSet = 1 << id;
        let compile = |spellings: &[&str]| Pattern::new(spellings, renaming);
        let closers: Vec<_> = row.close.iter().copied().filter(|close| !close.is_empty()).collect();
        let body = |body: &Body| {
            let (start, kind): (&[&str], _) = match body {
                Body::Envelope => (&["{{ {quote}", "[ {{", "[ ]"], BodyKind::Envelope),
                Body::NameAsKey => (&["{{ {quote}", "[ {{", "[ ]"], BodyKind::NameAsKey),
                Body::Json => (&["{{", "\"{{"], BodyKind::Json),
                Body::Pairs => (&["{{", "("], BodyKind::Pairs),
                Body::BarePairs => (&["{{"], BodyKind::BarePairs),
                Body::PythonList => (&["[ {name}("], BodyKind::PythonList),
                Body::Python => (&["{name}("], BodyKind::Python),
                Body::Tags(tags) => {
                    let closers = markers.roles_where(|roles| roles.closes_value & bit != 0).closer;
                    (
                        tags.open,
                        BodyKind::Tags { style: tags.style, bracket: tags.close[0].as_bytes()[0], closers },
                    )
                }
                Body::KeyTags => (&["<{key}>"], BodyKind::KeyTags),
                Body::Elements { prefix } => {
                    (&[prefix], BodyKind::Elements { prefix: prefix.as_bytes().into() })
                }
                Body::Fields(fields) => {
                    let (next, end) = (compile(&[fields.next]), compile(&[fields.end]));
                    let tag = (!fields.tag.is_empty()).then(|| compile(&[fields.tag]));
                    let compiled = CompiledFields { next, tag, end, quotes_strings: fields.quotes_strings };
                    (&[fields.first], BodyKind::Fields(Box::new(compiled)))
                }
                Body::Nothing => (&closers, BodyKind::Nothing),
            };
            CompiledBody { start: compile(start), kind }
        };
        let aliases = aliases.iter().filter(|alias| alias.row == row.name);
        let needs_closer = !closers.is_empty() && closers.len() == row.close.len();
        Self {
            id,
            bit,
            name: row.name.into(),
            aliases: aliases
                .map(|alias| (Vendor::named(alias.vendor.as_bytes()), alias.name.into()))
                .collect(),
            evidence: row.evidence,
            first_call: row.first_call.into(),
            needs_declared_keys: row.needs_declared_keys,
            open: compile(row.open),
            head: compile(row.head),
            bodies: row.bodies.iter().map(body).collect(),
            close: compile(&closers),
            has_opener: row.open != [""],
            needs_closer,
            has_closing_marker: needs_closer
                && markers.roles_where(|roles| roles.closes_call & bit != 0).rows() != 0,
            closes_with_fence: closers.first().is_some_and(|close| close.starts_with("```")),
            members: row.members.iter().map(|&(key, member)| (key.into(), member)).collect(),
            is_ordinary: markers.roles_where(|roles| roles.closes_call & bit != 0).is(Flag::Ordinary),
        }
    }

    /// The dialect's name, for a call whose tags carry `vendor`.
    pub fn name(&self, vendor: Vendor) -> &Arc<str> {
        self.aliases.iter().find(|(known, _)| *known == vendor).map_or(&self.name, |(_, name)| name)
    }
}
