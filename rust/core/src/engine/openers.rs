//! Mention or use: whether an opener starts a call, starts broken markup, or is only talked about.

use super::skip::Rest;
use super::tail::Held;
use super::{Engine, Flow, Follows, Input, State};
use crate::call::{CallReader, Misfit, Opener};
use crate::grammar::{Captures, GRAMMAR, Marker, Match, RowSet};
use crate::scan::{LOOKAHEAD, Stops, is_blank, is_name_byte, starts_char};
use crate::turn::{DeadReason, RemovedKind};

/// The languages of a fence whose content may be a marker-less call.
const CALL_LANGUAGES: [&[u8]; 6] = [b"", b"json", b"JSON", b"tool", b"tool_call", b"tool_calls"];

impl Engine {
    /// Whether a form that must start a line can start here.
    pub(super) fn reads_line_forms(&self) -> bool {
        let leads = self.markdown.at_line_start() || self.is_framed && self.follows != Follows::Text;
        leads && self.config.removes == RowSet::MAX && self.refuted == 0
    }

    /// The dialects that can count where the cursor stands.
    fn rows_allowed(&self) -> RowSet {
        let tail = self.tail.as_deref();
        let fence = tail.and_then(|tail| tail.open_fence);
        let mut rows = RowSet::MAX;
        let reads_markerless = self.config.reads_markerless() && self.think == 0 && !self.is_final_message;
        if !reads_markerless || !self.reads_last_lines || !self.markdown.at_line_start() || fence.is_some() {
            rows &= !GRAMMAR.last_lines;
        }
        if !reads_markerless
            || !self.is_answer_start()
            || fence == Some(false)
            || tail.is_some_and(|tail| tail.has_turn)
        {
            rows &= !GRAMMAR.whole_answer;
        }
        if self.think != 0 && !self.reads_drafts { 0 } else { rows }
    }

    fn opener_of(&self, sections: RowSet, calls: RowSet, end: usize) -> Opener {
        let allowed = self.rows_allowed();
        let is_fenced = self.in_held_fence();
        Opener { sections: sections & allowed, calls: calls & allowed, end, section: self.section, is_fenced }
    }

    /// Tries what has no opener: bare JSON, a Python list, a tool's name, or a fence around the whole answer.
    pub(super) fn markerless(&mut self, input: Input) -> Option<Flow> {
        match input.text[0] {
            _ if !self.config.reads_markerless() => return None,
            b'`' => return self.fence(input),
            b'{' | b'[' => {}
            byte if is_name_byte(byte) && self.config.tools.may_start(input.text) => {}
            _ => return None,
        }
        let opener = self.opener_of(0, GRAMMAR.openerless, 0);
        match CallReader::recognise(&opener, input.text, input.last, &self.config.tools) {
            Ok(reader) => Some(self.start_call(reader, input)),
            Err(misfit) => (misfit.cut != 0 && !input.last).then_some(Flow::Wait),
        }
    }

    fn fence(&mut self, input: Input) -> Option<Flow> {
        let closes = self.in_held_fence();
        let is_usable = self.tail.as_ref().is_none_or(|tail| tail.has_calls());
        if !is_usable || self.rows_allowed() & GRAMMAR.whole_answer == 0 && !closes {
            return None;
        }
        let mut language = Captures::default();
        let line = if closes { &GRAMMAR.fence } else { &GRAMMAR.fence_line };
        match line.capture(input.text, 0, input.last, &mut language) {
            Match::Yes(end) => {
                self.release_draft();
                let fence = (!closes).then(|| CALL_LANGUAGES.contains(&&input.text[language.kind]));
                self.tail.get_or_insert_default().open_fence = fence;
                self.hold_marker(Held::Fence, &input.text[..end]);
                Some(Flow::Took(end))
            }
            Match::Cut if !input.last => Some(Flow::Wait),
            _ => None,
        }
    }

