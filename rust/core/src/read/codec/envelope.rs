//! JSON calls that carry their own name: `{"name": ..., "arguments": {...}}`, alone or in a list.
//!
//! Members are judged as they arrive, so JSON that is no call is given up on at its first foreign key.

use std::ops::Range;

use serde_json::Value;

use super::context::Context;
use crate::arguments::{Literal, Notation, Schema, Step, as_arguments, decode_json_string};
use crate::grammar::Member;
use crate::scan::{LOOKAHEAD, Stops, is_name_byte, skip_some_space, skip_space};
use crate::tools::Callee;

const MEMBERS: &[(&str, Member)] = &[
    ("name", Member::Name),
    ("arguments", Member::Arguments),
    ("parameters", Member::Arguments),
    ("args", Member::Arguments),
    ("input", Member::Arguments),
    ("tool_name", Member::Name),
    ("function", Member::Name),
    ("function_call", Member::Name),
    ("tool_call", Member::Name),
    ("type", Member::Neutral),
    ("id", Member::Neutral),
    ("call_id", Member::Neutral),
    ("tool_call_id", Member::Neutral),
    ("index", Member::Neutral),
];
/// The only key of an object around the list, as OpenAI's messages have it.
const LIST_KEY: &[u8] = b"tool_calls";
/// Qwen's XML head as a key without a value: `{"function=NAME", "arguments": ...}`.
const FUSED_NAME: &[u8] = b"function=";
/// What Granite calls when it means to call nothing.
const NO_CALL: &[u8] = b"no_function";

#[derive(Debug)]
enum Expect {
    Start,
    Item,
    Member,
    /// `None` is a foreign key's.
    Value(Option<Member>),
    MemberEnd,
    ItemEnd,
    WrapperEnd,
}

#[derive(Debug)]
pub struct Envelope {
    at: usize,
    expect: Expect,
    name_as_key: bool,
    pub is_list: bool,
    is_wrapped: bool,
    item: Item,
    value: Literal,
}

#[derive(Debug, Default)]
struct Item {
    callee: Option<Callee>,
    arguments: Option<Vec<u8>>,
    is_no_call: bool,
    /// Inside OpenAI's `"function": {...}`.
    is_nested: bool,
    /// Definitions use this key too, for a schema.
    has_parameters_key: bool,
    foreign_keys: Vec<Range<usize>>,
}

impl Envelope {
    pub fn new(at: usize, name_as_key: bool) -> Self {
        let value = Literal::new(Notation::Json, at);
        Self {
            at,
            expect: Expect::Start,
            name_as_key,
            is_list: false,
            is_wrapped: false,
            item: Item::default(),
            value,
        }
    }

    pub fn stops(&self) -> Option<Stops> {
        self.value.stops()
    }

    pub fn read(&mut self, text: &[u8], last: bool, context: &mut Context) -> Step {
        loop {
            if let Err(step) = self.step(text, last, context) {
                return step;
            }
        }
    }

    fn step(&mut self, text: &[u8], last: bool, context: &mut Context) -> Result<(), Step> {
        if let Expect::Value(member) = self.expect {
            let step = self.value.read(text, last, &Schema::default);
            if member == Some(Member::Arguments) {
                context.note(&self.value, step, last);
            }
            let Step::Done(end) = step else { return Err(step) };
            if member == Some(Member::Arguments) {
                self.item.arguments =
                    Some(as_arguments(self.value.take_json(text)).map_err(|step| step.at(end))?);
            }
            (self.at, self.expect) = (end, Expect::MemberEnd);
            return Ok(());
        }
        self.at = skip_space(text, self.at);
        self.expect = match (&self.expect, *text.get(self.at).ok_or(Step::More)?) {
            (Expect::Start, b'[') => {
                self.is_list = true;
                Expect::Item
            }
            (Expect::Start | Expect::Item, b'{') | (Expect::MemberEnd, b',') => Expect::Member,
            (Expect::ItemEnd, b']') if self.is_wrapped => Expect::WrapperEnd,
            (Expect::Item, b']') if self.is_wrapped => return Err(Step::Bad(self.at)),
            (Expect::Item | Expect::ItemEnd, b']') | (Expect::WrapperEnd, b'}') => {
                return Err(Step::Done(self.at + 1));
            }
            (Expect::ItemEnd, b',') => Expect::Item,
            (Expect::Member, b'"' | b'\'') => return self.member(text, context),
            (Expect::Member | Expect::MemberEnd, b'}') if self.item.is_nested => {
                self.item.is_nested = false;
                Expect::MemberEnd
            }
            (Expect::Member | Expect::MemberEnd, b'}') => {
                std::mem::take(&mut self.item).finish(text, self.at, context)?;
                if !self.is_list {
                    return Err(Step::Done(self.at + 1));
                }
                Expect::ItemEnd
            }
            _ => return Err(Step::Bad(self.at)),
        };
        self.at += 1;
        Ok(())
    }

