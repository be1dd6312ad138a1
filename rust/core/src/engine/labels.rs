//! Role labels, which start a fabricated turn if nothing but such turns follows.

use super::tail::Held;
use super::{Engine, Flow, Follows, Input};
use crate::scan::is_space;

impl Engine {
    /// Tries the labels at the start of a line.
    pub(super) fn label(&mut self, input: Input) -> Option<Flow> {
        let in_dialogue = self.holds_turn();
        let mut longest: Option<&str> = None;
        for label in
            self.config.options.role_labels.iter().filter(|label| label.as_bytes()[0] == input.text[0])
        {
            if input.text.starts_with(label.as_bytes()) {
                longest = longest.filter(|other| other.len() > label.len()).or(Some(label));
            } else if !input.last && label.as_bytes().starts_with(input.text) {
                return Some(Flow::Wait);
            }
        }
        let label = longest?;
        let opens_answer = self.is_answer_start() && self.tail.is_none();
        let is_assistant = label.to_ascii_lowercase().contains("assistant");
        if opens_answer && is_assistant {
            return None;
        }
        if !in_dialogue && self.markdown.follows_introduction() {
            self.labels_stay = true;
            return None;
        }
        let label = &input.text[..label.len()];
        let tail = self.tail.get_or_insert_default();
        (tail.has_turn, tail.has_user_turn) = (true, tail.has_user_turn || !is_assistant);
        self.hold_marker(Held::Turn, label);
        self.follows = Follows::Text;
        if let Some(tail) = &mut self.tail {
            tail.start_turn();
        }
        Some(Flow::Took(label.len()))
    }

    /// A line ends: so does a label's turn, unless it is empty or its quote is still open.
    pub(super) fn end_label_line(&mut self) {
        let Some(tail) = &mut self.tail else { return };
        let Some(turn) = tail.open_turn_text() else { return };
        if tail.turn_label_is_bracketed() && is_link_destination(turn) {
            tail.has_user_turn = false;
            self.release_tail();
        } else if is_whole_turn(turn.trim_ascii()) {
            tail.open_turn = None;
        }
    }
}

fn is_whole_turn(turn: &[u8]) -> bool {
    match turn {
        [] => false,
        [b'"', ..] => memchr::memchr_iter(b'"', turn).count().is_multiple_of(2),
        _ => !turn.starts_with("“".as_bytes()) || memchr::memmem::find(turn, "”".as_bytes()).is_some(),
    }
}

/// Whether `text` reads as the rest of a Markdown link definition: an address, then at most a title.
fn is_link_destination(text: &[u8]) -> bool {
    let text = text.trim_ascii();
    let (address, title) = text.split_at(text.iter().position(|&byte| is_space(byte)).unwrap_or(text.len()));
    let extension = address.iter().rev().take_while(|byte| byte.is_ascii_lowercase()).count();
    let is_file = (2..=4).contains(&extension) && address[..address.len() - extension].ends_with(b".");
    let is_path = address.contains(&b'/') && !address[1..].contains(&b'<') && !address.starts_with(b"</");
    let is_address = is_file || is_path || address.starts_with(b"#");
    is_address && matches!(title.trim_ascii(), [] | [b'"', .., b'"'] | [b'\'', .., b'\''] | [b'(', .., b')'])
}
