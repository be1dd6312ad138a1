//! Holds valid JSON against a schema, incrementally: finds keys with two values, gives stringified values their
//! type, and unwraps wrapped arguments. All else keeps its bytes.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;

use super::equality::is_same;
use super::keys::{self, WRAPPERS};
use super::objects::as_arguments;
use super::repairs::Repairs;
use super::rewrite::Rewrite;
use super::schema::{Schema, ShapeId};
use super::step::{MAX_DEPTH, Step};
use super::strings::{closing_quote, decode_json_string, push_json_string};
use super::typing::exact_json;
use crate::scan::skip_space;

/// Up to this many members, comparing a key with each is faster than hashing it.
const FEW_MEMBERS: usize = 16;

/// The finished JSON object of a text call, held against its tool's `schema`.
pub fn conform(json: Vec<u8>, schema: &Schema) -> Result<Vec<u8>, Step> {
    let mut conformer = Conformer::new(Subject::Arguments, 0);
    match conformer.read_all(&json, Target { schema: *schema, native_tool: None })? {
        Cow::Owned(changed) => Ok(changed),
        Cow::Borrowed(_) => Ok(json),
    }
}

/// What the JSON is held against.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub schema: Schema<'a>,
    /// The tool's name, if a server's parser wrote the keys and may have left markup on them.
    pub native_tool: Option<&'a [u8]>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Subject {
    Arguments,
    /// What a wrapper held.
    Unwrapped,
    /// What a string held.
    Value,
}

/// How the outermost keys compare with the schema's.
#[derive(Debug, Clone, Copy, Default)]
pub struct Coverage {
    pub lacks_required: bool,
    pub has_undeclared: bool,
}

impl Coverage {
    pub fn is_exact(self) -> bool {
        !self.lacks_required && !self.has_undeclared
    }
}

#[derive(Debug)]
pub struct Conformer {
    subject: Subject,
    depth_outside: usize,
    at: usize,
    rewrite: Rewrite,
    /// The opening quote of the string that the cursor is in.
    string: Option<usize>,
    open: Vec<Container>,
    /// The members of all open objects.
    members: Vec<Member>,
    /// The opening quote of the only key so far, if that is a wrapper.
    wrapper: Option<usize>,
    pub repairs: Repairs,
    pub coverage: Coverage,
}

#[derive(Debug)]
struct Container {
    shape: ShapeId,
    /// The shape of the value at the cursor; `None` where a key is due.
    value: Option<ShapeId>,
    kind: Kind,
}

#[derive(Debug)]
enum Kind {
    List { index: usize },
    Object { first_member: usize, latest_by_key: Option<HashMap<Vec<u8>, usize>> },
}

#[derive(Debug)]
struct Member {
    key: Key,
    /// From the colon on.
    value: Range<usize>,
    /// The last member before this one with the same key.
    namesake: Option<usize>,
}

#[derive(Debug)]
enum Key {
    Verbatim(Range<usize>),
    Decoded(Vec<u8>),
}

impl Key {
    fn text<'a>(&'a self, json: &'a [u8]) -> &'a [u8] {
        match self {
            Self::Verbatim(range) => &json[range.clone()],
            Self::Decoded(text) => text,
        }
    }
}

impl Conformer {
    pub fn new(subject: Subject, depth_outside: usize) -> Self {
        Self {
            subject,
            depth_outside,
            at: 0,
            rewrite: Rewrite::new(0),
            string: None,
            open: Vec::new(),
            members: Vec::new(),
            wrapper: None,
            repairs: Repairs::default(),
            coverage: Coverage::default(),
        }
    }

