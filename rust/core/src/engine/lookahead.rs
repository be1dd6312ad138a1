//! Reads on from a subject until it is known what follows it, and whether anything encloses it.
//!
//! It moves a copy of the cursor as if the subject were markup, and resumes where it stopped. It reads at most
//! [`HOLD_LIMIT`] characters, and calls as far as the budget has room for them.

use super::findings::Findings;
use crate::config::{Config, Label, Speaker};
use crate::cues::weigh_sequel;
use crate::decide::{
    After, Before, Cursor, Enclosure, Meaning, Next, Refutation, Remainder, Stance, Subject, Token, Trailer,
    filler, is_attempt, is_prospect, offers_alternative, remark, token,
};
use crate::grammar::{Evidence, Flag, Marker};
use crate::read::{
    Attempt, CallReader, Ending, Family, Place, Progress, Remains, Sentence, Watch, is_link_destination,
    is_whole_turn,
};
use crate::scan::{HOLD_LIMIT, Input, LOOKAHEAD, Stops, first_char, is_blank, is_space};
use crate::turn::DeadReason;

/// What a call costs of the hold limit when prose stands before it. Each such call looks ahead in its turn, so
/// this bounds how often one is read.
const CALL_TOLL: usize = 100;

#[derive(Debug)]
pub struct Lookahead {
    subject: Subject,
    cursor: Cursor,
    at: usize,
    inside: Inside,
    findings: Findings,
    next: Option<Next>,
    sentence: Sentence,
    /// The mark right before the subject, which encloses it if it also stands right after: `*`, `|`.
    mirror: Option<char>,
    /// An "or" has followed each call so far, and its sentence is not over.
    is_offering: bool,
    /// The verdict can depend on what follows the calls after the subject.
    passes_calls: bool,
    /// The subject stands in reasoning.
    is_draft: bool,
    stance: Stance,
    characters: usize,
    /// How many bytes of closers and whitespace have followed the last call.
    since_call: usize,
    room: usize,
}

#[derive(Debug)]
enum Inside {
    Nothing,
    Call(Box<CallReader>),
    /// The rest of a broken call. If it is the subject, where its body starts, and the place in front of it.
    Remains(Box<(Remains, Option<(usize, Place)>)>),
    /// The turn of a label.
    Turn {
        start: usize,
        may_be_link: bool,
    },
}

impl Lookahead {
    pub fn new(
        cursor: &Cursor,
        before: &Before,
        subject: Subject,
        length: usize,
        attempt: Option<&Attempt>,
        room: usize,
    ) -> Self {
        let mut lookahead = Self {
            subject,
            cursor: cursor.clone(),
            at: length,
            inside: Inside::Nothing,
            findings: Findings::none(After::default(), length),
            next: None,
            sentence: Sentence::Over,
            mirror: None,
            is_offering: false,
            passes_calls: false,
            is_draft: before.in_reasoning,
            stance: before.stance,
            characters: 0,
            since_call: 0,
            room: room.saturating_sub(length),
        };
        lookahead.cursor.advance(usize::MAX);
        lookahead.cursor.place.marks.watch(match attempt {
            // A draft has to end the reasoning, so nothing can close after one that counts.
            _ if before.in_reasoning => Watch::Nothing,
            Some(_) => Watch::All,
            None => Watch::Quotations,
        });
        match (attempt, subject) {
            (Some(attempt), _) => lookahead.start_at_call(attempt, before, &cursor.place),
            (_, Subject::Turn(label)) => lookahead.start_turn(label),
            (_, Subject::Trailer(trailer)) => lookahead.cursor.pass_trailer(trailer),
            _ => {
                lookahead.cursor.pass_markup();
                lookahead.next = Some(Next::Prose);
            }
        }
        lookahead
    }

    fn start_at_call(&mut self, attempt: &Attempt, before: &Before, place: &Place) {
        if self.cursor.follows_text() && !place.at_line_start() && !self.is_draft {
            let letter = place.last_visible();
            self.mirror = Some(letter).filter(|letter| "*_|~$".contains(*letter));
            self.sentence = if before.in_sentence { Sentence::open(letter) } else { Sentence::Over };
        }
        let evidence = attempt.reading.evidence;
        self.passes_calls = self.is_in_doubt()
            || before.in_reasoning
            || before.stance.may_be_shown()
            || evidence.needs_end_of_turn()
            || evidence == Evidence::Tag;
        self.cursor.pass_call(attempt);
        if !attempt.is_whole() && !attempt.breaks_into_prose {
            self.inside =
                Inside::Remains(Box::new((attempt.remains, Some((attempt.body_start, place.clone())))));
        }
    }

