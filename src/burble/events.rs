//! The burble as `tracing` events and spans. Each event is one line, and its fields repeat for programs what it says.

use std::fmt::Write;

use tracing::span::EnteredSpan;
use tracing::{Level, debug, info};

use super::table::{OUTSIDE_PASSES, UNEXPLAINED};
use super::{Operation, Step, TARGET};

pub(super) fn has_listener() -> bool {
    tracing::event_enabled!(target: TARGET, Level::INFO) || tracing::span_enabled!(target: TARGET, Level::INFO)
}

/// Opens a span, which lasts until it is dropped. Its `message` field names it on a timeline.
pub(super) fn span(name: &'static str) -> EnteredSpan {
    tracing::info_span!(target: TARGET, "step", message = name).entered()
}

pub(super) fn begin(operation: &'static str) {
    info!(target: TARGET, begins = operation, "{operation}");
}

/// A decision that is folded is for timelines only, so it has a lower level.
pub(super) fn decision(topic: &'static str, value: &str, sentence: &str, is_folded: bool) {
    for line in sentence.lines() {
        if is_folded {
            debug!(target: TARGET, topic, value, "  {line}");
        } else {
            info!(target: TARGET, topic, value, "  {line}");
        }
    }
}

/// Lists the steps of one call of an operation, and then its time.
pub(super) fn end(operation: &Operation, folded_decisions: u64) {
    if !tracing::event_enabled!(target: TARGET, Level::INFO) {
        return;
    }
    if folded_decisions > 0 {
        info!(target: TARGET, folded_decisions, "  {folded_decisions} more lines like these are folded");
    }
    for step in &operation.steps {
        time_of(step, None);
        for pass in &step.passes {
            time_of(pass, Some(step.name));
        }
        if !step.passes.is_empty() {
            info!(target: TARGET, "  {}    {OUTSIDE_PASSES}", milliseconds(step.seconds_outside_passes()));
        }
    }
    let Operation { name, seconds, .. } = *operation;
    let unexplained = operation.unexplained_seconds();
    info!(target: TARGET, unexplained, "  {}  {UNEXPLAINED}", milliseconds(unexplained));
    info!(target: TARGET, ends = name, seconds, "  {}  in all", milliseconds(seconds));
}

/// The line of a step, or of a pass of `kernel`.
fn time_of(step: &Step, kernel: Option<&'static str>) {
    let Step { name, activity, calls, seconds, count, unit, bytes, .. } = *step;
    let mut line = match kernel {
        Some(_) => format!("{}    {name}", milliseconds(seconds)),
        None => format!("{}  {name} ({activity})", milliseconds(seconds)),
    };
    if calls > 1 {
        let _ = write!(line, ", {calls} times");
    }
    if count > 0 {
        let _ = write!(line, ", {count} {unit}");
    }
    if let Some(rate) = step.bytes_per_second() {
        let _ = write!(line, ", {:.2} GB/s", rate / 1e9);
    }
    info!(target: TARGET, step = name, kernel, %activity, calls, seconds, count, unit, bytes, "  {line}");
}

fn milliseconds(seconds: f64) -> String {
    format!("{:>9.3} ms", seconds * 1e3)
}
