//! A 64-bit XXH3 hash of all that a message holds.
//!
//! It leaves out what clients change without meaning to: cache markers, key order, empty fields, and
//! whether text is a string or one block. Ledgers store it, so any change here needs a new ledger version.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyDict, PyFloat, PyInt, PyList, PyString};
use twox_hash::XxHash3_64;

use crate::text::encode;

const MAX_DEPTH: usize = 256;

/// The seeds that keep values of different kinds apart.
const STRING: u64 = 0;
const BYTES: u64 = 1;
const SCALAR: u64 = 2;
const LIST: u64 = 3;
const OBJECT: u64 = 4;

#[allow(clippy::inline_always, reason = "for a fixed length, the hash is a few instructions")]
#[inline(always)]
fn hash(bytes: &[u8], seed: u64) -> u64 {
    XxHash3_64::oneshot_with_seed(seed, bytes)
}

fn chain(earlier: u64, next: u64) -> u64 {
    hash(&next.to_le_bytes(), earlier)
}

/// What a value is to the API.
#[derive(Clone, Copy, PartialEq)]
enum Part {
    /// A message, or one block of its content.
    Block,
    /// A list of blocks, or a string that stands for one.
    Content,
    /// The caller's own JSON, such as a call's arguments, in which every key counts.
    Data,
}

/// `plain` turns a value of any other type into a dict, a list or a string.
pub fn of_message(message: &Bound<PyAny>, plain: &Bound<PyAny>) -> PyResult<u64> {
    Ok(of_value(message, Part::Block, plain, 0)?.unwrap_or_default())
}

/// `None` for a value that is as good as absent.
fn of_value(value: &Bound<PyAny>, part: Part, plain: &Bound<PyAny>, depth: usize) -> PyResult<Option<u64>> {
    if depth > MAX_DEPTH {
        return Err(PyValueError::new_err(format!("messages may be nested {MAX_DEPTH} levels deep at most")));
    }
    // An exact type shows without a call into the interpreter.
    if let Ok(fields) = value.cast_exact::<PyDict>() {
        return of_fields(fields, part, plain, depth);
    }
    if let Ok(text) = value.cast_exact::<PyString>().or_else(|_| value.cast()) {
        let text = encode(text)?;
        return Ok(match part {
            Part::Content if text.is_empty() => None,
            Part::Content => Some(chain(LIST, chain(OBJECT, hash(b"text", hash(&text, STRING))))),
            _ => Some(hash(&text, STRING)),
        });
    }
    if let Ok(items) = value.cast::<PyList>() {
        let item_part = if part == Part::Content { Part::Block } else { Part::Data };
        let mut all = None;
        for item in items {
            if let Some(next) = of_value(&item, item_part, plain, depth + 1)? {
                all = Some(chain(all.unwrap_or(LIST), next));
            }
        }
        return Ok(all.or((part == Part::Data).then_some(LIST)));
    }
    if let Ok(bytes) = value.cast::<PyBytes>() {
        return Ok(Some(hash(bytes.as_bytes(), BYTES)));
    }
    if value.is_none()
        || value.is_exact_instance_of::<PyBool>()
        || value.is_exact_instance_of::<PyInt>()
        || value.is_exact_instance_of::<PyFloat>()
    {
        return Ok(Some(hash(value.repr()?.to_str()?.as_bytes(), SCALAR)));
    }
    of_value(&plain.call1((value,))?, part, plain, depth + 1)
}

fn of_fields(
    fields: &Bound<PyDict>,
    part: Part,
    plain: &Bound<PyAny>,
    depth: usize,
) -> PyResult<Option<u64>> {
    // A sum, so that the order of the keys does not count.
    let mut sum = 0_u64;
    for (key, value) in fields {
        let key = key.cast_into::<PyString>().or_else(|other| other.into_inner().str())?;
        let key = encode(&key)?;
        let inner = match (part, &*key) {
            (Part::Block, b"cachePoint") => return Ok(None),
            (Part::Block, _) if says_nothing(&key, &value) => continue,
            (Part::Block, b"content" | b"output" | b"parts") => Part::Content,
            _ => Part::Data,
        };
        if let Some(value) = of_value(&value, inner, plain, depth + 1)? {
            sum = sum.wrapping_add(hash(&key, value));
        }
    }
    Ok(Some(chain(OBJECT, sum)))
}

fn says_nothing(key: &[u8], value: &Bound<PyAny>) -> bool {
    match key {
        b"cache_control" | b"prompt_cache_breakpoint" => true,
        b"type" => {
            let name = value.cast::<PyString>().ok().and_then(|name| name.to_str().ok());
            matches!(name, Some("message" | "text" | "input_text" | "output_text"))
        }
        _ => value.is_none() || value.cast_exact::<PyList>().is_ok_and(PyListMethods::is_empty),
    }
}
