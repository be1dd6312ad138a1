//! One piece of call markup: which dialect it is, then its body and its closer.
//!
//! `text` starts at the opener throughout, or at the fence in front of it.

use std::ops::Range;

use super::attempt::{Attempt, Fence, Naming, Reach, Reading, Wording};
use super::codec::{Codec, Context, Found, resolve};
use super::remains::Remains;
use super::signs::{breaks_at_placeholder, breaks_into_prose, holds_only_placeholders, names_tool};
use crate::arguments::Step;
use crate::config::Config;
use crate::grammar::{BodyKind, Captures, CompiledRow, Evidence, Match, RowId, RowSet, Vendor};
use crate::scan::{HOLD_LIMIT, Input, LOOKAHEAD, Stops, is_blank, skip_some_space};
use crate::tools::{Callee, Tools};
use crate::turn::DeadReason;

/// An opener, with the rows that it may belong to.
#[derive(Debug, Clone, Copy, Default)]
pub struct Opener {
    pub sections: RowSet,
    pub calls: RowSet,
    pub end: usize,
    pub vendor: Vendor,
    /// The row of the section that it stands in, which is tried first.
    pub section: RowSet,
    /// The row of the call right before it, which vouches for it.
    pub sibling: RowSet,
    /// As [`Attempt::fence`].
    pub fence: Option<Fence>,
}

impl Opener {
    pub fn rows(&self) -> RowSet {
        self.sections | self.calls
    }

    /// What `row` proves here. An unknown vendor's tags, and a fence, leave more room for doubt.
    pub fn evidence(&self, row: &CompiledRow) -> Evidence {
        let in_section = (self.sections | self.section) & row.bit != 0;
        let is_vouched = self.sibling & row.bit != 0 && self.fence.is_none();
        match row.evidence {
            Evidence::Marker | Evidence::Tag if is_vouched => Evidence::Marker,
            Evidence::Marker | Evidence::Tag if self.fence.is_some() => Evidence::Last,
            Evidence::Tag | Evidence::Declared if self.vendor.is_unknown() && !in_section => Evidence::Last,
            Evidence::Marker | Evidence::Tag if self.vendor.is_unknown() => Evidence::Renamed,
            Evidence::Tag if in_section => Evidence::Marker,
            Evidence::Declared if self.fence.is_some() => Evidence::Last,
            evidence => evidence,
        }
    }
}

/// How far the rows got that did not fit.
#[derive(Debug, Default)]
pub struct Misfit {
    /// The text ends before these are decided.
    pub partial: RowSet,
    /// These have a whole head that names a callable tool, but no body.
    pub headed: RowSet,
    /// These count only for declared tools, and name another.
    pub undeclared: RowSet,
    /// Where the longest whole head ends.
    pub head_end: usize,
}

/// How much may be read, and what stands in front.
#[derive(Debug, Clone, Copy)]
pub struct Progress {
    /// What is left of `max_call_bytes`.
    pub room: usize,
    /// The opener stands where a word would.
    pub is_word: bool,
    pub in_reasoning: bool,
}

enum Extent {
    More,
    Whole(usize),
    Broken(usize, DeadReason),
}

#[derive(Debug)]
pub struct CallReader {
    pub row: RowId,
    pub body_start: usize,
    pub found: Found,
    body: usize,
    evidence: Evidence,
    vendor: Vendor,
    fence: Option<Fence>,
    name: Range<usize>,
    callee: Option<Callee>,
    /// How many of the found calls stand whatever follows. A list's do only once it is closed.
    complete: usize,
    /// It was still a possible call at the hold limit, so only the size limit applies.
    outlasted_hold: bool,
    body_end: Option<usize>,
    broken_at: Option<usize>,
    codec: Codec,
}

impl CallReader {
    /// Finds the first row whose head, and the start of whose body, follow `opener`.
    pub fn recognise(
        opener: &Opener,
        input: Input,
        config: &Config,
        misfit: &mut Misfit,
    ) -> Option<Box<Self>> {
        let (first, others) = (opener.rows() & opener.section, opener.rows() & !opener.section);
        for row in config.grammar.rows(first).chain(config.grammar.rows(others)) {
            match Self::fit(row, opener, input, &config.tools, misfit) {
                Match::Yes(reader) => return Some(reader),
                Match::Partial => misfit.partial |= row.bit,
                Match::No => {}
            }
            if misfit.partial != 0 && !input.last {
                break;
            }
        }
        None
    }

