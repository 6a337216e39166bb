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

/// Each block leaves its fold for `reduce_partials`.
KERNEL(reduce_all, BLOCK)(const T* values, const bool* present, u64 count, Partial* partials) {
    Sum sum = block_fold(fold_strided(values, present, thread_in_grid(), count, u64(gridDim.x) * BLOCK));
    if (threadIdx.x == 0) partials[blockIdx.x].set(sum);
}

/// One block folds the partials into the first.
KERNEL(reduce_partials, BLOCK)(Partial* partials, u64 count) {
    Sum sum;
#pragma unroll 4
    for (u32 k = threadIdx.x; k < count; k += BLOCK) sum.take(partials[k].get());
    sum = block_fold(sum);
    if (threadIdx.x == 0) partials->set(sum);
}

/// One stage of a reduction along an axis; `Folds` in src/matrix/strided.rs. A team of `lanes` takes each sum, and
/// the parts of an axis are interleaved, so that neighbouring threads read neighbouring values.
KERNEL(fold_parts, BLOCK)(const T* values, u64 len, u64 inner, u64 parts, u64 lanes, u64 count, T* sums) {
    u64 sum = thread_in_grid() >> (__ffs(lanes) - 1), member = threadIdx.x & (lanes - 1);
    u64 outer = sum / (parts * inner), first = sum % (parts * inner) * lanes + member;
    Sum mine = fold_strided(values + outer * len * inner, nullptr, first, sum < count ? len * inner : 0,
                            parts * inner * lanes);
    if (lanes == WARP) mine = warp_fold(mine);
    else if (lanes > 1) mine = warp_fold<4>(mine);
    if (sum < count && member == 0) sums[sum] = mine.value;
}
