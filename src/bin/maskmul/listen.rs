//! Where warnings, the burble and the timeline go.

use std::io::Write;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use maskmul::{Result, burble, io};
use tracing::Level;
use tracing_chrome::{ChromeLayerBuilder, EventOrSpan, FlushGuard};
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::fmt::{FormattedFields, format::DefaultFields};
use tracing_subscriber::prelude::*;

use crate::args::Options;

#[derive(Clone, Default)]
struct SharedText(Arc<Mutex<Vec<u8>>>);

impl Write for SharedText {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

/// A timeline being recorded. It stays in memory until it is saved, so a command that fails writes nothing.
pub struct Timeline<'a> {
    path: &'a Path,
    text: SharedText,
    recorder: FlushGuard,
}

impl Timeline<'_> {
    pub fn save(self) -> Result<()> {
        drop(self.recorder);
        let text = self.text.0.lock().unwrap_or_else(PoisonError::into_inner);
        io::write_atomically(self.path, |file| file.write_all(&text))
    }
}

/// Sends warnings, and the burble if it was asked for, to standard error. A process that is not the one that `leads`
/// gives only warnings, and none of those about files, which all processes have.
pub fn listen(options: &Options, leads: bool) -> Option<Timeline<'_>> {
    let recording = options.trace.as_deref().filter(|_| leads).map(|path| {
        let text = SharedText::default();
        let builder = ChromeLayerBuilder::new().writer(text.clone()).name_fn(Box::new(step_name));
        let (layer, recorder) = builder.include_locations(false).build();
        // The layer that prints nothing keeps each span's fields for `step_name`.
        let layers = tracing_subscriber::fmt::layer().with_writer(std::io::sink).and_then(layer);
        (layers.with_filter(Targets::new().with_target(burble::TARGET, Level::INFO)), Timeline { path, text, recorder })
    });
    let (layers, timeline) = recording.unzip();
    let level = if options.burble && leads { LevelFilter::INFO } else { LevelFilter::WARN };
    let level =
        Targets::new().with_default(level).with_target("maskmul::io", if leads { level } else { LevelFilter::OFF });
    tracing_subscriber::registry().with(burble::printer().with_filter(level)).with(layers).init();
    timeline
}

/// A timeline shows a span by its step, and an event by its message.
fn step_name<S>(item: &EventOrSpan<'_, '_, S>) -> String
where
    S: tracing::Subscriber + for<'a> tracing_subscriber::registry::LookupSpan<'a> + Send + Sync,
{
    match item {
        EventOrSpan::Span(span) => span
            .extensions()
            .get::<FormattedFields<DefaultFields>>()
            .map_or_else(|| span.name().into(), |fields| fields.to_string()),
        EventOrSpan::Event(event) => {
            let mut message = String::new();
            event.record(&mut |_: &tracing::field::Field, value: &dyn std::fmt::Debug| message = format!("{value:?}"));
            message.trim().into()
        }
    }
}
