// Between dense arrays and compressed patterns. Prelude: Offset, T.
#include "pattern.cuh"

/// The pattern with an entry at each of `vectors * width` places.
KERNEL(list_places, BLOCK)(u64 vectors, u64 width, Offset* offsets, u32* indices) {
    u64 k = thread_in_grid();
    if (k <= vectors) offsets[k] = k * width;
    if (k < vectors * width) indices[k] = Offset(k) % Offset(width);
}

/// Puts each entry at its place in a bitmap. `values` may be null.
KERNEL(spread_entries, BLOCK)(Pattern pattern, const T* values, u64 width, bool* present, T* spread) {
    Entry entries[TILE_WORDS];
    pattern.own_entries(entries);
#pragma unroll
    for (const Entry& entry : entries) {
        u64 place = entry.vector * width + entry.index;
        if (entry.exists) present[place] = true;
        if (entry.exists && values) spread[place] = values[entry.position];
    }
}