    pub(super) fn opener(&mut self, marker: &Marker, input: Input) -> Option<Flow> {
        let opener = self.opener_of(marker.roles.opens_section, marker.roles.opens_call, marker.end);
        let misfit = if self.opener_failed {
            Misfit::default()
        } else if self.refuted > 0 {
            return None;
        } else {
            match CallReader::recognise(&opener, input.text, input.last, &self.config.tools) {
                Ok(reader) => return Some(self.start_call(reader, input)),
                Err(misfit) if misfit.cut != 0 && !input.last => {
                    self.awaits_head = misfit.cut & GRAMMAR.marked != 0 && input.text.len() > opener.end + 1;
                    return Some(Flow::Wait);
                }
                Err(misfit) => misfit,
            }
        };
        let flow = self.misfit(&opener, &misfit, input);
        self.opener_failed &= matches!(flow, Some(Flow::Wait));
        // All or nothing: an imitated call to an undeclared tool is text, so later ones are.
        self.reads_last_lines &= misfit.undeclared & GRAMMAR.last_lines == 0;
        flow
    }

    fn start_call(&mut self, reader: Box<CallReader>, input: Input) -> Flow {
        let dialect = reader.dialect;
        if dialect.bit & self.config.removes != 0 {
            self.state = State::Call(reader);
            return Flow::Took(0);
        }
        // The call stays text, and so must whatever its arguments hold.
        let has_closing_tag =
            dialect.needs_closer && Stops::MARKER.contains(dialect.row.close[0].as_bytes()[0]);
        self.foreign = has_closing_tag.then_some((dialect.bit, reader.found.in_section));
        self.show_marker(&input.text[..reader.body_start])
    }

    /// What follows the opener does not fit its grammar, so it is a mention, with a few exceptions.
    fn misfit(&mut self, opener: &Opener, misfit: &Misfit, input: Input) -> Option<Flow> {
        let text = input.text;
        let rows = opener.rows() & self.config.removes;
        let marked = rows & (GRAMMAR.marked | self.last_dialect & !GRAMMAR.last_lines);
        let is_word = text[0].is_ascii_alphabetic();
        if marked == 0 || is_word || self.is_cited() || opener.is_fenced || self.think != 0 {
            return None;
        }
        if misfit.cut & marked != 0 && self.is_cut_head(&text[opener.end..], input.truncated) {
            return Some(self.break_call(misfit.cut & marked, text, DeadReason::Truncated, Rest::ToCloser));
        }
        let is_spaced = self.is_spaced();
        let rows = marked & (!GRAMMAR.generic | opener.sections | misfit.headed | misfit.cut | self.section);
        let starts_line = self.markdown.at_line_start() || self.follows == Follows::Call;
        let looks_ahead =
            starts_line || opener.sections & rows != 0 || !is_spaced && misfit.head_end > opener.end;
        let next = if looks_ahead && rows != 0 { next_marker(rows, opener.end, input) } else { Match::No };
        match next {
            Match::Cut => return Some(Flow::Wait),
            Match::Yes((at, next)) => {
                let rows = rows & next.roles.dialects();
                if let Some(flow) = self.before_marker(opener, rows, (at, &next), input) {
                    return Some(flow);
                }
                if starts_line || !is_spaced && next.roles.in_head != 0 && next.end <= misfit.head_end {
                    let rest = if misfit.head_end > at { Rest::ToCloser } else { Rest::OfParagraph };
                    return Some(self.break_call(rows, &text[..at], DeadReason::Malformed, rest));
                }
            }
            Match::No => {}
        }
        // It is markup if the text ends on it.
        let is_whole_tag = misfit.headed & rows != 0 && matches!(text[misfit.head_end - 1], b'>' | b']');
        let end = if is_whole_tag { misfit.head_end } else { opener.end };
        (rows != 0 && self.refuted == 0).then(|| {
            self.release_draft();
            self.hold_marker(Held::Opener, &text[..end]);
            Flow::Took(end)
        })
    }

