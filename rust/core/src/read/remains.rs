//! Finds the end of broken markup, without its grammar.

use crate::config::Config;
use crate::grammar::{Match, RowSet};
use crate::scan::{Input, Stops};

#[derive(Debug, Clone, Copy)]
pub struct Remains {
    pub rows: RowSet,
    /// No closer is to come, so a blank line ends it too.
    pub ends_with_paragraph: bool,
    pub ends_with_fence: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Closer,
    SectionCloser,
    Fence,
    /// A blank line, the next opener or the end of the text.
    Unmarked,
}

impl Remains {
    /// Moves `at` on, and past the closer if there is one. `None` until the end is found.
    pub fn read(&self, input: Input, at: &mut usize, config: &Config) -> Option<Ending> {
        let (Input { text, last, .. }, grammar) = (input, &config.grammar);
        loop {
            *at += config.classes.span(Stops::MARKER.or(Stops::CODE), &text[*at..]);
            let Some(&byte) = text.get(*at) else { return last.then_some(Ending::Unmarked) };
            let found = if byte == b'\n' {
                let fence = if self.ends_with_fence {
                    grammar.common.closing_fence.end(text, *at, last)
                } else {
                    Match::No
                };
                let blank = if self.ends_with_paragraph {
                    grammar.common.blank_line.end(text, *at, last)
                } else {
                    Match::No
                };
                fence
                    .decided(last)
                    .map(|end| (end, Ending::Fence))
                    .or_else(|| blank.map(|_| (*at, Ending::Unmarked)))
            } else {
                grammar.markers.find(text, *at, last).and_then(|marker| match &marker.roles {
                    roles if roles.closes_section & self.rows != 0 => {
                        Match::Yes((marker.end, Ending::SectionCloser))
                    }
                    roles if roles.closes_call & self.rows != 0 => Match::Yes((marker.end, Ending::Closer)),
                    roles if roles.opens() & self.rows != 0 && byte != b'`' => {
                        Match::Yes((*at, Ending::Unmarked))
                    }
                    _ => Match::No,
                })
            };
            match found.decided(last) {
                Match::Partial => return None,
                Match::No => *at += 1,
                Match::Yes((end, ending)) => {
                    *at = end;
                    return Some(ending);
                }
            }
        }
    }
}
