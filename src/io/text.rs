//! Text files: the first lines one by one, and the rest in parallel.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;
use std::sync::Mutex;

use super::Share;
use crate::{Error, Result, host};

/// Text is read and parsed this much at a time, so that it stays in L2.
const BLOCK_BYTES: usize = 256 << 10;
const LONGEST_LINE: usize = 8 << 20;

/// Whole lines from a stream.
struct Blocks<'a> {
    source: Box<dyn Read + Send + 'a>,
    /// The beginning of the next line.
    rest: Vec<u8>,
    ended: bool,
}

impl Blocks<'_> {
    /// Fills `block` with lines. It is empty once the stream has ended.
    fn next(&mut self, block: &mut Vec<u8>) -> Result<(), String> {
        block.clear();
        block.append(&mut self.rest);
        while !self.ended {
            let read = self.source.by_ref().take(BLOCK_BYTES as u64).read_to_end(block);
            self.ended = read.as_ref().map_or(true, |&count| count < BLOCK_BYTES);
            read.map_err(|cause| cause.to_string())?;
            if memchr::memchr(b'\n', block).is_none() {
                // Some spreadsheets end lines with a carriage return alone.
                block.iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
            }
            if let Some(last) = memchr::memrchr(b'\n', block).filter(|_| !self.ended) {
                self.rest.extend(block.drain(last + 1..));
                break;
            } else if block.len() > LONGEST_LINE {
                self.ended = true;
                return Err(format!("a line is longer than {LONGEST_LINE} bytes; is this a text file?"));
            }
        }
        Ok(())
    }
}

pub(super) struct Text<'a> {
    path: &'a Path,
    /// The bytes in the file, if that is known.
    pub(super) size: Option<u64>,
    pub(super) share: Share,
    blocks: Blocks<'a>,
    /// `block[start..]` is lines that have not been taken.
    block: Vec<u8>,
    start: usize,
    lines_taken: u64,
}

impl<'a> Text<'a> {
    pub(super) fn new(bytes: Box<dyn Read + Send + 'a>, path: &'a Path, size: Option<u64>, share: Share) -> Self {
        let source =
            Box::new(encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes));
        Self {
            path,
            size,
            share,
            blocks: Blocks { source, rest: Vec::new(), ended: false },
            block: Vec::new(),
            start: 0,
            lines_taken: 0,
        }
    }

    /// An error on the line that is next.
    pub(super) fn error(&self, cause: impl Into<String>) -> Error {
        self.error_at(self.lines_taken + 1, cause)
    }

    pub(super) fn error_at(&self, line: u64, cause: impl Into<String>) -> Error {
        Error::File { path: self.path.into(), line: Some(line), cause: cause.into() }
    }

    pub(super) fn line(&self) -> u64 {
        self.lines_taken + 1
    }

    /// Whether more than the lines in hand is still to come.
    pub(super) fn is_long(&self) -> bool {
        !self.blocks.ended
    }

    /// The next line that is not blank, trimmed. It stays the next until [`Self::advance`].
    pub(super) fn peek(&mut self) -> Result<Option<Vec<u8>>> {
        loop {
            if self.start == self.block.len() {
                self.start = 0;
                self.blocks.next(&mut self.block).map_err(|cause| self.error(cause))?;
            }
            let line = self.lines_in_hand().next().map(|line| line.trim_ascii().to_vec());
            if line.as_ref().is_none_or(|line| !line.is_empty()) {
                return Ok(line);
            }
            self.advance();
        }
    }

    /// The next line, and as many after it as have been read.
    pub(super) fn lines_in_hand(&self) -> impl Iterator<Item = &[u8]> {
        self.block[self.start..].split_inclusive(|&byte| byte == b'\n')
    }

    /// About how many lines this reader will keep of a long file, going by those in hand; zero if its size is unknown.
    pub(super) fn likely_lines(&self) -> usize {
        let in_hand = &self.block[self.start..];
        let blocks = self.size.filter(|_| self.is_long()).map_or(0, |size| size / BLOCK_BYTES as u64 + 1);
        memchr::memchr_iter(b'\n', in_hand).count() * blocks as usize / self.share.readers as usize
    }

    pub(super) fn advance(&mut self) {
        let rest = &self.block[self.start..];
        self.start += memchr::memchr(b'\n', rest).map_or(rest.len(), |end| end + 1);
        self.lines_taken += 1;
    }

    /// Gives `parse` every further line that is not blank, trimmed, with the piece that it adds to. `collect` gets the
    /// pieces in order, and leaves them empty.
    ///
    /// Each thread in turn reads a block, and parses it while the others read theirs.
    pub(super) fn parse_rest<Piece: Default + Send>(
        &mut self,
        parse: impl Fn(&[u8], &mut Piece) -> Result<(), String> + Sync,
        mut collect: impl FnMut(&mut Piece) -> Result<()> + Send,
    ) -> Result<()> {
        let (threads, path) = (if self.is_long() { rayon::current_num_threads() } else { 1 }, self.path);
        let first = Some(self.block.split_off(std::mem::take(&mut self.start)));
        let (reading, ordering) = (
            Mutex::new((&mut self.blocks, first, 0)),
            Mutex::new((BTreeMap::new(), 0, &mut self.lines_taken, &mut collect)),
        );
        let outcomes = host::map_each(0..threads, |_| {
            let (mut block, mut piece) = (Vec::new(), Piece::default());
            loop {
                let (number, read) = {
                    let (blocks, first, count) = &mut *host::lock(&reading);
                    let read = match first.take() {
                        Some(first) => {
                            block = first;
                            Ok(())
                        }
                        None if blocks.ended => return Ok(()),
                        None => blocks.next(&mut block),
                    };
                    (std::mem::replace(count, *count + 1), read)
                };
                let parsed =
                    read.map_or_else(|cause| (0, Err(cause)), |()| parse_lines(&block, |line| parse(line, &mut piece)));
                let (waiting, next, lines_taken, collect) = &mut *host::lock(&ordering);
                waiting.insert(number, (parsed, std::mem::take(&mut piece)));
                while let Some(((lines, outcome), mut ready)) = waiting.remove(next) {
                    **lines_taken += lines;
                    let outcome = outcome.map_err(|cause| Error::File {
                        path: path.into(),
                        line: Some(**lines_taken + 1),
                        cause,
                    });
                    if let Err(error) = outcome.and_then(|()| collect(&mut ready)) {
                        host::lock(&reading).0.ended = true;
                        return Err(error);
                    }
                    (*next, piece) = (*next + 1, ready);
                }
            }
        });
        self.block.clear();
        outcomes.into_iter().collect()
    }
}

/// How many lines were parsed, and what was wrong with the next, if anything.
fn parse_lines(text: &[u8], mut parse: impl FnMut(&[u8]) -> Result<(), String>) -> (u64, Result<(), String>) {
    let (mut start, mut lines) = (0, 0);
    for end in memchr::memchr_iter(b'\n', text).chain(text.last().filter(|&&last| last != b'\n').map(|_| text.len())) {
        let line = text[start..end].trim_ascii();
        if !line.is_empty()
            && let Err(cause) = parse(line)
        {
            return (lines, Err(cause));
        }
        (start, lines) = (end + 1, lines + 1);
    }
    (lines, Ok(()))
}
