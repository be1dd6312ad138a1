//! What OpenAI's two APIs share. Chat nests under `function` what Responses writes flat.

use std::time::{SystemTime, UNIX_EPOCH};

use crate::json::{Node, quote};
use crate::request::{Choice, Offer};

/// An offer with no tools yet.
pub fn offer<'a>(request: Node<'a>, format: Node) -> Offer<'a> {
    let function_name = |tool: Node| {
        let name = tool.at(&["function", "name"]).or(tool.get("name"));
        (name.is_string() && tool.kind() != "custom").then(|| name.name().into_owned())
    };
    let chosen = request.get("tool_choice");
    let choice = match (&*chosen.name(), &*chosen.kind()) {
        ("none", _) => Choice::Among(Vec::new()),
        (_, "allowed_tools") => {
            let allowed = chosen.at(&["allowed_tools", "tools"]).or(chosen.get("tools"));
            Choice::Among(allowed.items().filter_map(function_name).collect())
        }
        (_, "auto" | "required") => Choice::Any,
        _ if !chosen.is_object() || !chosen.is_filled() => Choice::Any,
        _ => function_name(chosen).map_or(Choice::Among(Vec::new()), Choice::Forced),
    };
    Offer {
        choice,
        single_call: request.get("parallel_tool_calls").is_false(),
        wants_json: format.kind().starts_with("json"),
        ..Offer::default()
    }
}

/// Whether the model itself may call the tool, and not only a program that it writes. Anthropic has the field too.
pub fn is_called_directly(tool: Node) -> bool {
    let callers = tool.get("allowed_callers");
    !callers.is_filled() || callers.items().any(|caller| caller.name() == "direct")
}

pub fn error_body(status: u16, code: &str, message: &str) -> String {
    let kind = if status < 500 { "invalid_request_error" } else { "server_error" };
    let (code, message) = (quote(code), quote(message));
    format!(r#"{{"error":{{"message":{message},"type":"{kind}","param":null,"code":{code}}}}}"#)
}

pub fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs()
}
