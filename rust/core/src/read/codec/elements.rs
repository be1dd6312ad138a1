//! Arguments as nested elements. A token stands before every tag, so text never needs judging: the reader
//! finds the call's closer, then parses once.

use std::collections::HashMap;

use memchr::memmem;

use super::context::Context;
use crate::arguments::{MAX_DEPTH, Schema, Step, Types, push_json_string, push_typed};
use crate::grammar::Match;
use crate::read::attempt::Reach;
use crate::scan::is_blank;

#[derive(Debug)]
pub struct ElementReader {
    start: usize,
    at: usize,
}

#[derive(Default)]
struct Element<'t> {
    name: &'t [u8],
    text: &'t [u8],
    children: Vec<Element<'t>>,
}

impl ElementReader {
    pub fn new(at: usize) -> Self {
        Self { start: at, at }
    }

    pub fn read(&mut self, prefix: &[u8], text: &[u8], last: bool, context: &mut Context) -> Step {
        context.reach(Reach::Arguments);
        loop {
            let Some(offset) = memchr::memchr(prefix[0], &text[self.at..]) else {
                self.at = text.len();
                return Step::More;
            };
            self.at += offset;
            match context.grammar.markers.find(text, self.at, last) {
                Match::Yes(marker) if marker.roles.closes() & context.row.bit != 0 => break,
                Match::Partial => return Step::More,
                _ => self.at += 1,
            }
        }
        let mut json = Vec::new();
        let root = parse(&text[self.start..self.at], prefix);
        match root.and_then(|root| root.push_object(&mut json, &context.schema())) {
            Ok(()) => context.finish(json, self.at),
            Err(step) => step.at(self.at),
        }
    }
}

fn parse<'t>(body: &'t [u8], prefix: &[u8]) -> Result<Element<'t>, Step> {
    let bad = Step::Bad(0);
    let (mut current, mut parents) = (Element::default(), Vec::new());
    let mut starts = memmem::find_iter(body, prefix).peekable();
    while let Some(start) = starts.next() {
        let piece = &body[start + prefix.len()..starts.peek().copied().unwrap_or(body.len())];
        let (tag, text) = piece.split_at(memchr::memchr(b'>', piece).ok_or(bad)? + 1);
        match tag {
            [b'<', b'/', name @ .., b'>'] if name == current.name && is_blank(text) => {
                let child = std::mem::replace(&mut current, parents.pop().ok_or(bad)?);
                current.children.push(child);
            }
            [b'<', b'/', ..] => return Err(bad),
            _ if parents.len() == MAX_DEPTH => return Err(Step::TooDeep(0)),
            [b'<', name @ .., b'>'] if is_blank(current.text) => {
                parents.push(std::mem::replace(&mut current, Element { name, text, children: Vec::new() }));
            }
            _ => return Err(bad),
        }
    }
    if parents.is_empty() { Ok(current) } else { Err(bad) }
}

impl Element<'_> {
    fn holds_items(&self, schema: &Schema) -> bool {
        !self.children.is_empty()
            && self.children.iter().all(|child| child.name == b"item")
            && schema.types() != Types::OBJECT
    }

    fn push_value(&self, json: &mut Vec<u8>, schema: &Schema) -> Result<(), Step> {
        let types = schema.types();
        let is_empty = self.children.is_empty() && is_blank(self.text) && !types.allows(Types::STRING);
        if self.holds_items(schema) || is_empty && types.allows(Types::ARRAY) {
            push_list(json, self.children.iter(), schema)
        } else if !self.children.is_empty() || is_empty && types.allows(Types::OBJECT) {
            self.push_object(json, schema)
        } else {
            push_typed(json, self.text, types)
        }
    }

    fn push_object(&self, json: &mut Vec<u8>, schema: &Schema) -> Result<(), Step> {
        let mut namesakes = HashMap::<_, Vec<_>>::new();
        for child in &self.children {
            namesakes.entry(child.name).or_default().push(child);
        }
        json.push(b'{');
        for (index, group) in
            self.children.iter().filter_map(|child| namesakes.remove(child.name)).enumerate()
        {
            json.extend_from_slice(if index == 0 { b"" } else { b", " });
            push_json_string(json, group[0].name);
            json.extend(b": ");
            let schema = schema.property(group[0].name);
            match group[..] {
                [only] if !only.is_lone_item(&schema) => only.push_value(json, &schema)?,
                _ => push_list(json, group.into_iter(), &schema)?,
            }
        }
        json.push(b'}');
        Ok(())
    }

    /// Whether this is a list written as a repeated tag that occurs once.
    fn is_lone_item(&self, schema: &Schema) -> bool {
        let is_whole_value =
            self.children.is_empty() && matches!(self.text.trim_ascii(), [] | [b'[', ..] | b"null");
        let types = schema.types();
        let may_stand_alone =
            types.allows(if self.children.is_empty() { Types::STRING } else { Types::OBJECT });
        types.allows(Types::ARRAY) && !may_stand_alone && !is_whole_value && !self.holds_items(schema)
    }
}

fn push_list<'t>(
    json: &mut Vec<u8>,
    items: impl Iterator<Item = &'t Element<'t>>,
    list: &Schema,
) -> Result<(), Step> {
    let schema = list.items();
    json.push(b'[');
    for (index, item) in items.enumerate() {
        json.extend_from_slice(if index == 0 { b"" } else { b", " });
        item.push_value(json, &schema)?;
    }
    json.push(b']');
    Ok(())
}
