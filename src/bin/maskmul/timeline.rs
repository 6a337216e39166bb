//! Records the burble in Chrome's trace event format, which ui.perfetto.dev shows as a timeline.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use maskmul::{Result, io};
use serde::Serialize;
use tracing::field::{Field, Visit};
use tracing::span::{Attributes, Id};
use tracing::{Event, Subscriber};
use tracing_subscriber::layer::{Context, Layer};
use tracing_subscriber::registry::LookupSpan;

/// A timeline being recorded. It stays in memory until it is saved, so a command that fails writes nothing. Clones share
/// their events.
#[derive(Clone)]
pub struct Timeline {
    path: PathBuf,
    start: Instant,
    events: Arc<Mutex<Vec<TraceEvent>>>,
}

/// The format sets the names of these fields.
#[derive(Serialize)]
struct TraceEvent {
    ph: Phase,
    name: String,
    /// Microseconds since the start.
    ts: f64,
    pid: u32,
    tid: usize,
}

#[derive(Serialize)]
enum Phase {
    #[serde(rename = "B")]
    Begin,
    #[serde(rename = "E")]
    End,
    #[serde(rename = "i")]
    Instant,
}

/// The text of a burble event or span.
#[derive(Default)]
struct Message(String);

impl Visit for Message {
    fn record_str(&mut self, field: &Field, text: &str) {
        self.record_debug(field, &format_args!("{text}"));
    }

    fn record_debug(&mut self, field: &Field, text: &dyn std::fmt::Debug) {
        if field.name() == "message" {
            self.0 = format!("{text:?}");
        }
    }
}

impl Timeline {
    pub fn new(path: &Path) -> Self {
        Self { path: path.into(), start: Instant::now(), events: Arc::default() }
    }

    pub fn save(self) -> Result<()> {
        let events = std::mem::take(&mut *self.events.lock().unwrap_or_else(PoisonError::into_inner));
        io::write_atomically(&self.path, |file| Ok(serde_json::to_writer(file, &events)?))
    }

    fn push(&self, phase: Phase, message: &Message) {
        static THREADS_SEEN: AtomicUsize = AtomicUsize::new(0);
        thread_local!(static THREAD: usize = THREADS_SEEN.fetch_add(1, Relaxed));
        let event = TraceEvent {
            ph: phase,
            name: message.0.trim().into(),
            ts: self.start.elapsed().as_nanos() as f64 / 1e3,
            pid: 1,
            tid: THREAD.with(|&thread| thread),
        };
        self.events.lock().unwrap_or_else(PoisonError::into_inner).push(event);
    }

    fn push_span<S: Subscriber + for<'a> LookupSpan<'a>>(&self, phase: Phase, id: &Id, context: &Context<'_, S>) {
        if let Some(span) = context.span(id)
            && let Some(message) = span.extensions().get::<Message>()
        {
            self.push(phase, message);
        }
    }
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Timeline {
    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, context: Context<'_, S>) {
        let mut message = Message::default();
        attributes.record(&mut message);
        if let Some(span) = context.span(id) {
            span.extensions_mut().insert(message);
        }
    }

    fn on_enter(&self, id: &Id, context: Context<'_, S>) {
        self.push_span(Phase::Begin, id, &context);
    }

    fn on_exit(&self, id: &Id, context: Context<'_, S>) {
        self.push_span(Phase::End, id, &context);
    }

    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        // The spans show the same as the lines that begin an operation and list its times.
        if event.metadata().fields().field("topic").is_none() {
            return;
        }
        let mut message = Message::default();
        event.record(&mut message);
        self.push(Phase::Instant, &message);
    }
}
