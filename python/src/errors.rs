//! The engine's errors as Python's exceptions, with the engine's messages.

use maskmul::Error;
use pyo3::PyErr;
use pyo3::exceptions::{PyIndexError, PyKeyError, PyMemoryError, PyRuntimeError, PyValueError};

pyo3::create_exception!(maskmul._native, RepeatedPosition, PyValueError, "Two entries are at one position.");

pub(crate) fn exception(error: Error) -> PyErr {
    let message = error.to_string();
    match error {
        Error::OutOfRange { .. } | Error::IndexOutOfRange { .. } => PyIndexError::new_err(message),
        Error::UnknownVertex { .. } => PyKeyError::new_err(message),
        Error::RepeatedPosition { .. } => RepeatedPosition::new_err(message),
        Error::OutOfMemory { .. } => PyMemoryError::new_err(message),
        Error::Io { cause, .. } => std::io::Error::new(cause.kind(), message).into(),
        Error::NoGpu(_)
        | Error::NoSuchGpu { .. }
        | Error::OnAnotherGpu { .. }
        | Error::Gpu { .. }
        | Error::Compile { .. } => PyRuntimeError::new_err(message),
        _ => PyValueError::new_err(message),
    }
}

pub(crate) trait OrRaise<T> {
    fn or_raise(self) -> pyo3::PyResult<T>;
}

impl<T> OrRaise<T> for maskmul::Result<T> {
    fn or_raise(self) -> pyo3::PyResult<T> {
        self.map_err(exception)
    }
}
