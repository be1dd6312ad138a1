//! Completions and chunks of our own.

use crate::api::openai;
use crate::json::{self, Node, quote};
use crate::report::random_id;
use crate::request::Request;
use crate::sink::Sink;

/// The members beside `object` and `choices`.
#[derive(Default)]
pub struct Envelope(Vec<(&'static str, String)>);

impl Envelope {
    /// That of the upstream's chunk.
    pub fn of(chunk: Node) -> Self {
        let fields =
            ["id", "created", "model", "system_fingerprint", "service_tier"].map(|key| (key, chunk.get(key)));
        Self(
            fields
                .into_iter()
                .filter(|(_, value)| value.exists())
                .map(|(key, value)| (key, value.json()))
                .collect(),
        )
    }

    /// One for a response that the upstream never began.
    pub fn new(request: &Request) -> Self {
        let id = quote(format!("chatcmpl-{}", random_id()));
        Self(vec![("id", id), ("created", openai::now().to_string()), ("model", quote(&request.model))])
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// An object of that kind, with one choice.
    pub fn wrap(&self, kind: &str, choice: &str) -> String {
        let mut members = self.0.clone();
        members.extend([("object", quote(kind)), ("choices", format!("[{choice}]"))]);
        json::object(&members)
    }

    pub fn send(&self, index: u64, delta: &[(&str, String)], finish_reason: &str, sink: &mut Sink) {
        let delta = json::object(delta);
        let choice = format!(r#"{{"index":{index},"delta":{delta},"finish_reason":{finish_reason}}}"#);
        sink.send_new("", self.wrap("chat.completion.chunk", &choice));
    }

    pub fn send_entries(&self, index: u64, entries: &str, sink: &mut Sink) {
        self.send(index, &[("tool_calls", format!("[{entries}]"))], "null", sink);
    }

    pub fn send_text(&self, index: u64, turn: usize, text: &[u8], thoughts: &[u8], sink: &mut Sink) {
        let field = sink.turns[turn].reasoning_field().to_owned();
        for (field, text) in [(&field[..], thoughts), ("content", text)] {
            if !text.is_empty() && sink.wants_last_text() {
                self.send(index, &[(field, quote(text))], "null", sink);
            }
        }
    }
}
