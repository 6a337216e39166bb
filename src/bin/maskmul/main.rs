//! The `maskmul` command.

mod args;
mod default_type;
#[cfg(feature = "mpi")]
mod distributed;
mod files;
mod fold;
mod graph;
mod listen;
mod machine;
mod outputs;
mod product;
mod report;
mod spy;
mod summary;
mod table;
mod timeline;
mod timing;

use std::io::{ErrorKind, Write};
use std::path::Path;
use std::process::ExitCode;

use args::{Args, Command, Options};
use clap::Parser;
use maskmul::{Error, Result, burble, io};
use outputs::ReportPlace;
use report::{Fact, Report};
use tracing::subscriber::NoSubscriber;

/// This process's part in a job, which it may share with other ranks.
#[derive(Clone, Copy)]
struct Role {
    /// Only the process that leads writes files, and prints the report or the error.
    leads: bool,
    /// The threads to use if `--threads` is not given, where that is not one for each core.
    default_threads: Option<usize>,
}

impl Role {
    const ALONE: Self = Self { leads: true, default_threads: None };
}

fn main() -> ExitCode {
    let args = Args::parse();
    #[cfg(feature = "mpi")]
    if args.options.distributed {
        return main_of_rank(&args);
    }
    let outcome = carry_out(&args, Role::ALONE, || run(&args.command, &args.options));
    exit(outcome, Role::ALONE)
}

#[cfg(feature = "mpi")]
fn main_of_rank(args: &Args) -> ExitCode {
    let world = match maskmul::dist::World::start() {
        Ok(world) => world,
        Err(error) => return exit(Err(error), Role::ALONE),
    };
    let role = Role { leads: world.rank() == 0, default_threads: Some(world.threads()) };
    let outcome = world.together(|| carry_out(args, role, || distributed::run(&args.command, &args.options, &world)));
    // The world outlives the error's printing, since mpirun kills every rank as soon as one has exited.
    exit(outcome, role)
}

fn run(command: &Command, options: &Options) -> Result<Report> {
    if options.distributed {
        return Err(Error::Invalid("--distributed needs MPI; install maskmul with `--features mpi`".into()));
    }
    match command {
        Command::Mxm(product) => product::mxm(product, options),
        Command::Graph(command) => graph::run(command, options),
        Command::Info { file, spy } => files::info(file, spy.as_deref(), options),
        Command::Convert { input, output, r#type } => files::convert(input, output, *r#type, options),
        Command::Generate { workload, output, seed, oriented } => {
            files::generate(workload.seed(*seed), *oriented, output)
        }
        Command::Devices => machine::devices(options),
        Command::Cache { action } => machine::cache(action.clone(), options),
    }
}

/// Does what surrounds every job: the check of its outputs, the threads, the burble, the timeline and the report.
fn carry_out(args: &Args, role: Role, job: impl FnOnce() -> Result<Report>) -> Result<()> {
    let Args { command, options } = args;
    let timeline = listen::listen(options, role.leads);
    let report_place = if role.leads { outputs::check(command, options)? } else { ReportPlace::Nowhere };
    if let Some(threads) = options.threads.or(role.default_threads) {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build_global();
        pool.map_err(|cause| Error::Invalid(format!("{threads} threads cannot be started: {cause}")))?;
    }
    let (outcome, profile) = match options.burble && role.leads {
        true => {
            let (outcome, profile) = burble::record(job);
            print_to_standard_error(&format!("\n{profile}"));
            (outcome, Some(profile))
        }
        false => (job(), None),
    };
    let mut report = forgive_closed_pipe(outcome)?;
    if let Some(profile) = profile.filter(|_| options.json) {
        report = report.with("burble", Fact::Profile(profile));
    }
    if let Some(timeline) = timeline {
        forgive_closed_pipe(timeline.save())?;
    }
    let text = if options.json { report.to_json() } else { report.to_text() };
    match report_place {
        ReportPlace::StandardOutput => {
            // The burble has ended with its table, so it does not hear of this.
            let print = || io::write_atomically("-", |out| out.write_all(text.as_bytes()));
            forgive_closed_pipe(tracing::subscriber::with_default(NoSubscriber::new(), print))
        }
        ReportPlace::StandardError => {
            print_to_standard_error(&text);
            Ok(())
        }
        ReportPlace::Nowhere => Ok(()),
    }
}

/// It is no fault if the reader of standard output has had enough, as `head` does.
fn forgive_closed_pipe<T: Default>(outcome: Result<T>) -> Result<T> {
    match outcome {
        Err(Error::Io { path, cause })
            if cause.kind() == ErrorKind::BrokenPipe && path == Path::new("standard output") =>
        {
            Ok(T::default())
        }
        outcome => outcome,
    }
}

fn exit(outcome: Result<()>, role: Role) -> ExitCode {
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    if role.leads {
        print_to_standard_error(&format!("error: {error}\n"));
    }
    ExitCode::FAILURE
}

/// Unlike `eprint!`, this does not panic when standard error is closed.
fn print_to_standard_error(text: &str) {
    let _ = std::io::stderr().write_all(text.as_bytes());
}
