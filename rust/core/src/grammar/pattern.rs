//! The small pattern language that markers and call heads are spelled in.
//!
//! | spelling | matches |
//! |---|---|
//! | a space; `{break}` | any whitespace, or none; whitespace that holds a line break |
//! | `{{`, `{space}` | an opening brace; exactly one space |
//! | `{name}`, `{id}` | a tool's name, or a call id that holds one; captured |
//! | `{key}`, `{attr}` | a key up to the next angle bracket, or up to the next quote; captured |
//! | `{field}` | a key that is one word; captured |
//! | `{kind}` | the word that gives a value's type; captured |
//! | `{word}`, `{digits}` | letters, digits, `_` and `-`, or nothing; one digit or more |
//! | `{junk}`, `{rest}` | the line up to its first `{`; up to its first closing bracket |
//! | `{DSML}` | that word, or a vendor's in its place |
//! | `{eol}`, `{glued}` | nothing, before a line's end; before anything but a space or punctuation |
//! | `{tag_end}`, `{capital}` | nothing, before what ends a tag's name; before what starts a sentence |
//! | `{other}`, `{other?}` | a spelling of that entry of [`FRAGMENTS`]; with `?`, or nothing |
//!
//! The name of each tag in angle brackets may carry a [vendor's](super::vendor) prefix or suffix.
//!
//! Choice is ordered and never backtracks, and every repetition is bounded, so a match is cheap to
//! retry when more text arrives.

use super::fragments::FRAGMENTS;
use super::vendor::bracket_length;
use crate::scan::is_name_byte;

