//! Keeps the printed burble short, however many operations a command runs. The table at the end covers them all.

use std::collections::HashMap;
use std::fmt::Debug;
use std::sync::{Mutex, PoisonError};

use tracing::field::Field;
use tracing::{Event, Level, Metadata};
use tracing_subscriber::layer::{Context, Filter};

/// So many calls of each operation are printed. The first pays for uploads and compiling, and the second does not.
const MAX_CALLS: u32 = 2;
/// No operation is begun after so many lines.
const LINES_TO_BEGIN: usize = 100;
/// With the table, which has at most 54 lines, this keeps a burble within 200.
const MAX_LINES: usize = 140;

/// A filter that passes the burble of the first calls of each operation, and every warning.
#[derive(Default)]
pub struct Fold(Mutex<Printed>);

#[derive(Default)]
struct Printed {
    calls: HashMap<String, u32>,
    lines: usize,
    /// True while the lines are those of a call that is folded.
    is_folding: bool,
}

impl<S> Filter<S> for Fold {
    fn enabled(&self, _: &Metadata<'_>, _: &Context<'_, S>) -> bool {
        true
    }

    fn event_enabled(&self, event: &Event<'_>, _: &Context<'_, S>) -> bool {
        if *event.metadata().level() != Level::INFO {
            return true;
        }
        let mut printed = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        event.record(&mut |field: &Field, operation: &dyn Debug| {
            if field.name() == "begins" {
                let calls = printed.calls.entry(format!("{operation:?}")).or_default();
                *calls = calls.saturating_add(1);
                printed.is_folding = *calls > MAX_CALLS || printed.lines >= LINES_TO_BEGIN;
            }
        });
        let is_printed = !printed.is_folding && printed.lines < MAX_LINES;
        printed.lines += usize::from(is_printed);
        is_printed
    }
}
