//! Reads JSON one level at a time, as slices of its source, and edits it by splicing.
//!
//! A missing value is an empty `Node`, so look-ups chain and a wrong type reads as absent.
//! Decoded strings are WTF-8: providers split surrogate pairs across deltas.

use std::borrow::Cow;
use std::fmt::{self, Write};
use std::ops::Range;

use llm_hygiene_core::decode_json_string;
use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

pub const BOM: &str = "\u{feff}";

/// Invalid UTF-8 reads as U+FFFD, as it does in a browser.
pub fn to_text(bytes: &[u8]) -> Cow<'_, str> {
    // The strict check is several times faster.
    str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed)
}

/// The source text of one value.
#[derive(Clone, Copy, Default)]
pub struct Node<'a>(pub &'a str);

impl<'a> Node<'a> {
    pub fn object(self) -> Object<'a> {
        if self.0.starts_with('{') { Object::parse(self.0).unwrap_or_default() } else { Object::default() }
    }

    pub fn is_array(self) -> bool {
        self.0.starts_with('[')
    }

    pub fn objects(self) -> Vec<Object<'a>> {
        self.items().into_iter().map(Node::object).collect()
    }

    pub fn items(self) -> Vec<Node<'a>> {
        if !self.is_array() {
            return Vec::new();
        }
        read_items(self.0).unwrap_or_else(|_| {
            let masked = Masked::new(self.0);
            read_items(&masked.text).into_iter().flatten().map(|item| masked.original(item)).collect()
        })
    }

    pub fn is_string(self) -> bool {
        self.0.starts_with('"')
    }

    /// The decoded string; empty for any other value.
    pub fn text(self) -> Cow<'a, [u8]> {
        if !self.is_string() {
            return Cow::default();
        }
        decode_json_string(self.0.as_bytes()).unwrap_or_default()
    }

    /// The string as a name to match on.
    pub fn name(self) -> Cow<'a, str> {
        match self.text() {
            Cow::Borrowed(text) => String::from_utf8_lossy(text),
            Cow::Owned(text) => String::from_utf8_lossy(&text).into_owned().into(),
        }
    }

    pub fn number(self) -> Option<u64> {
        self.0.parse().ok()
    }

    /// Whether there is a value other than `null` or an empty string, array or object.
    pub fn is_filled(self) -> bool {
        match self.0.as_bytes() {
            b"" | b"null" | b"\"\"" => false,
            [b'[' | b'{', inside @ .., _] => !inside.trim_ascii().is_empty(),
            _ => true,
        }
    }

    /// Where this value lies in `source`, if it is a slice of it.
    pub fn range_in(self, source: &[u8]) -> Option<Range<usize>> {
        let start = self.0.as_ptr().addr().checked_sub(source.as_ptr().addr())?;
        let end = start + self.0.len();
        (end <= source.len()).then_some(start..end)
    }
}

#[derive(Default)]
pub struct Object<'a> {
    pub node: Node<'a>,
    members: Vec<(Text<'a>, Node<'a>)>,
}

impl<'a> Object<'a> {
    pub fn parse(source: &'a str) -> serde_json::Result<Self> {
        let source = source.trim_start_matches(BOM).trim_ascii();
        let members = read_members(source).or_else(|_| {
            let masked = Masked::new(source);
            let members = read_members(&masked.text)?.into_iter();
            Ok(members
                .map(|(key, value)| (Text(key.0.into_owned().into()), masked.original(value)))
                .collect())
        })?;
        Ok(Self { node: Node(source), members })
    }

    /// The last member of that name, as the SDKs read it.
    pub fn get(&self, key: &str) -> Node<'a> {
        let member = self.members.iter().rfind(|(name, _)| *name.0 == *key.as_bytes());
        member.map(|&(_, value)| value).unwrap_or_default()
    }

    pub fn kind(&self) -> Cow<'a, str> {
        self.get("type").name()
    }
}

/// Python servers write `NaN` and `-Infinity`, and the SDKs read them, but `serde_json` does not.
/// This is the source with numbers of the same length in their place, so that every value keeps its position.
struct Masked<'a> {
    source: &'a str,
    text: String,
}

impl<'a> Masked<'a> {
    fn new(source: &'a str) -> Self {
        Self { source, text: source.replace("NaN", "0.0").replace("Infinity", "0.000000") }
    }

    fn original(&self, node: Node) -> Node<'a> {
        Node(node.range_in(self.text.as_bytes()).map_or("", |range| &self.source[range]))
    }
}

fn read_items(source: &str) -> serde_json::Result<Vec<Node<'_>>> {
    let items: Vec<&RawValue> = serde_json::from_str(source)?;
    Ok(items.into_iter().map(|item| Node(item.get())).collect())
}

