//! gzip streams, and the deflated members of zip archives.
//!
//! These call zlib-rs directly. flate2 could use it too, but only through a feature that would also change what the rest
//! of a user's program writes with flate2.

use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};

use zlib_rs::{Deflate, DeflateFlush, Inflate, InflateFlush, Status};

const BUFFER_BYTES: usize = 1 << 16;
const WINDOW_BITS: u8 = 15;
/// zlib's way to ask for gzip's header and trailer.
const GZIP_WINDOW_BITS: u8 = WINDOW_BITS + 16;
/// The quickest level, at which compression keeps up with the text that is made.
const LEVEL: i32 = 1;

enum Framing {
    /// One or more gzip streams in a row, each with its own checksum.
    Gzip,
    /// One bare stream, whose checksum the archive states.
    ZipMember { stated_crc: u32, crc: crc32fast::Hasher },
}

/// Reads what a compressed source holds, and fails if that is damaged or cut short.
pub(super) struct Decoder<R> {
    source: BufReader<R>,
    inflate: Inflate,
    framing: Framing,
    is_finished: bool,
}

impl<R: Read> Decoder<R> {
    pub(super) fn gzip(source: R) -> Self {
        Self::new(source, Inflate::new(true, GZIP_WINDOW_BITS), Framing::Gzip)
    }

    pub(super) fn zip_member(source: R, stated_crc: u32) -> Self {
        let framing = Framing::ZipMember { stated_crc, crc: crc32fast::Hasher::new() };
        Self::new(source, Inflate::new(false, WINDOW_BITS), framing)
    }

    fn new(source: R, inflate: Inflate, framing: Framing) -> Self {
        Self { source: BufReader::with_capacity(BUFFER_BYTES, source), inflate, framing, is_finished: false }
    }

    fn end_stream(&mut self) -> io::Result<()> {
        match &self.framing {
            Framing::Gzip if !self.source.fill_buf()?.is_empty() => self.inflate = Inflate::new(true, GZIP_WINDOW_BITS),
            Framing::ZipMember { stated_crc, crc } if crc.clone().finalize() != *stated_crc => {
                return Err(damaged("its checksum is wrong"));
            }
            _ => self.is_finished = true,
        }
        Ok(())
    }
}

impl<R: Read> Read for Decoder<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let mut written = 0;
        while written == 0 && !out.is_empty() && !self.is_finished {
            let input = self.source.fill_buf()?;
            let is_input_over = input.is_empty();
            let read_before = self.inflate.total_in();
            let written_before = self.inflate.total_out();
            let status = self.inflate.decompress(input, out, InflateFlush::NoFlush);
            let status = status.map_err(|error| damaged(self.inflate.error_message().unwrap_or(error.as_str())))?;
            self.source.consume((self.inflate.total_in() - read_before) as usize);
            written = (self.inflate.total_out() - written_before) as usize;

            if let Framing::ZipMember { crc, .. } = &mut self.framing {
                crc.update(&out[..written]);
            }
            if status == Status::StreamEnd {
                self.end_stream()?;
            } else if is_input_over && written == 0 {
                return Err(io::Error::new(ErrorKind::UnexpectedEof, "the compressed data is cut short"));
            }
        }
        Ok(written)
    }
}

fn damaged(cause: &str) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, format!("the compressed data is damaged: {cause}"))
}

/// Writes a gzip stream, which is complete after [`finish`](Self::finish).
pub(super) struct GzipEncoder<W> {
    out: W,
    deflate: Deflate,
    buffer: Vec<u8>,
}

impl<W: Write> GzipEncoder<W> {
    pub(super) fn new(out: W) -> Self {
        Self { out, deflate: Deflate::new(LEVEL, true, GZIP_WINDOW_BITS), buffer: vec![0; BUFFER_BYTES] }
    }

    pub(super) fn finish(mut self) -> io::Result<()> {
        while self.compress(&[], DeflateFlush::Finish)? != Status::StreamEnd {}
        Ok(())
    }

    /// Compresses until `input` is used up or the buffer is full, and writes the buffer out.
    fn compress(&mut self, input: &[u8], flush: DeflateFlush) -> io::Result<Status> {
        let written_before = self.deflate.total_out();
        let status = self.deflate.compress(input, &mut self.buffer, flush);
        let status = status.map_err(|error| io::Error::other(error.as_str()))?;
        self.out.write_all(&self.buffer[..(self.deflate.total_out() - written_before) as usize])?;
        Ok(status)
    }
}

impl<W: Write> Write for GzipEncoder<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let read_before = self.deflate.total_in();
        while !bytes.is_empty() && self.deflate.total_in() == read_before {
            self.compress(bytes, DeflateFlush::NoFlush)?;
        }
        Ok((self.deflate.total_in() - read_before) as usize)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
