//! Tells whether two names lead to the same file, through any links.

use std::path::{Path, PathBuf};

use crate::atomic_file::folder_of;

/// What two names of one file have in common. A character device, such as a terminal or `/dev/null`, has none, since
/// it keeps nothing that could be lost.
#[derive(Debug, PartialEq)]
pub(super) enum Identity {
    /// Something that stores data.
    File(system::Key),
    /// A pipe or a socket.
    #[cfg(unix)]
    Pipe(system::Key),
    /// A file that does not exist yet, by its canonical path.
    Planned(PathBuf),
}

impl Identity {
    pub(super) fn of_path(path: &Path) -> Option<Self> {
        if path.exists() {
            return system::of_existing(path);
        }
        let folder = folder_of(path).canonicalize().ok()?;
        Some(Self::Planned(folder.join(path.file_name()?)))
    }

    pub(super) fn of_standard_input() -> Option<Self> {
        system::of_stream(std::io::stdin())
    }

    pub(super) fn of_standard_output() -> Option<Self> {
        system::of_stream(std::io::stdout())
    }

    pub(super) fn of_standard_error() -> Option<Self> {
        system::of_stream(std::io::stderr())
    }
}

#[cfg(unix)]
mod system {
    use std::fs::{File, Metadata};
    use std::os::fd::AsFd;
    use std::os::unix::fs::{FileTypeExt, MetadataExt};
    use std::path::Path;

    use super::Identity;

    #[derive(Debug, PartialEq)]
    pub(in crate::io) struct Key {
        device: u64,
        inode: u64,
    }

    pub(super) fn of_existing(path: &Path) -> Option<Identity> {
        of_metadata(&path.metadata().ok()?)
    }

    pub(super) fn of_stream(stream: impl AsFd) -> Option<Identity> {
        let file = File::from(stream.as_fd().try_clone_to_owned().ok()?);
        of_metadata(&file.metadata().ok()?)
    }

    fn of_metadata(about: &Metadata) -> Option<Identity> {
        let key = Key { device: about.dev(), inode: about.ino() };
        let kind = about.file_type();
        if kind.is_char_device() {
            None
        } else if kind.is_fifo() || kind.is_socket() {
            Some(Identity::Pipe(key))
        } else {
            Some(Identity::File(key))
        }
    }
}

#[cfg(not(unix))]
mod system {
    use std::path::{Path, PathBuf};

    use super::Identity;

    pub(super) type Key = PathBuf;

    pub(super) fn of_existing(path: &Path) -> Option<Identity> {
        path.canonicalize().ok().map(Identity::File)
    }

    /// The file behind a stream is not known here, so each stream counts as a file of its own.
    pub(super) fn of_stream<Stream>(_stream: Stream) -> Option<Identity> {
        Some(Identity::Planned(std::any::type_name::<Stream>().into()))
    }
}
