//! The CUBIN cache on disk.
//!
//! An entry is named `<template>-<key>.maskmul`, where the key hashes everything that shapes the binary. It holds
//! the BLAKE3 hash of its key and binary, then the binary. An entry gets its name only once it is
//! whole, so processes can share a folder and one that is killed leaves nothing behind.

use std::collections::HashSet;
use std::fs;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::{Once, OnceLock};
use std::time::SystemTime;

use etcetera::BaseStrategy;

use super::compiler::{Compiler, options};
use super::source::Source;
use super::template::HEADERS;
use crate::atomic_file::AtomicFile;
use crate::device::libraries::Version;
use crate::{Error, Result, host};

const EXTENSION: &str = "maskmul";
const VAIN_START_NOTE: &str = "maskmul-lacked-a-kernel";
const KEY_DIGITS: usize = 32;
/// Past this, the entries that were used longest ago go. It is room for some thousands of kernels.
const MAX_BYTES: u64 = 512 << 20;

/// Where a binary came from.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Origin {
    Compiler,
    Disk,
}

#[derive(Clone)]
pub(super) struct Binary {
    pub(super) key: String,
    pub(super) cubin: Vec<u8>,
    pub(super) origin: Origin,
}

/// The folder where compiled kernels are kept between processes.
#[derive(Debug)]
pub struct KernelCache {
    dir: Option<PathBuf>,
    /// A message about the first failure to store an entry.
    trouble: OnceLock<String>,
    warning: Once,
}

/// One entry of a [`KernelCache`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CachedKernel {
    /// The key, as the burble shows it.
    pub key: String,
    /// The size of its file.
    pub bytes: u64,
    /// When it was last compiled or loaded.
    pub used: SystemTime,
}

impl KernelCache {
    /// The cache in `dir`; by default in `MASKMUL_CACHE_DIR`, or else in the user's cache folder.
    pub fn new(dir: Option<PathBuf>) -> Self {
        let dir = dir
            .or_else(|| std::env::var_os("MASKMUL_CACHE_DIR").filter(|dir| !dir.is_empty()).map(PathBuf::from))
            .or_else(|| Some(etcetera::choose_base_strategy().ok()?.cache_dir().join("maskmul")));
        Self { dir, trouble: OnceLock::new(), warning: Once::new() }
    }

    /// The folder, unless the user has no home and none was named.
    pub fn dir(&self) -> Option<&Path> {
        self.dir.as_deref()
    }

    /// The entries, in order of key. Other files in the folder are not entries.
    pub fn list(&self) -> Result<Vec<CachedKernel>> {
        let Some(dir) = self.dir().filter(|dir| dir.exists()) else { return Ok(Vec::new()) };
        let files = fs::read_dir(dir).map_err(Error::io(dir))?;
        let mut kernels: Vec<_> = files.flatten().filter_map(|file| describe(&file)).collect();
        kernels.sort_by(|a, b| a.key.cmp(&b.key));
        Ok(kernels)
    }

    /// Removes every entry and nothing else. Returns how many there were.
    pub fn clear(&self) -> Result<usize> {
        let kernels = self.list()?;
        for path in kernels.iter().filter_map(|kernel| self.path(&kernel.key)) {
            fs::remove_file(&path).map_err(Error::io(path))?;
        }
        Ok(kernels.len())
    }

    /// Makes sure that every source has an entry. Returns how many were compiled.
    pub(crate) fn fill(&self, sources: HashSet<Source>, compiler: &Compiler) -> Result<usize> {
        let mut compiled = 0;
        for origin in host::map_each(&sources, |source| self.fetch(source, compiler, None).map(|binary| binary.origin))
        {
            compiled += usize::from(origin? == Origin::Compiler);
        }
        match self.trouble.get() {
            Some(trouble) => Err(Error::Invalid(trouble.clone())),
            None => Ok(compiled),
        }
    }

    /// True if no kernel has been kept here yet.
    pub(crate) fn is_empty(&self) -> bool {
        let files = self.dir().and_then(|dir| fs::read_dir(dir).ok());
        files.is_none_or(|files| files.flatten().all(|file| describe(&file).is_none()))
    }

    /// Notes that a process has started the GPU in vain, for want of a kernel. It returns true every second time, when
    /// it is better to compile than to go on losing that time.
    pub(crate) fn is_second_vain_start(&self) -> bool {
        let Some(note) = self.dir().map(|dir| dir.join(VAIN_START_NOTE)) else { return false };
        let is_second = fs::remove_file(&note).is_ok();
        if !is_second {
            // A folder that cannot be written would not keep the kernels either.
            let _ = fs::write(&note, "");
        }
        is_second
    }

    /// The binary for `source`, if it has an entry that is whole.
    pub(super) fn find(&self, source: &Source, compiler: &Compiler) -> Option<Binary> {
        let key = key(source, compiler.capability, compiler.version());
        Some(Binary { cubin: self.read(&key)?, key, origin: Origin::Disk })
    }

