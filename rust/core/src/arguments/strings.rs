//! Strings: reading them in each notation, and writing them as JSON.

use std::borrow::Cow;

use wide::u8x16;

use super::notation::Notation;
use super::rewrite::Rewrite;
use super::step::Step;
use crate::hits::{BLOCK, Hits, any_of, copy_rewriting, in_block};
use crate::scan::Stops;

/// The tokens that stand around a string in [`Notation::Pairs`].
const STRING_TOKENS: [&str; 2] = ["<|\"|>", "<escape>"];

pub enum Quoted {
    Yes(StringReader),
    Undecided,
    No,
}

#[derive(Debug, Clone, Copy)]
pub struct StringReader {
    delimiter: &'static [u8],
    escapes: Escapes,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Escapes {
    Json,
    Python,
    /// Python's raw strings: a backslash is data, but the quote behind one does not end the string.
    Raw,
    None,
}

impl StringReader {
    /// Moves `at` past the opening quote, if there is one.
    #[inline]
    pub fn open(
        notation: Notation,
        text: &[u8],
        at: &mut usize,
        last: bool,
        rewrite: &mut Rewrite,
    ) -> Quoted {
        let rest = &text[*at..];
        let (prefix, delimiter, escapes): (_, &'static [u8], _) = match (notation, rest) {
            (Notation::Pairs | Notation::BarePairs, [b'<', ..]) => {
                let mut tokens = STRING_TOKENS.iter().map(|token| token.as_bytes());
                match tokens.find(|token| rest.starts_with(token) || token.starts_with(rest)) {
                    Some(token) if token.len() <= rest.len() => (0, token, Escapes::None),
                    Some(_) => return Quoted::Undecided,
                    None => return Quoted::No,
                }
            }
            (Notation::Keywords, _) => {
                let prefix = usize::from(rest[0] == b'r');
                let delimiter: &[u8] = match &rest[prefix..] {
                    [b'"', b'"', b'"', ..] => b"\"\"\"",
                    [b'\'', b'\'', b'\'', ..] => b"'''",
                    [] | b"\"" | b"\"\"" | b"'" | b"''" if !last => return Quoted::Undecided,
                    [b'"', ..] => b"\"",
                    [b'\'', ..] => b"'",
                    _ => return Quoted::No,
                };
                (prefix, delimiter, if prefix == 0 { Escapes::Python } else { Escapes::Raw })
            }
            (_, [b'"', ..]) => (0, b"\"", Escapes::Json),
            (_, [b'\'', ..]) => (0, b"'", Escapes::Python),
            _ => return Quoted::No,
        };
        let end = *at + prefix + delimiter.len();
        if prefix > 0 || delimiter != b"\"" {
            rewrite.replace(text, *at..end).push(b'"');
        }
        *at = end;
        Quoted::Yes(Self { delimiter, escapes })
    }

    /// The only bytes that can end the string.
    pub fn stops(self) -> Stops {
        if self.escapes == Escapes::None { Stops::CLOSER } else { Stops::QUOTE }
    }

    pub fn is_json(self) -> bool {
        self.escapes == Escapes::Json
    }

    /// How much of the unfinished escape `rest` stays as it is: `\u00` is never repaired, but `\` may be.
    pub fn settled_escape(self, rest: &[u8]) -> usize {
        let digits = rest.strip_prefix(b"\\u").filter(|_| self.is_json());
        digits.map_or(0, |digits| 2 + digits.iter().take_while(|byte| byte.is_ascii_hexdigit()).count())
    }

    /// Reads up to and including the closing quote.
    #[inline]
    pub fn read(self, text: &[u8], at: &mut usize, rewrite: &mut Rewrite) -> Step {
        let mut specials = specials(text, self.delimiter[0]);
        while let Some(found) = specials.next_from(*at) {
            *at = found;
            let rest = &text[found..];
            match rest {
                [b'\\', b'"' | b'\\' | b'n' | b't' | b'r', ..] if self.escapes == Escapes::Json => *at += 2,
                [b'"', ..] if self.delimiter == b"\"" => {
                    *at += 1;
                    return Step::Done(*at);
                }
                [b'\\', ..] if self.escapes != Escapes::None => match self.escape(text, found, rewrite) {
                    Step::Done(end) => *at = end,
                    step => return step,
                },
                _ if rest.starts_with(self.delimiter) => {
                    *at += self.delimiter.len();
                    rewrite.replace(text, found..*at).push(b'"');
                    return Step::Done(*at);
                }
                _ if self.delimiter.starts_with(rest) => return Step::More,
                _ => {
                    *at += 1;
                    push_escaped(rewrite.replace(text, found..*at), rest[0]);
                }
            }
        }
        *at = text.len();
        Step::More
    }

