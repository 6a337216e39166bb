// Fills, copies and compares, one thread for each item. Prelude: T.
#include "warp.cuh"

KERNEL(fill_items, BLOCK)(Literal<T> value, u64 count, T* out) {
    u64 k = thread_in_grid();
    if (k < count) out[k] = value.get();
}

/// `added` is zero unless the items are offsets or indices.
KERNEL(copy_items, BLOCK)(const T* items, u64 count, u64 added, T* out) {
    u64 k = thread_in_grid();
    if (k < count) out[k] = added ? from_bits<T>(to_bits(items[k]) + added) : items[k];
}

/// `differs` must be clear.
KERNEL(compare_items, BLOCK)(const T* items, const T* others, u64 count, u32* differs) {
    u64 k = thread_in_grid();
    if (k < count && !are_equal(items[k], others[k])) *differs = 1;
}
