//! `Stream`: one turn, delta by delta.

use llm_hygiene_core::{self as core, Shown};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::text::{decode, encode, is_large};
use crate::turn::Turn;

/// One streamed turn. Every split of a text gives the result of the whole text.
#[pyclass(module = "llm_hygiene")]
pub struct Stream {
    /// `None` once finished.
    core: Option<core::Stream>,
}

impl From<core::Stream> for Stream {
    fn from(stream: core::Stream) -> Self {
        Self { core: Some(stream) }
    }
}

/// The call that a stream is holding: its tool's `name`, once that is known, and its `size` in bytes so far.
#[pyclass(module = "llm_hygiene", frozen, get_all, eq)]
#[derive(PartialEq)]
pub struct Pending {
    name: Option<String>,
    size: usize,
}

#[pymethods]
impl Pending {
    fn __repr__(&self, py: Python) -> PyResult<String> {
        Ok(format!("Pending(name={}, size={})", self.name.as_deref().into_pyobject(py)?.repr()?, self.size))
    }
}

#[cold]
fn finished() -> PyErr {
    PyRuntimeError::new_err("this stream is finished; start another for the next turn")
}

impl Stream {
    /// Python reaches this through [`crate::shim`].
    #[allow(clippy::inline_always, reason = "a call costs as much as the lanes do")]
    #[inline(always)]
    pub fn feed<'py>(&mut self, delta: &Bound<'py, PyString>) -> PyResult<Bound<'py, PyString>> {
        let (stream, bytes) = (self.core.as_mut().ok_or_else(finished)?, encode(delta)?);
        let shown =
            if is_large(&bytes) { delta.py().detach(|| stream.feed(&bytes)) } else { stream.feed(&bytes) };
        let Shown::Changed(text) = shown else { return Ok(delta.clone()) };
        let text = decode(delta.py(), text)?;
        stream.release_shown();
        Ok(text)
    }
}

#[pymethods]
impl Stream {
    /// The reasoning since the last take.
    fn take_reasoning<'py>(&mut self, py: Python<'py>) -> PyResult<Bound<'py, PyString>> {
        decode(py, &self.core.as_mut().map(core::Stream::take_reasoning).unwrap_or_default())
    }

    /// The call that is being held, or `None`.
    #[getter]
    fn pending(&self) -> Option<Pending> {
        self.core.as_ref()?.pending().map(|core::Pending { name, size }| Pending { name, size })
    }

    /// Ends the turn. Its text and reasoning are what was not handed out yet.
    #[pyo3(signature = (truncated=false))]
    fn finish(&mut self, py: Python, truncated: bool) -> PyResult<Turn> {
        Turn::new(py, self.core.take().ok_or_else(finished)?.finish(truncated))
    }

    fn __repr__(&self) -> String {
        self.core.as_ref().map_or("<Stream finished>".into(), |stream| {
            format!("<Stream open, {} bytes held>", stream.held())
        })
    }
}
