//! Tool lists from Python objects. The core reads definitions as JSON, so they are written out as that.

use llm_hygiene_core::{Tool, Tools, push_json_string};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyBytes, PyDict, PyInt, PyList, PyMapping, PyString};

use crate::json::{self, Rules};

/// The type of `ANY_TOOL`, which accepts any name behind a marker.
#[pyclass(module = "llm_hygiene._native", frozen)]
pub struct AnyTool;

#[pymethods]
#[allow(clippy::unused_self)]
impl AnyTool {
    fn __repr__(&self) -> &'static str {
        "ANY_TOOL"
    }

    fn __reduce__(&self) -> &'static str {
        "ANY_TOOL"
    }
}

pub fn read(tools: Option<&Bound<PyAny>>) -> PyResult<Tools> {
    let Some(tools) = tools else { return Ok(Tools::default()) };
    if tools.is_instance_of::<AnyTool>() {
        return Ok(Tools::any());
    }
    // A pydantic model, such as one tool of an SDK, iterates over its fields.
    let is_single = tools.is_instance_of::<PyString>()
        || tools.is_instance_of::<PyBytes>()
        || tools.is_instance_of::<PyDict>()
        || !tools.is_instance_of::<PyList>()
            && tools.hasattr("model_fields_set")?
            && !tools.hasattr("root")?;
    let Some(items) = tools.try_iter().ok().filter(|_| !is_single) else {
        let found = tools.get_type().name()?;
        return Err(PyTypeError::new_err(format!(
            "tools must be a list of names or definitions, not {found}"
        )));
    };
    let (mut json, mut ranges) = (Vec::with_capacity(1024), Vec::new());
    for (index, item) in items.enumerate() {
        let item = item?;
        if item.is_none() || item.is_instance_of::<PyInt>() || item.is_instance_of::<PyList>() {
            return Err(wrong_type(&item, index));
        }
        let start = json.len();
        json::write(&mut json, &item, &Definition(index), 0)?;
        ranges.push(start..json.len());
    }
    let tools = Tools::from_json(ranges.into_iter().map(|range| &json[range]))
        .map_err(|error| PyValueError::new_err(error.to_string()))?;
    // A Python call has no namespace, so its name alone must tell the tool.
    let is_told_by_name = |tool: &&Tool| {
        tool.namespace().is_none()
            || tools
                .get(None, tool.name().as_bytes())
                .is_some_and(|only| only.namespace() == tool.namespace())
    };
    if tools.declared().iter().all(|tool| is_told_by_name(&tool)) {
        return Ok(tools);
    }
    Ok(tools.declared().iter().filter(is_told_by_name).cloned().collect())
}

/// What [`read`] turns into `tools` again.
pub fn to_python<'py>(py: Python<'py>, tools: &Tools) -> PyResult<Bound<'py, PyAny>> {
    if tools.is_any() {
        return py.import("llm_hygiene._native")?.getattr("ANY_TOOL");
    }
    let (loads, list) = (py.import("json")?.getattr("loads")?, PyList::empty(py));
    for tool in tools.declared() {
        let definition = PyDict::new(py);
        definition.set_item("name", tool.name())?;
        definition.set_item("parameters", loads.call1((tool.schema_text().unwrap_or("null"),))?)?;
        definition.set_item("strict", tool.is_strict())?;
        match tool.namespace() {
            None => list.append(definition)?,
            Some(name) => {
                let namespace = [("type", "namespace"), ("name", name)].into_py_dict(py)?;
                namespace.set_item("tools", [definition])?;
                list.append(namespace)?;
            }
        }
    }
    Ok(list.into_any())
}

/// The entry of a tool list at this index.
struct Definition(usize);

impl<'py> Rules<'py> for Definition {
    const MAX_DEPTH: usize = 120;

    fn subject(&self) -> String {
        format!("tools[{}]", self.0)
    }

    fn convert(&self, value: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        if let Ok(mapping) = value.cast::<PyMapping>() {
            let dict = PyDict::new(value.py());
            dict.update(mapping)?;
            Ok(dict.into_any())
        } else if value.get_type().hasattr("tool_call_schema")? {
            // A LangChain tool. Its library is loaded, and knows what a model is shown of it.
            let conversions = value.py().import("langchain_core.utils.function_calling")?;
            conversions.call_method1("convert_to_openai_tool", (value,))
        } else if value.hasattr("model_dump")? {
            // The MCP, Gemini and OpenAI SDKs hold definitions as pydantic models.
            value.call_method0("model_dump")
        } else {
            Err(wrong_type(value, self.0))
        }
    }

    fn write_with_lone_surrogate(json: &mut Vec<u8>, text: &Bound<PyString>) -> PyResult<()> {
        push_json_string(json, text.to_string_lossy().as_bytes());
        Ok(())
    }
}

fn wrong_type(value: &Bound<PyAny>, index: usize) -> PyErr {
    let found = value.get_type().name().map(|name| name.to_string()).unwrap_or_default();
    PyTypeError::new_err(format!("tools[{index}] must be a name or a JSON definition, but holds {found}"))
}
