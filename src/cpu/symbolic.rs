//! The pattern of a product that has no mask, or a complemented one, vector by vector (Gustavson, 1978).
//!
//! It serves as the mask for the dot products that find the values. The cost is one step for each term, in each of
//! two passes: the first counts, so that a result too large for memory is refused before it is made.

use crate::host::{self, GRAIN};
use crate::matrix::{NO_SLOT, Pattern, PatternView};
use crate::{Result, burble};

/// Positions that the result must not have.
#[derive(Clone, Copy)]
pub(crate) struct Excluded<'a> {
    pub(crate) pattern: PatternView<'a>,
    /// The pattern's vector for each of the result's, and the result's index for each of the pattern's.
    pub(crate) vectors: Option<&'a [u32]>,
    pub(crate) indices: Option<&'a [u32]>,
}

struct Union<'a> {
    left: PatternView<'a>,
    right: PatternView<'a>,
    excluded: Option<Excluded<'a>>,
    /// For each index, the last vector that met it, plus one.
    met_by: Vec<u32>,
}

impl Union<'_> {
    /// Calls `visit` once for each index of a vector of the result.
    fn for_each(&mut self, vector: usize, mut visit: impl FnMut(u32)) {
        let (stamp, mut unmet) = (vector as u32 + 1, self.met_by.len());
        let translate = |table: Option<&[u32]>, slot: u32| {
            Some(table.map_or(slot, |table| table[slot as usize])).filter(|&slot| slot != NO_SLOT)
        };
        if let Some(Excluded { pattern, vectors, indices }) = self.excluded
            && let Some(own) = translate(vectors, vector as u32)
        {
            for index in pattern.vector(own as usize).iter().filter_map(|&index| translate(indices, index)) {
                self.met_by[index as usize] = stamp;
                unmet -= 1;
            }
        }
        for &inner in self.left.vector(vector) {
            if unmet == 0 {
                break;
            }
            for &index in self.right.vector(inner as usize) {
                if std::mem::replace(&mut self.met_by[index as usize], stamp) != stamp {
                    visit(index);
                    unmet -= 1;
                }
            }
        }
    }
}

/// Vector `v` of the result is the union of the vectors of `right`, which is `width` wide, that `left`'s names.
pub(crate) fn product_pattern(
    left: &Pattern,
    right: &Pattern,
    width: usize,
    excluded: Option<Excluded<'_>>,
) -> Result<Pattern> {
    let (left, right) = (left.host()?, right.host()?);
    let workspace = || Union { left, right, excluded, met_by: vec![0; width] };
    let mean_terms =
        left.indices.len() as f64 / left.vectors() as f64 * right.indices.len() as f64 / right.vectors() as f64;
    let piece = ((GRAIN as f64 / (1.0 + mean_terms)) as usize).max(1);
    burble::timed("pattern of the product, on the host", left.vectors(), "vectors", || {
        let mut counts = host::zeroed::<usize>(left.vectors())?;
        host::map_each_with(counts.chunks_mut(piece).enumerate(), workspace, |union, (k, counts)| {
            counts.iter_mut().zip(k * piece..).for_each(|(count, vector)| union.for_each(vector, |_| *count += 1));
        });
        let offsets = host::prefix_sums(counts);
        let mut indices = host::zeroed::<u32>(offsets[left.vectors()])?;
        let bounds: Vec<usize> =
            offsets[..left.vectors()].iter().step_by(piece).copied().chain([indices.len()]).collect();
        host::map_each_with(
            host::split_by(&mut indices, &bounds).into_iter().enumerate(),
            workspace,
            |union, (k, places)| {
                let mut filled = 0;
                for vector in (k * piece..left.vectors()).take(piece) {
                    let start = filled;
                    union.for_each(vector, |index| {
                        places[filled] = index;
                        filled += 1;
                    });
                    places[start..filled].sort_unstable();
                }
            },
        );
        Pattern::tabulate(left.vectors(), |vector| offsets[vector], indices.into())
    })
}
