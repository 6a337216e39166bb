//! A back end as the burble sees it: each job is timed as a kernel, with the bytes that it moves.

use std::ops::Range;

use super::traffic::Traffic;
use super::{
    Census, Chain, Components, Dependencies, Diagonals, Dot3, Dot3Cache, Ewise, EwiseOp, Job, KernelTraits, Kernels,
    KroneckerPattern, Part, PeelEdges, PeeledEdges, Pull, Recorded, Relax, Relaxed, Roots, Route, RouteStop, Saxpy,
    Search, Searched, Sequence, Spmm, Start, Step, StepSums, StridedLayout, StrongComponents, TopK, Vote, Walk, Walker,
    Wanted,
};
use crate::Result;
use crate::algebra::{DynMonoid, Scalar, Type};
use crate::burble::{self, Activity, Timer};
use crate::storage::{Array, Compressed, Core, DenseCore, Pattern};

pub(crate) struct Timed<'a>(pub(crate) &'a dyn Kernels);

impl Timed<'_> {
    /// This, or the back end itself if nothing is being timed.
    pub(crate) fn if_wanted(&self) -> &dyn Kernels {
        if burble::is_timing() { self } else { self.0 }
    }

    fn activity(&self) -> Activity {
        if self.0.traits().uses_host_memory { Activity::Cpu } else { Activity::Gpu }
    }

    /// Times a kernel. `traffic` is given its result.
    fn time<Out>(
        &self,
        name: &'static str,
        kernel: impl FnOnce() -> Result<Out>,
        traffic: impl FnOnce(&Out) -> Traffic,
    ) -> Result<Out> {
        let timer = Timer::kernel(name, self.activity());
        let out = kernel()?;
        drop(timer.moving(traffic(&out).bytes()));
        Ok(out)
    }

    /// Times a kernel that a back end may decline. If it does, the time went on finding that out.
    fn time_if_any<Out>(
        &self,
        name: &'static str,
        kernel: impl FnOnce() -> Option<Result<Out>>,
        traffic: impl FnOnce(&Out) -> Traffic,
    ) -> Option<Result<Out>> {
        let timer = Timer::kernel(name, self.activity());
        let outcome = kernel();
        drop(match &outcome {
            Some(Ok(out)) => timer.moving(traffic(out).bytes()),
            _ => timer.renamed("plan", Activity::Host),
        });
        outcome
    }

    /// Times a kernel that skips a part of its operands that is not known, as a search does.
    fn time_only<Out>(&self, name: &'static str, kernel: impl FnOnce() -> Out) -> Out {
        let _timer = Timer::kernel(name, self.activity());
        kernel()
    }
}

