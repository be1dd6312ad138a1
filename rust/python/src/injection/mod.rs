//! The work that injection does for every message of a request.

mod alignment;
mod fingerprint;
pub mod messages;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyList;

/// Fingerprints travel and are stored as one string, with this many hexadecimal digits for each.
const DIGITS: usize = 16;

#[pyfunction(name = "_fingerprints")]
pub fn fingerprints(messages: &Bound<PyList>, plain: &Bound<PyAny>) -> PyResult<String> {
    let mut hashes = Vec::with_capacity(messages.len() * DIGITS / 2);
    for message in messages {
        hashes.extend(fingerprint::of_message(&message, plain)?.to_be_bytes());
    }
    Ok(const_hex::encode(hashes))
}

/// The reading's score; the rows, moved to where their messages now are; the indexes of the new messages;
/// and whether the old history's last message is there, with more after it.
type Alignment<'py> = (isize, Bound<'py, PyList>, Vec<usize>, bool);

#[pyfunction(name = "_align")]
pub fn align<'py>(
    old: &str,
    rows: &Bound<'py, PyList>,
    new: &str,
    instructions: usize,
    turns: (usize, usize),
    expects_turn: bool,
) -> PyResult<Alignment<'py>> {
    let (py, old, new, (turn_before, last_turn)) = (rows.py(), parse(old)?, parse(new)?, turns);
    let (score, runs) = alignment::align(
        &old,
        &new,
        &alignment::Hints { instructions, last_turn, turn_before, expects_turn },
    );
    // The first row stands ahead of all messages.
    let mut moved = vec![None; new.len() + 1];
    moved[0] = Some(rows.get_item(0)?);
    for run in &runs {
        for step in 1..=run.len {
            moved[run.new + step] = Some(rows.get_item(run.old + step)?);
        }
    }
    let unseen = (0..new.len()).filter(|index| moved[index + 1].is_none()).collect();
    let continues =
        runs.last().is_some_and(|run| run.old + run.len == old.len() && run.new + run.len < new.len());
    Ok((score, PyList::new(py, moved)?, unseen, continues))
}

fn parse(fingerprints: &str) -> PyResult<Vec<u64>> {
    let bytes = const_hex::decode(fingerprints)
        .map_err(|_| PyValueError::new_err("ledger.messages is damaged: it must be hexadecimal digits"))?;
    Ok(bytes.as_chunks().0.iter().map(|&hash| u64::from_be_bytes(hash)).collect())
}
