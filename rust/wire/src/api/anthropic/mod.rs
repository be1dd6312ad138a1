//! Anthropic Messages. Adjacent text blocks are one passage, since citations cut text in mid-sentence.
//! A block that cleaning leaves blank is dropped: the API would refuse it in the next request.

mod events;

pub use events::MessageEvents;

use crate::json::{self, Edits, Node, Object, quote};
use crate::policy::{Ending, Judge, is_blank};
use crate::report::{CallIds, Report, Rescued};
use crate::request::{Offer, Request};

/// The built-in tools that the client runs. It could not answer a call to one that the server runs.
const CLIENT_TOOL_TYPES: [&str; 5] = ["custom", "bash_", "computer_", "memory_", "text_editor_"];

pub fn offer<'a>(request: &Object<'a>) -> Offer<'a> {
    let mut tools = request.get("tools").objects();
    tools.retain(|tool| {
        let kind = tool.kind();
        tool.node.is_filled()
            && (kind.is_empty() || CLIENT_TOOL_TYPES.iter().any(|known| kind.starts_with(known)))
    });
    let choice = request.get("tool_choice").object();
    let chosen = match &*choice.kind() {
        "none" => Some([].into()),
        "tool" => Some([choice.get("name").name().into_owned()].into()),
        _ => None,
    };
    let formats = [request.get("output_config").object().get("format"), request.get("output_format")];
    Offer {
        tools,
        chosen,
        single_call: choice.get("disable_parallel_tool_use").0 == "true",
        wants_json: formats.into_iter().any(Node::is_filled),
        ..Offer::default()
    }
}

pub fn clean(request: &Request, message: &Object, report: &mut Report, ids: CallIds) -> Option<String> {
    let content = message.get("content");
    if !content.is_array() {
        return None;
    }
    let ending = ending(message.get("stop_reason")).unwrap_or(Ending::Complete);
    let mut judge = request.judge();
    let blocks: Vec<_> = content.items().into_iter().map(|node| (node, node.object())).collect();
    let is_text = |(_, block): &(Node, Object)| block.kind() == "text";
    let mut kept = Vec::new();
    let mut is_changed = false;
    let mut runs = blocks.chunk_by(|a, b| is_text(a) && is_text(b)).peekable();
    while let Some(run) = runs.next() {
        if !is_text(&run[0]) {
            note_native(&run[0].1, &mut judge);
            kept.push(run[0].0.0.to_owned());
            continue;
        }
        let texts: Vec<_> = run.iter().map(|(_, block)| block.get("text").text()).collect();
        let (shown, _) = judge.clean_passage(&texts, ending.is_cut() && runs.peek().is_none());
        for (((node, block), text), shown) in run.iter().zip(texts).zip(shown) {
            let mut edits = Edits::of(block);
            if !judge.is_intact() && shown != *text {
                is_changed = true;
                if is_blank(&shown) {
                    continue;
                }
                edits.set(block, "text", quote(shown));
            } else if text.is_empty() {
                continue;
            }
            kept.push(edits.apply().unwrap_or_else(|| node.0.to_owned()));
        }
    }
    let calls = report.record(judge.verdict(ending), ids);
    let mut edits = Edits::of(message);
    if !calls.is_empty() {
        kept.extend(calls.iter().map(|rescued| tool_use(rescued, &json::embed(&rescued.call.arguments))));
        stop_for_tool_use(message, &mut edits);
    }
    if is_changed || !calls.is_empty() {
        edits.replace(content, format!("[{}]", kept.join(",")));
    }
    edits.apply()
}

fn note_native(block: &Object, judge: &mut Judge) {
    match &*block.kind() {
        "tool_use" => judge.note_native_call(),
        "thinking" | "redacted_thinking" => judge.note_native_reasoning(),
        _ => {}
    }
}

fn ending(stop_reason: Node) -> Option<Ending> {
    match &*stop_reason.name() {
        "" => None,
        "max_tokens" | "model_context_window_exceeded" => Some(Ending::TokenLimit),
        "refusal" => Some(Ending::Stopped),
        _ => Some(Ending::Complete),
    }
}

fn stop_for_tool_use<'a>(message: &Object<'a>, edits: &mut Edits<'a>) {
    edits.set(message, "stop_reason", quote("tool_use"));
    edits.replace(message.get("stop_sequence"), "null".into());
}

fn tool_use(Rescued { id, name, .. }: &Rescued, input: &str) -> String {
    format!(r#"{{"type":"tool_use","id":{id},"name":{name},"input":{input}}}"#)
}
