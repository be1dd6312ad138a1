//! The bytes around the delta of the last parsed event, so that the next one needs no parsing.
//!
//! A frame that equals a parsed one except in its delta and in fields that no API module reads has the
//! same meaning. Each hole accepts only one valid JSON token on one line, so a match is a whole frame.

use std::borrow::Cow;
use std::ops::Range;

use llm_hygiene_core::decode_json_string;

use crate::json::{Node, Object};

/// Top-level fields that differ from one delta to the next.
const VARYING_FIELDS: [&str; 2] = ["sequence_number", "obfuscation"];
const MAX_FRAME_BYTES: usize = 4096;

/// An event whose repeats, with another delta, need nothing from their API module.
#[derive(Clone, Copy)]
pub enum Repeatable<'a> {
    /// Answer text, which goes through the engine.
    Text(Node<'a>),
    /// Native reasoning or arguments, which pass.
    Opaque(Node<'a>),
}

#[derive(Clone, Copy, PartialEq)]
enum Hole {
    Text,
    String,
    Digits,
}

#[derive(Default)]
pub struct Shape {
    frame: Vec<u8>,
    /// Each hole, with the fixed part of `frame` before it. Empty when there is no shape.
    holes: Vec<(Range<usize>, Hole)>,
    tail_start: usize,
}

pub struct Match<'a> {
    pub len: usize,
    /// Where the text's string literal lies.
    pub literal: Range<usize>,
    pub text: Cow<'a, [u8]>,
}

impl Shape {
    pub fn forget(&mut self) {
        self.holes.clear();
    }

    pub fn learn(&mut self, frame: &[u8], event: &Object, repeatable: Repeatable) {
        let (delta, hole) = match repeatable {
            Repeatable::Text(delta) => (delta, Hole::Text),
            Repeatable::Opaque(delta) => (delta, Hole::String),
        };
        // Data that was joined or repaired is no slice of the frame.
        let Some(range) = delta.range_in(frame) else { return };
        if !delta.is_string() || frame.len() - range.len() > MAX_FRAME_BYTES {
            return;
        }
        self.holes.push((range, hole));
        self.holes.extend(VARYING_FIELDS.into_iter().filter_map(|key| {
            let value = event.get(key);
            let hole =
                if value.is_string() { Hole::String } else { value.number().and(Some(Hole::Digits))? };
            Some((value.range_in(frame)?, hole))
        }));
        self.holes.sort_by_key(|(range, _)| range.start);

        self.frame.clear();
        let mut copied = 0;
        for (range, _) in &mut self.holes {
            let start = self.frame.len();
            self.frame.extend_from_slice(&frame[copied..range.start]);
            copied = range.end;
            *range = start..self.frame.len();
        }
        self.tail_start = self.frame.len();
        self.frame.extend_from_slice(&frame[copied..]);
    }

    /// Matches the frame that opens `bytes`.
    #[inline]
    pub fn find<'a>(&self, bytes: &'a [u8]) -> Option<Match<'a>> {
        if self.holes.is_empty() {
            return None;
        }
        let (mut rest, mut literal, mut text) = (bytes, 0..0, Cow::default());
        for (fixed, hole) in &self.holes {
            rest = rest.strip_prefix(&self.frame[fixed.clone()])?;
            let len = if *hole == Hole::Digits {
                rest.iter().position(|byte| !byte.is_ascii_digit()).filter(|&len| len > 0)?
            } else {
                let (len, value) = string(rest)?;
                if *hole == Hole::Text {
                    let start = bytes.len() - rest.len();
                    (literal, text) = (start..start + len, value);
                }
                len
            };
            rest = &rest[len..];
        }
        rest = rest.strip_prefix(&self.frame[self.tail_start..])?;
        Some(Match { len: bytes.len() - rest.len(), literal, text })
    }
}

/// The length and value of the string literal that opens `bytes`.
#[inline]
fn string(bytes: &[u8]) -> Option<(usize, Cow<'_, [u8]>)> {
    let inside = bytes.strip_prefix(b"\"")?;
    let plain = inside.iter().position(|&byte| matches!(byte, b'"' | b'\\' | ..0x20 | 0x80..))?;
    if inside[plain] == b'"' {
        return Some((plain + 2, inside[..plain].into()));
    }
    let (mut len, mut escaped) = (plain, false);
    loop {
        match inside.get(len)? {
            b'"' => break,
            b'\\' => (len, escaped) = (len + 2, true),
            ..0x20 => return None,
            _ => len += 1,
        }
    }
    str::from_utf8(&inside[plain..len]).ok()?;
    Some((len + 2, if escaped { decode_json_string(&bytes[..len + 2])? } else { inside[..len].into() }))
}
