//! OpenAI Responses. Each text part is a passage. A message that cleaning leaves empty stays, since a
//! stream has announced it by then, and a reasoning item must be followed by its message.

mod events;

use std::collections::HashMap;

pub use events::ResponseEvents;

use crate::json::{Edits, Node, Object, quote};
use crate::policy::{Ending, Judge};
use crate::report::{CallIds, Report, Rescued, random_id};
use crate::request::{Offer, Request};

/// Output items that the client must answer. The server has already run the other kinds.
const NATIVE_CALLS: [&str; 7] = [
    "function_call",
    "custom_tool_call",
    "computer_call",
    "local_shell_call",
    "shell_call",
    "apply_patch_call",
    "mcp_approval_request",
];

pub fn offer<'a>(request: &Object<'a>) -> Offer<'a> {
    let mut functions = Vec::new();
    for tool in request.get("tools").objects() {
        if tool.kind() == "namespace" {
            functions.extend(tool.get("tools").objects().into_iter().map(|inner| (inner, tool.get("name"))));
        } else {
            functions.push((tool, Node::default()));
        }
    }
    functions.retain(|(tool, _)| tool.kind() == "function");
    // A name that two namespaces share could mean either.
    let mut homes = HashMap::new();
    for (tool, namespace) in &functions {
        let home = homes.entry(tool.get("name").name()).or_insert(Some(namespace.0));
        *home = home.filter(|&home| home == namespace.0);
    }
    let tools = functions.into_iter().map(|(tool, _)| tool);
    let tools = tools.filter(|tool| homes[&tool.get("name").name()].is_some()).collect();
    let namespaces = homes.into_iter().filter_map(|(name, home)| {
        Some((name.into_owned(), home.filter(|&home| Node(home).is_string())?.to_owned()))
    });
    let format = request.get("text").object().get("format").object();
    Offer { namespaces: namespaces.collect(), ..super::openai_offer(request, tools, &format) }
}

pub fn clean(request: &Request, response: &Object, report: &mut Report, ids: CallIds) -> Option<String> {
    if !response.get("output").is_array() {
        return None;
    }
    let (mut judge, mut edits) = (request.judge(), Edits::of(response));
    let ending = ending(response);
    clean_output(response, ending, &mut judge, &mut edits);
    let calls = report.record(judge.verdict(ending), ids);
    let items: Vec<_> = calls.iter().map(|call| CallItem::new(request, call).done()).collect();
    add_calls(response, &items, &mut edits);
    edits.apply()
}

fn clean_output<'a>(response: &Object<'a>, ending: Ending, judge: &mut Judge, edits: &mut Edits<'a>) {
    let items = response.get("output").objects();
    for (position, item) in items.iter().enumerate() {
        note_native(item, judge);
        let mut parts = text_parts(item).into_iter().peekable();
        while let Some((_, node)) = parts.next() {
            let is_last = position + 1 == items.len() && parts.peek().is_none();
            clean_text(node, ending.is_cut() && is_last, judge, edits);
        }
    }
    // Some servers send the SDK's convenience field too.
    if !judge.is_intact() && response.get("output_text").is_string() {
        edits.set(response, "output_text", quote(judge.text()));
    }
}

fn clean_text<'a>(node: Node<'a>, cut: bool, judge: &mut Judge, edits: &mut Edits<'a>) {
    let text = node.text();
    let (shown, _) = judge.clean_passage(&[&text], cut);
    if shown[0] != *text {
        edits.replace(node, quote(&shown[0]));
    }
}

/// The answer text of an item, with the index of each part.
fn text_parts<'a>(item: &Object<'a>) -> Vec<(u64, Node<'a>)> {
    let parts = if item.kind() == "message" { item.get("content").objects() } else { Vec::new() };
    (0..).zip(&parts).filter_map(|(index, part)| Some((index, part_text(part)?))).collect()
}

fn part_text<'a>(part: &Object<'a>) -> Option<Node<'a>> {
    (part.kind() == "output_text").then(|| part.get("text"))
}

fn note_native(item: &Object, judge: &mut Judge) {
    match &*item.kind() {
        "reasoning" => judge.note_native_reasoning(),
        kind if NATIVE_CALLS.contains(&kind) => judge.note_native_call(),
        _ => {}
    }
}

fn ending(response: &Object) -> Ending {
    let reason = response.get("incomplete_details").object().get("reason").name();
    match (&*response.get("status").name(), &*reason) {
        ("completed" | "", _) => Ending::Complete,
        ("incomplete", reason) if reason != "content_filter" => Ending::TokenLimit,
        _ => Ending::Stopped,
    }
}

/// Appends rescued calls. Their turn is complete, even if the token limit came right after them.
fn add_calls<'a>(response: &Object<'a>, items: &[String], edits: &mut Edits<'a>) {
    if items.is_empty() {
        return;
    }
    if response.get("output").is_array() {
        edits.push(response.get("output"), items.join(","));
    }
    edits.replace(response.get("status"), quote("completed"));
    edits.replace(response.get("incomplete_details"), "null".into());
}

/// A `function_call` output item, as pieces of JSON.
struct CallItem {
    id: String,
    name: String,
    arguments: String,
    identity: String,
}

impl CallItem {
    fn new(request: &Request, Rescued { id: call_id, name, call }: &Rescued) -> Self {
        let id = quote(format!("fc_{}", random_id()));
        let namespace = request.namespaces.get(&call.name).map(|home| format!(r#","namespace":{home}"#));
        let identity = format!(
            r#""type":"function_call","id":{id},"call_id":{call_id},"name":{name}{}"#,
            namespace.unwrap_or_default()
        );
        Self { id, name: name.clone(), arguments: quote(&call.arguments), identity }
    }

    fn added(&self) -> String {
        format!(r#"{{{},"arguments":"","status":"in_progress"}}"#, self.identity)
    }

    fn done(&self) -> String {
        format!(r#"{{{},"arguments":{},"status":"completed"}}"#, self.identity, self.arguments)
    }
}
