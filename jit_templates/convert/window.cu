// alive[p] = first <= indices[p] < first + count: marks the entries in a range of indices, for common/compact.cu.
//
// Preconditions: the range ends at or below 2^32.
// Cost: one pass over the indices.
// Prelude: Offset.
#include "common/pattern.cuh"

KERNEL(mark_window, BLOCK)(const u32* indices, u64 nnz, u64 first, u64 count, u32* alive) {
    bool kept[TILE_WORDS];
#pragma unroll
    for (u32 k = 0; k < TILE_WORDS; ++k) {
        // An index below `first` wraps to a large number, so one comparison tests both ends.
        kept[k] = lane_position(k) < nnz && __ldg(indices + lane_position(k)) - u32(first) < u32(count);
    }
    store_ballots(alive, kept);
}
