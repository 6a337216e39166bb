// One thread for each item of the output. Prelude: From, T.
#include "warp.cuh"

KERNEL(cast_items, BLOCK)(const From* items, u64 count, T* out) {
    u64 k = thread_in_grid();
    if (k < count) out[k] = cast<T>(items[k]);
}

KERNEL(gather_items, BLOCK)(const T* table, const u32* positions, u64 count, T* out) {
    u64 k = thread_in_grid();
    if (k < count) out[k] = table[positions[k]];
}

/// A block turns one tile of a dense array over in shared memory, so that reads and writes both coalesce.
KERNEL(transpose_items, BLOCK)(const T* items, u64 vectors, u64 width, T* out) {
    __shared__ T tile[WARP][WARP + 1];
    u64 across = divide_up<u64>(width, WARP), top = blockIdx.x / across * WARP, left = blockIdx.x % across * WARP;
    for (u32 k = warp_in_block(); k < WARP; k += BLOCK / WARP)
        if (top + k < vectors && left + lane() < width) tile[k][lane()] = items[(top + k) * width + left + lane()];
    __syncthreads();
    for (u32 k = warp_in_block(); k < WARP; k += BLOCK / WARP)
        if (left + k < width && top + lane() < vectors) out[(left + k) * vectors + top + lane()] = tile[lane()][k];
}
