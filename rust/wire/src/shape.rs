//! Recognizes an event that repeats an earlier one, so that it needs neither parsing nor its adapter.
//!
//! A frame means the same as a parsed one if it differs only in its deltas, and in values that the adapter
//! never looked up. Such a value becomes a hole the first time that it differs, so `usage`, `logprobs` and
//! fields that nobody has invented yet cost only the bytes that vary. A hole takes one value on one line,
//! so a match is always a whole frame.

use std::mem;
use std::ops::Range;

use crate::framing::{Frame, Framing};
use crate::json::{Document, scan};

const MAX_FRAME_BYTES: usize = 16 << 10;
/// One for each choice whose events take turns.
const MAX_SHAPES: usize = 8;

/// What a value of an event feeds. Turns and calls are given by their positions.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lane {
    Text(usize),
    Reasoning(usize),
    Arguments(usize, usize),
    /// A delta that passes unread.
    Opaque,
    /// The empty field into which that turn's think text moves.
    Thoughts(usize),
    /// An index that is written as this one.
    Index(u64),
    Sequence,
}

/// What an adapter says of the event that it has just read. It repeats if it has a delta, unless `is_unique`.
#[derive(Default)]
pub struct Pattern {
    pub lanes: Vec<(Range<usize>, Lane)>,
    pub is_unique: bool,
    pub watch: Watch,
}

/// Which repeats the adapter sends itself.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Watch {
    #[default]
    None,
    Changed,
    All,
}

/// A lane's value in a repeat. The range is in the event's data.
pub struct Hit {
    pub range: Range<usize>,
    pub lane: Lane,
    pub is_plain: bool,
}

#[derive(Default)]
pub struct Shape {
    /// The frame without its margins. All ranges are in this.
    frame: Vec<u8>,
    data_start: usize,
    /// How many bytes of the whole frame lie before its data, and after.
    around_data: (usize, usize),
    /// In order, and none inside another.
    holes: Vec<(Range<usize>, Option<Lane>)>,
    /// The values that may still become holes, outer ones first.
    unread: Vec<Range<usize>>,
    /// `None` if it feeds no turn, or several.
    turn: Option<usize>,
    /// The shape that matched after this one last time.
    successor: usize,
    pub watch: Watch,
}

enum Miss {
    /// The frame differs at this position of the shape.
    At(usize),
    Other,
}

impl Shape {
    #[inline]
    fn find(&self, bytes: &[u8], hits: &mut Vec<Hit>) -> Result<usize, Miss> {
        hits.clear();
        let (mut fixed, mut at) = (0, 0);
        for (hole, lane) in &self.holes {
            let start = self.expect(fixed..hole.start, bytes, at)?;
            let found = match lane {
                None => scan::value_on_one_line(bytes, start).map(|end| (end, false)),
                Some(Lane::Index(_) | Lane::Thoughts(_)) => {
                    Some((self.expect(hole.clone(), bytes, start)?, false))
                }
                Some(Lane::Sequence) => scan::scalar(bytes, start).map(|end| (end, false)),
                Some(_) if bytes.get(start) == Some(&b'"') => scan::string_on_one_line(bytes, start),
                Some(_) => None,
            };
            let (end, is_plain) = found.ok_or(Miss::Other)?;
            if let &Some(lane) = lane {
                hits.push(Hit { range: start - self.data_start..end - self.data_start, lane, is_plain });
            }
            (fixed, at) = (hole.end, end);
        }
        self.expect(fixed..self.frame.len(), bytes, at)
    }

    #[inline]
    fn expect(&self, fixed: Range<usize>, bytes: &[u8], at: usize) -> Result<usize, Miss> {
        let (expected, rest) = (&self.frame[fixed.clone()], &bytes[at..]);
        if rest.starts_with(expected) {
            return Ok(at + expected.len());
        }
        Err(first_difference(expected, rest).map_or(Miss::Other, |offset| Miss::At(fixed.start + offset)))
    }

    /// Makes a hole of the innermost unread value at that position, if there is one.
    #[cold]
    fn open_hole(&mut self, at: usize) -> bool {
        // A number that grew differs just past its end.
        let holds = |value: &Range<usize>| {
            value.contains(&at) || (value.end == at && self.frame[at - 1].is_ascii_digit())
        };
        let Some(value) = self.unread.iter().rfind(|value| holds(value)).cloned() else { return false };
        self.unread.retain(|other| !value.contains(&other.start));
        self.holes.retain(|(other, _)| !value.contains(&other.start));
        let position = self.holes.partition_point(|(other, _)| other.start < value.start);
        self.holes.insert(position, (value, None));
        true
    }

