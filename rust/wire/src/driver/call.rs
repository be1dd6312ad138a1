//! One native call: its name is matched, and its arguments pass through the mender.
//!
//! Nothing is rewritten in advance. An event that carries a part of the call waits in the outbox until that
//! part is known to be good, and then goes out as it came. Once the call is mended, the first such event to go
//! out carries all that is ready.

use std::borrow::Cow;
use std::mem;
use std::ops::Range;

use llm_hygiene_core::arguments::{Health, Mender};
use llm_hygiene_core::{Call, DeadReason, Outcome, Tool};
use serde_json::{Map, Value};

use crate::json::{Document, Node};
use crate::request::Request;

/// How much of a failed call the model is shown again, and so of any call is kept once it has gone out.
const MAX_SAID_BYTES: usize = 16 << 10;

enum Stage {
    /// More of the name may come.
    Naming,
    Mending(Box<Mender>),
    /// The text holds a call to the same tool, which may be the better one, so nothing goes out yet.
    Doubting(Box<Mender>),
    /// The name is no tool's. The whole call may still be read as markup.
    Unknown,
    /// It is not checked, or is no longer.
    Passing,
}

#[allow(clippy::struct_excessive_bools, reason = "independent facts about the call")]
pub struct NativeCall {
    stage: Stage,
    written_name: Vec<u8>,
    /// The tool's name, once it is known.
    tool: Option<(Option<String>, String)>,
    /// The arguments as they came, up to `max_call_bytes`.
    written: Vec<u8>,
    /// How many bytes came, and how many of those may go out as they are.
    read: usize,
    cleared: usize,
    /// The arguments to send, once they differ from those that came.
    mended: Option<Vec<u8>>,
    /// How much of `mended` stands for `written`, if more came than that. The rest passes, and is not kept.
    mended_head: Option<usize>,
    /// How many bytes have gone out.
    emitted: usize,
    /// How many pieces of arguments have not gone out.
    waiting_pieces: usize,
    ends_in_brace: bool,
    /// The end of its arguments passed unread, so they may be no JSON.
    is_too_large: bool,
    /// How many events have ended since the last part of the name came.
    pub age: usize,
    pub has_sent_name: bool,
    /// No arguments at all are how its API writes `{}`.
    pub may_be_empty: bool,
    /// Its arguments came as text, where its API has an object.
    pub is_encoded_twice: bool,
    pub is_closed: bool,
    /// The provider has taken it back.
    pub is_withdrawn: bool,
    pub fault: Option<DeadReason>,
    pub repairs: Vec<&'static str>,
}

impl NativeCall {
    pub fn new(name: &[u8], is_checked: bool) -> Self {
        Self {
            stage: if is_checked { Stage::Naming } else { Stage::Passing },
            written_name: name.to_vec(),
            tool: None,
            written: Vec::new(),
            read: 0,
            cleared: 0,
            mended: None,
            mended_head: None,
            emitted: 0,
            waiting_pieces: 0,
            ends_in_brace: false,
            is_too_large: false,
            age: 0,
            has_sent_name: false,
            may_be_empty: false,
            is_encoded_twice: false,
            is_closed: false,
            is_withdrawn: false,
            fault: None,
            repairs: Vec::new(),
        }
    }

    pub fn is_naming(&self) -> bool {
        matches!(self.stage, Stage::Naming)
    }

    /// Some servers repeat the name with each piece of the arguments.
    pub fn extend_name(&mut self, part: &[u8]) {
        if self.is_naming() && !self.is_named(part) && self.written_name.len() < 1 << 20 {
            self.written_name.extend_from_slice(part);
            self.age = 0;
        }
    }

    pub fn is_named(&self, name: &[u8]) -> bool {
        self.written_name == name
    }

    pub fn has_known_name(&self, request: &Request) -> bool {
        request.tools().resolve_native(&self.written_name).is_some()
    }

