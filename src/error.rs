//! The one error type of the crate.

use std::fmt::Display;
use std::path::PathBuf;

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an operation failed. Its operands and output files are left as they were.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Two matrices do not fit together.
    #[error("{} is {}x{} and {} is {}x{}, but {rule}", left.0, left.1, left.2, right.0, right.1, right.2)]
    Shape {
        /// Name, rows and columns of one matrix.
        left: (&'static str, u64, u64),
        /// Name, rows and columns of the other.
        right: (&'static str, u64, u64),
        /// What must hold between them.
        rule: &'static str,
    },
    /// A position lies outside its matrix.
    #[error("position ({row}, {col}) is outside the {rows}x{cols} matrix; indices start at 0")]
    OutOfRange {
        /// The row asked for.
        row: u64,
        /// The column asked for.
        col: u64,
        /// Rows of the matrix.
        rows: u64,
        /// Columns of the matrix.
        cols: u64,
    },
    /// An index in a list or a range lies outside its dimension.
    #[error("the index {index} is not within 0..{dimension}")]
    IndexOutOfRange {
        /// The index. It is negative if it came from a vector of signed integers that holds such a value.
        index: i128,
        /// The length of the dimension.
        dimension: u64,
    },
    /// An assignment lists an index twice.
    #[error("the index {index} is listed twice, so what it gets is ambiguous")]
    RepeatedIndex {
        /// The first index found to repeat.
        index: u64,
    },
    /// A matrix is built from two entries at one position, with no operator to combine them.
    #[error(
        "position ({row}, {col}) has more than one entry; use from_triples_with to say how to combine their values"
    )]
    RepeatedPosition {
        /// The row of the position.
        row: u64,
        /// Its column.
        col: u64,
    },
    /// One matrix or array has a shape that the operation does not take, or arrays that go together differ in length.
    #[error("{0}")]
    Dimension(String),
    /// An operator does not apply to the element type, or a value cannot be cast. GraphBLAS calls it a domain mismatch.
    #[error("{0}")]
    Domain(String),
    /// Compressed arrays or stored data break the rules of their format.
    #[error("{0}")]
    Malformed(String),
    /// The input is past one of maskmul's limits, which the text states.
    #[error("{0}")]
    TooLarge(String),
    /// An argument is outside what the call accepts, in a way that no other variant describes.
    #[error("{0}")]
    Invalid(String),
    /// An expression has a closure, and the engine may use only the GPU.
    #[error(
        "a closure runs only on the CPU, and this engine has Backend::Gpu; use Backend::Auto, or write the closure as a UnaryOp or an IndexOp"
    )]
    NeedsCpu,
    /// A kernel is in no cache, and the operation is too small to pay for compiling it. [`Backend::Auto`](crate::Backend)
    /// then uses the CPU, so only the burble shows this.
    #[error("{kernel} has not been compiled yet, and that would take longer than the GPU saves")]
    #[doc(hidden)]
    NotCompiled { kernel: &'static str },
    /// A name is none of those that exist.
    #[error("unknown {kind} {name:?}; {choices}")]
    UnknownName {
        /// What was being named.
        kind: &'static str,
        /// The name given.
        name: String,
        /// What would be accepted.
        choices: String,
    },
    /// A graph has no vertex of this name.
    #[error("vertex {vertex:?} is not in the graph; {known}")]
    UnknownVertex {
        /// The name that was asked for.
        vertex: String,
        /// What the graph's vertices are called.
        known: String,
    },
    /// A search for shortest paths reached a cycle of negative weight.
    #[error("a cycle of negative weight leads to vertex {vertex}, so it has no shortest path")]
    NegativeCycle {
        /// A vertex on the cycle, or one that the cycle leads to.
        vertex: String,
    },
    /// A propagation has no fixed point.
    #[error(
        "a cycle that leads to index {index} improves its values on every lap, or they pass the range of their type"
    )]
    ImprovingCycle {
        /// An index on the cycle, or one that the cycle leads to.
        index: u64,
    },
    /// Memory ran out, or the engine's memory limit was reached.
    #[error("{bytes} bytes are needed, which is more than {available}")]
    OutOfMemory {
        /// The size needed.
        bytes: u128,
        /// What it exceeds.
        available: String,
    },
    /// The GPU cannot be used on this machine; the text says what to install.
    #[error("no usable GPU: {0}")]
    NoGpu(String),
    /// The machine has GPUs, but not the one that was asked for.
    #[error("there is no GPU {number}: this process sees {count}, numbered from 0")]
    NoSuchGpu {
        /// The number asked for.
        number: usize,
        /// How many GPUs are visible.
        count: usize,
    },
    /// A matrix is resident on one GPU, and was given to an engine that uses another.
    #[error("a matrix is on GPU {matrix}, and this engine uses GPU {engine}; build a copy of it for each")]
    OnAnotherGpu {
        /// The number of the GPU that holds the matrix.
        matrix: usize,
        /// The number of the engine's GPU.
        engine: usize,
    },
    /// The CUDA driver reported a failure.
    #[error("the GPU failed to {action}: {cause}")]
    Gpu {
        /// What was being done.
        action: &'static str,
        /// The driver's words.
        cause: String,
    },
    /// NVRTC refused a kernel.
    #[error("compiling {kernel} failed:\n{log}")]
    Compile {
        /// The template's name.
        kernel: &'static str,
        /// The compiler's log.
        log: String,
    },
    /// A rank of a distributed job failed, which ends the job on every rank.
    #[error("rank {rank}: {cause}")]
    Rank {
        /// The first that failed.
        rank: usize,
        /// Its error's message.
        cause: String,
    },
    /// A file could not be read or written.
    #[error("{}: {cause}", path.display())]
    Io {
        /// The file.
        path: PathBuf,
        /// The system's error.
        cause: std::io::Error,
    },
    /// A file's content is wrong.
    #[error("{}{}: {cause}", path.display(), line.map(|line| format!(":{line}")).unwrap_or_default())]
    File {
        /// The file.
        path: PathBuf,
        /// The line, counted from 1, where the format has lines.
        line: Option<u64>,
        /// What is wrong there.
        cause: String,
    },
    /// A file could be read in more than one way, and nothing in it says which is meant.
    #[error("{}:{line}: {cause}; {advice}", path.display())]
    Ambiguous {
        /// The file.
        path: PathBuf,
        /// The line, counted from 1.
        line: u64,
        /// What is in doubt there.
        cause: String,
        /// What settles it. Each option that it names is also a field of `io::EdgeRules`.
        advice: &'static str,
    },
}