    fn fit(
        row: &CompiledRow,
        opener: &Opener,
        input: Input,
        tools: &Tools,
        misfit: &mut Misfit,
    ) -> Match<Box<Self>> {
        let Input { text, last, .. } = input;
        let mut captures = Captures::default();
        let head_start = if opener.calls & row.bit == 0 {
            row.open.end(text, skip_some_space(text, opener.end), last)
        } else {
            Match::Yes(opener.end)
        };
        let head =
            head_start.and_then(|at| row.head.capture(text, at, last, &mut captures).map(|end| (at, end)));
        head.and_then(|(head_start, head_end)| {
            let evidence = opener.evidence(row);
            let name = &text[captures.name.clone()];
            let callee = (!name.is_empty()).then(|| resolve(tools, name, captures.is_id));
            if evidence.needs_declared_tool() && matches!(callee, Some(Callee::Any(_) | Callee::Unknown)) {
                let is_sentence = text[0].is_ascii_alphabetic() && text.get(head_end) != Some(&b'{');
                misfit.undeclared |= if is_sentence { 0 } else { row.bit };
                misfit.head_end = misfit.head_end.max(head_end);
                return Match::No;
            }
            let naming = callee.as_ref().map_or(Naming::Nothing, |callee| Naming::of(callee, name));
            let body_start = skip_some_space(text, head_end);
            let mut is_partial = false;
            for (index, body) in row.bodies.iter().enumerate() {
                let starts = match (body.start.end(text, body_start, last), &body.kind) {
                    (Match::No, BodyKind::Tags { .. }) => row.close.end(text, body_start, last),
                    (starts, _) => starts,
                };
                match starts {
                    Match::Yes(_) => {
                        let in_section = (opener.sections | opener.section) & row.bit != 0;
                        return Match::Yes(Box::new(Self {
                            row: row.id,
                            body_start,
                            found: Found { naming, in_section, ..Found::default() },
                            body: index,
                            evidence,
                            vendor: opener.vendor,
                            fence: opener.fence,
                            name: captures.name,
                            callee,
                            complete: 0,
                            outlasted_hold: false,
                            body_end: None,
                            broken_at: None,
                            codec: Codec::new(&body.kind, body_start),
                        }));
                    }
                    Match::Partial if !last => return Match::Partial,
                    Match::Partial => is_partial = true,
                    Match::No => {}
                }
            }
            misfit.headed |= if naming == Naming::Declared { row.bit } else { 0 };
            misfit.head_end = misfit.head_end.max(head_end);
            // The text may also end within a longer spelling of the head.
            if is_partial || row.head.end(text, head_start, false) == Match::Partial {
                Match::Partial
            } else {
                Match::No
            }
        })
    }

    pub fn evidence(&self) -> Evidence {
        self.evidence
    }

    /// The tool that it calls, once that is known.
    pub fn tool<'a>(&'a self, tools: &'a Tools) -> Option<&'a str> {
        tools.name_of(self.found.callee.as_ref().or(self.callee.as_ref())?)
    }

    /// Whether nothing so far sets this apart from an answer or a sentence.
    pub fn is_doubtful(&self) -> bool {
        !self.outlasted_hold && (self.lacks_tool() || self.found.reads_as_prose)
    }

    fn lacks_tool(&self) -> bool {
        self.evidence.needs_declared_tool() && self.found.naming != Naming::Declared
    }

    /// Until one of these bytes arrives, reading again cannot end the call.
    pub fn stops(&self, text: &[u8]) -> Stops {
        match self.codec.stops(text) {
            _ if self.body_end.or(self.broken_at).is_some() || self.is_doubtful() => Stops::EVERY_BYTE,
            Some(stops) => stops,
            // What may yet turn out to be text must be released as soon as it does.
            None if self.evidence.needs_declared_tool() || self.found.reach < Reach::Arguments => {
                Stops::EVERY_BYTE
            }
            None => Stops::CLOSER,
        }
    }

