//! Matrix files: Matrix Market, edge lists, SciPy's `.npz` and NumPy's `.npy`.
//!
//! Readers know a file by its content. The writer goes by the name. See docs/formats.md.

mod atomic;
mod edges;
mod market;
mod market_header;
mod market_write;
mod npy;
mod npz;
mod text;

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

pub use edges::EdgeList;

use crate::algebra::Numeric;
use crate::{AnyMatrix, Error, Matrix, Result};
use text::Text;

/// What a file holds.
#[derive(Debug)]
pub enum Content {
    /// A matrix, with its dimensions stated.
    Matrix(AnyMatrix),
    /// Edges between vertices that are known only by their ids.
    Edges(EdgeList),
}

/// Reads a file of any supported kind. An edge list comes without its weights.
pub fn read(path: impl AsRef<Path>) -> Result<Content> {
    read_with(path.as_ref(), Content::Matrix, |text| edges::read(text).map(Content::Edges))
}

/// Reads a file of any supported kind as a matrix. In an edge list, an id is its own row and column.
pub fn read_matrix(path: impl AsRef<Path>) -> Result<AnyMatrix> {
    read_with(path.as_ref(), |matrix| matrix, edges::read_matrix)
}

fn read_with<Out>(path: &Path, of_matrix: fn(AnyMatrix) -> Out, of_edges: fn(Text<'_>) -> Result<Out>) -> Result<Out> {
    let mut file = BufReader::new(File::open(path).map_err(Error::io(path))?);
    let size = file.get_ref().metadata().ok().filter(|about| about.is_file()).map_or(u64::MAX, |about| about.len());
    let content = match file.fill_buf().map_err(Error::io(path))? {
        [b'P', b'K', 3 | 5, 4 | 6, ..] => npz::read(file).map(of_matrix),
        [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => npy::read_matrix(file, size).map(of_matrix),
        _ if matches!(extension(path).as_str(), "npz" | "npy") => {
            Err(Error::Invalid("it does not begin as a NumPy file does".into()))
        }
        _ => Text::new(file, path).and_then(|mut text| {
            let named_market = matches!(extension(path).as_str(), "mtx" | "mm" | "mtx.gz" | "mm.gz");
            if market_header::is_next(&mut text)? || named_market {
                market::read(text).map(of_matrix)
            } else {
                of_edges(text)
            }
        }),
    };
    content.map_err(in_file(path))
}

#[derive(Clone, Copy)]
enum Kind {
    Market,
    MarketGzip,
    Npz,
    Npy,
}

/// A place to write a matrix, checked before there is one to write.
#[derive(Clone, Copy)]
pub struct Output<'a> {
    path: &'a Path,
    kind: Kind,
}

impl<'a> Output<'a> {
    /// The name must end in `.mtx`, `.mtx.gz`, `.npz` or `.npy`, and its folder must exist.
    pub fn new(path: &'a Path) -> Result<Self> {
        let kind = match extension(path).as_str() {
            "mtx" | "mm" => Kind::Market,
            "mtx.gz" => Kind::MarketGzip,
            "npz" => Kind::Npz,
            "npy" => Kind::Npy,
            _ => {
                return Err(in_file(path)(Error::Invalid(
                    "an output's name must end in .mtx, .mtx.gz, .npz or .npy".into(),
                )));
            }
        };
        atomic::folder(path).metadata().map_err(Error::io(path))?;
        Ok(Self { path, kind })
    }

    /// Writes the matrix. The file appears whole or not at all: after a failure, any old one is still there.
    pub fn write<T: Numeric>(self, matrix: &Matrix<T>) -> Result<()> {
        let written = atomic::replace(self.path, |file| match self.kind {
            Kind::Market => market_write::write(matrix, file),
            Kind::MarketGzip => {
                let mut packed = flate2::write::GzEncoder::new(file, flate2::Compression::fast());
                market_write::write(matrix, &mut packed)?;
                packed.try_finish().map_err(unplaced)
            }
            Kind::Npz => npz::write(matrix, file),
            Kind::Npy => npy::write_matrix(matrix, file),
        });
        written.map_err(in_file(self.path))
    }
}

/// Writes a matrix to a file; see [`Output`].
pub fn write<T: Numeric>(matrix: &Matrix<T>, path: impl AsRef<Path>) -> Result<()> {
    Output::new(path.as_ref())?.write(matrix)
}

/// The end of a file's name in lower case: its last part, or its last two if the last is `gz`.
fn extension(path: &Path) -> String {
    let last = |path: &Path| path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    if last(path) == "gz" { format!("{}.gz", last(&path.with_extension(""))) } else { last(path) }
}

/// An error from the system, which [`in_file`] will give its path.
fn unplaced(cause: impl Into<std::io::Error>) -> Error {
    Error::Invalid(cause.into().to_string())
}

/// Names the file in an error that does not name it yet.
fn in_file(path: &Path) -> impl Fn(Error) -> Error {
    move |error| match error {
        Error::Io { .. } | Error::File { .. } => error,
        _ => Error::File { path: path.into(), line: None, cause: error.to_string() },
    }
}
