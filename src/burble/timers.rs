//! Times the steps of an operation.
//!
//! Steps may lie within each other. Each is charged only the time that no step within it has, so they add up to the
//! operation's time. A kernel is the exception: it also lists and includes its passes.

use std::time::{Duration, Instant};

use tracing::span::EnteredSpan;

use super::ledger::{OpenOperation, is_timing, operation, with_ledger};
use super::{Activity, Step, events};
use crate::Result;

/// A step under way, which ends when this is dropped. It does nothing unless this thread leads an operation.
#[derive(Default)]
#[must_use]
pub(crate) struct Timer(Option<Box<Running>>);

struct Running {
    step: Step,
    start: Instant,
    /// The seconds that the ledger had at the start.
    accounted_before: f64,
    /// True if this is a kernel, which collects the passes within it.
    has_passes: bool,
    _span: Option<EnteredSpan>,
}

impl Timer {
    #[inline]
    pub(crate) fn new(name: &'static str, activity: Activity) -> Self {
        Self(is_timing().then(|| Running::new(name, activity, true)))
    }

    /// Work on the host that is not a kernel.
    #[inline]
    pub(crate) fn host(name: &'static str) -> Self {
        Self::new(name, Activity::Host)
    }

    /// Getting or giving back some of the host's memory. Small amounts take less time than the clock does.
    #[inline]
    pub(crate) fn allocation(name: &'static str, bytes: u128) -> Self {
        const MIN_TIMED_BYTES: u128 = 64 << 10;
        if bytes < MIN_TIMED_BYTES { Self(None) } else { Self::new(name, Activity::Allocation) }
    }

    /// A step that a timeline does not show.
    pub(super) fn unseen(name: &'static str, activity: Activity) -> Self {
        Self(is_timing().then(|| Running::new(name, activity, false)))
    }

    /// A kernel. What runs on the CPU or the GPU within it is listed as its passes.
    pub(crate) fn kernel(name: &'static str, activity: Activity) -> Self {
        let mut timer = Self::new(name, activity);
        if let Some(running) = &mut timer.0 {
            let is_outermost = with_ledger(|ledger| ledger.passes.is_none()) == Some(true);
            if is_outermost {
                with_ledger(|ledger| ledger.passes = Some(Vec::new()));
                running.has_passes = true;
            }
        }
        timer
    }

    /// Choosing how and where an operation runs.
    #[inline]
    pub(crate) fn planning() -> Self {
        Self::host("plan")
    }

    /// The same step under another name, for one whose outcome decides what it was.
    pub(crate) fn renamed(mut self, name: &'static str, activity: Activity) -> Self {
        if let Some(running) = &mut self.0 {
            running.step = Step::new(name, activity);
        }
        self
    }

    /// Says how many of `unit` the step handles.
    pub(crate) fn counting(mut self, count: usize, unit: &'static str) -> Self {
        if let Some(running) = &mut self.0 {
            running.step.count = count as u64;
            running.step.unit = unit;
        }
        self
    }

    /// Says how many bytes the step reads and writes.
    pub(crate) fn moving(mut self, bytes: usize) -> Self {
        if let Some(running) = &mut self.0 {
            running.step.bytes = bytes as u64;
        }
        self
    }
}

impl Running {
    #[cold]
    fn new(name: &'static str, activity: Activity, has_span: bool) -> Box<Self> {
        Box::new(Self {
            start: Instant::now(),
            step: Step::new(name, activity),
            accounted_before: with_ledger(|ledger| ledger.accounted).unwrap_or(0.0),
            has_passes: false,
            _span: has_span.then(|| events::span(name)),
        })
    }

    #[cold]
    #[expect(clippy::boxed_local, reason = "freeing the box here keeps it out of every caller")]
    fn end(self: Box<Self>) {
        let Self { mut step, start, accounted_before, has_passes, _span: span } = *self;
        drop(span);
        with_ledger(|ledger| {
            let inner_seconds = ledger.accounted - accounted_before;
            step.seconds = (start.elapsed().as_secs_f64() - inner_seconds).max(0.0);
            if has_passes {
                step.passes = ledger.passes.take().unwrap_or_default();
            }
            ledger.add(step);
        });
    }
}

impl Drop for Timer {
    #[inline]
    fn drop(&mut self) {
        if let Some(running) = self.0.take() {
            running.end();
        }
    }
}

/// Runs a pass on the CPU, and reports it as handling `count` of `unit`.
pub(crate) fn timed<Out>(name: &'static str, count: usize, unit: &'static str, pass: impl FnOnce() -> Out) -> Out {
    let _timer = Timer::new(name, Activity::Cpu).counting(count, unit);
    pass()
}

/// Runs a pass on the GPU, which returns the time that the device took. The rest of the host's time was spent waiting.
pub(crate) fn timed_on_gpu(
    name: &'static str,
    count: usize,
    unit: &'static str,
    pass: impl FnOnce() -> Result<Duration>,
) -> Result<()> {
    let _waiting = Timer::unseen("launch and wait", Activity::Waiting);
    let _span = events::span(name);
    let start = Instant::now();
    let seconds = pass()?.min(start.elapsed()).as_secs_f64();
    with_ledger(|ledger| ledger.add(Step { seconds, count: count as u64, unit, ..Step::new(name, Activity::Gpu) }));
    Ok(())
}

/// Reports some work on the host as an operation of its own, so that its time has a name in the table.
///
/// Operations that `work` calls become part of it: their steps are listed, but not their decisions.
pub fn host_operation<Out>(name: &'static str, work: impl FnOnce() -> Out) -> Out {
    let _operation = on_host(name);
    work()
}

/// A [`host_operation`] under way, which ends when this is dropped.
#[must_use]
pub(crate) struct HostOperation {
    was_quiet: bool,
    // Fields are dropped in this order, and the step must end before its operation.
    _timer: Timer,
    _operation: Option<OpenOperation>,
}

/// Begins a [`host_operation`], unless nobody listens. Within another operation, it is a step of that.
pub(crate) fn on_host(name: &'static str) -> Option<HostOperation> {
    let operation = operation(name);
    let was_quiet = with_ledger(|ledger| std::mem::replace(&mut ledger.is_quiet, true))?;
    let timer = Timer::host(if operation.is_some() { "host work" } else { name });
    Some(HostOperation { was_quiet, _timer: timer, _operation: operation })
}

impl Drop for HostOperation {
    fn drop(&mut self) {
        with_ledger(|ledger| ledger.is_quiet = self.was_quiet);
    }
}
