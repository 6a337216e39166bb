//! Text files. A reader takes the first lines one by one, and then has the rest parsed in parallel.

mod blocks;
mod cursor;
mod fields;
mod number;
mod parallel;

use std::io::Read;
use std::path::Path;

use blocks::{BLOCK_BYTES, Blocks};
pub(super) use cursor::Cursor;
pub use fields::Separator;
pub(super) use fields::{Fields, shown, unquoted};
pub(super) use number::{MAX_EXACT_FLOAT, number};
pub(super) use parallel::LineParser;

use super::Share;
use crate::{Error, Result};

/// What is wrong with a line. [`Text::fault_at`] adds the file and the line's number.
#[derive(Debug)]
pub(super) enum Fault {
    /// The line breaks the rules of its format.
    Damaged(String),
    /// The line could mean several things, and `advice` names the option that says which.
    Ambiguous { cause: String, advice: &'static str },
}

impl From<String> for Fault {
    fn from(cause: String) -> Self {
        Self::Damaged(cause)
    }
}

impl From<&str> for Fault {
    fn from(cause: &str) -> Self {
        Self::Damaged(cause.into())
    }
}

impl Fault {
    fn at(self, path: &Path, line: u64) -> Error {
        let path = path.into();
        match self {
            Self::Damaged(cause) => Error::File { path, line: Some(line), cause },
            Self::Ambiguous { cause, advice } => Error::Ambiguous { path, line, cause, advice },
        }
    }
}

/// A line, without its line end.
#[derive(Clone, Copy)]
pub(super) struct Line<'a> {
    /// Counted from 1.
    pub(super) number: u64,
    pub(super) text: &'a [u8],
}

/// A text that is being read. The lines that have been read but not yet taken are *buffered*, and can be looked at.
pub(super) struct Text<'a> {
    pub(super) path: &'a Path,
    /// The bytes in the file, if that is known.
    pub(super) size: Option<u64>,
    pub(super) share: Share,
    blocks: Blocks<'a>,
    /// `buffer[start..]` is the buffered lines.
    buffer: Vec<u8>,
    start: usize,
    lines_taken: u64,
}

impl<'a> Text<'a> {
    pub(super) fn new(bytes: Box<dyn Read + Send + 'a>, path: &'a Path, size: Option<u64>, share: Share) -> Self {
        let utf8 = encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
        Self { path, size, share, blocks: Blocks::new(Box::new(utf8)), buffer: Vec::new(), start: 0, lines_taken: 0 }
    }

    /// The number of the next line.
    pub(super) fn line(&self) -> u64 {
        self.lines_taken + 1
    }

    /// An error on the next line.
    pub(super) fn error(&self, fault: impl Into<Fault>) -> Error {
        self.fault_at(self.line(), fault)
    }

    pub(super) fn fault_at(&self, line: u64, fault: impl Into<Fault>) -> Error {
        fault.into().at(self.path, line)
    }

    /// Whether more than the buffered lines is still to come.
    pub(super) fn is_long(&self) -> bool {
        !self.blocks.has_ended()
    }

    /// The buffered lines.
    pub(super) fn buffered(&self) -> impl Iterator<Item = Line<'_>> {
        let lines = self.buffer[self.start..].split_inclusive(|&byte| byte == b'\n');
        lines.zip(self.line()..).map(|(text, number)| Line { number, text: without_line_end(text) })
    }

    /// Reads on until `count` buffered lines pass `test`, or the text ends.
    pub(super) fn buffer_lines(&mut self, count: usize, test: impl Fn(&[u8]) -> bool) -> Result<()> {
        while self.is_long() && self.buffered().filter(|line| test(line.text)).nth(count - 1).is_none() {
            self.buffer.drain(..std::mem::take(&mut self.start));
            // Doubling the buffer keeps the time for all the counting linear.
            let wanted = 2 * self.buffer.len();
            while self.is_long() && self.buffer.len() <= wanted {
                if let Err(cause) = self.blocks.append_to(&mut self.buffer) {
                    return Err(self.fault_at(self.line() + self.buffered().count() as u64, cause));
                }
            }
        }
        Ok(())
    }

    /// The next line that is not blank, trimmed. It stays the next until [`Self::advance`].
    pub(super) fn peek(&mut self) -> Result<Option<Vec<u8>>> {
        loop {
            self.buffer_lines(1, |_| true)?;
            let Some(line) = self.buffered().next() else { return Ok(None) };
            match line.text.trim_ascii() {
                [] => {}
                text => return Ok(Some(text.to_vec())),
            }
            self.advance();
        }
    }

    /// Takes the next buffered line.
    pub(super) fn advance(&mut self) {
        let rest = &self.buffer[self.start..];
        self.start += memchr::memchr(b'\n', rest).map_or(rest.len(), |end| end + 1);
        self.lines_taken += 1;
    }

    /// Takes the buffered lines that come before the one with this number.
    pub(super) fn advance_to(&mut self, line: u64) {
        while self.line() < line {
            self.advance();
        }
    }

    /// About how many lines of a long file this reader will keep, going by the buffered ones. It is zero if the file's
    /// size is unknown.
    pub(super) fn likely_lines(&self) -> usize {
        let Some(size) = self.size.filter(|_| self.is_long()) else { return 0 };
        let buffered = &self.buffer[self.start..];
        let lines = memchr::memchr_iter(b'\n', buffered).count();
        let buffers = size as usize / buffered.len().max(BLOCK_BYTES / 2) + 1;
        lines * buffers / self.share.readers as usize
    }
}

/// A line without a byte-order mark, with which each of several files that have been joined may begin.
pub(super) fn without_bom(line: &[u8]) -> &[u8] {
    line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line)
}

fn without_line_end(line: &[u8]) -> &[u8] {
    let line = line.strip_suffix(b"\n").unwrap_or(line);
    line.strip_suffix(b"\r").unwrap_or(line)
}