    /// The call that it is reading, and where that starts.
    pub fn reader(&self) -> Option<(&CallReader, usize)> {
        if let Inside::Call(reader) = &self.inside { Some((reader, self.at)) } else { None }
    }

    /// Until one of these bytes arrives, reading on can find nothing.
    pub fn stops(&self, text: &[u8]) -> Stops {
        self.reader().map_or(Stops::EVERY_BYTE, |(reader, start)| reader.stops(&text[start..]))
    }

    /// `input` starts at the subject. `None` until enough of it has come.
    pub fn read(&mut self, input: Input, config: &Config) -> Option<Findings> {
        let enclosure = loop {
            if let Some(enclosure) = self.enclosure() {
                break Some(enclosure);
            }
            if self.next.is_some() && !self.is_in_doubt() {
                break None;
            }
            if self.characters > HOLD_LIMIT {
                break self.give_up();
            }
            match self.inside {
                Inside::Call(_) => self.call(input, config)?,
                Inside::Remains(_) => self.remains(input, config)?,
                _ if self.at == input.text.len() && input.last => break self.end(input),
                _ => self.step(input, config)?,
            }
        };
        let (enclosure, end) = match (enclosure, self.findings.alternatives_end) {
            (None, Some(end)) => (Some(Enclosure::Sentence), end),
            _ => (enclosure, self.at),
        };
        let after = After { next: self.next.unwrap_or(Next::Prose), enclosure, ..self.findings.after };
        Some(Findings { after, end, ..self.findings })
    }

    fn enclosure(&self) -> Option<Enclosure> {
        match self.cursor.place.marks.closed() {
            Some(Family::Bracket) => Some(Enclosure::Sentence),
            Some(_) => Some(Enclosure::Quotation),
            None if self.sentence == Sentence::Closed => Some(Enclosure::Sentence),
            None => self.findings.after.enclosure,
        }
    }

    /// Whether something that opened before the subject may still close, and change its verdict.
    fn is_in_doubt(&self) -> bool {
        let is_settled = matches!(self.subject, Subject::Trailer(trailer) if trailer != Trailer::Reserved)
            && self.next.is_some_and(Next::is_prose);
        !is_settled
            && (self.cursor.place.marks.is_watching()
                || self.sentence != Sentence::Over
                || self.mirror.is_some()
                || self.is_offering)
    }

    /// The hold limit is reached. So much prose inside open quotation marks is a quotation, so long a dialogue is
    /// content, and so much markup is a loop.
    fn give_up(&mut self) -> Option<Enclosure> {
        // Nor may the last of an endless row of alternatives run.
        if self.is_offering {
            self.findings.alternatives_end = self.findings.alternatives_end.and(Some(usize::MAX));
        }
        let has_turns = self.findings.has_turns() || self.in_turn();
        let next = *self.next.get_or_insert(if has_turns { Next::Prose } else { Next::Loop });
        let is_call = matches!(self.subject, Subject::Call(_));
        (is_call && next.is_prose() && self.cursor.place.marks.watches_quotation())
            .then_some(Enclosure::Sentence)
    }

    fn end(&mut self, input: Input) -> Option<Enclosure> {
        self.pass('\n', b"\n");
        if self.sentence == Sentence::Hanging {
            self.sentence = Sentence::Closed;
        }
        self.end_line(input.text);
        self.end_turn(input.text);
        self.next.get_or_insert(if input.truncated { Next::Truncation } else { Next::End });
        self.enclosure()
    }

    fn in_turn(&self) -> bool {
        matches!(self.inside, Inside::Turn { .. })
    }

    fn pass(&mut self, letter: char, bytes: &[u8]) {
        self.cursor.place.step(letter, bytes);
        self.sentence.step(letter);
    }

