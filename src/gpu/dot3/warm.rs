//! The sources that one masked product may need, and that all those over a semiring may.

use super::choice::{FirstPhase, Operands, Output, Terms};
use super::variant::{Variant, offset_of};
use super::{allows_any_order, can_fuse, mirror_would_pay, sieve, storing, summing};
use crate::algebra::{DynMonoid, DynSemiring, Type};
use crate::device::{Needs, Source};
use crate::gpu::common::{Compaction, PatternKernels};
use crate::gpu::reduce;
use crate::kernel::Dot3;
use crate::storage::PatternView;

/// No choice depends on how far a width or a mean length is above this.
const MAX_SAMPLED_LENGTH: usize = 2048;

pub(in crate::gpu) fn needs(job: &Dot3, capability: u32) -> Needs {
    let (mut variant, compaction) = storing(job, capability);
    if mirror_would_pay(&job.dots, &variant) && job.dots.mask.if_on_host().is_some_and(PatternView::looks_symmetric) {
        variant.output = Output::Mirrored;
    }
    with_sieve(job, needs_of_run(&variant, Some(compaction.source)))
}

pub(in crate::gpu) fn needs_to_reduce(job: &Dot3, monoid: &DynMonoid, capability: u32) -> Needs {
    if can_fuse(job, monoid) {
        return with_sieve(job, needs_of_run(&summing(job, capability), None));
    }
    let mut needs = needs(job, capability);
    needs.certain.push(reduce::source(monoid));
    needs
}

fn with_sieve(job: &Dot3, mut needs: Needs) -> Needs {
    if sieve::suits(job) {
        needs.append(sieve::needs(offset_of(&job.dots)));
    }
    needs
}

/// The phases of a variant, and a source that is `needed_later`. Whether there is work for any phase but the first
/// depends on the lengths of the vectors.
pub(super) fn needs_of_run(variant: &Variant, needed_later: Option<Source>) -> Needs {
    let mut possible = variant.sources();
    let mut certain = vec![possible.remove(0), PatternKernels::source(variant.offset)];
    certain.extend(needed_later);
    Needs { certain, possible, ..Needs::default() }
}

/// Every source that a product over this semiring may need, unless an operand has a vector map or is iso while values
/// are read. Some sources are listed more than once.
pub(in crate::gpu) fn sources(offset: Type, semiring: &DynSemiring, capability: u32) -> Vec<Source> {
    let mut sources = vec![Compaction::counting(offset, &semiring.add, semiring.add.identity).source];
    sources.extend(sieve::needs(offset).into_sources());
    let mut add = |terms: Terms, may_be_fused: bool| {
        for first_phase in first_phases(&terms) {
            let mut outputs = vec![Output::Stored];
            outputs.extend(first_phase.can_mirror().then_some(Output::Mirrored));
            outputs.extend((may_be_fused && first_phase != FirstPhase::Tabled).then_some(Output::Fused));
            for output in outputs {
                sources.extend(Variant::regular(offset, terms.clone(), output, first_phase, capability).sources());
            }
        }
    };
    add(Terms::existence(), false);
    add(Terms::counts(), true);
    if semiring.multiply.reads.x || semiring.multiply.reads.y {
        for flipxy in [false, true] {
            add(Terms::values(semiring, flipxy), allows_any_order(&semiring.add));
        }
    }
    sources
}

/// What [`FirstPhase::choose`] picks for operands of every format and length.
fn first_phases(terms: &Terms) -> Vec<FirstPhase> {
    let mut chosen = Vec::new();
    for (a_is_dense, b_is_dense) in [(false, false), (false, true), (true, false), (true, true)] {
        for any_is_bitmap in [false, true] {
            for length in 1..=MAX_SAMPLED_LENGTH {
                // Terms are counted just when both operands are iso.
                let any_is_iso = terms.counting;
                let operands = Operands {
                    a_is_dense,
                    b_is_dense,
                    any_is_bitmap,
                    any_is_iso,
                    width: length,
                    mean_lengths: length,
                    mean_mask_length: length,
                    may_use_symmetry: false,
                };
                let first_phase = FirstPhase::choose(operands, terms, Output::Stored);
                if !chosen.contains(&first_phase) {
                    chosen.push(first_phase);
                }
            }
        }
    }
    chosen
}