    /// Whether `rest`, with which the text ends after an opener, starts a call rather than ends a sentence.
    fn is_cut_head(&self, rest: &[u8], truncated: bool) -> bool {
        let word = rest.trim_ascii();
        let is_one_tag = word.ends_with(b">") && !word.contains(&b'<');
        let is_last_word = rest.len() > rest.trim_ascii_start().len()
            && word.strip_suffix(b".").unwrap_or(word).iter().all(u8::is_ascii_alphabetic)
            && !self.config.tools.may_start(word);
        !word.is_empty() && (truncated || !(is_last_word || is_one_tag && self.is_spaced()))
    }

    /// The exceptions where the next marker of its dialect says what a misfit opener is.
    fn before_marker(
        &mut self,
        opener: &Opener,
        rows: RowSet,
        (at, next): (usize, &Marker),
        input: Input,
    ) -> Option<Flow> {
        let (text, is_spaced) = (input.text, self.is_spaced());
        let noise = &text[opener.end..at];
        let calls = next.roles.opens_call & opener.sections & rows;
        let ends_sentence = is_spaced && !is_blank(noise) && memchr::memmem::find(noise, b"\n\n").is_some();
        if calls != 0 && !self.opener_failed && !ends_sentence && !holds_quoting(noise) {
            let inner = Opener { sections: 0, calls, end: next.end, section: calls, ..*opener };
            match CallReader::recognise(&inner, text, input.last, &self.config.tools) {
                Ok(reader) => return Some(self.start_call(reader, input)),
                Err(misfit) if misfit.cut != 0 && !input.last => return Some(Flow::Wait),
                Err(_) if is_blank(noise) && (!is_spaced || noise.contains(&b'\n')) => {
                    self.section = calls;
                    return Some(self.break_call(
                        calls,
                        &text[..next.end],
                        DeadReason::Malformed,
                        Rest::ToCloser,
                    ));
                }
                Err(_) => {}
            }
        }
        let (kind, end) = match is_blank(noise) {
            true if next.roles.closes() & rows != 0 => (Held::EmptyPair, next.end),
            true if next.roles.opens() & rows != 0 && calls == 0 => (Held::Opener, opener.end),
            _ => return None,
        };
        self.release_draft();
        if self.markdown.at_line_start() || self.follows == Follows::Call {
            self.note_empty_markup(kind);
            return Some(self.cut(RemovedKind::Call, &text[..end]));
        }
        // Prose often shows an empty pair of tags, but hardly one of special tokens.
        let is_tokens = kind == Held::EmptyPair && !text[1].is_ascii_alphabetic();
        self.markdown.step_over(&text[..end]);
        self.follows = Follows::Marker;
        self.hold(kind, &text[..end], is_spaced && !is_tokens);
        Some(Flow::Took(end))
    }

    pub(super) fn note_empty_markup(&mut self, kind: Held) {
        if !self.follows_fabrication {
            self.empty_markup = Some(kind);
        }
    }
}

/// The first marker of `rows` that starts within the lookahead and is not in backticks, with its position.
fn next_marker(rows: RowSet, from: usize, input: Input) -> Match<(usize, Marker)> {
    let Input { text, last, .. } = input;
    let mut starts = (from..text.len()).filter(|&at| starts_char(text[at]));
    for _ in 0..=LOOKAHEAD {
        let Some(at) = starts.next() else { return if last { Match::No } else { Match::Cut } };
        if Stops::MARKER.contains(text[at]) && text[at - 1] != b'`' {
            match GRAMMAR.markers.find(text, at, last) {
                Match::Yes(marker) if marker.roles.dialects() & rows != 0 => return Match::Yes((at, marker)),
                Match::Cut if !last => return Match::Cut,
                _ => {}
            }
        }
    }
    Match::No
}

/// Whether the text between a section's opener and its first call may quote that call.
fn holds_quoting(noise: &[u8]) -> bool {
    let mut lines = noise.split(|&byte| byte == b'\n').skip(1);
    let quotes = |line: &[u8]| {
        line.starts_with(b"    ")
            || line.starts_with(b"\t")
            || matches!(line.trim_ascii_start(), [b'>' | b'~', ..])
    };
    !is_blank(noise) && (noise.contains(&b'`') || lines.any(quotes))
}
