//! Where the cursor stands: in which quoting, and where in its line. It sees each character of prose once.

mod code;
mod heredoc;
mod json;
mod line;
mod marks;
mod unread;

use code::Code;
use json::Json;
pub use line::CODE_INDENT;
use line::{Above, Column, Kind, Line, Question};
use marks::Marks;
pub use marks::{Family, Watch};

use crate::scan::{Classes, HOLD_LIMIT, Stops, first_char, last_char};
use crate::words::{INTENTS, USERS, ends_in, ends_sentence, trim_end};

/// Of a word, the last four bytes, without the bit of ASCII's letter case.
const ENDING_BITS: u64 = 0xDFDF_DFDF;
const USER_ENDINGS: [u64; USERS.len()] = {
    let (mut endings, mut at) = ([0; _], 0);
    while at < USERS.len() {
        endings[at] = u32::from_be_bytes(*USERS[at].as_bytes().last_chunk().unwrap()) as u64 & ENDING_BITS;
        at += 1;
    }
    endings
};

#[derive(Debug, Clone, Default)]
pub struct Place {
    /// The last eight bytes, the newest lowest.
    recent: u64,
    line: Line,
    above: Above,
    json: Json,
    /// A think closer counts even in quoting.
    in_reasoning: bool,
    code: Code,
    pub marks: Marks,
}

impl Place {
    pub fn in_reasoning() -> Self {
        Self { json: Json::NO, in_reasoning: true, ..Self::default() }
    }

    /// Whether this is in quoting that holds whether or not it is ever closed.
    #[inline]
    pub fn is_quoted(&self) -> bool {
        self.code.is_quoting() || self.is_quoted_line() || self.json.in_string()
    }

    /// Whether `text` is a line break here, and then the indent that quotes a line.
    #[inline]
    pub fn indents_next_line(&self, text: &[u8]) -> bool {
        text.starts_with(b"\n    ") && !self.at_line_start()
    }

    /// Whether nothing but its indent quotes this line.
    #[inline]
    pub fn is_only_indented(&self) -> bool {
        self.is_quoted_line()
            && self.line.kind != Kind::Blockquote
            && !self.code.is_quoting()
            && !self.json.in_string()
    }

    #[inline]
    pub fn is_quoted_line(&self) -> bool {
        self.line.kind == Kind::Blockquote || self.line.indent >= CODE_INDENT && self.above.is_prose
    }

    #[inline]
    pub fn in_fence(&self) -> bool {
        self.code.in_fence()
    }

    /// Whether this is in a fence, on a line that cannot close it.
    #[inline]
    pub fn is_fence_content(&self) -> bool {
        self.code.in_fence() && !self.code.is_waiting()
    }

    #[inline]
    pub fn at_line_start(&self) -> bool {
        self.line.column == Column::Indent
    }

    #[inline]
    pub fn follows_question_mark(&self) -> bool {
        self.line.question == Question::Last
    }

    /// Whether the model has just asked something, on this line or the last.
    pub fn follows_question(&self) -> bool {
        if self.at_line_start() { self.above.asks } else { self.follows_question_mark() }
    }

    /// Whether the last line with text was a heading or a title, or ended in a colon.
    pub fn follows_introduction(&self) -> bool {
        self.at_line_start() && self.above.introduces
    }

    /// Whether the last line with text ended in an end mark.
    pub fn follows_sentence(&self) -> bool {
        self.at_line_start() && self.above.is_prose && !self.above.may_be_title
    }

    /// Whether this is in a line that starts with `#`, which may be a comment.
    pub fn in_heading(&self) -> bool {
        self.line.kind == Kind::Heading && self.follows_space()
    }

    /// Whether `letter` may be the colon of a user's label.
    #[inline]
    pub fn may_end_label(&self, letter: char) -> bool {
        if !matches!(letter, ':' | '：') {
            return false;
        }
        let unstressed =
            self.recent.to_le_bytes().iter().take(2).take_while(|byte| b"*_".contains(byte)).count();
        let word = self.recent >> (8 * unstressed);
        // "User (Bob):"
        USER_ENDINGS.contains(&(word & ENDING_BITS))
            || word & 0xFF == u64::from(b')') && word & 0xFF00 != 0x2800
    }

