//! The position in the line, and what the lines above say about this one.

use crate::scan::last_char;
use crate::words::{is_end_mark, trim_end};

pub const CODE_INDENT: u8 = 4;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Column {
    #[default]
    Indent,
    /// Only what may be a list item's bullet or a comment's slash so far; a fence or a blockquote can still start.
    Bullet,
    Body,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Kind {
    #[default]
    Plain,
    Heading,
    Blockquote,
    Item,
    /// It starts with `//` or `/*`.
    Comment,
    /// It starts with emphasis or a title's bracket.
    Decorated,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Question {
    #[default]
    None,
    /// Only spaces have followed the question mark.
    Last,
    Earlier,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Line {
    pub column: Column,
    pub indent: u8,
    pub kind: Kind,
    pub question: Question,
    /// Markup was passed over on it, so it is not blank.
    pub has_markup: bool,
}

impl Line {
    /// Whether a block can still start here, where `recent` ends.
    pub fn leads(self, recent: u64) -> bool {
        self.column == Column::Indent || self.column == Column::Bullet && matches!(recent & 0xFF, 0x20 | 0x09)
    }

    #[inline]
    pub fn opens_comment(self, letter: char, recent: u64) -> bool {
        self.column == Column::Bullet && recent & 0xFF == 0x2F && matches!(letter, '/' | '*')
    }

    #[inline]
    pub fn step(&mut self, letter: char, recent: u64, in_fence: bool) {
        self.question = match (letter, self.question) {
            ('?' | '？', _) if !in_fence => Question::Last,
            // The query of an address.
            (_, Question::Last) if letter.is_ascii_alphanumeric() && recent & 0xFF == 0x3F => Question::None,
            (_, Question::Last) => Question::Earlier,
            (_, question) => question,
        };
        if self.column == Column::Body {
            return;
        }
        if self.opens_comment(letter, recent) && !in_fence {
            (self.kind, self.column) = (Kind::Comment, Column::Body);
            return;
        }
        let leads = self.leads(recent);
        self.kind = match letter {
            _ if !leads || in_fence => self.kind,
            '>' => Kind::Blockquote,
            '#' => Kind::Heading,
            _ if self.column == Column::Bullet => Kind::Item,
            '*' | '_' | '【' | '《' => Kind::Decorated,
            _ => Kind::Plain,
        };
        let is_bullet = matches!(letter, '-' | '*' | '+' | '.' | ')' | '/' | '0'..='9');
        self.column = if is_bullet { Column::Bullet } else { Column::Body };
    }
}

/// What the last line with text was.
#[derive(Debug, Clone, Copy, Default)]
#[allow(clippy::struct_excessive_bools)]
pub struct Above {
    pub is_prose: bool,
    /// A heading, a title, or a line that ends in a colon.
    pub introduces: bool,
    /// It opened a literal block of YAML or reStructuredText, or is indented under one.
    pub is_literal: bool,
    /// It ended in "done.user", as where a server strips the tokens of a role header.
    pub ends_in_user: bool,
    /// It holds a question, or lists the choices of one.
    pub asks: bool,
    /// It ended in quoting, which text joined to it would fall into.
    pub ends_quoted: bool,
    /// A blank line has followed it.
    pub ends_paragraph: bool,
    /// It has no end mark, so a row of dashes under it would make it a title.
    pub may_be_title: bool,
}

impl Above {
    pub fn end_line(&mut self, line: Line, recent: u64, ends_quoted: bool) {
        if line.column == Column::Indent {
            self.ends_paragraph = !line.has_markup;
            return;
        }
        let recent = recent.to_be_bytes();
        let written = recent.trim_ascii_end();
        self.is_literal = self.is_literal && line.indent > 0
            || matches!(
                written,
                [.., b':', b':'] | [.., b':', b' ', b'|' | b'>'] | [.., b':', b' ', b'|' | b'>', b'-']
            );
        self.ends_in_user = matches!(written, [.., b'.' | b'!', b'u', b's', b'e', b'r']);
        if let [.., before, a, b, c] = *written
            && [a, b] == [c, c]
            && b"-=*_".contains(&c)
            && (before == c || before <= b' ')
        {
            self.introduces |= c == b'=' || self.may_be_title && !self.ends_paragraph;
        } else {
            let ending = last_char(trim_end(written, "*_")).map_or('\0', |(letter, _)| letter);
            let is_decorated = matches!(last_char(written), Some(('*' | '_' | '】' | '》', _)));
            let is_title = line.kind == Kind::Decorated && is_decorated && !is_end_mark(ending);
            self.introduces = is_title || line.kind == Kind::Heading || ":：".contains(ending);
            self.asks =
                line.question != Question::None || ending == '؟' || self.asks && line.kind == Kind::Item;
            self.may_be_title = !is_end_mark(ending);
        }
        (self.is_prose, self.ends_quoted, self.ends_paragraph) = (true, ends_quoted, false);
    }
}
