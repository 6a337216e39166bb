//! The pattern of a Kronecker product.

use crate::Result;
use crate::algebra::Type;
use crate::host::{self, GRAIN, Items, typed_mut};
use crate::kernel::KroneckerPattern;
use crate::storage::{Array, Pattern};

/// The pattern with an entry for each pair of one of `left` and one of `right`, which is `width` wide; and for each,
/// the positions of the two. Slots and positions fit in 32 bits.
pub(crate) fn pair_up([left, right]: [&Pattern; 2], width: usize) -> Result<KroneckerPattern> {
    let (a, b) = (left.host()?, right.host()?);
    let (vectors, entries) = (a.vectors() * b.vectors(), left.nnz() * right.nnz());
    let offset = |vector: usize| match (vector / b.vectors(), vector % b.vectors()) {
        (outer, 0) => a.offset(outer) * right.nnz(),
        (outer, inner) => a.offset(outer) * right.nnz() + a.range(outer).len() * b.offset(inner),
    };
    let cuts = host::balanced_cuts(vectors, GRAIN, |vector| offset(vector) + vector);
    let bounds: Vec<usize> = cuts.iter().map(|&vector| offset(vector)).collect();
    let (arrays, _) = Items::assemble(
        [4; 3],
        &bounds,
        || (),
        |(), piece, parts| {
            let ([indices, lefts, rights], mut k) = (parts.map(typed_mut::<u32>), 0);
            for vector in cuts[piece]..cuts[piece + 1] {
                let inner = b.range(vector % b.vectors());
                for x in a.range(vector / b.vectors()) {
                    for y in inner.clone() {
                        indices[k] = (a.indices[x] as usize * width + b.indices[y] as usize) as u32;
                        (lefts[k], rights[k], k) = (x as u32, y as u32, k + 1);
                    }
                }
            }
        },
    )?;
    debug_assert_eq!(bounds.last(), Some(&entries));
    let [indices, outer_positions, inner_positions] = arrays.map(|items| Array::new(Type::U32, items));
    Ok(KroneckerPattern { pattern: Pattern::tabulate(vectors, offset, indices)?, outer_positions, inner_positions })
}
