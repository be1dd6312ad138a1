//! String literals to text and back.

use std::fmt::Write;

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
        let found = if text.len() < 16 {
            text.iter().position(|&byte| byte == b'\\')
        } else {
            memchr::memchr(b'\\', text)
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
    let mut literal = String::with_capacity(text.as_ref().len() + 8);
    push_quoted(text.as_ref(), &mut literal);
    literal
}

#[inline]
pub(super) fn push_quoted(text: &[u8], literal: &mut String) {
    literal.push('"');
    if !text.is_empty() {
        escape_surrogates(text, literal, push_escaped);
    }
    literal.push('"');
}

fn push_escaped(mut run: &str, literal: &mut String) {
    // Python's `splitlines` also breaks at U+0085, U+2028 and U+2029, which start with the last two bytes.
    while let Some(at) = run.bytes().position(|byte| matches!(byte, b'"' | b'\\' | ..0x20 | 0xC2 | 0xE2)) {
        literal.push_str(&run[..at]);
        let mut rest = run[at..].chars();
        match rest.next().unwrap_or_default() {
            character @ ('"' | '\\') => literal.extend(['\\', character]),
            '\n' => literal.push_str("\\n"),
            character @ ('\0'..='\x1f' | '\u{85}' | '\u{2028}' | '\u{2029}') => {
                escape(character.into(), literal);
            }
            character => literal.push(character),
        }
        run = rest.as_str();
    }
    literal.push_str(run);
}

/// Turns JSON whose strings may hold raw surrogates into UTF-8 on one line.
pub fn embed(json: &[u8]) -> String {
    let mut out = String::with_capacity(json.len());
    escape_surrogates(json, &mut out, |run, out| {
        for character in run.chars() {
            match character {
                '\n' | '\r' => out.push(' '),
                '\u{85}' | '\u{2028}' | '\u{2029}' => escape(character.into(), out),
                _ => out.push(character),
            }
        }
    });
    out
}

fn escape_surrogates(text: &[u8], out: &mut String, write_run: impl Fn(&str, &mut String)) {
    if let Ok(run) = simdutf8::basic::from_utf8(text) {
        return write_run(run, out);
    }
    // A surrogate shows as three invalid bytes in a row.
    let mut unit = 0;
    for chunk in text.utf8_chunks() {
        write_run(chunk.valid(), out);
        for &byte in chunk.invalid() {
            unit = if byte == 0xED { 0xD } else { unit << 6 | u32::from(byte & 0x3F) };
            if unit >= 0xD800 {
                escape(std::mem::take(&mut unit) & 0xFFFF, out);
            }
        }
    }
}

fn escape(unit: u32, out: &mut String) {
    write!(out, "\\u{unit:04x}").expect("a String takes any write");
}
