//! A response's output items. A stream sends each of them up to five times: as deltas, in `done` events and in
//! the final response. The first to come is read, and the others are made to agree with it. A whole response
//! is a final response with nothing before it.

use std::collections::{BTreeMap, HashMap};
use std::mem;

use super::message;
use crate::driver::Ending;
use crate::json::{Node, quote};
use crate::outbox::Form;
use crate::report::random_id;
use crate::retry::unstored_key;
use crate::sink::{MAX_CALLS, NewCall, Sink};

/// A `function_call` item of ours, as pieces of JSON.
pub struct CallItem {
    pub id: String,
    pub name: String,
    pub arguments: String,
    call_id: String,
    namespace: String,
}

impl CallItem {
    pub fn new(call: &NewCall) -> Self {
        let namespace = call.call.namespace.as_ref().map(|name| format!(r#","namespace":{}"#, quote(name)));
        Self {
            id: quote(format!("fc_{}", random_id())),
            name: call.name.clone(),
            arguments: call.arguments_text(),
            call_id: call.id(),
            namespace: namespace.unwrap_or_default(),
        }
    }

    fn with(&self, arguments: &str, status: &str) -> String {
        let Self { id, call_id, name, namespace, .. } = self;
        let identity =
            format!(r#""type":"function_call","id":{id},"call_id":{call_id},"name":{name}{namespace}"#);
        format!(r#"{{{identity},"arguments":{arguments},"status":"{status}"}}"#)
    }

    pub fn added(&self) -> String {
        self.with(r#""""#, "in_progress")
    }

    pub fn done(&self) -> String {
        self.with(&self.arguments, "completed")
    }
}

#[derive(Default)]
pub struct Part {
    /// What the caller has been shown of it. `None` while it is being read, or if it stays as it is.
    shown: Option<Vec<u8>>,
    is_changed: bool,
}

#[derive(Default)]
pub struct Item {
    /// As JSON.
    pub id: String,
    /// The caller's index. `None` if it is withheld.
    pub index: Option<u64>,
    /// By their `content_index`.
    parts: BTreeMap<u64, Part>,
    pub call: Option<usize>,
    pub has_deltas: bool,
    /// The `call_id` that it lacked.
    new_call_id: Option<String>,
    /// The calls that its arguments held behind its own.
    pub further: Vec<CallItem>,
    /// The item as it last went out, and whether that was its finished form.
    pub sent: Option<(String, bool)>,
    is_described: bool,
}

#[derive(Default)]
pub struct Items {
    pub all: Vec<Item>,
    /// Some servers give events no `output_index`, and some give an item a new id in each event.
    by_index: HashMap<u64, usize>,
    by_id: HashMap<Vec<u8>, usize>,
    pub next_index: u64,
    pub is_renumbering: bool,
    /// The position of the item and the index of the part whose text is being read.
    pub open: Option<(usize, u64)>,
}

/// Whether the client must answer the item. The server has already run the other kinds.
fn is_clients_call(item: Node) -> bool {
    match &*item.kind() {
        "function_call"
        | "custom_tool_call"
        | "computer_call"
        | "local_shell_call"
        | "apply_patch_call"
        | "mcp_approval_request" => true,
        "shell_call" => matches!(&*item.get("environment").kind(), "" | "local"),
        "tool_search_call" => item.get("execution").name() == "client",
        _ => false,
    }
}

/// The answer text of an item, with the index of each part.
pub fn text_parts(item: Node) -> impl Iterator<Item = (u64, Node)> {
    let parts = if item.kind() == "message" { item.get("content") } else { item.missing() }.items();
    (0..)
        .zip(parts)
        .filter(|(_, part)| part.kind() == "output_text")
        .map(|(index, part)| (index, part.get("text")))
}

impl Items {
    /// The position of an item, which is added if it is new.
    pub fn find(&mut self, upstream_index: Option<u64>, id: Node, sink: &mut Sink) -> usize {
        let known = match upstream_index {
            Some(index) => self.by_index.get(&index).copied(),
            None if id.is_filled() => self.by_id.get(id.source()).copied(),
            None => self.all.len().checked_sub(1),
        };
        if self.all.len() >= MAX_CALLS {
            sink.fail_over_limit(MAX_CALLS, "items");
            return 0;
        }
        known.unwrap_or_else(|| {
            let position = self.all.len();
            self.by_index.entry(upstream_index.unwrap_or(position as u64)).or_insert(position);
            if id.is_filled() {
                self.by_id.insert(id.source().to_vec(), position);
            }
            let index = upstream_index.filter(|_| !self.is_renumbering).unwrap_or(self.next_index);
            self.next_index = self.next_index.max(index.saturating_add(1));
            self.all.push(Item { id: quote(id.text()), index: Some(index), ..Item::default() });
            position
        })
    }

    pub fn has_part(&self, position: usize, index: u64) -> bool {
        self.all[position].parts.contains_key(&index)
    }

    pub fn is_open(&self, position: usize, index: u64) -> bool {
        self.open == Some((position, index))
    }

    /// The index of the part that is being read, with its item.
    pub fn open_part(&self) -> Option<(&Item, u64)> {
        self.open.map(|(item, part)| (&self.all[item], part))
    }

    /// Makes that part the one that is being read. Any other must have been left.
    pub fn enter_part(&mut self, position: usize, index: u64, sink: &mut Sink) {
        let parts = &mut self.all[position].parts;
        if parts.len() >= MAX_CALLS {
            return sink.fail_over_limit(MAX_CALLS, "parts");
        }
        self.open = Some((position, index));
        sink.turns[0].text.kept.text = Some(parts.entry(index).or_default().shown.take().unwrap_or_default());
    }

    /// The open part's text has ended.
    pub fn leave_part(&mut self, sink: &mut Sink) {
        let text = &mut sink.turns[0].text;
        if let Some((item, part)) = self.open.take() {
            let part = self.all[item].parts.entry(part).or_default();
            part.is_changed |= !text.was_intact();
            part.shown = text.kept.text.take();
        }
    }

    /// Reads a part that came with no deltas.
    fn read_part(
        &mut self,
        position: usize,
        (index, text): (u64, Node),
        is_cut: bool,
        is_all: bool,
        sink: &mut Sink,
    ) {
        let shown = sink.turns[0].text.clean_run(&[text.text()], is_cut, is_all).map(|shown| shown.concat());
        let parts = &mut self.all[position].parts;
        if parts.len() >= MAX_CALLS {
            return sink.fail_over_limit(MAX_CALLS, "parts");
        }
        parts.insert(index, Part { is_changed: shown.is_some(), shown });
    }

    /// Makes a copy of a part's text agree with what was shown. Returns whether that changes it.
    pub fn write_part(&self, position: usize, index: u64, text: Node, sink: &mut Sink) -> bool {
        let part = self.all[position].parts.get(&index);
        let Some(Part { shown: Some(shown), is_changed }) = part else { return false };
        if *is_changed {
            sink.edits().replace_text(text, shown);
        } else if *text.text() != **shown
            && let Some(cleaned) = sink.request.hygiene().clean_if_needed(&text.text())
        {
            // The server has kept markup out of the deltas, and not out of this copy.
            sink.edits().replace_text(text, &cleaned.text);
        }
        *is_changed
    }

    /// Takes note of what kind of item this is, the first time that an event tells. Text must have ended.
    pub fn describe(&mut self, position: usize, node: Node, sink: &mut Sink) {
        let item = &mut self.all[position];
        if mem::replace(&mut item.is_described, true) {
            return;
        }
        let kind = node.kind();
        if !is_clients_call(node) {
            if kind == "reasoning" {
                sink.turns[0].reason(b"");
            }
            sink.turns[0].has_other_content |= !matches!(&*kind, "reasoning" | "message");
            return;
        }
        let is_function = kind == "function_call" && matches!(&*node.get("caller").kind(), "" | "direct");
        item.call = sink.open_call(0, node, is_function);
        let Some(call) = item.call else {
            self.next_index = item.index.take().unwrap_or(self.next_index);
            self.is_renumbering = true;
            return;
        };
        let namespace = node.get("namespace");
        sink.turns[0].settle_name(call, namespace.is_filled().then(|| namespace.name()).as_deref());
        if is_function && sink.request.settings.repair && !node.get("call_id").is_filled() {
            item.new_call_id = Some(sink.missing_id(0, node.get("name")));
        }
    }

    /// Closes an item's call, whose arguments are `holder`'s unless they came as deltas. Returns the arguments
    /// that are still to be sent as a delta.
    pub fn close_call(&mut self, position: usize, holder: Node, is_cut: bool, sink: &mut Sink) -> Vec<u8> {
        let item = &mut self.all[position];
        let Some(call) = item.call.filter(|&call| !sink.turns[0].calls[call].is_closed) else {
            return Vec::new();
        };
        if holder.get("arguments").is_filled() && !sink.turns[0].calls[call].has_arguments() {
            sink.feed_call(0, call, holder, "arguments", Form::Text);
        }
        let (rest, further) = sink.close_call(0, call, is_cut);
        item.further = further.iter().map(CallItem::new).collect();
        rest
    }

    /// Makes a copy of a call agree with what was sent. `holder` is its item, or an event with some of its fields.
    pub fn write_call(&self, position: usize, holder: Node, sink: &mut Sink) {
        let (item, state) = (&self.all[position], &mut *sink.state);
        let Some(call) = item.call.map(|call| &state.turns[0].calls[call]) else { return };
        let (edits, is_item) = (&mut state.changes.edits, holder.kind() == "function_call");
        if let Some(name) = call.new_name() {
            edits.replace_text(holder.get("name"), name.as_bytes());
            if let (Some(namespace), true) = (call.namespace(), is_item) {
                edits.set(holder, "namespace", &quote(namespace));
            }
        }
        let copy = holder.get("arguments");
        if call.is_closed
            && copy.exists()
            && let Some(arguments) = call.new_arguments(copy)
        {
            edits.replace(copy, &quote(arguments));
        }
        if let (Some(id), true) = (&item.new_call_id, is_item) {
            edits.set(holder, "call_id", id);
        }
    }

    /// Reads what is new in a finished item.
    pub fn read_item(
        &mut self,
        position: usize,
        node: Node,
        is_cut: bool,
        is_all: bool,
        sink: &mut Sink,
    ) -> Vec<u8> {
        self.describe(position, node, sink);
        let mut parts = text_parts(node).peekable();
        while let Some(part) = parts.next() {
            if sink.is_whole || !self.has_part(position, part.0) {
                self.read_part(position, part, is_cut && parts.peek().is_none(), is_all, sink);
            }
        }
        if node.kind() == "reasoning" && !mem::replace(&mut self.all[position].has_deltas, true) {
            node.get("content").items().for_each(|part| sink.turns[0].reason(&part.get("text").text()));
        }
        sink.turns[0].has_other_content |= node.get("content").items().any(|part| part.kind() == "refusal");
        self.close_call(position, node, is_cut || node.get("status").name() == "incomplete", sink)
    }

    /// Makes a copy of an item agree with what was sent. Returns whether its text changes.
    pub fn write_item(&self, position: usize, node: Node, sink: &mut Sink) -> bool {
        self.write_call(position, node, sink);
        text_parts(node)
            .fold(false, |found, (index, text)| self.write_part(position, index, text, sink) | found)
    }

    fn find_in_output(&mut self, index: u64, item: Node, sink: &mut Sink) -> usize {
        let by_id = self.by_id.get(item.get("id").source()).copied().filter(|_| !sink.is_whole);
        by_id.unwrap_or_else(|| self.find(Some(index), item.get("id"), sink))
    }

    /// Reads what is new in the final response.
    pub fn read_output(&mut self, response: Node, ending: &Ending, sink: &mut Sink) {
        let output: Vec<_> = response.get("output").items().collect();
        let is_all = output.iter().flat_map(|&item| text_parts(item)).count() == 1;
        for (&item, index) in output.iter().zip(0..) {
            let position = self.find_in_output(index, item, sink);
            self.read_item(position, item, ending.is_cut() && index + 1 == output.len() as u64, is_all, sink);
        }
    }

    /// Makes the final response agree with what was sent, and adds `calls` to it.
    pub fn write_output(&mut self, response: Node, calls: &[CallItem], sink: &mut Sink) {
        let (output, mut withheld, mut has_changed) = (response.get("output"), Vec::new(), false);
        let has_calls = !calls.is_empty() || !sink.turns[0].calls.is_empty();
        let (mut shown, owner) = (Vec::new(), owner(response, sink));
        for (node, index) in output.items().zip(0..) {
            let position = self.find_in_output(index, node, sink);
            let is_changed = self.write_item(position, node, sink);
            has_changed |= is_changed;
            // The SDK parses every other message as the answer that the format asks for.
            if is_changed && has_calls && sink.request.wants_json {
                sink.edits().set(node, "phase", r#""commentary""#);
            }
            let item = &self.all[position];
            if item.index.is_none() {
                withheld.push(node.range().start);
            } else if sink.outbox.is_continuing && node.kind() == "function_call" {
                Self::note_unstored(&owner, item, node, sink);
            }
            for call in &item.further {
                sink.edits().insert_after(node.range().end, &call.done());
            }
            shown.push((position, node));
        }
        sink.edits().remove(output, |item| withheld.binary_search(&item.range().start).is_ok());
        let owner = sink.ids.as_ref().map(|_| &*owner);
        for call in self.all.iter().flat_map(|item| &item.further).chain(calls) {
            let CallItem { call_id, name, arguments, namespace, .. } = call;
            note_unstored(
                owner,
                call_id,
                &format!(r#""name":{name}{namespace},"arguments":{arguments}"#),
                sink,
            );
        }
        if !calls.is_empty() && output.is_array() {
            sink.edits().push(
                response,
                "output",
                &calls.iter().map(CallItem::done).collect::<Vec<_>>().join(","),
            );
        }
        // Some servers send the SDK's convenience field too.
        if has_changed && response.get("output_text").is_string() {
            let texts = shown.into_iter().flat_map(|(position, node)| {
                let parts = &self.all[position].parts;
                text_parts(node).flat_map(|(index, text)| {
                    let shown = parts.get(&index).and_then(|part| part.shown.clone());
                    shown.unwrap_or_else(|| text.text().into_owned())
                })
            });
            sink.edits().replace_text(response.get("output_text"), &texts.collect::<Vec<_>>());
        }
    }

    /// The caller knows a continued response by its first attempt's id, under which no later call is stored.
    fn note_unstored(owner: &str, item: &Item, node: Node, sink: &mut Sink) {
        let Some(call) = item.call.map(|call| &sink.turns[0].calls[call]) else { return };
        let copy = node.get("arguments");
        let name = call.new_name().map_or_else(|| node.get("name").json(), quote);
        let arguments = call.new_arguments(copy).map_or_else(|| copy.json(), quote);
        let namespace =
            call.namespace().map(|name| format!(r#","namespace":{}"#, quote(name))).unwrap_or_default();
        let call_id = item.new_call_id.clone().unwrap_or_else(|| node.get("call_id").json());
        note_unstored(
            Some(owner),
            &call_id,
            &format!(r#""name":{name}{namespace},"arguments":{arguments}"#),
            sink,
        );
    }

    /// Each item that has gone out, in its finished form.
    pub fn finished(&self) -> impl Iterator<Item = (&Item, String)> {
        self.all.iter().filter_map(|item| {
            let (json, is_done) = item.sent.as_ref()?;
            let texts: Vec<_> =
                item.parts.values().map(|part| part.shown.as_deref().unwrap_or_default()).collect();
            Some((item, if *is_done || texts.is_empty() { json.clone() } else { message(&item.id, &texts) }))
        })
    }
}

/// The id by which the next request will refer to this response.
fn owner(response: Node, sink: &Sink) -> String {
    let continued = || serde_json::from_str(sink.outbox.continued_id()?).ok();
    sink.request.conversation.clone().or_else(continued).unwrap_or_else(|| response.get("id").name().into())
}

fn note_unstored(owner: Option<&str>, call_id: &str, members: &str, sink: &mut Sink) {
    let item = format!(r#"{{"type":"function_call","call_id":{call_id},{members}}}"#);
    let call_id: String = serde_json::from_str(call_id).unwrap_or_default();
    sink.report.unstored_calls.push((unstored_key(owner, &call_id), item));
}
