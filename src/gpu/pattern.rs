//! Launches `pattern.cu`: a pattern with its anchors, and prefix sums.

use std::sync::Arc;

use super::map::cast;
use super::prelude::positioned;
use crate::Result;
use crate::algebra::Type;
use crate::device::{Buffer, Device, Module, Source, Template};
use crate::storage::Pattern;

/// Entries that one warp takes, and one block; see `pattern.cuh`.
const TILE: usize = 128;
const BLOCK_ENTRIES: usize = 8 * TILE;
const SCAN_TILE: usize = 2048;

pub(super) fn source(offset: Type) -> Source {
    positioned(Template::Pattern, offset)
}

/// The blocks for a kernel whose warps each take a tile of this many entries.
pub(super) fn tile_blocks(entries: usize) -> usize {
    entries.div_ceil(BLOCK_ENTRIES)
}

/// The 32-bit words in an array with a bit for each entry. Kernels touch whole blocks, and one word beyond.
pub(super) fn bit_words(entries: usize) -> usize {
    tile_blocks(entries) * BLOCK_ENTRIES / 32 + 1
}

/// `Pattern` in `pattern.cuh`, with no anchors. Its offsets must be of the kernel's type.
pub(super) fn unanchored(device: &Device, pattern: &Pattern) -> Result<[u64; 5]> {
    Ok([
        pattern.offsets.device(device)?,
        pattern.indices.device(device)?,
        0,
        pattern.vectors() as u64,
        pattern.nnz() as u64,
    ])
}

/// The same pattern with offsets of this type.
pub(super) fn with_offsets(device: &Device, pattern: &Pattern, offset: Type) -> Result<Pattern> {
    Ok(Pattern { offsets: cast(device, &pattern.offsets, offset)?, indices: pattern.indices.clone() })
}

/// The kernels of `pattern.cu` for one type of offset.
pub(super) struct Positions<'a> {
    pub(super) device: &'a Device,
    pub(super) offset: Type,
    module: Arc<Module>,
}

/// A pattern on the device in which a thread can find the vector of an entry.
pub(super) struct Anchored {
    /// `Pattern` in `pattern.cuh`.
    pub(super) parameter: [u64; 5],
    _buffers: (Pattern, Buffer),
}

/// Prefix sums on the device.
pub(super) struct Scan<'a> {
    device: &'a Device,
    offset: Type,
    tiles: usize,
    within_tile: Buffer,
    before_tile: Buffer,
}

impl<'a> Positions<'a> {
    pub(super) fn new(device: &'a Device, offset: Type) -> Result<Self> {
        Ok(Self { device, offset, module: device.module(source(offset))? })
    }

    /// The pattern must have entries.
    pub(super) fn anchor(&self, pattern: &Pattern) -> Result<Anchored> {
        let (device, vectors, entries) = (self.device, pattern.vectors(), pattern.nnz());
        let count = tile_blocks(entries) * BLOCK_ENTRIES / TILE + 1;
        let (pattern, anchors) = (with_offsets(device, pattern, self.offset)?, device.allocate(count, 4)?);
        let mut parameter = unanchored(device, &pattern)?;
        parameter[2] = anchors.address();
        let kernel =
            self.module.kernel(c"find_anchors", &[&parameter[..], &[count as u64, anchors.address()]].concat());
        device.run(kernel.blocks(tile_blocks(vectors)).step("anchors", vectors, "vectors"))?;
        Ok(Anchored { parameter, _buffers: (pattern, anchors) })
    }

    /// Whether each of a sample of a square pattern's entries has its mirror image.
    pub(super) fn looks_symmetric(&self, pattern: &Anchored) -> Result<bool> {
        const SAMPLES: usize = 1024;
        let answer = self.device.allocate(1, 4)?;
        let kernel = self.module.kernel(c"sample_images", &[&pattern.parameter[..], &[answer.address()]].concat());
        self.device.run(kernel.block_shape(SAMPLES, 0).step("test for symmetry", SAMPLES, "entries"))?;
        Ok(self.device.read::<u32>(&answer, 0, 1)?[0] != 0)
    }

    /// The prefix sums of `count` words.
    pub(super) fn scan_counts(&self, words: u64, count: usize) -> Result<Scan<'a>> {
        self.scan(words, count, 0)
    }

    /// The prefix sums of the set bits in `count` words.
    pub(super) fn scan_bits(&self, words: u64, count: usize) -> Result<Scan<'a>> {
        self.scan(words, count, 1)
    }

    fn scan(&self, words: u64, count: usize, count_bits: u64) -> Result<Scan<'a>> {
        let (device, offset, tiles) = (self.device, self.offset, (count + 1).div_ceil(SCAN_TILE));
        let (within_tile, before_tile) =
            (device.allocate(count + 1, offset.size())?, device.allocate(tiles + 1, offset.size())?);
        let (within, before) = (within_tile.address(), before_tile.address());
        let kernel = self.module.kernel(c"scan_tiles", &[words, count as u64, count_bits, within, before]);
        device.run(kernel.blocks(tiles).step("scan", count, "words"))?;
        if tiles > 1 {
            device.run(
                self.module.kernel(c"scan_totals", &[within, before, tiles as u64]).step("scan", tiles, "tiles"),
            )?;
        }
        Ok(Scan { device, offset, tiles, within_tile, before_tile })
    }
}

impl Scan<'_> {
    /// `Scan` in `scan.cuh`.
    pub(super) fn parameter(&self) -> [u64; 2] {
        [self.within_tile.address(), self.before_tile.address()]
    }

    /// Waits for the scan, and reads the sum of everything.
    pub(super) fn total(&self) -> Result<usize> {
        read_offset(self.device, &self.before_tile, self.offset, self.tiles)
    }
}

/// One of an array of offsets of type `ty`, once the kernels have run.
pub(super) fn read_offset(device: &Device, offsets: &Buffer, ty: Type, place: usize) -> Result<usize> {
    Ok(match ty {
        Type::U32 => device.read::<u32>(offsets, place, 1)?[0] as usize,
        _ => device.read::<u64>(offsets, place, 1)?[0] as usize,
    })
}
