//! The GPU as a back end: each method hands its job to the launcher of that name.

use std::ops::Range;

use super::{dense, dot3, kronecker, map, reduce, rows, select, strided, times_dense, transpose, union, visit, window};
use crate::algebra::{DynMonoid, Scalar, Type};
use crate::device::Device;
use crate::kernel::{
    DeviceMemory, Dot3, Dot3Cache, Ewise, EwiseOp, Job, KernelTraits, Kernels, KroneckerPattern, Part, Product, Pull,
    Saxpy, Spmm, StridedLayout, TopK, Wanted,
};
use crate::storage::{Array, Compressed, Core, DenseCore, Pattern};
use crate::{Error, Result};

impl Kernels for Device {
    fn traits(&self) -> KernelTraits {
        KernelTraits {
            uses_host_memory: false,
            scatters_in_order: false,
            filters_rows: false,
            spmm_takes_bitmaps: false,
        }
    }

    fn finish(&self) -> Result<()> {
        Self::finish(self)
    }

    fn allocate(&self, ty: Type, len: usize) -> Result<Array> {
        Array::allocate(self, ty, len)
    }

    fn fill(&self, value: Scalar, len: usize) -> Result<Array> {
        map::filled(self, value, len)
    }

    fn cast(&self, array: &Array, ty: Type) -> Result<Array> {
        map::cast(self, array, ty)
    }

    fn gather(&self, table: &Array, positions: &Array) -> Result<Array> {
        map::gather(self, table, positions)
    }

    fn concatenate(&self, parts: &[Part]) -> Result<Array> {
        map::join(self, parts)
    }

    fn are_equal(&self, first: &Array, second: &Array) -> Result<bool> {
        map::are_equal(self, [first, second])
    }

    fn transpose(&self, core: &Core) -> Result<Core> {
        transpose::transpose(self, core)
    }

    fn compress(&self, core: &DenseCore) -> Result<Compressed> {
        dense::to_compressed(self, core)
    }

    fn to_bitmap(&self, core: &Compressed) -> Result<DenseCore> {
        dense::to_bitmap(self, core)
    }

    fn window(&self, core: &Core, vectors: Range<usize>, indices: Range<usize>) -> Result<Core> {
        window::window(self, core, [vectors, indices])
    }

    fn ewise(&self, job: &Ewise<'_>) -> Result<Core> {
        visit::visit(self, job)
    }

    fn merge(&self, first: &Compressed, second: &Compressed, op: Option<&EwiseOp>) -> Result<Compressed> {
        union::merge(self, [first, second], op)
    }

    fn scatter(&self, target: &mut Core, source: &Compressed, op: Option<&EwiseOp>) -> Result<()> {
        union::scatter(self, target, source, op)
    }

    fn top_k(&self, core: &Compressed, top: TopK) -> Result<Compressed> {
        select::top_k(self, core, top)
    }

    fn orient_by_degree(&self, core: &Compressed) -> Result<Compressed> {
        select::orient_by_degree(self, core)
    }

    fn kronecker(&self, outer: &Pattern, inner: &Pattern, inner_width: usize) -> Result<KroneckerPattern> {
        kronecker::pair_up(self, [outer, inner], inner_width)
    }

    fn terms_before(&self, left: &Pattern, right: &Pattern) -> Result<Vec<usize>> {
        rows::terms_before(self, [left, right])
    }

    fn count_terms(&self, left: &Pattern, right: &Pattern) -> Result<usize> {
        rows::count_terms(self, [left, right])
    }

    fn saxpy(&self, job: &Saxpy) -> Result<Core> {
        (self as &dyn Kernels).filter_rows(rows::rows(self, job)?, &job.filter)
    }

    fn spmm(&self, job: &Spmm) -> Result<Core> {
        times_dense::times_dense(self, job, None)
    }

    fn pull(&self, job: &Pull) -> Result<Core> {
        times_dense::times_dense(self, &job.product, Some(&job.mask))
    }

    fn dot3(&self, job: &Dot3, wanted: Wanted, cache: Option<&Dot3Cache>) -> Result<Compressed> {
        let (pattern, values) = dot3::dot3(self, job, wanted, cache.map(Dot3Cache::get))?;
        Ok(Compressed { width: job.dots.mask_width, pattern, values })
    }

    fn dot3_reduce(&self, job: &Dot3, monoid: &DynMonoid) -> Result<Scalar> {
        // The fused kernels add terms in whatever order their threads finish, which only a count or an exact monoid
        // allows.
        let counts = job.constant_term().is_some() && job.iso_result().is_none();
        let allows_any_order = counts || (monoid.exact && monoid.ty().is_real());
        if allows_any_order && monoid.function.same_as(&job.semiring.add.function) {
            return dot3::dot3_total(self, job);
        }
        let entries = self.dot3(job, Wanted::ValuesByVector, None)?;
        (self as &dyn Kernels).reduce_core(&entries.into(), monoid)
    }

    fn reduce(&self, values: &Array, present: Option<&Array>, monoid: &DynMonoid) -> Result<Scalar> {
        reduce::reduce(self, values, present, monoid)
    }

    fn strided(&self, job: &Job, arrays: &mut [Array], target: usize, layout: &StridedLayout) -> Result<()> {
        let written = map::writable(self, &arrays[target])?;
        strided::run_strided(self.queue(), job, arrays, layout, written.device(self)?)?;
        arrays[target] = written;
        Ok(())
    }
}

impl DeviceMemory for Device {
    fn room(&self) -> usize {
        Self::room(self)
    }

    fn refusal(&self, wanted: u128) -> Error {
        Self::refusal(self, wanted)
    }

    fn send_vectors(&self, core: &Core, vectors: Range<usize>) -> Result<Core> {
        window::cut_vectors(self, core, vectors, window::Sending::Part)
    }
}
