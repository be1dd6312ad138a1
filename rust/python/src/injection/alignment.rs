//! Which messages of an edited history are those of the previous request.
//!
//! Only equal messages are ever paired, and their order is kept. Repeated messages allow several readings,
//! so each edit that clients make is tried, and the reading that explains the most with the fewest
//! edits wins. Time is linear in the number of messages, but for one logarithm.

use std::cmp::Reverse;
use std::ops::Range;

use rustc_hash::FxHashMap;

/// The largest stretch without a unique message, as old times new messages, that is searched in full.
const MAX_TABLE_CELLS: usize = 1 << 14;

/// `len` messages that stood at `old` now stand at `new`.
#[derive(Clone, Copy)]
pub struct Run {
    pub old: usize,
    pub new: usize,
    pub len: usize,
}

/// What is known of the new request besides its messages.
pub struct Hints {
    /// How many system messages open it. A sliding window leaves those in place.
    pub instructions: usize,
    /// Where the model's last reply begins, which is where the previous request would have ended.
    pub last_turn: usize,
    /// Where the reply before that begins; 0 if that is surely an old one.
    pub turn_before: usize,
    /// Whether there is a sign that the conversation has moved on, so that the last turn is likely new.
    pub expects_turn: bool,
}

/// The best reading, and a score that compares with those of other histories for the same `new`.
pub fn align(old: &[u64], new: &[u64], hints: &Hints) -> (isize, Vec<Run>) {
    let head = common_prefix(old, new).min(hints.instructions);
    let start = || {
        let mut reading = Reading { old, new, head, runs: Vec::new() };
        reading.pair(0, 0, head);
        reading
    };
    let ending_at = |end: usize| {
        let mut reading = start();
        let len = common_suffix(&old[head..], &new[head..end]);
        (len > 0).then(|| {
            reading.fill(head..old.len() - len, head..end - len);
            reading.pair(old.len() - len, end - len, len);
            reading
        })
    };
    let prefix = common_prefix(old, new);
    let last_turn = hints.last_turn.clamp(head, new.len());

    // One more turn, after a window or a summary. Only a plain window is believed against an intact start,
    // or against an intact last turn whose reply has been given only once.
    let turn = &new[last_turn..];
    let is_old_turn = !turn.is_empty()
        && old.ends_with(turn)
        && !repeats(old, old.len() - turn.len())
        && !repeats(new, last_turn);
    let next_turn =
        ending_at(last_turn).filter(|reading| (prefix < last_turn && !is_old_turn) || reading.edits() == 0);
    // The new turn counts as explained. One changed message in the middle is still an edit, not a summary.
    let doubt = usize::from(prefix > head && old.len() == new.len() && prefix < last_turn);
    let credit = if hints.expects_turn { (new.len() - last_turn).saturating_sub(doubt) } else { 0 };

    // No search for unique messages can improve on a reading that explains them all with one edit.
    let needs_search = !next_turn
        .as_ref()
        .is_some_and(|reading| reading.paired() + credit == new.len() && reading.edits() <= 1);
    let same_start = needs_search.then(|| {
        let mut reading = start();
        reading.pair(head, head, prefix - head);
        reading.fill(prefix..old.len(), prefix..new.len());
        reading
    });

    // An equal start may be chance: "go, r1, go, r2" has lost two messages if it is now "go, r2".
    let by_unique_messages = (needs_search && prefix > head).then(|| {
        let mut reading = start();
        reading.fill(head..old.len(), head..new.len());
        reading
    });

    let mut in_place = start();
    in_place.pair_equal(head, head, old.len().min(new.len()) - head);

    let end = head + end_of_longest_suffix(&old[head..], &new[head..]);
    let same_end = if end == last_turn && next_turn.is_some() { None } else { ending_at(end) };
    // A window that has slid by several turns ends in a new one too.
    let is_window =
        (prefix..last_turn).contains(&end) && same_end.as_ref().is_some_and(|reading| reading.edits() == 0);

    let best = [
        (next_turn, credit),
        (same_start, 0),
        (by_unique_messages, 0),
        (Some(in_place), 0),
        (same_end, if is_window { credit } else { 0 }),
    ]
    .into_iter()
    .filter_map(|(reading, credit)| {
        let mut reading = reading?;
        if hints.expects_turn {
            reading.forget_echo(last_turn);
        }
        Some((reading.paired() + credit, reading))
    })
    .map(|(explained, reading)| (explained.cast_signed() - reading.edits().cast_signed(), explained, reading))
    .min_by_key(|&(score, explained, _)| Reverse((score, explained)));
    let (score, explained, best) = best.expect("some readings always exist");

    // A request in between went unseen, and the window has slid by two turns. That is likelier than two edits.
    // The score stays: it says how well this history fits, and the slide fits at least as well.
    let turn_before = hints.turn_before.clamp(head, last_turn);
    let kept = &new[head..turn_before];
    let is_one_edit = best.edits() == 0 && explained > 0
        || best.edits() + usize::from(best.has_slid()) == 1
            && explained + last_turn >= new.len() + turn_before;
    if hints.expects_turn && !is_one_edit && !kept.is_empty() && old[head..].ends_with(kept) {
        let mut slid = start();
        slid.pair(old.len() - kept.len(), head, kept.len());
        return (score, slid.runs);
    }
    (score, best.runs)
}

