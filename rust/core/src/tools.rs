//! The tool gate: which names a request made callable, and which of them a model meant.

use std::borrow::Cow;
use std::sync::OnceLock;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::arguments::Schema;
use crate::scan::is_name_byte;

/// The position of a tool that cannot be read.
#[derive(Debug, thiserror::Error)]
#[error("tools[{0}] is neither a name nor a definition with a name")]
pub struct ToolsError(usize);

/// The tools of one request. The default is none.
#[derive(Debug, Clone, Default)]
pub struct Tools {
    /// Sorted by name.
    declared: Vec<Tool>,
    /// A bit for the first byte of each name, since every line of prose is tried against them.
    initials: u128,
    any: bool,
}

#[derive(Debug, Clone)]
pub struct Tool {
    name: String,
    /// The JSON schema of the arguments. Most turns never need it, so it is parsed on first use.
    schema_text: Option<String>,
    schema: OnceLock<Option<Value>>,
}

impl Tool {
    pub fn new(name: String, schema_text: Option<String>) -> Self {
        Self { name, schema_text, schema: OnceLock::new() }
    }

    /// `None` if it cannot be read, and `Some(None)` if it is a tool to skip.
    #[allow(clippy::option_option)]
    fn from_json(json: &[u8]) -> Option<Option<Self>> {
        if !json.starts_with(b"{") {
            return Some(Some(Self::new(serde_json::from_slice(json).ok()?, None)));
        }
        let outer: Definition = serde_json::from_slice(json).ok()?;
        let Definition { name, parameters, .. } = outer.function.as_deref().unwrap_or(&outer);
        match (name, outer.kind.as_deref()) {
            (Some(_), Some("custom" | "namespace")) if parameters.is_none() => Some(None),
            (Some(name), _) if !name.is_empty() => {
                Some(Some(Self::new(name.to_string(), parameters.map(|schema| schema.get().to_owned()))))
            }
            (None, Some(kind)) if kind != "function" => Some(None),
            _ => None,
        }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn schema_text(&self) -> Option<&str> {
        self.schema_text.as_deref()
    }
}

/// A tool as OpenAI Chat, OpenAI Responses, Anthropic or MCP define it.
#[derive(Deserialize)]
struct Definition<'a> {
    #[serde(borrow)]
    name: Option<Cow<'a, str>>,
    #[serde(borrow, rename = "type")]
    kind: Option<Cow<'a, str>>,
    #[serde(borrow)]
    function: Option<Box<Definition<'a>>>,
    #[serde(borrow, alias = "input_schema", alias = "inputSchema")]
    parameters: Option<&'a RawValue>,
}

/// The tool that a written name stands for.
#[derive(Debug, Clone)]
pub(crate) enum Callee {
    Declared(usize),
    Any(String),
    Unknown,
}

impl FromIterator<Tool> for Tools {
    fn from_iter<I: IntoIterator<Item = Tool>>(tools: I) -> Self {
        let mut declared: Vec<_> = tools.into_iter().collect();
        declared.sort_by(|a, b| a.name.cmp(&b.name));
        declared.dedup_by(|a, b| a.name == b.name);
        let initials = declared
            .iter()
            .filter_map(|tool| tool.name.bytes().next())
            .fold(0, |set, byte| set | 1 << (byte % 128));
        Self { declared, initials, any: false }
    }
}

impl Tools {
    /// Accepts any name behind a marker.
    pub fn any() -> Self {
        Self { any: true, ..Self::default() }
    }

    /// Reads tools from their JSON texts, each a name or a definition. Tools that take no JSON arguments are
    /// skipped: a provider's nameless built-ins, and OpenAI's free-form `custom` tools.
    pub fn from_json<T: AsRef<[u8]>>(items: impl IntoIterator<Item = T>) -> Result<Self, ToolsError> {
        let read =
            |(index, item): (usize, T)| Tool::from_json(item.as_ref()).ok_or(ToolsError(index)).transpose();
        items.into_iter().enumerate().filter_map(read).collect()
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&str) -> bool) {
        self.declared.retain(|tool| keep(&tool.name));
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

    fn position(&self, name: &[u8]) -> Result<usize, usize> {
        self.declared.binary_search_by(|tool| tool.name.as_bytes().cmp(name))
    }

    /// Whether the word that `text` starts with is a declared name, or ends `text` and may become one.
    pub(crate) fn may_start(&self, text: &[u8]) -> bool {
        if text.first().is_none_or(|&byte| self.initials >> (byte % 128) & 1 == 0) {
            return false;
        }
        let length = text.iter().take_while(|&&byte| is_name_byte(byte)).count();
        match self.position(&text[..length]) {
            Ok(_) => true,
            Err(next) => {
                length == text.len()
                    && self.declared.get(next).is_some_and(|tool| tool.name.as_bytes().starts_with(text))
            }
        }
    }

    /// Matches exactly; else without a namespace, then without letter case, if one tool fits. An id is a
    /// name with the call's index behind it.
    pub(crate) fn resolve(&self, written: &[u8], is_id: bool) -> Callee {
        if let Ok(index) = self.position(written) {
            return Callee::Declared(index);
        }
        let namespaces: [&[u8]; 4] = [b"functions.", b"functions:", b"default_api.", b"default_api:"];
        let bare = namespaces.iter().find_map(|namespace| written.strip_prefix(*namespace));
        let stem = bare.unwrap_or(written);
        let readings = match (is_id, without_index(stem, b':'), stem.strip_prefix(b"functions_")) {
            (true, Some(name), _) => [Some(name), None],
            (true, None, Some(rewritten)) => [without_index(rewritten, b'_'), Some(rewritten)],
            (true, None, None) if self.any && bare.is_none() => [None, None],
            _ => [Some(stem), None],
        };
        let readings = readings.into_iter().flatten();
        if self.any {
            let name = readings.into_iter().next().and_then(|name| str::from_utf8(name).ok());
            return name
                .filter(|name| !name.is_empty())
                .map_or(Callee::Unknown, |name| Callee::Any(name.into()));
        }
        let mut exact = readings.clone().filter_map(|name| self.position(name).ok());
        let mut caseless = (0..self.declared.len()).filter(|&index| {
            readings.clone().any(|name| self.declared[index].name.as_bytes().eq_ignore_ascii_case(name))
        });
        let (first, second) = match exact.next() {
            Some(index) => (Some(index), exact.next()),
            None => (caseless.next(), caseless.next()),
        };
        first.filter(|_| second.is_none()).map_or(Callee::Unknown, Callee::Declared)
    }

    pub(crate) fn name_of<'a>(&'a self, callee: &'a Callee) -> Option<&'a str> {
        match callee {
            Callee::Declared(index) => Some(&self.declared[*index].name),
            Callee::Any(name) => Some(name),
            Callee::Unknown => None,
        }
    }

    pub(crate) fn schema_of(&self, callee: &Callee) -> Schema<'_> {
        let Callee::Declared(index) = callee else { return Schema::default() };
        let tool = &self.declared[*index];
        let parsed = tool.schema.get_or_init(|| serde_json::from_str(tool.schema_text()?).ok());
        parsed.as_ref().map(Schema::new).unwrap_or_default()
    }
}

fn without_index(id: &[u8], separator: u8) -> Option<&[u8]> {
    let digits = id.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
    id[..id.len() - digits].strip_suffix(&[separator]).filter(|_| digits > 0)
}
