//! Matches a [`Pattern`], with three answers: yes, no, or the text ends too soon.

use std::ops::Range;

use super::pattern::{Next, Op, Pattern, Run};
use super::vendor::{self, Vendor};
use crate::scan::{LOOKAHEAD, first_char, is_name_byte, skip_some_space};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Match<T> {
    Yes(T),
    /// The text ends before this is decided.
    Partial,
    No,
}

impl<T> Match<T> {
    #[inline]
    pub fn and_then<U>(self, next: impl FnOnce(T) -> Match<U>) -> Match<U> {
        match self {
            Self::Yes(value) => next(value),
            Self::Partial => Match::Partial,
            Self::No => Match::No,
        }
    }

    #[inline]
    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> Match<U> {
        self.and_then(|value| Match::Yes(convert(value)))
    }

    #[inline]
    pub fn or_else(self, other: impl FnOnce() -> Self) -> Self {
        if matches!(self, Self::No) { other() } else { self }
    }

    /// The answer, or `None` while it takes more text.
    #[allow(clippy::option_option)]
    #[inline]
    pub fn ready(self) -> Option<Option<T>> {
        match self {
            Self::Yes(value) => Some(Some(value)),
            Self::Partial => None,
            Self::No => Some(None),
        }
    }

    /// Once the text is `last`, what was undecided is no match.
    #[inline]
    pub fn decided(self, last: bool) -> Self {
        if last && matches!(self, Self::Partial) { Self::No } else { self }
    }
}

impl<T> From<Option<T>> for Match<T> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::No, Self::Yes)
    }
}

#[derive(Debug, Clone, Default)]
pub struct Captures {
    /// The tool's name or the parameter's key.
    pub name: Range<usize>,
    pub is_id: bool,
    pub kind: Range<usize>,
    pub vendor: Vendor,
}

impl Pattern {
    /// Where a match that starts at `at` ends. Unless `last`, more text may follow `text`.
    #[inline]
    pub fn end(&self, text: &[u8], at: usize, last: bool) -> Match<usize> {
        self.capture(text, at, last, &mut Captures::default())
    }

    #[inline]
    pub fn capture(&self, text: &[u8], at: usize, last: bool, captures: &mut Captures) -> Match<usize> {
        let mut matcher = Matcher { text, last, captures, hit_end: false };
        match matcher.sequence(self, at) {
            Some(end) if last || !matcher.hit_end => Match::Yes(end),
            _ if matcher.hit_end => Match::Partial,
            _ => Match::No,
        }
    }
}

struct Matcher<'a> {
    text: &'a [u8],
    last: bool,
    captures: &'a mut Captures,
    /// Some step needed a byte past the end, so more text could change the result.
    hit_end: bool,
}

