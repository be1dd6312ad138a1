//! Chat chunks. Whatever is added goes out before the finish and usage chunks, since the SDK forgets
//! the usage when another chunk follows it.

use super::{Content, REASONING_FIELDS, TOOL_CALLS, add_reasoning, ending, groq, note_native, tool_calls};
use crate::api::{Api, Events, MAX_OPEN, Output, Sink};
use crate::json::{self, Edits, Object, quote};
use crate::policy::{Ending, Judge, Verdict, is_blank};
use crate::report::Failure;
use crate::request::Request;
use crate::shape::Repeatable;
use crate::sse::{self, Frame};

/// What new chunks copy from the upstream's.
const ENVELOPE_FIELDS: [&str; 5] = ["id", "created", "model", "system_fingerprint", "service_tier"];

type Members = Vec<(&'static str, String)>;

#[derive(Clone, Copy, PartialEq)]
enum State {
    Open,
    Finished,
    Rescued,
}

struct Choice {
    index: u64,
    judge: Judge,
    state: State,
}

impl Choice {
    /// Ends the turn, and adds what is left of it to `delta`.
    fn finish(&mut self, ending: Ending, delta: &mut Delta, sink: &mut Sink) {
        let (text, reasoning) = self.judge.end_passage(ending.is_cut());
        delta.text.extend(text);
        delta.reasoning.extend(reasoning);
        let calls = sink.record(self.judge.verdict(ending));
        self.state = if calls.is_empty() { State::Finished } else { State::Rescued };
        delta.calls = (!calls.is_empty()).then(|| tool_calls(&calls, true));
    }
}

/// What is to go out for one choice.
#[derive(Default)]
struct Delta {
    text: Vec<u8>,
    reasoning: Vec<u8>,
    calls: Option<String>,
}

impl Delta {
    fn is_payload(&self) -> bool {
        !is_blank(&self.text) || !is_blank(&self.reasoning)
    }
}

pub struct Chunks {
    request: Request,
    choices: Vec<Choice>,
    /// The position of the choice that was read last.
    current: usize,
    /// Whether its delta had a `reasoning_content`, if only a null one.
    has_reasoning_field: bool,
    envelope: Members,
    /// A usage chunk that came before its turn had ended.
    usage: Vec<u8>,
}

impl Chunks {
    pub fn new(request: Request) -> Self {
        Self {
            request,
            choices: Vec::new(),
            current: 0,
            has_reasoning_field: false,
            envelope: Vec::new(),
            usage: Vec::new(),
        }
    }

    fn read_choice<'a>(
        &mut self,
        choice: &Object<'a>,
        edits: &mut Edits<'a>,
        sink: &mut Sink,
    ) -> Option<Repeatable<'a>> {
        let index = choice.get("index").number().unwrap_or(0);
        self.current =
            self.choices.iter().position(|known| known.index == index).unwrap_or(self.choices.len());
        let is_first = self.current == self.choices.len();
        if self.current == MAX_OPEN {
            sink.output.fail_over_limit(MAX_OPEN, "choices");
            return None;
        } else if is_first {
            self.choices.push(Choice { index, judge: self.request.judge(), state: State::Open });
        }
        let known = &mut self.choices[self.current];
        let (fields, ending) = (choice.get("delta").object(), ending(choice.get("finish_reason")));
        self.has_reasoning_field = !fields.get("reasoning_content").0.is_empty();
        let content = Content::of(&fields);
        let text = content.texts().concat();
        let mut delta = Delta::default();
        let mut is_native = false;
        if known.state == State::Open {
            is_native = note_native(&fields, &content, &mut known.judge);
            delta.text = known.judge.show(&text);
            delta.reasoning = known.judge.take_reasoning();
            if let Some(ending) = ending {
                known.finish(ending, &mut delta, sink);
            } else if is_native && known.judge.has_native_calls() {
                delta.text.extend(known.judge.release_line_breaks());
            }
        } else {
            delta.text.clone_from(&text);
        }
        let state = known.state;
        if state == State::Rescued && ending.is_some() {
            edits.set(choice, "finish_reason", TOOL_CALLS.into());
        }

        // A chunk that opens the choice or holds native parts must stay first, so it takes the additions.
        let in_place = fields.node.is_filled() && (ending.is_none() || is_first || is_native);
        let is_changed = delta.text != text || !delta.reasoning.is_empty() || delta.calls.is_some();
        if sink.has_failed() || (is_changed && !in_place) {
            self.write_delta(index, delta, sink);
            delta = Delta::default();
        }
        if sink.has_failed() {
            return None;
        }
        sink.output.committed |= is_native
            || delta.is_payload()
            || content.has_other_parts
            || ["refusal", "audio"].iter().any(|field| fields.get(field).is_filled());
        if delta.text != text {
            content.write(&[delta.text], edits);
        }
        add_reasoning(&fields, &delta.reasoning, edits);
        if let Some(calls) = delta.calls {
            edits.set(&fields, "tool_calls", calls);
        }
        (state == State::Open).then(|| repeatable(&fields, is_native)).flatten()
    }

    fn write_delta(&self, index: u64, delta: Delta, sink: &mut Sink) {
        if sink.wants_last_text() {
            sink.output.committed |= delta.is_payload();
            let texts = [("reasoning_content", &delta.reasoning), ("content", &delta.text)];
            for (field, text) in texts.into_iter().filter(|(_, text)| !text.is_empty()) {
                self.write_chunk(index, &[(field, quote(text))], "null", sink.output);
            }
        }
        if let Some(calls) = delta.calls {
            self.write_chunk(index, &[("tool_calls", calls)], "null", sink.output);
        }
    }

    fn write_chunk(&self, index: u64, delta: &[(&str, String)], finish_reason: &str, output: &mut Output) {
        let delta = json::object(delta);
        let choices = format!(r#"[{{"index":{index},"delta":{delta},"finish_reason":{finish_reason}}}]"#);
        let mut members = self.envelope.clone();
        members.extend([("object", quote("chat.completion.chunk")), ("choices", choices)]);
        sse::write_event(None, &json::object(&members), &mut output.bytes);
    }

    /// Ends the choices that had no finish chunk.
    fn finish_all(&mut self, ending: Ending, sink: &mut Sink) {
        for position in 0..self.choices.len() {
            let choice = &mut self.choices[position];
            if choice.state != State::Open || sink.has_failed() {
                continue;
            }
            let mut delta = Delta::default();
            choice.finish(ending, &mut delta, sink);
            let (index, state) = (choice.index, choice.state);
            self.write_delta(index, delta, sink);
            if state == State::Rescued {
                self.write_chunk(index, &[], TOOL_CALLS, sink.output);
            }
        }
        sink.output.bytes.append(&mut self.usage);
        sink.output.ended = true;
    }

    /// Ends the stream with the calls of Groq's failed generation, in place of its error.
    fn write_rescue(&mut self, verdict: Verdict, sink: &mut Sink) {
        // The failed generation repeats whatever was streamed.
        let mut opening = if sink.output.committed { Vec::new() } else { groq::prose(&verdict.turn) };
        match self.choices.first_mut() {
            None => {
                self.envelope = groq::envelope(&self.request);
                opening.push(("role", quote("assistant")));
            }
            Some(choice) if sink.output.committed => {
                let (text, reasoning) = choice.judge.end_passage(true);
                self.write_delta(0, Delta { text, reasoning, calls: None }, sink);
            }
            Some(_) => {}
        }
        opening.push(("tool_calls", tool_calls(&sink.record(verdict), true)));
        self.write_chunk(0, &opening, "null", sink.output);
        self.write_chunk(0, &[], TOOL_CALLS, sink.output);
        sink.output.bytes.append(&mut self.usage);
        sse::write_event(None, "[DONE]", &mut sink.output.bytes);
        sink.output.close();
    }

    fn read_error(&mut self, frame: &Frame, event: &Object, sink: &mut Sink) {
        let has_no_calls = |choice: &Choice| choice.state == State::Open && !choice.judge.has_native_calls();
        if self.choices.len() <= 1
            && self.choices.iter().all(has_no_calls)
            && let Some(verdict) = groq::rescue(&self.request, event)
        {
            return self.write_rescue(verdict, sink);
        }
        self.finish_all(Ending::Stopped, sink);
        frame.write(None, &mut sink.output.bytes);
    }
}

