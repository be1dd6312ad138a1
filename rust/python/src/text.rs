//! Python strings to the engine's bytes and back, lone surrogates included.

use std::borrow::Cow;

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PySlice, PyString};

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

/// `text` without `end`, its last bytes. A slice is quicker than decoding.
pub fn without_end<'py>(text: &Bound<'py, PyString>, end: &[u8]) -> PyResult<Bound<'py, PyString>> {
    let length = text.len()? - end.iter().filter(|&&byte| byte & 0xC0 != 0x80).count();
    let start = PySlice::new(text.py(), 0, length.cast_signed(), 1);
    Ok(text.get_item(start)?.cast_into()?)
}

/// Whether to let other threads run meanwhile. On less, the work is shorter than the wait to get the GIL back.
#[inline]
pub fn is_large(text: &[u8]) -> bool {
    text.len() >= 256 << 10
}
