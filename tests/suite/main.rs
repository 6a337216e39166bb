//! Tests through the public API and the command line. Every product runs on each CPU level and, if there is one, the GPU.

mod algebra;
mod bitmaps;
mod buckets;
mod burble;
#[cfg(feature = "cli")]
mod cache;
mod chains;
mod changes;
#[cfg(feature = "cli")]
mod cli;
mod components;
#[cfg(feature = "cli")]
mod default_types;
mod dense;
mod dependencies;
#[cfg(all(feature = "cli", feature = "mpi"))]
mod distributed;
mod exchange;
mod expressions;
mod files;
mod float_gemm;
mod graph_files;
mod graph_weights;
mod graphs;
mod labels;
mod lent;
#[cfg(feature = "cli")]
mod limits;
#[cfg(feature = "cli")]
mod machines;
mod many_matches;
mod maps;
mod math;
mod matrix;
mod named;
mod operations;
mod oracle;
mod other_tools;
#[cfg(feature = "cli")]
mod outputs;
mod peel;
mod prepared;
mod product;
mod product_parts;
mod propagate;
mod records;
mod reference;
mod rounding;
mod routes;
mod rows;
mod saxpy;
mod single_pass;
mod spmm;
mod stored;
mod strong;
mod support;
mod tiles;
mod types;
mod updates;
mod walk;
