//! Where the text stands: in which quoting, and where in its line. It sees each byte of prose once.

use crate::scan::{Stops, is_space};

const CODE_INDENT: u8 = 4;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
enum Column {
    #[default]
    Indent,
    /// Only what may be a list item's bullet so far; a fence or a blockquote can still start.
    Bullet,
    Body,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
enum Json {
    /// No visible byte has come yet.
    #[default]
    Possible,
    Structure,
    String,
    Escape,
    No,
}

/// A run of backticks or tildes.
#[derive(Debug, Clone, Copy)]
struct Run {
    mark: u8,
    length: u8,
    column: Column,
    indent: u8,
}

#[derive(Debug, Clone, Default)]
#[allow(clippy::struct_excessive_bools)]
pub struct Markdown {
    /// The last eight bytes, the newest lowest.
    recent: u64,
    column: Column,
    indent: u8,
    json: Json,
    /// How many braces are open in a JSON answer. Within one, a comment or a typo does not end the JSON.
    open_objects: u8,
    run: Option<Run>,
    span: Option<Run>,
    fence: Option<Run>,
    /// The open span is a fence's opener if the line ends without closing it.
    span_may_be_fence: bool,
    /// This line closes the fence if nothing else follows on it.
    closing: bool,
    is_blockquote: bool,
    is_heading: bool,
    follows_prose: bool,
    follows_introduction: bool,
    follows_quoting: bool,
    is_reasoning: bool,
}

impl Markdown {
    pub fn for_reasoning() -> Self {
        Self { json: Json::No, is_reasoning: true, ..Self::default() }
    }

    pub fn is_quoted(&self) -> bool {
        self.fence.is_some()
            || self.span.is_some()
            || self.is_quoted_line()
            || matches!(self.json, Json::String | Json::Escape)
    }

    fn is_quoted_line(&self) -> bool {
        self.is_blockquote || self.indent >= CODE_INDENT && self.follows_prose
    }

    /// Whether this is in a fence, on a line that cannot close it.
    pub fn is_fence_content(&self) -> bool {
        self.fence.is_some() && !self.closing && self.run.is_none()
    }

    pub fn at_line_start(&self) -> bool {
        self.column == Column::Indent
    }

    pub fn last_byte(&self) -> u8 {
        self.recent.to_le_bytes()[0]
    }

    fn last_visible(&self) -> Option<u8> {
        self.recent.to_le_bytes().into_iter().find(|&byte| !is_space(byte))
    }

    /// Whether this is mid-line after a space, where a word would stand.
    pub fn follows_space(&self) -> bool {
        !self.at_line_start() && matches!(self.last_byte(), b' ' | b'\t')
    }

    /// Whether this is right after an opening quotation mark.
    pub fn follows_open_quote(&self) -> bool {
        let recent = self.recent.to_be_bytes();
        let is_quote = match recent {
            [.., before, b'"' | b'\''] => is_space(before) || b"\0([=#".contains(&before),
            _ => ["“", "‘", "「"].iter().any(|quote| recent.ends_with(quote.as_bytes())),
        };
        is_quote && !self.at_line_start()
    }

    /// Whether the last line with text was a heading or ended in a colon.
    pub fn follows_introduction(&self) -> bool {
        self.follows_introduction
    }

    /// Whether the last line with text ended in quoting, which text joined to it would fall into.
    pub fn follows_quoting(&self) -> bool {
        self.follows_quoting
    }

    /// What follows removed markup does not follow the prose before it.
    pub fn interrupt(&mut self) {
        (self.follows_prose, self.follows_introduction) = (false, false);
    }

    /// The bytes that need [`Self::step`]; [`Self::pass`] does for the rest.
    #[inline]
    pub fn stops(&self) -> Stops {
        match self.json {
            _ if self.column != Column::Body || self.run.is_some() || self.closing => Stops::EVERY_BYTE,
            _ if self.span_may_be_fence => Stops::EVERY_BYTE,
            Json::No if self.is_reasoning => Stops::REASONING,
            Json::No if self.fence.is_some() || self.is_blockquote => Stops::LINE,
            Json::No if self.span.is_some() || self.is_quoted_line() => Stops::CODE_SPAN,
            Json::No => Stops::PROSE,
            Json::String => Stops::JSON_STRING,
            Json::Structure => Stops::JSON_STRUCTURE,
            Json::Possible | Json::Escape => Stops::EVERY_BYTE,
        }
    }

    /// Passes over `text` if it holds none of `stops`.
    #[inline]
    pub fn pass(&mut self, stops: Stops, text: &[u8]) -> bool {
        stops.pass(text, &mut self.recent)
    }

