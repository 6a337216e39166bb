// Orients a graph by degree: marks A(i, j) for common/compact.cu if (degree(i), i) < (degree(j), j).
//
// Preconditions: the pattern is square and has entries.
// Cost: one pass, with a scattered read of two offsets for each entry.
// Prelude: Offset.
#include "common/pattern.cuh"

KERNEL(mark_towards_longer, BLOCK)(Pattern pattern, u32* alive) {
    Entry entries[TILE_WORDS];
    pattern.lane_entries(entries);
#pragma unroll
    for (Entry& entry : entries) {
        const u32 from = pattern.span(entry.vector).length;
        const u32 to = pattern.span(entry.index).length;
        entry.exists &= from != to ? from < to : entry.vector < entry.index;
    }
#pragma unroll
    for (u32 k = 0; k < TILE_WORDS; ++k) store_ballot(alive, k, entries[k].exists);
}
