//! Parameters as tags around raw text. Nothing in a value is escaped, so where it ends is a judgement:
//!
//! - Its closer ends it when a line break or another tag of the dialect follows.
//! - Where the closer is lost, the next parameter or the end of the call bounds it.
//! - Any other parameter tag in it is data only if a closer of its own follows, or a sentence talks about it.
//! - Once it holds an opener of its dialect, it holds an example, and only balanced closers end it.

use std::collections::BTreeSet;
use std::ops::Range;

use super::context::Context;
use super::raw::{CDATA_CLOSE, CDATA_OPEN, Object, unframed, without_cdata};
use crate::arguments::{Step, Types};
use crate::grammar::{Captures, CloserSet, Marker, Match, TagStyle};
use crate::read::attempt::Reach;
use crate::scan::{LOOKAHEAD, Stops, is_blank, skip_some_space};

#[derive(Debug)]
pub struct TagReader {
    style: TagStyle,
    bracket: u8,
    /// The closers of a value.
    closers: CloserSet,
    at: usize,
    value: Option<OpenValue>,
    keys: BTreeSet<Vec<u8>>,
    object: Object,
}

#[derive(Debug, Default)]
struct OpenValue {
    key: Vec<u8>,
    kind: Range<usize>,
    start: usize,
    holds_closer: bool,
    holds_example: bool,
    /// Parameter tags in it that are not closed yet.
    open_parameters: usize,
    /// Likewise, tags of ordinary XML with the same closer: `<parameter key="a">`.
    open_lookalikes: usize,
    /// The closers whose openers it holds.
    opened: CloserSet,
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
    pub fn new(at: usize, style: TagStyle, bracket: u8, closers: CloserSet) -> Self {
        Self { style, bracket, closers, at, value: None, keys: BTreeSet::new(), object: Object::default() }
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
        match context.body.start.capture(text, at, last, &mut captures) {
            Match::Partial => Err(Step::More),
            Match::No => Err(context.finish(self.object.take(), self.at)),
            Match::Yes(start) => {
                let key = self.key(&text[captures.name]);
                if self.keys.contains(&key) {
                    return Err(Step::Bad(at));
                }
                context.reach(Reach::Arguments);
                self.at = start;
                self.value = Some(OpenValue { key, kind: captures.kind, start, ..OpenValue::default() });
                Ok(())
            }
        }
    }

