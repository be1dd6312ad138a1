//! One piece of call markup: which dialect it is, then its body and its closer.
//!
//! `text` starts at the opener throughout. Whether what is read here counts is the engine's decision.

use crate::arguments::Step;
use crate::codec::{Codec, Context, Found};
use crate::grammar::{Body, Captures, Dialect, Evidence, GRAMMAR, Match, Pattern, RowSet};
use crate::scan::{Stops, is_blank, skip_some_space};
use crate::tools::{Callee, Tools};
use crate::turn::DeadReason;

/// An opener, with the dialects that it may belong to.
#[derive(Debug, Clone, Copy, Default)]
pub struct Opener {
    pub sections: RowSet,
    pub calls: RowSet,
    pub end: usize,
    /// The dialects of the section that it stands in, which are tried first.
    pub section: RowSet,
    /// It stands in a fence, where only declared tools count.
    pub is_fenced: bool,
}

impl Opener {
    pub fn rows(&self) -> RowSet {
        self.sections | self.calls
    }
}

/// How far the dialects got that did not fit.
#[derive(Debug, Default)]
pub struct Misfit {
    /// The text ends before these are decided.
    pub cut: RowSet,
    /// These have a whole head that names a callable tool, but no body.
    pub headed: RowSet,
    /// These count only for declared tools, and name another.
    pub undeclared: RowSet,
    /// Where the longest whole head ends.
    pub head_end: usize,
}

pub enum Verdict {
    More,
    Whole(usize),
    Broken(usize, DeadReason),
}

#[derive(Debug)]
pub struct CallReader {
    pub dialect: &'static Dialect,
    pub found: Found,
    /// How many of the found calls stand whatever follows. A list's do only once it is closed.
    pub complete: usize,
    pub strict: bool,
    /// It was still a possible call at the hold limit, so only the size limit applies.
    pub outlasted_hold: bool,
    pub body_start: usize,
    pub body_end: Option<usize>,
    body: &'static (Body, Pattern),
    callee: Option<Callee>,
    codec: Codec,
}

impl CallReader {
    /// Finds the first dialect whose head, and the start of whose body, follow `opener`.
    pub fn recognise(opener: &Opener, text: &[u8], last: bool, tools: &Tools) -> Result<Box<Self>, Misfit> {
        let mut misfit = Misfit::default();
        let (first, others) = (opener.rows() & opener.section, opener.rows() & !opener.section);
        for dialect in GRAMMAR.rows(first).chain(GRAMMAR.rows(others)) {
            match Self::fit(dialect, opener, text, last, tools, &mut misfit) {
                Match::Yes(reader) => return Ok(reader),
                Match::Cut => misfit.cut |= dialect.bit,
                Match::No => {}
            }
            if misfit.cut != 0 && !last {
                break;
            }
        }
        Err(misfit)
    }

    fn fit(
        dialect: &'static Dialect,
        opener: &Opener,
        text: &[u8],
        last: bool,
        tools: &Tools,
        misfit: &mut Misfit,
    ) -> Match<Box<Self>> {
        let head_start = if opener.calls & dialect.bit == 0 {
            dialect.open.end(text, skip_some_space(text, opener.end), last)
        } else {
            Match::Yes(opener.end)
        };
        let mut captures = Captures::default();
        let head = head_start.and_then(|at| {
            dialect.head.capture(text, at, last, &mut captures).and_then(|end| Match::Yes((at, end)))
        });
        head.and_then(|(head_start, head_end)| {
            let strict = opener.is_fenced || dialect.row.evidence >= Evidence::Declared;
            let name = &text[captures.name];
            let callee = (!name.is_empty()).then(|| tools.resolve(name, captures.is_id));

            if strict && matches!(callee, Some(Callee::Any(_) | Callee::Unknown)) {
                let is_sentence = text[0].is_ascii_alphabetic() && text.get(head_end) != Some(&b'{');
                misfit.undeclared |= if is_sentence { 0 } else { dialect.bit };
                return Match::No;
            }
            let named_callable = matches!(callee, Some(Callee::Any(_) | Callee::Declared(_)));
            let body_start = skip_some_space(text, head_end);

            let mut is_cut = false;
            for body in &dialect.bodies {
                let starts = match (body.1.end(text, body_start, last), body.0) {
                    (Match::No, Body::Tags(_)) => dialect.close.end(text, body_start, last),
                    (starts, _) => starts,
                };
                match starts {
                    Match::Yes(_) => {
                        let in_section = (opener.sections | opener.section) & dialect.bit != 0;
                        return Match::Yes(Box::new(Self {
                            dialect,
                            found: Found { in_section, named_callable, ..Found::default() },
                            complete: 0,
                            outlasted_hold: false,
                            strict,
                            body_start,
                            body_end: None,
                            body,
                            callee,
                            codec: Codec::new(body.0, &body.1, body_start),
                        }));
                    }
                    Match::Cut if !last => return Match::Cut,
                    Match::Cut => is_cut = true,
                    Match::No => {}
                }
            }
            misfit.headed |= if named_callable { dialect.bit } else { 0 };
            misfit.head_end = misfit.head_end.max(head_end);
            // The text may also end within a longer spelling of the head.
            if is_cut || dialect.head.end(text, head_start, false) == Match::Cut {
                Match::Cut
            } else {
                Match::No
            }
        })
    }

