//! One index of every marker, built from the tables. Searching and holding back both read it.

use std::collections::BTreeMap;
use std::ops::BitOrAssign;

use super::control::{self, Block};
use super::pattern::{Match, Pattern};
use super::row::{Body, Row};
use super::sieve::Sieve;
use crate::scan::Stops;

/// A set of rows of a table, one bit each.
pub type RowSet = u64;

/// Everything that a marker can be; where it stands decides which applies.
#[derive(Debug, Clone, Copy, Default)]
pub struct Roles {
    pub opens_section: RowSet,
    pub closes_section: RowSet,
    pub opens_call: RowSet,
    pub closes_call: RowSet,
    pub opens_value: RowSet,
    pub closes_value: RowSet,
    pub in_head: RowSet,
    pub opens_think: u16,
    pub closes_think: u16,
    pub opens_result: u16,
    pub closes_result: u16,
    flags: u16,
}

#[derive(Debug, Clone, Copy)]
pub enum Flag {
    ThinkMessage,
    Message,
    FinalMessage,
    Wrapping,
    EndToken,
    Header,
    AssistantHeader,
    Lookalike,
}

impl Roles {
    pub fn is(&self, flag: Flag) -> bool {
        self.flags & (1 << flag as u16) != 0
    }

    fn set(&mut self, flag: Flag) {
        self.flags |= 1 << flag as u16;
    }

    pub fn opens(&self) -> RowSet {
        self.opens_section | self.opens_call
    }

    pub fn closes(&self) -> RowSet {
        self.closes_section | self.closes_call
    }

    /// The dialects that have this marker anywhere in their grammar.
    pub fn dialects(&self) -> RowSet {
        self.opens() | self.closes() | self.opens_value | self.closes_value | self.in_head
    }

    /// Whether it is more than a part of a dialect's grammar or a lookalike.
    pub fn is_control(&self) -> bool {
        let blocks = self.opens_think | self.closes_think | self.opens_result;
        blocks != 0 || self.flags & !(1 << Flag::Lookalike as u16) != 0
    }
}

