//! The pattern of a Kronecker product.

use crate::Result;
use crate::host::{self, GRAIN};
use crate::matrix::{Array, Pattern};

/// The pattern with an entry for each pair of one of `left` and one of `right`, which is `width` wide; and for each,
/// the positions of the two. Slots and positions fit in 32 bits.
pub(crate) fn pair_up([left, right]: [&Pattern; 2], width: usize) -> Result<(Pattern, [Array; 2])> {
    let (a, b) = (left.host()?, right.host()?);
    let (vectors, entries) = (a.vectors() * b.vectors(), left.entries() * right.entries());
    let offset = |vector: usize| match (vector / b.vectors(), vector % b.vectors()) {
        (outer, 0) => a.offset(outer) * right.entries(),
        (outer, inner) => a.offset(outer) * right.entries() + a.range(outer).len() * b.offset(inner),
    };
    let cuts = host::balanced_cuts(vectors, GRAIN, |vector| offset(vector) + vector);
    let bounds: Vec<usize> = cuts.iter().map(|&vector| offset(vector)).collect();
    let list = |item: &(dyn Fn(usize, usize) -> usize + Sync)| {
        let listed = host::assemble(&bounds, &|piece, places: &mut [u32]| {
            let pairs = (cuts[piece]..cuts[piece + 1]).flat_map(|vector| {
                a.range(vector / b.vectors()).flat_map(move |x| b.range(vector % b.vectors()).map(move |y| (x, y)))
            });
            pairs.enumerate().for_each(|(k, (x, y))| places[k] = item(x, y) as u32);
        });
        listed.map(Array::from)
    };
    debug_assert_eq!(bounds.last(), Some(&entries));
    let indices = list(&|x, y| a.indices[x] as usize * width + b.indices[y] as usize)?;
    Ok((Pattern::tabulate(vectors, offset, indices)?, [list(&|x, _| x)?, list(&|_, y| y)?]))
}
