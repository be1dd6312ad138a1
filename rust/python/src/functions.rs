//! The module's functions.

use std::borrow::Cow;
use std::sync::LazyLock;

use llm_hygiene_core::{self as core, Options};
use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::hygiene::{clean, read_labels};
use crate::stream::Stream;
use crate::text::encode;
use crate::tools;
use crate::turn::RescueResult;

fn sanitizer(role_labels: Option<&Bound<PyAny>>) -> PyResult<Cow<'static, core::Hygiene>> {
    static DEFAULT: LazyLock<core::Hygiene> =
        LazyLock::new(|| core::Hygiene::sanitizer(Options::default().role_labels));
    Ok(match role_labels {
        Some(labels) => Cow::Owned(core::Hygiene::sanitizer(read_labels(labels)?)),
        None => Cow::Borrowed(&DEFAULT),
    })
}

/// Removes Claude's call markup, fabricated turns and end tokens from a whole text.
#[pyfunction]
#[pyo3(signature = (text, *, role_labels=None))]
pub fn sanitize_assistant_text<'py>(
    text: &Bound<'py, PyString>,
    role_labels: Option<&Bound<PyAny>>,
) -> PyResult<Bound<'py, PyString>> {
    match clean(&*sanitizer(role_labels)?, text)? {
        Some((clean, turn)) if !turn.removed.is_empty() => Ok(clean),
        _ => Ok(text.clone()),
    }
}

/// Given all text so far, returns the prefix of the sanitized text that is safe to show.
#[pyfunction]
#[pyo3(signature = (text, *, role_labels=None))]
pub fn streaming_safe_sanitize<'py>(
    text: &Bound<'py, PyString>,
    role_labels: Option<&Bound<PyAny>>,
) -> PyResult<Bound<'py, PyString>> {
    Stream::from(sanitizer(role_labels)?.stream()).feed(text)
}

/// Starts a stream that sanitizes delta by delta.
#[pyfunction]
#[pyo3(signature = (*, role_labels=None))]
pub fn sanitize_stream(role_labels: Option<&Bound<PyAny>>) -> PyResult<Stream> {
    Ok(sanitizer(role_labels)?.stream().into())
}

/// Whether `text` starts with a call's opener, leading whitespace aside.
#[pyfunction]
pub fn starts_with_dialect_marker(text: &Bound<PyString>) -> PyResult<bool> {
    Ok(core::starts_with_dialect_marker(&encode(text)?))
}

/// Whether `text` is blank or a strict prefix of a call's opener.
#[pyfunction]
pub fn could_become_dialect_marker(text: &Bound<PyString>) -> PyResult<bool> {
    Ok(core::could_become_dialect_marker(&encode(text)?))
}

/// Whether a call's opener stands anywhere in `text`, quoted or not.
#[pyfunction]
pub fn contains_dialect_marker(text: &Bound<PyString>) -> PyResult<bool> {
    Ok(core::contains_dialect_marker(&encode(text)?))
}

/// Turns the calls written in `text` into real calls, and removes their markup.
#[pyfunction]
pub fn rescue_inline_tool_calls(
    text: &Bound<PyString>,
    tool_names: Option<&Bound<PyAny>>,
) -> PyResult<RescueResult> {
    RescueResult::new(text, clean(&core::Hygiene::rescuer(tools::read(tool_names)?), text)?)
}

/// Each dialect's name and sample, which the docs are checked against.
#[pyfunction(name = "_dialects")]
pub fn dialects() -> Vec<(&'static str, &'static str)> {
    core::dialects().collect()
}

/// The terms that are weighed around a call, for the script that fits their weights.
#[pyfunction(name = "_terms_around")]
pub fn terms_around(before: &str, after: &str) -> [Vec<String>; 2] {
    core::terms_around(before.as_bytes(), after.as_bytes())
}