    /// Where the data lies in a repeat of that length.
    #[inline]
    pub fn data_in(&self, len: usize) -> Range<usize> {
        self.around_data.0..len - self.around_data.1
    }
}

#[inline(never)]
fn first_difference(a: &[u8], b: &[u8]) -> Option<usize> {
    let same = 16 * a.as_chunks::<16>().0.iter().zip(b.as_chunks().0).take_while(|(a, b)| a == b).count();
    Some(same + a[same..].iter().zip(&b[same..]).position(|(a, b)| a != b)?)
}

#[derive(Default)]
pub struct Shapes {
    known: Vec<Shape>,
    /// A forgotten shape, whose buffers the next one takes over.
    spare: Shape,
    last: usize,
    pub hits: Vec<Hit>,
}

impl Shapes {
    pub fn forget(&mut self) {
        if let Some(shape) = self.known.drain(..).next() {
            self.spare = shape;
        }
    }

    /// Takes note of an event that the adapter has read.
    pub fn learn(&mut self, frame: &Frame, framing: Framing, event: &Document, pattern: &Pattern) {
        let (margin, end_margin) = framing.margins();
        let is_delta = |lane: &Lane| !matches!(lane, Lane::Thoughts(_) | Lane::Index(_) | Lane::Sequence);
        let repeats = !pattern.is_unique && pattern.lanes.iter().any(|(_, lane)| is_delta(lane));
        let Some(data) = frame.data_range().filter(|_| repeats && frame.size() <= MAX_FRAME_BYTES) else {
            return self.forget();
        };
        let mut turns = pattern.lanes.iter().filter_map(|(_, lane)| match *lane {
            Lane::Text(turn) | Lane::Reasoning(turn) | Lane::Arguments(turn, _) => Some(turn),
            _ => None,
        });
        let turn = turns.next().filter(|&first| turns.all(|other| other == first));
        let is_outdated =
            |shape: &mut Shape| shape.turn.zip(turn).is_none_or(|(theirs, ours)| theirs == ours);
        let outdated = self.known.extract_if(.., is_outdated).last();
        let mut shape = outdated.unwrap_or_else(|| mem::take(&mut self.spare));
        self.known.truncate(MAX_SHAPES - 1);

        let offset = data.start - margin;
        let shifted = |range: &Range<usize>| range.start + offset..range.end + offset;
        frame.raw()[margin..frame.raw().len() - end_margin].clone_into(&mut shape.frame);
        shape.holes.clear();
        shape.holes.extend(pattern.lanes.iter().map(|(at, lane)| (shifted(at), Some(*lane))));
        shape.holes.sort_by_key(|(range, _)| range.start);
        shape.unread.clear();
        shape.unread.extend(event.unread().map(|range| shifted(&range)));
        self.last = self.known.len();
        self.known.push(Shape {
            data_start: offset,
            around_data: (data.start, frame.raw().len() - data.end),
            turn,
            successor: self.last,
            watch: pattern.watch,
            ..shape
        });
    }

    /// Matches the frame that opens `bytes`, fills `hits`, and returns its length.
    #[inline]
    pub fn find(&mut self, bytes: &[u8]) -> Option<usize> {
        let expected = self.known.get(self.last)?.successor;
        match self.known.get(expected)?.find(bytes, &mut self.hits) {
            Ok(len) => {
                self.last = expected;
                Some(len)
            }
            Err(Miss::Other) if self.known.len() == 1 => None,
            Err(_) => self.search(bytes),
        }
    }

    #[inline(never)]
    fn search(&mut self, bytes: &[u8]) -> Option<usize> {
        for (position, shape) in self.known.iter_mut().enumerate() {
            loop {
                match shape.find(bytes, &mut self.hits) {
                    Ok(len) => {
                        self.known[self.last].successor = position;
                        self.last = position;
                        return Some(len);
                    }
                    Err(Miss::At(at)) if shape.open_hole(at) => {}
                    Err(_) => break,
                }
            }
        }
        None
    }

    /// The shape that matched last.
    #[inline]
    pub fn found(&self) -> &Shape {
        &self.known[self.last]
    }
}
