//! Numbers and constants.

use std::borrow::Cow;

/// The JSON of a number or a constant in JSON's or Python's spelling. Digits are kept, whatever their count.
pub fn scalar(word: &[u8]) -> Option<Cow<'_, [u8]>> {
    match word {
        b"true" | b"True" => return Some(Cow::Borrowed(b"true")),
        b"false" | b"False" => return Some(Cow::Borrowed(b"false")),
        b"null" | b"None" => return Some(Cow::Borrowed(b"null")),
        _ if is_json_number(word) => return Some(Cow::Borrowed(word)),
        _ => {}
    }
    let digit_at = |at: usize| word.get(at).is_some_and(u8::is_ascii_digit);
    let mut number = Vec::with_capacity(word.len() + 1);
    for (at, &byte) in word.iter().enumerate() {
        match (byte, digit_at(at.wrapping_sub(1)), digit_at(at + 1)) {
            (b'+', _, true) if at == 0 => {}
            (b'_', true, true) => {}
            (b'.', false, true) => number.extend(b"0."),
            (b'.', true, false) => number.extend(b".0"),
            _ => number.push(byte),
        }
    }
    is_json_number(&number).then_some(Cow::Owned(number))
}

/// How much of an unfinished word [`scalar`] will keep, whatever follows: of `12.5e`, the `12.5`.
pub fn settled_prefix(word: &[u8]) -> usize {
    let digits = |at: usize| at + word[at..].iter().take_while(|byte| byte.is_ascii_digit()).count();
    let sign = usize::from(word.starts_with(b"-"));
    match (word.first(), digits(sign)) {
        (Some(b't' | b'f' | b'n'), _) => word.len(),
        (_, point) if point > sign && word.get(point) == Some(&b'.') => digits(point + 1),
        (_, end) => end,
    }
}

fn is_json_number(word: &[u8]) -> bool {
    matches!(word.first(), Some(b'-' | b'0'..=b'9'))
        && serde_json::from_slice::<serde::de::IgnoredAny>(word).is_ok()
}
