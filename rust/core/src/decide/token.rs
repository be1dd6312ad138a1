//! What starts at the cursor. The engine and its lookahead both ask here, so they see the same text alike.

use std::borrow::Cow;

use super::consent::is_talked_about;
use super::cursor::{Cursor, Refutation};
use super::evidence::{Spot, Trailer};
use super::meaning::{Meaning, meaning};
use crate::config::{Config, Label, Speaker};
use crate::grammar::{Captures, Flag, Marker, Match, RowSet, is_bracket};
use crate::read::{Attempt, CallReader, Fence, Misfit, Naming, Opener, Setting, Unfit, read_misfit};
use crate::scan::{Input, Stops, is_name_byte, skip_some_space};

/// The languages of a fence whose content may be a call without a marker.
const CALL_LANGUAGES: [&[u8]; 6] = [b"", b"json", b"JSON", b"tool", b"tool_call", b"tool_calls"];

pub enum Token<'g> {
    /// A call, as far as its head and the start of its body.
    Call(Box<CallReader>),
    /// An opener whose grammar does not follow.
    Broken(Box<Attempt>),
    /// The head of a call to an undeclared tool, in a form that needs a declared one.
    Undeclared {
        length: usize,
        has_siblings: bool,
    },
    /// The end of the fence around the calls before it.
    FenceCloser(usize),
    /// A role label whose turn may be made up.
    Turn(Label),
    /// A role label that stays.
    Label(Label),
    Trailer(Trailer, usize),
    Marker(Marker<'g>, Meaning),
}

/// `Match::No` is plain text. The cursor's place must be settled for the first character.
#[inline]
pub fn token<'g>(config: &'g Config, cursor: &Cursor, input: Input) -> Match<Token<'g>> {
    let leads = cursor.place.at_line_start() || !cursor.follows_text();
    if !leads && !config.classes.contains(Stops::MARKER, input.text[0]) {
        return Match::No;
    }
    let lexer = Lexer { config, cursor, input };
    if cursor.place.is_quoted() && !cursor.channel.in_reasoning() {
        return if cursor.place.is_only_indented() { lexer.indented() } else { Match::No };
    }
    lexer.fence_closer().or_else(|| lexer.label()).or_else(|| match lexer.marker() {
        text @ (Match::No | Match::Yes(Token::Marker(_, Meaning::Text))) => {
            lexer.markerless().or_else(|| text)
        }
        token => token,
    })
}

/// The length of the whitespace at the cursor, if it stands between two tags of one section. It is part of the
/// markup then, and ends no line of the prose.
#[inline]
pub fn filler(config: &Config, cursor: &Cursor, Input { text, last, .. }: Input) -> Match<usize> {
    if !cursor.follows_call() || cursor.section.open() == 0 {
        return Match::No;
    }
    let next = skip_some_space(text, 0);
    config.grammar.markers.find(text, next, last).decided(last).and_then(|marker| {
        ((marker.roles.closes() | marker.roles.opens_call) & cursor.section.open() != 0)
            .then_some(next)
            .into()
    })
}

struct Lexer<'g, 'a> {
    config: &'g Config,
    cursor: &'a Cursor,
    input: Input<'a>,
}

