//! Recognises CSR and CSC arrays that need no change, in one pass that compiles to vector instructions.
//!
//! Most arrays that a user lends are such, and a product may take no longer than reading them twice. Any others go
//! through `compressed`, which finds what is wrong with them or sorts them.

use crate::host::{self, GRAIN};
use crate::storage::{Offsets, PatternView};

/// The entries whose flags are in hand at a time, so that those stay in L1.
const BATCH: usize = 4096;

/// True if these are the arrays of `vectors` vectors, in each of which the indices ascend and are below `width`. They may
/// have been signed: a negative item is then too large.
pub(crate) fn is_canonical(offsets: &[u32], indices: &[u32], vectors: u64, width: u64) -> bool {
    let fit_either_sign = width.max(indices.len() as u64) <= i32::MAX as u64;
    let span_indices = offsets.first() == Some(&0) && offsets.last() == Some(&(indices.len() as u32));
    if !fit_either_sign || !span_indices || offsets.len() as u64 - 1 != vectors {
        return false;
    }
    let has_fall = offsets.iter().zip(&offsets[1..]).fold(false, |any, (offset, next)| any | (offset > next));
    !has_fall && ascends_below(PatternView { offsets: Offsets::Narrow(offsets), indices }, width as usize)
}

/// True if the indices strictly ascend within every vector, and are all below `width`.
pub(super) fn ascends_below(pattern: PatternView<'_>, width: usize) -> bool {
    let indices = pattern.indices;
    let limit = width.min(u32::MAX as usize) as u32;
    let check_piece = |falls: &mut Vec<bool>, piece| {
        host::ranges(piece, BATCH).all(|batch| {
            // Each entry that is not above the one before it is flagged, and then the first of each vector is excused.
            let start = batch.start.max(1);
            falls.clear();
            falls
                .extend(indices[start - 1..].iter().zip(&indices[start..batch.end]).map(|(last, index)| last >= index));
            let vectors = pattern.vector_at(start - 1) + 1..pattern.vector_at(batch.end - 1) + 1;
            match pattern.offsets {
                Offsets::Narrow(offsets) => offsets[vectors].iter().for_each(|&at| falls[at as usize - start] = false),
                Offsets::Wide(offsets) => offsets[vectors].iter().for_each(|&at| falls[at as usize - start] = false),
            }
            let has_fall = falls.iter().fold(false, |any, &fall| any | fall);
            !has_fall && !indices[batch].iter().fold(false, |any, &index| any | (index >= limit))
        })
    };
    !host::map_each_with(host::chunk_ranges(indices.len(), 2 * GRAIN), Vec::new, check_piece).contains(&false)
}
