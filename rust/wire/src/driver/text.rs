//! A turn's answer text. It comes in runs, with reasoning or calls between them; one stream of the engine
//! reads them all.

use std::mem;
use std::sync::Arc;

use llm_hygiene_core::{Call, Shown, Stream, Turn};

use super::delayed::Delayed;
use crate::request::Request;

/// Past this, held text is no longer compared with what comes out.
const MAX_TRACKED_BYTES: usize = 8192;
/// While more is held, events go out empty and are not delayed, so that the stream stays alive.
const MAX_DELAYED_BYTES: usize = 64;
/// How much of a failed turn the model is shown again.
const MAX_SAID_BYTES: usize = 64 << 10;

/// What the open run holds.
#[derive(Default)]
struct Run {
    /// What was fed and has not come out, unless `is_changed`.
    unshown: Vec<u8>,
    is_changed: bool,
    /// Held line breaks that went out early, to be skipped when the engine shows them.
    advanced: Vec<u8>,
}

impl Run {
    #[inline]
    fn account(&mut self, fed: &[u8], shown: &mut Vec<u8>) {
        if !self.is_changed {
            self.unshown.extend_from_slice(fed);
            self.is_changed = self.unshown.len() > shown.len() + MAX_TRACKED_BYTES
                || (!shown.is_empty() && !self.unshown.starts_with(shown));
            if !self.is_changed && !shown.is_empty() {
                self.unshown.drain(..shown.len());
            }
        }
        if !self.advanced.is_empty() {
            let repeated = shown.iter().zip(&self.advanced).take_while(|(a, b)| a == b).count();
            shown.drain(..repeated);
            self.advanced.drain(..if shown.is_empty() { repeated } else { self.advanced.len() });
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Visibility {
    /// Only blanks have been shown.
    Nothing,
    /// The same, after an earlier attempt's text, from which a blank line will set this one's apart.
    Continuing,
    Something,
}

/// The text that was shown, while an adapter that must repeat it has set `text`.
#[derive(Default)]
pub struct Kept {
    pub text: Option<Vec<u8>>,
    bytes: usize,
}

impl Kept {
    #[inline]
    fn add(&mut self, shown: &[u8]) {
        // No event could repeat more.
        if let Some(text) = self.text.as_mut().filter(|_| self.bytes <= crate::MAX_EVENT_BYTES) {
            text.extend_from_slice(shown);
            self.bytes += shown.len();
        }
    }
}

/// What a finished stream leaves to the text that comes after the turn's finish reason.
#[derive(Default)]
pub struct Earlier {
    removed_user_turn: bool,
    lost_consent: bool,
}

impl Earlier {
    fn next_stream(&self, request: &Request) -> Stream {
        let mut stream = request.stream();
        if self.lost_consent {
            stream.withdraw_consent();
        }
        stream
    }
}

pub struct Text {
    request: Arc<Request>,
    /// Made on first use, since most whole responses never need it.
    stream: Option<Stream>,
    run: Option<Run>,
    shown: Vec<u8>,
    visibility: Visibility,
    was_intact: bool,
    pub earlier: Earlier,
    was_last_visible: bool,
    /// The text as the model wrote it, if it may be needed for a retry.
    said: Option<Vec<u8>>,
    pub kept: Kept,
    pub delayed: Delayed,
}

impl Text {
    pub fn new(request: Arc<Request>, follows_text: bool) -> Self {
        Self {
            said: request.settings.may_retry.then(Vec::new),
            request,
            stream: None,
            run: None,
            shown: Vec::new(),
            visibility: if follows_text { Visibility::Continuing } else { Visibility::Nothing },
            was_intact: true,
            earlier: Earlier::default(),
            was_last_visible: false,
            kept: Kept::default(),
            delayed: Delayed::default(),
        }
    }

    /// Returns the text to show in place of `text`, or `None` when it passes as it is.
    #[inline]
    pub fn feed(&mut self, text: &[u8]) -> Option<&[u8]> {
        if text.is_empty() {
            self.was_last_visible = false;
            return None;
        }
        self.note_said(text);
        let run = self.run.get_or_insert_default();
        let shown =
            match self.stream.get_or_insert_with(|| self.earlier.next_stream(&self.request)).feed(text) {
                Shown::Unchanged
                    if run.advanced.is_empty()
                        && self.delayed.is_empty()
                        && self.visibility == Visibility::Something =>
                {
                    self.kept.add(text);
                    self.was_last_visible = !is_blank(text);
                    return None;
                }
                Shown::Unchanged => text,
                Shown::Changed(shown) => shown,
            };
        self.shown.clear();
        self.shown.extend_from_slice(shown);
        run.account(text, &mut self.shown);
        let is_changed = run.is_changed;
        self.note_shown();
        if !self.delayed.is_empty() {
            self.settle_delayed(!is_changed, self.is_holding_briefly());
        }
        (self.shown != text).then_some(&self.shown)
    }

    /// The last `feed` showed nothing of its `length` bytes. Returns the event's number, if it may be delayed.
    #[inline]
    pub fn delay(&mut self, length: usize) -> Option<u64> {
        let is_all = |run: &Run| !run.is_changed && run.unshown.len() == self.delayed.held() + length;
        (self.run.as_ref().is_some_and(is_all) && self.is_holding_briefly())
            .then(|| self.delayed.push(length))
    }

    /// Whether little is held, none of it is a call, and nothing has been removed or moved.
    fn is_holding_briefly(&self) -> bool {
        let (Some(run), Some(stream)) = (&self.run, &self.stream) else { return false };
        run.unshown.len() <= stream.held().min(MAX_DELAYED_BYTES)
            && run.advanced.is_empty()
            && self.visibility != Visibility::Continuing
            && !stream.holds_call()
    }

    fn settle_delayed(&mut self, is_unchanged: bool, may_wait: bool) {
        if is_unchanged {
            self.delayed.release(&mut self.shown);
        }
        if !(is_unchanged && may_wait) {
            self.delayed.give_up(&mut self.shown);
        }
    }

    #[inline]
    fn note_said(&mut self, text: &[u8]) {
        if let Some(said) = self.said.as_mut().filter(|said| said.len() < MAX_SAID_BYTES) {
            said.extend_from_slice(&text[..text.len().min(MAX_SAID_BYTES)]);
        }
    }

    #[inline]
    fn note_shown(&mut self) {
        self.was_last_visible = !is_blank(&self.shown);
        if self.visibility != Visibility::Something && self.was_last_visible {
            if self.visibility == Visibility::Continuing {
                self.shown.splice(..0, *b"\n\n");
            }
            self.visibility = Visibility::Something;
        }
        self.kept.add(&self.shown);
    }

    /// `feed`, with an owned result.
    pub fn show(&mut self, text: &[u8]) -> Vec<u8> {
        self.feed(text).unwrap_or(text).to_vec()
    }

    /// Ends the open run, and returns its last text.
    pub fn end_run(&mut self, is_cut: bool) -> Vec<u8> {
        let (Some(mut run), Some(stream)) = (self.run.take(), &mut self.stream) else { return Vec::new() };
        stream.end_block(is_cut).clone_into(&mut self.shown);
        run.account(b"", &mut self.shown);
        self.was_intact = !run.is_changed && run.unshown.is_empty();
        self.note_shown();
        self.settle_delayed(self.was_intact, false);
        mem::take(&mut self.shown)
    }

    /// Cleans a whole run that comes in blocks. Returns the text of each, or `None` if all stay as they are.
    /// `is_all` says that the turn has no other text.
    pub fn clean_run(
        &mut self,
        blocks: &[impl AsRef<[u8]>],
        is_cut: bool,
        is_all: bool,
    ) -> Option<Vec<Vec<u8>>> {
        if let ([text], true, None) = (blocks, is_all, &self.stream) {
            let text = text.as_ref();
            let Some(suspect) = self.request.hygiene().suspect(text) else {
                self.note_skimmed(text, text);
                return None;
            };
            if !is_cut && let Some((kept, stream)) = suspect.skim(|| self.earlier.next_stream(&self.request))
            {
                let shown = [&text[..kept], stream.shown()].concat();
                (self.stream, self.was_intact) = (Some(stream), shown == text);
                self.note_skimmed(text, &shown);
                return (!self.was_intact).then(|| vec![shown]);
            }
        }
        let mut texts: Vec<Vec<u8>> = Vec::with_capacity(blocks.len());
        for block in blocks {
            if let Some(previous) = texts.last_mut() {
                previous.extend(self.release_line_breaks());
            }
            texts.push(self.show(block.as_ref()));
        }
        self.was_intact = true;
        let rest = self.end_run(is_cut);
        texts.last_mut()?.extend(rest);
        (!self.was_intact).then_some(texts)
    }

    /// A whole `text` was not fed, and has come to `shown`.
    fn note_skimmed(&mut self, text: &[u8], shown: &[u8]) {
        self.note_said(text);
        if !is_blank(shown) {
            self.visibility = Visibility::Something;
        }
        self.kept.add(shown);
    }

    /// Gives up held line breaks now, so that they stay with the block that they end.
    pub fn release_line_breaks(&mut self) -> Vec<u8> {
        self.shown.clear();
        if let Some(Run { unshown, is_changed: false, advanced }) = &mut self.run {
            self.shown.extend(
                unshown.strip_prefix(&advanced[..]).filter(|rest| is_blank(rest)).unwrap_or_default(),
            );
            advanced.extend_from_slice(&self.shown);
        }
        self.kept.add(&self.shown);
        self.settle_delayed(true, false);
        mem::take(&mut self.shown)
    }

    /// The think text since the last take.
    #[inline]
    pub fn take_thoughts(&mut self) -> Vec<u8> {
        self.stream.as_mut().map(Stream::take_reasoning).unwrap_or_default()
    }

    /// The same into `buffer`, with no allocation. Returns whether there is any.
    #[inline]
    pub fn swap_thoughts(&mut self, buffer: &mut Vec<u8>) -> bool {
        let thoughts = self.stream.as_mut().and_then(Stream::reasoning_mut);
        let Some(thoughts) = thoughts else { return false };
        buffer.clear();
        mem::swap(thoughts, buffer);
        true
    }

    /// The server took the reasoning out itself, so the text does not start inside it.
    pub fn leave_reasoning(&mut self) {
        if self.run.is_none() && self.request.hygiene().options().starts_in_reasoning {
            self.stream.get_or_insert_with(|| self.earlier.next_stream(&self.request)).leave_reasoning();
        }
    }

    /// Whether the open run may still show text, or has had some removed.
    pub fn is_holding(&self) -> bool {
        self.run.as_ref().is_some_and(|run| run.is_changed || run.unshown != run.advanced)
    }

    /// Whether the last `feed` showed more than blanks.
    pub fn was_last_visible(&self) -> bool {
        self.was_last_visible
    }

    /// Whether the last run came out as it went in.
    pub fn was_intact(&self) -> bool {
        self.was_intact
    }

    #[inline]
    pub fn is_visible(&self) -> bool {
        self.visibility == Visibility::Something
    }

    pub fn has_removed_user_turn(&self) -> bool {
        self.earlier.removed_user_turn || self.stream.as_ref().is_some_and(Stream::has_removed_user_turn)
    }

    /// The calls in the runs that have ended.
    pub fn calls(&self) -> &[Call] {
        self.stream.as_ref().map_or(&[], Stream::calls)
    }

    pub fn said(&self) -> &[u8] {
        self.said.as_deref().unwrap_or_default()
    }

    /// What the text came to. Any further text gets a new stream.
    pub fn finish(&mut self, is_truncated: bool) -> Turn {
        self.run = None;
        self.earlier.removed_user_turn = self.has_removed_user_turn();
        self.earlier.lost_consent |= self.stream.as_ref().is_some_and(|stream| !stream.has_consent());
        self.delayed.give_up(&mut Vec::new());
        self.stream.take().map(|stream| stream.finish(is_truncated)).unwrap_or_default()
    }
}

pub fn is_blank(text: &[u8]) -> bool {
    text.iter().all(u8::is_ascii_whitespace)
}