    /// Whether nothing so far sets this apart from an answer or a sentence.
    pub fn is_doubtful(&self) -> bool {
        !self.outlasted_hold && (self.strict && !self.found.named_callable || self.found.reads_as_prose)
    }

    /// Until one of these bytes arrives, reading again cannot end the call.
    pub fn stops(&self, text: &[u8]) -> Stops {
        match self.codec.stops(text) {
            _ if self.body_end.is_some() || self.is_doubtful() => Stops::EVERY_BYTE,
            Some(stops) => stops,
            // What may yet turn out to be text must be released as soon as it does.
            None if self.strict || !self.found.in_arguments => Stops::EVERY_BYTE,
            None => Stops::CLOSER,
        }
    }

    pub fn read(&mut self, text: &[u8], last: bool, truncated: bool, tools: &Tools) -> Verdict {
        loop {
            let body_end = match self
                .body_end
                .map_or_else(|| self.read_body(text, last, truncated, tools), Step::Done)
            {
                Step::Done(end) => *self.body_end.insert(end),
                Step::More if last => return Verdict::Broken(text.len(), DeadReason::Truncated),
                Step::More => return Verdict::More,
                Step::Bad(at) => return Verdict::Broken(at, DeadReason::Malformed),
                Step::TooDeep(at) => return Verdict::Broken(at, DeadReason::TooLarge),
            };
            if !self.codec.may_repeat() {
                return self.read_closer(text, body_end, last);
            }
            match GRAMMAR.next_envelope.end(text, body_end, last) {
                Match::Yes(end) => {
                    (self.complete, self.body_end) = (self.found.calls.len(), None);
                    self.codec = Codec::new(self.body.0, &self.body.1, end - 1);
                }
                Match::Cut if !last => return Verdict::More,
                // The text ends on a separator.
                Match::Cut if !self.dialect.needs_closer && !is_blank(&text[body_end..]) => {
                    return Verdict::Whole(text.len());
                }
                _ => return self.read_closer(text, body_end, last),
            }
        }
    }

    fn read_body(&mut self, text: &[u8], last: bool, truncated: bool, tools: &Tools) -> Step {
        let Self { dialect, strict, callee, found, codec, .. } = self;
        codec.read(
            text,
            last,
            &mut Context { tools, dialect, callee: callee.as_ref(), strict: *strict, truncated, found },
        )
    }

    fn read_closer(&self, text: &[u8], body_end: usize, last: bool) -> Verdict {
        let next = skip_some_space(text, body_end);
        let is_json = self.body.0.is_json();
        // Without an opener, the closer is all that marks the call.
        let is_unmarked = self.dialect.bit & GRAMMAR.openerless != 0;
        match self.dialect.close.end(text, next, last) {
            // The text ends within a longer spelling.
            Match::Yes(end)
                if last && end < text.len() && self.dialect.close.end(text, next, false) == Match::Cut =>
            {
                return Verdict::Whole(text.len());
            }
            Match::Yes(end) => return Verdict::Whole(end),
            Match::Cut if !last => return Verdict::More,
            Match::No if !self.dialect.needs_closer => return Verdict::Whole(body_end),
            Match::Cut if is_json && (!is_unmarked || next < text.len()) => {
                return Verdict::Whole(text.len());
            }
            _ if is_unmarked => return Verdict::Broken(body_end, DeadReason::Malformed),
            Match::Cut => return Verdict::Broken(text.len(), DeadReason::Truncated),
            Match::No => {}
        }
        // The closer is lost. The next tag still bounds the call, and so does a closed JSON body's line.
        let is_bounded = match GRAMMAR.markers.find(text, next, last) {
            Match::Yes(marker) => {
                marker.roles.opens() | marker.roles.closes() != 0 || is_json && marker.roles.is_control()
            }
            Match::Cut if !last => return Verdict::More,
            Match::Cut if !is_json => return Verdict::Broken(text.len(), DeadReason::Truncated),
            Match::Cut => true,
            Match::No => is_json && text[body_end..next].contains(&b'\n') && !b",:\"]}".contains(&text[next]),
        };
        if is_bounded { Verdict::Whole(body_end) } else { Verdict::Broken(body_end, DeadReason::Malformed) }
    }
}
