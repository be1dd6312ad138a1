//! Reading prose: passing plain text on, holding line breaks, and handing each token to its rule.

use super::machine::{Engine, Flow};
use super::state::{Case, Mode};
use crate::decide::{Meaning, Refutation, Subject, Token, filler, is_stray_closer, token};
use crate::event::Sink;
use crate::grammar::{Flag, Marker, Match};
use crate::scan::{HOLD_LIMIT, is_space};
use crate::turn::{DeadReason, RemovedKind};

/// No opener is worth looking for in less.
const SHORTEST_HEAD: usize = 8;

impl<S: Sink> Engine<'_, S> {
    /// Reads a stretch of plain text, or one character, or one token.
    #[inline]
    pub(super) fn prose(&mut self) -> Flow {
        let input = self.rest();
        if self.is_flowing() {
            let plain = self.state.cursor.skim(self.config, input.text);
            if plain > 0 {
                self.pass_on(plain);
                return Some(());
            }
        }
        if matches!(input.text[0], b'\r' | b'\n') || self.state.cursor.place.follows_question_mark() {
            self.hear_disclaimer();
        }
        if is_space(input.text[0]) {
            let in_section = if self.state.gap == 0 {
                filler(self.config, &self.state.cursor, input).ready()?
            } else {
                None
            };
            match in_section {
                Some(length) => self.drop_more(RemovedKind::Call, length),
                None => self.space(input.text[0]),
            }
            return Some(());
        }
        let (letter, length) = input.first_char()?;
        let cursor = &mut self.state.cursor;
        cursor.place.settle(letter);
        if cursor.place.at_line_start() {
            cursor.consent.end_line();
        }
        let Some(token) = token(self.config, cursor, input).ready() else {
            self.await_token();
            return None;
        };
        if matches!(self.state.mode, Mode::Head) {
            self.state.mode = Mode::Prose;
        }
        if let Some(token) = token {
            return self.token(token);
        }
        self.start_line(letter);
        self.state.cursor.place.step(letter, &input.text[..length]);
        self.pass_on(length);
        Some(())
    }

    /// Whether text was the last thing passed on, with nothing held after it.
    #[inline]
    fn is_flowing(&self) -> bool {
        self.state.cursor.follows_text() && self.state.gap == 0
    }

    #[inline]
    fn space(&mut self, byte: u8) {
        let cursor = &mut self.state.cursor;
        cursor.place.step(byte.into(), &[byte]);
        let may_lead_to_markup =
            matches!(byte, b'\r' | b'\n') && !cursor.place.is_fence_content() && !cursor.section.is_foreign();
        if (may_lead_to_markup || !self.is_flowing()) && self.state.gap < HOLD_LIMIT {
            let (indent, _) = self.rest().from(1).within(HOLD_LIMIT - self.state.gap - 1);
            let length = 1 + self.state.cursor.place.pass_indent(indent.text);
            self.state.gap += length;
            self.advance(length);
            // No markup starts a quoted line, so its indent need not wait.
            let cursor = &mut self.state.cursor;
            let is_indented = cursor.place.at_line_start() && cursor.place.is_quoted_line();
            if is_indented && cursor.follows_text() && !cursor.channel.in_reasoning() {
                cursor.consent.end_line();
                self.write(0);
            }
        } else {
            self.pass_on(1);
        }
    }

    /// Text that starts with `letter` stays. It may end a dialogue, or be part of a bare label.
    #[inline]
    pub(super) fn start_line(&mut self, letter: char) {
        let cursor = &mut self.state.cursor;
        if cursor.place.at_line_start() || cursor.place.follows_question_mark() {
            if cursor.is_own_voice() {
                cursor.consent.start_line(letter, &cursor.place);
            }
        } else if cursor.place.may_end_label(letter) && cursor.is_own_voice() {
            let lead_in = self.lead_in();
            self.state.cursor.consent.start_turn(&lead_in);
        }
    }

    /// The text ends in what may be markup. After a whole opener, only the end of a name can change that.
    fn await_token(&mut self) {
        let (text, grammar) = (self.rest().text, &self.config.grammar);
        if text.len() >= SHORTEST_HEAD
            && !matches!(self.state.mode, Mode::Head)
            && let Match::Yes(marker) = grammar.markers.find(text, 0, false)
            && marker.roles.opens() & grammar.marked & self.config.policy.removes != 0
            && !self.state.cursor.before().is_word()
        {
            self.state.mode = Mode::Head;
        }
    }

    fn token(&mut self, token: Token) -> Flow {
        match token {
            Token::Call(reader) => self.start_call(reader),
            Token::Broken(attempt) => self.judge_call(*attempt),
            Token::Undeclared { length, has_siblings } => {
                if has_siblings {
                    self.state.cursor.section.refuse_doubtful();
                }
                self.state.cursor.refute(length, Refutation::Calls);
                Some(())
            }
            Token::FenceCloser(length) => {
                self.remove(RemovedKind::Call, length);
                self.state.cursor.section.close_fence();
                Some(())
            }
            Token::Turn(label) => self.judge(Case::new(Subject::Turn(label), label.length)),
            Token::Label(label) => self.label(label),
            Token::Trailer(trailer, length) => self.judge(Case::new(Subject::Trailer(trailer), length)),
            Token::Marker(marker, meaning) => self.marker(&marker, meaning),
        }
    }

    fn marker(&mut self, marker: &Marker, meaning: Meaning) -> Flow {
        let (roles, length) = (&*marker.roles, marker.end);
        if is_stray_closer(roles, &self.state.cursor) {
            self.kill(DeadReason::Malformed);
        }
        match meaning {
            Meaning::Text | Meaning::Opener => return self.show_marker(marker),
            Meaning::Template => self.template(marker),
            Meaning::CallCloser => {
                self.remove(RemovedKind::Call, length);
                if roles.closes_section != 0 {
                    self.state.cursor.section.close();
                }
            }
            Meaning::OpensThink => self.open_think(marker),
            Meaning::OpensStrippedThink => self.state.mode = Mode::StrippedThink(length),
            Meaning::ClosesThink => return self.think_closer(marker),
            Meaning::Frame => self.frame(marker),
            Meaning::Echo => self.remove(RemovedKind::Framing, length),
            Meaning::Header => {
                let is_assistant = roles.is(Flag::AssistantHeader);
                return self.judge(Case::new(Subject::Header { is_assistant }, length));
            }
            Meaning::Result => self.start_result(marker),
            Meaning::Trailer(trailer) => return self.judge(Case::new(Subject::Trailer(trailer), length)),
        }
        Some(())
    }
}
