//! The command line's grammar.

use std::path::PathBuf;

use bytesize::ByteSize;
use clap::{Parser, Subcommand};
use maskmul::algebra::Type;
use maskmul::graph::{Direction, PageRank, Workload};
use maskmul::io::EdgeRules;
use maskmul::{Backend, Engine, EngineBuilder, Method, Result};

/// Sparse masked matrix products over any semiring, on NVIDIA GPUs and on the CPU.
///
/// Inputs are Matrix Market files or edge lists (plain, gzip or zstd), SciPy .npz or NumPy .npy; - is standard input.
#[derive(Parser)]
#[command(version)]
pub struct Args {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub options: Options,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Options for every command")]
pub struct Options {
    /// Where to compute: auto, cpu or gpu. With gpu there is no falling back
    #[arg(long, global = true, default_value = "auto")]
    backend: Backend,
    /// CPU threads [default: one for each core]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=4096))]
    pub threads: Option<u16>,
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
    #[arg(long, global = true, value_name = "S,T[,W]", value_parser = columns)]
    columns: Option<(usize, usize, Option<usize>)>,
}

fn columns(text: &str) -> Result<(usize, usize, Option<usize>), &'static str> {
    let places: Option<Vec<usize>> =
        text.split(',').map(|place| place.trim().parse::<usize>().ok()?.checked_sub(1)).collect();
    match places.as_deref() {
        Some(&[source, target, ref weight @ ..]) if weight.len() < 2 => Ok((source, target, weight.first().copied())),
        _ => Err("give two or three numbers from 1 up, as in 2,3,5"),
    }
}

impl Options {
    pub fn edge_rules(&self) -> EdgeRules {
        EdgeRules {
            header: (self.header || self.no_header).then_some(self.header),
            labels: self.labels,
            columns: self.columns,
        }
    }

    pub fn engine_builder(&self) -> EngineBuilder {
        let limit = self.memory_limit.map(|limit| limit.as_u64());
        limit.into_iter().fold(Engine::builder().backend(self.backend), EngineBuilder::memory_limit)
    }

    pub fn engine(&self) -> Result<Engine> {
        self.engine_builder().build()
    }
}

#[derive(Subcommand)]
pub enum Command {
    /// Multiply two matrices: C<M> = A*B
    Mxm(Product),
    #[command(flatten)]
    Graph(GraphCommand),
    /// Describe a matrix file
    Info {
        /// The file
        file: PathBuf,
        /// Draw the pattern and the degree distribution
        #[arg(long, value_name = "SVG")]
        spy: Option<PathBuf>,
    },
    /// Write a matrix in another file format
    Convert {
        /// The file to read
        input: PathBuf,
        /// The file to write: .mtx, .mtx.gz, .mtx.zst, .npz or .npy
        output: PathBuf,
        /// The type to write [default: the input's]
        #[arg(long)]
        r#type: Option<Type>,
    },
    /// Make a benchmark graph
    Generate {
        /// kron, urand, mesh, road or collab, then log2 of the vertices, as in kron20
        workload: Workload,
        /// The file to write: .mtx, .mtx.gz, .mtx.zst or .npz
        #[arg(short, long, value_name = "FILE")]
        output: PathBuf,
        /// Which graph of its kind
        #[arg(long, default_value_t = 0)]
        seed: u64,
        /// Renumber by degree and keep each edge once
        #[arg(long)]
        oriented: bool,
    },
    /// Show the CPU and the GPU, or what the GPU lacks
    Devices,
    /// Manage the cache of compiled GPU kernels
    Cache {
        #[command(subcommand)]
        action: CacheAction,
    },
}

