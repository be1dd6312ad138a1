//! The small pattern language that markers and call heads are spelled in.
//!
//! | spelling | matches |
//! |---|---|
//! | a space | any whitespace, or none |
//! | `{{` | an opening brace |
//! | `{name}`, `{id}` | a tool's name, or a call id that holds one; captured |
//! | `{key}`, `{attr}` | a key up to the next angle bracket, or up to the next quote; captured |
//! | `{kind}` | the word that gives a value's type; captured |
//! | `{word}` | letters, digits, `_` and `-`, or nothing |
//! | `{eol}`, `{glued}` | nothing, before a line's end or before anything but a space or punctuation |
//! | `{other}`, `{other?}` | a spelling of that entry of [`FRAGMENTS`]; with `?`, or nothing |
//!
//! Choice is ordered and never backtracks, and every repetition is bounded, so a match is cheap to
//! retry when more text arrives.

use std::ops::Range;

use super::dialects::FRAGMENTS;
use crate::scan::{LOOKAHEAD, is_name_byte, skip_some_space};

/// The alternative spellings of one pattern, in the order they are tried.
pub type Spellings = &'static [&'static str];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Match<T> {
    Yes(T),
    /// The text ends before the pattern is decided.
    Cut,
    No,
}

impl<T> Match<T> {
    #[inline]
    pub fn and_then<U>(self, next: impl FnOnce(T) -> Match<U>) -> Match<U> {
        match self {
            Self::Yes(value) => next(value),
            Self::Cut => Match::Cut,
            Self::No => Match::No,
        }
    }
}

#[derive(Debug, Clone, Default)]
pub struct Captures {
    /// The tool's name or the parameter's key.
    pub name: Range<usize>,
    pub is_id: bool,
    pub kind: Range<usize>,
}

#[derive(Debug)]
pub struct Pattern(Vec<Op>);

#[derive(Debug)]
enum Op {
    Literal(Vec<u8>),
    Space,
    Choice(Vec<Pattern>),
    Run(Run),
    LineEnd,
    Glued,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Run {
    Name,
    Id,
    Key,
    Attr,
    Kind,
    Word,
}

impl Pattern {
    pub fn new(spellings: &[&str]) -> Self {
        match spellings {
            [only] => Self::parse(only),
            _ => Self(vec![Op::Choice(spellings.iter().map(|spelling| Self::parse(spelling)).collect())]),
        }
    }

    fn parse(mut spelling: &str) -> Self {
        let mut ops = Vec::new();
        while !spelling.is_empty() {
            let (op, rest) = if let Some(rest) = spelling.strip_prefix(' ') {
                (Op::Space, rest)
            } else if let Some(rest) = spelling.strip_prefix("{{") {
                (Op::Literal(vec![b'{']), rest)
            } else if let Some(rest) = spelling.strip_prefix('{') {
                let (name, rest) = rest.split_once('}').expect("a placeholder is closed");
                (Op::named(name), rest)
            } else {
                let (literal, rest) = spelling.split_at(spelling.find([' ', '{']).unwrap_or(spelling.len()));
                (Op::Literal(literal.into()), rest)
            };
            ops.push(op);
            spelling = rest;
        }
        Self(ops)
    }

    /// Where a match that starts at `at` ends. Unless `last`, more text may follow `text`.
    #[inline]
    pub fn end(&self, text: &[u8], at: usize, last: bool) -> Match<usize> {
        self.capture(text, at, last, &mut Captures::default())
    }

    #[inline]
    pub fn capture(&self, text: &[u8], at: usize, last: bool, captures: &mut Captures) -> Match<usize> {
        let mut matcher = Matcher { text, captures, hit_end: false };
        match matcher.sequence(self, at) {
            Some(end) if last || !matcher.hit_end => Match::Yes(end),
            _ if matcher.hit_end => Match::Cut,
            _ => Match::No,
        }
    }

    /// Literal texts, one of which starts every match.
    pub fn prefixes(&self) -> Vec<Vec<u8>> {
        let (mut finished, mut growing) = (Vec::new(), vec![Vec::new()]);
        self.grow(&mut finished, &mut growing);
        finished.append(&mut growing);
        finished
    }

