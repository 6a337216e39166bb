//! Drops the entries of a compressed core whose bit is clear.

use super::{Literal, PatternKernels, Pointers, ScanParam, WARP, offset_prelude, same_size_type, tile_blocks};
use crate::algebra::{DynMonoid, Scalar, Type};
use crate::device::{BLOCK, Offset, Ptr, PtrMut, Source, Untyped, parameters, template};
use crate::gpu::convert::cast;
use crate::kernel::Wanted;
use crate::storage::{Array, Compressed, Pattern};
use crate::{Result, burble};

parameters! {
    struct CompactionParam<'a> {
        alive: Ptr<'a, u32>,
        words: usize,
        ranks: ScanParam<'a>,
        offset_count: usize,
        offsets: Ptr<'a, Offset>,
        indices: Ptr<'a, u32>,
        values: Ptr<'a, Untyped>,
        kept_offsets: PtrMut<'a, Offset>,
        kept_indices: PtrMut<'a, u32>,
        kept_values: PtrMut<'a, Untyped>,
        term: Literal,
    }

    struct Compact<'a> for compact { job: CompactionParam<'a> }
}

template!(static COMPACT = "common/compact.cu", kernels: [Compact]);

/// A compaction, with the way in which the values that go into it become those that come out.
pub(in crate::gpu) struct Compaction {
    pub(in crate::gpu) source: Source,
    /// The type of the values that come out.
    ty: Type,
    /// If the values that go in are counts, the term that they count.
    term: Option<Scalar>,
}

impl Compaction {
    /// Values of the type `ty` pass unchanged. It is `None` if they are iso.
    pub(in crate::gpu) fn copying(offset: Type, ty: Option<Type>) -> Self {
        let ty = ty.unwrap_or(Type::U32);
        let prelude = offset_prelude(offset)
            .alias("T", same_size_type(ty))
            .function("add(T x, T)", "return x;")
            .flag("Counted", false)
            .flag("Scales", false);
        Self { source: COMPACT.with(prelude), ty, term: None }
    }

    /// Each value is a count, and becomes the sum of that many copies of `term`.
    pub(in crate::gpu) fn counting(offset: Type, monoid: &DynMonoid, term: Scalar) -> Self {
        let prelude = offset_prelude(offset)
            .element("T", term.ty)
            .function("add(T x, T y)", monoid.function.cuda())
            .flag("Counted", true)
            .flag("Scales", monoid.scaling().is_some());
        Self { source: COMPACT.with(prelude), ty: term.ty, term: Some(term) }
    }

    /// The entries whose bit is set in `alive`. If that is all of them, the result shares the core's pattern.
    pub(in crate::gpu) fn run(
        self,
        kernels: &PatternKernels<'_>,
        core: &Compressed,
        alive: Ptr<'_, u32>,
        wanted: Wanted,
    ) -> Result<Compressed> {
        let device = kernels.device;
        let nnz = core.nnz();
        let words = nnz.div_ceil(WARP);
        let ranks = kernels.scan_bits(alive, words)?;
        let kept = ranks.total()?;
        burble::say!("kept", kept, "{kept} of {nnz} entries are kept");
        let drops_entries = kept < nnz;
        let changes_values = self.term.is_some() && core.values.each().is_some();
        if !drops_entries && !changes_values {
            return Ok(core.clone());
        }

        let module = device.module(self.source)?;
        let offsets = cast(device, &core.pattern.offsets, kernels.offset)?;
        let mut pattern = core.pattern.clone();
        let mut offset_count = 0;
        let mut kept_offsets = PtrMut::NULL;
        let mut kept_indices = PtrMut::NULL;
        if drops_entries {
            offset_count = offsets.len();
            pattern = Pattern {
                offsets: Array::allocate(device, kernels.offset, offset_count)?,
                indices: Array::allocate(device, Type::U32, kept)?,
            };
            kept_offsets = device.output(&pattern.offsets)?;
            if wanted == Wanted::Everything {
                kept_indices = device.output(&pattern.indices)?;
            }
        }
        let values = core.values.map(|_| Array::allocate(device, self.ty, kept))?;
        let job = CompactionParam {
            alive,
            words,
            ranks: ranks.param(),
            offset_count,
            offsets: device.input(&offsets)?,
            indices: device.input(&core.pattern.indices)?,
            values: device.input(core.values.each())?,
            kept_offsets,
            kept_indices,
            kept_values: device.output(values.each())?,
            term: self.term.map_or(Literal::ZERO, Literal::from),
        };
        let blocks = tile_blocks(offset_count) + words.div_ceil(BLOCK);
        device.run(module.launch(Compact { job }).blocks(blocks).label("compact", kept, "entries"))?;
        Ok(Compressed { width: core.width, pattern, values })
    }
}

/// The sources that an operation needs if the kernel in `marking` marks entries by tiles and [`keep_marked`] then
/// compacts them.
pub(in crate::gpu) fn needs_to_keep_marked(marking: Source, offset: Type, ty: Option<Type>) -> Vec<Source> {
    vec![PatternKernels::source(offset), marking, Compaction::copying(offset, ty).source]
}

/// The entries whose bit is set in `alive`, with their values.
pub(in crate::gpu) fn keep_marked(
    kernels: &PatternKernels<'_>,
    core: &Compressed,
    alive: Ptr<'_, u32>,
) -> Result<Compressed> {
    let compaction = Compaction::copying(kernels.offset, core.values.each().map(Array::ty));
    compaction.run(kernels, core, alive, Wanted::Everything)
}
