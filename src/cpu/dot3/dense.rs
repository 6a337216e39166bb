//! Pairs in which one vector or both are bitmap or full.

use super::batch::{Matches, Pairs, Shape, Span, Vectors};
use crate::algebra::{BinaryOp, Element, fold_lanes};
use crate::cpu::simd::{Kernel, Lanes, prefetch};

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
                walk(span.of(indices).iter().map(|&index| (index, present[index as usize])), enough, out)
            }
            (Shape::Bitmap(own), Shape::Bitmap(present)) => {
                walk((0..).zip(span.of(own).iter().zip(other_span.of(present)).map(|(a, b)| a & b)), enough, out)
            }
            (Shape::Bitmap(own), _) => walk((0..).zip(span.of(own).iter().copied()), enough, out),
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

/// Dot products of full vectors in vector registers, for a semiring whose multiplier commutes.
/// It appends the number and the sum of each pair that has both of its vectors.
pub(super) struct FullDots<'a, T, Add, Multiply> {
    pub(super) held_vectors: &'a Vectors<'a>,
    pub(super) held: &'a [T],
    pub(super) streamed: &'a [T],
    pub(super) pairs: Pairs<'a>,
    pub(super) matched: &'a mut Vec<u32>,
    pub(super) sums: &'a mut Vec<T>,
    pub(super) _ring: (Add, Multiply),
}

impl<T: Element, Add: BinaryOp<T>, Multiply: BinaryOp<T>> Kernel for FullDots<'_, T, Add, Multiply> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self, _: L) {
        const LOOK_AHEAD: usize = 8;
        const MOST_LINES: usize = 8;
        let line = 64 / size_of::<T>();
        let lines = MOST_LINES.min(self.held_vectors.width / line + 1);
        for (k, (&slot, streamed)) in self.pairs.held.iter().zip(self.pairs.streamed).enumerate() {
            if let Some(later) = self.pairs.streamed.get(k + LOOK_AHEAD) {
                (0..lines).for_each(|ahead| prefetch(self.streamed, later.start + ahead * line));
            }
            let held = self.held_vectors.span(slot);
            if held.len.min(streamed.len) > 0 {
                self.matched.push(k as u32);
                self.sums.push(fold_lanes(held.of(self.held), streamed.of(self.streamed), Multiply::apply, Add::apply));
            }
        }
    }
}
