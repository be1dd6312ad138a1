//! A stream of blocks. A text block's first events wait for its first visible text, so that the block can still
//! be dropped; later blocks are then renumbered, since the SDK raises on a gap. Its stop waits while text is
//! held, since only the next event tells whether the turn was cut off.

use std::collections::BTreeMap;
use std::marker::PhantomData;

use super::{Block, Event, NewEvent, Vocabulary, ending, open_call, write_stop};
use crate::api::Events;
use crate::driver::{Ending, Stop, is_blank};
use crate::framing::Frame;
use crate::json::Node;
use crate::outbox::{Changes, Draft, Form};
use crate::shape::{Lane, Watch};
use crate::sink::{MAX_OPEN, NewCall, Sink};

/// A block with this many bytes of events waiting is announced, text or not.
const MAX_WAITING_BYTES: usize = 1 << 20;

/// The events of a text block that the caller has not seen yet.
#[derive(Default)]
struct Waiting {
    /// In order, each with whether it is the block's own. The others, such as pings, go out in any case.
    drafts: Vec<(Draft, bool)>,
    bytes: usize,
    /// Text has been held, so the order is no longer worth delaying other events for.
    has_held: bool,
}

struct TextBlock {
    upstream_index: u64,
    index: u64,
    waiting: Option<Waiting>,
    stop: Option<Draft>,
}

impl TextBlock {
    fn send(&mut self, frame: &Frame, is_own: bool, is_visible: bool, sink: &mut Sink) {
        let Some(waiting) = &mut self.waiting else { return sink.send(frame) };
        waiting.bytes += frame.size();
        waiting.drafts.push((sink.draft(frame), is_own));
        if is_visible || waiting.bytes > MAX_WAITING_BYTES {
            self.announce(sink);
        }
    }

    fn announce(&mut self, sink: &mut Sink) {
        for (draft, _) in self.waiting.take().into_iter().flat_map(|waiting| waiting.drafts) {
            sink.send_draft(draft);
        }
    }
}

/// A block that has not stopped.
#[derive(Clone, Copy)]
struct Open {
    /// The caller's index. `None` for a dropped block.
    index: Option<u64>,
    call: Option<usize>,
}

pub struct Blocks<V> {
    text: Option<TextBlock>,
    /// By the upstream's index.
    open: BTreeMap<u64, Open>,
    next_index: u64,
    is_renumbering: bool,
    output_tokens: u64,
    /// Known once the turn has ended.
    stop: Option<Stop>,
    /// What keeps a stream alive while a block's text is held.
    ping: Option<Frame<'static>>,
    vocabulary: PhantomData<V>,
}

fn send((name, data): NewEvent, sink: &mut Sink) {
    sink.send_new(name, data);
}

impl<V: Vocabulary> Blocks<V> {
    pub fn new() -> Self {
        Self {
            text: None,
            open: BTreeMap::new(),
            next_index: 0,
            is_renumbering: false,
            output_tokens: 0,
            stop: None,
            ping: None,
            vocabulary: PhantomData,
        }
    }

    fn open_block(&mut self, upstream_index: u64, call: Option<usize>) -> u64 {
        let index = if self.is_renumbering { self.next_index } else { upstream_index };
        self.next_index = self.next_index.max(index.saturating_add(1));
        self.open.insert(upstream_index, Open { index: Some(index), call });
        index
    }

    fn renumber(event: Node, index: u64, sink: &mut Sink) {
        let node = event.get(V::INDEX);
        if node.number().is_some_and(|upstream| upstream != index) {
            sink.edits().write_number(node.range(), index);
            sink.repeats(node, Lane::Index(index));
        }
    }

    /// Leaves the current text block, with `rest` as its last text.
    fn leave_text(&mut self, rest: &[u8], is_changed: bool, sink: &mut Sink) {
        let Some(mut block) = self.text.take() else { return };
        if is_changed
            && is_blank(rest)
            && let Some(waiting) = block.waiting.take()
        {
            waiting
                .drafts
                .into_iter()
                .filter(|(_, is_own)| !is_own)
                .for_each(|(draft, _)| sink.send_draft(draft));
            (self.next_index, self.is_renumbering) = (block.index, true);
            self.open.entry(block.upstream_index).and_modify(|open| open.index = None);
            return;
        }
        block.announce(sink);
        if !rest.is_empty() {
            send(V::text_delta(block.index, rest), sink);
        }
        if let Some(stop) = block.stop {
            sink.send_draft(stop);
        }
    }

