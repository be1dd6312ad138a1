//! The two APIs whose message is a list of numbered blocks: Anthropic Messages and Bedrock Converse. They differ
//! only in their vocabulary.
//!
//! Adjacent text blocks are one run, since citations cut text in mid-sentence. A block that cleaning leaves blank
//! is dropped: the API would refuse it in the next request.

mod anthropic;
mod bedrock;
mod events;
mod seam;
mod whole;

use std::borrow::Cow;

pub use self::anthropic::Anthropic;
pub use self::bedrock::Bedrock;
use crate::driver::{Ending, Stop};
use crate::json::{Edits, Node, quote};
use crate::sink::{NewCall, Sink};

/// A block of a whole message, or what an event starts or adds to one.
#[derive(Clone, Copy)]
enum Block<'a> {
    Text(Node<'a>),
    Reasoning {
        text: Node<'a>,
        is_signed: bool,
    },
    /// It has the call's `name` and `input`. Only a function's call is checked.
    Call {
        holder: Node<'a>,
        is_function: bool,
    },
    /// A piece of a call's input, as `holder[key]`.
    Input {
        holder: Node<'a>,
        key: &'static str,
    },
    /// Another model takes over.
    Fallback,
    Other,
}

enum Event<'a> {
    Opening,
    Start(Block<'a>),
    Delta(Block<'a>),
    Stop {
        is_withdrawn: bool,
    },
    /// It holds the stop reason, if there is one yet.
    Ending(Node<'a>),
    Last,
    Other,
}

/// An event of ours: its name and its data.
type NewEvent = (&'static str, String);

trait Vocabulary: Send + Sync + 'static {
    const INDEX: &'static str;
    const CALL_ID: &'static str;
    const STOP_REASON: &'static str;
    const ERROR_EVENT: &'static str;

    fn block(block: Node) -> Block;
    fn event<'a>(name: &str, event: Node<'a>) -> Event<'a>;
    /// The name of an event that may have come without one.
    fn name<'a>(name: &'a str, _event: Node<'a>) -> Cow<'a, str> {
        name.into()
    }

    fn call_block(call: &NewCall, input: &str) -> String;
    fn opening(sink: &Sink) -> NewEvent;
    /// `None` where a text block begins with its first delta.
    fn text_start(index: u64) -> Option<NewEvent>;
    fn text_delta(index: u64, text: &[u8]) -> NewEvent;
    fn call_start(index: u64, call: &NewCall) -> NewEvent;
    fn input_delta(index: u64, input: &[u8]) -> NewEvent;
    fn stop(index: u64) -> NewEvent;
    fn ends_in_calls(output_tokens: u64) -> NewEvent;
    /// The event that says that the stream is over.
    fn last() -> Option<NewEvent>;
    fn ping() -> Option<NewEvent>;
}

/// `None` while the turn goes on.
fn ending(stop_reason: Node) -> Option<Ending> {
    Some(match &*stop_reason.name() {
        "" => return None,
        "end_turn" | "stop_sequence" => Ending::Answer,
        "tool_use" => Ending::Calls,
        "malformed_tool_use" | "malformed_model_output" => Ending::Reported(Vec::new()),
        _ => Ending::Abnormal,
    })
}

fn write_stop<V: Vocabulary>(stop: Stop, holder: Node, edits: &mut Edits) {
    if stop != Stop::AsItCame {
        edits.set(holder, V::STOP_REASON, &quote(if stop == Stop::Calls { "tool_use" } else { "end_turn" }));
        edits.replace(holder.get("stop_sequence"), "null");
    }
}

/// Opens the call that a block holds, and gives it an id if it lacks one.
fn open_call<V: Vocabulary>(holder: Node, is_function: bool, sink: &mut Sink) -> Option<usize> {
    let call = sink.open_call(0, holder, is_function)?;
    sink.turns[0].settle_name(call, None);
    if sink.request.settings.repair && !holder.get(V::CALL_ID).is_filled() {
        let id = sink.missing_id(0, holder.get("name"));
        sink.edits().set(holder, V::CALL_ID, &id);
    }
    Some(call)
}

/// Applies the changes that a history makes to the tools. Each is whether it adds, a name, and any definition.
fn available<'a>(
    declared: impl Iterator<Item = (Node<'a>, Node<'a>)>,
    changes: impl Iterator<Item = (bool, Node<'a>, Node<'a>)>,
) -> Vec<Node<'a>> {
    let mut tools: Vec<_> = declared.map(|(name, tool)| (name, tool, true)).collect();
    let mut positions: Option<std::collections::HashMap<_, _>> = None;
    for (adds, name, definition) in changes {
        let positions =
            positions.get_or_insert_with(|| tools.iter().map(|tool| tool.0.text()).zip(0..).collect());
        let position = *positions.entry(name.text()).or_insert(tools.len());
        match tools.get_mut(position) {
            Some(known) => *known = (name, definition.or(known.1), adds),
            None => tools.push((name, definition, adds)),
        }
    }
    tools.into_iter().filter(|(_, tool, is_on)| *is_on && tool.exists()).map(|(_, tool, _)| tool).collect()
}
