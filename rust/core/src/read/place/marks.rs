//! The quotation marks and brackets that are open.
//!
//! Most marks look the same at both ends, so what stands on each side tells which end this is. A wrong guess
//! that one is open does little harm: it encloses a call only if a closing mark follows too.

use super::heredoc::Heredoc;
use crate::scan::last_char;

/// Marks that close each other.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Family {
    Double,
    Guillemet,
    Corner,
    /// Python's `"""` and `'''`.
    Triple,
    /// `<code>`, `<pre>` and the like.
    Element,
    /// From `\begin{` to `\end{`.
    Environment,
    /// From `<<EOF` to a line that is `EOF`.
    Heredoc,
    /// `<!-- -->` and `/* */`.
    Comment,
    // These end with their paragraph.
    Single,
    Span,
    Bracket,
    /// A fence that may not have ended where it seemed to.
    Fence,
}

const FAMILIES: usize = Family::Fence as usize + 1;
const LASTING: u16 = (1 << Family::Heredoc as u16) - 1;
const QUOTATIONS: u16 = (1 << Family::Bracket as u16) - 1;

#[derive(Debug, Clone, Copy)]
pub enum Watch {
    Nothing,
    Quotations,
    All,
}

/// What stands next to a mark.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Space,
    /// Punctuation that a quotation may follow: `(`, `:`, `=`.
    Leading,
    /// Punctuation that may follow a quotation: `.`, `)`.
    Trailing,
    Digit,
    Ascii,
    /// A letter of another script that has spaces.
    Letter,
    Backslash,
    Other,
}

impl Side {
    fn of(letter: char) -> Self {
        match letter {
            '\0' | ' ' | '\t' | '\r' | '\n' | '\u{a0}' | '\u{202f}' => Self::Space,
            '(' | '[' | '{' | '=' | '（' => Self::Leading,
            '.' | ',' | ';' | ':' | '!' | '?' | ')' | ']' | '}' | '。' | '，' | '、' | '）' => {
                Self::Trailing
            }
            '0'..='9' => Self::Digit,
            'a'..='z' | 'A'..='Z' => Self::Ascii,
            '\\' => Self::Backslash,
            'À'..='\u{7ff}' => Self::Letter,
            _ => Self::Other,
        }
    }

    /// What the last of the `recent` bytes is to a mark after it.
    pub fn before(recent: u64) -> Self {
        match last_char(&recent.to_be_bytes()) {
            Some((':' | ',' | '：', _)) => Self::Leading,
            // A Python string's prefix.
            Some(('r' | 'b' | 'f' | 'u', _))
                if matches!(recent.to_be_bytes(), [.., b' ' | b'=' | b'(', _]) =>
            {
                Self::Leading
            }
            Some(('\\', _)) if recent & 0xFFFF == 0x5C5C => Self::Other,
            other => other.map_or(Self::Other, |(letter, _)| Self::of(letter)),
        }
    }

    /// Whether a mark between this and `next` can only open: `say "hi`.
    pub fn opens_before(self, next: char) -> bool {
        matches!(self, Self::Space | Self::Leading) && !matches!(Self::of(next), Self::Space | Self::Trailing)
    }

    fn is_word(self) -> bool {
        matches!(self, Self::Digit | Self::Ascii | Self::Letter)
    }
}

/// One quotation mark, or several of the same, waiting for the next character.
#[derive(Debug, Clone, Copy)]
struct Run {
    mark: char,
    family: Family,
    length: u8,
    before: Side,
}

#[derive(Debug, Clone, Default)]
pub struct Marks {
    depths: [u8; FAMILIES],
    /// The families that were open at [`Self::watch`].
    watched: u16,
    closed: Option<Family>,
    run: Option<Run>,
    heredoc: Heredoc,
    /// The open guillemets are German ones: »so«.
    opens_inwards: bool,
    /// The last character opened a quotation.
    pub has_just_opened: bool,
}

impl Marks {
    /// From here on, notes the first mark that closes what is open now.
    pub fn watch(&mut self, watch: Watch) {
        self.watched = match watch {
            Watch::Nothing => 0,
            Watch::Quotations => self.open_set() & QUOTATIONS,
            Watch::All => self.open_set(),
        };
        (self.depths, self.closed) = ([0; FAMILIES], None);
    }

    pub fn closed(&self) -> Option<Family> {
        self.closed
    }

    pub fn is_watching(&self) -> bool {
        self.watched != 0
    }

    /// Whether it watches a mark that is seldom stray, and that may span paragraphs.
    pub fn watches_quotation(&self) -> bool {
        self.watched & LASTING != 0
    }

    pub fn is_quotation_open(&self) -> bool {
        self.depths != [0; FAMILIES] && self.open_set() & QUOTATIONS != 0
    }

    fn open_set(&self) -> u16 {
        self.depths.iter().rev().fold(0, |set, &depth| set << 1 | u16::from(depth > 0)) | self.watched
    }

    pub fn is_open(&self, family: Family) -> bool {
        self.depths[family as usize] > 0 || self.watched >> family as u16 & 1 == 1
    }

    pub fn open(&mut self, family: Family) {
        self.depths[family as usize] = self.depths[family as usize].saturating_add(1);
    }

