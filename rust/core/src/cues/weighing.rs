//! Weighs the words around a call that nothing encloses: does the model make it, or only show it?
//!
//! Each [term](super::terms) has a weight, and their sum is the *doubt*. `tests/text/wording/fit.py` fits the weights.

use std::sync::LazyLock;

use memchr::memchr3;
use rustc_hash::FxHashMap;

use super::since_markup;
use super::terms::{Side, Term, for_each_term};
use crate::scan::Input;
use crate::tail::LOOKBACK;

/// How much of the prose after a call is held and weighed, in bytes.
const SEQUEL_BYTES: usize = 160;

/// Tenths of a log-odds. Above zero, the call is only shown.
pub type Doubt = i16;

/// By a term's key, its weight on each [`Side`].
static WEIGHTS: LazyLock<FxHashMap<u64, [i8; 2]>> = LazyLock::new(|| {
    let read = |row: &str| {
        let (term, weights) = row.split_once('\t')?;
        let (lead_in, sequel) = weights.split_once('\t')?;
        Some((Term::parse(term).key(), [lead_in.parse().ok()?, sequel.parse().ok()?]))
    };
    include_str!("weights.tsv").lines().map(|row| read(row).expect("a term and two weights")).collect()
});

/// What the last bytes before a call say of it.
pub fn weigh_lead_in(before: &[u8]) -> Doubt {
    weigh(Side::LeadIn, lead_in(before))
}

/// What the prose after a call adds to that; `None` until enough of it has come.
pub fn weigh_sequel(after: Input) -> Option<Doubt> {
    Some(weigh(Side::Sequel, sequel(after)?))
}

/// The terms of a call's lead-in and of its sequel, as `weights.tsv` spells them.
pub fn terms_around(before: &[u8], after: &[u8]) -> [Vec<String>; 2] {
    let after = Input { text: after.trim_ascii_start(), last: true, truncated: false };
    [(Side::LeadIn, lead_in(before)), (Side::Sequel, sequel(after).unwrap_or_default())].map(
        |(side, text)| {
            let mut terms = Vec::new();
            for_each_term(side, text, |term| terms.push(term.to_string()));
            terms
        },
    )
}

/// A term counts once, however often it is repeated.
fn weigh(side: Side, text: &[u8]) -> Doubt {
    let (weights, mut keys, mut doubt) = (&*WEIGHTS, Vec::with_capacity(text.len() / 2 + 2), 0);
    for_each_term(side, text, |term| {
        let key = term.key();
        if let Some(weights) = weights.get(&key).filter(|_| !keys.contains(&key)) {
            keys.push(key);
            doubt = Doubt::saturating_add(doubt, weights[side as usize].into());
        }
    });
    doubt
}

/// The prose since the last markup, without a word that the lookback cuts.
fn lead_in(before: &[u8]) -> &[u8] {
    let prose = since_markup(&before[before.len().saturating_sub(LOOKBACK)..]);
    let cut = prose.iter().take_while(|byte| prose.len() == LOOKBACK && byte.is_ascii_alphabetic()).count();
    &prose[cut..]
}

/// The prose up to what may be the next markup.
fn sequel(after: Input<'_>) -> Option<&[u8]> {
    let (Input { text, last, .. }, is_cut) = after.within(SEQUEL_BYTES);
    Some(&text[..memchr3(b'<', b'[', b'{', text).or((last || is_cut).then_some(text.len()))?])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_two_terms_share_a_key() {
        assert_eq!(WEIGHTS.len(), include_str!("weights.tsv").lines().count());
    }
}