    fn advance(&mut self, length: usize, characters: usize) {
        self.at += length;
        self.characters += characters;
        self.cursor.advance(length);
    }

    /// Reads one character or one token.
    fn step(&mut self, input: Input, config: &Config) -> Option<()> {
        let rest = input.from(self.at);
        let (letter, length) = rest.first_char()?;
        self.cursor.place.settle(letter);
        if self.enclosure().is_some() {
            return Some(());
        }
        if is_space(rest.text[0]) {
            if !is_space(input.text[self.at - 1])
                && let Some(length) = filler(config, &self.cursor, rest).ready()?
            {
                self.pass_call_markup(length);
                return Some(());
            }
            self.pass(letter, &rest.text[..1]);
            if letter == '\n' {
                self.end_line(input.text);
            }
            self.advance(1, 1);
            return Some(());
        }
        match token(config, &self.cursor, rest).ready()? {
            // What a turn quotes belongs to it.
            Some(_) if self.in_quoted_turn(input.text) => self.text(input, length),
            Some(token) => self.token(token, input),
            None => self.text(input, length),
        }
    }

    /// The next `length` bytes are text.
    fn text(&mut self, input: Input, length: usize) -> Option<()> {
        let rest = input.from(self.at);
        let is_offering = self.goes_on_offering(rest)?;
        if self.next.is_none() && !self.in_turn() {
            let starts_line = input.text[self.findings.markup_end..self.at].contains(&b'\n');
            let is_about_call = self.follows_whole_subject() && !self.is_draft;
            let remark = if is_about_call { remark(rest).ready()? } else { None };
            self.findings.after.is_prospect = is_about_call && is_prospect(rest)?;
            if is_about_call && matches!(self.stance, Stance::Doubtful(_)) {
                self.findings.after.doubt = weigh_sequel(rest)?;
            }
            self.next = Some(remark.or_else(|| Next::of_prose(rest, starts_line))?);
            // Brackets enclose only within a sentence.
            if starts_line && self.cursor.place.at_line_start() {
                self.cursor.place.marks.forget(Family::Bracket);
            }
            if self.mirror.take() == Some(rest.text[0].into()) && !starts_line {
                self.sentence = Sentence::Closed;
            }
        }
        self.is_offering = is_offering;
        let (mut text, mut characters) = (&rest.text[..length], 0);
        while let Some((letter, length)) = first_char(text) {
            self.pass(letter, &text[..length]);
            (text, characters) = (&text[length..], characters + 1);
        }
        self.cursor.pass_text();
        self.advance(length, characters);
        Some(())
    }

    /// Whether the subject is a whole call, and only calls and their closers have followed it.
    fn follows_whole_subject(&self) -> bool {
        matches!(self.subject, Subject::Call(reading) if matches!(reading.fault, None | Some(DeadReason::UnknownTool)))
            && self.next.is_none()
            && self.cursor.follows_call()
    }

    /// Whether a call that came after the start of `prose` would be an alternative to the subject.
    fn goes_on_offering(&self, prose: Input) -> Option<bool> {
        let place = &self.cursor.place;
        if self.follows_whole_subject() && self.stance != Stance::Intended
            || self.is_offering && self.cursor.follows_call()
        {
            offers_alternative(prose)
        } else {
            // The dot may be that of `notes.txt`.
            Some(
                self.is_offering
                    && !place.follows_intent()
                    && (place.in_sentence() || place.last_char() == '.'),
            )
        }
    }

    fn token(&mut self, token: Token, input: Input) -> Option<()> {
        match token {
            Token::Call(reader) if self.joins(reader.evidence()) => self.inside = Inside::Call(reader),
            Token::Broken(attempt) if !is_attempt(&self.cursor.before(), attempt.reading) => {
                self.cursor.refute(attempt.end, Refutation::Calls);
            }
            Token::Broken(attempt) if self.joins(attempt.reading.evidence) => self.pass_call(&attempt),
            Token::Call(_) | Token::Broken(_) => self.stop_at(Next::Call, input.text),
            Token::Undeclared { length, .. } => self.cursor.refute(length, Refutation::Calls),
            Token::FenceCloser(length) => {
                self.cursor.section.close_fence();
                self.pass_closer(length);
            }
            Token::Turn(label) if self.next.is_none() => {
                self.end_turn(input.text);
                self.advance(label.length, label.length);
                self.start_turn(label);
            }
            Token::Turn(Label { length, .. }) | Token::Label(Label { length, .. }) => {
                return self.text(input, length);
            }
            Token::Trailer(_, length) => self.pass_trailer(length, input.text),
            Token::Marker(marker, meaning) => return self.marker(&marker, meaning, input),
        }
        Some(())
    }