    /// Ends the run of text, because another kind of block follows.
    fn end_text(&mut self, is_cut: bool, sink: &mut Sink) {
        let was_holding = sink.turns[0].text.is_holding();
        let rest = sink.turns[0].text.end_run(is_cut);
        self.leave_text(&rest, was_holding && !sink.turns[0].text.was_intact(), sink);
    }

    /// Makes that block the current one. Some gateways interleave blocks, or never announce them.
    fn enter_text(&mut self, upstream_index: u64, is_start: bool, sink: &mut Sink) {
        if !is_start && self.text.as_ref().is_some_and(|block| block.upstream_index == upstream_index) {
            return;
        }
        let text = &mut sink.turns[0].text;
        let breaks = if self.text.is_some() { text.release_line_breaks() } else { Vec::new() };
        let is_changed = text.is_holding();
        self.leave_text(&breaks, is_changed, sink);
        let known = self.open.get(&upstream_index).filter(|_| !is_start).map(|open| open.index);
        let index = known.flatten().unwrap_or_else(|| self.open_block(upstream_index, None));
        let start = V::text_start(index);
        let is_new = is_start || known == Some(None) || (known.is_none() && start.is_none());
        let mut waiting = is_new.then(Waiting::default);
        if let (Some(waiting), Some((name, data)), false) = (&mut waiting, start, is_start) {
            waiting.drafts.push((Draft { frame: Frame::new(name, data), changes: Changes::default() }, true));
        }
        self.text = Some(TextBlock { upstream_index, index, waiting, stop: None });
    }

    fn read_text(&mut self, frame: &Frame, event: Node, node: Node, is_start: bool, sink: &mut Sink) {
        self.enter_text(event.get(V::INDEX).number().unwrap_or(0), is_start, sink);
        let Some(block) = &self.text else { return };
        Self::renumber(event, block.index, sink);
        let is_emptied = sink.feed_text(0, node) && !is_start;
        self.send_text(frame, is_emptied, sink);
        if self.text.as_ref().is_some_and(|block| block.waiting.is_some()) {
            sink.pattern.watch = Watch::All;
        }
        sink.pattern.is_unique |= is_start;
        sink.repeats(node, Lane::Text(0));
    }

    fn send_text(&mut self, frame: &Frame, is_emptied: bool, sink: &mut Sink) {
        let Some(block) = &mut self.text else { return };
        // Delayed events may carry all that was shown, and leave this one empty.
        let is_visible = sink.turns[0].text.was_last_visible();
        match &mut block.waiting {
            // An empty delta needs an announced block.
            Some(waiting) if is_emptied && !is_visible => {
                waiting.has_held = true;
                sink.changes.clear();
                if self.ping.is_none() {
                    self.ping = V::ping().map(|(name, data)| sink.outbox.prepare(name, data));
                }
                if let Some(ping) = &self.ping {
                    sink.send(ping);
                }
            }
            _ => block.send(frame, true, is_visible, sink),
        }
    }

    /// Opens a block that is no text. Returns it as `open` has it.
    fn start_other(&mut self, upstream_index: u64, block: Block, sink: &mut Sink) -> Open {
        self.end_text(matches!(block, Block::Fallback), sink);
        let mut call = None;
        match block {
            Block::Call { holder, is_function } => {
                call = open_call::<V>(holder, is_function, sink);
                let Some(call) = call else {
                    self.is_renumbering = true;
                    self.open.insert(upstream_index, Open { index: None, call: None });
                    return Open { index: None, call: None };
                };
                // Some gateways send the whole input at once.
                if holder.get("input").is_filled() {
                    sink.feed_call(0, call, holder, "input", Form::Object);
                    let (_, further) = sink.close_call(0, call, false);
                    self.send_calls(&further, sink);
                }
            }
            Block::Fallback => sink.turns[0].discard_findings(),
            Block::Reasoning { .. } => {}
            _ => sink.turns[0].has_other_content = true,
        }
        Open { index: Some(self.open_block(upstream_index, call)), call }
    }