    /// Reads on within the limits. `None` until the markup is whole or broken.
    pub fn read(&mut self, input: Input, config: &Config, progress: Progress) -> Option<Attempt> {
        let (end, fault) = loop {
            if let Some(at) = self.broken_at {
                break (at, Some(DeadReason::Malformed));
            }
            if self.body_start >= progress.room {
                break (self.body_start, Some(DeadReason::TooLarge));
            }
            let hold = HOLD_LIMIT.max(self.body_start + 1);
            let limit = if self.outlasted_hold { progress.room } else { progress.room.min(hold) };
            let (view, is_over) = input.within(limit);
            break match self.read_markup(view, config) {
                Extent::Whole(end) => (end, None),
                Extent::Broken(at, reason) => (at, Some(reason)),
                Extent::More if !is_over => return None,
                Extent::More if limit == progress.room => (limit, Some(DeadReason::TooLarge)),
                Extent::More
                    if self.is_doubtful() && (self.evidence.needs_declared_tool() || progress.is_word) =>
                {
                    (limit, Some(DeadReason::Malformed))
                }
                Extent::More => {
                    self.outlasted_hold = true;
                    continue;
                }
            };
        };
        // What a break is depends on the rest of its line.
        let after = &input.text[end..input.text.len().min(end + LOOKAHEAD)];
        let is_open = !input.last && after.len() < LOOKAHEAD && !after.trim_ascii_start().contains(&b'\n');
        let may_be_markup = !self.evidence.is_strict() && !self.lacks_tool() && !self.found.reads_as_prose
            || self.found.reach == Reach::BrokenArguments;
        if fault == Some(DeadReason::Malformed) && may_be_markup && is_open {
            self.broken_at = Some(end);
            return None;
        }
        let line = after.len() - after.trim_ascii_start().len();
        let line = memchr::memchr(b'\n', &after[line..]).map_or(after.len(), |length| line + length);
        let seen = end + if fault == Some(DeadReason::Malformed) && may_be_markup { line } else { 0 };
        Some(self.attempt(&input.text[..seen], end, fault, config, progress))
    }

    fn attempt(
        &mut self,
        text: &[u8],
        end: usize,
        fault: Option<DeadReason>,
        config: &Config,
        progress: Progress,
    ) -> Attempt {
        let row = config.grammar.row(self.row);
        let mut calls = std::mem::take(&mut self.found.calls);
        let mut naming = self.found.naming;
        if fault.is_some() {
            calls.truncate(self.complete);
            if matches!(naming, Naming::Nothing | Naming::Undeclared)
                && !self.evidence.needs_declared_tool()
                && names_tool(&text[self.body_start.min(end)..], &config.tools)
            {
                naming = Naming::Declared;
            }
        }
        let ends_reasoning =
            || config.grammar.markers.all_in(&text[..end]).any(|(_, marker)| marker.roles.closes_think != 0);
        let wording = match fault {
            _ if self.found.reads_as_prose && progress.is_word => Wording::Prose,
            Some(DeadReason::Truncated) if progress.in_reasoning && ends_reasoning() => Wording::Overrun,
            Some(DeadReason::Malformed) if breaks_at_placeholder(text, end, config) => Wording::Template,
            None if calls.is_empty() && !self.found.calls_unknown && text[0].is_ascii_alphabetic() => {
                Wording::Code
            }
            None if matches!(&calls[..], [call] if holds_only_placeholders(&call.arguments)) => {
                Wording::Template
            }
            _ => Wording::Markup,
        };
        // Where no closer is to come, the next paragraph is prose again.
        let ends_line = text[end..skip_some_space(text, end)].contains(&b'\n');
        let lacks_closer = !row.has_closing_marker || self.body_end.is_some() && ends_line || !row.has_opener;
        Attempt {
            reading: Reading {
                evidence: self.evidence,
                naming,
                reach: if self.found.in_section && !self.evidence.is_strict() {
                    self.found.reach.max(Reach::Arguments)
                } else {
                    self.found.reach
                },
                wording,
                fault: fault.or(self.found.calls_unknown.then_some(DeadReason::UnknownTool)),
                is_ordinary: row.is_ordinary,
                rests_on_closer: !row.has_opener && row.needs_closer && self.body_start == 0,
            },
            end,
            body_start: self.body_start,
            row: self.row,
            dialect: row.name(self.vendor).clone(),
            in_section: self.found.in_section,
            fence: self.fence,
            calls,
            breaks_into_prose: breaks_into_prose(text, end),
            remains: Remains {
                rows: row.bit,
                ends_with_paragraph: fault == Some(DeadReason::Malformed) && lacks_closer,
                ends_with_fence: self.fence.is_some() || row.closes_with_fence,
            },
        }
    }

