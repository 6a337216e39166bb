//! Vectors of a row-wise product with too many entries in the left operand for one warp: expand, sort and compress.

use super::{Job, Output, Run};
use crate::algebra::Type;
use crate::device::{Ptr, PtrMut, Source, Untyped, parameters, template};
use crate::gpu::common::{
    Arithmetic, PatternKernels, PatternParam, Pointers, ScanParam, ValuesParam, bit_words, keep_marked, tile_blocks,
};
use crate::gpu::transpose::Entries;
use crate::kernel::{Kernels, RowFilter};
use crate::storage::{Array, Axis, Compressed, Pattern};
use crate::{Result, host};

/// A batch ends once it has this many terms. It takes up to 40 bytes for each in `f64`.
pub(super) const BATCH_TERMS: usize = 1 << 26;

parameters! {
    struct ExpandTerms<'a> for expand_terms {
        job: Job<'a>,
        list: Ptr<'a, u32>,
        batch: PatternParam<'a>,
        left: ValuesParam<'a>,
        right: ValuesParam<'a>,
        indices: PtrMut<'a, u32>,
        owners: PtrMut<'a, u32>,
        terms: PtrMut<'a, Untyped>,
    }

    struct AddRuns<'a> for add_runs {
        indices: Ptr<'a, u32>,
        owners: Ptr<'a, u32>,
        count: usize,
        width: usize,
        terms: PtrMut<'a, Untyped>,
        alive: PtrMut<'a, u32>,
    }

    struct CopyEntries<'a> for copy_entries {
        list: Ptr<'a, u32>,
        batch: PatternParam<'a>,
        values: Ptr<'a, Untyped>,
        places: ScanParam<'a>,
        indices: PtrMut<'a, u32>,
        sums: PtrMut<'a, Untyped>,
    }
}

template!(static HEAVY = "saxpy/heavy.cu", kernels: [ExpandTerms, AddRuns, CopyEntries]);

pub(super) fn source(offset: Type, arithmetic: &Arithmetic) -> Source {
    HEAVY.with(arithmetic.prelude(offset))
}

/// Some vectors of the result.
pub(super) struct Batch {
    /// The numbers of those vectors in the result.
    pub(super) list: Array,
    pub(super) core: Compressed,
}

/// The filter for a batch, whose vectors are those of `list`.
fn filter_of_batch(filter: &RowFilter, list: &[u32]) -> Result<RowFilter> {
    let mut filter = filter.clone();
    for predicate in filter.predicates.iter_mut().filter(|predicate| predicate.op.function.is_positional()) {
        let major = &mut predicate.op.major;
        let indices = list.iter().map(|&vector| major.global_index(vector as usize)).collect();
        *major = Axis::with_hyperlist(major.len, indices)?;
    }
    Ok(filter)
}

impl Run<'_> {
    /// Computes the vectors that are listed, each with its count of terms.
    pub(super) fn heavy_batches(&self, mut vectors: Vec<(u32, u64)>) -> Result<Vec<Batch>> {
        vectors.sort_unstable();
        let before = host::prefix_sums(vectors.iter().map(|&(_, terms)| terms as usize));
        let mut batches = Vec::new();
        for cut in host::balanced_cuts(vectors.len(), BATCH_TERMS, |k| before[k]).windows(2) {
            let (first, end) = (cut[0], cut[1]);
            let offsets: Vec<u64> = before[first..=end].iter().map(|terms| (terms - before[first]) as u64).collect();
            let list: Vec<u32> = vectors[first..end].iter().map(|&(vector, _)| vector).collect();
            let filter = filter_of_batch(self.filter.on_host(), &list)?;
            let Batch { list, core } = self.heavy_batch(list.into(), offsets.into(), before[end] - before[first])?;
            let kernels: &dyn Kernels = self.device;
            let core = kernels.compressed(&kernels.filter_rows(core.into(), &filter)?)?;
            batches.push(Batch { list, core });
        }
        Ok(batches)
    }

    fn heavy_batch(&self, list: Array, offsets: Array, count: usize) -> Result<Batch> {
        let device = self.device;
        let width = self.job.width;
        let kernels = PatternKernels::new(device, self.offset)?;
        let offsets = offsets.cast(self.offset)?;
        let module = device.module(source(self.offset, &self.arithmetic))?;
        let terms = Entries {
            keys: Array::allocate(device, Type::U32, count)?,
            vectors: Array::allocate(device, Type::U32, count)?,
            values: self.arithmetic.allocate(device, count)?,
        };
        let batch =
            PatternParam { offsets: device.input(&offsets)?, vectors: list.len(), ..PatternParam::count_only(count) };
        let launch = module.launch(ExpandTerms {
            job: self.job,
            list: device.input(&list)?,
            batch,
            left: self.left,
            right: self.right,
            indices: device.output(&terms.keys)?,
            owners: device.output(&terms.vectors)?,
            terms: device.output(terms.values.each())?,
        });
        device.run(launch.threads(count).label("saxpy: expand", count, "terms"))?;

        let terms = terms.sorted(&kernels, width + 1)?.swapped().sorted(&kernels, list.len())?.swapped();
        let alive = device.scratch(bit_words(count))?;
        let launch = module.launch(AddRuns {
            indices: device.input(&terms.keys)?,
            owners: device.input(&terms.vectors)?,
            count,
            width,
            terms: device.output(terms.values.each())?,
            alive: alive.ptr_mut(),
        });
        device.run(launch.blocks(tile_blocks(count)).label("saxpy: add runs", count, "terms"))?;
        let listed = Compressed { width, pattern: Pattern { offsets, indices: terms.keys }, values: terms.values };
        Ok(Batch { list, core: keep_marked(&kernels, &listed, alive.ptr())? })
    }

    /// Moves a batch's entries to their places in the result.
    pub(super) fn copy_batch(&self, batch: &Batch, output: Output<'_>) -> Result<()> {
        let device = self.device;
        let nnz = batch.core.nnz();
        let module = device.module(source(self.offset, &self.arithmetic))?;
        let launch = module.launch(CopyEntries {
            list: device.input(&batch.list)?,
            batch: PatternParam::untiled(device, &batch.core.pattern)?,
            values: device.input(batch.core.values.each())?,
            places: output.places,
            indices: output.indices,
            sums: output.sums,
        });
        device.run(launch.threads(nnz).label("saxpy: place", nnz, "entries"))
    }
}
