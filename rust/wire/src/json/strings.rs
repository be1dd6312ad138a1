//! String literals to text and back.

use super::simd::{Block, WIDTH, find};

/// The text of a literal that is not plain. Invalid UTF-8 reads as U+FFFD, as it does in a browser.
#[inline]
pub fn decode<'a>(literal: &'a [u8], buffer: &'a mut Vec<u8>) -> &'a [u8] {
    let inside = &literal[1..literal.len() - 1];
    buffer.clear();
    if !inside.is_ascii() && simdutf8::basic::from_utf8(inside).is_err() {
        unescape(String::from_utf8_lossy(inside).as_bytes(), buffer);
    } else {
        unescape(inside, buffer);
    }
    buffer
}

/// Appends `text` with its escapes decoded. One that JSON does not know stays as it is.
pub fn unescape(mut text: &[u8], out: &mut Vec<u8>) {
    out.reserve(text.len());
    loop {
        let found = if text.len() < WIDTH {
            text.iter().position(|&byte| byte == b'\\')
        } else {
            find(text, 0, |block| block.any_of([b'\\']))
        };
        let Some(at) = found else { return out.extend_from_slice(text) };
        out.extend_from_slice(&text[..at]);
        text = &text[at..];
        let (byte, length) = match text.get(1) {
            Some(&byte @ (b'"' | b'\\' | b'/')) => (byte, 2),
            Some(b'n') => (b'\n', 2),
            Some(b't') => (b'\t', 2),
            Some(b'r') => (b'\r', 2),
            Some(b'b') => (8, 2),
            Some(b'f') => (12, 2),
            _ => (b'\\', 1),
        };
        if let (1, Some(unit)) = (length, code_unit(text)) {
            text = push_code_point(unit, &text[6..], out);
        } else {
            out.push(byte);
            text = &text[length..];
        }
    }
}

fn code_unit(text: &[u8]) -> Option<u32> {
    let digits = text.strip_prefix(b"\\u")?.get(..4)?;
    digits.iter().try_fold(0, |unit, &digit| Some(unit << 4 | char::from(digit).to_digit(16)?))
}

/// Returns what is left of `rest`, which may open with the second half of a pair.
fn push_code_point<'a>(unit: u32, rest: &'a [u8], out: &mut Vec<u8>) -> &'a [u8] {
    let low = (0xD800..0xDC00).contains(&unit).then(|| code_unit(rest)).flatten();
    let (point, rest) = match low {
        Some(low @ 0xDC00..0xE000) => (0x10000 + ((unit & 0x3FF) << 10 | low & 0x3FF), &rest[6..]),
        _ => (unit, rest),
    };
    match char::from_u32(point) {
        Some(character) => out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes()),
        None => out.extend([0xED, 0x80 | (point >> 6 & 0x3F) as u8, 0x80 | (point & 0x3F) as u8]),
    }
    rest
}

/// Writes text as a string literal that no reader will break into lines.
pub fn quote(text: impl AsRef<[u8]>) -> String {
    let mut literal = Vec::with_capacity(text.as_ref().len() + text.as_ref().len() / 8 + 8);
    push_quoted(text.as_ref(), &mut literal);
    into_string(literal)
}

#[inline]
pub(super) fn push_quoted(text: &[u8], out: &mut Vec<u8>) {
    out.push(b'"');
    if text.len() < WIDTH && !text.iter().any(|byte| matches!(byte, b'"' | b'\\' | ..0x20 | 0x80..)) {
        for &byte in text {
            out.push(byte);
        }
    } else {
        push_escaped(text, out);
    }
    out.push(b'"');
}

fn push_escaped(mut text: &[u8], out: &mut Vec<u8>) {
    while !text.is_empty() {
        // The last three open the characters that `push_special` may escape.
        let needs_care = |block: Block| block.controls() | block.any_of(*b"\"\\\xC2\xE2\xED");
        let plain = find(text, 0, needs_care).unwrap_or(text.len());
        out.extend_from_slice(&text[..plain]);
        text = match text[plain..] {
            [] => break,
            [byte @ (b'"' | b'\\'), ref rest @ ..] => {
                out.extend([b'\\', byte]);
                rest
            }
            [b'\n', ref rest @ ..] => {
                out.extend(b"\\n");
                rest
            }
            _ => push_special(&text[plain..], out),
        };
    }
}

/// Turns JSON whose strings may hold raw surrogates into UTF-8 on one line.
pub fn embed(mut json: &[u8]) -> String {
    let mut out = Vec::with_capacity(json.len());
    while let Some(at) = find(json, 0, |block| block.any_of(*b"\n\r\xC2\xE2\xED")) {
        out.extend_from_slice(&json[..at]);
        json = if json[at].is_ascii() {
            out.push(b' ');
            &json[at + 1..]
        } else {
            push_special(&json[at..], &mut out)
        };
    }
    out.extend_from_slice(json);
    into_string(out)
}

/// Writes the control character or the other than ASCII one that opens `text`, and returns the rest.
fn push_special<'a>(text: &'a [u8], out: &mut Vec<u8>) -> &'a [u8] {
    let (unit, length) = match *text {
        [byte @ ..0x80, ..] => (u32::from(byte), 1),
        // Python's `splitlines` also breaks at U+0085, U+2028 and U+2029.
        [0xC2, 0x85, ..] => (0x85, 2),
        [0xE2, 0x80, last @ (0xA8 | 0xA9), ..] => (0x1F80 + u32::from(last), 3),
        [0xED, high @ 0xA0..0xC0, low @ 0x80..0xC0, ..] => {
            (0xD000 | u32::from(high & 0x3F) << 6 | u32::from(low & 0x3F), 3)
        }
        _ => {
            let length = 1 + text[1..].iter().take_while(|&&byte| byte & 0xC0 == 0x80).count();
            out.extend_from_slice(&text[..length]);
            return &text[length..];
        }
    };
    out.extend(format!("\\u{unit:04x}").bytes());
    &text[length..]
}

fn into_string(json: Vec<u8>) -> String {
    String::from_utf8(json).unwrap_or_else(|invalid| String::from_utf8_lossy(invalid.as_bytes()).into_owned())
}
