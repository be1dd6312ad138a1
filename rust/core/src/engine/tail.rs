//! What is markup only if the turn ends with it: labels, end tokens, marker-less calls, drafts.
//!
//! Such pieces wait here in order. Prose that follows releases them as text; the end of the turn settles
//! them as markup.

use super::{Engine, Follows};
use crate::scan::{HOLD_LIMIT, count_chars};
use crate::turn::{Call, DeadReason, RemovedKind};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Held {
    /// A role label and its turn.
    Turn,
    EndToken,
    Closer,
    /// A think closer without an opener.
    ThinkCloser,
    /// An opener with nothing behind it.
    Opener,
    /// An opener and its closer with nothing between them.
    EmptyPair,
    Call,
    /// A line of the fence around a whole answer.
    Fence,
    /// Markup that is already removed, and only marks its place.
    Cut,
    /// The think block ends here, whatever becomes of the draft before it.
    ThinkEnd {
        is_message: bool,
    },
}

#[derive(Debug)]
struct Piece {
    kind: Held,
    /// It stands where a word would, so it may be a mention even at the very end.
    is_spaced: bool,
    gap_end: usize,
    end: usize,
}

#[derive(Debug, Default)]
#[allow(clippy::struct_excessive_bools)]
pub struct Tail {
    text: Vec<u8>,
    pieces: Vec<Piece>,
    /// The length of all but the calls.
    chars: usize,
    pub calls: Vec<Call>,
    pub call_bytes: usize,
    pub dead: Option<DeadReason>,
    pub dialect: Option<&'static str>,
    pub is_draft: bool,
    /// The calls end in a closer, so only their opener was lost.
    pub is_closed: bool,
    pub has_turn: bool,
    pub has_user_turn: bool,
    ends_reasoning: bool,
    /// Where the text of a label's turn starts, while the turn goes on.
    pub open_turn: Option<usize>,
    /// A fence is open, and whether its language allows marker-less calls.
    pub open_fence: Option<bool>,
}

impl Tail {
    pub fn len(&self) -> usize {
        self.text.len()
    }

    pub fn has_calls(&self) -> bool {
        self.dialect.is_some()
    }

    pub fn last(&self) -> Option<Held> {
        self.pieces.last().map(|piece| piece.kind)
    }

    pub fn open_turn_text(&self) -> Option<&[u8]> {
        self.open_turn.map(|start| &self.text[start..])
    }

    pub fn turn_label_is_bracketed(&self) -> bool {
        self.open_turn.is_some_and(|start| self.text[..start].ends_with(b"]:"))
    }

    pub fn start_turn(&mut self) {
        (self.has_turn, self.open_turn) = (true, Some(self.text.len()));
    }

    fn push(&mut self, kind: Held, gap: &[u8], text: &[u8], is_spaced: bool) {
        let continues = self.last() == Some(kind);
        if kind == Held::Cut && continues && gap.is_empty() {
            return;
        }
        self.text.extend_from_slice(gap);
        let gap_end = self.text.len();
        self.text.extend_from_slice(text);
        let end = self.text.len();
        if kind == Held::Call {
            self.call_bytes += gap.len() + text.len();
        } else {
            self.chars += gap.len() + count_chars(text);
        }
        self.ends_reasoning |= kind == Held::ThinkCloser && !is_spaced;
        match self.pieces.last_mut() {
            Some(piece) if continues && matches!(kind, Held::Turn | Held::Call) => piece.end = end,
            _ => self.pieces.push(Piece { kind, is_spaced, gap_end, end }),
        }
    }

    /// How many pieces at the front are mentions: those after a space that no other token is glued to.
    fn mentions(&self) -> usize {
        let spaced = self.pieces.iter().take_while(|piece| piece.is_spaced).count();
        let is_glued_to =
            self.pieces.get(spaced).is_some_and(|next| !matches!(next.kind, Held::Turn | Held::Cut));
        spaced - usize::from(spaced > 0 && is_glued_to)
    }
}

impl Engine {
    pub(super) fn holds_calls(&self) -> bool {
        self.tail.as_ref().is_some_and(|tail| tail.has_calls())
    }

    pub(super) fn holds_turn(&self) -> bool {
        self.tail.as_ref().is_some_and(|tail| tail.has_turn)
    }

    pub(super) fn in_held_fence(&self) -> bool {
        self.tail.as_ref().is_some_and(|tail| tail.open_fence.is_some())
    }

