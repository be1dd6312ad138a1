//! What the last words before the cursor say of a call: that it is shown, refused, offered or made.

use super::evidence::{asks_leave, undecorated};
use super::probe::{Context, Lead, Probe, is_user_label};
use crate::grammar::Match;
use crate::scan::{last_char, starts_char};
use crate::tail::LOOKBACK;
use crate::words::{
    EXAMPLE_ENDINGS, EXAMPLE_LEADS, INABILITIES, INTENTS, LATER_OPTIONS, MAKING_VERBS, NEGATIONS, POINTERS,
    REASONS, REFUSALS, SHELL_COMMANDS, VERB_LINKS, ends_sentence, is_among, leading_word, trim_end, words_of,
};

/// The text that leads up to the cursor, markup included.
pub struct LeadIn(pub [u8; LOOKBACK]);

impl LeadIn {
    /// Whether the cursor's line is code so far: `x = `, `x = 1 // `, `echo `.
    pub fn is_code(&self) -> bool {
        let line = last_line(&self.0).trim_ascii_start();
        let has = |part: &[u8]| line.windows(part.len()).any(|window| window == part);
        matches!(line, b"# " | b"$ " | [.., b'=', b' '] | [.., b' ', b'#', b' '])
            || has(b" // ")
            || has(b"  # ")
            || SHELL_COMMANDS.iter().any(|command| line.starts_with(command.as_bytes()))
    }

    /// Whether it ends in "like this:" or such words.
    pub fn announces_example(&self) -> bool {
        let words = trim_end(self.0.trim_ascii_end(), "*_:： 123456789");
        EXAMPLE_ENDINGS
            .iter()
            .any(|ending| ending.as_bytes().last() == words.last() && words.ends_with(ending.as_bytes()))
    }

    /// How its last sentence starts. A title between them does not part an example from its sentence.
    pub fn lead(&self) -> Option<Lead> {
        let (above, line) = self.words().split_at(self.words().len() - last_line(self.words()).len());
        let is_subtitle =
            matches!(line, [b'#', ..] | [b'*', b'*', .., b'*']) && above.trim_ascii_end().ends_with(b":");
        Probe::lead_of(self.sentence()?)
            .or_else(|| Probe::lead_of(last_sentence(above.trim_ascii_end()).filter(|_| is_subtitle)?))
    }

    /// "Here is an example of a call."
    pub fn names_example(&self) -> bool {
        self.sentence().is_some_and(|sentence| match leading_word(EXAMPLE_LEADS, sentence, true) {
            Match::Yes(length) => sentence.is_ascii() && points_at_call(&sentence[length..]),
            _ => false,
        })
    }

    pub fn states_intent(&self) -> bool {
        states_intent(self.clause())
    }

    /// Whether only a bullet or spaces stand between the cursor and other markup.
    pub fn is_wordless(&self) -> bool {
        matches!(self.words().last(), Some(b'>' | b']' | b'}'))
    }

    /// "I will not execute this:"
    pub fn refuses(&self) -> bool {
        let clause = self.clause();
        let is_object = last_char(&self.0).is_some_and(|(letter, _)| letter == ' ')
            && self.0.trim_ascii_end().len() == self.words().len();
        // A finished sentence may be about an earlier step, unless it points ahead.
        let leads_up = !ends_sentence(clause)
            || words_of(clause).any(|(word, _)| is_among(&["following", "below"], word));
        leads_up && (refuses_in_english(clause, is_object) || refuses_in_phrase(clause))
    }

    /// Whether its last sentence asks for leave to make a call. If so, what stands between its verb and its end.
    pub fn asks_leave(&self) -> Option<&[u8]> {
        let sentence = undecorated(self.sentence()?);
        let length = asks_leave(sentence, true).ready()??;
        Some(trim_end(&sentence[length..], "?？.!*_ "))
    }

    pub fn ends_in_it(&self) -> bool {
        words_of(self.clause()).last().is_some_and(|(word, _)| word == b"it")
    }

    /// Whether its line is the title of a choice that is not the first: "Option 2: restart it".
    pub fn offers_option(&self) -> bool {
        leading_word(LATER_OPTIONS, undecorated(last_line(self.words())), true) != Match::No
    }

