//! A whole message.

use super::{Block, Vocabulary, ending, open_call, write_stop};
use crate::driver::{Ending, is_blank};
use crate::json::Node;
use crate::outbox::Form;
use crate::sink::{NewCall, Sink};

/// `message` has the content, and `response` the stop reason.
pub fn clean<V: Vocabulary>(response: Node, message: Node, sink: &mut Sink) {
    let content = message.get("content");
    if !content.is_array() {
        return;
    }
    sink.add_turn();
    let ending = ending(response.get(V::STOP_REASON)).unwrap_or(Ending::Answer);
    let blocks: Vec<_> = content.items().map(|node| (node, V::block(node))).collect();
    let text_of = |&(_, block): &(_, _)| if let Block::Text(text) = block { Some(text) } else { None };
    let texts = blocks.iter().filter_map(text_of).count();
    // Where each starts, in order. A block that came empty goes only if the message changes anyway.
    let (mut dropped, mut has_changed) = (Vec::new(), false);
    let mut runs = blocks.chunk_by(|a, b| text_of(a).is_some() && text_of(b).is_some()).peekable();
    while let Some(run) = runs.next() {
        let written: Vec<_> = run.iter().filter_map(text_of).map(Node::text).collect();
        if written.is_empty() {
            if !read_other::<V>(run[0], ending.is_cut() && runs.peek().is_none(), sink) {
                dropped.push(run[0].0.range().start);
                has_changed = true;
            }
            continue;
        }
        let is_cut = ending.is_cut() && runs.peek().is_none();
        let shown = sink.turns[0].text.clean_run(&written, is_cut, run.len() == texts);
        has_changed |= shown.is_some();
        for (position, block) in run.iter().enumerate() {
            match shown.as_ref().map(|shown| &shown[position]).filter(|&shown| **shown != *written[position])
            {
                Some(shown) if is_blank(shown) => dropped.push(block.0.range().start),
                Some(shown) => {
                    if let Some(text) = text_of(block) {
                        sink.edits().replace_text(text, shown);
                    }
                }
                None if written[position].is_empty() => dropped.push(block.0.range().start),
                None => {}
            }
        }
    }
    let conclusion = sink.conclude(0, &ending);
    if has_changed || !conclusion.calls.is_empty() {
        sink.edits().remove(content, |block| dropped.binary_search(&block.range().start).is_ok());
    }
    if !conclusion.calls.is_empty() {
        sink.edits().push(message, "content", &call_blocks::<V>(&conclusion.calls));
    }
    write_stop::<V>(conclusion.stop, response, sink.edits());
}

/// Returns whether the block stays.
fn read_other<V: Vocabulary>((node, block): (Node, Block), is_cut: bool, sink: &mut Sink) -> bool {
    match block {
        Block::Reasoning { text, .. } => sink.reason(0, text),
        Block::Call { holder, is_function } => {
            let Some(call) = open_call::<V>(holder, is_function, sink) else { return false };
            sink.feed_call(0, call, holder, "input", Form::Object);
            let (_, further) = sink.close_call(0, call, is_cut);
            if !further.is_empty() {
                sink.edits().insert_after(node.range().end, &call_blocks::<V>(&further));
            }
        }
        Block::Fallback => sink.turns[0].discard_findings(),
        _ => sink.turns[0].has_other_content = true,
    }
    true
}

pub fn call_blocks<V: Vocabulary>(calls: &[NewCall]) -> String {
    calls.iter().map(|call| V::call_block(call, &call.arguments_object())).collect::<Vec<_>>().join(",")
}
