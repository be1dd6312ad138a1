//! Ollama's `/api/chat`. A whole response is a stream of one line, and calls come whole:
//! `{"message": {"content": "", "tool_calls": [{"function": {"name": "ping", "arguments": {}}}]}, "done": true}`

use super::{Adapter, Events, chat};
use crate::driver::Ending;
use crate::framing::{Frame, Framing};
use crate::json::{self, Node, quote};
use crate::request::Offer;
use crate::shape::Lane;
use crate::sink::{Conclusion, NewCall, Sink};

pub struct Ollama;

impl Adapter for Ollama {
    fn offer<'a>(&self, request: Node<'a>) -> Offer<'a> {
        let tools = request.get("tools").items().map(|tool| (tool, None)).collect();
        Offer { tools, wants_json: request.get("format").is_filled(), ..Offer::default() }
    }

    fn tool_results<'a>(&self, message: Node<'a>) -> Vec<Node<'a>> {
        chat::tool_results(message)
    }

    fn reasoning_field(&self) -> Option<&'static str> {
        Some("thinking")
    }

    fn has_one_text(&self) -> bool {
        true
    }

    fn framing(&self) -> Framing {
        Framing::Lines
    }

    fn clean(&self, response: Node, sink: &mut Sink) {
        Lines::default().read(response, sink);
    }

    fn response_for(&self, rescued: &Conclusion, sink: &mut Sink) -> Option<String> {
        Some(Lines::default().line(rescued, true, sink))
    }

    fn events(&self) -> Box<dyn Events> {
        Box::<Lines>::default()
    }

    fn error_body(&self, _: u16, _: &str, message: &str) -> String {
        json::object(&[("error", quote(message))])
    }
}

#[derive(Default)]
struct Lines {
    /// What new lines copy from the upstream's.
    envelope: Vec<(&'static str, String)>,
    next_index: u64,
}

impl Lines {
    fn read(&mut self, line: Node, sink: &mut Sink) {
        let (message, reason) = (line.get("message"), line.get("done_reason").name());
        if sink.turns.is_empty() {
            if !message.is_object() || matches!(&*reason, "load" | "unload") {
                return;
            }
            sink.add_turn();
            let fields = ["model", "created_at"].map(|key| (key, line.get(key)));
            self.envelope =
                fields.iter().filter(|(_, it)| it.exists()).map(|(key, it)| (*key, it.json())).collect();
        }
        let ending = if matches!(&*reason, "stop" | "") { Ending::Normal } else { Ending::Abnormal };
        let is_done = line.get("done").is_true() || sink.is_whole;
        let (content, calls) = (message.get("content"), message.get("tool_calls"));
        if message.get("thinking").is_filled() {
            sink.reason(0, message.get("thinking"));
        }
        let (written, is_whole) = (content.text(), sink.is_whole);
        let text = &mut sink.turns[0].text;
        let mut shown = if is_whole {
            text.clean_run(&[&written], ending.is_cut(), true).map(|shown| shown.concat())
        } else {
            text.feed(&written).map(<[u8]>::to_vec)
        };
        if calls.is_filled() {
            let rest = text.end_run(false);
            if !rest.is_empty() {
                shown.get_or_insert_with(|| written.to_vec()).extend(rest);
            }
            self.read_calls(message, ending.is_cut(), sink);
        } else if content.is_filled() {
            shown = shown.filter(|shown| !shown.is_empty() || is_done || !sink.delay(0, content));
            sink.repeats(content, Lane::Text(0));
        }
        let mut thoughts = Vec::new();
        if is_done {
            let mut conclusion = sink.conclude(0, &ending);
            let is_apart = !conclusion.text.is_empty() || !conclusion.calls.is_empty() || sink.is_dead;
            if is_apart && !is_whole {
                // Some clients read only the counts of the last line.
                let own = shown.replace(Vec::new()).unwrap_or_else(|| written.to_vec());
                conclusion.text.splice(..0, own.into_iter().filter(|_| sink.wants_last_text()));
                self.send(&conclusion, sink);
            } else {
                if !conclusion.calls.is_empty() {
                    let calls = self.new_calls(&conclusion.calls);
                    sink.edits().push(message, "tool_calls", &calls);
                }
                thoughts = conclusion.thoughts;
            }
            sink.begin_ending(Vec::new);
            sink.is_ended = true;
        } else {
            thoughts = sink.take_thoughts(0);
        }
        if let Some(shown) = shown.filter(|shown| *shown != *written) {
            sink.edits().set(message, "content", &quote(shown));
        }
        sink.add_thoughts(0, message, &thoughts);
    }

    fn read_calls(&mut self, message: Node, is_cut: bool, sink: &mut Sink) {
        let (calls, mut withheld) = (message.get("tool_calls"), 0);
        for entry in calls.items() {
            let function = entry.get("function");
            let Some(further) = sink.whole_call(0, function, "arguments", is_cut) else {
                withheld += 1;
                continue;
            };
            self.next_index += 1;
            if !further.is_empty() {
                let further = self.new_calls(&further);
                sink.edits().insert_after(entry.range().end, &further);
            }
        }
        if withheld == calls.items().count() {
            sink.edits().remove(message, |member| member.has_key("tool_calls"));
        }
    }

    fn new_calls(&mut self, calls: &[NewCall]) -> String {
        let entries = calls.iter().map(|call| {
            let (id, name, arguments, index) =
                (call.id(), &call.name, call.arguments_object(), self.next_index);
            self.next_index += 1;
            format!(r#"{{"id":{id},"function":{{"index":{index},"name":{name},"arguments":{arguments}}}}}"#)
        });
        entries.collect::<Vec<_>>().join(",")
    }

    fn line(
        &mut self,
        Conclusion { text, thoughts, calls, .. }: &Conclusion,
        is_done: bool,
        sink: &Sink,
    ) -> String {
        let mut message = vec![("role", quote("assistant")), ("content", quote(text))];
        if !thoughts.is_empty() {
            message.push(("thinking", quote(thoughts)));
        }
        if !calls.is_empty() {
            message.push(("tool_calls", format!("[{}]", self.new_calls(calls))));
        }
        let mut members = self.envelope.clone();
        if members.is_empty() {
            members.push(("model", quote(&sink.request.model)));
        }
        members.extend([("message", json::object(&message)), ("done", is_done.to_string())]);
        members.extend(is_done.then(|| ("done_reason", quote("stop"))));
        json::object(&members)
    }

    fn send(&mut self, conclusion: &Conclusion, sink: &mut Sink) {
        if !(conclusion.text.is_empty() && conclusion.thoughts.is_empty() && conclusion.calls.is_empty()) {
            let line = self.line(conclusion, false, sink);
            sink.send_new("", line);
        }
    }
}

impl Events for Lines {
    fn event(&mut self, frame: &Frame, event: Node, sink: &mut Sink) {
        self.read(event, sink);
        if !sink.has_failed() {
            sink.send(frame);
        }
    }

    fn end(&mut self, ending: &Ending, sink: &mut Sink) {
        if sink.turns.is_empty() && matches!(ending, Ending::Reported(_)) {
            sink.add_turn();
        }
        if sink.turns.is_empty() {
            return;
        }
        let conclusion = sink.conclude(0, ending);
        self.send(&conclusion, sink);
        sink.begin_ending(Vec::new);
        if !conclusion.calls.is_empty() {
            let last = self.line(&Conclusion::default(), true, sink);
            sink.send_new("", last);
            sink.close();
        }
    }
}
