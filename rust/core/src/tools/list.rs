//! The tools of one request, and finding one by name in logarithmic time.

use std::cmp::Ordering;
use std::sync::OnceLock;

use super::definition::Tool;
use super::names::{readings, without_markup};
use crate::arguments::Schema;
use crate::scan::is_name_byte;

/// The position of a tool that cannot be read.
#[derive(Debug, thiserror::Error)]
#[error("tools[{0}] is neither a name nor a definition with a name")]
pub struct ToolsError(usize);

/// The tools of one request. The default is none.
#[derive(Debug, Clone, Default)]
pub struct Tools {
    /// Sorted by name, then by namespace.
    declared: Vec<Tool>,
    /// The positions in `declared`, sorted by name without letter case.
    caseless: OnceLock<Vec<usize>>,
    /// A bit for the first byte of each name, since every line of prose is tried against them.
    initials: u128,
    any: bool,
}

/// The tool that a written name stands for.
#[derive(Debug, Clone)]
pub(crate) enum Callee {
    Declared(usize),
    Any(String),
    Unknown,
}

impl FromIterator<Tool> for Tools {
    /// Of two tools with one name in one namespace, the first counts.
    fn from_iter<I: IntoIterator<Item = Tool>>(tools: I) -> Self {
        let mut declared: Vec<_> = tools.into_iter().collect();
        declared.sort_by(|a, b| identity(a).cmp(&identity(b)));
        declared.dedup_by(|a, b| identity(a) == identity(b));
        let initials = declared
            .iter()
            .filter_map(|tool| tool.name().bytes().next())
            .fold(0, |set, byte| set | 1 << (byte % 128));
        Self { declared, initials, ..Self::default() }
    }
}

impl Tools {
    /// Accepts any name behind a marker.
    pub fn any() -> Self {
        Self { any: true, ..Self::default() }
    }

    /// Reads the entries of a tool list from their JSON texts, as [`Tool::from_json`] does.
    pub fn from_json<T: AsRef<[u8]>>(entries: impl IntoIterator<Item = T>) -> Result<Self, ToolsError> {
        let mut tools = Vec::new();
        for (index, entry) in entries.into_iter().enumerate() {
            tools.extend(Tool::from_json(entry.as_ref()).ok_or(ToolsError(index))?);
        }
        Ok(tools.into_iter().collect())
    }

    pub fn is_empty(&self) -> bool {
        self.declared.is_empty() && !self.any
    }

    pub fn is_any(&self) -> bool {
        self.any
    }

    pub fn declared(&self) -> &[Tool] {
        &self.declared
    }

    /// The tool with exactly this name. With no `namespace` given, it is the one that has none, or the only one.
    pub fn get(&self, namespace: Option<&str>, name: &[u8]) -> Option<&Tool> {
        let index = match namespace {
            Some(namespace) => self.position(name, Some(namespace.as_bytes())).ok(),
            None => self.exactly(name),
        };
        index.map(|index| &self.declared[index])
    }

    /// The tool that a native call names, though a server left markup or a namespace on the name. `None` unless
    /// exactly one fits, and if the name holds more than that, such as arguments.
    pub fn resolve_native(&self, written: &[u8]) -> Option<&Tool> {
        let index = self.exactly(written).or_else(|| {
            let name = without_markup(written)?;
            self.exactly(name).or_else(|| self.loosely(readings(name, true)))
        });
        index.map(|index| &self.declared[index])
    }

    /// Matches exactly; else without a namespace, then without letter case, if one tool fits. An id is a
    /// name with the call's index behind it.
    pub(crate) fn resolve(&self, written: &[u8], is_id: bool) -> Callee {
        if self.any {
            let is_opaque = |name: &[u8]| is_id && name == written;
            let name = readings(written, is_id).next().filter(|name| !name.is_empty() && !is_opaque(name));
            return name
                .and_then(|name| str::from_utf8(name).ok())
                .map_or(Callee::Unknown, |name| Callee::Any(name.into()));
        }
        let index = self.exactly(written).or_else(|| self.loosely(readings(written, is_id)));
        index.map_or(Callee::Unknown, Callee::Declared)
    }

    /// Whether the word that `text` starts with is a declared name, or ends `text` and may become one.
    pub(crate) fn may_start(&self, text: &[u8]) -> bool {
        if text.first().is_none_or(|&byte| self.initials >> (byte % 128) & 1 == 0) {
            return false;
        }
        let word = &text[..text.iter().take_while(|&&byte| is_name_byte(byte)).count()];
        let (Ok(next) | Err(next)) = self.position(word, None);
        self.name_at(next)
            .is_some_and(|name| name == word || word.len() == text.len() && name.starts_with(word))
    }

    pub(crate) fn name_of<'a>(&'a self, callee: &'a Callee) -> Option<&'a str> {
        match callee {
            Callee::Declared(index) => Some(self.declared[*index].name()),
            Callee::Any(name) => Some(name),
            Callee::Unknown => None,
        }
    }

    pub(crate) fn schema_of(&self, callee: &Callee) -> Schema<'_> {
        if let Callee::Declared(index) = callee { self.declared[*index].schema() } else { Schema::default() }
    }

    fn name_at(&self, index: usize) -> Option<&[u8]> {
        self.declared.get(index).map(|tool| tool.name().as_bytes())
    }

    fn position(&self, name: &[u8], namespace: Option<&[u8]>) -> Result<usize, usize> {
        self.declared.binary_search_by(|tool| identity(tool).cmp(&(name, namespace)))
    }

    fn exactly(&self, name: &[u8]) -> Option<usize> {
        match self.position(name, None) {
            Ok(index) => Some(index),
            Err(next) => {
                (self.name_at(next) == Some(name) && self.name_at(next + 1) != Some(name)).then_some(next)
            }
        }
    }

    /// The only tool that one of `names` names; else as `namespace.name`; else without letter case.
    fn loosely<'n>(&self, names: impl Iterator<Item = &'n [u8]> + Clone) -> Option<usize> {
        let qualified = |name: &[u8]| {
            let dot = name.iter().rposition(|&byte| byte == b'.')?;
            self.position(&name[dot + 1..], Some(&name[..dot])).ok()
        };
        let mut exact = names.clone().filter_map(|name| self.exactly(name).or_else(|| qualified(name)));
        let mut caseless = names.flat_map(|name| self.caselessly(name));
        match exact.next() {
            Some(index) => exact.next().is_none().then_some(index),
            None => caseless.next().filter(|_| caseless.next().is_none()),
        }
    }

    fn caselessly(&self, name: &[u8]) -> impl Iterator<Item = usize> {
        let name_at = |index: usize| self.declared[index].name().as_bytes();
        let sorted = self.caseless.get_or_init(|| {
            let mut sorted: Vec<_> = (0..self.declared.len()).collect();
            sorted.sort_unstable_by(|&a, &b| compare_caselessly(name_at(a), name_at(b)));
            sorted
        });
        let first = sorted.partition_point(|&index| compare_caselessly(name_at(index), name).is_lt());
        sorted[first..].iter().copied().take_while(move |&index| name_at(index).eq_ignore_ascii_case(name))
    }
}

fn identity(tool: &Tool) -> (&[u8], Option<&[u8]>) {
    (tool.name().as_bytes(), tool.namespace().map(str::as_bytes))
}

fn compare_caselessly(a: &[u8], b: &[u8]) -> Ordering {
    a.iter().map(u8::to_ascii_lowercase).cmp(b.iter().map(u8::to_ascii_lowercase))
}
