//! Everything about a masked product that its kernels are compiled for, and their sources.

use super::bucket::{Bucket, Shape};
use super::choice::{FirstPhase, Operands, Output, Terms};
use super::parameters::{DENSE, ITEM_BYTES, PHASE1, PHASE2, PHASE3, SCREENED, SPLIT, TABLED};
use crate::algebra::Type;
use crate::device::{Prelude, Source};
use crate::gpu::common::{offset_prelude, offset_type_of, partial_bytes, widest_offset};
use crate::kernel::{Dot3, Dots};

#[derive(Clone, PartialEq)]
pub(super) struct Variant {
    pub(super) offset: Type,
    terms: Terms,
    pub(super) output: Output,
    pub(super) first_phase: FirstPhase,
    /// True if an operand has a vector map, or is iso although values are read.
    irregular: bool,
    capability: u32,
    /// True if the kernels may guess that the pattern is triangular. It changes no source.
    pub(super) may_be_triangular: bool,
    /// True if A and B are one matrix, so that a vector of either is a vector of both. It changes no source.
    pub(super) is_symmetric: bool,
}

/// The type of offset that holds those of the mask and of both operands.
pub(super) fn offset_of(dots: &Dots) -> Type {
    widest_offset(&[dots.mask.offsets.ty(), offset_type_of(&dots.a.core), offset_type_of(&dots.b.core)])
}

impl Variant {
    pub(super) fn of(job: &Dot3, terms: Terms, output: Output, capability: u32) -> Self {
        let dots = &job.dots;
        let operands = Operands::of(job);
        let has_vector_map = dots.a.vector_map.is_some() || dots.b.vector_map.is_some();
        Self {
            offset: offset_of(dots),
            first_phase: FirstPhase::choose(operands, &terms, output),
            irregular: has_vector_map || (operands.any_is_iso && !terms.counting),
            may_be_triangular: dots.has_one_pattern(),
            is_symmetric: job.is_symmetric(),
            terms,
            output,
            capability,
        }
    }

    /// The variant for operands that are not irregular, and about whose patterns nothing is guessed.
    pub(super) fn regular(
        offset: Type,
        terms: Terms,
        output: Output,
        first_phase: FirstPhase,
        capability: u32,
    ) -> Self {
        let (irregular, may_be_triangular, is_symmetric) = (false, false, false);
        Self { offset, terms, output, first_phase, irregular, capability, may_be_triangular, is_symmetric }
    }

    /// The type of what the kernels store for an entry, if they store anything.
    pub(super) fn stored_type(&self) -> Option<Type> {
        if self.output == Output::Fused { None } else { self.terms.ty }
    }

    /// The size of a `Partial` of `common/monoid.cuh`.
    pub(super) fn partial_bytes(&self) -> usize {
        partial_bytes(self.terms.ty.unwrap_or(Type::U32))
    }

    /// The size of a `Task` of `dot3/bucket.cuh`.
    pub(super) fn task_bytes(&self) -> usize {
        let offsets = if self.output == Output::Fused { 2 } else { 4 };
        offsets * self.offset.size()
    }

    pub(super) fn shape(&self, bucket: Bucket) -> Shape {
        bucket.shape(self.value_bytes(), self.capability)
    }

    /// The size of the values that the kernels read, or 0 if they only count.
    fn value_bytes(&self) -> usize {
        match self.terms.ty {
            Some(ty) if !self.terms.counting => ty.size(),
            _ => 0,
        }
    }

    /// True if phase2 keeps each group's tasks in the order of their streamed vectors, so that phase3 sweeps through
    /// the streamed operand and finds it in L2. It can do so only if no group has tasks of both operands.
    pub(super) fn is_swept(&self) -> bool {
        let has_mixed_groups = self.is_symmetric && self.output != Output::Mirrored;
        !self.terms.counting && self.first_phase.tallies() && !has_mixed_groups
    }

    /// Every source that a run may need.
    pub(super) fn sources(&self) -> Vec<Source> {
        let mut sources = vec![self.phase1()];
        if !matches!(self.first_phase, FirstPhase::BothDense(_)) {
            let has_dense_operand = self.first_phase.a_is_dense() || self.first_phase.b_is_dense();
            let buckets = Bucket::ALL.into_iter().filter(|bucket| bucket.occurs(has_dense_operand));
            sources.push(self.phase2());
            sources.extend(buckets.map(|bucket| self.phase3(bucket)));
        }
        sources
    }

    /// The kernel that visits every mask entry.
    pub(super) fn phase1(&self) -> Source {
        let prelude = self.prelude_with_terms();
        match self.first_phase {
            FirstPhase::BothDense(lanes) => DENSE.with(
                prelude.int("GroupLanes", lanes.count()).flag("Packed", lanes.packed).flag("OnePack", lanes.one_pack),
            ),
            FirstPhase::Screened => SCREENED.with(prelude.flag("Sorted", false)),
            FirstPhase::Tabled => TABLED.with(prelude),
            first_phase => PHASE1.with(prelude.flag("Sorted", first_phase == FirstPhase::Sorted)),
        }
    }

    pub(super) fn phase2(&self) -> Source {
        let table_bytes = |bucket| self.shape(bucket).table_bytes;
        let prelude = self
            .prelude()
            .flag("Swept", self.is_swept())
            .int("WarpHashBytes", table_bytes(Bucket::WarpHash))
            .int("BlockBitmapBytes", table_bytes(Bucket::BlockBitmap))
            .int("BlockHashBytes", table_bytes(Bucket::BlockHash))
            .int("WideBitmapBytes", table_bytes(Bucket::WideBitmap))
            .int("WideHashBytes", table_bytes(Bucket::WideHash))
            .assert_size("Item", ITEM_BYTES)
            .assert_size("Task", self.task_bytes());
        PHASE2.with(prelude)
    }

    pub(super) fn phase3(&self, bucket: Bucket) -> Source {
        let prelude = self.prelude_with_terms();
        if bucket == Bucket::Split {
            return SPLIT.with(prelude.assert_size("Partial", self.partial_bytes()));
        }
        let shape = self.shape(bucket);
        let prelude = prelude
            .int("BucketNumber", bucket as usize)
            .int("BlockThreads", shape.block_threads)
            .int("TeamThreads", shape.team_threads)
            .int("TableBytes", shape.table_bytes);
        PHASE3.with(prelude)
    }

    /// The prelude of `dot3/job.cuh`.
    fn prelude(&self) -> Prelude {
        offset_prelude(self.offset)
            .flag("ADense", self.first_phase.a_is_dense())
            .flag("BDense", self.first_phase.b_is_dense())
            .flag("Irregular", self.irregular)
            .flag("Counting", self.terms.counting)
            .int("ValueBytes", self.value_bytes())
            .flag("Fused", self.output == Output::Fused)
            .flag("Mirror", self.output == Output::Mirrored)
    }

    /// The prelude of `dot3/terms.cuh`.
    fn prelude_with_terms(&self) -> Prelude {
        self.prelude().and(&self.terms.prelude)
    }
}
