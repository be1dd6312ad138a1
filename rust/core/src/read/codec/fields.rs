//! Keys and raw values between a user's fixed strings. A value ends where the next key or the call's end starts.

use std::ops::Range;

use super::context::Context;
use super::raw::Object;
use crate::arguments::{Literal, Notation, Step, Types};
use crate::grammar::{Captures, CompiledFields, Match};
use crate::read::attempt::Reach;
use crate::scan::LOOKAHEAD;

#[derive(Debug)]
pub struct FieldReader {
    at: usize,
    value: Option<OpenValue>,
    object: Object,
}

#[derive(Debug)]
struct OpenValue {
    key: Range<usize>,
    start: usize,
    /// Reads the value while it is a string in quotes.
    quoted: Option<Box<Literal>>,
}

enum Boundary {
    Key(Range<usize>, usize),
    End(usize),
    /// It reads as a key, but as none that can stand here.
    Unclear,
}

impl FieldReader {
    pub fn new(at: usize) -> Self {
        Self { at, value: None, object: Object::default() }
    }

    pub fn read(&mut self, fields: &CompiledFields, text: &[u8], last: bool, context: &mut Context) -> Step {
        loop {
            let Some(value) = &mut self.value else {
                let mut captures = Captures::default();
                let Match::Yes(start) = context.body.start.capture(text, self.at, last, &mut captures) else {
                    return Step::More;
                };
                context.reach(Reach::Arguments);
                self.open(captures.name, start);
                continue;
            };
            let is_quoted = fields.quotes_strings && text.get(value.start) == Some(&b'"');
            if is_quoted && self.at == value.start {
                let string =
                    value.quoted.get_or_insert_with(|| Box::new(Literal::new(Notation::Json, value.start)));
                match string.read(text, last, &|| context.schema()) {
                    Step::Done(end) => self.at = end,
                    step => return step,
                }
            }
            let boundary = loop {
                match boundary(fields, text, self.at, last, context) {
                    _ if self.at == text.len() => return Step::More,
                    Match::Partial => return Step::More,
                    Match::Yes(boundary) => break boundary,
                    Match::No if is_quoted => return Step::Bad(self.at),
                    Match::No => self.at += 1,
                }
            };
            let key = &text[value.key.clone()];
            let types = if is_quoted { Types::NOT_STRING } else { context.schema().property(key).types() };
            if let Err(step) = self.object.push(key, &text[value.start..self.at], types) {
                return step.at(self.at);
            }
            match boundary {
                Boundary::Key(key, start) => self.open(key, start),
                Boundary::End(end) => return context.finish(self.object.take(), end),
                Boundary::Unclear => return Step::Bad(self.at),
            }
        }
    }

    fn open(&mut self, key: Range<usize>, start: usize) {
        (self.at, self.value) = (start, Some(OpenValue { key, start, quoted: None }));
    }
}

fn boundary(
    fields: &CompiledFields,
    text: &[u8],
    at: usize,
    last: bool,
    context: &Context,
) -> Match<Boundary> {
    let mut captures = Captures::default();
    let next = fields.next.capture(text, at, last, &mut captures).decided(last);
    let declared =
        matches!(next, Match::Yes(_)).then(|| context.schema().declares(&text[captures.name.clone()]));
    match (next, fields.end.end(text, at, last).decided(last)) {
        (Match::Partial, _) | (_, Match::Partial) => Match::Partial,
        (Match::Yes(start), end)
            if declared == Some(Some(true)) || declared == Some(None) && end == Match::No =>
        {
            Match::Yes(Boundary::Key(captures.name, start))
        }

        (_, Match::Yes(end)) if end - at > 2 => Match::Yes(Boundary::End(end)),
        (_, Match::Yes(end)) => is_last_on_line(fields, text, at + 1, last, context)
            .and_then(|is_last| is_last.then_some(Boundary::End(end)).into()),
        (Match::Yes(_), Match::No) => Match::Yes(Boundary::Unclear),
        (Match::No, Match::No) => fields
            .tag
            .as_ref()
            .map_or(Match::No, |tag| tag.end(text, at, last).decided(last))
            .map(|_| Boundary::Unclear),
    }
}

/// A short closer may also stand in a value: the first bracket of `(note=a (b) c)` or `a[1]]]`.
fn is_last_on_line(
    fields: &CompiledFields,
    text: &[u8],
    from: usize,
    last: bool,
    context: &Context,
) -> Match<bool> {
    for at in from..from + LOOKAHEAD {
        match text.get(at) {
            None if !last => return Match::Partial,
            None | Some(b'\n') => break,
            Some(_) => {}
        }
        let opens = context.row.open.end(text, at, last).map(|_| true);
        match opens.decided(last).or_else(|| fields.end.end(text, at, last).decided(last).map(|_| false)) {
            Match::No => {}
            decided => return decided,
        }
    }
    Match::Yes(true)
}
