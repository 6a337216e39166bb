//! Files: Matrix Market, SciPy's `.npz`, NumPy's `.npy`, edge lists and the other text formats for graphs.
//!
//! Readers know a file by its content, and the path `-` is standard input. The writer goes by the name, and the path
//! `-` is standard output. See docs/formats.md.

mod collect;
mod deflate;
mod destination;
mod graphs;
mod identity;
mod input;
mod market;
mod market_header;
mod market_lines;
mod market_write;
mod npy;
mod npy_write;
mod npz;
mod npz_write;
mod output;
mod read;
mod rules;
mod share;
mod spreadsheet;
mod text;

use std::fmt::Display;
use std::path::{Path, PathBuf};

pub use destination::{Destination, check_writable, write_atomically};
pub use graphs::{EdgeLayout, EdgeList, StatedVertices};
pub use output::{Output, write};
pub use read::{Content, read, read_labelled_matrix, read_matrix, read_matrix_with, read_named};
#[cfg(feature = "mpi")]
pub(crate) use read::{read_share, read_share_of_matrix};
pub use rules::{Column, Columns, EdgeRules, GraphFormat, Weights};
pub(crate) use share::Share;
pub use spreadsheet::guarded;
pub use text::Separator;

use crate::Error;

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
            Error::Io { path, .. } | Error::File { path, .. } | Error::Ambiguous { path, .. }
                if path.as_os_str().is_empty() =>
            {
                *path = file.into()
            }
            Error::Io { .. } | Error::File { .. } | Error::Ambiguous { .. } | Error::Rank { .. } => {}
            Error::OutOfMemory { available, .. } => *available += &format!(" (for {})", file.display()),
            _ => return Error::File { path: file.into(), line: None, cause: error.to_string() },
        }
        error
    }
}
