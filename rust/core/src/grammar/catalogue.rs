//! Collects every marker of the tables, each spelling once with all its roles.

use std::collections::BTreeMap;

use super::control::{self, Block};
use super::pattern::{Renaming, Spellings};
use super::roles::{BlockSet, CloserSet, Flag, Roles};
use super::row::{Body, Row, RowSet};

#[derive(Default)]
pub struct Catalogue {
    markers: BTreeMap<(String, Renaming), Roles>,
    closers: u32,
}

impl Catalogue {
    pub fn into_markers(self) -> impl Iterator<Item = ((String, Renaming), Roles)> {
        self.markers.into_iter()
    }

    fn add(&mut self, spellings: Spellings, renaming: Renaming, mut give: impl FnMut(&mut Roles)) {
        for &spelling in spellings.iter().filter(|spelling| !spelling.is_empty()) {
            give(self.markers.entry((spelling.into(), renaming)).or_default());
        }
    }

    /// Once one of `open` has stayed text, none of `close` is an orphan.
    fn pair(&mut self, open: Spellings, close: Spellings) {
        let (mut count, mut closers) = (self.closers, 0);
        self.add(close, Renaming::Allowed, |roles| {
            if roles.closer == 0 {
                roles.closer = CloserSet::from(true).checked_shl(count).expect("the closers fit their set");
                count += 1;
            }
            closers |= roles.closer;
        });
        self.closers = count;
        self.add(open, Renaming::Allowed, |roles| roles.closed_by |= closers);
        // Ordinary XML has the same tags with other attributes: `<s class="old">`, `<parameter key="a">`.
        for &closer in close {
            let name = closer.strip_prefix("</").and_then(|name| name.strip_suffix('>'));
            if let Some(name) = name.filter(|name| !name.contains(['{', ' ', '|'])) {
                let own = self.markers[&(closer.to_owned(), Renaming::Allowed)].closer;
                self.add(&[&format!("<{name}{{tag_end}}")], Renaming::Allowed, |roles| {
                    roles.closed_by |= own;
                });
            }
        }
    }

    pub fn add_built_in(&mut self, row: &Row, bit: RowSet) {
        let renaming = Renaming::Allowed;
        // A lone bracket or a fence closes a call only where its body ends, and is no marker elsewhere.
        let is_tag = |close: &&str| close.len() > 1 && close.starts_with(['<', '[', ']']);
        let closers: Vec<_> =
            row.close.iter().copied().filter(|close| is_tag(close) && !close.contains("{name}")).collect();
        let tokens: Vec<_> = row.head.iter().flat_map(|head| tokens_in(head)).collect();
        self.add(row.section_open, renaming, |roles| roles.opens_section |= bit);
        self.add(row.section_close, renaming, |roles| roles.closes_section |= bit);
        self.add(row.open, renaming, |roles| roles.opens_call |= bit);
        self.add(&closers, renaming, |roles| roles.closes_call |= bit);
        self.add(&tokens, renaming, |roles| roles.in_head |= bit);
        self.pair(row.section_open, row.section_close);
        self.pair(row.open, &closers);
        for body in row.bodies {
            if let Body::Tags(tags) = body {
                self.add(tags.open, renaming, |roles| roles.opens_value |= bit);
                self.add(tags.close, renaming, |roles| roles.closes_value |= bit);
                self.pair(tags.open, tags.close);
            }
        }
    }

    /// A user's closer may be any word, so it means something only after a call of its own row.
    pub fn add_custom(&mut self, row: &Row, bit: RowSet) {
        self.add(row.open, Renaming::Refused, |roles| roles.opens_call |= bit);
        let ends = row.bodies.iter().filter_map(|body| match body {
            Body::Fields(fields) => Some(fields.end),
            _ => None,
        });
        let closers = row
            .close
            .iter()
            .copied()
            .chain(ends)
            .map(|close| close.trim_start_matches("{nl}").trim_start_matches("{space}").trim());
        let closers: Vec<_> =
            closers.filter(|close| close.len() > 1 && !close.starts_with(['`', '"', '{'])).collect();
        self.add(&closers, Renaming::Refused, |roles| roles.closes_call |= bit);
    }

    pub fn add_control(&mut self) {
        let renaming = Renaming::Allowed;
        for (index, Block { open, close }) in
            control::THINK_BLOCKS.iter().chain(control::THINK_MESSAGES).enumerate()
        {
            self.add(open, renaming, |roles| roles.opens_think |= 1 << index);
            self.add(close, renaming, |roles| roles.closes_think |= 1 << index);
        }
        for Block { open, close } in control::THINK_BLOCKS {
            self.pair(open, close);
        }
        for Block { open, close } in control::THINK_MESSAGES {
            self.add(&[*open, *close].concat(), renaming, |roles| roles.set(Flag::ThinkMessage));
        }
        for (index, Block { open, close }) in control::RESULT_BLOCKS.iter().enumerate() {
            self.add(open, renaming, |roles| roles.opens_result |= 1 << index);
            self.add(close, renaming, |roles| roles.closes_result |= 1 << index);
        }
        // One family's end token also strikes text through.
        self.pair(&[], &["</s>"]);
        for (spellings, flag) in [
            (control::STRIPPED_THINK, Flag::StrippedThink),
            (control::MESSAGES, Flag::Message),
            (control::FINAL_MESSAGES, Flag::Message),
            (control::FINAL_MESSAGES, Flag::FinalMessage),
            (control::WRAPPING, Flag::Wrapping),
            (control::END_TOKENS, Flag::EndToken),
            (control::RESERVED, Flag::EndToken),
            (control::RESERVED, Flag::Reserved),
            (control::ROLE_HEADERS, Flag::Header),
            (control::ASSISTANT_HEADERS, Flag::Header),
            (control::ASSISTANT_HEADERS, Flag::AssistantHeader),
            (control::USER_TOKENS, Flag::UserToken),
            (control::ORDINARY, Flag::Ordinary),
            (control::RESULT_LABELS, Flag::ResultLabel),
        ] {
            self.add(spellings, renaming, |roles| roles.set(flag));
        }
        for name in control::QUOTING_ELEMENTS {
            self.add(&[&format!("<{name}{{tag_end}}")], Renaming::Refused, |roles| {
                roles.set(Flag::OpensElement);
            });
            self.add(&[&format!("</{name}>")], Renaming::Refused, |roles| roles.set(Flag::ClosesElement));
        }
        self.add(&["<!--"], Renaming::Refused, |roles| roles.set(Flag::OpensComment));
    }
}

/// The special tokens in a head's spelling, such as `[ARGS]`.
fn tokens_in(head: &str) -> impl Iterator<Item = &str> {
    head.match_indices(['<', '[']).filter_map(|(start, _)| {
        let token = head[start..].split_inclusive(['>', ']']).next()?;
        (!token.contains(' ') && !token.contains("{name}")).then_some(token)
    })
}

const _: () = {
    assert!(control::THINK_BLOCKS.len() + control::THINK_MESSAGES.len() <= BlockSet::BITS as usize);
    assert!(control::RESULT_BLOCKS.len() <= BlockSet::BITS as usize);
};
