//! The `maskmul` command.

mod args;
mod compute;
mod files;
mod machine;
mod report;

use std::io::Write;
use std::process::ExitCode;

use args::{Args, Command, Options};
use clap::Parser;
use maskmul::{Error, Result, burble};
use report::Report;
use tracing::Level;
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

fn main() -> ExitCode {
    let Args { command, options } = Args::parse();
    let printed = listen(&options).and_then(|_timeline| run(command, &options)).and_then(|report| {
        match writeln!(std::io::stdout(), "{}", if options.json { report.to_json() } else { report.to_text() }) {
            Err(cause) if cause.kind() != std::io::ErrorKind::BrokenPipe => {
                Err(Error::Io { path: "standard output".into(), cause })
            }
            _ => Ok(()),
        }
    });
    match printed {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            let _ = writeln!(std::io::stderr(), "error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(command: Command, options: &Options) -> Result<Report> {
    if let Some(threads) = options.threads {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.into()).build_global();
        pool.map_err(|cause| Error::Invalid(format!("{threads} threads cannot be started: {cause}")))?;
    }
    match command {
        Command::Mxm(product) => compute::mxm(&product, options),
        Command::Triangles { graph } => compute::triangles(&graph, options),
        Command::Info { file } => files::info(&file),
        Command::Convert { input, output, r#type } => files::convert(&input, &output, r#type),
        Command::Generate { workload, output, seed, oriented } => {
            files::generate(workload.seed(seed), oriented, &output)
        }
        Command::Devices => machine::devices(options),
        Command::Cache { action } => machine::cache(action, options),
    }
}

/// Sends warnings, and the burble if it was asked for, to standard error. The timeline is complete when dropped.
fn listen(options: &Options) -> Result<Option<tracing_chrome::FlushGuard>> {
    let file = options
        .trace
        .as_ref()
        .map(|path| std::fs::File::create(path).map_err(|cause| Error::Io { path: path.clone(), cause }));
    let timeline = file.transpose()?.map(|file| {
        tracing_chrome::ChromeLayerBuilder::new()
            .writer(file)
            .name_fn(Box::new(step_name))
            .include_locations(false)
            .build()
    });
    let (layer, guard) = timeline.unzip();
    let layer = layer.map(|layer| tracing_subscriber::fmt::layer().with_writer(std::io::sink).and_then(layer));
    let level = if options.burble { LevelFilter::INFO } else { LevelFilter::WARN };
    let steps = Targets::new().with_target(burble::TARGET, Level::INFO);
    tracing_subscriber::registry()
        .with(burble::printer().with_filter(level))
        .with(layer.map(|layer| layer.with_filter(steps)))
        .init();
    Ok(guard)
}

/// A timeline shows a span by its step, and an event by its message.
fn step_name<S>(item: &tracing_chrome::EventOrSpan<'_, '_, S>) -> String
where
    S: tracing::Subscriber + for<'a> tracing_subscriber::registry::LookupSpan<'a> + Send + Sync,
{
    use tracing_subscriber::fmt::{FormattedFields, format::DefaultFields};
    match item {
        tracing_chrome::EventOrSpan::Span(span) => span
            .extensions()
            .get::<FormattedFields<DefaultFields>>()
            .map_or_else(|| span.name().into(), |fields| fields.to_string()),
        tracing_chrome::EventOrSpan::Event(event) => {
            let mut message = String::new();
            event.record(&mut |_: &tracing::field::Field, value: &dyn std::fmt::Debug| message = format!("{value:?}"));
            message.trim().into()
        }
    }
}