    fn grow(&self, finished: &mut Vec<Vec<u8>>, growing: &mut Vec<Vec<u8>>) {
        const ENOUGH: usize = 16;
        for op in &self.0 {
            match op {
                Op::Literal(literal) => growing.iter_mut().for_each(|prefix| prefix.extend(literal)),
                Op::Space => {
                    for prefix in growing.iter() {
                        finished.extend(b" \t\r\n".map(|space| [prefix, &[space][..]].concat()));
                    }
                }
                Op::Choice(choices) if growing.iter().any(|prefix| prefix.len() < ENOUGH) => {
                    let stems = std::mem::take(growing);
                    for choice in choices {
                        let mut branch = stems.clone();
                        choice.grow(finished, &mut branch);
                        growing.append(&mut branch);
                    }
                }
                _ => finished.append(growing),
            }
        }
    }
}

impl Op {
    fn named(name: &str) -> Self {
        match name {
            "name" => Self::Run(Run::Name),
            "id" => Self::Run(Run::Id),
            "key" => Self::Run(Run::Key),
            "attr" => Self::Run(Run::Attr),
            "kind" => Self::Run(Run::Kind),
            "word" => Self::Run(Run::Word),
            "eol" => Self::LineEnd,
            "glued" => Self::Glued,
            _ => {
                let stem = name.trim_end_matches('?');
                let (_, spellings) =
                    FRAGMENTS.iter().find(|(known, _)| *known == stem).expect("a known fragment");
                let nothing = (stem != name).then_some(&"");
                Self::Choice(
                    spellings.iter().chain(nothing).map(|spelling| Pattern::parse(spelling)).collect(),
                )
            }
        }
    }
}

struct Matcher<'a> {
    text: &'a [u8],
    captures: &'a mut Captures,
    /// Some step needed a byte past the end, so more text could change the result.
    hit_end: bool,
}

impl Matcher<'_> {
    /// Most patterns are one literal, or fail at their first byte.
    #[inline]
    fn sequence(&mut self, pattern: &Pattern, at: usize) -> Option<usize> {
        match &pattern.0[..] {
            [] => Some(at),
            [Op::Literal(only)] => self.literal(only, at),
            [Op::Literal(first), rest @ ..] => self.literal(first, at).and_then(|at| self.run(rest, at)),
            ops => self.run(ops, at),
        }
    }

    fn run(&mut self, ops: &[Op], mut at: usize) -> Option<usize> {
        for op in ops {
            at = match op {
                Op::Literal(literal) => self.literal(literal, at)?,
                Op::Space if self.text.get(at).is_some_and(|&byte| byte > b' ') => at,
                Op::Space => self.touch(skip_some_space(self.text, at)),
                Op::Choice(choices) => choices.iter().find_map(|choice| self.sequence(choice, at))?,
                Op::Run(run) => self.word(*run, at)?,
                Op::LineEnd => {
                    let end = self.repeat(at, |byte| matches!(byte, b' ' | b'\t'));
                    matches!(self.text.get(end), None | Some(b'\r' | b'\n')).then_some(at)?
                }
                Op::Glued => self
                    .text
                    .get(self.touch(at))
                    .is_none_or(|byte| !b" ,.;:)".contains(byte))
                    .then_some(at)?,
            };
        }
        Some(at)
    }

    #[inline]
    fn touch(&mut self, at: usize) -> usize {
        self.hit_end |= at == self.text.len();
        at
    }

    #[inline]
    fn literal(&mut self, literal: &[u8], at: usize) -> Option<usize> {
        let rest = &self.text[at..];
        if rest.first().is_some_and(|&byte| byte != literal[0]) {
            return None;
        }
        if rest.len() < literal.len() {
            self.hit_end |= literal.starts_with(rest);
            return None;
        }
        is_same(&rest[..literal.len()], literal).then_some(at + literal.len())
    }

    #[inline]
    fn repeat(&mut self, at: usize, accepts: impl Fn(u8) -> bool) -> usize {
        let length = self.text[at..].iter().take(LOOKAHEAD).take_while(|&&byte| accepts(byte)).count();
        self.touch(at + length)
    }

    fn word(&mut self, run: Run, at: usize) -> Option<usize> {
        let end = match run {
            Run::Name | Run::Id if matches!(self.text.get(at), Some(b'-' | b'.' | b':' | b'/')) => at,
            Run::Name | Run::Id => self.repeat(at, is_name_byte),
            Run::Key => self.repeat(at, |byte| !matches!(byte, b'<' | b'>' | b'\r' | b'\n')),
            Run::Attr => self.repeat(at, |byte| !matches!(byte, b'"' | b'\r' | b'\n')),
            Run::Kind | Run::Word => {
                self.repeat(at, |byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-'))
            }
        };
        match run {
            Run::Word => {}
            _ if end == at => return None,
            Run::Kind => self.captures.kind = at..end,
            _ => (self.captures.name, self.captures.is_id) = (at..end, run == Run::Id),
        }
        Some(end)
    }
}

/// Compares two short texts of one length, without the call that `==` makes.
#[inline]
fn is_same(a: &[u8], b: &[u8]) -> bool {
    match (a.last_chunk::<8>(), b.last_chunk()) {
        (Some(a_end), Some(b_end)) => a_end == b_end && a.as_chunks::<8>().0.iter().eq(b.as_chunks::<8>().0),
        _ => a.iter().eq(b),
    }
}
