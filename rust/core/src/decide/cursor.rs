//! All that the text so far says about what comes next. Looking ahead moves a copy of it.

use super::channel::Channel;
use super::consent::Consent;
use super::evidence::{Before, Spot, Stance, Trailer};
use super::lead_in::{LeadIn, Setting};
use super::section::Section;
use crate::config::Config;
use crate::grammar::{CloserSet, Flag, Match, Roles};
use crate::read::{Attempt, Family, Place};
use crate::scan::{Stops, first_char};
use crate::words::is_spaceless;

#[derive(Debug, Clone, Default)]
pub struct Cursor {
    pub place: Place,
    pub channel: Channel,
    pub section: Section,
    pub consent: Consent,
    follows: Follows,
    stage: Stage,
    /// Per [`Refutation`], how many more bytes it holds for.
    refuted: [u32; 3],
    /// The closers whose openers stayed text.
    paired: Packed,
    /// An indented line has held markup.
    pub shows_markup: bool,
}

/// Aligned as a `u128`, it would pad every stream.
#[derive(Debug, Clone, Copy, Default)]
#[repr(Rust, packed)]
struct Packed(CloserSet);

/// What stands before the cursor, whitespace aside.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
enum Follows {
    /// The start of the turn or of a message, or removed markup that is no call.
    #[default]
    Nothing,
    Text,
    Call,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
enum Stage {
    #[default]
    Start,
    /// The answer holds only trailers, and calls that have to end it.
    Markup,
    Underway,
}

/// What a stretch that was judged to be text cannot hold. Each includes those before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Refutation {
    Calls,
    Markup,
    /// Nor does the model speak for the user in it.
    Quotation,
}

impl Cursor {
    pub fn in_reasoning() -> Self {
        Self { place: Place::in_reasoning(), channel: Channel::opened_by_prompt(), ..Self::default() }
    }

    /// In mid-answer, after prose that was not read and so may have been as bad for markup as prose can be.
    pub fn after_text(place: Place) -> Self {
        let mut cursor = Self { place, follows: Follows::Text, stage: Stage::Underway, ..Self::default() };
        cursor.consent.pass_unread();
        cursor
    }

    /// That prose may also have opened any tag, and held calls that stayed text.
    pub fn doubt_all(&mut self) {
        self.paired.0 = CloserSet::MAX;
        self.section.refuse_doubtful();
    }

    #[inline]
    pub fn follows_text(&self) -> bool {
        self.follows == Follows::Text
    }

    pub fn follows_call(&self) -> bool {
        self.follows == Follows::Call
    }

    pub fn follows_nothing(&self) -> bool {
        self.follows == Follows::Nothing
    }

    pub fn opens_answer(&self) -> bool {
        self.stage == Stage::Start && !self.channel.in_reasoning()
    }

    /// Whether a form can still be the whole answer.
    pub fn answer_is_open(&self) -> bool {
        self.stage != Stage::Underway
    }

    pub fn refutation(&self) -> Option<Refutation> {
        match self.refuted {
            [0, ..] => None,
            [_, 0, _] => Some(Refutation::Calls),
            [.., 0] => Some(Refutation::Markup),
            _ => Some(Refutation::Quotation),
        }
    }

    /// Whether text here is the answer's own: no quotation, and no reasoning.
    #[inline]
    pub fn is_own_voice(&self) -> bool {
        !self.place.is_quoted()
            && !self.channel.in_reasoning()
            && self.refutation() != Some(Refutation::Quotation)
    }

    pub fn refuted(&self) -> usize {
        self.refuted[0] as usize
    }

    /// Whether the closer with these `roles` has had an opener that stayed text.
    pub fn is_paired(&self, roles: &Roles) -> bool {
        roles.closer & self.paired.0 != 0
    }

    pub fn spot(&self) -> Spot {
        match self.follows {
            Follows::Call => Spot::AfterCall,
            _ if self.place.at_line_start() => Spot::LineStart,
            Follows::Nothing => Spot::Glued,
            _ if self.place.follows_space() => Spot::Spaced,
            _ if self.place.marks.has_just_opened => Spot::Cited,
            Follows::Text => match self.place.last_char() {
                '`' if self.place.is_quoted() => Spot::Cited,
                '(' | '（' | '=' => Spot::Bracketed,
                '*' | '_' if self.place.follows_opening_emphasis() => Spot::Bracketed,
                letter if is_spaceless(letter) => Spot::Unspaced,
                _ => Spot::Glued,
            },
        }
    }

    /// Whether the cursor stands apart from the text before it in mid-line, as a token that is talked about does.
    pub fn is_set_off(&self) -> bool {
        matches!(self.spot(), Spot::Spaced | Spot::Bracketed | Spot::Cited)
    }

    /// Whether a dialogue that starts here has an introduction, a title or a system line.
    pub fn is_introduced(&self) -> bool {
        self.place.follows_introduction()
            || self.place.at_line_start() && self.follows_text() && self.consent.follows_preface()
    }

    pub fn before(&self) -> Before {
        Before {
            spot: self.spot(),
            in_sentence: self.follows_text() && self.place.in_sentence(),
            in_quotation: self.place.marks.is_quotation_open(),
            is_introduced: self.place.follows_introduction(),
            stance: Stance::Made,
            opens_answer: self.opens_answer(),
            follows_own_label: self.consent.opens_with_own_label(),
            in_reasoning: self.channel.in_reasoning(),
            dialogue: self.consent.dialogue(),
        }
    }

