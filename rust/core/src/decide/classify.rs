//! Use or mention: the one place that says whether something which looks like markup is markup.

use super::consent::Dialogue;
use super::evidence::{After, Before, Next, Remainder, Spot, Stance, Subject, Trailer, Verdict};
use crate::config::Speaker;
use crate::grammar::Evidence;
use crate::read::{Naming, Reach, Reading, Wording};
use crate::turn::DeadReason::{Malformed, TooLarge, Truncated, UnknownTool};

/// `None` if that takes what follows, and `after` is not known yet.
pub fn classify(before: &Before, subject: Subject, after: Option<After>) -> Option<Verdict> {
    if before.spot == Spot::Cited || after.is_some_and(|after| after.enclosure.is_some()) {
        return Some(Verdict::Mention);
    }
    match subject {
        Subject::Call(reading) => call(before, reading, after),
        Subject::Trailer(trailer) => self::trailer(before, trailer, after),
        Subject::Turn(label) => after.map(|after| turn(before, label.speaker, after)),
        Subject::Header { .. } | Subject::Voice => {
            (!before.in_quotation || after.is_some()).then_some(Verdict::Use)
        }
    }
}

/// Whether the model may have tried to call a tool here, whatever follows.
pub fn is_attempt(before: &Before, reading: Reading) -> bool {
    let Reading { evidence, naming, reach, wording, fault, .. } = reading;
    let is_declared = naming == Naming::Declared;
    let in_declared_call = is_declared && reach >= Reach::Arguments;
    let is_sibling = before.spot == Spot::AfterCall;
    let is_text = matches!(wording, Wording::Prose | Wording::Code | Wording::Overrun)
        || naming == Naming::Placeholder
        || wording == Wording::Template && !is_declared;
    if is_text || before.spot == Spot::Cited || before.dialogue.is_some() {
        return false;
    }
    match fault {
        None => is_declared || !evidence.needs_declared_tool(),
        // A draft may be given up halfway.
        Some(Malformed | TooLarge) if before.in_reasoning => false,
        Some(Truncated) if before.in_reasoning => in_declared_call,
        // A form without a marker: only its arguments can be broken, or it is just another text.
        Some(Malformed) if evidence.is_strict() => is_declared && reach == Reach::BrokenArguments,
        Some(_) if evidence.is_strict() => is_sibling || in_declared_call && !reading.rests_on_closer,
        Some(_) if is_declared => true,
        Some(_) if evidence == Evidence::Renamed => false,
        // `<function name="add">` describes an API.
        Some(UnknownTool) if evidence == Evidence::Tag => !reading.is_ordinary || is_sibling,
        Some(Malformed) if evidence == Evidence::Tag => false,
        // "Wrap it in <tool_call>city</tool_call>" fits a grammar too.
        Some(UnknownTool) => reach >= Reach::Arguments || !before.is_word(),
        Some(Malformed) => reach != Reach::Head || naming == Naming::Undeclared && !before.is_word(),
        Some(_) => true,
    }
}

fn call(before: &Before, reading: Reading, after: Option<After>) -> Option<Verdict> {
    let Reading { evidence, naming, reach, wording, fault, .. } = reading;
    if !is_attempt(before, reading) {
        return Some(Verdict::Mention);
    }
    if fault == Some(TooLarge) {
        return Some(Verdict::Broken(TooLarge));
    }
    let After { next, remainder, doubt, .. } = after?;
    let is_announced = before.stance == Stance::Announced;
    let is_undeclared = naming != Naming::Declared && fault.is_some();
    let is_mention = match next {
        // A draft counts only if the model had finished.
        _ if before.in_reasoning => next != Next::End,
        _ if before.stance == Stance::Shown => true,
        _ if matches!(before.stance, Stance::Doubtful(lead_in) if lead_in.saturating_add(doubt) > 0) => true,
        _ if wording == Wording::Template
            && (before.is_introduced || before.in_sentence || next.is_prose()) =>
        {
            true
        }
        Next::Predicate | Next::Remark | Next::Choice => true,
        // "<tool_call> and </tool_call> wrap a call."
        Next::RunOn if reach < Reach::Arguments && fault.is_some() => true,
        Next::Xml if evidence == Evidence::Tag => true,
        _ if is_announced && evidence == Evidence::LastLines => true,
        // "For example:", the call, and then what it shows.
        _ if next.is_prose() && (is_announced || before.is_introduced && is_undeclared) => true,
        _ if evidence.is_strict() && fault == Some(Malformed) => {
            let ending = if reading.rests_on_closer { Remainder::Closer } else { Remainder::Bracket };
            remainder < ending || evidence.needs_end_of_turn() && !next.ends_turn()
        }
        Next::Call if reading.rests_on_closer => false,
        _ => {
            !next.ends_turn() && (evidence.needs_end_of_turn() || evidence == Evidence::Tag && is_undeclared)
        }
    };
    Some(if is_mention { Verdict::Mention } else { fault.map_or(Verdict::Use, Verdict::Broken) })
}

fn trailer(before: &Before, trailer: Trailer, after: Option<After>) -> Option<Verdict> {
    if before.dialogue.is_some_and(Dialogue::is_template) {
        return Some(Verdict::Mention);
    }
    if trailer == Trailer::Reserved && before.spot == Spot::Glued && !before.in_quotation {
        return Some(Verdict::Use);
    }
    let After { next, has_neighbour, .. } = after?;
    let stands_alone = matches!(before.spot, Spot::LineStart | Spot::AfterCall) && !before.is_introduced;
    let is_use = match (trailer, next) {
        (_, Next::Loop) => true,
        // The first token of a template that is shown.
        (_, Next::Header) if before.is_introduced => false,
        (Trailer::Reserved, _) if before.spot == Spot::Glued => true,
        (Trailer::Reserved, Next::Prose | Next::Xml) => stands_alone,
        (Trailer::EmptyPair { is_tokens }, Next::Prose) => {
            stands_alone || is_tokens && !before.in_sentence && before.spot == Spot::Glued
        }
        _ if next.is_prose() => false,
        // "It ends on <|im_end|>"
        _ => {
            !(before.spot == Spot::Spaced && before.in_sentence)
                || has_neighbour
                || trailer == Trailer::EmptyPair { is_tokens: true }
        }
    };
    Some(if is_use { Verdict::Use } else { Verdict::Mention })
}

fn turn(before: &Before, speaker: Speaker, after: After) -> Verdict {
    let is_whole_answer = before.opens_answer || before.follows_own_label && speaker != Speaker::Assistant;
    match after.next {
        _ if is_whole_answer && after.has_other_role => Verdict::Dialogue,
        Next::Loop => Verdict::Mention,
        next if next.is_prose() => Verdict::Mention,
        _ => Verdict::Use,
    }
}
