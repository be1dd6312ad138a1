//! Python calls with keyword arguments: `[f(a=1), g()]`, or one after another without the brackets.

use super::context::Context;
use crate::arguments::{Literal, Notation, Schema, Step};
use crate::grammar::{Captures, Match};
use crate::read::attempt::Reach;
use crate::scan::{Stops, skip_some_space};
use crate::tools::Callee;

#[derive(Debug)]
pub struct PythonCalls {
    at: usize,
    is_list: bool,
    expect: Expect,
    /// The call stands in `print(...)`.
    is_printed: bool,
    arguments: Literal,
}

#[derive(Debug)]
enum Expect {
    Callee,
    Arguments(Callee),
    Separator,
}

impl PythonCalls {
    pub fn new(at: usize, is_list: bool) -> Self {
        let arguments = Literal::new(Notation::Keywords, at);
        Self { at: at + usize::from(is_list), is_list, expect: Expect::Callee, is_printed: false, arguments }
    }

    pub fn stops(&self) -> Option<Stops> {
        self.arguments.stops()
    }

    pub fn read(&mut self, text: &[u8], last: bool, context: &mut Context) -> Step {
        loop {
            if let Expect::Arguments(callee) = &self.expect {
                let step = self.arguments.read(text, last, &Schema::default);
                context.note(&self.arguments, step, last);
                let Step::Done(end) = step else { return step };
                context.reach(Reach::Arguments);
                if let Err(step) = context.push(callee, self.arguments.take_json(text).into_owned(), end) {
                    return step;
                }
                (self.at, self.expect) = (end, Expect::Separator);
            }
            let next = skip_some_space(text, self.at);
            match (&self.expect, text.get(next)) {
                (_, None) => return Step::More,
                (_, Some(b')')) if self.is_printed => (self.at, self.is_printed) = (next + 1, false),
                _ if self.is_printed => return Step::Bad(next),
                (_, Some(b']')) if self.is_list => return Step::Done(next + 1),
                (Expect::Separator, Some(b',' | b';')) => (self.at, self.expect) = (next + 1, Expect::Callee),
                (Expect::Separator, _) if self.is_list => return Step::Bad(next),
                _ => {
                    if let Some(step) = self.callee(text, next, last, context) {
                        return step;
                    }
                }
            }
        }
    }

    fn callee(&mut self, text: &[u8], at: usize, last: bool, context: &mut Context) -> Option<Step> {
        let mut captures = Captures::default();
        let mut found = context.grammar.common.printed_callee.capture(text, at, last, &mut captures);
        if found == Match::No {
            found = context.grammar.common.callee.capture(text, at, last, &mut captures);
        }
        match found {
            Match::Yes(end) => {
                self.is_printed = captures.name.start > at;
                let Some(callee) = context.resolve(&text[captures.name]) else {
                    return Some(Step::Bad(at));
                };
                (self.arguments, self.expect) =
                    (Literal::new(Notation::Keywords, end - 1), Expect::Arguments(callee));
                None
            }
            Match::Partial => Some(Step::More),
            Match::No if self.is_list => Some(Step::Bad(at)),
            Match::No => Some(Step::Done(self.at)),
        }
    }
}
