//! A row-wise product of one vector whose terms may be added in any order: the push step of a traversal.

use super::{Job, Run};
use crate::Result;
use crate::algebra::{Max, Min, Plus, Terminal, Type};
use crate::device::{Offset, Ptr, PtrMut, Source, Untyped, parameters, template};
use crate::gpu::common::{Arithmetic, PatternKernels, Pointers, ScanParam, ValuesParam, WARP};
use crate::storage::{Array, Core, Pattern};

/// A push is used if the result's width is at most `FREE_BITS`, plus `BITS_PER_ENTRY` for each entry of the vector.
/// With a wider bitmap, sorting the terms costs less.
const FREE_BITS: usize = 1 << 26;
const BITS_PER_ENTRY: usize = 1 << 10;

parameters! {
    struct MarkIndices<'a> for mark_indices { job: Job<'a>, marks: PtrMut<'a, u32> }

    struct ListIndices<'a> for list_indices {
        marks: Ptr<'a, u32>,
        words: usize,
        ranks: ScanParam<'a>,
        offsets: PtrMut<'a, Offset>,
        indices: PtrMut<'a, u32>,
        sums: PtrMut<'a, Untyped>,
    }

    struct AddTerms<'a> for add_terms {
        job: Job<'a>,
        marks: Ptr<'a, u32>,
        ranks: ScanParam<'a>,
        left: ValuesParam<'a>,
        right: ValuesParam<'a>,
        sums: PtrMut<'a, Untyped>,
    }
}

template!(static PUSH = "saxpy/push.cu", kernels: [MarkIndices, ListIndices, AddTerms]);

/// The kernels, if atomics can add the terms so that their order changes no bit.
pub(in crate::gpu) fn source(offset: Type, arithmetic: &Arithmetic) -> Option<Source> {
    let add = &arithmetic.semiring.add;
    let ty = arithmetic.semiring.ty();
    let adds = add.exact && add.function.is::<Plus>();
    let picks = add.function.is::<Min>() || add.function.is::<Max>() || add.terminal == Terminal::Always;
    let is_atomic = (adds || picks) && ty.is_real() && ty.size() >= 4;
    (is_atomic || arithmetic.iso.is_some()).then(|| PUSH.with(arithmetic.prelude(offset).flag("Adds", adds)))
}

impl Run<'_> {
    /// The product of a left operand that is one vector with this many `entries`. It is `None` if the monoid does not
    /// allow atomics, or if sorting would cost less.
    pub(super) fn push(&self, entries: usize) -> Result<Option<Core>> {
        let Self { device, job, left, right, .. } = *self;
        if job.width > FREE_BITS + BITS_PER_ENTRY * entries {
            return Ok(None);
        }
        let Some(source) = source(self.offset, &self.arithmetic) else { return Ok(None) };
        let module = device.module(source)?;
        let words = job.width.div_ceil(WARP);
        let marks = device.zeroed_scratch(words)?;
        let launch = module.launch(MarkIndices { job, marks: marks.ptr_mut() });
        device.run(launch.one_wave()?.label("push: mark", entries, "entries"))?;

        let ranks = PatternKernels::new(device, self.offset)?.scan_bits(marks.ptr(), words)?;
        let nnz = ranks.total()?;
        let offsets = Array::allocate(device, self.offset, 2)?;
        let indices = Array::allocate(device, Type::U32, nnz)?;
        let values = self.arithmetic.allocate(device, nnz)?;
        let sums = device.output(values.each())?;
        let launch = module.launch(ListIndices {
            marks: marks.ptr(),
            words,
            ranks: ranks.param(),
            offsets: device.output(&offsets)?,
            indices: device.output(&indices)?,
            sums,
        });
        device.run(launch.threads(words).label("push: list", nnz, "entries"))?;
        if values.each().is_some() && nnz > 0 {
            let launch = module.launch(AddTerms { job, marks: marks.ptr(), ranks: ranks.param(), left, right, sums });
            device.run(launch.one_wave()?.label("push: add", entries, "entries"))?;
        }
        Ok(Some(Core::compressed(job.width, Pattern { offsets, indices }, values)))
    }
}