    fn key(&self, written: &[u8]) -> Vec<u8> {
        match (self.style, written) {
            (TagStyle::EscapedKeys, _) if written.contains(&b'&') => {
                String::from_utf8_lossy(written).replace("&quot;", "\"").replace("&amp;", "&").into()
            }
            (TagStyle::Framed | TagStyle::FramedOrInline, [b'"', key @ .., b'"']) => key.to_vec(),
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
        context.found.reads_as_prose = self.object.is_empty()
            && matches!(
                text[value.start..],
                [b' ', b'a'..=b'z', ..]
                    | [b',' | b'.' | b';' | b'`' | b'"' | b')', b' ' | b'\n' | b'.' | b',', ..]
            );
        loop {
            self.at += memchr::memchr(self.bracket, &text[self.at..]).unwrap_or(text.len() - self.at);
            let found = if self.at < text.len() {
                context.grammar.markers.find(text, self.at, last)
            } else {
                Match::Partial
            };
            let judged = match found {
                Match::Yes(tag) => {
                    self.judge(&mut value, &tag, text, last, context).map(|boundary| (boundary, tag.end))
                }
                Match::Partial => None,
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
                    let raw = if self.is_framed() { unframed(raw, false) } else { without_last_break(raw) };
                    // The repair has one reading only if there is a value, and nothing in it may be its closer.
                    if raw.is_empty()
                        || value.holds_closer
                        || ends_in_stray_closer(raw)
                        || holds_stray_closer(raw, &value.key)
                    {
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
        let (own, roles) = (context.row.bit, &tag.roles);
        let before = &text[value.start..self.at];
        let in_cdata =
            self.style == TagStyle::Cdata && before[skip_some_space(before, 0)..].starts_with(CDATA_OPEN);
        // A stylesheet's `</xsl:param>` is not this call's.
        let is_foreign = tag.vendor.is_unknown() && tag.vendor != context.vendor;
        if is_foreign || in_cdata && !before.trim_ascii_end().ends_with(CDATA_CLOSE) {
            return Some(Boundary::Data);
        }
        if roles.closes_value & own != 0 {
            return Self::judge_closer(value, tag, text, last, context);
        }
        let spot = Spot::after(before);
        if roles.opens_value & own != 0 {
            return self.judge_key(value, tag, spot, text, last, context);
        }
        // Another dialect's spelling of the same tag.
        if roles.closed_by & self.closers != 0
            && roles.opens_value != 0
            && matches!(spot, Spot::LineStart | Spot::Glued)
        {
            value.open_parameters += 1;
        } else if roles.closed_by & self.closers != 0 && spot != Spot::Cited {
            let rest = &text[tag.end..text.len().min(tag.end + LOOKAHEAD)];
            match memchr::memchr(b'>', rest) {
                None if !last && rest.len() < LOOKAHEAD => return None,
                end => {
                    value.open_lookalikes += usize::from(end.is_some_and(|end| !rest[..end].ends_with(b"/")));
                }
            }
        }
        if matches!(spot, Spot::Spaced | Spot::Cited) {
            return Some(Boundary::Data);
        }
        value.holds_example |= roles.opens() & own != 0;
        value.opened |= roles.closed_by;
        let bounds =
            if value.holds_example || roles.closes_call & own == 0 || roles.closer & value.opened != 0 {
                false
            } else if last && skip_some_space(text, tag.end) == text.len() {
                !context.found.in_section && !context.truncated
            } else {
                next_tag(tag, text, last, context)?
                    .is_some_and(|next| (next.roles.closes_section | next.roles.opens()) & own != 0)
            };
        Some(if bounds { Boundary::NextTag } else { Boundary::Data })
    }

    fn judge_closer(
        value: &mut OpenValue,
        tag: &Marker,
        text: &[u8],
        last: bool,
        context: &Context,
    ) -> Option<Boundary> {
        let (own, common) = (context.row.bit, &context.grammar.common);
        if let Some(open) = value.open_parameters.checked_sub(1) {
            // If it was the value's own, the value has swallowed a parameter.
            (value.open_parameters, value.holds_closer) = (open, true);
            return Some(Boundary::Data);
        }
        let ends_line = match common.line_end.end(text, tag.end, last) {
            Match::Partial => return None,
            found => found != Match::No,
        };
        if ends_line && value.open_lookalikes == 0 {
            return Some(Boundary::Closer);
        }
        let next = next_tag(tag, text, last, context)?.map(|next| next.roles);
        if let Some(open) = value.open_lookalikes.checked_sub(1) {
            if next.is_some_and(|next| (next.opens_value | next.closes()) & own != 0) {
                return Some(Boundary::Closer);
            }
            (value.open_lookalikes, value.holds_closer) = (open, true);
            return Some(Boundary::Data);
        }
        if next.is_some_and(|next| next.rows() & own != 0 || next.closes() != 0) {
            return Some(Boundary::Closer);
        }
        // A declared key straight after it has lost its opening tag.
        let mut captures = Captures::default();
        match common.bare_key.capture(text, tag.end, last, &mut captures) {
            Match::Partial if !last => None,
            Match::Yes(_) if context.schema().declares(&text[captures.kind]) == Some(true) => {
                Some(Boundary::Unclear)
            }
            _ => {
                value.holds_closer = true;
                Some(Boundary::Data)
            }
        }
    }

    /// What the parameter tag at the cursor is to the open value.
    fn judge_key(
        &self,
        value: &mut OpenValue,
        tag: &Marker,
        spot: Spot,
        text: &[u8],
        last: bool,
        context: &Context,
    ) -> Option<Boundary> {
        let before = &text[value.start..self.at];
        let mut captures = Captures::default();
        context.body.start.capture(text, self.at, true, &mut captures);
        let key = self.key(&text[captures.name]);
        let declared = context.schema().declares(&key);
        let is_new = key != value.key && !self.keys.contains(&key);
        // From the end, each gap between two tags is walked once.
        let is_first = before.trim_ascii_end().is_empty();
        let is_xml =
            before[skip_some_space(before, 0)..].starts_with(b"<") && before.trim_ascii_end().ends_with(b">");
        let may_be_next = is_new && !value.holds_example && !is_xml && declared.unwrap_or(!is_first);
        let after = text.get(tag.end);
        let is_word = match spot {
            Spot::LineStart | Spot::Glued if may_be_next => return Some(Boundary::NextTag),
            Spot::Cited => true,
            _ if after.is_none() && !last => return None,
            Spot::Spaced => {
                after.is_some_and(|byte| b" ,.;:)".contains(byte)) && !(is_new && declared == Some(true))
            }
            _ => false,
        };
        // A value that is the tag alone is what a search is for.
        let is_alone = is_first
            && next_tag(tag, text, last, context)?
                .is_some_and(|next| next.roles.closes_value & context.row.bit != 0);
        value.open_parameters += usize::from(!is_word && !is_alone);
        Some(Boundary::Data)
    }

    fn is_framed(&self) -> bool {
        matches!(self.style, TagStyle::Framed | TagStyle::FramedOrInline)
    }

    fn unframed<'t>(&self, raw: &'t [u8]) -> &'t [u8] {
        if self.is_framed() { unframed(raw, self.style == TagStyle::FramedOrInline) } else { raw }
    }

    fn push(&mut self, value: OpenValue, raw: &[u8], text: &[u8], context: &Context) -> Result<(), Step> {
        let cdata = without_cdata(raw).filter(|_| self.style == TagStyle::Cdata);
        let types = match &text[value.kind.clone()] {
            b"true" | b"string" => Types::STRING,
            b"" => context.schema().property(&value.key).types(),
            _ => Types::NOT_STRING,
        };
        let types = if cdata.is_some() && types.is_unknown() { Types::STRING } else { types };
        self.object.push(&value.key, cdata.unwrap_or(raw), types)?;
        self.keys.insert(value.key);
        Ok(())
    }
}

/// The marker that follows `tag`, if one does; `None` if that takes more text.
#[allow(clippy::option_option)]
fn next_tag<'g>(tag: &Marker, text: &[u8], last: bool, context: &Context<'g>) -> Option<Option<Marker<'g>>> {
    context.grammar.markers.find(text, skip_some_space(text, tag.end), last).ready()
}

