//! What one turn comes to, whatever the API and whether it is streamed or whole.
//!
//! A turn's text comes in passages: runs of text with nothing else between them. Each passage is one
//! stream of the engine. Their findings add up to one verdict.

use llm_hygiene_core::{DeadReason, Hygiene, Options, RemovedKind, Shown, Stream, Turn};

/// Past this, held text is no longer compared with what comes out.
const MAX_TRACKED_BYTES: usize = 8192;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Complete,
    TokenLimit,
    /// The provider stopped the turn, with a filter or an error of its own.
    Stopped,
    /// The stream ended without a final event.
    Dropped,
}

impl Ending {
    pub fn is_cut(self) -> bool {
        self != Self::Complete
    }
}

pub struct Verdict {
    /// Its `calls` are exactly those to send.
    pub turn: Turn,
    /// Set when the turn is dead and nothing else tells the caller.
    pub error: Option<DeadReason>,
}

struct Passage {
    stream: Stream,
    /// What was fed and has not come out. `None` once the engine may have changed the text.
    unshown: Option<Vec<u8>>,
    /// Held line breaks that went out early, to be skipped when the engine shows them.
    advanced: Vec<u8>,
}

impl Passage {
    fn account(&mut self, fed: &[u8], shown: &mut Vec<u8>) {
        self.unshown = self.unshown.take().and_then(|mut unshown| {
            unshown.extend_from_slice(fed);
            if !unshown.starts_with(shown) || unshown.len() - shown.len() > MAX_TRACKED_BYTES {
                return None;
            }
            unshown.drain(..shown.len());
            Some(unshown)
        });
        let repeated = shown.iter().zip(&self.advanced).take_while(|(a, b)| a == b).count();
        shown.drain(..repeated);
        self.advanced.drain(..if shown.is_empty() { repeated } else { self.advanced.len() });
    }
}

/// The sum of the finished passages, within the limits that the engine sets for one.
#[derive(Default)]
struct Findings {
    turn: Turn,
    passages: usize,
    call_bytes: usize,
    removed_bytes: usize,
    /// A call after a made-up turn or result rests on consent or data that nobody gave.
    fabricated: bool,
}

impl Findings {
    fn add(&mut self, found: Turn, limit: usize) {
        self.passages += 1;
        let turn = &mut self.turn;
        if turn.text.len() < MAX_TRACKED_BYTES {
            turn.text.extend(found.text);
        }
        turn.reasoning.extend(found.reasoning);
        turn.dialect = turn.dialect.take().or(found.dialect);
        if !self.fabricated {
            turn.dead_reason = turn.dead_reason.or(found.dead_reason);
            let is_first = self.call_bytes == 0;
            for call in found.calls.into_iter().chain(found.salvaged) {
                self.call_bytes += call.arguments.len();
                if is_first || self.call_bytes <= limit {
                    turn.calls.push(call);
                } else {
                    turn.dead_reason = Some(DeadReason::TooLarge);
                }
            }
        }
        for (kind, text) in found.removed {
            self.fabricated |= matches!(kind, RemovedKind::FabricatedTurn | RemovedKind::FabricatedResult);
            self.removed_bytes += text.len().max(1);
            if self.removed_bytes <= limit || turn.removed.is_empty() {
                turn.removed.push((kind, text));
            }
        }
    }
}

pub struct Judge {
    hygiene: Hygiene,
    single_call: bool,
    native_calls: bool,
    passage: Option<Passage>,
    shown: Vec<u8>,
    findings: Findings,
    intact: bool,
}

impl Judge {
    pub fn new(hygiene: Hygiene, single_call: bool) -> Self {
        Self {
            hygiene,
            single_call,
            native_calls: false,
            passage: None,
            shown: Vec::new(),
            findings: Findings::default(),
            intact: true,
        }
    }

    /// For the open passage, or else the next one.
    pub fn hygiene(&mut self) -> &Hygiene {
        if self.findings.passages > 0 {
            // A later passage is neither the start of the turn nor its whole answer.
            self.narrow(false);
        }
        &self.hygiene
    }

    /// The cleaned text of the passages that were given whole.
    pub fn text(&self) -> &[u8] {
        &self.findings.turn.text
    }

    pub fn note_native_call(&mut self) {
        self.native_calls = true;
    }

    pub fn has_native_calls(&self) -> bool {
        self.native_calls
    }

    /// The server took the reasoning out itself, so the text does not start inside it.
    pub fn note_native_reasoning(&mut self) {
        if self.passage.is_none() {
            self.narrow(self.hygiene.options().markerless);
        }
    }

    fn narrow(&mut self, markerless: bool) {
        let options = self.hygiene.options();
        if options.starts_in_reasoning || options.markerless != markerless {
            let options = Options { starts_in_reasoning: false, markerless, ..options.clone() };
            self.hygiene = Hygiene::new(self.hygiene.tools().clone(), options);
        }
    }

