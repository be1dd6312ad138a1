//! The three APIs. Each has a module that reads its requests and whole responses, and one for its events.

mod anthropic;
mod chat;
mod responses;

use std::str::FromStr;

use crate::json::{Node, Object, quote};
use crate::policy::{Judge, Verdict};
use crate::report::{CallIds, Failure, Report, Rescued};
use crate::request::{Offer, Request};
use crate::shape::Repeatable;
use crate::sse::Frame;

/// How many choices, or content blocks open at once, a stream may have.
const MAX_OPEN: usize = 1024;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Api {
    Chat,
    Responses,
    Anthropic,
}

#[derive(Debug, thiserror::Error)]
#[error("api must be \"openai-chat\", \"openai-responses\" or \"anthropic\", not {0:?}")]
pub struct UnknownApi(String);

impl FromStr for Api {
    type Err = UnknownApi;

    fn from_str(name: &str) -> Result<Self, UnknownApi> {
        match name {
            "openai-chat" => Ok(Self::Chat),
            "openai-responses" => Ok(Self::Responses),
            "anthropic" => Ok(Self::Anthropic),
            _ => Err(UnknownApi(name.to_owned())),
        }
    }
}

impl Api {
    /// The body of an HTTP error. The caller is at fault when `status` is below 500.
    pub fn error_body(self, status: u16, code: &str, message: &str) -> String {
        let (code, message) = (quote(code), quote(message));
        if self == Self::Anthropic {
            let kind = if status < 500 { &code } else { r#""api_error""# };
            format!(r#"{{"type":"error","error":{{"type":{kind},"message":{message}}}}}"#)
        } else {
            let kind = if status < 500 { "invalid_request_error" } else { "server_error" };
            format!(r#"{{"error":{{"message":{message},"type":"{kind}","param":null,"code":{code}}}}}"#)
        }
    }

    pub fn failure_body(self, failure: Failure) -> String {
        self.error_body(502, failure.code(), &failure.to_string())
    }

    pub(crate) fn offer<'a>(self, request: &Object<'a>) -> Offer<'a> {
        match self {
            Self::Chat => chat::offer(request),
            Self::Responses => responses::offer(request),
            Self::Anthropic => anthropic::offer(request),
        }
    }

    pub(crate) fn clean(
        self,
        request: &Request,
        response: &Object,
        report: &mut Report,
        ids: CallIds,
    ) -> Option<String> {
        match self {
            Self::Chat => chat::clean(request, response, report, ids),
            Self::Responses => responses::clean(request, response, report, ids),
            Self::Anthropic => anthropic::clean(request, response, report, ids),
        }
    }

    pub(crate) fn events(self, request: Request) -> Box<dyn Events> {
        match self {
            Self::Chat => Box::new(chat::Chunks::new(request)),
            Self::Responses => Box::new(responses::ResponseEvents::new(request)),
            Self::Anthropic => Box::new(anthropic::MessageEvents::new(&request)),
        }
    }
}

/// Reads and writes one API's events. After a failure is recorded, only `write_error` is called.
pub(crate) trait Events: Send + Sync {
    /// Handles a frame whose data is a JSON object.
    fn event<'a>(&mut self, frame: &Frame, event: &Object<'a>, sink: &mut Sink) -> Option<Repeatable<'a>>;

    /// Handles any other frame.
    fn other(&mut self, frame: &Frame, sink: &mut Sink) {
        frame.write(None, &mut sink.output.bytes);
    }

    /// The upstream has ended, with or without a final event.
    fn end(&mut self, sink: &mut Sink);

    /// The judge of the last repeatable event.
    fn judge(&mut self) -> &mut Judge;

    /// Writes a repeat of that event, whose text the judge has changed. The new literal is the middle piece.
    fn write_repeat(&mut self, pieces: [&[u8]; 3], output: &mut Output) {
        output.write(&pieces);
    }

    fn write_error(&mut self, failure: Failure, output: &mut Output);
}

#[derive(Default)]
pub(crate) struct Output {
    pub bytes: Vec<u8>,
    pub report: Report,
    pub committed: bool,
    /// The final event has gone out. Whatever follows passes unread.
    pub ended: bool,
    /// The filter wrote the final event itself. Whatever follows is dropped.
    pub closed: bool,
    /// Events that matched a shape, and so never reached the API's module.
    pub repeats: u64,
}

impl Output {
    pub fn write(&mut self, pieces: &[&[u8]]) {
        for piece in pieces {
            self.bytes.extend_from_slice(piece);
        }
    }

    pub fn close(&mut self) {
        (self.ended, self.closed) = (true, true);
    }

    pub fn fail_over_limit(&mut self, limit: usize, unit: &'static str) {
        self.report.failure = Some(Failure::OverLimit { limit, unit });
    }
}

pub(crate) struct Sink<'a> {
    pub output: &'a mut Output,
    pub ids: CallIds<'a>,
}

impl Sink<'_> {
    pub fn record(&mut self, verdict: Verdict) -> Vec<Rescued> {
        let calls = self.output.report.record(verdict, self.ids);
        self.output.committed |= !calls.is_empty();
        calls
    }

    pub fn has_failed(&self) -> bool {
        self.output.report.failure.is_some()
    }

    /// Whether a turn's last text should go out. That of a dead turn alone is not worth losing failover for.
    pub fn wants_last_text(&self) -> bool {
        self.output.committed || !self.has_failed()
    }
}

/// Reads the `tool_choice` of either OpenAI API. Chat nests under `function` what Responses writes flat.
fn openai_offer<'a>(request: &Object<'a>, tools: Vec<Object<'a>>, format: &Object) -> Offer<'a> {
    let function_name = |tool: &Object| {
        let names = [tool.get("function").object().get("name"), tool.get("name")];
        names
            .into_iter()
            .find(|name| name.is_string() && tool.kind() != "custom")
            .map(|name| name.name().into())
    };
    let choice = request.get("tool_choice").object();
    let chosen = match (&*request.get("tool_choice").name(), &*choice.kind()) {
        ("none", _) => Some([].into()),
        (_, "allowed_tools") => {
            let lists = [choice.get("allowed_tools").object().get("tools"), choice.get("tools")];
            Some(lists.into_iter().flat_map(Node::objects).filter_map(|tool| function_name(&tool)).collect())
        }
        (_, "auto" | "required") => None,
        _ => choice.node.is_filled().then(|| function_name(&choice).into_iter().collect()),
    };
    Offer {
        tools,
        chosen,
        single_call: request.get("parallel_tool_calls").0 == "false",
        wants_json: format.kind().starts_with("json"),
        ..Offer::default()
    }
}
