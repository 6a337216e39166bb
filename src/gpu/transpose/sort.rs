//! A stable radix sort of entries by a 32-bit key.

use std::sync::Arc;

use crate::Result;
use crate::algebra::Type;
use crate::device::{BLOCK, Device, Module, Offset, Ptr, PtrMut, Scratch, Source, Untyped, parameters, template};
use crate::gpu::common::{
    PatternKernels, PatternParam, Pointers, ScanParam, WARP, offset_prelude, same_size_type, tile_blocks,
};
use crate::storage::{Array, Compressed, Values};

/// The most bits that one pass sorts on.
const DIGIT_BITS: usize = 8;
/// The entries that one block moves.
const SORT_TILE: usize = BLOCK * 24;
/// A block of `count_digits` has a tile for each warp.
const WARPS: usize = BLOCK / WARP;
/// The offsets that a warp of `find_offsets` may have to write.
const WARP_OFFSETS: usize = 4096;

parameters! {
    struct EntriesParam<'a> { keys: PtrMut<'a, u32>, vectors: PtrMut<'a, u32>, values: PtrMut<'a, Untyped> }

    struct Pass { count: usize, shift: usize, digits: usize, stride: usize }

    struct CountDigits<'a> for count_digits { keys: Ptr<'a, u32>, pass: Pass, counts: PtrMut<'a, u32> }

    struct MoveByDigit<'a> for move_by_digit {
        pattern: PatternParam<'a>,
        from: EntriesParam<'a>,
        pass: Pass,
        places: ScanParam<'a>,
        to: EntriesParam<'a>,
    }

    struct FindOffsets<'a> for find_offsets {
        keys: Ptr<'a, u32>,
        count: usize,
        width: usize,
        offsets: PtrMut<'a, Offset>,
    }
}

template! {
    static SORT = "transpose/sort.cu",
    kernels: [CountDigits, MoveByDigit, FindOffsets],
    constants: [DIGIT_BITS, SORT_TILE, WARPS, WARP_OFFSETS],
}

/// `ty` is that of the values, or `None` if they are iso.
pub(super) fn source(offset: Type, ty: Option<Type>) -> Source {
    SORT.with(offset_prelude(offset).alias("T", same_size_type(ty.unwrap_or(Type::U32))))
}

/// Entries as parallel arrays on the device.
pub(in crate::gpu) struct Entries {
    /// What they are sorted by, as `u32`.
    pub(in crate::gpu) keys: Array,
    /// A second `u32` that goes with each, such as the vector that it came from.
    pub(in crate::gpu) vectors: Array,
    pub(in crate::gpu) values: Values,
}

impl Entries {
    /// The entries of a core, which has some, in order of index and then of vector. Their keys are their indices.
    pub(super) fn sorted_by_index(kernels: &PatternKernels<'_>, core: &Compressed) -> Result<Self> {
        let sort = Sort::new(kernels, &core.values, core.nnz(), core.width.max(2))?;
        let tiled = kernels.tile(&core.pattern)?;
        // The first pass finds each entry's vector in the pattern, which saves listing them.
        let mut entries =
            sort.pass(0, &core.pattern.indices, Vectors::In(tiled.param(kernels.device)?), &core.values)?;
        for number in 1..sort.passes {
            entries = sort.pass(number, &entries.keys, Vectors::Listed(&entries.vectors), &entries.values)?;
        }
        Ok(entries)
    }

    /// The entries in order of key, with ties in their first order. Every key is below `limit`.
    pub(in crate::gpu) fn sorted(mut self, kernels: &PatternKernels<'_>, limit: usize) -> Result<Self> {
        if limit < 2 {
            return Ok(self);
        }
        let sort = Sort::new(kernels, &self.values, self.keys.len(), limit)?;
        for number in 0..sort.passes {
            self = sort.pass(number, &self.keys, Vectors::Listed(&self.vectors), &self.values)?;
        }
        Ok(self)
    }

    /// The same entries, with their vectors as their keys.
    pub(in crate::gpu) fn swapped(self) -> Self {
        Self { keys: self.vectors, vectors: self.keys, values: self.values }
    }

