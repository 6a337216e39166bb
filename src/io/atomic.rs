//! Writes a file beside its place, and renames it there once it is whole.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use crate::error::ensure;
use crate::{Error, Result};

pub(super) fn folder(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// A file that is replaced keeps its permissions, and a link keeps pointing at it.
pub(super) fn replace(path: &Path, write: impl FnOnce(&mut BufWriter<&File>) -> Result<()>) -> Result<()> {
    let dangling = || path.read_link().map(|link| folder(path).join(link));
    let target = path.canonicalize().or_else(|_| dangling()).unwrap_or_else(|_| path.into());
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    let draft = builder.prefix(".maskmul-").tempfile_in(folder(&target)).map_err(Error::io(path))?;
    if let Ok(old) = target.metadata() {
        ensure!(old.is_file(), "it is not a regular file");
        draft.as_file().set_permissions(old.permissions()).map_err(Error::io(path))?;
    }
    let mut writer = BufWriter::with_capacity(1 << 16, draft.as_file());
    write(&mut writer)?;
    writer.flush().and_then(|()| draft.as_file().sync_data()).map_err(Error::io(path))?;
    drop(writer);
    draft.persist(target).map_err(|failure| Error::io(path)(failure.error))?;
    Ok(())
}
