//! The wire filters. `llm_hygiene.wire` gives them their public signatures. The members with an underscore are
//! for the exchange.

use std::mem;
use std::sync::Arc;

use llm_hygiene_core::Outcome;
use llm_hygiene_wire::{self as wire, Api, Body, CallIds, Failure, Filter, Judged, MAX_EVENT_BYTES};
use pyo3::exceptions::{PyRuntimeError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyByteArray, PyBytes, PyMemoryView};
use pyo3::{PyTraverseError, PyVisit};

use crate::hygiene::Hygiene;
use crate::text::is_large;
use crate::turn::{OnTheWire, Turn};

type Callback = Option<Py<PyAny>>;

fn value_error(error: impl std::error::Error) -> PyErr {
    PyValueError::new_err(error.to_string())
}

fn parse_api(name: &str) -> PyResult<Api> {
    name.parse().map_err(value_error)
}

/// Lets other threads run meanwhile, if `input` is large.
#[inline]
fn working_on<T: Send>(py: Python, input: &[u8], work: impl FnOnce() -> T + Send) -> T {
    if is_large(input) { py.detach(work) } else { work() }
}

#[pyfunction]
pub fn error_body(api: &str, status: u16, code: &str, message: &str) -> PyResult<Vec<u8>> {
    Ok(parse_api(api)?.error_body(status, code, message).into_bytes())
}

#[pyfunction]
pub fn model_of(py: Python, body: &[u8]) -> Option<String> {
    working_on(py, body, || wire::model_of(body))
}

#[pyfunction]
pub fn with_model(py: Python, body: &[u8], model: &str) -> Option<Vec<u8>> {
    working_on(py, body, || wire::with_model(body, model))
}

#[pyfunction]
#[allow(clippy::needless_pass_by_value, reason = "Python's types")]
pub fn with_calls(py: Python, body: &[u8], unstored: Py<PyAny>) -> Option<Vec<u8>> {
    let find = |key: &str| Python::attach(|py| unstored.call1(py, (key,)).ok()?.extract(py).ok());
    working_on(py, body, || wire::with_calls(body, find))
}

#[pyclass(frozen, module = "llm_hygiene._native")]
pub struct WireSettings(wire::Settings);

#[pymethods]
impl WireSettings {
    #[new]
    fn new(hygiene: &Hygiene, repair: bool, reasoning_field: Option<&str>, retry_empty: bool) -> Self {
        let (options, reasoning_field) = (hygiene.core.options().clone(), reasoning_field.map(Into::into));
        let runner: wire::Runner = |body, work| {
            if is_large(body) { Python::attach(|py| py.detach(work)) } else { work() }
        };
        Self(wire::Settings {
            options,
            repair,
            reasoning_field,
            retry_empty,
            may_retry: false,
            model: None,
            runner,
        })
    }
}

#[pyclass(frozen, module = "llm_hygiene._native")]
pub struct WireRequest {
    request: Arc<wire::Request>,
    attempt: usize,
}

#[pymethods]
impl WireRequest {
    #[new]
    #[pyo3(signature = (body, api, settings, model=None, attempt=0, may_retry=false))]
    fn new(
        py: Python,
        body: PyBackedBytes,
        api: &str,
        settings: &WireSettings,
        model: Option<String>,
        attempt: usize,
        may_retry: bool,
    ) -> PyResult<Self> {
        let (api, body): (_, wire::Bytes) = (parse_api(api)?, Arc::new(body));
        let settings = wire::Settings { may_retry, model, ..settings.0.clone() };
        let request = working_on(py, (*body).as_ref(), || wire::Request::new(api, &body, settings));
        Ok(Self { request: Arc::new(request.map_err(value_error)?), attempt })
    }

    #[getter]
    fn model(&self) -> &str {
        &self.request.model
    }

    #[getter]
    fn streams(&self) -> bool {
        self.request.streams
    }

    #[getter]
    fn is_for_model(&self) -> bool {
        self.request.is_for_model
    }
}

/// A turn is converted only if somebody asks.
enum KnownTurn {
    Judged(Box<Judged>),
    Converted(Py<Turn>),
}

#[pyclass(subclass, module = "llm_hygiene._native")]
pub struct WireFilter {
    filter: Filter,
    attempt: usize,
    observe_only: bool,
    is_finished: bool,
    /// Called with each dead turn, and with the others if `reports_all`.
    report: Callback,
    reports_all: bool,
    call_id: Callback,
    /// The first turn that ended, or the dead one.
    turn: Option<KnownTurn>,
}

#[pymethods]
impl WireFilter {
    #[classattr]
    const MAX_EVENT_BYTES: usize = MAX_EVENT_BYTES;

