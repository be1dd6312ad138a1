//! What each marker means where it stands, unless it opens a call.

use super::skip::{Skip, Until};
use super::tail::Held;
use super::{Engine, Flow, Follows, Input, State};
use crate::grammar::{Flag, GRAMMAR, Marker, Match, Roles};
use crate::hygiene::Job;
use crate::turn::{DeadReason, RemovedKind};

impl Engine {
    /// `None` leaves the marker to be read as text.
    pub(super) fn marker(&mut self, marker: &Marker, is_quoted: bool, input: Input) -> Option<Flow> {
        let (roles, text) = (&marker.roles, &input.text[..marker.end]);
        if roles.closes_think & self.think != 0 {
            // Open quoting must not swallow the answer, so only backticks on both sides quote the closer.
            match (self.markdown.last_byte(), input.text.get(marker.end)) {
                (b'`', None) if is_quoted && !input.last => return Some(Flow::Wait),
                (b'`', Some(b'`')) if is_quoted => return None,
                _ => return Some(self.close_think(text, roles.is(Flag::ThinkMessage))),
            }
        }
        if is_quoted {
            return None;
        }
        if let Some((dialect, by_section)) = self.foreign {
            if roles.closes_section & dialect != 0 || !by_section && roles.closes_call & dialect != 0 {
                self.foreign = None;
            }
            let may_end_turn = roles.is(Flag::EndToken) && self.foreign.is_some();
            return if may_end_turn { self.trailer(roles, text) } else { Some(self.show_marker(text)) };
        }
        if let Some(flow) = self.closer_of_call(roles, text) {
            return Some(flow);
        }
        if roles.opens() != 0 {
            return self.opener(marker, input);
        }
        if self.tail.as_ref().is_some_and(|tail| tail.open_fence.is_some() && !tail.has_calls()) {
            return None;
        }
        let flow = self
            .header(roles, text)
            .or_else(|| self.framing(roles, text))
            .or_else(|| self.result(marker, input));
        flow.or_else(|| self.trailer(roles, text))
    }

    /// A closer that belongs to the calls before it.
    fn closer_of_call(&mut self, roles: &Roles, text: &[u8]) -> Option<Flow> {
        let closes_section = roles.closes_section & self.section != 0;
        let follows_call = self.follows == Follows::Call;
        // A value or a call ended earlier than the model meant, or what looked like prose was a call.
        let is_stray = roles.closes_value & self.last_dialect != 0
            || !follows_call && roles.closes_call & self.section != 0;
        if is_stray && !self.is_spaced() {
            self.kill(DeadReason::Malformed);
        }
        if !(follows_call && (roles.closes() | roles.closes_value) & self.config.removes != 0
            || closes_section && !self.is_spaced())
        {
            return None;
        }
        if roles.closes_section != 0 {
            self.section = 0;
        }
        match &mut self.tail {
            Some(tail) if tail.last() == Some(Held::Call) => {
                tail.is_closed = true;
                self.hold(Held::Call, text, false);
                Some(Flow::Took(text.len()))
            }
            _ => Some(self.cut(RemovedKind::Call, text)),
        }
    }

    /// A chat template's role header: all that follows it is made up.
    fn header(&mut self, roles: &Roles, text: &[u8]) -> Option<Flow> {
        let follows_end = self.tail.as_ref().is_some_and(|tail| tail.last() == Some(Held::EndToken));
        if !roles.is(Flag::Header) || self.think != 0 {
            return None;
        }
        let is_glued = !self.is_spaced();
        if !(self.markdown.at_line_start() || follows_end || is_glued && self.follows != Follows::Text) {
            // In mid-line it stays text, but no call may rest on what it introduces.
            self.follows_fabrication |= is_glued && !roles.is(Flag::AssistantHeader);
            return None;
        }
        if roles.is(Flag::AssistantHeader) && self.is_answer_start() && self.tail.is_none() {
            return Some(self.cut(RemovedKind::Framing, text));
        }
        self.hold(Held::EndToken, b"", false);
        self.settle_tail(true);
        self.follows_fabrication = true;
        if !self.keeps(RemovedKind::FabricatedTurn) {
            self.state = State::Skip(Skip { kind: RemovedKind::FabricatedTurn, until: Until::End });
        }
        Some(self.cut(RemovedKind::FabricatedTurn, text))
    }

