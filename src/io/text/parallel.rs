//! Parses the body of a text on all threads. Each thread in turn reads a block, and parses it while the others read
//! theirs. What the blocks yield is collected in the order of the file, so an error is always the first one.

use std::collections::BTreeMap;
use std::sync::Mutex;

use super::blocks::Blocks;
use super::{Cursor, Fault, Text};
use crate::{Result, host};

/// The grammar of the lines in a file's body.
pub(in crate::io) trait LineParser: Sync {
    /// What the lines of one block yield.
    type Chunk: Default + Send;

    /// Takes a line of the commonest form, with its line end, which is several times as fast as [`Self::parse_line`].
    /// For any other line it returns `None`, and leaves `chunk` as it was.
    fn parse_plain(&self, cursor: &mut Cursor<'_>, chunk: &mut Self::Chunk) -> Option<()>;

    /// Parses any line, which may be blank.
    fn parse_line(&self, line: &[u8], chunk: &mut Self::Chunk) -> Result<(), Fault>;
}

/// Hands out the blocks, numbered in order.
struct Dealer<'a, 'source> {
    /// The lines that were buffered, until they have been dealt as the first block.
    buffered: Option<Vec<u8>>,
    blocks: &'a mut Blocks<'source>,
    dealt: usize,
}

impl Dealer<'_, '_> {
    /// Fills `block`, unless the text has ended. Returns the block's number, and whether it could be read.
    fn deal(&mut self, block: &mut Vec<u8>) -> Option<(usize, Result<(), String>)> {
        block.clear();
        let outcome = match self.buffered.take() {
            Some(buffered) => {
                *block = buffered;
                Ok(())
            }
            None if self.blocks.has_ended() => return None,
            None => self.blocks.append_to(block),
        };
        self.dealt += 1;
        Some((self.dealt - 1, outcome))
    }
}

struct ParsedBlock<Chunk> {
    chunk: Chunk,
    /// The lines that were parsed without a fault.
    lines: u64,
    /// What is wrong with the line after those.
    fault: Option<Fault>,
}

/// Puts the parsed blocks back in order.
struct Collector<Chunk, Collect> {
    waiting: BTreeMap<usize, ParsedBlock<Chunk>>,
    next_block: usize,
    lines_taken: u64,
    collect: Collect,
}

impl Text<'_> {
    /// Parses all the remaining lines. `collect` gets the chunks in order, and must leave them empty.
    pub(in crate::io) fn parse_rest<Parser: LineParser>(
        &mut self,
        parser: &Parser,
        collect: impl FnMut(&mut Parser::Chunk) -> Result<()> + Send,
    ) -> Result<()> {
        let threads = if self.is_long() { rayon::current_num_threads() } else { 1 };
        let path = self.path;
        let buffered = std::mem::take(&mut self.buffer).split_off(std::mem::take(&mut self.start));
        let dealer = Mutex::new(Dealer { buffered: Some(buffered), blocks: &mut self.blocks, dealt: 0 });
        let collector = Collector { waiting: BTreeMap::new(), next_block: 0, lines_taken: self.lines_taken, collect };
        let collector = Mutex::new(collector);

        let work = || -> Result<()> {
            let mut block = Vec::new();
            let mut spare_chunk = Parser::Chunk::default();
            loop {
                let Some((number, outcome)) = host::lock(&dealer).deal(&mut block) else { return Ok(()) };
                let chunk = std::mem::take(&mut spare_chunk);
                let parsed = match outcome {
                    Ok(()) => parse_block(parser, &block, chunk),
                    Err(cause) => ParsedBlock { chunk, lines: 0, fault: Some(cause.into()) },
                };

                let collector = &mut *host::lock(&collector);
                collector.waiting.insert(number, parsed);
                while let Some(mut ready) = collector.waiting.remove(&collector.next_block) {
                    collector.lines_taken += ready.lines;
                    if let Some(fault) = ready.fault {
                        return Err(fault.at(path, collector.lines_taken + 1));
                    }
                    (collector.collect)(&mut ready.chunk)?;
                    collector.next_block += 1;
                    spare_chunk = ready.chunk;
                }
            }
        };
        let outcomes = host::map_each(0..threads, |_| work().inspect_err(|_| host::lock(&dealer).blocks.abandon()));
        self.lines_taken = host::lock(&collector).lines_taken;
        outcomes.into_iter().collect()
    }
}

fn parse_block<Parser: LineParser>(
    parser: &Parser,
    mut rest: &[u8],
    mut chunk: Parser::Chunk,
) -> ParsedBlock<Parser::Chunk> {
    let mut lines = 0;
    while !rest.is_empty() {
        let mut cursor = Cursor::new(rest);
        if parser.parse_plain(&mut cursor, &mut chunk).is_some() {
            rest = cursor.rest();
        } else {
            let length = memchr::memchr(b'\n', rest).map_or(rest.len(), |end| end + 1);
            let (line, after) = rest.split_at(length);
            if let Err(fault) = parser.parse_line(super::without_line_end(line), &mut chunk) {
                return ParsedBlock { chunk, lines, fault: Some(fault) };
            }
            rest = after;
        }
        lines += 1;
    }
    ParsedBlock { chunk, lines, fault: None }
}
