//! Groq refuses a call that it cannot parse, and returns what the model wrote:
//! `{"error": {"code": "tool_use_failed", "failed_generation": "<function=ping{}</function>"}}`

use std::time::{SystemTime, UNIX_EPOCH};

use llm_hygiene_core::Turn;

use super::{TOOL_CALLS, tool_calls};
use crate::json::{self, Object, quote};
use crate::policy::{Ending, Verdict};
use crate::report::{CallIds, Report, random_id};
use crate::request::Request;

/// The verdict on the failed generation, if `body` is that error and its calls can be rescued.
pub fn rescue(request: &Request, body: &Object) -> Option<Verdict> {
    let error = body.get("error").object();
    if error.get("code").name() != "tool_use_failed" {
        return None;
    }
    let mut judge = request.judge();
    judge.clean_passage(&[error.get("failed_generation").text()], false);
    Some(judge.verdict(Ending::Complete)).filter(|verdict| !verdict.turn.calls.is_empty())
}

pub fn completion(request: &Request, verdict: Verdict, report: &mut Report, ids: CallIds) -> String {
    let mut message = prose(&verdict.turn);
    message.push(("role", quote("assistant")));
    message.push(("tool_calls", tool_calls(&report.record(verdict, ids), false)));
    let message = json::object(&message);
    let choices = format!(r#"[{{"index":0,"message":{message},"finish_reason":{TOOL_CALLS}}}]"#);
    let mut members = envelope(request);
    members.extend([("object", quote("chat.completion")), ("choices", choices)]);
    json::object(&members)
}

/// The members of a message or delta that carry the turn's text.
pub fn prose(turn: &Turn) -> Vec<(&'static str, String)> {
    let mut members = vec![("content", if turn.text.is_empty() { "null".into() } else { quote(&turn.text) })];
    if !turn.reasoning.is_empty() {
        members.push(("reasoning_content", quote(&turn.reasoning)));
    }
    members
}

/// The fields of a completion that the error lacks.
pub fn envelope(request: &Request) -> Vec<(&'static str, String)> {
    let created = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
    vec![
        ("id", quote(format!("chatcmpl-{}", random_id()))),
        ("created", created.to_string()),
        ("model", quote(&request.model)),
    ]
}
