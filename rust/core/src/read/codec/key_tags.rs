//! Parameters as tags that are named as their keys: `<city>Oslo</city>`. Any XML reads this way, so each key
//! must be declared.

use std::ops::Range;

use memchr::memmem;

use super::context::Context;
use super::raw::{Object, unframed, without_cdata};
use crate::arguments::Step;
use crate::grammar::{Captures, Match};
use crate::read::attempt::Reach;
use crate::scan::skip_some_space;

#[derive(Debug)]
pub struct KeyTagReader {
    at: usize,
    /// The key of the open value, and where the value starts.
    open: Option<(Range<usize>, usize)>,
    object: Object,
}

impl KeyTagReader {
    pub fn new(at: usize) -> Self {
        Self { at, open: None, object: Object::default() }
    }

    pub fn read(&mut self, text: &[u8], last: bool, context: &mut Context) -> Step {
        loop {
            if let Some((key, start)) = self.open.clone() {
                let key = &text[key];
                let closer = [b"</", key, b">"].concat();
                let Some(offset) = memmem::find(&text[self.at..], &closer) else {
                    self.at = self.at.max(text.len().saturating_sub(closer.len()));
                    return Step::More;
                };
                let raw = unframed(&text[start..self.at + offset], true);
                let raw = without_cdata(raw).unwrap_or(raw);
                // Its own closer is lost, and it has run on into the next call.
                let tool =
                    context.callee.and_then(|callee| context.tools.name_of(callee)).unwrap_or_default();
                if memmem::find(raw, format!("</{tool}>").as_bytes()).is_some() {
                    context.reach(Reach::BrokenArguments);
                    return Step::Bad(self.at + offset);
                }
                (self.at, self.open) = (self.at + offset + closer.len(), None);
                if let Err(step) = self.object.push(key, raw, context.schema().property(key).types()) {
                    return step.at(self.at);
                }
            }
            let (at, mut captures) = (skip_some_space(text, self.at), Captures::default());
            match context.body.start.capture(text, at, last, &mut captures) {
                Match::Partial => return Step::More,
                Match::Yes(start)
                    if context.schema().declares(&text[captures.name.clone()]) == Some(true) =>
                {
                    context.reach(Reach::Arguments);
                    (self.at, self.open) = (start, Some((captures.name, start)));
                }
                _ if self.object.is_empty() => return Step::Bad(at),
                _ => return context.finish(self.object.take(), self.at),
            }
        }
    }
}