struct Reading<'a> {
    old: &'a [u64],
    new: &'a [u64],
    head: usize,
    runs: Vec<Run>,
}

impl Reading<'_> {
    fn paired(&self) -> usize {
        self.runs.iter().map(|run| run.len).sum()
    }

    /// The places where the histories differ. Dropping the oldest messages and adding new ones are free.
    fn edits(&self) -> usize {
        let (mut old, mut new, mut edits) = (0, 0, 0);
        for run in &self.runs {
            let is_window = old == self.head && run.new == self.head;
            edits += usize::from((run.old, run.new) != (old, new) && !is_window);
            (old, new) = (run.old + run.len, run.new + run.len);
        }
        edits + usize::from(old < self.old.len())
    }

    /// Whether the oldest messages were dropped.
    fn has_slid(&self) -> bool {
        self.runs.iter().any(|run| run.new == self.head && run.old > self.head)
    }

    /// A last turn that is paired apart from what precedes it is new if it only echoes the old history: its
    /// middle, or an "ok" and a "continue" that have been said before.
    fn forget_echo(&mut self, last_turn: usize) {
        let is_echo = |run: &Run| {
            let ends = [run.old, run.old + run.len - 1];
            run.old + run.len < self.old.len()
                || (run.old != run.new && ends.iter().all(|&at| repeats(self.old, at)))
        };
        if last_turn > self.head && self.runs.last().is_some_and(is_echo) {
            self.runs.retain(|run| run.new < last_turn);
        }
    }

    fn pair(&mut self, old: usize, new: usize, len: usize) {
        match self.runs.last_mut() {
            Some(last) if (last.old + last.len, last.new + last.len) == (old, new) => last.len += len,
            _ if len > 0 => self.runs.push(Run { old, new, len }),
            _ => {}
        }
    }

    fn pair_equal(&mut self, old: usize, new: usize, len: usize) {
        for step in 0..len {
            if self.old[old + step] == self.new[new + step] {
                self.pair(old + step, new + step, 1);
            }
        }
    }

    /// Pairs the messages that occur once on each side, then their neighbours.
    fn fill(&mut self, old: Range<usize>, new: Range<usize>) {
        let mut from = (old.start, new.start);
        for (at_old, at_new) in
            longest_in_order(&unique_pairs(&self.old[old.clone()], &self.new[new.clone()]))
        {
            let (at_old, at_new) = (old.start + at_old, new.start + at_new);
            // Ahead of the first unique message, its neighbours have the better claim.
            let is_first = from == (old.start, new.start);
            let len = if is_first {
                common_suffix(&self.old[from.0..at_old], &self.new[from.1..at_new])
            } else {
                0
            };
            self.fill_gap(from.0..at_old - len, from.1..at_new - len);
            self.pair(at_old - len, at_new - len, len + 1);
            from = (at_old + 1, at_new + 1);
        }
        self.fill_gap(from.0..old.end, from.1..new.end);
    }

    fn fill_gap(&mut self, old: Range<usize>, new: Range<usize>) {
        let (was, now) = (&self.old[old.clone()], &self.new[new.clone()]);
        let prefix = common_prefix(was, now);
        let suffix = common_suffix(&was[prefix..], &now[prefix..]);
        let (was, now) = (&was[prefix..was.len() - suffix], &now[prefix..now.len() - suffix]);
        self.pair(old.start, new.start, prefix);
        if was.len().saturating_mul(now.len()) <= MAX_TABLE_CELLS {
            for (at_old, at_new) in longest_common(was, now) {
                self.pair(old.start + prefix + at_old, new.start + prefix + at_new, 1);
            }
        } else {
            let len = was.len().min(now.len());
            self.pair_equal(old.end - suffix - len, new.end - suffix - len, len);
        }
        self.pair(old.end - suffix, new.end - suffix, suffix);
    }
}

