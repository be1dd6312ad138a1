//! Finds where a value ends. Each function takes the position of the value's first byte.

use llm_hygiene_core::arguments::closing_quote;
use llm_hygiene_core::hits::{any_of, in_block};

use super::simd::{Block, find};

/// Past this many bytes, a string is not tested for being plain.
const SHORT_STRING: usize = 128;

/// The end of a string, and whether it is surely plain: printable ASCII with no escape.
#[allow(clippy::inline_always, reason = "a call costs as much as a short string does")]
#[inline(always)]
pub fn string(bytes: &[u8], start: usize) -> Option<(usize, bool)> {
    let near = bytes.get(..start + SHORT_STRING).unwrap_or(bytes);
    match find(near, start + 1, Block::specials) {
        Some(at) if bytes[at] == b'"' => Some((at + 1, true)),
        found => Some((rest_of_string(bytes, found.unwrap_or(near.len()))?, false)),
    }
}

#[inline(never)]
fn rest_of_string(bytes: &[u8], at: usize) -> Option<usize> {
    Some(closing_quote(bytes, at)? + 1)
}

/// Like [`string`], but `None` where a line break would end the event first.
#[allow(clippy::inline_always, reason = "a call costs as much as a short string does")]
#[inline(always)]
pub fn string_on_one_line(bytes: &[u8], start: usize) -> Option<(usize, bool)> {
    let at = find(bytes, start + 1, Block::specials)?;
    if bytes[at] == b'"' { Some((at + 1, true)) } else { Some((rest_on_one_line(bytes, at)?, false)) }
}

#[inline(never)]
fn rest_on_one_line(bytes: &[u8], mut at: usize) -> Option<usize> {
    loop {
        at = find(bytes, at, |block| block.any_of(*b"\"\\\n\r"))?;
        match bytes[at..] {
            [b'"', ..] => return Some(at + 1),
            [b'\\', b' '..=0xFF, ..] => at += 2,
            _ => return None,
        }
    }
}

/// The end of a number or a word such as `null`.
#[inline]
pub fn scalar(bytes: &[u8], start: usize) -> Option<usize> {
    let rest = &bytes[start..];
    if !matches!(rest.first()?, b'0'..=b'9' | b'-') {
        let words: [&[u8]; 5] = [b"null", b"true", b"false", b"NaN", b"Infinity"];
        return words.iter().find(|word| rest.starts_with(word)).map(|word| start + word.len());
    }
    if rest.starts_with(b"-Inf") {
        return scalar(bytes, start + 1);
    }
    let is_numeric = |byte: &&u8| matches!(byte, b'0'..=b'9' | b'.' | b'-' | b'+' | b'e' | b'E');
    Some(start + rest.iter().take_while(is_numeric).count())
}

/// The end of an array or object, of which only brackets and strings are read, 64 bytes at a time.
pub fn container(bytes: &[u8], start: usize, is_one_line: bool) -> Option<usize> {
    let (mut depth, mut strings, mut padded) = (0usize, Strings::default(), [0; 64]);
    for (chunk, at) in bytes[start..].chunks(64).zip((start..).step_by(64)) {
        let whole = chunk.first_chunk().unwrap_or_else(|| {
            padded[..chunk.len()].copy_from_slice(chunk);
            &padded
        });
        let outside = !strings.read(positions(whole, [b'"']), positions(whole, [b'\\']));
        let line_end = if is_one_line { positions(whole, *b"\n\r").trailing_zeros() } else { 64 };
        let mut brackets = positions(whole, *b"[]{}") & outside;
        while brackets.trailing_zeros() < line_end {
            let offset = brackets.trailing_zeros() as usize;
            depth = if matches!(whole[offset], b'[' | b'{') { depth + 1 } else { depth - 1 };
            if depth == 0 {
                return Some(at + offset + 1);
            }
            brackets &= brackets - 1;
        }
        if line_end < 64 {
            break;
        }
    }
    None
}

/// One bit for each byte, set if it is `wanted`.
#[inline]
fn positions<const N: usize>(bytes: &[u8; 64], wanted: [u8; N]) -> u64 {
    in_block(bytes, |bytes| any_of(bytes, wanted))
}

/// What one run of 64 bytes leaves to the next.
#[derive(Default)]
struct Strings {
    is_open: bool,
    is_escaping: bool,
}

impl Strings {
    /// Takes the positions of a run's quotes and backslashes, and returns those that lie in strings.
    #[inline]
    fn read(&mut self, mut quotes: u64, mut backslashes: u64) -> u64 {
        let mut escaped = u64::from(std::mem::take(&mut self.is_escaping));
        loop {
            (quotes, backslashes) = (quotes & !escaped, backslashes & !escaped);
            if backslashes == 0 {
                break;
            }
            let first = backslashes & backslashes.wrapping_neg();
            (escaped, backslashes, self.is_escaping) = (first << 1, backslashes ^ first, first >> 63 == 1);
        }
        // A byte is in a string if an odd number of quotes stand before it.
        let parity = [1, 2, 4, 8, 16, 32].iter().fold(quotes, |bits, shift| bits ^ bits << shift);
        let inside = if self.is_open { !parity } else { parity };
        self.is_open = inside >> 63 == 1;
        inside
    }
}

#[inline]
pub fn value_on_one_line(bytes: &[u8], start: usize) -> Option<usize> {
    match bytes.get(start)? {
        b'"' => Some(string_on_one_line(bytes, start)?.0),
        b'[' | b'{' => container(bytes, start, true),
        _ => scalar(bytes, start),
    }
}

/// The first position from `at` on that is not whitespace.
#[inline]
pub fn spaces(bytes: &[u8], mut at: usize) -> usize {
    while let Some(b' ' | b'\n' | b'\r' | b'\t') = bytes.get(at) {
        at += 1;
    }
    at
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_ends_in_the_same_place_wherever_the_blocks_fall() {
        for tricky in ["", "]", "é", r#"\""#, r"\\", r#"\\\"}"#, r"\\\\"] {
            for (length, following) in (0..200).flat_map(|length| [(length, 0), (length, 3), (length, 70)]) {
                let text = format!(r#""{}{tricky}""#, "a".repeat(length));
                for value in [text.clone(), format!("{{{text}:[{{}},{text}]}}")] {
                    let source = format!(":{value}{}", "\"]\n".repeat(following));
                    let (bytes, end) = (source.as_bytes(), Some(1 + value.len()));
                    let on_any_lines = |bytes| {
                        if value == text {
                            string(bytes, 1).map(|(end, _)| end)
                        } else {
                            container(bytes, 1, false)
                        }
                    };
                    assert_eq!((on_any_lines(bytes), value_on_one_line(bytes, 1)), (end, end), "{source}");
                    let cut = &bytes[..value.len()];
                    assert_eq!((on_any_lines(cut), value_on_one_line(cut, 1)), (None, None), "{source}");
                    let broken = [cut, b"\n", &bytes[value.len()..]].concat();
                    assert_eq!(value_on_one_line(&broken, 1), None, "{source}");
                }
            }
        }
    }
}