#[derive(clap::Args)]
pub struct Product {
    /// The left operand
    pub a: PathBuf,
    /// The right operand
    pub b: PathBuf,
    /// Compute only where this matrix has an entry that is not zero
    #[arg(long, value_name = "M")]
    pub mask: Option<PathBuf>,
    /// Let every entry of the mask count, zeros too
    #[arg(long, requires = "mask")]
    pub structural: bool,
    /// Compute only where the mask would not allow it
    #[arg(long, requires = "mask")]
    pub complement: bool,
    /// Use the transpose of A
    #[arg(long)]
    pub transpose_a: bool,
    /// Use the transpose of B
    #[arg(long)]
    pub transpose_b: bool,
    /// A monoid and a multiplier, such as plus_pair, min_plus or lor_land
    #[arg(long, default_value = "plus_times")]
    pub semiring: String,
    /// The type to compute in: bool, i8 to i64, u8 to u64, f32, f64, c32 or c64 [default: what the files hold]
    #[arg(long)]
    pub r#type: Option<Type>,
    /// Override the planner: dot or rowwise
    #[arg(long)]
    pub method: Option<Method>,
    /// Keep the K largest entries of each row, without storing the others
    #[arg(long, value_name = "K")]
    pub top: Option<u64>,
    /// Fold the product to one value with this monoid, without storing it
    #[arg(long, value_name = "MONOID", conflicts_with = "output")]
    pub reduce: Option<String>,
    /// Write the product: .mtx, .mtx.gz, .mtx.zst, .npz or .npy
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct GraphFiles {
    /// An edge list or a square matrix
    pub graph: PathBuf,
    /// Write the answer for each vertex or edge; with -, to standard output in place of the summary
    #[arg(short, long, value_name = "CSV")]
    pub output: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct Directions {
    /// Follow each edge one way only [default for a matrix that is not symmetric]
    #[arg(long, conflicts_with = "undirected")]
    directed: bool,
    /// Follow each edge both ways [default for an edge list]
    #[arg(long)]
    undirected: bool,
}

impl Directions {
    pub fn chosen(&self) -> Option<Direction> {
        self.directed.then_some(Direction::Directed).or(self.undirected.then_some(Direction::Undirected))
    }
}

#[derive(Subcommand)]
pub enum GraphCommand {
    /// Count triangles
    Triangles {
        #[command(flatten)]
        files: GraphFiles,
    },
    /// Find each vertex's clustering coefficient
    Clustering {
        #[command(flatten)]
        files: GraphFiles,
    },
    /// Find a k-truss: the edges that are each in k-2 triangles of such edges
    Truss {
        #[command(flatten)]
        files: GraphFiles,
        /// Which truss, from 2 up; -o writes its edges
        #[arg(short, required_unless_present = "max", conflicts_with = "max")]
        k: Option<u64>,
        /// The largest k that leaves an edge; -o writes every edge's truss number
        #[arg(long)]
        max: bool,
    },
    /// Measure how alike the two ends of each edge are
    Jaccard {
        #[command(flatten)]
        files: GraphFiles,
        /// Use cosine similarity
        #[arg(long)]
        cosine: bool,
        /// Find the K vertices most like each vertex instead, joined to it or not
        #[arg(long, value_name = "K")]
        top: Option<u64>,
    },
    /// Find connected components, whatever the edges' directions
    Components {
        #[command(flatten)]
        files: GraphFiles,
    },
    /// Search breadth first, for levels and parents
    Bfs {
        #[command(flatten)]
        files: GraphFiles,
        #[command(flatten)]
        directions: Directions,
        /// The vertex to start from, as the file names it
        #[arg(long, value_name = "V", allow_negative_numbers = true)]
        source: String,
    },
    /// Find the shortest paths from one vertex, by weight
    Sssp {
        #[command(flatten)]
        files: GraphFiles,
        #[command(flatten)]
        directions: Directions,
        /// The vertex to start from, as the file names it
        #[arg(long, value_name = "V", allow_negative_numbers = true)]
        source: String,
    },
    /// Rank vertices by PageRank
    Pagerank {
        #[command(flatten)]
        files: GraphFiles,
        #[command(flatten)]
        directions: Directions,
        /// Pick edges by their weight
        #[arg(long)]
        weighted: bool,
        /// The chance of following an edge
        #[arg(long, default_value_t = PageRank::default().damping)]
        damping: f64,
        /// Stop once a step changes the ranks by less than this in all
        #[arg(long, default_value_t = PageRank::default().tolerance)]
        tolerance: f64,
    },
    /// Rank vertices by the shortest paths through them
    Betweenness {
        #[command(flatten)]
        files: GraphFiles,
        #[command(flatten)]
        directions: Directions,
        /// Estimate from N sources [default: use every vertex]
        #[arg(long, value_name = "N", conflicts_with = "sources")]
        samples: Option<u64>,
        /// Count only the paths from these vertices
        #[arg(long, value_name = "V,V")]
        sources: Option<Vec<String>>,
    },
}

#[derive(Subcommand)]
pub enum CacheAction {
    /// List the compiled kernels
    List,
    /// Compile kernels ahead of time; with --arch this needs no GPU
    Warm {
        /// The semirings to compile for
        #[arg(long, value_delimiter = ',', default_value = "plus_times")]
        semiring: Vec<String>,
        /// The types to compile for
        #[arg(long, value_delimiter = ',', default_value = "f64")]
        r#type: Vec<Type>,
        /// The GPU architecture, such as sm_90 [default: this machine's]
        #[arg(long)]
        arch: Option<String>,
    },
    /// Remove the compiled kernels, and nothing else
    Clear,
}
