//! Cuts a stream into blocks of whole lines.

use std::io::Read;

/// Text is read and parsed this much at a time, so that it stays in the L2 cache.
pub(super) const BLOCK_BYTES: usize = 256 << 10;
/// A line of a METIS file lists all the neighbours of a vertex, and this is room for over ten million.
const MAX_LINE_BYTES: usize = 128 << 20;

pub(super) struct Blocks<'a> {
    source: Box<dyn Read + Send + 'a>,
    /// The beginning of the next line, which the last read cut off.
    partial_line: Vec<u8>,
    ended: bool,
}

impl<'a> Blocks<'a> {
    pub(super) fn new(source: Box<dyn Read + Send + 'a>) -> Self {
        Self { source, partial_line: Vec::new(), ended: false }
    }

    pub(super) fn has_ended(&self) -> bool {
        self.ended
    }

    /// Makes this the end of the stream, so that no more is read.
    pub(super) fn abandon(&mut self) {
        self.ended = true;
    }

    /// Appends the next block of lines to `lines`. After an error, nothing has been appended.
    pub(super) fn append_to(&mut self, lines: &mut Vec<u8>) -> Result<(), String> {
        let start = lines.len();
        let outcome = self.read_to_line_end(lines);
        if outcome.is_err() {
            self.abandon();
            lines.truncate(start);
        }
        outcome
    }

    fn read_to_line_end(&mut self, lines: &mut Vec<u8>) -> Result<(), String> {
        let start = lines.len();
        let mut searched = start;
        lines.append(&mut self.partial_line);
        while !self.ended {
            let mut block = self.source.by_ref().take(BLOCK_BYTES as u64);
            self.ended = block.read_to_end(lines).map_err(|cause| cause.to_string())? < BLOCK_BYTES;

            // The last byte is left for the next round, since it may be the first half of "\r\n".
            let end = if self.ended { lines.len() } else { lines.len() - 1 };
            if memchr::memchr(b'\n', &lines[searched..]).is_none() {
                replace_carriage_returns(&mut lines[searched..end]);
            }
            if self.ended {
                break;
            }
            if let Some(line_end) = memchr::memrchr(b'\n', &lines[searched..]) {
                self.partial_line.extend(lines.drain(searched + line_end + 1..));
                break;
            }
            if lines.len() - start > MAX_LINE_BYTES {
                return Err(format!("a line is longer than {} MiB; is this a text file?", MAX_LINE_BYTES >> 20));
            }
            searched = end;
        }
        Ok(())
    }
}

/// Some spreadsheets end lines with a carriage return alone.
fn replace_carriage_returns(text: &mut [u8]) {
    for byte in text.iter_mut().filter(|byte| **byte == b'\r') {
        *byte = b'\n';
    }
}