    /// Like [`Self::before`], with what the words that lead up to a call say of it.
    pub fn before_call(&self, lead_in: &LeadIn, may_run: bool) -> Before {
        let (before, place, consent) = (self.before(), &self.place, &self.consent);
        let leads_up = before.is_introduced || before.in_sentence;
        let (states_intent, follows_example) = (consent.follows_intent(), consent.shows_examples());
        let stance = if place.in_source() || leads_up && consent.follows_example_lead() {
            Stance::Shown
        } else {
            let least =
                if place.in_heading() && !states_intent { Stance::Announced } else { Stance::Intended };
            lead_in.stance(Setting { leads_up, states_intent, follows_example, may_run }).max(least)
        };
        Before { stance, ..before }
    }

    /// Moves over the text that needs no decision: all but line breaks, line starts and possible markers.
    #[inline]
    pub fn skim(&mut self, config: &Config, text: &[u8]) -> usize {
        let holds_no_indent =
            !self.channel.in_reasoning() && !self.consent.is_probing() && !self.consent.is_near_call();
        let (place, mut at) = (&mut self.place, 0);
        loop {
            at += place.pass_until(&config.classes, place.stops(), &text[at..]);
            let rest = &text[at..];
            let Some((letter, length)) = first_char(rest) else { return at };
            let needs_decision = match letter {
                '\n' if holds_no_indent && place.indents_next_line(rest) => false,
                '\r' | '\n' => !place.is_fence_content(),
                ' ' | '\t' => false,
                _ => {
                    place.settle(letter);
                    let may_be_markup = || {
                        config.classes.contains(Stops::MARKER, rest[0])
                            && (config.grammar.markers.may_match(rest)
                                || config.label(rest, false) != Match::No)
                    };
                    (!place.is_quoted() || self.channel.in_reasoning())
                        && (place.at_line_start()
                            || place.follows_question_mark()
                            || may_be_markup()
                            || place.may_end_label(letter))
                        || place.is_only_indented() && may_be_markup()
                }
            };
            if needs_decision {
                return at;
            }
            place.step(letter, &rest[..length]);
            at += length;
        }
    }

    /// The cursor has moved on by `length` bytes.
    #[inline]
    pub fn advance(&mut self, length: usize) {
        if self.refuted[0] > 0 {
            self.refuted =
                self.refuted.map(|left| left.saturating_sub(length.try_into().unwrap_or(u32::MAX)));
        }
    }

    /// The next `length` bytes are text.
    pub fn refute(&mut self, length: usize, refutation: Refutation) {
        for left in &mut self.refuted[..=refutation as usize] {
            *left = length.try_into().unwrap_or(u32::MAX).max(*left).max(1);
        }
    }

    #[inline]
    pub fn pass_text(&mut self) {
        self.follows = Follows::Text;
        if !self.channel.in_reasoning() {
            self.stage = Stage::Underway;
        }
    }

    /// A marker stays text.
    pub fn note_shown(&mut self, roles: &Roles) {
        self.paired.0 |= roles.closed_by;
        self.section.show(roles);
        if roles.is(Flag::OpensElement) {
            self.place.marks.open(Family::Element);
        } else if roles.is(Flag::ClosesElement) {
            self.place.marks.close(Family::Element);
        } else if roles.is(Flag::OpensComment) {
            self.place.marks.open(Family::Comment);
        }
    }

    pub fn pass_markup(&mut self) {
        self.follows = Follows::Nothing;
        self.place.interrupt();
    }

    /// A token that means nothing leaves the answer at its start.
    pub fn pass_trailer(&mut self, trailer: Trailer) {
        self.pass_markup();
        if self.opens_answer() && trailer != Trailer::Reserved {
            self.stage = Stage::Markup;
        }
    }

    /// Passes a call's closer, or the rest of a broken call.
    pub fn pass_call_markup(&mut self) {
        self.follows = Follows::Call;
        self.place.interrupt();
    }

    pub fn pass_call(&mut self, attempt: &Attempt) {
        self.pass_call_markup();
        self.section.add_call(attempt);
        self.consent.pass_call();
        if !self.channel.in_reasoning() {
            let is_last = attempt.reading.evidence.needs_end_of_turn() && self.answer_is_open();
            self.stage = if is_last { Stage::Markup } else { Stage::Underway };
        }
    }

    /// A think block or a message starts or ends, and with it all quoting.
    pub fn restart(&mut self) {
        self.place = if self.channel.in_reasoning() { Place::in_reasoning() } else { Place::default() };
        (self.follows, self.refuted) = (Follows::Nothing, [0; 3]);
        self.section.end();
    }

    /// Another kind of block stands between this text and the next.
    pub fn end_block(&mut self) {
        if self.follows != Follows::Nothing {
            self.channel.close_think(false);
        }
        self.place.end_block();
        (self.follows, self.refuted) = (Follows::Nothing, [0; 3]);
        self.section.end();
        if self.stage == Stage::Markup {
            self.stage = Stage::Underway;
        }
    }
}
