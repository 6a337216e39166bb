//! A back end that computes on the CPU, and notes the kernels that the GPU would have needed.
//!
//! Each method asks the module of the job's GPU launcher which kernels the job needs. The module answers with the same
//! functions that choose the kernels in a real run. A kernel that is left out here is compiled when it is met, which
//! costs only time.

use std::ops::Range;
use std::sync::Mutex;

use super::common::PatternKernels;
use super::{
    components, convert, dependencies, dot3, ewise, kronecker, peel, propagate, reduce, saxpy, spmm, strong, topk,
    transpose, vote, walk,
};
use crate::Result;
use crate::algebra::{DynMonoid, DynSemiring, Function, Scalar, Side, Type};
use crate::device::{Needs, report_source};
use crate::host::lock;
use crate::kernel::{
    Census, Chain, Components, Dependencies, Dot3, Dot3Cache, Ewise, EwiseOp, Job, KernelTraits, Kernels,
    KroneckerPattern, Part, PeelEdges, PeeledEdges, Pull, Relax, Relaxed, Roots, RowFilter, Saxpy, Search, Searched,
    Spmm, Start, StridedLayout, StrongComponents, TopK, Vote, Walk, Walker, Wanted,
};
use crate::storage::{Array, Compressed, Core, DenseCore, Pattern, Values};

pub(crate) struct Rehearsal {
    cpu: Box<dyn Kernels + Send>,
    capability: u32,
    needs: Mutex<Needs>,
}

impl Rehearsal {
    /// A rehearsal for a GPU of a compute capability.
    pub(crate) fn new(cpu: impl Kernels + Send + 'static, capability: u32) -> Self {
        Self { cpu: Box::new(cpu), capability, needs: Mutex::new(vec![report_source()].into()) }
    }

    pub(crate) fn into_needs(self) -> Needs {
        std::mem::take(&mut lock(&self.needs))
    }

    /// Notes the needs of a job, and gives the kernels that compute it.
    fn note(&self, needs: impl Into<Needs>) -> &dyn Kernels {
        lock(&self.needs).append(needs.into());
        &*self.cpu
    }
}

impl Kernels for Rehearsal {
    fn traits(&self) -> KernelTraits {
        super::kernels::TRAITS
    }

    fn finish(&self) -> Result<()> {
        Ok(())
    }

    fn allocate(&self, ty: Type, len: usize) -> Result<Array> {
        self.cpu.allocate(ty, len)
    }

    fn fill(&self, value: Scalar, len: usize) -> Result<Array> {
        self.note(vec![convert::copy_source(value.ty)]).fill(value, len)
    }

    fn cast(&self, array: &Array, ty: Type) -> Result<Array> {
        self.note(Vec::from_iter((array.ty() != ty).then(|| convert::cast_source(array.ty(), ty)))).cast(array, ty)
    }

    fn gather(&self, table: &Array, positions: &Array) -> Result<Array> {
        self.note(vec![convert::copy_source(table.ty())]).gather(table, positions)
    }

    fn concatenate(&self, parts: &[Part]) -> Result<Array> {
        self.note(vec![convert::copy_source(parts[0].array.ty())]).concatenate(parts)
    }

    fn are_equal(&self, first: &Array, second: &Array) -> Result<bool> {
        self.note(vec![convert::copy_source(first.ty())]).are_equal(first, second)
    }

    fn transpose(&self, core: &Core) -> Result<Core> {
        self.note(transpose::needs(core)).transpose(core)
    }

    fn compress(&self, core: &DenseCore) -> Result<Compressed> {
        self.note(convert::needs_to_compress(core)?).compress(core)
    }

    fn to_bitmap(&self, core: &Compressed) -> Result<DenseCore> {
        self.note(convert::needs_for_bitmap(core)).to_bitmap(core)
    }

    fn window(&self, core: &Core, vectors: Range<usize>, indices: Range<usize>) -> Result<Core> {
        self.note(convert::needs_for_window(core, indices.len() < core.width)).window(core, vectors, indices)
    }

    fn ewise(&self, job: &Ewise<'_>) -> Result<Core> {
        self.note(ewise::needs(job)).ewise(job)
    }

    fn chain(&self, job: &Chain) -> Result<Core> {
        self.note(ewise::needs_of_chain(job)).chain(job)
    }

    fn reduce_chain(&self, job: &Chain, monoid: &DynMonoid) -> Result<Scalar> {
        self.note(ewise::needs_to_reduce(job, monoid)).reduce_chain(job, monoid)
    }

    fn merge(&self, first: &Compressed, second: &Compressed, op: Option<&EwiseOp>) -> Result<Compressed> {
        self.note(ewise::needs_of_union(first, second, op)).merge(first, second, op)
    }

    fn scatter(&self, target: &mut Core, source: &Compressed, op: Option<&EwiseOp>) -> Result<()> {
        self.note(ewise::needs_to_scatter(target, source, op)).scatter(target, source, op)
    }

    fn top_k(&self, core: &Compressed, top: TopK) -> Result<Compressed> {
        let stored = core.values.each().map(Array::ty);
        self.note(topk::needs(core.pattern.offsets.ty(), core.values.ty(), stored)).top_k(core, top)
    }

