//! Runs a single-pass kernel, which writes a compressed result before the host knows its size.
//!
//! The result gets room for an upper bound, and is copied to arrays of its own size if it fills little of that. If
//! memory is short, the kernel runs once only to count.

use crate::algebra::Type;
use crate::device::{Device, Launch, Offset, Prelude, Ptr, PtrMut, Source, Untyped, parameters, template};
use crate::gpu::common::{PatternParam, Pointers, offset_prelude, with_offsets};
use crate::gpu::convert::concatenate;
use crate::kernel::Part;
use crate::storage::{Array, Compressed, Pattern, Values};
use crate::{Result, burble};

/// The slots of a tile that hold no step of the merge path.
pub(super) const SLACK: usize = 32;
/// The bits below the sum in a state of `common/look_back.cuh`, and the words from one state to the next.
const STATE_FLAG_BITS: usize = 2;
const STATE_STRIDE: usize = 4;
/// The threads of a block that cuts. They are few, so that every multiprocessor has some.
const CUT_THREADS: usize = 64;
/// A result stays in its arrays unless they are more than this many times its size. Copying it then costs little
/// beside the pass.
const MAX_OVERSIZE: usize = 3;
/// An upper bound may take this fraction of the free memory.
const ROOM_DIVISOR: usize = 4;

parameters! {
    #[derive(bytemuck::Pod, bytemuck::Zeroable)]
    pub(super) struct Cut { vector: u64, a: u64, b: u64 }

    struct CutTiles<'a> for cut_tiles {
        a: PatternParam<'a>,
        b: PatternParam<'a>,
        tile_steps: usize,
        vector_steps: usize,
        tiles: usize,
        cuts: PtrMut<'a, Cut>,
        states: PtrMut<'a, u64>,
    }

    /// `Pass` in `ewise/tile.cuh`.
    pub(super) struct Pass<'a> {
        a: PatternParam<'a>,
        b: PatternParam<'a>,
        cuts: Ptr<'a, Cut>,
        states: PtrMut<'a, u64>,
        offsets: PtrMut<'a, Offset>,
        indices: PtrMut<'a, u32>,
        capacity: usize,
    }
}

template!(static CUT = "ewise/cut.cu", kernels: [CutTiles], constants: [STATE_FLAG_BITS, STATE_STRIDE]);

pub(super) fn cut_source(offset: Type) -> Source {
    CUT.with(offset_prelude(offset))
}

/// The size of a kernel's tiles.
#[derive(Clone, Copy)]
pub(super) struct TileShape {
    pub(super) threads: usize,
    pub(super) slots: usize,
    /// The steps that the end of a vector counts as, which bounds the vectors of a tile.
    pub(super) vector_steps: usize,
    /// How far ahead a tile prefetches. It is under half of the tiles that an H100 runs at once.
    pub(super) ahead_tiles: usize,
}

impl TileShape {
    /// What `ewise/tile.cuh` needs, but for `HasB` and `KeepsB`.
    pub(super) fn prelude(self, offset: Type) -> Prelude {
        offset_prelude(offset)
            .unsigned("Threads", self.threads)
            .unsigned("Slots", self.slots)
            .unsigned("VectorSteps", self.vector_steps)
            .unsigned("AheadTiles", self.ahead_tiles)
    }
}

/// One pass over the pattern `a`, or over the merge of `a` and `b`.
pub(super) struct SinglePass<'a> {
    pub(super) device: &'a Device,
    pub(super) offset: Type,
    pub(super) shape: TileShape,
    pub(super) a: &'a Pattern,
    pub(super) b: Option<&'a Pattern>,
    /// The most entries that the result can have.
    pub(super) max_nnz: usize,
    /// The type of the result's values, or `None` if it is iso.
    pub(super) ty: Option<Type>,
}

/// The arrays that a pass has written.
pub(super) struct Written {
    pub(super) pattern: Pattern,
    pub(super) values: Option<Array>,
}

impl Written {
    /// The first `nnz` entries, where they are.
    fn truncated(self, nnz: usize) -> Self {
        let Self { pattern: Pattern { offsets, indices }, values } = self;
        let pattern = Pattern { offsets, indices: indices.truncated(nnz) };
        Self { pattern, values: values.map(|values| values.truncated(nnz)) }
    }

    /// The first `nnz` entries, in arrays of that size.
    fn copied(&self, device: &Device, nnz: usize) -> Result<Self> {
        let copy = |array: &Array| concatenate(device, &[Part { array: array.clone(), range: 0..nnz, added: 0 }]);
        let pattern = Pattern { offsets: self.pattern.offsets.clone(), indices: copy(&self.pattern.indices)? };
        Ok(Self { pattern, values: self.values.as_ref().map(copy).transpose()? })
    }

