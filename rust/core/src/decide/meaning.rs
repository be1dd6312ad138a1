//! Which of its roles a marker can have where it stands.

use super::consent::Dialogue;
use super::cursor::{Cursor, Refutation};
use super::evidence::{Spot, Trailer};
use crate::config::Config;
use crate::grammar::{Flag, Marker, Roles};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Meaning {
    Text,
    /// A header of a chat template that the model shows.
    Template,
    Opener,
    /// A closer that belongs to the calls before it.
    CallCloser,
    OpensThink,
    OpensStrippedThink,
    ClosesThink,
    /// Framing that is removed at once, whatever follows.
    Frame,
    /// A think closer or an assistant's header that opens the answer: the end of the prompt, repeated.
    Echo,
    Header,
    /// A tool's result, right after the model's own call.
    Result,
    Trailer(Trailer),
}

pub fn meaning(marker: &Marker, cursor: &Cursor, config: &Config) -> Meaning {
    let (roles, in_reasoning) = (&*marker.roles, cursor.channel.in_reasoning());
    // Open quoting must not swallow the answer, so this comes first. Another family's closer ends the block too.
    if in_reasoning && roles.closes_think != 0 {
        let is_other = !cursor.is_set_off() && !cursor.place.is_quoted() && !roles.is(Flag::ThinkMessage);
        if cursor.channel.is_own_closer(marker) || is_other {
            return Meaning::ClosesThink;
        }
    }
    if cursor.place.is_quoted() || cursor.refutation() >= Some(Refutation::Markup) {
        return Meaning::Text;
    }
    if cursor.section.is_foreign() {
        let may_end_turn = roles.is(Flag::EndToken) && !cursor.section.closes_foreign(roles);
        return if may_end_turn { Meaning::Trailer(Trailer::EndToken) } else { Meaning::Text };
    }
    if is_call_closer(roles, cursor, config) {
        return Meaning::CallCloser;
    }
    if roles.opens() != 0 || is_misplaced_parameter(roles, cursor, config) {
        return if cursor.refutation().is_some() { Meaning::Text } else { Meaning::Opener };
    }
    header(roles, cursor)
        .or_else(|| framing(roles, cursor).filter(|_| config.policy.rescues))
        .or_else(|| result(roles, cursor))
        .or_else(|| trailer(marker, cursor, config).map(Meaning::Trailer))
        .unwrap_or(Meaning::Text)
}

/// Whether this closer shows that a value or a call ended earlier than the model meant.
pub fn is_stray_closer(roles: &Roles, cursor: &Cursor) -> bool {
    let closes_again = roles.closes_value & cursor.section.last() != 0
        || !cursor.follows_call() && roles.closes_call & cursor.section.open() != 0;
    closes_again && !cursor.is_set_off() && !cursor.place.is_quoted() && cursor.refutation().is_none()
}

fn is_call_closer(roles: &Roles, cursor: &Cursor, config: &Config) -> bool {
    let rows = config.policy.removes & (!config.grammar.custom | cursor.section.last());
    // A user's calls may stand between two equal marks: `@@`.
    cursor.follows_call() && (roles.closes() | roles.closes_value) & rows != 0 && roles.opens() == 0
        || roles.closes_section & cursor.section.open() != 0 && !cursor.is_set_off()
}

/// A call's opener may be written as a parameter: `<｜DSML｜parameter name="get_weather">`.
fn is_misplaced_parameter(roles: &Roles, cursor: &Cursor, config: &Config) -> bool {
    roles.opens_value != 0
        && roles.opens_value & config.grammar.generic == 0
        && cursor.spot() == Spot::LineStart
}

fn header(roles: &Roles, cursor: &Cursor) -> Option<Meaning> {
    if cursor.channel.in_reasoning() {
        return None;
    }
    let in_template = cursor.consent.dialogue().is_some_and(Dialogue::is_template);
    let is_introduced = cursor.place.follows_introduction() && !cursor.channel.is_framed();
    let is_frame = roles.is(Flag::Wrapping) || roles.is(Flag::Message) || roles.opens_think != 0;
    if (roles.is(Flag::Header) || roles.is(Flag::Wrapping)) && is_introduced
        || (roles.is(Flag::Header) || is_frame) && in_template
    {
        return Some(Meaning::Template);
    }
    let leads = cursor.place.at_line_start() || !cursor.follows_text();
    if !roles.is(Flag::Header) || !leads || cursor.consent.keeps_headers() {
        return None;
    }
    Some(if roles.is(Flag::AssistantHeader) && cursor.opens_answer() {
        Meaning::Echo
    } else {
        Meaning::Header
    })
}

fn framing(roles: &Roles, cursor: &Cursor) -> Option<Meaning> {
    let channel = &cursor.channel;
    let is_frame = !cursor.is_set_off()
        || channel.is_framed() && !channel.in_reasoning() && cursor.spot() == Spot::Spaced;
    let repeats_opener = channel.in_reasoning() && cursor.follows_nothing();
    if roles.opens_think != 0
        && (cursor.opens_answer() || repeats_opener || roles.is(Flag::ThinkMessage) && is_frame)
    {
        Some(Meaning::OpensThink)
    } else if roles.is(Flag::StrippedThink) {
        cursor.opens_answer().then_some(Meaning::OpensStrippedThink)
    } else if roles.closes_think != 0 && !roles.is(Flag::EndToken) && cursor.opens_answer() {
        Some(Meaning::Echo)
    } else {
        (is_frame && (roles.is(Flag::Message) || roles.is(Flag::Wrapping))).then_some(Meaning::Frame)
    }
}

fn result(roles: &Roles, cursor: &Cursor) -> Option<Meaning> {
    let follows_call = cursor.follows_call() || cursor.section.last() != 0 && !cursor.is_set_off();
    (roles.opens_result != 0 && follows_call && !cursor.channel.in_reasoning()).then_some(Meaning::Result)
}

fn trailer(marker: &Marker, cursor: &Cursor, config: &Config) -> Option<Trailer> {
    let (roles, grammar) = (&*marker.roles, &config.grammar);
    let closes =
        (roles.closes() | roles.closes_value) & config.policy.removes & grammar.marked & !grammar.custom;
    // `</function>` may end any XML, unless other markup leads up to it.
    let is_ordinary = roles.is(Flag::Ordinary);
    match () {
        () if cursor.is_paired(roles) => None,
        () if roles.is(Flag::Reserved) => Some(Trailer::Reserved),
        () if roles.is(Flag::EndToken) => Some(Trailer::EndToken),
        () if closes != 0 && !(is_ordinary && cursor.follows_text()) => Some(Trailer::Closer),
        () => (roles.closes_think != 0 && config.policy.rescues).then_some(Trailer::ThinkCloser),
    }
}