    fn orient_by_degree(&self, core: &Compressed) -> Result<Compressed> {
        self.note(topk::needs_to_orient(core)).orient_by_degree(core)
    }

    fn components(&self, job: &Components<'_>) -> Result<Roots> {
        self.note(vec![components::source(job.pattern.offsets.ty())]).components(job)
    }

    fn strong_components(&self, job: &StrongComponents<'_>) -> Result<Roots> {
        let mut needs = vec![strong::source(job.graph.pattern.offsets.ty())];
        if job.transposed.is_none() {
            needs.extend(transpose::needs(&job.graph.to_core()));
        }
        self.note(needs).strong_components(job)
    }

    fn vote(&self, job: &Vote<'_>) -> Result<Array> {
        self.note(vec![vote::source(job.edges.offsets.ty()), convert::copy_source(Type::U32)]).vote(job)
    }

    fn census(&self, job: &Walk) -> Result<Census> {
        self.note(vec![walk::source(job.outgoing_offsets.ty(), job.share_type, job.width)]).census(job)
    }

    fn walker<'a>(&'a self, job: &'a Walk, start: Start) -> Result<Box<dyn Walker + 'a>> {
        self.note(walk::needs(job)?).walker(job, start)
    }

    fn peel_edges(&self, job: &PeelEdges) -> Result<PeeledEdges> {
        self.note(peel::needs_for_edges(job.graph.offsets.ty())).peel_edges(job)
    }

    fn core_numbers(&self, graph: &Pattern) -> Result<Array> {
        self.note(vec![peel::vertices_source(graph.offsets.ty())]).core_numbers(graph)
    }

    fn dependencies(&self, job: &Dependencies<'_>) -> Result<Array> {
        self.note(dependencies::needs(job)).dependencies(job)
    }

    fn kronecker(&self, outer: &Pattern, inner: &Pattern, inner_width: usize) -> Result<KroneckerPattern> {
        let offset = outer.offsets.ty();
        self.note(vec![PatternKernels::source(offset), kronecker::source(offset)]).kronecker(outer, inner, inner_width)
    }

    fn terms_before(&self, left: &Pattern, right: &Pattern) -> Result<Vec<usize>> {
        self.note(saxpy::needs_to_count(left.offsets.ty())).terms_before(left, right)
    }

    fn count_terms(&self, left: &Pattern, right: &Pattern) -> Result<usize> {
        self.note(saxpy::needs_to_count(left.offsets.ty())).count_terms(left, right)
    }

    fn saxpy(&self, job: &Saxpy) -> Result<Core> {
        let cpu = self.note(saxpy::Outline::of(job).needs(self.capability));
        // Only the CPU gives a dense result.
        Ok(cpu.compressed(&cpu.saxpy(job)?)?.into())
    }

    fn spmm(&self, job: &Spmm) -> Result<Core> {
        self.note(vec![spmm::source(job, false)]).spmm(job)
    }

    fn pull(&self, job: &Pull) -> Result<Core> {
        self.note(vec![spmm::source(&job.product, true)]).pull(job)
    }

    fn dot3(&self, job: &Dot3, wanted: Wanted, cache: Option<&Dot3Cache>) -> Result<Compressed> {
        self.note(dot3::needs(job, self.capability)).dot3(job, wanted, cache)
    }

    fn dot3_reduce(&self, job: &Dot3, monoid: &DynMonoid) -> Result<Scalar> {
        self.note(dot3::needs_to_reduce(job, monoid, self.capability)).dot3_reduce(job, monoid)
    }

    fn search(&self, job: &Search<'_>) -> Result<Searched> {
        self.note(vec![propagate::search_source(job.edges.offsets.ty(), job.wants_parents)]).search(job)
    }

    fn relax(&self, job: &Relax<'_>) -> Result<Relaxed> {
        let offset = job.matrix.pattern.offsets.ty();
        self.note(vec![propagate::relax_source(offset, job.semiring, job.order.is_some())]).relax(job)
    }

    fn reduce(&self, values: &Array, present: Option<&Array>, monoid: &DynMonoid) -> Result<Scalar> {
        self.note(vec![reduce::source(monoid)]).reduce(values, present, monoid)
    }

    fn sum_vectors(&self, core: &Compressed, monoid: &DynMonoid) -> Result<Option<Core>> {
        let (Some(source), Some(_)) = (reduce::across_source(monoid), core.values.each()) else { return Ok(None) };
        // The CPU lacks this job. It is the product of a row that has every entry with the core.
        let cpu = self.note(vec![source]);
        let left = cpu.compressed(&Core::full(1, core.vectors(), Values::Iso(monoid.identity)))?;
        let semiring = DynSemiring::new(*monoid, Function::pick(monoid.ty(), Side::Right));
        let job =
            Saxpy { left, right: core.clone(), semiring, flipxy: false, mask: None, filter: RowFilter::default() };
        Ok(Some(cpu.dense(&cpu.saxpy(&job)?)?.into()))
    }

    /// Its kernels depend on the lengths and strides of the arrays, which a miniature does not keep.
    fn strided(&self, job: &Job, arrays: &mut [Array], target: usize, layout: &StridedLayout) -> Result<()> {
        self.cpu.strided(job, arrays, target, layout)
    }
}