/// Where a tag stands in a value.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Spot {
    LineStart,
    Glued,
    Spaced,
    /// After a backtick or an opening quotation mark, as tags that are talked about.
    Cited,
}

impl Spot {
    fn after(before: &[u8]) -> Self {
        let indent = before.iter().rev().take_while(|&&byte| matches!(byte, b' ' | b'\t')).count();
        match before[..before.len() - indent].last() {
            Some(b'\n') => Self::LineStart,
            _ if indent > 0 => Self::Spaced,
            Some(b'`') => Self::Cited,
            Some(b'"' | b'\'') if matches!(before, [_] | [.., b' ' | b'(' | b'=', _]) => Self::Cited,
            _ => Self::Glued,
        }
    }
}

/// Whether a value without a closer ends in a closing tag that it never opened, which may be its own, misspelt.
fn ends_in_stray_closer(raw: &[u8]) -> bool {
    let raw = raw.trim_ascii_end();
    match memchr::memrchr(b'<', raw).map(|at| &raw[at..]) {
        Some([b'<', b'/', name @ .., b'>']) => holds_stray_closer(raw, name),
        Some([b'<', b'/', name @ ..]) => !name.contains(&b'>'),
        _ => false,
    }
}

/// Whether `raw` closes a tag of this `name` that it never opened: `ls</command>`.
fn holds_stray_closer(raw: &[u8], name: &[u8]) -> bool {
    let holds = |parts: &[&[u8]]| memchr::memmem::find(raw, &parts.concat()).is_some();
    holds(&[b"</", name, b">"]) && !holds(&[b"<", name, b">"])
}

/// The line break before a tag on a line of its own is layout.
fn without_last_break(raw: &[u8]) -> &[u8] {
    match memchr::memrchr(b'\n', raw) {
        Some(at) if is_blank(&raw[at..]) => raw[..at].strip_suffix(b"\r").unwrap_or(&raw[..at]),
        _ => raw,
    }
}