fn repeats(messages: &[u64], index: usize) -> bool {
    messages[..index].contains(&messages[index])
}

fn common_prefix(old: &[u64], new: &[u64]) -> usize {
    old.iter().zip(new).take_while(|(was, now)| was == now).count()
}

fn common_suffix(old: &[u64], new: &[u64]) -> usize {
    old.iter().rev().zip(new.iter().rev()).take_while(|(was, now)| was == now).count()
}

/// Where in `new` the longest suffix of `old` first ends: Knuth, Morris and Pratt's search, backwards.
fn end_of_longest_suffix(old: &[u64], new: &[u64]) -> usize {
    let pattern: Vec<u64> = old.iter().rev().take(new.len()).copied().collect();
    let advance = |borders: &[usize], mut len: usize, next: u64| {
        while len > 0 && pattern.get(len) != Some(&next) {
            len = borders[len - 1];
        }
        len + usize::from(pattern.get(len) == Some(&next))
    };
    let mut borders = vec![0; pattern.len()];
    for index in 1..pattern.len() {
        borders[index] = advance(&borders, borders[index - 1], pattern[index]);
    }
    let (mut len, mut longest, mut end) = (0, 1, 0);
    for (index, &message) in new.iter().enumerate().rev() {
        len = advance(&borders, len, message);
        if len >= longest {
            (longest, end) = (len, index + len);
        }
    }
    end
}

/// The old and new index of each message that occurs once in both, in the new order.
fn unique_pairs(old: &[u64], new: &[u64]) -> Vec<(usize, usize)> {
    #[derive(Clone, Copy)]
    enum Twin {
        None,
        At(usize),
        Ambiguous,
    }
    if old.is_empty() || new.is_empty() {
        return Vec::new();
    }
    let mut twins = vec![Twin::None; new.len()];
    let mut first = FxHashMap::with_capacity_and_hasher(new.len(), rustc_hash::FxBuildHasher);
    for (index, &message) in new.iter().enumerate() {
        let earlier = *first.entry(message).or_insert(index);
        if earlier != index {
            twins[earlier] = Twin::Ambiguous;
        }
    }
    for (index, message) in old.iter().enumerate() {
        if let Some(&at) = first.get(message) {
            twins[at] = if matches!(twins[at], Twin::None) { Twin::At(index) } else { Twin::Ambiguous };
        }
    }
    let pair = |(new, twin)| if let Twin::At(old) = twin { Some((old, new)) } else { None };
    twins.into_iter().enumerate().filter_map(pair).collect()
}

/// The most pairs whose old indexes rise, by patience sorting.
fn longest_in_order(pairs: &[(usize, usize)]) -> Vec<(usize, usize)> {
    if pairs.is_sorted() {
        return pairs.to_vec();
    }
    let mut tops: Vec<usize> = Vec::new();
    let mut before = Vec::with_capacity(pairs.len());
    for (index, pair) in pairs.iter().enumerate() {
        let pile = tops.partition_point(|&top| pairs[top] < *pair);
        before.push(pile.checked_sub(1).map(|pile| tops[pile]));
        match tops.get_mut(pile) {
            Some(top) => *top = index,
            None => tops.push(index),
        }
    }
    let mut kept: Vec<_> = std::iter::successors(tops.last().copied(), |&index| before[index])
        .map(|index| pairs[index])
        .collect();
    kept.reverse();
    kept
}

/// A longest common subsequence, from the whole table.
fn longest_common(old: &[u64], new: &[u64]) -> Vec<(usize, usize)> {
    let mut pairs = Vec::new();
    if !old.iter().any(|message| new.contains(message)) {
        return pairs;
    }
    let cell = |at_old: usize, at_new: usize| at_old * (new.len() + 1) + at_new;
    let mut lengths = vec![0_u16; cell(old.len(), new.len()) + 1];
    for (row, was) in old.iter().enumerate().rev() {
        for (column, now) in new.iter().enumerate().rev() {
            lengths[cell(row, column)] = if was == now {
                lengths[cell(row + 1, column + 1)] + 1
            } else {
                lengths[cell(row + 1, column)].max(lengths[cell(row, column + 1)])
            };
        }
    }
    let (mut row, mut column) = (0, 0);
    while row < old.len() && column < new.len() {
        if old[row] == new[column] {
            pairs.push((row, column));
            (row, column) = (row + 1, column + 1);
        } else if lengths[cell(row + 1, column)] >= lengths[cell(row, column + 1)] {
            row += 1;
        } else {
            column += 1;
        }
    }
    pairs
}
