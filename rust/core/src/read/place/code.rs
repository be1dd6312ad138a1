//! Code spans and fences, as models write them.
//!
//! A fence quotes all that it holds, closed or not. A span is one more [`Family`] of marks, since a backtick
//! may be stray; but one that opens right on markup, as in `` `<tool_call>` ``, quotes the rest of its line.

use super::line::{CODE_INDENT, Column, Line};
use super::marks::{Family, Marks, Side};

/// Backticks or tildes in a row.
#[derive(Debug, Clone, Copy)]
struct Run {
    mark: u8,
    length: u8,
    column: Column,
    indent: u8,
    before: Side,
}

#[derive(Debug, Clone, Copy)]
#[allow(clippy::struct_excessive_bools)]
struct Span {
    length: u8,
    /// Text follows its opener without a space.
    is_tight: bool,
    is_on_this_line: bool,
    /// Its opener stands between spaces, as in "the ` key".
    is_loose: bool,
    opened_on_markup: bool,
}

#[derive(Debug, Clone, Copy)]
struct Fence {
    opener: Run,
    is_markdown: bool,
    /// How many fences are open inside a `markdown` fence.
    nested: u8,
    /// Its first bare closer may belong to a fence inside it.
    is_doubtful: bool,
}

/// A run that opens or closes a fence, depending on the rest of its line.
#[derive(Debug, Clone, Copy)]
struct Edge {
    run: Run,
    rest: Rest,
    is_markdown: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Rest {
    Nothing,
    Spaces,
    Language,
    AfterLanguage,
    Text,
}

#[derive(Debug, Clone, Default)]
pub struct Code {
    run: Option<Run>,
    edge: Option<Edge>,
    span: Option<Span>,
    fence: Option<Fence>,
    /// Of two runs on one line of a fence, the second ends a span.
    has_run_on_line: bool,
}

impl Span {
    fn is_literal(self) -> bool {
        self.opened_on_markup && self.is_on_this_line
    }
}

impl Code {
    pub fn opened_on_markup(&self) -> bool {
        self.span.is_some_and(|span| span.opened_on_markup)
    }

    #[inline]
    pub fn is_quoting(&self) -> bool {
        self.fence.is_some() || self.span.is_some_and(Span::is_literal)
    }

    #[inline]
    pub fn in_fence(&self) -> bool {
        self.fence.is_some()
    }

    /// Whether the next character matters, whatever it is.
    #[inline]
    pub fn is_waiting(&self) -> bool {
        self.run.is_some() || self.edge.is_some_and(|edge| edge.rest != Rest::Text)
    }

    /// Decides what the characters before `next` left open.
    pub fn settle(&mut self, next: char, recent: u64, marks: &mut Marks) {
        if let Some(run) = self.run.take_if(|run| char::from(run.mark) != next) {
            self.end_run(run, next, marks);
        }
        let Some(edge) = &mut self.edge else { return };
        let is_space = matches!(next, ' ' | '\t' | '\r' | '\n');
        let in_language = next.is_ascii_alphanumeric() || "+-#_".contains(next);
        if edge.rest == Rest::Language && !in_language {
            let word = recent.to_be_bytes().map(|byte| byte.to_ascii_lowercase());
            edge.is_markdown =
                [&b"markdown"[..], b"`md", b" md", b"~md", b"mdx"].iter().any(|end| word.ends_with(end));
        }
        let was = edge.rest;
        edge.rest = match was {
            Rest::Nothing | Rest::Spaces if is_space => Rest::Spaces,
            Rest::Language | Rest::AfterLanguage if is_space => Rest::AfterLanguage,
            Rest::Nothing | Rest::Spaces | Rest::Language if in_language => Rest::Language,
            _ => Rest::Text,
        };
        let run = edge.run;
        if edge.rest == Rest::Text && self.fence.is_some() {
            self.edge = None;
            self.edge_before_text(run, was, next, marks);
        } else if edge.rest == Rest::Text && run.column == Column::Body {
            // In mid-line, only a lone language name may follow a fence's opener.
            self.edge = None;
        }
    }

    #[inline]
    pub fn step(&mut self, letter: char, line: Line, recent: u64) {
        let mark = match letter {
            '`' => b'`',
            '~' if self.run.is_some() || line.leads(recent) => b'~',
            _ => return,
        };
        if let Some(run) = &mut self.run {
            run.length = run.length.saturating_add(1);
        } else {
            let column = if line.leads(recent) { line.column } else { Column::Body };
            self.run =
                Some(Run { mark, length: 1, column, indent: line.indent, before: Side::before(recent) });
        }
    }

