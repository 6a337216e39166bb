//! The CPU as a back end: each method hands its job to the module that computes it.

use std::ops::Range;

use super::{
    components, convert, dependencies, dot3, ewise, kronecker, peel, propagate, reduce, route, saxpy, spmm, strided,
    strong, topk, vote, walk,
};
use crate::Result;
use crate::algebra::{DynMonoid, Scalar, Type};
use crate::host::Items;
use crate::host::simd::Cpu;
use crate::kernel::{
    Census, Chain, Components, Dependencies, Diagonals, Dot3, Dot3Cache, Ewise, EwiseOp, Job, KernelTraits, Kernels,
    KroneckerPattern, Part, PeelEdges, PeeledEdges, Pull, Relax, Relaxed, Roots, Route, RouteStop, Saxpy, Search,
    Searched, Spmm, Start, StridedLayout, StrongComponents, TopK, Vote, Walk, Walker, Wanted,
};
use crate::storage::{self, Array, Compressed, Core, DenseCore, Pattern};

impl Kernels for Cpu {
    fn traits(&self) -> KernelTraits {
        KernelTraits { uses_host_memory: true, scatters_in_order: true }
    }

    fn finish(&self) -> Result<()> {
        Ok(())
    }

    fn allocate(&self, ty: Type, len: usize) -> Result<Array> {
        Ok(Array::new(ty, Items::zeroed(ty.size(), len)?))
    }

    fn fill(&self, value: Scalar, len: usize) -> Result<Array> {
        Array::filled(value, len)
    }

    fn cast(&self, array: &Array, ty: Type) -> Result<Array> {
        array.cast(ty)
    }

    fn gather(&self, table: &Array, positions: &Array) -> Result<Array> {
        storage::gather(table, positions)
    }

    fn concatenate(&self, parts: &[Part]) -> Result<Array> {
        convert::concatenate(parts)
    }

    fn are_equal(&self, first: &Array, second: &Array) -> Result<bool> {
        first.has_items_of(second)
    }

    fn transpose(&self, core: &Core) -> Result<Core> {
        core.transposed()
    }

    fn compress(&self, core: &DenseCore) -> Result<Compressed> {
        core.to_compressed()
    }

    fn to_bitmap(&self, core: &Compressed) -> Result<DenseCore> {
        core.to_dense()
    }

    fn window(&self, core: &Core, vectors: Range<usize>, indices: Range<usize>) -> Result<Core> {
        core.window(vectors, indices)
    }

    fn ewise(&self, job: &Ewise<'_>) -> Result<Core> {
        ewise::ewise(*self, job)
    }

    fn chain(&self, job: &Chain) -> Result<Core> {
        ewise::chain(*self, job)
    }

    fn reduce_chain(&self, job: &Chain, monoid: &DynMonoid) -> Result<Scalar> {
        ewise::reduce_chain(*self, job, monoid)
    }

    fn select_diagonals(&self, core: &Compressed, diagonals: Diagonals) -> Option<Result<Compressed>> {
        Some(ewise::select_diagonals(*self, core, diagonals))
    }

    fn merge(&self, first: &Compressed, second: &Compressed, op: Option<&EwiseOp>) -> Result<Compressed> {
        ewise::merge(*self, first, second, op)
    }

    fn scatter(&self, target: &mut Core, source: &Compressed, op: Option<&EwiseOp>) -> Result<()> {
        ewise::scatter(*self, target, source, op)
    }

    fn top_k(&self, core: &Compressed, top: TopK) -> Result<Compressed> {
        topk::top_k(*self, core, top)
    }

    fn best_of_each(&self, core: &Core, largest: bool) -> Option<Result<Compressed>> {
        super::best::best_of_each(*self, core, largest)
    }

    fn orient_by_degree(&self, core: &Compressed) -> Result<Compressed> {
        topk::orient_by_degree(*self, core)
    }

    fn components(&self, job: &Components<'_>) -> Result<Roots> {
        components::components(job)
    }

    fn strong_components(&self, job: &StrongComponents<'_>) -> Result<Roots> {
        strong::strong_components(job)
    }

    fn vote(&self, job: &Vote<'_>) -> Result<Array> {
        vote::vote(*self, job)
    }

    fn census(&self, job: &Walk) -> Result<Census> {
        walk::census(*self, job)
    }

    fn walker<'a>(&'a self, job: &'a Walk, start: Start) -> Result<Box<dyn Walker + 'a>> {
        walk::walker(*self, job, start)
    }

    fn peel_edges(&self, job: &PeelEdges) -> Result<PeeledEdges> {
        peel::peel_edges(*self, job)
    }

    fn core_numbers(&self, graph: &Pattern) -> Result<Array> {
        peel::core_numbers(graph)
    }

    fn dependencies(&self, job: &Dependencies<'_>) -> Result<Array> {
        dependencies::dependencies(*self, job)
    }

    fn kronecker(&self, outer: &Pattern, inner: &Pattern, inner_width: usize) -> Result<KroneckerPattern> {
        kronecker::kronecker(outer, inner, inner_width)
    }

    fn terms_before(&self, left: &Pattern, right: &Pattern) -> Result<Vec<usize>> {
        saxpy::terms_before(left, right)
    }

    fn count_terms(&self, left: &Pattern, right: &Pattern) -> Result<usize> {
        saxpy::count_terms(left, right)
    }

    fn saxpy(&self, job: &Saxpy) -> Result<Core> {
        saxpy::saxpy(*self, job)
    }

    fn spmm(&self, job: &Spmm) -> Result<Core> {
        spmm::spmm(*self, job)
    }

    fn pull(&self, job: &Pull) -> Result<Core> {
        spmm::pull(job)
    }

    fn dot3(&self, job: &Dot3, wanted: Wanted, cache: Option<&Dot3Cache>) -> Result<Compressed> {
        dot3::dot3(*self, job, wanted, cache)
    }

    fn dot3_reduce(&self, job: &Dot3, monoid: &DynMonoid) -> Result<Scalar> {
        dot3::dot3_reduce(*self, job, monoid)
    }

    fn search(&self, job: &Search<'_>) -> Result<Searched> {
        propagate::search(*self, job)
    }

    fn route(&self, job: &Route<'_>) -> Result<Option<Vec<RouteStop>>> {
        route::route(job)
    }

    fn relax(&self, job: &Relax<'_>) -> Result<Relaxed> {
        propagate::relax(*self, job)
    }

    fn reduce(&self, values: &Array, present: Option<&Array>, monoid: &DynMonoid) -> Result<Scalar> {
        reduce::reduce(values, present, monoid)
    }

    fn strided(&self, job: &Job, arrays: &mut [Array], target: usize, layout: &StridedLayout) -> Result<()> {
        // The target is taken out while it is written, so that the job can read the other arrays.
        let mut written = std::mem::replace(&mut arrays[target], Vec::<u8>::new().into());
        let outcome = written.bytes_mut().and_then(|out| strided::run_strided(*self, job, arrays, layout, out));
        arrays[target] = written;
        outcome
    }
}
