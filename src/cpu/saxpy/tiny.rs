//! Vectors with few terms, as in a road network, or with no more than they have entries, as in a selection of columns.
//! A loop for each vector and span would be mispredicted every time, so a piece's terms are handled as one list, which
//! is nearly in order already.

use std::ops::Range;

use super::{Operands, TINY_TERMS};
use crate::Result;
use crate::algebra::Type;
use crate::cpu::values::{Reader, terms};
use crate::host::{self, Items, Scratch};
use crate::kernel::Product;
use crate::kernel::Saxpy;
use crate::storage::{Array, Core, Pattern, Values};

/// Each span writes this many terms, and the next overwrites the excess.
const BLOCK: usize = 4;

#[derive(Clone, Copy, Default)]
struct Term {
    /// Its vector in the high half, and its index in the low.
    key: u64,
    /// Its entry in the left operand, counted from the piece's first; and in the right, which has under 2^32.
    left: u32,
    right: u32,
}

/// The product with no mask, in pieces between `cuts`. `before` is the terms before each vector.
pub(super) fn tiny(job: &Saxpy, operands: Operands<'_>, cuts: &[usize], before: &[usize]) -> Result<Core> {
    let (values, iso, semiring) =
        ([job.left.values.host()?, job.right.values.host()?], job.iso_result(), &job.semiring);
    let size = if iso.is_some() { 0 } else { semiring.ty().size() };
    let workspace = || (values.map(Reader::new), <(Vec<Term>, Vec<u32>, Scratch)>::default());
    let mut pieces = host::map_each_with(cuts.windows(2), workspace, |([left, right], (all, slots, room)), cut| {
        let listed = sorted_terms(operands, cut[0]..cut[1], &before[cut[0]..=cut[1]], all, slots);
        let (mut indices, mut lengths, mut len, mut last) =
            (vec![0; listed.len()], vec![0; cut[1] - cut[0]], 0, u64::MAX);
        slots.resize(listed.len(), 0);
        for (term, slot) in listed.iter().zip(&mut *slots) {
            let fresh = u32::from(std::mem::replace(&mut last, term.key) != term.key);
            len += fresh;
            (*slot, indices[len as usize - 1]) = (len - 1, term.key as u32);
            lengths[(term.key >> 32) as usize - cut[0]] += fresh;
        }
        indices.truncate(len as usize);
        let mut sums = Scratch::default();
        if size > 0 {
            let (first, sums) = (operands.left.offset(cut[0]), sums.take(indices.len() * size));
            let values = [
                left.gather(listed.iter().map(|term| first + term.left as usize)),
                right.gather(listed.iter().map(|term| term.right as usize)),
            ];
            host::fill(semiring.add.neutral.bytes(), sums);
            (semiring.add.scatter)(terms(semiring, values[0], values[1], job.flipxy, room), slots, sums);
        }
        (indices, lengths, sums)
    });
    let pieces: Vec<_> = pieces
        .iter_mut()
        .map(|(indices, lengths, sums)| (&indices[..], &lengths[..], &*sums.take(indices.len() * size)))
        .collect();
    let bounds = host::prefix_sums(pieces.iter().map(|piece| piece.0.len()));
    let ([indices, sums], _) = Items::assemble(
        [4, size],
        &bounds,
        || (),
        |(), k, [indices, sums]| {
            indices.copy_from_slice(bytemuck::cast_slice(pieces[k].0));
            sums.copy_from_slice(pieces[k].2);
        },
    )?;
    let pattern = Pattern::of_lengths(
        cuts,
        &bounds,
        &|k, lengths| lengths.copy_from_slice(pieces[k].1),
        Array::new(Type::U32, indices),
    )?;
    Ok(Core::compressed(operands.width, pattern, iso.unwrap_or_else(|| Values::Each(Array::new(semiring.ty(), sums)))))
}

/// The terms of some vectors in order of key, equal ones in the order of the left operand. `before` is theirs.
fn sorted_terms<'a>(
    Operands { left, right, .. }: Operands<'_>,
    vectors: Range<usize>,
    before: &[usize],
    all: &'a mut Vec<Term>,
    owners: &mut Vec<u32>,
) -> &'a [Term] {
    let (entries, mut len) = (left.offset(vectors.start)..left.offset(vectors.end), 0);
    let count = before[vectors.len()] - before[0];
    left.list_vectors(entries.clone(), owners);
    all.resize(all.len().max(count + BLOCK), Term::default());
    for ((&inner, &vector), position) in left.indices[entries].iter().zip(&*owners).zip(0..) {
        let span = right.range(inner as usize);
        let term = |k: usize| Term { key: u64::from(vector) << 32, left: position, right: (span.start + k) as u32 };
        all[len..len + BLOCK].copy_from_slice(&std::array::from_fn::<_, BLOCK, _>(term));
        (BLOCK..span.len()).for_each(|k| all[len + k] = term(k));
        len += span.len();
    }
    let terms = &mut all[..count];
    terms.iter_mut().for_each(|term| term.key |= u64::from(right.indices[term.right as usize]));
    for long in before.windows(2).filter(|pair| pair[1] - pair[0] > TINY_TERMS) {
        terms[long[0] - before[0]..long[1] - before[0]].sort_by_key(|term| term.key as u32);
    }
    for k in 1..count {
        let (term, mut at) = (terms[k], k);
        while at > 0 && terms[at - 1].key > term.key {
            terms[at] = terms[at - 1];
            at -= 1;
        }
        terms[at] = term;
    }
    terms
}
