//! Parameters as tags around raw text. Nothing in a value is escaped, so where it ends is a judgement:
//!
//! - Its closer ends it when a line break or another tag of the dialect follows.
//! - Where the closer is lost, the next parameter or the end of the call bounds it.
//! - Once it holds an opener of its dialect, it holds an example, and only balanced closers end it.

use std::collections::BTreeSet;
use std::ops::Range;

use super::Context;
use crate::arguments::{Step, Types, push_json_string, push_typed};
use crate::grammar::{Captures, GRAMMAR, Marker, Match, Pattern, TagStyle};
use crate::scan::{Stops, is_blank, skip_some_space};

const CDATA_OPEN: &[u8] = b"<![CDATA[";
const CDATA_CLOSE: &[u8] = b"]]>";

#[derive(Debug)]
pub struct TagReader {
    open: &'static Pattern,
    style: TagStyle,
    at: usize,
    value: Option<OpenValue>,
    keys: BTreeSet<Vec<u8>>,
    json: Vec<u8>,
}

#[derive(Debug)]
struct OpenValue {
    key: Vec<u8>,
    kind: Range<usize>,
    start: usize,
    holds_closer: bool,
    holds_example: bool,
    open_in_example: usize,
}

enum Boundary {
    Closer,
    /// The closer is lost, and this tag starts what follows the value.
    NextTag,
    Data,
    /// Either reading is likely, so the call is not rescued.
    Unclear,
}

impl TagReader {
    pub fn new(at: usize, open: &'static Pattern, style: TagStyle) -> Self {
        Self { open, style, at, value: None, keys: BTreeSet::new(), json: Vec::new() }
    }

    pub fn stops(&self, text: &[u8]) -> Option<Stops> {
        // The first bytes of a value tell a sentence from an argument.
        let value = self.value.as_ref()?;
        if text.len() < value.start + 2 {
            Some(Stops::EVERY_BYTE)
        } else {
            (self.at == text.len()).then_some(Stops::MARKER)
        }
    }

    pub fn read(&mut self, text: &[u8], last: bool, context: &mut Context) -> Step {
        loop {
            let step = match self.value.take() {
                Some(value) => self.read_value(value, text, last, context),
                None => self.read_key(text, last, context),
            };
            if let Err(step) = step {
                return step;
            }
        }
    }

    fn read_key(&mut self, text: &[u8], last: bool, context: &mut Context) -> Result<(), Step> {
        let at = skip_some_space(text, self.at);
        let mut captures = Captures::default();
        match self.open.capture(text, at, last, &mut captures) {
            Match::Cut => Err(Step::More),
            Match::No => {
                let mut json = std::mem::take(&mut self.json);
                json.extend_from_slice(if json.is_empty() { b"{}" } else { b"}" });
                context.push_named(json);
                Err(Step::Done(self.at))
            }
            Match::Yes(start) => {
                let key = self.key(&text[captures.name]);
                if self.keys.contains(&key) {
                    return Err(Step::Bad(at));
                }
                context.found.in_arguments = true;
                self.at = start;
                self.value = Some(OpenValue {
                    key,
                    kind: captures.kind,
                    start,
                    holds_closer: false,
                    holds_example: false,
                    open_in_example: 0,
                });
                Ok(())
            }
        }
    }

    fn key(&self, written: &[u8]) -> Vec<u8> {
        match (self.style, written) {
            (TagStyle::EscapedKeys, _) if written.contains(&b'&') => {
                String::from_utf8_lossy(written).replace("&quot;", "\"").replace("&amp;", "&").into()
            }
            (TagStyle::Framed, [b'"', key @ .., b'"']) => key.to_vec(),
            _ => written.trim_ascii().to_vec(),
        }
    }