fn read_members(source: &str) -> serde_json::Result<Vec<(Text<'_>, Node<'_>)>> {
    let mut reader = serde_json::Deserializer::from_str(source);
    let members = reader.deserialize_map(Members)?;
    reader.end()?;
    Ok(members)
}

struct Members;

impl<'a> Visitor<'a> for Members {
    type Value = Vec<(Text<'a>, Node<'a>)>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a JSON object")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> Result<Self::Value, M::Error> {
        let mut members = Vec::with_capacity(8);
        while let Some((key, value)) = map.next_entry::<_, &RawValue>()? {
            members.push((key, Node(value.get())));
        }
        Ok(members)
    }
}

/// Read as bytes, since `serde_json` refuses lone surrogates in a `str`.
#[derive(Deserialize)]
#[serde(transparent)]
struct Text<'a>(#[serde(borrow, with = "serde_bytes")] Cow<'a, [u8]>);

/// Writes text as a string literal that no reader will break into lines.
pub fn quote(text: impl AsRef<[u8]>) -> String {
    let text = text.as_ref();
    let mut literal = String::with_capacity(text.len() + 8);
    literal.push('"');
    escape_surrogates(text, &mut literal, |run, literal| {
        for character in run.chars() {
            match character {
                '"' | '\\' => literal.extend(['\\', character]),
                '\n' => literal.push_str("\\n"),
                // Python's `splitlines` also breaks at the last three.
                '\0'..='\x1f' | '\u{85}' | '\u{2028}' | '\u{2029}' => escape(character.into(), literal),
                _ => literal.push(character),
            }
        }
    });
    literal.push('"');
    literal
}

/// Turns JSON whose strings may hold raw surrogates into UTF-8.
pub fn embed(json: &[u8]) -> String {
    let mut out = String::with_capacity(json.len());
    escape_surrogates(json, &mut out, |run, out| out.push_str(run));
    out
}

fn escape_surrogates(text: &[u8], out: &mut String, write_run: impl Fn(&str, &mut String)) {
    // A surrogate shows as three invalid bytes in a row.
    let mut unit = 0;
    for chunk in text.utf8_chunks() {
        write_run(chunk.valid(), out);
        for &byte in chunk.invalid() {
            unit = if byte == 0xED { 0xD } else { unit << 6 | u32::from(byte & 0x3F) };
            if unit >= 0xD800 {
                escape(std::mem::take(&mut unit), out);
            }
        }
    }
}

fn escape(unit: u32, out: &mut String) {
    write!(out, "\\u{unit:04x}").expect("a String takes any write");
}

/// Writes an object from keys that need no escaping and values that are JSON already.
pub fn object(members: &[(&str, impl AsRef<str>)]) -> String {
    let members: Vec<_> =
        members.iter().map(|(key, value)| format!("\"{key}\":{}", value.as_ref())).collect();
    format!("{{{}}}", members.join(","))
}

/// Changes to one source text. They must not overlap.
pub struct Edits<'a> {
    source: &'a str,
    /// An empty range is an addition at the end of an object or array.
    splices: Vec<(Range<usize>, String)>,
}

impl<'a> Edits<'a> {
    pub fn of(object: &Object<'a>) -> Self {
        Self { source: object.node.0, splices: Vec::new() }
    }

    pub fn replace(&mut self, node: Node<'a>, json: String) {
        if node.0 != json
            && let Some(range) = self.locate(node)
        {
            self.splices.push((range, json));
        }
    }

    pub fn set(&mut self, object: &Object<'a>, key: &str, json: String) {
        match object.get(key) {
            Node("") => self.push(object.node, format!("\"{key}\":{json}")),
            node => self.replace(node, json),
        }
    }

    pub fn push(&mut self, container: Node<'a>, json: String) {
        if let Some(range) = self.locate(container) {
            self.splices.push((range.end - 1..range.end - 1, json));
        }
    }

    fn locate(&self, node: Node<'a>) -> Option<Range<usize>> {
        node.range_in(self.source.as_bytes()).filter(|range| !range.is_empty())
    }

    /// The edited text, or `None` when there is no change.
    pub fn apply(mut self) -> Option<String> {
        if self.splices.is_empty() {
            return None;
        }
        self.splices.sort_by_key(|(range, _)| range.start);
        let mut out = String::new();
        let mut copied = 0;
        for (range, json) in self.splices {
            out.push_str(&self.source[copied..range.start]);
            if range.is_empty() && !out.trim_ascii_end().ends_with(['{', '[']) {
                out.push(',');
            }
            out.push_str(&json);
            copied = range.end;
        }
        out.push_str(&self.source[copied..]);
        Some(out)
    }
}
