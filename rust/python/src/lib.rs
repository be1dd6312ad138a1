//! The Python binding: it converts arguments and results. Only `injection` does more: it loops over Python's own
//! message objects.

mod dialect;
mod functions;
mod hygiene;
mod injection;
mod json;
mod shim;
mod stream;
mod text;
mod tools;
mod turn;
mod wire;

use pyo3::prelude::*;

/// The floor under any method's cost, for the benchmarks.
#[pyclass(name = "_Baseline", module = "llm_hygiene._native", frozen)]
struct Baseline;

#[pymethods]
impl Baseline {
    #[new]
    fn new() -> Self {
        Self
    }

    #[allow(clippy::unused_self)]
    fn noop(&self) {}
}

#[pymodule]
mod _native {
    use pyo3::prelude::*;

    #[pymodule_export]
    use super::{
        Baseline,
        dialect::Dialect,
        functions::{
            contains_dialect_marker, could_become_dialect_marker, dialects, rescue_inline_tool_calls,
            sanitize_assistant_text, sanitize_stream, starts_with_dialect_marker, streaming_safe_sanitize,
            terms_around,
        },
        hygiene::Hygiene,
        injection::{
            align, fingerprints,
            messages::{
                are_rows, last_volatile, marked_messages, share_row, unusual_messages, with_row, with_rows,
            },
        },
        json::dump_json,
        shim::add_wire_feed,
        stream::{Pending, Stream},
        turn::{RescueResult, RescuedToolCall, Turn},
        wire::{WireFilter, WireRequest, WireSettings, error_body, model_of, with_calls, with_model},
    };

    #[pymodule_init]
    fn init(module: &Bound<PyModule>) -> PyResult<()> {
        super::shim::install(module.py())?;
        module.add("__version__", env!("CARGO_PKG_VERSION"))?;
        module.add("ANY_TOOL", super::tools::AnyTool)
    }
}
