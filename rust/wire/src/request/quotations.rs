//! The tool results of a request. They are read only when a response holds call markup.

use std::fmt;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use llm_hygiene_core::Quotations;

use super::Bytes;
use crate::json::unescape;

/// A result is a JSON string, which often holds JSON, whose strings may hold a call's JSON.
const ESCAPE_LAYERS: usize = 3;
/// Searching for each of many calls would be quadratic, so later ones are looked up in an index.
const MAX_SEARCHES: usize = 64;
const WINDOW: usize = 16;

pub struct ToolResults {
    body: Bytes,
    ranges: Vec<Range<usize>>,
    /// All of them in their plain form.
    text: OnceLock<Vec<u8>>,
    searches: AtomicUsize,
    /// Every run of `WINDOW` bytes, sorted, by where it starts.
    index: OnceLock<Vec<u32>>,
}

impl ToolResults {
    /// `ranges` say where in `body` each result is.
    pub fn new(body: Bytes, ranges: Vec<Range<usize>>) -> Self {
        Self { body, ranges, text: OnceLock::new(), searches: AtomicUsize::new(0), index: OnceLock::new() }
    }

    pub fn count(&self) -> usize {
        self.ranges.len()
    }

    fn text(&self) -> &[u8] {
        let body = (*self.body).as_ref();
        self.text.get_or_init(|| {
            self.ranges.iter().map(|range| plain(&body[range.clone()])).collect::<Vec<_>>().concat()
        })
    }
}

/// Text without whitespace, escapes and line numbers, which a model changes freely when it quotes.
fn plain(text: &[u8]) -> Vec<u8> {
    let mut text = text.to_vec();
    for _ in 0..ESCAPE_LAYERS {
        unescape(&std::mem::take(&mut text), &mut text);
    }
    let unnumbered = text.split(|&byte| byte == b'\n').flat_map(without_number);
    unnumbered.copied().filter(|&byte| !byte.is_ascii_whitespace() && byte != b'\\').collect()
}

/// Tools that read files number the lines: `12\t`, `12→`, `12: `, `12 | `.
fn without_number(line: &[u8]) -> &[u8] {
    let numbered = line.trim_ascii_start();
    let digits = numbered.iter().take_while(|byte| byte.is_ascii_digit()).count();
    match &numbered[digits..] {
        [b'\t' | b':' | b'|', rest @ ..] | [b' ', b'|', rest @ ..] | [0xE2, 0x86, 0x92, rest @ ..]
            if digits > 0 =>
        {
            rest
        }
        _ => line,
    }
}

impl Quotations for ToolResults {
    fn contains(&self, markup: &[u8]) -> bool {
        let results = self.text();
        if results.is_empty() {
            return false;
        }
        let markup = plain(markup);
        if markup.len() > results.len() || self.searches.fetch_add(1, Ordering::Relaxed) < MAX_SEARCHES {
            return memchr::memmem::find(results, &markup).is_some();
        }
        let window = |start: u32| &results[start as usize..(start as usize + WINDOW).min(results.len())];
        let index = self.index.get_or_init(|| {
            let mut starts: Vec<u32> = (0..).take(results.len()).collect();
            starts.sort_unstable_by_key(|&start| window(start));
            starts
        });
        // This may take a call for a quotation, which is the safe side.
        markup.windows(WINDOW.min(markup.len()).max(1)).all(|wanted| {
            let found = index.get(index.partition_point(|&start| window(start) < wanted));
            found.is_some_and(|&start| window(start).starts_with(wanted))
        })
    }
}

impl fmt::Debug for ToolResults {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("ToolResults")
    }
}
