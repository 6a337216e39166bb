//! The engine, and how work runs: without the GIL, and on threads that exist even after a fork.
//!
//! A forked child has none of its parent's threads, and cannot use its GPU context. So the child makes its engines again,
//! and runs all work in a pool of its own. Python forks with the GIL held, and the locks here are taken only with it, so
//! the child never finds one locked.

use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

use maskmul::EngineBuilder;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use rayon::ThreadPool;

use crate::burble;
use crate::errors::OrRaise;

/// How many forks lie between the process that imported the module and this one.
static FORKS: AtomicU64 = AtomicU64::new(0);

#[pyfunction]
pub(crate) fn note_fork() {
    FORKS.fetch_add(1, Relaxed);
}

#[pyfunction]
pub(crate) fn add_library_folder(folder: PathBuf) {
    maskmul::add_library_folder(folder);
}

/// Something that each process makes for itself.
struct PerProcess<T>(Mutex<Option<(u64, Arc<T>)>>);

impl<T> PerProcess<T> {
    const fn new() -> Self {
        Self(Mutex::new(None))
    }

    fn get(&self, _: Python<'_>, make: impl FnOnce() -> PyResult<T>) -> PyResult<Arc<T>> {
        let forks = FORKS.load(Relaxed);
        let mut held = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, value)) = held.as_ref().filter(|(made_at, _)| *made_at == forks) {
            return Ok(value.clone());
        }
        let value = Arc::new(make()?);
        // Dropping the parent's would wait for threads that this process does not have.
        std::mem::forget(held.replace((forks, value.clone())));
        Ok(value)
    }
}

/// The threads for parallel loops. They are rayon's global pool, except in a forked child.
pub(crate) struct Threads(Option<Arc<ThreadPool>>);

impl Threads {
    pub(crate) fn of_process(py: Python<'_>) -> PyResult<Self> {
        static POOL: PerProcess<ThreadPool> = PerProcess::new();
        if FORKS.load(Relaxed) == 0 {
            return Ok(Self(None));
        }
        let start =
            || rayon::ThreadPoolBuilder::new().build().map_err(|cause| PyRuntimeError::new_err(cause.to_string()));
        Ok(Self(Some(POOL.get(py, start)?)))
    }

    pub(crate) fn run<Out: Send>(&self, work: impl FnOnce() -> Out + Send) -> Out {
        match &self.0 {
            Some(pool) => pool.install(work),
            None => work(),
        }
    }
}

/// Runs work that takes no engine.
pub(crate) fn without_gil<Out: Send>(
    py: Python<'_>,
    work: impl FnOnce() -> maskmul::Result<Out> + Send,
) -> PyResult<Out> {
    let threads = Threads::of_process(py)?;
    burble::follow_level(py)?;
    let outcome = py.detach(|| threads.run(work));
    burble::log_queued(py)?;
    outcome.or_raise()
}

#[pyclass(frozen, module = "maskmul._native")]
pub(crate) struct Engine {
    settings: EngineBuilder,
    engine: PerProcess<maskmul::Engine>,
}

impl Engine {
    pub(crate) fn get(&self, py: Python<'_>) -> PyResult<Arc<maskmul::Engine>> {
        self.engine.get(py, || self.settings.clone().build().or_raise())
    }

    pub(crate) fn run<Out: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&maskmul::Engine) -> maskmul::Result<Out> + Send,
    ) -> PyResult<Out> {
        let engine = self.get(py)?;
        without_gil(py, || work(&engine))
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        let held = self.engine.0.get_mut().unwrap_or_else(PoisonError::into_inner);
        std::mem::forget(held.take_if(|(made_at, _)| *made_at != FORKS.load(Relaxed)));
    }
}

#[pymethods]
impl Engine {
    #[new]
    fn new(
        py: Python<'_>,
        backend: &str,
        threads: Option<usize>,
        gpu: Option<usize>,
        memory_limit: Option<u64>,
    ) -> PyResult<Self> {
        let mut settings = maskmul::Engine::builder().backend(backend.parse().or_raise()?);
        if let Some(threads) = threads {
            settings = settings.threads(threads);
        }
        if let Some(gpu) = gpu {
            settings = settings.gpu(gpu);
        }
        if let Some(bytes) = memory_limit {
            settings = settings.memory_limit(bytes);
        }
        let engine = Self { settings, engine: PerProcess::new() };
        engine.get(py)?;
        Ok(engine)
    }

    fn last_backend(&self, py: Python<'_>) -> PyResult<String> {
        Ok(self.get(py)?.last_backend().to_string())
    }

    #[staticmethod]
    fn compiler_version(py: Python<'_>) -> PyResult<(i32, i32)> {
        without_gil(py, maskmul::Engine::compiler_version)
    }
}
