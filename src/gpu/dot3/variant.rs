//! Everything about a product that its kernels are compiled for.

use super::bucket::{Bucket, Shape};
use crate::algebra::{Any, DynSemiring, Pair, Plus, Semiring, Type};
use crate::device::{Source, Template};
use crate::gpu::prelude::{common_offset, positioned, with_ring};
use crate::kernel::Dot3;
use crate::storage::Core;

/// From this mean length of two vectors together, phase1 sorts its entries and merges with 16-byte loads.
const SORTED_LENGTH: usize = 12;

/// What the kernels fold. Products with one constant term share their kernels, whatever their semiring and type.
#[derive(Clone, PartialEq)]
pub(super) struct Terms {
    /// The part of the prelude that declares the semiring.
    semiring: Source,
    /// The type of what is kept for an entry; none if only its existence matters.
    ty: Option<Type>,
    counts: bool,
}

impl Terms {
    pub(super) fn values(semiring: &DynSemiring, flipxy: bool) -> Self {
        let source = with_ring(Source::new(Template::Dot3Phase1), semiring, flipxy)
            .constant("Commutes", semiring.multiply.commutes);
        Self { semiring: source, ty: Some(semiring.ty()), counts: false }
    }

    pub(super) fn count() -> Self {
        Self { counts: true, ..Self::values(&Semiring::<u32>::new(Plus, Pair).semiring, false) }
    }

    pub(super) fn existence() -> Self {
        Self { ty: None, counts: true, ..Self::values(&Semiring::<u32>::new(Any, Pair).semiring, false) }
    }
}

/// What becomes of each dot product.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Output {
    Stored,
    /// It is stored at its entry and at that entry's mirror image.
    Mirrored,
    /// It goes into the fold of the whole result.
    Fused,
}

/// How the kernel that visits every mask entry works.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Ewise {
    Direct,
    Sorted,
    /// Both operands are dense, and a vector is about this many loads: 8, 16, 32 or 64. If `packed`, each is 16 bytes.
    Dense {
        loads: usize,
        packed: bool,
        /// Whether it is just that many packed loads, which are at most 32.
        exact: bool,
    },
}

impl Ewise {
    /// Whether a dot product costs enough more than finding its mirror image.
    pub(super) fn can_mirror(self) -> bool {
        matches!(self, Self::Sorted | Self::Dense { packed: true, loads: 32.., .. })
    }
}

#[derive(Clone, PartialEq)]
pub(super) struct Variant {
    pub(super) offset: Type,
    terms: Terms,
    pub(super) output: Output,
    pub(super) visit: Ewise,
    /// Whether near, and far, are bitmap or full.
    pub(super) dense: [bool; 2],
    /// Whether an operand has picks, or has one value where values are read.
    irregular: bool,
    /// Whether the kernels may guess that the pattern is triangular. It changes no source.
    pub(super) may_cut: bool,
    /// Whether a vector serves alike as near and as far. Nor does that.
    pub(super) interchangeable: bool,
    capability: u32,
}

impl Variant {
    pub(super) fn new(job @ Dot3 { dots, .. }: &Dot3, terms: Terms, output: Output, capability: u32) -> Self {
        let cores = [&dots.a.core, &dots.b.core];
        let (dense, any_iso) =
            (cores.map(|core| core.pattern().is_none()), cores.iter().any(|core| core.values.each().is_none()));
        let visit = match dense {
            [true, true] => {
                let (width, size) = (cores[0].width, terms.ty.map_or(1, Type::size));
                let packed = !any_iso
                    && size <= 16
                    && cores.map(Core::present).iter().all(Option::is_none)
                    && (width * size).is_multiple_of(16);
                let packs = if packed { width * size / 16 } else { width };
                Ewise::Dense {
                    loads: 1 << packs.clamp(8, 64).ilog2(),
                    packed,
                    exact: packed && matches!(packs, 8 | 16 | 32),
                }
            }
            [false, false] if dots.mean_lengths() >= SORTED_LENGTH => Ewise::Sorted,
            _ => Ewise::Direct,
        };
        Self {
            offset: if dots.mask.offsets.ty() == Type::U64 { Type::U64 } else { common_offset(cores, 0) },
            irregular: dots.a.vector_map.is_some() || dots.b.vector_map.is_some() || (any_iso && !terms.counts),
            may_cut: dots.has_one_pattern(),
            interchangeable: job.is_symmetric(),
            terms,
            output,
            visit,
            dense,
            capability,
        }
    }

