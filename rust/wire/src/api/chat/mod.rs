//! OpenAI Chat Completions: each choice is a turn.

mod calls;
mod content;
mod delta;
mod envelope;
mod events;
mod seam;

use self::calls::{ToolCalls, new_calls};
use self::content::Content;
use self::envelope::Envelope;
use super::{Adapter, Events, Seam, openai};
use crate::driver::{Ending, Stop};
use crate::json::{self, Node, quote};
use crate::request::Offer;
use crate::sink::{Conclusion, MAX_OPEN, Sink};

/// Groq refuses a history that has `reasoning_content`.
const GROQ_FIELD: &str = "reasoning";

pub struct Chat;

impl Adapter for Chat {
    fn offer<'a>(&self, request: Node<'a>) -> Offer<'a> {
        let mut offer = openai::offer(request, request.get("response_format"));
        offer.tools.reserve(32);
        for tool in request.get("tools").items() {
            match &*tool.kind() {
                "function" | "" => offer.tools.push((tool, None)),
                kind => offer
                    .others
                    .push(tool.at(&[kind, "name"]).or(tool.at(&["function", "name"])).name().into()),
            }
        }
        offer
    }

    fn tool_results<'a>(&self, message: Node<'a>) -> Vec<Node<'a>> {
        tool_results(message)
    }

    fn reasoning_field(&self) -> Option<&'static str> {
        Some("reasoning_content")
    }

    fn has_one_text(&self) -> bool {
        true
    }

    fn clean(&self, response: Node, sink: &mut Sink) {
        // Together's SDK wants an `index` on each call, which other servers may refuse in the history.
        let is_togethers = response.get("prompt").is_array();
        for choice in response.get("choices").items().filter(|choice| choice.get("message").is_filled()) {
            if sink.turns.len() == MAX_OPEN {
                sink.fail_over_limit(MAX_OPEN, "choices");
            }
            if !sink.has_failed() {
                let turn = add_turn(response, sink);
                clean_choice(choice, turn, is_togethers, sink);
            }
        }
    }

    fn response_for(&self, rescued: &Conclusion, sink: &mut Sink) -> Option<String> {
        let mut message = vec![
            ("role", quote("assistant")),
            ("content", if rescued.text.is_empty() { "null".into() } else { quote(&rescued.text) }),
            ("tool_calls", format!("[{}]", new_calls(&rescued.calls, None, &sink.request))),
        ];
        if !rescued.thoughts.is_empty() {
            let field = sink.request.settings.reasoning_field.as_deref().unwrap_or(GROQ_FIELD);
            message.push((field, quote(&rescued.thoughts)));
        }
        let message = json::object(&message);
        let choice = format!(r#"{{"index":0,"message":{message},"finish_reason":"tool_calls"}}"#);
        Some(Envelope::new(&sink.request).wrap("chat.completion", &choice))
    }

    fn events(&self) -> Box<dyn Events> {
        Box::<events::Chunks>::default()
    }

    fn seam(&self) -> Option<Box<dyn Seam>> {
        Some(Box::<seam::ChunkSeam>::default())
    }

    fn error_body(&self, status: u16, code: &str, message: &str) -> String {
        openai::error_body(status, code, message)
    }
}

pub(super) fn tool_results(message: Node) -> Vec<Node> {
    let is_result = matches!(&*message.get("role").name(), "tool" | "function");
    is_result.then(|| message.get("content")).into_iter().collect()
}

fn add_turn(response: Node, sink: &mut Sink) -> usize {
    let turn = sink.add_turn();
    if response.get("x_groq").exists() {
        sink.turns[turn].usual_reasoning_field = GROQ_FIELD;
    }
    turn
}

fn clean_choice(choice: Node, turn: usize, has_indexes: bool, sink: &mut Sink) {
    let (message, reason) = (choice.get("message"), choice.get("finish_reason"));
    let ending = ending(reason).unwrap_or(Ending::Answer);
    let content = Content::of(message);
    read_reasoning(message, &content, turn, sink);
    let shown = sink.turns[turn].text.clean_run(&content.texts(), ending.is_cut(), true);
    let mut calls = ToolCalls::new(turn, false, has_indexes);
    calls.read(message, sink, &mut |_, _| {});
    calls.close_all(ending.is_cut(), sink, &mut |_, _| {});
    let conclusion = sink.conclude(turn, &ending);
    if let Some(shown) = shown {
        let has_calls = !conclusion.calls.is_empty() || !sink.turns[turn].calls.is_empty();
        if has_calls && shown.iter().all(Vec::is_empty) && !content.has_other_parts {
            sink.edits().set(message, "content", "null");
        } else {
            content.write(&shown, sink.edits());
        }
    }
    sink.add_thoughts(turn, message, &conclusion.thoughts);
    if !conclusion.calls.is_empty() {
        let calls = new_calls(&conclusion.calls, has_indexes.then_some(0), &sink.request);
        sink.edits().push(message, "tool_calls", &calls);
    }
    if let Some(reason) = finish_reason(conclusion.stop) {
        sink.edits().set(choice, "finish_reason", reason);
    }
}

/// Reads all that a message or delta holds beside its text and calls. Returns whether there is any.
fn read_reasoning(message: Node, content: &Content, turn: usize, sink: &mut Sink) -> bool {
    // None of these fields is standard. A server that sends two repeats the text.
    let field =
        ["reasoning_content", "reasoning"].into_iter().map(|key| message.get(key)).find(|it| it.is_filled());
    let mut has_reasoning = field.is_some();
    if let Some(text) = field {
        sink.reason(turn, text);
    }
    let details = message.get("reasoning_details").items().chain(message.get("thinking_blocks").items());
    for detail in details.chain(content.thinking.iter().copied()) {
        has_reasoning = true;
        sink.turns[turn].is_signed |= detail.get("signature").is_filled();
        if field.is_none() {
            sink.reason(turn, detail.get("text").or(detail.get("thinking")));
        }
    }
    let is_other = content.has_other_parts && content.thinking.is_empty();
    let has_other = is_other || ["refusal", "audio", "images"].iter().any(|key| message.get(key).is_filled());
    sink.turns[turn].has_other_content |= has_other;
    has_reasoning || has_other
}

/// `None` while the turn goes on.
fn ending(finish_reason: Node) -> Option<Ending> {
    Some(match &*finish_reason.name().to_ascii_lowercase() {
        "" => return None,
        "stop" | "stop_sequence" | "end_turn" | "end" | "eos" | "eos_token" | "complete" => Ending::Answer,
        "tool_calls" | "tool_call" | "tool_use" | "function_call" => Ending::Calls,
        reason if reason.ends_with("malformed_function_call") => Ending::Reported(Vec::new()),
        _ => Ending::Abnormal,
    })
}

fn finish_reason(stop: Stop) -> Option<&'static str> {
    match stop {
        Stop::AsItCame => None,
        Stop::Calls => Some(r#""tool_calls""#),
        Stop::Answer => Some(r#""stop""#),
    }
}
