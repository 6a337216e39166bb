//! What a back end implements. `host::simd::Cpu` and `device::Device` are the two that do.

use std::ops::Range;

use super::{Census, Start, Walk, Walker};
use super::{
    Chain, Dependencies, Diagonals, Dot3, Dot3Cache, Ewise, EwiseOp, Job, PeelEdges, PeeledEdges, Pull, Recorded,
    Relax, Relaxed, Saxpy, Search, Searched, Sequence, Spmm, StridedLayout, TopK, Wanted,
};
use super::{Components, Roots, Route, RouteStop, StrongComponents, Vote};
use crate::algebra::{DynMonoid, Scalar, Type};
use crate::storage::{Array, Compressed, Core, DenseCore, Pattern};
use crate::{Error, Result};

/// The kernels of one back end.
///
/// Operands move to the back end's memory when a kernel first needs them, and results stay there. Unless a method says
/// otherwise, the cores that it is given have entries; `shortcuts.rs` has the methods that take any core.
pub(crate) trait Kernels: Sync {
    fn traits(&self) -> KernelTraits;

    /// Waits until every kernel that was queued has run.
    fn finish(&self) -> Result<()>;

    /// An array for a strided job to fill.
    fn allocate(&self, ty: Type, len: usize) -> Result<Array>;

    /// `len` copies of a value.
    fn fill(&self, value: Scalar, len: usize) -> Result<Array>;

    fn cast(&self, array: &Array, ty: Type) -> Result<Array>;

    /// `table[position]` for each of `positions`, which are `u32`.
    fn gather(&self, table: &Array, positions: &Array) -> Result<Array>;

    /// The parts, end to end. There is at least one, and all have one type.
    fn concatenate(&self, parts: &[Part]) -> Result<Array>;

    /// True if two arrays of one type and length have the same bits.
    fn are_equal(&self, first: &Array, second: &Array) -> Result<bool>;

    /// The same entries in the other layout.
    fn transpose(&self, core: &Core) -> Result<Core>;

    fn compress(&self, core: &DenseCore) -> Result<Compressed>;

    /// The bitmap of a core that lacks at least one entry.
    fn to_bitmap(&self, core: &Compressed) -> Result<DenseCore>;

    /// The entries in a range of vectors and a range of indices, numbered from the first of each. Neither range is
    /// empty. The result may be compressed where `core` is dense.
    fn window(&self, core: &Core, vectors: Range<usize>, indices: Range<usize>) -> Result<Core>;

