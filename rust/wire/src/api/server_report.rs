//! Errors in which a server says that it could not parse the model's call.
//!
//! | Server | Error |
//! |---|---|
//! | Groq | `{"code": "tool_use_failed", "failed_generation": "<function=ping{}</function>"}` |
//! | llama.cpp | `Failed to parse input at pos 395: <tool_call>...` |
//! | Ollama | `error parsing tool call: raw='{"a":}', err=...`, which holds the arguments at most |
//! | Bedrock | `Model produced invalid sequence as part of ToolUse.` |

use crate::json::Node;

/// The SDKs test `error` for truth.
pub fn is_error(event: Node) -> bool {
    let error = event.get("error");
    (error.is_filled() && !matches!(error.source(), b"false" | b"0"))
        || event.get("type").source() == br#""error""#
}

/// What the model wrote, if `body` is such a report. It is empty if the report does not tell.
pub fn failed_generation(body: Node) -> Option<Vec<u8>> {
    let error = body.get("error").or(body);
    if error.get("code").source() == br#""tool_use_failed""# {
        return Some(error.get("failed_generation").text().into_owned());
    }
    let message = if error.is_string() { error } else { error.get("message") }.text();
    let after = |phrase: &str| memchr::memmem::find(&message, phrase.as_bytes()).map(|at| at + phrase.len());
    if let Some(start) = after("Failed to parse input at pos ") {
        let rest = &message[start..];
        return Some(
            rest.iter()
                .position(|&byte| byte == b':')
                .map_or(&[][..], |at| &rest[at + 1..])
                .trim_ascii_start()
                .to_vec(),
        );
    }
    if let Some(start) = after("error parsing tool call: raw='") {
        let end = memchr::memmem::rfind(&message[start..], b"', err=").unwrap_or(0);
        return Some(message[start..start + end].to_vec());
    }
    after("error parsing tool call")
        .or_else(|| after("invalid sequence as part of ToolUse"))
        .map(|_| Vec::new())
}
