//! The APIs. An adapter reads its API's requests, decodes its responses for the driver, and encodes the result.
//! It decides nothing.

mod blocks;
mod chat;
mod gemini;
mod ollama;
mod openai;
mod responses;
mod server_report;

use std::str::FromStr;

pub(crate) use self::server_report::{failed_generation, is_error};
use crate::driver::Ending;
use crate::framing::{Frame, Framing};
use crate::json::{Edits, Node};
use crate::report::Failure;
use crate::request::Offer;
use crate::sink::{Conclusion, Sink};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Api {
    Chat,
    Responses,
    Anthropic,
    Ollama,
    Gemini,
    Bedrock,
}

#[derive(Debug, thiserror::Error)]
#[error("api must be one of {names:?}, not {0:?}", names = Api::ALL.map(Api::name))]
pub struct UnknownApi(String);

impl FromStr for Api {
    type Err = UnknownApi;

    fn from_str(name: &str) -> Result<Self, UnknownApi> {
        Self::ALL.into_iter().find(|api| api.name() == name).ok_or_else(|| UnknownApi(name.to_owned()))
    }
}

impl Api {
    pub const ALL: [Self; 6] =
        [Self::Chat, Self::Responses, Self::Anthropic, Self::Ollama, Self::Gemini, Self::Bedrock];

    pub fn name(self) -> &'static str {
        match self {
            Self::Chat => "openai-chat",
            Self::Responses => "openai-responses",
            Self::Anthropic => "anthropic",
            Self::Ollama => "ollama",
            Self::Gemini => "gemini",
            Self::Bedrock => "bedrock",
        }
    }

    pub(crate) fn adapter(self) -> &'static dyn Adapter {
        match self {
            Self::Chat => &chat::Chat,
            Self::Responses => &responses::Responses,
            Self::Anthropic => &blocks::Anthropic,
            Self::Ollama => &ollama::Ollama,
            Self::Gemini => &gemini::Gemini,
            Self::Bedrock => &blocks::Bedrock,
        }
    }

    /// The body of an HTTP error. The caller is at fault when `status` is below 500.
    pub fn error_body(self, status: u16, code: &str, message: &str) -> String {
        self.adapter().error_body(status, code, message)
    }

    pub fn failure_body(self, failure: Failure) -> String {
        self.error_body(502, failure.code(), &failure.to_string())
    }
}

pub(crate) trait Adapter: Sync {
    fn offer<'a>(&self, request: Node<'a>) -> Offer<'a>;

    fn history_key(&self) -> &'static str {
        "messages"
    }

    /// The tool results in one entry of the history.
    fn tool_results<'a>(&self, message: Node<'a>) -> Vec<Node<'a>>;

    /// An entry of the history, with `text` as JSON.
    fn message(&self, is_user: bool, text: &str) -> String {
        format!(r#"{{"role":"{}","content":{text}}}"#, if is_user { "user" } else { "assistant" })
    }

    /// The field that think text moves to. `None` where reasoning is signed, so that text cannot join it.
    fn reasoning_field(&self) -> Option<&'static str> {
        None
    }

    /// Whether a client joins all of a turn's deltas into one text.
    fn has_one_text(&self) -> bool {
        false
    }

    fn framing(&self) -> Framing {
        Framing::Sse
    }

    /// Reads a whole response, and leaves its changes in `sink`.
    fn clean(&self, response: Node, sink: &mut Sink);

    /// A whole response in place of an error from which calls were rescued.
    fn response_for(&self, _rescued: &Conclusion, _sink: &mut Sink) -> Option<String> {
        None
    }

    fn events(&self) -> Box<dyn Events>;

    /// `None` if one attempt's events can simply follow another's.
    fn seam(&self) -> Option<Box<dyn Seam>> {
        None
    }

    fn error_body(&self, status: u16, code: &str, message: &str) -> String;
}

/// Returns the response that replaces an error, if calls were rescued from it.
pub(crate) fn clean_whole(adapter: &dyn Adapter, response: Node, sink: &mut Sink) -> Option<String> {
    let Some(written) = failed_generation(response) else {
        adapter.clean(response, sink);
        return None;
    };
    let turn = sink.add_turn();
    let rescued = Some(sink.conclude(turn, &Ending::Reported(written))).filter(|it| !it.calls.is_empty())?;
    adapter.response_for(&rescued, sink)
}

/// Reads one stream. After a failure, only `write_error` is called.
pub(crate) trait Events: Send + Sync {
    /// Handles a frame whose data is a JSON object, and no error.
    fn event(&mut self, frame: &Frame, event: Node, sink: &mut Sink);

    /// Handles a frame that is no JSON object.
    fn other(&mut self, frame: &Frame, sink: &mut Sink) {
        sink.send(frame);
    }

    /// Sends a repeat of a watched event, whose text has been fed. Returns whether it may repeat again.
    fn repeat(&mut self, frame: &Frame, _is_emptied: bool, sink: &mut Sink) -> bool {
        sink.send(frame);
        true
    }

    /// Ends the turns that have had no final event. Calls that are rescued from a report close the stream.
    fn end(&mut self, ending: &Ending, sink: &mut Sink);

    fn write_error(&mut self, body: String, sink: &mut Sink) {
        sink.send_new("", body);
    }
}

/// What had gone out when an attempt's ending was set aside, beyond what a seam has seen.
pub(crate) struct Sent {
    pub next_sequence: u64,
    /// The Responses items, each in its finished form.
    pub items: Vec<String>,
}

/// Joins attempts into one valid stream. It sees each event that goes out, but for repeats in the first attempt.
pub(crate) trait Seam: Send + Sync {
    /// Takes note of an event, and fits it behind earlier attempts. Returns whether it goes out.
    fn pass(&mut self, name: &str, event: Node, edits: &mut Edits) -> bool;

    /// The attempt is over, and what comes next is another's.
    fn hand_over(&mut self, sent: Sent);

    /// The events that finish what the last attempt left open.
    fn close(&mut self) -> Vec<Frame<'static>> {
        Vec::new()
    }

    /// The first attempt's id as JSON, if the caller can refer to a response by it.
    fn response_id(&self) -> Option<&str> {
        None
    }

    fn duplicate(&self) -> Box<dyn Seam>;
}