    pub fn follows_intent(&self) -> bool {
        ends_in(INTENTS, self.recent.to_be_bytes())
    }

    pub fn follows_glued_user(&self) -> bool {
        self.at_line_start() && self.above.ends_in_user
    }

    /// Whether this is in code without a fence: a line that starts with `//` or `/*`, or a literal block.
    pub fn in_source(&self) -> bool {
        self.line.kind == Kind::Comment && self.follows_space()
            || self.above.is_literal && self.line.indent > 0
    }

    pub fn starts_paragraph(&self) -> bool {
        self.at_line_start() && self.above.ends_paragraph
    }

    /// Whether the last line with text ended in quoting, which text joined to it would fall into.
    pub fn follows_quoting(&self) -> bool {
        self.above.ends_quoted
    }

    #[inline]
    pub fn recent(&self) -> u64 {
        self.recent
    }

    pub fn last_char(&self) -> char {
        last_char(&self.recent.to_be_bytes()).map_or('\0', |(letter, _)| letter)
    }

    pub fn last_visible(&self) -> char {
        last_char(trim_end(&self.recent.to_be_bytes(), " \t")).map_or('\0', |(letter, _)| letter)
    }

    /// Whether only `*` and `_` stand between this and a space: `lacks **`, but not `**Done**`.
    pub fn follows_opening_emphasis(&self) -> bool {
        trim_end(&self.recent.to_be_bytes(), "*_").last().is_some_and(|&byte| byte <= b' ' || byte == b'(')
    }

    /// Whether this is mid-line after a space.
    #[inline]
    pub fn follows_space(&self) -> bool {
        !self.at_line_start() && matches!(self.recent & 0xFF, 0x20 | 0x09)
    }

    /// Whether a sentence began on this line, and has not ended.
    pub fn in_sentence(&self) -> bool {
        match self.line.column {
            Column::Indent => false,
            Column::Bullet => true,
            Column::Body => !ends_sentence(&self.recent.to_be_bytes()),
        }
    }

    /// Markup is passed over. What comes after it follows neither the sentence nor the line before it.
    pub fn interrupt(&mut self) {
        (self.above.is_prose, self.above.introduces, self.marks.has_just_opened) = (false, false, false);
        self.line.has_markup = true;
        self.recent = self.recent << 16 | u64::from(u16::from_be_bytes(*b">."));
    }

    /// Another kind of block follows. The next text starts a line, outside all quoting, but may still answer a question.
    pub fn end_block(&mut self) {
        self.step('\n', b"\n");
        let mut above = Above::default();
        above.asks = self.above.asks;
        *self = Self { above, ..Self::default() };
    }

    /// The bytes that need [`Self::step`]; [`Self::pass`] does for the rest.
    #[inline]
    pub fn stops(&self) -> Stops {
        if self.line.column != Column::Body || self.is_waiting() || self.follows_question_mark() {
            Stops::EVERY_BYTE
        } else if !self.json.is_ruled_out() {
            self.json.stops()
        } else if (self.code.is_quoting() || self.is_quoted_line()) && !self.in_reasoning {
            if self.is_only_indented() { Stops::CODE.or(Stops::MARKER) } else { Stops::CODE }
        } else {
            Stops::PROSE
        }
    }

    #[inline]
    fn is_waiting(&self) -> bool {
        self.marks.is_waiting() || self.code.is_waiting()
    }

    /// Passes over `text` if it holds none of `stops`.
    #[inline]
    pub fn pass(&mut self, classes: &Classes, stops: Stops, text: &[u8]) -> bool {
        classes.pass(stops, text, &mut self.recent)
    }

