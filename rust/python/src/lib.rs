//! The Python binding: it converts arguments and results, nothing more.

#[pyo3::pymodule]
mod _native {}
