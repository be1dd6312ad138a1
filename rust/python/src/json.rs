//! Python objects as JSON, several times faster than `json.dumps` on the small dicts of a stream.

use llm_hygiene_core::push_json_string;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};

/// What differs between the kinds of value that are written.
pub trait Rules<'py> {
    /// Also what stops a dict that contains itself.
    const MAX_DEPTH: usize;

    /// How an error names the value.
    fn subject(&self) -> String;

    /// Turns an object that JSON lacks into one that it has.
    fn convert(&self, value: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>>;

    fn write_with_lone_surrogate(json: &mut Vec<u8>, text: &Bound<PyString>) -> PyResult<()>;
}

/// A request, response or event, with the Python function that converts for it.
struct Message<'a, 'py>(&'a Bound<'py, PyAny>);

impl<'py> Rules<'py> for Message<'_, 'py> {
    const MAX_DEPTH: usize = 500;

    fn subject(&self) -> String {
        "a value".into()
    }

    fn convert(&self, value: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        self.0.call1((value,))
    }

    fn write_with_lone_surrogate(json: &mut Vec<u8>, text: &Bound<PyString>) -> PyResult<()> {
        json.extend(text.py().import("json")?.call_method1("dumps", (text,))?.extract::<String>()?.bytes());
        Ok(())
    }
}

/// `value` as JSON, followed by `end`.
#[pyfunction]
pub fn dump_json<'py>(
    value: &Bound<'py, PyAny>,
    convert: &Bound<'py, PyAny>,
    end: &[u8],
) -> PyResult<Bound<'py, PyBytes>> {
    let mut json = Vec::with_capacity(512);
    write(&mut json, value, &Message(convert), 0)?;
    json.extend_from_slice(end);
    Ok(PyBytes::new(value.py(), &json))
}

pub fn write<'py, R: Rules<'py>>(
    json: &mut Vec<u8>,
    value: &Bound<'py, PyAny>,
    rules: &R,
    depth: usize,
) -> PyResult<()> {
    if depth > R::MAX_DEPTH {
        return Err(PyValueError::new_err(format!(
            "{} nests deeper than {} levels",
            rules.subject(),
            R::MAX_DEPTH
        )));
    }
    if let Ok(text) = value.cast::<PyString>() {
        write_string::<R>(json, text)?;
    } else if value.is_none() {
        json.extend(b"null");
    } else if let Ok(dict) = value.cast::<PyDict>() {
        json.push(b'{');
        for (key, value) in dict {
            write_string::<R>(json, &key.cast_into::<PyString>().or_else(|other| other.into_inner().str())?)?;
            json.push(b':');
            write(json, &value, rules, depth + 1)?;
            json.push(b',');
        }
        close(json, b'}');
    } else if let Ok(flag) = value.cast::<PyBool>() {
        json.extend(if flag.is_true() { "true" } else { "false" }.bytes());
    } else if value.is_instance_of::<PyInt>() {
        write_integer(json, value)?;
    } else if value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>() {
        json.push(b'[');
        for item in value.try_iter()? {
            write(json, &item?, rules, depth + 1)?;
            json.push(b',');
        }
        close(json, b']');
    } else if let Ok(float) = value.cast::<PyFloat>() {
        json.extend(format!("{:?}", float.value()).replace("inf", "Infinity").bytes());
    } else {
        write(json, &rules.convert(value)?, rules, depth + 1)?;
    }
    Ok(())
}

fn write_string<'py, R: Rules<'py>>(json: &mut Vec<u8>, text: &Bound<PyString>) -> PyResult<()> {
    match text.to_str() {
        Ok(text) => push_json_string(json, text.as_bytes()),
        Err(_) => R::write_with_lone_surrogate(json, text)?,
    }
    Ok(())
}

fn write_integer(json: &mut Vec<u8>, integer: &Bound<PyAny>) -> PyResult<()> {
    match integer.extract::<i64>() {
        Ok(small) => json.extend_from_slice(itoa::Buffer::new().format(small).as_bytes()),
        // `str` refuses an `int` of more than 4,300 digits.
        Err(_) => json
            .extend(integer.py().import("decimal")?.call_method1("Decimal", (integer,))?.to_string().bytes()),
    }
    Ok(())
}

fn close(json: &mut Vec<u8>, bracket: u8) {
    json.pop_if(|last| *last == b',');
    json.push(bracket);
}
