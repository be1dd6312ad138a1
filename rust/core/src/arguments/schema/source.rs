//! Reads a schema as tools are really declared, into plain JSON Schema.

use serde_json::{Map, Value};

use crate::arguments::strings::closing_quote;

/// The keywords that Gemini's SDKs and protocol buffers spell in their own way.
const GEMINI_KEYWORDS: [(&str, &str); 11] = [
    ("any_of", "anyOf"),
    ("one_of", "oneOf"),
    ("additional_properties", "additionalProperties"),
    ("min_items", "minItems"),
    ("max_items", "maxItems"),
    ("min_length", "minLength"),
    ("max_length", "maxLength"),
    ("min_properties", "minProperties"),
    ("max_properties", "maxProperties"),
    ("ref", "$ref"),
    ("type_", "type"),
];
/// What Python writes for a float that JSON cannot hold, and the nearest that it can.
const NON_FINITE: [(&[u8], &[u8]); 2] = [(b"Infinity", b"1.7976931348623157e308"), (b"NaN", b"null")];

pub fn parse(text: &str) -> Option<Value> {
    let mut tree =
        serde_json::from_str(text).or_else(|_| serde_json::from_slice(&finite(text.as_bytes()))).ok()?;
    normalize(&mut tree);
    Some(tree)
}

/// What the `$ref` of `node` points to, if that is within `root`. Nothing else is ever looked up.
pub fn referent<'a>(node: &Value, root: &'a Value) -> Option<&'a Value> {
    root.pointer(node["$ref"].as_str()?.strip_prefix('#')?)
}

/// The items of the list under `keyword`.
pub fn listed<'a>(node: &'a Value, keyword: &str) -> &'a [Value] {
    node[keyword].as_array().map_or(&[], Vec::as_slice)
}

fn finite(mut text: &[u8]) -> Vec<u8> {
    let mut json = Vec::with_capacity(text.len());
    while let Some(&byte) = text.first() {
        let kept = if byte == b'"' { closing_quote(text, 1).map_or(text.len(), |end| end + 1) } else { 1 };
        let found = NON_FINITE.into_iter().find(|(word, _)| text.starts_with(word));
        let (old, new) = found.unwrap_or((&text[..kept], &text[..kept]));
        json.extend_from_slice(new);
        text = &text[old.len()..];
    }
    json
}

/// Its depth is bounded by that of the JSON parser.
fn normalize(node: &mut Value) {
    let keywords = match node {
        Value::Array(nodes) => return nodes.iter_mut().for_each(normalize),
        Value::Object(keywords) => keywords,
        _ => return,
    };
    // SDK objects write every keyword that is not set as `null`.
    keywords.retain(|keyword, value| !value.is_null() || keyword == "const");
    for (theirs, standard) in GEMINI_KEYWORDS {
        if let Some(value) = keywords.remove(theirs) {
            keywords.entry(standard).or_insert(value);
        }
    }
    normalize_type(keywords);
    // Before draft 2020-12, a tuple's schemas stood under `items`.
    if keywords.get("items").is_some_and(Value::is_array) {
        for (old, new) in [("items", "prefixItems"), ("additionalItems", "items")] {
            let moved = keywords.remove(old).map(|value| (new.into(), value));
            keywords.extend(moved);
        }
    }
    for (keyword, value) in keywords {
        match (keyword.as_str(), value) {
            ("const" | "enum" | "default" | "examples" | "dependentRequired", _) => {}
            (
                "properties" | "patternProperties" | "dependentSchemas" | "dependencies" | "$defs" | "defs"
                | "definitions",
                Value::Object(named),
            ) => named.values_mut().for_each(normalize),
            (_, value) => normalize(value),
        }
    }
}

fn normalize_type(keywords: &mut Map<String, Value>) {
    let Some(Value::String(name)) = keywords.get_mut("type") else { return };
    // Gemini's `enum` holds strings, whatever the type.
    let has_quoted_values = matches!(name.as_str(), "INTEGER" | "NUMBER" | "BOOLEAN");
    name.make_ascii_lowercase();
    if has_quoted_values && let Some(Value::Array(values)) = keywords.get_mut("enum") {
        for value in values {
            if let Some(unquoted) = value.as_str().and_then(|text| serde_json::from_str(text).ok()) {
                *value = unquoted;
            }
        }
    }
}
