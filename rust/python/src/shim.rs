//! `Stream.feed` and `WireFilter.feed` as raw `METH_O` methods: the only unsafe code in the project.
//!
//! PyO3's general wrapper parses keywords and tracks the interpreter, which costs more than the engine does
//! on a plain delta. These entry points skip both, and run the same safe method.
#![allow(unsafe_code)]

use std::ffi::CStr;
use std::panic::{AssertUnwindSafe, catch_unwind};

use pyo3::exceptions::PyTypeError;
use pyo3::panic::PanicException;
use pyo3::prelude::*;
use pyo3::pyclass::boolean_struct::False;
use pyo3::types::{PyString, PyType};
use pyo3::{PyClass, PyClassGuardMut, ffi};

use crate::stream::Stream;
use crate::wire::WireFilter;

/// Adds the methods to their classes.
pub fn install(py: Python) -> PyResult<()> {
    let text =
        c"feed($self, delta, /)\n--\n\nTakes the next delta, and returns the text that is safe to show now.";
    add_feed::<Stream>(&py.get_type::<Stream>(), text)?;
    add_wire_feed(&py.get_type::<WireFilter>())
}

/// CPython's quick way to call a method holds only for the very class that has it, so a subclass wants its own.
#[pyfunction]
pub fn add_wire_feed(subclass: &Bound<PyType>) -> PyResult<()> {
    let bytes = c"feed($self, data, /)\n--\n\nTakes the next bytes of the stream, cut anywhere, and returns the bytes to send on.";
    add_feed::<WireFilter>(subclass, bytes)
}

trait Feed: PyClass<Frozen = False> {
    fn run<'py>(this: Borrowed<'_, 'py, Self>, input: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>>;
}

impl Feed for Stream {
    #[inline]
    fn run<'py>(this: Borrowed<'_, 'py, Self>, delta: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        // Unlike a `PyRefMut`, this counts no reference.
        let mut this = PyClassGuardMut::try_from(&*this)?;
        Ok(this.feed(delta.cast_exact::<PyString>().or_else(|_| delta.cast())?)?.into_any())
    }
}

impl Feed for WireFilter {
    #[inline]
    fn run<'py>(this: Borrowed<'_, 'py, Self>, data: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        Ok(Self::feed(this.try_borrow_mut()?, data)?.into_any())
    }
}

fn add_feed<T: Feed>(class: &Bound<PyType>, doc: &'static CStr) -> PyResult<()> {
    if !class.is_subclass_of::<T>()? {
        return Err(PyTypeError::new_err("this class cannot have that feed method"));
    }
    let definition = Box::leak(Box::new(ffi::PyMethodDef {
        ml_name: c"feed".as_ptr(),
        ml_meth: ffi::PyMethodDefPointer { PyCFunction: feed::<T> },
        ml_flags: ffi::METH_O,
        ml_doc: doc.as_ptr(),
    }));
    let py = class.py();
    // SAFETY: the class is a live type object, the definition is never freed, and the result is a new reference.
    let method =
        unsafe { Bound::from_owned_ptr_or_err(py, ffi::PyDescr_NewMethod(class.as_type_ptr(), definition)) }?;
    class.setattr("feed", method)
}

/// # Safety
///
/// Only for the method descriptor to call: it does so attached to the interpreter, with borrowed references,
/// after checking that `this` is a `T`.
unsafe extern "C" fn feed<T: Feed>(
    this: *mut ffi::PyObject,
    input: *mut ffi::PyObject,
) -> *mut ffi::PyObject {
    // SAFETY: the preconditions above.
    let (py, this, input) = unsafe {
        let py = Python::assume_attached();
        (py, Borrowed::from_ptr(py, this).cast_unchecked::<T>(), Borrowed::from_ptr(py, input))
    };
    let run = || Ok(T::run(this, &input)?.into_ptr());
    let result =
        catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(|_| Err(PanicException::new_err("feed panicked")));
    result.unwrap_or_else(|error: PyErr| {
        error.restore(py);
        std::ptr::null_mut()
    })
}
