//! Runs a long algorithm so that Ctrl-C stops it.
//!
//! Python handles signals only on its main thread, and only when asked. So the algorithm runs on a thread of its own,
//! while the caller waits and asks. After an interrupt the caller raises at once, and the algorithm unwinds from its next
//! report of progress.

use std::panic::resume_unwind;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use pyo3::prelude::*;

use crate::burble;
use crate::engine::{Engine, Threads};
use crate::errors::OrRaise;

/// An algorithm on fewer entries than this is over before a key can be pressed, so it gets no thread.
const MIN_ENTRIES: u64 = 2048;
const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// Tells an algorithm that nobody waits for it any more.
#[derive(Clone, Default)]
pub(crate) struct Interrupt(Arc<AtomicBool>);

impl Interrupt {
    /// Call it on each report of progress. This way of unwinding prints nothing.
    pub(crate) fn unwind_if_set(&self) {
        if self.0.load(Relaxed) {
            resume_unwind(Box::new("interrupted"));
        }
    }
}

impl Engine {
    /// `entries` is the size of the algorithm's input.
    pub(crate) fn run_interruptibly<Out: Send + 'static>(
        &self,
        py: Python<'_>,
        entries: u64,
        work: impl FnOnce(&maskmul::Engine, Interrupt) -> maskmul::Result<Out> + Send + 'static,
    ) -> PyResult<Out> {
        let interrupt = Interrupt::default();
        if entries < MIN_ENTRIES {
            return self.run(py, |engine| work(engine, interrupt));
        }
        let engine = self.get(py)?;
        let threads = Threads::of_process(py)?;
        burble::follow_level(py)?;
        let (sender, mut receiver) = mpsc::channel();
        let theirs = interrupt.clone();
        let worker = std::thread::Builder::new().spawn(move || {
            let _ = sender.send(threads.run(|| work(&engine, theirs)));
        })?;

        loop {
            let waiting = &mut receiver;
            let received = py.detach(move || waiting.recv_timeout(POLL_INTERVAL));
            burble::log_queued(py)
                .and_then(|()| py.check_signals())
                .inspect_err(|_| interrupt.0.store(true, Relaxed))?;
            match received {
                Ok(outcome) => return outcome.or_raise(),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => resume_unwind(worker.join().expect_err("it sent nothing")),
            }
        }
    }
}
