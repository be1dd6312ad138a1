//! What the last words before the cursor say of a call: that it is made, shown, refused or offered.

use super::evidence::{Stance, asks_leave, undecorated};
use super::probe::{Context, Lead, Probe, is_user_label};
use crate::cues::{Cue, Cues, Doubt, since_markup, weigh_lead_in};
use crate::grammar::Match;
use crate::scan::starts_char;
use crate::tail::LOOKBACK;
use crate::words::{EXAMPLE_ENDINGS, LATER_OPTIONS, SHELL_COMMANDS, ends_sentence, leading_word, trim_end};

/// How much less doubt there is if the model says that it acts.
const ACTING: Doubt = 15;
/// Up to this doubt, a lead-in plainly makes its call, and what follows is neither held nor weighed.
const PLAINLY_MADE: Doubt = -70;

/// The text that leads up to the cursor, markup included.
pub struct LeadIn(pub [u8; LOOKBACK]);

/// What else is known of the words before a call.
#[derive(Clone, Copy)]
#[allow(clippy::struct_excessive_bools)]
pub struct Setting {
    /// Their sentence is not over, or they are a title.
    pub leads_up: bool,
    /// Their line starts with "Let me check" or the like, however long it is.
    pub states_intent: bool,
    /// The last call was an example.
    pub follows_example: bool,
    /// The call can run. One that cannot is not weighed: in doubt, it is better removed than leaked.
    pub may_run: bool,
}

impl LeadIn {
    pub fn stance(&self, setting: Setting) -> Stance {
        let (cues, words) = (self.cues(), self.words());
        let acts = setting.states_intent || cues.has(Cue::Acts);
        let points_at_call = setting.leads_up || cues.has(Cue::PointsAhead);
        let leads_up = points_at_call || !ends_sentence(words);
        let is_withheld = leads_up && cues.has(Cue::Withholds)
            || (leads_up || !words.ends_with(b".")) && cues.has(Cue::Offers);
        let is_wordless = matches!(words.last(), Some(b'>' | b']' | b'}'));
        if self.is_code()
            || is_withheld && !cues.has(Cue::Proceeds)
            || !acts && (leads_up && cues.has(Cue::Shows) || setting.leads_up && setting.follows_example)
            || setting.leads_up && self.lead() == Some(Lead::Example)
            || setting.follows_example && is_wordless
            || Cues::of(since_markup(words)).has(Cue::Converses)
        {
            Stance::Shown
        } else if setting.states_intent {
            Stance::Intended
        } else if leads_up && !acts && self.announces_example() {
            Stance::Announced
        } else if setting.may_run && (points_at_call || words.ends_with(b"?")) {
            let doubt = weigh_lead_in(&self.0).saturating_sub(if acts { ACTING } else { 0 });
            if doubt > PLAINLY_MADE { Stance::Doubtful(doubt) } else { Stance::Made }
        } else {
            Stance::Made
        }
    }

    /// Whether the sentence that has just ended takes back the calls above it, or leaves them to the user. After a
    /// `prospect` any request for leave does; "I saved it. Shall I run it?" is about the next step.
    pub fn disowns(&self, follows_prospect: bool) -> bool {
        let line = last_line(self.words());
        let asks = || {
            let sentence = undecorated(self.sentence().unwrap_or_default());
            matches!(asks_leave(sentence, true), Match::Yes(_))
        };
        let leads_to_more = line.ends_with(b":");
        !leads_to_more && (self.cues().has(Cue::Disowns) || follows_prospect && asks())
            || leading_word(LATER_OPTIONS, undecorated(line), true) != Match::No
    }

    pub fn contains(&self, text: &[u8]) -> bool {
        memchr::memmem::find(&self.0, text).is_some()
    }

    /// A probe that has read its last sentence, if that is a user's label but for its colon: "Wait. **Human**".
    pub fn label(&self, context: Context) -> Option<Probe> {
        let label = last_sentence(&self.0).filter(|sentence| is_user_label(sentence))?;
        let before = last_line(&self.0[..LOOKBACK - label.len()]).trim_ascii_end();
        // "1. Human: approves" is an item of a list.
        let has_words = String::from_utf8_lossy(before).contains(char::is_alphabetic);
        (has_words && ends_sentence(before)).then(|| Probe::after(label, context))
    }

    fn cues(&self) -> Cues {
        let (cut, sentence): (&[u8], _) = self.sentence().map_or((b"\0", self.words()), |whole| (b"", whole));
        let is_mid_line = !self.0[self.words().len()..].contains(&b'\n');
        Cues::of(&[cut, sentence, if is_mid_line { b" " } else { b"" }].concat())
    }

    /// Whether the cursor's line is code so far: `x = `, `x = 1 // `, `echo `.
    fn is_code(&self) -> bool {
        let line = last_line(&self.0).trim_ascii_start();
        let has = |part: &[u8]| line.windows(part.len()).any(|window| window == part);
        matches!(line, b"# " | b"$ " | b"+ " | [.., b'='] | [.., b'=', b' '] | [.., b' ', b'#', b' '])
            || has(b" // ")
            || has(b"  # ")
            || SHELL_COMMANDS.iter().any(|command| line.starts_with(command.as_bytes()))
    }

    /// Whether it ends in "like this:" or such words.
    fn announces_example(&self) -> bool {
        let words = trim_end(self.0.trim_ascii_end(), "*_:： 123456789");
        let is_pointed =
            words.len() < self.0.trim_ascii_end().len() || self.words().trim_ascii_start().starts_with(b"#");
        is_pointed
            && EXAMPLE_ENDINGS
                .iter()
                .any(|ending| ending.as_bytes().last() == words.last() && words.ends_with(ending.as_bytes()))
    }

    /// How its last sentence starts. A title between them does not part an example from its sentence.
    fn lead(&self) -> Option<Lead> {
        let (above, line) = self.words().split_at(self.words().len() - last_line(self.words()).len());
        let is_subtitle =
            matches!(line, [b'#', ..] | [b'*', b'*', .., b'*']) && above.trim_ascii_end().ends_with(b":");
        Probe::lead_of(self.sentence()?)
            .or_else(|| Probe::lead_of(last_sentence(above.trim_ascii_end()).filter(|_| is_subtitle)?))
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
