//! All that stays the same from turn to turn.

use std::sync::{Arc, OnceLock};

use crate::grammar::{Grammar, Match, RowSet, Sieve};
use crate::options::Options;
use crate::scan::Classes;
use crate::tools::Tools;
use crate::words::{ASSISTANTS, USERS, is_among};

#[derive(Debug)]
pub struct Config {
    /// The grammar's, and the first bytes of the role labels.
    pub classes: Classes,
    pub grammar: Arc<Grammar>,
    pub policy: Policy,
    pub tools: Tools,
    pub options: Options,
    sieve: OnceLock<Sieve>,
}

/// Which jobs the engine does.
#[derive(Debug, Clone, Copy)]
pub struct Policy {
    /// The rows whose markup is taken out. The others' stays text.
    pub removes: RowSet,
    /// Calls are reported, and think blocks and frames are told from the answer.
    pub rescues: bool,
    /// Made-up turns, end tokens and frames are taken out.
    pub removes_leaks: bool,
}

impl Policy {
    pub const RESCUE: Self = Self { removes: RowSet::MAX, rescues: true, removes_leaks: false };

    pub fn sanitize() -> Self {
        Self { removes: Grammar::built_in().sanitized, rescues: false, removes_leaks: true }
    }

    pub fn both(tools: &Tools) -> Self {
        Self { removes: if tools.is_empty() { 0 } else { RowSet::MAX }, rescues: true, removes_leaks: true }
    }

    /// Whether it looks for the forms that only their place in the line gives away.
    pub fn reads_every_row(self) -> bool {
        self.removes == RowSet::MAX
    }
}

/// One of the role labels.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Label {
    pub index: usize,
    pub length: usize,
    pub speaker: Speaker,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Speaker {
    User,
    Assistant,
    Unknown,
}

impl Config {
    pub fn new(policy: Policy, tools: Tools, mut options: Options) -> Self {
        options.role_labels.retain(|label| !label.trim().is_empty());
        let grammar = options.dialects.grammar().clone();
        let mut classes = grammar.classes.clone();
        for label in &options.role_labels {
            classes.add_marker_start(label.as_bytes()[0]);
        }
        Self { classes, grammar, policy, tools, options, sieve: OnceLock::new() }
    }

    /// Passes the start of all markup: markers, role labels, and a tool's name, also as a tag.
    pub fn sieve(&self) -> &Sieve {
        self.sieve.get_or_init(|| {
            let names = || self.tools.declared().iter().map(|tool| tool.name().as_bytes());
            let tags = names().map(|name| [b"<", &name[..name.len().min(3)]].concat());
            self.grammar
                .markup_sieve
                .clone()
                .with(&self.options.role_labels)
                .with(names().filter(|name| !name.is_empty()))
                .with(tags)
        })
    }

    pub fn reads_markerless(&self) -> bool {
        self.options.markerless && !self.tools.declared().is_empty()
    }

    /// The longest role label that `text` starts with.
    #[inline]
    pub fn label(&self, text: &[u8], last: bool) -> Match<Label> {
        let mut longest: Option<(usize, &str)> = None;
        for (index, label) in self.options.role_labels.iter().enumerate() {
            let length = label.len().min(text.len());
            if !label.bytes().zip(text).all(|(a, &b)| a == b) {
                continue;
            }
            if length < label.len() && !last {
                return Match::Partial;
            }
            if length == label.len() && longest.is_none_or(|(_, other)| other.len() < length) {
                longest = Some((index, label));
            }
        }
        longest.map(|(index, label)| Label { index, length: label.len(), speaker: Speaker::of(label) }).into()
    }
}

impl Speaker {
    fn of(label: &str) -> Self {
        let has_word = |names: &[&str]| {
            label.split(|letter: char| !letter.is_alphanumeric()).any(|word| is_among(names, word.as_bytes()))
        };
        match (has_word(USERS), has_word(ASSISTANTS)) {
            (true, _) => Self::User,
            (false, true) => Self::Assistant,
            (false, false) => Self::Unknown,
        }
    }
}