    fn marker(&mut self, marker: &Marker, meaning: Meaning, input: Input) -> Option<()> {
        let follows_call = matches!(self.subject, Subject::Call(_)) && self.next.is_none();
        match meaning {
            Meaning::Trailer(_) => self.pass_trailer(marker.end, input.text),
            Meaning::CallCloser => {
                if marker.roles.closes_section != 0 {
                    self.cursor.section.close();
                }
                self.pass_closer(marker.end);
            }
            Meaning::ClosesThink if follows_call => {
                self.cursor.channel.close_think(marker.roles.is(Flag::ThinkMessage));
                self.cursor.restart();
                self.pass_trailer(marker.end, input.text);
            }
            Meaning::Echo | Meaning::Frame if follows_call && !marker.roles.is(Flag::Message) => {
                self.pass_trailer(marker.end, input.text);
            }
            Meaning::Header => self.stop_at(Next::Header, input.text),
            Meaning::Result => self.stop_at(Next::Result, input.text),
            Meaning::Frame | Meaning::Echo | Meaning::OpensThink | Meaning::ClosesThink => {
                self.stop_at(Next::Frame, input.text);
            }
            Meaning::Text | Meaning::Template | Meaning::Opener | Meaning::OpensStrippedThink => {
                self.text(input, marker.end)?;
                self.cursor.note_shown(&marker.roles);
            }
        }
        Some(())
    }

    /// Whether to read over a call of this `evidence`. One that is of the subject's kind shares what follows it.
    fn joins(&self, evidence: Evidence) -> bool {
        let is_alike = matches!(self.subject, Subject::Call(subject)
            if (evidence.needs_end_of_turn() || !subject.evidence.needs_end_of_turn())
                && self.cursor.channel.in_reasoning() == self.is_draft);
        self.next.is_some() || self.passes_calls && is_alike && !self.in_turn() && !self.findings.has_turns()
    }

    /// Markup of another kind starts at the cursor. From here on, only a quotation mark can matter.
    fn stop_at(&mut self, next: Next, text: &[u8]) {
        self.end_turn(text);
        if self.next.is_none() {
            let gap = &text[self.findings.markup_end..self.at];
            if next == Next::Header || gap.is_empty() {
                self.findings.add_token(b"", self.findings.markup_end);
            }
            self.next = Some(next);
        }
        self.end_sentence();
        self.cursor.refute(1, Refutation::Markup);
    }

    fn end_sentence(&mut self) {
        (self.sentence, self.mirror, self.is_offering) = (Sentence::Over, None, false);
    }

    fn pass_trailer(&mut self, length: usize, text: &[u8]) {
        if self.next.is_none() && !self.in_turn() {
            self.findings.add_token(&text[self.findings.markup_end..self.at], self.at + length);
        }
        self.cursor.pass_markup();
        self.advance(length, length);
    }

    fn pass_closer(&mut self, length: usize) {
        self.sentence.pause();
        self.cursor.pass_call_markup();
        self.pass_call_markup(length);
        self.end_call();
    }

    /// What stands between calls counts towards their budget, or many calls in a row would look like a loop.
    fn pass_call_markup(&mut self, length: usize) {
        let is_free = self.room >= length && self.since_call < LOOKAHEAD;
        self.since_call += length;
        self.room = self.room.saturating_sub(length);
        self.advance(length, if is_free { 0 } else { length });
    }

    fn end_call(&mut self) {
        if self.is_offering {
            self.findings.alternatives_end = Some(self.at);
        }
        if self.next.is_none() && !self.in_turn() && !self.findings.has_turns() {
            self.findings.add_call(self.at);
        }
    }

