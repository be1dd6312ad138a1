//! Which lines of a whole text stand in a fence. Only the lines with three backticks or tildes are read.

use std::iter::Peekable;
use std::ops::Range;
use std::sync::LazyLock;

use memchr::memchr;
use memchr::memmem::{FindIter, Finder};

use super::line_start;
use crate::read::Place;
use crate::scan::is_blank;

static RUNS: LazyLock<[Finder; 2]> = LazyLock::new(|| ["```", "~~~"].map(Finder::new));

/// How many kinds of line are remembered. A text has few: its languages' openers, and the closer.
const MOST_STEPS: usize = 16;

/// A position in [`Fences::places`]. `None` is outside a fence, where all places are alike.
type PlaceId = Option<usize>;

pub struct Fences<'t> {
    text: &'t [u8],
    runs: [Peekable<FindIter<'t, 'static>>; 2],
    /// Each line with a run that has been read, and the place after it.
    lines: Vec<(Range<usize>, PlaceId)>,
    places: Vec<Place>,
    /// From which place a line has led to which.
    steps: Vec<(PlaceId, &'t [u8], PlaceId)>,
    /// From here on, only the engine can tell.
    irregular: Option<usize>,
}

impl<'t> Fences<'t> {
    pub fn new(text: &'t [u8]) -> Self {
        let runs = RUNS.each_ref().map(|run| run.find_iter(text).peekable());
        Self { text, runs, lines: Vec::new(), places: Vec::new(), steps: Vec::new(), irregular: None }
    }

    pub fn has_run(text: &[u8]) -> bool {
        RUNS.iter().any(|run| run.find(text).is_some())
    }

    /// Whether a fence surely quotes the byte at `at`.
    pub fn quote(&mut self, at: usize) -> bool {
        self.are_regular_before(at + 1)
            && self.last_line_from(at).is_some_and(|(line, place)| line.end <= at && place.is_some())
    }

    /// The place at the start of `line`. `None` if a fence before `end` is irregular.
    pub fn place(&mut self, line: usize, end: usize) -> Option<Place> {
        self.are_regular_before(end)
            .then(|| self.place_of(line.checked_sub(1).and_then(|at| self.last_line_from(at)?.1)))
    }

    /// The last line with a run that starts no later than `at`.
    fn last_line_from(&self, at: usize) -> Option<&(Range<usize>, PlaceId)> {
        self.lines[..self.lines.partition_point(|(line, _)| line.start <= at)].last()
    }

    fn place_of(&self, id: PlaceId) -> Place {
        let mut place = id.map(|id| self.places[id].clone()).unwrap_or_default();
        place.pass_unread();
        place
    }

    fn step(&mut self, from: PlaceId, line: &'t [u8]) -> PlaceId {
        if let Some(&(.., to)) = self.steps.iter().find(|step| (step.0, step.1) == (from, line)) {
            return to;
        }
        let mut place = self.place_of(from);
        place.step_over(line);
        let to = place.in_fence().then(|| {
            self.places.push(place);
            self.places.len() - 1
        });
        if self.steps.len() < MOST_STEPS {
            self.steps.push((from, line, to));
        }
        to
    }

    /// A run is regular if what it does depends on no other mark: it starts its line, and no string ends after it.
    fn are_regular_before(&mut self, end: usize) -> bool {
        while self.irregular.is_none()
            && let Some(at) = self.next_run(end)
        {
            let (text, start) = (self.text, line_start(self.text, at));
            let indent = &text[start..at];
            let after = text[at..].iter().find(|&&byte| byte != text[at]);
            if !is_blank(indent)
                || matches!(after, Some(b'"' | b'\'' | b'\\'))
                || self.lines.is_empty() && Place::may_open_json(text)
            {
                self.irregular = Some(at);
            } else {
                let end = memchr(b'\n', &text[at..]).map_or(text.len(), |length| at + length + 1);
                let place = self.step(self.lines.last().and_then(|(_, place)| *place), &text[start..end]);
                self.lines.push((start..end, place));
            }
        }
        self.irregular.is_none_or(|at| at >= end)
    }

    /// Where the next run starts, if that is before `end`.
    fn next_run(&mut self, end: usize) -> Option<usize> {
        loop {
            let [ticks, tildes] = &mut self.runs;
            let is_first = tildes.peek().is_none_or(|tilde| ticks.peek().is_some_and(|tick| tick < tilde));
            let at = if is_first { ticks } else { tildes }.next_if(|&at| at < end)?;
            if self.text[..at].last() != Some(&self.text[at]) {
                return Some(at);
            }
        }
    }
}
