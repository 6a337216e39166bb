//! Matrix files: Matrix Market, edge lists, SciPy's `.npz` and NumPy's `.npy`.
//!
//! Readers know a file by its content, and the path `-` is standard input. The writer goes by the name, and the path
//! `-` is standard output. See docs/formats.md.

mod collect;
mod deflate;
mod destination;
mod edge_layout;
mod edges;
mod fields;
mod identity;
mod input;
mod market;
mod market_header;
mod market_write;
mod npy;
mod npy_write;
mod npz;
mod npz_write;
mod output;
mod share;
mod text;

use std::fmt::Display;
use std::path::{Path, PathBuf};

pub use destination::{Destination, check_writable, write_atomically};
pub use edge_layout::EdgeRules;
pub use edges::{EdgeList, Weights};
pub use output::{Output, write};
pub(crate) use share::Share;

use crate::{AnyMatrix, Error, Result};
use input::Parsed;
use market::Duplicates;

/// What a file holds, as a graph needs it.
#[derive(Debug)]
pub enum Content {
    /// A matrix, with its dimensions stated.
    Matrix {
        /// The entries. Of those that a Matrix Market file repeats, it has the least.
        matrix: AnyMatrix,
        /// The number that the file gives its first row, which is 1 in Matrix Market.
        first: u64,
        /// How many entries of a Matrix Market file repeated another.
        repeats: u64,
    },
    /// Edges between vertices that are known only by their ids or labels.
    Edges(EdgeList),
}

/// Reads a file of any supported kind.
pub fn read(path: impl AsRef<Path>, rules: EdgeRules, weights: Weights) -> Result<Content> {
    read_share(path.as_ref(), rules, weights, Share::WHOLE)
}

pub(crate) fn read_share(path: &Path, rules: EdgeRules, weights: Weights, share: Share) -> Result<Content> {
    Ok(match input::read(path, share, Duplicates::Min, &|text| edges::read(text, rules, weights))? {
        Parsed::Matrix(file) => Content::Matrix { matrix: file.matrix, first: file.base, repeats: file.duplicates },
        Parsed::Edges(edges) => Content::Edges(edges),
    })
}

/// Reads a file of any supported kind as a matrix. In an edge list, an id is its own row and column.
pub fn read_matrix(path: impl AsRef<Path>) -> Result<AnyMatrix> {
    read_matrix_with(path, EdgeRules::default())
}

/// As [`read_matrix`], for an edge list whose first row is in doubt.
pub fn read_matrix_with(path: impl AsRef<Path>, rules: EdgeRules) -> Result<AnyMatrix> {
    read_share_of_matrix(path.as_ref(), rules, Share::WHOLE)
}

pub(crate) fn read_share_of_matrix(path: &Path, rules: EdgeRules, share: Share) -> Result<AnyMatrix> {
    Ok(match input::read(path, share, Duplicates::Sum, &|text| edges::read_matrix(text, rules, false))? {
        Parsed::Matrix(file) => file.matrix,
        Parsed::Edges((matrix, _labels)) => matrix,
    })
}

/// As [`read_matrix_with`], but an edge list may have text labels. If it has, they come back in the order of their
/// rows.
pub fn read_labelled_matrix(path: impl AsRef<Path>, rules: EdgeRules) -> Result<(AnyMatrix, Option<Vec<String>>)> {
    Ok(
        match input::read(path.as_ref(), Share::WHOLE, Duplicates::Sum, &|text| edges::read_matrix(text, rules, true))?
        {
            Parsed::Matrix(file) => (file.matrix, None),
            Parsed::Edges(labelled) => labelled,
        },
    )
}

/// The end of a file's name in lower case: its last part, or its last two if the last names a compression.
fn extension(path: &Path) -> String {
    let last_part = |path: &Path| path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    let last = last_part(path);
    match last.as_str() {
        "gz" | "zst" => format!("{}.{last}", last_part(&path.with_extension(""))),
        _ => last,
    }
}

/// A fault in a file's content. [`in_file`] adds the path.
fn bad_content(cause: impl Display) -> Error {
    Error::File { path: PathBuf::new(), line: None, cause: cause.to_string() }
}

/// A failure of the system to read or write. [`in_file`] adds the path.
fn system_error(cause: impl Into<std::io::Error>) -> Error {
    Error::Io { path: PathBuf::new(), cause: cause.into() }
}

/// Returns [`bad_content`] with a formatted message unless the condition holds.
macro_rules! ensure_content {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err($crate::io::bad_content(format_args!($($message)+)));
        }
    };
}
use ensure_content;

/// Names the file in an error that does not name it yet. A rule of matrices that the file breaks becomes a fault of the
/// file.
pub(crate) fn in_file(file: &Path) -> impl Fn(Error) -> Error {
    move |mut error| {
        match &mut error {
            Error::Io { path, .. } | Error::File { path, .. } if path.as_os_str().is_empty() => *path = file.into(),
            Error::Io { .. } | Error::File { .. } | Error::Rank { .. } => {}
            Error::OutOfMemory { available, .. } => *available += &format!(" (for {})", file.display()),
            _ => return Error::File { path: file.into(), line: None, cause: error.to_string() },
        }
        error
    }
}