fn repeatable<'a>(delta: &Object<'a>, is_native: bool) -> Option<Repeatable<'a>> {
    let content = delta.get("content");
    if content.is_filled() {
        return (!is_native).then_some(Repeatable::Text(content));
    }
    let arguments =
        || Some(delta.get("tool_calls").objects().first()?.get("function").object().get("arguments"));
    let reasoning = REASONING_FIELDS.iter().map(|field| delta.get(field)).find(|text| text.is_filled());
    reasoning.or_else(arguments).map(Repeatable::Opaque)
}

impl Events for Chunks {
    fn event<'a>(&mut self, frame: &Frame, event: &Object<'a>, sink: &mut Sink) -> Option<Repeatable<'a>> {
        if event.get("error").is_filled() {
            self.read_error(frame, event, sink);
            return None;
        }
        sink.output.bytes.append(&mut self.usage);
        let choices = event.get("choices").objects();
        if choices.is_empty() {
            let is_early =
                event.get("usage").is_filled() && self.choices.iter().any(|c| c.judge.is_holding());
            frame.write(None, if is_early { &mut self.usage } else { &mut sink.output.bytes });
            return None;
        }
        if self.envelope.is_empty() {
            let fields = ENVELOPE_FIELDS.into_iter().map(|field| (field, event.get(field).0));
            let scalars = fields.filter(|(_, value)| !value.is_empty() && !value.contains('\n'));
            self.envelope = scalars.map(|(field, value)| (field, value.to_owned())).collect();
        }
        let mut edits = Edits::of(event);
        let mut repeatable = None;
        for choice in &choices {
            repeatable = self.read_choice(choice, &mut edits, sink);
            if sink.has_failed() {
                return None;
            }
        }
        frame.write(edits.apply(), &mut sink.output.bytes);
        repeatable.filter(|_| choices.len() == 1)
    }

    fn other(&mut self, frame: &Frame, sink: &mut Sink) {
        if frame.data.starts_with("[DONE]") {
            self.finish_all(Ending::Complete, sink);
        }
        if !sink.has_failed() {
            frame.write(None, &mut sink.output.bytes);
        }
    }

    fn end(&mut self, sink: &mut Sink) {
        self.finish_all(Ending::Dropped, sink);
    }

    fn judge(&mut self) -> &mut Judge {
        &mut self.choices[self.current].judge
    }

    fn write_repeat(&mut self, [before, text, after]: [&[u8]; 3], output: &mut Output) {
        let reasoning = self.judge().take_reasoning();
        if reasoning.is_empty() {
            return output.write(&[before, text, after]);
        }
        output.committed |= !is_blank(&reasoning);
        if !self.has_reasoning_field {
            let reasoning = quote(reasoning);
            return output.write(&[before, text, br#","reasoning_content":"#, reasoning.as_bytes(), after]);
        }
        let frame = [before, text, after].concat();
        let frame = Frame::new(&frame);
        let event = Object::parse(&frame.data).unwrap_or_default();
        let mut edits = Edits::of(&event);
        for choice in event.get("choices").objects() {
            add_reasoning(&choice.get("delta").object(), &reasoning, &mut edits);
        }
        frame.write(edits.apply(), &mut output.bytes);
    }

    fn write_error(&mut self, failure: Failure, output: &mut Output) {
        sse::write_event(None, &Api::Chat.failure_body(failure), &mut output.bytes);
    }
}
