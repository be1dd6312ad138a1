//! OpenAI Chat Completions: each choice is a turn with one passage.

mod content;
mod events;
mod groq;

use content::Content;
pub use events::Chunks;

use crate::json::{Edits, Node, Object, quote};
use crate::policy::{Ending, Judge};
use crate::report::{CallIds, Report, Rescued};
use crate::request::{Offer, Request};

/// Neither is standard, and both are in use.
const REASONING_FIELDS: [&str; 2] = ["reasoning_content", "reasoning"];
const TOOL_CALLS: &str = r#""tool_calls""#;

pub fn offer<'a>(request: &Object<'a>) -> Offer<'a> {
    let mut tools = request.get("tools").objects();
    tools.retain(|tool| tool.node.is_filled() && matches!(&*tool.kind(), "function" | ""));
    super::openai_offer(request, tools, &request.get("response_format").object())
}

pub fn clean(request: &Request, response: &Object, report: &mut Report, ids: CallIds) -> Option<String> {
    if let Some(verdict) = groq::rescue(request, response) {
        return Some(groq::completion(request, verdict, report, ids));
    }
    let mut edits = Edits::of(response);
    for choice in response.get("choices").objects() {
        let message = choice.get("message").object();
        if !message.node.is_filled() {
            continue;
        }
        let mut judge = request.judge();
        let content = Content::of(&message);
        note_native(&message, &content, &mut judge);
        let ending = ending(choice.get("finish_reason")).unwrap_or(Ending::Complete);
        let (shown, reasoning) = judge.clean_passage(&content.texts(), ending.is_cut());
        let calls = report.record(judge.verdict(ending), ids);
        if report.failure.is_some() {
            return None;
        }
        if !judge.is_intact() {
            let is_emptied = shown.iter().all(Vec::is_empty) && !content.has_other_parts;
            if is_emptied && (!calls.is_empty() || judge.has_native_calls()) {
                edits.set(&message, "content", "null".into());
            } else {
                content.write(&shown, &mut edits);
            }
        }
        add_reasoning(&message, &reasoning, &mut edits);
        if !calls.is_empty() {
            edits.set(&message, "tool_calls", tool_calls(&calls, false));
            edits.set(&choice, "finish_reason", TOOL_CALLS.into());
        }
    }
    edits.apply()
}

/// Returns whether the message or delta holds native calls or reasoning.
fn note_native(message: &Object, content: &Content, judge: &mut Judge) -> bool {
    let calls = message.get("tool_calls").is_filled() || message.get("function_call").is_filled();
    let reasoning =
        content.has_thinking || REASONING_FIELDS.iter().any(|field| message.get(field).is_filled());
    if calls {
        judge.note_native_call();
    }
    if reasoning {
        judge.note_native_reasoning();
    }
    calls || reasoning
}

fn ending(finish_reason: Node) -> Option<Ending> {
    match &*finish_reason.name() {
        "" => None,
        "length" | "model_length" => Some(Ending::TokenLimit),
        "content_filter" | "error" | "abort" => Some(Ending::Stopped),
        _ => Some(Ending::Complete),
    }
}

fn add_reasoning<'a>(message: &Object<'a>, reasoning: &[u8], edits: &mut Edits<'a>) {
    if !reasoning.is_empty() {
        let native = message.get("reasoning_content").text();
        edits.set(message, "reasoning_content", quote([&native, reasoning].concat()));
    }
}

/// Streamed calls count from zero: a turn with native calls has none rescued.
fn tool_calls(calls: &[Rescued], streamed: bool) -> String {
    let calls = calls.iter().enumerate().map(|(index, Rescued { id, name, call })| {
        let index = if streamed { format!(r#""index":{index},"#) } else { String::new() };
        let arguments = quote(&call.arguments);
        format!(
            r#"{{{index}"id":{id},"type":"function","function":{{"name":{name},"arguments":{arguments}}}}}"#
        )
    });
    format!("[{}]", calls.collect::<Vec<_>>().join(","))
}
