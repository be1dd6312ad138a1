//! Server-sent events: `event: ping\ndata: {"type": "ping"}\n\n`.

use std::ops::Range;

use super::{Data, Frame};
use crate::json::BOM;

/// A frame runs through its blank line. A leading comment line is a frame of its own, so that keep-alives
/// never wait.
pub fn frame_len(bytes: &[u8], from: usize) -> Option<usize> {
    for at in memchr::memchr2_iter(b'\n', b'\r', &bytes[from..]).map(|at| at + from) {
        let before = at.checked_sub(1).map_or(b'\n', |at| bytes[at]);
        match (before, bytes[at]) {
            (b'\n', b'\n') | (b'\r', b'\r') => return Some(at + 1),
            (b'\n', b'\r') => return bytes.get(at + 1).map(|&next| at + 1 + usize::from(next == b'\n')),
            (_, b'\n') if bytes[0] == b':' => return Some(at + 1),
            _ => {}
        }
    }
    None
}

pub fn read(raw: &[u8]) -> Frame<'_> {
    // Gemini writes an error in mid-stream as bare JSON.
    if raw.starts_with(b"{") {
        return Frame::within(raw, 0..raw.trim_ascii_end().len());
    }
    let mut frame = Frame::within(raw, 0..0);
    let mut start = if raw.starts_with(BOM) { BOM.len() } else { 0 };
    for end in memchr::memchr2_iter(b'\n', b'\r', raw) {
        if let Some(value) = field(raw, start..end, b"data:") {
            frame.data = match frame.data {
                Data::Within(Range { end: 0, .. }) => Data::Within(value),
                Data::Within(first) => Data::Apart([&raw[first], b"\n", &raw[value]].concat()),
                Data::Apart(mut data) => {
                    data.push(b'\n');
                    data.extend_from_slice(&raw[value]);
                    Data::Apart(data)
                }
            };
        } else if let Some(name) = field(raw, start..end, b"event:") {
            frame.name = String::from_utf8_lossy(&raw[name]);
        }
        start = end + 1;
    }
    frame
}

fn field(raw: &[u8], line: Range<usize>, label: &[u8]) -> Option<Range<usize>> {
    let value = raw[line.clone()].strip_prefix(label)?;
    Some(line.end - value.strip_prefix(b" ").unwrap_or(value).len()..line.end)
}