    #[new]
    fn new(
        request: &WireRequest,
        body: &str,
        report: Py<PyAny>,
        reports_all: bool,
        observe_only: bool,
        call_id: Callback,
    ) -> PyResult<Self> {
        let body = match body {
            "whole" => Body::Whole,
            "stream" => Body::Stream,
            "aws-chunks" => Body::AwsChunks,
            "events" => Body::Events,
            other => return Err(PyValueError::new_err(format!("no such kind of body: {other:?}"))),
        };
        Ok(Self {
            filter: Filter::new(Arc::clone(&request.request), body),
            attempt: request.attempt,
            observe_only,
            is_finished: false,
            report: Some(report),
            reports_all,
            call_id: call_id.filter(|_| !observe_only),
            turn: None,
        })
    }

    /// Tells the filter that the upstream has ended, and returns the last bytes to send.
    fn finish(slf: PyRefMut<'_, Self>) -> PyResult<Bound<'_, PyBytes>> {
        let (py, is_heavy) = (slf.py(), is_large(slf.filter.partial()));
        let rest = Self::end(slf, is_heavy, |filter, ids| Some(filter.finish(ids).to_vec()))?;
        Ok(rest.unwrap_or_else(|| PyBytes::new(py, b"")))
    }

    /// Whether text, reasoning or a call has gone out. Until then, the output can be dropped unseen.
    #[getter]
    fn committed(&self) -> bool {
        self.filter.is_committed()
    }

    /// Whether the stream has had its last event.
    #[getter]
    fn ended(&self) -> bool {
        self.filter.is_ended()
    }

    /// The first turn that ended, or the dead one. `None` until then.
    #[getter]
    fn turn(&mut self, py: Python) -> PyResult<Option<Py<Turn>>> {
        let turn = match self.turn.take() {
            None => return Ok(None),
            Some(KnownTurn::Judged(judged)) => self.convert(py, *judged)?,
            Some(KnownTurn::Converted(turn)) => turn,
        };
        self.turn = Some(KnownTurn::Converted(turn.clone_ref(py)));
        Ok(Some(turn))
    }

    /// The body for a 502, if the filter ended the stream with an error event.
    #[getter]
    fn error(&self) -> Option<Vec<u8>> {
        Some(self.filter.request().api.failure_body(self.failure()?).into_bytes())
    }

    /// Whether that error is a dead turn, which another model might not repeat.
    #[getter]
    fn dead(&self) -> bool {
        matches!(self.failure(), Some(Failure::Dead(_)))
    }

    /// Cleans a whole response. `None` if it stays as it is.
    fn _clean<'py>(slf: PyRefMut<'py, Self>, body: &[u8]) -> PyResult<Option<Bound<'py, PyBytes>>> {
        Self::end(slf, is_large(body), |filter, ids| filter.clean(body, ids))
    }

    /// The stream that replaces an HTTP error, if that held a call to rescue.
    fn _rescue_error<'py>(slf: PyRefMut<'py, Self>, body: &[u8]) -> PyResult<Option<Bound<'py, PyBytes>>> {
        Self::end(slf, is_large(body), |filter, ids| filter.rescue_error(body, ids).map(<[u8]>::to_vec))
    }

    fn _continue_from(&mut self, earlier: &Self) {
        self.filter.continue_from(&earlier.filter);
    }

    fn _take_ending(&mut self) -> Vec<u8> {
        self.filter.take_ending()
    }

    /// The request `body` with the failed turn and a correction.
    fn _corrected(&self, py: Python, body: &[u8]) -> Option<Vec<u8>> {
        let (retry, api) = (self.filter.report().retry.as_ref()?, self.filter.request().api);
        working_on(py, body, || retry.request(api, body))
    }

    fn _take_unstored_calls(&mut self) -> Vec<(String, String)> {
        mem::take(&mut self.filter.report_mut().unstored_calls)
    }

    #[getter(_failure)]
    fn failure_message(&self) -> Option<String> {
        self.failure().map(|failure| failure.to_string())
    }

    #[getter(_wants_retry)]
    fn wants_retry(&self) -> bool {
        self.filter.report().retry.is_some()
    }

    #[getter(_is_foreign)]
    fn is_foreign(&self) -> bool {
        self.filter.is_foreign()
    }

    #[getter(_can_continue)]
    fn can_continue(&self) -> bool {
        self.filter.can_continue()
    }

    #[getter(_has_upstream_failed)]
    fn has_upstream_failed(&self) -> bool {
        self.filter.report().has_upstream_failed
    }

    #[allow(clippy::needless_pass_by_value, reason = "PyO3's signature")]
    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        visit.call(&self.report)?;
        visit.call(&self.call_id)
    }

    fn __clear__(&mut self) {
        (self.report, self.call_id) = (None, None);
    }
}