    fn end_run(&mut self, run: Run, next: char, marks: &mut Marks) {
        let edge = Some(Edge { run, rest: Rest::Nothing, is_markdown: false });
        if let Some(Fence { opener, .. }) = self.fence {
            let may_close = match run.column {
                Column::Indent => {
                    opener.column != Column::Indent || run.indent < opener.indent.saturating_add(CODE_INDENT)
                }
                _ => run.before != Side::Space && !self.has_run_on_line,
            };
            self.edge = edge.filter(|_| may_close && run.mark == opener.mark && run.length >= opener.length);
            self.has_run_on_line |= run.length >= 3;
            return;
        }
        if run.mark == b'~' {
            self.edge = self.edge.or(edge.filter(|_| run.length >= 3));
            return;
        }
        let is_fence_line = run.length >= 3 && run.column != Column::Body;
        match self.span.filter(|_| marks.is_open(Family::Span)) {
            Some(span)
                if span.length == run.length
                    && !run.before.opens_before(next)
                    && (span.is_tight || !is_fence_line)
                    || span.length == run.length && span.is_literal() =>
            {
                marks.close(Family::Span);
                self.span = Some(Span { opened_on_markup: false, is_on_this_line: false, ..span });
                self.edge = self.edge.filter(|edge| edge.run.mark == b'~');
            }
            Some(span) if span.length != run.length && span.is_tight && span.is_on_this_line => {}
            _ => {
                marks.open(Family::Span);
                let (is_tight, opened_on_markup) = (!next.is_whitespace(), "<[]{".contains(next));
                self.span = Some(Span {
                    length: run.length,
                    is_tight,
                    is_loose: run.before == Side::Space && next == ' ' && run.length < 3,
                    is_on_this_line: true,
                    opened_on_markup,
                });
                self.edge = self.edge.or(edge.filter(|_| run.length >= 3));
            }
        }
    }

    /// Text follows a possible closer on its line: "``` Now run." or "```[TOOL_CALLS]".
    fn edge_before_text(&mut self, run: Run, was: Rest, next: char, marks: &mut Marks) {
        let Some(fence) = &mut self.fence else { return };
        match (run.column, was) {
            (Column::Indent, Rest::Language | Rest::AfterLanguage) if fence.is_markdown => {
                fence.nested = fence.nested.saturating_add(1);
            }
            // A string in the code ends here.
            (Column::Indent, Rest::Nothing)
                if "\"'\\".contains(next)
                    && !marks.is_open(Family::Double)
                    && !marks.is_open(Family::Single) => {}
            (Column::Indent, _) | (_, Rest::Spaces | Rest::AfterLanguage) => self.close_fence(true, marks),
            (_, Rest::Nothing) if next == '<' => self.close_fence(true, marks),
            _ => {}
        }
    }

    fn close_fence(&mut self, is_irregular: bool, marks: &mut Marks) {
        let Some(fence) = &mut self.fence else { return };
        if let Some(nested) = fence.nested.checked_sub(1) {
            fence.nested = nested;
            return;
        }
        // Its opener was counted as a span's.
        if fence.opener.mark == b'`' {
            marks.close(Family::Span);
        }
        if is_irregular || fence.is_doubtful {
            marks.open(Family::Fence);
        }
        (self.fence, self.span) = (None, None);
    }

    pub fn end_line(&mut self, marks: &mut Marks) {
        match (self.edge.take(), &mut self.fence) {
            (Some(edge), None) => {
                if edge.rest == Rest::Spaces {
                    marks.close(Family::Fence);
                }
                marks.forget(Family::Fence);
                let is_doubtful = edge.is_markdown && edge.run.length == 3;
                self.fence =
                    Some(Fence { opener: edge.run, is_markdown: edge.is_markdown, nested: 0, is_doubtful });
            }
            (Some(Edge { rest: Rest::Spaces, run, .. }), Some(_)) => {
                self.close_fence(run.column != Column::Indent, marks);
            }
            (Some(edge), Some(fence)) if edge.run.column == Column::Indent => {
                fence.nested = fence.nested.saturating_add(fence.is_markdown.into());
                fence.is_doubtful = true;
            }
            _ => {}
        }
        self.has_run_on_line = false;
        if self.span.take_if(|span| span.is_loose).is_some() {
            marks.forget(Family::Span);
        }
        if let Some(span) = &mut self.span {
            span.is_on_this_line = false;
        }
    }
}
