//! The engine and its codecs: streamed equals whole, every call is valid, and nothing vanishes unseen.

use std::sync::LazyLock;

use llm_hygiene_core::{
    Dialect, Dialects, Hygiene, Options, Outcome, Reasoning, Shown, Tool, Tools, Turn, most_held,
};

use crate::{SCHEMA, assert_is_call, spell, split};

static SETTINGS: LazyLock<[Hygiene; 8]> = LazyLock::new(|| {
    let tools: Tools = [Tool::new("get_weather".into(), Some(SCHEMA.into()))].into_iter().collect();
    let with = |options| Hygiene::new(tools.clone(), options);
    [
        with(Options::default()),
        with(Options { starts_in_reasoning: true, ..Options::default() }),
        with(Options { reasoning: Reasoning::Keep, role_labels: vec!["Me:".into()], ..Options::default() }),
        with(Options { max_call_bytes: 100, ..Options::default() }),
        with(Options { dialects: custom_dialects(), ..Options::default() }),
        Hygiene::new(Tools::default(), Options::default()),
        Hygiene::sanitizer(Options::default().role_labels),
        Hygiene::rescuer(tools.clone()),
    ]
});

fn custom_dialects() -> Dialects {
    let samples = [
        r#"«get_weather»{"city": "Oslo", "days": 2}«/»"#,
        "@@get_weather|city=Oslo|days=2@@",
        r#"Do get_weather(city="Oslo", days=2)"#,
    ];
    let dialect = |(index, sample)| Dialect::new(&format!("own-{index}"), sample).expect("a good sample");
    Dialects::new(samples.into_iter().enumerate().map(dialect).collect()).expect("good dialects")
}

/// A start and then a loop, long enough to outgrow every hold, under a small `max_call_bytes`.
pub fn loops(data: &[u8]) {
    let [seed, cut, data @ ..] = data else { return };
    let (start, unit) = data.split_at(usize::from(*cut) % (data.len() + 1));
    let (start, unit) = (spell(start), spell(unit));
    let repeats = (most_held(100) + 1000) / unit.len().max(1) + 1;
    check(&SETTINGS[3], &format!("{start}{}", unit.repeat(repeats)), *seed);
}

/// Any text is a sample, or is refused.
pub fn sample(data: &[u8]) {
    let text = spell(data);
    let parts: Vec<_> = text.splitn(4, '~').collect();
    if let [open, lead, assign, end] = parts[..] {
        let sample = format!("{open}get_weather{lead}city{assign}Oslo{lead}days{assign}2{end}");
        if let Ok(dialect) = Dialect::new("own", &sample) {
            let dialects = Dialects::new(vec![dialect]).expect("it was tried alone");
            let hygiene =
                Hygiene::new(SETTINGS[0].tools().clone(), Options { dialects, ..Options::default() });
            check(&hygiene, &format!("{text}\n{sample}{text}"), data[0]);
        }
    }
}

pub fn engine(data: &[u8]) {
    if let [setting, seed, data @ ..] = data {
        check(&SETTINGS[usize::from(*setting) % SETTINGS.len()], &spell(data), *seed);
    }
}

/// Prose around the input and markup at the end, so that the whole text is read from its last line on.
pub fn ending(data: &[u8]) {
    const ENDINGS: [&str; 4] = ["\n<function=get_weather>{}</function>", "<|im_end|>", "\n", ""];
    let [setting, seed, data @ ..] = data else { return };
    let text = spell(data)
        .replace('\0', "\nThe forecast is out, and it runs to Sunday.\n")
        .replace('\x01', &"far off ".repeat(300));
    // Long reasoning is passed over too.
    let thoughts = if seed % 2 == 1 { format!("<think>{}", "So it is. ".repeat(52)) } else { String::new() };
    let text = thoughts
        + &text.replace('\x02', "</think>")
        + ENDINGS[usize::from(*setting) / SETTINGS.len() % ENDINGS.len()];
    check(&SETTINGS[usize::from(*setting) % SETTINGS.len()], &text, *seed);
}

pub fn body(data: &[u8], head: &str, close: &str) {
    if let [seed, data @ ..] = data {
        check(&SETTINGS[0], &format!("{head}{}{close}", spell(data)), *seed);
    }
}

pub fn pairs(data: &[u8]) {
    body(data, "<|tool_call>call:get_weather{", "}<tool_call|>");
    body(data, "call:get_weather{", "}");
}

/// `serde_json` is the independent judge: what it accepts must pass byte for byte.
pub fn json(data: &[u8]) {
    let [seed, data @ ..] = data else { return };
    let arguments = format!("{{\"a\":{}}}", spell(data));
    let turn = check(&SETTINGS[0], &format!("<function=get_weather>{arguments}</function>"), *seed);
    // It drops a repeated key, which has two readings for us.
    let keeps_all =
        |value: serde_json::Value| value.to_string().matches(':').count() == arguments.matches(':').count();
    if serde_json::from_str(&arguments).is_ok_and(keeps_all) {
        assert_eq!(turn.calls[0].arguments, arguments.as_bytes());
    }
}

fn check(hygiene: &Hygiene, text: &str, seed: u8) -> Turn {
    let whole = hygiene.clean(text.as_bytes());
    let (mut stream, mut shown) = (hygiene.stream(), String::new());
    for delta in split(text, seed) {
        shown += match stream.feed(delta.as_bytes()) {
            Shown::Unchanged => delta,
            Shown::Changed(text) => str::from_utf8(text).expect("no character is split"),
        };
        assert!(stream.held() <= most_held(hygiene.options().max_call_bytes), "too much is held of {text:?}");
    }
    let mut streamed = stream.finish(false);
    streamed.text.splice(..0, shown.bytes());
    assert!(streamed == whole, "streamed differs from whole for {text:?}");

    for call in whole.calls.iter().chain(&whole.salvaged) {
        assert_is_call(&call.name, &call.arguments);
    }
    let parts = [&whole.text, &whole.reasoning].into_iter().chain(whole.removed.iter().map(|(_, text)| text));
    let kept: usize = parts.map(|part| visible(str::from_utf8(part).expect("no character is split"))).sum();
    if text.len() <= hygiene.options().max_call_bytes {
        assert_eq!(kept, visible(text), "text vanished from {text:?}");
    }
    if whole.removed.is_empty() && !hygiene.options().starts_in_reasoning {
        assert!(
            whole.outcome() == Outcome::Answer && whole.text == text.as_bytes(),
            "clean text changed: {text:?}"
        );
    }
    whole
}

fn visible(text: &str) -> usize {
    text.bytes().filter(|byte| !byte.is_ascii_whitespace()).count()
}
