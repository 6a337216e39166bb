//! The command line's grammar.

mod graph;
mod options;

use std::path::PathBuf;

use clap::{Parser, Subcommand};
use maskmul::Method;
use maskmul::algebra::Type;
use maskmul::graph::Workload;

pub use graph::GraphCommand;
pub use options::Options;

/// Sparse masked matrix products over any semiring, on NVIDIA GPUs and on the CPU.
///
/// Inputs are Matrix Market, edge lists, METIS, DIMACS or adjacency lists (plain, gzip or zstd), SciPy .npz or NumPy
/// .npy; - is standard input.
#[derive(Parser)]
#[command(version)]
pub struct Args {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub options: Options,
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
        /// Draw the pattern and the degree distribution; with -, on standard output
        #[arg(long, value_name = "SVG")]
        spy: Option<PathBuf>,
    },
    /// Write a matrix in another file format
    Convert {
        /// The file to read
        input: PathBuf,
        /// The file to write: .mtx, .mtx.gz, .mtx.zst, .npz or .npy, or with names .csv or .jsonl; - is standard output
        output: PathBuf,
        /// The type to write [default: the input's]
        #[arg(long)]
        r#type: Option<Type>,
    },
    /// Make a benchmark graph
    Generate {
        /// kron, urand, mesh, road or collab, then log2 of the vertices, as in kron20
        workload: Workload,
        /// The file to write: .mtx, .mtx.gz, .mtx.zst or .npz; with -, Matrix Market on standard output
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
    /// The type to compute in: bool, i8 to i64, u8 to u64, f32, f64, c32 or c64 [default: one that holds both
    /// operands, of 64 bits if integers can grow]
    #[arg(long)]
    pub r#type: Option<Type>,
    /// Override the planner: dot or rowwise
    #[arg(long)]
    pub method: Option<Method>,
    /// Keep the K largest entries of each row, without storing the others
    #[arg(long, value_name = "K")]
    pub top: Option<u64>,
    /// Reduce the product to one value with this monoid, without storing it
    #[arg(long, value_name = "MONOID", conflicts_with = "output")]
    pub reduce: Option<String>,
    /// Write the product: .mtx, .mtx.gz, .mtx.zst, .npz or .npy, or with names .csv or .jsonl; - is standard output
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
}

#[derive(Clone, Subcommand)]
pub enum CacheAction {
    /// List the compiled kernels
    List,
    /// Compile kernels ahead of time; with --arch this needs no GPU
    Warm {
        /// The semirings to compile for [default: plus_times, and the graph commands]
        #[arg(long, value_delimiter = ',')]
        semiring: Vec<String>,
        /// Compile for the graph commands too, although semirings are named
        #[arg(long)]
        graphs: bool,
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
