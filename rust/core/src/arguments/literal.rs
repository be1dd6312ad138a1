//! Reads one value in JSON, Python or Gemma notation, incrementally, and yields it as JSON.
//!
//! The source is copied only around repairs, so valid JSON passes byte for byte. The cursor never moves
//! back: a step that lacks text leaves it where it is.

use std::borrow::Cow;
use std::collections::HashSet;
use std::ops::Range;

use super::notation::Notation;
use super::rewrite::Rewrite;
use super::scalar::{scalar, settled_prefix};
use super::schema::{Schema, Types};
use super::step::{MAX_DEPTH, Step};
use super::strings::{Quoted, StringReader, push_json_string};
use crate::scan::{LOOKAHEAD, Stops, is_space, skip_space};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Container {
    Object,
    List,
    Keywords,
    /// A parenthesis that no comma has made a tuple yet.
    Parenthesis,
    Tuple,
}

impl Container {
    fn is_keyed(self) -> bool {
        matches!(self, Self::Object | Self::Keywords)
    }

    fn closer(self) -> u8 {
        match self {
            Self::Object => b'}',
            Self::List => b']',
            _ => b')',
        }
    }
}

#[derive(Debug, Clone, Copy)]
enum Expect {
    Value,
    /// A key or an item, or the container's end; after the comma at this position, if any.
    Entry(Option<usize>),
    Colon,
    Comma,
    InString(StringReader),
    InWord {
        start: usize,
    },
}

#[derive(Debug)]
pub struct Literal {
    notation: Notation,
    rewrite: Rewrite,
    at: usize,
    expect: Expect,
    in_key: bool,
    containers: [Container; MAX_DEPTH],
    depth: usize,
    bare: Option<Box<BareKeys>>,
    has_key: bool,
}

/// What only the notations with bare keys need to remember.
#[derive(Debug, Default)]
struct BareKeys {
    /// The current key at each depth.
    path: Vec<Range<usize>>,
    outermost: HashSet<Vec<u8>>,
    after_bare_string: bool,
}

impl Literal {
    pub fn new(notation: Notation, at: usize) -> Self {
        Self {
            notation,
            rewrite: Rewrite::new(at),
            at,
            expect: Expect::Value,
            in_key: false,
            containers: [Container::List; MAX_DEPTH],
            depth: 0,
            bare: None,
            has_key: false,
        }
    }

    /// A reader of JSON that starts just inside an object.
    pub(super) fn in_object(at: usize) -> Self {
        let mut literal = Self { expect: Expect::Entry(None), depth: 1, ..Self::new(Notation::Json, at) };
        literal.containers[0] = Container::Object;
        literal
    }

