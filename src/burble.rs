//! The burble: a running account of what each operation decided and how long its steps took.
//!
//! It is a stream of [`tracing`] events and spans with the target `burble`, at level `INFO`. Call [`enable`] to
//! print it, or collect it with a subscriber of your own. While nobody listens it costs one load and a branch.
//! While somebody does, GPU kernels run one at a time, so that each can be timed.

use std::fmt::{self, Display};
use std::time::{Duration, Instant};

#[cfg(feature = "subscriber")]
use tracing_subscriber::{Layer, layer::SubscriberExt, registry::LookupSpan};

/// The `tracing` target of every burble event and span.
pub const TARGET: &str = "burble";

/// Prints the burble and this crate's warnings to standard error from now on. Returns `false`, and does
/// nothing, if the program has already set a global `tracing` subscriber.
#[cfg(feature = "subscriber")]
pub fn enable() -> bool {
    tracing::subscriber::set_global_default(tracing_subscriber::registry().with(printer())).is_ok()
}

/// The layer that [`enable`] installs, for use beside others.
#[cfg(feature = "subscriber")]
pub fn printer<S: tracing::Subscriber + for<'a> LookupSpan<'a>>() -> impl Layer<S> {
    let ours = |about: &tracing::Metadata<'_>| {
        about.is_event() && (about.target() == TARGET || about.target().starts_with(env!("CARGO_CRATE_NAME")))
    };
    let lines = tracing_subscriber::fmt::layer().without_time().with_level(false).with_target(false);
    lines.with_writer(std::io::stderr).with_filter(tracing_subscriber::filter::filter_fn(ours))
}

pub(crate) fn is_on() -> bool {
    tracing::event_enabled!(target: TARGET, tracing::Level::INFO)
        || tracing::span_enabled!(target: TARGET, tracing::Level::INFO)
}

macro_rules! say {
    ($($message:tt)+) => { tracing::info!(target: $crate::burble::TARGET, $($message)+) };
}

/// Opens a span, which lasts until the guard is dropped. Its `message` field names it on a timeline.
macro_rules! span {
    ($step:expr) => {
        tracing::info_span!(target: $crate::burble::TARGET, "step", message = $step).entered()
    };
}
pub(crate) use {say, span};

/// Runs a step on the host, and reports it as handling `count` of `unit`.
pub(crate) fn timed<Out>(name: &'static str, count: usize, unit: &'static str, step: impl FnOnce() -> Out) -> Out {
    if !is_on() {
        return step();
    }
    let (_span, start) = (span!(name), Instant::now());
    let out = step();
    say!("  {name}: {}", Rate::new(count, unit, start.elapsed()));
    out
}

/// Prints a count, the time it took, and their ratio.
pub(crate) struct Rate {
    count: usize,
    unit: &'static str,
    time: Duration,
}

impl Rate {
    pub(crate) fn new(count: usize, unit: &'static str, time: Duration) -> Self {
        Self { count, unit, time }
    }
}

impl Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (seconds, Self { count, unit, .. }) = (self.time.as_secs_f64().max(1e-9), self);
        let rate = *count as f64 / seconds;
        let (scale, prefix) =
            [(1e9, 'G'), (1e6, 'M')].into_iter().find(|&(scale, _)| rate >= scale).unwrap_or((1e3, 'k'));
        write!(f, "{count} {unit}, {:.3} ms, {:.1} {prefix}/s", seconds * 1e3, rate / scale)
    }
}
