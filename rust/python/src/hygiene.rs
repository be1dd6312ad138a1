//! `Hygiene` and the checking of its options.

use llm_hygiene_core::{self as core, Options, Reasoning};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};

use crate::dialect::{self, Dialect};
use crate::stream::Stream;
use crate::text::{decode, encode, is_large, without_end};
use crate::tools;
use crate::turn::Turn;

/// A label is held until it is whole, so it must be short.
const LONGEST_LABEL: usize = 256;

/// Sanitizes and rescues in one pass. Immutable, thread-safe and picklable.
#[pyclass(module = "llm_hygiene", frozen)]
pub struct Hygiene {
    pub core: core::Hygiene,
}

#[pymethods]
impl Hygiene {
    #[new]
    #[pyo3(signature = (tools=None, *, reasoning="split", starts_in_reasoning=false, role_labels=None, max_call_bytes=16_777_216, dialects=None))]
    fn new(
        tools: Option<&Bound<PyAny>>,
        reasoning: &str,
        starts_in_reasoning: bool,
        role_labels: Option<&Bound<PyAny>>,
        max_call_bytes: i64,
        dialects: Option<&Bound<PyAny>>,
    ) -> PyResult<Self> {
        let reasoning = match reasoning {
            "split" => Reasoning::Split,
            "keep" => Reasoning::Keep,
            other => {
                return Err(PyValueError::new_err(format!(
                    "reasoning must be 'split' or 'keep', not {other:?}"
                )));
            }
        };
        let Ok(max_call_bytes @ 1..) = usize::try_from(max_call_bytes) else {
            return Err(PyValueError::new_err(format!(
                "max_call_bytes must be positive, not {max_call_bytes}"
            )));
        };
        let mut options = Options { reasoning, starts_in_reasoning, max_call_bytes, ..Options::default() };
        if let Some(labels) = role_labels {
            options.role_labels = read_labels(labels)?;
        }
        if let Some(dialects) = dialects {
            options.dialects = dialect::read(dialects)?;
        }
        Ok(Self { core: core::Hygiene::new(tools::read(tools)?, options) })
    }

    /// Cleans one whole turn.
    fn clean(&self, text: &Bound<PyString>) -> PyResult<Turn> {
        let (text, turn) = clean(&self.core, text)?.unwrap_or_else(|| (text.clone(), core::Turn::default()));
        Ok(Turn::with_text(text, turn))
    }

    /// Starts one streamed turn.
    fn stream(&self) -> Stream {
        self.core.stream().into()
    }

    fn __getnewargs_ex__<'py>(
        &self,
        py: Python<'py>,
    ) -> PyResult<((Bound<'py, PyAny>,), Bound<'py, PyDict>)> {
        Ok(((tools::to_python(py, self.core.tools())?,), keywords(py, self.core.options())?))
    }

    fn __repr__(&self, py: Python) -> PyResult<String> {
        let tools = self.core.tools();
        let names: Vec<_> = tools.declared().iter().map(core::Tool::name).collect();
        let tools =
            if tools.is_any() { "ANY_TOOL".into() } else { names.into_pyobject(py)?.repr()?.to_string() };
        let (mut shown, defaults) = (vec![format!("tools={tools}")], keywords(py, &Options::default())?);
        for ((name, value), default) in keywords(py, self.core.options())?.iter().zip(defaults.values()) {
            if value.ne(default)? {
                shown.push(format!("{name}={}", value.repr()?));
            }
        }
        Ok(format!("Hygiene({})", shown.join(", ")))
    }
}

fn keywords<'py>(py: Python<'py>, options: &Options) -> PyResult<Bound<'py, PyDict>> {
    let keywords = PyDict::new(py);
    keywords.set_item("reasoning", if options.reasoning == Reasoning::Split { "split" } else { "keep" })?;
    keywords.set_item("starts_in_reasoning", options.starts_in_reasoning)?;
    keywords.set_item("role_labels", &options.role_labels)?;
    keywords.set_item("max_call_bytes", options.max_call_bytes)?;
    keywords
        .set_item("dialects", options.dialects.list().iter().cloned().map(Dialect).collect::<Vec<_>>())?;
    Ok(keywords)
}

/// The clean text, and the rest of the turn. `None` if `text` is an answer with nothing to remove.
pub fn clean<'py>(
    hygiene: &core::Hygiene,
    text: &Bound<'py, PyString>,
) -> PyResult<Option<(Bound<'py, PyString>, core::Turn)>> {
    let bytes = encode(text)?;
    let work = || hygiene.clean_end(&bytes);
    let Some((kept, mut turn)) = (if is_large(&bytes) { text.py().detach(work) } else { work() }) else {
        return Ok(None);
    };
    let rest = std::mem::take(&mut turn.text);
    let clean = match (&bytes[..kept], &rest[..]) {
        ([], rest) => decode(text.py(), rest)?,
        (_, []) if text.is_exact_instance_of::<PyString>() => without_end(text, &bytes[kept..])?,
        (start, rest) => decode(text.py(), &[start, rest].concat())?,
    };
    Ok(Some((clean, turn)))
}

pub fn read_labels(labels: &Bound<PyAny>) -> PyResult<Vec<String>> {
    let wrong_type = || PyTypeError::new_err("role_labels must be a list of strings");
    let items =
        labels.try_iter().ok().filter(|_| !labels.is_instance_of::<PyString>()).ok_or_else(wrong_type)?;
    let read = |label: PyResult<Bound<PyAny>>| {
        let label: String = label?.extract().map_err(|_| wrong_type())?;
        let label = label.trim_ascii();
        if label.is_empty() || label.len() > LONGEST_LABEL || label.contains('\n') {
            return Err(PyValueError::new_err(format!(
                "role_labels must each be one line of 1 to {LONGEST_LABEL} bytes"
            )));
        }
        Ok(label.to_owned())
    };
    items.map(read).collect()
}
