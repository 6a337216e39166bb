//! Writes a matrix in the format that the output's name calls for.

use std::path::Path;

use zip::ZipWriter;

use super::deflate::GzipEncoder;
use super::destination::{Destination, Sink};
use super::{extension, market_write, npy_write, npz_write, system_error};
use crate::algebra::Numeric;
use crate::{AnyMatrix, Error, Matrix, Result};

/// The quickest level, at which compression keeps up with the text that is made.
const ZSTD_LEVEL: i32 = 1;

#[derive(Clone, Copy, PartialEq)]
enum FileFormat {
    Market,
    MarketGzip,
    MarketZstd,
    Npz,
    Npy,
}

impl FileFormat {
    fn of_name(path: &Path) -> Option<Self> {
        match extension(path).as_str() {
            "mtx" | "mm" => Some(Self::Market),
            "mtx.gz" => Some(Self::MarketGzip),
            "mtx.zst" => Some(Self::MarketZstd),
            "npz" => Some(Self::Npz),
            "npy" => Some(Self::Npy),
            _ => None,
        }
    }

    fn write(self, matrix: &AnyMatrix, sink: &mut Sink) -> Result<()> {
        match self {
            Self::Market => market_write::write(matrix, sink.writer()),
            Self::MarketGzip => {
                let mut encoder = GzipEncoder::new(sink.writer());
                market_write::write(matrix, &mut encoder)?;
                encoder.finish().map_err(system_error)
            }
            Self::MarketZstd => {
                let mut encoder = zstd::Encoder::new(sink.writer(), ZSTD_LEVEL).map_err(system_error)?;
                encoder.include_checksum(true).map_err(system_error)?;
                market_write::write(matrix, &mut encoder)?;
                encoder.do_finish().map_err(system_error)
            }
            Self::Npz => match sink {
                Sink::File(file) => npz_write::write(matrix, ZipWriter::new(file)),
                Sink::Stream(stream) => npz_write::write(matrix, ZipWriter::new_stream(stream)),
            },
            Self::Npy => npy_write::write_matrix(matrix, sink.writer()),
        }
    }
}

/// A place to write a matrix, checked before there is one to write.
#[derive(Clone, Copy)]
pub struct Output<'a> {
    path: &'a Path,
    format: FileFormat,
}

impl<'a> Output<'a> {
    /// A file's name must end in `.mtx`, `.mtx.gz`, `.mtx.zst`, `.npz` or `.npy`, and its folder must exist.
    /// A stream with any other name, such as `-` or `/dev/fd/3`, gets Matrix Market text.
    pub fn new(path: &'a Path) -> Result<Self> {
        let destination = Destination::new(path)?;
        let format = match FileFormat::of_name(path) {
            Some(format) => format,
            None if !destination.is_file() => FileFormat::Market,
            None => {
                let cause = "an output's name must end in .mtx, .mtx.gz, .mtx.zst, .npz or .npy".into();
                return Err(Error::File { path: path.into(), line: None, cause });
            }
        };
        Ok(Self { path, format })
    }

    /// Whether the name `other` calls for the format that this output has.
    pub fn suits_name(self, other: impl AsRef<Path>) -> bool {
        FileFormat::of_name(other.as_ref()) == Some(self.format)
    }

    /// Writes the matrix, as [`write_atomically`](super::write_atomically) does.
    pub fn write<T: Numeric>(self, matrix: &Matrix<T>) -> Result<()> {
        let matrix = AnyMatrix::from(matrix.clone());
        Destination::new(self.path)?.fill(&mut |sink| self.format.write(&matrix, sink))
    }
}

/// Writes a matrix to a file; see [`Output`].
pub fn write<T: Numeric>(matrix: &Matrix<T>, path: impl AsRef<Path>) -> Result<()> {
    Output::new(path.as_ref())?.write(matrix)
}