    /// For each key up to and including `width`, the number of entries with a lower one. They must be sorted.
    pub(super) fn key_offsets(&self, kernels: &PatternKernels<'_>, width: usize) -> Result<Array> {
        let device = kernels.device;
        let count = self.keys.len();
        let module = device.module(source(kernels.offset, self.values.each().map(Array::ty)))?;
        let offsets = Array::allocate(device, kernels.offset, width + 1)?;
        let parameters =
            FindOffsets { keys: device.input(&self.keys)?, count, width, offsets: device.output(&offsets)? };
        let blocks = tile_blocks(count + 1).max(offsets.len().div_ceil(WARPS * WARP_OFFSETS));
        device.run(module.launch(parameters).blocks(blocks).label("transpose: offsets", count, "entries"))?;
        Ok(offsets)
    }
}

/// Where a pass finds the vector of each entry.
enum Vectors<'a> {
    Listed(&'a Array),
    In(PatternParam<'a>),
}

/// What the passes of one sort share.
struct Sort<'a> {
    kernels: &'a PatternKernels<'a>,
    module: Arc<Module>,
    /// The bits of the keys. The passes share them evenly, which gives the longest runs.
    bits: usize,
    passes: usize,
    /// The number of tiles, rounded up to whole blocks of `count_digits`.
    stride: usize,
    counts: Scratch<u32>,
}

impl<'a> Sort<'a> {
    /// For `count` entries whose keys are below `limit`, which is at least 2.
    fn new(kernels: &'a PatternKernels<'a>, values: &Values, count: usize, limit: usize) -> Result<Self> {
        let device = kernels.device;
        let module = device.module(source(kernels.offset, values.each().map(Array::ty)))?;
        let bits = (limit - 1).ilog2() as usize + 1;
        let stride = count.div_ceil(SORT_TILE).next_multiple_of(WARPS);
        let counts = device.scratch(stride << DIGIT_BITS)?;
        Ok(Self { kernels, module, bits, passes: bits.div_ceil(DIGIT_BITS), stride, counts })
    }

    /// The entries, ordered by the digit of the pass `number`.
    fn pass(&self, number: usize, keys: &Array, vectors: Vectors<'_>, values: &Values) -> Result<Entries> {
        let device = self.kernels.device;
        let count = keys.len();
        let shift = number * self.bits / self.passes;
        let next_shift = (number + 1) * self.bits / self.passes;
        let pass = Pass { count, shift, digits: 1 << (next_shift - shift), stride: self.stride };
        let launch = self.module.launch(CountDigits { keys: device.input(keys)?, pass, counts: self.counts.ptr_mut() });
        device.run(launch.blocks(self.stride / WARPS).label("sort: count", count, "entries"))?;
        let places = self.kernels.scan_counts(self.counts.ptr(), self.stride * pass.digits)?;

        let moved = Entries {
            keys: Array::allocate(device, Type::U32, count)?,
            vectors: Array::allocate(device, Type::U32, count)?,
            values: values.map(|each| Array::allocate(device, each.ty(), count))?,
        };
        let (pattern, listed) = match vectors {
            Vectors::Listed(vectors) => (PatternParam::count_only(count), Some(vectors)),
            Vectors::In(pattern) => (pattern, None),
        };
        let launch = self.module.launch(MoveByDigit {
            pattern,
            from: EntriesParam::new(device, keys, listed, values)?,
            pass,
            places: places.param(),
            to: EntriesParam::new(device, &moved.keys, Some(&moved.vectors), &moved.values)?,
        });
        // A tile passes through shared memory eight bytes of each entry at a time.
        let launch = launch.block_shape(BLOCK, 8 * SORT_TILE).blocks(count.div_ceil(SORT_TILE));
        device.run(launch.label("sort: move", count, "entries"))?;
        Ok(moved)
    }
}

impl<'a> EntriesParam<'a> {
    /// The kernel has one struct for the entries that it reads and for those that it writes.
    fn new(device: &'a Device, keys: &'a Array, vectors: Option<&'a Array>, values: &'a Values) -> Result<Self> {
        Ok(Self {
            keys: device.input(keys)?.cast_mut(),
            vectors: device.input(vectors)?.cast_mut(),
            values: device.input(values.each())?.cast_mut(),
        })
    }
}
