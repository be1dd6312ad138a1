//! Races the core crate against one Rust peer, which is told that the dialect is Kimi K2.
//!
//! Reads a job as JSON on stdin. Prints each side's answer and best time, ours first, for
//! `test_rust_crates.py` to check and report.

use std::error::Error;
use std::hint::black_box;
use std::io;
use std::time::{Duration, Instant};

use dynamo_parsers::{ToolCallConfig, ToolDefinition, try_tool_call_parse};
use futures::FutureExt;
use llm_hygiene_core::{Hygiene, Options, Shown, Tools, Turn};
use openai_protocol::common::Tool;
use serde::{Deserialize, Serialize};
use tool_parser::{KimiK2Parser, ToolParser};

const ROUND: Duration = Duration::from_millis(1);
const RACE: Duration = Duration::from_millis(500);
const MIN_ROUNDS: u32 = 5;

#[derive(Deserialize)]
struct Job {
    peer: Peer,
    tools: Vec<Tool>,
    streamed: bool,
    /// A whole text is one delta.
    deltas: Vec<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Peer {
    ToolParser,
    DynamoParsers,
}

/// Takes what a parser hands over. It copies only while the answer is checked, never on the clock.
#[derive(Default)]
struct Sink(Option<Answer>);

/// The pieces of text shown, and the pieces of calls: a name starts a call.
#[derive(Default, Serialize)]
struct Answer(Vec<String>, Vec<(Option<String>, String)>);

impl Sink {
    fn text(&mut self, text: &[u8]) {
        black_box(text);
        if let Some(Answer(shown, _)) = &mut self.0 {
            shown.push(String::from_utf8_lossy(text).into());
        }
    }

    fn call(&mut self, name: Option<&str>, arguments: &[u8]) {
        black_box((name, arguments));
        if let Some(Answer(_, calls)) = &mut self.0 {
            calls.push((name.map(Into::into), String::from_utf8_lossy(arguments).into()));
        }
    }

    fn turn(&mut self, turn: &Turn) {
        self.text(&turn.text);
        for call in &turn.calls {
            self.call(Some(&call.name), &call.arguments);
        }
    }
}

/// Parses the job's turn once.
type Side<'a> = Box<dyn FnMut(&mut Sink) + 'a>;

fn ours(job: &Job) -> Result<Side<'_>, Box<dyn Error>> {
    let tools = Tools::from_json(job.tools.iter().map(serde_json::to_vec).collect::<Result<Vec<_>, _>>()?)?;
    let hygiene = Hygiene::new(tools, Options::default());
    if !job.streamed {
        return Ok(Box::new(move |sink| sink.turn(&hygiene.clean(job.deltas[0].as_bytes()))));
    }
    Ok(Box::new(move |sink| {
        let mut stream = hygiene.stream();
        for delta in &job.deltas {
            match stream.feed(delta.as_bytes()) {
                Shown::Unchanged => sink.text(delta.as_bytes()),
                Shown::Changed(text) => sink.text(text),
            }
        }
        sink.turn(&stream.finish(false));
    }))
}

fn tool_parser(job: &Job) -> Side<'_> {
    // Built once, because it compiles its regular expressions.
    let mut parser = KimiK2Parser::new();
    if !job.streamed {
        return Box::new(move |sink| {
            let (text, calls) = ready(parser.parse_complete_with_tools(&job.deltas[0], &job.tools));
            sink.text(text.as_bytes());
            for call in &calls {
                sink.call(Some(&call.function.name), call.function.arguments.as_bytes());
            }
        });
    }
    Box::new(move |sink| {
        for delta in &job.deltas {
            let result = ready(parser.parse_incremental(delta, &job.tools));
            sink.text(result.normal_text.as_bytes());
            for call in &result.calls {
                sink.call(call.name.as_deref(), call.parameters.as_bytes());
            }
        }
        sink.text(parser.take_unstreamed_normal_text().as_bytes());
        parser.reset();
    })
}

fn dynamo_parsers(job: &Job) -> Side<'_> {
    let config = ToolCallConfig::kimi_k2();
    let define = |tool: &Tool| ToolDefinition {
        name: tool.function.name.clone(),
        parameters: Some(tool.function.parameters.clone()),
        strict: None,
    };
    let tools: Vec<_> = job.tools.iter().map(define).collect();
    Box::new(move |sink| {
        let (calls, text) = ready(try_tool_call_parse(&job.deltas[0], &config, Some(&tools)));
        sink.text(text.unwrap_or_default().as_bytes());
        for call in &calls {
            sink.call(Some(&call.function.name), call.function.arguments.as_bytes());
        }
    })
}

/// The peers' methods are async but never wait, so they are not charged for a runtime.
fn ready<T, E: std::fmt::Debug>(parsing: impl Future<Output = Result<T, E>>) -> T {
    parsing.now_or_never().expect("the peer waited").expect("the peer failed")
}

#[derive(Serialize)]
struct Contestant<'a> {
    #[serde(skip)]
    side: Side<'a>,
    #[serde(skip)]
    runs: u32,
    answer: Option<Answer>,
    ns: f64,
}

impl<'a> Contestant<'a> {
    fn new(mut side: Side<'a>) -> Self {
        side(&mut Sink::default());
        let mut sink = Sink(Some(Answer::default()));
        side(&mut sink);
        Self { side, runs: 1, answer: sink.0, ns: f64::INFINITY }
    }

    fn play_round(&mut self) {
        let started = Instant::now();
        for _ in 0..self.runs {
            (self.side)(&mut Sink::default());
        }
        let elapsed = started.elapsed();
        self.ns = self.ns.min(elapsed.as_secs_f64() * 1e9 / f64::from(self.runs));
        if elapsed < ROUND {
            self.runs *= 2;
        }
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let job: Job = serde_json::from_reader(io::stdin().lock())?;
    let peer = match job.peer {
        Peer::ToolParser => tool_parser(&job),
        Peer::DynamoParsers => dynamo_parsers(&job),
    };
    let mut contestants = [ours(&job)?, peer].map(Contestant::new);
    let (started, mut rounds) = (Instant::now(), 0);
    while rounds < MIN_ROUNDS || started.elapsed() < RACE {
        contestants.iter_mut().for_each(Contestant::play_round);
        rounds += 1;
    }
    Ok(serde_json::to_writer(io::stdout(), &contestants)?)
}
