//! Opens an input, and hands it to the reader that its first bytes call for.

use std::fs::File;
use std::io::{BufReader, Cursor, Read};
use std::path::Path;

use super::market::{self, Duplicates};
use super::text::Text;
use super::{Share, bad_content, extension, in_file, market_header, npy, npz, system_error};
use crate::{AnyMatrix, Error, Result};

/// Enough of a file's beginning to tell its format.
const MAGIC_BYTES: u64 = 6;

/// A matrix from a file that states its dimensions.
pub(super) struct MatrixFile {
    pub(super) matrix: AnyMatrix,
    /// The number that the file gives its first row and column.
    pub(super) base: u64,
    /// How many entries repeated another, where the format's reader counts them.
    pub(super) duplicates: u64,
}

/// A matrix, or what the caller made of an edge list.
#[allow(clippy::large_enum_variant, reason = "there is one for each file")]
pub(super) enum Parsed<Edges> {
    Matrix(MatrixFile),
    Edges(Edges),
}

/// The outermost format of a file.
#[derive(Clone, Copy, PartialEq)]
enum Container {
    Zip,
    Npy,
    Gzip,
    Zstd,
    Plain,
}

impl Container {
    fn of(magic: &[u8]) -> Self {
        match magic {
            [b'P', b'K', 3 | 5, 4 | 6, ..] => Self::Zip,
            b"\x93NUMPY" => Self::Npy,
            [0x1f, 0x8b, ..] => Self::Gzip,
            // The second pattern is a skippable frame, with which pzstd begins.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Self::Zstd,
            _ => Self::Plain,
        }
    }
}

/// One reading of one input.
struct Reader<'a, Edges> {
    /// What messages call the input.
    name: &'a Path,
    share: Share,
    duplicates: Duplicates,
    read_edges: &'a dyn Fn(Text<'_>) -> Result<Edges>,
}

/// Reads `path`, where `-` is standard input. Text that is not Matrix Market goes to `read_edges`.
pub(super) fn read<Edges>(
    path: &Path,
    share: Share,
    duplicates: Duplicates,
    read_edges: &dyn Fn(Text<'_>) -> Result<Edges>,
) -> Result<Parsed<Edges>> {
    let is_standard_input = path == Path::new("-");
    let name = if is_standard_input { Path::new("standard input") } else { path };
    let reader = Reader { name, share, duplicates, read_edges };
    let parsed = if is_standard_input {
        reader.read_bytes(Box::new(std::io::stdin()), None)
    } else {
        let file = File::open(path).map_err(Error::io(path))?;
        let is_regular = file.metadata().is_ok_and(|about| about.is_file());
        reader.read_bytes(Box::new(&file), is_regular.then_some(&file))
    };
    parsed.map_err(in_file(name))
}

impl<Edges> Reader<'_, Edges> {
    /// `regular_file` is the file behind `bytes`, if it has a size and can seek.
    fn read_bytes(&self, mut bytes: Box<dyn Read + Send + '_>, regular_file: Option<&File>) -> Result<Parsed<Edges>> {
        let size = regular_file.and_then(|file| file.metadata().ok()).map(|about| about.len());
        let mut magic = Vec::new();
        bytes.by_ref().take(MAGIC_BYTES).read_to_end(&mut magic).map_err(system_error)?;
        let container = Container::of(&magic);
        let mut bytes = Cursor::new(magic).chain(bytes);

        let zero_based = |matrix| Parsed::Matrix(MatrixFile { matrix, base: 0, duplicates: 0 });
        match container {
            Container::Zip => match regular_file {
                Some(file) => npz::read(BufReader::new(file), self.share).map(zero_based),
                None => {
                    // An archive's directory is at its end, so one that comes through a pipe is read whole first.
                    let mut archive = Vec::new();
                    bytes.read_to_end(&mut archive).map_err(system_error)?;
                    npz::read(Cursor::new(archive), self.share).map(zero_based)
                }
            },
            Container::Npy => npy::read_matrix(bytes, size.unwrap_or(u64::MAX), self.share).map(zero_based),
            _ if matches!(extension(self.name).as_str(), "npz" | "npy") => {
                Err(bad_content("it does not begin as a NumPy file does"))
            }
            Container::Gzip => self.read_text(Box::new(super::deflate::Decoder::gzip(bytes)), None),
            Container::Zstd => self.read_text(Box::new(zstd::Decoder::new(bytes).map_err(system_error)?), None),
            Container::Plain => self.read_text(Box::new(bytes), size),
        }
    }

    fn read_text(&self, bytes: Box<dyn Read + Send + '_>, size: Option<u64>) -> Result<Parsed<Edges>> {
        let mut text = Text::new(bytes, self.name, size, self.share);
        let is_named_market = matches!(extension(self.name).split('.').next(), Some("mtx" | "mm"));
        if market_header::is_next(&mut text)? || is_named_market {
            market::read(text, self.duplicates).map(Parsed::Matrix)
        } else {
            (self.read_edges)(text).map(Parsed::Edges)
        }
    }
}
