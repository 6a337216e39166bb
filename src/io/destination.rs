//! Opens every output. A regular file is replaced atomically, and anything else is written to directly.

use std::fs::{File, OpenOptions};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use super::identity::Identity;
use super::{in_file, system_error};
use crate::atomic_file::{AtomicFile, folder_of};
use crate::{Error, Result, burble};

const BUFFER_BYTES: usize = 1 << 16;
/// Linux follows at most this many symbolic links in a row.
const MAX_LINKS: usize = 40;

/// Where a path sends the bytes that are written to it.
#[derive(Debug)]
pub struct Destination {
    /// What messages call it.
    name: PathBuf,
    target: Target,
    identity: Option<Identity>,
}

#[derive(Debug, PartialEq)]
enum Target {
    /// A regular file, which need not exist yet. Links have been followed.
    File(PathBuf),
    StandardOutput,
    StandardError,
    /// A pipe, a device, or a descriptor such as `/dev/fd/3`.
    Stream(PathBuf),
}

/// An open destination. Only a file can seek.
pub(super) enum Sink {
    File(BufWriter<AtomicFile>),
    Stream(BufWriter<Box<dyn Write + Send>>),
}

impl Destination {
    /// Finds where `path` leads, and fails if no file can be made there. The path `-` is standard output.
    ///
    /// Nothing is changed, and a pipe is not opened yet, so this can come before long work.
    pub fn new(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let target = Target::of(path).map_err(Error::io(path))?;
        let (name, identity) = match &target {
            Target::StandardOutput => (Path::new("standard output"), Identity::of_standard_output()),
            Target::StandardError => (Path::new("standard error"), Identity::of_standard_error()),
            Target::Stream(stream) => (path, Identity::of_path(stream)),
            Target::File(file) => {
                AtomicFile::open(file).map_err(Error::io(path))?;
                (path, Identity::of_path(file))
            }
        };
        Ok(Self { name: name.into(), target, identity })
    }

    /// Whether this is a regular file, which is replaced whole or not at all.
    pub fn is_file(&self) -> bool {
        matches!(self.target, Target::File(_))
    }

    /// Whether this is standard output, by any of its names.
    pub fn is_standard_output(&self) -> bool {
        self.target == Target::StandardOutput
    }

    /// Whether the two are one file or pipe, under any names, so that one output would spoil the other.
    /// A terminal and `/dev/null` take any number of outputs.
    pub fn clashes_with(&self, other: &Self) -> bool {
        self.identity.is_some() && self.identity == other.identity
    }

    /// Whether writing here would change the file that is read as `input`, where `-` is standard input.
    pub fn overwrites(&self, input: impl AsRef<Path>) -> bool {
        let input = input.as_ref();
        let input = if input == Path::new("-") { Identity::of_standard_input() } else { Identity::of_path(input) };
        matches!(input, Some(Identity::File(_))) && input == self.identity
    }

    /// Opens the destination, lets `write` fill it, and closes it.
    pub(super) fn fill(&self, write: &mut dyn FnMut(&mut Sink) -> Result<()>) -> Result<()> {
        let _operation = burble::on_host("write");
        let mut sink = self.open().map_err(Error::io(&self.name))?;
        write(&mut sink).map_err(in_file(&self.name))?;
        sink.finish().map_err(Error::io(&self.name))
    }

    fn open(&self) -> io::Result<Sink> {
        let stream: Box<dyn Write + Send> = match &self.target {
            Target::File(file) => {
                return Ok(Sink::File(BufWriter::with_capacity(BUFFER_BYTES, AtomicFile::open(file)?)));
            }
            Target::StandardOutput => Box::new(io::stdout()),
            Target::StandardError => Box::new(io::stderr()),
            // A descriptor may stand for a file that the shell opened with `>>`.
            Target::Stream(stream) => Box::<File>::new(OpenOptions::new().append(true).open(stream)?),
        };
        Ok(Sink::Stream(BufWriter::with_capacity(BUFFER_BYTES, stream)))
    }
}

impl Target {
    /// Links are followed one at a time. Resolving them all at once would fail on one whose target does not exist yet,
    /// and would go through `/dev/stdout` to the file that the shell has open.
    fn of(path: &Path) -> io::Result<Self> {
        if path == Path::new("-") {
            return Ok(Self::StandardOutput);
        }
        let mut path = path.to_path_buf();
        for _ in 0..MAX_LINKS {
            if is_descriptor(&path) {
                return Self::of_descriptor(path);
            }
            match path.read_link() {
                Ok(link) => path = folder_of(&path).join(link),
                Err(_) => break,
            }
        }
        match path.metadata() {
            Ok(about) if about.is_dir() => Err(ErrorKind::IsADirectory.into()),
            Ok(about) if !about.is_file() => Ok(Self::Stream(path)),
            Ok(_) => Ok(Self::of_existing_file(path)),
            Err(cause) if cause.kind() == ErrorKind::NotFound && !names_a_folder(&path) => Ok(Self::File(path)),
            Err(cause) => Err(cause),
        }
    }

    fn of_descriptor(path: PathBuf) -> io::Result<Self> {
        if path.ends_with("1") {
            Ok(Self::StandardOutput)
        } else if path.ends_with("2") {
            Ok(Self::StandardError)
        } else {
            path.metadata()?;
            Ok(Self::Stream(path))
        }
    }

    /// Replacing the file behind a standard stream, as in `-o log >> log`, would lose what the stream holds.
    fn of_existing_file(path: PathBuf) -> Self {
        match Identity::of_path(&path) {
            file @ Some(_) if file == Identity::of_standard_output() => Self::StandardOutput,
            file @ Some(_) if file == Identity::of_standard_error() => Self::StandardError,
            _ => Self::File(path),
        }
    }
}

/// Whether `path` is an entry of a folder that lists this process's open files.
fn is_descriptor(path: &Path) -> bool {
    let Ok(folder) = folder_of(path).canonicalize() else { return false };
    let lists = ["/dev/fd", "/proc/self/fd", "/proc/thread-self/fd"];
    lists.into_iter().any(|list| Path::new(list).canonicalize().is_ok_and(|list| list == folder))
}

/// Whether `path` is empty or ends as only a folder's name can, as in `results/`.
fn names_a_folder(path: &Path) -> bool {
    match path.file_name() {
        Some(name) => !path.as_os_str().as_encoded_bytes().ends_with(name.as_encoded_bytes()),
        None => true,
    }
}

impl Sink {
    pub(super) fn writer(&mut self) -> &mut (dyn Write + Send) {
        match self {
            Self::File(file) => file,
            Self::Stream(stream) => stream,
        }
    }

    fn finish(self) -> io::Result<()> {
        match self {
            Self::File(file) => file.into_inner()?.commit(),
            Self::Stream(mut stream) => stream.flush(),
        }
    }
}

/// Writes a file that appears whole or not at all: after a failure or an interrupt, any old one is still there. A file
/// that is replaced keeps its permissions, and a link keeps pointing at it.
///
/// What is not a regular file is written to directly: `-` for standard output, a pipe, a device or `/dev/fd/N`.
pub fn write_atomically(path: impl AsRef<Path>, mut write: impl FnMut(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    Destination::new(path)?.fill(&mut |sink| write(sink.writer()).map_err(system_error))
}

/// Fails as [`write_atomically`] would before it writes, so that long work is not done for nothing.
pub fn check_writable(path: impl AsRef<Path>) -> Result<()> {
    Destination::new(path).map(drop)
}
