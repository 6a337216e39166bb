//! Matrix files: Matrix Market, edge lists, SciPy's `.npz` and NumPy's `.npy`.
//!
//! Readers know a file by its content, and the path `-` is standard input. The writer goes by the name. See
//! docs/formats.md.

mod atomic;
mod collect;
mod edge_layout;
mod edges;
mod fields;
mod market;
mod market_header;
mod market_write;
mod npy;
mod npz;
mod share;
mod text;

use std::fs::File;
use std::io::{Cursor, Read};
use std::path::Path;

pub use atomic::{check_writable, write_atomically};
pub use edge_layout::EdgeRules;
pub use edges::{EdgeList, Weights};

use crate::algebra::Numeric;
use crate::{AnyMatrix, Error, Matrix, Result};
pub(crate) use share::Share;
use text::Text;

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
    read_as(path, share, true, |matrix, [first, repeats]| Content::Matrix { matrix, first, repeats }, &|text| {
        edges::read(text, rules, weights).map(Content::Edges)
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
    read_as(path, share, false, |matrix, _| matrix, &|text| Ok(edges::read_matrix(text, rules, false)?.0))
}

/// As [`read_matrix_with`], but an edge list may have text labels. If it has, they come back in the order of their
/// rows.
pub fn read_labelled_matrix(path: impl AsRef<Path>, rules: EdgeRules) -> Result<(AnyMatrix, Option<Vec<String>>)> {
    read_as(path.as_ref(), Share::WHOLE, false, |matrix, _| (matrix, None), &|text| {
        edges::read_matrix(text, rules, true)
    })
}

fn read_as<Out>(
    path: &Path,
    share: Share,
    keeps_least: bool,
    of_matrix: fn(AnyMatrix, [u64; 2]) -> Out,
    of_edges: &dyn Fn(Text<'_>) -> Result<Out>,
) -> Result<Out> {
    let file = (path != Path::new("-")).then(|| File::open(path)).transpose().map_err(Error::io(path))?;
    let path = if file.is_some() { path } else { Path::new("standard input") };
    let size =
        file.as_ref().and_then(|file| file.metadata().ok()).filter(|about| about.is_file()).map(|about| about.len());
    let mut source: Box<dyn Read + Send> = file.as_ref().map_or(Box::new(std::io::stdin()), |file| Box::new(file));
    let mut magic = Vec::new();
    source.by_ref().take(6).read_to_end(&mut magic).map_err(Error::io(path))?;
    let mut source = Cursor::new(magic.clone()).chain(source);
    let text = |bytes: Box<dyn Read + Send + '_>, size| {
        let mut text = Text::new(bytes, path, size, share);
        let is_named_market = matches!(extension(path).split('.').next(), Some("mtx" | "mm"));
        if market_header::is_next(&mut text)? || is_named_market {
            market::read(text, keeps_least).map(|(matrix, repeats)| of_matrix(matrix, [1, repeats]))
        } else {
            of_edges(text)
        }
    };
    let content = match (&magic[..], file.as_ref().filter(|_| size.is_some())) {
        ([b'P', b'K', 3 | 5, 4 | 6, ..], Some(file)) => {
            npz::read(std::io::BufReader::new(file), share).map(|matrix| of_matrix(matrix, [0; 2]))
        }
        ([b'P', b'K', 3 | 5, 4 | 6, ..], None) => {
            let mut whole = Vec::new();
            source
                .read_to_end(&mut whole)
                .map_err(unplaced)
                .and_then(|_| npz::read(Cursor::new(whole), share))
                .map(|matrix| of_matrix(matrix, [0; 2]))
        }
        (b"\x93NUMPY", _) => {
            npy::read_matrix(source, size.unwrap_or(u64::MAX), share).map(|matrix| of_matrix(matrix, [0; 2]))
        }
        _ if matches!(extension(path).as_str(), "npz" | "npy") => {
            Err(Error::Invalid("it does not begin as a NumPy file does".into()))
        }
        ([0x1f, 0x8b, ..], _) => text(Box::new(flate2::read::MultiGzDecoder::new(source)), None),
        ([0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..], _) => {
            zstd::Decoder::new(source).map_err(unplaced).and_then(|decoder| text(Box::new(decoder), None))
        }
        _ => text(Box::new(source), size),
    };
    content.map_err(in_file(path))
}

#[derive(Clone, Copy)]
enum Kind {
    Market,
    MarketGzip,
    MarketZstd,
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
    /// The name must end in `.mtx`, `.mtx.gz`, `.mtx.zst`, `.npz` or `.npy`, and its folder must exist.
    pub fn new(path: &'a Path) -> Result<Self> {
        let kind = match extension(path).as_str() {
            "mtx" | "mm" => Kind::Market,
            "mtx.gz" => Kind::MarketGzip,
            "mtx.zst" => Kind::MarketZstd,
            "npz" => Kind::Npz,
            "npy" => Kind::Npy,
            _ => {
                return Err(in_file(path)(Error::Invalid(
                    "an output's name must end in .mtx, .mtx.gz, .mtx.zst, .npz or .npy".into(),
                )));
            }
        };
        check_writable(path).map(|()| Self { path, kind })
    }

    /// Writes the matrix, as [`write_atomically`] does.
    pub fn write<T: Numeric>(self, matrix: &Matrix<T>) -> Result<()> {
        let matrix = AnyMatrix::from(matrix.clone());
        atomic::replace(self.path, &mut |file| match self.kind {
            Kind::Market => market_write::write(&matrix, file),
            Kind::MarketGzip => {
                let mut packed = flate2::write::GzEncoder::new(file, flate2::Compression::fast());
                market_write::write(&matrix, &mut packed).and_then(|()| packed.try_finish().map_err(unplaced))
            }
            Kind::MarketZstd => {
                let mut packed = zstd::Encoder::new(file, 1).map_err(unplaced)?;
                packed.include_checksum(true).map_err(unplaced)?;
                market_write::write(&matrix, &mut packed).and_then(|()| packed.do_finish().map_err(unplaced))
            }
            Kind::Npz => npz::write(&matrix, file),
            Kind::Npy => npy::write_matrix(&matrix, file),
        })
    }
}

/// Writes a matrix to a file; see [`Output`].
pub fn write<T: Numeric>(matrix: &Matrix<T>, path: impl AsRef<Path>) -> Result<()> {
    Output::new(path.as_ref())?.write(matrix)
}

/// The end of a file's name in lower case: its last part, or its last two if the last names a compression.
fn extension(path: &Path) -> String {
    let last = |path: &Path| path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    match last(path) {
        packing if packing == "gz" || packing == "zst" => format!("{}.{packing}", last(&path.with_extension(""))),
        plain => plain,
    }
}

/// An error from the system, which [`in_file`] will give its path.
fn unplaced(cause: impl Into<std::io::Error>) -> Error {
    Error::Invalid(cause.into().to_string())
}

/// Names the file in an error that does not name it yet.
pub(crate) fn in_file(path: &Path) -> impl Fn(Error) -> Error {
    move |error| match error {
        Error::Io { .. } | Error::File { .. } | Error::Rank { .. } => error,
        _ => Error::File { path: path.into(), line: None, cause: error.to_string() },
    }
}
