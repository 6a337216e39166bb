// Fills, copies, gathers and compares arrays, with a thread for each item.
//
// Preconditions: an output does not overlap an input.
// Cost: one pass.
// Prelude: T, any type of the items' size.
#include "common/warp.cuh"

/// out[k] = value
KERNEL(fill_items, BLOCK)(Literal<T> value, u64 count, T* out) {
    const u64 k = thread_in_grid();
    if (k < count) out[k] = value.get();
}

/// out[k] = items[k] + added, which wraps. `added` must be zero unless the items are offsets or indices.
KERNEL(copy_items, BLOCK)(const T* items, u64 count, u64 added, T* out) {
    const u64 k = thread_in_grid();
    if (k < count) out[k] = added ? from_bits<T>(to_bits(items[k]) + added) : items[k];
}

/// out[k] = items[positions[k]]
KERNEL(gather_items, BLOCK)(const T* items, const u32* positions, u64 count, T* out) {
    const u64 k = thread_in_grid();
    if (k < count) out[k] = items[positions[k]];
}

/// Sets `differs`, which must begin as zero, if any item has other bits in `a` than in `b`.
KERNEL(compare_items, BLOCK)(const T* a, const T* b, u64 count, u32* differs) {
    const u64 k = thread_in_grid();
    if (k < count && !are_equal(a[k], b[k])) *differs = 1;
}
