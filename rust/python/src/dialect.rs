//! `Dialect`: a caller's own format.

use llm_hygiene_core as core;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyString;

/// A format that is described by one sample: how the model calls `get_weather` with `{"city": "Oslo", "days": 2}`.
#[pyclass(module = "llm_hygiene", frozen, eq, hash)]
#[derive(PartialEq)]
pub struct Dialect(pub core::Dialect);

#[pymethods]
impl Dialect {
    #[new]
    fn new(name: &Bound<PyString>, sample: &Bound<PyString>) -> PyResult<Self> {
        // The error of a lone surrogate is a `ValueError` too.
        core::Dialect::new(name.to_str()?, sample.to_str()?).map(Self).map_err(|error| refusal(&error))
    }

    #[getter]
    fn name(&self) -> &str {
        self.0.name()
    }

    #[getter]
    fn sample(&self) -> &str {
        self.0.sample()
    }

    fn __getnewargs__(&self) -> (&str, &str) {
        (self.name(), self.sample())
    }

    fn __repr__(&self, py: Python) -> PyResult<String> {
        Ok(format!("Dialect{}", self.__getnewargs__().into_pyobject(py)?.repr()?))
    }
}

impl std::hash::Hash for Dialect {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.__getnewargs__().hash(state);
    }
}

pub fn read(dialects: &Bound<PyAny>) -> PyResult<core::Dialects> {
    let wrong_type = |_| PyTypeError::new_err("dialects must be a list of llm_hygiene.Dialect");
    let read = |item: PyResult<Bound<PyAny>>| Ok(item?.cast::<Dialect>()?.get().0.clone());
    let list = dialects.try_iter().and_then(|items| items.map(read).collect()).map_err(wrong_type)?;
    core::Dialects::new(list).map_err(|error| refusal(&error))
}

fn refusal(error: &core::DialectError) -> PyErr {
    PyValueError::new_err(error.to_string())
}
