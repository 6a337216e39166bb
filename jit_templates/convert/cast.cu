// out[k] = T(items[k]), with a thread for each item.
//
// Preconditions: `From` can be cast to `T`.
// Cost: one pass.
// Prelude: From, T.
#include "common/warp.cuh"

KERNEL(cast_items, BLOCK)(const From* items, u64 count, T* out) {
    const u64 k = thread_in_grid();
    if (k < count) out[k] = cast<T>(items[k]);
}
