//! One index of every marker. Searching, holding back and the byte classes all follow from it.

use std::borrow::Cow;

use super::catalogue::Catalogue;
use super::matcher::{Captures, Match};
use super::pattern::Pattern;
use super::roles::Roles;
use super::row::RowSet;
use super::sieve::Sieve;
use super::trie::Trie;
use super::vendor::{self, Vendor};

#[derive(Debug, Clone)]
pub struct Marker<'g> {
    pub end: usize,
    pub roles: Cow<'g, Roles>,
    pub vendor: Vendor,
}

pub struct Markers {
    entries: Vec<Entry>,
    trie: Trie,
    sieve: Sieve,
    /// The entries with DSML's bars, which may hold any word.
    barred: Vec<u16>,
    /// A user's marker leaves the renamed ones in force.
    built_in: RowSet,
}

struct Entry {
    pattern: Pattern,
    roles: Roles,
}

impl Markers {
    pub fn new(catalogue: Catalogue, built_in: RowSet) -> Self {
        let (mut entries, mut barred) = (Vec::new(), Vec::new());
        for (index, ((spelling, renaming), roles)) in (0..).zip(catalogue.into_markers()) {
            barred.extend(spelling.contains("{dsml}").then_some(index));
            entries.push(Entry { pattern: Pattern::new(&[&spelling], renaming), roles });
        }
        let prefixes: Vec<_> = entries.iter().map(|entry| entry.pattern.prefixes()).collect();
        let paths: Vec<_> = (0..)
            .zip(&prefixes)
            .flat_map(|(entry, all)| all.iter().map(move |one| (entry, &one[..])))
            .collect();
        let sieve = Sieve::new(paths.iter().map(|(_, path)| *path));
        Self { entries, trie: Trie::new(&paths), sieve, barred, built_in }
    }

    /// The literal starts of the markers that pass `test`.
    pub fn prefixes_where(&self, test: impl Fn(&Roles) -> bool) -> impl Iterator<Item = Vec<u8>> {
        self.entries.iter().filter(move |entry| test(&entry.roles)).flat_map(|entry| entry.pattern.prefixes())
    }

    /// Passes each marker that can change a text, but for those with a vendor's prefix or with a space or `|` after
    /// their bracket, which any byte may follow.
    pub fn markup_sieve(&self) -> Sieve {
        let prefixes: Vec<_> = self
            .prefixes_where(Roles::is_markup)
            .filter(|prefix| !matches!(prefix[..], [b'<', ..=b' ' | b'|', ..]))
            .collect();
        // The bracket of `]<]minimax[>[` is its second byte.
        let inner = prefixes.iter().filter_map(|prefix| prefix.strip_prefix(b"]"));
        // Bars that hold a vendor's word: `<｜acme｜`.
        Sieve::new(&prefixes).with(inner).with(["<｜", "<‖", "</｜", "</‖"])
    }

    /// All the roles of the markers that pass `test`.
    pub fn roles_where(&self, test: impl Fn(&Roles) -> bool) -> Roles {
        union(self.entries.iter().filter(|entry| test(&entry.roles)))
    }

    #[inline]
    pub fn may_start_with(&self, byte: u8) -> bool {
        self.trie.may_start_with(byte)
    }

    /// A quick test that most text fails.
    #[inline]
    pub fn may_match(&self, text: &[u8]) -> bool {
        self.sieve.passes(text) && !self.trie.candidates(text).is_empty() || may_be_renamed(text)
    }

