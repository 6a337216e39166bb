//! Pairs in which one vector or both are bitmap or full.

use super::batch::{Matches, Pairs, Shape, Span, Vectors};
use crate::algebra::FullDots;
use crate::host::GRAIN;
use crate::host::simd::Cpu;
use crate::kernel::{Dot3, Dots, Operand};
use crate::storage::{PatternView, Structure};
use crate::{Result, burble};

/// As `MatchSparse`, for pairs of which at least one side is dense. With no `matches`, it writes `counts`.
pub(super) fn match_dense(
    [held, streamed]: [&Vectors<'_>; 2],
    pairs: Pairs<'_>,
    enough: usize,
    counts: &mut [u32],
    mut matches: Option<&mut Matches>,
) -> usize {
    let held_leads = matches!((held.shape, streamed.shape), (Shape::Sparse(_), _) | (Shape::Bitmap(_), Shape::Full));
    let [leader, other] = leader_first(held_leads, [held.shape, streamed.shape]);
    for (k, (&slot, &streamed_span)) in pairs.held.iter().zip(pairs.streamed).enumerate() {
        let held_span = held.span(slot);
        let [span, other_span] = leader_first(held_leads, [held_span, streamed_span]);
        let span = if other_span.len == 0 { Span::default() } else { span };
        let out = matches.as_deref_mut().map(|matches| {
            let [held_base, streamed_base] = matches.begin(held_span, streamed_span);
            leader_first(
                held_leads,
                [(held_base, &mut matches.held[matches.len..]), (streamed_base, &mut matches.streamed[matches.len..])],
            )
        });
        let count = match (leader, other) {
            (Shape::Sparse(indices), Shape::Bitmap(present)) => {
                let present = other_span.of(present);
                walk(span.of(indices).iter().map(|&index| (index, present[index as usize].is_set())), enough, out)
            }
            (Shape::Bitmap(own), Shape::Bitmap(present)) => walk(
                (0..).zip(span.of(own).iter().zip(other_span.of(present)).map(|(a, b)| a.is_set() & b.is_set())),
                enough,
                out,
            ),
            (Shape::Bitmap(own), _) => walk((0..).zip(span.of(own).iter().map(|flag| flag.is_set())), enough, out),
            _ if out.is_none() => span.len as usize,
            (Shape::Sparse(indices), _) => walk(span.of(indices).iter().map(|&index| (index, true)), enough, out),
            (Shape::Full, _) => walk((0..span.len).map(|index| (index, true)), enough, out),
        };
        counts[k] = count as u32;
        if matches.as_deref_mut().is_some_and(|matches| matches.end(k, count)) {
            return k + 1;
        }
    }
    pairs.held.len()
}

fn leader_first<Side>(held_leads: bool, [held, streamed]: [Side; 2]) -> [Side; 2] {
    if held_leads { [held, streamed] } else { [streamed, held] }
}

/// Goes through the leading vector's `(index, whether it matches)`, and counts or lists the matches.
#[inline(always)]
fn walk(steps: impl Iterator<Item = (u32, bool)>, enough: usize, out: Option<[(u32, &mut [u32]); 2]>) -> usize {
    let Some([(own_base, own), (other_base, others)]) = out else {
        let matching = steps.filter(|step| step.1);
        return if enough == usize::MAX { matching.count() } else { matching.take(enough).count() };
    };
    let mut count = 0;
    for ((index, matches), position) in steps.zip(own_base..) {
        (own[count], others[count]) = (position, other_base + index);
        count += usize::from(matches);
        if count >= enough {
            break;
        }
    }
    count
}

/// A product of two full operands under a semiring that has a loop for that. Every entry has a value.
pub(super) struct Full<'a> {
    mask: PatternView<'a>,
    operands: [&'a [u8]; 2],
    width: usize,
    dots: fn(Cpu, FullDots<'_>),
    /// Where each piece's entries begin, and then their number.
    pub(super) bounds: Vec<usize>,
}

impl<'a> Full<'a> {
    pub(super) fn new(job: &'a Dot3) -> Result<Option<Self>> {
        let Dots { mask, a: near, b: far, .. } = &job.dots;
        let [near_values, far_values] = [near, far].map(|Operand { core, vector_map: picks }| {
            core.values.each().filter(|_| matches!(core.structure, Structure::Full) && picks.is_none())
        });
        let (Some(loops), Some(near_values), Some(far_values)) =
            (job.semiring.loops(job.flipxy), near_values, far_values)
        else {
            return Ok(None);
        };
        let (operands, width) = ([near_values.bytes()?, far_values.bytes()?], near.core.width);
        let bounds = (0..mask.nnz()).step_by((8 * GRAIN / width).max(16)).chain([mask.nnz()]).collect();
        burble::say!("  bucket dense-dense: {} entries", mask.nnz());
        Ok(Some(Self { mask: mask.host()?, operands, width, dots: loops.full_dots, bounds }))
    }

    pub(super) fn compute(&self, cpu: Cpu, piece: usize, sums: &mut [u8]) {
        let (Self { mask, operands, width, dots, .. }, mut vectors) = (self, Vec::new());
        mask.list_vectors(self.bounds[piece]..self.bounds[piece + 1], &mut vectors);
        dots(
            cpu,
            FullDots {
                operands: *operands,
                picks: [&vectors, &mask.indices[self.bounds[piece]..]],
                width: *width,
                sums,
            },
        );
    }
}