    /// Apply, select, masking, emult, or the union of two dense cores.
    fn ewise(&self, job: &Ewise<'_>) -> Result<Core>;

    /// Several element-wise steps in one pass.
    fn chain(&self, job: &Chain) -> Result<Core>;

    /// The reduction of a chain's entries by a monoid of their type, in the same pass. With none, it is the identity.
    fn reduce_chain(&self, job: &Chain, monoid: &DynMonoid) -> Result<Scalar>;

    /// The entries between two diagonals, if the back end has a quicker way to them than [`Self::ewise`].
    fn select_diagonals(&self, _core: &Compressed, _diagonals: Diagonals) -> Option<Result<Compressed>> {
        None
    }

    /// The union of two compressed cores. `first` is the operator's scanned operand. With no operator, `first` is iso
    /// and gives its value to the result.
    fn merge(&self, first: &Compressed, second: &Compressed, op: Option<&EwiseOp>) -> Result<Compressed>;

    /// Adds the entries of `source` to the dense core `target`, in place unless its arrays are shared. The target is
    /// the operator's scanned operand, and has its output type. With no operator, it is iso and stays so.
    fn scatter(&self, target: &mut Core, source: &Compressed, op: Option<&EwiseOp>) -> Result<()>;

    fn top_k(&self, core: &Compressed, top: TopK) -> Result<Compressed>;

    /// The top-1 of each vector, if the back end has a quicker way to it than [`Self::top_k`].
    fn best_of_each(&self, _core: &Core, _largest: bool) -> Option<Result<Compressed>> {
        None
    }

    /// The entries of a square core that lead to a vector which is later in the order of (length, number).
    fn orient_by_degree(&self, core: &Compressed) -> Result<Compressed>;

    fn components(&self, job: &Components<'_>) -> Result<Roots>;

    fn strong_components(&self, job: &StrongComponents<'_>) -> Result<Roots>;

    /// The label of each vertex after the last round, as `u32`.
    fn vote(&self, job: &Vote<'_>) -> Result<Array>;

    fn census(&self, job: &Walk) -> Result<Census>;

    /// Begins a random walk, whose steps the caller then takes.
    fn walker<'a>(&'a self, job: &'a Walk, start: Start) -> Result<Box<dyn Walker + 'a>>;

    fn peel_edges(&self, job: &PeelEdges) -> Result<PeeledEdges>;

    /// The core number of each vertex of a symmetric pattern, as `u32`.
    fn core_numbers(&self, graph: &Pattern) -> Result<Array>;

    /// Brandes' dependencies, as an `f64` for each vertex.
    fn dependencies(&self, job: &Dependencies<'_>) -> Result<Array>;

    /// The pattern of a Kronecker product, in which `inner` is `inner_width` wide. Local indices and positions fit in
    /// 32 bits.
    fn kronecker(&self, outer: &Pattern, inner: &Pattern, inner_width: usize) -> Result<KroneckerPattern>;

    /// The exclusive prefix sum of the number of terms in each vector of the row-wise product of two patterns, followed
    /// by the total.
    fn terms_before(&self, left: &Pattern, right: &Pattern) -> Result<Vec<usize>>;

    /// The number of terms in the row-wise product of two patterns.
    fn count_terms(&self, left: &Pattern, right: &Pattern) -> Result<usize>;

    /// The row-wise product. The result is compressed, but may be dense if it is a single vector.
    fn saxpy(&self, job: &Saxpy) -> Result<Core>;

    fn spmm(&self, job: &Spmm) -> Result<Core>;

    fn pull(&self, job: &Pull) -> Result<Core>;

    /// The masked product by dot products. Only a prepared product has a `cache`. Its patterns are those of its earlier
    /// runs, and every entry of its mask is known to have a term.
    fn dot3(&self, job: &Dot3, wanted: Wanted, cache: Option<&Dot3Cache>) -> Result<Compressed>;

    /// The reduction of a masked product's entries by a monoid of their type.
    fn dot3_reduce(&self, job: &Dot3, monoid: &DynMonoid) -> Result<Scalar>;

    fn search(&self, job: &Search<'_>) -> Result<Searched>;

    fn relax(&self, job: &Relax<'_>) -> Result<Relaxed>;

    /// The stops of a route, if the back end has a quicker way to them than [`Self::relax`]. With no route there are none.
    fn route(&self, _job: &Route<'_>) -> Result<Option<Vec<RouteStop>>> {
        Ok(None)
    }

    /// The reduction of the values that are `present`, by a monoid of their type.
    fn reduce(&self, values: &Array, present: Option<&Array>, monoid: &DynMonoid) -> Result<Scalar>;

    /// The sum of all the core's vectors, if the back end can compute it for this monoid and these values without a
    /// sort, and with the same bits on every run. It is asked only where the order of the terms would matter.
    fn sum_vectors(&self, _core: &Compressed, _monoid: &DynMonoid) -> Result<Option<Core>> {
        Ok(None)
    }

    /// Runs a job on N-dimensional arrays, and writes its result to `arrays[target]` where `layout` says. That array
    /// is copied first if it is shared.
    fn strided(&self, job: &Job, arrays: &mut [Array], target: usize, layout: &StridedLayout) -> Result<()>;

    /// Records a sequence, if the back end runs a recording faster than it runs the jobs one by one.
    fn record(&self, _sequence: &Sequence<'_>) -> Result<Option<Box<dyn Recorded>>> {
        Ok(None)
    }
}

/// A back end with a memory of its own, to which a product that does not fit is sent in tiles.
pub(crate) trait DeviceMemory: Kernels {
    /// The bytes that may still be allocated.
    fn room(&self) -> usize;

    /// The error for `wanted` more bytes that do not fit.
    fn refusal(&self, wanted: u128) -> Error;

    /// Some vectors of a compressed or full core, on the device. The core itself gains no copy there.
    fn send_vectors(&self, core: &Core, vectors: Range<usize>) -> Result<Core>;
}

/// The ways in which back ends differ that the code above them must know of.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct KernelTraits {
    /// True if kernels work in the host's memory, so that looking at their operands and results costs no transfer.
    pub(crate) uses_host_memory: bool,
    /// True if many vectors can be added into one dense vector in a fixed order without sorting their entries.
    pub(crate) scatters_in_order: bool,
}

/// Some items of an array, to be laid end to end with others.
pub(crate) struct Part {
    pub(crate) array: Array,
    pub(crate) range: Range<usize>,
    /// What is added to each item, with wrapping, if they are offsets or indices.
    pub(crate) added: u64,
}

/// A pattern with an entry for each pair of an entry of an outer pattern and one of an inner pattern.
pub(crate) struct KroneckerPattern {
    pub(crate) pattern: Pattern,
    /// For each entry, the position of its outer entry and of its inner one, as `u32`.
    pub(crate) outer_positions: Array,
    pub(crate) inner_positions: Array,
}
