//! The `maskmul` command.

mod args;
#[cfg(feature = "mpi")]
mod distributed;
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
    #[cfg(feature = "mpi")]
    if options.distributed {
        // The world outlives the error's printing, since mpirun kills every rank as soon as one has exited.
        return match maskmul::dist::World::start() {
            Err(cause) => exit(Err(cause), true),
            Ok(world) => {
                let (job, leads) = (|| distributed::run(&command, &options, &world), world.rank() == 0);
                exit(world.together(|| carry_out(job, &options, Some(world.threads()), leads)), leads)
            }
        };
    }
    exit(carry_out(|| run(command, &options), &options, None, true), true)
}

/// Of several processes, only the one that `leads` tells of the job.
fn carry_out(
    job: impl FnOnce() -> Result<Report>,
    options: &Options,
    threads: Option<usize>,
    leads: bool,
) -> Result<()> {
    let timeline = listen::listen(options, leads);
    options.trace.as_ref().filter(|_| leads).map(maskmul::io::check_writable).transpose()?;
    if let Some(threads) = options.threads.map(usize::from).or(threads) {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build_global();
        pool.map_err(|cause| Error::Invalid(format!("{threads} threads cannot be started: {cause}")))?;
    }
    let report = job()?;
    timeline.map(listen::Timeline::save).transpose()?;
    report.print(options.json)
}

fn exit(outcome: Result<()>, leads: bool) -> ExitCode {
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    if leads {
        let _ = writeln!(std::io::stderr(), "error: {error}");
    }
    ExitCode::FAILURE
}

fn run(command: Command, options: &Options) -> Result<Report> {
    if options.distributed {
        return Err(Error::Invalid("--distributed needs MPI; install maskmul with `--features mpi`".into()));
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
