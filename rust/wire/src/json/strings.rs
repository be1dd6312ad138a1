//! String literals to text and back.

use llm_hygiene_core::arguments::{must_be_escaped, short_escape};
use llm_hygiene_core::hits::{any_of, copy_rewriting};

use super::simd::WIDTH;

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
pub fn unescape(text: &[u8], out: &mut Vec<u8>) {
    static MEANINGS: [u8; 256] = {
        let (mut meanings, letters, mut at) = ([0; _], b"\"\\/ntrbf", 0);
        while at < letters.len() {
            meanings[letters[at] as usize] = b"\"\\/\n\t\r\x08\x0C"[at];
            at += 1;
        }
        meanings
    };
    out.reserve(text.len());
    let meaning = |[_, letter]: [u8; 2]| Some([MEANINGS[usize::from(letter)]]).filter(|&byte| byte != [0]);
    copy_rewriting(text, out, |bytes| any_of(bytes, *b"\\"), meaning, push_code_points);
}

/// Decodes the `\u` escapes that `text` starts with, or else copies its backslash. Returns the rest.
fn push_code_points<'a>(text: &'a [u8], out: &mut Vec<u8>) -> &'a [u8] {
    let mut rest = text;
    while let Some(unit) = code_unit(rest) {
        rest = push_code_point(unit, &rest[6..], out);
    }
    if rest.len() < text.len() {
        return rest;
    }
    out.push(b'\\');
    &text[1..]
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

fn push_escaped(text: &[u8], out: &mut Vec<u8>) {
    out.reserve(text.len() + text.len() / 8);
    // These three open the characters that `push_special` may escape.
    let marks = |bytes| must_be_escaped(bytes) | any_of(bytes, *b"\xC2\xE2\xED");
    copy_rewriting(text, out, marks, short_escape, push_special);
}

/// Turns JSON whose strings may hold raw surrogates into UTF-8 on one line.
pub fn embed(json: &[u8]) -> String {
    let (mut out, marks) = (Vec::with_capacity(json.len()), |bytes| any_of(bytes, *b"\n\r\xC2\xE2\xED"));
    copy_rewriting(json, &mut out, marks, |[byte]| byte.is_ascii().then_some([b' ']), push_special);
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_is_escaped_and_decoded_alike_wherever_the_blocks_fall() {
        let pieces =
            ["a", "\"", "\\", "\n", "\t", "\u{1}", "é", "’", "\u{2028}", "😀", "\\u0041", &"word ".repeat(9)];
        for (seed, length) in
            (1..60_usize).flat_map(|seed| (0..200).step_by(7).map(move |length| (seed, length)))
        {
            let text: String = (0..length).map(|at| pieces[(at * at / seed + seed) % pieces.len()]).collect();
            let ours = quote(&text);
            assert_eq!(serde_json::from_str::<String>(&ours).unwrap(), text);
            for literal in [ours, serde_json::to_string(&text).unwrap()] {
                assert_eq!(decode(literal.as_bytes(), &mut Vec::new()), text.as_bytes());
            }
        }
    }
}
