//! Compressed patterns on the device, cut into the tiles by which warps share their entries.

use std::sync::Arc;

use super::scan::{SCAN_TILE, ScanTiles, ScanTotals};
use super::{Pointers, WARP, offset_prelude};
use crate::Result;
use crate::algebra::Type;
use crate::device::{BLOCK, Buffer, Device, Module, Offset, Ptr, PtrMut, Scratch, Source, parameters, template};
use crate::gpu::convert::cast;
use crate::storage::Pattern;

/// The entries that one warp takes.
const TILE: usize = 128;
const TILES_PER_BLOCK: usize = BLOCK / WARP;
const SYMMETRY_SAMPLES: usize = 1024;

parameters! {
    /// `Pattern` in `common/pattern.cuh`.
    pub(in crate::gpu) struct PatternParam<'a> {
        offsets: Ptr<'a, Offset>,
        indices: Ptr<'a, u32>,
        tile_vectors: Ptr<'a, u32>,
        vectors: usize,
        nnz: usize,
    }

    struct FindTileVectors<'a> for find_tile_vectors {
        pattern: PatternParam<'a>,
        count: usize,
        tile_vectors: PtrMut<'a, u32>,
    }

    struct SampleSymmetry<'a> for sample_symmetry { pattern: PatternParam<'a>, all_found: PtrMut<'a, u32> }
}

template! {
    static PATTERN = "common/pattern.cu",
    kernels: [FindTileVectors, SampleSymmetry, ScanTiles, ScanTotals],
    constants: [BLOCK, WARP, TILE, SCAN_TILE, SYMMETRY_SAMPLES],
}

/// The blocks for a kernel whose warps each take a tile of `nnz` entries.
pub(in crate::gpu) fn tile_blocks(nnz: usize) -> usize {
    nnz.div_ceil(TILES_PER_BLOCK * TILE)
}

/// The 32-bit words in an array with a bit for each of `nnz` entries. Kernels touch whole blocks, and one word beyond.
pub(in crate::gpu) fn bit_words(nnz: usize) -> usize {
    tile_blocks(nnz) * TILES_PER_BLOCK * TILE / WARP + 1
}

/// The same pattern with offsets of this type.
pub(in crate::gpu) fn with_offsets(device: &Device, pattern: &Pattern, offset: Type) -> Result<Pattern> {
    Ok(Pattern { offsets: cast(device, &pattern.offsets, offset)?, indices: pattern.indices.clone() })
}

/// One of an array of offsets of type `ty`, once the queued kernels have run.
pub(in crate::gpu) fn read_offset(device: &Device, offsets: &Buffer, ty: Type, place: usize) -> Result<usize> {
    Ok(match ty {
        Type::U32 => device.read::<u32>(offsets, place, 1)?[0] as usize,
        _ => device.read::<u64>(offsets, place, 1)?[0] as usize,
    })
}

impl<'a> PatternParam<'a> {
    /// For a kernel that does not go by tiles. The offsets must be of the kernel's type.
    pub(in crate::gpu) fn untiled(device: &'a Device, pattern: &'a Pattern) -> Result<Self> {
        Ok(Self {
            offsets: device.input(&pattern.offsets)?,
            indices: device.input(&pattern.indices)?,
            tile_vectors: Ptr::NULL,
            vectors: pattern.vectors(),
            nnz: pattern.nnz(),
        })
    }

    /// For a kernel that needs only the number of positions.
    pub(in crate::gpu) fn count_only(nnz: usize) -> Self {
        Self { offsets: Ptr::NULL, indices: Ptr::NULL, tile_vectors: Ptr::NULL, vectors: 0, nnz }
    }
}

/// The kernels of `common/pattern.cu` for one type of offset.
pub(in crate::gpu) struct PatternKernels<'a> {
    pub(in crate::gpu) device: &'a Device,
    pub(in crate::gpu) offset: Type,
    pub(super) module: Arc<Module>,
}

/// A pattern with the first vector of each of its tiles, from which a thread finds the vector of an entry.
pub(in crate::gpu) struct TiledPattern {
    pattern: Pattern,
    tile_vectors: Scratch<u32>,
}

impl<'a> PatternKernels<'a> {
    pub(in crate::gpu) fn source(offset: Type) -> Source {
        PATTERN.with(offset_prelude(offset))
    }

    pub(in crate::gpu) fn new(device: &'a Device, offset: Type) -> Result<Self> {
        Ok(Self { device, offset, module: device.module(Self::source(offset))? })
    }

    /// Cuts a pattern, which must have entries, into tiles. Its offsets are cast to this type if they have another.
    pub(in crate::gpu) fn tile(&self, pattern: &Pattern) -> Result<TiledPattern> {
        let device = self.device;
        let pattern = with_offsets(device, pattern, self.offset)?;
        let count = tile_blocks(pattern.nnz()) * TILES_PER_BLOCK + 1;
        let tile_vectors = device.scratch(count)?;
        let launch = self.module.launch(FindTileVectors {
            pattern: PatternParam::untiled(device, &pattern)?,
            count,
            tile_vectors: tile_vectors.ptr_mut(),
        });
        let vectors = pattern.vectors();
        device.run(launch.blocks(tile_blocks(vectors)).label("find tiles", vectors, "vectors"))?;
        Ok(TiledPattern { pattern, tile_vectors })
    }

    /// True if, for each entry `(i, j)` in a sample of a square pattern, `(j, i)` is an entry too.
    pub(in crate::gpu) fn looks_symmetric(&self, pattern: &TiledPattern) -> Result<bool> {
        let device = self.device;
        let all_found = device.scratch(1)?;
        let parameters = SampleSymmetry { pattern: pattern.param(device)?, all_found: all_found.ptr_mut() };
        let launch = self.module.launch(parameters).block_shape(SYMMETRY_SAMPLES, 0);
        device.run(launch.label("test for symmetry", SYMMETRY_SAMPLES, "entries"))?;
        Ok(all_found.read_first(device)? != 0)
    }
}

impl TiledPattern {
    pub(in crate::gpu) fn param<'a>(&'a self, device: &'a Device) -> Result<PatternParam<'a>> {
        Ok(PatternParam { tile_vectors: self.tile_vectors.ptr(), ..PatternParam::untiled(device, &self.pattern)? })
    }
}
