//! The options that every command takes.

use std::error::Error;
use std::path::PathBuf;

use bytesize::ByteSize;
use maskmul::io::EdgeRules;
use maskmul::{Backend, Engine, EngineBuilder, Result};

/// The columns of the source, the target and any weight, counted from 0.
type Columns = (usize, usize, Option<usize>);

#[derive(clap::Args)]
#[command(next_help_heading = "Options for every command")]
pub struct Options {
    /// Where to compute: auto, cpu or gpu. With gpu there is no falling back
    #[arg(long, global = true, default_value = "auto")]
    backend: Backend,
    /// CPU threads [default: one for each core]
    #[arg(long, global = true, value_name = "N", value_parser = parse_threads)]
    pub threads: Option<usize>,
    /// The most memory for products to work in, such as 2GiB [default: what is free]
    #[arg(long, global = true, value_name = "SIZE")]
    memory_limit: Option<ByteSize>,
    /// Share mxm or triangles among the ranks that mpirun started
    #[arg(long, global = true)]
    pub distributed: bool,
    /// Explain each decision and time each step, on standard error
    #[arg(long, global = true)]
    pub burble: bool,
    /// Write a timeline for ui.perfetto.dev
    #[arg(long, global = true, value_name = "FILE")]
    pub trace: Option<PathBuf>,
    /// Compute N more times, and report their median time
    #[arg(long, global = true, value_name = "N", default_value_t = 0)]
    pub repeat: u32,
    /// Print the result as one JSON object
    #[arg(long, global = true)]
    pub json: bool,
    /// Take an edge list's first row as a header
    #[arg(long, global = true, conflicts_with = "no_header")]
    header: bool,
    /// Take an edge list's first row as an edge
    #[arg(long, global = true)]
    no_header: bool,
    /// Take an edge list's vertices as text, even those that look like numbers
    #[arg(long, global = true)]
    labels: bool,
    /// An edge list's columns for source, target and any weight, counted from 1
    #[arg(long, global = true, value_name = "S,T[,W]", value_parser = parse_columns)]
    columns: Option<Columns>,
}

fn parse_threads(text: &str) -> Result<usize, Box<dyn Error + Send + Sync>> {
    let threads = text.parse()?;
    Engine::check_threads(threads)?;
    Ok(threads)
}

fn parse_columns(text: &str) -> Result<Columns, &'static str> {
    let parse_one = |number: &str| number.trim().parse::<usize>().ok()?.checked_sub(1);
    let columns: Option<Vec<usize>> = text.split(',').map(parse_one).collect();
    match columns.as_deref() {
        Some(&[source, target]) => Ok((source, target, None)),
        Some(&[source, target, weight]) => Ok((source, target, Some(weight))),
        _ => Err("give two or three numbers from 1 up, as in 2,3,5"),
    }
}

impl Options {
    pub fn edge_rules(&self) -> EdgeRules {
        let is_header_stated = self.header || self.no_header;
        EdgeRules { header: is_header_stated.then_some(self.header), labels: self.labels, columns: self.columns }
    }

    pub fn engine_builder(&self) -> EngineBuilder {
        let builder = Engine::builder().backend(self.backend);
        match self.memory_limit {
            Some(limit) => builder.memory_limit(limit.as_u64()),
            None => builder,
        }
    }

    pub fn engine(&self) -> Result<Engine> {
        self.engine_builder().build()
    }
}