impl Error {
    /// The one of `choices` that prints as `name`, in any letter case.
    pub(crate) fn choose<Named: Display>(
        kind: &'static str,
        name: &str,
        choices: impl IntoIterator<Item = Named>,
    ) -> Result<Named> {
        let mut known = Vec::new();
        let found = choices.into_iter().find(|choice| {
            known.push(choice.to_string());
            known[known.len() - 1].eq_ignore_ascii_case(name)
        });
        found.ok_or_else(|| Self::UnknownName {
            kind,
            name: name.into(),
            choices: format!("use one of {}", known.join(", ")),
        })
    }

    /// Says for which type the choices of an unknown name hold.
    pub(crate) fn for_type(mut self, ty: impl Display) -> Self {
        if let Self::UnknownName { choices, .. } = &mut self {
            *choices = format!("for {ty} {choices}");
        }
        self
    }

    pub(crate) fn shapes(
        left: (&'static str, (u64, u64)),
        right: (&'static str, (u64, u64)),
        rule: &'static str,
    ) -> Self {
        Self::Shape { left: (left.0, left.1.0, left.1.1), right: (right.0, right.1.0, right.1.1), rule }
    }

    pub(crate) fn io(path: impl Into<PathBuf>) -> impl FnOnce(std::io::Error) -> Self {
        move |cause| Self::Io { path: path.into(), cause }
    }
}

/// Returns an error with a formatted message unless the condition holds: `ensure!(n <= MAX, TooLarge, "...")`.
/// With no variant named, it is [`Error::Invalid`].
macro_rules! ensure {
    ($condition:expr, $variant:ident, $($message:tt)+) => {
        if !$condition {
            return Err($crate::Error::$variant(format!($($message)+)));
        }
    };
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err($crate::Error::Invalid(format!($($message)+)));
        }
    };
}
pub(crate) use ensure;
