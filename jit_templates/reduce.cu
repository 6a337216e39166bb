// Folds values by a monoid. Prelude: Offset, and that of sum.cuh.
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

/// Each block leaves two words, the bits of its fold and whether it had a term, for the host to finish.
KERNEL(reduce_all, BLOCK)(const T* values, const bool* present, u64 count, u64* partials) {
    Sum sum = block_fold(fold_strided(values, present, thread_in_grid(), count, u64(gridDim.x) * BLOCK));
    if (threadIdx.x == 0) partials[2 * blockIdx.x] = to_bits(sum.value), partials[2 * blockIdx.x + 1] = sum.any;
}

/// A thread folds one vector, and the warp shares the long ones. Null `values` means that all are `iso`.
KERNEL(reduce_vectors, BLOCK)(const Offset* offsets, u64 vectors, const T* values, u64 iso, T* sums, bool* present) {
    u64 vector = thread_in_grid();
    Offset start = offsets[least(vector, vectors)], end = offsets[least(vector + 1, vectors)];
    auto fold = [&](u64 first, u64 end, u64 stride) {
        if (values) return fold_strided(values, nullptr, first, end, stride);
        Sum sum;
        for (; first < end && !sum.ended(); first += stride) sum.take(from_bits<T>(iso));
        return sum;
    };
    bool shared = end - start > WARP;
    Sum sum = shared ? Sum() : fold(start, end, 1);
    for (u32 owners = warp_vote(shared); owners; owners &= owners - 1) {
        u32 owner = __ffs(owners) - 1;
        T value =
            warp_read(warp_fold(fold(warp_read(start, owner) + u64(lane()), warp_read(end, owner), WARP)).value, 0);
        if (lane() == owner) sum = Sum(value, true);
    }
    if (vector < vectors) sums[vector] = sum.value, present[vector] = sum.any;
}