    /// The JSON of all of `text`, if that is one value. `Err` if it nests too deep.
    pub fn read_all(text: &[u8]) -> Result<Option<Cow<'_, [u8]>>, Step> {
        let text = text.trim_ascii();
        let mut literal = Self::new(Notation::Json, 0);
        match literal.read(text, true, &Schema::default) {
            Step::Done(end) if end == text.len() => Ok(Some(literal.take_json(text))),
            deep @ Step::TooDeep(_) => Err(deep),
            _ => Ok(None),
        }
    }

    /// The value that was read, once it is done.
    pub fn take_json<'t>(&mut self, text: &'t [u8]) -> Cow<'t, [u8]> {
        self.rewrite.finish(text, self.at)
    }

    /// Moves the JSON that no later text can change to `json`.
    pub(super) fn drain(&mut self, text: &[u8], json: &mut Vec<u8>) {
        let settled = match self.expect {
            Expect::Entry(Some(comma)) => comma,
            Expect::InWord { start } => start + settled_prefix(&text[start..self.at.min(start + LOOKAHEAD)]),
            Expect::InString(reader) => self.at + reader.settled_escape(&text[self.at..]),
            _ => self.at,
        };
        self.rewrite.drain(text, settled, json);
    }

    /// Gives up, and moves all that is left of `text` to `output`.
    pub(super) fn spill(&mut self, text: &[u8], output: &mut Vec<u8>) {
        self.rewrite.drain(text, text.len(), output);
    }

    /// Whether all of `text` is read, and it ends inside a string in JSON's own quotes.
    pub(super) fn is_in_json_string(&self, text: &[u8]) -> bool {
        self.at == text.len() && matches!(self.expect, Expect::InString(reader) if reader.is_json())
    }

    pub(super) fn has_repaired(&self) -> bool {
        self.rewrite.has_edits()
    }

    /// Whether, after `step`, this is known to be no placeholder such as `{...}`.
    pub fn has_begun(&self, step: Step, last: bool) -> bool {
        self.has_key || last && step == Step::More
    }

    /// Within a string, the only bytes that can end it.
    pub fn stops(&self) -> Option<Stops> {
        if let Expect::InString(reader) = self.expect { Some(reader.stops()) } else { None }
    }

    pub fn read<'s>(&mut self, text: &[u8], last: bool, schema: &dyn Fn() -> Schema<'s>) -> Step {
        loop {
            let step = match self.expect {
                Expect::InString(reader) => match reader.read(text, &mut self.at, &mut self.rewrite) {
                    Step::Done(_) => self.end_token(),
                    step => Some(step),
                },
                Expect::InWord { start } => self.word(text, start, last, schema),
                expect => {
                    self.at = skip_space(text, self.at);
                    let Some(&byte) = text.get(self.at) else { return Step::More };
                    match expect {
                        Expect::Entry(comma) if byte == self.container().closer() => self.close(text, comma),
                        Expect::Entry(_) if self.container().is_keyed() => self.key(text, last, schema),
                        Expect::Colon if byte == b':' => self.advance(Expect::Value),
                        Expect::Comma if byte == b',' => self.comma(),
                        Expect::Comma if byte == self.container().closer() => self.close(text, None),
                        Expect::Colon | Expect::Comma => Some(Step::Bad(self.at)),
                        _ => self.value(text, byte, last),
                    }
                }
            };
            if let Some(step) = step {
                return step;
            }
        }
    }

    fn container(&self) -> Container {
        self.containers[self.depth - 1]
    }

    fn has_bare_keys(&self) -> bool {
        matches!(self.notation, Notation::Pairs | Notation::BarePairs)
    }

    fn advance(&mut self, expect: Expect) -> Option<Step> {
        self.at += 1;
        self.expect = expect;
        None
    }

    fn comma(&mut self) -> Option<Step> {
        if self.container() == Container::Parenthesis {
            self.containers[self.depth - 1] = Container::Tuple;
        }
        self.advance(Expect::Entry(Some(self.at)))
    }

    #[inline]
    fn end_token(&mut self) -> Option<Step> {
        self.expect = if std::mem::take(&mut self.in_key) { Expect::Colon } else { Expect::Comma };
        (self.depth == 0).then_some(Step::Done(self.at))
    }

    fn value(&mut self, text: &[u8], byte: u8, last: bool) -> Option<Step> {
        let container = match byte {
            b'{' => Container::Object,
            b'[' => Container::List,
            b'(' if self.depth == 0 && self.notation != Notation::Json => Container::Keywords,
            b'(' if !self.has_bare_keys() => Container::Parenthesis,
            _ => {
                return self.string(text, last).unwrap_or_else(|| {
                    self.expect = Expect::InWord { start: self.at };
                    None
                });
            }
        };
        if self.depth == MAX_DEPTH {
            return Some(Step::TooDeep(self.at));
        }
        if byte == b'(' {
            self.rewrite.replace(text, self.at..self.at + 1).push(if container.is_keyed() {
                b'{'
            } else {
                b'['
            });
        }
        self.containers[self.depth] = container;
        self.depth += 1;
        self.advance(Expect::Entry(None))
    }

    fn close(&mut self, text: &[u8], trailing_comma: Option<usize>) -> Option<Step> {
        let container = self.container();
        if container == Container::Parenthesis && matches!(self.expect, Expect::Comma) {
            return Some(Step::Bad(self.at));
        }
        if let Some(comma) = trailing_comma {
            self.rewrite.replace(text, comma..comma + 1);
        }
        if container.closer() == b')' {
            self.rewrite.replace(text, self.at..self.at + 1).push(if container.is_keyed() {
                b'}'
            } else {
                b']'
            });
        }
        self.depth -= 1;
        self.at += 1;
        self.end_token()
    }

    /// Starts a string; `None` if there is none at the cursor.
    #[allow(clippy::option_option)]
    #[inline]
    fn string(&mut self, text: &[u8], last: bool) -> Option<Option<Step>> {
        match StringReader::open(self.notation, text, &mut self.at, last, &mut self.rewrite) {
            Quoted::Yes(reader) => {
                self.expect = Expect::InString(reader);
                Some(None)
            }
            Quoted::Undecided => Some(Some(Step::More)),
            Quoted::No => None,
        }
    }

    fn key<'s>(&mut self, text: &[u8], last: bool, schema: &dyn Fn() -> Schema<'s>) -> Option<Step> {
        let is_keyword = self.container() == Container::Keywords;
        if !is_keyword && let Some(step) = self.string(text, last) {
            self.in_key = step.is_none();
            self.has_key |= self.in_key;
            if let Some(bare) = &mut self.bare {
                bare.path.truncate(self.depth - 1);
            }
            return step;
        }
        if !is_keyword && !self.has_bare_keys() {
            return Some(Step::Bad(self.at));
        }
        let start = self.at;
        let is_separator = |byte: u8| byte == b':' && self.has_bare_keys() || byte == b'=' && is_keyword;
        let in_key = |&&byte: &&u8| !is_separator(byte) && !b"{}[](),\"'<\n".contains(&byte);
        let end = start + text[start..].iter().take(LOOKAHEAD).take_while(in_key).count();
        let key = text[start..end].trim_ascii_end();
        match text.get(end) {
            None => return Some(Step::More),
            Some(&byte) if !is_separator(byte) || key.is_empty() => return Some(Step::Bad(start)),
            Some(_) if self.notation == Notation::Keywords && key.contains(&b' ') => {
                return Some(Step::Bad(start));
            }
            Some(_) => self.has_key = true,
        }
        let bare = self.bare.get_or_insert_default();
        if self.depth == 1 && !bare.outermost.insert(key.to_vec()) {
            return Some(Step::Bad(start));
        }
        // The comma before this key may as well belong to the bare string before it.
        if std::mem::take(&mut bare.after_bare_string) {
            let declared = self.schema_at(self.depth - 1, text, schema).declares(key);
            if !declared.unwrap_or(!is_space(text[start - 1]) && !key.contains(&b' ')) {
                return Some(Step::Bad(start));
            }
        }
        let path = &mut self.bare.get_or_insert_default().path;
        path.resize(self.depth, 0..0);
        path[self.depth - 1] = start..start + key.len();
        let json = self.rewrite.replace(text, start..end + 1);
        push_json_string(json, key);
        json.push(b':');
        self.at = end;
        self.advance(Expect::Value)
    }

    fn schema_at<'s>(&self, depth: usize, text: &[u8], root: &dyn Fn() -> Schema<'s>) -> Schema<'s> {
        let path = self.bare.as_ref().map_or(&[][..], |bare| &bare.path);
        self.containers[..depth].iter().enumerate().fold(root(), |schema, (level, container)| {
            match (container.is_keyed(), path.get(level)) {
                (true, Some(key)) => schema.property(&text[key.clone()]),
                (true, None) => Schema::default(),
                (false, _) => schema.items(),
            }
        })
    }

    /// Reads a number, a constant or a bare string.
    fn word<'s>(
        &mut self,
        text: &[u8],
        start: usize,
        last: bool,
        schema: &dyn Fn() -> Schema<'s>,
    ) -> Option<Step> {
        let rest = text[self.at..].iter();
        self.at += if self.has_bare_keys() && self.depth > 0 {
            let closer = self.container().closer();
            rest.take_while(|&&byte| byte != closer && !matches!(byte, b',' | b'{' | b'}' | b'<')).count()
        } else {
            rest.take_while(|byte| byte.is_ascii_alphanumeric() || b"+-._".contains(byte)).count()
        };
        if self.at == text.len() && !(last && self.depth == 0) {
            return Some(Step::More);
        }
        let word = text[start..self.at].trim_ascii_end();
        let types = if self.has_bare_keys() {
            self.schema_at(self.depth, text, schema).types()
        } else {
            Types::UNKNOWN
        };
        let scalar = scalar(word);
        let may_be_string = types.allows(Types::STRING)
            // Where strings have tokens around them, a bare `null` is meant as one, and a bare `1.10` is a slip.
            && (self.notation == Notation::BarePairs || scalar.as_deref() != Some(b"null"));
        let scalar =
            scalar.filter(|json| !may_be_string || **json == *word && types.allows(Types::of_json(json)));
        let is_string = scalar.is_none() || may_be_string && self.notation == Notation::BarePairs;
        match scalar {
            Some(json) if *json == *word => {}
            Some(json) => self.rewrite.substitute(text, start..self.at, &json),
            None if word.is_empty() || !self.has_bare_keys() => return Some(Step::Bad(start)),
            None => push_json_string(self.rewrite.replace(text, start..self.at), word),
        }
        if let Some(bare) = &mut self.bare {
            bare.after_bare_string =
                is_string && self.containers[self.depth - 1].is_keyed() && text[self.at] == b',';
        }
        self.end_token()
    }
}
