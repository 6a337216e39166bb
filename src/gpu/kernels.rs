//! The GPU as a back end: each method hands its job to its launcher.

use std::ops::Range;

use super::{
    components, convert, dependencies, dot3, ewise, kronecker, peel, propagate, reduce, saxpy, spmm, strided, strong,
    topk, transpose, vote, walk,
};
use crate::algebra::{DynMonoid, Scalar, Type};
use crate::device::Device;
use crate::kernel::{
    Census, Chain, Components, Dependencies, DeviceMemory, Dot3, Dot3Cache, Ewise, EwiseOp, Job, KernelTraits, Kernels,
    KroneckerPattern, Part, PeelEdges, PeeledEdges, Pull, Recorded, Relax, Relaxed, Roots, Saxpy, Search, Searched,
    Sequence, Spmm, Start, StridedLayout, StrongComponents, TopK, Vote, Walk, Walker, Wanted,
};
use crate::storage::{Array, Compressed, Core, DenseCore, Pattern};
use crate::{Error, Result};

pub(super) const TRAITS: KernelTraits = KernelTraits { uses_host_memory: false, scatters_in_order: false };

impl Kernels for Device {
    fn traits(&self) -> KernelTraits {
        TRAITS
    }

    fn finish(&self) -> Result<()> {
        Self::finish(self)
    }

    fn allocate(&self, ty: Type, len: usize) -> Result<Array> {
        Array::allocate(self, ty, len)
    }

    fn fill(&self, value: Scalar, len: usize) -> Result<Array> {
        convert::fill(self, value, len)
    }

    fn cast(&self, array: &Array, ty: Type) -> Result<Array> {
        convert::cast(self, array, ty)
    }

    fn gather(&self, table: &Array, positions: &Array) -> Result<Array> {
        convert::gather(self, table, positions)
    }

    fn concatenate(&self, parts: &[Part]) -> Result<Array> {
        convert::concatenate(self, parts)
    }

    fn are_equal(&self, first: &Array, second: &Array) -> Result<bool> {
        convert::are_equal(self, first, second)
    }

    fn transpose(&self, core: &Core) -> Result<Core> {
        transpose::transpose(self, core)
    }

    fn compress(&self, core: &DenseCore) -> Result<Compressed> {
        convert::compress(self, core)
    }

    fn to_bitmap(&self, core: &Compressed) -> Result<DenseCore> {
        convert::to_bitmap(self, core)
    }

    fn window(&self, core: &Core, vectors: Range<usize>, indices: Range<usize>) -> Result<Core> {
        convert::window(self, core, vectors, indices)
    }

    fn ewise(&self, job: &Ewise<'_>) -> Result<Core> {
        ewise::ewise(self, job)
    }

    fn chain(&self, job: &Chain) -> Result<Core> {
        ewise::run_chain(self, job)
    }

    fn reduce_chain(&self, job: &Chain, monoid: &DynMonoid) -> Result<Scalar> {
        ewise::reduce_chain(self, job, monoid)
    }

    fn merge(&self, first: &Compressed, second: &Compressed, op: Option<&EwiseOp>) -> Result<Compressed> {
        ewise::union(self, first, second, op)
    }

    fn scatter(&self, target: &mut Core, source: &Compressed, op: Option<&EwiseOp>) -> Result<()> {
        ewise::scatter(self, target, source, op)
    }

    fn top_k(&self, core: &Compressed, top: TopK) -> Result<Compressed> {
        topk::top_k(self, core, top)
    }

    fn orient_by_degree(&self, core: &Compressed) -> Result<Compressed> {
        topk::orient_by_degree(self, core)
    }

    fn components(&self, job: &Components<'_>) -> Result<Roots> {
        components::components(self, job)
    }

    fn strong_components(&self, job: &StrongComponents<'_>) -> Result<Roots> {
        strong::strong_components(self, job)
    }

    fn vote(&self, job: &Vote<'_>) -> Result<Array> {
        vote::vote(self, job)
    }

    fn census(&self, job: &Walk) -> Result<Census> {
        walk::census(self, job)
    }

    fn walker<'a>(&'a self, job: &'a Walk, start: Start) -> Result<Box<dyn Walker + 'a>> {
        walk::walker(self, job, start)
    }

    fn peel_edges(&self, job: &PeelEdges) -> Result<PeeledEdges> {
        peel::peel_edges(self, job)
    }

    fn core_numbers(&self, graph: &Pattern) -> Result<Array> {
        peel::core_numbers(self, graph)
    }

    fn dependencies(&self, job: &Dependencies<'_>) -> Result<Array> {
        dependencies::dependencies(self, job)
    }

    fn kronecker(&self, outer: &Pattern, inner: &Pattern, inner_width: usize) -> Result<KroneckerPattern> {
        kronecker::kronecker(self, outer, inner, inner_width)
    }

    fn terms_before(&self, left: &Pattern, right: &Pattern) -> Result<Vec<usize>> {
        saxpy::terms_before(self, left, right)
    }

    fn count_terms(&self, left: &Pattern, right: &Pattern) -> Result<usize> {
        saxpy::count_terms(self, left, right)
    }

    fn saxpy(&self, job: &Saxpy) -> Result<Core> {
        saxpy::saxpy(self, job)
    }

    fn spmm(&self, job: &Spmm) -> Result<Core> {
        spmm::spmm(self, job, None)
    }

    fn pull(&self, job: &Pull) -> Result<Core> {
        spmm::spmm(self, &job.product, Some(&job.mask))
    }

    fn dot3(&self, job: &Dot3, wanted: Wanted, cache: Option<&Dot3Cache>) -> Result<Compressed> {
        dot3::dot3(self, job, wanted, cache.map(Dot3Cache::get))
    }

    fn dot3_reduce(&self, job: &Dot3, monoid: &DynMonoid) -> Result<Scalar> {
        if let Some(sum) = dot3::fused_sum(self, job, monoid)? {
            return Ok(sum);
        }
        let entries = self.dot3(job, Wanted::ValuesByVector, None)?;
        (self as &dyn Kernels).reduce_core(&entries.into(), monoid)
    }

    fn search(&self, job: &Search<'_>) -> Result<Searched> {
        propagate::search(self, job)
    }

    fn relax(&self, job: &Relax<'_>) -> Result<Relaxed> {
        propagate::relax(self, job)
    }

    fn reduce(&self, values: &Array, present: Option<&Array>, monoid: &DynMonoid) -> Result<Scalar> {
        reduce::reduce(self, values, present, monoid)
    }

    fn sum_vectors(&self, core: &Compressed, monoid: &DynMonoid) -> Result<Option<Core>> {
        reduce::sum_vectors(self, core, monoid)
    }

    fn strided(&self, job: &Job, arrays: &mut [Array], target: usize, layout: &StridedLayout) -> Result<()> {
        let written = convert::writable(self, &arrays[target])?;
        strided::run_strided(self.queue(), job, arrays, &written, layout)?;
        arrays[target] = written;
        Ok(())
    }

    fn record(&self, sequence: &Sequence<'_>) -> Result<Option<Box<dyn Recorded>>> {
        Ok(Some(Box::new(strided::record(self, sequence)?)))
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
        convert::cut_vectors(self, core, vectors, convert::Upload::WantedPart)
    }
}
