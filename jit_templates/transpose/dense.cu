// out[j, i] = items[i, j] for a dense array. A block transposes one tile of 32 x 32 in shared memory, so that both the
// reads and the writes coalesce.
//
// Preconditions: the arrays do not overlap.
// Cost: one pass.
// Prelude: T, any type of the items' size.
#include "common/warp.cuh"

KERNEL(transpose_items, BLOCK)(const T* items, u64 vectors, u64 width, T* out) {
    // The spare column puts the items of one column in different banks.
    __shared__ T tile[WARP][WARP + 1];
    const u64 tiles_across = divide_up<u64>(width, WARP);
    const u64 top = blockIdx.x / tiles_across * WARP;
    const u64 left = blockIdx.x % tiles_across * WARP;
    for (u32 k = warp_in_block(); k < WARP; k += BLOCK / WARP)
        if (top + k < vectors && left + lane() < width) tile[k][lane()] = items[(top + k) * width + left + lane()];
    __syncthreads();
    for (u32 k = warp_in_block(); k < WARP; k += BLOCK / WARP)
        if (left + k < width && top + lane() < vectors) out[(left + k) * vectors + top + lane()] = tile[lane()][k];
}