    fn call(&mut self, input: Input, config: &Config) -> Option<()> {
        let Inside::Call(reader) = &mut self.inside else { unreachable!("a call is open") };
        let (is_word, in_reasoning) = (self.cursor.is_set_off(), self.cursor.channel.in_reasoning());
        let attempt =
            reader.read(input.from(self.at), config, Progress { room: self.room, is_word, in_reasoning })?;
        self.inside = Inside::Nothing;
        if attempt.reading.fault == Some(DeadReason::TooLarge) {
            self.characters = HOLD_LIMIT + 1;
        } else if is_attempt(&self.cursor.before(), attempt.reading)
            || attempt.is_whole() && self.next.is_some()
        {
            self.pass_call(&attempt);
        } else {
            self.cursor.refute(attempt.end, Refutation::Calls);
        }
        Some(())
    }

    fn pass_call(&mut self, attempt: &Attempt) {
        (self.room, self.since_call) = (self.room.saturating_sub(attempt.end), 0);
        self.advance(attempt.end, if self.next.is_none() && attempt.is_whole() { 0 } else { CALL_TOLL });
        self.cursor.pass_call(attempt);
        self.sentence.pause();
        self.end_call();
        if !attempt.is_whole() && !attempt.breaks_into_prose {
            self.inside = Inside::Remains(Box::new((attempt.remains, None)));
        }
    }

    fn remains(&mut self, input: Input, config: &Config) -> Option<()> {
        let Inside::Remains(broken) = &self.inside else { unreachable!("a broken call is open") };
        let (from, (view, is_over)) = (self.at, input.within(self.at.saturating_add(self.room)));
        let ending = broken.0.read(view, &mut self.at, config);
        self.room -= self.at - from;
        self.findings.furthest = self.at;
        if ending.is_none() && !is_over {
            return None;
        }
        let is_closed = ending.is_some_and(|ending| ending != Ending::Unmarked);
        if let Some((body_start, place)) = &broken.1 {
            let markup = &input.text[..self.at];
            self.findings.after.remainder = match markup.trim_ascii_end().last() {
                _ if is_closed => Remainder::Closer,
                Some(b'}' | b']' | b')' | b'>') => Remainder::Bracket,
                _ => Remainder::Open,
            };
            // Before its break, a value may have run past the end of the quotation.
            let quoted = if is_closed { &markup[..self.findings.calls_end] } else { markup };
            if let Some(end) = place.quotation_end(quoted, *body_start) {
                (self.at, self.findings.after.enclosure) = (end, Some(Enclosure::Quotation));
            }
        }
        if !is_closed {
            self.end_sentence();
        }
        match ending {
            Some(ending) => self.cursor.section.end_remains(ending),
            None => self.characters = HOLD_LIMIT + 1,
        }
        self.inside = Inside::Nothing;
        self.end_call();
        Some(())
    }

    /// `label` has just been passed.
    fn start_turn(&mut self, label: Label) {
        self.findings.has_user_turn |= label.speaker != Speaker::Assistant;
        self.findings.after.has_other_role |=
            matches!(self.subject, Subject::Turn(first) if first.index != label.index);
        self.inside = Inside::Turn { start: self.at, may_be_link: !self.cursor.place.follows_question() };
        self.end_sentence();
        self.cursor.place.step('a', b"a");
        self.cursor.pass_text();
    }

    fn in_quoted_turn(&self, text: &[u8]) -> bool {
        matches!(self.inside, Inside::Turn { start, .. } if !is_blank(&text[start..self.at]) && !is_whole_turn(&text[start..self.at]))
    }

    /// A label's turn ends with its line, unless it is empty or its quotation is still open.
    fn end_line(&mut self, text: &[u8]) {
        let Inside::Turn { start, may_be_link } = self.inside else { return };
        let turn = &text[start..self.at];
        if may_be_link && text[..start].ends_with(b"]:") && is_link_destination(turn) {
            (self.next, self.inside) = (Some(Next::Prose), Inside::Nothing);
        } else if is_whole_turn(turn) {
            self.end_turn(text);
        }
    }

    fn end_turn(&mut self, text: &[u8]) {
        if self.in_turn() {
            self.findings.add_turn(text[..self.at].trim_ascii_end().len());
            self.inside = Inside::Nothing;
            self.cursor.place.interrupt();
        }
    }
}