    fn read_other(&mut self, frame: &Frame, event: Node, block: Block, is_start: bool, sink: &mut Sink) {
        let upstream_index = event.get(V::INDEX).number().unwrap_or(0);
        let is_of_text = |text: &&mut TextBlock| !is_start && text.upstream_index == upstream_index;
        if let Some(text) = self.text.as_mut().filter(is_of_text) {
            Self::renumber(event, text.index, sink);
            return text.send(frame, true, false, sink);
        }
        let known = self.open.get(&upstream_index).copied().filter(|_| !is_start);
        let Open { index: Some(index), call } =
            known.unwrap_or_else(|| self.start_other(upstream_index, block, sink))
        else {
            return;
        };
        Self::renumber(event, index, sink);
        match (block, call) {
            (Block::Reasoning { text, is_signed }, _) => {
                sink.turns[0].is_signed |= is_signed;
                sink.reason(0, text);
            }
            (Block::Input { holder, key }, Some(call)) => sink.feed_call(0, call, holder, key, Form::Text),
            (Block::Input { holder, key }, None) => sink.repeats(holder.get(key), Lane::Opaque),
            _ => {}
        }
        sink.pattern.is_unique |= is_start;
        sink.send(frame);
    }

    fn read_stop(&mut self, frame: &Frame, event: Node, is_withdrawn: bool, sink: &mut Sink) {
        let upstream_index = event.get(V::INDEX).number().unwrap_or(0);
        if is_withdrawn {
            self.end_text(true, sink);
        }
        let unknown = Open { index: Some(upstream_index).filter(|_| !self.is_renumbering), call: None };
        let Open { index: Some(index), call } = self.open.remove(&upstream_index).unwrap_or(unknown) else {
            return if is_withdrawn {
                sink.turns[0].discard_findings();
            };
        };
        let further = call.map(|call| Self::close_call(call, index, is_withdrawn, sink)).unwrap_or_default();
        Self::renumber(event, index, sink);
        if let Some(block) = self.text.as_mut().filter(|block| block.upstream_index == upstream_index) {
            block.stop = Some(sink.draft(frame));
            if !sink.turns[0].text.is_holding() {
                self.leave_text(b"", false, sink);
            }
            return;
        }
        sink.send(frame);
        self.send_calls(&further, sink);
        if is_withdrawn {
            self.next_index = index;
            if let Some(call) = call {
                sink.turns[0].calls[call].is_withdrawn = true;
            }
            sink.turns[0].discard_findings();
        }
    }

    /// Returns the further calls that it held.
    fn close_call(call: usize, index: u64, is_cut: bool, sink: &mut Sink) -> Vec<NewCall> {
        sink.turns[0].calls[call].may_be_empty = true;
        let (rest, further) = sink.close_call(0, call, is_cut);
        if !rest.is_empty() {
            send(V::input_delta(index, &rest), sink);
        }
        further
    }

    fn send_calls(&mut self, calls: &[NewCall], sink: &mut Sink) {
        for call in calls {
            let index = self.next_index;
            (self.next_index, self.is_renumbering) = (index.saturating_add(1), true);
            for event in
                [V::call_start(index, call), V::input_delta(index, &call.call.arguments), V::stop(index)]
            {
                send(event, sink);
            }
        }
    }

