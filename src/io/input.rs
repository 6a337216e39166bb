//! Opens an input, and hands it to the reader that its first bytes call for.

use std::fs::File;
use std::io::{BufReader, Cursor, Read};
use std::path::Path;

use super::graphs::{self, Edges};
use super::rules::Request;
use super::text::Text;
use super::{Share, bad_content, extension, market, market_header, npy, npz, system_error};
use crate::{AnyMatrix, Error, Result};

/// The largest window that zstd can write, with `--long=31`. Memory is taken only as the window fills.
const ZSTD_WINDOW_LOG: u32 = if usize::BITS < 64 { 30 } else { 31 };

/// Enough of a file's beginning to tell its format.
const MAGIC_BYTES: u64 = 6;

/// A matrix from a file that states its dimensions.
pub(super) struct MatrixFile {
    pub(super) matrix: AnyMatrix,
    /// The number that the file gives its first row and column.
    pub(super) base: u64,
    /// How many entries repeated another, where the format's reader counts them.
    pub(super) duplicates: u64,
    /// Whether the file is a dense array, and not a list of entries.
    pub(super) is_dense: bool,
}

/// What a file holds.
#[allow(clippy::large_enum_variant, reason = "there is one for each file")]
pub(super) enum Parsed {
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

/// An open input.
struct Input<'a> {
    /// What messages call it.
    name: &'a Path,
    container: Container,
    bytes: Box<dyn Read + Send>,
    /// Another handle to the file behind `bytes`, if that has a size and can seek.
    regular_file: Option<File>,
}

/// What messages call the input at `path`.
pub(super) fn name_of(path: &Path) -> &Path {
    if path == Path::new("-") { Path::new("standard input") } else { path }
}

/// Reads `path`, where `-` is standard input. An error may not name the file yet.
pub(super) fn read(path: &Path, share: Share, request: Request<'_>) -> Result<Parsed> {
    let mut input = Input::open(path)?;
    let extension = extension(input.name);
    match input.container {
        Container::Zip if extension == "xlsx" || extension == "ods" => {
            Err(bad_content("this is a spreadsheet's workbook, which maskmul does not read; save the sheet as CSV"))
        }
        Container::Zip => match &input.regular_file {
            Some(file) => npz::read(BufReader::new(file), share).map(Parsed::Matrix),
            None => {
                // An archive's directory is at its end, so one that comes through a pipe is read whole first.
                let mut archive = Vec::new();
                input.bytes.read_to_end(&mut archive).map_err(system_error)?;
                npz::read(Cursor::new(archive), share).map(Parsed::Matrix)
            }
        },
        Container::Npy => {
            let size = input.size().unwrap_or(u64::MAX);
            let matrix = npy::read_matrix(input.bytes, size, share)?;
            Ok(Parsed::Matrix(MatrixFile { matrix, base: 0, duplicates: 0, is_dense: true }))
        }
        _ if extension == "npz" || extension == "npy" => Err(bad_content("it does not begin as a NumPy file does")),
        _ => {
            let mut text = input.into_text(share)?;
            let is_named_market = matches!(extension.split('.').next(), Some("mtx" | "mm"));
            if text.peek()?.is_some_and(|line| market_header::is_banner(&line)) || is_named_market {
                market::read(text).map(Parsed::Matrix)
            } else {
                graphs::read(text, request)
            }
        }
    }
}

/// Opens a text file, which may be compressed.
pub(super) fn open_text(path: &Path) -> Result<Text<'_>> {
    Input::open(path)?.into_text(Share::WHOLE)
}

impl<'a> Input<'a> {
    fn open(path: &'a Path) -> Result<Self> {
        let name = name_of(path);
        let mut regular_file = None;
        let mut bytes: Box<dyn Read + Send> = if path == Path::new("-") {
            Box::new(std::io::stdin())
        } else {
            let file = File::open(path).map_err(Error::io(path))?;
            if file.metadata().is_ok_and(|about| about.is_file()) {
                regular_file = Some(file.try_clone().map_err(Error::io(path))?);
            }
            Box::new(file)
        };
        let mut magic = Vec::new();
        bytes.by_ref().take(MAGIC_BYTES).read_to_end(&mut magic).map_err(Error::io(name))?;
        let container = Container::of(&magic);
        Ok(Self { name, container, bytes: Box::new(Cursor::new(magic).chain(bytes)), regular_file })
    }

    fn size(&self) -> Option<u64> {
        Some(self.regular_file.as_ref()?.metadata().ok()?.len())
    }

    fn into_text(self, share: Share) -> Result<Text<'a>> {
        let size = self.size();
        Ok(match self.container {
            Container::Gzip => Text::new(Box::new(super::deflate::Decoder::gzip(self.bytes)), self.name, None, share),
            Container::Zstd => {
                let mut decoder = zstd::Decoder::new(self.bytes).map_err(Error::io(self.name))?;
                decoder.window_log_max(ZSTD_WINDOW_LOG).map_err(Error::io(self.name))?;
                Text::new(Box::new(decoder), self.name, None, share)
            }
            _ => Text::new(self.bytes, self.name, size, share),
        })
    }
}