    /// Returns the text to show in place of `text`, or `None` when it passes as it is.
    #[inline]
    pub fn feed(&mut self, text: &[u8]) -> Option<&[u8]> {
        if text.is_empty() {
            return None;
        }
        if self.passage.is_none() {
            self.open_passage();
        }
        let passage = self.passage.as_mut()?;
        let shown = match passage.stream.feed(text) {
            Shown::Unchanged if passage.advanced.is_empty() => return None,
            Shown::Unchanged => text,
            Shown::Changed(shown) => shown,
        };
        shown.clone_into(&mut self.shown);
        passage.account(text, &mut self.shown);
        (self.shown != text).then_some(&self.shown)
    }

    #[cold]
    fn open_passage(&mut self) {
        let stream = self.hygiene().stream();
        self.passage = Some(Passage { stream, unshown: Some(Vec::new()), advanced: Vec::new() });
    }

    /// `feed`, with an owned result.
    pub fn show(&mut self, text: &[u8]) -> Vec<u8> {
        self.feed(text).unwrap_or(text).to_vec()
    }

    pub fn take_reasoning(&mut self) -> Vec<u8> {
        self.passage.as_mut().map(|passage| passage.stream.take_reasoning()).unwrap_or_default()
    }

    /// Whether the open passage may still show text, or has had some removed.
    pub fn is_holding(&self) -> bool {
        self.passage.as_ref().is_some_and(|passage| passage.unshown.as_ref() != Some(&passage.advanced))
    }

    /// Whether every finished passage came out as it went in.
    pub fn is_intact(&self) -> bool {
        self.intact
    }

    /// Gives up held line breaks now, so that they stay with the block that they end.
    pub fn release_line_breaks(&mut self) -> Vec<u8> {
        let Some(Passage { unshown: Some(unshown), advanced, .. }) = &mut self.passage else {
            return Vec::new();
        };
        let breaks = unshown.strip_prefix(&advanced[..]).filter(|rest| is_blank(rest)).unwrap_or_default();
        advanced.extend_from_slice(breaks);
        breaks.to_vec()
    }

    /// Ends the open passage, and returns its remaining text and reasoning.
    pub fn end_passage(&mut self, cut: bool) -> (Vec<u8>, Vec<u8>) {
        let Some(Passage { stream, unshown, advanced }) = self.passage.take() else {
            return Default::default();
        };
        let found = stream.finish(cut);
        self.intact &= unshown.as_ref() == Some(&found.text);
        let text = found.text.strip_prefix(&advanced[..]).unwrap_or(&found.text).to_vec();
        let reasoning = found.reasoning.clone();
        self.findings.add(found, self.hygiene.options().max_call_bytes);
        (text, reasoning)
    }

    /// Cleans a whole passage that comes in blocks. Returns the text of each, and the reasoning.
    pub fn clean_passage(&mut self, blocks: &[impl AsRef<[u8]>], cut: bool) -> (Vec<Vec<u8>>, Vec<u8>) {
        let mut texts: Vec<Vec<u8>> = Vec::with_capacity(blocks.len());
        for block in blocks {
            if let Some(previous) = texts.last_mut() {
                previous.extend(self.release_line_breaks());
            }
            texts.push(self.show(block.as_ref()));
        }
        let earlier = self.findings.turn.text.len();
        let (rest, reasoning) = self.end_passage(cut);
        if let Some(last) = texts.last_mut() {
            last.extend(rest);
        }
        self.findings.turn.text.truncate(earlier);
        self.findings.turn.text.extend(texts.iter().flatten());
        (texts, reasoning)
    }

    /// The last passage must have been ended.
    pub fn verdict(&mut self, ending: Ending) -> Verdict {
        let mut turn = std::mem::take(&mut self.findings.turn);
        if self.native_calls {
            turn.calls.clear();
            turn.dead_reason = None;
        } else if ending == Ending::Stopped && !turn.calls.is_empty() {
            turn.dead_reason.get_or_insert(DeadReason::Truncated);
        }
        if turn.dead_reason.is_some() {
            turn.salvaged = std::mem::take(&mut turn.calls);
        } else if self.single_call {
            turn.calls.truncate(1);
        }
        let error = turn.dead_reason.filter(|&reason| match ending {
            Ending::Complete | Ending::Dropped => true,
            // A retry would be cut off at the same place.
            Ending::TokenLimit => reason != DeadReason::Truncated,
            Ending::Stopped => false,
        });
        Verdict { turn, error }
    }
}

pub fn is_blank(text: &[u8]) -> bool {
    text.iter().all(u8::is_ascii_whitespace)
}
