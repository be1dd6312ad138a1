//! An opener that its grammar does not follow: how much of what comes next belongs to it.

use super::attempt::{Attempt, Naming, Reach, Reading, Wording};
use super::call::{CallReader, Misfit, Opener};
use super::remains::Remains;
use super::signs::{breaks_at_placeholder, names_tool};
use crate::config::Config;
use crate::grammar::{Marker, Match, RowSet};
use crate::scan::{Input, LOOKAHEAD, Stops, is_blank, starts_char};
use crate::turn::DeadReason;
use crate::words::reads_as_prose;

/// What stands in front of the opener.
#[derive(Debug, Clone, Copy)]
pub struct Setting {
    /// It starts a line, or follows a call.
    pub leads: bool,
    pub is_spaced: bool,
    pub in_sentence: bool,
}

pub enum Unfit {
    /// A call of its section follows, after some noise.
    Call(Box<CallReader>),
    Broken(Attempt),
    /// It stands alone, and ends here.
    Opener(usize),
    /// Its closer follows at once, and ends here.
    EmptyPair(usize),
}

/// `rows` are those of the opener that have a marker of their own.
pub fn read_misfit(
    opener: &Opener,
    rows: RowSet,
    misfit: &Misfit,
    setting: Setting,
    input: Input,
    config: &Config,
) -> Match<Unfit> {
    let (text, generic) = (input.text, config.grammar.generic);
    let misfitted = Misfitted { opener, misfit, setting, input, config };
    if misfit.partial & rows != 0 && misfitted.is_cut_head() {
        return Match::Yes(misfitted.broken(
            misfit.partial & rows,
            text.len(),
            text.len(),
            DeadReason::Truncated,
        ));
    }
    let rows = rows & (!generic | opener.sections | misfit.headed | misfit.partial | opener.section);
    if rows == 0 {
        return Match::No;
    }
    let is_word = setting.is_spaced && !setting.leads && opener.sections & rows == 0;
    let found = misfitted.next_marker(rows, is_word).and_then(|next| match next {
        (at, Some(next)) => misfitted.before_marker(rows & next.roles.rows(), at, &next),
        (seen, None) => {
            let noise = &text[opener.end..seen];
            let is_call = rows & !generic != 0 && !reads_as_prose(noise) && names_tool(noise, &config.tools);
            let has_body = setting.leads || noise.contains(&b'{');
            let end = opener.end.max(misfit.head_end.min(seen));
            let is_broken = is_call && has_body && !is_blank(&text[end..seen]);
            is_broken.then(|| misfitted.broken(rows, end, seen, DeadReason::Malformed)).into()
        }
    });
    found.or_else(|| {
        let is_whole_tag = misfit.headed & rows != 0 && matches!(text[misfit.head_end - 1], b'>' | b']');
        Match::Yes(Unfit::Opener(if is_whole_tag { misfit.head_end } else { opener.end }))
    })
}

struct Misfitted<'a> {
    opener: &'a Opener,
    misfit: &'a Misfit,
    setting: Setting,
    input: Input<'a>,
    config: &'a Config,
}

impl<'a> Misfitted<'a> {
    /// Whether what the text ends with after the opener starts a call, rather than ends a sentence.
    fn is_cut_head(&self) -> bool {
        let rest = &self.input.text[self.opener.end..];
        let word = rest.trim_ascii();
        let is_one_tag = word.ends_with(b">") && !word.contains(&b'<');
        let is_last_word = rest.len() > rest.trim_ascii_start().len()
            && word.strip_suffix(b".").unwrap_or(word).iter().all(u8::is_ascii_alphabetic)
            && !self.config.tools.may_start(word);
        !word.is_empty() && (self.input.truncated || !(is_last_word || is_one_tag && self.setting.is_spaced))
    }

    /// The first marker of `rows` within the lookahead that is not in backticks, and where the search ended.
    /// After an opener that `is_word`, it ends as soon as a sentence goes on.
    fn next_marker(&self, rows: RowSet, is_word: bool) -> Match<(usize, Option<Marker<'a>>)> {
        let (Input { text, last, .. }, from) = (self.input, self.opener.end);
        let mut starts = (from..text.len()).filter(|&at| starts_char(text[at]));
        let mut seen = from;
        for _ in 0..=LOOKAHEAD {
            let Some(at) = starts.next() else {
                return if last { Match::Yes((text.len(), None)) } else { Match::Partial };
            };
            seen = at;
            if is_word && matches!(text[at], b' ' | b'\n') && reads_as_prose(&text[from..at]) {
                break;
            }
            if self.config.classes.contains(Stops::MARKER, text[at]) && text[at - 1] != b'`' {
                match self.config.grammar.markers.find(text, at, last).decided(last) {
                    Match::Yes(marker) if marker.roles.rows() & rows != 0 => {
                        return Match::Yes((at, Some(marker)));
                    }
                    Match::Partial => return Match::Partial,
                    _ => {}
                }
            }
        }
        Match::Yes((seen, None))
    }