impl Matcher<'_> {
    /// Most patterns are one literal, or fail at their first byte.
    #[inline]
    fn sequence(&mut self, pattern: &Pattern, at: usize) -> Option<usize> {
        match &pattern.0[..] {
            _ if self.must_wait() => None,
            [] => Some(at),
            [Op::Literal(only)] => self.literal(only, at),
            [Op::Tags { plain, renamed }] => self.tags(plain, renamed, at),
            [Op::Literal(first), rest @ ..] => self.literal(first, at).and_then(|at| self.run(rest, at)),
            ops => self.run(ops, at),
        }
    }

    fn run(&mut self, ops: &[Op], mut at: usize) -> Option<usize> {
        let vendor = self.captures.vendor;
        for op in ops {
            let end = match op {
                Op::Literal(literal) => self.literal(literal, at),
                Op::Tags { plain, renamed } => self.tags(plain, renamed, at),
                Op::TagName(name) => self.tag_name(name, at),
                Op::Dsml => self.dsml(at),
                Op::Space if self.text.get(at).is_some_and(|&byte| byte > b' ') => Some(at),
                Op::Space => Some(self.touch(skip_some_space(self.text, at))),
                Op::Break => {
                    let end = self.touch(skip_some_space(self.text, at));
                    self.text[at..end].contains(&b'\n').then_some(end)
                }
                Op::Choice(choices) => choices.iter().find_map(|choice| self.sequence(choice, at)),
                Op::Run(run) => self.word(*run, at),
                Op::Before(next) => self.is_before(*next, at).then_some(at),
            };
            let Some(end) = end else {
                self.captures.vendor = vendor;
                return None;
            };
            at = end;
        }
        Some(at)
    }

    /// Whether the answer is [`Match::Partial`] whatever else is tried.
    #[inline]
    fn must_wait(&self) -> bool {
        self.hit_end && !self.last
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
    fn tags(&mut self, plain: &[u8], renamed: &[Op], at: usize) -> Option<usize> {
        match self.literal(plain, at) {
            Some(end) if matches!(renamed.last(), Some(Op::TagName(_))) => Some(self.suffix(end)),
            None if !self.must_wait() && self.text.get(at) == plain.first() => self.run(renamed, at),
            end => end,
        }
    }

    fn tag_name(&mut self, name: &[u8], at: usize) -> Option<usize> {
        if let Some(end) = self.literal(name, at) {
            return Some(self.suffix(end));
        }
        for start in vendor::prefix_ends(self.text, at) {
            let Some(start) = start else {
                self.hit_end |= !self.last;
                break;
            };
            let (hit_end, end) = (self.hit_end, self.literal(name, start));
            if (end.is_some() || self.hit_end != hit_end) && !vendor::may_rename(&self.text[at..start], name)
            {
                self.hit_end = hit_end;
            } else if let Some(end) = end {
                let end = self.suffix(end);
                self.captures.vendor = Vendor::named(&self.text[at..start - 1]);
                return Some(end);
            }
        }
        None
    }

    #[inline]
    fn suffix(&mut self, at: usize) -> usize {
        if self.text.get(self.touch(at)) != Some(&b':') {
            return at;
        }
        let end = self.repeat(at + 1, |byte| vendor::is_word_byte(byte) || byte == b'_');
        if !(1..=vendor::LONGEST).contains(&(end - at - 1)) {
            return at;
        }
        self.captures.vendor = Vendor::named(&self.text[at + 1..end]);
        end
    }

    fn dsml(&mut self, at: usize) -> Option<usize> {
        let end = self.repeat(at, |byte| vendor::is_word_byte(byte) || byte == b'_');
        match &self.text[at..end] {
            b"DSML" => {}
            word if (1..=vendor::LONGEST).contains(&word.len()) => self.captures.vendor = Vendor::named(word),
            _ => return None,
        }
        Some(end)
    }

    fn is_before(&mut self, next: Next, at: usize) -> bool {
        let end = match next {
            Next::LineEnd => self.repeat(at, |byte| matches!(byte, b' ' | b'\t')),
            _ => self.touch(at),
        };
        let byte = self.text.get(end);
        match next {
            Next::LineEnd => matches!(byte, None | Some(b'\r' | b'\n')),
            Next::Glued => byte.is_none_or(|byte| !b" ,.;:)".contains(byte)),
            Next::TagEnd => byte.is_some_and(|byte| b" \t\r\n>=]".contains(byte)),
            Next::Capital => {
                byte.is_some_and(|&byte| byte.is_ascii_uppercase() || byte == b'"' || !byte.is_ascii())
            }
        }
    }

    #[inline]
    fn repeat(&mut self, at: usize, accepts: impl Fn(u8) -> bool) -> usize {
        let length = self.text[at..].iter().take(LOOKAHEAD).take_while(|&&byte| accepts(byte)).count();
        self.touch(at + length)
    }

    fn field(&mut self, until: Option<char>, at: usize) -> usize {
        let mut end = at;
        while end - at < LOOKAHEAD {
            match first_char(&self.text[end..]) {
                Some((letter, length))
                    if Some(letter) != until && (letter.is_alphanumeric() || "_-.".contains(letter)) =>
                {
                    end += length;
                }
                Some(_) => break,
                None => {
                    self.hit_end = true;
                    break;
                }
            }
        }
        end
    }

    fn word(&mut self, run: Run, at: usize) -> Option<usize> {
        let end = match run {
            Run::Name(_) | Run::Id if matches!(self.text.get(at), Some(b'-' | b'.' | b':' | b'/')) => at,
            Run::Name(Some(until)) => self.repeat(at, |byte| byte != until && is_name_byte(byte)),
            // The last mark of `<use ping/>` or `[[ping: ...` is no part of the name.
            Run::Name(None) | Run::Id => {
                let end = self.repeat(at, is_name_byte);
                end - usize::from(matches!(self.text[at..end], [.., b'/' | b':']))
            }
            Run::Field(until) => self.field(until, at),
            Run::Key => self.repeat(at, |byte| !matches!(byte, b'<' | b'>' | b'\r' | b'\n')),
            Run::Attr => self.repeat(at, |byte| !matches!(byte, b'"' | b'\r' | b'\n')),
            Run::Junk => self.repeat(at, |byte| !matches!(byte, b'{' | b'\r' | b'\n')),
            Run::Rest => self.repeat(at, |byte| !matches!(byte, b']' | b')' | b'\r' | b'\n')),
            Run::Digits => self.repeat(at, |byte| byte.is_ascii_digit()),
            Run::Kind | Run::Word => self.repeat(at, |byte| vendor::is_word_byte(byte) || byte == b'_'),
        };
        match run {
            Run::Word | Run::Junk | Run::Rest => {}
            _ if end == at => return None,
            Run::Digits => {}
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