    fn escape(self, text: &[u8], at: usize, rewrite: &mut Rewrite) -> Step {
        let Some(&letter) = text.get(at + 1) else { return Step::More };
        let (digits, radix) = match (self.escapes, letter) {
            (Escapes::Json | Escapes::Python, b'"' | b'\\' | b'b' | b'f' | b'n' | b'r' | b't')
            | (Escapes::Json, b'/') => {
                return Step::Done(at + 2);
            }
            (Escapes::Json | Escapes::Python, b'u') => (at + 2..at + 6, 16),
            (Escapes::Python, b'x') => (at + 2..at + 4, 16),
            (Escapes::Python, b'U') => (at + 2..at + 10, 16),
            (Escapes::Python, b'0'..=b'7') => {
                let count =
                    text[at + 1..].iter().take(3).take_while(|byte| matches!(byte, b'0'..=b'7')).count();
                if at + 1 + count == text.len() {
                    return Step::More;
                }
                (at + 1..at + 1 + count, 8)
            }
            (escapes, _) => {
                let (length, data): (_, &[u8]) = match (escapes, letter) {
                    (Escapes::Raw, b'"' | b'\'' | b'\\') => (2, &text[at..at + 2]),
                    (_, b'\'') => (2, b"'"),
                    // In `C:\new\Users`, is `\n` a line break? An unknown escape leaves JSON two readings.
                    (Escapes::Json, _) | (Escapes::Python, b'N') => return Step::Bad(at),
                    (Escapes::Python, b'\n') => (2, b""),
                    (Escapes::Python, b'a') => (2, b"\x07"),
                    (Escapes::Python, b'v') => (2, b"\x0B"),
                    _ => (1, b"\\"),
                };
                let json = rewrite.replace(text, at..at + length);
                for &byte in data {
                    push_escaped(json, byte);
                }
                return Step::Done(at + length);
            }
        };
        let Some(number) = text.get(digits.clone()) else { return Step::More };
        let code =
            number.iter().try_fold(0, |code, &digit| Some(code * radix + char::from(digit).to_digit(radix)?));
        match (letter, code.map(char::from_u32)) {
            (b'u', Some(_)) => {}
            (_, Some(Some(character))) => {
                let json = rewrite.replace(text, at..digits.end);
                character.encode_utf8(&mut [0; 4]).bytes().for_each(|byte| push_escaped(json, byte));
            }
            _ => return Step::Bad(at),
        }
        Step::Done(digits.end)
    }
}

/// The bytes that JSON must escape, and one more.
#[inline]
fn specials(text: &[u8], extra: u8) -> Hits<'_, impl Fn(u8x16) -> u8x16> {
    Hits::new(text, move |bytes| must_be_escaped(bytes) | any_of(bytes, [extra]))
}

#[inline]
pub fn must_be_escaped(bytes: u8x16) -> u8x16 {
    any_of(bytes, *b"\"\\") | bytes.min(u8x16::splat(0x1F)).simd_eq(bytes)
}

/// The escape of two bytes that JSON has for a byte.
#[inline]
pub fn short_escape([byte]: [u8; 1]) -> Option<[u8; 2]> {
    static LETTERS: [u8; 256] = {
        let mut letters = [0; _];
        (letters[b'"' as usize], letters[b'\\' as usize]) = (b'"', b'\\');
        (letters[b'\n' as usize], letters[b'\r' as usize], letters[b'\t' as usize]) = (b'n', b'r', b't');
        letters
    };
    let letter = LETTERS[usize::from(byte)];
    (letter != 0).then_some([b'\\', letter])
}

#[inline]
fn push_escaped(json: &mut Vec<u8>, byte: u8) {
    match short_escape([byte]) {
        Some(escape) => json.extend(escape),
        None if byte < 0x20 => json.extend(format!("\\u{byte:04x}").bytes()),
        None => json.push(byte),
    }
}

/// Appends `text` as a JSON string. Lone surrogates pass, which `serde_json` would not allow.
pub fn push_json_string(json: &mut Vec<u8>, text: &[u8]) {
    json.reserve(text.len() + text.len() / 8 + 8);
    json.push(b'"');
    copy_rewriting(text, json, must_be_escaped, short_escape, |rest, json| {
        push_escaped(json, rest[0]);
        &rest[1..]
    });
    json.push(b'"');
}

/// The text of a JSON string, lone surrogates included.
pub fn decode_json_string(json: &[u8]) -> Option<Cow<'_, [u8]>> {
    let mut reader = serde_json::Deserializer::from_slice(json);
    serde_bytes::deserialize(&mut reader).ok().filter(|_| reader.end().is_ok())
}

/// Whether `text` can stand in a JSON string as it is.
#[inline]
pub fn needs_no_escape(text: &[u8]) -> bool {
    text.iter().all(|&byte| byte >= b' ' && byte != b'"' && byte != b'\\')
}

/// The first quote from `at` on that no backslash escapes. `at` is inside a JSON string.
#[inline]
pub fn closing_quote(json: &[u8], mut at: usize) -> Option<usize> {
    let is_closing =
        |&quote: &usize| json[..quote].iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 0;
    let mut quotes = Hits::new(json, |bytes| any_of(bytes, *b"\""));
    loop {
        let quote = quotes.next_from(at)?;
        if is_closing(&quote) {
            return Some(quote);
        }
        at = quote + 1 + length_without_closing_quote(&json[quote + 1..]);
    }
}

/// How far each quote has a lone backslash before it, in whole blocks. `text` starts outside an escape.
fn length_without_closing_quote(text: &[u8]) -> usize {
    let mut last_backslashes = 0;
    let is_passed = |block: &&[u8; BLOCK]| {
        let [quotes, backslashes] = [b'"', b'\\'].map(|byte| in_block(block, |bytes| any_of(bytes, [byte])));
        let behind = |distance: usize| backslashes << distance | last_backslashes >> (BLOCK - distance);
        let escaped = behind(1) & !behind(2);
        last_backslashes = backslashes;
        quotes & !escaped == 0
    };
    BLOCK * text.as_chunks().0.iter().take_while(is_passed).count()
}
