//! The values of a product whose indices are known.

use std::ops::Range;

use bytemuck::{Pod, cast_slice};

use super::{Operands, ask_ahead};
use crate::Result;
use crate::cpu::values::terms;
use crate::host::simd::{Cpu, Kernel, Lanes};
use crate::host::{self, Items, Scratch, typed, with_same_size_type};
use crate::kernel::Saxpy;
use crate::storage::{Array, HostValues, PatternView};

/// Terms are added once there are this many.
const BATCH: usize = 256;

/// Pairs of values on their way to being multiplied, and added to the sum that their slot names.
pub(super) struct Terms<'a, C> {
    job: &'a Saxpy,
    values: [(&'a [C], usize); 2],
    operands: [[C; 2 * BATCH]; 2],
    slots: [u32; 2 * BATCH],
    len: usize,
    products: Scratch,
    sums: &'a mut [u8],
}

impl<'a, C: Pod> Terms<'a, C> {
    /// Sets every sum to that of no terms.
    pub(super) fn new(job: &'a Saxpy, values: [HostValues<'a>; 2], sums: &'a mut [u8]) -> Self {
        host::fill(job.semiring.add.neutral.bytes(), sums);
        let (values, operands) =
            (values.map(|values| (typed(values.bytes), values.step())), [[C::zeroed(); 2 * BATCH]; 2]);
        Self { job, values, operands, slots: [0; 2 * BATCH], len: 0, products: Scratch::default(), sums }
    }

    /// Takes the terms of the left entry at `position`, whose span of the right's `indices` is `spans[k]`. `place`
    /// gives an index's slot, and whether it has one.
    #[inline(always)]
    pub(super) fn take(
        &mut self,
        (position, spans, k): (usize, &[Range<usize>], usize),
        indices: &[u32],
        mut place: impl FnMut(u32) -> (u32, bool),
    ) {
        let [(left, left_step), (right, step)] = self.values;
        let (factor, mut span) = (left[position * left_step], spans[k].clone());
        ask_ahead(indices, 1, spans, k);
        ask_ahead(right, 1, spans, k);
        while !span.is_empty() {
            let (end, mut len) = (span.end.min(span.start + BATCH), self.len);
            for (&index, at) in indices[span.start..end].iter().zip(span.start..) {
                let ((slot, wanted), next) = (place(index), len % (2 * BATCH));
                (self.slots[next], self.operands[0][next], self.operands[1][next]) = (slot, factor, right[at * step]);
                len += usize::from(wanted);
            }
            (self.len, span.start) = (len, end);
            if len >= BATCH {
                self.flush();
            }
        }
    }

    /// Adds terms that are the right operand's own values to the sums at their indices, if that is what they are.
    pub(super) fn take_as_they_are(&mut self, span: Range<usize>, indices: &[u32]) -> bool {
        let (Saxpy { semiring, flipxy, .. }, [_, (right, step)]) = (self.job, self.values);
        let applies = step == 1 && semiring.multiply.picked_side() == Some(crate::algebra::Side::of_first(!flipxy));
        if applies {
            self.flush();
            (semiring.add.scatter)(cast_slice(&right[span.clone()]), &indices[span], self.sums);
        }
        applies
    }

    pub(super) fn flush(&mut self) {
        let (Saxpy { semiring, flipxy, .. }, len) = (self.job, std::mem::take(&mut self.len));
        let operands = self.operands.each_ref().map(|values| cast_slice(&values[..len]));
        (semiring.add.scatter)(
            terms(semiring, operands[0], operands[1], *flipxy, &mut self.products),
            &self.slots[..len],
            self.sums,
        );
    }
}

/// `cuts` are the pieces' first vectors, and `bounds` their first entries in `result`.
pub(super) fn sums(
    cpu: Cpu,
    job: &Saxpy,
    operands: Operands<'_>,
    result: PatternView<'_>,
    [cuts, bounds]: [&[usize]; 2],
) -> Result<Array> {
    let (values, ty) = ([job.left.values.host()?, job.right.values.host()?], job.semiring.ty());
    let workspace =
        || (Vec::new(), host::zeroed(if operands.sorts { 0 } else { operands.width / 32 + 1 }).unwrap_or_default());
    let ([sums], _) = Items::assemble([ty.size()], bounds, workspace, |(spans, cells), piece, [sums]| {
        let cut = &cuts[piece..];
        operands.list_spans(operands.left.offset(cut[0])..operands.left.offset(cut[1]), spans);
        with_same_size_type!(ty.size(), C => {
            cpu.run(Piece { operands, result, vectors: cut[0]..cut[1], spans, cells, terms: &mut Terms::<C>::new(job, values, sums) })
        })
    })?;
    Ok(Array::new(ty, sums))
}

struct Piece<'a, 'b, C> {
    operands: Operands<'a>,
    result: PatternView<'a>,
    vectors: Range<usize>,
    spans: &'a [Range<usize>],
    /// For each run of 32 indices, those that the vector has and how many it has before them. Cells of runs in which
    /// it has none are stale. With no cells, vectors are searched.
    cells: &'a mut [[u32; 2]],
    terms: &'a mut Terms<'b, C>,
}

impl<C: Pod> Kernel for Piece<'_, '_, C> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self, lanes: L) {
        let Self { operands: Operands { left, right, .. }, result, vectors, spans, cells, terms } = self;
        let (first, origin, masked) =
            (left.offset(vectors.start), result.offset(vectors.start), terms.job.mask.is_some());
        for vector in vectors {
            let (own, base) = (result.vector(vector), (result.offset(vector) - origin) as u32);
            macro_rules! with_ranks {
                (|$index:ident| $rank:expr) => {
                    for position in left.range(vector) {
                        terms.take(
                            (position, spans, position - first),
                            right.indices,
                            #[inline(always)]
                            |$index| {
                                let rank = $rank;
                                (base.wrapping_add(rank as u32), !masked || own.get(rank) == Some(&$index))
                            },
                        );
                    }
                };
            }
            if own.is_empty() {
            } else if own.len() <= L::WIDTH {
                with_ranks!(|index| lanes.count_below(own, index));
            } else if cells.is_empty() {
                with_ranks!(|index| own.partition_point(|&other| other < index));
            } else {
                // Building each word in a register avoids a chain of loads and stores where indices are close together.
                let (mut place, mut cell) = (usize::MAX, [0; 2]);
                for (&index, rank) in own.iter().zip(0..) {
                    cell = std::hint::select_unpredictable(index as usize / 32 == place, cell, [0, rank]);
                    (place, cell[0]) = (index as usize / 32, cell[0] | 1 << (index % 32));
                    cells[place] = cell;
                }
                with_ranks!(|index| {
                    let [word, before] = cells[index as usize / 32];
                    before as usize + (word & !(!0 << (index % 32))).count_ones() as usize
                });
            }
        }
        terms.flush();
    }
}
