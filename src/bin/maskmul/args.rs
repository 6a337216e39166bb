//! The command line's grammar.

use std::path::PathBuf;

use bytesize::ByteSize;
use clap::{Parser, Subcommand};
use maskmul::algebra::Type;
use maskmul::graph::Workload;
use maskmul::{Backend, Engine, Method, Result};

/// Sparse masked matrix products over any semiring, on NVIDIA GPUs and on the CPU.
///
/// Inputs are Matrix Market files, edge lists (either may be gzipped), SciPy .npz or NumPy .npy.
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
    /// The most GPU memory to use, such as 2GiB
    #[arg(long, global = true, value_name = "SIZE")]
    memory_limit: Option<ByteSize>,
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
}

impl Options {
    pub fn engine(&self) -> Result<Engine> {
        Engine::builder()
            .backend(self.backend)
            .memory_limit(self.memory_limit.map_or(u64::MAX, |limit| limit.as_u64()))
            .build()
    }
}

#[derive(Subcommand)]
pub enum Command {
    /// Multiply two matrices: C<M> = A*B
    Mxm(Product),
    /// Count the triangles of a graph, taken as undirected and without self-loops
    Triangles {
        /// A square matrix or an edge list
        graph: PathBuf,
    },
    /// Describe a matrix file
    Info {
        /// The file
        file: PathBuf,
    },
    /// Write a matrix in another file format
    Convert {
        /// The file to read
        input: PathBuf,
        /// The file to write: .mtx, .mtx.gz, .npz or .npy
        output: PathBuf,
        /// The type to write [default: the input's]
        #[arg(long)]
        r#type: Option<Type>,
    },
    /// Make a benchmark graph
    Generate {
        /// kron, urand, mesh, road or collab, then log2 of the vertices, as in kron20
        workload: Workload,
        /// The file to write: .mtx, .mtx.gz or .npz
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
    /// Write the product: .mtx, .mtx.gz, .npz or .npy
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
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