    /// The name is whole. `text_calls` are those that the turn's text holds.
    pub fn settle_name(&mut self, namespace: Option<&str>, text_calls: &[Call], request: &Request) {
        if !self.is_naming() {
            return;
        }
        let (tools, name) = (request.tools(), &self.written_name[..]);
        let exact = tools.get(namespace, name);
        let is_shared = || tools.declared().iter().any(|tool| tool.name().as_bytes() == name);
        if exact.is_none() && (is_shared() || (request.may_know(name) && is_plain_name(name))) {
            self.stage = Stage::Passing;
        } else if let Some(tool) = exact.or_else(|| tools.resolve_native(name)) {
            let mender = Box::new(tool.mender(request.hygiene().options().max_call_bytes));
            let is_doubted = text_calls.iter().any(|call| call.name == tool.name());
            self.stage = if is_doubted { Stage::Doubting(mender) } else { Stage::Mending(mender) };
            if exact.is_none() {
                self.repairs.push("name_markup");
            }
            self.tool = Some((tool.namespace().map(Into::into), tool.name().into()));
        } else {
            self.stage = Stage::Unknown;
        }
    }

    /// Takes the next piece of the arguments, and returns its range in them.
    #[inline]
    pub fn feed(&mut self, piece: &[u8], limit: usize) -> Range<usize> {
        let start = self.read;
        self.read += piece.len();
        self.waiting_pieces += 1;
        if let Some(&last) = piece.trim_ascii_end().last() {
            self.ends_in_brace = last == b'}';
        }
        if self.written.len() <= limit {
            self.written.extend_from_slice(piece);
        } else if let Some(mended) = &mut self.mended {
            let head = self.mended_head.get_or_insert(mended.len());
            let kept = self.emitted.min(*head);
            mended.drain(kept..mem::replace(&mut self.emitted, kept));
        }
        match &mut self.stage {
            Stage::Mending(mender) => {
                let ready = mender.feed(piece);
                if let Some(mended) = &mut self.mended {
                    mended.extend_from_slice(ready);
                } else if ready == piece && self.cleared == start
                    || self.written.get(self.cleared..).is_none_or(|held| held.starts_with(ready))
                {
                    self.cleared += ready.len();
                } else {
                    self.mended = Some([&self.written[..self.cleared], ready].concat());
                }
            }
            Stage::Passing => {
                self.cleared = self.read;
                if let Some(mended) = &mut self.mended {
                    mended.extend_from_slice(piece);
                }
            }
            Stage::Doubting(_) | Stage::Unknown if self.read > limit => self.pass(),
            Stage::Naming | Stage::Doubting(_) | Stage::Unknown => {}
        }
        start..self.read
    }

    fn pass(&mut self) {
        (self.stage, self.cleared) = (Stage::Passing, self.read);
    }

    /// Whether the arguments so far could be all of them.
    pub fn looks_whole(&self) -> bool {
        self.is_closed || self.ends_in_brace
    }

    pub fn has_arguments(&self) -> bool {
        self.read > 0
    }

    pub fn namespace(&self) -> Option<&str> {
        self.tool.as_ref()?.0.as_deref()
    }

    /// The arguments have ended. Returns the further calls that they held.
    pub fn close(&mut self, is_cut: bool, text_calls: &[Call], request: &Request) -> Vec<Call> {
        self.settle_name(None, text_calls, request);
        let stage = mem::replace(&mut self.stage, Stage::Passing);
        self.is_closed = true;
        let further = match stage {
            Stage::Mending(mender) | Stage::Doubting(mender) if is_cut => {
                if let Some(arguments) = &mut self.mended {
                    arguments.extend(mender.abandon());
                }
                self.fault = Document::parse(&self.written).is_none().then_some(DeadReason::Truncated);
                Vec::new()
            }
            Stage::Mending(_) if self.may_be_empty && self.read == 0 => Vec::new(),
            Stage::Doubting(mut mender) if self.may_be_empty && self.read == 0 => {
                mender.feed(b"{}");
                self.finish(*mender, Vec::new(), text_calls)
            }
            Stage::Mending(mender) => self.finish(*mender, Vec::new(), text_calls),
            Stage::Doubting(mut mender) => {
                let ready = mender.feed(&self.written).to_vec();
                self.finish(*mender, ready, text_calls)
            }
            Stage::Unknown => self.read_as_markup(is_cut, request),
            Stage::Naming | Stage::Passing => Vec::new(),
        };
        if self.fault.is_some() && self.emitted == 0 {
            self.mended = None;
        }
        self.cleared = self.read;
        let is_healthy = self.repairs.is_empty() && self.mended.is_none();
        if is_healthy && self.waiting_pieces == 0 && self.written.len() > MAX_SAID_BYTES {
            self.written = self.written[..MAX_SAID_BYTES].to_vec();
        }
        further
    }

