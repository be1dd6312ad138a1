//! Bedrock Converse. A block or delta is keyed by its kind: `{"toolUse": {"name": "ping", "input": {}}}`.

use super::events::Blocks;
use super::seam::BlockSeam;
use super::{Block, Event, NewEvent, Vocabulary, available, whole};
use crate::api::{Adapter, Events, Seam};
use crate::framing::Framing;
use crate::json::{self, Node, quote};
use crate::request::{Choice, Offer};
use crate::sink::{NewCall, Sink};

pub struct Bedrock;

impl Adapter for Bedrock {
    fn offer<'a>(&self, request: Node<'a>) -> Offer<'a> {
        let config = request.get("toolConfig");
        let declared = config.get("tools").items().map(|tool| (tool.at(&["toolSpec", "name"]), tool));
        let blocks = request.get("messages").items().flat_map(|message| message.get("content").items());
        let changes = blocks.filter_map(|block| {
            let tool = block.get("toolAddition").or(block.get("toolRemoval")).get("tool");
            let is_own = tool.exists() && !tool.get("serverName").is_filled();
            is_own.then(|| (block.get("toolAddition").exists(), tool.get("name"), tool.missing()))
        });
        let chosen = config.at(&["toolChoice", "tool", "name"]);
        Offer {
            tools: available(declared.filter(|(name, _)| name.exists()), changes)
                .into_iter()
                .map(|it| (it, None))
                .collect(),
            choice: if chosen.is_filled() { Choice::Among(vec![chosen.name().into()]) } else { Choice::Any },
            wants_json: request.at(&["outputConfig", "textFormat"]).is_filled(),
            // Anthropic's built-in tools are declared there.
            has_unseen_tools: request.at(&["additionalModelRequestFields", "tools"]).is_filled(),
            ..Offer::default()
        }
    }

    fn tool_results<'a>(&self, message: Node<'a>) -> Vec<Node<'a>> {
        let results = message.get("content").items().map(|block| block.at(&["toolResult", "content"]));
        results.filter(|result| result.exists()).collect()
    }

    fn message(&self, is_user: bool, text: &str) -> String {
        format!(
            r#"{{"role":"{}","content":[{{"text":{text}}}]}}"#,
            if is_user { "user" } else { "assistant" }
        )
    }

    fn framing(&self) -> Framing {
        Framing::Aws
    }

    fn clean(&self, response: Node, sink: &mut Sink) {
        whole::clean::<Self>(response, response.at(&["output", "message"]), sink);
    }

    fn events(&self) -> Box<dyn Events> {
        Box::new(Blocks::<Self>::new())
    }

    fn seam(&self) -> Option<Box<dyn Seam>> {
        Some(Box::new(BlockSeam::<Self>::new()))
    }

    fn error_body(&self, _: u16, _: &str, message: &str) -> String {
        json::object(&[("message", quote(message))])
    }
}

fn delta(index: u64, delta: &str) -> NewEvent {
    ("contentBlockDelta", format!(r#"{{"contentBlockIndex":{index},"delta":{delta}}}"#))
}

impl Vocabulary for Bedrock {
    const INDEX: &'static str = "contentBlockIndex";
    const CALL_ID: &'static str = "toolUseId";
    const STOP_REASON: &'static str = "stopReason";
    const ERROR_EVENT: &'static str = "modelStreamErrorException";

    fn block(block: Node) -> Block {
        let (text, call, reasoning) =
            (block.get("text"), block.get("toolUse"), block.get("reasoningContent"));
        if text.is_string() {
            Block::Text(text)
        } else if reasoning.exists() {
            let holder = reasoning.get("reasoningText").or(reasoning);
            let is_signed = holder.get("signature").is_filled() || holder.get("redactedContent").is_filled();
            Block::Reasoning { text: holder.get("text"), is_signed }
        } else if call.exists() && call.kind() != "server_tool_use" {
            Block::Call { holder: call, is_function: true }
        } else {
            Block::Other
        }
    }

    fn event<'a>(name: &str, event: Node<'a>) -> Event<'a> {
        match name {
            "messageStart" => Event::Opening,
            "contentBlockStart" if event.get("start").is_filled() => {
                Event::Start(Self::block(event.get("start")))
            }
            "contentBlockStart" => Event::Start(Block::Text(event.missing())),
            "contentBlockDelta" => Event::Delta(match Self::block(event.get("delta")) {
                Block::Call { holder, .. } => Block::Input { holder, key: "input" },
                // It may come before the text that it belongs to.
                Block::Other if event.at(&["delta", "citation"]).exists() => Block::Text(event.missing()),
                block => block,
            }),
            "contentBlockStop" => Event::Stop { is_withdrawn: false },
            "messageStop" => Event::Ending(event),
            _ => Event::Other,
        }
    }

    fn call_block(call: &NewCall, input: &str) -> String {
        format!(r#"{{"toolUse":{{"toolUseId":{},"name":{},"input":{input}}}}}"#, call.id(), call.name)
    }

    fn opening(_: &Sink) -> NewEvent {
        ("messageStart", r#"{"role":"assistant"}"#.into())
    }

    fn text_start(_: u64) -> Option<NewEvent> {
        None
    }

    fn text_delta(index: u64, text: &[u8]) -> NewEvent {
        delta(index, &format!(r#"{{"text":{}}}"#, quote(text)))
    }

    fn call_start(index: u64, call: &NewCall) -> NewEvent {
        let start = format!(r#"{{"toolUse":{{"toolUseId":{},"name":{}}}}}"#, call.id(), call.name);
        ("contentBlockStart", format!(r#"{{"contentBlockIndex":{index},"start":{start}}}"#))
    }

    fn input_delta(index: u64, input: &[u8]) -> NewEvent {
        delta(index, &format!(r#"{{"toolUse":{{"input":{}}}}}"#, quote(input)))
    }

    fn stop(index: u64) -> NewEvent {
        ("contentBlockStop", format!(r#"{{"contentBlockIndex":{index}}}"#))
    }

    fn ends_in_calls(_: u64) -> NewEvent {
        ("messageStop", r#"{"stopReason":"tool_use"}"#.into())
    }

    fn last() -> Option<NewEvent> {
        None
    }

    fn ping() -> Option<NewEvent> {
        None
    }
}
