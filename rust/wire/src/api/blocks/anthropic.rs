//! Anthropic Messages.

use std::borrow::Cow;

use super::events::Blocks;
use super::seam::BlockSeam;
use super::{Block, Event, NewEvent, Vocabulary, available, whole};
use crate::api::{Adapter, Events, Seam, openai};
use crate::json::{Node, quote};
use crate::report::random_id;
use crate::request::{Choice, Offer};
use crate::sink::{Conclusion, NewCall, Sink};

/// The built-in tools that the client runs. It could not answer a call to one that the server runs.
const CLIENT_TOOL_TYPES: [&str; 5] = ["custom", "bash_", "computer_", "memory_", "text_editor_"];

pub struct Anthropic;

impl Adapter for Anthropic {
    fn offer<'a>(&self, request: Node<'a>) -> Offer<'a> {
        let choice = request.get("tool_choice");
        let mut offer = Offer {
            choice: match &*choice.kind() {
                "none" => Choice::Among(Vec::new()),
                "tool" => Choice::Among(vec![choice.get("name").name().into()]),
                _ => Choice::Any,
            },
            single_call: choice.get("disable_parallel_tool_use").is_true(),
            wants_json: request.at(&["output_config", "format"]).or(request.get("output_format")).is_filled(),
            has_unseen_tools: request.get("thread").is_filled() || request.get("container").is_filled(),
            ..Offer::default()
        };
        let declared = request.get("tools").items().map(|tool| (tool.get("name"), tool));
        for tool in available(declared, request.get("messages").items().flat_map(tool_changes)) {
            let kind = tool.kind();
            let is_clients = kind.is_empty() || CLIENT_TOOL_TYPES.iter().any(|known| kind.starts_with(known));
            if is_clients && !kind.contains("toolset") && openai::is_called_directly(tool) {
                offer.tools.push((tool, None));
            } else {
                offer.others.push(tool.get("name").name().into());
            }
        }
        offer
    }

    fn tool_results<'a>(&self, message: Node<'a>) -> Vec<Node<'a>> {
        let results = message.get("content").items().filter(|block| block.kind().ends_with("tool_result"));
        results.map(|block| block.get("content")).collect()
    }

    fn clean(&self, response: Node, sink: &mut Sink) {
        whole::clean::<Self>(response, response, sink);
    }

    fn response_for(&self, rescued: &Conclusion, sink: &mut Sink) -> Option<String> {
        let mut blocks = whole::call_blocks::<Self>(&rescued.calls);
        if !crate::driver::is_blank(&rescued.text) {
            blocks = format!(r#"{{"type":"text","text":{}}},{blocks}"#, quote(&rescued.text));
        }
        Some(new_message(&blocks, r#""tool_use""#, sink))
    }

    fn events(&self) -> Box<dyn Events> {
        Box::new(Blocks::<Self>::new())
    }

    fn seam(&self) -> Option<Box<dyn Seam>> {
        Some(Box::new(BlockSeam::<Self>::new()))
    }

    fn error_body(&self, status: u16, code: &str, message: &str) -> String {
        let kind = quote(if status < 500 { code } else { "api_error" });
        format!(r#"{{"type":"error","error":{{"type":{kind},"message":{}}}}}"#, quote(message))
    }
}

/// They stand in system messages, and in the compaction block that has replaced such messages.
fn tool_changes(message: Node) -> impl Iterator<Item = (bool, Node, Node)> {
    let blocks = message.get("content").items();
    blocks.flat_map(|block| [block].into_iter().chain(block.get("tool_changes").items())).filter_map(
        |block| {
            let adds = match block.get("type").source() {
                br#""tool_addition""# => true,
                br#""tool_removal""# => false,
                _ => return None,
            };
            let (tool, definition) = (block.get("tool"), block.at(&["tool", "definition"]));
            let name = if tool.kind() == "tool_reference" { tool } else { definition }.get("name");
            name.is_string().then_some((adds, name, definition))
        },
    )
}

fn new_message(blocks: &str, stop_reason: &str, sink: &Sink) -> String {
    let (id, model) = (random_id(), quote(&sink.request.model));
    let head = format!(r#""id":"msg_{id}","type":"message","role":"assistant","model":{model}"#);
    let usage = r#""usage":{"input_tokens":0,"output_tokens":0}"#;
    format!(r#"{{{head},"content":[{blocks}],"stop_reason":{stop_reason},"stop_sequence":null,{usage}}}"#)
}

/// The SDK discards an event that has no name.
fn event(name: &'static str, members: &str) -> NewEvent {
    (name, format!(r#"{{"type":"{name}"{members}}}"#))
}

fn delta(index: u64, kind: &str, key: &str, text: &[u8]) -> NewEvent {
    event(
        "content_block_delta",
        &format!(r#","index":{index},"delta":{{"type":"{kind}","{key}":{}}}"#, quote(text)),
    )
}

fn start(index: u64, block: &str) -> NewEvent {
    event("content_block_start", &format!(r#","index":{index},"content_block":{block}"#))
}

impl Vocabulary for Anthropic {
    const INDEX: &'static str = "index";
    const CALL_ID: &'static str = "id";
    const STOP_REASON: &'static str = "stop_reason";
    const ERROR_EVENT: &'static str = "error";

    fn block(block: Node) -> Block {
        match &*block.kind() {
            "text" | "text_delta" => Block::Text(block.get("text")),
            "thinking" | "thinking_delta" | "signature_delta" | "redacted_thinking" => {
                let is_signed = block.get("signature").is_filled() || block.get("data").is_filled();
                Block::Reasoning { text: block.get("thinking"), is_signed }
            }
            "tool_use" => {
                let is_direct = matches!(&*block.get("caller").kind(), "" | "direct");
                Block::Call {
                    holder: block,
                    is_function: is_direct && !block.get("toolset_name").is_filled(),
                }
            }
            "input_json_delta" => Block::Input { holder: block, key: "partial_json" },
            "fallback" => Block::Fallback,
            _ => Block::Other,
        }
    }

    fn name<'a>(_: &'a str, event: Node<'a>) -> Cow<'a, str> {
        event.kind()
    }

    fn event<'a>(name: &str, event: Node<'a>) -> Event<'a> {
        match name {
            "message_start" => Event::Opening,
            "content_block_start" => Event::Start(Self::block(event.get("content_block"))),
            "content_block_delta" => Event::Delta(Self::block(event.get("delta"))),
            "content_block_stop" => Event::Stop { is_withdrawn: event.get("incomplete").is_true() },
            "message_delta" => Event::Ending(event.get("delta")),
            "message_stop" => Event::Last,
            _ => Event::Other,
        }
    }

    fn call_block(call: &NewCall, input: &str) -> String {
        format!(r#"{{"type":"tool_use","id":{},"name":{},"input":{input}}}"#, call.id(), call.name)
    }

    fn opening(sink: &Sink) -> NewEvent {
        event("message_start", &format!(r#","message":{}"#, new_message("", "null", sink)))
    }

    fn text_start(index: u64) -> Option<NewEvent> {
        Some(start(index, r#"{"type":"text","text":""}"#))
    }

    fn text_delta(index: u64, text: &[u8]) -> NewEvent {
        delta(index, "text_delta", "text", text)
    }

    fn call_start(index: u64, call: &NewCall) -> NewEvent {
        start(index, &Self::call_block(call, "{}"))
    }

    fn input_delta(index: u64, input: &[u8]) -> NewEvent {
        delta(index, "input_json_delta", "partial_json", input)
    }

    fn stop(index: u64) -> NewEvent {
        event("content_block_stop", &format!(r#","index":{index}"#))
    }

    fn ends_in_calls(output_tokens: u64) -> NewEvent {
        let members = format!(
            r#","delta":{{"stop_reason":"tool_use","stop_sequence":null}},"usage":{{"output_tokens":{output_tokens}}}"#
        );
        event("message_delta", &members)
    }

    fn last() -> Option<NewEvent> {
        Some(event("message_stop", ""))
    }

    fn ping() -> Option<NewEvent> {
        Some(event("ping", ""))
    }
}
