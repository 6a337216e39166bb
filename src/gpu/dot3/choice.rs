//! The choices that decide which kernels a masked product runs.

use crate::algebra::{Any, DynSemiring, Pair, Plus, Semiring, Type};
use crate::device::Prelude;
use crate::gpu::common::with_semiring;
use crate::kernel::{Dot3, Product};

/// If the mean lengths of the vectors of A and of B add up to at least this, phase1 sorts its entries by length and
/// merges with 16-byte loads.
const SORTED_LENGTH: usize = 12;
/// A whole warp has enough to do for each vector of A if the mean lengths of the vectors of A and of B add up to at
/// least `SHARED_LENGTH`, and the mask's vectors have a mean length of at least `SHARED_MASK_LENGTH`.
const SHARED_LENGTH: usize = 40;
const SHARED_MASK_LENGTH: usize = 12;
const PACK_BYTES: usize = 16;

/// What the kernels add up. Products with one constant term share their kernels, whatever their semiring and type.
#[derive(Clone, PartialEq)]
pub(super) struct Terms {
    /// The part of the prelude that declares the semiring.
    pub(super) prelude: Prelude,
    /// The type of an entry's sum, or `None` if only its existence matters.
    pub(super) ty: Option<Type>,
    /// True if the kernels count the terms and read no values.
    pub(super) counting: bool,
}

impl Terms {
    /// The kernels count matches if every term of the job is the same. Otherwise they multiply and add its values.
    pub(super) fn of(job: &Dot3) -> Self {
        if job.constant_term().is_some() { Self::counts() } else { Self::values(&job.semiring, job.flipxy) }
    }

    pub(super) fn values(semiring: &DynSemiring, flipxy: bool) -> Self {
        let prelude = with_semiring(Prelude::new(), semiring, flipxy).flag("Commutes", semiring.multiply.commutes);
        Self { prelude, ty: Some(semiring.ty()), counting: false }
    }

    pub(super) fn counts() -> Self {
        Self { counting: true, ..Self::values(&Semiring::<u32>::new(Plus, Pair).semiring, false) }
    }

    /// For an iso result, where the first term ends a dot product.
    pub(super) fn existence() -> Self {
        Self { ty: None, counting: true, ..Self::values(&Semiring::<u32>::new(Any, Pair).semiring, false) }
    }
}

/// What becomes of each dot product.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Output {
    Stored,
    /// It is stored both at its entry `(i, j)` and at the transposed entry `(j, i)`, which is not computed itself.
    Mirrored,
    /// It goes into the sum of the whole result.
    Fused,
}

/// The facts about a product's operands that its first kernel is chosen by.
#[derive(Clone, Copy)]
pub(super) struct Operands {
    pub(super) a_is_dense: bool,
    pub(super) b_is_dense: bool,
    pub(super) any_is_bitmap: bool,
    pub(super) any_is_iso: bool,
    pub(super) width: usize,
    /// The mean length of a vector of A plus that of a vector of B.
    pub(super) mean_lengths: usize,
    /// The mean length of a vector of the mask.
    pub(super) mean_mask_length: usize,
    /// True if the product is symmetric, or its mask and operands share one pattern that may be triangular. The kernels
    /// may then skip half of the entries, or the part of each vector on the wrong side of the diagonal.
    pub(super) may_use_symmetry: bool,
}

impl Operands {
    pub(super) fn of(job: &Dot3) -> Self {
        let a = &job.dots.a.core;
        let b = &job.dots.b.core;
        Self {
            a_is_dense: a.pattern().is_none(),
            b_is_dense: b.pattern().is_none(),
            any_is_bitmap: a.present().is_some() || b.present().is_some(),
            any_is_iso: a.values.iso().is_some() || b.values.iso().is_some(),
            width: a.width,
            mean_lengths: job.dots.mean_lengths(),
            mean_mask_length: job.dots.mask.nnz() / job.dots.mask.vectors(),
            may_use_symmetry: job.is_symmetric() || job.dots.has_one_pattern(),
        }
    }

