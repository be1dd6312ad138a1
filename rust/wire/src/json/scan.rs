//! Finds where a value ends. Each function takes the position of the value's first byte.

const ONES: u64 = u64::from_ne_bytes([1; 8]);
/// Past this many bytes, `memchr` is worth its call.
const SHORT_STRING: usize = 48;

/// The end of a string, and whether it is surely plain: printable ASCII with no escape.
#[allow(clippy::inline_always, reason = "a call costs as much as a short string does")]
#[inline(always)]
pub fn string(bytes: &[u8], start: usize) -> Option<(usize, bool)> {
    let inside = &bytes[start + 1..];
    // Most keys and deltas end within two words.
    if let Some(words) = inside.first_chunk::<16>() {
        let ([low, high], _) = words.as_chunks() else { return None };
        let found = u128::from(specials(u64::from_le_bytes(*low)))
            | u128::from(specials(u64::from_le_bytes(*high))) << 64;
        let length = found.trailing_zeros() as usize / 8;
        if words.get(length) == Some(&b'"') {
            return Some((start + length + 2, true));
        }
    }
    longer_string(bytes, start)
}

#[inline(never)]
fn longer_string(bytes: &[u8], start: usize) -> Option<(usize, bool)> {
    let inside = &bytes[start + 1..];
    let at = start + 1 + plain_len(&inside[..inside.len().min(SHORT_STRING)]);
    if *bytes.get(at)? == b'"' { Some((at + 1, true)) } else { Some((rest_of_string(bytes, at)?, false)) }
}

/// How many plain bytes open `bytes`.
#[inline]
pub fn plain_len(bytes: &[u8]) -> usize {
    let (words, rest) = bytes.as_chunks();
    for (position, word) in words.iter().enumerate() {
        let found = specials(u64::from_le_bytes(*word));
        if found != 0 {
            return position * 8 + found.trailing_zeros() as usize / 8;
        }
    }
    words.len() * 8 + rest.iter().take_while(|byte| !matches!(byte, b'"' | b'\\' | ..0x20 | 0x80..)).count()
}

/// The lowest bit that is set marks the first quote, backslash, control byte or non-ASCII byte.
#[inline]
fn specials(word: u64) -> u64 {
    let (quotes, backslashes) = (word ^ (ONES * u64::from(b'"')), word ^ (ONES * u64::from(b'\\')));
    (quotes.wrapping_sub(ONES) | backslashes.wrapping_sub(ONES) | word.wrapping_sub(ONES * 0x20) | word)
        & (ONES * 0x80)
}

fn rest_of_string(bytes: &[u8], mut at: usize) -> Option<usize> {
    // A delta with an escape or an accent usually ends within a few bytes.
    for _ in 0..12 {
        match bytes.get(at)? {
            b'"' => return Some(at + 1),
            b'\\' => at += 2,
            _ => at += 1,
        }
    }
    let is_escaped = |quote: usize| bytes[..quote].iter().rev().take_while(|&&b| b == b'\\').count() % 2 == 1;
    let mut quotes = memchr::memchr_iter(b'"', bytes.get(at..)?).map(|found| at + found);
    quotes.find(|&quote| !is_escaped(quote)).map(|quote| quote + 1)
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

/// The end of an array or object, of which only brackets and strings are read.
pub fn container(bytes: &[u8], mut at: usize, is_one_line: bool) -> Option<usize> {
    let mut depth = 0usize;
    loop {
        match bytes.get(at)? {
            b'"' if is_one_line => at = string_on_one_line(bytes, at)?.0 - 1,
            b'"' => at = string(bytes, at)?.0 - 1,
            b'[' | b'{' => depth += 1,
            b']' | b'}' if depth == 1 => return Some(at + 1),
            b']' | b'}' => depth -= 1,
            b'\n' | b'\r' if is_one_line => return None,
            _ => {}
        }
        at += 1;
    }
}

/// Like [`string`], but `None` where a line break would end the event first.
#[allow(clippy::inline_always, reason = "a call costs as much as a short string does")]
#[inline(always)]
pub fn string_on_one_line(bytes: &[u8], start: usize) -> Option<(usize, bool)> {
    let (end, is_plain) = string(bytes, start)?;
    let is_broken = || bytes[start..end].iter().any(|&byte| byte < 0x20);
    (is_plain || !is_broken()).then_some((end, is_plain))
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