    /// Makes a core of these arrays. The pass must have kept either some of the entries of its first operand `a`, or
    /// all of them and perhaps more.
    pub(super) fn in_place_of(self, a: &Compressed) -> Compressed {
        // A result with as many entries as `a` has the same pattern. It shares the arrays of `a`, so that later
        // operations can tell.
        let pattern = if self.pattern.nnz() == a.nnz() { a.pattern.clone() } else { self.pattern };
        Compressed { width: a.width, pattern, values: self.values.map_or_else(|| a.values.clone(), Values::Each) }
    }
}

/// Makes a kernel's launch from its `Pass` and the array for its values, and hands that to the last argument. It
/// is called once the cuts are queued, so the host finds the kernel while the GPU cuts.
pub(super) type Launcher<'a> =
    dyn Fn(Pass<'_>, PtrMut<'_, Untyped>, &dyn Fn(Launch<'_>) -> Result<()>) -> Result<()> + 'a;

impl SinglePass<'_> {
    pub(super) fn run(&self, launcher: &Launcher<'_>) -> Result<Written> {
        let entry_bytes = size_of::<u32>() + self.ty.map_or(0, Type::size);
        let bound_fits = self.max_nnz * entry_bytes <= self.device.room() / ROOM_DIVISOR;
        let capacity = if bound_fits { self.max_nnz } else { 0 };
        let (mut written, nnz) = self.run_with_room(capacity, launcher)?;
        burble::say!("kept", nnz, "{nnz} of at most {} entries are kept", self.max_nnz);
        if nnz > capacity {
            drop(written);
            (written, _) = self.run_with_room(nnz, launcher)?;
        }
        if written.pattern.nnz() <= MAX_OVERSIZE * nnz {
            return Ok(written.truncated(nnz));
        }
        written.copied(self.device, nnz)
    }

    /// Runs the kernel with arrays for `capacity` entries, and returns them with the number that the result has.
    fn run_with_room(&self, capacity: usize, launcher: &Launcher<'_>) -> Result<(Written, usize)> {
        let Self { device, offset, shape, .. } = *self;
        let a_pattern = with_offsets(device, self.a, offset)?;
        let b_pattern = self.b.map(|b| with_offsets(device, b, offset)).transpose()?;
        let a = PatternParam::untiled(device, &a_pattern)?;
        let b = match &b_pattern {
            Some(pattern) => PatternParam::untiled(device, pattern)?,
            None => PatternParam::count_only(0),
        };

        let vector_steps = shape.vector_steps;
        let tile_steps = shape.slots - SLACK;
        let tiles = (a.nnz + b.nnz + vector_steps * a.vectors).div_ceil(tile_steps);
        let cuts = device.scratch(tiles + 1)?;
        let states = device.scratch(tiles * STATE_STRIDE)?;
        let module = device.module(cut_source(offset))?;
        let cut = CutTiles { a, b, tile_steps, vector_steps, tiles, cuts: cuts.ptr_mut(), states: states.ptr_mut() };
        device.run(module.launch(cut).block_shape(CUT_THREADS, 0).threads(tiles + 1).label("cut", tiles, "tiles"))?;

        let offsets = Array::allocate(device, offset, a.vectors + 1)?;
        let indices = Array::allocate(device, Type::U32, capacity)?;
        let values = self.ty.map(|ty| Array::allocate(device, ty, capacity)).transpose()?;
        let pass = Pass {
            a,
            b,
            cuts: cuts.ptr(),
            states: states.ptr_mut(),
            offsets: device.output(&offsets)?,
            indices: device.output(&indices)?,
            capacity,
        };
        let queue = |launch: Launch<'_>| device.run(launch.block_shape(shape.threads, 0).blocks(tiles));
        launcher(pass, device.output(&values)?, &queue)?;
        let last = (tiles - 1) * STATE_STRIDE;
        let last_state = states.read(device, last..last + 1)?[0];
        Ok((Written { pattern: Pattern { offsets, indices }, values }, (last_state >> STATE_FLAG_BITS) as usize))
    }
}

/// The kernels of a single pass by `source`, with the one that copies a short result's indices to a smaller array.
pub(super) fn needs(offset: Type, source: Source) -> Vec<Source> {
    vec![cut_source(offset), source, crate::gpu::convert::copy_source(Type::U32)]
}