    fn read_markup(&mut self, input: Input, config: &Config) -> Extent {
        let (Input { text, last, truncated }, grammar) = (input, &*config.grammar);
        let row = grammar.row(self.row);
        let body = &row.bodies[self.body];
        loop {
            let Self { evidence, vendor, callee, found, codec, body_end, .. } = self;
            let (tools, callee, vendor) = (&config.tools, callee.as_ref(), *vendor);
            let mut context =
                Context { grammar, tools, row, body, callee, evidence: *evidence, vendor, truncated, found };
            let body_end = match body_end.map_or_else(|| codec.read(text, last, &mut context), Step::Done) {
                Step::Done(end) => *body_end.insert(end),
                Step::More if last => return Extent::Broken(text.len(), DeadReason::Truncated),
                Step::More => return Extent::More,
                Step::Bad(at) => return Extent::Broken(at, DeadReason::Malformed),
                Step::TooDeep(at) => return Extent::Broken(at, DeadReason::TooLarge),
            };
            if matches!(body.kind, BodyKind::Fields(_)) {
                return Extent::Whole(body_end);
            }
            if !self.codec.may_repeat() {
                return self.read_closer(input, body_end, config);
            }
            match grammar.common.next_envelope.end(text, body_end, last) {
                Match::Yes(end) => {
                    (self.complete, self.body_end) = (self.found.calls.len(), None);
                    self.codec = Codec::new(&body.kind, end - 1);
                }
                Match::Partial if !last => return Extent::More,
                // The text ends on a separator.
                Match::Partial if !row.needs_closer && !is_blank(&text[body_end..]) => {
                    return Extent::Whole(text.len());
                }
                _ => return self.read_closer(input, body_end, config),
            }
        }
    }

    fn read_closer(&self, Input { text, last, .. }: Input, body_end: usize, config: &Config) -> Extent {
        let row = config.grammar.row(self.row);
        let (next, is_json) = (skip_some_space(text, body_end), row.bodies[self.body].kind.is_json());
        let mut captures = Captures::default();
        match row.close.capture(text, next, last, &mut captures) {
            Match::Yes(_)
                if row.needs_declared_keys
                    && !captures.name.is_empty()
                    && text[captures.name] != text[self.name.clone()] => {}
            // The text ends within a longer spelling.
            Match::Yes(end)
                if last && end < text.len() && row.close.end(text, next, false) == Match::Partial =>
            {
                return Extent::Whole(text.len());
            }
            Match::Yes(end) => return self.read_echo(text, end, last),
            Match::Partial if !last => return Extent::More,
            Match::No if !row.needs_closer => return Extent::Whole(body_end),
            // Without an opener, the closer is all that marks the call.
            Match::Partial if is_json && (row.has_opener || next < text.len()) => {
                return Extent::Whole(text.len());
            }
            Match::Partial if row.has_opener => return Extent::Broken(text.len(), DeadReason::Truncated),
            _ => {}
        }
        // The closer is lost. The next tag still bounds the call, and so does a closed JSON body's line.
        let is_bounded = row.has_opener
            && match config.grammar.markers.find(text, next, last) {
                Match::Yes(marker) => {
                    marker.roles.opens() | marker.roles.closes() != 0 || is_json && marker.roles.is_control()
                }
                Match::Partial if !last => return Extent::More,
                Match::Partial if !is_json => return Extent::Broken(text.len(), DeadReason::Truncated),
                Match::Partial => true,
                Match::No => {
                    is_json && text[body_end..next].contains(&b'\n') && !b",:\"]}".contains(&text[next])
                }
            };
        if is_bounded { Extent::Whole(body_end) } else { Extent::Broken(body_end, DeadReason::Malformed) }
    }

    /// LFM2 may write the body and the closer twice: `[f()]<|tool_call_end|>[f()]<|tool_call_end|>`.
    fn read_echo(&self, text: &[u8], end: usize, last: bool) -> Extent {
        let start = skip_some_space(text, end);
        let (written, rest) = (&text[self.body_start..end], &text[start..]);
        if !matches!(self.codec, Codec::Python(_)) || written.len() > HOLD_LIMIT {
            Extent::Whole(end)
        } else if rest.starts_with(written) {
            Extent::Whole(start + written.len())
        } else if !last && written.starts_with(rest) {
            Extent::More
        } else {
            Extent::Whole(end)
        }
    }
}