    /// The binary for `source`: from its entry if that is whole, else compiled and stored.
    pub(super) fn fetch(
        &self,
        source: &Source,
        compiler: &Compiler,
        is_abandoned: Option<&AtomicBool>,
    ) -> Result<Binary> {
        if let Some(binary) = self.find(source, compiler) {
            return Ok(binary);
        }
        let key = key(source, compiler.capability, compiler.version());
        let cubin = compiler.compile(source, is_abandoned)?;
        if let Err(cause) = self.write(&key, &cubin) {
            let place = self.dir().map(|dir| format!(" in {}", dir.display())).unwrap_or_default();
            let advice = "set MASKMUL_CACHE_DIR to a folder that you can write";
            let _ = self.trouble.set(format!("compiled kernels cannot be kept{place} ({cause}); {advice}"));
        }
        Ok(Binary { key, cubin, origin: Origin::Compiler })
    }

    /// Warns, the first time only, if an entry could not be stored.
    pub(super) fn warn_once(&self) {
        if let Some(trouble) = self.trouble.get() {
            self.warning.call_once(|| tracing::warn!("warning: {trouble}"));
        }
    }

    fn path(&self, key: &str) -> Option<PathBuf> {
        Some(self.dir()?.join(format!("{key}.{EXTENSION}")))
    }

    fn read(&self, key: &str) -> Option<Vec<u8>> {
        let mut file = fs::File::open(self.path(key)?).ok()?;
        let mut entry = Vec::new();
        file.read_to_end(&mut entry).ok()?;
        // A read-only folder is never trimmed, so it needs no dates.
        let _ = file.set_modified(SystemTime::now());
        let (stored, cubin) = entry.split_first_chunk::<{ blake3::OUT_LEN }>()?;
        (checksum(key, cubin) == *stored).then(|| cubin.to_vec())
    }

    fn write(&self, key: &str, cubin: &[u8]) -> io::Result<()> {
        let (Some(dir), Some(path)) = (self.dir(), self.path(key)) else {
            return Err(io::Error::other("there is no home folder"));
        };
        let mut folder = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
        folder.recursive(true).create(dir)?;
        let mut file = AtomicFile::open(path)?;
        file.write_all(checksum(key, cubin).as_bytes())?;
        file.write_all(cubin)?;
        file.commit()?;
        self.trim();
        Ok(())
    }

    /// Removes the entries that were used longest ago, until the rest fit in `MAX_BYTES`.
    fn trim(&self) {
        let mut kernels = self.list().unwrap_or_default();
        let mut kept = 0;
        kernels.sort_by_key(|kernel| std::cmp::Reverse(kernel.used));
        for kernel in kernels {
            kept += kernel.bytes;
            if kept > MAX_BYTES
                && let Some(path) = self.path(&kernel.key)
            {
                // Another process may have removed it first.
                let _ = fs::remove_file(path);
            }
        }
    }
}

/// The entry that a file is, if it is one.
fn describe(file: &fs::DirEntry) -> Option<CachedKernel> {
    let name = file.file_name().into_string().ok()?;
    let key = name.strip_suffix(EXTENSION)?.strip_suffix('.')?;
    let (_, digits) = key.rsplit_once('-')?;
    let metadata = file.metadata().ok()?;
    if digits.len() != KEY_DIGITS || !digits.bytes().all(|digit| digit.is_ascii_hexdigit()) || !metadata.is_file() {
        return None;
    }
    Some(CachedKernel { key: key.into(), bytes: metadata.len(), used: metadata.modified().ok()? })
}

/// The template's name, and a hash of everything that shapes the binary.
fn key(source: &Source, capability: u32, nvrtc: Version) -> String {
    let mut hasher = blake3::Hasher::new();
    let mut add = |part: &str| _ = hasher.update(part.as_bytes()).update(&[0]);
    add(&format!("{nvrtc} {:?}", options(source, capability, nvrtc)));
    add(&source.text());
    for header in HEADERS {
        add(header.name);
        add(header.text);
    }
    format!("{}-{}", source.template.name(), &hasher.finalize().to_hex()[..KEY_DIGITS])
}

fn checksum(key: &str, cubin: &[u8]) -> blake3::Hash {
    blake3::Hasher::new().update(key.as_bytes()).update(cubin).finalize()
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::{KEY_DIGITS, Version, key};
    use crate::device::{Prelude, Template};

    #[test]
    fn the_hash_changes_with_the_template_the_prelude_the_architecture_and_the_compiler() {
        static FIRST: Template = Template { path: "a.cu", text: "int x;", kernels: &[], constants: &[] };
        static SECOND: Template = Template { text: "int y;", ..FIRST };
        let source = FIRST.with(Prelude::new());
        let nvrtc = Version { major: 13, minor: 0 };
        let keys = [
            key(&source, 90, nvrtc),
            key(&SECOND.with(Prelude::new()), 90, nvrtc),
            key(&FIRST.with(Prelude::new().int("WIDTH", 1)), 90, nvrtc),
            key(&source, 80, nvrtc),
            key(&source, 90, Version { minor: 1, ..nvrtc }),
        ];
        assert_eq!(keys.iter().map(|own| &own[own.len() - KEY_DIGITS..]).collect::<HashSet<_>>().len(), keys.len());
    }
}
