//! Everything about a product that its kernels are compiled for.

use super::bucket::{Bucket, Shape, tune};
use crate::algebra::{Any, Element, Pair, Plus, Semiring, Type};
use crate::device::{Source, Template};
use crate::gpu::prelude::{carrier, positioned, with_monoid};
use crate::matrix::{Dot3, offset_type};

/// From this mean length of two vectors together, threads merge with 16-byte loads.
const QUAD_MERGE_LENGTH: usize = 12;

/// What the kernels fold. Products with one constant term share their kernels, whatever their semiring and type.
#[derive(Clone, Copy)]
pub(super) enum Terms<T> {
    /// Only whether there is a match.
    Existence,
    Count,
    Values {
        ring: Semiring<T>,
        flipped: bool,
    },
}

#[derive(Clone, Copy)]
pub(crate) struct Variant<T> {
    pub(super) offset: Type,
    pub(super) terms: Terms<T>,
    /// Whether only the fold of the whole result is computed.
    pub(super) fused: bool,
    /// Whether near, and far, are bitmap or full.
    pub(super) dense: [bool; 2],
    picked: bool,
    /// Whether phase1, or the dense kernel, loads 16 bytes at a time.
    wide_loads: bool,
    capability: u32,
}

impl<T: Element> Variant<T> {
    pub(super) fn of(job: &Dot3<T>, fused: bool, (major, minor): (u32, u32)) -> Self {
        let cores = [&job.near.core, &job.far.core];
        let patterns = cores.iter().filter_map(|core| core.pattern()).chain([&job.mask]);
        let mut offsets =
            patterns.map(|pattern| pattern.offsets.ty()).chain(cores.map(|core| offset_type(core.places())));
        let dense = cores.map(|core| core.pattern().is_none());
        let whole_packs = |core: &&crate::matrix::Core| {
            core.present().is_none() && core.values.each().is_some() && (core.width * size_of::<T>()).is_multiple_of(16)
        };
        Self {
            offset: if offsets.any(|ty| ty == Type::U64) { Type::U64 } else { Type::U32 },
            terms: match job.constant_term() {
                Some(_) if job.iso_result().is_some() && !fused => Terms::Existence,
                Some(_) => Terms::Count,
                None => Terms::Values { ring: job.ring, flipped: job.flipped && !job.ring.multiply.commutes },
            },
            fused,
            dense,
            picked: job.near.picks.is_some() || job.far.picks.is_some(),
            wide_loads: match dense {
                [true, true] => cores.iter().all(whole_packs),
                [false, false] => job.mean_lengths() >= tune("QUAD_LENGTH", QUAD_MERGE_LENGTH),
                _ => false,
            },
            capability: 10 * major + minor,
        }
    }

    /// The sources of every product over `ring` with narrow offsets and no picks. Some repeat.
    pub(crate) fn every_source(ring: Semiring<T>, capability: u32) -> Vec<Source> {
        let mut kinds = vec![(Terms::Existence, false), (Terms::Count, false), (Terms::Count, true)];
        if (ring.multiply.formula)().reads.contains(&true) {
            for flipped in [false, !ring.multiply.commutes] {
                kinds.extend([false, ring.add.exact].map(|fused| (Terms::Values { ring, flipped }, fused)));
            }
        }
        let mut sources = Vec::new();
        for (terms, fused) in kinds {
            for dense in [[false, false], [false, true], [true, false], [true, true]] {
                let variant =
                    Self { offset: Type::U32, terms, fused, dense, picked: false, wide_loads: false, capability };
                let wide_loads = dense == [false; 2] || (dense == [true; 2] && matches!(terms, Terms::Values { .. }));
                sources.extend([variant.phase1(), Self { wide_loads, ..variant }.phase1()]);
                let buckets: Vec<_> = match dense {
                    [true, true] => continue,
                    [false, false] => Bucket::ALL.into_iter().filter(|&bucket| bucket != Bucket::Dense).collect(),
                    _ => vec![Bucket::Dense, Bucket::Split],
                };
                sources.extend(buckets.into_iter().map(|bucket| variant.phase3(bucket)).chain([variant.phase2()]));
            }
        }
        sources
    }

    /// The type of what the kernels store for an entry, if they store anything.
    pub(super) fn stored(&self) -> Option<Type> {
        match self.terms {
            _ if self.fused => None,
            Terms::Existence => None,
            Terms::Count => Some(Type::U32),
            Terms::Values { .. } => Some(T::TYPE),
        }
    }

    /// `sizeof(Task)` in `dot3_bucket.cuh`.
    pub(super) fn task_bytes(&self) -> usize {
        self.offset.size() * if self.fused { 2 } else { 3 }
    }

    pub(super) fn shape(&self, bucket: Bucket) -> Shape {
        bucket.shape(if self.counts() { 4 } else { 6 }, self.capability)
    }

    /// The kernel that visits every mask entry.
    pub(super) fn phase1(&self) -> Source {
        match self.dense {
            [true, true] => self.computing(Template::Dot3Dense).constant("Packed", self.wide_loads),
            _ => self.computing(Template::Dot3Phase1).constant("QuadMerge", self.wide_loads),
        }
    }

    pub(super) fn phase2(&self) -> Source {
        let table = |bucket| self.shape(bucket).table_bytes;
        self.common(Template::Dot3Phase2)
            .alias("T", carrier(self.stored().unwrap_or(Type::U32)).cuda())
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

    fn counts(&self) -> bool {
        !matches!(self.terms, Terms::Values { .. })
    }

    fn common(&self, template: Template) -> Source {
        positioned(template, self.offset)
            .tuned()
            .constant("NearDense", self.dense[0])
            .constant("FarDense", self.dense[1])
            .constant("Picked", self.picked)
            .constant("Fused", self.fused)
            .constant("Counting", self.counts())
    }

    fn computing(&self, template: Template) -> Source {
        fn with_ring<U: Element>(source: Source, ring: Semiring<U>, flipped: bool) -> Source {
            let signature = if flipped { "multiply(T y, T x)" } else { "multiply(T x, T y)" };
            with_monoid(source, &ring.add).function(signature, (ring.multiply.formula)().body)
        }
        match self.terms {
            Terms::Existence => with_ring::<u32>(self.common(template), Semiring::new(Any, Pair), false),
            Terms::Count => with_ring::<u32>(self.common(template), Semiring::new(Plus, Pair), false),
            Terms::Values { ring, flipped } => with_ring(self.common(template), ring, flipped),
        }
    }
}
