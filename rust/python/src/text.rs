//! Python strings to the engine's bytes and back, lone surrogates included.

use std::borrow::Cow;

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString};

/// Below this size, the work is shorter than the wait to get the GIL back.
const DETACH_FROM: usize = 256 << 10;

#[inline]
pub fn encode<'a>(text: &'a Bound<PyString>) -> PyResult<Cow<'a, [u8]>> {
    match text.to_str() {
        Ok(utf8) => Ok(Cow::Borrowed(utf8.as_bytes())),
        Err(_) => encode_surrogates(text).map(Cow::Owned),
    }
}

#[cold]
fn encode_surrogates(text: &Bound<PyString>) -> PyResult<Vec<u8>> {
    Ok(text.call_method1("encode", ("utf-8", "surrogatepass"))?.cast::<PyBytes>()?.as_bytes().to_vec())
}

#[inline]
pub fn decode<'py>(py: Python<'py>, text: &[u8]) -> PyResult<Bound<'py, PyString>> {
    PyString::from_bytes(py, text).or_else(|_| {
        PyString::from_encoded_object(&PyBytes::new(py, text), Some(c"utf-8"), Some(c"surrogatepass"))
    })
}

/// Runs `work` on `size` bytes of text, and lets other threads run meanwhile if that is a lot.
#[inline]
pub fn detached_if_large<T: Send>(py: Python, size: usize, work: impl Send + FnOnce() -> T) -> T {
    if size < DETACH_FROM { work() } else { py.detach(work) }
}
