//! The cost model. Unless its name says otherwise, each constant is the time in nanoseconds that one CPU core spends on
//! one of the items that its comment names. The constants are fitted to `benches/compare.py` and `cargo bench --bench
//! shapes`. The choice of an algorithm depends only on their ratios.

/// Finding the two vectors of a dot product, and storing its result.
pub(crate) const DOT_ENTRY: f64 = 8.0;
/// [`DOT_ENTRY`] on the CPU, when matches are only counted.
pub(crate) const DOT_COUNTED_ENTRY: f64 = 4.0;
/// In listing the positions that a mask allows: any position of the result, and one that is allowed.
pub(crate) const LISTING_PLACE: f64 = 0.2;
pub(crate) const LISTING_ENTRY: f64 = 2.5;
/// A product that only counts matches transposes patterns and no values, which costs this share of a usual transpose.
pub(crate) const COUNTED_TRANSPOSE_SHARE: f64 = 0.4;
/// An index of a dot product's shorter vector, when matches are only counted and when they have values.
pub(crate) const DOT_COUNTED_INDEX: f64 = 0.2;
pub(crate) const DOT_VALUED_INDEX: f64 = 0.6;
/// An index of a dot product's shorter vector on the GPU, when matches are only counted and when they have values.
pub(crate) const GPU_DOT_COUNTED_INDEX: f64 = 0.3;
pub(crate) const GPU_DOT_VALUED_INDEX: f64 = 0.7;

/// In a row-wise product: a vector of the left operand, one of its entries, a term, and an entry of the result.
pub(crate) const SAXPY_VECTOR: f64 = 2.0;
pub(crate) const SAXPY_ENTRY: f64 = 5.0;
pub(crate) const SAXPY_TERM: f64 = 2.0;
pub(crate) const SAXPY_RESULT_ENTRY: f64 = 5.0;
/// What a mask adds to each vector of a row-wise product, if it is complemented, dense, or far longer than the terms.
pub(crate) const SAXPY_MASKED_VECTOR: f64 = 30.0;
/// In a row-wise product under a compressed mask that is not complemented, where few terms are multiplied: what the
/// mask adds to each vector, and the costs of an entry of the left operand, a term, and an entry of the mask.
pub(crate) const LISTED_SAXPY_VECTOR: f64 = 3.0;
pub(crate) const LISTED_SAXPY_ENTRY: f64 = 8.0;
pub(crate) const LISTED_SAXPY_TERM: f64 = 0.4;
pub(crate) const LISTED_SAXPY_MASK_ENTRY: f64 = 2.5;
/// An entry and a term of a push, whose sums are spread over a vector that is seldom in the cache.
pub(crate) const PUSH_ENTRY: f64 = 8.0;
pub(crate) const PUSH_TERM: f64 = 7.0;
/// An entry of the left operand and a term in a row-wise product on the GPU, relative to the GPU's other algorithms.
pub(crate) const GPU_SAXPY_ENTRY: f64 = 7.0;
pub(crate) const GPU_SAXPY_TERM: f64 = 7.0;

/// In SpMV: a vector of the matrix, and one of its entries.
pub(crate) const SPMV_VECTOR: f64 = 2.0;
pub(crate) const SPMV_ENTRY: f64 = 1.2;
/// A term that vector instructions compute from a dense operand, in SpMM or a dense dot product; and one in a GEMM.
pub(crate) const DENSE_TERM: f64 = 0.1;
pub(crate) const GEMM_TERM: f64 = 0.02;
/// A place of an operand of a GEMM in which holes are padded, which is copied and checked.
pub(crate) const PADDED_PLACE: f64 = 0.7;
/// A position of a bitmap that SpMM multiplies by an entry of the left operand, whether or not the bitmap has an entry
/// there.
pub(crate) const BITMAP_TERM: f64 = 0.2;
/// In the CPU's SpMM with a bitmap that is nearly empty: finding which of its entries an entry of the left operand
/// meets.
pub(crate) const BITMAP_ENTRY: f64 = 16.0;

/// An entry of a compressed matrix that is transposed.
pub(crate) const TRANSPOSE_ENTRY: f64 = 8.0;
/// A position of a dense matrix that is transposed, or converted from or to another format.
pub(crate) const DENSE_PLACE: f64 = 1.0;
/// A value that is read or written in order.
pub(crate) const STREAM_ENTRY: f64 = 0.5;
/// An entry that goes through a step such as apply or select.
pub(crate) const STEP_ENTRY: f64 = 2.7;
/// An entry that is merged with another matrix, extracted or assigned.
pub(crate) const MERGE_ENTRY: f64 = 4.0;
/// An old or a new entry of the target of an update.
pub(crate) const WRITE_BACK_ENTRY: f64 = 8.0;

/// In finding components: a vertex, an entry, and an entry of a symmetric pattern, of which few are read.
pub(crate) const COMPONENTS_VERTEX: f64 = 8.0;
pub(crate) const COMPONENTS_ENTRY: f64 = 1.5;
pub(crate) const COMPONENTS_SYMMETRIC_ENTRY: f64 = 0.1;
/// A vertex and an entry in finding strong components, and either in a round of label propagation.
pub(crate) const STRONG_VERTEX: f64 = 15.0;
pub(crate) const STRONG_ENTRY: f64 = 2.0;
pub(crate) const VOTE_ENTRY: f64 = 2.0;

/// An entry of a graph that is peeled, and one that a source of path dependencies reaches.
pub(crate) const PEEL_ENTRY: f64 = 6.0;
pub(crate) const DEPENDENCY_ENTRY: f64 = 3.0;
/// An entry of a matrix that is searched breadth first, one whose edges are relaxed, and a vertex of either.
pub(crate) const SEARCH_ENTRY: f64 = 0.7;
pub(crate) const RELAX_ENTRY: f64 = 3.0;
pub(crate) const PROPAGATE_VERTEX: f64 = 8.0;
/// The least time for one step of a persistent GPU kernel, which takes many steps with a grid barrier between them.
pub(crate) const GPU_STEP_SECONDS: f64 = 5e-6;

/// How much slower a thread is on a server whose threads are all busy, which is the kind found beside a GPU.
const BUSY_THREAD_FACTOR: f64 = 3.0;
/// How many busy CPU threads a GPU is worth, by the tables in docs/performance.md.
const GPU_THREADS: f64 = 1000.0;
/// The launches and round trips of one operation.
const GPU_LATENCY_SECONDS: f64 = 80e-6;
/// Loading the driver and NVRTC, making a context, and loading a product's kernels from the disk cache.
pub(crate) const GPU_START_SECONDS: f64 = 0.22;
/// Compiling a product's kernels: all of them on one thread, and the slowest, which no number of threads shortens.
const SERIAL_COMPILE_SECONDS: f64 = 3.0;
const LONGEST_COMPILE_SECONDS: f64 = 0.8;
pub(crate) const UPLOAD_BYTES_PER_SECOND: f64 = 15e9;
pub(crate) const DOWNLOAD_BYTES_PER_SECOND: f64 = 8e9;

pub(crate) fn cpu_seconds(cost: f64, threads: usize) -> f64 {
    cost * BUSY_THREAD_FACTOR * 1e-9 / threads as f64
}

pub(crate) fn compile_seconds(threads: usize) -> f64 {
    (SERIAL_COMPILE_SECONDS / threads as f64).max(LONGEST_COMPILE_SECONDS)
}

pub(crate) fn gpu_seconds(cost: f64) -> f64 {
    GPU_LATENCY_SECONDS + cost * BUSY_THREAD_FACTOR * 1e-9 / GPU_THREADS
}