    /// The next marker of its rows stands at `at`.
    fn before_marker(&self, rows: RowSet, at: usize, next: &Marker) -> Match<Unfit> {
        let Self { opener, misfit, setting, input, config } = *self;
        let noise = &input.text[opener.end..at];
        let is_prose = reads_as_prose(noise);
        let calls = next.roles.opens_call & opener.sections & rows;
        let ends_sentence = setting.is_spaced
            && (is_prose && setting.in_sentence || memchr::memmem::find(noise, b"\n\n").is_some());
        if calls != 0 && (is_blank(noise) || !ends_sentence && !holds_quoting(noise)) {
            let inner = Opener { sections: 0, calls, end: next.end, section: calls, ..*opener };
            let mut misfit = Misfit::default();
            if let Some(reader) = CallReader::recognise(&inner, input, config, &mut misfit) {
                return Match::Yes(Unfit::Call(reader));
            }
            if misfit.partial != 0 && !input.last {
                return Match::Partial;
            }
            if is_blank(noise) {
                let inner = Misfitted { opener: &inner, misfit: &misfit, ..*self };
                return inner.next_marker(calls, false).and_then(|(seen, _)| {
                    let is_prose = reads_as_prose(&input.text[next.end..seen]);
                    (!is_prose).then(|| inner.broken(calls, next.end, seen, DeadReason::Malformed)).into()
                });
            }
        }
        if is_blank(noise) && next.roles.closes() & rows != 0 {
            return Match::Yes(Unfit::EmptyPair(next.end));
        }
        if is_blank(noise) && next.roles.opens() & rows != 0 {
            return Match::No;
        }
        let is_closed = next.roles.closes() & rows != 0;
        let names_tool = misfit.headed & rows != 0 || names_tool(noise, &config.tools);
        let is_in_head = !setting.is_spaced && next.roles.in_head != 0 && next.end <= misfit.head_end;
        let is_broken =
            if is_prose { names_tool && is_closed } else { names_tool || setting.leads || is_in_head };
        is_broken.then(|| self.broken(rows, at, next.end, DeadReason::Malformed)).into()
    }

    /// The attempt that breaks at `end`, judged by the text up to `seen`.
    fn broken(&self, rows: RowSet, end: usize, seen: usize, fault: DeadReason) -> Unfit {
        let Self { opener, misfit, config, .. } = *self;
        let text = &self.input.text[..seen];
        let row = config.grammar.rows(rows).next().expect("a misfit has a row");
        let is_declared = misfit.headed & rows != 0 || names_tool(&text[opener.end..], &config.tools);
        let is_template = [opener.end, misfit.head_end.clamp(opener.end, seen)]
            .into_iter()
            .any(|at| breaks_at_placeholder(text, at, config));
        let in_section = opener.section & rows != 0;
        Unfit::Broken(Attempt {
            reading: Reading {
                evidence: opener.evidence(row),
                naming: if is_declared { Naming::Declared } else { Naming::Nothing },
                reach: if in_section { Reach::Arguments } else { Reach::Opener },
                wording: if is_template { Wording::Template } else { Wording::Markup },
                fault: Some(fault),
                is_ordinary: row.is_ordinary,
                rests_on_closer: false,
            },
            end,
            body_start: opener.end,
            row: row.id,
            dialect: row.name(opener.vendor).clone(),
            in_section,
            fence: None,
            calls: Vec::new(),
            breaks_into_prose: false,
            remains: Remains {
                rows,
                ends_with_paragraph: !in_section && misfit.head_end <= end,
                ends_with_fence: false,
            },
        })
    }
}

/// Whether the text between a section's opener and its first call may quote that call.
fn holds_quoting(noise: &[u8]) -> bool {
    let mut lines = noise.split(|&byte| byte == b'\n').skip(1);
    let quotes = |line: &[u8]| {
        line.starts_with(b"    ")
            || line.starts_with(b"\t")
            || matches!(line.trim_ascii_start(), [b'>' | b'~', ..])
    };
    noise.iter().any(|byte| b"`\"'(".contains(byte) || !byte.is_ascii()) || lines.any(quotes)
}
