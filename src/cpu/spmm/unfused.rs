//! SpMM for a semiring that has no loop of its own.

use crate::algebra::DenseRows;
use crate::cpu::values::terms;
use crate::host::{self, Scratch, typed, typed_mut, with_same_size_type};
use crate::kernel::Spmm;

/// Room for a vector each.
#[derive(Default)]
pub(super) struct Buffers {
    factors: Scratch,
    terms: Scratch,
    sums: Scratch,
}

/// Does what [`DenseRows`] asks. A whole vector of terms is made, and then added.
pub(super) fn add_vectors(Spmm { semiring, flipxy, .. }: &Spmm, rows: DenseRows<'_>, buffers: &mut Buffers) {
    let DenseRows { dense, width, stride, .. } = rows;
    let size = semiring.ty().size();
    let words = width.div_ceil(64);
    let factors = buffers.factors.take(width * size);
    let new_sums = buffers.sums.take(width * size);
    let mut entries = rows.factors.chunks_exact(size).zip(rows.indices).enumerate();
    host::fill(rows.neutral.bytes(), rows.sums);
    for (sums, &length) in rows.sums.chunks_exact_mut(width * size).zip(rows.lengths) {
        for (k, (factor, &index)) in entries.by_ref().take(length as usize) {
            host::fill(factor, factors);
            let values = &dense[index as usize * stride * size..][..width * size];
            semiring.add.function.apply_each(
                new_sums,
                sums,
                terms(semiring, factors, values, *flipxy, &mut buffers.terms),
            );
            match rows.present {
                Some(present) => {
                    with_same_size_type!(size, C => copy_where::<C>(&present[k * words..], typed(new_sums), typed_mut(sums)))
                }
                None => sums.copy_from_slice(new_sums),
            }
        }
    }
}

/// Copies the items whose bit is set.
fn copy_where<C: Copy>(bits: &[u64], items: &[C], out: &mut [C]) {
    for ((&word, items), out) in bits.iter().zip(items.chunks(64)).zip(out.chunks_mut(64)) {
        if word.count_ones() as usize == items.len() {
            out.copy_from_slice(items);
            continue;
        }
        for place in host::set_bits(word) {
            out[place] = items[place];
        }
    }
}