    /// Ends the turn, and sends its calls.
    fn finish(&mut self, ending: &Ending, is_opened: bool, sink: &mut Sink) -> Stop {
        let mut calls = Vec::new();
        for open in self.open.values() {
            if let &Open { index: Some(index), call: Some(call) } = open {
                calls.extend(Self::close_call(call, index, ending.is_cut(), sink));
            }
        }
        let was_holding = sink.turns[0].text.is_holding();
        let conclusion = sink.conclude(0, ending);
        if !is_opened && !conclusion.calls.is_empty() {
            send(V::opening(sink), sink);
        }
        if self.text.is_none() && !is_blank(&conclusion.text) {
            self.enter_text(self.next_index, true, sink);
            if let Some(start) = V::text_start(self.next_index.saturating_sub(1)) {
                send(start, sink);
            }
        }
        self.leave_text(&conclusion.text, was_holding && !sink.turns[0].text.was_intact(), sink);
        calls.extend(conclusion.calls);
        if !calls.is_empty() {
            for index in std::mem::take(&mut self.open).values().filter_map(|open| open.index) {
                send(V::stop(index), sink);
            }
            self.send_calls(&calls, sink);
        }
        sink.begin_ending(Vec::new);
        *self.stop.insert(conclusion.stop)
    }

    /// Ends a turn that had no stop reason. Returns whether it ends in calls.
    fn finish_unstated(&mut self, ending: &Ending, sink: &mut Sink) -> bool {
        let is_opened = !sink.turns.is_empty();
        if !is_opened && matches!(ending, Ending::Reported(_)) {
            sink.add_turn();
        }
        if self.stop.is_some() || sink.turns.is_empty() || self.finish(ending, is_opened, sink) != Stop::Calls
        {
            return false;
        }
        send(V::ends_in_calls(self.output_tokens), sink);
        true
    }

    fn note_usage(&mut self, holder: Node) {
        self.output_tokens = holder.at(&["usage", "output_tokens"]).number().unwrap_or(self.output_tokens);
    }
}

impl<V: Vocabulary> Events for Blocks<V> {
    fn event(&mut self, frame: &Frame, node: Node, sink: &mut Sink) {
        let event = V::event(&V::name(&frame.name, node), node);
        if sink.turns.is_empty() && !matches!(event, Event::Other) {
            sink.add_turn();
        }
        match (event, self.stop) {
            _ if self.open.len() > MAX_OPEN => sink.fail_over_limit(MAX_OPEN, "open content blocks"),
            (Event::Start(Block::Text(text)), None) => self.read_text(frame, node, text, true, sink),
            (Event::Delta(Block::Text(text)), None) => self.read_text(frame, node, text, false, sink),
            (Event::Start(block), None) => self.read_other(frame, node, block, true, sink),
            (Event::Delta(block), None) => self.read_other(frame, node, block, false, sink),
            (Event::Stop { is_withdrawn }, None) => self.read_stop(frame, node, is_withdrawn, sink),
            (Event::Ending(holder), stop) => {
                self.note_usage(node);
                let stated = ending(holder.get(V::STOP_REASON));
                let stop = stop.or_else(|| Some(self.finish(stated.as_ref()?, true, sink)));
                if let (Some(stop), true) = (stop, stated.is_some_and(|stated| stated != Ending::Abnormal)) {
                    write_stop::<V>(stop, holder, sink.edits());
                }
                self.other(frame, sink);
            }
            (Event::Last, _) => {
                self.finish_unstated(&Ending::Answer, sink);
                self.other(frame, sink);
                sink.is_ended = true;
            }
            _ => {
                self.note_usage(node.get("message"));
                self.other(frame, sink);
            }
        }
    }

    fn other(&mut self, frame: &Frame, sink: &mut Sink) {
        match &mut self.text {
            Some(block) if block.waiting.as_ref().is_some_and(|waiting| !waiting.has_held) => {
                block.send(frame, false, false, sink);
            }
            _ if sink.has_failed() => {}
            _ => sink.send(frame),
        }
    }

    fn repeat(&mut self, frame: &Frame, is_emptied: bool, sink: &mut Sink) -> bool {
        self.send_text(frame, is_emptied, sink);
        self.text.as_ref().is_some_and(|block| block.waiting.is_some())
    }

    fn end(&mut self, ending: &Ending, sink: &mut Sink) {
        if self.finish_unstated(ending, sink) {
            if let Some(last) = V::last() {
                send(last, sink);
            }
            sink.close();
        }
    }

    fn write_error(&mut self, body: String, sink: &mut Sink) {
        sink.send_new(V::ERROR_EVENT, body);
    }
}
