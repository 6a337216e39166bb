//! A regular file that appears whole or not at all.
//!
//! The bytes go to a draft in the same folder, which is renamed over the target once it is complete. On Linux the draft
//! has no name until then, so even a process that is killed leaves nothing behind.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use tempfile::{Builder, TempPath};

const DRAFT_PREFIX: &str = ".maskmul-draft-";

/// The new content of a file. Dropping it before [`commit`](Self::commit) leaves the old file as it was.
pub(crate) struct AtomicFile {
    target: PathBuf,
    draft: File,
    /// The draft's name, where the system cannot make a file without one.
    draft_name: Option<TempPath>,
}

impl AtomicFile {
    /// Starts a draft. It takes the permissions and, where that is allowed, the owner of the file that it will replace.
    pub(crate) fn open(target: impl Into<PathBuf>) -> io::Result<Self> {
        let target = target.into();
        let folder = folder_of(&target);
        let (draft, draft_name) = match unnamed::create(folder) {
            Some(draft) => (draft, None),
            None => {
                let named = Builder::new().prefix(DRAFT_PREFIX).make_in(folder, |name| File::create_new(name))?;
                let (draft, name) = named.into_parts();
                (draft, Some(name))
            }
        };
        if let Ok(old) = target.metadata() {
            #[cfg(unix)]
            {
                use std::os::unix::fs::{MetadataExt, fchown};
                // Only root may give a file away, but any member of a group may give it to that group.
                let _ = fchown(&draft, None, Some(old.gid()));
                let _ = fchown(&draft, Some(old.uid()), None);
            }
            draft.set_permissions(old.permissions())?;
        }
        Ok(Self { target, draft, draft_name })
    }

    /// Puts the draft in the target's place.
    pub(crate) fn commit(self) -> io::Result<()> {
        self.draft.sync_data()?;
        let folder = folder_of(&self.target);
        let draft_name = match self.draft_name {
            Some(name) => name,
            None => {
                let link = |name: &Path| unnamed::link(&self.draft, name);
                Builder::new().prefix(DRAFT_PREFIX).make_in(folder, link)?.into_temp_path()
            }
        };
        draft_name.persist(&self.target)?;
        // This makes the rename outlast a power cut. Not every system can sync a folder, and the file is in place.
        let _ = File::open(folder).and_then(|folder| folder.sync_all());
        Ok(())
    }
}

impl Write for AtomicFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.draft.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.draft.flush()
    }
}

impl Seek for AtomicFile {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.draft.seek(position)
    }
}

/// The folder that holds `path`, which is `.` for a bare name.
pub(crate) fn folder_of(path: &Path) -> &Path {
    match path.parent() {
        Some(folder) if !folder.as_os_str().is_empty() => folder,
        _ => Path::new("."),
    }
}

#[cfg(target_os = "linux")]
mod unnamed {
    use std::fs::File;
    use std::os::fd::AsRawFd;
    use std::path::Path;

    use rustix::fs::{AtFlags, CWD, Mode, OFlags};

    /// An unnamed file is given its name through this folder.
    const DESCRIPTORS: &str = "/proc/self/fd";

    /// A file with no name in `folder`, if its file system has such files.
    pub(super) fn create(folder: &Path) -> Option<File> {
        if !Path::new(DESCRIPTORS).is_dir() {
            return None;
        }
        let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
        rustix::fs::open(folder, flags, Mode::from_raw_mode(0o666)).ok().map(File::from)
    }

    pub(super) fn link(file: &File, name: &Path) -> std::io::Result<()> {
        let source = format!("{DESCRIPTORS}/{}", file.as_raw_fd());
        Ok(rustix::fs::linkat(CWD, source, CWD, name, AtFlags::SYMLINK_FOLLOW)?)
    }
}

#[cfg(not(target_os = "linux"))]
mod unnamed {
    use std::fs::File;
    use std::path::Path;

    pub(super) fn create(_folder: &Path) -> Option<File> {
        None
    }

    pub(super) fn link(_file: &File, _name: &Path) -> std::io::Result<()> {
        Err(std::io::ErrorKind::Unsupported.into())
    }
}
