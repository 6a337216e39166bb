// Marks entries for compact.cu, one bit each. Prelude: Offset.
#include "pattern.cuh"

/// Entries that lead to a vector later in the order of (length, number).
KERNEL(mark_towards_longer, BLOCK)(Pattern pattern, u32* alive) {
    Entry entries[TILE_WORDS];
    pattern.own_entries(entries);
#pragma unroll
    for (Entry& entry : entries) {
        u32 from = pattern.span(entry.vector).length, to = pattern.span(entry.index).length;
        entry.exists &= from != to ? from < to : entry.vector < entry.index;
    }
#pragma unroll
    for (u32 k = 0; k < TILE_WORDS; ++k) store_votes(alive, k, entries[k].exists);
}

/// Entries whose index is one of the `count` from `first`.
KERNEL(mark_between, BLOCK)(const u32* indices, u64 entries, u64 first, u64 count, u32* alive) {
    bool kept[TILE_WORDS];
#pragma unroll
    for (u32 k = 0; k < TILE_WORDS; ++k)
        kept[k] = own_position(k) < entries && __ldg(indices + own_position(k)) - u32(first) < u32(count);
    store_votes(alive, kept);
}
