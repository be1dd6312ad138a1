//! One pass lists every value's place. A missing value is a `Node` too, so look-ups chain and a wrong type
//! reads as absent. The document remembers which values were looked up: no other can have had an effect.

use std::borrow::Cow;
use std::cell::Cell;
use std::ops::Range;

use super::{BOM, decode, embed, scan};

/// No API has a field of its own below this depth. Deeper containers are one value.
const MAX_DEPTH: usize = 10;

/// The keys under which requests hold schemas. Those are most of a request's values, and no adapter looks inside.
const SCHEMA_KEYS: [&[u8]; 4] =
    [br#""parameters""#, br#""input_schema""#, br#""inputSchema""#, br#""parametersJsonSchema""#];

#[derive(Clone, Copy, Default)]
struct Key {
    /// Its opening quote, or for an array's item the value's first byte.
    start: u32,
    end: u32,
    is_plain: bool,
}

struct Value {
    key: Key,
    start: u32,
    end: u32,
    /// The position of the first value that is not inside this one.
    after: u32,
    /// The `sign` of each of an object's keys. Most look-ups find nothing, and this tells them at once.
    signs: u32,
    is_plain: bool,
    is_read: Cell<bool>,
}

pub struct Document<'a> {
    source: &'a [u8],
    values: Vec<Value>,
    skips_schemas: bool,
}

impl<'a> Document<'a> {
    /// `None` unless `source` is one JSON object.
    pub fn parse(source: &'a [u8]) -> Option<Self> {
        Self::read(source, false)
    }

    /// The same, with each schema as one value.
    pub fn parse_request(source: &'a [u8]) -> Option<Self> {
        Self::read(source, true)
    }

    fn read(source: &'a [u8], skips_schemas: bool) -> Option<Self> {
        u32::try_from(source.len()).ok()?;
        let start = scan::spaces(source, if source.starts_with(BOM) { BOM.len() } else { 0 });
        source.get(start).filter(|&&byte| byte == b'{')?;
        // Allocators are quickest up to a kilobyte, which is room enough for most events.
        let values = Vec::with_capacity((source.len() / 16).clamp(1024 / size_of::<Value>(), 2048));
        let mut document = Self { source, values, skips_schemas };
        let end = document.read_container(Key::default(), start, 0)?;
        (scan::spaces(source, end) == source.len()).then_some(document)
    }

    pub fn root(&self) -> Node<'_> {
        self.values[0].is_read.set(true);
        Node { document: self, at: 0 }
    }

    /// The values that nobody looked up, outer ones first.
    pub fn unread(&self) -> impl Iterator<Item = Range<usize>> {
        self.values.iter().filter(|value| !value.is_read.get()).map(Value::range)
    }

    #[inline]
    #[allow(clippy::cast_possible_truncation, reason = "`parse` has checked the length")]
    fn push(&mut self, key: Key, start: usize, end: usize, is_plain: bool) {
        let (start, end, after) = (start as u32, end as u32, self.values.len() as u32 + 1);
        self.values.push(Value { key, start, end, after, signs: 0, is_plain, is_read: Cell::new(false) });
    }

    #[allow(clippy::cast_possible_truncation, reason = "`parse` has checked the length")]
    fn read_container(&mut self, key: Key, start: usize, depth: usize) -> Option<usize> {
        let (source, position) = (self.source, self.values.len());
        let closer = if source[start] == b'{' { b'}' } else { b']' };
        self.push(key, start, start, false);
        let (mut at, mut signs) = (scan::spaces(source, start + 1), 0);
        while *source.get(at)? != closer {
            let mut key = Key { start: at as u32, end: at as u32, is_plain: true };
            if closer == b'}' {
                let (end, is_plain) = (source[at] == b'"').then(|| scan::string(source, at))??;
                (key.end, key.is_plain) = (end as u32, is_plain);
                signs |= if is_plain { sign(&source[at + 1..end - 1]) } else { u32::MAX };
                at = scan::spaces(source, end);
                at = (*source.get(at)? == b':').then(|| scan::spaces(source, at + 1))?;
            }
            at = scan::spaces(source, self.read_value(key, at, depth)?);
            match *source.get(at)? {
                b',' => at = scan::spaces(source, at + 1),
                byte if byte == closer => {}
                _ => return None,
            }
        }
        let after = self.values.len() as u32;
        let container = &mut self.values[position];
        (container.end, container.after, container.signs) = (at as u32 + 1, after, signs);
        Some(at + 1)
    }

    #[inline]
    fn read_value(&mut self, key: Key, start: usize, depth: usize) -> Option<usize> {
        let (end, is_plain) = match self.source.get(start)? {
            b'"' => scan::string(self.source, start)?,
            b'{' | b'[' if depth < MAX_DEPTH && !self.is_skipped(key) => {
                return self.read_container(key, start, depth + 1);
            }
            b'{' | b'[' => (scan::container(self.source, start, false)?, false),
            _ => (scan::scalar(self.source, start)?, false),
        };
        self.push(key, start, end, is_plain);
        Some(end)
    }

    #[inline]
    fn is_skipped(&self, key: Key) -> bool {
        self.skips_schemas && SCHEMA_KEYS.contains(&&self.source[key.start as usize..key.end as usize])
    }
}

impl Key {
    #[inline]
    fn is(self, wanted: &str, source: &[u8]) -> bool {
        let literal = || &source[self.start as usize..self.end as usize];
        if self.is_plain {
            (self.end - self.start) as usize == wanted.len() + 2
                && literal()[1..].iter().zip(wanted.as_bytes()).all(|(a, b)| a == b)
        } else {
            decodes_to(literal(), wanted)
        }
    }
}