    pub fn read_all<'j>(&mut self, json: &'j [u8], target: Target) -> Result<Cow<'j, [u8]>, Step> {
        self.read(json, target)?;
        Ok(self.rewrite.finish(json, json.len()))
    }

    /// Reads on to the end of `json`, which may have grown. After a `Step::Bad`, it can read on.
    pub fn read(&mut self, json: &[u8], target: Target) -> Result<(), Step> {
        loop {
            if let Some(start) = self.string {
                let Some(end) = closing_quote(json, self.at) else {
                    self.at = json.len();
                    return Ok(());
                };
                (self.at, self.string) = (end + 1, None);
                match self.value_schema(target) {
                    Some(schema) => self.end_string(json, start, schema),
                    None => self.end_key(json, start, target),
                }
            }
            let Some(&byte) = json.get(self.at) else { return Ok(()) };
            self.at += 1;
            match byte {
                b'"' => self.string = Some(self.at - 1),
                b'{' | b'[' => self.enter(byte, target)?,
                b',' => self.comma(json, target)?,
                b'}' | b']' => self.leave(json, target)?,
                _ => {}
            }
        }
    }

    /// Moves the result that no later JSON can change to `output`.
    pub fn drain(&mut self, json: &[u8], target: Target, output: &mut Vec<u8>) {
        let settled = match (self.wrapper, self.string) {
            (Some(quote), _) => wrapper_start(quote, target.schema),
            (None, Some(quote)) if self.value_schema(target).is_none() => {
                self.settled_in_key(json, quote, target)
            }
            (None, Some(quote)) if !self.is_in_kept_string(target) => quote,
            _ => self.at,
        };
        self.rewrite.drain(json, settled, output);
    }

    /// Whether the cursor is in a value that stays a string, whatever it holds.
    pub fn is_in_kept_string(&self, target: Target) -> bool {
        self.string.is_some()
            && self.wrapper.is_none()
            && self.value_schema(target).is_some_and(|schema| schema.types_without_string().is_unknown())
    }

    /// Gives up, and moves all that is left of `json` to `output`.
    pub fn spill(&mut self, json: &[u8], output: &mut Vec<u8>) {
        self.rewrite.drain(json, json.len(), output);
    }

    fn settled_in_key(&self, json: &[u8], quote: usize, target: Target) -> usize {
        let start = &json[quote + 1..self.at];
        if WRAPPERS.iter().any(|key| key.starts_with(start) && self.is_wrapper(key, target.schema)) {
            return wrapper_start(quote, target.schema);
        }
        match self.tool_to_mend_keys_for(target) {
            Some(tool) => quote + 1 + keys::settled(start, tool, target.schema),
            None => self.at,
        }
    }

    /// `None` where a key is due.
    fn value_schema<'a>(&self, target: Target<'a>) -> Option<Schema<'a>> {
        self.open.last().map_or(Some(target.schema), |open| Some(target.schema.at(open.value?)))
    }

    fn tool_to_mend_keys_for<'a>(&self, target: Target<'a>) -> Option<&'a [u8]> {
        target.native_tool.filter(|_| self.open.len() == 1 && target.schema.lists_properties())
    }

    /// Whether `key`, as the next one, could wrap the arguments.
    fn is_wrapper(&self, key: &[u8], schema: Schema) -> bool {
        self.members.is_empty()
            && self.subject == Subject::Arguments
            && self.open.len() == 1
            && WRAPPERS.contains(&key)
            && schema.declares(key) == Some(false)
    }

    fn enter(&mut self, bracket: u8, target: Target) -> Result<(), Step> {
        if self.depth_outside + self.open.len() >= MAX_DEPTH {
            return Err(Step::TooDeep(self.at - 1));
        }
        let schema = self.value_schema(target).unwrap_or_default();
        let (value, kind) = match bracket {
            b'[' => (Some(schema.item(0).id()), Kind::List { index: 0 }),
            _ => (None, Kind::Object { first_member: self.members.len(), latest_by_key: None }),
        };
        self.open.push(Container { shape: schema.id(), value, kind });
        Ok(())
    }

    fn comma(&mut self, json: &[u8], target: Target) -> Result<(), Step> {
        if self.open.len() == 1 {
            self.wrapper = None;
        }
        if let Some(Container { shape, value, kind: Kind::List { index } }) = self.open.last_mut() {
            *index += 1;
            *value = Some(target.schema.at(*shape).item(*index).id());
            return Ok(());
        }
        self.end_member(json)
    }

    fn leave(&mut self, json: &[u8], target: Target) -> Result<(), Step> {
        let ended = self.end_member(json);
        let Some(Container { kind: Kind::Object { first_member, .. }, .. }) = self.open.pop() else {
            return ended;
        };
        if self.open.is_empty() && (target.native_tool.is_some() || self.subject == Subject::Unwrapped) {
            self.coverage = self.cover(json, target.schema);
        }
        let wrapper = self.wrapper.take_if(|_| self.open.is_empty());
        let unwrapped = wrapper.map_or(Ok(()), |quote| self.unwrap(json, quote, target));
        self.members.truncate(first_member);
        ended.and(unwrapped)
    }

    fn cover(&self, json: &[u8], schema: Schema) -> Coverage {
        let mut keys: Vec<_> = self.members.iter().map(|member| member.key.text(json)).collect();
        keys.sort_unstable();
        Coverage {
            lacks_required: schema.required().iter().any(|key| keys.binary_search(&key.as_bytes()).is_err()),
            has_undeclared: keys.iter().any(|key| schema.declares(key) == Some(false)),
        }
    }

    fn end_member(&mut self, json: &[u8]) -> Result<(), Step> {
        let Some(Container { value: value @ Some(_), kind: Kind::Object { .. }, .. }) = self.open.last_mut()
        else {
            return Ok(());
        };
        *value = None;
        let Some((member, before)) = self.members.split_last_mut() else { return Ok(()) };
        member.value.end = self.at - 1;
        match member.namesake.map(|index| &json[before[index].value.clone()]) {
            Some(earlier) if !is_same(earlier, &json[member.value.clone()]) => Err(Step::Bad(self.at - 1)),
            _ => Ok(()),
        }
    }

    fn end_key(&mut self, json: &[u8], quote: usize, target: Target) {
        let key = self.read_key(json, quote, target);
        let text = key.text(json);
        if self.is_wrapper(&json[quote + 1..self.at - 1], target.schema) {
            self.wrapper = Some(quote);
        }
        let Some(Container { shape, value, kind: Kind::Object { first_member, latest_by_key } }) =
            self.open.last_mut()
        else {
            return;
        };
        // What a wrapper holds is read again once it has proved to be one, so nothing in it is edited now.
        let schema = if self.wrapper.is_some() { Schema::default() } else { target.schema.at(*shape) };
        *value = Some(schema.property(text).id());
        let mut siblings =
            (*first_member..self.members.len()).map(|index| (self.members[index].key.text(json), index));
        let namesake = if siblings.len() <= FEW_MEMBERS {
            siblings.rfind(|(sibling, _)| *sibling == text).map(|(_, index)| index)
        } else {
            let index_all = || siblings.map(|(sibling, index)| (sibling.to_vec(), index)).collect();
            latest_by_key.get_or_insert_with(index_all).insert(text.to_vec(), self.members.len())
        };
        self.members.push(Member { key, value: self.at..self.at, namesake });
    }

    fn read_key(&mut self, json: &[u8], quote: usize, target: Target) -> Key {
        let inside = quote + 1..self.at - 1;
        let written = &json[inside.clone()];
        let key = if written.contains(&b'\\') {
            Key::Decoded(decode_json_string(&json[quote..self.at]).unwrap_or_default().into_owned())
        } else {
            Key::Verbatim(inside)
        };
        if let Some(tool) = self.tool_to_mend_keys_for(target)
            && target.schema.declares(key.text(json)) == Some(false)
            && let Some(declared) = keys::declared_within(key.text(json), tool, target.schema)
        {
            let mut mended = Vec::new();
            push_json_string(&mut mended, declared);
            // What a stream may have sent of the key has to stay, so it does in a whole call too.
            if mended[1..].starts_with(&written[..keys::settled(written, tool, target.schema)]) {
                self.rewrite.substitute(json, quote..self.at, &mended);
                self.repairs |= Repairs::KEY_MARKUP;
                return Key::Decoded(declared.to_vec());
            }
        }
        key
    }

    fn end_string(&mut self, json: &[u8], quote: usize, schema: Schema) {
        let types = schema.types_without_string();
        if !types.is_unknown()
            && let Some(text) = decode_json_string(&json[quote..self.at])
            && let Some(value) = exact_json(&text, types)
            && let Ok(value) = Self::new(Subject::Value, self.depth_outside + self.open.len())
                .read_all(value, Target { schema, native_tool: None })
        {
            self.rewrite.replace(json, quote..self.at).extend_from_slice(&value);
            self.repairs |= Repairs::STRINGIFIED_VALUE;
        }
    }

    /// Puts the members of the lone member's value in its place, if the schema declares them all.
    fn unwrap(&mut self, json: &[u8], quote: usize, target: Target) -> Result<(), Step> {
        let from_colon = json[self.members[0].value.clone()].trim_ascii();
        let value = from_colon.get(1..).unwrap_or_default().trim_ascii();
        let Ok(object) = as_arguments(value.into()) else { return Ok(()) };
        let mut inner = Self::new(Subject::Unwrapped, 0);
        let object = inner.read_all(&object, target).map_err(|fault| fault.at(quote))?;
        let members = &object[skip_space(&object, 1)..];
        if inner.coverage.has_undeclared || members == b"}" && inner.coverage.lacks_required {
            return Ok(());
        }
        self.rewrite.substitute(json, quote..self.at, members);
        self.repairs |= inner.repairs | Repairs::WRAPPED_ARGUMENTS;
        self.coverage = inner.coverage;
        Ok(())
    }
}

/// Where a wrapper starts to differ from what it holds: its quote stays, unless the tool can do without keys.
fn wrapper_start(quote: usize, schema: Schema) -> usize {
    quote + usize::from(!schema.required().is_empty())
}