    /// True if both are compressed, and it pays for a warp to take the entries that share a vector of A together.
    pub(super) fn suit_shared_vectors(self) -> bool {
        let are_compressed = !self.a_is_dense && !self.b_is_dense;
        are_compressed && self.mean_lengths >= SHARED_LENGTH && self.mean_mask_length >= SHARED_MASK_LENGTH
    }
}

/// How the kernel that visits every mask entry works.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum FirstPhase {
    /// Both operands are compressed, and each thread keeps its own entries.
    Direct,
    /// Both operands are compressed, and a warp compares indices to find the entries with a match before it reads any
    /// value.
    Screened,
    /// Both operands are compressed, and a block sorts its entries by the lengths of their vectors.
    Sorted,
    /// Both operands are compressed, and a warp puts each vector of A in a hash table.
    Tabled,
    /// Only A is bitmap or full, or in `DenseB` only B.
    DenseA,
    DenseB,
    /// Both are dense, so there are no later phases.
    BothDense(DenseLanes),
}

/// How lanes share a dot product of two dense vectors.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct DenseLanes {
    /// A vector takes about this many loads: 8, 16, 32 or 64.
    loads: usize,
    /// True if each load is of 16 bytes.
    pub(super) packed: bool,
    /// True if a vector is exactly one such load for each lane.
    pub(super) one_pack: bool,
}

impl FirstPhase {
    pub(super) fn choose(operands: Operands, terms: &Terms, output: Output) -> Self {
        let is_general = !terms.counting && output == Output::Stored && !operands.may_use_symmetry;
        match (operands.a_is_dense, operands.b_is_dense) {
            (true, true) => Self::BothDense(DenseLanes::choose(operands, terms)),
            (true, false) => Self::DenseA,
            (false, true) => Self::DenseB,
            (false, false) if is_general && operands.suit_shared_vectors() => Self::Tabled,
            (false, false) if operands.mean_lengths >= SORTED_LENGTH => Self::Sorted,
            (false, false) if terms.counting => Self::Direct,
            (false, false) => Self::Screened,
        }
    }

    /// True if this kernel counts the entries that it leaves for phase3, by their resident vector. Otherwise phase2
    /// does.
    pub(super) fn tallies(self) -> bool {
        matches!(self, Self::Sorted | Self::Tabled)
    }

    pub(super) fn a_is_dense(self) -> bool {
        matches!(self, Self::DenseA | Self::BothDense(_))
    }

    pub(super) fn b_is_dense(self) -> bool {
        matches!(self, Self::DenseB | Self::BothDense(_))
    }

    /// True if a dot product costs so much more than finding the transposed entry in the mask that it pays to compute
    /// only one entry of each symmetric pair.
    pub(super) fn can_mirror(self) -> bool {
        matches!(self, Self::Sorted | Self::BothDense(DenseLanes { packed: true, loads: 32.., .. }))
    }
}

impl DenseLanes {
    fn choose(operands: Operands, terms: &Terms) -> Self {
        let value_bytes = terms.ty.map_or(1, Type::size);
        let vector_bytes = operands.width * value_bytes;
        let has_every_value = !operands.any_is_iso && !operands.any_is_bitmap;
        let packed = has_every_value && value_bytes <= PACK_BYTES && vector_bytes.is_multiple_of(PACK_BYTES);
        let loads = if packed { vector_bytes / PACK_BYTES } else { operands.width };
        Self { loads: 1 << loads.clamp(8, 64).ilog2(), packed, one_pack: packed && matches!(loads, 8 | 16 | 32) }
    }

    /// The lanes that share a dot product.
    pub(super) fn count(self) -> usize {
        if self.one_pack { self.loads } else { (self.loads / 2).max(8) }
    }
}
