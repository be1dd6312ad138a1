//! What the words near a call say of it. The [`phrases`] settle the plain cases, and [`weighing`] the rest.

mod phrases;
mod terms;
mod weighing;

use std::sync::OnceLock;

use regex::bytes::{Regex, RegexBuilder};

use phrases::{PARTS, PHRASES};
pub use weighing::{Doubt, terms_around, weigh_lead_in, weigh_sequel};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cue {
    // These lead up to a call.
    /// It is not made, unless the model `Proceeds`: a refusal, a disclaimer, a supposition.
    Withholds,
    /// Likewise, it waits for approval.
    Offers,
    Proceeds,
    /// It is an example or a report, unless the model `Acts`.
    Shows,
    Acts,
    /// A finished sentence is about what follows it.
    PointsAhead,
    // This may stand in earlier sentences too.
    /// The model has played both sides of a question and its answer.
    Converses,
    // This follows a call.
    /// It was not made, or waits for approval.
    Disowns,
}

/// A text as the phrases are written: in lower case, with ASCII's punctuation.
pub struct Cues(String);

/// One automaton for all cues would have too many states to keep.
static AUTOMATA: [OnceLock<Regex>; PHRASES.len()] = [const { OnceLock::new() }; _];

impl Cues {
    pub fn of(text: &[u8]) -> Self {
        let text = String::from_utf8_lossy(text).to_lowercase();
        Self(if text.is_ascii() {
            text
        } else {
            text.replace('’', "'").replace('：', ":").replace('？', "?")
        })
    }

    pub fn has(&self, cue: Cue) -> bool {
        let at = PHRASES.iter().position(|(known, _)| *known == cue).expect("each cue has phrases");
        AUTOMATA[at].get_or_init(|| compile(PHRASES[at].1)).is_match(self.0.as_bytes())
    }
}

/// What follows the last tag, token or JSON in `text`: `</think>`, `[/THINK]`, `◁/think▷`. `->`, `a > b` and a
/// blockquote's `>` are prose.
pub fn since_markup(text: &[u8]) -> &[u8] {
    let ends_markup = |pair: &[u8]| match *pair {
        [last, b'>' | b'}'] => !b"\n -=".contains(&last),
        [b'A'..=b'Z' | b'}' | b')', b']'] | [0x96, 0xB7] => true,
        _ => false,
    };
    &text[text.windows(2).rposition(ends_markup).map_or(0, |at| at + 2)..]
}

fn compile(phrases: &[&str]) -> Regex {
    let expand = |pattern: String, (name, words): &(&str, &[&str])| {
        pattern.replace(name, &format!("(?:{})", words.join("|")))
    };
    let pattern = PARTS.iter().fold(phrases.join("|"), expand);
    RegexBuilder::new(&pattern).unicode(false).build().expect("the phrases are valid")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_cue_compiles_and_none_is_in_an_empty_text() {
        assert!(PHRASES.iter().all(|(cue, _)| !Cues::of(b"").has(*cue)));
    }
}
