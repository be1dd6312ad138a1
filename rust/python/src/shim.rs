//! `Stream.feed` as a raw `METH_O` method: the only unsafe code in the project.
//!
//! PyO3's general wrapper parses keywords and tracks the interpreter, which costs more than the engine does
//! on a plain delta. This entry point skips both, and runs the same safe method.
#![allow(unsafe_code)]

use std::panic::{AssertUnwindSafe, catch_unwind};

use pyo3::ffi;
use pyo3::panic::PanicException;
use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::stream::Stream;

/// Adds the method to the class.
pub fn install(py: Python) -> PyResult<()> {
    let definition = Box::leak(Box::new(ffi::PyMethodDef {
        ml_name: c"feed".as_ptr(),
        ml_meth: ffi::PyMethodDefPointer { PyCFunction: feed },
        ml_flags: ffi::METH_O,
        ml_doc: c"feed($self, delta, /)\n--\n\nTakes the next delta, and returns the text that is safe to show now.".as_ptr(),
    }));
    let class = py.get_type::<Stream>();
    // SAFETY: the class is a live type object, the definition is never freed, and the result is a new reference.
    let method =
        unsafe { Bound::from_owned_ptr_or_err(py, ffi::PyDescr_NewMethod(class.as_type_ptr(), definition)) }?;
    class.setattr("feed", method)
}

/// # Safety
///
/// Only for the method descriptor to call: it does so attached to the interpreter, with borrowed references,
/// after checking that `stream` is a `Stream`.
unsafe extern "C" fn feed(stream: *mut ffi::PyObject, delta: *mut ffi::PyObject) -> *mut ffi::PyObject {
    // SAFETY: the preconditions above.
    let (py, stream, delta) = unsafe {
        let py = Python::assume_attached();
        (py, Borrowed::from_ptr(py, stream).cast_unchecked::<Stream>(), Borrowed::from_ptr(py, delta))
    };
    let run = || {
        let delta = delta.cast_exact::<PyString>().or_else(|_| delta.cast())?;
        Ok(stream.try_borrow_mut()?.feed(&delta)?.into_ptr())
    };
    let result =
        catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(|_| Err(PanicException::new_err("feed panicked")));
    result.unwrap_or_else(|error: PyErr| {
        error.restore(py);
        std::ptr::null_mut()
    })
}
