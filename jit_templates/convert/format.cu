// Conversions between the dense formats and the compressed one. The entry (vector, index) has the place
// vector * width + index in a dense array.
//
// Preconditions: the matrix has entries.
// Cost: one pass over the places, or over the entries.
// Prelude: Offset; T, any type of the values' size.
#include "common/pattern.cuh"

/// Writes the compressed pattern that has an entry at every place.
KERNEL(list_places, BLOCK)(u64 vectors, u64 width, Offset* offsets, u32* indices) {
    const u64 k = thread_in_grid();
    if (k <= vectors) offsets[k] = k * width;
    if (k < vectors * width) indices[k] = Offset(k) % Offset(width);
}

/// Puts each entry at its place in a bitmap, whose `present` must begin clear. `values` is null if the matrix is iso.
KERNEL(fill_bitmap, BLOCK)(Pattern pattern, const T* values, u64 width, bool* present, T* dense_values) {
    Entry entries[TILE_WORDS];
    pattern.lane_entries(entries);
#pragma unroll
    for (const Entry& entry : entries) {
        const u64 place = entry.vector * width + entry.index;
        if (entry.exists) present[place] = true;
        if (entry.exists && values) dense_values[place] = values[entry.position];
    }
}