    fn read_value(
        &mut self,
        mut value: OpenValue,
        text: &[u8],
        last: bool,
        context: &mut Context,
    ) -> Result<(), Step> {
        context.found.reads_as_prose = self.json.is_empty()
            && matches!(
                text[value.start..],
                [b' ', b'a'..=b'z', ..] | [b',' | b'.' | b';', b' ' | b'\n', ..]
            );
        loop {
            self.at += memchr::memchr2(b'<', b'[', &text[self.at..]).unwrap_or(text.len() - self.at);
            let found =
                if self.at < text.len() { GRAMMAR.markers.find(text, self.at, last) } else { Match::Cut };
            let judged = match found {
                Match::Yes(tag) => {
                    self.judge(&mut value, &tag, text, last, context).map(|boundary| (boundary, tag.end))
                }
                Match::Cut => None,
                Match::No => Some((Boundary::Data, 0)),
            };
            let (raw, next) = match judged {
                None => {
                    self.value = Some(value);
                    return Err(Step::More);
                }
                Some((Boundary::Data, _)) => {
                    self.at += 1;
                    continue;
                }
                Some((Boundary::Closer, end)) => (self.unframed(&text[value.start..self.at]), end),
                Some((Boundary::Unclear, _)) => return Err(Step::Bad(self.at)),
                Some((Boundary::NextTag, _)) => {
                    let raw = &text[value.start..self.at];
                    let raw = if self.style == TagStyle::Framed {
                        self.unframed(raw)
                    } else {
                        without_last_break(raw)
                    };
                    // The repair has one reading only if there is a value, and nothing in it may be its closer.
                    if raw.is_empty() || value.holds_closer || ends_in_stray_closer(raw) {
                        return Err(Step::Bad(self.at));
                    }
                    (raw, self.at)
                }
            };
            self.at = next;
            context.found.reads_as_prose = false;
            return self.push(value, raw, text, context).map_err(|step| step.at(next));
        }
    }

    /// What the marker at the cursor is to the open value; `None` if that takes more text.
    fn judge(
        &self,
        value: &mut OpenValue,
        tag: &Marker,
        text: &[u8],
        last: bool,
        context: &Context,
    ) -> Option<Boundary> {
        let (own, roles) = (context.dialect.bit, &tag.roles);
        let before = &text[value.start..self.at];
        let in_cdata =
            self.style == TagStyle::Cdata && before[skip_some_space(before, 0)..].starts_with(CDATA_OPEN);
        if roles.dialects() & own == 0 || in_cdata && !before.trim_ascii_end().ends_with(CDATA_CLOSE) {
            return Some(Boundary::Data);
        }
        let next_tag = || match GRAMMAR.markers.find(text, skip_some_space(text, tag.end), last) {
            Match::Yes(next) => Some(Some(next.roles)),
            Match::Cut => None,
            Match::No => Some(None),
        };
        if roles.closes_value & own != 0 {
            if value.open_in_example > 0 {
                value.open_in_example -= 1;
                return Some(Boundary::Data);
            }
            let ends = match GRAMMAR.line_end.end(text, tag.end, last) {
                Match::Yes(_) => true,
                Match::Cut => return None,
                Match::No => next_tag()?.is_some_and(|next| next.dialects() & own != 0 || next.closes() != 0),
            };
            if ends {
                return Some(Boundary::Closer);
            }
            // A declared key straight after it has lost its opening tag.
            let mut captures = Captures::default();
            return match GRAMMAR.bare_key.capture(text, tag.end, last, &mut captures) {
                Match::Cut if !last => None,
                Match::Yes(_) if context.schema().declares(&text[captures.kind]) == Some(true) => {
                    Some(Boundary::Unclear)
                }
                _ => {
                    value.holds_closer = true;
                    Some(Boundary::Data)
                }
            };
        }
        let place = Place::after(before);
        if roles.opens_value & own != 0 && !value.holds_example {
            return Some(self.judge_key(value, text, place, context));
        }
        if place == Place::InSentence {
            return Some(Boundary::Data);
        }
        value.holds_example |= roles.opens() & own != 0;
        value.open_in_example += usize::from(roles.opens_value & own != 0);
        let bounds = if value.holds_example || roles.closes_call & own == 0 {
            false
        } else if last && skip_some_space(text, tag.end) == text.len() {
            !context.found.in_section && !context.truncated
        } else {
            next_tag()?.is_some_and(|next| (next.closes_section | next.opens()) & own != 0)
        };
        Some(if bounds { Boundary::NextTag } else { Boundary::Data })
    }