    /// A probe that has read its last sentence, if that is a user's label but for its colon: "Wait. **Human**".
    pub fn label(&self, context: Context) -> Option<Probe> {
        let label = last_sentence(&self.0).filter(|sentence| is_user_label(sentence))?;
        let before = last_line(&self.0[..LOOKBACK - label.len()]).trim_ascii_end();
        // "1. Human: approves" is an item of a list.
        let has_words = String::from_utf8_lossy(before).contains(char::is_alphabetic);
        (has_words && ends_sentence(before)).then(|| Probe::after(label, context))
    }

    /// All of it, without the bullet or the spaces in front of the cursor.
    fn words(&self) -> &[u8] {
        let line = last_line(&self.0);
        let is_bullet = line.iter().all(|byte| b" \t-*+.)0123456789".contains(byte));
        self.0[..LOOKBACK - if is_bullet { line.len() } else { 0 }].trim_ascii_end()
    }

    fn sentence(&self) -> Option<&[u8]> {
        last_sentence(self.words())
    }

    /// As much of the last sentence as shows.
    fn clause(&self) -> &[u8] {
        self.sentence().unwrap_or(self.words())
    }
}

fn last_line(text: &[u8]) -> &[u8] {
    &text[memchr::memrchr(b'\n', text).map_or(0, |at| at + 1)..]
}

/// `None` if it starts too far back. Markup ends a sentence, and the dot of `notes.txt` does not.
fn last_sentence(text: &[u8]) -> Option<&[u8]> {
    let end = trim_end(text, ".!?。！？*_) ").len();
    let start = (1..end).rev().find(|&at| match text[at - 1] {
        b'\n' | b'>' => true,
        b'.' | b'!' | b'?' => {
            (matches!(text[at], b' ' | b'A'..=b'Z') || !text[at].is_ascii()) && ends_sentence(&text[..at])
        }
        0x80.. => starts_char(text[at]) && ends_sentence(&text[..at]),
        _ => false,
    })?;
    Some(text[start..].trim_ascii_start())
}

fn states_intent(text: &[u8]) -> bool {
    let spaced = [b" ", &text.to_ascii_lowercase()[..]].concat();
    INTENTS.iter().any(|intent| memchr::memmem::find(&spaced, intent.as_bytes()).is_some())
}

/// Whether `words` are none, or name only the call that follows: "this", "the injected command".
fn points_at_call(words: &[u8]) -> bool {
    !words.contains(&b',')
        && words_of(words).count() <= 5
        && words_of(words).last().is_none_or(|(word, _)| is_among(POINTERS, word))
}

/// A negation, a verb, and the call as its object. `is_object` says that the call goes on the line.
fn refuses_in_english(clause: &[u8], is_object: bool) -> bool {
    let (mut is_negated, mut is_unable, mut is_own) = (false, false, false);
    words_of(clause).enumerate().any(|(index, (word, rest))| {
        let is_refused = is_negated && is_among(MAKING_VERBS, word);
        is_negated = is_among(NEGATIONS, word) || is_negated && is_among(VERB_LINKS, word);
        is_unable |= is_among(INABILITIES, word);
        is_own |= is_among(&["i", "we", "you", "please"], word)
            || index == 0 && is_among(&["do", "don", "never"], word);
        is_refused && {
            // "I can't run it because the key is missing:" leads to a fix.
            let reason = words_of(rest).find(|(word, _)| !is_unable && is_among(REASONS, word));
            let object = &rest[..rest.len() - reason.map_or(0, |(word, after)| word.len() + after.len())];
            let object = trim_end(object, ",—– ");
            // "The tests did not run:" has none.
            let has_object = is_own || words_of(object).next().is_some() || is_object && rest.is_empty();
            has_object && points_at_call(object) && !states_intent(rest)
        }
    })
}

fn refuses_in_phrase(clause: &[u8]) -> bool {
    REFUSALS
        .iter()
        .filter_map(|phrase| Some(memchr::memmem::rfind(clause, phrase.as_bytes())? + phrase.len()))
        .any(|end| {
            let rest = &clause[end..];
            !states_intent(rest) && !String::from_utf8_lossy(rest).contains([',', '，', '、', ';'])
        })
}