    /// Reads a key and its colon, and the value too if that is the name.
    fn member(&mut self, text: &[u8], context: &mut Context) -> Result<(), Step> {
        let bad = Step::Bad(self.at);
        let row = context.row;
        let members =
            || row.members.iter().map(|(key, member)| (key.as_str(), *member)).chain(MEMBERS.iter().copied());
        let may_be_known = |key: &[u8]| {
            key.starts_with(FUSED_NAME)
                || FUSED_NAME.starts_with(key)
                || LIST_KEY.starts_with(key)
                || members().any(|(known, _)| known.as_bytes().starts_with(key))
        };
        let strict = context.is_strict();
        let key_range = short_string(text, self.at, |key| !strict || self.name_as_key || may_be_known(key))?;
        let key = &text[key_range.clone()];
        if let Some(name) = key.strip_prefix(FUSED_NAME) {
            self.item.name(name, context).ok_or(bad)?;
            (self.at, self.expect) = (key_range.end + 1, Expect::MemberEnd);
            return Ok(());
        }
        let colon = skip_some_space(text, key_range.end + 1);
        if *text.get(colon).ok_or(Step::More)? != b':' {
            return Err(bad);
        }
        let start = skip_some_space(text, colon + 1);
        let first = *text.get(start).ok_or(Step::More)?;
        let member = if self.name_as_key {
            self.item.name(key, context).ok_or(bad)?;
            Some(Member::Arguments)
        } else {
            members().find(|(known, _)| known.as_bytes() == key).map(|(_, member)| member)
        };
        match (member, first) {
            (None, b'[')
                if key == LIST_KEY && !self.is_list && text[..self.at].trim_ascii_end().ends_with(b"{") =>
            {
                (self.is_list, self.is_wrapped) = (true, true);
                (self.at, self.expect) = (start + 1, Expect::Item);
                return Ok(());
            }
            (Some(Member::Name), b'{')
                if matches!(key, b"function" | b"function_call" | b"tool_call") && !self.item.is_nested =>
            {
                self.item.is_nested = true;
                (self.at, self.expect) = (start + 1, Expect::Member);
                return Ok(());
            }
            (Some(Member::Name), b'"' | b'\'') => {
                let name = short_string(text, start, |name| !strict || !name.contains(&b' '))?;
                let (plain, quoted) = (&text[name.clone()], &text[start..=name.end]);
                let decoded = if plain.iter().all(|&byte| is_name_byte(byte)) {
                    None
                } else {
                    decode_json_string(quoted)
                };
                self.item.name(decoded.as_deref().unwrap_or(plain), context).ok_or(bad)?;
                (self.at, self.expect) = (name.end + 1, Expect::MemberEnd);
                return Ok(());
            }
            (Some(Member::Name), _) => return Err(bad),
            (Some(Member::Neutral), b'{' | b'[') if row.members.is_empty() => return Err(bad),
            (Some(Member::Arguments), _) if self.item.arguments.is_some() => return Err(bad),
            (Some(Member::Arguments), b'[') | (None, _) if strict => return Err(bad),
            (Some(Member::Arguments), _) => self.item.has_parameters_key = key == b"parameters",
            (None, _) => self.item.foreign_keys.push(key_range),
            (Some(Member::Neutral), _) => {}
        }
        (self.value, self.expect) = (Literal::new(Notation::Json, start), Expect::Value(member));
        Ok(())
    }
}

impl Item {
    fn name(&mut self, name: &[u8], context: &mut Context) -> Option<()> {
        let callee = context.resolve(name)?;
        self.is_no_call = name == NO_CALL && !matches!(callee, Callee::Declared(_));
        let head_agrees =
            context.callee.is_none_or(|head| context.tools.name_of(head) == context.tools.name_of(&callee));
        (self.callee.replace(callee).is_none() && head_agrees).then_some(())
    }

    fn finish(self, text: &[u8], end: usize, context: &mut Context) -> Result<(), Step> {
        let bad = Step::Bad(end);
        let callee = self.callee.or_else(|| context.callee.cloned()).ok_or(bad)?;
        let declares = |key: &[u8]| context.tools.schema_of(&callee).declares(key) == Some(true);
        let arguments = match self.arguments {
            _ if self.is_no_call => return Ok(()),
            // A parameter that slipped out of the arguments, or a definition rather than a call.
            Some(_) if self.foreign_keys.iter().any(|key| declares(&text[key.clone()])) => return Err(bad),
            Some(schema) if self.has_parameters_key && is_schema(&schema, declares) => {
                return Err(bad);
            }
            Some(arguments) => arguments,
            None if context.is_strict() || !self.foreign_keys.is_empty() => return Err(bad),
            None => b"{}".to_vec(),
        };
        context.push(&callee, arguments, end)
    }
}

/// The inside of the one-line string that opens at `at`. `may_fit` judges it, open or closed.
#[inline]
fn short_string(text: &[u8], at: usize, may_fit: impl Fn(&[u8]) -> bool) -> Result<Range<usize>, Step> {
    let inside = &text[at + 1..text.len().min(at + 1 + LOOKAHEAD)];
    match inside.iter().position(|&byte| byte == text[at] || byte == b'\n') {
        Some(length) if inside[length] != b'\n' && may_fit(&inside[..length]) => Ok(at + 1..at + 1 + length),
        None if inside.len() < LOOKAHEAD && may_fit(inside) => Err(Step::More),
        _ => Err(Step::Bad(at)),
    }
}

/// Whether these "arguments" are the schema of the arguments.
fn is_schema(json: &[u8], declares: impl Fn(&[u8]) -> bool) -> bool {
    let value =
        memchr::memmem::find(json, b"\"object\"").and_then(|_| serde_json::from_slice::<Value>(json).ok());
    let Some(Value::Object(members)) = value.filter(|value| value["type"] == "object") else { return false };
    match members.get("properties") {
        Some(properties) => properties.is_object() && !declares(b"properties"),
        None => members.len() == 1 && !declares(b"type"),
    }
}
