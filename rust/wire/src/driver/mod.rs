//! One turn, whatever the API, whole or streamed: its text, its reasoning, its native calls and its ending
//! come to one verdict.

mod call;
mod delayed;
mod reasoning;
mod text;
mod verdict;

use std::ops::Range;
use std::sync::Arc;

use llm_hygiene_core::Call;

pub use self::call::NativeCall;
use self::reasoning::Reasoning;
use self::text::Earlier;
pub use self::text::{Text, is_blank};
pub use self::verdict::{Ending, Stop};
use crate::api::Api;
use crate::request::Request;

/// Only so many native calls are compared with the calls in the text, which keeps the cost linear.
const MAX_COMPARED: usize = 32;

#[allow(clippy::struct_excessive_bools, reason = "independent facts about the turn")]
pub struct Driver {
    request: Arc<Request>,
    pub text: Text,
    reasoning: Reasoning,
    pub calls: Vec<NativeCall>,
    /// The names of the native calls that followed a made-up user turn.
    withheld: Vec<Vec<u8>>,
    /// The calls that stood in a native call's arguments behind its own.
    further: Vec<Call>,
    repairs: Vec<&'static str>,
    has_reasoning: bool,
    /// Something else that counts as an answer: a refusal, an image, a search that the provider ran.
    pub has_other_content: bool,
    /// A provider signed reasoning for this attempt alone, so no other can continue it.
    pub is_signed: bool,
    pub has_sent_call: bool,
    pub is_concluded: bool,
    /// The field that think text moves to, unless the user names one.
    pub usual_reasoning_field: &'static str,
}

impl Driver {
    pub fn new(request: &Arc<Request>, follows_text: bool) -> Self {
        Self {
            request: Arc::clone(request),
            text: Text::new(Arc::clone(request), follows_text),
            reasoning: Reasoning::default(),
            calls: Vec::new(),
            withheld: Vec::new(),
            further: Vec::new(),
            repairs: Vec::new(),
            has_reasoning: false,
            has_other_content: false,
            is_signed: false,
            has_sent_call: false,
            is_concluded: false,
            usual_reasoning_field: request.api.adapter().reasoning_field().unwrap_or_default(),
        }
    }

    pub fn api(&self) -> Api {
        self.request.api
    }

    #[inline]
    pub fn reasoning_field(&self) -> &str {
        self.request.settings.reasoning_field.as_deref().unwrap_or(self.usual_reasoning_field)
    }

    /// Takes native reasoning, which may be empty or sealed.
    #[inline]
    pub fn reason(&mut self, text: &[u8]) {
        if self.reasoning.is_empty() {
            self.text.leave_reasoning();
        }
        self.has_reasoning |= !text.is_empty();
        self.reasoning.feed(text, &self.request);
    }

    #[inline]
    pub fn note_thoughts(&mut self, thoughts: &[u8]) {
        self.has_reasoning = self.has_reasoning || !is_blank(thoughts);
    }

    /// Whether the caller would notice if the turn were replaced.
    pub fn has_payload(&self) -> bool {
        self.text.is_visible() || self.has_reasoning || self.has_other_content || self.has_sent_call
    }

    /// Opens a native call, after the text before it has ended. `None` if it is withheld.
    pub fn open_call(&mut self, name: &[u8], is_function: bool) -> Option<usize> {
        if self.text.has_removed_user_turn() {
            self.withheld.push(name[..name.len().min(256)].to_vec());
            return None;
        }
        let is_checked = is_function && self.request.settings.repair && !self.request.tools().is_empty();
        self.has_other_content |= !is_function;
        self.calls.push(NativeCall::new(name, is_checked));
        Some(self.calls.len() - 1)
    }

    pub fn settle_name(&mut self, call: usize, namespace: Option<&str>) {
        self.calls[call].settle_name(namespace, rivals(call, &self.text), &self.request);
    }

    #[inline]
    pub fn feed_call(&mut self, call: usize, piece: &[u8]) -> Range<usize> {
        if self.calls[call].is_naming() && !piece.is_empty() {
            self.settle_name(call, None);
        }
        self.calls[call].feed(piece, self.request.settings.options.max_call_bytes)
    }

    /// Returns the further calls that its arguments held.
    pub fn close_call(&mut self, call: usize, is_cut: bool) -> Vec<Call> {
        if self.calls[call].is_closed {
            return Vec::new();
        }
        let mut further = self.calls[call].close(is_cut, rivals(call, &self.text), &self.request);
        if self.request.single_call {
            further.clear();
        }
        self.further.extend(further.iter().cloned());
        further
    }

    /// An event has been read.
    pub fn tick(&mut self) {
        // Only the latest calls can be this young.
        for position in (0..self.calls.len()).rev().take(64) {
            let call = &mut self.calls[position];
            call.age += 1;
            if call.age > 1 && call.is_naming() && call.has_known_name(&self.request) {
                self.settle_name(position, None);
            }
        }
    }

    pub fn native_calls(&self) -> usize {
        self.calls.len() + self.withheld.len()
    }

    pub fn has_open_call(&self) -> bool {
        self.calls.last().is_some_and(|call| !call.is_closed) && !self.is_concluded
    }

    pub fn may_start(&self, call: usize) -> bool {
        let may_retry = self.request.settings.may_retry && !self.has_sent_call && !self.is_concluded;
        self.calls[call].has_sent_name || self.calls[call].may_start(may_retry)
    }

    pub fn note_repair(&mut self, kind: &'static str) {
        if !self.repairs.contains(&kind) {
            self.repairs.push(kind);
        }
    }

    /// The provider has withdrawn what came so far, or another model has taken over.
    pub fn discard_findings(&mut self) {
        self.text.finish(true);
        self.text.earlier = Earlier::default();
        self.reasoning = Reasoning::default();
        self.calls.iter_mut().for_each(|call| call.fault = None);
    }

    /// Whether the verdict may be a rescue, once the text has ended.
    pub fn may_rescue(&self) -> bool {
        !self.has_calls() && (!self.text.calls().is_empty() || self.ends_in_reasoning())
    }

    fn ends_in_reasoning(&self) -> bool {
        let has_answer = self.text.is_visible() || self.has_other_content || self.has_calls();
        !(self.reasoning.is_empty() || has_answer || self.text.has_removed_user_turn())
    }

    /// Whether the caller ends up with a native call.
    fn has_calls(&self) -> bool {
        self.calls.iter().any(|call| !call.is_withdrawn)
    }
}

/// The calls in the text that may be better copies of that native call.
fn rivals(call: usize, text: &Text) -> &[Call] {
    if call < MAX_COMPARED { text.calls() } else { &[] }
}
