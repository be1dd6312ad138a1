//! Server-sent event framing. Where a frame ends never depends on how the bytes were chunked.

use std::borrow::Cow;

use crate::json::{BOM, to_text};

/// The length of the frame that opens `bytes`, searching from `from`.
///
/// A frame runs through its blank line. A leading comment line is a frame of its own, so that
/// keep-alives never wait. After `None`, resume from the last byte searched.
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

pub struct Frame<'a> {
    pub raw: &'a [u8],
    /// The data lines, joined.
    pub data: Cow<'a, str>,
}

impl<'a> Frame<'a> {
    pub fn new(raw: &'a [u8]) -> Self {
        let mut values = lines(raw).filter_map(data_value).map(to_text);
        let mut data = values.next().unwrap_or_default();
        for value in values {
            data.to_mut().extend(["\n", &value]);
        }
        Self { raw, data }
    }

    /// Writes the frame, with other data if given. Its other lines stay as they are.
    pub fn write(&self, data: Option<String>, out: &mut Vec<u8>) {
        let Some(data) = data else { return out.extend_from_slice(self.raw) };
        let mut data = Some(data);
        for line in lines(self.raw) {
            if data_value(line).is_none() {
                out.extend_from_slice(line);
            } else if let Some(data) = data.take() {
                let ending = &line[without_ending(line).len()..];
                for piece in data.split('\n') {
                    out.extend([b"data: ", piece.as_bytes(), ending].into_iter().flatten());
                }
            }
        }
    }
}

/// Writes a new event. `data` must be one line.
pub fn write_event(name: Option<&str>, data: &str, out: &mut Vec<u8>) {
    let head = name.map_or([""; 3], |name| ["event: ", name, "\n"]);
    for piece in head.into_iter().chain(["data: ", data, "\n\n"]) {
        out.extend_from_slice(piece.as_bytes());
    }
}

/// Lines with their endings.
fn lines(mut rest: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let at = memchr::memchr2(b'\n', b'\r', rest)?;
        rest.split_off(..at + 1 + usize::from(rest[at..].starts_with(b"\r\n")))
    })
}

fn without_ending(line: &[u8]) -> &[u8] {
    line.strip_suffix(b"\r\n").unwrap_or(&line[..line.len() - 1])
}

fn data_value(line: &[u8]) -> Option<&[u8]> {
    let line = without_ending(line);
    let value = line.strip_prefix(BOM.as_bytes()).unwrap_or(line).strip_prefix(b"data:")?;
    Some(value.strip_prefix(b" ").unwrap_or(value))
}
