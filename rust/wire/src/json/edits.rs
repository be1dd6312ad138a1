//! Changes to one source text. Where two overlap, the one that starts first wins.

use std::ops::Range;

use super::Node;
use super::strings::push_quoted;

/// Where a member's value goes: over the old one, or with its key where a member may be added.
#[derive(Clone)]
pub struct Slot {
    pub range: Range<usize>,
    pub key: Option<&'static str>,
}

impl Slot {
    pub fn of(object: Node, key: &'static str) -> Option<Self> {
        let (value, end) = (object.get(key), object.range().end);
        if value.exists() {
            return Some(value.range().into());
        }
        object.is_object().then(|| Self { range: end - 1..end - 1, key: Some(key) })
    }
}

impl From<Range<usize>> for Slot {
    fn from(range: Range<usize>) -> Self {
        Self { range, key: None }
    }
}

#[derive(Clone, Default)]
pub struct Edits {
    /// A range of the source, and the range of `json` that takes its place. An empty range of the source
    /// is a new member or item, and gets a comma if it needs one.
    splices: Vec<(Range<usize>, Range<usize>)>,
    json: Vec<u8>,
}

impl Edits {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.splices.is_empty()
    }

    /// Whether one of the edits writes an empty string.
    #[inline]
    pub fn writes_empty_text(&self) -> bool {
        self.splices.iter().any(|(_, json)| self.json[json.clone()] == *b"\"\"")
    }

    #[inline]
    pub fn clear(&mut self) {
        self.splices.clear();
        self.json.clear();
    }

    /// A `key` needs no escaping.
    #[inline]
    fn splice(&mut self, range: Range<usize>, key: Option<&str>, write: impl FnOnce(&mut Vec<u8>)) {
        let start = self.json.len();
        if let Some(key) = key {
            self.json.push(b'"');
            self.json.extend_from_slice(key.as_bytes());
            self.json.extend_from_slice(b"\":");
        }
        write(&mut self.json);
        self.splices.push((range, start..self.json.len()));
    }

    pub fn fill(&mut self, slot: Slot, json: &str) {
        self.splice(slot.range, slot.key, |out| out.extend_from_slice(json.as_bytes()));
    }

    /// Writes a string over `range`, or with a `key` adds it there.
    #[inline]
    pub fn write_text(&mut self, range: Range<usize>, key: Option<&str>, text: &[u8]) {
        self.splice(range, key, |out| push_quoted(text, out));
    }

    pub fn write_number(&mut self, range: Range<usize>, number: u64) {
        self.splice(range, None, |out| out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes()));
    }

    pub fn replace(&mut self, node: Node, json: &str) {
        if node.exists() && node.source() != json.as_bytes() {
            self.fill(node.range().into(), json);
        }
    }

    pub fn replace_text(&mut self, node: Node, text: &[u8]) {
        if node.exists() && !node.has_text(text) {
            self.write_text(node.range(), None, text);
        }
    }

    pub fn set(&mut self, object: Node, key: &str, json: &str) {
        let (value, end) = (object.get(key), object.range().end);
        if value.exists() {
            self.replace(value, json);
        } else if object.is_object() {
            self.splice(end - 1..end - 1, Some(key), |out| out.extend_from_slice(json.as_bytes()));
        }
    }

    /// Adds an item to an array, which is made if `object` lacks it.
    pub fn push(&mut self, object: Node, key: &str, json: &str) {
        let (array, end) = (object.get(key), object.get(key).range().end);
        if array.is_array() {
            self.fill((end - 1..end - 1).into(), json);
        } else {
            self.set(object, key, &format!("[{json}]"));
        }
    }

    /// Adds an item after the one that ends at `end`.
    pub fn insert_after(&mut self, end: usize, json: &str) {
        self.fill((end..end).into(), json);
    }

    pub fn insert_before(&mut self, item: Node, json: &str) {
        let (start, first) = (item.range().start, char::from(item.source()[0]));
        self.fill((start..start + 1).into(), &format!("{json},{first}"));
    }

    /// Removes the members or items that `is_dropped` picks. At most once for each container.
    pub fn remove(&mut self, container: Node, mut is_dropped: impl FnMut(Node) -> bool) {
        let mut children = container.children().peekable();
        let mut kept_end = None;
        while let Some(child) = children.next() {
            let Range { start, end } = child.member_range();
            if is_dropped(child) {
                let next_start = children.peek().map_or(end, |next| next.member_range().start);
                self.fill(kept_end.map_or(start..next_start, |previous| previous..end).into(), "");
                kept_end = kept_end.and(Some(end));
            } else {
                kept_end = Some(end);
            }
        }
    }

    /// Appends `source` to `out` with the edits, which count from `offset`, and forgets them.
    #[inline(never)]
    pub fn apply(&mut self, source: &[u8], offset: usize, out: &mut Vec<u8>) {
        let place = |(range, _): &(Range<usize>, _)| (range.start, range.end);
        if !self.splices.is_sorted_by_key(place) {
            self.splices.sort_by_key(place);
        }
        let mut copied = 0;
        for (range, json) in &self.splices {
            let Some(kept) = source.get(copied..offset + range.start) else { continue };
            if !kept.is_empty() {
                out.extend_from_slice(kept);
            }
            if range.is_empty() && !matches!(out.trim_ascii_end().last(), Some(b'{' | b'[')) {
                out.push(b',');
            }
            out.extend_from_slice(&self.json[json.clone()]);
            copied = offset + range.end;
        }
        out.extend_from_slice(&source[copied..]);
        self.clear();
    }

    pub fn applied(&mut self, source: &[u8]) -> Vec<u8> {
        let mut out = Vec::with_capacity(source.len() + self.json.len() + 8);
        self.apply(source, 0, &mut out);
        out
    }
}
