//! Prints the burble to standard error.

use std::fmt::Debug;

use tracing::field::Field;
use tracing_subscriber::Layer;
use tracing_subscriber::filter::filter_fn;
use tracing_subscriber::fmt::format::{Writer, debug_fn};
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::registry::LookupSpan;

use super::TARGET;

/// Prints the burble and this crate's warnings to standard error from now on. Returns `false`, and does
/// nothing, if the program has already set a global `tracing` subscriber.
pub fn enable() -> bool {
    tracing::subscriber::set_global_default(tracing_subscriber::registry().with(printer())).is_ok()
}

/// The layer that [`enable`] installs, for use beside others.
pub fn printer<S: tracing::Subscriber + for<'a> LookupSpan<'a>>() -> impl Layer<S> {
    let is_printed = |about: &tracing::Metadata<'_>| {
        let is_ours = about.target() == TARGET || about.target().starts_with(env!("CARGO_CRATE_NAME"));
        is_ours && about.is_event() && *about.level() <= tracing::Level::INFO
    };
    // The other fields say the same again, for programs.
    let message_only = debug_fn(|writer: &mut Writer<'_>, field: &Field, value: &dyn Debug| match field.name() {
        "message" => write!(writer, "{value:?}"),
        _ => Ok(()),
    });
    let lines = tracing_subscriber::fmt::layer().without_time().with_level(false).with_target(false);
    lines.fmt_fields(message_only).with_writer(std::io::stderr).with_filter(filter_fn(is_printed))
}