impl<'g> Lexer<'g, '_> {
    fn is_free(&self) -> bool {
        !self.cursor.channel.in_reasoning() && !self.cursor.section.is_foreign()
    }

    /// Whether a marker that starts with a word, or a form without one, can start here.
    fn reads_line_forms(&self) -> bool {
        let cursor = self.cursor;
        let leads = cursor.place.at_line_start()
            || cursor.follows_call()
            || cursor.channel.is_framed() && !cursor.follows_text();
        leads && cursor.refutation().is_none()
    }

    /// An indent quotes all but the end token after code without a fence: `    return x<|im_end|>`.
    fn indented(&self) -> Match<Token<'g>> {
        let (Input { text, last, .. }, cursor) = (self.input, self.cursor);
        if !self.config.classes.contains(Stops::MARKER, text[0]) {
            return Match::No;
        }
        self.config.grammar.markers.find(text, 0, last).decided(last).and_then(|marker| {
            let ends_code = marker.roles.is(Flag::EndToken)
                && marker.roles.closer == 0
                && matches!(cursor.spot(), Spot::Glued | Spot::Unspaced)
                && !cursor.shows_markup
                && cursor.refutation() < Some(Refutation::Markup);
            match marker.roles.is_markup() {
                _ if ends_code => Match::Yes(Token::Trailer(Trailer::EndToken, marker.end)),
                true => Match::Yes(Token::Marker(marker, Meaning::Text)),
                false => Match::No,
            }
        })
    }

    fn is_in_word(&self) -> bool {
        self.input.text[0].is_ascii_alphanumeric() && self.cursor.place.last_char().is_ascii_alphanumeric()
    }

    fn fence_closer(&self) -> Match<Token<'g>> {
        if self.cursor.section.fence().is_none() {
            return Match::No;
        }
        let Input { text, last, .. } = self.input;
        self.config.grammar.common.fence.end(text, 0, last).decided(last).map(Token::FenceCloser)
    }

    fn label(&self) -> Match<Token<'g>> {
        let (cursor, text) = (self.cursor, self.input.text);
        if !self.is_free() || self.is_in_word() {
            return Match::No;
        }
        self.config.label(text, self.input.last).map(|label| {
            let stays = !cursor.place.at_line_start() && cursor.follows_text()
                || cursor.refutation() >= Some(Refutation::Markup)
                || cursor.consent.keeps_turns()
                || cursor.consent.dialogue().is_some()
                || cursor.is_introduced()
                || cursor.opens_answer() && label.speaker != Speaker::User;
            if stays { Token::Label(label) } else { Token::Turn(label) }
        })
    }

    fn marker(&self) -> Match<Token<'g>> {
        let (Input { text, last, .. }, grammar) = (self.input, &*self.config.grammar);
        if !grammar.markers.may_start_with(text[0]) {
            return Match::No;
        }
        let stands_free = is_bracket(text[0]) || self.reads_line_forms();
        if !stands_free && (self.is_in_word() || !grammar.classes.contains(Stops::MARKER, text[0])) {
            return Match::No;
        }
        let mut marker = match grammar.markers.find(text, 0, last) {
            Match::Yes(marker) => marker,
            Match::Partial | Match::No if last => return self.cut_off_marker(),
            other => return other.and_then(|_| Match::No),
        };
        if !stands_free {
            marker.roles = Cow::Owned(marker.roles.within(grammar.custom));
        }
        match meaning(&marker, self.cursor, self.config) {
            Meaning::Opener => {
                self.opener(&marker).or_else(|| Match::Yes(Token::Marker(marker, Meaning::Text)))
            }
            // "<think> is a tag" is an answer.
            Meaning::OpensThink if self.cursor.opens_answer() && !marker.roles.is(Flag::ThinkMessage) => {
                let is_named = match &text[marker.end..] {
                    rest @ ([] | [b' '] | [b' ', b'a'..=b'z', ..]) => is_talked_about(rest, false, last),
                    _ => Match::No,
                };
                match is_named {
                    Match::Partial => Match::Partial,
                    Match::Yes(_) => Match::Yes(Token::Marker(marker, Meaning::Text)),
                    Match::No => Match::Yes(Token::Marker(marker, Meaning::OpensThink)),
                }
            }
            Meaning::Text if last => {
                self.cut_off_marker().or_else(|| Match::Yes(Token::Marker(marker, Meaning::Text)))
            }
            meaning => Match::Yes(Token::Marker(marker, meaning)),
        }
    }

    /// The text ends inside a marker. That is ordinary text, unless it comes straight after other markup.
    fn cut_off_marker(&self) -> Match<Token<'g>> {
        let (Input { text, truncated, .. }, cursor, grammar) =
            (self.input, self.cursor, &self.config.grammar);
        if cursor.follows_text() && !(cursor.channel.is_framed() && text.starts_with(b"<|"))
            || cursor.place.is_quoted()
        {
            return Match::No;
        }
        if !matches!(grammar.markers.find(text, 0, false), Match::Partial) {
            return Match::No;
        }
        let roles = grammar.markers.completions(text);
        // Half a vendor's word: `</minim`.
        let is_tag =
            cursor.follows_call() && !text.iter().any(|&byte| byte == b'>' || byte.is_ascii_whitespace());
        // These also close what a call may stand in.
        let is_closing_mark = !matches!(text, [b'<' | b'[', ..] | [b']', _, ..]);
        let trailer = if !(roles.is_markup() || is_tag) || is_closing_mark || cursor.refutation().is_some() {
            return Match::No;
        } else if cursor.follows_call() {
            let may_close =
                roles.closes() & cursor.section.last() != 0 || roles.is(Flag::EndToken) && !truncated;
            let may_open = roles.opens() & self.config.policy.removes & grammar.marked != 0
                || !roles.is_markup() && !text.starts_with(b"</");
            if may_open && !may_close { Trailer::Opener } else { Trailer::Closer }
        } else if cursor.channel.is_framed() || text.starts_with(b"<|") && !cursor.opens_answer() {
            Trailer::EndToken
        } else {
            return Match::No;
        };
        Match::Yes(Token::Trailer(trailer, text.len()))
    }

    /// The rows that can count where the cursor stands, in a `fence` or not.
    fn rows_allowed(&self, fence: Option<Fence>) -> RowSet {
        let (cursor, grammar) = (self.cursor, &self.config.grammar);
        if !self.config.reads_markerless() || cursor.channel.in_reasoning() || cursor.channel.is_final() {
            return !grammar.last;
        }
        let mut rows = RowSet::MAX;
        if !cursor.section.reads_doubtful() || !self.reads_line_forms() || fence.is_some() {
            rows &= !grammar.last_lines;
        }
        if !cursor.answer_is_open() || fence == Some(Fence::OfCode) {
            rows &= !grammar.whole_answer;
        }
        rows
    }

    /// An opener that ends at `end`; without a `marker`, the start of a form that has none.
    fn opener_at(&self, marker: Option<&Marker>, end: usize, fence: Option<Fence>) -> Opener {
        let (allowed, cursor) = (self.rows_allowed(fence), self.cursor);
        Opener {
            sections: marker.map_or(0, |marker| marker.roles.opens_section) & allowed,
            calls: marker.map_or(self.config.grammar.openerless, |marker| marker.roles.opens_call) & allowed,
            end,
            vendor: marker.map(|marker| marker.vendor).unwrap_or_default(),
            section: cursor.section.open(),
            sibling: if cursor.follows_call() { cursor.section.last() } else { 0 },
            fence,
        }
    }

    fn call(&self, opener: &Opener, misfit: &mut Misfit) -> Match<Token<'g>> {
        match CallReader::recognise(opener, self.input, self.config, misfit) {
            Some(reader) => Match::Yes(Token::Call(reader)),
            None if misfit.partial != 0 && !self.input.last => Match::Partial,
            None => Match::No,
        }
    }

    fn opener(&self, marker: &Marker) -> Match<Token<'g>> {
        let (cursor, config, text) = (self.cursor, self.config, self.input.text);
        let mut opener = self.opener_at(Some(marker), marker.end, cursor.section.fence());
        // Words are too slow to look for where their calls would stay text anyway.
        if !is_bracket(text[0]) && !config.policy.reads_every_row()
            || marker.vendor.is_unknown() && !cursor.section.reads_doubtful()
        {
            return Match::No;
        }
        let mut misfit = Misfit::default();
        self.call(&opener, &mut misfit).or_else(|| {
            if misfit.undeclared != 0 {
                let has_siblings =
                    misfit.undeclared & config.grammar.last_lines != 0 || marker.vendor.is_unknown();
                return Match::Yes(Token::Undeclared { length: misfit.head_end, has_siblings });
            }
            let is_parameter = opener.rows() == 0;
            opener.calls |= if is_parameter { marker.roles.opens_value } else { 0 };
            let rows = opener.rows()
                & config.policy.removes
                & (config.grammar.marked | opener.sibling & !config.grammar.last);
            let spot = cursor.spot();
            if rows == 0
                || text[0].is_ascii_alphabetic()
                || spot == Spot::Cited
                || cursor.channel.in_reasoning()
            {
                return Match::No;
            }
            if is_parameter {
                opener.end = memchr::memchr2(b'"', b'=', &text[..marker.end]).unwrap_or(marker.end);
            }
            let setting = Setting {
                leads: matches!(spot, Spot::LineStart | Spot::AfterCall),
                is_spaced: cursor.is_set_off(),
                in_sentence: cursor.place.in_sentence(),
            };
            let is_sure = !is_parameter && !marker.vendor.is_unknown();
            read_misfit(&opener, rows, &misfit, setting, self.input, config).and_then(|unfit| match unfit {
                Unfit::Call(reader) => Match::Yes(Token::Call(reader)),
                Unfit::Broken(attempt) if is_sure || attempt.reading.naming == Naming::Declared => {
                    Match::Yes(Token::Broken(Box::new(attempt)))
                }
                Unfit::Opener(end) if is_sure => Match::Yes(Token::Trailer(Trailer::Opener, end)),
                Unfit::EmptyPair(end) if is_sure => Match::Yes(Token::Trailer(
                    Trailer::EmptyPair { is_tokens: !text[1].is_ascii_alphabetic() },
                    end,
                )),
                _ => Match::No,
            })
        })
    }

    /// What has no opener: bare JSON, a Python list, a tool's name, or a fence around the whole answer.
    fn markerless(&self) -> Match<Token<'g>> {
        if !self.config.reads_markerless() || !self.is_free() || !self.reads_line_forms() {
            return Match::No;
        }
        if self.input.text[0] == b'`' {
            self.fenced_call()
        } else {
            self.openerless(0, self.cursor.section.fence())
        }
    }

    fn openerless(&self, at: usize, fence: Option<Fence>) -> Match<Token<'g>> {
        let may_fit = match &self.input.text[at..] {
            [b'{' | b'[', ..] => true,
            [b'<', name @ ..] => self.config.tools.may_start(name),
            name => is_name_byte(name[0]) && self.config.tools.may_start(name),
        };
        if may_fit { self.call(&self.opener_at(None, at, fence), &mut Misfit::default()) } else { Match::No }
    }

    fn fenced_call(&self) -> Match<Token<'g>> {
        let (Input { text, last, .. }, grammar) = (self.input, &*self.config.grammar);
        if self.rows_allowed(None) & grammar.whole_answer == 0 {
            return Match::No;
        }
        let mut language = Captures::default();
        grammar.common.fence_line.capture(text, 0, last, &mut language).decided(last).and_then(|at| {
            let fence = Some(if CALL_LANGUAGES.contains(&&text[language.kind]) {
                Fence::OfCalls
            } else {
                Fence::OfCode
            });
            match grammar.markers.find(text, at, last).decided(last) {
                _ if at == text.len() => Match::No,
                Match::Yes(marker) if marker.roles.opens() != 0 => {
                    self.call(&self.opener_at(Some(&marker), marker.end, fence), &mut Misfit::default())
                }
                Match::Partial => Match::Partial,
                _ => self.openerless(at, fence),
            }
        })
    }
}