    /// Adds a piece to the tail. A tail that grows too long is decided at once.
    pub(super) fn hold(&mut self, kind: Held, text: &[u8], is_spaced: bool) {
        let tail = self.tail.get_or_insert_default();
        tail.push(kind, &self.gap, text, is_spaced);
        self.gap.clear();
        if tail.chars > HOLD_LIMIT {
            // So long a dialogue is content, and so many tokens are a loop.
            if tail.has_turn || tail.is_draft { self.release_tail() } else { self.settle_tail(false) }
        }
    }

    /// Holds a marker, which moves the position in the line as text does.
    pub(super) fn hold_marker(&mut self, kind: Held, text: &[u8]) {
        let is_spaced = self.is_spaced();
        self.markdown.step_over(text);
        self.follows = Follows::Marker;
        self.hold(kind, text, is_spaced);
    }

    /// Prose follows, so the tail was text.
    pub(super) fn release_tail(&mut self) {
        let Some(tail) = self.tail.take() else { return };
        self.labels_stay |= tail.has_turn;
        self.answered |= !tail.is_draft && self.think == 0;
        // The label stays, yet nobody gave the consent in its turn.
        self.follows_fabrication |= tail.has_user_turn;
        // All or nothing: one imitated call was text, so later ones are.
        self.reads_last_lines &= tail.is_draft || !tail.has_calls();
        self.forget_drafts(&tail);
        self.replay(&tail, usize::MAX);
    }

    /// The turn ends, or more markup follows, so the tail was markup. With `keeps_mentions`, the pieces
    /// that read as words of the last sentence stay.
    pub(super) fn settle_tail(&mut self, keeps_mentions: bool) {
        let Some(mut tail) = self.tail.take() else { return };
        let kept = match tail.pieces.iter().rposition(|piece| piece.kind == Held::Fence) {
            // A fence without a call in it is text.
            Some(fence) if !tail.has_calls() => fence + 1,
            _ if keeps_mentions => tail.mentions(),
            _ => 0,
        };
        self.replay(&tail, kept);
        self.call_bytes += tail.call_bytes;
        self.called |= tail.has_calls();
        let report = &mut self.output.report;
        report.dialect = report.dialect.or(tail.dialect);
        report.add_calls(std::mem::take(&mut tail.calls));
        report.kill(tail.dead);
    }

    /// A call follows the tail.
    pub(super) fn end_tail_before_call(&mut self) {
        let Some(tail) = self.tail.take() else { return };
        self.forget_drafts(&tail);
        let tail = self.tail.insert(tail);
        if tail.has_turn {
            self.follows_fabrication = true;
        } else if tail.is_draft || tail.has_calls() && !tail.is_closed {
            self.release_tail();
        } else {
            self.settle_tail(true);
        }
    }

    /// More follows a think closer that nothing opened: the prompt did, and the calls so far were drafts.
    fn forget_drafts(&mut self, tail: &Tail) {
        if tail.ends_reasoning && !self.saw_think_opener {
            let report = &mut self.output.report;
            (report.calls, report.dead, report.dialect) = (Vec::new(), None, None);
            self.saw_think_opener = true;
        }
    }

    /// Writes the first `kept` pieces as text, and removes the others.
    fn replay(&mut self, tail: &Tail, kept: usize) {
        let mut start = 0;
        for (index, piece) in tail.pieces.iter().enumerate() {
            let (gap, text) = (&tail.text[start..piece.gap_end], &tail.text[piece.gap_end..piece.end]);
            start = piece.end;
            let kind = match piece.kind {
                Held::Cut => {
                    self.output.cut(gap, true);
                    continue;
                }
                Held::ThinkEnd { is_message } => {
                    self.write_think_edge(gap, text, false, is_message);
                    continue;
                }
                _ if index < kept => {
                    self.note_shown_tag(text);
                    self.output.write(gap, text);
                    continue;
                }
                Held::Turn => RemovedKind::FabricatedTurn,
                Held::EndToken => RemovedKind::EndToken,
                Held::Closer => RemovedKind::OrphanCloser,
                Held::ThinkCloser => RemovedKind::Framing,
                Held::Opener | Held::EmptyPair => {
                    self.note_empty_markup(piece.kind);
                    RemovedKind::Call
                }
                Held::Call | Held::Fence => RemovedKind::Call,
            };
            self.remove(kind, gap, text, false);
        }
    }
}
