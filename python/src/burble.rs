//! Passes the burble and the engine's warnings to `logging`.
//!
//! The engine's threads only queue their lines. A thread that holds the GIL hands them on, so no worker waits for Python.

use std::fmt::Debug;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use tracing::subscriber::Interest;
use tracing::{Event, Level, Metadata, Subscriber, field::Field, span};

/// The levels of `logging`. The burble slows the GPU down, so it is not at `INFO`, which many programs turn on.
const DEBUG: u8 = 10;
const WARNING: u8 = 30;

static IS_ON: AtomicBool = AtomicBool::new(false);
static HAS_LINES: AtomicBool = AtomicBool::new(false);
static LINES: Mutex<Vec<(u8, String)>> = Mutex::new(Vec::new());

pub(crate) fn listen() {
    // This library has a `tracing` of its own, so it fails only if the module is initialised twice.
    let _ = tracing::subscriber::set_global_default(Listener);
}

fn logger(py: Python<'_>) -> PyResult<&Bound<'_, PyAny>> {
    static LOGGER: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let get = || PyResult::Ok(py.import("logging")?.call_method1("getLogger", ("maskmul",))?.unbind());
    Ok(LOGGER.get_or_try_init(py, get)?.bind(py))
}

/// Turns the burble on or off, as the logger's level now says.
pub(crate) fn follow_level(py: Python<'_>) -> PyResult<()> {
    let is_wanted = logger(py)?.call_method1(pyo3::intern!(py, "isEnabledFor"), (DEBUG,))?.is_truthy()?;
    IS_ON.store(is_wanted, Relaxed);
    Ok(())
}

pub(crate) fn log_queued(py: Python<'_>) -> PyResult<()> {
    if !HAS_LINES.swap(false, Relaxed) {
        return Ok(());
    }
    let lines = LINES.lock().map(|mut lines| std::mem::take(&mut *lines)).unwrap_or_default();
    for (level, line) in lines {
        logger(py)?.call_method1("log", (level, "%s", line))?;
    }
    Ok(())
}

/// It takes events and no spans.
struct Listener;

impl Subscriber for Listener {
    fn register_callsite(&self, _: &'static Metadata<'static>) -> Interest {
        Interest::sometimes()
    }

    fn enabled(&self, about: &Metadata<'_>) -> bool {
        // The lines that are folded have a lower level.
        let is_burble = about.target() == maskmul::burble::TARGET && *about.level() == Level::INFO;
        about.is_event() && (*about.level() <= Level::WARN || (is_burble && IS_ON.load(Relaxed)))
    }

    fn event(&self, event: &Event<'_>) {
        let level = if *event.metadata().level() <= Level::WARN { WARNING } else { DEBUG };
        event.record(&mut |field: &Field, value: &dyn Debug| {
            if let ("message", Ok(mut lines)) = (field.name(), LINES.lock()) {
                lines.push((level, format!("{value:?}")));
                HAS_LINES.store(true, Relaxed);
            }
        });
    }

    fn new_span(&self, _: &span::Attributes<'_>) -> span::Id {
        span::Id::from_u64(1)
    }

    fn record(&self, _: &span::Id, _: &span::Record<'_>) {}

    fn record_follows_from(&self, _: &span::Id, _: &span::Id) {}

    fn enter(&self, _: &span::Id) {}

    fn exit(&self, _: &span::Id) {}
}