    /// Decides what the byte before `next` left open, so that [`Self::is_quoted`] holds for `next`.
    #[inline]
    pub fn settle(&mut self, next: u8) {
        if let Some(run) = self.run.take_if(|run| run.mark != next) {
            self.end_run(run);
        }
        if self.closing && !is_space(next) {
            self.closing = false;
            // A token may be glued to the closing line.
            if next == b'<' {
                self.fence = None;
            }
        }
    }

    pub fn step(&mut self, byte: u8) {
        self.settle(byte);
        match (self.json, byte) {
            (Json::String, b'"') => self.json = Json::Structure,
            (Json::String, b'\\') => self.json = Json::Escape,
            (Json::String | Json::Escape, _) => self.json = Json::String,
            (_, b'\n') => self.end_line(),
            (_, b' ' | b'\t') if self.column == Column::Indent => {
                self.indent = self.indent.saturating_add(if byte == b' ' { 1 } else { CODE_INDENT });
            }
            // In mid-line, only a lone language name may follow a fence's opener.
            (_, b' ' | b'\t') => {
                self.span_may_be_fence &= self.span.is_some_and(|span| span.column != Column::Body);
            }
            (_, b'\r') => {}
            _ => self.visible(byte),
        }
        self.recent = self.recent << 8 | u64::from(byte);
    }

    pub fn step_over(&mut self, text: &[u8]) {
        for &byte in text {
            self.step(byte);
        }
    }

    fn visible(&mut self, byte: u8) {
        if self.json != Json::No {
            self.open_objects = match byte {
                b'"' if self.open_objects == 0 && self.last_visible() == Some(b'{') => 1,
                b'{' if self.open_objects > 0 => self.open_objects.saturating_add(1),
                b'}' => self.open_objects.saturating_sub(1),
                _ => self.open_objects,
            };
        }
        self.json = match (self.json, byte) {
            (Json::Possible | Json::Structure, b'{' | b'[') | (Json::Structure, b']' | b'}') => {
                Json::Structure
            }
            (Json::Structure, b'"') => Json::String,

            (Json::Structure, _) if self.open_objects > 0 || !Stops::JSON_STRUCTURE.contains(byte) => {
                Json::Structure
            }
            _ => Json::No,
        };
        let leads = self.column == Column::Indent || self.column == Column::Bullet && self.follows_space();
        let column = if leads { self.column } else { Column::Body };
        match (byte, &mut self.run) {
            (_, Some(run)) => run.length = run.length.saturating_add(1),
            _ if self.is_blockquote || self.fence.is_some() && column != Column::Indent => {}
            (b'`', _) => self.run = Some(Run { mark: byte, length: 1, column, indent: self.indent }),
            (b'~', _) if leads => self.run = Some(Run { mark: byte, length: 1, column, indent: self.indent }),
            (b'>', _) if leads && self.fence.is_none() => self.is_blockquote = true,
            (b'#', _) if leads => self.is_heading = true,
            _ => {}
        }
        let is_bullet = matches!(byte, b'-' | b'*' | b'+' | b'.' | b')' | b'0'..=b'9');
        self.column = if is_bullet && self.column != Column::Body { Column::Bullet } else { Column::Body };
    }

    fn end_run(&mut self, run: Run) {
        if let Some(fence) = self.fence {
            let is_aligned =
                fence.column != Column::Indent || run.indent < fence.indent.saturating_add(CODE_INDENT);
            self.closing = run.mark == fence.mark && run.length >= fence.length && is_aligned;
        } else if run.mark == b'~' {
            self.fence = Some(run).filter(|run| run.length >= 3);
        } else {
            self.span_may_be_fence = self.span.is_none() && run.length >= 3;
            self.span = self.span.map_or(Some(run), |span| (span.length != run.length).then_some(span));
        }
    }

    fn end_line(&mut self) {
        if self.column != Column::Indent {
            let ending = self.recent.to_be_bytes();
            let padding =
                ending.iter().rev().take_while(|&&byte| is_space(byte) || b"*_".contains(&byte)).count();
            let ending = &ending[..ending.len() - padding];
            self.follows_introduction =
                self.is_heading || [":", "：", "==="].iter().any(|end| ending.ends_with(end.as_bytes()));
            self.follows_quoting = self.is_quoted();
            self.follows_prose = true;
        }
        if self.closing {
            self.fence = None;
        } else if self.span_may_be_fence {
            self.fence = self.span;
        }
        (self.column, self.indent, self.span) = (Column::Indent, 0, None);
        (self.span_may_be_fence, self.closing, self.is_blockquote, self.is_heading) =
            (false, false, false, false);
    }
}
