//! Pairs in which one vector or both are bitmap or full.

use super::matching::{Matches, Pair, Span};
use crate::algebra::{BinaryOp, Element, fold_lanes};
use crate::cpu::simd::{Kernel, Lanes, prefetch};

/// Which places of a vector are entries.
#[derive(Clone, Copy)]
pub(super) enum Shape<'a> {
    Sparse(&'a [u32]),
    Bitmap(&'a [bool]),
    Full,
}

/// As `MatchSparse`, for pairs of which at least one side is dense. With no `matches`, it only counts.
pub(super) fn match_dense(
    [held, streamed]: [Shape<'_>; 2],
    pairs: &[Pair],
    enough: usize,
    counts: &mut [u32],
    mut matches: Option<&mut Matches>,
) -> usize {
    let held_leads = matches!((held, streamed), (Shape::Sparse(_), _) | (Shape::Bitmap(_), Shape::Full));
    for (k, (pair, count)) in pairs.iter().zip(counts).enumerate() {
        let sides = [(held, pair.held), (streamed, pair.streamed)];
        let [(leader, span), (other, other_span)] = if held_leads { sides } else { [sides[1], sides[0]] };
        let span = if other_span.len == 0 { Span::default() } else { span };
        let out = matches.as_deref_mut().map(|matches| {
            matches.reserve(span.len as usize);
            let (held, streamed) = (&mut matches.held[matches.len..], &mut matches.streamed[matches.len..]);
            if held_leads { (held, streamed) } else { (streamed, held) }
        });
        let len = span.len as usize;
        *count = match (leader, other) {
            (Shape::Sparse(indices), Shape::Bitmap(present)) => {
                let present = other_span.of(present);
                walk(span.of(indices).iter().map(|&index| (index, present[index as usize])), enough, out)
            }
            (Shape::Bitmap(own), Shape::Bitmap(present)) => walk(
                span.of(own).iter().zip(other_span.of(present)).zip(0..).map(|((a, b), index)| (index, a & b)),
                enough,
                out,
            ),
            (Shape::Bitmap(own), _) => walk((0..).zip(span.of(own).iter().copied()), enough, out),
            _ if out.is_none() => len,
            (Shape::Sparse(indices), _) => walk(span.of(indices).iter().map(|&index| (index, true)), enough, out),
            (Shape::Full, _) => walk((0..span.len).map(|index| (index, true)), enough, out),
        } as u32;
        if let Some(matches) = &mut matches {
            matches.len += *count as usize;
            if matches.is_full() {
                return k + 1;
            }
        }
    }
    pairs.len()
}

/// Goes through the leading vector's `(index, whether it matches)`, and counts or lists the matches.
#[inline(always)]
fn walk(steps: impl Iterator<Item = (u32, bool)>, enough: usize, out: Option<(&mut [u32], &mut [u32])>) -> usize {
    let Some((own, others)) = out else {
        let matching = steps.filter(|step| step.1);
        return if enough == usize::MAX { matching.count() } else { matching.take(enough).count() };
    };
    let mut count = 0;
    for (position, (index, matches)) in steps.enumerate() {
        (own[count], others[count]) = (position as u32, index);
        count += usize::from(matches);
        if count >= enough {
            break;
        }
    }
    count
}

/// Dot products of full vectors in vector registers, for a semiring whose multiplier commutes.
pub(super) struct FullDots<'a, T, Add, Multiply> {
    pub(super) held: &'a [T],
    pub(super) streamed: &'a [T],
    pub(super) pairs: &'a [Pair],
    pub(super) counts: &'a mut [u32],
    pub(super) sums: &'a mut [T],
    pub(super) _ring: (Add, Multiply),
}

impl<T: Element, Add: BinaryOp<T>, Multiply: BinaryOp<T>> Kernel for FullDots<'_, T, Add, Multiply> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self, _: L) {
        const LOOK_AHEAD: usize = 8;
        const MOST_LINES: usize = 8;
        for (k, ((pair, count), sum)) in self.pairs.iter().zip(self.counts).zip(self.sums).enumerate() {
            if let Some(later) = self.pairs.get(k + LOOK_AHEAD) {
                let lines = (0..=later.streamed.len as usize).step_by(64 / size_of::<T>()).take(MOST_LINES);
                lines.for_each(|ahead| prefetch(self.streamed, later.streamed.start + ahead));
            }
            *count = pair.held.len.min(pair.streamed.len);
            if *count > 0 {
                *sum =
                    fold_lanes(pair.held.of(self.held), pair.streamed.of(self.streamed), Multiply::apply, Add::apply);
            }
        }
    }
}
