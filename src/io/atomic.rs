//! Writes a file that has no name yet, and gives it its place once it is whole.

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use atomic_write_file::AtomicWriteFile;

use super::{in_file, unplaced};
use crate::error::ensure;
use crate::{Error, Result};

/// Writes a file that appears whole or not at all: after a failure or an interrupt, any old one is still there. A file
/// that is replaced keeps its permissions, and a link keeps pointing at it.
pub fn write_atomically(
    path: impl AsRef<Path>,
    mut write: impl FnMut(&mut dyn Write) -> std::io::Result<()>,
) -> Result<()> {
    replace(path.as_ref(), &mut |file| write(file).map_err(unplaced))
}

/// Fails as [`write_atomically`] would before it writes, so that long work is not done for nothing.
pub fn check_writable(path: impl AsRef<Path>) -> Result<()> {
    draft(path.as_ref()).map(drop).map_err(in_file(path.as_ref()))
}

pub(super) fn replace(path: &Path, write: &mut dyn FnMut(&mut BufWriter<AtomicWriteFile>) -> Result<()>) -> Result<()> {
    let mut writer = BufWriter::with_capacity(1 << 16, draft(path).map_err(in_file(path))?);
    write(&mut writer).map_err(in_file(path))?;
    writer
        .into_inner()
        .map_err(|failure| failure.into_error())
        .and_then(AtomicWriteFile::commit)
        .map_err(Error::io(path))
}

fn draft(path: &Path) -> Result<AtomicWriteFile> {
    let dangling = || path.read_link().map(|link| path.with_file_name(link));
    let target: PathBuf = path.canonicalize().or_else(|_| dangling()).unwrap_or_else(|_| path.into());
    ensure!(target.metadata().map_or(true, |old| old.is_file()), "it is not a regular file");
    AtomicWriteFile::open(target).map_err(Error::io(path))
}