    /// A result block after the model's own call.
    fn result(&mut self, marker: &Marker, input: Input) -> Option<Flow> {
        let (roles, text) = (&marker.roles, &input.text[..marker.end]);
        if roles.opens_result == 0 || self.think != 0 {
            return None;
        }
        if self.follows != Follows::Call && (!self.called || self.is_spaced()) {
            // It stays text. Unless it is only mentioned, no call may rest on its data.
            let is_block = match GRAMMAR.glued.end(input.text, marker.end, input.last) {
                Match::Cut => return Some(Flow::Wait),
                found => found != Match::No && !self.is_cited() && (self.called || !self.is_spaced()),
            };
            self.follows_fabrication |= is_block;
            return None;
        }
        if self.tail.as_ref().is_some_and(|tail| !tail.has_turn) {
            self.settle_tail(true);
        }
        self.follows_fabrication = true;
        self.state = State::Skip(Skip {
            kind: RemovedKind::FabricatedResult,
            until: Until::Result(roles.opens_result),
        });
        Some(self.cut(RemovedKind::FabricatedResult, text))
    }

    /// A token that is markup only at the very end.
    fn trailer(&mut self, roles: &Roles, text: &[u8]) -> Option<Flow> {
        let closes = (roles.closes() | roles.closes_value) & self.config.removes;
        let is_plain_xml =
            closes & GRAMMAR.generic != 0 && closes & GRAMMAR.sanitized == 0 && self.tail.is_none();
        let kind = match text {
            [_, b'/', name @ ..] if self.shown_tags & tag_bit(name) != 0 => return None,
            _ if roles.is(Flag::EndToken) => Held::EndToken,
            _ if closes & GRAMMAR.marked != 0 && !is_plain_xml => Held::Closer,
            _ if roles.closes_think != 0 && self.config.job != Job::Sanitize => Held::ThinkCloser,
            _ => return None,
        };
        self.hold_marker(kind, text);
        Some(Flow::Took(text.len()))
    }

    /// A marker stays text. If it opens a tag, the closer of that tag is no orphan.
    pub(super) fn note_shown_tag(&mut self, text: &[u8]) {
        if let [b'<' | b'[', name @ ..] = text {
            self.shown_tags |= tag_bit(name);
        }
    }

    /// The text ends inside a marker. That is ordinary text, unless it comes straight after other markup.
    pub(super) fn cut_off_marker(&mut self, is_quoted: bool, input: Input) -> Option<Flow> {
        if is_quoted || !input.last {
            return None;
        }
        let roles = GRAMMAR.markers.completions(input.text);
        if roles.dialects() == 0 && !roles.is_control() {
            return None;
        }
        let is_token = input.text.starts_with(b"<|") || self.follows == Follows::Nothing;
        if self.follows == Follows::Call && input.text[0].is_ascii_punctuation() {
            let may_close =
                roles.closes() & self.last_dialect != 0 || roles.is(Flag::EndToken) && !input.truncated;
            if roles.opens() & self.config.removes & GRAMMAR.marked != 0 && !may_close {
                self.hold(Held::Opener, input.text, false);
            } else {
                self.hold(Held::Closer, input.text, false);
            }
        } else if is_token && (self.is_framed || self.follows == Follows::Marker) {
            self.hold_marker(Held::EndToken, input.text);
        } else {
            return None;
        }
        Some(Flow::Took(input.text.len()))
    }
}

/// A bit for the tag name that `text` starts with; none for a closer's slash.
fn tag_bit(text: &[u8]) -> u64 {
    let name = text.iter().take_while(|byte| !b" =>]/".contains(byte));
    name.map(|&byte| u32::from(byte))
        .reduce(|hash, byte| hash.wrapping_mul(31) ^ byte)
        .map_or(0, |hash| 1 << (hash % 61))
}
