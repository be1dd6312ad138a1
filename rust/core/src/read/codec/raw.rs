//! Raw-text values, and the object that they make up.

use crate::arguments::{Step, Types, push_json_string, push_typed};

/// Writes a JSON object member by member.
#[derive(Debug, Default)]
pub struct Object(Vec<u8>);

impl Object {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Adds a member whose `raw` text is a value of one of `types`.
    pub fn push(&mut self, key: &[u8], raw: &[u8], types: Types) -> Result<(), Step> {
        self.0.reserve(raw.len() + 128);
        self.0.extend_from_slice(if self.is_empty() { b"{" } else { b", " });
        push_json_string(&mut self.0, key);
        self.0.extend(b": ");
        push_typed(&mut self.0, raw, types)
    }

    pub fn take(&mut self) -> Vec<u8> {
        self.0.extend_from_slice(if self.is_empty() { b"{}" } else { b"}" });
        std::mem::take(&mut self.0)
    }
}

/// `raw` without the line break on each side. With `only_paired`, the last is data unless there is a first.
pub fn unframed(raw: &[u8], only_paired: bool) -> &[u8] {
    let line_break: &[u8] = if raw.starts_with(b"\r\n") { b"\r\n" } else { b"\n" };
    let inside = match raw.strip_prefix(line_break) {
        None if only_paired => return raw,
        inside => inside.unwrap_or(raw),
    };
    inside.strip_suffix(line_break).or(inside.strip_suffix(b"\n")).unwrap_or(inside)
}

pub const CDATA_OPEN: &[u8] = b"<![CDATA[";
pub const CDATA_CLOSE: &[u8] = b"]]>";

/// What `raw` holds, if it is one CDATA section.
pub fn without_cdata(raw: &[u8]) -> Option<&[u8]> {
    raw.trim_ascii().strip_prefix(CDATA_OPEN)?.strip_suffix(CDATA_CLOSE)
}
