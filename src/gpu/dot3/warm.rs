//! The sources that masked products over one semiring may need, for filling the kernel cache.

use super::allows_any_order;
use super::choice::{FirstPhase, Operands, Output, Terms};
use super::variant::Variant;
use crate::algebra::{DynSemiring, Type};
use crate::device::Source;
use crate::gpu::common::Compaction;

/// No choice depends on how far a width or a mean length is above this.
const MAX_SAMPLED_LENGTH: usize = 2048;

/// Irregular operands are left out. Some sources repeat.
pub(in crate::gpu) fn sources(offset: Type, semiring: &DynSemiring, capability: u32) -> Vec<Source> {
    let mut sources = vec![Compaction::counting(offset, &semiring.add, semiring.add.identity).source];
    let mut add = |terms: Terms, may_be_fused: bool| {
        for first_phase in first_phases(&terms) {
            let mut outputs = vec![Output::Stored];
            outputs.extend(first_phase.can_mirror().then_some(Output::Mirrored));
            outputs.extend(may_be_fused.then_some(Output::Fused));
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
                let operands =
                    Operands { a_is_dense, b_is_dense, any_is_bitmap, any_is_iso, width: length, mean_lengths: length };
                let first_phase = FirstPhase::choose(operands, terms);
                if !chosen.contains(&first_phase) {
                    chosen.push(first_phase);
                }
            }
        }
    }
    chosen
}