/// The alternative spellings of one pattern, in the order they are tried.
pub type Spellings<'a> = &'a [&'a str];

#[derive(Debug)]
pub struct Pattern(pub(super) Vec<Op>);

#[derive(Debug)]
pub(super) enum Op {
    Literal(Vec<u8>),
    /// A literal with tags in it. Where it does not stand plain, `renamed` reads it piece by piece.
    Tags {
        plain: Vec<u8>,
        renamed: Vec<Op>,
    },
    TagName(Vec<u8>),
    Dsml,
    Space,
    Break,
    Choice(Vec<Pattern>),
    Run(Run),
    Before(Next),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Run {
    /// It ends early at this byte, with which the spelling goes on: the colon of `{name}:`.
    Name(Option<u8>),
    Id,
    /// As a name, with the letters of any script.
    Field(Option<char>),
    Key,
    Attr,
    Kind,
    Word,
    Digits,
    Junk,
    Rest,
}

#[derive(Debug, Clone, Copy)]
pub(super) enum Next {
    LineEnd,
    Glued,
    TagEnd,
    Capital,
}

/// Whether a spelling's tags may carry a vendor's word.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Renaming {
    Allowed,
    Refused,
}

impl Pattern {
    pub fn new(spellings: Spellings, renaming: Renaming) -> Self {
        let parse = |spelling: &&str| Self::parse(spelling, renaming);
        match spellings {
            [only] => parse(only),
            _ => Self(vec![Op::Choice(spellings.iter().map(parse).collect())]),
        }
    }

    fn parse(mut spelling: &str, renaming: Renaming) -> Self {
        let mut ops = Vec::new();
        while !spelling.is_empty() {
            let (op, rest) = if let Some(rest) = spelling.strip_prefix(' ') {
                (Op::Space, rest)
            } else if let Some(rest) = spelling.strip_prefix("{{") {
                (Op::Literal(vec![b'{']), rest)
            } else if let Some(rest) = spelling.strip_prefix('{') {
                let (name, rest) = rest.split_once('}').expect("a placeholder is closed");
                (Op::named(name, rest, renaming), rest)
            } else {
                let (literal, rest) = spelling.split_at(spelling.find([' ', '{']).unwrap_or(spelling.len()));
                // `</xai{key}>` takes in its suffix itself.
                (
                    Op::literal(
                        literal,
                        if rest.starts_with("{key}>") && !literal.ends_with('=') {
                            Renaming::Refused
                        } else {
                            renaming
                        },
                    ),
                    rest,
                )
            };
            ops.push(op);
            spelling = rest;
        }
        Self(ops)
    }

    /// Literal texts, one of which starts every match that has no vendor's prefix.
    pub fn prefixes(&self) -> Vec<Vec<u8>> {
        let (mut finished, mut growing) = (Vec::new(), vec![Vec::new()]);
        grow(&self.0, &mut finished, &mut growing);
        finished.append(&mut growing);
        finished
    }
}

fn grow(ops: &[Op], finished: &mut Vec<Vec<u8>>, growing: &mut Vec<Vec<u8>>) {
    const ENOUGH: usize = 16;
    let extend = |growing: &mut Vec<Vec<u8>>, literal: &[u8]| {
        for prefix in growing {
            prefix.extend(literal);
        }
    };
    let branch_off = |finished: &mut Vec<Vec<u8>>, growing: &[Vec<u8>], bytes: &[u8]| {
        for prefix in growing {
            finished.extend(bytes.iter().map(|&byte| [prefix, &[byte][..]].concat()));
        }
    };
    for op in ops {
        match op {
            Op::Literal(literal) => extend(growing, literal),
            Op::Dsml => extend(growing, b"DSML"),
            Op::Tags { renamed, .. } => grow(renamed, finished, growing),
            // Only the first tag's prefix is looked past, so a later tag ends what is certain.
            Op::TagName(name) => {
                finished.extend(growing.extract_if(.., |prefix| prefix.len() > bracket_length(prefix)));
                extend(growing, name);
                branch_off(finished, growing, b":");
            }
            Op::Space => branch_off(finished, growing, b" \t\r\n"),
            Op::Choice(choices) if growing.iter().any(|prefix| prefix.len() < ENOUGH) => {
                let stems = std::mem::take(growing);
                for choice in choices {
                    let mut branch = stems.clone();
                    grow(&choice.0, finished, &mut branch);
                    growing.append(&mut branch);
                }
            }
            _ => finished.append(growing),
        }
    }
}

impl Op {
    fn literal(literal: &str, renaming: Renaming) -> Self {
        let (mut renamed, mut copied) = (Vec::new(), 0);
        for (at, _) in literal.match_indices('<').filter(|_| renaming == Renaming::Allowed) {
            let start = at + bracket_length(&literal.as_bytes()[at..]);
            let rest = literal.get(start..).unwrap_or_default();
            let in_name = |letter: char| letter.is_ascii_alphanumeric() || "_-▁".contains(letter);
            let (name, after) = rest.split_at(rest.find(|letter| !in_name(letter)).unwrap_or(rest.len()));
            // `</s>` would be every `</w:s>`, and `<seed:eos>` has its vendor.
            if name.len() > 1 && !after.starts_with(':') {
                renamed.extend([Self::Literal(literal[copied..start].into()), Self::TagName(name.into())]);
                copied = start + name.len();
            }
        }
        if renamed.is_empty() {
            return Self::Literal(literal.into());
        }
        renamed.extend((copied < literal.len()).then(|| Self::Literal(literal[copied..].into())));
        Self::Tags { plain: literal.into(), renamed }
    }

    fn named(name: &str, rest: &str, renaming: Renaming) -> Self {
        match name {
            "name" => {
                let separator = rest.bytes().next().filter(|byte| !byte.is_ascii_alphanumeric());
                Self::Run(Run::Name(separator.filter(|&byte| is_name_byte(byte))))
            }
            "field" => {
                Self::Run(Run::Field(rest.chars().next().filter(|next| !next.is_ascii_alphanumeric())))
            }
            "id" => Self::Run(Run::Id),
            "key" => Self::Run(Run::Key),
            "attr" => Self::Run(Run::Attr),
            "kind" => Self::Run(Run::Kind),
            "word" => Self::Run(Run::Word),
            "digits" => Self::Run(Run::Digits),
            "junk" => Self::Run(Run::Junk),
            "rest" => Self::Run(Run::Rest),
            "DSML" => Self::Dsml,
            "space" => Self::Literal(vec![b' ']),
            "break" => Self::Break,
            "eol" => Self::Before(Next::LineEnd),
            "glued" => Self::Before(Next::Glued),
            "tag_end" => Self::Before(Next::TagEnd),
            "capital" => Self::Before(Next::Capital),
            _ => {
                let stem = name.trim_end_matches('?');
                let (_, spellings) =
                    FRAGMENTS.iter().find(|(known, _)| *known == stem).expect("a known fragment");
                let spellings = spellings.iter().chain((stem != name).then_some(&""));
                Self::Choice(spellings.map(|spelling| Pattern::parse(spelling, renaming)).collect())
            }
        }
    }
}