/// One bit, which is the same for equal keys.
#[inline]
fn sign(key: &[u8]) -> u32 {
    1 << ((key.len() * 5 + usize::from(key.first().copied().unwrap_or(0))) % 32)
}

#[cold]
fn decodes_to(literal: &[u8], text: &str) -> bool {
    decode(literal, &mut Vec::new()) == text.as_bytes()
}

impl Value {
    fn range(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

#[derive(Clone, Copy)]
pub struct Node<'a> {
    document: &'a Document<'a>,
    at: usize,
}

impl<'a> Node<'a> {
    fn value(self) -> Option<&'a Value> {
        self.document.values.get(self.at)
    }

    fn read(self) -> Self {
        self.value().inspect(|value| value.is_read.set(true));
        self
    }

    pub fn missing(self) -> Self {
        Self { at: usize::MAX, ..self }
    }

    pub fn exists(self) -> bool {
        self.value().is_some()
    }

    /// Where it lies in the source. Empty if it is missing.
    pub fn range(self) -> Range<usize> {
        self.value().map(Value::range).unwrap_or_default()
    }

    /// Its range with its key, if it has one.
    pub(super) fn member_range(self) -> Range<usize> {
        self.value().map(|value| value.key.start as usize..value.end as usize).unwrap_or_default()
    }

    pub fn source(self) -> &'a [u8] {
        &self.document.source[self.range()]
    }

    /// Its source, to be written into new JSON.
    pub fn json(self) -> String {
        if self.exists() { embed(self.source()) } else { "null".into() }
    }

    /// The members or items, without counting as a look-up.
    pub(super) fn children(self) -> impl Iterator<Item = Self> {
        let end = self.value().map_or(0, |value| value.after as usize);
        let mut next = self.at.saturating_add(1);
        std::iter::from_fn(move || {
            let child = (next < end).then_some(Self { at: next, ..self })?;
            next = self.document.values[next].after as usize;
            Some(child)
        })
    }

    /// The last member of that name, as the SDKs read it.
    #[inline]
    pub fn get(self, key: &str) -> Self {
        let object = self.value().filter(|object| object.signs & sign(key.as_bytes()) != 0);
        object.map_or(self.missing(), |object| self.search(object, key))
    }

    fn search(self, object: &Value, key: &str) -> Self {
        let (values, mut next) = (&self.document.values[..object.after as usize], self.at + 1);
        let mut found = self.missing();
        while let Some(member) = values.get(next) {
            if member.key.is(key, self.document.source) {
                found.at = next;
            }
            next = member.after as usize;
        }
        found.read()
    }

    /// The value at the end of a path of keys.
    #[inline]
    pub fn at(self, path: &[&str]) -> Self {
        path.iter().fold(self, |node, key| node.get(key))
    }

    #[inline]
    pub fn has_key(self, wanted: &str) -> bool {
        self.value().is_some_and(|value| value.key.is(wanted, self.document.source))
    }

    /// This value, or `other` if it is missing or `null`.
    pub fn or(self, other: Self) -> Self {
        if matches!(self.source(), b"" | b"null") { other } else { self }
    }

    pub fn items(self) -> impl Iterator<Item = Self> {
        if self.is_array() { self } else { self.missing() }.children().map(Self::read)
    }

    pub fn is_array(self) -> bool {
        self.source().starts_with(b"[")
    }

    pub fn is_object(self) -> bool {
        self.source().starts_with(b"{")
    }

    pub fn is_string(self) -> bool {
        self.source().starts_with(b"\"")
    }

    pub fn is_true(self) -> bool {
        self.source() == b"true"
    }

    pub fn is_false(self) -> bool {
        self.source() == b"false"
    }

    /// Whether there is a value other than `null` or an empty string, array or object.
    pub fn is_filled(self) -> bool {
        match self.source() {
            b"" | b"null" | b"\"\"" => false,
            [b'[' | b'{', inside @ .., _] => !inside.trim_ascii_start().is_empty(),
            _ => true,
        }
    }

    /// The decoded string; empty for any other value.
    pub fn text(self) -> Cow<'a, [u8]> {
        match self.source() {
            [b'"', inside @ .., _] if self.value().is_some_and(|value| value.is_plain) => inside.into(),
            literal @ [b'"', ..] => {
                let mut text = Vec::new();
                decode(literal, &mut text);
                text.into()
            }
            _ => Cow::default(),
        }
    }

    /// Whether [`Self::text`] is `text`. A text that was cleaned mostly shows that without being decoded.
    pub fn has_text(self, text: &[u8]) -> bool {
        let differs = match self.source() {
            // No escape takes more than six bytes for one, or ends in a closing bracket.
            [b'"', inside @ .., _] => {
                inside.len() > 6 * text.len()
                    || inside.last().is_some_and(|last| b">]}".contains(last) && text.last() != Some(last))
            }
            _ => false,
        };
        !differs && *self.text() == *text
    }

    /// The string as a name to match on.
    pub fn name(self) -> Cow<'a, str> {
        match self.text() {
            Cow::Borrowed(plain) => str::from_utf8(plain).unwrap_or_default().into(),
            Cow::Owned(text) => String::from_utf8_lossy(&text).into_owned().into(),
        }
    }

    pub fn kind(self) -> Cow<'a, str> {
        self.get("type").name()
    }

    pub fn number(self) -> Option<u64> {
        str::from_utf8(self.source()).ok()?.parse().ok()
    }
}