    pub fn close(&mut self, family: Family) {
        match self.depths[family as usize].checked_sub(1) {
            Some(depth) => self.depths[family as usize] = depth,
            None if self.is_open(family) => self.closed = self.closed.or(Some(family)),
            None => {}
        }
    }

    pub fn forget(&mut self, family: Family) {
        self.depths[family as usize] = 0;
        self.watched &= !(1 << family as u16);
    }

    /// A line ends with the `recent` bytes. Closers without a bracket are looked for only here.
    #[inline]
    pub fn end_line(&mut self, recent: u64) {
        let recent = recent.to_be_bytes();
        if self.is_open(Family::Comment)
            && matches!(recent.trim_ascii_end(), [.., b'*', b'/'] | [.., b'-', b'-', b'>'])
        {
            self.close(Family::Comment);
        }
        if self.is_open(Family::Heredoc) && self.heredoc.is_ended_by(&recent) {
            self.close(Family::Heredoc);
        }
    }

    /// A span that opened on markup goes on, since markup may hold a blank line.
    pub fn end_paragraph(&mut self, keeps_span: bool) {
        for family in
            [Family::Single, Family::Bracket].into_iter().chain((!keeps_span).then_some(Family::Span))
        {
            self.forget(family);
        }
    }

    #[inline]
    pub fn is_waiting(&self) -> bool {
        self.run.is_some() || self.heredoc.is_waiting()
    }

    #[inline]
    pub fn read_heredoc(&mut self, letter: char) {
        if self.heredoc.is_waiting() && self.heredoc.step(letter) {
            self.open(Family::Heredoc);
        }
    }

    #[inline]
    pub fn settle(&mut self, next: char) {
        if let Some(run) = self.run.take_if(|run| run.mark != next || !next.is_ascii()) {
            self.end_run(run, next);
        }
    }

    #[inline]
    pub fn step(&mut self, letter: char, recent: u64) {
        let family = match letter {
            '{' if recent.to_be_bytes().ends_with(b"\\begin") => {
                self.open(Family::Environment);
                return self.open(Family::Bracket);
            }
            '{' if recent.to_be_bytes().ends_with(b"\\end") => {
                self.close(Family::Environment);
                return self.open(Family::Bracket);
            }
            // Three are a here-string or a conflict's marker.
            '<' if matches!(recent.to_be_bytes(), [.., before, b'<'] if before != b'<') => {
                return self.heredoc.start(self.is_open(Family::Heredoc));
            }
            '(' | '[' | '{' | '（' | '【' | '［' | '〔' => return self.open(Family::Bracket),
            ')' | ']' | '}' | '）' | '】' | '］' | '〕' => return self.close(Family::Bracket),
            '>' if recent & 0xFFFF == 0x2D2D => return self.close(Family::Comment),
            '"' | '“' | '”' | '„' | '‟' | '＂' | '〝' | '〞' => Family::Double,
            '\'' | '‘' | '’' | '‚' => Family::Single,
            '«' | '»' | '‹' | '›' => Family::Guillemet,
            '「' | '」' | '『' | '』' | '《' | '》' | '〈' | '〉' | '｢' | '｣' => Family::Corner,
            _ => return,
        };
        match &mut self.run {
            Some(run) => run.length = run.length.saturating_add(1),
            None => self.run = Some(Run { mark: letter, family, length: 1, before: Side::before(recent) }),
        }
    }

    fn end_run(&mut self, Run { mark, family, length, before }: Run, next: char) {
        let family = if length >= 3 && mark.is_ascii() { Family::Triple } else { family };
        let (after, is_open) = (Side::of(next), self.is_open(family));
        let opens = match (mark, family) {
            _ if before == Side::Backslash => return,
            ('„' | '‟' | '‚' | '「' | '『' | '《' | '〈' | '｢' | '〝', _) => true,
            (_, Family::Corner) => false,
            (_, Family::Triple) => !is_open,
            // Some languages point them outwards, and some inwards.
            (_, Family::Guillemet) if is_open && self.opens_inwards != matches!(mark, '«' | '‹') => {
                before.opens_before(next)
            }
            (_, Family::Guillemet) if is_open => false,
            (_, Family::Guillemet) => {
                self.opens_inwards = matches!(mark, '»' | '›');
                !self.opens_inwards || after != Side::Space && before != Side::Trailing
            }
            // An empty string: `x = ""`.
            _ if length == 2 && mark.is_ascii() && (!is_open || before == Side::Space) => return,
            // An apostrophe: "don't", "the '90s".
            (_, Family::Single) if before.is_word() && after.is_word() || after == Side::Digit => return,
            ('”' | '’', _) if is_open => false,
            _ if before.opens_before(next) => true,
            _ if is_open => false,
            // An inch mark, or "the dogs' bowls".
            (_, Family::Single) if before.is_word() || mark == '’' => return,
            _ if before == Side::Digit
                || before.is_word() && matches!(after, Side::Space | Side::Trailing) =>
            {
                return;
            }
            _ if before == Side::Letter && after == Side::Letter => return,
            _ => true,
        };
        if opens {
            self.open(family);
        } else {
            self.close(family);
        }
        // `kale"<tool_call>` may be the end of a quotation whose start was missed.
        self.has_just_opened = opens && !before.is_word() && before != Side::Trailing;
    }
}
