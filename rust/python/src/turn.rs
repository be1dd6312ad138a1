//! The immutable results.

use llm_hygiene_core as core;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyString, PyTuple, PyType};

use crate::text::{decode, encode};

/// A tool call that the model wrote as text. `arguments` is the text of one valid JSON object.
#[pyclass(module = "llm_hygiene", frozen, get_all)]
pub struct RescuedToolCall {
    name: Py<PyString>,
    arguments: Py<PyString>,
}

#[pymethods]
impl RescuedToolCall {
    #[new]
    fn new(name: Py<PyString>, arguments: Py<PyString>) -> Self {
        Self { name, arguments }
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, [&self.name, &self.arguments])
    }

    fn __eq__(&self, py: Python, other: &Self) -> PyResult<bool> {
        self.__getnewargs__(py)?.eq(other.__getnewargs__(py)?)
    }

    fn __hash__(&self, py: Python) -> PyResult<isize> {
        self.__getnewargs__(py)?.hash()
    }

    fn __repr__(this: &Bound<Self>) -> PyResult<String> {
        repr(this, &["name", "arguments"], &[])
    }
}

impl RescuedToolCall {
    fn to_core(&self, py: Python) -> PyResult<core::Call> {
        let arguments = encode(self.arguments.bind(py))?.into_owned();
        Ok(core::Call { name: self.name.to_string(), arguments, namespace: None })
    }
}

/// Python's calls have no namespace, so none may tell two results apart.
fn forget_namespaces(calls: &mut [core::Call]) {
    for call in calls {
        call.namespace = None;
    }
}

fn call_list<'py>(py: Python<'py>, calls: &[core::Call]) -> PyResult<Bound<'py, PyList>> {
    let convert = |call: &core::Call| {
        let (name, arguments) = (PyString::new(py, &call.name), decode(py, &call.arguments)?);
        Ok(RescuedToolCall::new(name.unbind(), arguments.unbind()))
    };
    match calls {
        [only] => PyList::new(py, [convert(only)?]),
        _ => PyList::new(py, calls.iter().map(convert).collect::<PyResult<Vec<_>>>()?),
    }
}

/// What a turn came to: an answer, rescued calls, or a dead turn to fail over from.
#[pyclass(module = "llm_hygiene", frozen)]
pub struct Turn {
    #[pyo3(get)]
    text: Py<PyString>,
    /// All but the text, which is converted only if it is asked for.
    rest: core::Turn,
    wire: Option<Box<OnTheWire>>,
}

/// What only the wire knows of a turn.
#[derive(PartialEq)]
pub struct OnTheWire {
    pub api: String,
    pub model: String,
    pub attempt: usize,
    pub native_calls: usize,
    pub repairs: Vec<String>,
}

impl Turn {
    const FIELDS: [&str; 13] = [
        "outcome",
        "text",
        "reasoning",
        "calls",
        "salvaged",
        "dead_reason",
        "dialect",
        "removed",
        "api",
        "model",
        "attempt",
        "native_calls",
        "repairs",
    ];

    pub fn new(py: Python, mut turn: core::Turn) -> PyResult<Self> {
        Ok(Self::with_text(decode(py, &std::mem::take(&mut turn.text))?, turn))
    }

    pub fn with_text(text: Bound<PyString>, mut rest: core::Turn) -> Self {
        forget_namespaces(&mut rest.calls);
        forget_namespaces(&mut rest.salvaged);
        Self { text: text.unbind(), rest, wire: None }
    }

    pub fn on_the_wire(py: Python, turn: core::Turn, wire: OnTheWire) -> PyResult<Self> {
        Ok(Self { wire: Some(Box::new(wire)), ..Self::new(py, turn)? })
    }
}

