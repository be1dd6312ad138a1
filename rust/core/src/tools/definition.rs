//! One tool, and the forms in which the APIs define it.

use super::members::parts;
use crate::arguments::{Mender, Parameters, Schema, decode_json_string};

/// A list holds namespaces, which hold entries, which hold a definition.
const MOST_NESTING: usize = 4;

#[derive(Debug, Clone)]
pub struct Tool {
    name: String,
    namespace: Option<String>,
    is_strict: bool,
    parameters: Parameters,
}

impl Tool {
    pub fn new(name: String, schema_text: Option<String>) -> Self {
        Self { name, namespace: None, is_strict: false, parameters: Parameters::new(schema_text) }
    }

    /// The tools in one entry of a tool list, which is a name or a definition; `None` if it cannot be read. What
    /// takes no JSON arguments yields none: a provider's nameless built-ins, OpenAI's free-form `custom` tools.
    pub fn from_json(entry: &[u8]) -> Option<Vec<Self>> {
        read_entry(entry.trim_ascii(), 0)
    }

    #[must_use]
    pub fn in_namespace(self, namespace: &str) -> Self {
        Self { namespace: Some(namespace.into()), ..self }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn namespace(&self) -> Option<&str> {
        self.namespace.as_deref()
    }

    /// Whether the caller was promised arguments that fit the schema.
    pub fn is_strict(&self) -> bool {
        self.is_strict
    }

    pub fn schema_text(&self) -> Option<&str> {
        self.parameters.text()
    }

    pub fn schema(&self) -> Schema<'_> {
        self.parameters.schema()
    }

    /// False only if `arguments` are no JSON, or surely break the schema.
    pub fn accepts(&self, arguments: &[u8]) -> bool {
        self.parameters.accepts(arguments)
    }

    /// A mender for the arguments of one native call, which reads at most `limit` bytes of them.
    pub fn mender(&self, limit: usize) -> Mender {
        Mender::new(&self.name, &self.parameters, limit)
    }
}

/// The members of a definition that matter, as JSON texts.
#[derive(Default)]
struct Definition<'a> {
    name: Option<&'a [u8]>,
    kind: Option<&'a [u8]>,
    schema: Option<&'a [u8]>,
    is_strict: bool,
    /// The definition proper, where this is only its envelope.
    inner: Option<&'a [u8]>,
    /// A list of entries.
    entries: Option<&'a [u8]>,
    /// Gemini and Bedrock name a built-in by a key: `{"googleSearch": {}}`, `{"cachePoint": {...}}`.
    has_built_in: bool,
}

impl<'a> Definition<'a> {
    fn read(json: &'a [u8]) -> Option<Self> {
        let mut found = Self::default();
        for &[key, value] in parts(json)?.as_chunks().0 {
            match key.get(1..key.len() - 1)? {
                _ if value == b"null" => {}
                b"name" => found.name = Some(value),
                b"type" => found.kind = Some(value),
                b"strict" => found.is_strict = value == b"true",
                b"function" | b"toolSpec" => found.inner = Some(value),
                b"tools" | b"functionDeclarations" | b"function_declarations" => found.entries = Some(value),
                b"parameters"
                | b"input_schema"
                | b"inputSchema"
                | b"parametersJsonSchema"
                | b"parameters_json_schema" => {
                    // Of two, one is mostly a stub.
                    found.schema = found.schema.filter(|first| first.len() >= value.len()).or(Some(value));
                }
                _ => found.has_built_in |= value.starts_with(b"{"),
            }
        }
        Some(found)
    }
}

fn read_entry(json: &[u8], nesting: usize) -> Option<Vec<Tool>> {
    if !json.starts_with(b"{") {
        return Some(vec![Tool::new(read_name(json)?, None)]);
    }
    let definition = Definition::read(json).filter(|_| nesting < MOST_NESTING)?;
    let kind = definition.kind.and_then(decode_json_string);
    match (&definition, kind.as_deref()) {
        (Definition { inner: Some(inner), .. }, _) if inner.starts_with(b"{") => {
            let tools = read_entry(inner, nesting + 1)?.into_iter();
            Some(
                tools
                    .map(|tool| Tool { is_strict: tool.is_strict || definition.is_strict, ..tool })
                    .collect(),
            )
        }
        (Definition { name: Some(name), entries: Some(entries), .. }, Some(b"namespace")) => {
            let namespace = read_name(name)?;
            Some(
                read_entries(entries, nesting)?
                    .into_iter()
                    .map(|tool| tool.in_namespace(&namespace))
                    .collect(),
            )
        }
        (Definition { name: Some(_), schema: None, .. }, Some(b"custom" | b"namespace")) => Some(Vec::new()),
        (Definition { name: Some(name), schema, is_strict, .. }, _) => {
            let schema = schema.map(|schema| String::from_utf8_lossy(without_json_key(schema)).into_owned());
            Some(vec![Tool { is_strict: *is_strict, ..Tool::new(read_name(name)?, schema) }])
        }
        (_, Some(kind)) => (kind != b"function").then(Vec::new),
        (Definition { entries: Some(entries), .. }, None) => read_entries(entries, nesting),
        (Definition { schema, has_built_in, .. }, None) => (*has_built_in && schema.is_none()).then(Vec::new),
    }
}

/// The tools in a list of entries. One that cannot be read does not take the others with it.
fn read_entries(list: &[u8], nesting: usize) -> Option<Vec<Tool>> {
    let entries = parts(list).filter(|_| list.starts_with(b"["))?;
    let read: Vec<_> = entries.iter().filter_map(|entry| read_entry(entry, nesting + 1)).collect();
    (entries.is_empty() || !read.is_empty()).then(|| read.into_iter().flatten().collect())
}

fn read_name(json: &[u8]) -> Option<String> {
    serde_json::from_slice(json).ok().filter(|name: &String| !name.is_empty())
}

/// Bedrock's schema stands in `{"json": ...}`.
fn without_json_key(schema: &[u8]) -> &[u8] {
    let is_wrapped = schema[1..].trim_ascii_start().starts_with(b"\"json\"");
    match is_wrapped.then(|| parts(schema)).flatten().as_deref() {
        Some(&[_, inner]) => inner,
        _ => schema,
    }
}