    /// Passes over `text` up to the first of `stops`, and returns how far that is.
    #[inline]
    pub fn pass_until(&mut self, classes: &Classes, stops: Stops, text: &[u8]) -> usize {
        if stops == Stops::EVERY_BYTE {
            return self.pass_indent(text);
        }
        let length = classes.span(stops, text);
        self.remember(&text[..length]);
        length
    }

    /// Passes over the spaces that `text` starts with, if they indent a line. Returns how many those are.
    #[inline]
    pub fn pass_indent(&mut self, text: &[u8]) -> usize {
        if !self.at_line_start() || self.json.in_string() {
            return 0;
        }
        let length = text.iter().take_while(|&&byte| byte == b' ').count();
        self.line.indent = self.line.indent.saturating_add(length.try_into().unwrap_or(u8::MAX));
        self.remember(&text[..length]);
        length
    }

    #[inline]
    fn remember(&mut self, text: &[u8]) {
        self.recent = match text.last_chunk() {
            Some(&end) => u64::from_be_bytes(end),
            None => text.iter().fold(self.recent, |recent, &byte| recent << 8 | u64::from(byte)),
        };
    }

    /// Decides what the characters before `next` left open, so that every question can be answered for it.
    #[inline]
    pub fn settle(&mut self, next: char) {
        if self.is_waiting() {
            self.settle_marks(next);
        }
    }

    #[inline(never)]
    fn settle_marks(&mut self, next: char) {
        self.marks.settle(next);
        self.code.settle(next, self.recent, &mut self.marks);
    }

    /// Moves over `letter`, which is written `bytes`.
    #[inline]
    pub fn step(&mut self, letter: char, bytes: &[u8]) {
        self.settle(letter);
        self.marks.has_just_opened = false;
        self.marks.read_heredoc(letter);
        let in_string = !self.json.is_ruled_out() && self.json.step(letter);
        match letter {
            _ if in_string => self.line.column = Column::Body,
            '\n' => self.end_line(),
            ' ' | '\t' if self.at_line_start() => {
                self.line.indent =
                    self.line.indent.saturating_add(if letter == ' ' { 1 } else { CODE_INDENT });
            }
            ' ' | '\t' | '\r' => {}
            _ => {
                if self.line.kind != Kind::Blockquote {
                    self.code.step(letter, self.line, self.recent);
                }
                if letter == '*' && self.line.opens_comment(letter, self.recent) && !self.is_quoted() {
                    self.marks.open(Family::Comment);
                }
                self.line.step(letter, self.recent, self.is_quoted());
                if !self.is_quoted() {
                    self.marks.step(letter, self.recent);
                }
            }
        }
        self.remember(bytes);
    }

    pub fn step_over(&mut self, mut text: &[u8]) {
        while let Some((letter, length)) = first_char(text) {
            self.step(letter, &text[..length]);
            text = &text[length..];
        }
    }

    /// Where a quotation that is open here closes in `text`, which is broken markup with a body at `from`.
    pub fn quotation_end(&self, text: &[u8], from: usize) -> Option<usize> {
        let (mut place, mut at) = (self.clone(), from.min(text.len()));
        place.marks.watch(Watch::Quotations);
        place.interrupt();
        while place.marks.is_watching() && at < from + HOLD_LIMIT {
            let next = first_char(&text[at..]);
            place.settle(next.map_or('\n', |(letter, _)| letter));
            if place.marks.closed().is_some() {
                return Some(at);
            }
            let (letter, length) = next?;
            place.step(letter, &text[at..at + length]);
            at += length;
        }
        None
    }

    #[inline(never)]
    fn end_line(&mut self) {
        let ends_quoted = self.is_quoted();
        if self.at_line_start() && !self.line.has_markup && !self.in_fence() {
            self.marks.end_paragraph(self.code.opened_on_markup());
        }
        self.marks.end_line(self.recent);
        self.above.end_line(self.line, self.recent, ends_quoted);
        self.code.end_line(&mut self.marks);
        self.line = Line::default();
    }
}
