//! The `maskmul` command.

mod args;
mod files;
mod graph;
mod listen;
mod machine;
mod product;
mod report;
mod spy;
mod table;

use std::io::Write;
use std::process::ExitCode;

use args::{Args, Command, Options};
use clap::Parser;
use maskmul::{Error, Result};
use report::Report;

fn main() -> ExitCode {
    let Args { command, options } = Args::parse();
    let timeline = listen::listen(&options);
    let printed = run(command, &options).and_then(|report| {
        timeline.map(listen::Timeline::save).transpose()?;
        report.print(options.json)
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
    options.trace.as_ref().map(maskmul::io::check_writable).transpose()?;
    if let Some(threads) = options.threads {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.into()).build_global();
        pool.map_err(|cause| Error::Invalid(format!("{threads} threads cannot be started: {cause}")))?;
    }
    match command {
        Command::Mxm(product) => product::mxm(&product, options),
        Command::Graph(command) => graph::run(&command, options),
        Command::Info { file, spy } => files::info(&file, spy.as_deref(), options),
        Command::Convert { input, output, r#type } => files::convert(&input, &output, r#type, options),
        Command::Generate { workload, output, seed, oriented } => {
            files::generate(workload.seed(seed), oriented, &output)
        }
        Command::Devices => machine::devices(options),
        Command::Cache { action } => machine::cache(action, options),
    }
}
