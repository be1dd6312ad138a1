//! Later requests. Each is an earlier one with a splice, so that the cached prefix keeps its bytes.

use std::borrow::Cow;

use llm_hygiene_core::{DeadReason, Tools};

use crate::api::Api;
use crate::json::{Document, Edits, quote};
use crate::request::conversation_of;

/// No API takes an empty message.
const NOTHING_SAID: &[u8] = b"(no answer)";
/// The correction stays short, however many tools there are.
const MAX_NAMES_BYTES: usize = 4096;

/// A failed turn, and what to tell the model about it.
#[derive(Debug, Clone)]
pub struct Retry {
    said: Vec<u8>,
    correction: String,
}

impl Retry {
    pub(crate) fn new(said: &[u8], reason: DeadReason, tools: &Tools) -> Self {
        let fault = match reason {
            DeadReason::UnknownTool => "called a tool that is not available, so nothing was run",
            DeadReason::Malformed => {
                "held a tool call that is malformed or does not fit the tool's schema, so nothing was run"
            }
            DeadReason::Truncated => "stopped in the middle of a tool call, so nothing was run",
            DeadReason::TooLarge => "held a tool call that is too large, so nothing was run",
            DeadReason::Empty => "had no tool call and no complete answer",
        };
        let mut correction = format!("Your last message {fault}. Please try again.");
        let mut room = MAX_NAMES_BYTES;
        let fits = |name: &&str| room.checked_sub(name.len()).inspect(|&left| room = left).is_some();
        let names: Vec<_> =
            tools.declared().iter().map(llm_hygiene_core::Tool::name).take_while(fits).collect();
        if !names.is_empty() {
            correction +=
                " To use a tool, make a proper tool call with valid JSON arguments. The tools are: ";
            correction += &names.join(", ");
            correction += if names.len() < tools.declared().len() { ", and others." } else { "." };
        }
        let said = Some(said.trim_ascii()).filter(|said| !said.is_empty()).unwrap_or(NOTHING_SAID);
        Self { said: said.to_vec(), correction }
    }

    /// `body` with the failed turn and the correction at the end of its history.
    pub fn request(&self, api: Api, body: &[u8]) -> Option<Vec<u8>> {
        let request = Document::parse_request(body)?;
        let adapter = api.adapter();
        // A lone surrogate would make some servers refuse the request.
        let said = quote(&*String::from_utf8_lossy(&self.said));
        let added =
            [adapter.message(false, &said), adapter.message(true, &quote(&self.correction))].join(",");
        let (history, mut edits) = (request.root().get(adapter.history_key()), Edits::default());
        if history.is_string() {
            edits.replace(history, &format!("[{},{added}]", adapter.message(true, &history.json())));
        } else if history.is_object() {
            edits.replace(history, &format!("[{},{added}]", history.json()));
        } else {
            edits.push(request.root(), adapter.history_key(), &added);
        }
        Some(edits.applied(body))
    }
}

/// `body` with another model, if it names one.
pub fn with_model(body: &[u8], model: &str) -> Option<Vec<u8>> {
    let (request, mut edits) = (Document::parse_request(body)?, Edits::default());
    for key in ["model", "modelId"] {
        edits.replace(request.root().get(key), &quote(model));
    }
    Some(edits.applied(body))
}

/// What an unstored call is kept under. An id that is not ours and random may recur in another conversation, so it
/// has an `owner`: the id of its conversation, or else of its response.
pub(crate) fn unstored_key(owner: Option<&str>, call_id: &str) -> String {
    format!("{} {call_id}", owner.map(quote).as_deref().unwrap_or("null"))
}

/// A Responses request that rests on stored history, with each call that the provider lacks before its result.
/// `unstored` returns a call's JSON by its key. `None` if there is nothing to add.
pub fn with_calls(body: &[u8], mut unstored: impl FnMut(&str) -> Option<String>) -> Option<Vec<u8>> {
    let document = Document::parse_request(body)?;
    let request = document.root();
    let previous = Some(request.get("previous_response_id")).filter(|id| id.is_filled());
    let owner = conversation_of(request).or_else(|| Some(previous?.name().into()))?;
    let find = |id: Cow<str>| [Some(&*owner), None].iter().find_map(|&it| unstored(&unstored_key(it, &id)));
    let of_kind = |kind| request.get("input").items().filter(move |item| item.kind() == kind);
    let sent: std::collections::HashSet<_> =
        of_kind("function_call").map(|call| call.get("call_id").name()).collect();
    let ids = of_kind("function_call_output").map(|result| result.get("call_id").name());
    let calls: Vec<_> = ids.filter(|id| !sent.contains(id)).filter_map(find).collect();
    let first = of_kind("function_call_output").next().filter(|_| !calls.is_empty())?;
    let mut edits = Edits::default();
    edits.insert_before(first, &calls.join(","));
    Some(edits.applied(body))
}