#[pymethods]
impl Turn {
    #[getter]
    fn outcome<'py>(&self, py: Python<'py>) -> &Bound<'py, PyString> {
        match self.rest.outcome().with_repairs(!self.repairs().is_empty()) {
            core::Outcome::Answer => pyo3::intern!(py, "answer"),
            core::Outcome::Rescued => pyo3::intern!(py, "rescued"),
            core::Outcome::Dead => pyo3::intern!(py, "dead"),
        }
    }

    #[getter]
    fn reasoning<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyString>> {
        decode(py, &self.rest.reasoning)
    }

    #[getter]
    fn calls<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        call_list(py, &self.rest.calls)
    }

    #[getter]
    fn salvaged<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        call_list(py, &self.rest.salvaged)
    }

    #[getter]
    fn dead_reason(&self) -> Option<&'static str> {
        self.rest.dead_reason.map(core::DeadReason::as_str)
    }

    #[getter]
    fn dialect(&self) -> Option<&str> {
        self.rest.dialect.as_deref()
    }

    #[getter]
    fn removed<'py>(&self, py: Python<'py>) -> PyResult<Vec<(&'static str, Bound<'py, PyString>)>> {
        self.rest.removed.iter().map(|(kind, text)| Ok((kind.as_str(), decode(py, text)?))).collect()
    }

    #[getter]
    fn api(&self) -> Option<&str> {
        self.wire.as_ref().map(|wire| &wire.api[..])
    }

    #[getter]
    fn model(&self) -> Option<&str> {
        self.wire.as_ref().map(|wire| &wire.model[..]).filter(|model| !model.is_empty())
    }

    #[getter]
    fn attempt(&self) -> usize {
        self.wire.as_ref().map_or(0, |wire| wire.attempt)
    }

    #[getter]
    fn native_calls(&self) -> usize {
        self.wire.as_ref().map_or(0, |wire| wire.native_calls)
    }

    #[getter]
    fn repairs(&self) -> &[String] {
        self.wire.as_ref().map_or(&[], |wire| &wire.repairs)
    }

    fn __eq__(&self, py: Python, other: &Self) -> PyResult<bool> {
        Ok(self.rest == other.rest
            && self.wire == other.wire
            && self.text.bind(py).as_any().eq(&other.text)?)
    }

    fn __repr__(this: &Bound<Self>) -> PyResult<String> {
        repr(this, &Self::FIELDS[..2], &Self::FIELDS[2..])
    }

    /// A turn must cross processes with the error that carries it.
    fn __reduce__<'py>(this: &Bound<'py, Self>) -> PyResult<(Bound<'py, PyAny>, Bound<'py, PyTuple>)> {
        reduce(this, &Self::FIELDS[1..])
    }

    #[classmethod]
    #[allow(clippy::too_many_arguments, clippy::needless_pass_by_value)]
    fn _restore(
        class: &Bound<PyType>,
        text: Py<PyString>,
        reasoning: &Bound<PyString>,
        calls: Vec<PyRef<RescuedToolCall>>,
        salvaged: Vec<PyRef<RescuedToolCall>>,
        dead_reason: Option<&str>,
        dialect: Option<&str>,
        removed: Vec<(String, Bound<PyString>)>,
        api: Option<String>,
        model: Option<String>,
        attempt: usize,
        native_calls: usize,
        repairs: Vec<String>,
    ) -> PyResult<Self> {
        let bytes = |text: &Bound<PyString>| encode(text).map(std::borrow::Cow::into_owned);
        let call = |call: &PyRef<RescuedToolCall>| call.to_core(class.py());
        let removal = |(name, text): &(String, Bound<PyString>)| {
            let kind = core::RemovedKind::ALL.into_iter().find(|kind| kind.as_str() == name)?;
            Some(bytes(text).map(|text| (kind, text)))
        };
        let rest = core::Turn {
            text: Vec::new(),
            reasoning: bytes(reasoning)?,
            calls: calls.iter().map(call).collect::<PyResult<_>>()?,
            salvaged: salvaged.iter().map(call).collect::<PyResult<_>>()?,
            dead_reason: core::DeadReason::ALL
                .into_iter()
                .find(|reason| Some(reason.as_str()) == dead_reason),
            dialect: dialect.map(Into::into),
            removed: removed.iter().filter_map(removal).collect::<PyResult<_>>()?,
        };
        let model = model.unwrap_or_default();
        let wire = api.map(|api| Box::new(OnTheWire { api, model, attempt, native_calls, repairs }));
        Ok(Self { text, rest, wire })
    }
}

/// `detected` means rescued or dead; `calls` is `None` unless rescued.
#[pyclass(module = "llm_hygiene", frozen)]
pub struct RescueResult {
    #[pyo3(get)]
    detected: bool,
    calls: Vec<core::Call>,
    #[pyo3(get)]
    clean_text: Py<PyString>,
}

impl RescueResult {
    const FIELDS: [&str; 3] = ["detected", "calls", "clean_text"];

    pub fn new(input: &Bound<PyString>, cleaned: Option<(Bound<PyString>, core::Turn)>) -> PyResult<Self> {
        let Some((text, mut turn)) = cleaned.filter(|(_, turn)| turn.outcome() != core::Outcome::Answer)
        else {
            return Ok(Self { detected: false, calls: Vec::new(), clean_text: input.clone().unbind() });
        };
        forget_namespaces(&mut turn.calls);
        Ok(Self {
            detected: true,
            clean_text: decode(input.py(), encode(&text)?.trim_ascii())?.unbind(),
            calls: turn.calls,
        })
    }
}

#[pymethods]
impl RescueResult {
    #[getter]
    fn calls<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyList>>> {
        (!self.calls.is_empty()).then(|| call_list(py, &self.calls)).transpose()
    }

    fn __eq__(&self, py: Python, other: &Self) -> PyResult<bool> {
        let same_text = self.clean_text.bind(py).as_any().eq(&other.clean_text)?;
        Ok(same_text && self.detected == other.detected && self.calls == other.calls)
    }

    fn __repr__(this: &Bound<Self>) -> PyResult<String> {
        repr(this, &Self::FIELDS, &[])
    }

    fn __reduce__<'py>(this: &Bound<'py, Self>) -> PyResult<(Bound<'py, PyAny>, Bound<'py, PyTuple>)> {
        reduce(this, &Self::FIELDS)
    }

    #[staticmethod]
    fn _restore(
        py: Python,
        detected: bool,
        calls: Option<Vec<PyRef<RescuedToolCall>>>,
        clean_text: Py<PyString>,
    ) -> PyResult<Self> {
        let calls = calls.into_iter().flatten().map(|call| call.to_core(py)).collect::<PyResult<_>>()?;
        Ok(Self { detected, calls, clean_text })
    }
}

/// How pickle makes the object again: by its class's `_restore`, from these fields.
fn reduce<'py>(
    object: &Bound<'py, PyAny>,
    fields: &[&str],
) -> PyResult<(Bound<'py, PyAny>, Bound<'py, PyTuple>)> {
    let values: PyResult<Vec<_>> = fields.iter().map(|field| object.getattr(field)).collect();
    Ok((object.get_type().getattr("_restore")?, PyTuple::new(object.py(), values?)?))
}

/// A dataclass's repr, with the `optional` fields only where they are set.
fn repr(object: &Bound<PyAny>, fields: &[&str], optional: &[&str]) -> PyResult<String> {
    let mut shown = Vec::new();
    for field in fields.iter().chain(optional) {
        let value = object.getattr(field)?;
        if fields.contains(field) || value.is_truthy()? {
            shown.push(format!("{field}={}", value.repr()?));
        }
    }
    Ok(format!("{}({})", object.get_type().name()?, shown.join(", ")))
}