impl BitOrAssign<&Self> for Roles {
    fn bitor_assign(&mut self, other: &Self) {
        self.opens_section |= other.opens_section;
        self.closes_section |= other.closes_section;
        self.opens_call |= other.opens_call;
        self.closes_call |= other.closes_call;
        self.opens_value |= other.opens_value;
        self.closes_value |= other.closes_value;
        self.in_head |= other.in_head;
        self.opens_think |= other.opens_think;
        self.closes_think |= other.closes_think;
        self.opens_result |= other.opens_result;
        self.closes_result |= other.closes_result;
        self.flags |= other.flags;
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Marker {
    pub end: usize,
    pub roles: Roles,
}

/// A trie over the markers' literal prefixes, which narrows them to the few worth matching.
pub struct Markers {
    entries: Vec<(Pattern, Roles)>,
    nodes: Vec<Node>,
    sieve: Sieve,
}

/// Ordinary text must fail in the trie, so the first bytes are never skipped.
const ALWAYS_TESTED: usize = 4;

struct Node {
    /// The position of the byte that picks the next node.
    depth: usize,
    /// Per byte, the next node; 0 where there is none.
    edges: [u16; 256],
    /// The entries that the path to this node leaves possible.
    possible: Vec<u16>,
    /// Those of them that stay possible whatever byte follows.
    settled: Vec<u16>,
}

impl Markers {
    pub fn new(rows: &[Row]) -> Self {
        let mut spellings = Spelled::default();
        spellings.add_dialects(rows);
        spellings.add_control();
        let entries: Vec<_> =
            spellings.0.into_iter().map(|(spelling, roles)| (Pattern::new(&[spelling]), roles)).collect();
        let prefixes: Vec<_> = entries.iter().map(|(pattern, _)| pattern.prefixes()).collect();
        let paths: Vec<_> = (0..)
            .zip(&prefixes)
            .flat_map(|(entry, all)| all.iter().map(move |one| (entry, &one[..])))
            .collect();
        let mut markers =
            Self { entries, nodes: Vec::new(), sieve: Sieve::new(paths.iter().map(|(_, path)| *path)) };
        markers.add_node(&paths, 0, &[]);
        markers
    }

    fn add_node(&mut self, paths: &[(u16, &[u8])], depth: usize, inherited: &[u16]) -> u16 {
        // Bytes that all paths share tell no entries apart, and matching checks them anyway.
        let is_shared =
            |&at: &usize| paths.iter().all(|(_, path)| at < path.len() && path[at] == paths[0].1[at]);
        let depth = if depth < ALWAYS_TESTED {
            depth
        } else {
            depth + (depth..paths[0].1.len()).take_while(is_shared).count()
        };
        let with_inherited = |only_ended: bool| {
            let own =
                paths.iter().filter(|(_, path)| !only_ended || path.len() == depth).map(|(entry, _)| *entry);
            let mut entries: Vec<_> = own.chain(inherited.iter().copied()).collect();
            entries.sort_unstable();
            entries.dedup();
            entries
        };
        let possible = with_inherited(false);
        let is_leaf = possible.len() == 1 && depth >= ALWAYS_TESTED;
        let settled = with_inherited(!is_leaf);
        let node = self.nodes.len();
        self.nodes.push(Node { depth, edges: [0; 256], possible, settled: settled.clone() });
        let mut branches = BTreeMap::<u8, Vec<_>>::new();
        for &(entry, path) in paths.iter().filter(|(_, path)| !is_leaf && depth < path.len()) {
            branches.entry(path[depth]).or_default().push((entry, path));
        }
        for (byte, paths) in branches {
            self.nodes[node].edges[usize::from(byte)] = self.add_node(&paths, depth + 1, &settled);
        }
        u16::try_from(node).expect("the trie is small")
    }

    #[inline]
    fn candidates(&self, text: &[u8]) -> impl Iterator<Item = &(Pattern, Roles)> {
        let mut node = &self.nodes[0];
        let entries = loop {
            match text.get(node.depth).map(|&byte| node.edges[usize::from(byte)]) {
                None => break &node.possible,
                Some(0) => break &node.settled,
                Some(next) => node = &self.nodes[usize::from(next)],
            }
        };
        entries.iter().map(|&entry| &self.entries[usize::from(entry)])
    }

    #[inline]
    pub fn may_start_with(&self, byte: u8) -> bool {
        self.nodes[0].edges[usize::from(byte)] != 0
    }

    /// A quick test that most text fails.
    #[inline]
    pub fn may_match(&self, text: &[u8]) -> bool {
        self.sieve.passes(text) && self.candidates(text).next().is_some()
    }

    /// The longest marker at `at`, with the roles of all that are as long.
    pub fn find(&self, text: &[u8], at: usize, last: bool) -> Match<Marker> {
        let mut found = Match::No;
        for (pattern, roles) in self.candidates(&text[at..]) {
            match (pattern.end(text, at, last), &mut found) {
                (Match::Cut, _) if !last => return Match::Cut,
                (Match::Cut, Match::No) => found = Match::Cut,
                (Match::Yes(end), Match::Yes(Marker { end: longest, roles: all })) if end == *longest => {
                    *all |= roles;
                }
                (Match::Yes(end), Match::Yes(longest)) if end < longest.end => {}
                (Match::Yes(end), _) => found = Match::Yes(Marker { end, roles: *roles }),
                _ => {}
            }
        }
        found
    }

    /// The roles of the markers that `text` is a strict prefix of.
    pub fn completions(&self, text: &[u8]) -> Roles {
        let mut all = Roles::default();
        for (_, roles) in
            self.candidates(text).filter(|(pattern, _)| pattern.end(text, 0, true) == Match::Cut)
        {
            all |= roles;
        }
        all
    }

    /// Every marker in the complete `text` that starts with a bracket.
    pub fn all_in<'a>(&'a self, text: &'a [u8]) -> impl Iterator<Item = Marker> + 'a {
        memchr::memchr3_iter(b'<', b'[', b']', text).filter_map(|at| match self.find(text, at, true) {
            Match::Yes(marker) => Some(marker),
            _ => None,
        })
    }
}

#[derive(Default)]
struct Spelled(BTreeMap<&'static str, Roles>);

impl Spelled {
    fn add(&mut self, spellings: &[&'static str], mut give: impl FnMut(&mut Roles)) {
        for spelling in spellings.iter().filter(|spelling| !spelling.is_empty()) {
            give(self.0.entry(spelling).or_default());
        }
    }

    fn add_dialects(&mut self, rows: &[Row]) {
        for (index, row) in rows.iter().enumerate() {
            let bit = 1 << index;
            self.add(row.section_open, |roles| roles.opens_section |= bit);
            self.add(row.section_close, |roles| roles.closes_section |= bit);
            self.add(row.open, |roles| roles.opens_call |= bit);
            // A lone bracket or a fence closes a call only where its body ends, and is no marker elsewhere.
            let is_tag = |close: &&str| close.len() > 1 && Stops::MARKER.contains(close.as_bytes()[0]);
            let closers: Vec<_> = row.close.iter().copied().filter(is_tag).collect();
            self.add(&closers, |roles| roles.closes_call |= bit);
            let tokens: Vec<_> = row.head.iter().flat_map(|head| tokens_in(head)).collect();
            self.add(&tokens, |roles| roles.in_head |= bit);
            for body in row.bodies {
                if let Body::Tags(tags) = body {
                    self.add(tags.open, |roles| roles.opens_value |= bit);
                    self.add(tags.close, |roles| roles.closes_value |= bit);
                }
            }
        }
    }

    fn add_control(&mut self) {
        for (index, Block { open, close }) in
            control::THINK_BLOCKS.iter().chain(control::THINK_MESSAGES).enumerate()
        {
            self.add(open, |roles| roles.opens_think |= 1 << index);
            self.add(close, |roles| roles.closes_think |= 1 << index);
        }
        for Block { open, close } in control::THINK_MESSAGES {
            self.add(&[*open, *close].concat(), |roles| roles.set(Flag::ThinkMessage));
        }
        for (index, Block { open, close }) in control::RESULT_BLOCKS.iter().enumerate() {
            self.add(open, |roles| roles.opens_result |= 1 << index);
            self.add(close, |roles| roles.closes_result |= 1 << index);
        }
        for (spellings, flag) in [
            (control::MESSAGES, Flag::Message),
            (control::FINAL_MESSAGES, Flag::FinalMessage),
            (control::WRAPPING, Flag::Wrapping),
            (control::END_TOKENS, Flag::EndToken),
            (control::ROLE_HEADERS, Flag::Header),
            (control::ASSISTANT_HEADERS, Flag::Header),
            (control::ASSISTANT_HEADERS, Flag::AssistantHeader),
            (control::LOOKALIKES, Flag::Lookalike),
        ] {
            self.add(spellings, |roles| roles.set(flag));
        }
    }
}

/// The bracketed tokens in a head's spelling, such as `[ARGS]`.
fn tokens_in(head: &str) -> impl Iterator<Item = &str> {
    head.match_indices(['<', '[']).filter_map(|(start, _)| {
        let token = head[start..].split_inclusive(['>', ']']).next()?;
        (!token.contains(' ')).then_some(token)
    })
}

const _: () = {
    assert!(control::THINK_BLOCKS.len() + control::THINK_MESSAGES.len() <= u16::BITS as usize);
    assert!(control::RESULT_BLOCKS.len() <= u16::BITS as usize);
};
