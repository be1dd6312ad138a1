//! OpenAI Responses. A message that cleaning leaves empty stays, since a stream has announced it by then, and
//! a reasoning item must be followed by its message.

mod events;
mod items;
mod seam;

use self::items::{CallItem, Items};
use super::{Adapter, Events, Seam, openai};
use crate::driver::Ending;
use crate::json::{Node, quote};
use crate::report::random_id;
use crate::request::{Offer, Request};
use crate::sink::{Conclusion, Sink};

pub struct Responses;

impl Adapter for Responses {
    fn offer<'a>(&self, request: Node<'a>) -> Offer<'a> {
        let mut offer = openai::offer(request, request.at(&["text", "format"]));
        let adds_tools = |item: &Node| {
            matches!(item.get("type").source(), br#""additional_tools""# | br#""tool_search_output""#)
        };
        let added =
            request.get("input").items().filter(adds_tools).flat_map(|item| item.get("tools").items());
        let is_stored = request.get("previous_response_id").or(request.get("conversation")).is_filled();
        offer.has_unseen_tools = request.get("prompt").is_filled();
        for entry in request.get("tools").items().chain(added) {
            let kind = entry.kind();
            offer.has_unseen_tools |= is_stored && kind == "tool_search";
            let namespace = (kind == "namespace").then(|| entry.get("name"));
            for tool in entry.get("tools").items().chain(namespace.is_none().then_some(entry)) {
                if tool.kind() == "function" && openai::is_called_directly(tool) {
                    offer.tools.push((tool, namespace));
                } else {
                    offer.others.push(tool.get("name").name().into());
                }
            }
        }
        offer
    }

    fn history_key(&self) -> &'static str {
        "input"
    }

    fn tool_results<'a>(&self, item: Node<'a>) -> Vec<Node<'a>> {
        let kind = item.kind();
        (kind.ends_with("_call_output") || kind == "mcp_call")
            .then(|| item.get("output"))
            .into_iter()
            .collect()
    }

    fn clean(&self, response: Node, sink: &mut Sink) {
        if response.get("output").is_array() {
            let (mut items, ending) = (Items::default(), ending(response, &sink.request));
            sink.add_turn();
            items.read_output(response, &ending, sink);
            let calls: Vec<_> = sink.conclude(0, &ending).calls.iter().map(CallItem::new).collect();
            items.write_output(response, &calls, sink);
        }
    }

    fn response_for(&self, rescued: &Conclusion, sink: &mut Sink) -> Option<String> {
        let text = (!rescued.text.is_empty())
            .then(|| message(&quote(format!("msg_{}", random_id())), &[&rescued.text]));
        let calls = rescued.calls.iter().map(|call| CallItem::new(call).done());
        Some(with_output(&new_head(sink), "completed", &text.into_iter().chain(calls).collect::<Vec<_>>()))
    }

    fn events(&self) -> Box<dyn Events> {
        Box::<events::ResponseEvents>::default()
    }

    fn seam(&self) -> Option<Box<dyn Seam>> {
        Some(Box::<seam::ResponseSeam>::default())
    }

    fn error_body(&self, status: u16, code: &str, message: &str) -> String {
        openai::error_body(status, code, message)
    }
}

fn ending(response: Node, request: &Request) -> Ending {
    let used = response.at(&["usage", "output_tokens"]).number();
    match &*response.get("status").name() {
        // llama.cpp says `completed` at the token limit too.
        "completed" | "" if request.token_limit.is_some_and(|limit| used == Some(limit)) => Ending::Torn,
        "completed" | "" => Ending::Normal,
        _ => Ending::Abnormal,
    }
}

/// The members of a response that an error lacks.
fn new_head(sink: &Sink) -> String {
    let (id, now, model) = (random_id(), openai::now(), quote(&sink.request.model));
    format!(r#""id":"resp_{id}","object":"response","created_at":{now},"model":{model}"#)
}

fn with_output(head: &str, status: &str, items: &[String]) -> String {
    format!(r#"{{{head},"status":"{status}","output":[{}]}}"#, items.join(","))
}

fn text_part(text: &[u8]) -> String {
    format!(r#"{{"type":"output_text","text":{},"annotations":[]}}"#, quote(text))
}

/// A finished message, with its id as JSON.
fn message(id: &str, texts: &[&[u8]]) -> String {
    let parts = texts.iter().map(|text| text_part(text)).collect::<Vec<_>>().join(",");
    format!(r#"{{"type":"message","id":{id},"role":"assistant","status":"completed","content":[{parts}]}}"#)
}
