//! Turns and results that the model made up, and those that it only shows.

use super::machine::{Engine, Flow};
use super::state::{Case, Mode};
use crate::config::{Label, Speaker};
use crate::decide::{Dialogue, Spot, Subject, answers_with_yes, is_talked_about};
use crate::event::Sink;
use crate::grammar::{BlockSet, Flag, Marker, Match, Roles};
use crate::scan::Stops;
use crate::turn::RemovedKind;

impl<S: Sink> Engine<'_, S> {
    /// A role label stays text.
    pub(super) fn label(&mut self, label: Label) -> Flow {
        let (input, may_speak) = (self.rest(), self.may_speak_for_user());
        let (cursor, is_user) = (&mut self.state.cursor, label.speaker != Speaker::Assistant);
        if cursor.is_introduced() && cursor.consent.dialogue().is_none() {
            // "Reply yes to confirm:" introduces no sample.
            let is_yes = answers_with_yes(&input.text[label.length..], input.last).ready()?.is_some();
            if is_user && (is_yes || cursor.place.follows_question()) {
                cursor.consent.withdraw();
            }
            cursor.consent.enter(Dialogue::Labelled);
        } else if cursor.opens_answer() && label.speaker != Speaker::User {
            cursor.consent.open_with_own_label();
        } else if is_user && may_speak {
            return self.judge(Case::new(Subject::Voice, label.length));
        }
        self.show(label.length);
        Some(())
    }

    /// Whether a user's label or token at the cursor would withdraw consent.
    fn may_speak_for_user(&self) -> bool {
        let cursor = &self.state.cursor;
        self.rescues()
            && cursor.consent.dialogue().is_none()
            && cursor.is_own_voice()
            && !cursor.section.is_foreign()
    }

    /// A marker stays text. If it starts a made-up turn or result, no call may rest on that.
    pub(super) fn show_marker(&mut self, marker: &Marker) -> Flow {
        let (roles, input, cursor) = (&*marker.roles, self.rest(), &self.state.cursor);
        // `[/INST]` ends a user's turn only after `[INST]`, and only if no sentence goes on from it.
        let is_closer = input.text.starts_with(b"[/");
        let is_voice = roles.is(Flag::UserToken) && (!is_closer || self.lead_in().contains(b"[INST]"))
            || is_user_header(roles);
        if (is_voice || roles.opens_result != 0) && self.may_speak_for_user() {
            let is_made_up = if is_voice {
                let rest = &input.text[marker.end..];
                let starts_sentence = is_closer && rest.get(1).is_none_or(u8::is_ascii_uppercase);
                is_talked_about(rest, cursor.before().is_word() && !starts_sentence, input.last)
                    .ready()?
                    .is_none()
            } else {
                let has_content = self
                    .config
                    .grammar
                    .common
                    .glued
                    .end(input.text, marker.end, input.last)
                    .ready()?
                    .is_some();
                has_content
                    && (!cursor.is_set_off() || cursor.section.last() != 0 && cursor.spot() == Spot::Spaced)
            };
            if is_made_up {
                return self.judge(Case::new(Subject::Voice, marker.end));
            }
        }
        if roles.is(Flag::ResultLabel) && cursor.follows_call() {
            self.state.cursor.consent.withdraw();
        }
        self.start_line(input.text[0].into());
        let cursor = &mut self.state.cursor;
        if !cursor.place.is_quoted() || cursor.channel.in_reasoning() {
            cursor.note_shown(roles);
        } else {
            cursor.shows_markup = true;
        }
        if roles.is(Flag::EndToken) && cursor.consent.dialogue().is_some_and(Dialogue::is_template) {
            cursor.consent.enter(Dialogue::Template { in_turn: false });
        }
        self.show(marker.end);
        Some(())
    }

    /// A header or a frame of a chat template that the model shows.
    pub(super) fn template(&mut self, marker: &Marker) {
        // ChatML's `assistant` may end the template. Llama 3 has a blank line after each header.
        let in_turn = is_user_header(&marker.roles) || self.rest().text[..marker.end].ends_with(b">");
        let cursor = &mut self.state.cursor;
        if cursor.consent.dialogue().is_none() && cursor.place.follows_question() {
            cursor.consent.withdraw();
        }
        cursor.consent.enter(Dialogue::Template { in_turn });
        self.show(marker.end);
    }

    pub(super) fn remove_turns(&mut self, length: usize, has_user_turn: bool) {
        self.remove(RemovedKind::FabricatedTurn, length);
        if has_user_turn {
            self.state.cursor.consent.remove_user_turn();
        }
    }

    /// All that follows a role header is made up.
    pub(super) fn remove_header(&mut self, length: usize, is_assistant: bool) {
        self.remove_turns(length, !is_assistant);
        self.state.cursor.consent.withdraw();
        if !self.keeps(RemovedKind::FabricatedTurn) {
            self.state.mode = Mode::MadeUp;
        }
    }

    pub(super) fn drop_made_up(&mut self) -> Flow {
        if self.state.has_removed_user_turn() {
            self.drop_more(RemovedKind::FabricatedTurn, self.rest().text.len());
        } else {
            self.drop_through(RemovedKind::FabricatedTurn, is_user_header)?;
            self.state.cursor.consent.remove_user_turn();
        }
        Some(())
    }

    pub(super) fn start_result(&mut self, marker: &Marker) {
        self.remove(RemovedKind::FabricatedResult, marker.end);
        self.state.cursor.consent.withdraw();
        self.state.mode = Mode::Result(marker.roles.opens_result);
    }

    pub(super) fn drop_result(&mut self, blocks: BlockSet) -> Flow {
        self.drop_through(RemovedKind::FabricatedResult, |roles| roles.closes_result & blocks != 0)?;
        self.state.cursor.pass_call_markup();
        self.state.mode = Mode::Prose;
        Some(())
    }

    /// Drops text up to and including the first marker that `ends` it.
    fn drop_through(&mut self, kind: RemovedKind, ends: impl Fn(&Roles) -> bool) -> Flow {
        let (input, mut at) = (self.rest(), 0);
        let flow = loop {
            at += self.config.classes.span(Stops::MARKER, &input.text[at..]);
            if at == input.text.len() {
                break None;
            }
            match self.config.grammar.markers.find(input.text, at, input.last).decided(input.last) {
                Match::Partial => break None,
                Match::Yes(marker) if ends(&marker.roles) => {
                    at = marker.end;
                    break Some(());
                }
                _ => at += 1,
            }
        };
        self.drop_more(kind, at);
        flow
    }
}

/// Whether it starts a turn that is not the model's.
fn is_user_header(roles: &Roles) -> bool {
    roles.is(Flag::Header) && !roles.is(Flag::AssistantHeader)
}
