// Folds values by a monoid. Prelude: that of sum.cuh.
#include "sum.cuh"

/// Folds `first`, `first + stride` and so on below `end`, with several loads in flight. `present` may be null.
__device__ inline Sum fold_strided(const T* values, const bool* present, u64 first, u64 end, u64 stride) {
    constexpr u32 AT_ONCE = 8;
    Sum sum;
    for (; first < end && !sum.ended(); first += AT_ONCE * stride) {
        Sum part;
#pragma unroll
        for (u32 k = 0; k < AT_ONCE; ++k) {
            u64 position = first + k * stride;
            if (position < end && (!present || present[position])) part.take(values[position]);
        }
        sum.take(part);
    }
    return sum;
}

/// Each block leaves its fold for the host to finish.
KERNEL(reduce_all, BLOCK)(const T* values, const bool* present, u64 count, Partial* partials) {
    Sum sum = block_fold(fold_strided(values, present, thread_in_grid(), count, u64(gridDim.x) * BLOCK));
    if (threadIdx.x == 0) partials[blockIdx.x].set(sum);
}