    /// The longest marker at `at`, with the roles of all that are as long. A marker's own spelling wins over
    /// a renaming: `<end_function_call>` is no `<function_call>` of the vendor "end".
    pub fn find(&self, text: &[u8], at: usize, last: bool) -> Match<Marker<'_>> {
        if at == text.len() {
            return Match::Partial;
        }
        let mut found = Match::No;
        self.try_entries(self.trie.candidates(&text[at..]), text, at, last, &mut found);
        let is_final = match &found {
            Match::Yes(marker) => marker.roles.rows() & !self.built_in == 0,
            Match::Partial => !last,
            Match::No => false,
        };
        if !is_final && may_be_renamed(&text[at..]) {
            self.try_renamed(text, at, last, &mut found);
        }
        found
    }

    fn try_entries<'g>(
        &'g self,
        entries: &[u16],
        text: &[u8],
        at: usize,
        last: bool,
        found: &mut Match<Marker<'g>>,
    ) {
        for Entry { pattern, roles } in entries.iter().map(|&entry| &self.entries[usize::from(entry)]) {
            let mut captures = Captures::default();
            match (pattern.capture(text, at, last, &mut captures), &mut *found) {
                (_, Match::Partial) if !last => return,
                (Match::Partial, _) if !last => *found = Match::Partial,
                (Match::Partial, Match::No) => *found = Match::Partial,
                (Match::Yes(end), Match::Yes(longest)) if end == longest.end => {
                    *longest.roles.to_mut() |= roles;
                    if captures.vendor == Vendor::NONE {
                        longest.vendor = Vendor::NONE;
                    }
                }
                (Match::Yes(end), Match::Yes(longest)) if end < longest.end => {}
                (Match::Yes(end), _) => {
                    *found = Match::Yes(Marker { end, roles: Cow::Borrowed(roles), vendor: captures.vendor });
                }
                _ => {}
            }
        }
    }

    /// Looks the tag up as it would read without each possible prefix.
    #[inline(never)]
    fn try_renamed<'g>(&'g self, text: &[u8], at: usize, last: bool, found: &mut Match<Marker<'g>>) {
        const LONGEST_PATH: usize = 64;
        let name = (at + vendor::bracket_length(&text[at..])).min(text.len());
        let mut plain = [0; LONGEST_PATH];
        plain[..name - at].copy_from_slice(&text[at..name]);
        for start in vendor::prefix_ends(text, name) {
            match start {
                // The shortest prefix wins: `<acme_tool_call>` is no `<call>`.
                _ if matches!(found, Match::Yes(marker) if marker.vendor != Vendor::NONE) => return,
                Some(start) => {
                    let rest = &text[start..text.len().min(start + LONGEST_PATH - (name - at))];
                    plain[name - at..][..rest.len()].copy_from_slice(rest);
                    self.try_entries(
                        self.trie.candidates(&plain[..name - at + rest.len()]),
                        text,
                        at,
                        last,
                        found,
                    );
                }
                None if last => {}
                None => *found = Match::Partial,
            }
        }
        if has_bar(&text[at..]) {
            self.try_entries(&self.barred, text, at, last, found);
        }
    }

    /// The roles of the markers that `text` is a strict prefix of.
    pub fn completions(&self, text: &[u8]) -> Roles {
        let candidates = self.trie.candidates(text).iter().map(|&entry| &self.entries[usize::from(entry)]);
        union(candidates.filter(|entry| entry.pattern.end(text, 0, true) == Match::Partial))
    }

    /// Whether `text` is a strict prefix of an opener, plain or with a known vendor's prefix.
    pub fn may_become_opener(&self, text: &[u8]) -> bool {
        let (bracket, name) = text.split_at(vendor::bracket_length(text).min(text.len()));
        let (word, rest) = name.split_at(name.iter().take_while(|&&byte| vendor::is_word_byte(byte)).count());
        let is_renamed = match rest {
            _ if bracket != b"<" => false,
            [] => Vendor::may_start_known(word),
            [b':' | b'_' | b'|', rest @ ..] => {
                !Vendor::named(word).is_unknown() && self.completions(&[bracket, rest].concat()).opens() != 0
            }
            _ => false,
        };
        is_renamed || self.completions(text).opens() != 0
    }

    /// Every marker in the complete `text`, with its position.
    pub fn all_in<'a>(&'a self, text: &'a [u8]) -> impl Iterator<Item = (usize, Marker<'a>)> {
        let starts =
            (0..text.len()).filter(|&at| !text[at].is_ascii_alphabetic() && self.may_start_with(text[at]));
        starts.filter_map(|at| match self.find(text, at, true) {
            Match::Yes(marker) => Some((at, marker)),
            _ => None,
        })
    }
}

fn union<'a>(entries: impl Iterator<Item = &'a Entry>) -> Roles {
    entries.fold(Roles::default(), |mut all, entry| {
        all |= &entry.roles;
        all
    })
}

/// Most tags of HTML fail here, at the byte after their name.
#[inline]
fn may_be_renamed(text: &[u8]) -> bool {
    let ([b'<', b'/', name @ ..] | [b'<', name @ ..]) = text else { return false };
    match name.first() {
        Some(byte) if byte.is_ascii_alphabetic() => {
            let end = name.iter().take(vendor::LONGEST + 1).position(|&byte| !vendor::is_word_byte(byte));
            end.map_or(name.len() <= vendor::LONGEST, |end| matches!(name[end], b':' | b'_' | b'|'))
        }
        _ => has_bar(text),
    }
}

/// Whether a tag's bracket is followed by one of DSML's bars.
#[inline]
fn has_bar(tag: &[u8]) -> bool {
    let inside = tag[1..].strip_prefix(b"/").unwrap_or(&tag[1..]);
    matches!(inside.iter().take(4).find(|byte| !byte.is_ascii_whitespace()), Some(b'|' | 0xE2 | 0xEF))
}
