//! The wire filters. `llm_hygiene.wire` gives them their public signatures.

use llm_hygiene_wire::{Api, CallIds, Failure, MAX_EVENT_BYTES, REQUEST_FIELDS, Request};
use pyo3::exceptions::{PyRuntimeError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyBytes, PyMemoryView};
use pyo3::{PyTraverseError, PyVisit};

use crate::hygiene::Hygiene;
use crate::turn::Turn;

type Callback = Option<Py<PyAny>>;

fn value_error(error: impl std::error::Error) -> PyErr {
    PyValueError::new_err(error.to_string())
}

fn parse_api(name: &str) -> PyResult<Api> {
    name.parse().map_err(value_error)
}

#[pyfunction]
pub fn error_body(api: &str, status: u16, code: &str, message: &str) -> PyResult<Vec<u8>> {
    Ok(parse_api(api)?.error_body(status, code, message).into_bytes())
}

/// Runs `work` with the user's id maker, and raises the first error that it made.
#[inline]
fn with_ids<T>(py: Python, call_id: Option<&Py<PyAny>>, work: impl FnOnce(CallIds) -> T) -> PyResult<T> {
    let mut error = None;
    let result = work(&mut |name, position| {
        let id = call_id?
            .bind(py)
            .call1((name, position))
            .and_then(|id| id.extract().map_err(|_| PyTypeError::new_err("call_id must return a str")));
        id.map_err(|raised| _ = error.get_or_insert(raised)).ok()
    });
    error.map_or(Ok(result), Err)
}

fn convert(py: Python, turns: Vec<llm_hygiene_core::Turn>) -> PyResult<Vec<Py<Turn>>> {
    turns.into_iter().map(|turn| Py::new(py, Turn::new(py, turn)?)).collect()
}

#[pyclass(frozen, module = "llm_hygiene._native")]
pub struct WireRequest {
    api: Api,
    request: Request,
}

#[pymethods]
impl WireRequest {
    #[classattr]
    const FIELDS: [&'static str; REQUEST_FIELDS.len()] = REQUEST_FIELDS;

    #[new]
    fn new(body: &[u8], api: &str, hygiene: &Hygiene) -> PyResult<Self> {
        let api = parse_api(api)?;
        Ok(Self {
            api,
            request: Request::new(api, body, hygiene.core.options().clone()).map_err(value_error)?,
        })
    }

    /// Returns the body if it changed, the turns, and the error's message if the last one is dead.
    #[allow(clippy::type_complexity, clippy::needless_pass_by_value, reason = "Python's types")]
    fn clean(
        &self,
        py: Python,
        body: &[u8],
        call_id: Callback,
    ) -> PyResult<(Option<Vec<u8>>, Vec<Py<Turn>>, Option<String>)> {
        let (body, report) = with_ids(py, call_id.as_ref(), |ids| self.request.clean_response(body, ids))?;
        let error = report.failure.map(|failure| failure.to_string());
        Ok((body.map(String::into_bytes), convert(py, report.turns)?, error))
    }
}

#[pyclass(subclass, module = "llm_hygiene._native")]
pub struct WireFilter {
    api: Api,
    filter: llm_hygiene_wire::StreamFilter,
    observe_only: bool,
    is_finished: bool,
    on_turn: Callback,
    call_id: Callback,
    /// The first turn that ended, or the dead one. `None` until then.
    #[pyo3(get)]
    turn: Option<Py<Turn>>,
}

#[pymethods]
impl WireFilter {
    #[classattr]
    const MAX_EVENT_BYTES: usize = MAX_EVENT_BYTES;

    #[new]
    fn new(request: &WireRequest, on_turn: Callback, observe_only: bool, call_id: Callback) -> Self {
        let filter = llm_hygiene_wire::StreamFilter::new(request.request.clone());
        Self { api: request.api, filter, observe_only, is_finished: false, on_turn, call_id, turn: None }
    }

    /// Takes the next bytes of the stream, cut anywhere, and returns the bytes to send on.
    #[pyo3(signature = (data, /))]
    fn feed<'py>(mut slf: PyRefMut<'py, Self>, data: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyBytes>> {
        let py = slf.py();
        let data = match data.cast::<PyBytes>() {
            Ok(data) => data.clone(),
            Err(_) => copy_buffer(data)?,
        };
        let this = slf.unfinished()?;
        let changed = with_ids(py, this.call_id.as_ref(), |ids| this.filter.feed(data.as_bytes(), ids))?;
        let out = changed.filter(|_| !this.observe_only).map_or(data, |bytes| PyBytes::new(py, bytes));
        if this.filter.has_turns() {
            Self::report(slf)?;
        }
        Ok(out)
    }

    /// Tells the filter that the upstream has ended, and returns the last bytes to send.
    fn finish(mut slf: PyRefMut<'_, Self>) -> PyResult<Bound<'_, PyBytes>> {
        let py = slf.py();
        let this = slf.unfinished()?;
        this.is_finished = true;
        let rest = with_ids(py, this.call_id.as_ref(), |ids| this.filter.finish(ids))?;
        let out = PyBytes::new(py, if this.observe_only { b"" } else { rest });
        Self::report(slf)?;
        Ok(out)
    }

    /// Whether text, reasoning or a call has gone out. Until then, the output can be dropped unseen.
    #[getter]
    fn committed(&self) -> bool {
        self.filter.committed()
    }

    /// Whether the stream has had its last event.
    #[getter]
    fn ended(&self) -> bool {
        self.filter.ended()
    }

    /// The body for a 502, if the filter ended the stream with an error event.
    #[getter]
    fn error(&self) -> Option<Vec<u8>> {
        let failure = self.filter.failure().filter(|_| !self.observe_only)?;
        Some(self.api.failure_body(failure).into_bytes())
    }

    /// Whether that error is a dead turn, which another model might not repeat.
    #[getter]
    fn dead(&self) -> bool {
        !self.observe_only && matches!(self.filter.failure(), Some(Failure::Dead(_)))
    }

    #[allow(clippy::needless_pass_by_value, reason = "PyO3's signature")]
    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        visit.call(&self.on_turn)?;
        visit.call(&self.call_id)
    }

    fn __clear__(&mut self) {
        (self.on_turn, self.call_id) = (None, None);
    }
}

impl WireFilter {
    fn unfinished(&mut self) -> PyResult<&mut Self> {
        if self.is_finished {
            Err(PyRuntimeError::new_err("this filter is finished; make another for the next response"))
        } else {
            Ok(self)
        }
    }

    /// Lets go of the filter before `on_turn` runs, so that the callback may read it.
    #[cold]
    fn report(mut slf: PyRefMut<Self>) -> PyResult<()> {
        let py = slf.py();
        let turns = convert(py, slf.filter.take_turns())?;
        let first = turns.first().filter(|_| slf.turn.is_none());
        if let Some(turn) = if slf.filter.failure().is_some() { turns.last() } else { first } {
            slf.turn = Some(turn.clone_ref(py));
        }
        let Some(on_turn) = slf.on_turn.as_ref().map(|on_turn| on_turn.clone_ref(py)) else { return Ok(()) };
        drop(slf);
        turns.into_iter().try_for_each(|turn| on_turn.call1(py, (turn,)).map(drop))
    }
}

#[cold]
fn copy_buffer<'py>(data: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyBytes>> {
    if !data.is_instance_of::<PyByteArray>() && !data.is_instance_of::<PyMemoryView>() {
        return Err(PyTypeError::new_err(format!("data must be bytes, not {}", data.get_type().name()?)));
    }
    Ok(data.py().get_type::<PyBytes>().call1((data,))?.cast_into()?)
}