    /// The sources of every product of regular operands with narrow offsets. Some repeat.
    pub(super) fn every_source(terms: &Terms, output: Output, capability: u32) -> Vec<Source> {
        let packs = !terms.counts && terms.ty.is_none_or(|ty| ty.size() <= 16);
        let packings = &[[false, false], [true, false], [true, true]][..if packs { 3 } else { 1 }];
        let dense_visits = packings.iter().flat_map(|&[packed, exact]| {
            [8, 16, 32, 64].map(|loads| ([true; 2], Ewise::Dense { loads, packed, exact: exact && loads < 64 }))
        });
        let direct_visits = [[false, false], [false, true], [true, false]].map(|dense| (dense, Ewise::Direct));
        let visits = [([false; 2], Ewise::Sorted)].into_iter().chain(direct_visits).chain(dense_visits);
        let mut sources = Vec::new();
        for (dense, visit) in visits.filter(|&(_, visit)| output != Output::Mirrored || visit.can_mirror()) {
            let variant = Self {
                offset: Type::U32,
                terms: terms.clone(),
                output,
                visit,
                dense,
                irregular: false,
                may_cut: false,
                interchangeable: false,
                capability,
            };
            sources.push(variant.phase1());
            if dense != [true; 2] {
                let occurs =
                    |&bucket: &Bucket| bucket == Bucket::Split || (bucket == Bucket::Dense) == dense.contains(&true);
                sources.extend(Bucket::ALL.into_iter().filter(occurs).map(|bucket| variant.phase3(bucket)));
                sources.push(variant.phase2());
            }
        }
        sources
    }

    /// The type of what the kernels store for an entry, if they store anything.
    pub(super) fn stored(&self) -> Option<Type> {
        self.terms.ty.filter(|_| self.output != Output::Fused)
    }

    /// `sizeof(Partial)` in `sum.cuh`.
    pub(super) fn partial_bytes(&self) -> usize {
        8 * crate::gpu::reduce::partial_words(self.terms.ty.unwrap_or(Type::U32))
    }

    /// `sizeof(Task)` in `dot3_bucket.cuh`.
    pub(super) fn task_bytes(&self) -> usize {
        self.offset.size() * if self.output == Output::Fused { 2 } else { 4 }
    }

    pub(super) fn shape(&self, bucket: Bucket) -> Shape {
        bucket.shape(if self.terms.counts { 4 } else { 6 }, self.capability)
    }

    /// The kernel that visits every mask entry.
    pub(super) fn phase1(&self) -> Source {
        match self.visit {
            Ewise::Dense { loads, packed, exact } => self
                .computing(Template::Dot3Dense)
                .constant("GroupLanes", if exact { loads } else { (loads / 2).max(8) })
                .constant("Packed", packed)
                .constant("OnePack", exact),
            visit => self.computing(Template::Dot3Phase1).constant("Sorted", visit == Ewise::Sorted),
        }
    }

    pub(super) fn phase2(&self) -> Source {
        let table = |bucket| self.shape(bucket).table_bytes;
        self.common(Template::Dot3Phase2)
            .constant("WarpTableBytes", table(Bucket::WarpHash))
            .constant("BitmapBytes", table(Bucket::BlockBitmap))
            .constant("HashBytes", table(Bucket::BlockHash))
            .constant("WideTableBytes", table(Bucket::WideBitmap))
    }

    pub(super) fn phase3(&self, bucket: Bucket) -> Source {
        if bucket == Bucket::Split {
            return self.computing(Template::Dot3Split);
        }
        let Shape { block, team, table_bytes } = self.shape(bucket);
        self.computing(Template::Dot3Phase3)
            .constant("BucketNumber", bucket as usize)
            .constant("BlockThreads", block)
            .constant("TeamThreads", team)
            .constant("TableBytes", table_bytes)
    }

    fn common(&self, template: Template) -> Source {
        positioned(template, self.offset)
            .constant("NearDense", self.dense[0])
            .constant("FarDense", self.dense[1])
            .constant("Irregular", self.irregular)
            .constant("Fused", self.output == Output::Fused)
            .constant("Mirror", self.output == Output::Mirrored)
            .constant("Counting", self.terms.counts)
    }

    fn computing(&self, template: Template) -> Source {
        self.common(template).and_prelude_of(&self.terms.semiring)
    }
}
