//! The pattern of a Kronecker product, which has an entry for each pair of an outer entry and an inner one.
//!
//! The outer entry `(v, i)` and the inner entry `(w, j)` give `(v * inner_vectors + w, i * inner_width + j)`. Local
//! indices and the operands' positions fit in 32 bits. The cost is linear in the result's entries and vectors.

use crate::Result;
use crate::algebra::Type;
use crate::host::{self, GRAIN, Items, typed_mut};
use crate::kernel::KroneckerPattern;
use crate::storage::{Array, Pattern};

pub(super) fn kronecker(outer: &Pattern, inner: &Pattern, inner_width: usize) -> Result<KroneckerPattern> {
    let nnz = outer.nnz() * inner.nnz();
    let inner_nnz = inner.nnz();
    let outer = outer.host()?;
    let inner = inner.host()?;
    let vectors = outer.vectors() * inner.vectors();

    // The result's offsets have a closed form, so no pass is needed to count its entries.
    let offset = |vector: usize| {
        let outer_vector = vector / inner.vectors();
        let inner_vector = vector % inner.vectors();
        let in_earlier_blocks = outer.offset(outer_vector) * inner_nnz;
        // At the end of the result, `outer_vector` is past the last one and has no range.
        if inner_vector == 0 {
            return in_earlier_blocks;
        }
        in_earlier_blocks + outer.range(outer_vector).len() * inner.offset(inner_vector)
    };
    let cuts = host::balanced_cuts(vectors, GRAIN, |vector| offset(vector) + vector);
    let bounds: Vec<usize> = cuts.iter().map(|&vector| offset(vector)).collect();
    debug_assert_eq!(bounds.last(), Some(&nnz));

    let write_piece = |(): &mut (), piece: usize, parts: [&mut [u8]; 3]| {
        let [indices, outer_positions, inner_positions] = parts.map(typed_mut::<u32>);
        let mut filled = 0;
        for vector in cuts[piece]..cuts[piece + 1] {
            let inner_range = inner.range(vector % inner.vectors());
            for outer_position in outer.range(vector / inner.vectors()) {
                let first_index = outer.indices[outer_position] as usize * inner_width;
                for inner_position in inner_range.clone() {
                    indices[filled] = (first_index + inner.indices[inner_position] as usize) as u32;
                    outer_positions[filled] = outer_position as u32;
                    inner_positions[filled] = inner_position as u32;
                    filled += 1;
                }
            }
        }
    };
    let (arrays, _) = Items::assemble([size_of::<u32>(); 3], &bounds, || (), write_piece)?;
    let [indices, outer_positions, inner_positions] = arrays.map(|items| Array::new(Type::U32, items));
    Ok(KroneckerPattern { pattern: Pattern::tabulate(vectors, offset, indices)?, outer_positions, inner_positions })
}
