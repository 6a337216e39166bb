//! The options that every command takes.

use std::error::Error;
use std::path::PathBuf;

use bytesize::ByteSize;
use maskmul::io::{Columns, EdgeRules, GraphFormat, Separator};
use maskmul::{Backend, Engine, EngineBuilder, Result};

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
    /// An edge list's columns for source, target and any weight, by name or counted from 1
    #[arg(long, global = true, value_name = "S,T[,W]")]
    columns: Option<Columns>,
    /// What separates a table's fields: space, tab or a punctuation mark [default: found from the file]
    #[arg(long, global = true, value_name = "MARK")]
    separator: Option<Separator>,
    /// The format of a text file: edges, metis, dimacs, adjlist or matrix [default: by its name]
    #[arg(long, global = true)]
    format: Option<GraphFormat>,
    /// Take sources and targets as different vertices, even where their ids are the same
    #[arg(long, global = true)]
    bipartite: bool,
}

fn parse_threads(text: &str) -> Result<usize, Box<dyn Error + Send + Sync>> {
    let threads = text.parse()?;
    Engine::check_threads(threads)?;
    Ok(threads)
}

impl Options {
    pub fn edge_rules(&self) -> EdgeRules {
        let mut rules = EdgeRules::default().labels(self.labels).bipartite(self.bipartite);
        rules.header = (self.header || self.no_header).then_some(self.header);
        rules.columns = self.columns.clone();
        rules.separator = self.separator;
        rules.format = self.format;
        rules
    }

    pub fn engine_builder(&self) -> EngineBuilder {
        // A command runs few operations, and its burble should show the plan of even a small one.
        let builder = Engine::builder().backend(self.backend).direct_limit(0);
        match self.memory_limit {
            Some(limit) => builder.memory_limit(limit.as_u64()),
            None => builder,
        }
    }

    pub fn engine(&self) -> Result<Engine> {
        self.engine_builder().build()
    }
}