impl WireFilter {
    /// Python calls this through the shim.
    #[inline]
    pub fn feed<'py>(
        mut slf: PyRefMut<'py, Self>,
        data: &Bound<'py, PyAny>,
    ) -> PyResult<Bound<'py, PyBytes>> {
        let py = slf.py();
        let data = match data.cast::<PyBytes>() {
            Ok(data) => data.clone(),
            Err(_) => copy_buffer(data)?,
        };
        let (this, bytes) = (slf.unfinished()?, data.as_bytes());
        let is_heavy = is_large(bytes) || is_large(this.filter.partial());
        let observe_only = this.observe_only;
        let changed = this.run(py, is_heavy, |filter, ids| filter.feed(bytes, ids))?;
        let out = changed.filter(|_| !observe_only).map_or(data, |bytes| PyBytes::new(py, bytes));
        if !this.filter.report().turns.is_empty() {
            Self::report(slf)?;
        }
        Ok(out)
    }

    #[inline]
    fn unfinished(&mut self) -> PyResult<&mut Self> {
        if self.is_finished {
            Err(PyRuntimeError::new_err("this filter is finished; make another for the next response"))
        } else {
            Ok(self)
        }
    }

    fn failure(&self) -> Option<Failure> {
        self.filter.report().failure.filter(|_| !self.observe_only)
    }

    /// Runs `work` with the user's id maker, and raises the first error that it made.
    #[inline]
    fn run<'a, T: Send>(
        &'a mut self,
        py: Python,
        is_heavy: bool,
        work: impl FnOnce(&'a mut Filter, CallIds) -> T + Send,
    ) -> PyResult<T> {
        let (filter, call_id) = (&mut self.filter, self.call_id.as_ref());
        if call_id.is_none() && !is_heavy {
            return Ok(work(filter, None));
        }
        let mut error = None;
        let work = || {
            let mut make = |name: &str, position: usize| {
                let id = Python::attach(|py| {
                    let id = call_id?.call1(py, (name, position));
                    Some(id.and_then(|id| {
                        id.extract(py).map_err(|_| PyTypeError::new_err("call_id must return a str"))
                    }))
                });
                id?.map_err(|raised| _ = error.get_or_insert(raised)).ok()
            };
            work(filter, call_id.is_some().then_some(&mut make))
        };
        let result = if is_heavy { py.detach(work) } else { work() };
        error.map_or(Ok(result), Err)
    }

    /// Does the filter's last work.
    fn end(
        mut slf: PyRefMut<'_, Self>,
        is_heavy: bool,
        work: impl FnOnce(&mut Filter, CallIds) -> Option<Vec<u8>> + Send,
    ) -> PyResult<Option<Bound<'_, PyBytes>>> {
        let py = slf.py();
        let this = slf.unfinished()?;
        this.is_finished = true;
        let out = this.run(py, is_heavy, work)?.filter(|_| !this.observe_only);
        Self::report(slf)?;
        Ok(out.map(|out| PyBytes::new(py, &out)))
    }

    fn convert(&self, py: Python, Judged { turn, native_calls, repairs }: Judged) -> PyResult<Py<Turn>> {
        let request = self.filter.request();
        let (api, model) = (request.api.name().into(), request.model.clone());
        let repairs = repairs.into_iter().map(Into::into).collect();
        Py::new(
            py,
            Turn::on_the_wire(
                py,
                turn,
                OnTheWire { api, model, attempt: self.attempt, native_calls, repairs },
            )?,
        )
    }

    /// Lets go of the filter before the callback runs, so that the callback may read it.
    #[cold]
    fn report(mut slf: PyRefMut<Self>) -> PyResult<()> {
        let py = slf.py();
        let mut reported = Vec::new();
        for judged in mem::take(&mut slf.filter.report_mut().turns) {
            let outcome = judged.outcome();
            let turn = if outcome == Outcome::Dead || slf.reports_all {
                let turn = slf.convert(py, judged)?;
                reported.push(turn.clone_ref(py));
                KnownTurn::Converted(turn)
            } else {
                KnownTurn::Judged(Box::new(judged))
            };
            if slf.turn.is_none() || outcome == Outcome::Dead {
                slf.turn = Some(turn);
            }
        }
        let Some(report) = slf.report.as_ref().map(|report| report.clone_ref(py)) else { return Ok(()) };
        drop(slf);
        reported.into_iter().try_for_each(|turn| report.call1(py, (turn,)).map(drop))
    }
}

#[cold]
fn copy_buffer<'py>(data: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyBytes>> {
    if !data.is_instance_of::<PyByteArray>() && !data.is_instance_of::<PyMemoryView>() {
        return Err(PyTypeError::new_err(format!("data must be bytes, not {}", data.get_type().name()?)));
    }
    Ok(data.py().get_type::<PyBytes>().call1((data,))?.cast_into()?)
}
