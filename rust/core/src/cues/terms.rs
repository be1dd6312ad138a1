//! Cuts prose into the terms that have weights: its words and marks, and each two that stand together.

use std::fmt::{self, Write};
use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use crate::scan::first_char;
use crate::words::is_spaceless;

/// Of a word, so many letters count. That makes one of "execute" and "executing".
const STEM: u32 = 6;
const LETTER_BITS: u32 = 21;

/// Where the words stand, and so which of a term's weights counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Side {
    LeadIn,
    Sequel,
}

/// A stem in lower case, a mark, or one letter of a script without spaces. Its last letter is lowest.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Word(u128);

#[derive(Debug, Clone, Copy, Hash)]
pub struct Term(Word, Word);

impl Word {
    const NONE: Self = Self(0);
    const CALL: Self = Self('█' as u128);
    const LINE_BREAK: Self = Self('⏎' as u128);

    fn with(self, letter: char) -> Self {
        let is_full = self.0 >> (LETTER_BITS * (STEM - 1)) != 0;
        if is_full { self } else { Self(self.0 << LETTER_BITS | u128::from(letter)) }
    }
}

impl Term {
    pub fn key(self) -> u64 {
        FxBuildHasher.hash_one(self)
    }

    /// Reads what [`fmt::Display`] writes: `will not`.
    pub fn parse(text: &str) -> Self {
        let (first, second) = text.split_once(' ').unwrap_or((text, ""));
        let word = |letters: &str| letters.chars().fold(Word::NONE, Word::with);
        Self(word(first), word(second))
    }
}

impl fmt::Display for Term {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        for (at, word) in [self.0, self.1].into_iter().filter(|&word| word != Word::NONE).enumerate() {
            formatter.write_str(if at == 0 { "" } else { " " })?;
            let codes = (0..STEM).rev().map(|at| word.0 >> (LETTER_BITS * at) & ((1 << LETTER_BITS) - 1));
            for letter in
                codes.filter(|&code| code != 0).filter_map(|code| char::from_u32(code.try_into().ok()?))
            {
                formatter.write_char(letter)?;
            }
        }
        Ok(())
    }
}

/// The call itself is the last word of a lead-in, and the first of a sequel that has any.
pub fn for_each_term(side: Side, text: &[u8], mut take: impl FnMut(Term)) {
    let mut words = words(text.trim_ascii()).peekable();
    let (mut last, end) = match side {
        Side::LeadIn => (Word::LINE_BREAK, Some(Word::CALL)),
        Side::Sequel if words.peek().is_none() => return,
        Side::Sequel => {
            take(Term(Word::CALL, Word::NONE));
            (Word::CALL, None)
        }
    };
    for word in words.chain(end) {
        take(Term(word, Word::NONE));
        take(Term(last, word));
        last = word;
    }
}

fn words(mut text: &[u8]) -> impl Iterator<Item = Word> {
    std::iter::from_fn(move || {
        let mut word = Word::NONE;
        while let Some((letter, length)) = first_char(text) {
            let letter = plain(letter);
            if letter.is_alphabetic() && !is_syllable(letter) {
                word = word.with(letter);
            } else if word != Word::NONE {
                break;
            } else if letter == '\n' {
                text = text.trim_ascii_start();
                return Some(Word::LINE_BREAK);
            } else if letter.is_alphabetic() || ".,:;?!()#>-\"".contains(letter) {
                text = &text[length..];
                return Some(word.with(letter));
            }
            text = &text[length..];
        }
        (word != Word::NONE).then_some(word)
    })
}

/// In lower case, and with ASCII's punctuation.
#[inline]
fn plain(letter: char) -> char {
    match letter {
        ..'\u{80}' => letter.to_ascii_lowercase(),
        '。' => '.',
        '，' | '、' | '،' => ',',
        '：' => ':',
        '？' | '؟' => '?',
        '！' => '!',
        _ => letter.to_lowercase().next().unwrap_or(letter),
    }
}

/// Korean has spaces, but glues its negations and moods to the word.
fn is_syllable(letter: char) -> bool {
    is_spaceless(letter) || matches!(letter, '가'..='힣')
}