impl Kernels for Timed<'_> {
    fn traits(&self) -> KernelTraits {
        self.0.traits()
    }

    fn finish(&self) -> Result<()> {
        let _timer = (self.activity() == Activity::Gpu).then(|| Timer::new("launch and wait", Activity::Waiting));
        self.0.finish()
    }

    fn allocate(&self, ty: Type, len: usize) -> Result<Array> {
        self.0.allocate(ty, len)
    }

    fn fill(&self, value: Scalar, len: usize) -> Result<Array> {
        self.time("fill", || self.0.fill(value, len), Traffic::of)
    }

    fn cast(&self, array: &Array, ty: Type) -> Result<Array> {
        if array.ty() == ty {
            return self.0.cast(array, ty);
        }
        self.time("cast", || self.0.cast(array, ty), |out| Traffic::of(array).and(out))
    }

    fn gather(&self, table: &Array, positions: &Array) -> Result<Array> {
        self.time("gather", || self.0.gather(table, positions), |out| Traffic::of(positions).and(out))
    }

    fn concatenate(&self, parts: &[Part]) -> Result<Array> {
        self.time("concatenate", || self.0.concatenate(parts), Traffic::of_copy)
    }

    fn are_equal(&self, first: &Array, second: &Array) -> Result<bool> {
        self.time_only("compare", || self.0.are_equal(first, second))
    }

    fn transpose(&self, core: &Core) -> Result<Core> {
        self.time("transpose", || self.0.transpose(core), |out| Traffic::of(core).and(out))
    }

    fn compress(&self, core: &DenseCore) -> Result<Compressed> {
        self.time("convert to sparse", || self.0.compress(core), |out| Traffic::of(core).into_result(out))
    }

    fn to_bitmap(&self, core: &Compressed) -> Result<DenseCore> {
        self.time("convert to bitmap", || self.0.to_bitmap(core), |out| Traffic::of(core).and(out))
    }

    fn window(&self, core: &Core, vectors: Range<usize>, indices: Range<usize>) -> Result<Core> {
        self.time("extract a range", || self.0.window(core, vectors, indices), Traffic::of_copy)
    }

    fn ewise(&self, job: &Ewise<'_>) -> Result<Core> {
        self.time("ewise", || self.0.ewise(job), |out| Traffic::of_ewise(job).into_result(out))
    }

    fn chain(&self, job: &Chain) -> Result<Core> {
        self.time("ewise chain", || self.0.chain(job), |out| Traffic::of_chain(job).and(&job.domain).into_result(out))
    }

    fn reduce_chain(&self, job: &Chain, monoid: &DynMonoid) -> Result<Scalar> {
        self.time("ewise chain and reduce", || self.0.reduce_chain(job, monoid), |_| Traffic::of_chain(job))
    }

    fn select_diagonals(&self, core: &Compressed, diagonals: Diagonals) -> Option<Result<Compressed>> {
        self.time_if_any("select diagonals", || self.0.select_diagonals(core, diagonals), Traffic::of_copy)
    }

    fn merge(&self, first: &Compressed, second: &Compressed, op: Option<&EwiseOp>) -> Result<Compressed> {
        self.time("union", || self.0.merge(first, second, op), |out| Traffic::of(first).and(second).and(out))
    }

    fn scatter(&self, target: &mut Core, source: &Compressed, op: Option<&EwiseOp>) -> Result<()> {
        self.time("scatter", || self.0.scatter(target, source, op), |()| Traffic::of_copy(source))
    }

    fn top_k(&self, core: &Compressed, top: TopK) -> Result<Compressed> {
        self.time("top-k", || self.0.top_k(core, top), |out| Traffic::of(&core.values).and(out))
    }

    fn best_of_each(&self, core: &Core, largest: bool) -> Option<Result<Compressed>> {
        self.time_if_any("top-1", || self.0.best_of_each(core, largest), |_| Traffic::of(&core.values))
    }

    fn orient_by_degree(&self, core: &Compressed) -> Result<Compressed> {
        self.time("orient by degree", || self.0.orient_by_degree(core), |out| Traffic::of(&core.pattern).and(out))
    }

    fn components(&self, job: &Components<'_>) -> Result<Roots> {
        self.time_only("union-find", || self.0.components(job))
    }

    fn strong_components(&self, job: &StrongComponents<'_>) -> Result<Roots> {
        self.time_only("strong components", || self.0.strong_components(job))
    }

    fn vote(&self, job: &Vote<'_>) -> Result<Array> {
        self.time_only("label propagation", || self.0.vote(job))
    }

    fn census(&self, job: &Walk) -> Result<Census> {
        self.time_only("count out-degrees", || self.0.census(job))
    }

    fn walker<'a>(&'a self, job: &'a Walk, start: Start) -> Result<Box<dyn Walker + 'a>> {
        let walker = self.time_only("start a walk", || self.0.walker(job, start))?;
        Ok(Box::new(TimedWalker { kernels: Timed(self.0), job, walker }))
    }

    fn peel_edges(&self, job: &PeelEdges) -> Result<PeeledEdges> {
        self.time_only("peel edges", || self.0.peel_edges(job))
    }

    fn core_numbers(&self, graph: &Pattern) -> Result<Array> {
        self.time("peel vertices", || self.0.core_numbers(graph), |out| Traffic::of(graph).and(out))
    }

    fn dependencies(&self, job: &Dependencies<'_>) -> Result<Array> {
        self.time_only("path dependencies", || self.0.dependencies(job))
    }

    fn kronecker(&self, outer: &Pattern, inner: &Pattern, inner_width: usize) -> Result<KroneckerPattern> {
        let written =
            |out: &KroneckerPattern| Traffic::of(&out.pattern).and(&out.outer_positions).and(&out.inner_positions);
        self.time("kronecker", || self.0.kronecker(outer, inner, inner_width), written)
    }

    fn terms_before(&self, left: &Pattern, right: &Pattern) -> Result<Vec<usize>> {
        self.time("count terms", || self.0.terms_before(left, right), |_| Traffic::of(left))
    }

    fn count_terms(&self, left: &Pattern, right: &Pattern) -> Result<usize> {
        self.time("count terms", || self.0.count_terms(left, right), |_| Traffic::of(left))
    }

    fn saxpy(&self, job: &Saxpy) -> Result<Core> {
        let traffic =
            |out: &Core| Traffic::of(&job.left).and_some(&job.right, job.left.nnz(), job.right.vectors()).and(out);
        self.time("saxpy", || self.0.saxpy(job), traffic)
    }

    fn spmm(&self, job: &Spmm) -> Result<Core> {
        let traffic =
            |out: &Core| Traffic::of(&job.left).and_some(&job.right, job.left.nnz(), job.right.vectors).and(out);
        self.time(if job.right.width == 1 { "spmv" } else { "spmm" }, || self.0.spmm(job), traffic)
    }

    fn pull(&self, job: &Pull) -> Result<Core> {
        self.time_only("masked spmv", || self.0.pull(job))
    }

    fn dot3(&self, job: &Dot3, wanted: Wanted, cache: Option<&Dot3Cache>) -> Result<Compressed> {
        self.time("dot3", || self.0.dot3(job, wanted, cache), |out| Traffic::of_dots(&job.dots).and(out))
    }

    fn dot3_reduce(&self, job: &Dot3, monoid: &DynMonoid) -> Result<Scalar> {
        self.time("dot3 and reduce", || self.0.dot3_reduce(job, monoid), |_| Traffic::of_dots(&job.dots))
    }

    fn search(&self, job: &Search<'_>) -> Result<Searched> {
        self.time_only("breadth-first search", || self.0.search(job))
    }

    fn relax(&self, job: &Relax<'_>) -> Result<Relaxed> {
        let edges_read =
            |out: &Relaxed| Traffic::default().and_some(job.matrix, out.progress.terms as usize, job.matrix.nnz());
        self.time("relaxation", || self.0.relax(job), |out| edges_read(out).and(&out.values))
    }

    fn route(&self, job: &Route<'_>) -> Result<Option<Vec<RouteStop>>> {
        self.time_if_any("search for a route", || self.0.route(job).transpose(), |_| Traffic::default()).transpose()
    }

    fn reduce(&self, values: &Array, present: Option<&Array>, monoid: &DynMonoid) -> Result<Scalar> {
        // The kernel stops at a monoid's terminal value, somewhere.
        let traffic = |sum: &Scalar| if monoid.is_terminal(*sum) { Traffic::default() } else { Traffic::of(values) };
        self.time("reduce", || self.0.reduce(values, present, monoid), traffic)
    }

    fn sum_vectors(&self, core: &Compressed, monoid: &DynMonoid) -> Result<Option<Core>> {
        self.time_if_any("sum vectors", || self.0.sum_vectors(core, monoid).transpose(), |_| Traffic::of(core))
            .transpose()
    }

    fn strided(&self, job: &Job, arrays: &mut [Array], target: usize, layout: &StridedLayout) -> Result<()> {
        let name = match job {
            Job::Zip(_) => "map",
            Job::Gemm(_) => "gemm",
            Job::Reduce(_) => "reduce",
        };
        let bytes = Traffic::of_strided(job, arrays, target, layout).bytes();
        let _timer = Timer::kernel(name, self.activity()).moving(bytes);
        self.0.strided(job, arrays, target, layout)
    }

    fn record(&self, sequence: &Sequence<'_>) -> Result<Option<Box<dyn Recorded>>> {
        let _timer = Timer::host("record a pipeline");
        self.0.record(sequence)
    }
}

struct TimedWalker<'a> {
    kernels: Timed<'a>,
    job: &'a Walk,
    walker: Box<dyn Walker + 'a>,
}

impl Walker for TimedWalker<'_> {
    fn step(&mut self, step: Step) -> Result<Vec<StepSums>> {
        self.kernels.time("step of a walk", || self.walker.step(step), |_| Traffic::of(&self.job.incoming))
    }

    fn finish(self: Box<Self>, scales: &[f64]) -> Result<Vec<Array>> {
        let Self { kernels, walker, .. } = *self;
        kernels.time_only("finish a walk", || walker.finish(scales))
    }
}