    /// What the parameter tag at the cursor is to the open value.
    fn judge_key(&self, value: &OpenValue, text: &[u8], place: Place, context: &Context) -> Boundary {
        let before = &text[value.start..self.at];
        let mut captures = Captures::default();
        self.open.capture(text, self.at, true, &mut captures);
        let key = self.key(&text[captures.name]);
        let declared = context.schema().declares(&key);
        let is_next = key != value.key && !self.keys.contains(&key) && declared.unwrap_or(!is_blank(before));
        match place {
            Place::InSentence if declared == Some(true) && before.trim_ascii_end().ends_with(b">") => {
                Boundary::Unclear
            }
            Place::LineStart | Place::Glued if is_next => Boundary::NextTag,
            Place::LineStart if !is_blank(before) => Boundary::Unclear,
            _ => Boundary::Data,
        }
    }

    fn unframed<'t>(&self, raw: &'t [u8]) -> &'t [u8] {
        let line_break: &[u8] = if raw.starts_with(b"\r\n") { b"\r\n" } else { b"\n" };
        match self.style {
            TagStyle::Framed => {
                let raw = raw.strip_prefix(line_break).unwrap_or(raw);
                raw.strip_suffix(line_break).or(raw.strip_suffix(b"\n")).unwrap_or(raw)
            }
            _ => raw,
        }
    }

    fn push(&mut self, value: OpenValue, raw: &[u8], text: &[u8], context: &Context) -> Result<(), Step> {
        self.json.reserve(raw.len() + 128);
        self.json.extend_from_slice(if self.json.is_empty() { b"{" } else { b", " });
        push_json_string(&mut self.json, &value.key);
        self.json.extend(b": ");
        let cdata = raw.trim_ascii().strip_prefix(CDATA_OPEN).and_then(|raw| raw.strip_suffix(CDATA_CLOSE));
        let cdata = cdata.filter(|_| self.style == TagStyle::Cdata);
        let types = match &text[value.kind.clone()] {
            b"true" | b"string" => Types::STRING,
            b"" => context.schema().property(&value.key).types(),
            _ => Types::NOT_STRING,
        };
        let types = if cdata.is_some() && types.is_unknown() { Types::STRING } else { types };
        self.keys.insert(value.key);
        push_typed(&mut self.json, cdata.unwrap_or(raw), types)
    }
}

/// Where a tag stands in a value.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    LineStart,
    Glued,
    /// After a space or a backtick, as tags that are talked about.
    InSentence,
}

impl Place {
    fn after(before: &[u8]) -> Self {
        let indent = before.iter().rev().take_while(|&&byte| matches!(byte, b' ' | b'\t')).count();
        match before[..before.len() - indent].last() {
            Some(b'\n') => Self::LineStart,
            Some(b'`') => Self::InSentence,
            _ if indent > 0 => Self::InSentence,
            _ => Self::Glued,
        }
    }
}

/// Whether a value without a closer ends in a closing tag that it never opened, which may be its own, misspelt.
fn ends_in_stray_closer(raw: &[u8]) -> bool {
    let raw = raw.trim_ascii_end();
    match memchr::memrchr(b'<', raw).map(|at| &raw[at..]) {
        Some([b'<', b'/', name @ .., b'>']) => memchr::memmem::find(raw, &[b"<", name].concat()).is_none(),
        _ => false,
    }
}

/// The line break before a tag on a line of its own is layout.
fn without_last_break(raw: &[u8]) -> &[u8] {
    match memchr::memrchr(b'\n', raw) {
        Some(at) if is_blank(&raw[at..]) => raw[..at].strip_suffix(b"\r").unwrap_or(&raw[..at]),
        _ => raw,
    }
}
