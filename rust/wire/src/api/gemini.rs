//! Gemini's `generateContent`. Each candidate is a turn. An event of a stream is a response that holds the new
//! parts, and calls come whole: `{"functionCall": {"name": "ping", "args": {}}}`.
//!
//! A part with a `thoughtSignature` is never dropped or merged. Any other part that cleaning leaves empty is
//! dropped, and so is an event with no parts left, since the SDK would leave the whole turn out of its history.

use super::{Adapter, Events};
use crate::driver::{Ending, Stop};
use crate::framing::{DONE, Frame};
use crate::json::{self, Node, quote};
use crate::request::{Choice, Offer};
use crate::shape::{Lane, Watch};
use crate::sink::{Conclusion, MAX_OPEN, NewCall, Sink};

/// What Google documents for a call that the model did not sign. Gemini 3 refuses a history without it.
pub const UNSIGNED: &str = "skip_thought_signature_validator";

pub struct Gemini;

/// A request may spell its fields either way.
fn field<'a>(object: Node<'a>, camel_case: &str, snake_case: &str) -> Node<'a> {
    object.get(camel_case).or(object.get(snake_case))
}

impl Adapter for Gemini {
    fn offer<'a>(&self, request: Node<'a>) -> Offer<'a> {
        let config = field(request, "toolConfig", "tool_config");
        let config = field(config, "functionCallingConfig", "function_calling_config");
        let allowed = field(config, "allowedFunctionNames", "allowed_function_names");
        let choice = match config.get("mode").name() {
            mode if mode.eq_ignore_ascii_case("none") => Choice::Among(Vec::new()),
            _ if allowed.is_filled() => {
                Choice::Among(allowed.items().map(|name| name.name().into()).collect())
            }
            _ => Choice::Any,
        };
        let declarations = |tool| field(tool, "functionDeclarations", "function_declarations");
        let (declared, others): (Vec<_>, Vec<_>) =
            request.get("tools").items().partition(|&it| declarations(it).exists());
        let generation = field(request, "generationConfig", "generation_config");
        Offer {
            tools: declared.into_iter().map(|tool| (tool, None)).collect(),
            // Computer use makes calls that nobody declared.
            has_unseen_tools: field(request, "cachedContent", "cached_content").is_filled()
                || others.into_iter().any(|tool| field(tool, "computerUse", "computer_use").exists()),
            choice,
            wants_json: field(generation, "responseMimeType", "response_mime_type").name().contains("json"),
            ..Offer::default()
        }
    }

    fn history_key(&self) -> &'static str {
        "contents"
    }

    fn tool_results<'a>(&self, message: Node<'a>) -> Vec<Node<'a>> {
        let results =
            message.get("parts").items().map(|part| field(part, "functionResponse", "function_response"));
        results.filter(|result| result.exists()).map(|result| result.get("response")).collect()
    }

    fn message(&self, is_user: bool, text: &str) -> String {
        format!(r#"{{"role":"{}","parts":[{{"text":{text}}}]}}"#, if is_user { "user" } else { "model" })
    }

    fn has_one_text(&self) -> bool {
        true
    }

    fn clean(&self, response: Node, sink: &mut Sink) {
        Candidates::default().read(response, sink);
    }

    fn events(&self) -> Box<dyn Events> {
        Box::<Candidates>::default()
    }

    fn error_body(&self, status: u16, _: &str, message: &str) -> String {
        let kind = if status < 500 { "INVALID_ARGUMENT" } else { "INTERNAL" };
        format!(r#"{{"error":{{"code":{status},"message":{},"status":"{kind}"}}}}"#, quote(message))
    }
}

/// `None` while the turn goes on.
fn ending(candidate: Node) -> Option<Ending> {
    Some(match &*candidate.get("finishReason").name() {
        "" | "FINISH_REASON_UNSPECIFIED" => return None,
        "STOP" => Ending::Normal,
        "MALFORMED_FUNCTION_CALL" => Ending::Reported(reported_call(&candidate.get("finishMessage").text())),
        "UNEXPECTED_TOOL_CALL" | "MALFORMED_RESPONSE" => Ending::Reported(Vec::new()),
        _ => Ending::Abnormal,
    })
}

/// The call in `Malformed function call: print(default_api.f(x='y'))`, with the markers that Gemini took off.
fn reported_call(message: &[u8]) -> Vec<u8> {
    match message.strip_prefix(b"Malformed function call:").unwrap_or_default().trim_ascii() {
        call if call.starts_with(b"call:") => [b"<|tool_call>", call, b"<tool_call|>"].concat(),
        call if call.starts_with(b"print(") || call.starts_with(b"default_api.") => {
            [b"```tool_code\n", call, b"\n```"].concat()
        }
        other if other.starts_with(b"Failed to parse") => Vec::new(),
        other => other.to_vec(),
    }
}

/// A candidate's position here is that of its turn.
#[derive(Default)]
struct Candidates(Vec<Candidate>);

struct Candidate {
    index: u64,
    /// Whether the call whose arguments Vertex is streaming goes out. `None` between calls.
    keeps_partial_call: Option<bool>,
}

/// What becomes of a candidate's parts.
#[derive(Default)]
struct Parts {
    /// The event has one part, and nothing else to say.
    is_only_part: bool,
    /// Where each dropped one starts, in order.
    dropped: Vec<usize>,
    kept: usize,
    /// Where each unsigned text part starts, and what is shown of them.
    texts: Vec<usize>,
    shown: Vec<u8>,
}

impl Candidates {
    /// Returns whether the response still has anything to say.
    fn read(&mut self, response: Node, sink: &mut Sink) -> bool {
        let mut is_emptied = response.get("candidates").is_filled();
        let is_only = response.get("candidates").items().count() == 1;
        for candidate in response.get("candidates").items() {
            let index = candidate.get("index").number().unwrap_or(0);
            let known = self.0.iter().position(|known| known.index == index).filter(|_| !sink.is_whole);
            if known.is_none() && self.0.len() == MAX_OPEN {
                sink.fail_over_limit(MAX_OPEN, "choices");
            }
            if sink.has_failed() {
                break;
            }
            let turn = known.unwrap_or_else(|| {
                self.0.push(Candidate { index, keeps_partial_call: None });
                sink.add_turn()
            });
            is_emptied &= self.read_candidate(candidate, is_only, turn, sink);
        }
        !is_emptied
    }

    /// Returns whether nothing is left of it.
    fn read_candidate(&mut self, candidate: Node, is_only: bool, turn: usize, sink: &mut Sink) -> bool {
        let stated = ending(candidate).or(sink.is_whole.then_some(Ending::Normal));
        let ending = stated.filter(|_| !sink.turns[turn].is_concluded);
        let (content, mut found) = (candidate.get("content"), Parts::default());
        let parts: Vec<_> = content.get("parts").items().collect();
        let has_more =
            ["groundingMetadata", "citationMetadata"].iter().any(|key| candidate.get(key).exists());
        found.is_only_part = is_only && parts.len() == 1 && !has_more;
        let texts = parts.iter().filter(|&&part| is_text(part)).count();
        let mut runs = parts.chunk_by(|&a, &b| is_text(a) && is_text(b)).peekable();
        while let Some(run) = runs.next() {
            if !is_text(run[0]) {
                self.read_other(run[0], ending.as_ref().is_some_and(Ending::is_cut), turn, &mut found, sink);
                continue;
            }
            let ends = if runs.peek().is_some() { Some(false) } else { ending.as_ref().map(Ending::is_cut) };
            read_texts(run, ends, run.len() == texts, turn, &mut found, sink);
        }
        let mut added = Vec::new();
        if let Some(ending) = &ending {
            let conclusion = sink.conclude(turn, ending);
            if sink.is_dead && !sink.is_whole {
                // This event is part of the ending, which may never go out.
                let text = [found.shown, conclusion.text].concat();
                if sink.wants_last_text() {
                    self.send(turn, &Conclusion { text, ..Conclusion::default() }, sink);
                }
                found.kept -= found.texts.len();
                found.dropped.extend(found.texts);
                found.dropped.sort_unstable();
            } else {
                added = new_parts(&conclusion.text, &conclusion.calls, true);
            }
            if conclusion.stop == Stop::Calls && ending.is_cut() {
                sink.edits().set(candidate, "finishReason", r#""STOP""#);
                sink.edits().remove(candidate, |member| member.has_key("finishMessage"));
            }
            if added.is_empty() && found.kept == 0 && !found.dropped.is_empty() {
                added.push(r#"{"text":""}"#.into());
            }
            sink.begin_ending(Vec::new);
        }
        sink.edits()
            .remove(content.get("parts"), |part| found.dropped.binary_search(&part.range().start).is_ok());
        if !added.is_empty() && content.is_filled() {
            sink.edits().push(content, "parts", &added.join(","));
        } else if !added.is_empty() {
            sink.edits().set(
                candidate,
                "content",
                &format!(r#"{{"role":"model","parts":[{}]}}"#, added.join(",")),
            );
        }
        sink.pattern.is_unique |= !found.is_only_part;
        ending.is_none() && found.kept == 0 && !found.dropped.is_empty() && !has_more
    }

    fn read_other(&mut self, part: Node, is_cut: bool, turn: usize, found: &mut Parts, sink: &mut Sink) {
        let rest = sink.turns[turn].text.end_run(false);
        self.send(turn, &Conclusion { text: rest, ..Conclusion::default() }, sink);
        let call = part.get("functionCall");
        let (mut is_kept, keeps_partial_call) = (true, &mut self.0[turn].keeps_partial_call);
        if part.get("thought").is_true() {
            sink.reason(turn, part.get("text"));
        } else if keeps_partial_call.is_some() || call.get("willContinue").is_true() {
            is_kept = keeps_partial_call.unwrap_or_else(|| sink.open_call(turn, call, false).is_some());
            *keeps_partial_call = (!call.exists() || call.get("willContinue").is_true()).then_some(is_kept);
        } else if call.is_object() {
            let further = sink.whole_call(turn, call, "args", is_cut);
            is_kept = further.is_some();
            let further = new_parts(b"", &further.unwrap_or_default(), false);
            if !further.is_empty() {
                sink.edits().insert_after(part.range().end, &further.join(","));
            }
        } else {
            sink.turns[turn].has_other_content |= !is_signed(part);
        }
        if !is_kept && is_signed(part) {
            let signature = part.get("thoughtSignature").json();
            sink.edits().replace(part, &format!(r#"{{"text":"","thoughtSignature":{signature}}}"#));
        } else if !is_kept {
            return found.dropped.push(part.range().start);
        }
        found.kept += 1;
    }

    /// Sends text and calls in an event of their own. Calls end the turn.
    fn send(&self, turn: usize, conclusion: &Conclusion, sink: &mut Sink) {
        let parts = new_parts(&conclusion.text, &conclusion.calls, true).join(",");
        let reason = if conclusion.calls.is_empty() { "" } else { r#","finishReason":"STOP""# };
        if !parts.is_empty() {
            let (content, index) = (format!(r#"{{"role":"model","parts":[{parts}]}}"#), self.0[turn].index);
            sink.send_new(
                "",
                format!(r#"{{"candidates":[{{"content":{content},"index":{index}{reason}}}]}}"#),
            );
        }
    }
}

fn is_text(part: Node) -> bool {
    part.get("text").is_string() && !part.get("thought").is_true()
}

fn is_signed(part: Node) -> bool {
    part.get("thoughtSignature").is_filled()
}

/// `ends` says whether the run is cut off, if it ends with these parts.
fn read_texts(
    run: &[Node],
    ends: Option<bool>,
    is_all: bool,
    turn: usize,
    found: &mut Parts,
    sink: &mut Sink,
) {
    let written: Vec<_> = run.iter().map(|part| part.get("text").text()).collect();
    let (is_whole, may_delay) = (sink.is_whole, found.is_only_part && ends.is_none());
    let text = &mut sink.turns[turn].text;
    let shown = if is_whole {
        text.clean_run(&written, ends == Some(true), is_all)
    } else {
        let mut shown: Vec<_> = written.iter().map(|written| text.show(written)).collect();
        shown[run.len() - 1].extend(ends.map(|is_cut| text.end_run(is_cut)).unwrap_or_default());
        Some(shown)
    };
    for (position, &part) in run.iter().enumerate() {
        match shown.as_ref().map(|shown| &shown[position]).filter(|&shown| **shown != *written[position]) {
            Some(shown)
                if shown.is_empty()
                    && may_delay
                    && !is_signed(part)
                    && sink.delay(turn, part.get("text")) =>
            {
                found.kept += 1;
            }
            Some(shown) if shown.is_empty() && !is_signed(part) => found.dropped.push(part.range().start),
            changed => {
                if let Some(shown) = changed {
                    sink.edits().replace_text(part.get("text"), shown);
                }
                found.kept += 1;
                if !is_signed(part) && !is_whole {
                    found.texts.push(part.range().start);
                    found.shown.extend(changed.map_or(&*written[position], Vec::as_slice));
                }
            }
        }
        sink.pattern.is_unique |= is_signed(part);
        sink.pattern.watch = Watch::Changed;
        sink.repeats(part.get("text"), Lane::Text(turn));
    }
}

/// Gemini's ids are optional, and Vertex has refused them, so a call gets one only if the user makes it.
fn new_parts(text: &[u8], calls: &[NewCall], opens_calls: bool) -> Vec<String> {
    let text = (!text.is_empty()).then(|| json::object(&[("text", quote(text))]));
    let calls = calls.iter().enumerate().map(|(position, new)| {
        let mut call = vec![("name", new.name.clone()), ("args", new.arguments_object())];
        call.extend(new.chosen_id.clone().map(|id| ("id", id)));
        let mut part = vec![("functionCall", json::object(&call))];
        part.extend((opens_calls && position == 0).then(|| ("thoughtSignature", quote(UNSIGNED))));
        json::object(&part)
    });
    text.into_iter().chain(calls).collect()
}

impl Events for Candidates {
    fn event(&mut self, frame: &Frame, event: Node, sink: &mut Sink) {
        if self.read(event, sink) && !sink.has_failed() {
            sink.send(frame);
        }
    }

    fn repeat(&mut self, frame: &Frame, is_emptied: bool, sink: &mut Sink) -> bool {
        if is_emptied {
            sink.changes.clear();
        } else {
            sink.send(frame);
        }
        true
    }

    fn end(&mut self, ending: &Ending, sink: &mut Sink) {
        for turn in 0..self.0.len() {
            if !sink.has_failed() && (!sink.turns[turn].is_concluded || sink.turns[turn].text.is_holding()) {
                let conclusion =
                    sink.conclude(turn, if *ending == Ending::Answer { &Ending::Dropped } else { ending });
                self.send(turn, &conclusion, sink);
                sink.begin_ending(Vec::new);
            }
        }
    }

    fn write_error(&mut self, body: String, sink: &mut Sink) {
        sink.send_new("", body);
        if sink.outbox.is_array() {
            sink.send_new("", DONE);
        }
    }
}