    fn finish(&mut self, mender: Mender, ready: Vec<u8>, text_calls: &[Call]) -> Vec<Call> {
        let ending = mender.finish();
        let is_decoded = self.is_encoded_twice && ending.health == Health::Healthy;
        self.repairs.extend(is_decoded.then_some("encoded_twice"));
        if ending.health == Health::Mended || is_decoded || self.mended.is_some() {
            let arguments = self.mended.get_or_insert_with(|| self.written[..self.cleared].to_vec());
            arguments.extend(ready.into_iter().chain(ending.rest));
        }
        let is_broken = ending.health == Health::Unmendable;
        if (is_broken || ending.lacks_required)
            && let Some(whole) = self.whole_copy(text_calls)
        {
            (self.mended, self.mended_head) = (Some(whole.arguments.clone()), None);
            self.repairs.push("completed_from_text");
            return Vec::new();
        }
        self.is_too_large = ending.health == Health::TooLarge;
        self.fault = is_broken.then_some(DeadReason::Malformed);
        self.repairs.extend(ending.repairs.names());
        ending.further.into_iter().filter_map(|arguments| self.with_arguments(arguments)).collect()
    }

    /// The one call in the text that has all of this one's arguments, and more.
    fn whole_copy<'a>(&self, text_calls: &'a [Call]) -> Option<&'a Call> {
        let members = |json: &[u8]| serde_json::from_slice::<Map<String, Value>>(json).ok();
        let own = members(self.arguments());
        let is_copy = |call: &&Call| {
            self.tool.as_ref().is_some_and(|(_, name)| *name == call.name)
                && own.as_ref().zip(members(&call.arguments)).is_none_or(|(own, whole)| {
                    own.len() < whole.len() && own.iter().all(|(key, value)| whole.get(key) == Some(value))
                })
        };
        let mut copies = text_calls.iter().filter(is_copy);
        copies.next().filter(|_| copies.next().is_none() && self.emitted == 0)
    }

    /// `get_weather<arg_key>city</arg_key><arg_value>Oslo</arg_value>` as the name, or no name and
    /// `{"name": "get_weather", "arguments": {...}}` as the arguments.
    fn read_as_markup(&mut self, is_cut: bool, request: &Request) -> Vec<Call> {
        self.fault = Some(DeadReason::UnknownTool);
        if is_cut || is_plain_name(&self.written_name) {
            return Vec::new();
        }
        let arguments = Some(self.written.trim_ascii()).filter(|&text| text != b"{}").unwrap_or_default();
        let mut stream = request.stream();
        stream.leave_reasoning();
        stream.feed(&[b"<tool_call>", &self.written_name[..], arguments, b"</tool_call>"].concat());
        let mut found = stream.finish(false);
        if found.outcome() != Outcome::Rescued {
            return Vec::new();
        }
        let first = found.calls.remove(0);
        self.repairs.push(if self.written_name.is_empty() { "call_in_arguments" } else { "call_in_name" });
        (self.tool, self.mended, self.fault) =
            (Some((first.namespace, first.name)), Some(first.arguments), None);
        found.calls
    }

    fn with_arguments(&self, arguments: Vec<u8>) -> Option<Call> {
        self.tool.clone().map(|(namespace, name)| Call { name, namespace, arguments })
    }

    pub fn tool<'a>(&self, request: &'a Request) -> Option<&'a Tool> {
        let (namespace, name) = self.tool.as_ref()?;
        request.tools().get(namespace.as_deref(), name.as_bytes())
    }

    fn arguments(&self) -> &[u8] {
        let arguments = self.mended.as_ref().unwrap_or(&self.written);
        if arguments.is_empty() && self.may_be_empty { b"{}" } else { arguments }
    }

    /// The name to send, if it is not the one that came.
    pub fn new_name(&self) -> Option<&str> {
        self.tool.as_ref().map(|(_, name)| &name[..]).filter(|name| name.as_bytes() != self.written_name)
    }

    /// What to send for the upstream's `copy` of all the arguments, if they were mended.
    pub fn new_arguments(&self, copy: Node) -> Option<Cow<'_, [u8]>> {
        let mended = self.mended.as_deref()?;
        let Some(head) = self.mended_head else { return Some(mended.into()) };
        Some([&mended[..head], copy.text().strip_prefix(&self.written[..])?].concat().into())
    }

    /// The call as it goes out, if it was mended.
    pub fn rescued(&self) -> Option<Call> {
        let is_whole = !self.is_too_large && self.written.len() == self.read;
        (!self.repairs.is_empty() && self.fault.is_none() && is_whole)
            .then(|| self.with_arguments(self.arguments().to_vec()))?
    }

    /// The call as the model wrote it, to show it again.
    pub fn said(&self) -> Vec<u8> {
        let arguments = &self.written[..self.written.len().min(MAX_SAID_BYTES)];
        [b"\n", &self.written_name[..], b"(", arguments, b")"].concat()
    }

    /// Whether the call's first event may go out. With `may_retry`, it waits where that could save the turn.
    pub fn may_start(&self, may_retry: bool) -> bool {
        match self.stage {
            Stage::Naming | Stage::Doubting(_) => false,
            Stage::Unknown => !may_retry && is_plain_name(&self.written_name),
            Stage::Mending(_) if may_retry => {
                let looks_damaged = self.cleared < self.read && self.looks_whole() && self.written != b"{}";
                self.age > 1 && !looks_damaged
            }
            Stage::Mending(_) => true,
            Stage::Passing => !(may_retry && self.fault.is_some()),
        }
    }

    /// Whether the piece that ends there may go out.
    #[inline]
    pub fn may_send(&self, end: usize) -> bool {
        end <= self.cleared || self.mended.is_some() || matches!(self.stage, Stage::Unknown)
    }

    /// A piece goes out. Returns what takes its place, if anything does.
    #[inline]
    pub fn send(&mut self, piece: &Range<usize>) -> Option<&[u8]> {
        self.waiting_pieces -= 1;
        let Some(mended) = &self.mended else {
            self.emitted = piece.end;
            return None;
        };
        let start = mem::replace(&mut self.emitted, mended.len());
        Some(mended.get(start..).unwrap_or_default())
    }

    pub fn written(&self, piece: Range<usize>) -> &[u8] {
        self.written.get(piece).unwrap_or_default()
    }

    /// What is ready, if no piece is waiting that could carry it.
    pub fn take_rest(&mut self) -> Vec<u8> {
        let Some(mended) = self.mended.as_ref().filter(|_| self.waiting_pieces == 0) else {
            return Vec::new();
        };
        let start = mem::replace(&mut self.emitted, mended.len());
        mended.get(start..).unwrap_or_default().to_vec()
    }
}

/// Whether it could be some tool's name, with no markup or arguments in it.
fn is_plain_name(name: &[u8]) -> bool {
    !name.is_empty() && !name.iter().any(|byte| byte.is_ascii_whitespace() || b"<[({\"".contains(byte))
}
