//! Drops text up to a closer without buffering it.

use super::{Engine, Flow, Follows, Input, State};
use crate::grammar::{GRAMMAR, Match, RowSet};
use crate::turn::RemovedKind;

#[derive(Debug, Clone, Copy)]
pub struct Skip {
    pub kind: RemovedKind,
    pub until: Until,
}

#[derive(Debug, Clone, Copy)]
pub enum Until {
    End,
    /// The closer of one of these result blocks.
    Result(u16),
    /// A closer or the next opener of one of `dialects`.
    Tag {
        dialects: RowSet,
        rest: Rest,
    },
}

/// How far broken markup goes on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Rest {
    ToCloser,
    /// To its closer, or to a blank line if that comes first.
    OfParagraph,
}

impl Engine {
    pub(super) fn skip(&mut self, skip: Skip, input: Input) -> Flow {
        let Input { text, last, .. } = input;
        let plain = text.iter().take_while(|byte| !matches!(byte, b'<' | b'[' | b']' | b'\n')).count();
        let ends_after = match (skip.until, text[0]) {
            (Until::End, _) => return self.drop_text(skip, text),
            _ if plain > 0 => return self.drop_text(skip, &text[..plain]),
            (Until::Tag { rest: Rest::OfParagraph, .. }, b'\n') => {
                GRAMMAR.blank_line.end(text, 0, last).and_then(|_| Match::Yes(0))
            }
            (until, _) => GRAMMAR.markers.find(text, 0, last).and_then(|marker| match until {
                Until::Result(blocks) if marker.roles.closes_result & blocks != 0 => Match::Yes(marker.end),
                Until::Tag { dialects, .. } if marker.roles.closes() & dialects != 0 => {
                    self.section &= !marker.roles.closes_section;
                    Match::Yes(marker.end)
                }
                Until::Tag { dialects, .. } if marker.roles.opens() & dialects != 0 => Match::Yes(0),
                _ => Match::No,
            }),
        };
        match ends_after {
            Match::Cut if !last => Flow::Wait,
            Match::Cut | Match::No => self.drop_text(skip, &text[..1]),
            Match::Yes(length) => {
                (self.state, self.follows) = (State::Prose, Follows::Call);
                self.drop_text(skip, &text[..length])
            }
        }
    }

    fn drop_text(&mut self, skip: Skip, text: &[u8]) -> Flow {
        self.output.report.remove(skip.kind, text, true);
        Flow::Took(text.len())
    }
}
