//! One tool, and the forms in which the APIs define it.

use super::members::Members;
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
    /// A list of entries.
    entries: Option<&'a [u8]>,
    /// Gemini and Bedrock name a built-in by a key: `{"googleSearch": {}}`, `{"cachePoint": {...}}`.
    has_built_in: bool,
}

impl<'a> Definition<'a> {
    fn read(members: &mut Members<'a>, nesting: usize) -> Option<Self> {
        let (mut found, mut inner) = (Self::default(), None);
        while let Some(key) = members.next() {
            let key = key.get(1..key.len() - 1)?;
            // Chat and Bedrock put the definition in an envelope.
            if matches!(key, b"function" | b"toolSpec") && nesting < MOST_NESTING && members.enter_object() {
                inner = Some(Self::read(members, nesting + 1)?);
                continue;
            }
            match (key, members.next()?) {
                (_, b"null") => {}
                (b"name", name) => found.name = Some(name),
                (b"type", kind) => found.kind = Some(kind),
                (b"strict", flag) => found.is_strict = flag == b"true",
                (b"tools" | b"functionDeclarations" | b"function_declarations", list) => {
                    found.entries = Some(list);
                }
                (
                    b"parameters"
                    | b"input_schema"
                    | b"inputSchema"
                    | b"parametersJsonSchema"
                    | b"parameters_json_schema",
                    schema,
                ) => {
                    // Of two, one is mostly a stub.
                    found.schema = found.schema.filter(|first| first.len() >= schema.len()).or(Some(schema));
                }
                (_, value) => found.has_built_in |= value.starts_with(b"{"),
            }
        }
        Some(match inner {
            Some(inner) => Self { is_strict: inner.is_strict || found.is_strict, ..inner },
            None => found,
        })
    }
}

fn read_entry(json: &[u8], nesting: usize) -> Option<Vec<Tool>> {
    let Some(mut members) = Members::of(json, b'{') else {
        return Some(vec![Tool::new(read_name(json)?, None)]);
    };
    let definition = Definition::read(&mut members, nesting)?;
    let kind = definition.kind.and_then(decode_json_string);
    match (definition, kind.as_deref()) {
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
            let schema = schema.and_then(|schema| String::from_utf8(without_json_key(schema).into()).ok());
            Some(vec![Tool { is_strict, ..Tool::new(read_name(name)?, schema) }])
        }
        (_, Some(kind)) => (kind != b"function").then(Vec::new),
        (Definition { entries: Some(entries), .. }, None) => read_entries(entries, nesting),
        (Definition { schema, has_built_in, .. }, None) => (has_built_in && schema.is_none()).then(Vec::new),
    }
}

/// The tools in a list of entries. One that cannot be read does not take the others with it.
fn read_entries(list: &[u8], nesting: usize) -> Option<Vec<Tool>> {
    let entries = Members::of(list, b'[').filter(|_| nesting < MOST_NESTING)?;
    let read: Vec<_> = entries.map(|entry| read_entry(entry, nesting + 1)).collect();
    (read.is_empty() || read.iter().any(Option::is_some))
        .then(|| read.into_iter().flatten().flatten().collect())
}

fn read_name(json: &[u8]) -> Option<String> {
    serde_json::from_slice(json).ok().filter(|name: &String| !name.is_empty())
}

/// Bedrock's schema stands in `{"json": ...}`.
fn without_json_key(schema: &[u8]) -> &[u8] {
    let inner = Members::of(schema, b'{').and_then(|mut members| {
        members.next().filter(|key| key == b"\"json\"")?;
        members.next()
    });
    inner.unwrap_or(schema)
}
