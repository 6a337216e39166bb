//! Text files, plain or gzip: the first lines one by one, and the rest in parallel.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use crate::algebra::{Numeric, Type};
use crate::{Error, Result, host};

/// Text is read this much at a time, and parsed in pieces.
const BLOCK_BYTES: u64 = 8 << 20;
const PIECE_BYTES: usize = 128 << 10;

pub(super) struct Text<'a> {
    path: &'a Path,
    source: Box<dyn Read>,
    block: Vec<u8>,
    /// `block[start..end]` is whole lines that have not been taken. What follows is the beginning of the next.
    start: usize,
    end: usize,
    lines_taken: u64,
}

impl<'a> Text<'a> {
    pub(super) fn new(mut file: BufReader<File>, path: &'a Path) -> Result<Self> {
        let gzip = file.fill_buf().map_err(Error::io(path))?.starts_with(&[0x1f, 0x8b]);
        let bytes: Box<dyn Read> =
            if gzip { Box::new(flate2::bufread::MultiGzDecoder::new(file)) } else { Box::new(file) };
        let source =
            Box::new(encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes));
        Ok(Self { path, source, block: Vec::new(), start: 0, end: 0, lines_taken: 0 })
    }

    /// An error on the line that is next.
    pub(super) fn error(&self, cause: impl Into<String>) -> Error {
        Error::File { path: self.path.into(), line: Some(self.lines_taken + 1), cause: cause.into() }
    }

    /// Makes sure that a line is waiting, unless the file has ended.
    fn fill(&mut self) -> Result<bool> {
        if self.start < self.end {
            return Ok(true);
        }
        self.block.drain(..self.end);
        let count =
            self.source.by_ref().take(BLOCK_BYTES).read_to_end(&mut self.block).map_err(Error::io(self.path))?;
        if memchr::memchr(b'\n', &self.block).is_none() {
            // Some spreadsheets end lines with a carriage return alone.
            self.block.iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
        }
        self.start = 0;
        self.end = match memchr::memrchr(b'\n', &self.block) {
            _ if (count as u64) < BLOCK_BYTES => self.block.len(),
            Some(last) => last + 1,
            None => {
                return Err(self.error(format!("the line is longer than {BLOCK_BYTES} bytes; is this a text file?")));
            }
        };
        Ok(self.end > 0)
    }

    /// The next line that is not blank, trimmed. It stays the next until [`Self::advance`].
    pub(super) fn peek(&mut self) -> Result<Option<Vec<u8>>> {
        while self.fill()? {
            match self.first_line().trim_ascii() {
                [] => self.advance(),
                line => return Ok(Some(line.to_vec())),
            }
        }
        Ok(None)
    }

    pub(super) fn advance(&mut self) {
        self.start += self.first_line().len();
        self.lines_taken += 1;
    }

    fn first_line(&self) -> &[u8] {
        let rest = &self.block[self.start..self.end];
        &rest[..memchr::memchr(b'\n', rest).map_or(rest.len(), |end| end + 1)]
    }

    /// Gives `parse` every further line that is not blank, trimmed, with the piece that it adds to.
    /// `collect` gets the pieces in order.
    pub(super) fn parse_rest<Piece: Default + Send>(
        &mut self,
        parse: impl Fn(&[u8], &mut Piece) -> Result<(), String> + Sync,
        mut collect: impl FnMut(Piece),
    ) -> Result<()> {
        while self.fill()? {
            let mut rest = &self.block[self.start..self.end];
            let pieces = std::iter::from_fn(|| {
                let end = rest.get(PIECE_BYTES..).and_then(|tail| memchr::memchr(b'\n', tail));
                rest.split_off(..end.map_or(rest.len(), |end| PIECE_BYTES + end + 1)).filter(|piece| !piece.is_empty())
            });
            let parsed = host::map_each(pieces, |text| {
                let (mut piece, mut start, mut lines) = (Piece::default(), 0, 0);
                for end in memchr::memchr_iter(b'\n', text).chain((!text.ends_with(b"\n")).then_some(text.len())) {
                    let line = text[start..end].trim_ascii();
                    if let Some(cause) = (!line.is_empty()).then(|| parse(line, &mut piece).err()).flatten() {
                        return (lines, Err(cause));
                    }
                    (start, lines) = (end + 1, lines + 1);
                }
                (lines, Ok(piece))
            });
            for (lines, piece) in parsed {
                self.lines_taken += lines;
                collect(piece.map_err(|cause| self.error(cause))?);
            }
            self.start = self.end;
        }
        Ok(())
    }
}

/// The parts of a line between spaces and tabs.
#[inline]
pub(super) fn words(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty())
}

/// A user's text for an error message: quoted, escaped and short.
pub(super) fn shown(text: &[u8]) -> String {
    const MOST: usize = 40;
    format!(
        "{:?}{}",
        String::from_utf8_lossy(&text[..text.len().min(MOST)]),
        if text.len() > MOST { "..." } else { "" }
    )
}

/// The number that `word` spells, if `T` holds it. A whole number may be written as a float, such as `3.0` or `1e3`.
#[inline]
pub(super) fn number<T: Numeric>(word: &[u8]) -> Option<T> {
    match T::TYPE {
        Type::F32 => fast_float2::parse::<f32, _>(word).ok().map(Numeric::cast),
        Type::F64 => fast_float2::parse::<f64, _>(word).ok().map(Numeric::cast),
        Type::Bool => number::<f64>(word).map(Numeric::cast),
        _ => {
            const EXACT: f64 = (1_u64 << 53) as f64;
            let as_float = || number::<f64>(word).filter(|x| x.fract() == 0.0 && x.abs() < EXACT).map(|x| x as i128);
            let unsigned = atoi_simd::parse::<u64, true, true>(word).ok().map(i128::from);
            let whole = unsigned
                .or_else(|| atoi_simd::parse::<i64, true, true>(word).ok().map(i128::from))
                .or_else(as_float)?;
            let value: T = (whole as u64).cast();
            let kept = if T::TYPE.is_signed() { value.cast::<i64>().into() } else { i128::from(value.cast::<u64>()) };
            (kept == whole).then_some(value)
        }
    }
}
